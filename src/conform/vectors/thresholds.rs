//! Operands on each side of where a result overflows, becomes normal, leaves zero, or steps to its next value.
//!
//! Each search holds all operands but one fixed, and bisects that one's magnitude. Most operations are monotonic below 1
//! and above it, so this needs to know nothing else about them. Where one is not, it still finds some step.

use alloc::vec::Vec;

use super::boundaries::{distinct, one};
use super::random::{Cases, Operands, Rng};
use crate::conform::signature::{Field, Signature, rank};
use crate::format::low_bits;
use crate::scalar::{Context, Flags};

/// The searches come in fours: each sign of the operand, below 1 and above it.
const SEARCHES: usize = 32;

pub(super) fn find(signature @ Signature { target, .. }: Signature, rng: &mut Rng) -> Vec<Operands> {
    let floats = signature.operands().filter(|field| matches!(field, Field::Float(_))).count();
    let mut found = Vec::new();
    if floats == 0 || !signature.gives_one_float() {
        return found;
    }
    let overflowed = target.largest_magnitude().saturating_add(1);
    let limits = [1, rank(target.smallest_normal()), overflowed - 1, overflowed];
    let cases = Cases::new(signature);
    for search in 0..SEARCHES {
        let (negative, is_above_one, varied) = (search & 1 != 0, search & 2 != 0, search / 4 % floats);
        let (source, fixed) = (signature.format(varied), cases.draw(rng, 1)[0]);
        let operands_at = |magnitude: u128| {
            let mut operands = fixed;
            operands[varied] = source.encode(negative, magnitude.min(source.largest_magnitude()));
            operands
        };
        let result_rank = |magnitude: u128| {
            let answer = signature.evaluate(Context::new(target), &operands_at(magnitude));
            if answer.raises(Flags::OVERFLOW) { overflowed } else { rank(answer.float(target)) }
        };

        // With one operand, the first four searches find all the limits. Later ones look only for a step, up to 2^16.
        let seeks_limits = search < 4 || signature.operands().len() > 1;
        let (one, largest) = (one(source), source.largest_magnitude());
        let sixteen_binades = low_bits(source.fraction_bits()).saturating_mul(16);
        let (start, end) = match (is_above_one, seeks_limits) {
            (false, _) => (one.min(source.has_zero().into()), one),
            (true, true) => (one, largest),
            (true, false) => (one, one.saturating_add(sixteen_binades).min(largest)),
        };
        let (at_start, at_end) = (result_rank(start), result_rank(end));
        let (low, high) = (at_start.min(at_end), at_start.max(at_end));
        let random_step = low.saturating_add(1).saturating_add(rng.bits() % (high - low).max(1));
        let levels = distinct(limits.into_iter().filter(|_| seeks_limits).chain([random_step]));

        for level in levels.into_iter().filter(|&level| low < level && level <= high) {
            // The results at `before` and at `after` always lie on opposite sides of the level.
            let (mut before, mut after) = (start, end);
            while after - before > 1 {
                let middle = before.midpoint(after);
                if (result_rank(middle) < level) == (at_start < level) { before = middle } else { after = middle }
            }
            found.extend([before.saturating_sub(1), before, after, after.saturating_add(1)].map(operands_at));
        }
    }
    found
}
