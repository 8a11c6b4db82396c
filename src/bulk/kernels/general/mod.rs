//! Between any two formats that fit 32- or 64-bit lanes, with every option. The rounder is in `converter`.

mod converter;
mod lanes;
mod vectors;

pub(crate) use self::lanes::Lanes;
use super::target::Target;
use crate::format::{Conventions, Format, NanEncoding, Round, Tininess};
use crate::scalar::{Context, Flags, Float, Subnormals};

#[derive(Clone, Copy)]
pub(crate) struct General {
    source: Format,
    target: Target,
    pub lane_bits: u32,
    /// How many random bits each element has, or zero where the context's mode rounds.
    random_bits: u32,
    /// Whether a negative value that rounds to zero is zero in an unsigned target.
    projects: bool,
    /// Whether the target has -0, so that any sign can join any magnitude.
    negative_zero: bool,
    /// By sign, the lowest magnitude of the source that is not flushed to zero.
    flush_below: [u64; 2],
}

impl General {
    /// The kernel in the narrowest lanes that serve, if any do. `precisions` has the most that lanes of 32 and of 64 bits
    /// can normalise. The context and the conventions are those of `Context::for_source`.
    pub fn new(
        source: Format,
        (context, conventions): (Context, Conventions),
        random_bits: u32,
        precisions: [u32; 2],
    ) -> Option<Self> {
        let (format, stochastic, is_p3109) = (context.format(), random_bits > 0, context.has_extended_reals());
        let context = if is_p3109 { context } else { context.with_profile(None) };
        let fits = |&(bits, precision): &(u32, u32)| {
            let fits = |it: &Format| it.bits() - u32::from(it.is_signed()) < bits && it.precision() <= precision;
            random_bits < bits && [source, format].iter().all(fits)
        };
        let (lane_bits, _) = [32, 64].into_iter().zip(precisions).find(fits)?;
        let mut target = Target::new(context, conventions, stochastic);
        let drops_sign = !format.is_signed() && !target.lacks_negative;
        let flush_below = [false, !drops_sign].map(|negative| first_unflushed(source, context, stochastic, negative));
        // By P3109's rules, a mode that rounds a negative value upward stops it at the least value of an unsigned format.
        if is_p3109 && !format.is_signed() && !stochastic && matches!(context.rounding(), Round::TowardZero | Round::Up)
        {
            (target.limits[1], target.lacks_negative) = (0, false);
        }
        let (negative_zero, projects) = (format.has_negative_zero() && !is_p3109, is_p3109 && format.has_zero());
        Some(Self { source, target, lane_bits, random_bits, projects, negative_zero, flush_below })
    }

    pub fn is_stochastic(&self) -> bool {
        self.random_bits > 0
    }

    fn fraction_bits(&self) -> u32 {
        self.source.fraction_bits().max(self.target.format.fraction_bits())
    }

    /// Whether the cast only drops precision and range from a source like IEEE 754's. Then a magnitude
    /// can be rounded whole, without taking its exponent out.
    fn only_narrows(&self) -> bool {
        let (source, target) = (self.source, self.target.format);
        let ordinary = |format: Format| format.has_zero() && !format.has_explicit_leading_bit();
        ordinary(source)
            && ordinary(target)
            && source.nan_encoding() != NanEncoding::NegativeZero
            && (2..=source.precision()).contains(&target.precision())
            && (source.min_exponent()..=source.max_exponent()).contains(&target.min_exponent())
    }
}

/// The lowest magnitude of `source` that survives flushing, as an input and as a result.
fn first_unflushed(source: Format, context: Context, stochastic: bool, negative: bool) -> u64 {
    let (target, subnormals) = (context.format(), context.subnormals());
    let mut low = if subnormals.flushes_inputs() && source.has_zero() { 1 << source.fraction_bits() } else { 0 };
    if !subnormals.flushes_results() || !target.has_zero() || (negative && !(target.is_signed() && source.is_signed()))
    {
        return low as u64;
    }
    let context = context.with_subnormals(Subnormals::FlushResults);
    let context = if stochastic { context.with_tininess(Tininess::BeforeRounding) } else { context };
    // Tiny values come first, so bisect for the first that is not.
    let mut high = source.largest_magnitude() + 1;
    while low < high {
        let middle = low.midpoint(high);
        let value = Float::from_code(source, source.encode(negative, middle));
        let flushed = value.is_zero() || context.convert(value).flags.contains(Flags::UNDERFLOW);
        (low, high) = if flushed { (middle + 1, high) } else { (low, middle) };
    }
    low as u64
}
