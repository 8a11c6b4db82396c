//! The folder of MLIR text: one pass folds all there is, and two stages give what one does.
#![no_main]

use everyfloat::{ErrorKind, Flags, FoldedText, Folder};
use everyfloat_fuzz::located;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some(folded) = located(text, Folder::new().fold_text(text)) else { return };
    let candidates = folded.candidates();
    assert!(candidates.is_sorted_by(|a, b| a.position() < b.position()));
    for candidate in candidates {
        let (name, spelt) = (candidate.operation(), text[candidate.position()..].trim_start_matches('"'));
        assert!(spelt.starts_with(name) || name == "func.call" && spelt.starts_with("call"));
        assert!(Folder::new().knows(name) || name == "func.call");
    }
    if replaced(&folded).next().is_none() {
        return assert_eq!(folded.text(), text);
    }

    let fold = |text| Folder::new().fold_text(text).unwrap_or_else(|error| panic!("{error}, in:\n{text}"));
    assert_eq!(fold(folded.text()).text(), folded.text(), "a second pass changes the text");

    let pruned = match Folder::new().with_prune(true).fold_text(text) {
        Err(error) if error.to_string().starts_with("expected the next operation") => return,
        pruned => pruned.unwrap(),
    };
    assert_eq!(replaced(&pruned).count(), replaced(&folded).count());
    // Pruning may leave a first line that is LLVM IR or SPIR-V assembly, and the text is then refused as that.
    // An unfinished operation may also come to take in the text after a pruned one, and then be in error.
    let has_unfinished =
        candidates.iter().any(|it| it.outcome().is_err_and(|why| why.to_string().starts_with("its syntax")));
    let error = Folder::new().fold_text(pruned.text()).err();
    if error.is_none_or(|error| error.kind() != ErrorKind::Unsupported && !has_unfinished) {
        assert_eq!(fold(pruned.text()).text(), pruned.text(), "a second pass changes the pruned text");
    }

    let exact = Folder::new().with_exact(true).fold_text(text).unwrap();
    assert!(replaced(&exact).all(|flags| !flags.contains(Flags::INEXACT)));
    assert_eq!(fold(exact.text()).text(), folded.text(), "it matters that the exact operations go first");
});

/// The flags of each operation that was folded.
fn replaced(folded: &FoldedText) -> impl Iterator<Item = Flags> {
    folded.candidates().iter().filter_map(|candidate| candidate.outcome().ok())
}
