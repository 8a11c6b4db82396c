//! The constants of the scaled formats. A file's number gives its place among them.

use toml::{Table, Value};

use crate::{Result, variant};

/// The name of a scheme, and the definition of its constant.
pub fn read(_: &str, table: Table) -> Result<(String, String)> {
    let word = |key: &str| table.get(key).and_then(Value::as_str).ok_or(format!("`{key}` is missing"));
    let (name, element, scale, rule) = (word("name")?, word("element")?, word("scale")?, word("rule")?);
    let (block, blocks) = match table.get("block").ok_or("`block` is missing")? {
        Value::String(whole) => (variant(whole), format!("each {whole}")),
        Value::Integer(length) => (format!("Tile {{ rows: 1, columns: {length} }}"), format!("{length} of them")),
        sides => {
            let [rows, columns]: [u32; 2] = sides.clone().try_into()?;
            (format!("Tile {{ rows: {rows}, columns: {columns} }}"), format!("{rows} × {columns} of them"))
        }
    };
    let (has_integers, tensor_scale) = (element == "int8", table.get("tensor_scale") == Some(&Value::Boolean(true)));
    let format = if has_integers { "INTEGERS".into() } else { format!("Format::{}", element.to_uppercase()) };
    let definition = format!(
        "/// `{name}`: elements of `{element}`, with a scale of `{scale}` for {blocks}{}.\n\
         pub const {}: Self = Self {{ element: {format}, scale: Format::{}, block: BlockShape::{block}, \
         rule: ScaleRule::{}, tensor_scale: {tensor_scale}, has_integers: {has_integers} }};\n",
        if tensor_scale { ", and one of `f32` for the tensor" } else { "" },
        constant(name),
        scale.to_uppercase(),
        variant(rule)
    );
    Ok((name.into(), definition))
}

fn constant(name: &str) -> String {
    name.to_uppercase().replace('-', "_")
}

pub fn catalogue(schemes: &[(String, String)]) -> String {
    let definitions: String = schemes.iter().map(|(_, definition)| definition.as_str()).collect();
    let all: String = schemes.iter().map(|(name, _)| format!("({name:?}, Self::{}),", constant(name))).collect();
    format!(
        "impl ScaledFormat {{\n{definitions}/// The presets, with their names.\n\
         pub const PRESETS: &'static [(&'static str, Self)] = &[{all}];\n}}\n"
    )
}
