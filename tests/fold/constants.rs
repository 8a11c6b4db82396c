//! Reading, writing and building constants.

use everyfloat::{ComplexFloat, Constant, ErrorKind, Float, Format, Type};

use crate::reference::cases::Random;
use crate::{built_in, constant, tensor, tensor_type, values};

/// Each literal, and what we print for it. `mlir_opt` checks that MLIR reads the two alike.
pub const SPELLINGS: &[(&str, &str)] = &[
    ("1.5", "1.5 : f64"),
    ("15", "15 : i64"),
    ("1.e5 : f32", "100000.0 : f32"),
    ("- 1. : f32", "-1.0 : f32"),
    ("1.0E+7 : f32", "1.0e7 : f32"),
    ("0.000123 : f64", "0.000123 : f64"),
    ("0.0000123 : f64", "1.23e-5 : f64"),
    ("0.1 : f32", "0.1 : f32"),
    ("0.1 : f128", "0.1 : f128"),
    ("0x3FFB999999999999999999999999999A : f128", "0x3FFB999999999999999999999999999A : f128"),
    // Just above a tie in f32, but the double is the tie.
    ("1.00000005960464477539062500001 : f32", "1.0 : f32"),
    ("0x7E : f8E4M3FN", "448.0 : f8E4M3FN"),
    ("-500.0 : f8E4M3FN", "0xFF : f8E4M3FN"),
    ("1.0e999 : f8E4M3FN", "0x7F : f8E4M3FN"),
    ("1.0e999 : f128", "0x7FFF0000000000000000000000000000 : f128"),
    ("100.0 : f4E2M1FN", "6.0 : f4E2M1FN"),
    ("-0.0 : f8E4M3FNUZ", "0.0 : f8E4M3FNUZ"),
    ("-0.0 : f16", "-0.0 : f16"),
    ("3.0 : f8E8M0FNU", "4.0 : f8E8M0FNU"),
    ("0.0 : f8E8M0FNU", "6.0e-39 : f8E8M0FNU"),
    ("0x3FFF0000000000000001 : f80", "0x7FFF0000000000000001 : f80"),
    ("0x00008000000000000001 : f80", "0x00018000000000000001 : f80"),
    ("255 : i8", "-1 : i8"),
    ("0xFF : ui8", "255 : ui8"),
    ("-128 : si8", "-128 : si8"),
    ("-1 : i1", "true"),
    ("false", "false"),
    ("1 : ui1", "1 : ui1"),
    ("-1 : si1", "-1 : si1"),
    ("0 : i0", "0 : i0"),
    ("-9223372036854775808 : index", "-9223372036854775808 : index"),
    ("0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF : i128", "-1 : i128"),
    ("0x1FFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF : i129", "-1 : i129"),
    ("0x1FFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF : ui129", "680564733841876926926749214863536422911 : ui129"),
    ("dense<[[1, 2], [3, // four\n 4]]> : tensor<2x2xi3>", "dense<[[1, 2], [3, -4]]> : tensor<2x2xi3>"),
    ("dense<[2.0, 2.0]> : vector<2xf6E2M3FN>", "dense<2.0> : vector<2xf6E2M3FN>"),
    ("dense<[0.0, -0.0]> : vector<2xf32>", "dense<[0.0, -0.0]> : vector<2xf32>"),
    ("dense<1.0> : vector<[4]xf32>", "dense<1.0> : vector<[4]xf32>"),
    ("dense<1.0> : tensor<f32>", "dense<1.0> : tensor<f32>"),
    ("dense<1.0> : tensor<1000000x1000000xf32>", "dense<1.0> : tensor<1000000x1000000xf32>"),
    ("dense<[[], []]> : tensor<2x0xf32>", "dense<> : tensor<2x0xf32>"),
    ("dense<\"0x\"> : tensor<0xf32>", "dense<> : tensor<0xf32>"),
    ("dense<[0, 0]> : tensor<2xi0>", "dense<0> : tensor<2xi0>"),
    ("dense<\"0x05\"> : tensor<3xi1>", "dense<[true, false, true]> : tensor<3xi1>"),
    ("dense<\"0xFF\"> : tensor<30xi1>", "dense<true> : tensor<30xi1>"),
    ("dense<\"0x0102\"> : tensor<2xf4E2M1FN>", "dense<[0.5, 1.0]> : tensor<2xf4E2M1FN>"),
    ("dense<\"0x00FC0100fc03\"> : tensor<2xtf32>", "dense<[1.0, 0x3FC00]> : tensor<2xtf32>"),
    ("dense<\"0x0000803F\"> : tensor<7xf32>", "dense<1.0> : tensor<7xf32>"),
    ("dense<\"0x0100000000000000FF3F\"> : tensor<2xf80>", "dense<\"0x0100000000000000FF3F\"> : tensor<2xf80>"),
    ("dense<\"0xFEFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF03\"> : tensor<2xi130>", "dense<-2> : tensor<2xi130>"),
    ("dense<[-1, 5]> : tensor<2xi200>", "dense<[-1, 5]> : tensor<2xi200>"),
    ("dense<(1.0,2.0)> : tensor<2xcomplex<f80>>", "dense<(1.0, 2.0)> : tensor<2xcomplex<f80>>"),
    ("dense<[(1,2),(1,3)]> : tensor<2xcomplex<i200>>", "dense<[(1, 2), (1, 3)]> : tensor<2xcomplex<i200>>"),
    ("dense<\"0x01020304\"> : tensor<2xcomplex<i4>>", "dense<[(1, 2), (3, 4)]> : tensor<2xcomplex<i4>>"),
];

