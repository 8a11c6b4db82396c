//! The options of rounding, and the context that they ask for.

use core::str::FromStr;

use crate::bulk::check_random_bits;
use crate::emit::Program;
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Format, Overflow, Profile, Round, Tininess};
use crate::keyword;
use crate::message::Mention;
use crate::scalar::{Context, RANDOM_BITS, Subnormals};

/// A rounding mode for whole arrays, which have one more than single values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// A mode of the context.
    Fixed(Round),
    /// By random bits from a seed.
    Stochastic,
}

impl Mode {
    /// Every mode.
    pub fn all() -> impl Iterator<Item = Self> {
        Round::ALL.iter().copied().map(Self::Fixed).chain([Self::Stochastic])
    }

    /// The spelling that `FromStr` reads.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fixed(round) => round.name(),
            Self::Stochastic => "stochastic",
        }
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        keyword::find("rounding mode", text, &Vec::from_iter(Self::all()), Self::name)
    }
}

/// How a user asked to round. `None` is an option that was not given; one that was overrides the profile.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "the fields are the options of those names")]
pub struct Rounding {
    pub like: Option<Profile>,
    pub round: Option<Mode>,
    pub overflow: Option<Overflow>,
    pub subnormals: Option<Subnormals>,
    pub tininess: Option<Tininess>,
    pub seed: Option<u64>,
}

impl Rounding {
    /// The options that ask for `context`, given its format.
    pub fn of(context: Context) -> Self {
        Self {
            like: context.profile(),
            round: Some(Mode::Fixed(context.rounding())),
            overflow: Some(context.overflow()),
            subnormals: Some(context.subnormals()),
            tininess: Some(context.tininess()),
            seed: None,
        }
    }

    /// The context for results in `format`.
    pub fn context(self, format: Format) -> Result<Context> {
        let context = self.like.map_or(Ok(Context::new(format)), |profile| Context::like(profile, format))?;
        Self { like: None, ..self }.adjust(context)
    }

    /// A context of the user's own, with these options in place of those that it has.
    pub fn adjust(self, context: Context) -> Result<Context> {
        if self.like.is_some() {
            let message = Mention::Option("like") + " takes the place of a Context: give a format";
            return Err(Error::new(ErrorKind::Mismatch, message));
        }
        let context = if let Some(Mode::Fixed(round)) = self.round { context.with_rounding(round) } else { context };
        let context = self.overflow.map_or(context, |overflow| context.with_overflow(overflow));
        let context = self.subnormals.map_or(context, |subnormals| context.with_subnormals(subnormals));
        Ok(self.tininess.map_or(context, |tininess| context.with_tininess(tininess)))
    }

    /// The seed, if rounding is stochastic. It is an error to give one otherwise.
    pub fn stochastic(self) -> Result<Option<u64>> {
        self.only_if_stochastic("seed", self.seed, 0)
    }

    /// How many random bits each operation takes, if rounding is stochastic. It is an error to give a number otherwise.
    pub fn random_bits(self, given: Option<u32>) -> Result<Option<u32>> {
        self.only_if_stochastic("random-bits", given, RANDOM_BITS)?.map(check_random_bits).transpose()
    }

    /// The program of a cast into the context that these options gave.
    pub fn program(self, source: Format, context: Context, random_bits: Option<u32>) -> Result<Program> {
        match self.random_bits(random_bits)? {
            Some(bits) => Program::stochastic_cast(source, context, bits),
            None => Program::cast(source, context),
        }
    }

    fn only_if_stochastic<T>(self, option: &'static str, given: Option<T>, default: T) -> Result<Option<T>> {
        match (self.round, given) {
            (Some(Mode::Stochastic), given) => Ok(Some(given.unwrap_or(default))),
            (_, None) => Ok(None),
            (_, Some(_)) => {
                let stochastic = Mention::Value("round", Mode::Stochastic.name().into());
                Err(Error::new(ErrorKind::Mismatch, Mention::Option(option) + " applies only to " + stochastic))
            }
        }
    }
}
