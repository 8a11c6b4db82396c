//! Which definition a name means.

use everyfloat::DeclinedKind::NotConstant;

use crate::text::{TWO, fold, stays};

const USE: &str = "%n = arith.negf %c : f32";

/// Checks that each `USE` in `text` finds the next of `values` in `%c`, or no constant.
#[track_caller]
fn finds(text: &str, values: &[Option<u32>]) {
    assert_eq!(text.matches("USE").count(), values.len());
    let expected = values.iter().fold(text.to_owned(), |text, value| {
        text.replacen("USE", &value.map_or(USE.into(), |value| format!("%n = arith.constant -{value}.0 : f32")), 1)
    });
    let spelt = |text: &str| text.replace("TWO", TWO).replace("THREE", &TWO.replace("2.0", "3.0")).replace("USE", USE);
    assert_eq!(fold(&spelt(text)), spelt(&expected));
}

#[test]
fn a_definition_holds_in_its_region_and_those_within() {
    finds("TWO test.a { test.b { USE } }", &[Some(2)]);
    finds("test.a { TWO USE }\ntest.a { THREE USE }\ntest.a { USE }", &[Some(2), Some(3), None]);
    finds("scf.if %b { TWO } else { USE }", &[None]);
    finds("test.a { THREE USE }\nTWO USE", &[Some(3), Some(2)]);
    finds("TWO test.isolated { THREE USE } USE", &[Some(3), Some(2)]);
}

#[test]
fn a_use_may_come_first() {
    finds("func.func @f() {\ncf.br ^b\n^a:\nUSE\nreturn\n^b:\nTHREE cf.br ^a\n}", &[Some(3)]);
    finds("test.graph { test.a { USE }\nTHREE }", &[Some(3)]);
    finds("TWO test.isolated { USE\nTHREE }", &[Some(3)]);
    finds("TWO test.isolated { USE\n%c = test.value : f32 }", &[None]);
    finds("TWO test.isolated { USE\n^later(%c: f32):\ntest.end }", &[None]);
    stays("%a = arith.negf %b : f32\n%b = arith.negf %a : f32", NotConstant, "%a");
    stays("%a = arith.negf %a : f32", NotConstant, "%a");
}

#[test]
fn an_argument_hides_a_constant_however_it_is_declared() {
    for header in [
        "func.func @f(%c: f32)",
        "func.func @f(%a: i1 {test.note = 1}, %c: f32 loc(\"x\"))\n    attributes {test.a, test.b = {}}",
        "test.loop %c = 0 to 4",
        "%r = test.loop %i = %lo to %hi iter_args(%a = %x, %c = %y) -> f32",
        "test.loop (%i, %c) in (4, 4)",
        "test.loop %i, %c = test.range",
        "test.isolated %c",
        "test.private(%x -> %c : f32)",
        "test.op {%c : f32}",
        "test.op (%c: f32)\n  test.keyword",
        "test.op (%c: f32)\n  %i = test.kind",
        "test.op %c { test.first\n} then",
        "bare %c",
    ] {
        for separator in ["\n", " "] {
            stays(&format!("{}{separator}{header} {{\n{USE}\n}}", TWO.trim()), NotConstant, "%c");
        }
        finds(&format!("TWO{header} {{\ntest.inner {{ USE }}\n}}\nUSE"), &[None, Some(2)]);
    }
    finds("TWO \"test.op\"() ({ ^entry(%a: tuple<f32, i1> loc(\"a\"), %c: f32): USE }) : () -> ()", &[None]);
}

#[test]
fn another_operations_result_hides_a_constant() {
    for definition in ["%c = test.value", "%c = call @f()", "%c:2 = \"test.pair\"()", "%a, %c, %b:2 = test.many"] {
        finds(&format!("TWO test.isolated {{\n{definition}\nUSE }}"), &[None]);
        finds(&format!("TWO test.isolated {{ test.first {definition} USE }}"), &[None]);
    }
    finds("TWO THREE USE", &[None]);
}

#[test]
fn plain_uses_shadow_nothing() {
    finds("TWO%r = scf.for %i = %lo to %hi step %one iter_args(%a = %c) -> f32 {\nUSE\n}", &[Some(2)]);
    finds("TWOmemref.store %c, %m[] : memref<f32>\nscf.if %b {\nUSE\n}", &[Some(2)]);
    finds("TWO%r = \"test.op\"(%c) ({\nUSE\n}) : (f32) -> f32", &[Some(2)]);
    finds("test.a {\nTWOcf.br ^next(%c : f32)\n^next(%a: f32):\nUSE\n}", &[Some(2)]);
    finds("test.a {\nTWOllvm.invoke @f() to ^a unwind ^b(%c : f32) : () -> ()\n^a:\nUSE\n}", &[Some(2)]);
    finds("scf.for %c = %lo to %hi step %one {\ntest.end\n}\nTWO USE", &[Some(2)]);
}

#[test]
fn a_split_marker_at_the_top_level_starts_afresh() {
    finds("TWO USE\n// -----\nTHREE USE\r\n// -----\r\nUSE", &[Some(2), Some(3), None]);
    finds("test.a {\nTWO// -----\nUSE\n// -----\n}", &[Some(2)]);
    finds("TWO// ---------- a banner\nUSE", &[Some(2)]);

    let part = |ty: &str, rest: &str| format!("!t = {ty}\n#v = 1.0 : !t\n%c = arith.constant #v\n%a = {rest} : !t\n");
    for marker in ["// -----\n", "// ----- with a title\n"] {
        let file = |rest| [part("f16", rest), part("f64", rest)].join(marker);
        assert_eq!(fold(&file("arith.negf %c")), file("arith.constant -1.0"));
    }
}

#[test]
fn long_chains_and_deep_regions_need_no_stack() {
    const COUNT: usize = 50_000;
    let step = |index: usize| format!("%{} = arith.addf %{index}, %c : f32\n", index + 1);
    let (start, last) = ("%0 = arith.constant 0.0 : f32\n", format!("%{COUNT} = arith.constant {}.0 : f32", 2 * COUNT));
    let backwards: String = (0..COUNT).rev().map(step).collect();
    assert!(fold(&format!("{backwards}{start}{TWO}")).starts_with(&last));
    let nested: String = (0..COUNT).map(|index| format!("test.a {{ {}", step(index))).collect();
    assert!(fold(&format!("{TWO}{start}{nested}{}", "}".repeat(COUNT))).contains(&last));
}
