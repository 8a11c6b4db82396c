//! The header of a safetensors file: reading and checking one, and laying out a new one.
//!
//! The file is an 8-byte length, that much JSON, and then the tensors' bytes with no gaps. The
//! safetensors crate gives the dtypes; its reader and writer want whole files in memory.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

pub use safetensors::Dtype;
use safetensors::tensor::TensorInfo;
use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::failure::{FileError, Result};
use super::input::{Input, Stamp};
use super::select::leave_out;
use super::signature::FileKind;
use crate::error::ErrorKind;
use crate::format::{Format, NamedFormat};

const LONGEST_HEADER: u64 = 100_000_000;
const METADATA_KEY: &str = "__metadata__";

type Metadata = BTreeMap<String, String>;

/// One tensor of a safetensors file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tensor {
    /// Its name, which may hold any characters.
    pub name: String,
    /// The type of its elements.
    pub dtype: Dtype,
    /// Its extents, in elements.
    pub shape: Vec<usize>,
    /// The product of its extents.
    pub elements: u64,
    /// Where its data starts in the file.
    pub offset: u64,
    /// The length of its data.
    pub byte_len: u64,
    format: Option<Format>,
}

impl Tensor {
    /// Describes a tensor that has no place yet, or says why no safetensors file can hold it.
    fn new(name: String, dtype: Dtype, shape: Vec<usize>) -> core::result::Result<Self, String> {
        let elements = shape.iter().try_fold(1_u64, |n, &extent| n.checked_mul(extent as u64));
        let bits = elements.and_then(|n| n.checked_mul(dtype.bitsize() as u64));
        let (Some(elements), Some(bits)) = (elements, bits) else {
            return Err(format!("tensor '{name}' has the impossible shape {shape:?}"));
        };
        if bits % 8 != 0 {
            return Err(format!(
                "tensor '{name}' of shape {shape:?} takes {bits} bits as {dtype}, \
                 but safetensors holds only whole bytes"
            ));
        }
        let spelling = if dtype == Dtype::C64 { Dtype::F32 } else { dtype }.to_string();
        let is_spelt = |name: &str| name.eq_ignore_ascii_case(&spelling);
        let named = NamedFormat::catalogue().find(|named| is_spelt(named.name()) || named.aliases().any(is_spelt));
        let format = named.map(|named| named.format());
        Ok(Self { name, dtype, shape, elements, offset: 0, byte_len: bits / 8, format })
    }

    /// The format of the elements, or of their parts if they are complex. Integers have none.
    pub fn format(&self) -> Option<Format> {
        self.format
    }
}

/// As in `'a.weight' (F32 [2, 3])`.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "'{}' ({} {:?})", self.name, self.dtype, self.shape)
    }
}

/// The dtype of `format`, which is among its names in the catalogue if there is one.
pub(super) fn dtype_of(format: Format) -> Option<Dtype> {
    let parse = |name: &str| serde_json::from_value(name.to_ascii_uppercase().into()).ok();
    let named = NamedFormat::catalogue().find(|named| named.format() == format)?;
    parse(named.name()).or_else(|| named.aliases().find_map(parse))
}

/// A safetensors file whose header has been read and checked. It keeps no file open, since a
/// model may have more shards than a process has handles.
#[derive(Debug)]
pub struct Shard {
    path: PathBuf,
    stamp: Stamp,
    metadata: Option<Metadata>,
    tensors: Vec<Tensor>,
}

