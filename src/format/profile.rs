//! Others' conventions as data, which the build script makes from the files in `profiles/`.

use alloc::format;
use alloc::string::ToString;
use alloc::vec::Vec;
use core::fmt;
use core::str::FromStr;

use super::arithmetic::{AllowedNans, Arithmetic, InvalidInteger, InvalidProduct, Propagation};
use super::conventions::{Conventions, MissingNan, NanFraction, NanSign, Unsigned};
use super::p3109::Parameters;
use super::{Format, Overflow, Round, Tininess};
use crate::error::{Error, ErrorKind, Result};
use crate::keyword::find;

/// Someone else's conventions, to the bit: the casts of one version of a library, or every operation of an
/// instruction set or a standard. See [`Context::like`](crate::Context::like).
///
/// A library has a versioned name and a bare alias. No name ever changes meaning.
///
/// ```
/// use everyfloat::{Format, Profile};
///
/// let torch: Profile = "torch".parse()?;
/// assert_eq!((torch, torch.name()), (Profile::TORCH_2_16, "torch-2.16"));
/// assert!(torch.has_cast(Format::F32, Format::F8E5M2) && !torch.has_cast(Format::F32, Format::F6E2M3FN));
/// # Ok::<(), everyfloat::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Profile(pub(super) u8);

pub(super) struct Definition {
    pub name: &'static str,
    pub alias: Option<&'static str>,
    /// A library has none.
    pub arithmetic: Option<Arithmetic>,
    pub casts: &'static [Casts],
    pub rules: &'static [Rule],
}

/// The library casts between any two formats of `among`, and both ways between one of those and one of `and`.
pub(super) struct Casts {
    pub among: &'static [Format],
    /// Whether every format of P3109 counts as one of `among`.
    pub p3109: bool,
    pub and: &'static [Format],
}

impl Casts {
    const EMPTY: Self = Self { among: &[], p3109: false, and: &[] };
}

/// Settings for the casts from any of `from` into any of `to`, where an empty list is every format.
/// A later rule overrides an earlier one, key by key.
pub(super) struct Rule {
    pub from: &'static [Format],
    pub to: &'static [Format],
    /// This and `overflow` are options of a `Context`, so they cannot depend on the source.
    pub rounding: Option<Round>,
    pub overflow: Option<Overflow>,
    pub nan_sign: Option<NanSign>,
    pub nan_fraction: Option<NanFraction>,
    pub missing_nan: Option<MissingNan>,
    pub unsigned: Option<Unsigned>,
    pub keeps_subnormal_inputs: Option<bool>,
    pub keeps_subnormal_results: Option<bool>,
    pub quiet_infinities: Option<bool>,
    pub quiet_nans: Option<bool>,
    pub positive_overflow_nans: Option<bool>,
}

impl Rule {
    const EMPTY: Self = Self {
        from: &[],
        to: &[],
        rounding: None,
        overflow: None,
        nan_sign: None,
        nan_fraction: None,
        missing_nan: None,
        unsigned: None,
        keeps_subnormal_inputs: None,
        keeps_subnormal_results: None,
        quiet_infinities: None,
        quiet_nans: None,
        positive_overflow_nans: None,
    };
}

include!(concat!(env!("OUT_DIR"), "/profiles.rs"));

const fn contains(mut formats: &[Format], wanted: Format) -> bool {
    while let [first, rest @ ..] = formats {
        if first.equals(wanted) {
            return true;
        }
        formats = rest;
    }
    false
}

#[cfg(all(feature = "toml", feature = "std"))]
pub(super) const MOST_FILES: usize = 200;

/// The definitions from users' files, in the order of their reading. Each place is written once.
#[cfg(all(feature = "toml", feature = "std"))]
pub(super) static mut FROM_FILES: [Option<&Definition>; MOST_FILES] = [None; MOST_FILES];

const fn or<T: Copy>(setting: Option<T>, otherwise: T) -> T {
    if let Some(setting) = setting { setting } else { otherwise }
}

