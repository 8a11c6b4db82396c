//! Changes of sign within one format, which only move a bit of each code.

use fearless_simd::Level;

use super::load::repeat;
use super::task::Task;
use crate::format::{Format, NanEncoding};
use crate::ops::Operation;
use crate::packed::{Layout, PackedSliceMut, repack};
use crate::scalar::Context;
use crate::vector::vectorized;

const TILE: usize = 256;

/// The bytes in one turn of the loop, which is whole complex numbers of any format.
const TURN: usize = 64;

/// Whether the operation only changes signs, for an operand in the results' format.
pub(super) fn is_on_codes(operation: Operation, formats: &[Format], target: Format) -> bool {
    use Operation::*;
    matches!(operation, Neg | Abs | Copysign | ComplexNeg | ComplexConj) && formats[0] == target && target.is_signed()
}

pub(super) fn takes(operation: Operation, formats: &[Format], context: Context) -> bool {
    let format = context.format();
    is_on_codes(operation, formats, format)
        && formats.iter().all(|&it| it == format)
        && format.nan_encoding() != NanEncoding::NegativeZero
        && !context.has_extended_reals()
}

pub(super) fn run(level: Level, task: &Task, mut output: PackedSliceMut) {
    let (format, operands) = (task.context.format(), task.operands());
    let native = Layout::Native.of(format);
    let (size, sign, all) = (native.span(1), format.sign_mask() << native.shift(), native.mask() << native.shift());
    // For each part: the bits to keep of the first operand, to flip, and to take from the second.
    let masks = match task.operation {
        Operation::Abs => [[all ^ sign; 2], [0; 2], [0; 2]],
        Operation::Copysign => [[all ^ sign; 2], [0; 2], [sign; 2]],
        Operation::ComplexConj => [[all; 2], [0, sign], [0; 2]],
        _ => [[all; 2], [sign; 2], [0; 2]],
    };
    let [keep, flip, take] = masks.map(|parts| {
        let pair = if size == 16 {
            parts
        } else {
            [(parts[1] << (8 * size) | parts[0]) * (u128::MAX / (u128::MAX >> (128 - 16 * size))); 2]
        };
        bytemuck::cast::<_, [u8; TURN]>([pair; 2])
    });
    let apply = |a: &[u8], b: &[u8], output: &mut [u8]| {
        vectorized!(level, FUSED => {
            let (turns, rest) = output.as_chunks_mut::<TURN>();
            let done = TURN * turns.len();
            for ((output, &a), &b) in turns.iter_mut().zip(a.as_chunks::<TURN>().0).zip(b.as_chunks::<TURN>().0) {
                let mut turn = [0; TURN];
                for byte in 0..TURN {
                    turn[byte] = (a[byte] & keep[byte] ^ flip[byte]) | b[byte] & take[byte];
                }
                *output = turn;
            }
            for (byte, output) in rest.iter_mut().enumerate() {
                *output = (a[done + byte] & keep[byte] ^ flip[byte]) | b[done + byte] & take[byte];
            }
        })
    };
    if output.packing == native && operands.iter().all(|it| it.codes.packing == native && !it.repeats) {
        return apply(operands[0].codes.bytes, operands[operands.len() - 1].codes.bytes, output.bytes);
    }
    let ([a, b, staged], step) = (&mut [[0; 16 * TILE]; 3], 16 * TILE / size);
    for start in (0..output.len).step_by(step) {
        let (len, packing) = (step.min(output.len - start), output.packing);
        for (column, buffer) in operands.iter().zip([&mut *a, &mut *b]).filter(|(it, _)| !it.repeats || start == 0) {
            let codes = if column.repeats { column.codes } else { column.codes.range(start, start + len) };
            repack(Some(level), codes.packing, codes.bytes, native, &mut buffer[..size * codes.len], codes.len);
            repeat(&mut buffer[..size * len], size * codes.len);
        }
        apply(a, b, &mut staged[..size * len]);
        repack(Some(level), native, &staged[..size * len], packing, output.range(start, start + len).bytes, len);
    }
}
