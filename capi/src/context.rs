//! Contexts, and reading a literal in one.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use everyfloat::unstable::request::{Like, Literal, Rounding, check_profile, integer_bits};
use everyfloat::{Cast, Context, Map, Operation, Unit};

use crate::format::{decode, ef_format, encode};
use crate::options::{read_options, seed_of};
use crate::pointer::{self, give, required};
use crate::status::{Result, ef_status, guard};
use crate::value::{ef_flags, ef_value};

/// The format of results, and how to round into it. Free it with `ef_context_free`.
pub struct ef_context {
    pub(crate) context: Context,
    /// With one, the context does nothing but `dot`.
    pub(crate) unit: Option<Unit>,
    /// The context's format. Most operands and results have it, and then need no translating.
    pub(crate) format: ef_format,
    pub(crate) integer_bits: u32,
    /// False under a profile that refuses some operations, as that of a library with only casts does.
    pub(crate) has_arithmetic: bool,
    /// If rounding is stochastic: the seed, and how many elements have drawn from it.
    pub(crate) stream: Option<(u64, AtomicU64)>,
    /// That of the last call to `ef_map`.
    pub(crate) last_map: Mutex<Option<Arc<Map>>>,
}

impl ef_context {
    /// The seed, and the first of `count` indices that no other call gets, if rounding is stochastic.
    pub(crate) fn draw(&self, count: usize) -> Option<(u64, u64)> {
        self.stream.as_ref().map(|(seed, drawn)| (*seed, drawn.fetch_add(count as u64, Ordering::Relaxed)))
    }

    /// The context, for anything but a dot product.
    pub(crate) fn without_unit(&self) -> Result<Context> {
        self.unit.iter().try_for_each(|unit| Like::Unit(unit.clone()).profile().map(drop))?;
        Ok(self.context)
    }
}

/// Makes a context for results in `format`.
///
/// Options: `round=`, `overflow=`, `subnormals=`, `tininess=`, `like=` for a profile, and `bits=` for the width of
/// the integer from `to_signed` and `to_unsigned`, which is otherwise 64. For `dot` in `ef_apply`, `like=` may also
/// name a matrix unit or the path of a unit's file, and `format` is then the accumulator's.
///
/// With `round=stochastic` and `seed=`, every operation rounds its exact result stochastically. Each element of each call
/// takes the seed's next index, so the same calls in the same order give the same bits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_context_new(
    format: ef_format,
    options: *const c_char,
    context: Option<&mut MaybeUninit<Box<ef_context>>>,
) -> ef_status {
    guard(|| {
        // SAFETY: the caller passes a string, or null.
        let ((rounding, unit), bits, seed) =
            unsafe { read_options(options, |it| Ok((it.scalar_rounding()?, it.number("bits")?, it.number("seed")?))) }?;
        let made = rounding.context(decode(format, "format")?)?;
        let integer_bits = integer_bits(bits)?;
        let stream = seed_of(Rounding { seed, ..rounding })?.map(|seed| (seed, AtomicU64::new(0)));
        stream.iter().try_for_each(|_| made.stochastic().map(drop))?;
        let has_arithmetic = check_profile(Operation::Sqrt, made, None).is_ok() && unit.is_none() && stream.is_none();
        let last_map = Mutex::default();
        let made = ef_context {
            context: made,
            unit,
            format: encode(made.format()),
            integer_bits,
            has_arithmetic,
            stream,
            last_map,
        };
        required(context, "context")?.write(Box::new(made));
        Ok(())
    })
}

/// Frees a context.
#[unsafe(no_mangle)]
pub extern "C" fn ef_context_free(context: Option<Box<ef_context>>) {
    drop(context);
}

/// Reads a decimal, a hex float such as `0x1.8p3`, `inf`, `nan`, or a bit pattern such as `0x3C00`, and rounds it in
/// the context. `flags` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_parse(
    context: Option<&ef_context>,
    text: *const c_char,
    text_size: usize,
    value: Option<&mut MaybeUninit<ef_value>>,
    flags: Option<&mut MaybeUninit<ef_flags>>,
) -> ef_status {
    guard(|| {
        let context = required(context, "context")?;
        // SAFETY: the caller passes `text_size` bytes, or null.
        let literal = Literal(unsafe { pointer::text(text, text_size, "text") }?);
        let read = match context.draw(1).filter(|_| literal.bit_pattern().is_none()) {
            Some((seed, index)) => {
                let stochastic = context.context.stochastic()?;
                stochastic.round(literal.read(stochastic.exact())?, Cast::draw(seed, index), Cast::RANDOM_BITS)
            }
            None => literal.read(context.context)?,
        };
        required(value, "value")?.write(read.value.into());
        give(flags, read.flags.bits().into());
        Ok(())
    })
}
