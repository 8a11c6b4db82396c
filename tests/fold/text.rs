//! Folding source text: what is replaced, how it is spelt, and what is an error.

use everyfloat::{DeclinedKind, ErrorKind, Flags, Folder};

/// Defines `%c` as 2.
pub const TWO: &str = "%c = arith.constant 2.0 : f32\n";

#[track_caller]
pub fn fold(text: &str) -> String {
    Folder::new().fold_text(text).unwrap().into_text()
}

/// Checks that after `TWO`, the text `before` becomes `after`.
#[track_caller]
fn becomes(before: &str, after: &str) {
    assert_eq!(fold(&format!("{TWO}{before}")), format!("{TWO}{after}"));
}

/// Checks that `text` stays as it is, and that its last operation is left for this reason.
#[track_caller]
pub fn stays(text: &str, kind: DeclinedKind, reason: &str) {
    let folded = Folder::new().fold_text(text).unwrap();
    assert_eq!(folded.text(), text);
    let declined = folded.candidates().last().unwrap().outcome().unwrap_err();
    assert!(declined.kind() == kind && declined.to_string().contains(reason), "{text}\n{declined:?}");
}

#[test]
fn each_commented_operation_becomes_the_value_in_its_comment() {
    for (source, count) in [(include_str!("opencl.mlir"), 26), (include_str!("forms.mlir"), 28)] {
        let (folded, mut replaced) = (fold(source), 0);
        assert_eq!(source.lines().count(), folded.lines().count());
        for (before, after) in source.lines().zip(folded.lines()) {
            let Some((code, value)) = before.split_once(" // ") else {
                assert_eq!(before, after);
                continue;
            };
            let operation = match code {
                _ if code.contains("spirv.") => "spirv.Constant",
                _ if value.starts_with('[') => "complex.constant",
                _ => "arith.constant",
            };
            let names = code.split_once(" = ").unwrap().0;
            assert!(after.starts_with(&format!("{names} = {operation} {value} ")), "{before}\n{after}");
            assert!(after.ends_with(&format!(" // {value}")), "{after}");
            replaced += 1;
        }
        assert_eq!(replaced, count);
        assert_eq!(fold(&folded), folded);
    }
}

#[test]
fn generic_syntax_stays_generic() {
    becomes(
        r#"%a = "arith.truncf"(%c) <{roundingmode = 2 : i32}> : (f32) -> f16 loc("a.py":1:2)"#,
        r#"%a = "arith.constant"() <{value = 2.0 : f16}> : () -> f16 loc("a.py":1:2)"#,
    );
    becomes(
        r#"%a = "arith.cmpf"(%c, %c) {fastmath = #arith.fastmath<none>, predicate = 4 : i64} : (f32, f32) -> (i1)"#,
        r#"%a = "arith.constant"() <{value = false}> : () -> i1"#,
    );
    becomes(
        r#"%a = "complex.create"(%c, %c) : (f32, f32) -> complex<f32>"#,
        r#"%a = "complex.constant"() <{value = [2.0 : f32, 2.0 : f32]}> : () -> complex<f32>"#,
    );
    becomes(
        r#"!f = (f32) -> f32 %a = "spirv.FNegate"(%c) : !f"#,
        r#"!f = (f32) -> f32 %a = "spirv.Constant"() <{value = -2.0 : f32}> : () -> f32"#,
    );
}

#[test]
fn layout_is_free_and_is_kept() {
    becomes(
        "%a = arith.negf %c : f32 %b=arith.mulf %a,%c:f32 loc(#here)\r\n",
        "%a = arith.constant -2.0 : f32 %b=arith.constant -4.0 : f32 loc(#here)\r\n",
    );
    becomes("%a =\n  arith.addf\n  %c,\n  %c\n  : f32\nreturn", "%a =\n  arith.constant 4.0 : f32\nreturn");
    becomes(
        "%a = arith.addf %c, // left }\r\n  %c // \"right\r\n  : f32 // sum",
        "%a = // left }\r\n  // \"right\r\n  arith.constant 4.0 : f32 // sum",
    );
    becomes("!t = f32\n%a = arith.negf %c : !t", "!t = f32\n%a = arith.constant -2.0 : !t");
    assert_eq!(
        fold(&format!("\u{FEFF}{TWO}%a = math.absf %c : f32")),
        format!("\u{FEFF}{TWO}{}", TWO.trim().replace("%c", "%a"))
    );
}

