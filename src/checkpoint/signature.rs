//! What a file is, by its first bytes, and what its name promises.

use std::fmt;
use std::path::Path;

/// A kind of binary file, or of stand-in for one, that its first bytes give away. It displays as a noun, such as
/// `a GGUF model`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileKind {
    noun: &'static str,
    /// How to get at the numbers in it, or nothing.
    remedy: &'static str,
}

const SAVE_AGAIN: &str = "load it, and save its values as .safetensors or .npy";
const UNPACK: &str = "unpack it first";

/// Each kind, with the bytes that it may start with. `?` stands for any byte.
const SIGNATURES: [(FileKind, &[&[u8]]); 15] = [
    (FileKind::NPY, &[b"\x93NUMPY"]),
    (FileKind::SAFETENSORS, &[b"????\0\0\0\0{\"", b"????\0\0\0\0{}", b"????\0\0\0\0{ ", b"????\0\0\0\0{\n"]),
    (FileKind::SPIRV, &[b"\x03\x02\x23\x07", b"\x07\x23\x02\x03"]),
    (FileKind::MLIR_BYTECODE, &[b"ML\xEFR"]),
    (kind("LLVM bitcode", ""), &[b"BC\xC0\xDE"]),
    (kind("a Git LFS pointer, and not the file that it stands for", "run `git lfs pull`"), &[b"version "]),
    (kind("a web page", "download the file itself"), &[b"<!DOCTYPE", b"<!doctype", b"<html"]),
    (kind("a zip archive, as an .npz or a PyTorch checkpoint is", SAVE_AGAIN), &[b"PK\x03\x04", b"PK\x05\x06"]),
    (
        kind("a Python pickle, as an old PyTorch checkpoint is", SAVE_AGAIN),
        &[b"\x80?\x8A\x0Al\xFC\x9CF", b"\x80\x04\x95????\0\0\0\0", b"\x80\x05\x95????\0\0\0\0"],
    ),
    (kind("a GGUF model", SAVE_AGAIN), &[b"GGUF"]),
    (kind("a TensorFlow Lite model", SAVE_AGAIN), &[b"????TFL3"]),
    (kind("an HDF5 file", SAVE_AGAIN), &[b"\x89HDF\r\n\x1A\n"]),
    (kind("a MATLAB file", SAVE_AGAIN), &[b"MATLAB "]),
    (kind("a Parquet or Arrow table", SAVE_AGAIN), &[b"PAR1", b"ARROW1"]),
    (
        kind("a compressed file", UNPACK),
        &[b"\x1F\x8B\x08\0", b"\x1F\x8B\x08\x08", b"\x28\xB5\x2F\xFD", b"\xFD7zXZ\0", b"BZh?1AY&SY"],
    ),
];

/// Extensions that promise a structure which we do not write.
const FOREIGN_EXTENSIONS: &str = "npz pt pth ckpt pkl pickle gguf onnx tflite h5 hdf5 mat parquet arrow sft \
                                  zip gz zst xz bz2 tar csv tsv txt json toml mlir";

const fn kind(noun: &'static str, remedy: &'static str) -> FileKind {
    FileKind { noun, remedy }
}

impl FileKind {
    /// A SPIR-V module, in either byte order.
    pub const SPIRV: Self = kind("a SPIR-V binary", "");
    /// MLIR's binary form.
    pub const MLIR_BYTECODE: Self = kind("MLIR bytecode", "");
    pub(super) const NPY: Self = kind("a NumPy array", "cast it from a file whose name ends in .npy");
    pub(super) const SAFETENSORS: Self = kind("a safetensors checkpoint", "give it a name that ends in .safetensors");

    /// The kind of the file that starts with `bytes`, of which 16 are enough. Text and raw data have none.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let matches = |signature: &&[u8]| {
            signature.len() <= bytes.len() && signature.iter().zip(bytes).all(|(&want, &is)| want == is || want == b'?')
        };
        SIGNATURES.iter().find(|(_, signatures)| signatures.iter().any(matches)).map(|&(kind, _)| kind)
    }

    /// As [`of`](Self::of), for the file `path`. ONNX has no signature, so there the name must agree.
    pub(super) fn of_named(path: &Path, bytes: &[u8]) -> Option<Self> {
        let is_onnx = has_extension(path, "onnx") && bytes.first() == Some(&8);
        Self::of(bytes).or(is_onnx.then_some(kind("an ONNX model", SAVE_AGAIN)))
    }

    /// As [`of_named`](Self::of_named), for a file that was given as raw data. The codes of an 8-bit format can pass for
    /// letters, so for text the name or a line end must agree.
    pub(super) fn of_raw(path: &Path, bytes: &[u8]) -> Option<Self> {
        let letters = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes);
        let is_ascii = !letters.is_empty() && letters.iter().all(|byte| matches!(byte, b' '..=b'~' | 9 | 10 | 13));
        let is_text = is_ascii && (foreign_extension(path).is_some() || bytes.len() >= 16 && bytes.contains(&b'\n'));
        Self::of_named(path, bytes).or(is_text.then_some(kind("text", SAVE_AGAIN)))
    }

    /// As in `this is a compressed file; unpack it first`.
    pub(super) fn explained(self) -> String {
        format!("this is {self}{}{}", if self.remedy.is_empty() { "" } else { "; " }, self.remedy)
    }
}

impl fmt::Display for FileKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.noun)
    }
}

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The extension of `path`, if it is that of a container which we do not write.
pub(super) fn foreign_extension(path: &Path) -> Option<&'static str> {
    FOREIGN_EXTENSIONS.split_whitespace().find(|extension| has_extension(path, extension))
}
