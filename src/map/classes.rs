//! Results of complex operations that follow from the class and the sign of each part, as in C's Annex G.
//!
//! The scalar operation gives the first result for each combination, and later elements copy it.

use alloc::vec::Vec;

use crate::ops::Operation;

const ZERO: usize = 0;
const FINITE: usize = 1;
const INFINITE: usize = 2;
const NAN: usize = 3;

/// The bits of a key for each part: two for its class, and above those its sign.
const PART_BITS: usize = 3;

#[derive(Default)]
pub(super) struct ByClass {
    /// For each key, 0 or one more than the index of its result.
    places: Vec<u16>,
    results: Vec<[u128; 2]>,
}

/// The key of an element with these parts, if their classes decide its result. An operation of one operand repeats that.
#[inline]
pub(super) fn key(operation: Operation, parts: [f64; 4]) -> Option<usize> {
    let (mut key, mut has_payload) = (0, false);
    let classes = parts.map(|part| {
        let class = usize::from(part != 0.0) + usize::from(!part.is_finite()) + usize::from(part.is_nan());
        key = key << PART_BITS | usize::from(part.is_sign_negative()) << 2 | class;
        has_payload |= part.is_nan() & (part.to_bits() << 13 != 0);
        class
    });
    let is_decided = match (operation, classes) {
        // The signs of these results depend on the sizes of the finite parts.
        (Operation::ComplexExp, [INFINITE, FINITE, ..])
        | (Operation::ComplexDiv, [FINITE, FINITE, INFINITE, INFINITE]) => false,
        (_, [ZERO, ZERO, ..] | [.., ZERO, ZERO]) => true,
        _ => classes.iter().any(|&class| class == INFINITE || class == NAN),
    };
    (is_decided && !has_payload).then_some(key)
}

impl ByClass {
    /// The codes of the result for `key`, which `compute` gives if it is new.
    #[inline]
    pub fn get(&mut self, key: usize, compute: impl FnOnce() -> [u128; 2]) -> [u128; 2] {
        self.places.resize(1 << (4 * PART_BITS), 0);
        if self.places[key] == 0 {
            self.results.push(compute());
            self.places[key] = self.results.len() as u16;
        }
        self.results[usize::from(self.places[key]) - 1]
    }
}
