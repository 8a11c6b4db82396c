//! Format names and TOML definitions: what is accepted means what it says, and has a consistent range.
#![no_main]

use everyfloat::{Format, NamedFormat, NanEncoding, Parity};
use everyfloat_fuzz::accepted;
use everyfloat_fuzz::reference::cases::special_codes;
use everyfloat_fuzz::reference::{Model, Outcome, Settings};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let named = accepted(text, text.parse::<NamedFormat>());
    assert_eq!(text.parse::<Format>().ok(), named.as_ref().map(NamedFormat::format));
    assert_eq!(text.to_ascii_uppercase().parse().ok(), named);
    if let Some(named) = named {
        let spellings: Vec<_> = named.aliases().chain([named.name()]).collect();
        assert!(spellings.iter().any(|spelling| spelling.eq_ignore_ascii_case(text)), "{named:?}");
        spellings.iter().for_each(|spelling| assert_eq!(spelling.parse().as_ref(), Ok(&named)));
        assert_eq!(named.format().to_string().parse(), Ok(named.format()));
        check_range(named.format());
    }
    if let Some(named) = accepted(text, NamedFormat::from_toml(text)) {
        check_fields(&named, &text.parse().unwrap());
        check_range(named.format());
    }
});

fn check_fields(named: &NamedFormat, file: &toml::Table) {
    let integer = |key: &str| file[key].as_integer().unwrap();
    let flag = |key, default| file.get(key).map_or(default, |value| value.as_bool().unwrap());
    let says = |key, word: &str| file.get(key).is_some_and(|value| value.as_str().unwrap().eq_ignore_ascii_case(word));
    let written = Model {
        exponent_bits: integer("exponent_bits").try_into().unwrap(),
        fraction_bits: (integer("precision") - 1).try_into().unwrap(),
        bias: integer("bias"),
        infinity: file["infinity"].as_bool().unwrap(),
        nan: *NanEncoding::ALL.iter().find(|nan| says("nan", nan.name())).unwrap(),
        signed: flag("signed", true),
        zero: flag("zero", true),
        explicit_leading_bit: flag("explicit_leading_bit", false),
        parity: if says("parity", "code") && integer("precision") == 1 { Parity::Code } else { Parity::Significand },
    };
    assert_eq!((Some(named.name()), Model::of(named.format())), (file["name"].as_str(), written));
    assert_eq!(named.format().bits(), written.bits());
}

fn check_range(format: Format) {
    let model = Model::of(format);
    assert_eq!(format.largest().to_bits(), model.largest_code(false));
    assert_eq!(format.smallest_positive().to_bits(), model.code(false, model.zero.into()));
    assert_eq!(i64::from(format.min_exponent()), model.lowest_binade());
    assert_eq!(i64::from(format.max_exponent()), model.highest_binade());
    for code in special_codes(format) {
        let settings = Settings::new(format);
        let same = settings.context().convert(everyfloat::Float::from_bits(format, code));
        assert_eq!(Outcome::from(same), settings.convert(format, code), "{code:X} of {format}");
    }
}
