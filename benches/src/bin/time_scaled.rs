//! Times quantizing and dequantizing on one thread, for `scaled.py`.
//!
//! The arguments are `FILE SCHEME FORMAT COLUMNS`, where the file holds `f32` values. It prints the best
//! nanoseconds per element of each.

use std::error::Error;
use std::time::Instant;

use everyfloat::{Cast, Format, Layout, PackedVec, Quantizer, ScaledFormat};

fn best(len: usize, mut work: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        work();
        start.elapsed()
    };
    (0..60).map(time).min().unwrap_or_default().as_secs_f64() * 1e9 / len as f64
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [file, format, plain, columns] = arguments.as_slice() else { return Err("expected four arguments".into()) };
    let (format, plain, columns): (ScaledFormat, Format, usize) = (format.parse()?, plain.parse()?, columns.parse()?);
    let singles: Vec<f32> = std::fs::read(file)?.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    let (len, buffer) = (singles.len(), |format, len| PackedVec::zeroed(Layout::Packed.of(format), len));
    let (scale_rows, scale_columns) = format.scale_shape(len / columns, columns);
    let (mut values, mut back) = (buffer(plain, len)?, buffer(plain, len)?);
    let (mut elements, mut scales) =
        (buffer(format.element(), len)?, buffer(format.scale(), scale_rows * scale_columns)?);
    Cast::new(Format::F32, plain).run(&singles, &mut values)?;

    let (quantizer, mut tensor_scale) = (Quantizer::new(plain, format, len / columns, columns)?, None);
    let quantize =
        best(len, || tensor_scale = quantizer.quantize(&values, &mut elements, &mut scales).unwrap().tensor_scale());
    let quantizer = tensor_scale.map_or(quantizer, |scale| quantizer.with_tensor_scale(scale));
    let dequantize = best(len, || quantizer.dequantize(&elements, &scales, &mut back).unwrap());
    println!("{quantize} {dequantize}");
    Ok(())
}