impl Profile {
    /// The position in `ALL`, which those from files follow.
    pub(crate) const fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) const fn with_index(index: u8) -> Self {
        Self(index)
    }

    #[inline]
    const fn definition(self) -> &'static Definition {
        #[cfg(all(feature = "toml", feature = "std"))]
        if let Some(place) = self.index().checked_sub(DEFINITIONS.len()) {
            // SAFETY: the profile with this place was made after the one write to it.
            #[allow(unsafe_code, reason = "a `const fn` can take no lock")]
            return unsafe { FROM_FILES[place] }.expect("a profile has a definition");
        }
        &DEFINITIONS[self.index()]
    }

    /// The versioned name, which `Display` writes.
    pub const fn name(self) -> &'static str {
        self.definition().name
    }

    /// The library's bare name, if this is the version that it stands for.
    pub const fn alias(self) -> Option<&'static str> {
        self.definition().alias
    }

    /// Whether it applies to every operation, as that of an instruction set does. A library's has casts alone.
    pub const fn has_arithmetic(self) -> bool {
        self.definition().arithmetic.is_some()
    }

    pub(crate) const fn arithmetic(self) -> &'static Arithmetic {
        if let Some(arithmetic) = &self.definition().arithmetic { arithmetic } else { &Arithmetic::STANDARD }
    }

    /// Whether the library converts from `source` to `target`.
    pub fn has_cast(self, source: Format, target: Format) -> bool {
        // A file that lists no casts has them all.
        self.definition().casts.is_empty()
            || self.definition().casts.iter().any(|Casts { among, p3109, and }| {
                let is_among = |format| among.contains(&format) || *p3109 && Parameters::of(format).is_some();
                let has = |format| and.contains(&format) || is_among(format);
                has(source) && has(target) && (source == target || is_among(source) || is_among(target))
            })
    }

    /// An error that lists what the library has, if it lacks this cast.
    pub(crate) fn check(self, source: Format, target: Format) -> Result<()> {
        if self.has_cast(source, target) {
            return Ok(());
        }
        let list = |has: &dyn Fn(Format) -> bool| {
            let family = self.definition().casts.iter().any(|it| it.p3109).then(|| "the formats of P3109".to_string());
            let names = Format::ALL.iter().filter(|&&it| has(it)).map(Format::to_string);
            names.chain(family).collect::<Vec<_>>().join(", ")
        };
        let message = if self.has_cast(target, target) {
            format!("{self} has no cast from {source} to {target}, only from {}", list(&|it| self.has_cast(it, target)))
        } else {
            format!("{self} has no cast to {target}, only to {}", list(&|it| self.has_cast(it, it)))
        };
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    /// How the library rounds and overflows in a cast, and its other conventions.
    pub(crate) const fn settings(self, source: Format, target: Format) -> (Round, Overflow, Conventions) {
        let (mut rounding, mut overflow, mut conventions) = (Round::NearestEven, Overflow::Ieee, Conventions::STANDARD);
        let mut rules = self.definition().rules;
        while let [rule, rest @ ..] = rules {
            if (rule.from.is_empty() || contains(rule.from, source))
                && (rule.to.is_empty() || contains(rule.to, target))
            {
                (rounding, overflow) = (or(rule.rounding, rounding), or(rule.overflow, overflow));
                conventions = Conventions {
                    nan_sign: or(rule.nan_sign, conventions.nan_sign),
                    nan_fraction: or(rule.nan_fraction, conventions.nan_fraction),
                    missing_nan: or(rule.missing_nan, conventions.missing_nan),
                    unsigned: or(rule.unsigned, conventions.unsigned),
                    keeps_subnormal_inputs: or(rule.keeps_subnormal_inputs, conventions.keeps_subnormal_inputs),
                    keeps_subnormal_results: or(rule.keeps_subnormal_results, conventions.keeps_subnormal_results),
                    quiet_infinities: or(rule.quiet_infinities, conventions.quiet_infinities),
                    quiet_nans: or(rule.quiet_nans, conventions.quiet_nans),
                    positive_overflow_nans: or(rule.positive_overflow_nans, conventions.positive_overflow_nans),
                };
            }
            rules = rest;
        }
        (rounding, overflow, conventions)
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Profile({self})")
    }
}

/// Reads a name or an alias, in any letter case.
impl FromStr for Profile {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        #[cfg(feature = "math")]
        if let Some(unit) = super::Unit::ALL.iter().find(|unit| unit.name().eq_ignore_ascii_case(text)) {
            return Err(unit.has_only_dot());
        }
        let spellings =
            |&profile: &Self| profile.alias().into_iter().chain([profile.name()]).map(move |it| (it, profile));
        let choices: Vec<_> = Self::ALL.iter().flat_map(spellings).collect();
        find("profile", text, &choices, |(spelling, _)| spelling).map(|(_, profile)| profile)
    }
}
