//! The built-in formats are the published ones; names, files and fields give formats or clear errors.

use everyfloat::{Error, ErrorKind, Format, NamedFormat, NanEncoding, Parity};

use crate::reference::{Model, Value, ones};

const IEEE: &[u128] = &[];
const NONE: &[u128] = &[0];

/// Name, constant, [bits, exponent bits, precision], bias, NaN codes, the largest value as an
/// integer and a power of two, and the power of two that is the smallest.
type Row = (&'static str, Format, [u32; 3], i32, &'static [u128], (u128, i64), i64);

const TABLE: [Row; 19] = [
    ("f4E2M1FN", Format::F4E2M1FN, [4, 2, 2], 1, NONE, (6, 0), -1),
    ("f6E2M3FN", Format::F6E2M3FN, [6, 2, 4], 1, NONE, (15, -1), -3),
    ("f6E3M2FN", Format::F6E3M2FN, [6, 3, 3], 3, NONE, (28, 0), -4),
    ("f8E5M2", Format::F8E5M2, [8, 5, 3], 15, IEEE, (57344, 0), -16),
    ("f8E4M3", Format::F8E4M3, [8, 4, 4], 7, IEEE, (240, 0), -9),
    ("f8E3M4", Format::F8E3M4, [8, 3, 5], 3, IEEE, (31, -1), -6),
    ("f8E4M3FN", Format::F8E4M3FN, [8, 4, 4], 7, &[0x7F, 0xFF], (448, 0), -9),
    ("f8E5M2FNUZ", Format::F8E5M2FNUZ, [8, 5, 3], 16, &[0x80], (57344, 0), -17),
    ("f8E4M3FNUZ", Format::F8E4M3FNUZ, [8, 4, 4], 8, &[0x80], (240, 0), -10),
    ("f8E4M3B11FNUZ", Format::F8E4M3B11FNUZ, [8, 4, 4], 11, &[0x80], (30, 0), -13),
    ("f8E8M0FNU", Format::F8E8M0FNU, [8, 8, 1], 127, &[0xFF], (1, 127), -127),
    ("f8E5M3FNU", Format::F8E5M3FNU, [8, 5, 4], 15, &[0xFF], (114_688, 0), -17),
    ("bf16", Format::BF16, [16, 8, 8], 127, IEEE, (0xFF, 120), -133),
    ("f16", Format::F16, [16, 5, 11], 15, IEEE, (65504, 0), -24),
    ("tf32", Format::TF32, [19, 8, 11], 127, IEEE, (0x7FF, 117), -136),
    ("f32", Format::F32, [32, 8, 24], 127, IEEE, (0xFF_FFFF, 104), -149),
    ("f64", Format::F64, [64, 11, 53], 1023, IEEE, ((1 << 53) - 1, 971), -1074),
    ("f80", Format::F80, [80, 15, 64], 16383, IEEE, ((1 << 64) - 1, 16320), -16445),
    ("f128", Format::F128, [128, 15, 113], 16383, IEEE, ((1 << 113) - 1, 16271), -16494),
];

#[test]
fn built_in_formats_have_the_published_parameters() {
    for (name, format, sizes, bias, nans, (largest, scale), smallest) in TABLE {
        assert!(Format::ALL.contains(&format), "{name}");
        assert_eq!((name.parse(), format.to_string().as_str()), (Ok(format), name));
        assert_eq!(
            ([format.bits(), format.exponent_bits(), format.precision()], format.bias()),
            (sizes, bias),
            "{name}"
        );
        assert_eq!(
            (format.has_infinity(), format.nan_encoding() == NanEncoding::Ieee),
            (nans == IEEE, nans == IEEE),
            "{name}"
        );
        assert_eq!(format.is_signed(), !name.ends_with("FNU"), "{name}");
        assert_eq!(format.has_zero(), name != "f8E8M0FNU", "{name}");
        assert_eq!(format.has_explicit_leading_bit(), name == "f80", "{name}");
        assert_eq!(format.parity(), Parity::Significand, "{name}");

        let model = Model::of(format);
        for (limit, expected) in [
            (format.largest(), Value::dyadic(largest, scale)),
            (format.smallest_positive(), Value::dyadic(1, smallest)),
        ] {
            assert!(model.decode(limit.to_bits()).compare(&expected).unwrap().is_eq(), "{name}: {limit:?}");
        }
        if nans != IEEE {
            let found: Vec<_> = (0..=ones(format.bits())).filter(|&code| model.decode(code).is_nan()).collect();
            assert_eq!(found, if nans == NONE { &[] } else { nans }, "{name}");
        }
    }
}

