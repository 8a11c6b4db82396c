//! Contexts, and reading a literal in one.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};

use everyfloat::unstable::request::{Like, Literal, check_profile, integer_bits};
use everyfloat::{Context, Map, Operation, Unit};

use crate::format::{decode, ef_format, encode};
use crate::options::read_options;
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
    /// That of the last call to `ef_map`.
    pub(crate) last_map: Mutex<Option<Arc<Map>>>,
}

impl ef_context {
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
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_context_new(
    format: ef_format,
    options: *const c_char,
    context: Option<&mut MaybeUninit<Box<ef_context>>>,
) -> ef_status {
    guard(|| {
        // SAFETY: the caller passes a string, or null.
        let ((rounding, unit), bits) =
            unsafe { read_options(options, |it| Ok((it.scalar_rounding()?, it.number("bits")?))) }?;
        let made = rounding.context(decode(format, "format")?)?;
        let integer_bits = integer_bits(bits)?;
        let has_arithmetic = check_profile(Operation::Sqrt, made, None).is_ok() && unit.is_none();
        let last_map = Mutex::default();
        let made =
            ef_context { context: made, unit, format: encode(made.format()), integer_bits, has_arithmetic, last_map };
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
        let read = Literal(unsafe { pointer::text(text, text_size, "text") }?).read(context.context)?;
        required(value, "value")?.write(read.value.into());
        give(flags, read.flags.bits().into());
        Ok(())
    })
}
