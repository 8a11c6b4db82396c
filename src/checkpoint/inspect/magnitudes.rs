//! Where the values of a tensor lie.

use std::collections::BTreeMap;

use crate::array::Workers;
use crate::checkpoint::chunks::{Progress, advance, runs};
use crate::checkpoint::compare::difference::Values;
use crate::checkpoint::compare::values::{DoubleReader, Scratch};
use crate::checkpoint::failure::Result;
use crate::checkpoint::scaled::{Weight, Weights};
use crate::vector::{VectorLevel, in_default_state, vectorized};

/// Where some values lie.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Magnitudes {
    /// How many real numbers there are.
    pub values: u64,
    /// How many of them are infinite or NaN.
    pub not_finite: u64,
    /// The least and the greatest of the others, if there are any.
    pub range: Option<(f64, f64)>,
    /// The least finite magnitude that is not zero.
    pub smallest: Option<f64>,
    /// For each exponent e, how many magnitudes lie from 2^e up to twice that. It is empty unless a histogram was asked for.
    pub binades: BTreeMap<i32, u64>,
}

impl Magnitudes {
    /// The greatest finite magnitude.
    pub fn largest(&self) -> Option<f64> {
        in_default_state(|| self.range.map(|(least, greatest)| least.abs().max(greatest.abs())))
    }

    /// Takes in other values beside these.
    pub fn merge(&mut self, other: &Self) {
        (self.values, self.not_finite) = (self.values + other.values, self.not_finite + other.not_finite);
        in_default_state(|| {
            self.range = self.range.into_iter().chain(other.range).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
            self.smallest = self.smallest.into_iter().chain(other.smallest).reduce(f64::min);
        });
        other.binades.iter().for_each(|(&exponent, count)| *self.binades.entry(exponent).or_default() += count);
    }

    pub(super) fn of(model: &Weights, weight: &Weight, histogram: bool, progress: &dyn Progress) -> Result<Self> {
        let (reader, mut all) = (DoubleReader::open(model, weight)?, Self::default());
        let level = VectorLevel::best().token().unwrap_or(fearless_simd::Level::baseline());
        let measure = |(own, values, scratch): &mut (Self, Values, Scratch), (start, count)| {
            reader.read(start, count, values, scratch)?;
            let values = &values.nearest[..];
            let mut found = vectorized!(level, FUSED => Self::of_run(values));
            if histogram {
                found.binades = binades(values);
            }
            own.merge(&found);
            advance(progress, weight.stored_in((start, count)))
        };
        Workers::PARALLEL.run(short_runs(weight), measure, |(own, ..)| all.merge(&own))?;
        Ok(all)
    }

    #[inline(always)]
    fn of_run(values: &[f64]) -> Self {
        const LANES: usize = 8;
        let [mut least, mut negated, mut smallest] = [[f64::INFINITY; LANES]; 3];
        let (groups, tail) = values.as_chunks::<LANES>();
        let last: [f64; LANES] = std::array::from_fn(|lane| tail.get(lane).copied().unwrap_or(f64::NAN));
        let lower = |known: &mut f64, value: f64| *known = if value < *known { value } else { *known };
        for groups in [groups, &[last]] {
            for group in groups {
                for lane in 0..LANES {
                    // An infinity times zero is NaN, which then loses every comparison. The sum also unsigns a zero.
                    let value = group[lane] + group[lane].abs() * 0.0;
                    lower(&mut least[lane], value);
                    lower(&mut negated[lane], -value);
                    lower(&mut smallest[lane], if value == 0.0 { f64::INFINITY } else { value.abs() });
                }
            }
        }
        let [least, negated, smallest] =
            [least, negated, smallest].map(|lanes| lanes.into_iter().reduce(f64::min).filter(|it| it.is_finite()));
        let not_finite = values.iter().map(|value| u64::from(!value.is_finite())).sum();
        let range = least.zip(negated.map(|it| -it));
        Self { values: values.len() as u64, not_finite, range, smallest, binades: BTreeMap::new() }
    }
}

/// Cuts a weight into runs that stay in the processor's own cache as doubles.
pub(super) fn short_runs(weight: &Weight) -> impl Iterator<Item = (u64, usize)> + Send {
    runs(weight.values(), (1_usize << 13).next_multiple_of(weight.quick_strip()))
}

/// The subnormal doubles, which only a tensor of f64 can hold, are counted together in the binade below the normal ones.
fn binades(values: &[f64]) -> BTreeMap<i32, u64> {
    // Neighbours count in different tables, so that one increment need not wait for the last.
    let mut counts = [[0_u32; 2048]; 2];
    for (index, value) in values.iter().enumerate() {
        counts[index % 2][(value.to_bits() >> 52) as usize % 2048] += u32::from(value.to_bits() << 1 != 0);
    }
    let all = (0..2047).map(|field| (field as i32 - 1023, u64::from(counts[0][field] + counts[1][field])));
    all.filter(|&(_, count)| count > 0).collect()
}
