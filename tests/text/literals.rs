//! Parsing in every mode, exact printing, and bad input.

use dashu_int::IBig;
use everyfloat::{Context, ErrorKind, Float, Format, Round};
use proptest::prelude::*;

use crate::reference::{INEXACT, Model, OVERFLOW, Outcome, Settings, UNDERFLOW, Value, cases};
use crate::value_of;

#[track_caller]
fn check(settings: Settings, text: &str, exact: &Value) {
    let parsed = Outcome::from(settings.context().parse(text).unwrap());
    assert_eq!(parsed, settings.round(exact), "{text:.80} with {settings:?}");
}

/// Decimal and hex literals of `integer` x 2^`exponent`, and of numbers `depth` digits' worth to either side.
fn literals_around(integer: IBig, exponent: i64, depth: usize) -> Vec<(String, Value)> {
    let size = exponent.unsigned_abs() as usize;
    let digits = if exponent < 0 { &integer * IBig::from(5).pow(size) } else { &integer << size };
    let mut literals = Vec::new();
    for nudge in [-1, 0, 1] {
        let text = format!("{}e{}", &digits * IBig::from(10).pow(depth) + nudge, exponent.min(0) - depth as i64);
        literals.push((text.clone(), value_of(&text)));
        let (integer, exponent) = ((&integer << (4 * depth)) + nudge, exponent - 4 * depth as i64);
        literals.push((format!("{integer:#x}p{exponent}"), Value::dyadic(integer, exponent)));
    }
    literals
}

#[test]
fn every_quarter_point_of_small_formats_in_every_mode() {
    for &format in Format::ALL.iter().filter(|format| format.bits() <= 8) {
        let model = Model::of(format);
        for rank in u128::from(model.zero)..=model.largest_rank() {
            let at = model.magnitude_at(rank);
            for (quarters, sign) in [(-3, 1), (-2, -1), (-1, 1), (0, -1), (2, 1), (4, 1)] {
                let integer = (IBig::from(&at.numerator << 2) + quarters) * sign;
                for (text, exact) in literals_around(integer, at.exponent - 2, [1, 400][rank as usize % 2]) {
                    cases::all_settings(format)[..6].iter().for_each(|settings| check(*settings, &text, &exact));
                }
            }
        }
    }
}

#[test]
fn values_and_ties_of_any_format_with_any_options() {
    let strategy = cases::settings(cases::format(128))
        .prop_flat_map(|settings| (Just(settings), cases::code(settings.format), -3..=4, 0..60_usize));
    cases::check(1500, strategy, |(settings, code, quarters, depth)| {
        if let Value::Finite { negative, magnitude } = Model::of(settings.format).decode(code) {
            let integer = (IBig::from(magnitude.numerator << 2) + quarters) * if negative { -1 } else { 1 };
            for (text, exact) in literals_around(integer, magnitude.exponent - 2, depth) {
                check(settings, &text, &exact);
            }
        }
    });
}

#[test]
fn short_literals_on_both_sides_of_the_quick_path() {
    let mut random = cases::Random::new(1);
    let wide = (60..=66).map(|precision| Format::builder(8, precision).build());
    for format in Format::ALL.iter().copied().chain(wide) {
        let settings = cases::all_settings(format);
        for _ in 0..4000 {
            let length = 1 + random.below(70) as u32;
            let mut digits = "0".repeat(random.below(4)) + &random.bits(length).to_string();
            digits.insert(random.below(digits.len() + 1), '.');
            let text = format!("{}{digits}e{}", random.pick(&["", "-", "+"]), random.below(90) as i64 - 45);
            check(random.pick(&settings), &text, &value_of(&text));
        }
    }
}

