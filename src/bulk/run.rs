//! Running a plan over an array: whole blocks on the kernels, and the last few elements one by one.

use super::cast::Pass;
use super::kernels::{Job, Kernel, WideKernel};
use super::nans::may_hold_nan;
use super::plan::{Plan, Route};
use super::{Cast, Losses, random};
use crate::format::Format;
use crate::packed::{BLOCK, Layout, PackedSlice, PackedSliceMut, Packing, Writer, read, repack};
use crate::scalar::Float;
use crate::vector::{Stores, in_default_state};

/// Elements that pass through the stages at a time. Their buffers stay in the first-level cache.
const TILE: usize = 2048;

/// Fewer elements take less time one by one than a block does.
const FEWEST: usize = 4;

/// Room for a tile in the widest lanes.
#[repr(align(64))]
struct Tile<const BYTES: usize>([u8; BYTES]);

impl<const BYTES: usize> Tile<BYTES> {
    fn view(&mut self, packing: Packing, len: usize) -> PackedSliceMut<'_> {
        PackedSliceMut { bytes: &mut self.0[..packing.span(len)], packing, len }
    }
}

/// The buffers between stages. Each is cleared only if some stage needs it.
#[derive(Default)]
struct Scratch<const BYTES: usize> {
    input: Option<Tile<BYTES>>,
    output: Option<Tile<BYTES>>,
}

fn tile<const BYTES: usize>(slot: &mut Option<Tile<BYTES>>) -> &mut Tile<BYTES> {
    slot.get_or_insert_with(|| Tile([0; BYTES]))
}

impl Cast {
    /// Converts arrays of one length, into the stored format.
    #[inline]
    pub(super) fn convert_and_store(&self, input: PackedSlice, output: PackedSliceMut, pass: Pass) -> Losses {
        match &self.store {
            Some(store) => self.convert_twice(store, input, output, pass),
            None => self.convert(input, output, pass),
        }
    }

    /// Converts a tile for a caller that is in the default float state, and that is about to read the output.
    #[cfg(feature = "math")]
    #[inline]
    pub(crate) fn convert_in_default_state(&self, input: PackedSlice, mut output: PackedSliceMut) {
        let lone = self.plan.as_ref().filter(|plan| !plan.avoids_nans && input.len.is_multiple_of(BLOCK));
        if let Some(plan @ Plan { main: Route { first: None, last }, .. }) = lone
            && !last.is_stochastic()
            && last.packings(input.packing, output.packing) == (input.packing, output.packing)
        {
            let job =
                Job { input, output: output.range(0, input.len), random: &[], counting: false, stores: Stores::CACHED };
            if last.run(plan.level, job).is_some() {
                return;
            }
        }
        self.convert(input, output, Pass { index: 0, counting: false, total: 0, random: &[] });
    }

    #[inline(never)]
    fn convert_twice(&self, store: &Self, input: PackedSlice, mut output: PackedSliceMut, pass: Pass) -> Losses {
        let (packing, mut middle) = (Layout::Native.of(store.source), Tile([0; 8 * TILE]));
        let (step, mut losses) = (middle.0.len() / packing.span(1), Losses::default());
        for start in (0..input.len).step_by(step) {
            let end = input.len.min(start + step);
            let (mut rounded, pass) = (middle.view(packing, end - start), pass.skip(start));
            losses += self.convert(input.range(start, end), rounded.range(0, end - start), Pass { total: 0, ..pass });
            store.convert(rounded.as_slice(), output.range(start, end), Pass { counting: false, ..pass });
        }
        losses
    }

