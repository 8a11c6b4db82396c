//! Runs all 2^32 `f32` codes through a `Map` of a function, on each vector level, beside the scalar function.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use everyfloat::{Context, Flags, Float, Format, Function, Map, Operation, Rounded, VectorLevel};

/// Inputs in one call of the map, whose flags are compared as a whole. They share a sign and an exponent field.
const BLOCK: usize = 1 << 16;
const SIGN: u32 = 1 << 31;

/// Within a block these rise or fall with their operand, and are exact only at a few points. So between two inputs of a
/// finite block that have one result, all do.
const MONOTONIC: &[Operation] = {
    use Operation::*;
    &[
        Exp, Exp2, Exp10, Expm1, Logistic, Log, Log2, Log10, Log1p, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Asin, Acos,
        Atan, Asinpi, Acospi, Atanpi, Cbrt, Erf, Erfc, Sqrt, Rsqrt, Floor, Ceil, Trunc, Round, Roundeven,
    ]
};

/// What negating the operand does to the bits of a result that is a number, unless the mode rounds up or down.
fn mirror(operation: Operation, context: Context) -> Option<u32> {
    use Operation::*;
    match operation {
        _ if matches!(context.rounding(), everyfloat::Round::Up | everyfloat::Round::Down) => None,
        Sin | Tan | Sinpi | Tanpi | Sinh | Tanh | Asin | Atan | Asinpi | Atanpi | Asinh | Atanh | Cbrt | Erf => {
            Some(SIGN)
        }
        Cos | Cospi | Cosh => Some(0),
        _ => None,
    }
}

/// Fills in `codes` for the inputs from `first` on, given the results at both ends, and returns the flags.
fn bisect(ask: &impl Fn(u32) -> Rounded, first: u32, codes: &mut [u32], [low, high]: [Rounded; 2]) -> Flags {
    let last = codes.len() - 1;
    if low == high || last == 1 {
        codes.fill(low.value.to_bits() as u32);
        codes[last] = high.value.to_bits() as u32;
        return low.flags | high.flags;
    }
    let (half, middle) = (last / 2, ask(first + last as u32 / 2));
    bisect(ask, first, &mut codes[..=half], [low, middle])
        | bisect(ask, first + half as u32, &mut codes[half..], [middle, high])
}

/// Returns the inputs that were compared on every level, and the blocks that differed on any.
pub fn sweep(operation: Operation, context: Context, levels: &[VectorLevel]) -> Result<(u64, u64), String> {
    let Function::Unary(function) = operation.function() else {
        return Err(format!("{operation} does not take one float to another"));
    };
    let map = Map::new(operation, &[Format::F32], context).map_err(|error| error.to_string())?;
    let maps = Vec::from_iter(levels.iter().map(|&level| map.clone().with_level(level)));
    let ask = |code: u32| function(context, Float::from_bits(Format::F32, code.into()));
    let (next_block, compared, mismatches) = (AtomicU32::new(0), AtomicU64::new(0), AtomicU64::new(0));
    let work = || {
        let [mut input, mut expected, mut output] = [(); 3].map(|()| vec![0_u32; BLOCK]);
        let mut flags = Flags::NONE;
        let starts =
            std::iter::from_fn(|| next_block.fetch_add(1, Relaxed).checked_mul(BLOCK as u32).filter(|&it| it < SIGN));
        for first in starts.flat_map(|first| [first, first | SIGN]) {
            input.iter_mut().zip(0..BLOCK as u32).for_each(|(code, index)| *code = first | index);
            let are_numbers = || expected.iter().all(|&code| !f32::from_bits(code).is_nan());
            if let Some(flip) = mirror(operation, context).filter(|_| first >= SIGN && are_numbers()) {
                expected.iter_mut().for_each(|code| *code ^= flip);
            } else if MONOTONIC.contains(&operation) && f32::from_bits(first).is_finite() {
                flags = bisect(&ask, first, &mut expected, [first, input[BLOCK - 1]].map(ask));
            } else {
                flags = Flags::NONE;
                for (result, expected) in input.iter().copied().map(ask).zip(&mut expected) {
                    (*expected, flags) = (result.value.to_bits() as u32, flags | result.flags);
                }
            }
            for (map, level) in maps.iter().zip(levels) {
                let raised = map.run(&[(&input).into()], &mut output).expect("the slices match the formats");
                if (raised != flags || output != expected) && mismatches.fetch_add(1, Relaxed) == 0 {
                    let at = (0..BLOCK).find(|&at| output[at] != expected[at]).unwrap_or(0);
                    let (input, found, wanted) = (input[at], output[at], expected[at]);
                    println!(
                        "{operation} on {level}: {input:08X} gave {found:08X} ({raised}) for {wanted:08X} ({flags})"
                    );
                }
            }
            compared.fetch_add(BLOCK as u64, Relaxed);
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().map_or(1, usize::from)).for_each(|_| _ = scope.spawn(work));
    });
    Ok((compared.into_inner(), mismatches.into_inner()))
}
