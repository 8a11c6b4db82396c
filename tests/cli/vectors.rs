//! `everyfloat vectors`.

use crate::sandbox::Sandbox;

#[test]
fn a_small_format_has_every_input_in_order() {
    let printed = Sandbox::new().ok("vectors convert f4E2M1FN --to f16").stdout;
    assert!(printed.starts_with("0 0000 00\n1 3800 00\n2 3C00 00\n") && printed.ends_with("F C600 00\n"), "{printed}");
    assert_eq!(printed.lines().count(), 16);
}

#[test]
fn lines_have_the_shape_of_each_signature() {
    for (arguments, line) in [
        ("to_signed f4E2M1FN --bits 3 --round toward-zero", "B 7 01"),
        ("from_unsigned f4E2M1FN --bits 8", "03 5 00"),
        ("compare_olt f4E2M1FN", "9 1 1 00"),
        ("ilogb f4E2M1FN", "0 none 00"),
        ("frexp f4E2M1FN", "6 1 00000003 00"),
        ("complex_mul f4E2M1FN", "0 2 0 2 A 0 00"),
        ("add f4E2M1FN --inputs-only", "7 F"),
    ] {
        assert!(Sandbox::new().ok(&format!("vectors {arguments}")).stdout.lines().any(|it| it == line), "{arguments}");
    }
}

#[test]
fn count_and_seed_choose_the_cases() {
    let run = |options: &str| Sandbox::new().ok(&format!("vectors add f16 --count 50 {options}")).stdout;
    assert_eq!(run("").lines().count(), 50);
    assert_eq!(run(""), run("--seed 0"));
    assert_ne!(run(""), run("--seed 1"));
    assert!(run("").lines().map(|line| &line[..9]).eq(run("--inputs-only --round up").lines()));
}

#[test]
fn options_that_do_not_apply_are_errors() {
    let sandbox = Sandbox::new();
    sandbox.fails("vectors add f16 --bits 8", "--bits does not apply to add");
    sandbox.fails("vectors ilogb f16 --to f32", "--to does not apply to ilogb");
    sandbox.fails("vectors add f16 --like torch", "--like does not apply to add");
    sandbox.fails("vectors to_signed f16 --bits 129", "1..=128");
}
