//! `everyfloat eval`: one operation, on arguments or on each line of standard input.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use clap::Args;
use everyfloat::{ComplexFloat, Context, Flags, Float, NamedFormat, Operation, Rounded, Scalar, ScalarKind};
use serde_json::{Value, json};

use crate::failure::Result;
use crate::operand;
use crate::options::{self, Json, ScalarRounding};
use crate::part::{Part, parts, write_hex};
use crate::subject::options_apply;
use crate::terminal;

/// Room for the four longest operands, and an end to reading a file without lines.
const LONGEST_LINE: usize = 5 * operand::LONGEST;

/// The widest integer. Its decimal digits are printed within a second.
const WIDEST_INTEGER: i64 = 1 << 20;

const HELP: &str = "\
Operations:
  convert from_signed from_unsigned to_signed to_unsigned
  add sub mul div fma sqrt rsqrt remainder fmod neg abs copysign
  floor ceil trunc round roundeven scalbn ilogb frexp next_up next_down
  minimum maximum minnum maxnum total_order compare_P compare_signalling_P
    where P is false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true
  exp exp2 expm1 log log2 log10 log1p pow powi cbrt hypot erf erfc
  sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh
  complex_add complex_sub complex_mul complex_div complex_neg complex_conj complex_abs

Examples:
  everyfloat eval div f16 1 3
  everyfloat eval convert f32 --to f8E4M3FN --hex 465
  everyfloat eval fma bf16 --to f32 --round down 0.1 -0x1.8p3 0x3F80
  everyfloat eval to_signed f64 --bits 8 --round toward-zero -99.9
  everyfloat eval exp f128 --hex < cases.txt";

/// Compute one correctly rounded operation, with its flags
#[derive(Args)]
#[command(after_help = HELP)]
pub struct Arguments {
    /// The operation; see the list below
    #[arg(value_name = "OP")]
    operation: Operation,

    /// The format of the operands: a name, an alias or a TOML file
    #[arg(value_name = "F", value_parser = options::format)]
    format: NamedFormat,

    /// A decimal, a hex float, inf, nan or a bit pattern; two make a complex operand. With none, each
    /// line of standard input is a case
    #[arg(value_name = "ARG")]
    operands: Vec<String>,

    /// The format of the addend of fma [default: F]
    #[arg(long, value_name = "F", value_parser = options::format)]
    addend: Option<NamedFormat>,

    /// The format of the result [default: that of the addend, else F]
    #[arg(long, value_name = "F", value_parser = options::format)]
    to: Option<NamedFormat>,

    /// The width of the integer, in a conversion to or from one [default: 64]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=WIDEST_INTEGER))]
    bits: Option<u32>,

    /// Print the result's bits and then the flags, in hex
    #[arg(long, conflicts_with = "json")]
    hex: bool,

    #[command(flatten)]
    json: Json,

    #[command(flatten)]
    rounding: ScalarRounding,
}

pub fn run(arguments: &Arguments) -> Result {
    let mut evaluator = Evaluator::new(arguments)?;
    let out = &mut BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let result = if arguments.operands.is_empty() {
        evaluate_lines(&mut evaluator, out)
    } else {
        let result = evaluator.evaluate(arguments.operands.iter().map(|text| text.trim()))?;
        Ok(evaluator.print(out, result)?)
    };
    out.flush()?;
    result
}

fn evaluate_lines(evaluator: &mut Evaluator, out: &mut impl Write) -> Result {
    let mut input = BufReader::with_capacity(1 << 16, io::stdin().lock());
    let mut line = Vec::new();
    for number in 1_u64.. {
        // Whoever feeds the lines may be waiting for the answers so far.
        if !input.buffer().contains(&b'\n') {
            out.flush()?;
        }
        let at_line = |cause: String| format!("line {number} of standard input: {cause}");
        line.clear();
        let read = input.by_ref().take(LONGEST_LINE as u64).read_until(b'\n', &mut line);
        match read.map_err(|error| at_line(error.to_string()))? {
            0 => break,
            LONGEST_LINE => return Err(at_line(format!("it is longer than {LONGEST_LINE} characters")).into()),
            _ => {}
        }
        let text = str::from_utf8(&line).map_err(|error| at_line(error.to_string()))?;
        if !text.trim_ascii_start().is_empty() {
            let result = evaluator.evaluate(text.split_ascii_whitespace()).map_err(at_line)?;
            evaluator.print(out, result)?;
        }
    }
    Ok(())
}

