//! A string of options, such as `round=down overflow=saturate exact`.

use std::ffi::c_char;
use std::num::ParseIntError;
use std::str::FromStr;

use everyfloat::unstable::request::{Like, Rounding, check_unit};
use everyfloat::{Context, Error, Format, Unit};

use crate::pointer::optional_string;
use crate::status::ef_status::{EF_MISMATCH, EF_SYNTAX, EF_UNKNOWN_NAME};
use crate::status::{Result, failure};

/// The words that have not been taken yet, and the names that were asked for.
pub(crate) struct Options<'a> {
    words: Vec<(&'a str, Option<&'a str>)>,
    known: Vec<&'static str>,
}

/// Has `read` take the options that it knows. Any other is an error.
pub(crate) unsafe fn read_options<T>(
    options: *const c_char,
    read: impl FnOnce(&mut Options) -> Result<T>,
) -> Result<T> {
    // SAFETY: this function has the contract of `optional_string`.
    let words = unsafe { optional_string(options, "options") }?.split_ascii_whitespace();
    let words = words.map(|word| word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value))));
    let mut options = Options { words: words.collect(), known: Vec::new() };
    let taken = read(&mut options)?;
    match options.words.first() {
        None => Ok(taken),
        Some((name, _)) if options.known.contains(name) => Err(failure(EF_MISMATCH, format!("{name} is given twice"))),
        Some((name, _)) => {
            Err(failure(EF_UNKNOWN_NAME, format!("unknown option {name:?}: choose from {}", options.known.join(", "))))
        }
    }
}

impl<'a> Options<'a> {
    fn take(&mut self, name: &'static str) -> Option<Option<&'a str>> {
        self.known.push(name);
        let place = self.words.iter().position(|&(word, _)| word == name)?;
        Some(self.words.remove(place).1)
    }

    /// An option that is on or off.
    pub(crate) fn switch(&mut self, name: &'static str) -> Result<bool> {
        match self.take(name) {
            Some(Some(_)) => Err(failure(EF_SYNTAX, format!("{name} takes no value"))),
            given => Ok(given.is_some()),
        }
    }

    /// An option whose value `parse` reads.
    pub(crate) fn value<T>(&mut self, name: &'static str, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        let Some(value) = self.take(name) else { return Ok(None) };
        let value = value.ok_or_else(|| failure(EF_SYNTAX, format!("{name} needs a value, as in {name}=...")))?;
        parse(value).map(Some).map_err(|failure| failure.within(name))
    }

    /// An option whose value is a name.
    pub(crate) fn word<T: FromStr<Err = Error>>(&mut self, name: &'static str) -> Result<Option<T>> {
        self.value(name, |value| Ok(value.parse()?))
    }

    pub(crate) fn number<T: FromStr<Err = ParseIntError>>(&mut self, name: &'static str) -> Result<Option<T>> {
        self.value(name, number)
    }

    pub(crate) fn real(&mut self, name: &'static str) -> Result<Option<f64>> {
        self.value(name, |text| Ok(Context::new(Format::F64).parse(text)?.value.to_f64()))
    }

    /// Numbers with commas between them, or none.
    pub(crate) fn numbers<T: FromStr<Err = ParseIntError>>(&mut self, name: &'static str) -> Result<Option<Vec<T>>> {
        self.value(name, |list| list.split_terminator(',').map(number).collect())
    }

    /// How to round an array, apart from the seed.
    pub(crate) fn rounding(&mut self) -> Result<Rounding> {
        let like = self.value("like", |name| Ok(name.parse::<Like>()?.profile()?))?;
        Ok(Rounding { like, ..self.modes()? })
    }

    fn modes(&mut self) -> Result<Rounding> {
        Ok(Rounding {
            round: self.word("round")?,
            overflow: self.word("overflow")?,
            subnormals: self.word("subnormals")?,
            tininess: self.word("tininess")?,
            ..Rounding::default()
        })
    }

    /// How to round one value, and the matrix unit if `like` names one.
    pub(crate) fn scalar_rounding(&mut self) -> Result<(Rounding, Option<Unit>)> {
        let (like, unit) = Like::split(self.word("like")?);
        let rounding = Rounding { like, ..self.modes()? };
        unit.iter().try_for_each(|unit| check_unit(unit, rounding))?;
        Ok((rounding, unit))
    }
}

/// The seed, if rounding is stochastic. It must then be given.
pub(crate) fn seed_of(rounding: Rounding) -> Result<Option<u64>> {
    match rounding.stochastic()? {
        Some(_) if rounding.seed.is_none() => {
            Err(failure(EF_MISMATCH, "round=stochastic needs seed=: one seed draws the same bits at each index"))
        }
        seed => Ok(seed),
    }
}

pub(crate) fn number<T: FromStr<Err = ParseIntError>>(text: &str) -> Result<T> {
    text.parse().map_err(|error| failure(EF_SYNTAX, format!("cannot read {text:?} as a number: {error}")))
}
