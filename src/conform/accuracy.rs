//! How far a set of answers lies from the exact values, in bounded memory.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use super::Case;
use super::signature::{Field, sign_extend};
use crate::format::{Format, Overflow};
use crate::message::grouped;
use crate::scalar::Context;

/// The greatest error in each bin of the histogram.
const BINS: [f64; 14] = [0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 8.0, 16.0, 256.0, 65536.0, f64::INFINITY];

/// The most stretches of the first operand whose largest errors are kept.
const MOST_STRETCHES: usize = 8192;

/// The errors of the answers, in units in the last place. See [`Checker::with_ulps`](super::Checker::with_ulps).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Accuracy {
    /// An error is held as the bits of an `f64`, which are in the same order.
    worst: (u64, Case),
    counts: [u64; BINS.len()],
    /// The largest error and its input, by the input's position without its lowest `shift` bits.
    stretches: BTreeMap<i64, (u64, u64)>,
    shift: u32,
}

impl Accuracy {
    /// No errors yet. The case stands as the worst until another has an error above 0.
    pub(super) fn new(first: &Case) -> Self {
        Self { worst: (0, first.clone()), counts: [0; BINS.len()], stretches: BTreeMap::new(), shift: 0 }
    }

    pub(super) fn record(&mut self, case: &Case, error: f64) {
        let bits = error.to_bits();
        if bits > self.worst.0 {
            self.worst = (bits, case.clone());
        }
        self.counts[BINS.partition_point(|bound| bound.to_bits() < bits)] += 1;
        if let Some(input) = first_operand(case) {
            let magnitude = input.abs().to_bits() as i64;
            let position = if input.is_sign_negative() { !magnitude } else { magnitude };
            self.keep_worst(position >> self.shift, (bits, input.to_bits()));
        }
        while self.stretches.len() > MOST_STRETCHES {
            self.shift += 1;
            core::mem::take(&mut self.stretches).into_iter().for_each(|(key, worst)| self.keep_worst(key >> 1, worst));
        }
    }

    fn keep_worst(&mut self, key: i64, worst: (u64, u64)) {
        self.stretches.entry(key).and_modify(|known| *known = worst.max(*known)).or_insert(worst);
    }

    /// The largest error.
    pub fn largest(&self) -> f64 {
        f64::from_bits(self.worst.0)
    }

    /// The first case with that error, and the answer that was given.
    pub fn worst(&self) -> Case {
        self.worst.1.clone()
    }

    /// Pairs of a bound and of how many errors are at most that, but above the bound before. The first and the last
    /// count are not 0.
    pub fn histogram(&self) -> Vec<(f64, u64)> {
        let end = self.counts.iter().rposition(|&count| count > 0).map_or(0, |last| last + 1);
        BINS.into_iter().zip(self.counts).take(end).skip_while(|&(_, count)| count == 0).collect()
    }

    /// Pairs of a first operand and its error, in order: the worst in each of up to 8,192 stretches.
    pub fn by_input(&self) -> Vec<(f64, f64)> {
        self.stretches.values().map(|&(error, input)| (f64::from_bits(input), f64::from_bits(error))).collect()
    }
}

/// As the nearest finite `f64`, if it is finite.
fn first_operand(case: &Case) -> Option<f64> {
    let (context, code) = (Context::new(Format::F64).with_overflow(Overflow::Saturate), case.operands[0]);
    let rounded = match case.signature.operands().next()? {
        Field::Integer { bits, signed: true } => context.from_signed(sign_extend(code, bits)),
        Field::Integer { .. } => context.from_unsigned(code),
        field => context.convert(field.float(code).filter(|it| it.is_finite())?),
    };
    Some(rounded.value.to_f64())
}

/// The largest error, its case, and the histogram.
impl fmt::Display for Accuracy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.largest() {
            error @ ..1e9 => write!(out, "largest error: {error:.6} ulps")?,
            error => write!(out, "largest error: {error:.3e} ulps")?,
        }
        write!(out, "\n  at        {}", self.worst.1.describe_operands())?;
        write!(out, "\n  got       {}\n", self.worst.1.describe_answer(false))?;
        let most = self.counts.into_iter().max().unwrap_or(1);
        self.histogram().into_iter().try_for_each(|(bound, count)| {
            let label = match bound {
                0.0 => "exact".into(),
                f64::INFINITY => "more".into(),
                _ => format!("up to {bound}"),
            };
            let bar = String::from("#").repeat((u128::from(count) * 40).div_ceil(most.into()) as usize);
            write!(out, "\n{}", format!("  {label:<11} {:>13}  {bar}", grouped(count)).trim_end())
        })
    }
}
