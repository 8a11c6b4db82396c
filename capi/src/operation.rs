//! Any operation of the table, on single values.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::slice;

use everyfloat::unstable::counted;
use everyfloat::unstable::request::apply_like;
use everyfloat::{ComplexFloat, Function, Operation, Rounded, Scalar, ScalarKind};

use crate::buffer::ef_buffer;
use crate::context::ef_context;
use crate::pointer::{Room, array, give, required, string};
use crate::status::ef_status::{self, EF_BAD_ARGUMENT, EF_MISMATCH, EF_NO_VALUE, EF_SHORT_BUFFER};
use crate::status::{Result, failure, guard};
use crate::value::{ef_flags, ef_value};

/// An operation, from `ef_operation_find`. It needs no freeing. Its number may differ in another release.
pub type ef_operation = u32;

/// The number is the place in the table, from 1.
#[inline(always)]
fn find(number: ef_operation) -> Option<Operation> {
    Operation::ALL.get(number.wrapping_sub(1) as usize).copied()
}

pub(crate) fn decode(number: ef_operation) -> Result<Operation> {
    let unknown = || failure(EF_BAD_ARGUMENT, format!("operation is {number}, which ef_operation_find did not give"));
    find(number).ok_or_else(unknown)
}

/// Finds an operation by its name, such as `add`, `convert`, `exp` or `compare_olt`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_operation_find(
    name: *const c_char,
    operation: Option<&mut MaybeUninit<ef_operation>>,
) -> ef_status {
    guard(|| {
        // SAFETY: the caller passes a string, or null.
        let found: Operation = unsafe { string(name, "name") }?.parse()?;
        let place = Operation::ALL.iter().position(|&it| it == found).expect("the table has every operation");
        required(operation, "operation")?.write(place as ef_operation + 1);
        Ok(())
    })
}

/// Gives the kinds of an operation's operands and results, as in `float i32 -> float`.
#[unsafe(no_mangle)]
pub extern "C" fn ef_operation_signature(
    operation: ef_operation,
    signature: Option<&mut MaybeUninit<Box<ef_buffer>>>,
) -> ef_status {
    guard(|| {
        required(signature, "signature")?.write(ef_buffer::of_text(describe(decode(operation)?)));
        Ok(())
    })
}

pub(crate) fn describe(operation: Operation) -> String {
    let words = |kinds: &[ScalarKind]| Vec::from_iter(kinds.iter().map(|kind| format!("{kind:?}"))).join(" ");
    format!("{} -> {}", words(operation.operands()), words(operation.results())).to_lowercase()
}

/// Computes an operation exactly, and rounds it once in the context. The operands may have any formats.
///
/// A `complex` is two values. A `boolean`, an `i32` or an `i64` is one, with the format 0. A `signed` or an
/// `unsigned` is as many as its bits need, lowest first, and extended to fill the last. `results` may overlap
/// `operands`, and `flags` may be null. The status is `EF_NO_VALUE` for `ilogb` of zero, infinity or NaN.
///
/// `dot` takes any number of first factors, as many second ones, and the addend. `sum` takes any number of terms, and
/// the addend.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_apply(
    context: Option<&ef_context>,
    operation: ef_operation,
    operands: *const ef_value,
    operand_count: usize,
    results: *mut ef_value,
    result_capacity: usize,
    flags: Option<&mut MaybeUninit<ef_flags>>,
) -> ef_status {
    guard(|| {
        if let Some(context) = context.filter(|_| !operands.is_null() && !results.is_null() && result_capacity > 0)
            // SAFETY: the pointer is not null, and the slice has no more values than the caller passes. Any count above 3
            // misses every arm of `apply_quickly`, so a count too large for a slice is left to be refused below.
            && let operands = unsafe { slice::from_raw_parts(operands, operand_count.min(4)) }
            && let Some(result) = apply_quickly(context, operation, operands)
        {
            // SAFETY: the pointer is not null, there is room for a value, and the operands are no longer borrowed.
            unsafe { results.write(ef_value::new(context.format, result.value.to_bits())) };
            give(flags, result.flags.bits().into());
            return Ok(());
        }
        // SAFETY: the caller passes arrays of these lengths, or null.
        unsafe { apply_any(context, operation, (operands, operand_count), (results, result_capacity), flags) }
    })
}

/// The usual case, which needs no allocation: floats in the context's own format to one more.
#[inline(always)]
fn apply_quickly(context: &ef_context, operation: ef_operation, operands: &[ef_value]) -> Option<Rounded> {
    let inner = context.has_arithmetic.then_some(context.context)?;
    let (format, number) = (inner.format(), context.format);
    match (find(operation)?.function(), operands) {
        (Function::Unary(f), [x]) => Some(f(inner, x.float_in(format, number)?)),
        (Function::Binary(f), [x, y]) => Some(f(inner, x.float_in(format, number)?, y.float_in(format, number)?)),
        (Function::Ternary(f), [x, y, z]) => {
            Some(f(inner, x.float_in(format, number)?, y.float_in(format, number)?, z.float_in(format, number)?))
        }
        _ => None,
    }
}

