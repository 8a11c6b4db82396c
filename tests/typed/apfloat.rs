//! The traits of rustc_apfloat on our values, against that crate's own types.

use everyfloat::{Format, apfloat};
use rustc_apfloat::{Float, FloatConvert, Round, StatusAnd, ieee};

use crate::samples;

const MODES: [Round; 5] = [
    Round::NearestTiesToEven,
    Round::NearestTiesToAway,
    Round::TowardZero,
    Round::TowardPositive,
    Round::TowardNegative,
];

/// What a constant evaluator might ask of two codes, as text.
fn answers<T: FloatConvert<N>, N: Float>(a: u128, b: u128, mode: Round) -> Vec<String> {
    let (x, y, mut is_exact, mut loses_info, mut exponent) = (T::from_bits(a), T::from_bits(b), false, false, 0);
    let results = [
        x.add_r(y, mode),
        x.sub_r(y, mode),
        x.mul_r(y, mode),
        x.div_r(y, mode),
        x.c_fmod(y),
        x.round_to_integral(mode),
        x.next_up(),
        x.next_down(),
        T::from_i128_r((b as i128).wrapping_sub(99), mode),
    ];
    let mut all =
        Vec::from_iter(results.map(|StatusAnd { value, status }| format!("{:X} {status:?}", value.to_bits())));
    all.push(format!("{:?} {is_exact}", x.to_i128_r(12, mode, &mut is_exact)));
    all.push(format!("{:X?} {loses_info}", x.convert_r(mode, &mut loses_info).map(N::to_bits)));
    all.push(format!("{:X} {exponent} {}", x.frexp_r(&mut exponent, mode).to_bits(), x.ilogb()));
    all.push(format!("{:?} {:?} {:?}", x.category(), x.partial_cmp(&y), x.get_exact_inverse().map(T::to_bits)));
    all.push(format!("{:X} {:X}", T::qnan(Some(b)).to_bits(), T::snan(Some(b)).to_bits()));
    all
}

#[test]
fn values_and_statuses_are_the_same() {
    macro_rules! check {
        ($($format:ident $name:ident $narrow:ident),+) => {$(
            let codes = samples(Format::$format);
            for (index, (&a, &b)) in codes.iter().flat_map(|a| codes.iter().map(move |b| (a, b))).enumerate() {
                let mode = MODES[index % MODES.len()];
                let ours = answers::<apfloat::$name, apfloat::$narrow>(a, b, mode);
                assert_eq!(ours, answers::<ieee::$name, ieee::$narrow>(a, b, mode), "{} {a:X} {b:X} {mode:?}", Format::$format);
            }
        )+};
    }
    check!(F16 Half Single, BF16 BFloat Half, F32 Single Float8E5M2, F64 Double Single, F128 Quad Double);
}

#[test]
fn text_is_the_same() {
    for text in
        ["0", "-0", "10", "1e4", "873.1834", "0.0101", "1e-5", "1.7976931348623157e308", "4.9e-324", "-inf", "snan(7)"]
    {
        let (ours, theirs) = (text.parse::<apfloat::Double>().unwrap(), text.parse::<ieee::Double>().unwrap());
        assert_eq!(ours.to_bits(), theirs.to_bits());
        assert_eq!(
            format!("{ours} {ours:.5} {ours:0$} {ours:#0$.6}", 0),
            format!("{theirs} {theirs:.5} {theirs:0$} {theirs:#0$.6}", 0)
        );
    }
}

#[test]
fn odd_literals_read_the_same() {
    fn read<T: Float>(text: &str) -> Option<StatusAnd<u128>> {
        T::from_str_r(text, Round::TowardZero).ok().map(|it| it.map(T::to_bits))
    }
    let exponents =
        ["1e", "-1.e", "+.1E", "1.1e+", "0.3e-", "e", ".e", "-e+", "1ee", "1e5e", "1e+-", "1+", "0x1e", "0x1p1e"];
    let nans =
        ["nan123", "-snan123", "nan0x1e", "NaN(0777)", "snan0", "nan0xFFFFFFFFFF", "-snan(0x10000000000)", "nane"];
    for text in exponents.into_iter().chain(nans) {
        assert_eq!(read::<apfloat::Half>(text), read::<ieee::Half>(text), "{text}");
        assert_eq!(read::<apfloat::Single>(text), read::<ieee::Single>(text), "{text}");
        assert_eq!(read::<apfloat::Quad>(text), read::<ieee::Quad>(text), "{text}");
    }
}
