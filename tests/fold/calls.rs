//! Calls of functions in the same file, and where a chain stops.

use everyfloat::{DeclinedKind, Folder};

use crate::text::{fold, stays};

const MAIN: &str = "func.func @main() -> f32 {
    %c = arith.constant 2.0 : f32
    %r = func.call @f0(%c) : (f32) -> f32
    return %r : f32
}";

/// Each of `depth` functions runs `body`, in which `@next` is the following one. The last doubles its argument.
fn nested(depth: usize, body: &str) -> String {
    let function = |level, body: &str| format!("func.func @f{level}(%x: f32) -> f32 {{\n{body}\nreturn %y : f32\n}}\n");
    let callers = (0..depth).map(|level| function(level, &body.replace("@next", &format!("@f{}", level + 1))));
    callers.collect::<String>() + &function(depth, "%y = arith.addf %x, %x : f32") + MAIN
}

#[test]
fn a_call_folds_through_other_calls() {
    assert!(fold(&nested(200, "%y = call @next(%x) : (f32) -> f32")).contains("%r = arith.constant 4.0 : f32"));
    // Each function is run once for each list of arguments, so these 2^100 calls are quick.
    let twice =
        "%a = call @next(%x) : (f32) -> f32 %b = call @next(%x) : (f32) -> f32 %y = arith.maximumf %a, %b : f32";
    assert!(fold(&nested(100, twice)).contains("%r = arith.constant 4.0 : f32"));
}

#[test]
fn calls_cannot_make_the_work_explode() {
    stays(&nested(1, "%y = call @f0(%x) : (f32) -> f32"), DeclinedKind::Limit, "f0");
    stays(&nested(300, "%y = call @next(%x) : (f32) -> f32"), DeclinedKind::Limit, "");
    let all_different = "%a = call @next(%x) : (f32) -> f32 %y = call @next(%a) : (f32) -> f32";
    let text = nested(60, all_different)
        .replace("f32", "f64")
        .replace("@f64", "@f32")
        .replace("%y = arith.addf %x, %x", "%one = arith.constant 1.0 : f64 %y = arith.addf %x, %one");
    stays(&text, DeclinedKind::Limit, "work");
}

#[test]
fn a_function_with_an_effect_or_no_body_stays() {
    for text in [
        nested(1, "vector.print %x : f32\n%y = arith.negf %x : f32"),
        format!("func.func private @f0(f32) -> f32\n{MAIN}"),
    ] {
        assert_eq!(fold(&text), text);
    }
}

#[test]
fn an_unknown_operation_on_constants_is_a_stop() {
    let folded = Folder::new()
        .fold_text("%c = arith.constant 2.0 : f32\n%a = my.first %c : f32\n%b = my.second %a : f32")
        .unwrap();
    assert_eq!(Vec::from_iter(folded.stops().iter().map(|it| it.operation())), ["my.first"]);
}

#[test]
fn llvm_ir_is_refused_by_name() {
    let error =
        Folder::new().fold_text("define float @f() {\n  %r = fadd float 1.0, 2.0\n  ret float %r\n}\n").unwrap_err();
    assert!(error.to_string().contains("LLVM IR"), "{error}");
}
