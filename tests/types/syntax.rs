//! Parsing and printing, and where errors point.

use everyfloat::{Format, Sizer, Type};

use crate::parse;

fn table() -> impl Iterator<Item = Vec<&'static str>> {
    include_str!("mlir22.tsv").lines().skip(1).map(|line| line.split('\t').collect())
}

#[test]
fn the_table_of_mlir_22() {
    for row in table() {
        if row[1] == "rejected" {
            assert!(row[0].parse::<Type>().expect_err(row[0]).position().is_some(), "{row:?}");
            continue;
        }
        let parsed = parse(row[0]);
        assert_eq!((parsed.to_string().as_str(), &parsed), (row[1], &parse(row[1])));
        let layout = Sizer::new().data_layout(&parsed).into_iter();
        let figures = layout.flat_map(|it| [it.bits(), it.bytes(), it.abi_align(), it.preferred_align()]);
        assert_eq!(figures.map(|figure| figure.to_string()).collect::<Vec<_>>(), row[2..], "{row:?}");
    }
}

#[test]
fn every_format_is_a_type() {
    for &format in Format::ALL {
        assert_eq!(parse(&format.to_string()).format(), Some(format));
    }
}

#[test]
fn attributes_print_as_in_mlir() {
    for (written, printed) in [
        ("1", "1 : i64"),
        ("0xFF : i8", "-1 : i8"),
        ("1 : i1", "true"),
        ("1.5", "1.500000e+00 : f64"),
        ("[1,2.5:f32, 0x7FF0000000000000:f64]", "[1, 2.500000e+00 : f32, 0x7FF0000000000000 : f64]"),
        (r#"{b=1, a, "c d"=unit, "e"=[@"f"::@g]}"#, r#"{a, b = 1 : i64, "c d", e = [@f::@g]}"#),
        (r#""a\n\"\\\41é" : none"#, r#""a\0A\22\\A\C3\A9""#),
        ("#foo<bar> : i32", "#foo.bar : i32"),
        ("vector< 2 x i08 >", "vector<2xi8>"),
    ] {
        assert_eq!(parse(&format!("tensor<2xf32, {written}>")).to_string(), format!("tensor<2xf32, {printed}>"));
    }
    for default in ["0 : i8", "false", "affine_map<(i)[n] -> (i * 2 - i + n * 0)>"] {
        assert_eq!(parse(&format!("memref<2xf32, {default}>")), parse("memref<2xf32>"));
    }
}

#[test]
fn affine_maps_simplify_as_in_mlir() {
    for (written, printed) in [
        ("n + i", "d0 + s0"),
        ("2*i-3", "d0 * 2 - 3"),
        ("i - n*2", "d0 - s0 * 2"),
        ("(i*4 + n) floordiv 2", "d0 * 2 + s0 floordiv 2"),
        ("(i*4 + n) mod 2", "s0 mod 2"),
        ("i - (i floordiv 4) * 4", "d0 mod 4"),
        ("7 floordiv -2", "-4"),
        ("-i floordiv 2", "(-d0) floordiv 2"),
        ("i floordiv 0", "d0 floordiv 0"),
    ] {
        let parsed = parse(&format!("memref<2xf32, affine_map<(i)[n] -> ({written})>>"));
        assert_eq!(parsed.to_string(), format!("memref<2xf32, affine_map<(d0)[s0] -> ({printed})>>"));
    }
}

/// MLIR makes -2^63 of each, and then refuses what it printed.
#[test]
fn affine_constants_stay_apart_unless_a_literal_spells_the_result() {
    for expression in [
        "-9223372036854775807 - 1",
        "d0 - 9223372036854775807 - 1",
        "-4611686018427387904 * 2",
        "(d0 * -4611686018427387904) * 2",
        "d0 * -9223372036854775807 - d0",
    ] {
        let text = format!("memref<2xf32, affine_map<(d0) -> ({expression})>>");
        assert_eq!(parse(&text).to_string(), text);
    }
}

#[test]
fn comments_are_white_space() {
    assert_eq!(parse(" tensor // a > b\n <2\tx f32> // c"), parse("tensor<2xf32>"));
}

/// `|` marks the place of the error.
#[test]
fn errors_point_at_their_cause() {
    for (marked, cause) in [
        ("|", "expected a type, but the text ends"),
        ("|fp16", "did you mean f16?"),
        ("tuple<|tensro<f32>>", "did you mean tensor?"),
        ("f32 |f32", "expected the end of the text"),
        ("|i99999999999999999999", "at most 16777215 bits"),
        ("tensor<2|f32>", "expected `x`, but found `f32`"),
        ("tensor<2xf32|", "expected `>`"),
        ("tensor<2x|é>", "found 'é'"),
        ("tensor<2x|-1xf32>", "negative"),
        ("tensor<2x|99999999999999999999xf32>", "at most 9223372036854775807"),
        ("tensor<|[2]xf32>", "only a vector"),
        ("tensor<2x|none>", "not none"),
        ("tensor<*xf32, |1>", "unranked"),
        ("tensor<f32, |#map>", "#map is not defined"),
        ("tensor<f32, |256 : i8>", "not a literal of type i8"),
        ("tensor<f32, {a, |a}>", "must be new"),
        ("tensor<f32, \"a|\\q\">", "unknown escape"),
        ("tensor<f32, |\"a>", "does not end"),
        ("vector<2x|0xf32>", "cannot be 0"),
        ("vector<2x|!foo.bar>", "not !foo.bar"),
        ("memref<2x3xf32, |strided<[1]>>", "rank 1, but the memref has rank 2"),
        ("memref<*xf32, |strided<[1]>>", "unranked"),
        ("memref<2xf32, 1, |strided<[1]>>", "comes last"),
        ("memref<2xf32, |[1]>", "a memory space is"),
        ("memref<2xf32, affine_map<(i) -> (i |* i)>>", "not affine"),
        ("memref<2xf32, affine_map<(i) -> (|j)>>", "does not declare `j`"),
        ("(f32) |f32", "expected `->`"),
        ("|!alias", "!alias is not defined"),
        ("!foo.bar<[1|>", "expected `]`"),
        ("!foo.bar|<é", "never closed"),
    ] {
        let error = marked.replace('|', "").parse::<Type>().expect_err(marked);
        assert!(error.to_string().contains(cause), "{marked}: {error}");
        assert_eq!(error.position(), marked.find('|'), "{marked}: {error}");
    }
}

#[test]
fn damaged_text_is_refused_at_a_place_or_prints_what_reads_back() {
    for text in table().map(|row| row[0]) {
        for index in 0..text.len() {
            let (before, after) = (&text[..index], &text[index + 1..]);
            let pieces = ["", "é", "\"", "\\", "<", ">", "-", "0", ".", ",", "//"];
            for damaged in pieces.map(|piece| [before, piece, after].concat()).into_iter().chain([before.into()]) {
                match damaged.parse::<Type>() {
                    Ok(parsed) => assert_eq!(parse(&parsed.to_string()), parsed, "{damaged}"),
                    Err(error) => assert!(damaged.is_char_boundary(error.position().unwrap()), "{damaged}"),
                }
            }
        }
    }
}
