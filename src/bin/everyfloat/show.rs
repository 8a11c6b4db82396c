//! `everyfloat show`: one value in every format, or in one.

use std::io::{self, Write};

use clap::Args;
use clap::builder::styling::{AnsiColor, Style};
use everyfloat::unstable::request::Literal;
use everyfloat::unstable::{printable, readable};
use everyfloat::{Float, Format, NamedFormat, Profile, Rounded};
use serde_json::{Value, json};

use crate::deviation::{Deviation, Fraction};
use crate::failure::Result;
use crate::operand::{self, class, code, value_to_json, with_code};
use crate::options::{self, Json, ScalarRounding};
use crate::terminal::{self, bold};

const EXAMPLES: &str = "\
Examples:
  everyfloat show 0.1
  everyfloat show 465 --as f8E4M3FN --saturate
  everyfloat show 0x3C01 --as f16";

/// Show a value's bits and rounding error, in every format or in one
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A decimal, a hex float, inf, nan, or a bit pattern such as 0x3C00
    value: String,

    /// Show it in this format alone, in full: a name, an alias or a TOML file
    #[arg(long = "as", value_name = "F", value_parser = options::format)]
    format: Option<NamedFormat>,

    #[command(flatten)]
    json: Json,

    #[command(flatten)]
    rounding: ScalarRounding,
}

/// What the value becomes in one format.
struct Reading {
    format: NamedFormat,
    rounded: Rounded,
    deviation: Option<Deviation>,
    /// The results under the profiles, if they differ.
    disagreement: Option<Vec<(Float, Vec<Profile>)>>,
}

pub fn run(arguments: &Arguments) -> Result {
    let literal = Literal(arguments.value.trim());
    let formats = arguments.format.clone().map_or_else(|| NamedFormat::catalogue().collect(), |named| vec![named]);
    let mut exact = None;
    if literal.bit_pattern().is_none() {
        // A malformed number is named before a format that the profile lacks.
        _ = literal.read(Format::F32.into())?;
        exact = Fraction::new(literal.0);
    }
    let rounding = arguments.rounding.without_unit()?;
    if rounding.random_bits(arguments.rounding.random_bits)?.is_some() {
        return Err(String::from("show cannot round stochastically: give eval convert the random bits").into());
    }
    let reading = |format: NamedFormat| {
        let rounded = literal.read(rounding.context(format.format())?)?;
        let deviation = exact.as_ref().and_then(|exact| exact.deviation(rounded.value));
        Ok(Reading { rounded, deviation, disagreement: literal.disagreement(format.format()), format })
    };
    // A format may be too small for a bit pattern, or one that the profile lacks. If all are, the widest says why.
    let mut readings: Vec<Result<Reading>> = formats.into_iter().map(reading).collect();
    if readings.iter().all(|reading| reading.is_err()) {
        readings.pop().transpose()?;
    }
    let mut readings = readings.into_iter().flatten();

    let out = &mut anstream::stdout().lock();
    match (arguments.format.is_some(), arguments.json.json) {
        (false, false) => print_table(out, readings.collect())?,
        (false, true) => writeln!(out, "{}", readings.map(to_json).collect::<Value>())?,
        (true, false) => readings.try_for_each(|reading| print_in_full(out, reading))?,
        (true, true) => readings.try_for_each(|reading| writeln!(out, "{}", to_json(reading)))?,
    }
    Ok(())
}

/// A field of a code.
struct Field {
    name: &'static str,
    style: Style,
    digits: String,
}

/// The fields that the value's format has, from the top.
fn fields(value: Float) -> Vec<Field> {
    let format = value.format();
    let layout = [
        ("sign", AnsiColor::Red, u32::from(format.is_signed())),
        ("exponent", AnsiColor::Green, format.exponent_bits()),
        ("leading", AnsiColor::Magenta, u32::from(format.has_explicit_leading_bit())),
        ("fraction", AnsiColor::Cyan, format.precision() - 1),
    ];
    let mut digits = format!("{:01$b}", value.to_bits(), format.bits() as usize);
    let present = layout.into_iter().filter(|&(_, _, width)| width > 0);
    let field = |(name, colour, width): (_, AnsiColor, u32)| Field {
        name,
        style: colour.on_default(),
        digits: digits.drain(..width as usize).collect(),
    };
    present.map(field).collect()
}