#[test]
fn words_zeros_and_far_exponents() {
    let far = "9".repeat(40);
    for settings in Format::ALL.iter().flat_map(|format| cases::all_settings(*format)) {
        for (sign, negative, one) in [("", false, 1), ("+", false, 1), ("-", true, -1)] {
            let all = |texts: &[&str], exact| texts.iter().for_each(|it| check(settings, &[sign, it].concat(), &exact));
            all(&["inf", "INF", "Infinity"], Value::Infinite { negative });
            all(&["nan", "NaN"], Value::Nan { negative, signalling: false, fraction: 0 });
            all(&["0", ".0", "0.", "0e999999999999", "0x0p0", "0X.0P+99999999999"], Value::Zero { negative });
            all(&["1.5", "15E-1", "0.015e+02", "0X1.8P0", "0x.Cp1", "0x3.p-1"], Value::dyadic(3 * one, -1));
            all(&["1e999999999999", &format!("0.01e{far}"), &format!("0x1p{far}")], Value::dyadic(one, 99_999));
            all(&["1e-999999999999", &format!("100e-{far}"), &format!("0x1p-{far}")], Value::dyadic(one, -99_999));
        }
    }
}

#[test]
fn the_last_of_a_million_characters_counts() {
    let filled =
        |start: &str, fill: &str, end: &str| [start, &fill.repeat(1_000_000 - start.len() - end.len()), end].concat();
    let parse = |format, round, text: String| {
        let Outcome { code, flags } = Context::new(format).with_rounding(round).parse(&text).unwrap().into();
        (code, flags)
    };
    let one = 0x3FFF << 112;
    assert_eq!(parse(Format::F16, Round::NearestEven, filled("2049.", "0", "0")), (0x6800, INEXACT));
    assert_eq!(parse(Format::F16, Round::NearestEven, filled("2049.", "0", "1")), (0x6801, INEXACT));
    assert_eq!(parse(Format::F128, Round::Up, filled("1.", "0", "1")), (one + 1, INEXACT));
    assert_eq!(parse(Format::F128, Round::Up, filled("0x1.", "0", "1p0")), (one + 1, INEXACT));
    assert_eq!(parse(Format::F128, Round::Down, filled("0.", "9", "")), (one - 1, INEXACT));
    assert_eq!(parse(Format::F128, Round::Up, filled("1", "0", "e-999991")), (one, 0));
    assert_eq!(parse(Format::F128, Round::Up, filled(".", "0", "1e999992")), (one, 0));
    assert_eq!(parse(Format::F128, Round::Up, filled("1e", "0", "")), (one, 0));
    assert_eq!(parse(Format::F128, Round::Up, filled("", "9", "")), (0x7FFF << 112, OVERFLOW | INEXACT));
    assert_eq!(parse(Format::F128, Round::Up, filled(".", "0", "1")), (1, UNDERFLOW | INEXACT));

    let error = Context::new(Format::F32).parse(&"1".repeat(1_000_001)).unwrap_err();
    assert_eq!((error.kind(), error.position()), (ErrorKind::Limit, Some(1_000_000)));
}

#[test]
fn a_malformed_literal_gets_its_position() {
    // The bar marks the position.
    let marked = "|,-|,+|-1,.|,.|e1,|e5,1e|,1e+|,1e|x,1.2|.3,1e5|.0,| 1,1| ,1|\n,1|__000,1|_,|_1,1|_.0,1.0|f,0x|,0x.|p1,0x3C00|,\
                  0x1|g,0x1p|,0x1p1|f,|in,inf|init,nan|x,1|é,|−1,|１,1|\0";
    for case in marked.split(',') {
        let error = Context::new(Format::F32).parse(&case.replace('|', "")).unwrap_err();
        assert_eq!((error.kind(), error.position()), (ErrorKind::Syntax, case.find('|')), "{case:?}");
    }
    let message = Context::new(Format::F32).parse("1e+x").unwrap_err().to_string();
    assert_eq!(message, "invalid number: expected a digit of the exponent at offset 3, but found 'x'");
}

