//! Formats, settings and codes for tests: lists where the domain is small, and seeded strategies
//! that favour boundaries where it is not.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use everyfloat::{Format, NanEncoding, Overflow, Parity, Round, Subnormals, Tininess};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, RngSeed, TestRng, TestRunner};

use super::{Model, Settings, ones};

pub const MODES: [Round; 6] =
    [Round::NearestEven, Round::NearestAway, Round::TowardZero, Round::Up, Round::Down, Round::Odd];
pub const POLICIES: [Overflow; 3] = [Overflow::Ieee, Overflow::Saturate, Overflow::SaturateKeepInf];
pub const TININESS: [Tininess; 2] = [Tininess::AfterRounding, Tininess::BeforeRounding];
pub const SUBNORMALS: [Subnormals; 4] =
    [Subnormals::Keep, Subnormals::FlushInputs, Subnormals::FlushResults, Subnormals::Flush];
const NANS: [NanEncoding; 4] = [NanEncoding::Ieee, NanEncoding::AllOnes, NanEncoding::NegativeZero, NanEncoding::None];

/// Checks a property on `cases` seeded values, and shrinks a failure. `PROPTEST_RNG_SEED` and
/// `PROPTEST_CASES` choose other values and more of them.
#[track_caller]
pub fn check<T: Debug>(cases: u32, strategy: impl Strategy<Value = T>, property: impl Fn(T)) {
    let mut config = Config {
        failure_persistence: None,
        rng_algorithm: RngAlgorithm::XorShift,
        max_local_rejects: u32::MAX,
        ..Config::default()
    };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(754);
    }
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        property(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// Seeded random bits, for data too long to be worth shrinking.
pub struct Random(TestRng);

impl Random {
    pub fn new(seed: u64) -> Self {
        let state = (u128::from(seed) + 1).wrapping_mul(u128::MAX / 0xFFF1);
        Self(TestRng::from_seed(RngAlgorithm::XorShift, &state.to_le_bytes()))
    }

    pub fn bits(&mut self, count: u32) -> u128 {
        (u128::from(self.0.next_u64()) << 64 | u128::from(self.0.next_u64())) & ones(count)
    }

    pub fn below(&mut self, end: usize) -> usize {
        self.0.next_u32() as usize % end
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    pub fn bytes(&mut self, count: usize) -> Vec<u8> {
        let mut bytes = vec![0; count];
        self.0.fill_bytes(&mut bytes);
        bytes
    }
}

/// All 144 ways to round into a format. The first six are the modes, with default options.
pub fn all_settings(format: Format) -> Vec<Settings> {
    let mut all = Vec::new();
    for subnormals in SUBNORMALS {
        for tininess in TININESS {
            for overflow in POLICIES {
                all.extend(MODES.map(|round| Settings { format, round, overflow, tininess, subnormals }));
            }
        }
    }
    all
}

/// The P3109 formats with these widths.
pub fn p3109(widths: RangeInclusive<u32>) -> Vec<Format> {
    let mut all = Vec::new();
    for bits in widths {
        for (sign, most) in [('s', bits - 1), ('u', bits)] {
            for precision in 1..=most {
                all.extend(
                    ['e', 'f']
                        .map(|domain| format!("binary{bits}p{precision}{sign}{domain}").parse::<Format>().unwrap()),
                );
            }
        }
    }
    all
}

impl Model {
    /// The library's format with these fields, unless it refuses them.
    pub fn build(&self) -> Option<Format> {
        Format::builder(self.exponent_bits, self.fraction_bits + 1)
            .bias(self.bias as i32)
            .infinity(self.infinity)
            .nan(self.nan)
            .signed(self.signed)
            .zero(self.zero)
            .explicit_leading_bit(self.explicit_leading_bit)
            .parity(self.parity)
            .try_build()
            .ok()
    }

    /// Every combination of the other fields with these sizes and bias, valid or not.
    pub fn variants(exponent_bits: u32, precision: u32, bias: i64) -> impl Iterator<Item = Self> {
        (0..128).map(move |choice: usize| Self {
            exponent_bits,
            fraction_bits: precision - 1,
            bias,
            nan: NANS[choice % 4],
            infinity: choice & 4 == 0,
            signed: choice & 8 == 0,
            zero: choice & 16 == 0,
            explicit_leading_bit: choice & 32 != 0,
            parity: if choice & 64 == 0 { Parity::Significand } else { Parity::Code },
        })
    }
}

/// Any valid format of at most `max_bits` bits.
pub fn user_format(max_bits: u32) -> impl Strategy<Value = Format> {
    let exponent_bits = prop_oneof![3 => 1..=8_u32, 1 => Just(8), 2 => 1..=15_u32];
    // Zero stands for all the precision that fits.
    let precision = prop_oneof![3 => 1..=4_u32, 2 => 1..=max_bits.min(26), 2 => 1..=max_bits, 1 => Just(0)];
    let skew = prop_oneof![4 => Just(0), 3 => -3..=3_i64, 2 => -160..=160_i64, 1 => -1100..=1100_i64];
    (exponent_bits, precision, skew, 0..128_usize).prop_filter_map(
        "not a format",
        move |(exponent_bits, precision, skew, choice)| {
            let bias = (1 << (exponent_bits - 1)) - 1 + skew;
            let mut model = Model::variants(exponent_bits, precision.max(1), bias).nth(choice)?;
            model.infinity |= model.nan == NanEncoding::Ieee;
            model.explicit_leading_bit &= model.nan == NanEncoding::Ieee;
            if precision == 0 {
                model.fraction_bits = max_bits.checked_sub(model.bits())?;
            }
            model.build().filter(|_| model.bits() <= max_bits)
        },
    )
}

/// A built-in, P3109 or user's format of at most `max_bits` bits, which is 8 or more.
pub fn format(max_bits: u32) -> impl Strategy<Value = Format> {
    let built_in: Vec<_> = Format::ALL.iter().copied().filter(|format| format.bits() <= max_bits).collect();
    prop_oneof![3 => select(built_in), 1 => select(p3109(3..=8)), 6 => user_format(max_bits)]
}

/// Any way to round into one of `formats`.
pub fn settings(formats: impl Strategy<Value = Format>) -> impl Strategy<Value = Settings> {
    (formats, select(&MODES), select(&POLICIES), select(&TININESS), select(&SUBNORMALS)).prop_map(
        |(format, round, overflow, tininess, subnormals)| Settings { format, round, overflow, tininess, subnormals },
    )
}

/// A code of `format`: at a boundary as often as not.
pub fn code(format: Format) -> impl Strategy<Value = u128> {
    prop_oneof![select(boundary_codes(format, format)), any::<u128>().prop_map(move |bits| bits & ones(format.bits()))]
}

/// Zeros, infinities, NaNs of every kind, the ends of the ranges and invalid encodings.
pub fn special_codes(format: Format) -> Vec<u128> {
    let model = Model::of(format);
    let binade = 1 << model.fraction_bits;
    let centres = [0, binade, model.largest_rank(), model.top_rank() - binade / 2, model.top_rank()];
    let mut codes = around(&model, centres.into_iter(), 2);
    if model.explicit_leading_bit {
        codes.extend(codes.clone().iter().map(|code| code ^ binade));
    }
    codes
}

/// The special codes of `from`, and those at and beside the points where rounding into `to` changes
/// its mind: values of `to`, ties and quarter points, crossed with the binades that end its ranges.
pub fn boundary_codes(from: Format, to: Format) -> Vec<u128> {
    let (source, target) = (Model::of(from), Model::of(to));
    let (low, high, kept) = (target.lowest_binade(), target.highest_binade(), i64::from(target.fraction_bits));
    let mut binades = vec![low - kept / 2, low - kept - 24, 0, (low + high) / 2, source.lowest_binade() - 1];
    for centre in [low - kept - 1, low - 1, low, high] {
        binades.extend(centre - 1..=centre + 1);
    }
    binades.sort_unstable();
    binades.dedup();

    let mut ranks = Vec::new();
    for binade in binades {
        // How many bits follow the leading one in this binade, in the source and in the target.
        let width = i64::from(source.fraction_bits) - (source.lowest_binade() - binade).max(0);
        let kept = (kept - (low - binade).max(0)).max(0);
        if width < 0 || binade > source.highest_binade() {
            continue;
        }
        let start =
            if binade < source.lowest_binade() { 1 << width } else { ((binade + source.bias) as u128) << width };
        let (end, quantum) = (ones(width as u32), 1_u128 << (width - kept).max(0));
        for steps in [0, 1, 2, u128::MAX - 2, u128::MAX - 1, u128::MAX] {
            for part in [0, quantum / 2, quantum / 4 * 3] {
                ranks.push(start + ((steps.wrapping_mul(quantum) | part) & end));
            }
        }
    }
    let mut codes = around(&source, ranks.into_iter(), 1);
    codes.extend(special_codes(from));
    codes.sort_unstable();
    codes.dedup();
    codes
}

/// The codes of both signs within `reach` of these ranks.
fn around(model: &Model, ranks: impl Iterator<Item = u128>, reach: u128) -> Vec<u128> {
    ranks
        .flat_map(|rank| rank.saturating_sub(reach)..=rank.saturating_add(reach).min(model.top_rank()))
        .flat_map(|rank| [model.code(false, rank), model.code(true, rank)])
        .collect()
}

/// A random code of `from` in or near the range of `to`, if they meet. Its fraction often ends in a
/// run of equal bits, perhaps with one flipped, as ties and their neighbours do.
pub fn code_in_range(from: Format, to: Format, random: &mut Random) -> u128 {
    let (source, target) = (Model::of(from), Model::of(to));
    let field = |binade: i64| (binade + source.bias).clamp(0, ones(source.exponent_bits) as i64) as usize;
    let low = field(target.lowest_binade() - i64::from(target.fraction_bits) - 2);
    let field = low + random.below(field(target.highest_binade() + 1) - low + 1);
    let width = source.fraction_bits;
    let [run, flip] = [(); 2].map(|()| ones(random.below(width as usize + 1) as u32));
    let fraction = random.bits(width);
    let fraction = match random.below(4) {
        0 => fraction & !run,
        1 => fraction | run,
        2 => fraction & !run ^ (flip - flip / 2),
        _ => fraction,
    };
    source.code(random.below(2) == 1, (field as u128) << width | fraction)
}