    /// Converts arrays of one length.
    fn convert(&self, input: PackedSlice, mut output: PackedSliceMut, pass: Pass) -> Losses {
        let (len, whole) = (input.len, input.len / BLOCK * BLOCK);
        let byte_aligned = (input.packing.stride() | output.packing.stride()).is_multiple_of(8);
        let plan = match (&self.plan, &self.wide) {
            (Some(plan), _) if len >= BLOCK => plan,
            (Some(plan), _) if len >= FEWEST && byte_aligned && !pass.counting => {
                // A short array is padded to a block.
                let (mut from, mut to) = (Tile([0; 16 * BLOCK]), Tile([0; 16 * BLOCK]));
                let (from, mut to) = (from.view(input.packing, BLOCK), to.view(output.packing, BLOCK));
                from.bytes[..input.bytes.len()].copy_from_slice(input.bytes);
                self.blocks(plan, from.as_slice(), to.range(0, BLOCK), pass);
                output.bytes.copy_from_slice(&to.bytes[..output.bytes.len()]);
                return Losses::default();
            }
            (_, &Some(wide)) if len >= FEWEST && !pass.counting && wide.takes(input.packing, output.packing) => {
                self.through_doubles(wide, input, output, pass);
                return Losses::default();
            }
            _ => return self.one_by_one(input, output, pass),
        };
        #[cfg(target_arch = "x86_64")]
        if self.look_up(plan, input, &mut output, pass) {
            return Losses::default();
        }
        let losses = self.blocks(plan, input.range(0, whole), output.range(0, whole), pass);
        if whole == len {
            losses
        } else if byte_aligned && !pass.counting {
            // One more block, which overlaps the one before.
            self.blocks(plan, input.range(len - BLOCK, len), output.range(len - BLOCK, len), pass.skip(len - BLOCK))
        } else {
            losses + self.one_by_one(input.range(whole, len), output.range(whole, len), pass.skip(whole))
        }
    }

    /// Converts to or from a wide format, by way of `f64`.
    fn through_doubles(&self, kernel: WideKernel, input: PackedSlice, mut output: PackedSliceMut, pass: Pass) {
        let (source, context) =
            if kernel.widens { (self.source, Format::F64.into()) } else { (Format::F64, self.context) };
        let rest = (source != context.format()).then(|| Self::on_level(source, context, self.level));
        const STEP: usize = 512;
        let (mut middle, packing, pass) =
            (None::<Tile<{ 8 * STEP }>>, Layout::Native.of(Format::F64), Pass { total: 0, ..pass });
        for start in (0..input.len).step_by(STEP) {
            let (input, mut output) =
                (input.range(start, input.len.min(start + STEP)), output.range(start, input.len.min(start + STEP)));
            let is_done = match &rest {
                None => kernel.run(input.bytes, output.bytes),
                Some(rest) if kernel.widens => {
                    rest.convert(input, tile(&mut middle).view(packing, input.len), pass);
                    kernel.run(tile(&mut middle).view(packing, input.len).bytes, output.bytes)
                }
                Some(rest) => {
                    let doubles = tile(&mut middle).view(packing, input.len);
                    let is_done = kernel.run(input.bytes, doubles.bytes);
                    rest.convert(doubles.as_slice(), output.range(0, input.len), pass);
                    is_done
                }
            };
            if !is_done {
                self.one_by_one(input, output, pass);
            }
        }
    }

    /// Converts a long array of bytes through a table, where the level and the results allow it.
    #[cfg(target_arch = "x86_64")]
    fn look_up(&self, plan: &Plan, input: PackedSlice, output: &mut PackedSliceMut, pass: Pass) -> bool {
        use super::look_up::{EVERY_BYTE, FEWEST, run};
        let (packing, len) = (output.packing, EVERY_BYTE.len());
        let suits = input.len >= FEWEST && input.packing.stride() == 8 && matches!(packing.stride(), 8 | 16 | 32 | 64);
        let is_function = !pass.counting && !plan.main.last.is_stochastic();
        plan.level.as_avx512().filter(|_| suits && is_function).is_some_and(|simd| {
            let results = &mut [0; 8 * EVERY_BYTE.len()][..packing.span(len)];
            let codes = PackedSlice { bytes: &EVERY_BYTE, packing: input.packing, len };
            self.blocks(plan, codes, PackedSliceMut { bytes: results, packing, len }, Pass { total: 0, ..pass });
            run(simd, results, input.bytes, output.bytes, pass.total)
        })
    }

    fn one_by_one(&self, input: PackedSlice, output: PackedSliceMut, pass: Pass) -> Losses {
        let mut losses = Losses::default();
        let mut writer = Writer::new(output.packing, output.bytes);
        for position in 0..input.len {
            let value = Float::from_code(self.source, read(input.packing, input.bytes, position));
            let result = match self.seed {
                Some(seed) => {
                    let drawn = || random::bits(seed, pass.skip(position).index);
                    let random = pass.random.get(position).copied().map_or_else(drawn, u32::from_le_bytes);
                    self.context.convert_stochastic(value, random, self.random_bits)
                }
                None => self.context.convert(value),
            };
            if pass.counting {
                losses += Losses::of(value, result);
            }
            writer.push(result.value.to_bits());
        }
        writer.finish();
        losses
    }

