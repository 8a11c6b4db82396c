//! Casting a single array, from npy or raw data to either.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use super::converter::{Buffers, Converter, byte_len};
use super::options::CastOptions;
use super::report::{CastOutcome, CastReport, TensorReport};
use crate::bulk::Losses;
use crate::checkpoint::chunks::{self, Progress, advance, for_each_chunk, runs};
use crate::checkpoint::failure::{FileError, Result};
use crate::checkpoint::input::Input;
use crate::checkpoint::npy::{self, Header, TypeCode};
use crate::checkpoint::output::{OutputFile, Sink};
use crate::checkpoint::signature::{FileKind, foreign_extension, has_extension};
use crate::error::ErrorKind;
use crate::format::Format;
use crate::message::{Mention, Message};
use crate::packed::{Layout, Packing};

/// The array in an input.
struct Array {
    input: Input,
    header: Option<Header>,
    format: Format,
    layout: Layout,
    data_start: u64,
    /// How many values it has, unless only the end of a stream will tell.
    values: Option<u64>,
    /// What raw data looks like, if the user has said that it is raw all the same.
    lookalike: Option<FileKind>,
}

impl Array {
    fn npy(path: &Path, options: &CastOptions) -> Result<Self> {
        let input = Input::open(path)?;
        let (header, data_start) = Header::read(&input)?;
        let format = (header.code.format(options.from)).map_err(|why| FileError::at(ErrorKind::Mismatch, path, why))?;
        let parts = if header.code.is_complex() { 2 } else { 1 };
        let values = Some(parts * header.shape.iter().product::<u64>());
        Ok(Self { input, header: Some(header), format, layout: Layout::Native, data_start, values, lookalike: None })
    }

    fn raw(path: &Path, options: &CastOptions) -> Result<Self> {
        let (input, layout) = (Input::open(path)?, options.from_layout.unwrap_or(Layout::Packed));
        let wanted = options.from.zip(options.count).map_or(u64::MAX, |(from, count)| byte_len(layout.of(from), count));
        let lookalike = FileKind::of_raw(path, &input.peek(wanted)?);
        if let Some(kind) = lookalike.filter(|_| options.from_layout.is_none() || options.from.is_none()) {
            let message =
                Message::from(kind.explained()) + ". Only if it is bare values that begin so by chance, pass ";
            let message = message + Mention::Option("from") + " and " + Mention::Option("from-layout");
            return Err(FileError::unsupported(input.path(), message));
        }
        let Some(format) = options.from else {
            let message = "this is neither safetensors nor npy; if it is bare values, say their format with ";
            return Err(FileError::at(ErrorKind::Mismatch, path, Message::from(message) + Mention::Option("from")));
        };
        let mut array = Self { input, header: None, format, layout, data_start: 0, values: options.count, lookalike };
        if let Some(len) = array.input.byte_len() {
            array.values = Some(array.values_in(len)?);
        }
        Ok(array)
    }

    fn packing(&self) -> Packing {
        self.layout.of(self.format)
    }

    fn is_complex(&self) -> bool {
        self.header.as_ref().is_some_and(|header| header.code.is_complex())
    }

    /// How many values to take from data that has turned out to be `len` bytes long.
    fn values_in(&self, len: u64) -> Result<u64> {
        let Self { format, layout, .. } = self;
        let fit = len.saturating_mul(8) / u64::from(self.packing().stride());
        let spare = len - byte_len(self.packing(), fit);
        let why = match self.values {
            Some(values) if values <= fit => return Ok(values),
            None if spare == 0 => return Ok(fit),
            Some(values) => format!("{len} bytes hold only {fit} {layout} {format} values, not {values}").into(),
            None => {
                let found =
                    format!("{len} bytes are {fit} {layout} {format} values with {spare} bytes left over; check ");
                let check = Mention::Option("from") + " and " + Mention::Option("from-layout");
                Message::from(found) + check + ", or pass " + Mention::Value("count", fit.to_string())
            }
        };
        Err(FileError::invalid(self.input.path(), why))
    }

    /// The header of an npy file that holds `values` values of this array as `code`.
    fn npy_header(&self, code: TypeCode, values: u64) -> Vec<u8> {
        let flat = Header { code, fortran_order: false, shape: vec![values] };
        self.header.clone().map_or(flat, |header| Header { code, ..header }).to_bytes()
    }
}

