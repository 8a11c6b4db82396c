//! A model's config.json, which is edited without disturbing the rest of it.

use std::fmt::Write;
use std::path::Path;
use std::{fs, io};

use safetensors::Dtype;
use serde_json::{Map, Value};

use crate::checkpoint::failure::{FileError, Result};

pub(super) const CONFIG: &str = "config.json";

/// The config of Mistral's own files.
pub(super) const MISTRAL_CONFIG: &str = "params.json";

/// The dtypes that a model computes in, with their names in a config.
pub(super) const DTYPES: [(Dtype, &str); 3] =
    [(Dtype::BF16, "bfloat16"), (Dtype::F16, "float16"), (Dtype::F32, "float32")];

/// Where a config describes its quantization. Early compressed-tensors used the second.
const KEYS: [&str; 2] = ["quantization_config", "compression_config"];

/// MLX and Mistral use the key `quantization`, which is theirs if it has one of these within.
const SIGNS: [&str; 3] = ["group_size", "qformat_weight", "quant_method"];

/// DeepSeek-V4 gives the format of its experts under this key, beside its declaration or within.
pub(super) const EXPERT_FORMAT: &str = "expert_dtype";

/// Opens a string that stands for a number. Python writes `Infinity` and `NaN`, which JSON lacks,
/// and every other number should keep its digits.
const NUMBER: &str = "\"\\u0000number ";

/// JSON's one spelling of NUL. The file's own are kept doubled, so that none of its strings passes for a number.
const NUL: &str = "\\u0000";

#[derive(Default)]
pub(super) struct Config(Map<String, Value>);

impl Config {
    /// Reads the config `path`, if there is one.
    pub(super) fn read(path: &Path) -> Result<Option<Self>> {
        let text = match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            text => text.map_err(FileError::io("read", path))?,
        };
        let object = serde_json::from_str(&quote_numbers(text.trim_start_matches('\u{FEFF}')));
        Ok(Some(Self(object.map_err(|error| FileError::invalid(path, format!("bad JSON: {error}")))?)))
    }

    /// The file's text, as transformers lays it out.
    pub(super) fn to_text(&self) -> String {
        let text = format!("{:#}\n", Value::Object(self.0.clone()));
        let mut pieces = text.split(NUMBER);
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |text, piece| text + &piece.replacen('"', "", 1)).replace(&NUL.repeat(2), NUL)
    }

    pub(super) fn into_value(self) -> Value {
        self.0.into()
    }

    pub(super) fn get(&self, key: &str) -> &Value {
        self.0.get(key).unwrap_or(&Value::Null)
    }

    pub(super) fn set(&mut self, key: &str, word: &str) {
        self.0.insert(key.into(), word.into());
    }

    /// Removes every description of a quantization.
    pub(super) fn remove_quantization(&mut self) {
        self.edit(|object| {
            let names_experts = |key: &str, value: &Value| key == EXPERT_FORMAT && (value == "fp4" || value == "fp8");
            object.retain(|key, value| !declares(key, value) && !names_experts(key, value));
        });
    }

    /// Adds a description of a quantization, if there is one.
    pub(super) fn declare(&mut self, declaration: Option<Value>) {
        self.0.extend(declaration.map(|declaration| (KEYS[0].into(), declaration)));
    }

    /// Sets the dtype that the model is loaded in, where the config names one.
    pub(super) fn set_dtype(&mut self, dtype: &str) {
        self.edit(|object| {
            let named = object.iter_mut().filter(|(key, _)| *key == "dtype" || *key == "torch_dtype");
            named.for_each(|(_, value)| *value = dtype.into());
        });
    }

    /// The dtype that the model is loaded in, if the config names one.
    pub(super) fn dtype(&self) -> Option<&str> {
        self.get("dtype").as_str().or(self.get("torch_dtype").as_str())
    }

    /// As [`set_dtype`](Self::set_dtype), but also where the config names none.
    pub(super) fn insist_on_dtype(&mut self, dtype: &str) {
        self.set_dtype(dtype);
        if self.dtype().is_none() {
            self.set("dtype", dtype);
        }
    }

    /// The `model_type` of a model of transformers, and those of its parts, such as a language model and a vision tower.
    pub(super) fn model_types(&self) -> impl Iterator<Item = &str> {
        let mut pending = vec![&self.0];
        let configs = std::iter::from_fn(move || {
            let config = pending.pop()?;
            pending.extend(config.values().filter_map(Value::as_object));
            Some(config)
        });
        configs.filter_map(|config| config.get("model_type")?.as_str()).filter(|name| !name.is_empty())
    }

    fn edit(&mut self, change: impl Fn(&mut Map<String, Value>)) {
        self.0.get_mut("text_config").and_then(Value::as_object_mut).map(&change);
        change(&mut self.0);
    }

    /// Each description of a quantization, with its key. A multimodal model may keep one with each of its parts.
    pub(super) fn declarations(&self) -> impl Iterator<Item = (&str, &Value)> {
        let homes = [&self.0].into_iter().chain(self.0.values().filter_map(Value::as_object));
        homes
            .flatten()
            .map(|(key, value)| (key.as_str(), value))
            .filter(|(key, it)| it.is_object() && declares(key, it))
    }
}

fn declares(key: &str, value: &Value) -> bool {
    KEYS.contains(&key) || key == "quantization" && SIGNS.iter().any(|sign| value.get(sign).is_some())
}

/// Turns each number but a small integer into a string that starts with [`NUMBER`].
fn quote_numbers(text: &str) -> String {
    let in_word = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
    let (mut quoted, mut rest, mut in_string) = (String::new(), text, false);
    while let Some(first) = rest.chars().next() {
        let len = match first {
            '\\' => rest.chars().take(2).map(char::len_utf8).sum(),
            _ if !in_string && in_word(first) => rest.find(|c| !in_word(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let (token, after) = rest.split_at(len);
        if !in_string && token.parse::<f64>().is_ok() && token.parse::<i64>().is_err() {
            write!(quoted, "{NUMBER}{token}\"").expect("a string takes any text");
        } else {
            quoted.extend(rest.starts_with(NUL).then_some(NUL));
            quoted.push_str(token);
        }
        (rest, in_string) = (after, in_string ^ (first == '"'));
    }
    quoted
}
