//! The attributes that bear on a result, as keywords of custom syntax and as entries of a dictionary.

use alloc::vec::Vec;

use super::source::Source;
use super::token;
use crate::fold::controls::FloatControls;
use crate::fold::dialects::Known;
use crate::fold::report::Left;
use crate::fold::{Attributes, Declined};
use crate::format::{Overflow, Round};
use crate::scalar::Predicate;
use crate::types::Cursor;

/// `arith`'s rounding modes, in the order of their numbers. Its predicates have the order of `Predicate::ALL`.
const MODES: [(&str, Round); 5] = [
    ("to_nearest_even", Round::NearestEven),
    ("downward", Round::Down),
    ("upward", Round::Up),
    ("toward_zero", Round::TowardZero),
    ("to_nearest_away", Round::NearestAway),
];
const SPIRV_MODES: [(&str, Round); 4] =
    [("RTE", Round::NearestEven), ("RTZ", Round::TowardZero), ("RTP", Round::Up), ("RTN", Round::Down)];

/// StableHLO's comparisons.
const DIRECTIONS: [(&str, Predicate); 6] = [
    ("EQ", Predicate::OrderedEqual),
    ("NE", Predicate::UnorderedNotEqual),
    ("GE", Predicate::OrderedGreaterOrEqual),
    ("GT", Predicate::OrderedGreater),
    ("LE", Predicate::OrderedLessOrEqual),
    ("LT", Predicate::OrderedLess),
];
/// Whether each of its types of comparison is the total order. The others only repeat what the operands' type says.
const ORDERS: [(&str, bool); 5] =
    [("TOTALORDER", true), ("FLOAT", false), ("SIGNED", false), ("UNSIGNED", false), ("NOTYPE", false)];

fn find<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|(name, _)| *name == word).map(|(_, meaning)| *meaning)
}

/// What an operation has said so far. It may say each thing once, since MLIR's choice between two is no rule.
#[derive(Default)]
pub(super) struct Spelt {
    predicate: Option<Predicate>,
    rounding: Option<Round>,
    /// Whether it has `nnan` and `ninf`.
    fastmath: Option<(bool, bool)>,
    overflow: Option<Overflow>,
    total_order: Option<bool>,
    dimensions: Option<Vec<u64>>,
    exponent_bits: Option<u32>,
    mantissa_bits: Option<u32>,
    starts: Option<Vec<i64>>,
    steps: Option<Vec<i64>>,
    /// The batching dimensions of both factors, and then the contracting ones.
    contraction: [Option<Vec<u64>>; 4],
    pub body: Option<&'static str>,
}

fn set_once<T>(slot: &mut Option<T>, value: Option<T>) -> Option<()> {
    slot.replace(value?).is_none().then_some(())
}

impl Spelt {
    /// Takes in a keyword of custom syntax that was just read, and what belongs to it.
    pub fn keyword(&mut self, word: &str, cursor: &mut Cursor) -> Option<()> {
        match word {
            "fastmath" => set_once(&mut self.fastmath, fastmath(cursor)),
            "dim" if cursor.eat("=") => set_once(&mut self.dimensions, Some([cursor.number()?.parse().ok()?].into())),
            "dims" | "dimensions" if cursor.eat("=") => set_once(&mut self.dimensions, numbers(cursor, "[", "]")),
            "low" if cursor.eat("=") => set_once(&mut self.starts, numbers(cursor, "[", "]")),
            "interior" if cursor.eat("=") => set_once(&mut self.steps, numbers(cursor, "[", "]").map(one_more)),
            // The result's type repeats the first two, and no sum is more precise than the exact one.
            "high" | "sizes" | "precision" if cursor.eat("=") => cursor.skip_balanced().map(drop).ok(),
            "batching_dims" | "contracting_dims" if cursor.eat("=") => {
                let first = if word == "batching_dims" { 0 } else { 2 };
                set_once(&mut self.contraction[first], numbers(cursor, "[", "]"))?;
                cursor.eat_keyword("x").then_some(())?;
                set_once(&mut self.contraction[first + 1], numbers(cursor, "[", "]"))
            }
            "init" => cursor.eat(":").then_some(()),
            "applies" => set_once(&mut self.body, Known::find(cursor.identifier()?).map(|it| it.row.name)),
            "across" => Some(()),
            "format" if cursor.eat("=") => {
                let (exponent, mantissa) = cursor.identifier()?.strip_prefix('e')?.split_once('m')?;
                set_once(&mut self.exponent_bits, exponent.parse().ok())?;
                set_once(&mut self.mantissa_bits, mantissa.parse().ok())
            }
            _ if find(&MODES, word).is_some() => set_once(&mut self.rounding, find(&MODES, word)),
            _ if find(&ORDERS, word).is_some() => set_once(&mut self.total_order, find(&ORDERS, word)),
            _ => {
                let predicate = Predicate::ALL.iter().copied().find(|it| it.name() == word.trim_start_matches('_'));
                set_once(&mut self.predicate, predicate.or(find(&DIRECTIONS, word)))
            }
        }
    }

