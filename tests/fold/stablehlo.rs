//! StableHLO and CHLO in text, and what versions of MLIR after 22 added.

use everyfloat::{DeclinedKind, Folder};

use crate::constant;
use crate::text::{fold, stays};

const CONSTANTS: &str = "%x = stablehlo.constant dense<[-1.5, 0.0, 2.5]> : tensor<3xf32>
%m = stablehlo.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
%one = stablehlo.constant dense<1.0> : tensor<f32>
%yes = stablehlo.constant dense<true> : tensor<i1>
%u = stablehlo.constant dense<[0, 200, 7]> : tensor<3xui8>
%zeros = stablehlo.constant dense<[-0.0, 0.0, 0x7FC00000]> : tensor<3xf32>
%edge = stablehlo.constant dense<[65519.0, 65520.0, 3.0e-5]> : tensor<3xf32>
%z = stablehlo.constant dense<(3.0, -4.0)> : tensor<complex<f32>>
%r = ";

/// Each line is an operation and what it gives. `X` is short for the type of `%x`, and `B` for as many truth values.
fn check(lines: &str) {
    for line in
        lines.replace(" X", " tensor<3xf32>").replace("(X", "(tensor<3xf32>").replace(" B", " tensor<3xi1>").lines()
    {
        let (call, expected) = line.trim().split_once(" => ").unwrap();
        let folded = fold(&format!("{CONSTANTS}{call}"));
        let result = folded.strip_prefix(CONSTANTS).unwrap();
        let generic = || result.strip_prefix("\"stablehlo.constant\"() <{value = ")?.split("}>").next();
        let value = result.strip_prefix("stablehlo.constant ").or_else(generic);
        assert_eq!(value.map(constant), Some(constant(expected)), "{line}");
    }
}

#[test]
fn shapes() {
    check(
        r#"stablehlo.iota dim = 0 : tensor<2x2xi32> => dense<[[0, 0], [1, 1]]> : tensor<2x2xi32>
        "stablehlo.iota"() <{iota_dimension = 1 : i64}> : () -> tensor<2x2xbf16> => dense<[[0.0, 1.0], [0.0, 1.0]]> : tensor<2x2xbf16>
        stablehlo.broadcast_in_dim %u, dims = [0] : (tensor<3xui8>) -> tensor<3x2xui8> => dense<[[0, 0], [200, 200], [7, 7]]> : tensor<3x2xui8>
        stablehlo.broadcast_in_dim %m, dims = [2, 0] : (tensor<2x3xi32>) -> tensor<3x1x2xi32> => dense<[[[1, 4]], [[2, 5]], [[3, 6]]]> : tensor<3x1x2xi32>
        stablehlo.broadcast_in_dim %one, dims = [] : (tensor<f32>) -> tensor<99999x99999xf32> => dense<1.0> : tensor<99999x99999xf32>
        "stablehlo.broadcast_in_dim"(%one) <{broadcast_dimensions = array<i64>}> : (tensor<f32>) -> X => dense<1.0> : X
        "stablehlo.transpose"(%m) <{permutation = array<i64: 1, 0>}> : (tensor<2x3xi32>) -> tensor<3x2xi32> => dense<[[1, 4], [2, 5], [3, 6]]> : tensor<3x2xi32>
        stablehlo.reshape %m : (tensor<2x3xi32>) -> tensor<6xi32> => dense<[1, 2, 3, 4, 5, 6]> : tensor<6xi32>
        stablehlo.bitcast_convert %one : (tensor<f32>) -> tensor<4xui8> => dense<[0, 0, 128, 63]> : tensor<4xui8>"#,
    );
}

