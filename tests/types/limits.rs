//! Types that are too deep or too large are errors, and those just within the limits work.

use std::collections::HashSet;

use everyfloat::{ErrorKind, Type};

use crate::parse;

fn nest(open: &str, core: &str, close: &str, levels: usize) -> String {
    [&open.repeat(levels), core, &close.repeat(levels)].concat()
}

#[track_caller]
fn assert_past_a_limit(text: &str) {
    let error = text.parse::<Type>().unwrap_err();
    assert_eq!((error.kind(), error.position().is_some()), (ErrorKind::Limit, true), "{error}");
}

#[test]
fn nesting_in_text() {
    for (open, close) in
        [("tuple<", ">"), ("tensor<1x", ">"), ("memref<", ">"), ("(", ") -> ()"), ("tensor<f32, ", ">")]
    {
        let deepest = nest(open, "i3", close, 256);
        assert_eq!(parse(&deepest).to_string(), deepest);
        assert_past_a_limit(&nest(open, "i3", close, 257));
        assert_past_a_limit(&open.repeat(100_000));
    }
    assert_eq!(parse(&nest("tensor<1x", "i3", ">", 256)).size_in_bits(), Ok(3));
}

#[test]
fn nesting_in_attributes() {
    for open in ["[", "{a = ", "\"a\" : tensor<f32, ", "1 : tensor<f32, "] {
        assert_past_a_limit(&format!("tensor<f32, {}", open.repeat(100_000)));
    }
    for piece in ["(", "-", "i mod 7 + n + ", "n * "] {
        assert_past_a_limit(&format!("memref<2xf32, affine_map<(i)[n] -> ({}", piece.repeat(100_000)));
    }
    // A dialect's body is only text.
    let opaque = format!("!a.b{}", nest("<", "", ">", 100_000));
    assert_eq!(parse(&opaque).to_string(), opaque);
}

#[test]
fn affine_constants_that_overflow_stay_apart() {
    let (big, map) = (i64::MAX, |text: &str| format!("memref<2xf32, affine_map<(d0)[s0] -> ({text})>>"));
    for operator in ["+", "*"] {
        for terms in [format!("d0 {big} {big} s0 {big}"), format!("{big} {big} d0 {big} s0 2")] {
            let printed = parse(&map(&terms.replace(' ', operator))).to_string();
            assert_eq!(printed.matches(&big.to_string()).count(), 3, "{printed}");
        }
    }
}

#[test]
fn nesting_by_constructors() {
    let deepest = (0..256).fold(Type::index(), |inner, _| Type::tuple([inner]).unwrap());
    assert!(HashSet::from([deepest.clone()]).contains(&parse(&deepest.to_string())));
    assert_eq!(Type::function([], [deepest]).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn doubling_stops_at_a_million_parts() {
    let double = |half: Type| Type::tuple([half.clone(), half]);
    let largest = (0..19).fold(parse("i1"), |half, _| double(half).unwrap());
    assert_eq!(largest.size_in_bits(), Ok(1 << 19));
    assert!(Type::complex(largest.clone()).unwrap_err().to_string().len() < 200);
    assert_eq!(double(largest).unwrap_err().kind(), ErrorKind::Limit);
}
