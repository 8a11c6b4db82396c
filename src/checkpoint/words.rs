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

/// Whether `word` is one of `words`, which stand between spaces, in any case.
pub(super) fn is_listed(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|listed| listed.eq_ignore_ascii_case(word))
}
