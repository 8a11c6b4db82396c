//! What the types compute on codes or with the host's floats, against `Context` and `Float`, to the bits of each NaN.

use everyfloat::*;
use rayon::prelude::*;

use crate::reference::cases::{Random, boundary_codes, special_codes};
use crate::samples;

/// Checks the four operations on a pair of codes.
macro_rules! check_arithmetic {
    ($name:ident, $a:expr, $b:expr) => {{
        let (a, b, context) = ($name::from_bits($a), $name::from_bits($b), Context::new($name::FORMAT));
        let expected =
            [Context::add, Context::sub, Context::mul, Context::div].map(|it| it(context, a.into(), b.into()).value);
        assert_eq!(
            [a + b, a - b, a * b, a / b].map(Float::from),
            expected,
            "{:?} and {:?}",
            a.to_float(),
            b.to_float()
        );
    }};
}

/// Every code of a format of up to `bits` bits, and else some.
fn codes(format: Format, bits: u32) -> Vec<u128> {
    if format.bits() <= bits { (0..1 << format.bits()).collect() } else { samples(format) }
}

#[test]
fn pairs_of_operands() {
    macro_rules! check {
        ($name:ident, $bits:ty) => {
            let (codes, context) = (codes($name::FORMAT, 8), Context::new($name::FORMAT));
            for (&a, &b) in codes.iter().flat_map(|a| codes.iter().map(move |b| (a, b))) {
                check_arithmetic!($name, a as $bits, b as $bits);
                let (a, b) = ($name::from_bits(a as $bits), $name::from_bits(b as $bits));
                let (x, y) = (a.to_float(), b.to_float());
                let order = x.compare(y);
                assert_eq!((a.partial_cmp(&b), a.total_cmp(&b)), (order, x.total_cmp(y)), "{x:?} {y:?}");
                let tests =
                    [std::cmp::Ordering::is_lt, |it| it.is_le(), |it| it.is_eq(), |it| it.is_ge(), |it| it.is_gt()]
                        as [fn(std::cmp::Ordering) -> bool; 5];
                assert_eq!(
                    [a < b, a <= b, a == b, a >= b, a > b],
                    tests.map(|test| order.is_some_and(test)),
                    "{x:?} {y:?}"
                );
                let expected = [Context::minnum, Context::maxnum, Context::copysign].map(|it| it(context, x, y).value);
                assert_eq!([a.min(b), a.max(b), a.copysign(b)].map(Float::from), expected, "{x:?} {y:?}");
            }
        };
    }
    for_each_type!(all, check);
}

#[test]
fn classes_and_conversions() {
    let mut random = Random::new(3);
    macro_rules! check {
        ($name:ident, $bits:ty) => {
            let context = Context::new($name::FORMAT);
            for value in codes($name::FORMAT, 16).into_iter().map(|code| $name::from_bits(code as $bits)) {
                let x = value.to_float();
                assert_eq!(
                    (value.to_f32().to_bits(), value.to_f64().to_bits()),
                    (x.to_f32().to_bits(), x.to_f64().to_bits()),
                    "{x:?}"
                );
                assert_eq!(
                    [
                        value.is_nan(),
                        value.is_infinite(),
                        value.is_normal(),
                        value.is_subnormal(),
                        value.is_sign_negative()
                    ],
                    [
                        x.is_nan(),
                        x.is_infinite(),
                        x.class() == Class::Normal,
                        x.class() == Class::Subnormal,
                        x.is_sign_negative()
                    ],
                    "{x:?}"
                );
                assert_eq!(value.abs().to_float(), context.abs(x).value);
            }
            for source in [Format::F32, Format::F64] {
                let others = Vec::from_iter((0..3000).map(|_| random.bits(source.bits())));
                for code in [boundary_codes(source, $name::FORMAT), special_codes(source), others].concat() {
                    let (single, double) = (f32::from_bits(code as u32), f64::from_bits(code as u64));
                    let value = if source == Format::F32 { $name::from_f32(single) } else { $name::from_f64(double) };
                    assert_eq!(
                        value.to_float(),
                        context.convert(Float::from_bits(source, code)).value,
                        "{source} {code:X}"
                    );
                }
            }
        };
    }
    for_each_type!(all, check);
}

#[test]
#[ignore = "a few minutes in a release build"]
fn all_pairs_of_16_bits() {
    (0..=u16::MAX).into_par_iter().for_each(|a| {
        for b in 0..=u16::MAX {
            check_arithmetic!(F16, a, b);
            check_arithmetic!(BF16, a, b);
        }
    });
}

/// A `Cast` gives the expected codes, since the example `sweep` holds that to the reference on the same inputs.
#[test]
#[ignore = "a few minutes in a release build"]
fn all_conversions_from_f32() {
    macro_rules! check {
        ($name:ident, $bits:ty) => {
            let cast = Cast::new(Format::F32, $name::FORMAT);
            (0..1_u32 << 20).into_par_iter().filter(|_| $name::FORMAT.bits() <= 32).for_each(|high| {
                let singles: [f32; 4096] = std::array::from_fn(|low| f32::from_bits(high << 12 | low as u32));
                let mut expected = [$name::default(); 4096];
                cast.run(&singles, &mut expected).unwrap();
                let actual = singles.map($name::from_f32);
                assert!(
                    bytemuck::bytes_of(&actual) == bytemuck::bytes_of(&expected),
                    "{} from {high:05X}000",
                    $name::FORMAT
                );
            });
        };
    }
    for_each_type!(all, check);
}

#[test]
fn the_names_of_half_give_its_values() {
    macro_rules! check {
        ($($ours:ident $theirs:ident),+) => {$(
            use half::$theirs;
            assert_eq!(
                ($ours::DIGITS, $ours::RADIX, $ours::MIN_10_EXP, $ours::MAX_10_EXP, $ours::MAX_SUBNORMAL.to_bits()),
                ($theirs::DIGITS, $theirs::RADIX, $theirs::MIN_10_EXP, $theirs::MAX_10_EXP, $theirs::MAX_SUBNORMAL.to_bits())
            );
            let (ours, theirs) = (const { $ours::from_f32_const(-0.1).signum().copysign($ours::ONE) }, $theirs::ONE);
            assert_eq!((ours.to_be_bytes(), format!("{ours:o}")), (theirs.to_be_bytes(), format!("{theirs:o}")));
            assert_eq!($ours::from_be_bytes([0x3C, 1]).to_bits(), $theirs::from_be_bytes([0x3C, 1]).to_bits());
            assert!((0..=255_u8).all(|it| $ours::from(it).to_bits() == $theirs::from(it).to_bits()));
            let values = Vec::from_iter((0..100).map(|it| it as f32 / 7.0));
            let expected = <Vec<$theirs> as half::vec::HalfFloatVecExt>::from_f32_slice(&values);
            assert!(Vec::<$ours>::from_f32_slice(&values).to_f32_vec().into_iter().eq(expected.into_iter().map(f32::from)));
        )+};
    }
    check!(F16 f16, BF16 bf16);
    // These are C's LDBL_DIG and FLT128_DIG, and their siblings.
    assert_eq!((F80::DIGITS, F128::DIGITS, F128::MIN_10_EXP, F128::MAX_10_EXP), (18, 33, -4931, 4932));
    assert_eq!([F8E4M3FN::MAX_10_EXP, F4E2M1FN::MAX_10_EXP, F8E3M4::MAX_10_EXP], [2, 0, 1]);
}
