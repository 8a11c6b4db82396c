//! The keys that a declaration of quantization may have, in a config, a header or a marker.
//!
//! Each key that is set must be in `profiles/checkpoints/keys.toml`, which also explains the fields of [`Rules`].

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use crate::checkpoint::failure::{FileError, Result};
use crate::message::{Mention, Message};

/// The entry of a header's metadata in which ComfyUI describes all of its modules.
pub(super) const MARKER_METADATA: &str = "_quantization_metadata";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Rules {
    extends: Option<String>,
    free: Vec<String>,
    one_of: BTreeMap<String, Vec<String>>,
    within: BTreeMap<String, (String, Vec<String>)>,
    object: BTreeMap<String, String>,
    each: BTreeMap<String, String>,
}

static TABLES: LazyLock<BTreeMap<String, Rules>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../profiles/checkpoints/keys.toml")).expect("the tests read this file")
});

pub(super) fn is_unset(value: &Value) -> bool {
    match value {
        Value::Object(entries) => entries.values().all(is_unset),
        Value::Array(items) => items.is_empty(),
        _ => value.is_null() || *value == false || *value == "",
    }
}

/// Every value of `key` at any depth of `value`.
pub(super) fn find_all<'a>(value: &'a Value, key: &str) -> Vec<&'a Value> {
    let inner = value.as_object().into_iter().flat_map(|entries| entries.values());
    let inner = inner.chain(value.as_array().into_iter().flatten());
    value.get(key).into_iter().chain(inner.flat_map(|inner| find_all(inner, key))).collect()
}

/// The keys that lead to something unexplained, and the last of them if it is the key itself that is unknown.
type Fault<'a> = (String, Option<&'a str>);

/// The first thing in the object `value` that `table` does not explain, apart from the `ignored` keys.
fn unexplained<'a>(value: &'a Value, table: &str, ignored: &[String]) -> Option<Fault<'a>> {
    let Some(entries) = value.as_object() else { return (!is_unset(value)).then(Fault::default) };
    let tables = || std::iter::successors(Some(&TABLES[table]), |it| Some(&TABLES[it.extends.as_ref()?]));
    let is_among = |words: &[String], value: &Value| {
        words.iter().any(|word| word.eq_ignore_ascii_case(value.to_string().trim_matches('"')))
    };
    let fault = |key: &'a String, value: &'a Value| {
        if is_unset(value) || ignored.contains(key) || tables().any(|it| it.free.contains(key)) {
            None
        } else if let Some(words) = tables().find_map(|it| it.one_of.get(key)) {
            (!is_among(words, value)).then(|| (format!(" = {value}"), None))
        } else if let Some((inner, words)) = tables().find_map(|it| it.within.get(key)) {
            let all = find_all(value, inner);
            let odd = all.iter().find(|it| !is_among(words, it)).map(|odd| (format!(" with {inner} = {odd}"), None));
            odd.or(all.is_empty().then(Fault::default))
        } else if let Some((table, entries)) = tables().find_map(|it| it.each.get(key)).zip(value.as_object()) {
            entries.iter().find_map(|(key, value)| Some(under(key, unexplained(value, table, ignored)?)))
        } else if let Some(table) = tables().find_map(|it| it.object.get(key)) {
            unexplained(value, table, ignored)
        } else if let Some(table) =
            tables().find_map(|it| it.object.get("*")).filter(|_| value.is_object() || *value == true)
        {
            unexplained(value, table, ignored).filter(|_| *value != true)
        } else {
            Some((String::new(), Some(key.as_str())))
        }
    };
    // A known key with an unknown value names the dialect better than a key of that dialect does.
    entries.iter().filter_map(|(key, value)| Some(under(key, fault(key, value)?))).min_by_key(|it| it.1.is_some())
}

fn under<'a>(key: &str, (rest, unknown): Fault<'a>) -> Fault<'a> {
    (format!(".{key}{rest}"), unknown)
}

/// Checks `value`, which messages call `name`, against a table of the file.
pub(super) fn check(path: &Path, name: impl Display, value: &Value, table: &str, ignored: &[String]) -> Result<()> {
    let Some((rest, unknown)) = unexplained(value, table, ignored) else { return Ok(()) };
    let mut message =
        Message::from(format!("{name}{rest} is of an unknown dialect, and may change what the stored values mean"));
    if let Some(key) = unknown {
        message = message + "; if you know that it does not, pass " + Mention::Value("ignore-key", key.into());
    }
    Err(FileError::unsupported(path, message))
}

/// Checks that a model with plain weights can do without the config that it has.
pub(super) fn check_no_transforms(path: &Path, key: &str, config: &Value) -> Result<()> {
    let transforms = TABLES["transforms"].within.keys().map(|key| (key, config[key].clone()));
    check(path, key, &Value::from_iter(transforms), "transforms", &[])
}

/// The table for an entry of a header's metadata, if that describes a quantization. Text in one is only a remark.
pub(super) fn header_table(key: &str, text: &str) -> Option<&'static str> {
    match text.trim_start().strip_prefix('{').map(str::trim_start) {
        _ if key == MARKER_METADATA => Some("markers"),
        Some(rest) if rest.starts_with("\"_type\"") => Some("torchao"),
        inside => inside.filter(|_| key.to_ascii_lowercase().contains("quant")).map(|_| "config"),
    }
}

/// Whether an entry of a header's metadata serves a quantization, as torchao's list of its tensors does too.
pub(super) fn is_declaration(key: &str, text: &str) -> bool {
    header_table(key, text).is_some() || key == "tensor_names" && text.trim_start().starts_with('[')
}
