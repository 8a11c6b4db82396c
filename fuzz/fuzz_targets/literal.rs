//! Float literals: the grammar is Rust's plus hex, the value is the reference's, and what is printed reads back.
//!
//! The input is a literal, and after a NUL the bytes of a context.
#![no_main]

use dashu_int::IBig;
use everyfloat::{Context, Flags, Format};
use everyfloat_fuzz::reference::{Model, Outcome, Value};
use everyfloat_fuzz::{located, settings};
use libfuzzer_sys::arbitrary::Unstructured;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (text, options) = input.split_at(input.iter().position(|&byte| byte == 0).unwrap_or(input.len()));
    let (Ok(text), Ok(context)) = (str::from_utf8(text), Unstructured::new(options).arbitrary::<Context>()) else {
        return;
    };

    let (parsed, lower) = (located(text, context.parse(text)), text.to_ascii_lowercase());
    if lower.contains("nan") && signed(&lower).1 != "nan" {
        // The reference has no spelling for a payload, so such a NaN must only survive being printed.
        for nan in parsed.map(|it| it.value).filter(|it| it.is_nan()).iter() {
            for printed in [nan.to_c_literal(), nan.to_wasm_literal()] {
                assert_eq!(context.parse(&printed).unwrap().value, *nan, "{printed}");
            }
        }
        return;
    }
    // An underscore counts for nothing between two digits of its part of the literal.
    let bytes = lower.as_bytes();
    let separates = |at: usize| {
        let radix = if lower.contains("0x") && !lower[..at].contains('p') { 16 } else { 10 };
        [at.wrapping_sub(1), at + 1]
            .iter()
            .all(|&it| bytes.get(it).is_some_and(|&byte| char::from(byte).is_digit(radix)))
    };
    let joined = String::from_iter(lower.char_indices().filter(|&(at, it)| it != '_' || !separates(at)).map(|it| it.1));
    let (exact, text) = (value_of(&joined), &joined);
    assert_eq!(parsed.map(Outcome::from), exact.map(|exact| settings(context).round(&exact)), "{context:?}");
    if !text.contains(['x', 'X']) {
        let ours = Context::new(Format::F64).parse(text).ok().map(|double| double.value.to_bits());
        assert_eq!(ours, text.parse::<f64>().ok().map(|double| double.to_bits().into()));
    }

    let Some(value) = parsed.map(|parsed| parsed.value).filter(|value| value.is_finite()) else { return };
    let (nearest, decoded) = (Context::new(value.format()), Model::of(value.format()).decode(value.to_bits()));
    for short in [format!("{value}"), format!("{value:E}")] {
        assert_eq!(nearest.parse(&short).unwrap().value, value, "{short}");
    }
    for whole in [value.to_exact_decimal(), value.to_hex_literal()] {
        let back = nearest.parse(&whole).unwrap();
        assert_eq!((back.value, back.flags), (value, Flags::NONE), "{whole}");
        assert!(value_of(&whole).unwrap().compare(&decoded).unwrap().is_eq(), "{whole}");
    }
    if Format::F64.holds(value.format()) {
        let (double, places) = (value.to_f64(), input.len() % 24);
        assert_eq!(format!("{value:.places$} {value:+.places$e}"), format!("{double:.places$} {double:+.places$e}"));
    }
});

/// The exact value of a literal in lower case, or one as far outside every format's range.
fn value_of(text: &str) -> Option<Value> {
    let (negative, text) = signed(text);
    let (radix, significand, exponent) = match (text, text.strip_prefix("0x")) {
        ("inf" | "infinity", _) => return Some(Value::Infinite { negative }),
        ("nan", _) => return Some(Value::DEFAULT_NAN.with_sign(negative)),
        (_, Some(hex)) => hex.split_once('p').map(|(significand, exponent)| (16, significand, exponent))?,
        _ => text.split_once('e').map_or((10, text, "0"), |(significand, exponent)| (10, significand, exponent)),
    };
    let natural = |digits: &str, radix| {
        digits.chars().all(|digit| digit.is_digit(radix)).then(|| IBig::from_str_radix(digits, radix).ok())?
    };
    let (whole, fraction) = significand.split_once('.').unwrap_or((significand, ""));
    let (digits, (is_small, exponent)) = (natural(&[whole, fraction].concat(), radix)?, signed(exponent));
    let exponent =
        i64::try_from(natural(exponent, 10)?.min(IBig::from(1 << 30))).unwrap() * if is_small { -1 } else { 1 };
    let magnitude = match exponent - fraction.len() as i64 {
        _ if radix == 16 => Value::dyadic(digits, exponent - 4 * fraction.len() as i64),
        power if power.unsigned_abs() > 20_000 + text.len() as u64 => Value::dyadic(digits, 4 * power),
        power @ 0.. => Value::dyadic(digits * IBig::from(5).pow(power as usize), power),
        power => Value::rational(digits, dashu_int::UBig::from(5_u8).pow(-power as usize), power),
    };
    Some(magnitude.with_sign(negative))
}

fn signed(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}
