//! A cast on one thread never touches the heap.

#![allow(unsafe_code)]

use std::alloc::{self, GlobalAlloc, System};
use std::cell::Cell;
use std::hint::black_box;

use everyfloat::{Layout, PackedSlice, PackedSliceMut, VectorLevel};

use crate::harness::{Job, built_in_pairs};
use crate::reference::Settings;
use crate::reference::cases::Random;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call goes to the system allocator unchanged, and the counter does not allocate.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: alloc::Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: alloc::Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocations_in(work: impl FnOnce()) -> u64 {
    let before = ALLOCATIONS.get();
    work();
    ALLOCATIONS.get() - before
}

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
