//! The options that mean the same in every subcommand.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, Args, Command};
use everyfloat::checkpoint::Selection;
use everyfloat::unstable::request::{Like, Mode, OperationOptions, Rounding, definition_file, is_path, scaled_format};
use everyfloat::{Context, Format, Layout, NamedFormat, Overflow, ScaleRule, Subnormals, Tininess};

use crate::failure::Result;
use crate::progress::clean_up_on_signals;
use crate::terminal;

/// Parses `F`: a format's name, or the path of a TOML file that defines one.
pub fn format(argument: &str) -> std::result::Result<NamedFormat, String> {
    let Some(text) = definition_file(argument) else {
        return argument.parse().map_err(|error: everyfloat::Error| error.to_string());
    };
    let text = text.map_err(|error| format!("cannot read it as a TOML file: {error}"))?;
    NamedFormat::from_toml(&text).map_err(|error| error.to_string())
}

/// Parses one of `values` by its name. The help lists the names, and a typo gets a suggestion.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    values: impl IntoIterator<Item = T>,
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let values: Vec<T> = values.into_iter().collect();
    PossibleValuesParser::new(values.iter().copied().map(name))
        .map(move |chosen| *values.iter().find(|&&value| name(value) == chosen).expect("clap has checked the name"))
}

pub fn layout() -> impl TypedValueParser<Value = Layout> {
    one_of(Layout::ALL.iter().copied(), |layout| layout.name())
}

/// Parses `--like`: one of the names that the help lists, or the path of a unit's file.
#[derive(Clone)]
struct LikeParser;

impl TypedValueParser for LikeParser {
    type Value = Like;

    fn parse_ref(&self, command: &Command, arg: Option<&Arg>, value: &OsStr) -> std::result::Result<Like, clap::Error> {
        if !value.to_str().is_some_and(is_path) {
            PossibleValuesParser::new(Like::names()).parse_ref(command, arg, value)?;
        }
        str::parse::<Like>.parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Like::names().map(PossibleValue::new)))
    }
}

/// How to round whole arrays.
#[derive(Args)]
#[command(next_help_heading = "Rounding")]
pub struct ArrayRounding {
    /// Rounding mode [default: nearest-even]
    #[arg(long, value_name = "MODE", value_parser = one_of(Mode::all(), Mode::name))]
    round: Option<Mode>,

    /// Seed of `--round stochastic` [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    #[command(flatten)]
    policies: Policies,
}

impl ArrayRounding {
    /// The context for results in `format`, and the seed if rounding is stochastic.
    pub fn resolve(&self, format: Format) -> Result<(Context, Option<u64>)> {
        self.policies.refuse_unit()?;
        let rounding = Rounding { round: self.round, seed: self.seed, ..self.policies.rounding() };
        Ok((rounding.context(format)?, rounding.stochastic().map_err(terminal::warning).unwrap_or_default()))
    }

    /// Whether the user chose what an overflow gives.
    pub fn names_overflow(&self) -> bool {
        self.policies.overflow.is_some()
    }
}

/// How to round single values.
#[derive(Args)]
#[command(next_help_heading = "Rounding")]
pub struct ScalarRounding {
    /// Rounding mode [default: nearest-even]
    #[arg(long, value_name = "MODE", value_parser = one_of(Mode::all(), Mode::name))]
    round: Option<Mode>,

    /// How many random bits `--round stochastic` takes, as one more operand [default: 24]
    #[arg(long, value_name = "N")]
    pub random_bits: Option<u32>,

    #[command(flatten)]
    policies: Policies,

    /// Whether underflow is detected after rounding, as on x86 and RISC-V, or before, as on Arm [default: after-rounding]
    #[arg(long, value_name = "RULE")]
    #[arg(value_parser = one_of(Tininess::ALL.iter().copied(), Tininess::name))]
    tininess: Option<Tininess>,
}

impl ScalarRounding {
    /// For a subcommand that has no dot product.
    pub fn without_unit(&self) -> Result<Rounding> {
        self.policies.refuse_unit().map(|()| self.rounding())
    }

    /// It leaves out a matrix unit, which `OperationArguments::options` takes.
    pub fn rounding(&self) -> Rounding {
        Rounding { round: self.round, tininess: self.tininess, ..self.policies.rounding() }
    }
}

/// What happens at the ends of a format's range.
#[derive(Args)]
struct Policies {
    /// Give the bits of this library, instruction set or profile file, which the other options override; for dot, of this matrix
    /// unit or unit file
    #[arg(long, value_name = "PROFILE", value_parser = LikeParser)]
    like: Option<Like>,

    /// What a value beyond the largest becomes; under ieee that is infinity, or NaN in a format without one [default: ieee]
    #[arg(long, value_name = "POLICY")]
    #[arg(value_parser = one_of(Overflow::ALL.iter().copied(), |policy| policy.name()))]
    overflow: Option<Overflow>,

    /// Clamp to the largest value; short for `--overflow saturate`
    #[arg(long, conflicts_with = "overflow")]
    saturate: bool,

