//! The constants of the profiles.
//!
//! Each table becomes a literal of a struct in `src/format/profile.rs`, so the compiler rejects an unknown key,
//! word or format.

use std::fmt::Write;

use toml::{Table, Value};

use crate::{Result, variant};

pub struct Entry {
    name: String,
    definition: String,
}

pub fn read(name: &str, mut table: Table) -> Result<Entry> {
    let alias: Option<String> = table.remove("alias").map(Value::try_into).transpose()?;
    let mut take =
        |key: &str| Result::<Vec<Table>>::Ok(table.remove(key).ok_or(format!("`{key}` is missing"))?.try_into()?);
    let (mut casts, mut rules) = (String::new(), String::new());
    for mut group in take("casts")? {
        group.entry("and").or_insert(Value::Array(Vec::new()));
        write!(casts, "Casts {{ {} }},", fields(&group)?)?;
    }
    for rule in take("rules")? {
        if rule.contains_key("from") && (rule.contains_key("rounding") || rule.contains_key("overflow")) {
            return Err("`rounding` and `overflow` cannot depend on `from`".into());
        }
        write!(rules, "Rule {{ {} ..Rule::EMPTY }},", fields(&rule)?)?;
    }
    if let Some(key) = table.keys().next() {
        return Err(format!("`{key}` is unknown").into());
    }
    let definition = format!("Definition {{ name: {name:?}, alias: {alias:?}, casts: &[{casts}], rules: &[{rules}] }}");
    Ok(Entry { name: name.into(), definition })
}

fn fields(table: &Table) -> Result<String> {
    let mut fields = String::new();
    for (key, value) in table {
        let kind = if key == "rounding" { "Round".into() } else { variant(key) };
        let value = match value {
            Value::String(word) => format!("Some({kind}::{})", variant(word)),
            Value::Integer(number) => format!("Some({kind}::Fixed({number}))"),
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
    let [mut indices, mut constants, mut all, mut definitions] = [const { String::new() }; 4];
    for Entry { name, definition } in entries {
        let (index, constant) = (variant(name), name.to_uppercase().replace(['-', '.'], "_"));
        write!(indices, "{index},")?;
        writeln!(constants, "/// The profile `{name}`.\npub const {constant}: Self = Self(Index::{index});")?;
        write!(all, "Self::{constant},")?;
        writeln!(definitions, "{definition},")?;
    }
    Ok(format!(
        "#[derive(Clone, Copy, PartialEq, Eq, Hash)]\nenum Index {{ {indices} }}\n\
         impl Profile {{\n{constants}\n/// Every profile, by name.\npub const ALL: &'static [Self] = &[{all}];\n}}\n\
         const DEFINITIONS: &[Definition] = &[{definitions}];\n"
    ))
}
