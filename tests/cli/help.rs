//! `--help` and shell completions.

use crate::sandbox::Sandbox;

fn subcommands() -> Vec<String> {
    let help = Sandbox::new().ok("--help").stdout;
    let lines = help.lines().skip_while(|&line| line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names: Vec<String> = lines.map(|line| line.split_whitespace().next().unwrap().into()).collect();
    assert!(names.len() > 10, "{help}");
    names.into_iter().filter(|name| name != "help").collect()
}

#[test]
fn each_help_has_an_example() {
    for command in subcommands().into_iter().chain([String::new()]) {
        let help = Sandbox::new().ok(&format!("{command} --help")).stdout;
        let examples = help.split_once("Examples:\n").map_or("", |(_, examples)| examples);
        assert!(examples.contains(&format!("everyfloat {command}")), "{help}");
    }
}

#[test]
fn completions_offer_subcommands_and_names() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Sandbox::new().ok(&format!("completions {shell}")).stdout;
        for word in subcommands().iter().map(String::as_str).chain(["f8E4M3FN", "nvfp4", "torch-2.16", "toward-zero"]) {
            assert!(script.contains(word), "{shell} does not complete {word}");
        }
    }
    Sandbox::new().fails("completions csh", "bash");
}
