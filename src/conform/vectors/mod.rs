//! The operands of the test vectors, in order.
//!
//! They depend on the signature, the seed and the count alone. Users store vectors, so what a seed gives never changes:
//! that fixes the order in which everything in this folder draws its random numbers.

mod blocks;
pub(super) mod boundaries;
mod hard;
pub(super) mod random;
mod sums;
mod thresholds;

use alloc::boxed::Box;
use alloc::vec::Vec;

use self::boundaries::{around, corners, distinct, edges, grid, integers};
use self::random::{Cases, Operands, Rng};
use super::signature::{Codes, Field, Signature};
use crate::format::low_bits;
use crate::ops::{Function, Operation};

/// By default, an operation whose operands have up to this many bits in all is tested on every input.
const FEW_BITS: u32 = 18;

/// The default vectors have this many random cases.
const RANDOM_CASES: usize = 10_000;

/// The most combinations of several operands' boundaries.
const MOST_COMBINATIONS: usize = 50_000;

/// Cases are drawn, computed, written and read so many at a time. The branches of an operation are hard to predict, and cost
/// least when its operands are ready and no other work is thrown away with them.
pub(super) const BATCH: usize = 64;

/// The operands of each case, and how many cases there are.
pub(super) struct Vectors {
    pub count: u64,
    pub operands: Box<dyn Iterator<Item = Codes> + Send + Sync>,
}

impl Vectors {
    /// Every input if the count reaches them all. Otherwise the boundaries, and then as many random cases as it takes.
    pub fn new(signature: Signature, seed: u64, count: Option<u64>, hard: bool) -> Self {
        if let Some(all) = exhaustive_count(signature, count) {
            return Self::first(all, (0..).map(move |index| input_by_index(signature, index)));
        }
        let mut rng = Rng::new(seed);
        if signature.random_bits > 0 {
            let others = |count| Self::new(signature.without_random_bits(), seed, count, hard);
            // If the other operands are few, each comes several times.
            let (few, mut rng) = (exhaustive_count(signature.without_random_bits(), count), Rng::new(!seed));
            let first = others(count.filter(|_| few.is_none()).or(few));
            let count = count.unwrap_or(first.count * few.map_or(1, |_| 4));
            let again =
                few.map(|all| (0..).map(move |index| input_by_index(signature.without_random_bits(), index % all)));
            let all = first.operands.chain(again.into_iter().flatten());
            return Self::first(count, all.map(move |codes| with_random_bits(signature, codes, &mut rng)));
        }
        let mut listed = default_list(signature, &mut rng);
        if hard {
            listed = interleave(&[&hard::hard_cases(signature, seed), &listed]);
        }
        let (count, arity) = (count.unwrap_or(listed.len() as u64), signature.operands().len());
        let cases = Cases::new(signature);
        let endless =
            core::iter::once(listed).chain(core::iter::repeat_with(move || cases.draw(&mut rng, BATCH))).flatten();
        Self::first(count, endless.map(move |operands| Codes::from_buf_and_len(operands, arity)))
    }

    /// The vectors that tell one way of adding many terms from another.
    pub fn of_sums(signature: Signature, seed: u64, count: Option<u64>) -> Self {
        Self::first(count.unwrap_or(RANDOM_CASES as u64), sums::operands(signature, seed))
    }

    /// The blocks that tell one quantizer from another.
    pub fn of_blocks(signature: Signature, seed: u64, count: Option<u64>) -> Self {
        let blocks = signature.block.map(|block| blocks::operands(signature.source, block, seed));
        Self::first(count.unwrap_or(RANDOM_CASES as u64 / 2), blocks.into_iter().flatten())
    }

    fn first(count: u64, endless: impl Iterator<Item = Codes> + Send + Sync + 'static) -> Self {
        Self { count, operands: Box::new((0..count).zip(endless).map(|(_, operands)| operands)) }
    }
}

