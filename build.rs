//! Turns the files in `formats/` into the catalogue's constants.
//!
//! Each key becomes a call of the builder method with its name, so the compiler rejects an unknown
//! key or a contradictory format.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use toml::{Table, Value};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Entry {
    name: String,
    aliases: String,
    builder: String,
    /// Width, then exponent bits, then name: the order in which users see the catalogue.
    order: (i64, i64, String),
}

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=formats");
    let mut entries = Vec::new();
    for file in fs::read_dir("formats")? {
        let path = file?.path();
        if path.extension().is_some_and(|extension| extension == "toml") {
            entries.push(read(&path).map_err(|error| format!("{}: {error}", path.display()))?);
        }
    }
    entries.sort_by(|a, b| a.order.cmp(&b.order));

    let (mut constants, mut all, mut named) = (String::new(), String::new(), String::new());
    for Entry { name, aliases, builder, order } in &entries {
        let constant = name.to_uppercase();
        writeln!(constants, "/// The {}-bit format `{name}`.", order.0)?;
        writeln!(constants, "pub const {constant}: Format = {builder}.build();")?;
        write!(all, "Format::{constant},")?;
        write!(named, "Builtin {{ name: {name:?}, aliases: &{aliases}, format: Format::{constant} }},")?;
    }
    let source = format!(
        "impl Format {{\n{constants}\n/// The built-in formats, narrowest first.\n\
         pub const ALL: &'static [Format] = &[{all}];\n}}\n\
         pub(super) const BUILTINS: &[Builtin] = &[{named}];\n"
    );
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("catalogue.rs"), source)?)
}

fn read(path: &Path) -> Result<Entry> {
    let mut table: Table = fs::read_to_string(path)?.parse()?;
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
    Ok(Entry { aliases: format!("{aliases:?}"), builder, order: (bits, exponent_bits, name.clone()), name })
}

/// `all-ones` becomes `AllOnes`.
fn variant(word: &str) -> String {
    let capitalise = |part: &str| {
        let mut letters = part.chars();
        letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect::<String>()
    };
    word.split('-').map(capitalise).collect()
}
