//! Strategies for proptest.

use proptest::prelude::{Arbitrary, BoxedStrategy, Strategy, any};
use proptest::prop_oneof;
use proptest::sample::select;

use super::signature::Field;
use super::vectors::boundaries::edges;
use super::vectors::random::Rng;
use crate::format::{Format, NamedFormat, Overflow, Round, Tininess};
use crate::ops::Operation;
use crate::scalar::{Context, Float, Subnormals};

/// Values of `format`: any code, but most often a special value, a boundary or a significand near a tie.
///
/// ```
/// use everyfloat::{Context, Format, conform::floats};
///
/// let half = Context::new(Format::F16);
/// proptest::proptest!(|(x in floats(Format::F16))| {
///     assert!(x.is_nan() || half.convert(x.to_f32().into()).value == x);
/// });
/// ```
pub fn floats(format: Format) -> impl Strategy<Value = Float> {
    // Shrinking moves to the first alternative, and there toward zero.
    prop_oneof![
        1 => select(edges(Field::Float(format), format)).prop_map(move |code| Float::from_code(format, code)),
        2 => any::<u64>().no_shrink().prop_map(move |seed| Rng::new(seed).float(format, format)),
    ]
}

macro_rules! strategies {
    ($($(#[$meta:meta])* $name:ty => $strategy:expr;)+) => {$(
        $(#[$meta])*
        impl Arbitrary for $name {
            type Parameters = ();
            type Strategy = BoxedStrategy<Self>;

            fn arbitrary_with((): ()) -> Self::Strategy {
                $strategy.boxed()
            }
        }
    )+};
}

strategies! {
    /// A built-in format, or any valid one.
    Format => prop_oneof![
        1 => select(NamedFormat::catalogue().map(|named| named.format()).collect::<Vec<_>>()),
        4 => any::<u64>().no_shrink().prop_map(|seed| Rng::new(seed).format()),
    ];
    /// A value of an arbitrary format, as [`floats`] makes it.
    Float => any::<Format>().prop_flat_map(floats);
    /// An arbitrary format with arbitrary options, and no profile.
    Context => any::<(Format, Round, Overflow, Tininess, Subnormals)>().prop_map(|(format, round, overflow, tiny, flush)| {
        Context::new(format).with_rounding(round).with_overflow(overflow).with_tininess(tiny).with_subnormals(flush)
    });
    Operation => select(Self::ALL);
    Overflow => select(Self::ALL);
    Round => select(Self::ALL);
    Subnormals => select(Self::ALL);
    Tininess => select(Self::ALL);
}