#[inline(never)]
unsafe fn apply_any(
    context: Option<&ef_context>,
    operation: ef_operation,
    (operands, count): (*const ef_value, usize),
    (results, capacity): (*mut ef_value, usize),
    flags: Option<&mut MaybeUninit<ef_flags>>,
) -> Result {
    let (context, operation) = (required(context, "context")?, decode(operation)?);
    // SAFETY: the caller passes `count` values, which are copied before any result is written.
    let operands = scalars(operation, unsafe { array(operands, count, "operands") }?)?;
    let rounded = apply_like(context.unit.as_ref(), operation, context.context, &operands, context.integer_bits)?;
    let mut values = Vec::new();
    rounded.value.iter().for_each(|result| push_values(result, &mut values));
    if values.is_empty() {
        return Err(failure(EF_NO_VALUE, format!("{operation} has no value for this operand")));
    }
    if values.len() > capacity {
        let count = counted(values.len() as u64, "value");
        return Err(failure(EF_SHORT_BUFFER, format!("{operation} gives {count}, but results holds {capacity}")));
    }
    // SAFETY: the caller passes room for `capacity` values, or null.
    unsafe { Room::new(results, capacity, "results") }?.fill(values);
    give(flags, rounded.flags.bits().into());
    Ok(())
}

fn scalars(operation: Operation, operands: &[ef_value]) -> Result<Vec<Scalar>> {
    let miscounted = || {
        let given = counted(operands.len() as u64, "value");
        failure(EF_MISMATCH, format!("{operation} is {}, so it cannot take {given}", describe(operation)))
    };
    match operation.function() {
        Function::Dot(_) if operands.len().is_multiple_of(2) => {
            let message = format!("dot takes two factors for each term and an addend, not {} values", operands.len());
            return Err(failure(EF_MISMATCH, message));
        }
        Function::Dot(_) | Function::Sum(_) => return operands.iter().map(|it| Ok(it.float()?.into())).collect(),
        _ => {}
    }
    let mut rest = operands;
    let scalar = |kind: &ScalarKind| {
        let count = match kind {
            ScalarKind::Complex => 2,
            ScalarKind::Signed | ScalarKind::Unsigned => rest.len().max(1),
            _ => 1,
        };
        let values = rest.split_off(..count).ok_or_else(miscounted)?;
        Ok(match kind {
            ScalarKind::Float => values[0].float()?.into(),
            ScalarKind::Complex => ComplexFloat { re: values[0].float()?, im: values[1].float()? }.into(),
            ScalarKind::Boolean => Scalar::Boolean(integer::<i128>(values[0])? != 0),
            ScalarKind::I32 => Scalar::I32(integer(values[0])?),
            ScalarKind::I64 => Scalar::I64(integer(values[0])?),
            ScalarKind::Signed => Scalar::Signed(words(values)?),
            ScalarKind::Unsigned => Scalar::Unsigned(words(values)?),
            _ => unreachable!("{operation} has an operand of a new kind"),
        })
    };
    let scalars = operation.operands().iter().map(scalar).collect::<Result<_>>()?;
    if rest.is_empty() { Ok(scalars) } else { Err(miscounted()) }
}

fn integer<T: TryFrom<i128>>(value: ef_value) -> Result<T> {
    if value.format != 0 {
        return Err(failure(EF_MISMATCH, "a value that must be an integer has a format: set that to 0"));
    }
    let number = u128::from(value.code) as i128;
    let too_wide =
        |_| format!("{number} is no {}: extend a negative number to all 128 bits", std::any::type_name::<T>());
    T::try_from(number).map_err(|error| failure(EF_MISMATCH, too_wide(error)))
}

fn words(values: &[ef_value]) -> Result<Vec<u64>> {
    values.iter().try_for_each(|&value| integer::<i128>(value).map(drop))?;
    Ok(values.iter().flat_map(|value| [value.code.low, value.code.high]).collect())
}

fn push_values(result: &Scalar, values: &mut Vec<ef_value>) {
    let integer = |number: i128| ef_value::new(0, number as u128);
    match *result {
        Scalar::Float(value) => values.push(value.into()),
        Scalar::Complex(value) => values.extend([value.re, value.im].map(ef_value::from)),
        Scalar::Boolean(value) => values.push(integer(value.into())),
        Scalar::I32(value) => values.push(integer(value.into())),
        Scalar::I64(value) => values.push(integer(value.into())),
        Scalar::Signed(ref words) | Scalar::Unsigned(ref words) => {
            values.extend(words.chunks(2).map(|pair| match *pair {
                [low, high] => integer(i128::from(high) << 64 | i128::from(low)),
                _ if result.kind() == ScalarKind::Signed => integer((pair[0] as i64).into()),
                _ => integer(pair[0].into()),
            }))
        }
        _ => unreachable!("{result:?} is a result of a new kind"),
    }
}
