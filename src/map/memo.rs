//! A table of results, for operands that have up to 16 bits between them. An entry is computed when first needed.

use alloc::boxed::Box;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicUsize};

use fearless_simd::Level;
use once_cell::race::OnceBox;

use super::task::{Column, Task};
use crate::format::Format;
use crate::ops::{Operation, ScalarKind};
use crate::packed::{Layout, PackedSliceMut, repack};
use crate::scalar::Flags;

const TILE: usize = 2048;

/// An entry is this, or a code with its flags above it. Threads that race to fill one store the same value.
const UNKNOWN: u32 = 1 << 31;

pub(super) struct Memo {
    /// The bits in a key, which is the operands' codes side by side: 8 or 16.
    bits: u32,
    /// How many elements must be seen before the table repays its making, and how many more.
    to_see: usize,
    still_to_see: AtomicUsize,
    entries: OnceBox<Box<[AtomicU32]>>,
}

impl Memo {
    /// With `has_kernel`, the pipeline can do the work meanwhile.
    pub fn new(operation: Operation, formats: &[Format], target: Format, has_kernel: bool) -> Option<Self> {
        let bits = formats.iter().map(|format| format.bits()).sum::<u32>().next_multiple_of(8);
        let is_narrow = match operation.results() {
            [ScalarKind::Float] => target.bits() <= 16,
            results => results == [ScalarKind::Boolean],
        };
        (is_narrow && bits <= 16 && operation.operands().iter().all(|&kind| kind == ScalarKind::Float)).then(|| {
            let to_see = (1 << bits) / if has_kernel { 1 } else { 64 };
            Self { bits, to_see, still_to_see: AtomicUsize::new(to_see), entries: OnceBox::new() }
        })
    }

    /// One that has seen nothing.
    pub fn fresh(&self) -> Self {
        Self { still_to_see: AtomicUsize::new(self.to_see), entries: OnceBox::new(), ..*self }
    }

    /// Counts `len` more elements, and says whether the table is now worth having.
    pub fn repays(&self, len: usize) -> bool {
        let still_to_see = self.still_to_see.load(Relaxed);
        if still_to_see != 0 {
            self.still_to_see.store(still_to_see.saturating_sub(len), Relaxed);
        }
        still_to_see <= len
    }

    pub fn run(&self, level: Level, task: &Task, output: PackedSliceMut) -> Flags {
        let entries =
            self.entries.get_or_init(|| Box::new((0..1 << self.bits).map(|_| AtomicU32::new(UNKNOWN)).collect()));
        match entries.first_chunk::<{ 1 << 16 }>() {
            Some(entries) => run::<2, { 1 << 16 }>(level, task, entries, output),
            None => run::<1, { 1 << 8 }>(level, task, entries.first_chunk().expect("a key has a byte"), output),
        }
    }
}

/// With keys of `KEY` bytes. The table has an entry for each, so no index needs a check.
fn run<const KEY: usize, const LEN: usize>(
    level: Level,
    task: &Task,
    entries: &[AtomicU32; LEN],
    mut output: PackedSliceMut,
) -> Flags {
    let (mut keys, mut spare, mut staged, mut seen) = ([[0; KEY]; TILE], [[0; KEY]; TILE], [[0; 2]; TILE], 0);
    for start in (0..output.len).step_by(TILE) {
        let end = output.len.min(start + TILE);
        let (task, output, len) = (task.range(start, end), output.range(start, end), end - start);
        let (keys, stride) = (join(level, &task, &mut keys[..len], &mut spare[..len]), output.packing.stride());
        seen |= match stride {
            8 => look_up::<KEY, 1, LEN>(entries, &task, keys, output.bytes.as_chunks_mut().0),
            16 => look_up::<KEY, 2, LEN>(entries, &task, keys, output.bytes.as_chunks_mut().0),
            _ => look_up(entries, &task, keys, &mut staged),
        };
        if !matches!(stride, 8 | 16) {
            // A truth value may have more than 16 bits of room.
            let codes = Layout::Packed.of_width(output.packing.width().min(16)).expect("it is a width");
            let (from, to) = (codes.with_stride(16), codes.with_stride(stride));
            repack(Some(level), from, staged[..len].as_flattened(), to, output.bytes, len);
        }
    }
    Flags::from_bits((seen >> 16) as u8).expect("an entry has flags above its code")
}

