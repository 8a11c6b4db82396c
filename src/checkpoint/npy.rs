//! The header of a NumPy .npy file, and which formats its type codes stand for.
//!
//! It is parsed here because ml_dtypes writes the code `<f1`, which libraries refuse.

use super::failure::{FileError, Result};
use super::input::Input;
use super::signature::FileKind;
use crate::error::ErrorKind;
use crate::format::Format;
use crate::message::{Mention, Message};
use crate::packed::Layout;

const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own limit.
const MOST_DIMENSIONS: usize = 64;

/// The bits of so many elements can be counted in any format, so whatever is read can be written and read again.
const MOST_ELEMENTS: u64 = 1 << 52;

/// The header of any plain array is far shorter.
const LONGEST_HEADER: usize = 1 << 16;

/// What NumPy on this machine means by a 16-byte float.
const LONG_DOUBLE: Format = if cfg!(target_arch = "x86_64") { Format::F80 } else { Format::F128 };

/// The formats that the codes `f2` to `f16` stand for, by their size in bytes.
const FLOATS: [(usize, Format); 4] = [(2, Format::F16), (4, Format::F32), (8, Format::F64), (16, LONG_DOUBLE)];

/// An element type, as in `<f4`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct TypeCode {
    pub(super) big_endian: bool,
    kind: char,
    size: usize,
}

impl TypeCode {
    fn parse(code: &str) -> Option<Self> {
        let mut rest = code.trim_start_matches(['<', '>', '|', '=']).chars();
        let kind = rest.next().filter(|kind| "fcuiV".contains(*kind))?;
        let size = rest.as_str().parse().ok().filter(|&size| size > 0)?;
        Some(Self { big_endian: code.starts_with('>'), kind, size })
    }

    /// The code for values of `format` in the native layout: opaque bytes, as ml_dtypes writes,
    /// if NumPy has no such float. Complex values of such a format have no code.
    pub(super) fn of(format: Format, complex: bool) -> Option<Self> {
        let size = native_size(format);
        let is_float = FLOATS.contains(&(size, format)) || is_short_f32(format);
        let (kind, size) = match (complex, is_float) {
            (false, true) => ('f', size),
            (false, false) => ('V', size),
            (true, true) if size > 2 => ('c', 2 * size),
            (true, _) => return None,
        };
        Some(Self { big_endian: false, kind, size })
    }

    pub(super) fn is_complex(self) -> bool {
        self.kind == 'c'
    }

    /// The format of the elements or their parts, given what the user says that they are.
    pub(super) fn format(self, claimed: Option<Format>) -> core::result::Result<Format, Message> {
        let size = if self.is_complex() && self.size.is_multiple_of(2) { self.size / 2 } else { self.size };
        let named = match (self.kind, size) {
            ('f', 1) => Some(Format::F8E5M2),
            ('f' | 'c', _) => FLOATS.iter().find(|entry| entry.0 == size).map(|entry| entry.1),
            _ => None,
        };
        match (named, claimed) {
            (Some(named), None) => Ok(named),
            (None, None) => {
                let why = format!("its type, {self}, does not name a float format; if the elements are codes of one");
                Err(Message::from(why) + ", say which with " + Mention::Option("from"))
            }
            (_, Some(claimed)) if native_size(claimed) != size => Err(format!(
                "its type, {self}, has {size}-byte values, but {claimed} has {}-byte ones",
                native_size(claimed)
            )
            .into()),
            // What `f1` and `f16` mean depends on who wrote the file.
            (Some(named), Some(claimed)) if claimed != named && !is_short_f32(claimed) && !matches!(size, 1 | 16) => {
                Err(Message::from(format!("it holds {named}, not {claimed}; leave out ")) + Mention::Option("from"))
            }
            (_, Some(claimed)) => Ok(claimed),
        }
    }
}

impl std::fmt::Display for TypeCode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}{}", if self.big_endian { '>' } else { '<' }, self.kind, self.size)
    }
}

pub(super) fn native_size(format: Format) -> usize {
    Layout::Native.of(format).stride() as usize / 8
}