#[test]
fn every_name_and_alias_parses_in_any_case_to_one_format() {
    let mut listed = Vec::new();
    for named in NamedFormat::catalogue() {
        listed.push(named.format());
        for name in named.aliases().chain([named.name()]) {
            for spelling in [name.to_lowercase(), name.to_uppercase(), name.to_owned()] {
                assert_eq!(spelling.parse(), Ok(named.format()), "{spelling}");
            }
        }
    }
    assert_eq!(listed, Format::ALL);
}

#[test]
fn other_libraries_names_mean_what_they_mean_there() {
    let names = [
        (Format::F4E2M1FN, "float4_e2m1fn F4 e2m1"),
        (Format::F6E2M3FN, "float6_e2m3fn F6_E2M3"),
        (Format::F6E3M2FN, "float6_e3m2fn F6_E3M2"),
        (Format::F8E5M2, "float8_e5m2 F8_E5M2 e5m2"),
        (Format::F8E4M3, "float8_e4m3 f8E4M3"),
        (Format::F8E3M4, "float8_e3m4"),
        (Format::F8E4M3FN, "float8_e4m3fn F8_E4M3 e4m3fn"),
        (Format::F8E5M2FNUZ, "float8_e5m2fnuz F8_E5M2FNUZ"),
        (Format::F8E4M3FNUZ, "float8_e4m3fnuz F8_E4M3FNUZ"),
        (Format::F8E4M3B11FNUZ, "float8_e4m3b11fnuz"),
        (Format::F8E8M0FNU, "float8_e8m0fnu F8_E8M0"),
        (Format::F8E5M3FNU, "float8_e5m3fnu"),
        (Format::BF16, "bfloat16 BF16"),
        (Format::F16, "float16 fp16 F16"),
        (Format::F32, "float32 F32"),
        (Format::F64, "float64 F64"),
    ];
    for (format, names) in names {
        names.split(' ').for_each(|name| assert_eq!(name.parse(), Ok(format), "{name}"));
    }
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, kind: ErrorKind, mentions: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    for words in mentions {
        assert!(error.to_string().contains(words), "{words:?} is not in: {error}");
    }
}

#[test]
fn bad_names_get_candidates_or_a_suggestion() {
    let refused = |name: &str, mentions| assert_refused(name.parse::<Format>(), ErrorKind::UnknownName, mentions);
    refused("e4m3", &["ambiguous", "f8E4M3FN", "f8E4M3FNUZ"]);
    refused("FP8", &["ambiguous", "f8E4M3FN", "f8E5M2"]);
    refused("mxfp4", &["quantize"]);
    refused("bfloat61", &["bfloat61", "did you mean bfloat16"]);
    refused("f8E4M3FM", &["did you mean f8E4M3FN"]);
    for name in ["", " f32", "f_32", "f8-e4m3", "binary8p4", "binary8p4sx", "binaryp", "binary8pé", "binary8p€"] {
        refused(name, &["unknown format"]);
    }
}

#[test]
fn p3109_names_give_the_drafts_parameters() {
    // The bias, the codes of infinity and NaN, and the largest value.
    let members = [
        ("8p4se", 8, Some(0x7F), 0x80, 224.0),
        ("8p4sf", 8, None, 0x80, 240.0),
        ("8p3se", 16, Some(0x7F), 0x80, 49152.0),
        ("8p4ue", 16, Some(0xFE), 0xFF, 53248.0),
        ("8p4uf", 16, None, 0xFF, 57344.0),
        ("4p1se", 4, Some(0x7), 0x8, 4.0),
    ];
    for (suffix, bias, infinity, nan, largest) in members {
        let format: Format = format!("binary{suffix}").parse().unwrap();
        assert_eq!(format!("P3109_K{suffix}").parse(), Ok(format));
        assert_eq!(format.to_string().parse(), Ok(format));
        assert_eq!((format.bias(), format.largest().to_f64()), (bias, largest), "{suffix}");
        assert_eq!(format.infinity().map(|value| value.to_bits()), infinity, "{suffix}");
        assert_eq!(format.nan().unwrap().to_bits(), nan, "{suffix}");
    }
    for name in [
        "binary8p0se",
        "binary8p8se",
        "binary8p9ue",
        "binary0p0uf",
        "binary32p4se",
        "binary200p190se",
        "binary4294967295p4294967295uf",
    ] {
        assert_refused(name.parse::<Format>(), ErrorKind::InvalidFormat, &[name]);
    }
}

