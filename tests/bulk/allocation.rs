//! A cast on one thread never touches the heap.

use std::hint::black_box;

use everyfloat::{Layout, PackedSlice, PackedSliceMut, VectorLevel};

use self::heap::allocations_in;
use crate::harness::{Job, built_in_pairs};
use crate::reference::Settings;
use crate::reference::cases::Random;

#[path = "../reference/heap.rs"]
mod heap;

#[test]
fn making_and_running_a_cast_does_not_allocate() {
    assert_eq!(allocations_in(|| drop(black_box(vec![1]))), 1, "the counter counts");
    let len = 2500;
    let input = Random::new(13).bytes(16 * len);
    let mut output = input.clone();
    for (from, to) in built_in_pairs() {
        for (layout, stochastic) in [(Layout::Packed, None), (Layout::Bytes, Some((1, 2))), (Layout::Native, None)] {
            let job = Job { stochastic, ..Job::new(from, Settings::new(to)) };
            let (from, to) = (layout.of(from), layout.of(to));
            for level in VectorLevel::available() {
                let count = allocations_in(|| {
                    let source = PackedSlice::new(&input[..from.byte_len(len).unwrap()], from, len).unwrap();
                    let mut target = PackedSliceMut::new(&mut output[..to.byte_len(len).unwrap()], to, len).unwrap();
                    let cast = job.cast().with_level(level);
                    cast.run(&source, &mut target).unwrap();
                    black_box(cast.run_counting(&source, &mut target).unwrap());
                });
                assert_eq!(count, 0, "{level:?}, {layout:?}, {job:?}");
            }
        }
    }
}