/// Whether `format` is f32 with fewer digits, as tf32 is, so that its native layout is an f32.
fn is_short_f32(format: Format) -> bool {
    format.is_truncated_f32() && native_size(format) == 4
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Header {
    pub(super) code: TypeCode,
    pub(super) fortran_order: bool,
    pub(super) shape: Vec<u64>,
}

impl Header {
    /// Reads the header and checks the file's length. Also returns where the data starts.
    pub(super) fn read(input: &Input) -> Result<(Self, u64)> {
        let path = input.path();
        let (head, mut start) = (input.peek(16)?, [0; 8]);
        input.read_exact_at(0, &mut start)?;
        let width = match start.strip_prefix(MAGIC) {
            Some([1, _]) => 2,
            Some([2 | 3, _]) => 4,
            Some(_) => return Err(FileError::unsupported(path, "unknown version of npy")),
            None => {
                let why = FileKind::of(&head).map_or("it lacks the signature".into(), FileKind::explained);
                return Err(FileError::invalid(path, format!("not an npy file: {why}")));
            }
        };
        let mut len = [0; 4];
        input.read_exact_at(8, &mut len[..width])?;
        let len = u32::from_le_bytes(len) as usize;
        if len > LONGEST_HEADER {
            let message = format!("a header of {len} bytes is too long for an array of floats");
            return Err(FileError::at(ErrorKind::Limit, path, message));
        }
        let mut text = vec![0; len];
        input.read_exact_at(8 + width as u64, &mut text)?;
        let header = Self::parse(&String::from_utf8_lossy(&text)).map_err(|why| FileError::invalid(path, why))?;

        let data_start = (8 + width + len) as u64;
        // As in NumPy, an extent of zero does not excuse the others.
        let bytes = (header.shape.iter().try_fold(1_u64, |n, &extent| n.checked_mul(extent.max(1))))
            .filter(|&elements| elements <= MOST_ELEMENTS)
            .and_then(|elements| elements.checked_mul(header.code.size as u64))
            .ok_or_else(|| FileError::invalid(path, format!("impossible shape {:?}", header.shape)))?;
        input.expect_len(data_start.saturating_add(if header.shape.contains(&0) { 0 } else { bytes }))?;
        Ok((header, data_start))
    }

    /// Parses a Python dictionary such as
    /// `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
    fn parse(text: &str) -> core::result::Result<Self, String> {
        let text = text.replace(char::is_whitespace, "");
        // Each string is given with all that follows it, so that nothing inside one is taken for a key.
        let strings = || std::iter::successors(next_string(&text), |(_, after)| next_string(after));
        // As in Python, the last of two equal keys counts.
        let value =
            |key| strings().filter(|it| it.0 == key).filter_map(|it| it.1.strip_prefix(':')).last().unwrap_or("");
        let bad = |key: &str| format!("bad npy header: '{key}' is missing or malformed");

        if value("descr").starts_with('[') {
            return Err("it holds records; save the field of floats as an array of its own".into());
        }
        let code =
            ['\'', '"'].into_iter().find_map(|it| between(value("descr"), it, it)).ok_or_else(|| bad("descr"))?;
        let code =
            TypeCode::parse(code).ok_or_else(|| format!("its type, {code}, holds neither floats nor their codes"))?;
        let fortran_order = match value("fortran_order").split([',', '}']).next() {
            Some("True") => true,
            Some("False") => false,
            _ => return Err(bad("fortran_order")),
        };
        // Python 2 wrote an L after a long integer.
        let extent = |text: &str| text.trim_end_matches('L').parse().ok();
        let shape = between(value("shape"), '(', ')')
            .and_then(|tuple| tuple.split_terminator(',').map(extent).collect())
            .filter(|shape: &Vec<u64>| shape.len() <= MOST_DIMENSIONS)
            .ok_or_else(|| bad("shape"))?;
        Ok(Self { code, fortran_order, shape })
    }

    /// The header as bytes. That of a 1-d array has the same length whatever the extent.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let extents: Vec<String> = self.shape.iter().map(u64::to_string).collect();
        let shape = extents.join(", ") + if extents.len() == 1 { "," } else { "" };
        let order = if self.fortran_order { "True" } else { "False" };
        let text = format!("{{'descr': '{}', 'fortran_order': {order}, 'shape': ({shape}), }}", self.code);
        // The data starts on a multiple of 64, and at 128 or later.
        let total = (10 + text.len() + 1).next_multiple_of(64).max(128);
        let mut bytes = [MAGIC, &[1, 0], &(total as u16 - 10).to_le_bytes(), text.as_bytes()].concat();
        bytes.resize(total - 1, b' ');
        bytes.push(b'\n');
        bytes
    }

    /// Whether the order of the data differs from row-major order.
    pub(super) fn is_transposed(&self) -> bool {
        self.fortran_order && self.shape.iter().filter(|&&extent| extent > 1).count() > 1
    }
}

/// The first string in `text`, and what follows its closing quote.
fn next_string(text: &str) -> Option<(&str, &str)> {
    let start = text.find(['\'', '"'])?;
    text[start + 1..].split_once(&text[start..=start])
}

fn between(text: &str, open: char, close: char) -> Option<&str> {
    Some(text.strip_prefix(open)?.split_once(close)?.0)
}

/// Fills `output` with the elements of the column-major array `data` in row-major order, starting
/// with number `first`. Each has `size` bytes.
pub(super) fn gather_rows(data: &[u8], shape: &[u64], size: usize, first: u64, output: &mut [u8]) {
    for (element, mut rest) in output.chunks_exact_mut(size).zip(first..) {
        let mut position = 0;
        for &extent in shape.iter().rev() {
            position = position * extent + rest % extent;
            rest /= extent;
        }
        element.copy_from_slice(&data[position as usize * size..][..size]);
    }
}