const FILE: &str = r#"
name = "mine"
aliases = ["ours", "yours"]
exponent_bits = 4
precision = 4
bias = 7
infinity = false
nan = "all-ones"
"#;

#[test]
fn a_file_a_constant_and_a_name_give_equal_formats() {
    const MINE: Format = Format::builder(4, 4).bias(7).infinity(false).nan(NanEncoding::AllOnes).build();
    let defaults = "signed = true\nzero = true\nexplicit_leading_bit = false\nparity = \"significand\"";
    for text in [FILE, &format!("{FILE}{defaults}"), &FILE.replace('\n', "\r\n")] {
        let named = NamedFormat::from_toml(text).unwrap();
        assert_eq!((named.name(), named.format(), MINE), ("mine", Format::F8E4M3FN, Format::F8E4M3FN));
        assert!(named.aliases().eq(["ours", "yours"]));
    }
    let text =
        format!("{}signed = false\nzero = false\nparity = \"code\"", FILE.replace("precision = 4", "precision = 1"));
    let scale = NamedFormat::from_toml(&text).unwrap().format();
    assert_eq!((scale.bits(), scale.is_signed(), scale.has_zero(), scale.parity()), (4, false, false, Parity::Code));
}

#[test]
fn the_bundled_files_read_as_the_built_in_formats() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/formats")).unwrap();
    let texts: Vec<_> = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    assert_eq!(texts.len(), Format::ALL.len());
    for named in texts.iter().map(|text| NamedFormat::from_toml(text).unwrap()) {
        assert_eq!(named.name().parse(), Ok(named.format()));
    }
}

#[test]
fn a_bad_file_is_refused_with_the_cause() {
    let edits = [
        ("bias = 7", "bias = 7\nbais = 7", "bais"),
        ("bias = 7", "", "bias"),
        ("bias = 7", "bias = 7.5", "bias"),
        ("bias = 7", "bias = 2147483647", "bias"),
        ("bias = 7", "bias = ", "line 6"),
        ("all-ones", "all-one", "all-ones"),
        ("all-ones", "ieee", "infinity"),
        ("\"all-ones\"", "\"negative-zero\"\nsigned = false", "sign"),
        ("bias = 7", "bias = 7\nexplicit_leading_bit = true", "leading"),
        ("bias = 7", "bias = 7\nparity = \"even\"", "significand"),
        ("exponent_bits = 4", "exponent_bits = 0", "exponent_bits"),
        ("exponent_bits = 4", "exponent_bits = 16", "15"),
        ("exponent_bits = 4", "exponent_bits = -1", "exponent_bits"),
        ("precision = 4", "precision = 0", "precision"),
        ("precision = 4", "precision = 125", "128"),
        ("precision = 4", "precision = 4294967295", "128"),
        ("\"mine\"", "\"\"", "name"),
    ];
    for (old, new, mention) in edits {
        assert_refused(NamedFormat::from_toml(&FILE.replace(old, new)), ErrorKind::InvalidFormat, &[mention]);
    }
}

fn is_consistent(model: &Model) -> bool {
    let ieee = model.nan == NanEncoding::Ieee;
    let contradicts = (ieee && (!model.infinity || model.fraction_bits == 0))
        || (model.explicit_leading_bit && !(ieee && model.zero))
        || (model.nan == NanEncoding::NegativeZero && !(model.signed && model.zero));
    if contradicts || model.bits() > 128 {
        return false;
    }
    let reserved = if ieee {
        1 << model.fraction_bits
    } else {
        u128::from(model.infinity) + u128::from(model.nan == NanEncoding::AllOnes)
    };
    let smallest_normal = u128::from(model.zero) << model.fraction_bits;
    model.top_rank() - smallest_normal >= reserved
}

#[test]
fn fields_make_a_format_exactly_when_they_agree() {
    for exponent_bits in [1, 2, 3, 15] {
        for precision in [1, 2, 3, 112, 113, 114, 115, 126, 127, 128] {
            for model in Model::variants(exponent_bits, precision, -3) {
                assert_eq!(model.build().is_some(), is_consistent(&model), "{model:?}");
                if let Some(format) = model.build() {
                    // Parity means something only without a fraction.
                    let parity = if precision == 1 { model.parity } else { format.parity() };
                    assert_eq!((Model::of(format), format.bits()), (Model { parity, ..model }, model.bits()));
                }
            }
        }
    }
}
