//! Removing the constants that only folded operations used.

use everyfloat::Folder;

fn pruned(text: &str) -> String {
    Folder::new().with_prune(true).fold_text(text).unwrap().into_text()
}

#[test]
fn a_chain_leaves_its_end() {
    let text = "func.func @f() -> f32 {\r
  %unused = arith.constant 9.0 : f32\r
  %a = arith.constant -2.0 : f32 loc(#here)\r
  %t = arith.constant true // why\r
  %z = complex.constant [1.0 : f32, 2.0 : f32] : complex<f32>\r
  %g = \"arith.constant\"() <{value = 3.0 : f32}> : () -> f32\r
  %re = complex.re %z : complex<f32>\r
  %b = arith.select %t, %a, // the first\r
    %re : f32\r
  %c = arith.mulf %b, %g : f32\r
  return %c : f32\r
}";
    let expected = "func.func @f() -> f32 {\r
  %unused = arith.constant 9.0 : f32\r
   // why\r
  // the first\r
    \r
  %c = arith.constant -6.0 : f32\r
  return %c : f32\r
}";
    assert_eq!(pruned(text), expected);
}

#[test]
fn any_other_use_keeps_a_constant() {
    let start = "%a = arith.constant 2.0 : f32\n%b = arith.negf %a : f32\n";
    assert!(!pruned(start).contains("%a ="));
    for other in [
        "return %a : f32",
        "\"test.use\"(%a) : (f32) -> ()",
        "%c = arith.addf %a, %x : f32",
        "%c = arith.negf %a {unknown} : f32",
        "%c:2 = math.sincos %a : f32",
        "%c = call @g(%a) : (f32) -> f32",
        "cf.br ^next(%a : f32)",
        "%c = scf.for %i = %l to %u step %s iter_args(%v = %a) -> f32 { scf.yield %v : f32 }",
        "test.region {\n  test.use %a\n}",
        "test.region {\n  test.loop %a = 0\n  test.use %a\n}",
    ] {
        assert!(pruned(&format!("{start}{other}")).starts_with("%a = arith.constant 2.0"), "{other}");
    }
    // A name in another function is another value.
    let twice = format!("func.func @f() {{\n{start}}}\nfunc.func @g() {{\n{start}return %a : f32\n}}");
    assert_eq!(pruned(&twice).matches("%a = ").count(), 1);
}

#[test]
fn a_blob_goes_with_the_last_constant_that_names_it() {
    let blob = "\"0x040000000000803F\"";
    let file = |uses: &str, entries: &[&str]| {
        let entries: Vec<String> = entries.iter().map(|name| format!("{name}: {blob}")).collect();
        format!("{uses}{{-# dialect_resources: {{ builtin: {{ {} }} }} #-}}", entries.join(", "))
    };
    let used = |name: &str| {
        format!(
            "%{name} = arith.constant dense_resource<{name}> : tensor<f32>\n%n{name} = arith.negf %{name} : tensor<f32>\n"
        )
    };
    let folded = |name: &str| format!("%n{name} = arith.constant dense<-1.0> : tensor<f32>\n");
    for (gone, kept) in
        [(&["a"][..], &["b", "c"][..]), (&["b", "c"], &["a"]), (&["a", "c"], &["b"]), (&["a", "b", "c"], &[])]
    {
        let [before, after] = [used, folded].map(|spell| gone.iter().map(|name| spell(name)).collect::<String>());
        assert_eq!(pruned(&file(&before, &["a", "b", "c"])), file(&after, kept));
    }
    let other = "test.global dense_resource<a> : tensor<f32>\n";
    assert_eq!(pruned(&file(&(used("a") + other), &["a"])), file(&(folded("a") + other), &["a"]));
}

/// Without its operation, the punctuation would continue the one before.
#[test]
fn stray_punctuation_is_not_left_behind() {
    for stray in [", %x", " : f32", "\n-> f32", " loc(#here) (%x)"] {
        let text = format!("%u = test.op : f32\n%a = arith.constant 1.0 : f32{stray}\n%b = arith.negf %a : f32\n");
        let error = Folder::new().with_prune(true).fold_text(&text).unwrap_err();
        assert!(error.to_string().starts_with("expected the next operation"), "{error}");
    }
}