struct Evaluator<'a> {
    arguments: &'a Arguments,
    context: Context,
    bits: u32,
    operands: Vec<Scalar>,
    warned: bool,
}

impl<'a> Evaluator<'a> {
    fn new(arguments: &'a Arguments) -> Result<Self> {
        let Arguments { operation, format, addend, to, bits, rounding, .. } = arguments;
        options_apply(*operation, to.is_some(), bits.is_some(), addend.is_some())?;
        let target = to.as_ref().or(addend.as_ref()).unwrap_or(format);
        let context = rounding.context_for(*operation, format.format(), target.format())?;
        Ok(Self { arguments, context, bits: bits.unwrap_or(64), operands: Vec::new(), warned: false })
    }

    fn evaluate<'t>(
        &mut self,
        mut words: impl Iterator<Item = &'t str> + Clone,
    ) -> std::result::Result<Rounded<Vec<Scalar>>, String> {
        let operation = self.arguments.operation;
        let all = words.clone();
        let miscount = || {
            let complex = operation.operands().contains(&ScalarKind::Complex);
            let wanted = terminal::counted((operation.arity() << usize::from(complex)) as u64, "argument");
            let parts = if complex { " (real and imaginary parts)" } else { "" };
            format!("{operation} takes {wanted}{parts}, not {}", all.clone().count())
        };
        let mut next = || words.next().ok_or_else(miscount);
        self.operands.clear();
        for kind in operation.operands() {
            const FITS: &str = "the range has been checked";
            let operand = match kind {
                ScalarKind::Float => Scalar::Float(self.float(next()?)?),
                ScalarKind::Complex => {
                    Scalar::Complex(ComplexFloat { re: self.float(next()?)?, im: self.float(next()?)? })
                }
                ScalarKind::I32 => Scalar::I32(operand::integer(next()?, 32, true)?.try_into().expect(FITS)),
                ScalarKind::I64 => Scalar::I64(operand::integer(next()?, 64, true)?.try_into().expect(FITS)),
                ScalarKind::Signed => Scalar::Signed(self.words(next()?, true)?),
                ScalarKind::Unsigned => Scalar::Unsigned(self.words(next()?, false)?),
                _ => unreachable!("no operation takes a {kind:?}"),
            };
            self.operands.push(operand);
        }
        if words.next().is_some() {
            return Err(miscount());
        }
        operation.apply_with_width(self.context, &self.operands, self.bits).map_err(|error| error.to_string())
    }

    fn float(&mut self, text: &str) -> std::result::Result<Float, String> {
        let addend = self.arguments.addend.as_ref().filter(|_| self.operands.len() == 2);
        let format = addend.unwrap_or(&self.arguments.format);
        let Rounded { value, flags } = operand::float(text, Context::new(format.format()))?;
        if (flags.contains(Flags::OVERFLOW) || flags.contains(Flags::INVALID)) && !self.warned {
            self.warned = true;
            let (text, value) = (operand::quoted(text), operand::readable(value));
            terminal::warning(format!("the operand {text} is outside {format}, and reads as {value}"));
        }
        Ok(value)
    }

    fn words(&self, text: &str, signed: bool) -> std::result::Result<Vec<u64>, String> {
        operand::integer(text, self.bits, signed).map(|value| operand::to_words(&value, self.bits))
    }

    fn print(&self, out: &mut impl Write, Rounded { value, flags }: Rounded<Vec<Scalar>>) -> io::Result<()> {
        let mut parts = parts(value, self.bits);
        if self.arguments.hex {
            parts.try_for_each(|part| part.write_hex(out))?;
            write_hex(out, flags.bits().into(), 8, b'\n')
        } else if self.arguments.json.json {
            let results: Value = parts.map(Part::into_json).collect();
            writeln!(out, "{}", json!({ "results": results, "flags": operand::flag_names(flags) }))
        } else {
            let results = parts.map(Part::into_text).collect::<Vec<_>>().join("  ");
            if flags.is_empty() { writeln!(out, "{results}") } else { writeln!(out, "{results}  {flags}") }
        }
    }
}