#[test]
fn two_results_become_two_constants_if_each_has_a_name() {
    let zero = "%z = arith.constant 0.0 : f16\r\n";
    assert_eq!(
        fold(&format!("{zero}  %s, %t = math.sincos %z : f16 loc(#a)")),
        format!("{zero}  %s = arith.constant 0.0 : f16 loc(#a)\r\n  %t = arith.constant 1.0 : f16 loc(#a)")
    );
    let group = format!("{zero}%r:2 = math.sincos %z : f16\n");
    stays(&group, DeclinedKind::Unsupported, "share one name");
    assert_eq!(fold(&format!("{group}%n = arith.negf %r#1 : f16")), format!("{group}%n = arith.constant -1.0 : f16"));
}

#[test]
fn what_only_looks_like_an_operation_stays() {
    for text in [
        "// %a = arith.negf %c : f32 {",
        r#""test.op"() {text = "\" %a = arith.negf %c : f32 }"} : () -> ()"#,
        "test.op #test.body<%a = arith.negf %c : f32> !test.url<http://host/{a}>",
        "test.op (%a = arith.negf %c : f32)",
        "%a = negf %c : f32 %b = my.arith.negf %c : f32 %d = arith.negf2 %c : f32",
        "test.range [0, 1) affine_set<(i) : (i >= 0)> é % ^ @ # !",
        "!t = memref<1xf32>\nmemref.global @g : !t = dense<1.0>\ntest.global @h -> !t = 1",
        "#map = affine_map<(i) -> (i * 2)>\n!t = memref<2xf32, #map, 3>\n!u = memref<2xf32, #map>",
        "%v = arith.constant dense<[1.0, 1.0]> : vector<[2]xf32>",
        "{-# dialect_resources: { builtin: { blob: \"0x04000000\" } } #-}",
        "",
    ] {
        becomes(text, text);
    }
    assert_eq!(fold(""), "");
}

#[test]
fn an_ambiguity_leaves_the_operation() {
    use DeclinedKind::{Mismatch, NoValue, NotConstant, Unsupported};
    for (text, kind, reason) in [
        ("%a = arith.addf %c, %x : f32", NotConstant, "%x is not a constant"),
        ("%a = arith.negf %c#1 : f32", NotConstant, "%c"),
        ("%a = arith.negf %c : f64", Mismatch, "%c is defined with another type"),
        ("%a = arith.negf %c {denormal = #arith.denormal<preserve_sign>} : f32", Unsupported, "attribute denormal"),
        ("%a = spirv.FConvert %c {fp_rounding_mode = #spirv.fp_rounding_mode<RTO>} : f32 to f16", Unsupported, "fp_"),
        ("%a = arith.truncf %c upward {roundingmode = 1 : i32} : f32 to f16", Unsupported, "roundingmode"),
        ("%a = arith.truncf %c {roundingmode = 5 : i32} : f32 to f16", Unsupported, "roundingmode"),
        ("%a = arith.negf %c fastmath<novel> : f32", Unsupported, "attribute fastmath"),
        ("%a = arith.negf %c flush : f32", Unsupported, "attribute flush"),
        ("%a = arith.negf %c : f32 to f32", Unsupported, "syntax"),
        ("%a, %b = arith.negf %c : f32", Unsupported, "syntax"),
        ("%a = arith.fptosi %c : f32 to i2", NoValue, "out of range"),
        ("%n = arith.constant 0x7FC00000 : f32 %a = arith.addf %c, %n fastmath<fast> : f32", NoValue, "nnan"),
        ("%n = arith.constant 0x7F800000 : f32 %a = arith.negf %n fastmath<nsz,ninf> : f32", NoValue, "ninf"),
        (
            "%t = arith.constant true %u = spirv.Constant 1 : ui8 %a = arith.select %t, %u, %u : ui8",
            Unsupported,
            "no constant",
        ),
    ] {
        stays(&format!("{TWO}{text}"), kind, reason);
    }
    for value in [
        "dense_resource<blob> : tensor<2xf32>",
        "sparse<[[0]], [1.5]> : tensor<2xf32>",
        "#test.value<1> : tensor<2xf32>",
        "dense<\"word\"> : tensor<2x!test.string>",
        "dense<1.0> : memref<2xf32>",
        "dense<-1.0> : tensor<2xf8E8M0FNU>",
    ] {
        stays(&format!("%c = arith.constant {value}\n%a = arith.negf %c : tensor<2xf32>"), Unsupported, "not read");
    }
}

