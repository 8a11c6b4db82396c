//! Threads and long arrays change nothing.

use everyfloat::{Format, Layout};

use crate::harness::{Job, Method, THREADED, TYPICAL_PAIRS};
use crate::reference::Settings;
use crate::reference::cases::{Random, all_settings};

/// Enough elements for three tasks, the last of them ragged.
const LONG: usize = (2 << 18) + 1003;

fn in_pool(threads: usize, work: impl FnOnce() + Send) {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work);
}

#[test]
fn threads_give_the_same_bytes_and_losses() {
    let mut random = Random::new(10);
    for (index, (from, to)) in TYPICAL_PAIRS.into_iter().step_by(4).enumerate() {
        let stochastic = (index % 2 == 0).then_some((7, u64::from(u32::MAX) - 100_000));
        let job = Job { stochastic, ..Job::new(from, random.pick(&all_settings(to))) };
        let case = job.prepare(&job.dense_codes(LONG, &mut random), &mut random);
        in_pool(1 + index % 5, || {
            for len in [0, 1, LONG] {
                case.check(len, [index, 3 * index], &THREADED);
            }
        });
    }
}

#[test]
fn threads_share_odd_widths_without_tearing_a_byte() {
    let mut random = Random::new(11);
    for names in [["tf32", "binary3p2se"], ["binary5p3se", "binary13p6se"]] {
        let [from, to] = names.map(|name| name.parse().unwrap());
        let job = Job::new(from, Settings::new(to));
        let case = job.prepare(&job.dense_codes(LONG, &mut random), &mut random);
        in_pool(3, || case.check(LONG, [1, 1], &THREADED));
    }
}

/// Counters in narrow lanes must not wrap.
#[test]
fn a_long_run_of_one_loss_is_counted_in_full() {
    let mut random = Random::new(12);
    let len = 1_100_000;
    for (code, losses) in [(0x7F00, [len, len, 0, 0]), (0x0080, [0, 0, len, 0])] {
        let job = Job { layouts: [Layout::Native; 2], ..Job::new(Format::BF16, Settings::new(Format::F8E4M3FN)) };
        let case = job.prepare(&vec![code; len], &mut random);
        assert_eq!(case.counts[len], losses.map(|count| count as u64));
        case.check(len, [0, 0], &[Method::Counting]);
    }
}
