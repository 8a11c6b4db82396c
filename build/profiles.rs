//! The constants of the profiles.
//!
//! Each table becomes a literal of a struct in `src/format`, so the compiler rejects an unknown key,
//! word or format.

use std::fmt::Write;

use toml::{Table, Value};

use crate::{Result, variant};

pub struct Entry {
    name: String,
    definition: String,
    is_library: bool,
}

pub fn read(name: &str, mut table: Table) -> Result<Entry> {
    let alias: Option<String> = table.remove("alias").map(Value::try_into).transpose()?;
    let is_library = !table.contains_key("arithmetic");
    let arithmetic = match table.remove("arithmetic").map(Value::try_into::<Table>).transpose()? {
        Some(keys) => format!("Some(Arithmetic {{ {} ..Arithmetic::STANDARD }})", fields(&keys, "")?),
        None => "None".into(),
    };
    let mut take =
        |key: &str| Result::<Vec<Table>>::Ok(table.remove(key).ok_or(format!("`{key}` is missing"))?.try_into()?);
    let (mut casts, mut rules) = (String::new(), String::new());
    for group in take("casts")? {
        write!(casts, "Casts {{ {} ..Casts::EMPTY }},", fields(&group, "")?)?;
    }
    for rule in take("rules")? {
        if rule.contains_key("from") && (rule.contains_key("rounding") || rule.contains_key("overflow")) {
            return Err("`rounding` and `overflow` cannot depend on `from`".into());
        }
        write!(rules, "Rule {{ {} ..Rule::EMPTY }},", fields(&rule, "Some")?)?;
    }
    if let Some(key) = table.keys().next() {
        return Err(format!("`{key}` is unknown").into());
    }
    let definition = format!(
        "Definition {{ name: {name:?}, alias: {alias:?}, arithmetic: {arithmetic}, casts: &[{casts}], rules: &[{rules}] }}"
    );
    Ok(Entry { name: name.into(), definition, is_library })
}

/// Each word, number and truth value goes inside the constructor `wrapper`, if there is one.
fn fields(table: &Table, wrapper: &str) -> Result<String> {
    let mut fields = String::new();
    for (key, value) in table {
        let kind = if key == "rounding" { "Round".into() } else { variant(key) };
        let wrap = |value: String| if wrapper.is_empty() { value } else { format!("{wrapper}({value})") };
        let value = match value {
            Value::String(word) => wrap(format!("{kind}::{}", variant(word))),
            Value::Integer(number) => wrap(format!("{kind}::Fixed({number})")),
            Value::Boolean(truth) => wrap(truth.to_string()),
            names => {
                let names: Vec<String> = names.clone().try_into()?;
                format!(
                    "&[{}]",
                    names.iter().map(|name| format!("Format::{},", name.to_uppercase())).collect::<String>()
                )
            }
        };
        write!(fields, "{key}: {value},")?;
    }
    Ok(fields)
}

pub fn catalogue(entries: &[Entry]) -> Result<String> {
    // The libraries come first, so that each keeps its place in `Profile::ALL`.
    let (libraries, others): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.is_library);
    let [mut constants, mut all, mut definitions] = [const { String::new() }; 3];
    for (index, Entry { name, definition, .. }) in libraries.into_iter().chain(others).enumerate() {
        let constant = name.to_uppercase().replace(['-', '.'], "_");
        writeln!(constants, "/// The profile `{name}`.\npub const {constant}: Self = Self({index});")?;
        write!(all, "Self::{constant},")?;
        writeln!(definitions, "{definition},")?;
    }
    Ok(format!(
        "impl Profile {{\n{constants}\n/// Every profile, by name.\npub const ALL: &'static [Self] = &[{all}];\n}}\n\
         const DEFINITIONS: &[Definition] = &[{definitions}];\n"
    ))
}
