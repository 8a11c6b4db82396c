//! Stochastic rounding is the documented function of the seed, the index and the value.

use everyfloat::{Cast, Context, Format, PackedVec, VectorLevel};
use proptest::prelude::*;

use crate::harness::{Job, ONE_THREAD, TYPICAL_PAIRS, built_in_pairs};
use crate::reference::cases::{Random, all_settings, check};
use crate::reference::{Model, Settings, Value};

/// The 24 random bits of an element, as docs/rounding.md defines them.
pub fn draw(seed: u64, index: u64) -> u32 {
    let mix = |z: u64| {
        let z = z.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ z >> 31
    };
    let key = mix(mix(seed) ^ index >> 32);
    let x = (index as u32).wrapping_add(key as u32);
    let x = (x ^ x >> 16).wrapping_mul(0x7FEB_352D);
    let x = (x ^ x >> 15 ^ (key >> 32) as u32).wrapping_mul(0x846C_A68B);
    (x ^ x >> 16) >> 8
}

#[test]
fn built_in_pairs_equal_the_reference() {
    let mut random = Random::new(20);
    for (from, to) in built_in_pairs() {
        for settings in [Settings::new(to), random.pick(&all_settings(to))] {
            let stochastic = Some((random.bits(64) as u64, random.bits(20) as u64));
            let job = Job { stochastic, ..Job::new(from, settings) }.with_random_layouts(&mut random);
            job.check(&job.dense_codes(1000, &mut random), &mut random);
        }
    }
}

#[test]
fn random_jobs_equal_the_reference() {
    check(1500, (Job::any(128), any::<[u64; 2]>()), |(job, [seed, offset])| {
        let mut random = Random::new(seed);
        let job = Job { stochastic: Some((seed, offset)), ..job };
        let mut codes = job.dense_codes(300, &mut random);
        codes.extend(job.sparse_codes(&codes[..2], 100, &mut random));
        job.check(&codes, &mut random);
    });
}

#[test]
fn the_index_carries_past_32_bits_in_any_lane_and_wraps_at_64() {
    let mut random = Random::new(21);
    for (from, to) in TYPICAL_PAIRS {
        let plain = Job::new(from, Settings::new(to));
        let codes = plain.sparse_codes(&[0], 200, &mut random);
        for before in 0..=70 {
            let boundary = [1_u64 << 32, 5 << 32, 0][before % 3];
            Job { stochastic: Some((3, boundary.wrapping_sub(before as u64))), ..plain }.check(&codes, &mut random);
        }
    }
}

#[test]
fn every_length_gives_a_prefix_of_the_same_bytes() {
    let mut random = Random::new(22);
    for (from, to) in TYPICAL_PAIRS {
        let job = Job { stochastic: Some((4, (1 << 32) - 1500)), ..Job::new(from, Settings::new(to)) };
        let case = job.prepare(&job.dense_codes(2500, &mut random), &mut random);
        (0..=200).chain([2047, 2500]).for_each(|len| case.check(len, [len, len / 3], &ONE_THREAD));
    }
}

/// Random values almost never test the last of the 24 bits, so aim each at its element's threshold.
#[test]
fn a_value_rounds_away_exactly_when_its_draw_carries() {
    let mut random = Random::new(23);
    for from in [Format::F32, Format::F64] {
        for &to in Format::ALL.iter().filter(|to| to.bits() < from.bits()) {
            let target = Model::of(to);
            let at_threshold = |index: u64| {
                // Zero, a subnormal or a normal value, in quanta, plus a fraction of 25 bits.
                let lower = [0, 1, 1 << target.fraction_bits][index as usize % 3];
                let fraction = 2 * ((1 << 24) - i64::from(draw(9, index))) + index as i64 % 4 - 2;
                let quantum = target.lowest_binade() - i64::from(target.fraction_bits);
                let lift = if index % 6 == 2 { target.highest_binade() - target.lowest_binade() } else { 0 };
                Settings::new(from).round(&Value::dyadic((lower << 25) + fraction, quantum + lift - 25)).code
            };
            let job = Job { stochastic: Some((9, 0)), ..Job::new(from, Settings::new(to)) };
            job.check(&(0..3000).map(at_threshold).collect::<Vec<_>>(), &mut random);
        }
    }
}

fn fp8(seed: u64) -> Cast {
    Cast::new(Format::F32, Context::new(Format::F8E4M3FN)).with_stochastic(seed)
}

fn codes(cast: Cast, values: &[f32]) -> Vec<u8> {
    let mut codes = vec![0_u8; values.len()];
    cast.run(values, &mut codes[..]).unwrap();
    codes
}

