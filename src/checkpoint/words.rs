//! Names and messages as text.

use crate::message::Message;

pub(super) fn texts(messages: &[Message]) -> Vec<String> {
    messages.iter().map(Message::to_string).collect()
}

/// Names the first of `names` and counts the rest, as in `'a.weight' and 2 more`.
pub(super) fn some_of<'a>(mut names: impl Iterator<Item = &'a str>) -> Option<String> {
    let first = names.next()?;
    Some(match names.count() {
        0 => format!("'{first}'"),
        more => format!("'{first}' and {more} more"),
    })
}

/// Whether `word` is one of `words`, in any case.
pub(super) fn is_listed(words: &[String], word: &str) -> bool {
    words.iter().any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Whether one of `words`, which are in lower case, is a piece of `name`.
pub(super) fn has_any(name: &str, words: &[String]) -> bool {
    let name = name.to_ascii_lowercase();
    words.iter().any(|word| name.contains(word))
}