impl Shard {
    /// Reads the header, and checks that it accounts for every byte of the file.
    pub fn read(path: &Path) -> Result<Self> {
        let input = Input::open(path)?;
        let Some(stamp) = input.stamp() else {
            return Err(FileError::unsupported(
                path,
                "safetensors cannot be read from a pipe; save it to a file first",
            ));
        };
        let json = read_json(&input, stamp.len)?;
        let Header { metadata, mut entries } =
            serde_json::from_slice(&json).map_err(|error| FileError::invalid(path, format!("bad header: {error}")))?;
        entries.sort_by_key(|(_, info)| info.data_offsets);

        let data_start = 8 + json.len() as u64;
        let mut end = 0_u64;
        let mut tensors = Vec::with_capacity(entries.len());
        for (name, info) in entries {
            let tensor = check_entry(name, info, end).map_err(|why| FileError::invalid(path, why))?;
            let offset = data_start.saturating_add(end);
            end += tensor.byte_len;
            tensors.push(Tensor { offset, ..tensor });
        }
        input.expect_len(data_start.saturating_add(end))?;
        Ok(Self { path: path.into(), stamp, metadata, tensors })
    }

    /// Opens the file to read the tensors' data.
    pub fn open(&self) -> Result<Input> {
        Input::reopen(&self.path, self.stamp)
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file's length.
    pub fn byte_len(&self) -> u64 {
        self.stamp.len
    }

    /// The keys and values of the header's `__metadata__`.
    pub(super) fn metadata(&self) -> impl Iterator<Item = (&String, &String)> {
        self.metadata.iter().flatten()
    }

    /// Gives the files that are planned from this one an entry in their metadata.
    pub(super) fn set_metadata(&mut self, key: &str, text: String) {
        self.metadata.get_or_insert_default().insert(key.into(), text);
    }

    /// Keeps some entries of the metadata out of the files that are planned from this one.
    pub(super) fn drop_metadata(&mut self, is_dropped: fn(&str, &str) -> bool) {
        self.metadata.iter_mut().for_each(|metadata| metadata.retain(|key, text| !is_dropped(key, text)));
    }

    /// The tensors, in the order of their data.
    pub fn tensors(&self) -> &[Tensor] {
        &self.tensors
    }
}

fn read_json(input: &Input, file_len: u64) -> Result<Vec<u8>> {
    let path = input.path();
    if let Some(kind) = FileKind::of_named(path, &input.peek(file_len)?).filter(|&kind| kind != FileKind::SAFETENSORS) {
        return Err(FileError::invalid(path, format!("not a safetensors file: {}", kind.explained())));
    }
    let mut prefix = [0; 8];
    input.read_exact_at(0, &mut prefix)?;
    let len = u64::from_le_bytes(prefix);
    if len > LONGEST_HEADER {
        let message = format!(
            "not a safetensors file: its first 8 bytes ask for a header of {len} bytes, \
             and the limit is 100 MB"
        );
        return Err(FileError::invalid(path, message));
    }
    if 8 + len > file_len {
        return Err(input.truncated(file_len, 8 + len));
    }
    let mut json = vec![0; len as usize];
    input.read_exact_at(8, &mut json)?;
    Ok(json)
}

/// Checks a tensor whose data should start at byte `expected` of the data.
fn check_entry(name: String, info: TensorInfo, expected: u64) -> core::result::Result<Tensor, String> {
    let (start, end) = (info.data_offsets.0 as u64, info.data_offsets.1 as u64);
    let tensor = Tensor::new(name, info.dtype, info.shape)?;
    let Tensor { name, dtype, shape, byte_len, .. } = &tensor;
    if end.checked_sub(start) != Some(*byte_len) {
        return Err(format!(
            "tensor '{name}' is {dtype} {shape:?}, which takes {byte_len} bytes, \
             but its data_offsets are [{start}, {end}]"
        ));
    }
    if start != expected {
        let fault = if start < expected { "overlaps another" } else { "leaves a gap" };
        return Err(format!("tensor '{name}' {fault}: its data_offsets start at {start}, not at {expected}"));
    }
    Ok(tensor)
}

/// The header of a new safetensors file, and the place of each tensor in that file.
#[derive(Debug)]
pub struct ShardPlan {
    header: Vec<u8>,
    byte_len: u64,
    tensors: Vec<Tensor>,
}

impl ShardPlan {
    /// Lays out `tensors` (name, dtype, shape) in a file that takes the place of `source` and
    /// keeps its metadata.
    pub fn new(source: &Shard, tensors: impl IntoIterator<Item = (String, Dtype, Vec<usize>)>) -> Result<Self> {
        let path = source.path();
        let describe = |(name, dtype, shape)| {
            Tensor::new(name, dtype, shape).map_err(|why| FileError::unsupported(path, leave_out(why + ";")))
        };
        let mut tensors = tensors.into_iter().map(describe).collect::<Result<Vec<_>>>()?;

        // Dtypes are ordered by alignment, so the widest first keeps every tensor aligned.
        let mut placed: Vec<&mut Tensor> = tensors.iter_mut().collect();
        placed.sort_by(|a, b| (Reverse(a.dtype), &a.name).cmp(&(Reverse(b.dtype), &b.name)));
        let mut entries = Vec::with_capacity(placed.len());
        let mut end = 0;
        for tensor in placed {
            tensor.offset = end;
            end += tensor.byte_len;
            let too_long = |_| FileError::at(ErrorKind::Limit, path, "too long for this machine");
            let data_offsets = (tensor.offset as usize, usize::try_from(end).map_err(too_long)?);
            let info = TensorInfo { dtype: tensor.dtype, shape: tensor.shape.clone(), data_offsets };
            entries.push((tensor.name.clone(), info));
        }

        let mut header = vec![0; 8];
        serde_json::to_writer(&mut header, &Header { metadata: source.metadata.clone(), entries })
            .map_err(|error| FileError::invalid(path, error.to_string()))?;
        header.resize(header.len().next_multiple_of(8), b' ');
        let data_start = header.len() as u64;
        if data_start - 8 > LONGEST_HEADER {
            let message = "the new header would pass safetensors' limit of 100 MB";
            return Err(FileError::at(ErrorKind::Limit, path, message));
        }
        header[..8].copy_from_slice(&(data_start - 8).to_le_bytes());
        tensors.iter_mut().for_each(|tensor| tensor.offset += data_start);
        Ok(Self { header, byte_len: data_start + end, tensors })
    }

