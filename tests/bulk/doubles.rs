//! To and from `f64`, where one rare value may send its whole tile to another kernel.

use everyfloat::{Format, Layout, Overflow, Round};

use crate::harness::Job;
use crate::reference::Settings;
use crate::reference::cases::{Random, all_settings, boundary_codes, special_codes};

const PAIRS: [(Format, Format); 14] = [
    (Format::F64, Format::F80),
    (Format::F64, Format::F128),
    (Format::BF16, Format::F128),
    (Format::F80, Format::F64),
    (Format::F128, Format::F64),
    (Format::F80, Format::F32),
    (Format::F128, Format::F8E4M3FN),
    (Format::F32, Format::F64),
    (Format::BF16, Format::F64),
    (Format::F64, Format::F32),
    (Format::F64, Format::F16),
    (Format::F64, Format::BF16),
    (Format::F64, Format::F8E4M3FN),
    (Format::F64, Format::F8E8M0FNU),
];

/// The elements that a kernel takes or declines together.
const TILE: usize = 2048;

#[test]
fn tiles_without_a_rare_value() {
    let mut random = Random::new(16);
    for (from, to) in PAIRS {
        let job = Job::new(from, Settings::new(to));
        let mut codes: Vec<_> = (0..20).flat_map(|_| job.ordinary_codes(&mut random)).chain([0; 100]).collect();
        if from.precision() > to.precision() {
            // Ties, and their neighbours, in the bits that go.
            let dropped = from.precision() - to.precision();
            let ties = codes[..300].iter().zip([-1, 0, 1].into_iter().cycle());
            let ties: Vec<_> = ties
                .map(|(code, by)| (code >> dropped << dropped | 1 << (dropped - 1)).wrapping_add_signed(by))
                .collect();
            codes.extend(ties);
        }
        let signed = |_| random.pick(&codes) | random.bits(1) << (from.bits() - 1);
        let codes: Vec<_> = (0..2 * TILE + 77).map(signed).collect();
        for settings in all_settings(to).into_iter().step_by(5) {
            Job::new(from, settings).with_random_layouts(&mut random).check(&codes, &mut random);
        }
    }
}

#[test]
fn each_boundary_alone_in_its_tile() {
    let mut random = Random::new(17);
    let options = [
        (Round::NearestEven, Overflow::Ieee),
        (Round::NearestEven, Overflow::Saturate),
        (Round::Up, Overflow::Ieee),
        (Round::Odd, Overflow::Ieee),
    ];
    for ((from, to), (round, overflow)) in PAIRS.into_iter().flat_map(|pair| options.map(|it| (pair, it))) {
        let settings = Settings { round, overflow, ..Settings::new(to) };
        let job = Job { layouts: [Layout::Native; 2], ..Job::new(from, settings) };
        let ordinary = job.ordinary_codes(&mut random);
        let mut check = |rare, len| {
            let mut codes: Vec<_> = (0..len).map(|_| random.pick(&ordinary)).collect();
            codes[random.below(len)] = rare;
            job.check(&codes, &mut random);
        };
        boundary_codes(from, to).into_iter().for_each(|rare| check(rare, 64));
        // The tiles on either side of it must be neither skipped nor counted twice.
        special_codes(from).into_iter().for_each(|rare| check(rare, 3 * TILE + 5));
    }
}