/// Taken byte by byte, a pair would stay two loads and a shift, which is a quarter of a look-up's time.
#[inline(always)]
fn read<const SIZE: usize>(bytes: [u8; SIZE]) -> u16 {
    bytes.first_chunk().map_or(bytes[0].into(), |&pair| u16::from_le_bytes(pair))
}

#[inline(always)]
fn write<const SIZE: usize>(value: u16) -> [u8; SIZE] {
    *value.to_le_bytes().first_chunk().expect("it has one byte or two")
}

/// The key of each element, in `keys` unless the operand's own codes will do.
fn join<'a, const KEY: usize>(
    level: Level,
    task: &Task<'a>,
    keys: &'a mut [[u8; KEY]],
    spare: &mut [[u8; KEY]],
) -> &'a [[u8; KEY]] {
    let fills = |column: &Column, bits| {
        !column.repeats && column.codes.packing.width() == bits && column.codes.packing.stride() == bits
    };
    match task.operands() {
        [only] if fills(only, 8 * KEY as u32) => return only.codes.bytes.as_chunks().0,
        [high, low] if fills(high, 8) && fills(low, 8) => {
            for ((key, &high), &low) in keys.iter_mut().zip(high.codes.bytes).zip(low.codes.bytes) {
                *key = write(u16::from_le_bytes([low, high]));
            }
        }
        columns => {
            keys.fill([0; KEY]);
            for column @ Column { codes, .. } in columns {
                if column.repeats {
                    spare.fill(write(column.code(0) as u16));
                } else {
                    let lanes = codes.packing.with_stride(8 * KEY as u32);
                    repack(Some(level), codes.packing, codes.bytes, lanes, spare.as_flattened_mut(), codes.len);
                }
                let shift = codes.packing.width() % 16;
                keys.iter_mut().zip(&*spare).for_each(|(key, &code)| *key = write(read(*key) << shift | read(code)));
            }
        }
    }
    keys
}

/// Writes the code of each key's entry, and returns the union of the entries.
#[inline(never)]
fn look_up<const KEY: usize, const CODE: usize, const LEN: usize>(
    entries: &[AtomicU32; LEN],
    task: &Task,
    keys: &[[u8; KEY]],
    results: &mut [[u8; CODE]],
) -> u32 {
    const GROUP: usize = 16;
    let (mut seen, groups) = (0, keys.as_chunks::<GROUP>().0.iter().zip(results.as_chunks_mut::<GROUP>().0));
    for (group, (keys, results)) in groups.enumerate() {
        let mut found = 0;
        for (&key, result) in keys.iter().zip(&mut *results) {
            let entry = entries[usize::from(read(key))].load(Relaxed);
            *result = write(entry as u16);
            found |= entry;
        }
        seen |= if found & UNKNOWN == 0 { found } else { fill(entries, (task, group * GROUP), keys, results) };
    }
    let whole = keys.len() / GROUP * GROUP;
    seen | fill(entries, (task, whole), &keys[whole..], &mut results[whole..])
}

/// As `look_up`, for the elements from `first` on, some of whose entries are still to be computed.
#[cold]
#[inline(never)]
fn fill<const KEY: usize, const CODE: usize>(
    entries: &[AtomicU32],
    (task, first): (&Task, usize),
    keys: &[[u8; KEY]],
    results: &mut [[u8; CODE]],
) -> u32 {
    let mut found = 0;
    for ((&key, result), index) in keys.iter().zip(results).zip(first..) {
        let slot = &entries[usize::from(read(key))];
        let mut entry = slot.load(Relaxed);
        if entry == UNKNOWN {
            let computed = task.element(index, 16);
            entry = u32::from(computed.flags.bits()) << 16 | computed.value[0] as u32;
            slot.store(entry, Relaxed);
        }
        *result = write(entry as u16);
        found |= entry;
    }
    found
}
