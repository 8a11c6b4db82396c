//! The text of errors, warnings and advice, in which options are data that each front end spells its own way.

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use alloc::{format, vec};
use core::fmt::{self, Display};
use core::ops::Add;

/// A part of the user's interface that a [`Message`] refers to, by the command's name for it, without the dashes.
///
/// It displays as the command spells it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mention {
    /// An option that takes a value: `--from`.
    Option(&'static str),
    /// An option and a value for it: `--store f32`.
    Value(&'static str, String),
    /// An option that is on or off: `--force`.
    Switch(&'static str),
    /// A subcommand: `everyfloat dequantize`.
    Command(&'static str),
}

impl Display for Mention {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Option(name) | Self::Switch(name) => write!(formatter, "--{name}"),
            Self::Value(name, glob) if glob.contains('*') => write!(formatter, "--{name} '{glob}'"),
            Self::Value(name, value) => write!(formatter, "--{name} {value}"),
            Self::Command(name) => write!(formatter, "`everyfloat {name}`"),
        }
    }
}

/// How a front end writes a [`Mention`]. The command's is `Mention::to_string`.
pub(crate) type Spelling = fn(&Mention) -> String;

/// A warning, a note or the text of an [`Error`](crate::Error): text and [`Mention`]s, joined with `+`. It displays as
/// the command spells it.
///
/// The two are kept apart, so that a path or a tensor's name that looks like an option is never respelt.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message(Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Piece {
    Text(String),
    Mention(Mention),
}

impl Message {
    /// The text, with each option in your program's own words.
    pub fn spell(&self, spelling: Spelling) -> String {
        let spell = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Mention(mention) => spelling(mention),
        };
        self.0.iter().map(spell).collect()
    }

    /// Whether it has `text` in it, as the command spells it.
    pub fn contains(&self, text: &str) -> bool {
        self.to_string().contains(text)
    }

    /// The same message, with its control characters spelt out.
    #[must_use]
    pub(crate) fn printable(mut self) -> Self {
        for piece in &mut self.0 {
            if let Piece::Text(text) | Piece::Mention(Mention::Value(_, text)) = piece {
                *text = printable(&text);
            }
        }
        self
    }
}

impl Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.spell(Mention::to_string))
    }
}

impl<T: Into<String>> From<T> for Message {
    fn from(text: T) -> Self {
        Self(vec![Piece::Text(text.into())])
    }
}

impl From<Mention> for Message {
    fn from(mention: Mention) -> Self {
        Self(vec![Piece::Mention(mention)])
    }
}

impl<T: Into<Self>> Add<T> for Message {
    type Output = Self;

    fn add(mut self, more: T) -> Self {
        self.0.append(&mut more.into().0);
        self
    }
}

impl<T: Into<Message>> Add<T> for Mention {
    type Output = Message;

    fn add(self, more: T) -> Message {
        Message::from(self) + more
    }
}

/// Spells out control characters, so that a name taken from a file cannot steer a terminal.
pub fn printable(text: impl Display) -> String {
    let mut shown = String::new();
    for c in text.to_string().chars() {
        let reorders_text = matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || reorders_text {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A user's text in quotes, cut short if it is long.
#[cfg(any(feature = "toml", all(feature = "std", feature = "math")))]
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(48) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// A number with commas between its thousands.
pub fn grouped(number: impl Into<u128>) -> String {
    match number.into() {
        number @ ..1000 => number.to_string(),
        number => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// As in `1 tensor` and `1,024 tensors`.
pub fn counted(count: impl Into<u128>, noun: &str) -> String {
    let count = count.into();
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_mentions_are_respelt() {
        let message = Message::from("a\x1b --from: pass ") + Mention::Value("store", "f32\n".into()) + " or run ";
        let message = (message + Mention::Command("cast")).printable();
        assert_eq!(message.to_string(), r"a\u{1b} --from: pass --store f32\n or run `everyfloat cast`");
        assert_eq!(message.spell(|_| "?".into()), r"a\u{1b} --from: pass ? or run ?");
    }
}