    /// The tensors, in the order in which they were given.
    pub fn tensors(&self) -> &[Tensor] {
        &self.tensors
    }

    /// The new file's length.
    pub fn byte_len(&self) -> u64 {
        self.byte_len
    }

    pub(super) fn header(&self) -> &[u8] {
        &self.header
    }
}

/// The JSON object, with its tensors in order.
struct Header {
    metadata: Option<Metadata>,
    entries: Vec<(String, TensorInfo)>,
}

impl Serialize for Header {
    fn serialize<S: Serializer>(&self, serializer: S) -> core::result::Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        if let Some(metadata) = &self.metadata {
            map.serialize_entry(METADATA_KEY, metadata)?;
        }
        self.entries.iter().try_for_each(|(name, info)| map.serialize_entry(name, info))?;
        map.end()
    }
}

impl<'de> Deserialize<'de> for Header {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> core::result::Result<Self, D::Error> {
        deserializer.deserialize_map(Self { metadata: None, entries: Vec::new() })
    }
}

impl<'de> Visitor<'de> for Header {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object of tensors")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> core::result::Result<Self, A::Error> {
        let mut seen = HashSet::new();
        while let Some(name) = map.next_key::<String>()? {
            let blame = |error: &dyn fmt::Display| de::Error::custom(format!("'{name}': {error}"));
            if !seen.insert(name.clone()) {
                return Err(blame(&"this name appears twice"));
            }
            if name == METADATA_KEY {
                self.metadata = map.next_value().map_err(|error| blame(&error))?;
            } else {
                let info = map.next_value().map_err(|error| blame(&error))?;
                self.entries.push((name, info));
            }
        }
        Ok(self)
    }
}