/// Adds random bits to the other operands: most often the least that round away from zero, or the greatest that do not.
fn with_random_bits(signature: Signature, mut operands: Codes, rng: &mut Rng) -> Codes {
    let (bits, largest) = (signature.random_bits, low_bits(signature.random_bits) as u32);
    let result = |random| signature.evaluate_drawn(signature.target.into(), &operands, random, bits).value;
    let (cut, mut last) = (result(0), 0);
    for bit in (0..bits).rev() {
        last |= u32::from(result(last | 1 << bit) == cut) << bit;
    }
    let (first, any) = (last.saturating_add(1).min(largest), rng.word() as u32 & largest);
    operands.push(rng.pick(&[last, last, first, first, any, any, 0, largest]).into());
    operands
}

/// How many inputs the operation has, if `count` reaches them all.
pub(super) fn exhaustive_count(signature: Signature, count: Option<u64>) -> Option<u64> {
    1_u64.checked_shl(signature.input_bits()).filter(|&all| all <= count.unwrap_or(1 << FEW_BITS))
}

/// The operands whose codes, side by side, spell `index`. So the last operand changes fastest.
fn input_by_index(signature: Signature, index: u64) -> Codes {
    let mut shift = signature.input_bits();
    let next_code = |field: Field| {
        shift -= field.bits();
        u128::from(index >> shift) & low_bits(field.bits())
    };
    signature.operands().map(next_code).collect()
}

/// The boundaries that matter most, the other boundaries and random cases take turns, so a short run has some of each.
fn default_list(signature: Signature, rng: &mut Rng) -> Vec<Operands> {
    let (major, mut minor) = boundaries(signature, rng);
    let mut major = distinct([major, thresholds::find(signature, rng)].concat());
    minor.retain(|operands| major.binary_search(operands).is_err());
    rng.shuffle(&mut major);
    rng.shuffle(&mut minor);
    let random = Cases::new(signature).draw(rng, RANDOM_CASES);
    interleave(&[&major, &minor, &random])
}

/// The first of each list, then the second of each that has one, and so on.
fn interleave(lists: &[&[Operands]]) -> Vec<Operands> {
    let longest = lists.iter().map(|list| list.len()).max().unwrap_or(0);
    (0..longest).flat_map(|index| lists.iter().filter_map(move |list| list.get(index).copied())).collect()
}

/// The boundaries that matter most, and the rest.
fn boundaries(signature: Signature, rng: &mut Rng) -> (Vec<Operands>, Vec<Operands>) {
    let Signature { operation, target, integer_bits, .. } = signature;
    let fields = Vec::from_iter(signature.operands());
    let [field] = fields[..] else {
        let (major, minor): (Vec<_>, Vec<_>) = fields.iter().map(|&it| (corners(it), edges(it, target))).unzip();
        return (combinations(&major, rng), combinations(&minor, rng));
    };
    // With one operand there is room for the points at which the result steps. For a conversion into a float those are
    // the target's values and ties. For anything else they are the integers and their ties.
    let (few_points, all_points) = match operation.function() {
        Function::FromSigned(_) | Function::FromUnsigned(_) => (grid(target, false), grid(target, true)),
        Function::ToSigned(_) | Function::ToUnsigned(_) => (integers(2), integers(integer_bits)),
        _ if operation == Operation::Convert => (grid(target, false), grid(target, true)),
        _ => (integers(2), integers(target.precision())),
    };
    let major = [corners(field), around(field, &few_points, false)].concat();
    let minor = [edges(field, target), around(field, &few_points, true), around(field, &all_points, false)].concat();
    let as_operands = |codes| distinct(codes).into_iter().map(|code| [code, 0, 0, 0]).collect();
    (as_operands(major), as_operands(minor))
}

/// Every way to take one code from each list, or a random choice of ways if those are too many.
fn combinations(lists: &[Vec<u128>], rng: &mut Rng) -> Vec<Operands> {
    let all = lists.iter().fold(1_usize, |product, list| product.saturating_mul(list.len()));
    let combination = |mut index: usize| {
        let mut operands = [0; 4];
        for (code, list) in operands.iter_mut().zip(lists) {
            *code = if all <= MOST_COMBINATIONS { list[index % list.len()] } else { rng.pick(list) };
            index /= list.len();
        }
        operands
    };
    distinct((0..all.min(MOST_COMBINATIONS)).map(combination))
}