#[test]
fn exact_text_is_exact() {
    let values = cases::format(128).prop_flat_map(|format| (Just(format), cases::code(format)));
    cases::check(1500, values, |(format, code)| {
        let (value, exact) = (Float::from_bits(format, code), Model::of(format).decode(code));
        if !exact.is_nan() {
            check(Settings::new(format), &value.to_exact_decimal(), &exact);
            check(Settings::new(format), &value.to_hex_literal(), &exact);
        }
        if value.is_finite() {
            assert!(value_of(&value.to_exact_decimal()).compare(&exact).unwrap().is_eq(), "{value:?}");
        }
    });
    for (value, decimal, hex) in [
        (-0.0, "-0", "-0x0p+0"),
        (1.0, "1", "0x1p+0"),
        (100.0, "100", "0x1.9p+6"),
        (-0.0634765625, "-0.0634765625", "-0x1.04p-4"),
        (1e22, "10000000000000000000000", "0x1.0f0cf064dd592p+73"),
        (f64::NEG_INFINITY, "-inf", "-inf"),
        (f64::NAN.copysign(1.0), "NaN", "nan"),
    ] {
        let value = Float::from(value);
        assert_eq!((value.to_exact_decimal().as_str(), value.to_hex_literal().as_str()), (decimal, hex));
    }
    assert_eq!(Format::F128.smallest_positive().to_hex_literal(), "0x1p-16494");
}

#[test]
fn underscores_lie_between_digits() {
    let parse = |text| Context::new(Format::F64).parse(text).map(|it| it.value.to_f64()).map_err(|it| it.position());
    let long = "1_000_000_000_000_000_000_000.000_1";
    assert_eq!(["1_000.2_5", "1e1_0", "0xF_F.8p0_1", long].map(parse), [1000.25, 1e10, 511.0, 1e21].map(Ok));
    assert_eq!(
        ["_1", "1_", "1__0", "1_.0", "1._0", "1_e5", "1e_5"].map(parse),
        [0, 1, 1, 1, 2, 1, 2].map(|it| Err(Some(it)))
    );
}

#[test]
fn nans_keep_their_payloads() {
    let parse = |format, text: &str| Context::new(format).parse(text).ok().map(|it| it.value.to_bits());
    let spellings = [
        ("nan(0x12)", 0x7FC0_0012),
        ("NAN(18)", 0x7FC0_0012),
        ("nan(022)", 0x7FC0_0012),
        ("nan18", 0x7FC0_0012),
        ("nan()", 0x7FC0_0000),
        ("+qnan", 0x7FC0_0000),
        ("-snan", 0xFFA0_0000),
        ("snan(0x1)", 0x7F80_0001),
        ("nan:0x40_0012", 0x7FC0_0012),
        ("-nan:0x1", 0xFF80_0001),
    ];
    for (text, code) in spellings {
        assert_eq!(parse(Format::F32, text), Some(code), "{text}");
    }
    for text in ["nan(0x400000)", "nan:0x800000", "nan:0x0", "nan(1", "nan(x)", "nan(09)", "snan:0x1"] {
        assert_eq!(parse(Format::F32, text), None, "{text}");
    }
    assert_eq!(["snan", "nan(1)", "nan:0x7"].map(|text| parse(Format::F8E4M3FN, text)), [None; 3]);
    for nan in (0..=0xFFFF).map(|code| everyfloat::Float::from_bits(Format::F16, code)).filter(|it| it.is_nan()) {
        assert_eq!(
            [nan.to_c_literal(), nan.to_wasm_literal()].map(|it| parse(Format::F16, &it)),
            [Some(nan.to_bits()); 2]
        );
    }
}

/// Twenty more zeros change no result, but send a literal to the big integers.
#[test]
fn short_literals_round_as_long_ones_do() {
    let mut random = crate::reference::cases::Random::new(5);
    for round in 0..60_000 {
        let format = random.pick(&[Format::F64, Format::F64, Format::F32, Format::BF16, Format::F16]);
        let context = Context::new(format).with_rounding(random.pick(everyfloat::Round::ALL));
        // Two in three are a value or a tie, cut to some digits.
        let finer = Format::builder(format.exponent_bits(), format.precision() + 1).build();
        let near = everyfloat::Float::from_bits(finer, random.bits(finer.bits()));
        let short = match round % 3 {
            1.. if near.is_finite() => format!("{near:.*e}", 1 + random.below(18)),
            _ => format!("{}.0e{}", random.bits(59) >> random.below(59), random.below(700) as i32 - 350),
        };
        let long = short.replace('e', "00000000000000000000e");
        assert_eq!(context.parse(&short), context.parse(&long), "{short} {context:?}");
    }
}
