//! What a check found, as data and as text.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::{self, Display};

use super::case::precise;
use super::coverage::Shortfall;
use super::diagnose::Findings;
use super::signature::{Block, Field};
use super::symptom::Symptom;
use super::{Accuracy, Case, Checker, Diagnosis, Partial};
use crate::message::{Mention, Message, counted, grouped, printable};
use crate::ops::ScalarKind;
use crate::scalar::Float;

/// What a [`Checker`] found. `Display` writes all of it for a person to read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Report {
    pub(super) checker: Checker,
    pub(super) cases: u64,
    pub(super) with_flags: u64,
    pub(super) groups: Vec<Group>,
    pub(super) findings: Findings,
    /// What went wrong with the program that gave the answers.
    pub(super) failure: Option<String>,
    pub(super) diagnosed: u64,
    pub(super) accuracy: Option<Accuracy>,
    pub(super) shortfall: Option<Shortfall>,
    pub(super) skipped_lines: u64,
    pub(super) format_names: Option<[String; 3]>,
}

impl Report {
    /// Whether there were cases, all were right, and there is no [warning](Self::warnings).
    pub fn passed(&self) -> bool {
        self.cases > 0 && self.groups.is_empty() && self.shortfall.is_none() && self.failure.is_none()
    }

    /// How many cases were checked.
    pub fn cases(&self) -> u64 {
        self.cases
    }

    /// How many of them came with flags, which were checked too.
    pub fn cases_with_flags(&self) -> u64 {
        self.with_flags
    }

    /// How many were wrong.
    pub fn mismatches(&self) -> u64 {
        self.groups.iter().map(Group::count).sum()
    }

    /// The mismatches by what they look like, the commonest first.
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// The simplest explanations that give the actual answer, right or wrong, for each of the
    /// [diagnosed cases](Self::diagnosed_cases). If there are several, those cases do not tell them apart.
    pub fn diagnoses(&self) -> &[Diagnosis] {
        &self.findings.whole
    }

    /// Where no diagnosis names a fault: the best explanation of some of the mismatches, then of those that remain, and so on.
    pub fn partial_diagnoses(&self) -> &[Partial] {
        &self.findings.partial
    }

    /// How many diagnosed mismatches those leave, and the simplest of them, if they leave any.
    pub fn unexplained(&self) -> Option<(u64, Case)> {
        self.findings.left.clone()
    }

    /// How many cases the diagnoses were tested on, or 0 if there was no mismatch.
    ///
    /// That is all of them up to 524,288 cases or 2,097,152 operands. Past that it is the first ones, or in a sweep the
    /// default ones, with each group's example and extremes and a sample of the rest.
    pub fn diagnosed_cases(&self) -> u64 {
        self.diagnosed
    }

    /// The errors in ulps, if the checker [has a bound](Checker::with_ulps) and some result has an error to measure.
    pub fn accuracy(&self) -> Option<&Accuracy> {
        self.accuracy.as_ref()
    }

    /// Why the answers are no whole test, even if all are right: they are only the start of the vectors, or repeat a few
    /// inputs over and over, or their program failed. A report with a warning does not pass.
    pub fn warnings(&self) -> Vec<String> {
        self.shortfall.iter().map(|shortfall| shortfall.describe(self.cases)).chain(self.failure.clone()).collect()
    }

    /// How many lines were skipped because they were no cases.
    pub fn skipped_lines(&self) -> u64 {
        self.skipped_lines
    }

    /// Has the text give these names to the formats of the source, the addend and the target.
    pub fn with_format_names(self, names: [&str; 3]) -> Self {
        Self { format_names: Some(names.map(printable)), ..self }
    }
}

/// Mismatches that look alike. `Display` says how, as in `NaN in place of infinity, at the top of the range`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub(super) symptom: Symptom,
    pub(super) count: u64,
    pub(super) expected: Case,
    pub(super) actual: Case,
    pub(super) magnitudes: Option<(Float, Float)>,
}

impl Group {
    /// How many there are.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The one whose operands have the fewest significant bits, with the right answer.
    pub fn expected(&self) -> Case {
        self.expected.clone()
    }

    /// The same operands, with the answer that was given.
    pub fn actual(&self) -> Case {
        self.actual.clone()
    }

    /// The least and the greatest magnitude of the operand, if there is just one and it is a float but not NaN.
    pub fn magnitudes(&self) -> Option<(Float, Float)> {
        self.magnitudes
    }
}

impl Display for Group {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&[self.symptom.what, self.symptom.place].concat())
    }
}

impl Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Message::from(self).fmt(out)
    }
}