#[test]
fn literals_read_and_print() {
    for &(literal, printed) in SPELLINGS {
        assert_eq!(constant(literal).to_string(), printed);
        assert_eq!(constant(literal), constant(printed), "{literal}");
    }
    for text in ["[1.0 : f16, -2.0 : f16] : complex<f16>", "[1 : i8, -2 : i8] : complex<i8>"] {
        assert_eq!(constant(text).to_string(), text);
    }
    assert_eq!(constant("[1.0, 2.0] : complex<f64>").to_complex().unwrap().im, Float::from(2.0_f64));
    assert_eq!(constant("dense<\"0xF1F2\"> : tensor<2xi4>"), constant("dense<[1, 2]> : tensor<2xi4>"));
    assert_eq!(constant("dense<\"0xF5\"> : tensor<3xi1>"), constant("dense<[1, 0, 1]> : tensor<3xi1>"));
}

#[test]
fn errors_point_at_their_cause() {
    // The error is at the `|`.
    for (marked, words) in [
        ("|", "expected a number"),
        ("|1 : f32", "needs a dot"),
        ("|1e5 : f32", "needs a dot"),
        ("|-0x10 : f32", "takes no sign"),
        ("|0x1F : f4E2M1FN", "wider than f4E2M1FN"),
        ("|-1.0 : f8E8M0FNU", "no such value"),
        ("|1.0e999 : f4E2M1FN", "no such value"),
        ("|256 : i8", "out of range"),
        ("|-129 : i8", "out of range"),
        ("|128 : si8", "out of range"),
        ("|-1 : ui8", "out of range"),
        ("|-0 : i8", "takes no sign"),
        ("|1 : i0", "out of range"),
        ("|9223372036854775808 : index", "out of range"),
        ("|1.0 : i8", "expected an integer"),
        ("true |: i1", "the end"),
        ("1.0 : |tensor<2xf32>", "cannot have the type"),
        ("1.0 : |none", "cannot be"),
        ("[1.0 : f32, |2.0] : complex<f32>", "cannot have the type f64"),
        ("dense|<1.0", "never closed"),
        ("dense<1.0> : |f32", "cannot have the type"),
        ("dense<1.0> : |tensor<?xf32>", "static shape"),
        ("dense<1.0> : |tensor<2xvector<2xf32>>", "cannot be"),
        ("dense<|> : tensor<1xf32>", "expected a number"),
        ("dense<|true> : tensor<2xi8>", "values of i1"),
        ("dense<|[1.0]> : tensor<f32>", "nest deeper"),
        ("dense<[[1], |[2, 3]]> : tensor<2x1xi8>", "has 2 items"),
        ("dense<[1, 2, |]> : tensor<2xi8>", "expected a number"),
        ("dense<[|1, 2]> : tensor<2x1xi8>", "expected `[`"),
        ("dense<1 |2> : tensor<2xi8>", "expected `>`"),
        ("dense<|1.0> : tensor<2xcomplex<f32>>", "expected `(`"),
        ("dense<|[1.0, 2.0]> : vector<[2]xf32>", "scalable"),
        ("dense<|\"0x01\"> : tensor<30xi1>", "takes 4 bytes"),
        ("dense<\"0x0|é\"> : tensor<1xi8>", "hex digit"),
        ("dense<\"|0x012\"> : tensor<1xi8>", "two digits"),
        ("dense<\"|01\"> : tensor<1xi8>", "starts with 0x"),
    ] {
        let error = marked.replace('|', "").parse::<Constant>().expect_err(marked);
        assert!(error.to_string().contains(words), "{marked}: {error}");
        assert_eq!(error.position(), marked.find('|'), "{marked}: {error}");
    }
}

