//! Printing a program by a language's table.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::languages::{Language, Spelling};
use super::program::{Program, container};
use super::step::{Operator, Step, Value};
use crate::error::{Error, ErrorKind};

impl Program {
    /// The source of a function, or of a module, with this name.
    ///
    /// # Errors
    ///
    /// If the name is no identifier in that language, or is a reserved one.
    pub fn print(&self, language: Language, name: &str) -> Result<String, Error> {
        let spelling = language.spelling();
        let is_identifier = name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
            && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        if !is_identifier || spelling.reserves(name) {
            let reason = if is_identifier { "it is reserved" } else { "use letters, digits and _, and no digit first" };
            return Err(Error::new(ErrorKind::Syntax, format!("{name:?} cannot be a name in {language}: {reason}")));
        }
        let printer = Printer { program: self, spelling };
        let counts_zeros = self.steps().iter().any(|step| step.operator == Operator::LeadingZeros);
        let (source, target, word) = (self.source(), self.context().format(), self.word_bits());
        let random = self.random_bits().map_or(["", ""], |_| spelling.random);
        let widths = [source.bits(), target.bits(), container(source), container(target), word];
        let mut text = String::from(spelling.function);
        for (mark, part) in [
            ("{comment}", &*self.describe(spelling.comment)),
            ("{helper}", if counts_zeros { spelling.leading_zeros } else { "" }),
            ("{random_parameter}", random[0]),
            ("{read_random}", random[1]),
            ("{body}", &printer.body()),
            ("{result}", &printer.value(self.result(), false)),
            ("{random_bits}", &self.random_bits().unwrap_or(0).to_string()),
        ] {
            text = text.replace(mark, part);
        }
        for (mark, bits) in ["{source}", "{target}", "{input}", "{output}", "{word}"].into_iter().zip(widths) {
            text = text.replace(mark, &bits.to_string());
        }
        Ok((spelling.tidy)(text, self).replace("{name}", name))
    }

    /// The lines of a comment that states the conversion. A format shows by its fields, and never by a user's name for it.
    fn describe(&self, mark: &str) -> String {
        let (context, source) = (self.context(), self.source());
        let round =
            self.random_bits().map_or(context.rounding().to_string(), |bits| format!("stochastic by {bits} bits"));
        let like = context.profile().map_or(String::new(), |profile| {
            format!(
                ", like {}",
                profile.name().replace(|it: char| !it.is_ascii_alphanumeric() && !"-_. ".contains(it), "?")
            )
        });
        let (target, overflow, subnormals) = (context.format(), context.overflow(), context.subnormals());
        format!(
            "{mark} Casts a code of {source} to a code of {target}. Emitted by everyfloat.\n\
             {mark} Round {round}, overflow {overflow}, subnormals {subnormals}{like}."
        )
    }
}

struct Printer<'a> {
    program: &'a Program,
    spelling: &'static Spelling,
}

impl Printer<'_> {
    fn steps(&self) -> &[Step] {
        self.program.steps()
    }

    /// Whether a step has a line of its own. Any other is written out in the one place that uses it.
    fn has_line(&self, index: usize) -> bool {
        let mentions = |step: &Step| -> usize {
            let places = step.operands().iter().zip(["{a}", "{b}", "{c}"]).filter(|(it, _)| **it == Value::Step(index));
            places.map(|(_, mark)| self.spelling.of(step.operator).matches(mark).count()).sum()
        };
        !self.spelling.nests
            || self.steps()[index].name.is_some()
            || self.steps().iter().map(mentions).sum::<usize>() != 1
    }

    fn name(&self, index: usize) -> String {
        match self.steps()[index].name {
            _ if self.program.result() == Value::Step(index) => "result".into(),
            Some(name) if self.steps()[..index].iter().all(|step| step.name != Some(name)) => name.into(),
            name => format!("{}{index}", name.unwrap_or("step")),
        }
    }

    fn value(&self, value: Value, is_typed: bool) -> String {
        let name = match value {
            Value::Constant(word) => {
                let digits = if word < 256 && !self.spelling.nests || word <= 64 {
                    format!("{word}")
                } else {
                    format!("0x{word:X}")
                };
                return self.spelling.constants[usize::from(is_typed)]
                    .replace("{a}", &digits)
                    .replace("{hex}", &format!("{word:X}"));
            }
            Value::Step(index) if !self.has_line(index) => {
                let (text, operator) = (self.expression(index), self.steps()[index].operator);
                return if self.spelling.of(operator).ends_with(')') { text } else { format!("({text})") };
            }
            Value::Step(index) => self.name(index),
            Value::Code => "code".into(),
            Value::Random => "noise".into(),
        };
        format!("{}{name}", self.spelling.sigil)
    }

    fn expression(&self, index: usize) -> String {
        let step = &self.steps()[index];
        let mut text =
            self.spelling.of(step.operator).replace("{type}", self.spelling.types[usize::from(step.is_truth)]);
        // A constant takes its type from the word beside it, except in a call or as what is shifted.
        let is_typed = matches!(step.operator, Operator::Select | Operator::Min | Operator::Max);
        for (&value, mark) in step.operands().iter().zip(["{a}", "{b}", "{c}"]) {
            text = text.replace(mark, &self.value(value, is_typed || mark == "{a}" && step.operator != Operator::Less));
        }
        text
    }

    fn body(&self) -> String {
        let mut lines = Vec::new();
        let used = self.steps().iter().flat_map(Step::operands).copied().chain([self.program.result()]);
        for value in used.filter(|_| !self.spelling.nests) {
            let Value::Constant(word) = value else { continue };
            let line = self
                .spelling
                .declaration
                .replace("{a}", &self.value(value, false))
                .replace("{hex}", &format!("{word:X}"));
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        lines.extend((0..self.steps().len()).filter(|&index| self.has_line(index)).map(|index| {
            let kind = self.spelling.types[usize::from(self.steps()[index].is_truth)];
            self.spelling
                .line
                .replace("{type}", kind)
                .replace("{a}", &self.name(index))
                .replace("{b}", &self.expression(index))
        }));
        lines.concat()
    }
}