/// The fields in their colours, with each cut to `most` characters.
fn coloured_bits(value: Float, most: usize) -> String {
    let coloured = |Field { style, digits, .. }| match digits.len() > most {
        true => format!("{style}{}...{style:#}", &digits[..most - 3]),
        false => format!("{style}{digits}{style:#}"),
    };
    fields(value).into_iter().map(coloured).collect::<Vec<_>>().join(" ")
}

fn print_table(out: &mut dyn Write, readings: Vec<Reading>) -> io::Result<()> {
    let row = |Reading { format, rounded: Rounded { value, flags }, deviation, .. }| {
        // The error shows what is inexact, and any other flag is raised alone.
        let flag = operand::flag_names(flags).into_iter().find(|name| name != "inexact");
        let shown = readable(value) + &flag.map(|name| format!(" ({name})")).unwrap_or_default();
        let error = if flags.is_empty() { Some("exact".into()) } else { deviation.and_then(|it| it.relative) };
        [format.name().into(), coloured_bits(value, 15), error.unwrap_or_default(), shown]
    };
    let heading = ["format", "bits", "rel. error", "value"].map(bold);
    terminal::styled_table(out, [heading].into_iter().chain(readings.into_iter().map(row)).collect())
}

fn print_in_full(out: &mut dyn Write, Reading { format, rounded, deviation, disagreement }: Reading) -> io::Result<()> {
    let value = rounded.value;
    let legend = fields(value).into_iter().map(|Field { name, style, digits }| {
        let bias = if name == "exponent" { format!(" (bias {})", value.format().bias()) } else { String::new() };
        format!("{style}{} {name}{style:#}{bias}", digits.len())
    });
    let error = deviation.filter(|_| !rounded.flags.is_empty()).map(|Deviation { absolute, relative, ulps }| {
        let relative = relative.map(|relative| format!(", {relative} relative")).unwrap_or_default();
        format!("{absolute} absolute{relative}, {ulps} ulp")
    });
    let neighbour = |next: Option<Float>| {
        let text = next.map_or("none".into(), with_code);
        (!value.is_nan()).then_some(text)
    };
    let rows = [
        ("format", Some(printable(format.name()))),
        ("code", Some(code(value))),
        ("bits", Some(coloured_bits(value, usize::MAX))),
        ("fields", Some(legend.collect::<Vec<_>>().join(", "))),
        ("class", Some(class(value).into())),
        ("exact", Some(value.to_exact_decimal())),
        ("shortest", value.is_finite().then(|| value.to_string())),
        ("hex float", value.is_finite().then(|| value.to_hex_literal())),
        ("flags", Some(rounded.flags.to_string())),
        ("error", error),
        ("next down", neighbour(value.checked_next_down())),
        ("next up", neighbour(value.checked_next_up())),
    ];
    let rows = rows.into_iter().filter_map(|(label, text)| Some([bold(label), text?]));
    let heading = disagreement.is_some().then(|| [bold("libraries"), "disagree on this value; see --like".into()]);
    let lines = disagreement.into_iter().flatten().map(|(result, profiles)| {
        let names = Vec::from_iter(profiles.iter().map(|profile| profile.name()));
        [String::new(), format!("{} in {}", with_code(result), names.join(", "))]
    });
    terminal::styled_table(out, rows.chain(heading).chain(lines).collect())
}

fn to_json(Reading { format, rounded: Rounded { value, flags }, deviation, disagreement }: Reading) -> Value {
    let fields: Value = fields(value).into_iter().map(|field| (field.name, field.digits)).collect();
    let group = |(result, profiles): (Float, Vec<Profile>)| {
        let names: Value = profiles.iter().map(|profile| profile.name()).collect();
        json!({ "result": value_to_json(result), "profiles": names })
    };
    json!({
        "format": format.name(),
        "result": value_to_json(value),
        "fields": fields,
        "exact": value.to_exact_decimal(),
        "shortest": value.to_string(),
        "flags": operand::flag_names(flags),
        "error": deviation.map(|it| json!({ "absolute": it.absolute, "relative": it.relative, "ulps": it.ulps })),
        "next_down": value.checked_next_down().map(value_to_json),
        "next_up": value.checked_next_up().map(value_to_json),
        "disagreement": disagreement.map(|groups| groups.into_iter().map(group).collect::<Value>()),
    })
}
