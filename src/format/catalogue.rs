//! The built-in formats, which the build script makes from the files in `formats/`.

use super::Format;

pub(super) struct Builtin {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub format: Format,
}

impl Builtin {
    pub fn spellings(&self) -> impl Iterator<Item = &'static str> {
        core::iter::once(self.name).chain(self.aliases.iter().copied())
    }
}

include!(concat!(env!("OUT_DIR"), "/catalogue.rs"));
