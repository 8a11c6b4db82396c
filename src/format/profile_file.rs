//! Profiles from users' files. A context has room only for a profile's number, so each is kept for the life of the process.

#![allow(unsafe_code, reason = "a `const fn` reads the definitions, and so can take no lock")]

use std::sync::{Mutex, PoisonError};

use serde::Deserialize;

use super::arithmetic::Arithmetic;
use super::conventions::{MissingNan, NanFraction, NanSign, Unsigned};
use super::file::{Word, from_toml};
use super::profile::{Casts, Definition, FROM_FILES, MOST_FILES, Rule};
use super::{Format, NamedFormat, Overflow, Profile, Round};
use crate::error::{Error, ErrorKind, Result};

/// The text of each file so far. Whoever holds the lock may fill the next place among the definitions.
static TEXTS: Mutex<Vec<String>> = Mutex::new(Vec::new());

type Formats = Vec<Word<NamedFormat>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: Option<String>,
    #[serde(rename = "alias")]
    _alias: Option<String>,
    arithmetic: Option<Arithmetic>,
    #[serde(default)]
    casts: Vec<CastsTable>,
    #[serde(default)]
    rules: Vec<RuleTable>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct CastsTable {
    among: Formats,
    p3109: bool,
    and: Formats,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RuleTable {
    from: Formats,
    to: Formats,
    rounding: Option<Word<Round>>,
    overflow: Option<Word<Overflow>>,
    nan_sign: Option<NanSign>,
    nan_fraction: Option<NanFraction>,
    missing_nan: Option<MissingNan>,
    unsigned: Option<Unsigned>,
    keeps_subnormal_inputs: Option<bool>,
    keeps_subnormal_results: Option<bool>,
    quiet_infinities: Option<bool>,
    quiet_nans: Option<bool>,
    positive_overflow_nans: Option<bool>,
}

fn kept(formats: &Formats) -> &'static [Format] {
    Vec::from_iter(formats.iter().map(|it| it.0.format())).leak()
}

impl RuleTable {
    fn kept(&self) -> Rule {
        Rule {
            from: kept(&self.from),
            to: kept(&self.to),
            rounding: self.rounding.map(|it| it.0),
            overflow: self.overflow.map(|it| it.0),
            nan_sign: self.nan_sign,
            nan_fraction: self.nan_fraction,
            missing_nan: self.missing_nan,
            unsigned: self.unsigned,
            keeps_subnormal_inputs: self.keeps_subnormal_inputs,
            keeps_subnormal_results: self.keeps_subnormal_results,
            quiet_infinities: self.quiet_infinities,
            quiet_nans: self.quiet_nans,
            positive_overflow_nans: self.positive_overflow_nans,
        }
    }
}

impl File {
    fn contradiction(&self) -> Option<&'static str> {
        let depends = |it: &RuleTable| !it.from.is_empty() && (it.rounding.is_some() || it.overflow.is_some());
        let is_unprintable = |name: &String| name.is_empty() || name.contains(char::is_control);
        let checks = [
            (self.name.as_ref().is_some_and(is_unprintable), "`name` must not be empty or hold control characters"),
            (self.rules.iter().any(depends), "`rounding` and `overflow` cannot depend on `from`"),
            (
                self.casts.iter().any(|it| it.among.is_empty() && !it.p3109),
                "a table of `casts` has no format `among` it",
            ),
            (self.arithmetic.is_none() && self.rules.is_empty(), "it has neither `arithmetic` nor `rules`"),
        ];
        checks.into_iter().find_map(|(holds, message)| holds.then_some(message))
    }
}

impl Profile {
    /// Reads a design's own conventions, in the form of the built-in profiles. One text always gives one profile.
    ///
    /// # Errors
    ///
    /// For an unknown key or a contradiction, or after 200 different texts in one process.
    ///
    /// ```
    /// use everyfloat::{Context, Float, Format, Profile};
    ///
    /// let profile = Profile::from_toml("[arithmetic]\nnegative_default_nan = true")?;
    /// assert_eq!(Context::like(profile, Format::F16)?.sqrt(Float::from(-1.0_f32)).value.to_bits(), 0xFE00);
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn from_toml(text: &str) -> Result<Self> {
        let invalid = |cause: &str| Error::new(ErrorKind::InvalidFormat, format!("invalid profile file: {cause}"));
        let mut texts = TEXTS.lock().unwrap_or_else(PoisonError::into_inner);
        let place = texts.iter().position(|known| known == text).unwrap_or(texts.len());
        if place == MOST_FILES {
            return Err(Error::new(ErrorKind::Limit, format!("a process can read at most {MOST_FILES} profile files")));
        } else if place == texts.len() {
            let file: File = from_toml(text).map_err(|cause| invalid(&cause))?;
            file.contradiction().map_or(Ok(()), |cause| Err(invalid(cause)))?;
            let casts =
                file.casts.iter().map(|it| Casts { among: kept(&it.among), p3109: it.p3109, and: kept(&it.and) });
            let definition = Box::leak(Box::new(Definition {
                name: file.name.map_or("the profile file", |name| name.leak()),
                alias: None,
                arithmetic: file.arithmetic,
                casts: Vec::from_iter(casts).leak(),
                rules: Vec::from_iter(file.rules.iter().map(RuleTable::kept)).leak(),
            }));
            // SAFETY: the lock keeps other writers out, and no profile has this place yet, so nothing reads it.
            unsafe { FROM_FILES[place] = Some(definition) };
            texts.push(text.into());
        }
        Ok(Self((Self::ALL.len() + place) as u8))
    }
}
