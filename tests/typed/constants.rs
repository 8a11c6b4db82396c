//! Which types have which constants, and their values.

use everyfloat::*;

use crate::assert_rounds;
use crate::reference::{Model, Settings, Value};

#[test]
fn each_group_holds_the_formats_that_have_what_it_needs() {
    let mut members = Vec::new();
    macro_rules! member {
        ($name:ident, $bits:ty) => {
            members.push($name::FORMAT);
        };
    }
    macro_rules! groups {
        ($($group:ident = $belongs:expr;)+) => {$(
            members.clear();
            for_each_type!($group, member);
            let typed = Format::ALL.iter().copied().filter(|format| ![Format::F32, Format::F64].contains(format));
            let belongs: fn(Format) -> bool = $belongs;
            assert_eq!(members, typed.filter(|format| belongs(*format)).collect::<Vec<_>>(), stringify!($group));
        )+};
    }
    fn one(format: Format) -> bool {
        let holds = |exponent| Settings::new(format).round(&Value::dyadic(1, exponent)).flags == 0;
        holds(0) && holds(1 - i64::from(format.precision()))
    }
    groups! {
        all = |_| true;
        signed = Format::is_signed;
        zero = Format::has_zero;
        negative_zero = Format::has_negative_zero;
        subnormals = |format| format.smallest_positive() != format.smallest_normal();
        infinity = Format::has_infinity;
        negative_infinity = |format| format.has_infinity() && format.is_signed();
        nan = Format::has_nan;
        one = one;
        negative_one = |format| one(format) && format.is_signed();
        number = |format| one(format) && format.has_zero();
        signed_number = |format| one(format) && format.has_zero() && format.is_signed();
        float = |format| one(format) && format.has_negative_zero() && format.has_infinity() && format.has_nan();
        within_f32 = |format| Format::F32.holds(format);
        within_f64 = |format| Format::F64.holds(format);
    }
}

#[test]
fn constants_have_their_values() {
    macro_rules! constants {
        ($($constant:ident for $group:ident = $code:expr;)+) => {$({
            let code: fn(Model) -> u128 = $code;
            macro_rules! check {
                ($name:ident, $bits:ty) => {
                    assert_eq!(Float::from($name::$constant).to_bits(), code(Model::of($name::FORMAT)), "{}", $name::FORMAT);
                };
            }
            for_each_type!($group, check);
        })+};
    }
    fn power(model: Model, negative: bool, exponent: i64) -> u128 {
        model.code(negative, model.rank_of(&crate::reference::Magnitude::dyadic(1_u8, exponent)))
    }
    constants! {
        MAX for all = |model| model.largest_code(false);
        MIN for all = |model| if model.signed { model.largest_code(true) } else { 0 };
        MIN_POSITIVE for all = |model| power(model, false, model.lowest_binade());
        MIN_POSITIVE_SUBNORMAL for subnormals = |_| 1;
        EPSILON for one = |model| power(model, false, -i64::from(model.fraction_bits));
        ZERO for zero = |_| 0;
        NEG_ZERO for negative_zero = |model| model.code(true, 0);
        ONE for one = |model| power(model, false, 0);
        NEG_ONE for negative_one = |model| power(model, true, 0);
        INFINITY for infinity = |model| model.infinity_code(false).unwrap();
        NEG_INFINITY for negative_infinity = |model| model.infinity_code(true).unwrap();
        NAN for nan = |model| model.nan_code(false, 0).unwrap();
    }
    assert_eq!(
        (F16::MANTISSA_DIGITS, F16::MIN_EXP, F16::MAX_EXP),
        (half::f16::MANTISSA_DIGITS, half::f16::MIN_EXP, half::f16::MAX_EXP)
    );
}

#[test]
fn irrational_constants_are_the_nearest_values() {
    use rustc_apfloat::Float as _;
    use rustc_apfloat::ieee::{Quad, X87DoubleExtended};

    macro_rules! irrationals {
        ($($constant:ident = $digits:literal,)+) => {$(
            assert_eq!($digits.parse(), Ok(std::f64::consts::$constant));
            assert_eq!(F128::$constant.to_bits(), $digits.parse::<Quad>().unwrap().to_bits());
            assert_eq!(F80::$constant.to_bits(), $digits.parse::<X87DoubleExtended>().unwrap().to_bits());
            assert_rounds(<F16 as num_traits::FloatConst>::$constant(), std::f64::consts::$constant, $digits);
            assert_rounds(F4E2M1FN::$constant, std::f64::consts::$constant, $digits);
        )+};
    }
    // From MPFR.
    irrationals! {
        E = "2.71828182845904523536028747135266249775724709369996",
        PI = "3.14159265358979323846264338327950288419716939937511",
        TAU = "6.28318530717958647692528676655900576839433879875021",
        FRAC_PI_2 = "1.57079632679489661923132169163975144209858469968755",
        FRAC_PI_3 = "1.04719755119659774615421446109316762806572313312504",
        FRAC_PI_4 = "0.78539816339744830961566084581987572104929234984378",
        FRAC_PI_6 = "0.52359877559829887307710723054658381403286156656252",
        FRAC_PI_8 = "0.39269908169872415480783042290993786052464617492189",
        FRAC_1_PI = "0.31830988618379067153776752674502872406891929148091",
        FRAC_2_PI = "0.63661977236758134307553505349005744813783858296183",
        FRAC_2_SQRT_PI = "1.12837916709551257389615890312154517168810125865800",
        SQRT_2 = "1.41421356237309504880168872420969807856967187537695",
        FRAC_1_SQRT_2 = "0.70710678118654752440084436210484903928483593768847",
        LN_2 = "0.69314718055994530941723212145817656807550013436026",
        LN_10 = "2.30258509299404568401799145468436420760110148862877",
        LOG2_E = "1.44269504088896340735992468100189213742664595415299",
        LOG2_10 = "3.32192809488736234787031942948939017586483139302458",
        LOG10_E = "0.43429448190325182765112891891660508229439700580367",
        LOG10_2 = "0.30102999566398119521373889472449302676818988146211",
    }
}