    /// Takes the `[0:4:2, 1:3]` of a slice.
    pub fn ranges(&mut self, cursor: &mut Cursor) -> Option<()> {
        let range = |cursor: &mut Cursor| {
            let (start, _) = (integer(cursor)?, cursor.eat(":").then(|| integer(cursor))??);
            Some((start, if cursor.eat(":") { integer(cursor)? } else { 1 }))
        };
        let ranges = cursor.list("[", "]", |cursor| Ok(range(cursor))).ok()?;
        let (starts, steps) = ranges.into_iter().collect::<Option<_>>()?;
        set_once(&mut self.starts, Some(starts)).and(set_once(&mut self.steps, Some(steps)))
    }

    /// Takes the rest of a dictionary whose `{` was just read.
    pub fn dictionary<'a>(&mut self, source: &mut Source<'a>) -> Result<(), Left<'a>> {
        while !source.cursor.eat("}") {
            let name = token::name(&mut source.cursor).ok_or(Left::Syntax)?;
            let understood = match (source.cursor.eat("="), source.alias()) {
                (false, _) => self.unit_entry(name),
                (true, Some(position)) => source.at(position, |source| self.entry(name, &mut source.cursor)),
                (true, None) => self.entry(name, &mut source.cursor),
            };
            understood.ok_or(Left::Attribute(name))?;
            source.cursor.eat(",");
        }
        Ok(())
    }

    fn unit_entry(&mut self, name: &str) -> Option<()> {
        match name {
            "saturated_conversion" => set_once(&mut self.overflow, Some(Overflow::Saturate)),
            // One correctly rounded operation is as precise as any, and fuses with nothing.
            "relaxed_precision" | "no_contraction" => Some(()),
            _ => None,
        }
    }

    fn entry(&mut self, name: &str, cursor: &mut Cursor) -> Option<()> {
        match name {
            "predicate" => set_once(&mut self.predicate, Predicate::ALL.get(number(cursor)?).copied()),
            "roundingmode" => set_once(&mut self.rounding, MODES.get(number(cursor)?).map(|(_, mode)| *mode)),
            "fastmath" if cursor.prefixed('#') == Some("arith.fastmath") => self.keyword(name, cursor),
            "fp_fast_math_mode" | "fastmathFlags" if cursor.prefixed('#').is_some() => self.keyword("fastmath", cursor),
            "fp_rounding_mode" => set_once(&mut self.rounding, find(&SPIRV_MODES, enumerator(cursor)?)),
            "comparison_direction" => set_once(&mut self.predicate, find(&DIRECTIONS, enumerator(cursor)?)),
            "compare_type" => set_once(&mut self.total_order, find(&ORDERS, enumerator(cursor)?)),
            "exponent_bits" => set_once(&mut self.exponent_bits, number(cursor)?.try_into().ok()),
            "mantissa_bits" => set_once(&mut self.mantissa_bits, number(cursor)?.try_into().ok()),
            "iota_dimension" => set_once(&mut self.dimensions, Some([number(cursor)? as u64].into())),
            "dimension" => set_once(&mut self.dimensions, Some([number(cursor)? as u64].into())),
            "broadcast_dimensions" | "permutation" | "dimensions" => set_once(&mut self.dimensions, array(cursor)),
            "start_indices" | "edge_padding_low" => set_once(&mut self.starts, array(cursor)),
            "strides" => set_once(&mut self.steps, array(cursor)),
            "interior_padding" => set_once(&mut self.steps, array(cursor).map(one_more)),
            "limit_indices" | "edge_padding_high" | "slice_sizes" => array::<i64>(cursor).map(drop),
            "precision_config" => cursor.skip_balanced().map(drop).ok(),
            "dot_dimension_numbers" if cursor.prefixed('#') == Some("stablehlo.dot") => {
                const NAMES: [&str; 4] = ["lhs_batching", "rhs_batching", "lhs_contracting", "rhs_contracting"];
                let mut list = |cursor: &mut Cursor| {
                    let name = cursor.identifier()?.strip_suffix("_dimensions").filter(|_| cursor.eat("="))?;
                    set_once(&mut self.contraction[NAMES.iter().position(|&it| it == name)?], numbers(cursor, "[", "]"))
                };
                cursor.list("<", ">", |cursor| Ok(list(cursor))).ok()?.into_iter().collect()
            }
            // Of these, only the defaults are known.
            "nan_mode" => cursor.identifier().or_else(|| enumerator(cursor)).filter(|&it| it == "PROPAGATE").map(drop),
            "round" => cursor.eat_keyword("false").then_some(()),
            // No result is more accurate than the correctly rounded one.
            "result_accuracy" => token::skip(cursor).ok(),
            _ => None,
        }
    }

    pub fn finish(self) -> Attributes {
        let (no_nans, no_infinities) = self.fastmath.unwrap_or_default();
        let mut attributes = Attributes::new().with_no_nans(no_nans).with_no_infinities(no_infinities);
        (attributes.predicate, attributes.rounding) = (self.predicate, self.rounding);
        (attributes.overflow, attributes.total_order) =
            (self.overflow.unwrap_or_default(), self.total_order == Some(true));
        attributes.precision = self.exponent_bits.zip(self.mantissa_bits);
        attributes.body = self.body;
        if let Some((starts, steps)) = self.starts.zip(self.steps) {
            attributes = attributes.with_window(&starts, &steps);
        }
        if self.contraction.iter().any(Option::is_some) {
            let [a, b, c, d] = self.contraction.each_ref().map(|it| it.as_deref().unwrap_or_default());
            attributes = attributes.with_contraction([a, b], [c, d]);
        }
        self.dimensions.map_or(attributes, |dimensions| attributes.with_dimensions(&dimensions))
    }
}

