//! Runs a cast on every vector level and compares its bytes and losses with the scalar result.

use everyfloat::{Cast, Context, Float, Format, Layout, Losses, PackedSlice, PackedSliceMut, Profile, VectorLevel};
use proptest::prelude::*;
use proptest::sample::select;

use crate::reference::cases::{self, Random, boundary_codes, code_in_range, special_codes};
use crate::reference::{Model, OVERFLOW, Outcome, Settings, Value};
use crate::stochastic::draw;
use crate::storage::{ALIGNMENTS, LAYOUTS, Placed, Storage};

/// Everything that defines a cast.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub from: Format,
    pub to: Settings,
    pub layouts: [Layout; 2],
    /// The seed of stochastic rounding, and the index of the first element.
    pub stochastic: Option<(u64, u64)>,
    /// A profile, which the settings override.
    pub like: Option<Profile>,
}

/// How many values overflowed, became NaN, were flushed to zero and became finite.
pub type Counts = [u64; 4];

pub fn counts(losses: Losses) -> Counts {
    [losses.overflowed(), losses.became_nan(), losses.flushed_to_zero(), losses.became_finite()]
}

fn is_finite(value: &Value) -> bool {
    value.is_zero() || matches!(value, Value::Finite { .. })
}

impl Job {
    pub fn new(from: Format, to: Settings) -> Self {
        Self { from, to, layouts: [Layout::Packed; 2], stochastic: None, like: None }
    }

    /// Any job in one of the six modes.
    pub fn any(max_bits: u32) -> impl Strategy<Value = Self> {
        let formats =
            move || prop_oneof![cases::format(8), cases::format(16), cases::format(32), cases::format(max_bits)];
        (formats(), cases::settings(formats()), [select(&LAYOUTS), select(&LAYOUTS)])
            .prop_map(|(from, to, layouts)| Self { layouts, ..Self::new(from, to) })
    }

    pub fn with_random_layouts(self, random: &mut Random) -> Self {
        Self { layouts: [(); 2].map(|()| random.pick(&LAYOUTS)), ..self }
    }

    pub fn context(&self) -> Context {
        let Settings { format, round, overflow, .. } = self.to;
        let Some(profile) = self.like else { return self.to.context() };
        let context = Context::like(profile, format).unwrap().with_rounding(round).with_overflow(overflow);
        context.with_tininess(self.to.context().tininess()).with_subnormals(self.to.context().subnormals())
    }

    pub fn cast(&self) -> Cast {
        let cast = Cast::new(self.from, self.context());
        match self.stochastic {
            Some((seed, offset)) => cast.with_stochastic(seed).with_offset(offset),
            None => cast,
        }
    }

    /// Stochastic rounding has no scalar twin in the library, so the reference stands in.
    fn expect(&self, index: usize, code: u128) -> Outcome {
        match self.stochastic {
            Some((seed, offset)) => {
                let draw = draw(seed, offset.wrapping_add(index as u64));
                self.to.round_with_draw(&self.to.operand(self.from, code), draw)
            }
            None => self.context().convert(Float::from_bits(self.from, code)).into(),
        }
    }

    /// Boundary, special and random codes, thickly mixed.
    pub fn dense_codes(&self, len: usize, random: &mut Random) -> Vec<u128> {
        let (boundaries, specials) = (boundary_codes(self.from, self.to.format), special_codes(self.from));
        let next = |_| match random.below(8) {
            0 => random.pick(&specials),
            1 => random.bits(self.from.bits()),
            2..5 => random.pick(&boundaries),
            _ => code_in_range(self.from, self.to.format, random),
        };
        (0..len).map(next).collect()
    }

    /// Codes that are normal and positive in both formats, if any are, so that a kernel has no
    /// reason to leave its fast path. There is always at least one.
    pub fn ordinary_codes(&self, random: &mut Random) -> Vec<u128> {
        let (source, target) = (Model::of(self.from), Model::of(self.to.format));
        let range = source.lowest_binade().max(target.lowest_binade())..target.highest_binade();
        let is_ordinary = |&code: &u128| matches!(source.decode(code), Value::Finite { negative: false, magnitude } if range.contains(&magnitude.binade()));
        let mut codes: Vec<_> =
            (0..100).map(|_| code_in_range(self.from, self.to.format, random)).filter(is_ordinary).collect();
        if codes.is_empty() {
            codes.push(source.largest_code(false));
        }
        codes
    }

    /// Ordinary codes, with each of `rare` alone among more than `gap` of them.
    pub fn sparse_codes(&self, rare: &[u128], gap: usize, random: &mut Random) -> Vec<u128> {
        let ordinary = self.ordinary_codes(random);
        let mut codes = Vec::new();
        for &code in rare {
            codes.extend((0..=gap + random.below(16)).map(|_| random.pick(&ordinary)));
            codes.push(code);
        }
        codes
    }

    pub fn prepare(&self, codes: &[u128], random: &mut Random) -> Case {
        let (source, target) = (Model::of(self.from), Model::of(self.to.format));
        let (mut results, mut counts) = (Vec::new(), vec![Counts::default()]);
        for (index, &code) in codes.iter().enumerate() {
            let outcome = self.expect(index, code);
            let (before, after) = (source.decode(code), target.decode(outcome.code));
            let lost = [
                outcome.flags & OVERFLOW != 0,
                after.is_nan() && !before.is_nan(),
                after.is_zero() && matches!(before, Value::Finite { .. }),
                is_finite(&after) && !is_finite(&before),
            ];
            results.push(outcome.code);
            counts.push(std::array::from_fn(|kind| counts[index][kind] + u64::from(lost[kind])));
        }
        let storages = [Storage::of(self.layouts[0], self.from), Storage::of(self.layouts[1], self.to.format)];
        Case {
            job: *self,
            input: storages[0].dirty(codes, random),
            output: storages[1].clean(&results),
            storages,
            counts,
        }
    }