#[test]
fn chunks_with_offsets_join_up() {
    let values: Vec<_> = (0..5000_u16).map(|index| f32::from(index) / 77.0).collect();
    let whole = codes(fp8(5), &values);
    for size in [1, 7, 64, 1000, 4999] {
        let chunks = values.chunks(size).zip((0..).step_by(size));
        let joined: Vec<_> = chunks.flat_map(|(chunk, start)| codes(fp8(5).with_offset(start), chunk)).collect();
        assert_eq!(joined, whole, "chunks of {size}");
    }
}

/// Users rely on a seed giving the same bytes in every release. Never update these.
#[test]
fn pinned_bytes() {
    let values: Vec<_> = (0..32_u16).map(|index| f32::from(1000 + 37 * index) / 1024.0).collect();
    let pins = [
        (0, 0, "3838383939393A3A3A3A3A3B3B3B3C3C3D3D3E3D3E3E3F3E3F3F404040404041"),
        (42, 0, "3838383939393A3A3A3A3B3B3C3B3C3C3D3D3D3D3E3D3E3E3F3F3F4040414040"),
        (u64::MAX, (1 << 32) - 16, "3738383938393A393A3A3B3B3B3B3C3C3C3D3D3E3E3E3E3F3F3F403F40404140"),
    ];
    for (seed, offset, expected) in pins {
        let hex: Vec<_> =
            codes(fp8(seed).with_offset(offset), &values).iter().map(|code| format!("{code:02X}")).collect();
        assert_eq!(hex.concat(), expected, "seed {seed}, offset {offset}");
    }
}

/// Asserts that `hits` of `trials` is within five standard deviations of `chance`.
#[track_caller]
fn assert_likely(hits: usize, trials: usize, chance: f64, what: &str) {
    let (mean, variance) = (trials as f64 * chance, trials as f64 * chance * (1.0 - chance));
    assert!((hits as f64 - mean).abs() <= 5.0 * variance.sqrt(), "{what}: {hits} of {trials}, not about {mean}");
}

#[test]
fn the_chance_of_rounding_away_is_the_discarded_fraction() {
    let trials = 1 << 20;
    // A value, its code and the step to the next: normal, negative, subnormal, zero, and the largest.
    let steps = [
        (1.0, 0x38, 0.125),
        (-1.875, 0xBF, -0.125),
        (3.0 / 512.0, 0x03, 1.0 / 512.0),
        (0.0, 0x00, 1.0 / 512.0),
        (448.0, 0x7E, 32.0),
    ];
    for (seed, (value, code, step)) in (0..).zip(steps) {
        for fraction in [0.0, 1.0 / 16384.0, 0.015_625, 0.312_5, 0.5, 1.0 - 1.0 / 16384.0_f32] {
            let codes = codes(fp8(seed), &vec![value + step * fraction; trials]);
            let count = |wanted| codes.iter().filter(|&&code| code == wanted).count();
            assert_eq!(count(code) + count(code + 1), trials);
            assert_likely(count(code + 1), trials, fraction.into(), &format!("{fraction} past {value}"));
        }
    }
}

#[test]
fn draws_are_independent_across_elements_and_seeds() {
    let trials = 1 << 17;
    let tosses = |seed, offset| codes(fp8(seed).with_offset(offset), &vec![1.0625; trials]);
    let first = tosses(0, 0);
    let other_offsets = [2, 3, 5, 384, 768].into_iter().chain((0..64).map(|bit| 1 << bit)).map(|offset| (0, offset));
    let other_seeds = (0..64).map(|bit| (1 << bit, 0)).chain([(1, 1), (u64::MAX, 0)]);
    for (seed, offset) in other_offsets.chain(other_seeds) {
        let agreements = first.iter().zip(tosses(seed, offset)).filter(|&(&a, b)| a == b).count();
        assert_likely(agreements, trials, 0.5, &format!("seed {seed}, offset {offset}"));
    }
}

#[test]
fn given_bits_of_any_width_equal_the_reference() {
    check(100, (Job::any(64), any::<u64>(), 1..=32_u32), |(job, seed, bits)| {
        let mut random = Random::new(seed);
        let codes = job.dense_codes(random.pick(&[5, 100, 3000]), &mut random);
        let numbers = Vec::from_iter(codes.iter().map(|_| random.bits(32) as u32));
        let round = |(&code, &number): (&u128, &u32)| {
            job.to.round_with_bits(&job.to.operand(job.from, code), number & u32::MAX >> (32 - bits), bits).code
        };
        let wanted = Vec::from_iter(codes.iter().zip(&numbers).map(round));
        let input = PackedVec::from_codes(job.layouts[0].of(job.from), &codes).unwrap();
        for level in VectorLevel::available() {
            let mut output = PackedVec::zeroed(job.layouts[1].of(job.to.format), codes.len()).unwrap();
            job.cast().with_level(level).run_with_random(&input, (&numbers, bits), &mut output).unwrap();
            assert!(output.as_slice().iter().eq(wanted.iter().copied()), "{level:?}");
        }
    });
}
