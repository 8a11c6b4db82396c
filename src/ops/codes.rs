//! Applying an operation to bare codes, with no allocation.

use super::{Function, Operation};
use crate::math::ComplexFloat;
use crate::scalar::{Context, Flags, Float, Rounded};

/// The codes of an operation's results, and how many there are: two for a complex number and for `frexp`, and none for an
/// `ilogb` that has no value. A signed integer is extended to 128 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResultCodes(pub [u128; 2], pub usize);

/// Applies an operation whose integers have up to 128 bits. `dot` and `sum` have one term.
///
/// `float` gives each float among the operands, of which a complex number has two, and `integer` the integer, extended to
/// 128 bits. `bits` is the width of an integer result.
#[inline(always)]
pub fn apply_to_codes(
    operation: Operation,
    context: Context,
    float: impl Fn(usize) -> Float,
    integer: impl Fn() -> u128,
    bits: u32,
) -> Rounded<ResultCodes> {
    let code = |code: u128, flags| Rounded { value: ResultCodes([code, 0], 1), flags };
    let real = |result: Rounded| code(result.value.to_bits(), result.flags);
    let pair = |codes, flags| Rounded { value: ResultCodes(codes, 2), flags };
    let parts = |Rounded { value, flags }: Rounded<ComplexFloat>| pair([value.re.to_bits(), value.im.to_bits()], flags);
    let complex = |index: usize| ComplexFloat { re: float(2 * index), im: float(2 * index + 1) };
    match operation.function() {
        Function::Unary(f) => real(f(context, float(0))),
        Function::Binary(f) => real(f(context, float(0), float(1))),
        Function::Ternary(f) => real(f(context, float(0), float(1), float(2))),
        Function::Dot(_) => real(operation.reduce(context, &[float(0), float(1), float(2)])),
        Function::Sum(f) => real(f(context, &[float(0)], float(1))),
        Function::Comparison(f) => {
            let Rounded { value, flags } = f(context, float(0), float(1));
            code(value.into(), flags)
        }
        // Every exponent beyond those of an `i32` overflows or underflows alike.
        Function::Scale(f) => {
            real(f(context, float(0), (integer() as i128).clamp(i32::MIN.into(), i32::MAX.into()) as i32))
        }
        Function::Power(f) => real(f(context, float(0), integer() as i64)),
        Function::Exponent(f) => {
            let exponent = f(context, float(0));
            Rounded {
                value: ResultCodes([exponent.unwrap_or(0) as u128, 0], exponent.is_some().into()),
                flags: Flags::NONE,
            }
        }
        Function::Split(f) => {
            let (Rounded { value, flags }, exponent) = f(context, float(0));
            pair([value.to_bits(), exponent as u128], flags)
        }
        Function::FromSigned(_) => real(context.from_signed(integer() as i128)),
        Function::FromUnsigned(_) => real(context.from_unsigned(integer())),
        Function::ToSigned(_) | Function::ToUnsigned(_) => {
            let Rounded { value, flags } = context.to_short_integer(float(0), bits, operation == Operation::ToSigned);
            code(value, flags)
        }
        Function::ComplexUnary(f) => parts(f(context, complex(0))),
        Function::ComplexBinary(f) => parts(f(context, complex(0), complex(1))),
        Function::ComplexToFloat(f) => real(f(context, complex(0))),
    }
}