/// `attributes` with this operation as the body of a reduction. One that the folder does not know is no body.
pub fn with_body(attributes: Attributes, operation: &str) -> Attributes {
    Known::find(operation).map_or(attributes, |known| attributes.with_body(known.row.name))
}

/// The attributes in a dictionary such as `{fastmath = #arith.fastmath<nnan>}`, for a pass that has no other text.
pub fn read_attributes(dictionary: &str) -> Result<Attributes, Declined> {
    let (mut source, mut spelt) = (Source::new(dictionary), Spelt::default());
    let read = if source.cursor.eat("{") { spelt.dictionary(&mut source) } else { Ok(()) };
    let ended = read.and_then(|()| source.cursor.peek().map_or(Ok(()), |_| Err(Left::Syntax)));
    ended.map(|()| spelt.finish()).map_err(Left::into_declined)
}

/// Reads `4` or `0x4 : i64`.
fn number(cursor: &mut Cursor) -> Option<usize> {
    let digits = cursor.number()?;
    if cursor.eat(":") {
        cursor.parse_type().ok()?;
    }
    digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| usize::from_str_radix(hex, 16)).ok()
}

fn integer(cursor: &mut Cursor) -> Option<i64> {
    let sign = if cursor.eat("-") { -1 } else { 1 };
    Some(sign * cursor.number()?.parse::<i64>().ok()?)
}

fn numbers<T: TryFrom<i64>>(cursor: &mut Cursor, open: &str, close: &str) -> Option<Vec<T>> {
    let numbers = cursor.list(open, close, |cursor| Ok(integer(cursor))).ok()?;
    numbers.into_iter().map(|number| number?.try_into().ok()).collect()
}

/// Reads `array<i64: 1, 2>`.
fn array<T: TryFrom<i64>>(cursor: &mut Cursor) -> Option<Vec<T>> {
    (cursor.eat_keyword("array") && cursor.eat("<") && cursor.eat_keyword("i64")).then_some(())?;
    if cursor.eat(">") { Some(Vec::new()) } else { numbers(cursor, ":", ">") }
}

/// The steps that interior padding makes.
fn one_more(gaps: Vec<i64>) -> Vec<i64> {
    gaps.into_iter().map(|gap| gap.saturating_add(1)).collect()
}

/// The last word of `#spirv.fp_rounding_mode<RTZ>` or `#stablehlo<comparison_direction LT>`.
fn enumerator<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    cursor.prefixed('#')?;
    cursor.dialect_body().ok()?.split(|it: char| !it.is_ascii_alphanumeric()).rfind(|word| !word.is_empty())
}

/// Reads `<nnan, nsz>`, or SPIR-V's `<NotNaN|NSZ>`. The flags that only allow a rewrite also allow the exact result.
fn fastmath(cursor: &mut Cursor) -> Option<(bool, bool)> {
    let (mut no_nans, mut no_infinities, mut more) = (false, false, cursor.eat("<"));
    while more {
        match cursor.identifier()? {
            "fast" | "Fast" => (no_nans, no_infinities) = (true, true),
            "nnan" | "NotNaN" => no_nans = true,
            "ninf" | "NotInf" => no_infinities = true,
            "none" | "reassoc" | "nsz" | "arcp" | "contract" | "afn" | "None" | "NSZ" => {}
            flag if flag.starts_with("Allow") => {}
            _ => return None,
        }
        more = cursor.eat(",") || cursor.eat("|");
    }
    cursor.eat(">").then_some((no_nans, no_infinities))
}

/// Adds the mode of a `spirv.ExecutionMode`, if one is next. It goes on `@main "RoundingModeRTZ", 32`, or in generic
/// syntax `() <{execution_mode = #spirv.execution_mode<RoundingModeRTZ>, fn = @main, values = [32 : i32]}>`.
pub(super) fn execution_mode(cursor: &mut Cursor, controls: FloatControls) -> Option<FloatControls> {
    token::name(cursor).filter(|&name| name == "spirv.ExecutionMode")?;
    if cursor.eat("@") {
        token::name(cursor)?;
        let mode = cursor.string().ok()?;
        return cursor.eat(",").then(|| Some(controls.with_mode(mode, number(cursor)?)))?;
    }
    cursor.skip_balanced().ok()?;
    let entries = cursor.skip_balanced().ok()?;
    let after = |marker| Some(Cursor::new(entries.split_once(marker)?.1));
    Some(controls.with_mode(after("execution_mode<")?.identifier()?, number(&mut after("[")?)?))
}
