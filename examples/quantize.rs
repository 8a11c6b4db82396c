//! Quantizes a raw matrix from standard input, and writes its elements, its scales, any tensor scale and its
//! dequantized `f32` values to standard output, one after another.
//!
//! ```text
//! cargo run --example quantize -- mxfp4 floor bf16 COLUMNS < matrix.bin > quantized.bin
//! ```

use std::error::Error;
use std::io::{self, Read, Write};

use everyfloat::{Format, Layout, PackedSlice, PackedVec, Quantizer, ScaledFormat, TensorScale};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [scheme, rule, plain, columns] = arguments.as_slice() else {
        return Err("usage: quantize SCHEME RULE FORMAT COLUMNS".into());
    };
    let format = scheme.parse::<ScaledFormat>()?.with_rule(rule.parse()?)?;
    let (plain, columns): (Format, usize) = (plain.parse()?, columns.parse()?);
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    let packing = Layout::Native.of(plain);
    let rows = bytes.len().checked_div(packing.byte_len(columns)?).ok_or("a matrix needs columns")?;
    let values = PackedSlice::new(&bytes, packing, rows * columns)?;

    let (scale_rows, scale_columns) = format.scale_shape(rows, columns);
    let mut elements = PackedVec::zeroed(Layout::Bytes.of(format.element()), rows * columns)?;
    let mut scales = PackedVec::zeroed(Layout::Bytes.of(format.scale()), scale_rows * scale_columns)?;
    let quantized = Quantizer::new(plain, format, rows, columns)?.quantize(&values, &mut elements, &mut scales)?;

    let mut output = io::stdout().lock();
    output.write_all(elements.as_bytes())?;
    output.write_all(scales.as_bytes())?;
    let mut dequantizer = Quantizer::new(Format::F32, format, rows, columns)?;
    if let Some(tensor_scale @ TensorScale::Divisor(divisor)) = quantized.tensor_scale() {
        output.write_all(&divisor.to_le_bytes())?;
        dequantizer = dequantizer.with_tensor_scale(tensor_scale);
    }
    let mut back = PackedVec::zeroed(Layout::Native.of(Format::F32), rows * columns)?;
    dequantizer.dequantize(&elements, &scales, &mut back)?;
    Ok(output.write_all(back.as_bytes())?)
}
