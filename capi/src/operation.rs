//! Any operation of the table, on single values.

use std::ffi::c_char;
use std::iter::repeat_n;
use std::mem::MaybeUninit;
use std::slice;

use everyfloat::unstable::request::{apply_like, apply_stochastic, check_profile};
use everyfloat::unstable::{apply_to_codes, counted};
use everyfloat::{Cast, Float, Function, Operation, Rounded, Scalar, ScalarKind, Stochastic};
use smallvec::SmallVec;

use crate::buffer::ef_buffer;
use crate::context::ef_context;
use crate::format::built_in;
use crate::pointer::{Room, array, give, required, string};
use crate::status::ef_status::{self, EF_BAD_ARGUMENT, EF_MISMATCH, EF_NO_VALUE, EF_SHORT_BUFFER};
use crate::status::{Failure, Result, failure, guard};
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

/// The usual case: floats to one more, in built-in formats or the context's own.
#[inline(always)]
fn apply_quickly(context: &ef_context, operation: ef_operation, operands: &[ef_value]) -> Option<Rounded> {
    let inner = context.has_arithmetic.then_some(context.context)?;
    // A profile may lack a cast from another format.
    let float = |x: &ef_value| match x.format == context.format {
        true => x.float_in(inner.format()),
        false => x.float_in(built_in(x.format).filter(|_| inner.profile().is_none())?),
    };
    match (find(operation)?.function(), operands) {
        (Function::Unary(f), [x]) => Some(f(inner, float(x)?)),
        (Function::Binary(f), [x, y]) => Some(f(inner, float(x)?, float(y)?)),
        (Function::Ternary(f), [x, y, z]) => Some(f(inner, float(x)?, float(y)?, float(z)?)),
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
    let operands = unsafe { array(operands, count, "operands") }?;
    let takes_integer = matches!(operation.operands()[0], ScalarKind::Signed | ScalarKind::Unsigned);
    let is_long = matches!(operation.function(), Function::Dot(_) | Function::Sum(_))
        || takes_integer && count > 1
        || matches!(operation.results(), [ScalarKind::Signed | ScalarKind::Unsigned]) && context.integer_bits > 128;
    let Rounded { value: values, flags: raised } = if is_long || context.unit.is_some() {
        apply_long(context, operation, operands)
    } else {
        apply_short(context, operation, operands)
    }?;
    if values.is_empty() {
        return Err(failure(EF_NO_VALUE, format!("{operation} has no value for this operand")));
    }
    if values.len() > capacity {
        let count = counted(values.len() as u64, "value");
        return Err(failure(EF_SHORT_BUFFER, format!("{operation} gives {count}, but results holds {capacity}")));
    }
    // SAFETY: the caller passes room for `capacity` values, or null.
    unsafe { Room::new(results, capacity, "results") }?.fill(values);
    give(flags, raised.bits().into());
    Ok(())
}

type Values = SmallVec<[ef_value; 2]>;

/// An operation with one value for each of its numbers. It allocates nothing.
fn apply_short(context: &ef_context, operation: Operation, operands: &[ef_value]) -> Result<Rounded<Values>> {
    let kinds = |kinds: &'static [ScalarKind]| {
        kinds.iter().flat_map(|&it| repeat_n(it, 1 + usize::from(it == ScalarKind::Complex)))
    };
    if operands.len() != kinds(operation.operands()).count() {
        return Err(miscounted(operation, operands));
    }
    let (mut floats, mut number) = (SmallVec::<[Float; 4]>::new(), 0);
    for (&value, kind) in operands.iter().zip(kinds(operation.operands())) {
        match kind {
            ScalarKind::Float | ScalarKind::Complex => floats.push(value.float()?),
            ScalarKind::I32 => number = integer::<i32>(value)?.into(),
            ScalarKind::I64 => number = integer::<i64>(value)?.into(),
            _ => number = integer::<i128>(value)?,
        }
    }
    check_profile(operation, context.context, floats.first().filter(|_| operands.len() == 1).map(|it| it.format()))?;
    let formats = || SmallVec::<[_; 4]>::from_iter(floats.iter().map(|it| it.format()));
    let drawn = context.draw(1).filter(|_| operation.rounds(&formats(), context.context.format()));
    let stochastic = drawn.map(|_| context.context.stochastic()).transpose()?;
    let inner = stochastic.map_or(context.context, Stochastic::exact);
    let Rounded { mut value, mut flags } =
        apply_to_codes(operation, inner, |index| floats[index], || number as u128, context.integer_bits);
    if let Some(((seed, index), stochastic)) = drawn.zip(stochastic) {
        for part in 0..value.1 {
            let exact = Rounded { value: Float::from_bits(inner.format(), value.0[part]), flags };
            let random = Cast::draw(seed, index.wrapping_mul(value.1 as u64) + part as u64);
            let rounded = stochastic.round(exact, random, Cast::RANDOM_BITS);
            (value.0[part], flags) = (rounded.value.to_bits(), rounded.flags);
        }
    }
    let format = |kind| if matches!(kind, ScalarKind::Float | ScalarKind::Complex) { context.format } else { 0 };
    let values = value.0[..value.1]
        .iter()
        .zip(kinds(operation.results()))
        .map(|(&code, kind)| ef_value::new(format(kind), code));
    Ok(Rounded { value: values.collect(), flags })
}

/// A sum of any number of terms, or a conversion with an integer of over 128 bits.
fn apply_long(context: &ef_context, operation: Operation, operands: &[ef_value]) -> Result<Rounded<Values>> {
    let scalars = match operation.function() {
        Function::Dot(_) if operands.len().is_multiple_of(2) => {
            let message = format!("dot takes two factors for each term and an addend, not {} values", operands.len());
            return Err(failure(EF_MISMATCH, message));
        }
        Function::FromSigned(_) => vec![Scalar::Signed(words(operands)?)],
        Function::FromUnsigned(_) => vec![Scalar::Unsigned(words(operands)?)],
        Function::ToSigned(_) | Function::ToUnsigned(_) if operands.len() != 1 => {
            return Err(miscounted(operation, operands));
        }
        _ => operands.iter().map(|it| Ok(it.float()?.into())).collect::<Result<_>>()?,
    };
    let Rounded { value, flags } = match context.draw(1) {
        Some(drawn) => apply_stochastic(operation, context.context, &scalars, context.integer_bits, drawn),
        None => apply_like(context.unit.as_ref(), operation, context.context, &scalars, context.integer_bits),
    }?;
    let value = match &value[0] {
        result @ (Scalar::Signed(words) | Scalar::Unsigned(words)) => {
            let integer = |pair: &[u64]| match *pair {
                [low, high] => u128::from(high) << 64 | u128::from(low),
                _ if result.kind() == ScalarKind::Signed => pair[0] as i64 as u128,
                _ => pair[0].into(),
            };
            words.chunks(2).map(|pair| ef_value::new(0, integer(pair))).collect()
        }
        &Scalar::Float(result) => Values::from_iter([result.into()]),
        other => unreachable!("{operation} does not give {other:?}"),
    };
    Ok(Rounded { value, flags })
}

fn miscounted(operation: Operation, operands: &[ef_value]) -> Failure {
    let given = counted(operands.len() as u64, "value");
    failure(EF_MISMATCH, format!("{operation} is {}, so it cannot take {given}", describe(operation)))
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
