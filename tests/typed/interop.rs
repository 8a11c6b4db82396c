//! half, num-traits, num-complex and serde.

use everyfloat::{BF16, Cast, Context, F4E2M1FN, F8E4M3FN, F16, F80, F128, Format, TF32};
use num_complex::Complex;
use num_traits::{AsPrimitive, Bounded, Float, FromPrimitive, Num, NumCast, Signed, ToPrimitive, Zero};

use crate::{assert_rounds, samples};

#[test]
fn every_code_classifies_and_converts_as_in_half() {
    macro_rules! check {
        ($ours:ty, $theirs:ty: $($method:ident)+) => {
            for bits in 0..=u16::MAX {
                let theirs = <$theirs>::from_bits(bits);
                let ours: $ours = theirs.into();
                assert_eq!((ours.to_bits(), Into::<$theirs>::into(ours).to_bits()), (bits, bits));
                $(assert_eq!(ours.$method(), theirs.$method());)+
                assert_eq!(ours.is_subnormal(), theirs.classify() == std::num::FpCategory::Subnormal);
                let single = theirs.to_f32();
                assert_eq!((ours.to_i64(), ours.to_u8(), ours.to_u128()), (single.to_i64(), single.to_u8(), single.to_u128()));
            }
        };
    }
    check!(F16, half::f16: classify is_nan is_infinite is_finite is_normal is_sign_positive is_sign_negative);
    check!(BF16, half::bf16: classify is_nan is_infinite is_finite is_normal is_sign_positive is_sign_negative);
}

#[test]
fn numbers_cast_without_rounding_twice() {
    // Through `f64` this would be a tie, and go down.
    let above_a_tie = (1_u64 << 60) + (1 << 52) + 1;
    for cast in [<BF16 as NumCast>::from(above_a_tie), BF16::from_u64(above_a_tie)] {
        assert_eq!(cast.unwrap().to_u64(), Some((1 << 60) + (1 << 53)));
    }
    assert_eq!(<F80 as NumCast>::from(i64::MIN + 1).unwrap().to_i128(), Some((i64::MIN + 1).into()));
    assert_eq!(<F128 as NumCast>::from(-2.5_f32), Some(F128::from_f64(-2.5)));
    assert_eq!(<F128 as NumCast>::from(1e300), Some(F128::from_f64(1e300)));
    assert_eq!(F16::from_i8(-3).map(AsPrimitive::<f32>::as_), Some(-3.0));
    assert_eq!(AsPrimitive::<F4E2M1FN>::as_(5.5_f64), Bounded::max_value());
}

#[test]
fn generic_code_runs_on_formats_without_infinity() {
    fn distance<T: Signed + Copy>(a: &[T], b: &[T]) -> T {
        a.iter().zip(b).fold(T::zero(), |sum, (a, b)| sum + (*a - *b).abs())
    }
    let values = |texts: [&str; 2]| texts.map(|text| F8E4M3FN::from_str_radix(text, 10).unwrap());
    assert_eq!(distance(&values(["1", "-2"]), &values(["0.5", "4"])).to_f32(), 6.5);
    assert!(F8E4M3FN::NEG_ZERO.is_zero() && F8E4M3FN::from_str_radix("10", 2).is_err());
}

#[test]
fn integer_decode_gives_the_value() {
    assert_eq!(F16::from_f32(-3.0).integer_decode(), (0x600, -9, -1));
    assert_eq!(F16::MIN_POSITIVE_SUBNORMAL.integer_decode(), (1, -24, 1));
    assert_eq!(F80::MAX.integer_decode(), (u64::MAX, 16320, 1));
    assert_eq!(F128::MAX.integer_decode(), (u64::MAX, 16320, 1));
    assert_eq!(F128::MIN_POSITIVE_SUBNORMAL.integer_decode(), (1, -16494, 1));
}

#[test]
fn complex_numbers_compute_and_cast() {
    let fp8 = |re, im| Complex::new(F8E4M3FN::from_f32(re), F8E4M3FN::from_f32(im));
    assert_eq!(fp8(1.0, 2.0) * fp8(3.0, -1.0) + fp8(1.0, 0.0).conj(), fp8(6.0, 5.0));
    assert_eq!(fp8(5.0, 5.0) / fp8(1.0, 2.0), fp8(3.0, -1.0));
    assert_eq!(Complex::new(F16::from_f32(3.0), F16::from_f32(-4.0)).norm().to_f32(), 5.0);
    let turned = Complex::new(F128::ZERO, F128::ONE).exp();
    assert_rounds(F16::from_float(turned.im.into()), 1.0_f64.sin(), "exp(i)");

    let mut output = [fp8(0.0, 0.0)];
    Cast::new(Format::F32, Context::new(Format::F8E4M3FN)).run(&[Complex::new(1.01_f32, -3.0)], &mut output).unwrap();
    assert_eq!(output, [fp8(1.0, -3.0)]);
}

#[test]
fn serde_keeps_the_bits_and_refuses_other_codes() {
    macro_rules! check {
        ($name:ident, $bits:ty) => {
            for code in samples(Format::$name) {
                let text = serde_json::to_string(&everyfloat::$name::from_bits(code as $bits)).unwrap();
                assert_eq!(text, code.to_string());
                assert_eq!(serde_json::from_str::<everyfloat::$name>(&text).unwrap().to_bits(), code as $bits);
            }
        };
    }
    for_each_type!(all, check);
    let error = serde_json::from_str::<F4E2M1FN>("16").unwrap_err().to_string();
    assert!(error.starts_with("16 is not a code of f4E2M1FN, which has 4 bits"), "{error}");
    assert!(serde_json::from_str::<TF32>("1065353216").is_err() && serde_json::from_str::<F16>("1.0").is_err());
}