/// The text, with the options that it names still to be spelt by a front end.
impl From<&Report> for Message {
    fn from(report: &Report) -> Self {
        let mut text = Self::from(format!("{}: {}", report.subject(), report.verdict()));
        if let Some(shortfall) = report.shortfall {
            text = text + "\n\nwarning: " + shortfall.describe(report.cases);
            if matches!(shortfall, Shortfall::StopsEarly(vectors) if report.cases < vectors) {
                text = text + " (" + Mention::Value("count", report.cases.to_string()) + ")";
            }
        }
        text = report.failure.iter().fold(text, |text, failure| text + "\n\nwarning: " + failure.as_str());
        let paragraphs = report.accuracy.iter().map(Accuracy::to_string).chain(report.groups.iter().map(paragraph));
        text = paragraphs.chain(report.heading_of_diagnoses()).fold(text, |text, next| text + "\n\n" + next);
        text = report.diagnoses().iter().fold(text, |text, diagnosis| text + "\n  it " + diagnosis);
        let Findings { partial, left, .. } = &report.findings;
        let all = partial.iter().map(Partial::count).chain(left.iter().map(|it| it.0)).sum::<u64>();
        let share = |count: u64| format!("{} of {} mismatches ({}%)", grouped(count), grouped(all), 100 * count / all);
        for (index, part) in partial.iter().enumerate() {
            let start = if index == 0 { "\n\nThis explains" } else { "\nOf the rest, this explains" };
            text = text + format!("{start} {}:\n  it ", share(part.count())) + part.diagnosis();
        }
        if let Some((count, actual)) = left {
            let expected = report.checker.right_case(actual.operands.clone());
            text = text + format!("\nThat leaves {}:{}", share(*count), example(&expected, actual));
        }
        match report.skipped_lines {
            0 => text,
            lines => text + format!("\n\nSkipped {} without a case.", counted(lines, "line")),
        }
    }
}

fn paragraph(group @ Group { expected, actual, .. }: &Group) -> String {
    let range = group.magnitudes.filter(|(least, greatest)| least != greatest);
    let range = range.map(|it| format!("\n  inputs    of magnitude {} to {}", precise(it.0), precise(it.1)));
    format!("{}: {group}{}{}", counted(group.count, "case"), range.unwrap_or_default(), example(expected, actual))
}

fn example(expected: &Case, actual: &Case) -> String {
    format!(
        "\n  simplest  {}\n  expected  {}\n  got       {}",
        actual.describe_operands(),
        expected.describe_answer(actual.flags().is_some()),
        actual.describe_answer(true)
    )
}

impl Report {
    /// The operation and its formats.
    fn subject(&self) -> String {
        let signature = self.checker.signature;
        let usual_names = || [signature.source, signature.addend, signature.target].map(|format| format.to_string());
        let [source, addend, target] = self.format_names.clone().unwrap_or_else(usual_names);
        if let Some(Block { scheme, .. }) = signature.block {
            return format!("quantize {source} to {scheme} by the rule {}", scheme.rule());
        }
        let name = |field: Option<Field>, format: String| match field {
            Some(Field::Integer { bits, signed }) => format!("{}{bits}", if signed { 'i' } else { 'u' }),
            _ => format,
        };
        let (from, to) = (name(signature.operands().next(), source), name(signature.results().next(), target));
        let is_mixed = signature.addend != signature.source;
        let names_result = (from != to || is_mixed) && signature.operation.results() != [ScalarKind::Boolean];
        let mut text = format!("{} {from}", signature.operation);
        text.extend(signature.is_sum().then(|| format!(" of {}", counted(signature.terms as u64, "term"))));
        text.extend(
            (signature.second != signature.source).then(|| format!(" with second factors in {}", signature.second)),
        );
        text.extend(signature.scales.map(|(format, len)| format!(" with a scale of {format} for each {len}")));
        text.extend(is_mixed.then(|| format!(" with addend {addend}")));
        text.extend(names_result.then(|| format!(" to {to}")));
        text.extend(
            (signature.random_bits > 0)
                .then(|| format!(" by {}", counted(u64::from(signature.random_bits), "random bit"))),
        );
        text
    }

    fn verdict(&self) -> String {
        let cases = counted(self.cases, "case");
        let mut text = match (self.checker.validate_profile(), self.mismatches()) {
            (Err(error), _) => return format!("failed, as {error}"),
            _ if self.cases == 0 => return "failed, as there are no cases to check".into(),
            (_, 0) if self.shortfall.is_some() || self.failure.is_some() => {
                format!("failed, as the test is incomplete after {cases}")
            }
            (_, 0) => format!("no mismatches in {cases}"),
            (_, 1) => format!("1 mismatch in {cases}"),
            (_, count) => format!("{} mismatches in {cases}", grouped(count)),
        };
        text.extend(
            self.checker.relative.map(|bound| format!(", allowing a relative error of {:e}", f64::from_bits(bound))),
        );
        if let Some(bound) =
            self.checker.ulps.filter(|&it| it > 0 || self.checker.relative.is_none()).map(f64::from_bits)
        {
            text += &format!(", allowing {bound} {}", if bound == 1.0 { "ulp" } else { "ulps" });
        }
        let ignored = self.checker.ignored_flags;
        text.extend((!ignored.is_empty() && self.with_flags > 0).then(|| format!(", ignoring {ignored}")));
        match self.with_flags {
            0 if self.checker.signature.block.is_some() => text,
            0 => text + ", without flags",
            count if count == self.cases => text + ", with flags",
            count => format!("{text}, {} with flags", grouped(count)),
        }
    }

    /// There is none without mismatches.
    fn heading_of_diagnoses(&self) -> Option<String> {
        let scope = match self.diagnosed == self.cases {
            true => "every case".into(),
            false => {
                format!("all of a sample of {}, with mismatches from every group", counted(self.diagnosed, "case"))
            }
        };
        let tried = match self.checker.signature {
            it if it.suits_search_for_blocks() => "option, unit, block size or number of kept bits",
            it if it.block.is_some() => "rule, mode or known fault",
            it if it.is_sum() => "option, unit or simple loop",
            _ => "mode, policy, profile or known fault",
        };
        self.groups.first().map(|_| match self.diagnoses().len() {
            0 => format!("No other {tried} explains {scope}."),
            1 => format!("This explains {scope}:"),
            _ => format!("Each of these explains {scope}:"),
        })
    }
}
