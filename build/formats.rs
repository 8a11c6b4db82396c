//! The constants of the catalogue, and the list of typed floats.
//!
//! Each key becomes a call of the builder method with its name, so the compiler rejects an unknown
//! key or a contradictory format.

use std::collections::BTreeMap;
use std::fmt::Write;

use toml::{Table, Value};

use crate::{Result, variant};

/// The formats for which Rust has a type already.
const NATIVE: [&str; 2] = ["f32", "f64"];

pub struct Entry {
    name: String,
    aliases: String,
    builder: String,
    /// Width, then exponent bits, then name: the order in which users see the catalogue.
    pub order: (i64, i64, String),
    /// The groups of `for_each_type!` that it is in.
    groups: Vec<&'static str>,
}

pub fn catalogue(entries: &[Entry]) -> Result<String> {
    let (mut constants, mut all, mut named) = (String::new(), String::new(), String::new());
    for Entry { name, aliases, builder, order, .. } in entries {
        let constant = name.to_uppercase();
        writeln!(constants, "/// The {}-bit format `{name}`.", order.0)?;
        writeln!(constants, "pub const {constant}: Format = {builder}.build();")?;
        write!(all, "Format::{constant},")?;
        write!(named, "Builtin {{ name: {name:?}, aliases: &{aliases}, format: Format::{constant} }},")?;
    }
    Ok(format!(
        "impl Format {{\n{constants}\n/// The built-in formats, narrowest first.\n\
         pub const ALL: &'static [Format] = &[{all}];\n}}\n\
         pub(super) const BUILTINS: &[Builtin] = &[{named}];\n"
    ))
}

/// The source of the macro that `src/typed/mod.rs` describes.
pub fn for_each_type(entries: &[Entry]) -> Result<String> {
    let mut calls = BTreeMap::<&str, String>::new();
    for entry in entries.iter().filter(|entry| !NATIVE.contains(&entry.name.as_str())) {
        let storage = (entry.order.0 as u32).max(8).next_power_of_two();
        for group in &entry.groups {
            write!(calls.entry(group).or_default(), "$callback!({}, u{storage});", entry.name.to_uppercase())?;
        }
    }
    let rules: String =
        calls.iter().map(|(group, calls)| format!("({group}, $callback:ident) => {{ {calls} }};\n")).collect();
    Ok(format!("macro_rules! for_each_type {{\n{rules}}}\n"))
}

/// Sorts a format by what it has, which decides the constants and traits of its type.
fn groups(table: &Table, exponent_bits: i64, precision: i64) -> Vec<&'static str> {
    let has = |key: &str| table.get(key).and_then(Value::as_bool).unwrap_or(true);
    let (signed, zero, infinity) = (has("signed"), has("zero"), has("infinity"));
    let nan = table.get("nan").and_then(Value::as_str).unwrap_or("ieee");
    let negative_zero = signed && zero && nan != "negative-zero";

    let fields = 1 << exponent_bits.clamp(1, 15);
    let bias = table.get("bias").and_then(Value::as_integer).unwrap_or(fields / 2 - 1);
    let reserved_fields = match precision {
        1 => i64::from(infinity) + i64::from(nan == "all-ones"),
        2 => i64::from(nan == "ieee" || (infinity && nan == "all-ones")),
        _ => i64::from(nan == "ieee"),
    };
    // The exponents of the lowest and highest bits that any value has.
    let (lowest, highest) = (i64::from(zero) - bias + 1 - precision, fields - 1 - reserved_fields - bias);
    let one = highest >= 0 && bias >= if zero { 1 } else { precision - 1 };
    let groups = [
        ("all", true),
        ("signed", signed),
        ("zero", zero),
        ("negative_zero", negative_zero),
        ("subnormals", zero && precision > 1),
        ("infinity", infinity),
        ("negative_infinity", infinity && signed),
        ("nan", nan != "none"),
        ("one", one),
        ("negative_one", one && signed),
        ("number", zero && one),
        ("signed_number", zero && one && signed),
        ("float", one && negative_zero && infinity && nan != "none"),
        ("within_f32", precision <= 24 && lowest >= -149 && highest <= 127),
        ("within_f64", precision <= 53 && lowest >= -1074 && highest <= 1023),
    ];
    groups.into_iter().filter_map(|(group, member)| member.then_some(group)).collect()
}

pub fn read(mut table: Table) -> Result<Entry> {
    let mut take = |key: &str| table.remove(key).ok_or(format!("`{key}` is missing"));
    let name: String = take("name")?.try_into()?;
    let aliases: Vec<String> = take("aliases")?.try_into()?;
    let exponent_bits: i64 = take("exponent_bits")?.try_into()?;
    let precision: i64 = take("precision")?.try_into()?;

    let mut builder = format!("Format::builder({exponent_bits}, {precision})");
    for (key, value) in &table {
        let argument = match value {
            Value::Integer(number) => number.to_string(),
            Value::Boolean(truth) => truth.to_string(),
            Value::String(word) if key == "nan" => format!("super::NanEncoding::{}", variant(word)),
            Value::String(word) => format!("super::Parity::{}", variant(word)),
            _ => return Err(format!("`{key}` has a value of the wrong type").into()),
        };
        write!(builder, ".{key}({argument})")?;
    }
    let bit = |key: &str, default: bool| i64::from(table.get(key).and_then(Value::as_bool).unwrap_or(default));
    let bits = bit("signed", true) + exponent_bits + bit("explicit_leading_bit", false) + precision - 1;
    let groups = groups(&table, exponent_bits, precision);
    Ok(Entry { aliases: format!("{aliases:?}"), builder, order: (bits, exponent_bits, name.clone()), name, groups })
}