pub(super) fn cast(input: &Path, output: &Path, options: &CastOptions, progress: &dyn Progress) -> Result<CastReport> {
    let array = if has_extension(input, "npy") { Array::npy(input, options)? } else { Array::raw(input, options)? };
    check_output_name(output, options)?;
    let stored = options.stored_format();
    let to_npy = has_extension(output, "npy");
    let code = TypeCode::of(stored, array.is_complex()).filter(|_| to_npy);
    let file = OutputFile::create(output, input, options.replace)?;
    let sink = file.sink();
    if to_npy && code.is_none() {
        let report = keep(&array, sink, progress)?;
        return file.finish().map(|()| report);
    }
    if to_npy && sink.is_stream() && array.values.is_none() {
        let message = Message::from("an npy header needs the length, which a pipe does not tell; pass ")
            + Mention::Option("count");
        return Err(FileError::unsupported(output, message));
    }

    options.context.check_source(array.format)?;
    let layout = if to_npy { Layout::Native } else { options.layout.unwrap_or(Layout::Packed) };
    let converter = Converter::new(options, (array.format, array.layout), layout, None);
    let header = |values| code.map_or_else(Vec::new, |code| array.npy_header(code, values));
    let data_start = header(0).len() as u64;
    if let (Some(values), Some(_)) = (array.values, array.input.byte_len()) {
        sink.reserve(data_start + byte_len(converter.target, values))?;
    }
    sink.write_at(0, &header(array.values.unwrap_or(0)))?;
    progress.start(array.values.map(|values| byte_len(converter.source, values)));

    let cast = ArrayCast { array: &array, converter, sink, data_start, progress, losses: Mutex::default() };
    let values = match (&array.header, array.values) {
        (Some(header), Some(values)) if !to_npy && header.is_transposed() => {
            cast.run_transposed(header, values).map(|()| values)?
        }
        (_, Some(values)) if array.input.byte_len().is_some() => cast.run(values).map(|()| values)?,
        _ => cast.run_stream()?,
    };
    if to_npy && array.values.is_none() {
        sink.write_at(0, &header(values))?;
    }

    let ArrayCast { converter, losses, .. } = cast;
    let losses = losses.into_inner().unwrap_or_else(PoisonError::into_inner);
    let data_len = byte_len(converter.target, values);
    let mut notes = Vec::new();
    if byte_len(converter.target, values + 1) == data_len {
        let count = Mention::Value("count", values.to_string());
        notes.push(Message::from("the last byte is padded; read the values back with ") + count);
    }
    file.finish()?;
    Ok(CastReport {
        tensors: vec![TensorReport {
            name: None,
            outcome: CastOutcome::Cast(array.format),
            values,
            losses,
            nonzero: 0,
        }],
        input_bytes: array.data_start + byte_len(converter.source, values),
        output_bytes: data_start + data_len,
        warnings: Vec::from_iter(
            array.lookalike.map(|kind| format!("the input begins as {kind}, but was cast as bare values").into()),
        ),
        notes,
        ..CastReport::default()
    })
}

/// Checks that the output's name promises nothing but an array.
fn check_output_name(output: &Path, options: &CastOptions) -> Result<()> {
    let message = match foreign_extension(output).filter(|_| options.layout.is_none()) {
        _ if has_extension(output, "safetensors") => {
            "only a .safetensors file or a folder can be cast to safetensors; name a .npy or raw output".into()
        }
        Some(extension) => {
            let why =
                format!("this would be bare values, and not a .{extension} file; name a .npy or a .bin, or pass ");
            Message::from(why) + Mention::Value("layout", "packed".into()) + " if you want bare values under this name"
        }
        None => return Ok(()),
    };
    Err(FileError::unsupported(output, message))
}

/// Copies a complex array that npy cannot hold in the stored format.
fn keep(array: &Array, sink: &Sink, progress: &dyn Progress) -> Result<CastReport> {
    let Some(len) = array.input.byte_len() else {
        let message = Message::from("npy has no complex type of that format; write raw data, or pass ");
        let message = message + Mention::Value("store", "f32".into());
        return Err(FileError::unsupported(array.input.path(), message));
    };
    progress.start(Some(len));
    chunks::copy((&array.input, 0), (sink, 0), len, progress)?;
    let kept =
        TensorReport { name: None, outcome: CastOutcome::Complex, values: 0, losses: Losses::default(), nonzero: 0 };
    Ok(CastReport { tensors: vec![kept], input_bytes: len, output_bytes: len, ..CastReport::default() })
}

