//! Agreement with std for f32 and f64, and with rustc_apfloat for f80 and f128.

use std::fmt::{Debug, Display, LowerExp, UpperExp};

use everyfloat::{Context, Flags, Float, Format, Round};
use rustc_apfloat::ieee::{Quad, X87DoubleExtended};
use rustc_apfloat::{Round as Mode, Status};

use crate::reference::cases::{self, Random};

fn prints_as_std<T: Copy + Debug + Display + LowerExp + UpperExp + Into<Float>>(native: T, places: usize) {
    let ours: Float = native.into();
    macro_rules! same {
        ($($spec:literal)+) => {$(assert_eq!(format!($spec, ours), format!($spec, native), "{ours:?} as {}", $spec);)+};
    }
    same!("{:e}" "{:E}" "{:.places$}" "{:.places$e}" "{:.0}" "{:.0e}" "{:+.2}" "{:30e}" "{:+030e}" "{:*^31.3E}");
    same!("{:<12.1}" "{:<012.1}" "{:#.1}");
    let debug = format!("{native:?}");
    assert_eq!(ours.to_string(), debug.strip_suffix(".0").unwrap_or(&debug));
}

#[test]
fn printing_is_that_of_std() {
    let mut random = Random::new(2);
    let edges = [0.0, -0.0, 0.5, 1.5, 2.5, 0.05, 9.5, 99.95, 1e-4, 9.9e-5, 1e15, 1e16, 1e23, 5e-324, f64::MAX];
    for value in edges.into_iter().chain([f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY]) {
        prints_as_std(value, 1100);
        prints_as_std(value as f32, 1);
    }
    for _ in 0..5000 {
        let places = random.below(25);
        prints_as_std(f64::from_bits(random.bits(64) as u64), places);
        prints_as_std(f32::from_bits(random.bits(32) as u32), places);
        // Few binary places, so that decimal ties are common.
        prints_as_std(random.bits(24) as f32 / (1 << random.below(12)) as f32, places % 12);
        prints_as_std(f64::from_bits(((2 + random.below(2045)) as u64) << 52), places);
    }
}

#[test]
fn bits_print_as_integers() {
    let value = Float::from_bits(Format::F6E2M3FN, 0x1A);
    assert_eq!(format!("{value:x} {value:#06X} {value:06b}"), "1a 0x001A 011010");
}

fn literal(random: &mut Random, reach: usize) -> String {
    let (whole, fraction) = (1 + random.below(70) as u32, 1 + random.below(128) as u32);
    let reach = random.pick(&[20, reach]);
    let exponent = random.below(2 * reach) as i64 - reach as i64;
    format!("{}{}.{}e{exponent}", random.pick(&["", "-"]), random.bits(whole), random.bits(fraction))
}

#[test]
fn parsing_is_that_of_std() {
    let mut random = Random::new(3);
    let ours = |format, text: &str| Context::new(format).parse(text).unwrap().value;
    for _ in 0..20_000 {
        let (single, double) = (literal(&mut random, 70), literal(&mut random, 350));
        assert_eq!(ours(Format::F32, &single), single.parse::<f32>().unwrap().into(), "{single}");
        assert_eq!(ours(Format::F64, &double), double.parse::<f64>().unwrap().into(), "{double}");
    }
}

#[test]
fn std_accepts_the_same_decimals() {
    let mut random = Random::new(4);
    let pieces = ["0", "17", ".", "e", "E", "-", "+", "inf", "inity", "NaN", " ", "__", "é"];
    for _ in 0..50_000 {
        let text: String = (0..random.below(6)).map(|_| random.pick(&pieces)).collect();
        // LLVM writes a payload straight after the word.
        let text = text.replace("NaN0", "NaN ").replace("NaN1", "NaN ");
        let ours = Context::new(Format::F64).parse(&text).ok().map(|it| it.value);
        assert_eq!(ours, text.parse::<f64>().ok().map(Float::from), "{text:?}");
    }
}

fn agrees_with_apfloat<T: rustc_apfloat::Float>(format: Format) {
    let modes = [
        (Round::NearestEven, Mode::NearestTiesToEven),
        (Round::NearestAway, Mode::NearestTiesToAway),
        (Round::TowardZero, Mode::TowardZero),
        (Round::Up, Mode::TowardPositive),
        (Round::Down, Mode::TowardNegative),
    ];
    let mut random = Random::new(5);
    for _ in 0..1000 {
        let (text, (round, mode)) = (literal(&mut random, 5000), random.pick(&modes));
        let ours = Context::new(format).with_rounding(round).parse(&text).unwrap();
        let theirs = T::from_str_r(&text, mode).unwrap();
        assert_eq!(ours.value.to_bits(), theirs.value.to_bits(), "{text} {round}");
        assert_eq!(ours.flags.contains(Flags::INEXACT), theirs.status.contains(Status::INEXACT), "{text} {round}");

        let value = Float::from_bits(format, cases::code_in_range(format, format, &mut random));
        if value.is_finite() {
            let canonical = Context::new(format).convert(value).value.to_bits();
            for text in [value.to_string(), value.to_hex_literal()] {
                assert_eq!(T::from_str_r(&text, Mode::NearestTiesToEven).unwrap().value.to_bits(), canonical, "{text}");
            }
        }
    }
}

#[test]
fn wide_formats_agree_with_apfloat() {
    agrees_with_apfloat::<X87DoubleExtended>(Format::F80);
    agrees_with_apfloat::<Quad>(Format::F128);
}

#[test]
#[ignore = "a few minutes in a release build"]
fn every_f32_prints_digits_that_read_back_and_are_no_longer_than_rusts() {
    use std::fmt::Write;

    use rayon::prelude::*;
    (0..0x7F80_u32).into_par_iter().for_each(|high| {
        let (mut ours, mut theirs) = (String::new(), String::new());
        for single in (0..=0xFFFF).map(|low| f32::from_bits(high << 16 | low)) {
            ours.clear();
            theirs.clear();
            write!(ours, "{:e}", everyfloat::Float::from(single)).and(write!(theirs, "{single:e}")).unwrap();
            assert!(
                ours == theirs || ours.parse() == Ok(single) && ours.find('e') <= theirs.find('e'),
                "{ours} {theirs}"
            );
        }
    });
}