    /// Whether to flush subnormal inputs or results to zero
    #[arg(long, value_name = "POLICY", default_value_t)]
    #[arg(value_parser = one_of(Subnormals::ALL.iter().copied(), |policy| policy.name()))]
    subnormals: Subnormals,
}

impl Policies {
    fn refuse_unit(&self) -> Result {
        Ok(self.like.clone().map(Like::profile).transpose().map(drop)?)
    }

    fn rounding(&self) -> Rounding {
        let overflow = if self.saturate { Some(Overflow::Saturate) } else { self.overflow };
        Rounding {
            like: Like::split(self.like.clone()).0,
            overflow,
            subnormals: Some(self.subnormals),
            ..Rounding::default()
        }
    }
}

/// An operation and its formats, with integers of up to `WIDEST` bits.
#[derive(Args)]
pub struct OperationArguments<const WIDEST: u32 = 128> {
    /// The operation; `everyfloat eval --help` lists them, and `vectors` and `check` also take quantize
    #[arg(value_name = "OP")]
    operation: String,

    /// The format of the operands: a name, an alias or a TOML file
    #[arg(value_name = "F", value_parser = format)]
    format: NamedFormat,

    /// The format of the addend of fma, dot or sum, which is a matrix unit's accumulator [default: F]
    #[arg(long, value_name = "F", value_parser = format)]
    addend: Option<NamedFormat>,

    /// The format of the result [default: that of the addend, else F]
    #[arg(long, value_name = "F", value_parser = format)]
    to: Option<NamedFormat>,

    /// The width of the integer, in a conversion to or from one [default: 64]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(WIDEST)))]
    bits: Option<u32>,

    /// How many terms dot or sum has; the operands of dot are K first factors, K second ones and the addend
    #[arg(long, value_name = "K")]
    terms: Option<u32>,

    /// The format of the second factors of dot [default: F]
    #[arg(long, value_name = "F", value_parser = format)]
    second: Option<NamedFormat>,

    /// The format of the scales of dot's factors; those of the first and then of the second come before the addend
    #[arg(long, value_name = "F", value_parser = format)]
    scale: Option<NamedFormat>,

    /// How many factors of dot share a scale
    #[arg(long, value_name = "N")]
    block: Option<u32>,

    /// The scaled format of quantize: a name or a TOML file
    #[arg(long, value_name = "S")]
    scheme: Option<String>,

    /// How quantize chooses a scale [default: the scheme's]
    #[arg(long, value_name = "RULE", requires = "scheme")]
    #[arg(value_parser = one_of(ScaleRule::ALL.iter().copied(), ScaleRule::name))]
    scale_rule: Option<ScaleRule>,

    /// What every value of quantize is multiplied by first, in a scheme with a scale for the tensor [default: 1]
    #[arg(long, value_name = "X", requires = "scheme")]
    tensor_divisor: Option<f32>,
}

impl<const WIDEST: u32> OperationArguments<WIDEST> {
    pub fn options(&self, rounding: &ScalarRounding) -> Result<OperationOptions> {
        let scheme = self.scheme.as_deref().map(|name| scaled_format(name, self.scale_rule)).transpose()?;
        let scheme = scheme.map(|scheme| (scheme, self.tensor_divisor.unwrap_or(1.0)));
        Ok(OperationOptions {
            addend: self.addend.clone(),
            to: self.to.clone(),
            bits: self.bits,
            terms: self.terms,
            unit: Like::split(rounding.policies.like.clone()).1,
            second: self.second.clone(),
            scale: self.scale.clone(),
            block: self.block,
            random_bits: rounding.random_bits,
            ..OperationOptions::new(&self.operation, self.format.clone(), scheme)?
        })
    }
}

/// Which tensors of a checkpoint to work on.
#[derive(Args)]
#[command(next_help_heading = "Checkpoints")]
pub struct Tensors {
    /// Convert only tensors whose whole name matches; may be repeated
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,

    /// Keep tensors whose whole name matches as they are; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
}

impl Tensors {
    pub fn selection(&self) -> Result<Selection> {
        Ok(Selection::default().include(&self.include)?.exclude(&self.exclude)?)
    }
}

/// What every job on files takes.
#[derive(Args)]
pub struct FileArguments {
    /// Replace an existing output
    #[arg(long)]
    pub force: bool,

    /// How many threads to use; the result does not depend on it [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,

    #[command(flatten)]
    json: Json,
}

impl FileArguments {
    /// Sizes the pool that the library's parallel functions use, and handles signals.
    pub fn start(&self) -> Result {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, usize::from));
        pool.build_global().map_err(|error| format!("cannot start threads: {error}"))?;
        clean_up_on_signals();
        Ok(())
    }

    /// The text of `report`, if JSON was asked for.
    pub fn json<T: ToString>(&self, report: impl FnOnce() -> T) -> Option<String> {
        self.json.json.then(|| report().to_string())
    }
}

#[derive(Args)]
pub struct Keys {
    /// Accept this unknown key of a quantization's config, which you know to change no value; may be repeated
    #[arg(long, value_name = "KEY")]
    pub ignore_key: Vec<String>,
}

#[derive(Args)]
pub struct Json {
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}