/// An array on its way to the output.
struct ArrayCast<'a> {
    array: &'a Array,
    converter: Converter,
    sink: &'a Sink,
    /// Where the values start in the output.
    data_start: u64,
    progress: &'a dyn Progress,
    losses: Mutex<Losses>,
}

impl ArrayCast<'_> {
    /// Casts the values of a regular file.
    fn run(&self, values: u64) -> Result<()> {
        let Array { input, data_start, .. } = self.array;
        self.run_with(values, |first, bytes| {
            input.read_exact_at(data_start + byte_len(self.converter.source, first), bytes)
        })
    }

    /// Casts a column-major array into raw data, which has no way to say that it is not row-major.
    /// This alone holds a whole array in memory.
    fn run_transposed(&self, header: &Header, values: u64) -> Result<()> {
        let Array { input, data_start, format, .. } = self.array;
        let len = usize::try_from(byte_len(self.converter.source, values)).unwrap_or(usize::MAX);
        let mut data = Vec::new();
        data.try_reserve_exact(len).map_err(|_| {
            let message = "too large to reorder in memory; write a .npy, which keeps Fortran order";
            FileError::at(ErrorKind::Limit, input.path(), message)
        })?;
        data.resize(len, 0);
        input.read_exact_at(*data_start, &mut data)?;
        let parts = if header.code.is_complex() { 2 } else { 1 };
        let size = parts * npy::native_size(*format);
        self.run_with(values, |first, bytes| {
            npy::gather_rows(&data, &header.shape, size, first / parts as u64, bytes);
            Ok(())
        })
    }

    /// Casts `values` values, for which `read` fills a buffer starting with a given one.
    fn run_with(&self, values: u64, read: impl Fn(u64, &mut [u8]) -> Result<()> + Sync) -> Result<()> {
        let chunks = runs(values, self.converter.chunk_len());
        for_each_chunk((&self.array.input, self.sink), chunks, |buffers: &mut Buffers, (first, count)| {
            read(first, buffers.input.take(self.converter.source.byte_len(count)?))?;
            self.finish_chunk(buffers, first, count)
        })
    }

    /// Casts a stream to its end, or as far as it is wanted, and says how many values that was.
    fn run_stream(&self) -> Result<u64> {
        let (array, source) = (self.array, self.converter.source);
        let mut buffers = Buffers::default();
        for (first, count) in runs(array.values.unwrap_or(u64::MAX), self.converter.chunk_len()) {
            let (start, bytes) = (byte_len(source, first), buffers.input.take(source.byte_len(count)?));
            let filled = array.input.read_at(array.data_start + start, bytes)?;
            if filled < bytes.len() {
                let values = array.values_in(start + filled as u64)?;
                self.finish_chunk(&mut buffers, first, (values - first) as usize)?;
                return Ok(values);
            }
            self.finish_chunk(&mut buffers, first, count)?;
        }
        Ok(array.values.unwrap_or(u64::MAX))
    }

    /// Casts and writes the `count` values that have been read into `buffers`.
    fn finish_chunk(&self, buffers: &mut Buffers, first: u64, count: usize) -> Result<()> {
        let Self { array, converter, .. } = self;
        let bytes = buffers.input.take(converter.source.byte_len(count)?);
        if array.header.as_ref().is_some_and(|header| header.code.big_endian) {
            bytes.chunks_exact_mut(npy::native_size(array.format)).for_each(<[u8]>::reverse);
        }
        if converter.source.has_stray_bits(bytes) {
            let Array { format, input, .. } = array;
            let why = format!("an element has bits set above the {} of a code of {format}; ", format.bits());
            let remedy = "if its bytes hold packed codes, save those as raw data, and read that with ";
            let layout = Mention::Value("from-layout", Layout::Packed.to_string());
            return Err(FileError::invalid(input.path(), Message::from(why + remedy) + layout));
        }
        let (result, losses) = converter.convert(bytes, (first, count), &mut buffers.output)?;
        self.sink.write_at(self.data_start + byte_len(converter.target, first), result)?;
        *self.losses.lock().unwrap_or_else(PoisonError::into_inner) += losses;
        advance(self.progress, bytes.len())
    }
}