    fn blocks(&self, plan: &Plan, input: PackedSlice, output: PackedSliceMut, pass: Pass) -> Losses {
        let Route { first, last: main } = &plan.main;
        let direct = first.is_none()
            && !plan.avoids_nans
            && !main.is_stochastic()
            && !main.may_decline(pass.counting)
            && main.packings(input.packing, output.packing) == (input.packing, output.packing);
        in_default_state(|| {
            if !direct {
                // Clearing the buffers for a whole tile would take longer than a short array does.
                let tiles = if input.len <= TILE / 2 { Self::tiles::<TILE> } else { Self::tiles::<{ 8 * TILE }> };
                return tiles(self, plan, input, output, pass);
            }
            let counting = pass.counting;
            let run = |stores| main.run(plan.level, Job { input, output, random: &[], counting, stores });
            Stores::scope(pass.total, run).unwrap_or_default()
        })
    }

    #[inline(never)]
    fn tiles<const BYTES: usize>(
        &self,
        plan: &Plan,
        input: PackedSlice,
        mut output: PackedSliceMut,
        pass: Pass,
    ) -> Losses {
        let (mut scratch, mut middle, mut random) = (Scratch::<BYTES>::default(), None::<Tile<BYTES>>, None);
        let (mut losses, counting, stores) = (Losses::default(), pass.counting, Stores::CACHED);
        for start in (0..input.len).step_by(BYTES / 8) {
            let end = input.len.min(start + BYTES / 8);
            let input = input.range(start, end);
            let random = self.seed.filter(|_| plan.main.last.is_stochastic()).map_or(&[][..], |seed| {
                let random = &mut bytemuck::cast_slice_mut(&mut tile::<BYTES>(&mut random).0)[..input.len];
                match pass.skip(start) {
                    Pass { random: [], index, .. } => random::fill(plan.level, seed, index, random),
                    Pass { random: given, .. } => {
                        let mask = u32::MAX >> (32 - self.random_bits);
                        random.iter_mut().zip(given).for_each(|(bits, &word)| *bits = u32::from_le_bytes(word) & mask);
                    }
                }
                random
            });
            let mut run = |Route { first, last }: &Route, avoids_nans: bool| {
                let mut input = input;
                if let Some(first) = first {
                    let (packing, middle) = (Layout::Native.of(first.target), tile(&mut middle));
                    let output = middle.view(packing, input.len);
                    scratch.run(plan, first, Job { input, output, random: &[], counting: false, stores })?;
                    input = PackedSlice { bytes: &middle.0[..packing.span(input.len)], packing, len: input.len };
                }
                if avoids_nans && may_hold_nan(plan.level, last.source, input) {
                    return None;
                }
                scratch.run(plan, last, Job { input, output: output.range(start, end), random, counting, stores })
            };
            let main = run(&plan.main, plan.avoids_nans);
            losses += main.or_else(|| run(plan.fallback.as_ref()?, false)).unwrap_or_default();
        }
        losses
    }
}

impl<const BYTES: usize> Scratch<BYTES> {
    /// Runs a kernel on one tile, repacking on either side where it cannot take the packing as it is.
    fn run(&mut self, plan: &Plan, kernel: &Kernel, job: Job) -> Option<Losses> {
        let Job { mut input, output, random, counting, stores } = job;
        let (level, len) = (Some(plan.level), input.len);
        let (reads, writes) = kernel.packings(input.packing, output.packing);
        if reads != input.packing {
            let bytes = tile(&mut self.input).view(reads, len).bytes;
            repack(level, input.packing, input.bytes, reads, bytes, len);
            input = PackedSlice { bytes, packing: reads, len };
        }
        if writes == output.packing {
            return kernel.run(plan.level, Job { input, output, random, counting, stores });
        }
        let mut staged = tile(&mut self.output).view(writes, len);
        let losses = kernel.run(plan.level, Job { input, output: staged.range(0, len), random, counting, stores })?;
        repack(level, writes, staged.bytes, output.packing, output.bytes, len);
        Some(losses)
    }
}
