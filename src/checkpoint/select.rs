//! Choosing tensors by name.

use super::failure::{FileError, Result};
use crate::error::ErrorKind;
use crate::message::{Mention, Message};

/// The tensors that match any `include` glob, or all if there is none, less those that match an
/// `exclude` glob. A glob matches the whole name, and `*` crosses dots and slashes.
///
/// ```
/// use everyfloat::checkpoint::Selection;
///
/// let selection = Selection::default().include(["*.{q,k,v}_proj.weight"])?.exclude(["layers.0.*"])?;
/// assert!(selection.contains("layers.1.q_proj.weight") && !selection.contains("layers.0.q_proj.weight"));
/// # Ok::<(), everyfloat::checkpoint::FileError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Selection {
    include: Vec<Glob>,
    exclude: Vec<Glob>,
}

impl Selection {
    /// Adds globs of tensors to take. A malformed one is an error.
    pub fn include(mut self, globs: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        globs.into_iter().try_for_each(|glob| Glob::new(glob.as_ref()).map(|glob| self.include.push(glob)))?;
        Ok(self)
    }

    /// Adds globs of tensors to leave out. A malformed one is an error.
    pub fn exclude(mut self, globs: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        globs.into_iter().try_for_each(|glob| Glob::new(glob.as_ref()).map(|glob| self.exclude.push(glob)))?;
        Ok(self)
    }

    /// Whether there are no globs at all.
    pub(super) fn is_everything(&self) -> bool {
        self.include.is_empty() && self.exclude.is_empty()
    }

    /// Whether there is an `include` glob.
    pub(super) fn has_includes(&self) -> bool {
        !self.include.is_empty()
    }

    /// Whether the tensor `name` is selected.
    pub fn contains(&self, name: &str) -> bool {
        let any = |globs: &[Glob]| globs.iter().any(|glob| glob.matches(name));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }

    /// Returns a warning for each glob that matches none of `names`. If no `include` glob matches,
    /// there is nothing to do, and that is an error.
    pub(super) fn check(&self, names: &[&str]) -> Result<Vec<Message>> {
        let unmatched = |option, globs: &[Glob]| -> Vec<Message> {
            let idle = globs.iter().filter(|glob| !names.iter().any(|name| glob.matches(name)));
            idle.map(|glob| Mention::Option(option) + explain(&glob.pattern, names)).collect()
        };
        let mut warnings = unmatched("include", &self.include);
        if !warnings.is_empty() && warnings.len() == self.include.len() {
            return Err(FileError::new(ErrorKind::UnknownName, warnings.remove(0)));
        }
        warnings.extend(unmatched("exclude", &self.exclude));
        Ok(warnings)
    }
}

/// Ends a message about a tensor with the advice to exclude it.
pub(super) fn leave_out(why: String) -> Message {
    Message::from(why + " leave it out with ") + Mention::Option("exclude")
}

fn explain(pattern: &str, names: &[&str]) -> String {
    let core = pattern.trim_matches('*');
    let hint = match names.first() {
        _ if names.iter().any(|name| name.contains(core)) => {
            format!("; a glob must match the whole name, so try '*{core}*'")
        }
        Some(name) => format!("; the names look like '{name}'"),
        None => String::new(),
    };
    format!(" '{pattern}' matches no tensor{hint}")
}

#[derive(Clone, Debug)]
struct Glob {
    pattern: String,
    /// The pattern in fast-glob's syntax, which is made for paths.
    translated: Vec<u8>,
}

impl Glob {
    fn new(pattern: &str) -> Result<Self> {
        let bad =
            |why: &dyn std::fmt::Display| FileError::new(ErrorKind::Syntax, format!("bad glob '{pattern}': {why}"));
        let (mut translated, mut rest, mut depth) = (String::new(), pattern, 0);
        while let Some(first) = rest.chars().next() {
            let starts_part =
                translated.is_empty() || translated.ends_with('/') || depth > 0 && translated.ends_with(['{', ',']);
            let (len, replacement) = match first {
                '*' if starts_part && rest.starts_with("**/") => (3, "{,*/}".into()),
                // There a leading `!` negates, and `\n` is a line end.
                '!' => (1, r"\!".into()),
                '\\' if rest[1..].starts_with(|c: char| c.is_ascii_alphabetic()) => (1, String::new()),
                '\\' => {
                    let len = rest.chars().take(2).map(char::len_utf8).sum();
                    (len, rest[..len].into())
                }
                '[' => {
                    // The first member may be `]`, and a backslash is a member like any other.
                    let start = if rest[1..].starts_with(['!', '^']) { 2 } else { 1 };
                    let end = rest.bytes().skip(start + 1).position(|byte| byte == b']').map(|at| at + start + 2);
                    let class = &rest[..end.unwrap_or(rest.len())];
                    let members = Vec::from_iter(class[start..].trim_end_matches(']').chars());
                    if members.windows(3).any(|range| range[1] == '-' && range[0] > range[2]) {
                        return Err(bad(&"a range runs backwards"));
                    }
                    (class.len(), class.replace('\\', r"\\"))
                }
                '}' if depth == 0 => return Err(bad(&"a '}' has no '{'")),
                _ => (first.len_utf8(), first.into()),
            };
            depth += i32::from(first == '{') - i32::from(first == '}');
            translated += &replacement;
            rest = &rest[len..];
        }
        fast_glob::validate(&translated).map_err(|error| bad(&error))?;
        Ok(Self { pattern: pattern.into(), translated: without_separators(&translated) })
    }

    fn matches(&self, name: &str) -> bool {
        fast_glob::glob_match(&self.translated, without_separators(name))
    }
}

/// Swaps each slash for a byte that UTF-8 lacks, so that wildcards cross it.
fn without_separators(text: &str) -> Vec<u8> {
    text.bytes().map(|byte| if byte == b'/' { 0xFF } else { byte }).collect()
}
