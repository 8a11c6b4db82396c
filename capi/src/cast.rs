//! Casts of arrays.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use everyfloat::unstable::request::Rounding;
use everyfloat::{Cast, Layout, PackedSlice, PackedSliceMut, Packing, Workers};

use crate::format::{decode, ef_format};
use crate::options::{Options, read_options, seed_of};
use crate::pointer::{Growable, Region, check_growable, required, string, write_growable};
use crate::status::{Result, ef_status, guard};

/// Converts arrays from one format to another, on vector kernels. Free it with `ef_cast_free`.
pub struct ef_cast {
    cast: Cast,
    input: Packing,
    output: Packing,
}

/// How many values a cast lost outright. One value can count twice.
#[repr(C)]
pub struct ef_losses {
    /// Set it to `sizeof(ef_losses)`.
    pub struct_size: usize,
    /// Finite values that rounded past the largest one.
    pub overflowed: u64,
    /// Values that were not NaN, and now are.
    pub became_nan: u64,
    /// Finite values that were not zero, and now are.
    pub flushed_to_zero: u64,
    /// Infinities and NaNs that are now finite.
    pub became_finite: u64,
}

unsafe impl Growable for ef_losses {}

/// Gives the bytes that `count` elements take in a layout: `native`, `bytes` or `packed`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_array_size(
    format: ef_format,
    layout: *const c_char,
    count: usize,
    size: Option<&mut MaybeUninit<usize>>,
) -> ef_status {
    guard(|| {
        let layout: Layout = unsafe { string(layout, "layout") }?.parse()?;
        required(size, "size")?.write(layout.of(decode(format, "format")?).byte_len(count)?);
        Ok(())
    })
}

/// Plans a cast. Keep it for many arrays.
///
/// Options: a context's, but for `bits=`; `round=stochastic`, which needs `seed=`; and `from-layout=` and `layout=` for
/// the input and the output, which are otherwise `native`, as arrays of C are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_cast_new(
    source: ef_format,
    target: ef_format,
    options: *const c_char,
    cast: Option<&mut MaybeUninit<Box<ef_cast>>>,
) -> ef_status {
    guard(|| {
        let (source, target) = (decode(source, "source")?, decode(target, "target")?);
        let plan = |options: &mut Options| -> Result<_> {
            let rounding = Rounding { seed: options.number("seed")?, ..options.rounding()? };
            let input = options.word("from-layout")?.unwrap_or(Layout::Native).of(source);
            let output = options.word("layout")?.unwrap_or(Layout::Native).of(target);
            let mut cast = Cast::new(source, rounding.context(target)?);
            if let Some(seed) = seed_of(rounding)? {
                cast = cast.with_stochastic(seed);
            }
            // An empty run finds out now whether the profile has this cast.
            cast.run(&PackedSlice::new(&[], input, 0)?, &mut PackedSliceMut::new(&mut [], output, 0)?)?;
            Ok(ef_cast { cast, input, output })
        };
        required(cast, "cast")?.write(Box::new(unsafe { read_options(options, plan) }?));
        Ok(())
    })
}

/// Frees a cast.
#[unsafe(no_mangle)]
pub extern "C" fn ef_cast_free(cast: Option<Box<ef_cast>>) {
    drop(cast);
}

/// Converts `count` elements, on this thread. The buffers need no alignment, and must not overlap.
///
/// `first_index` is where these elements stand in the whole array, so that a stochastic cast in pieces equals one of
/// the whole. `losses` may be null, which is faster.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_cast_run(
    cast: Option<&ef_cast>,
    first_index: u64,
    count: usize,
    input: *const c_void,
    input_size: usize,
    output: *mut c_void,
    output_size: usize,
    losses: *mut ef_losses,
) -> ef_status {
    guard(|| {
        let plan = required(cast, "cast")?;
        let input = Region::new(input, input_size, plan.input.byte_len(count)?, "input")?;
        let output = Region::new(output, output_size, plan.output.byte_len(count)?, "output")?;
        let mut output = PackedSliceMut::new(unsafe { output.write(&[input]) }?, plan.output, count)?;
        let input = PackedSlice::new(unsafe { input.read() }, plan.input, count)?;
        let moved = (first_index != 0).then(|| plan.cast.clone().with_offset(first_index));
        let cast = moved.as_ref().unwrap_or(&plan.cast);
        if losses.is_null() {
            return Ok(cast.run(&input, &mut output)?);
        }
        unsafe { check_growable(losses, "losses") }?;
        let lost = cast.run_counting(&input, &mut output)?;
        let lost = ef_losses {
            struct_size: 0,
            overflowed: lost.overflowed(),
            became_nan: lost.became_nan(),
            flushed_to_zero: lost.flushed_to_zero(),
            became_finite: lost.became_finite(),
        };
        unsafe { write_growable(losses, &lost, "losses") }
    })
}

/// As `ef_cast_run`, but each element rounds stochastically, by the low `bits` bits of its number in `random`: away from
/// zero if floor(discarded fraction × 2^`bits`) + that number reaches 2^`bits`. There may be 1 to 32 bits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_cast_run_random(
    cast: Option<&ef_cast>,
    count: usize,
    input: *const c_void,
    input_size: usize,
    random: *const u32,
    bits: u32,
    output: *mut c_void,
    output_size: usize,
) -> ef_status {
    guard(|| {
        let (plan, words) = (required(cast, "cast")?, Layout::Native.of_width(32)?);
        let input = Region::new(input, input_size, plan.input.byte_len(count)?, "input")?;
        let random = Region::new(random.cast(), usize::MAX, words.byte_len(count)?, "random")?;
        let output = Region::new(output, output_size, plan.output.byte_len(count)?, "output")?;
        let output = PackedSliceMut::new(unsafe { output.write(&[input, random]) }?, plan.output, count)?;
        let input = PackedSlice::new(unsafe { input.read() }, plan.input, count)?;
        let random = PackedSlice::new(unsafe { random.read() }, words, count)?;
        Ok(plan.cast.run_strided_with_random([input.into(), random.into()], bits, output.into(), Workers::SERIAL)?)
    })
}