#[test]
fn outcomes_have_positions_and_flags() {
    let text = format!("{TWO}%a = arith.mulf %c, %c : f32\n%b = math.sqrt %c : f32\n%d = arith.negf %b : f32");
    let outcomes = |folder: Folder| {
        let folded = folder.fold_text(&text).unwrap();
        assert!(folded.candidates().iter().all(|it| text[it.position()..].starts_with(it.operation())));
        folded.candidates().iter().map(|it| it.outcome().map_err(|reason| reason.kind())).collect::<Vec<_>>()
    };
    assert_eq!(outcomes(Folder::new()), [Ok(Flags::NONE), Ok(Flags::INEXACT), Ok(Flags::NONE)]);
    let exact = [Ok(Flags::NONE), Err(DeclinedKind::Inexact), Err(DeclinedKind::NotConstant)];
    assert_eq!(outcomes(Folder::new().with_exact(true)), exact);
}

#[test]
fn an_error_points_at_its_place() {
    // `|` marks the place.
    for marked in [
        "%a = arith.constant |1e3 : f32",
        "%a = arith.constant |nan : f32",
        "%a = arith.constant 1.0 : |f31",
        "%a = arith.constant |300 : i8",
        "%a = arith.constant dense<|[1.0, 2.0]> : tensor<3xf32>",
        "%a = arith.constant dense<1.0> : |tensor<?xf32>",
        "%a = \"arith.constant\"() <{value = |0x1FFFF : f16}> : () -> f16",
        "%a = complex.constant [1.0 : f32 |2.0 : f32] : complex<f32>",
        "%a = arith.negf %x : vector<4x|>",
        "%a = arith.negf %x : |!undefined",
        "!t = tensor<4|f32>",
        "#v = |1e3 : f32\n%c = arith.constant #v\n%a = arith.negf %c : f32",
        "func.func @f() |{ scf.if %x { }",
        "func.func @f() { } |}",
        "test.op |\"open\n\"",
    ] {
        // A constant is read only if a fold needs it.
        let text = marked.replace('|', "");
        let is_constant = text.starts_with("%a") && text.contains("constant");
        assert!(!is_constant || fold(&text) == text, "{marked}");
        let text = if is_constant { text + "\n%b = arith.negf %a : f32" } else { text };
        let error = Folder::new().fold_text(&text).unwrap_err();
        assert_eq!(error.position(), marked.find('|'), "{marked}: {error}");
    }
    let deep = format!("!t = {}f32{}", "tuple<".repeat(100_000), ">".repeat(100_000));
    assert_eq!(Folder::new().fold_text(&deep).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_long_literal_is_read_only_to_fold_it() {
    let list = |last: &str| format!("%c = arith.constant dense<[{}{last}]> : tensor<2001xf32>\n", "1.0, ".repeat(2000));
    let (good, bad) = (list("1.0"), list("oops"));
    stays(&format!("{bad}%a = arith.addf %c, %x : tensor<2001xf32>"), DeclinedKind::NotConstant, "%x");
    let negate = "%a = arith.negf %c : tensor<2001xf32>";
    assert_eq!(Folder::new().fold_text(&format!("{bad}{negate}")).unwrap_err().position(), bad.find("oops"));
    assert_eq!(fold(&format!("{good}{negate}")), format!("{good}%a = arith.constant dense<-1.0> : tensor<2001xf32>"));
}

#[test]
fn damaged_files_give_an_answer_or_a_placed_error() {
    let source = include_str!("forms.mlir");
    for cut in 0..source.len() {
        let (head, tail) = (&source[..cut], &source[cut + 1..]);
        for text in [head.into(), format!("{head}{tail}"), format!("{head}é{tail}")] {
            if let Err(error) = Folder::new().fold_text(&text) {
                assert!(error.position().is_some_and(|position| text.is_char_boundary(position)), "{cut}: {error}");
            }
        }
    }
}

#[test]
fn a_value_that_an_attribute_overrides_is_not_trusted() {
    let custom =
        "%c = complex.constant [1.0, 2.0] {value = [3.0, 4.0]} : complex<f64>\n%d = complex.re %c : complex<f64>\n";
    let generic =
        "%c = \"arith.constant\"() <{value = 1.0 : f32}> {value = 3.0 : f32} : () -> f32\n%d = arith.negf %c : f32\n";
    for text in [custom, generic] {
        assert_eq!(fold(text), text);
        assert!(fold(&text.replace(" {value = ", " {other = ")).contains("%d = arith.constant "));
    }
}

#[test]
fn the_operation_in_a_specialization_constant_stays() {
    let text = r#"%c = "spirv.Constant"() <{value = 2.0 : f32}> : () -> f32
%d = "spirv.SpecConstantOperation"() ({
  %e = "spirv.FConvert"(%c) : (f32) -> f16
  "spirv.mlir.yield"(%e) : (f16) -> ()
}) : () -> f16
%f = "spirv.FConvert"(%c) : (f32) -> f16
"#;
    let folded = fold(text);
    assert!(folded.contains("%e = \"spirv.FConvert\"") && folded.contains("%f = \"spirv.Constant\""), "{folded}");
}

#[test]
fn a_location_does_not_run_into_the_new_type() {
    let text = "%c = complex.constant [1.0, 2.0] : complex<f64>\n%d = complex.re %c : complex<f64>loc(unknown)\n";
    assert!(fold(text).ends_with("%d = arith.constant 1.0 : f64 loc(unknown)\n"));
}

#[test]
fn messages_do_not_expand_doubling_aliases() {
    let aliases: String = (1..19).map(|level| format!("!a{level} = tuple<!a{0}, !a{0}>\n", level - 1)).collect();
    let text = format!("!a0 = f32\n{aliases}{TWO}%d = arith.extf %c : f32 to !a18\n");
    let folded = Folder::new().fold_text(&text).unwrap();
    assert!(folded.candidates().last().unwrap().outcome().unwrap_err().to_string().len() < 300);
}

#[test]
fn attributes_that_never_end_are_an_error_at_once() {
    let error = Folder::new().fold_text(&"%c = \"arith.constant\"() <{a = ".repeat(50_000)).unwrap_err();
    assert!(error.kind() == ErrorKind::Syntax && error.to_string().contains("expected `}`"), "{error}");
}

#[test]
fn constants_nested_in_attributes_meet_the_limit_on_depth() {
    let nested = |levels| format!("{}1{}", "%c = arith.constant {a = ".repeat(levels), "} 1.0 : f32".repeat(levels));
    assert!(Folder::new().fold_text(&nested(200)).is_ok());
    assert_eq!(Folder::new().fold_text(&nested(50_000)).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn what_an_execution_mode_could_change_stays() {
    let body = "%one = spirv.Constant 1.0 : f32 %bit = spirv.Constant 0x33C00000 : f32
%tiny = spirv.Constant 0x00800000 : f32 %half = spirv.Constant 0.5 : f32
%rounds = spirv.FAdd %one, %bit : f32
%subnormal = spirv.FMul %tiny, %half : f32
%exact = spirv.FAdd %one, %half : f32
%other = arith.addf %one, %bit : f32\n";
    let generic = r#"() <{execution_mode = #spirv.execution_mode<RoundingModeRTZ>, fn = @f, values = [32 : i32]}>"#;
    for (modes, folds) in [
        (r#"spirv.ExecutionMode @f "RoundingModeRTZ", 32"#.into(), [false, true, true, true]),
        (format!(r#""spirv.ExecutionMode"{generic} : () -> ()"#), [false, true, true, true]),
        (r#"spirv.Return spirv.ExecutionMode @"a b" "DenormFlushToZero", 32"#.into(), [true, false, true, true]),
        (r#"spirv.ExecutionMode @f "RoundingModeRTPINTEL", 32"#.into(), [false, false, false, true]),
        (r#"spirv.ExecutionMode @f "RoundingModeRTZ", 16"#.into(), [true; 4]),
        (r#"spirv.ExecutionMode @f "LocalSize", 32, 1, 1"#.into(), [true; 4]),
    ] {
        let text = format!("{body}{modes}");
        let folded = Folder::new().fold_text(&text).unwrap();
        assert_eq!(folded.candidates().iter().map(|it| it.outcome().is_ok()).collect::<Vec<_>>(), folds, "{modes}");
    }
}
