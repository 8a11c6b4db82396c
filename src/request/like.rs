//! What the option `like` names: a profile, or a matrix unit.

use std::path::Path;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::format::{Profile, Unit};
use crate::keyword::find;

/// Someone else's conventions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Like {
    /// Those of a library, an instruction set or a standard.
    Profile(Profile),
    /// Those of a matrix unit.
    Unit(Unit),
}

impl Like {
    /// Every name and alias.
    pub fn names() -> impl Iterator<Item = &'static str> {
        let profiles = Profile::ALL.iter().flat_map(|profile| profile.alias().into_iter().chain([profile.name()]));
        profiles.chain(Unit::ALL.iter().map(Unit::name))
    }

    /// The profile and the unit, of which at most one is there.
    pub fn split(like: Option<Self>) -> (Option<Profile>, Option<Unit>) {
        match like {
            Some(Self::Profile(profile)) => (Some(profile), None),
            Some(Self::Unit(unit)) => (None, Some(unit)),
            None => (None, None),
        }
    }

    /// The profile, for anything but dot products.
    pub fn profile(self) -> Result<Profile> {
        match self {
            Self::Profile(profile) => Ok(profile),
            Self::Unit(unit) => Err(unit.has_only_dot()),
        }
    }
}

/// The keys that tell a unit's file from a profile's.
#[cfg(feature = "toml")]
#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct UnitKeys {
    nan: Option<serde::de::IgnoredAny>,
    inputs: Option<serde::de::IgnoredAny>,
    rules: Vec<UnitKeys>,
}

/// Reads a name, or the file of a unit or of a profile at a path.
impl FromStr for Like {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        #[cfg(feature = "toml")]
        if let Some(file) = read_definition(text)? {
            // A file that is no TOML at all gets the same error from either reader.
            let keys: UnitKeys = crate::format::file::from_toml(&file).unwrap_or_default();
            let is_unit = keys.nan.is_some() || keys.rules.iter().any(|rule| rule.inputs.is_some());
            return if is_unit {
                Unit::from_toml(&file).map(Self::Unit)
            } else {
                Profile::from_toml(&file).map(Self::Profile)
            };
        }
        let name = find("profile", text, &Vec::from_iter(Self::names()), |name| name)?;
        name.parse().map(Self::Profile).or_else(|_| name.parse().map(Self::Unit))
    }
}

/// As `definition_file`, with an error that names the path.
#[cfg(feature = "toml")]
pub(super) fn read_definition(argument: &str) -> Result<Option<String>> {
    let unreadable = |error| Error::new(crate::error::ErrorKind::Io, format!("cannot read {argument}: {error}"));
    definition_file(argument).transpose().map_err(unreadable)
}

/// The text of a TOML file, if `argument` is a path and not a name.
pub fn definition_file(argument: &str) -> Option<std::io::Result<String>> {
    use std::io::{Read, read_to_string};

    /// Enough for any definition, and an end to reading a model given by mistake.
    const LONGEST_FILE: u64 = 1 << 20;
    is_path(argument).then(|| read_to_string(std::fs::File::open(argument)?.take(LONGEST_FILE)))
}

/// Whether `argument` ends in `.toml` or has a folder in it.
pub fn is_path(argument: &str) -> bool {
    let is_toml = Path::new(argument).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
    is_toml || argument.contains(std::path::is_separator)
}
