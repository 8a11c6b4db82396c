//! Each estimate is within the bound that it gives. `f128` results, which only ball arithmetic decides, are the measure.

use super::number::{Estimate, Number};
use super::{Constants, constants_of, with_families};
use crate::format::Format;
use crate::ops::{Function, Operation};
use crate::scalar::{Context, Float};

const QUAD: Context = Context::new(Format::F128);

/// Operands of either sign: across the range, in the binades near 1, close to 1, and close to multiples of π/2.
fn operand(index: u64) -> f64 {
    let random = (index + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    let (unit, choice) = ((random >> 11) as f64 / 2_f64.powi(53), (random % 61) as i32);
    let size = match index % 8 {
        0 => (1.0 + unit) * 2_f64.powi(4 * choice - 120),
        1 => 1.0 + (unit - 0.5) * 2_f64.powi(-choice / 2),
        2 => f64::from(choice) * core::f64::consts::FRAC_PI_2 + (unit - 0.5) * 1e-6,
        3 => unit,
        _ => (1.0 + unit) * 2_f64.powi(choice % 14 - 5),
    };
    if random & 1 << 8 == 0 { size } else { -size }
}

/// How far the estimate is from `exact`, in its own bounds, unless it does not claim one.
fn share<const PAIR: bool, const FUSED: bool>(estimate: Estimate<PAIR, FUSED>, exact: Float) -> Option<f64> {
    let (Number { high, low }, reach) = (estimate.value, if PAIR { 2_f64.powi(900) } else { 2_f64.powi(200) });
    assert!(!estimate.is_open() || high.is_nan() == exact.is_nan(), "{high} for {exact}");
    let distance = QUAD.sub(QUAD.add(high.into(), low.into()).value, exact).value.to_f64().abs();
    (estimate.is_open() && (1.0 / reach..reach).contains(&high.abs())).then(|| distance / estimate.error)
}

#[test]
fn errors_are_within_their_bounds() {
    for &operation in Operation::ALL.iter().filter(|&&it| it != Operation::Powi) {
        let constants = constants_of(operation, Constants::default());
        macro_rules! shares {
            (|$k:pat_param, $x:pat_param, $y:pat_param| $name:ident($($argument:expr),+)) => {
                Some((|$k: Constants, $x: f64, $y: f64, exact: Float| {
                    [
                        share(Number::<false, false>::$name($($argument),+), exact),
                        share(Number::<false, true>::$name($($argument),+), exact),
                        share(Number::<true, true>::$name($($argument),+), exact),
                    ]
                }) as fn(Constants, f64, f64, Float) -> [Option<f64>; 3])
            };
        }
        let Some(shares) = with_families!(shares, operation) else { continue };
        let (mut worst, mut counts) = ([0.0_f64; 3], [0; 3]);
        for index in 0..3000 {
            // One double takes only operands that `f32` holds.
            let is_short = index % 16 < 8;
            let [x, y] = [index, 7 * index + 3].map(operand).map(|it| if is_short { f64::from(it as f32) } else { it });
            let exact = match operation.function() {
                Function::Unary(function) => function(QUAD, x.into()),
                Function::Binary(function) => function(QUAD, x.into(), y.into()),
                _ => unreachable!("{operation} is a real function"),
            };
            for (kind, share) in
                shares(constants, x, y, exact.value).into_iter().enumerate().filter(|(kind, _)| is_short || *kind == 2)
            {
                assert!(
                    share.is_none_or(|it| it <= 1.0),
                    "{operation}({x:e}, {y:e}) is {share:?} bounds off in number {kind}"
                );
                (worst[kind], counts[kind]) =
                    (worst[kind].max(share.unwrap_or(0.0)), counts[kind] + usize::from(share.is_some()));
            }
        }
        assert!(counts.iter().all(|&count| count > 200), "{operation} gives up too often: {counts:?}");
        std::println!("{operation}: {worst:.3?}");
    }
}