    /// Checks the whole of `codes` on one thread, at a random alignment.
    pub fn check(&self, codes: &[u128], random: &mut Random) {
        let misalignments = [(); 2].map(|()| random.below(ALIGNMENTS));
        self.prepare(codes, random).check(codes.len(), misalignments, &ONE_THREAD);
    }
}

/// Which of a cast's four methods to call.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    Run,
    Counting,
    Parallel,
    ParallelCounting,
}

pub const ONE_THREAD: [Method; 2] = [Method::Run, Method::Counting];
pub const THREADED: [Method; 2] = [Method::Parallel, Method::ParallelCounting];

/// A job with its input, whose padding is dirty, and the right output.
pub struct Case {
    job: Job,
    storages: [Storage; 2],
    pub input: Vec<u8>,
    pub output: Vec<u8>,
    /// The losses in each prefix, up to where the elements repeat.
    pub counts: Vec<Counts>,
}

impl Case {
    /// The same elements over and over. They must fill whole bytes, and not be rounded stochastically.
    pub fn repeat(self, times: usize) -> Self {
        Self { input: self.input.repeat(times), output: self.output.repeat(times), ..self }
    }

    fn counts_in(&self, len: usize) -> Counts {
        let period = self.counts.len() - 1;
        let whole = len.checked_div(period).unwrap_or(0);
        std::array::from_fn(|kind| whole as u64 * self.counts[period][kind] + self.counts[len - whole * period][kind])
    }

    /// Casts the first `len` elements with each method on each level.
    pub fn check(&self, len: usize, misalignments: [usize; 2], methods: &[Method]) {
        self.check_on(VectorLevel::available(), len, misalignments, methods);
    }

    /// As `check`, for arrays too long to convert one element at a time.
    pub fn check_vector_levels(&self, len: usize, misalignments: [usize; 2], methods: &[Method]) {
        let levels = VectorLevel::available().filter(|&level| level != VectorLevel::Scalar);
        self.check_on(levels, len, misalignments, methods);
    }

    fn check_on(
        &self,
        levels: impl Iterator<Item = VectorLevel>,
        len: usize,
        misalignments: [usize; 2],
        methods: &[Method],
    ) {
        let (job, [from, to]) = (&self.job, self.storages);
        let input = Placed::new(&self.input[..from.byte_len(len)], misalignments[0]);
        let source = PackedSlice::new(input.bytes(), job.layouts[0].of(job.from), len).unwrap();
        let expected = to.truncated(&self.output, len);
        for level in levels {
            let cast = job.cast().with_level(level);
            if cast.level() != level {
                // No kernel takes these formats, and the scalar level has had its turn.
                continue;
            }
            for method in methods {
                let mut output = Placed::opposite_of(&expected, misalignments[1]);
                let mut target =
                    PackedSliceMut::new(output.bytes_mut(), job.layouts[1].of(job.to.format), len).unwrap();
                let losses = match method {
                    Method::Run => cast.run(&source, &mut target).map(|()| None),
                    Method::Counting => cast.run_counting(&source, &mut target).map(Some),
                    Method::Parallel => cast.run_parallel(&source, &mut target).map(|()| None),
                    Method::ParallelCounting => cast.run_parallel_counting(&source, &mut target).map(Some),
                };
                let context =
                    || format!("{level:?}, {method:?}, length {len}, misaligned by {misalignments:?}, {job:?}");
                let (losses, output) = (losses.unwrap(), output.bytes());
                if output != expected {
                    let Some(index) = (0..len).find(|&index| to.get(output, index) != to.get(&expected, index)) else {
                        panic!("padding is not zero: {}", context());
                    };
                    let (code, found, wanted) =
                        (from.get(&self.input, index), to.get(output, index), to.get(&expected, index));
                    panic!("element {index}, {code:X}, gave {found:X} and not {wanted:X}: {}", context());
                }
                if let Some(losses) = losses {
                    assert_eq!(
                        counts(losses),
                        self.counts_in(len),
                        "overflowed, became NaN, flushed to zero, became finite: {}",
                        context()
                    );
                }
            }
        }
    }
}

/// Every ordered pair of built-in formats.
pub fn built_in_pairs() -> impl Iterator<Item = (Format, Format)> {
    Format::ALL.iter().flat_map(|&from| Format::ALL.iter().map(move |&to| (from, to)))
}

/// Pairs that between them have every common width and kind of format on each side.
pub const TYPICAL_PAIRS: [(Format, Format); 20] = [
    (Format::F32, Format::F4E2M1FN),
    (Format::F32, Format::F6E2M3FN),
    (Format::F32, Format::F8E4M3FN),
    (Format::F32, Format::F8E8M0FNU),
    (Format::F32, Format::BF16),
    (Format::F32, Format::F16),
    (Format::F32, Format::TF32),
    (Format::F32, Format::F64),
    (Format::F4E2M1FN, Format::F32),
    (Format::F6E3M2FN, Format::BF16),
    (Format::F8E4M3FN, Format::F32),
    (Format::F8E5M2, Format::F8E4M3FNUZ),
    (Format::BF16, Format::F8E5M2),
    (Format::BF16, Format::F32),
    (Format::F16, Format::F4E2M1FN),
    (Format::F16, Format::F32),
    (Format::TF32, Format::F6E3M2FN),
    (Format::F64, Format::F32),
    (Format::F64, Format::F8E4M3FN),
    (Format::F128, Format::F80),
];