#[test]
fn limits_are_errors() {
    let nested = |rank: usize| {
        let (open, close, ones) = ("[".repeat(rank - 1), "]".repeat(rank - 1), "1x".repeat(rank - 1));
        format!("dense<{open}[1, 2]{close}> : tensor<{ones}2xi8>")
    };
    let deepest = constant(&nested(256));
    assert_eq!(constant(&deepest.to_string()), deepest);
    let longest = format!("1.{}", "0".repeat(999_998));
    assert_eq!(constant(&longest), Float::from(1.0_f64).into());
    for text in [
        nested(257),
        nested(100_000),
        longest + "0",
        "dense<[1, 2]> : tensor<2147483649xi8>".into(),
        "dense<\"0x0102\"> : tensor<9223372036854775807x9223372036854775807xi8>".into(),
    ] {
        assert_eq!(text.parse::<Constant>().unwrap_err().kind(), ErrorKind::Limit);
    }
    // Neither the declared shape nor the width is allocated ahead of the text.
    assert_eq!("dense<[1, 2]> : tensor<2147483648xi128>".parse::<Constant>().unwrap_err().kind(), ErrorKind::Syntax);
    let widest = format!("dense<[{}0]> : tensor<100000xi16777215>", "-1, ".repeat(99_999));
    assert_eq!(constant(&widest).to_string(), widest);
}

#[test]
fn every_float_survives_text_and_bytes() {
    let random = &mut Random::new(1);
    for format in built_in() {
        let values = values(format, 500, random);
        let dense = tensor(&values.iter().map(|&value| value.into()).collect::<Vec<_>>());
        let size = format.bits().div_ceil(8) as usize;
        let raw: Vec<u8> = values.iter().flat_map(|it| it.to_bits().to_le_bytes().into_iter().take(size)).collect();
        assert_eq!(dense.to_bytes(), raw);
        assert_eq!(Constant::from_bytes(dense.ty().clone(), &raw).unwrap(), dense);
        assert_eq!(dense.codes().unwrap().as_bytes().len(), (values.len() * format.bits() as usize).div_ceil(8));
        assert_eq!(constant(&dense.to_string()), dense);
        assert_eq!(constant(&format!("{dense:#}")), dense);
        assert_eq!(dense.to_string().starts_with("dense<\""), values.len() > 100);
        assert!((0..).map_while(|index| dense.element(index)?.to_float()).eq(values));
    }
}

#[test]
fn splats_are_found_at_every_width_and_length() {
    for width in [1, 3, 8, 19, 64, 79, 128, 129] {
        let ty: Type = format!("i{width}").parse().unwrap();
        let [ones, zero] = [-1, 0].map(|value| Constant::integer(ty.clone(), value).unwrap());
        for len in (1..42).chain([255, 256, 257, 600]) {
            let mut elements = vec![ones.clone(); len];
            assert_eq!(tensor(&elements), Constant::splat(tensor_type(len, ty.clone()), &ones).unwrap());
            for odd in (0..len).step_by(len / 42 + 1).filter(|_| len > 1) {
                elements[odd] = zero.clone();
                let dense = tensor(&elements);
                assert!(!dense.is_splat() && dense.element(odd as u64).as_ref() == Some(&zero), "{dense}");
                assert_eq!(Constant::from_bytes(dense.ty().clone(), &dense.to_bytes()).unwrap(), dense);
                elements[odd] = ones.clone();
            }
        }
    }
}

#[test]
fn constructors_check_their_types() {
    let ty = |text: &str| text.parse::<Type>().unwrap();
    let pairs = Constant::from_floats(ty("tensor<2xcomplex<tf32>>"), &[1.0_f32, 2.0, 3.0, 4.0]).unwrap();
    assert_eq!(pairs, constant("dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<tf32>>"));
    let z = ComplexFloat { re: 1.0_f32.into(), im: 2.0_f32.into() };
    assert_eq!(Constant::complex(z).unwrap(), constant("[1.0 : f32, 2.0 : f32] : complex<f32>"));
    let integers = ["true", "255 : i8", "255 : ui8", "dense<-3> : vector<2xi200>", "1.0", "dense<> : tensor<0xi8>"];
    let expected = [Some(1), Some(-1), Some(255), Some(-3), None, None];
    assert_eq!(integers.map(|text| constant(text).to_integer()), expected);
    assert_eq!((pairs.to_complex(), pairs.to_float(), pairs.element(2)), (None, None, None));
    for result in [
        Constant::from_floats(ty("tensor<3xf32>"), &[1.0_f32, 2.0]),
        Constant::from_floats(ty("tensor<2xf64>"), &[1.0_f32, 2.0]),
        Constant::from_floats(ty("tensor<2xi32>"), &[1_u32, 2]),
        Constant::from_elements(ty("tensor<1xi8>"), &[true.into()]),
        Constant::splat(ty("tensor<2xf32>"), &Format::F16.largest().into()),
        Constant::splat(ty("tensor<2xcomplex<tf32>>"), &pairs),
        Constant::integer(ty("ui8"), -1),
        Constant::integer(ty("f32"), 1),
        Constant::complex(ComplexFloat { im: 2.0_f64.into(), ..z }),
    ] {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::Mismatch);
    }
}
