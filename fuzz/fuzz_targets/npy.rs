//! npy headers: one that NumPy reads gives NumPy's values, and any that we read survives a copy.
//!
//! The input is a header's text, or a whole file if it starts with the signature.
#![no_main]

use std::fs;
use std::path::Path;

use everyfloat::checkpoint::{self, CastOptions, Silent};
use everyfloat::{Context, Format};
use everyfloat_fuzz::reference::Settings;
use everyfloat_fuzz::reference::cases::Random;
use everyfloat_fuzz::{finished, use_one_thread};

const MAGIC: &[u8] = b"\x93NUMPY";

libfuzzer_sys::fuzz_target!(init: use_one_thread(), |input: &[u8]| {
    let array = str::from_utf8(input).ok().and_then(Array::parse);
    let data = Random::new(0).bytes(array.as_ref().map_or(input.len() % 4 * 8, |array| array.len * array.size()));
    let file = match input.len() % 3 {
        _ if input.starts_with(MAGIC) => input.to_vec(),
        0 => [MAGIC, &[1, 0], &(input.len() as u16).to_le_bytes(), input, &data].concat(),
        more => [MAGIC, &[1 + more as u8, 0], &(input.len() as u32).to_le_bytes(), input, &data].concat(),
    };
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.npy"), file).unwrap();

    let values = cast(folder.path(), "in.npy", "in.raw", None);
    if let Some(array) = array {
        assert_eq!(values, Some(array.doubles(&data)));
    }
    let from = values.is_none().then_some([Format::F8E4M3FN, Format::BF16][input.len() % 2]);
    if let Some(values) = values.or_else(|| cast(folder.path(), "in.npy", "in.raw", from)) {
        cast(folder.path(), "in.npy", "copy.npy", from).unwrap();
        assert_eq!(cast(folder.path(), "copy.npy", "copy.raw", None), Some(values));
    }
    assert!(fs::read_dir(&folder).unwrap().all(|entry| entry.unwrap().path().extension().unwrap() != "partial"));
});

/// Casts a file to `f64`, and gives the new one's bytes.
fn cast(folder: &Path, input: &str, output: &str, from: Option<Format>) -> Option<Vec<u8>> {
    let (mut options, output) = (CastOptions::new(Context::new(Format::F64)), folder.join(output));
    options.from = from;
    let report = finished(checkpoint::cast(folder.join(input), &output, &options, &Silent));
    assert_eq!(report.is_some(), output.exists());
    report.map(|_| fs::read(output).unwrap())
}

/// A small array of floats, as NumPy understands its header.
struct Array {
    format: Format,
    parts: usize,
    big_endian: bool,
    fortran_order: bool,
    shape: Vec<usize>,
    len: usize,
}

impl Array {
    /// Takes only headers that NumPy does. As in Python, the last of two equal keys counts.
    fn parse(text: &str) -> Option<Self> {
        let tokens = tokens(text)?;
        let ["{", entries @ .., "}"] = &tokens[..] else { return None };
        let (mut entries, mut descr, mut order, mut shape) = (entries, None, None, None);
        while let [key, ":", rest @ ..] = entries {
            let end = if rest.first() == Some(&"(") { rest.iter().position(|&token| token == ")")? } else { 0 };
            let (value, rest) = rest.split_at_checked(end + 1)?;
            match (unquoted(key)?, value) {
                ("descr", [code]) => descr = Some(unquoted(code)?),
                ("fortran_order", [word @ ("True" | "False")]) => order = Some(*word == "True"),
                ("shape", ["(", extents @ .., ")"]) if extents.len() != 1 => {
                    let extent = |pair: &[&str]| match pair {
                        [digits] | [digits, ","] => digits.parse().ok().filter(|n: &usize| n.to_string() == *digits),
                        _ => None,
                    };
                    shape = Some(extents.chunks(2).map(extent).collect::<Option<Vec<_>>>()?);
                }
                _ => return None,
            }
            entries = if rest.is_empty() { rest } else { rest.strip_prefix(&[","])? };
        }
        let (endianness, code) = descr?.split_at_checked(1).filter(|(first, _)| ["<", ">", "="].contains(first))?;
        let (format, parts) = match code {
            "f2" => (Format::F16, 1),
            "f4" => (Format::F32, 1),
            "f8" => (Format::F64, 1),
            "c8" => (Format::F32, 2),
            "c16" => (Format::F64, 2),
            _ => return None,
        };
        let shape = shape.filter(|shape| entries.is_empty() && shape.len() <= 64)?;
        let nonzero = shape.iter().try_fold(1_usize, |len, &extent| len.checked_mul(extent.max(1)))?;
        let len = if shape.contains(&0) { 0 } else { nonzero };
        let array = Self { format, parts, big_endian: endianness == ">", fortran_order: order?, shape, len };
        (len <= 200 && nonzero <= 1 << 52).then_some(array)
    }

    fn size(&self) -> usize {
        self.parts * self.format.bits() as usize / 8
    }

    /// The values in row-major order, as little-endian doubles.
    fn doubles(&self, data: &[u8]) -> Vec<u8> {
        let mut elements: Vec<_> = data.chunks(self.size()).enumerate().collect();
        if self.fortran_order {
            let subscripts = |mut place: usize| {
                let next = |extent: &usize| {
                    let subscript = place % extent;
                    place /= extent;
                    subscript
                };
                Vec::from_iter(self.shape.iter().map(next))
            };
            elements.sort_by_cached_key(|&(place, _)| subscripts(place));
        }
        let parts = elements.iter().flat_map(|(_, element)| element.chunks(self.size() / self.parts));
        let double = |part: &[u8]| {
            let append = |code: u128, &byte: &u8| code << 8 | u128::from(byte);
            let code = if self.big_endian { part.iter().fold(0, append) } else { part.iter().rfold(0, append) };
            (Settings::new(Format::F64).convert(self.format, code).code as u64).to_le_bytes()
        };
        parts.flat_map(double).collect()
    }
}

/// Python's strings without escapes, its words and its punctuation.
fn tokens(mut text: &str) -> Option<Vec<&str>> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let len = match first {
            '\'' | '"' => 2 + text[1..].find(first)?,
            '{' | '}' | '(' | ')' | ':' | ',' => 1,
            _ => text.find(|next: char| !next.is_ascii_alphanumeric()).filter(|&len| len > 0)?,
        };
        tokens.push(&text[..len]);
        text = text[len..].trim_start_matches([' ', '\t', '\n']);
    }
    Some(tokens)
}

fn unquoted(token: &str) -> Option<&str> {
    token.strip_prefix(['\'', '"'])?.strip_suffix(['\'', '"']).filter(|text| !text.contains(['\\', '\n', '\r']))
}