#[test]
fn elements() {
    check(
        r#"stablehlo.convert %x : (X) -> tensor<3xi8> => dense<[-1, 0, 2]> : tensor<3xi8>
        stablehlo.convert %zeros : (X) -> B => dense<[false, false, true]> : B
        stablehlo.convert %u : (tensor<3xui8>) -> X => dense<[0.0, 200.0, 7.0]> : X
        stablehlo.convert %yes : (tensor<i1>) -> tensor<f16> => dense<1.0> : tensor<f16>
        stablehlo.convert %one : tensor<f32> => dense<1.0> : tensor<f32>
        stablehlo.convert %one : (tensor<f32>) -> tensor<complex<f64>> => dense<(1.0, 0.0)> : tensor<complex<f64>>
        stablehlo.convert %z : (tensor<complex<f32>>) -> tensor<i32> => dense<3> : tensor<i32>
        stablehlo.reduce_precision %edge, format = e5m10 : X => dense<[65504.0, 0x7F800000, 0.0]> : X
        "stablehlo.reduce_precision"(%x) <{exponent_bits = 8 : i32, mantissa_bits = 1 : i32}> : (X) -> X => dense<[-1.5, 0.0, 2.0]> : X
        stablehlo.compare NE, %zeros, %zeros, FLOAT : (X, X) -> B => dense<[false, false, true]> : B
        stablehlo.compare LT, %zeros, %x, TOTALORDER : (X, X) -> B => dense<false> : B
        "stablehlo.compare"(%x, %zeros) <{compare_type = #stablehlo<comparison_type TOTALORDER>, comparison_direction = #stablehlo<comparison_direction LT>}> : (X, X) -> B => dense<[true, false, true]> : B
        stablehlo.compare GE, %u, %u : (tensor<3xui8>, tensor<3xui8>) -> B => dense<true> : B
        stablehlo.select %yes, %x, %zeros : tensor<i1>, X => dense<[-1.5, 0.0, 2.5]> : X
        stablehlo.clamp %one, %x, %one : (tensor<f32>, X, tensor<f32>) -> X => dense<1.0> : X
        stablehlo.maximum %x, %zeros : X => dense<[-0.0, 0.0, 0x7FC00000]> : X
        stablehlo.sign %zeros : X => dense<[-0.0, 0.0, 0x7FC00000]> : X
        stablehlo.round_nearest_afz %x : X => dense<[-2.0, 0.0, 3.0]> : X
        chlo.square %x : X -> X => dense<[2.25, 0.0, 6.25]> : X
        stablehlo.complex %one, %one : tensor<complex<f32>> => dense<(1.0, 1.0)> : tensor<complex<f32>>
        stablehlo.multiply %z, %z : tensor<complex<f32>> => dense<(-7.0, -24.0)> : tensor<complex<f32>>
        stablehlo.abs %z : (tensor<complex<f32>>) -> tensor<f32> => dense<5.0> : tensor<f32>
        stablehlo.imag %z : (tensor<complex<f32>>) -> tensor<f32> => dense<-4.0> : tensor<f32>"#,
    );
}

#[test]
fn moves_and_sums() {
    check(
        r#"stablehlo.slice %m [0:2, 0:3:2] : (tensor<2x3xi32>) -> tensor<2x2xi32> => dense<[[1, 3], [4, 6]]> : tensor<2x2xi32>
        stablehlo.reverse %m, dims = [1] : tensor<2x3xi32> => dense<[[3, 2, 1], [6, 5, 4]]> : tensor<2x3xi32>
        stablehlo.concatenate %u, %u, dim = 0 : (tensor<3xui8>, tensor<3xui8>) -> tensor<6xui8> => dense<[0, 200, 7, 0, 200, 7]> : tensor<6xui8>
        stablehlo.pad %x, %one, low = [-1], high = [1], interior = [1] : (X, tensor<f32>) -> tensor<5xf32> => dense<[1.0, 0.0, 1.0, 2.5, 1.0]> : tensor<5xf32>
        stablehlo.add %u, %u : tensor<3xui8> => dense<[0, 144, 14]> : tensor<3xui8>
        stablehlo.reduce(%x init: %one) applies stablehlo.add across dimensions = [0] : (X, tensor<f32>) -> tensor<f32> => dense<2.0> : tensor<f32>
        stablehlo.dot_general %m, %m, contracting_dims = [1] x [1] : (tensor<2x3xi32>, tensor<2x3xi32>) -> tensor<2x2xi32> => dense<[[14, 32], [32, 77]]> : tensor<2x2xi32>"#,
    );
}

/// From left to right, each 1 would be lost beside 256.
#[test]
fn a_reduction_adds_neighbours_and_a_product_is_exact() {
    let start = "%x = stablehlo.constant dense<[256.0, 1.0, 1.0, 1.0]> : tensor<4xbf16>
        %ones = stablehlo.constant dense<1.0> : tensor<4xbf16>
        %zero = stablehlo.constant dense<0.0> : tensor<bf16>
        %r = stablehlo.";
    for (operation, sum) in [
        ("reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<4xbf16>, tensor<bf16>)", 258),
        ("dot_general %x, %ones, contracting_dims = [0] x [0] : (tensor<4xbf16>, tensor<4xbf16>)", 260),
    ] {
        let folded = fold(&format!("{start}{operation} -> tensor<bf16>"));
        assert!(folded.ends_with(&format!("dense<{sum}.0> : tensor<bf16>")), "{folded}");
    }
}

#[test]
fn the_limit_on_growth_moves() {
    let text = "%r = stablehlo.iota dim = 0 : tensor<70000xi32>";
    let is_left = |limit| Folder::new().with_max_elements(limit).fold_text(text).unwrap().text() == text;
    assert_eq!([is_left(69_999), is_left(70_000)], [true, false]);
}

#[test]
fn what_is_left() {
    use DeclinedKind::{Limit, Mismatch, NoValue, Unsupported};
    for (call, kind, reason) in [
        ("stablehlo.iota dim = 0 : tensor<65537xi32>", Limit, "65536"),
        ("stablehlo.broadcast_in_dim %u, dims = [0] : (tensor<3xui8>) -> tensor<3x30000xui8>", Limit, "65536"),
        ("stablehlo.iota dim = 1 : tensor<4xi32>", Mismatch, "along [1]"),
        ("stablehlo.broadcast_in_dim %m, dims = [0, 0] : (tensor<2x3xi32>) -> tensor<2x3xi32>", Mismatch, "along"),
        ("stablehlo.reshape %m : (tensor<2x3xi32>) -> tensor<5xi32>", Mismatch, "does not take"),
        ("stablehlo.divide %u, %u : tensor<3xui8>", NoValue, ""),
        ("stablehlo.shift_left %u, %u : tensor<3xui8>", NoValue, ""),
        ("stablehlo.slice %x [1:4] : (tensor<3xf32>) -> tensor<3xf32>", Mismatch, ""),
        (
            "stablehlo.reduce(%x init: %one) applies stablehlo.subtract across dimensions = [0] : (tensor<3xf32>, tensor<f32>) -> tensor<f32>",
            Unsupported,
            "body",
        ),
        ("stablehlo.iota dim = 0 : tensor<200xi8>", NoValue, "128 is out of range"),
        ("stablehlo.convert %u : (tensor<3xui8>) -> tensor<3xi8>", NoValue, "200 is out of range"),
        ("stablehlo.convert %x : (tensor<3xf32>) -> tensor<3xui8>", NoValue, "out of range"),
    ] {
        stays(&format!("{CONSTANTS}{call}"), kind, reason);
    }
}

#[test]
fn newer_mlir() {
    let ends_with = |text: &str, end: &str| assert!(fold(text).ends_with(end), "{}", fold(text));
    ends_with("%a = arith.constant 1.5 : f16 %r = arith.convertf %a : f16 to bf16", "constant 1.5 : bf16");
    ends_with("%a = arith.constant 0x80000005 : f32 %r = arith.flush_denormals %a : f32", "constant -0.0 : f32");
    let type_first = "%a = arith.constant dense<tensor<1xf32> : [1.0 : f32]> %r = arith.negf %a : tensor<1xf32>";
    stays(type_first, DeclinedKind::Unsupported, "not read");

    let listed = format!("dense<[{}]> : tensor<104xi1>", ["true, false, false, true"; 26].join(", "));
    for raw in ["01000001".repeat(26), "99".repeat(13)] {
        assert_eq!(constant(&format!("dense<\"0x{raw}\"> : tensor<104xi1>")).to_string(), listed);
    }
}

#[test]
fn resources() {
    let text = |blob: &str| {
        format!(
            "%a = arith.constant dense_resource<w> : tensor<2xf32>\n%r = arith.negf %a : tensor<2xf32>
{{-# external_resources: {{ a: {{ w: true }} }}, dialect_resources: {{ b: {{ w: \"0x00\" }}, builtin: {{ v: \"0x\", w: \"{blob}\" }} }} #-}}"
        )
    };
    assert!(fold(&text("0x040000000000C03F000000C0")).contains("%r = arith.constant dense<[-1.5, 2.0]>"));
    let short = text("0x040000000000C03F");
    assert_eq!(Folder::new().fold_text(&short).unwrap_err().position(), short.find("\"0x04"));
}
