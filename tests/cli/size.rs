//! `size`.

use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn the_json_line() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.ok("size tensor<12xi79> --json").stdout,
        "{\"type\": \"tensor<12xi79>\", \"bits\": 948, \"packed_bytes\": 119, \"dense_bytes\": 120, \"layout\": null}\n"
    );
    let layout = json!({ "bits": 193, "bytes": 25, "abi_align": 4, "preferred_align": 16 });
    assert_eq!(sandbox.json("size complex<i65>")["layout"], layout);
    assert_eq!(sandbox.json("size memref<2x3xf32,strided<[8,1]>>")["span_bytes"], 44);
    assert_eq!(sandbox.json("size memref<5xi24>")["span_bytes"], 20);
    assert_eq!(sandbox.json("size memref<?xbf16>").get("span_bytes"), Some(&json!(null)));
    assert_eq!(sandbox.json(r#"size !a<"\\">"#)["type"], r#"!a<"\\">"#);
    let huge = sandbox.ok("size tensor<4294967296x4294967296xi8> --json").stdout;
    assert!(huge.contains("\"bits\": 147573952589676412928,"), "{huge}");
}

#[test]
fn the_explanation() {
    assert_eq!(
        Sandbox::new().ok("size tensor<?x1001xf6E2M3FN> --extents 3").stdout,
        "\
type      tensor<?x1001xf6E2M3FN>
elements  3,003 = 3 x 1,001
bits      18,018 = 3,003 elements x 6 bits
packed    2,253 bytes (2.20 KiB, 2.25 kB), with 6 bits of padding
dense     3,003 bytes (2.93 KiB, 3.00 kB), with 6,006 bits of padding
"
    );
}

#[test]
fn a_type_without_a_size_succeeds_with_the_reason() {
    let sandbox = Sandbox::new();
    let text = sandbox.ok("size tensor<?xf32>").stdout;
    assert!(["dynamic", "32 bits", "--extents"].iter().all(|part| text.contains(part)), "{text}");
    let report = sandbox.json("size ()->()");
    assert!(report["bits"].is_null() && report["reason"].as_str().unwrap().contains("function"), "{report}");
    let report = sandbox.json("size memref<2xf32,strided<[?]>>");
    assert!(report["bits"] == 64 && report["reason"].as_str().unwrap().contains("stride"), "{report}");
}

#[test]
fn options() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.json("size tensor<*xindex> --extents 2,3 --index-width 32")["bits"], 192);
    sandbox.fails("size tensor<?x?xf32> --extents 2", "--extents: tensor<?x?xf32> takes 2 extents, not 1");
    sandbox.fails("size index --index-width 16777216", "--index-width");
    sandbox.fails("size tensor<*xf32> --extents 9999999999999,9999999999999,9999999999999", "overflows 128 bits");
}

#[test]
fn an_error_points_at_its_place() {
    let sandbox = Sandbox::new();
    sandbox.fails("size tensor<2xfp16>", "1 | tensor<2xfp16>\n  |          ^^^^");
    sandbox.fails("size tensor<2xf32", "1 | tensor<2xf32\n  |             ^");
    sandbox.fails("size tuple<!a<\"\u{1b}[2J\">,é>", "\\u{1b}[2J");
    sandbox.fails(&format!("size {}", "tuple<".repeat(3000)), "more than 256 levels");
}
