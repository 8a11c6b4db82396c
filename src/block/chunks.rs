//! Cutting a matrix into chunks: stretches of whole blocks that are worked on in cache.
//!
//! A *strip* is one row of blocks, which is contiguous in memory, and a chunk is a whole number of strips. A *run* is
//! the part of one row of elements that lies in one block. With blocks of 2 × 3, and a letter for each block:
//!
//! ```text
//! a a a b b b c    strip 0, whose runs are aaa, bbb and c, twice over
//! a a a b b b c
//! d d d e e e f    strip 1
//! d d d e e e f
//! ```

use core::ops::Range;

use fearless_simd::Simd;

use super::format::{BlockShape, ScaledFormat};

/// The elements that a chunk aims for. As `bf16`, they fill half of a first-level cache.
const CHUNK: usize = 8192;

/// The elements that the vector loops give one scale: two vectors of `f32`.
pub(super) const GROUP: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Chunks {
    /// The elements and the scales in each chunk but the last. The elements fill whole bytes at any stride.
    pub elements: usize,
    pub scales: usize,
    /// The length of a row, as `for_each_run` walks a chunk.
    columns: usize,
    block_rows: usize,
    pub block_columns: usize,
}

impl Chunks {
    /// For a matrix that is not empty. The one block of `BlockShape::Tensor` is cut up, into a block for each chunk.
    pub fn new(format: ScaledFormat, rows: usize, columns: usize) -> Self {
        let (block_rows, block_columns, columns) = match format.block() {
            BlockShape::Tensor => (1, CHUNK, CHUNK),
            BlockShape::Row => (1, columns, columns),
            // Where blocks just follow each other, the rows do not matter.
            BlockShape::Tile { rows: 1, columns: width } if columns.is_multiple_of(width as usize) => {
                (1, width as usize, width as usize)
            }
            BlockShape::Tile { rows: height, columns: width } => (rows.min(height as usize), width as usize, columns),
        };
        let strip = block_rows * columns;
        // A multiple of 8 elements fills whole bytes, and the strip may bring some of those factors of 2 itself.
        let strips_for_whole_bytes = 8 >> strip.trailing_zeros().min(3);
        let strips = (CHUNK / strip).max(1).next_multiple_of(strips_for_whole_bytes);
        debug_assert!(strips.wrapping_mul(strip).is_multiple_of(8));
        let (elements, scales) = (strips.saturating_mul(strip), strips * columns.div_ceil(block_columns));
        // Where a strip is one run, the chunk is walked as one long row, which makes the inner loop long.
        let columns = if (block_rows, block_columns) == (1, columns) { elements } else { columns };
        Self { elements, scales, columns, block_rows, block_columns }
    }

    /// One chunk that is one block.
    pub fn single(len: usize) -> Self {
        let len = len.max(1);
        Self { elements: len, scales: 1, columns: len, block_rows: 1, block_columns: len }
    }

    /// Whether every run is made of whole groups.
    pub fn has_whole_groups(self) -> bool {
        (self.columns | self.block_columns).is_multiple_of(GROUP)
    }

    /// For each row of a chunk of `len` elements, the positions of its elements and of its blocks.
    #[inline(always)]
    pub fn rows(self, len: usize) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        let blocks_in_strip = self.columns.div_ceil(self.block_columns);
        (0..len).step_by(self.columns).enumerate().map(move |(row, start)| {
            let (columns, first) = (self.columns.min(len - start), row / self.block_rows * blocks_in_strip);
            (start..start + columns, first..first + columns.div_ceil(self.block_columns))
        })
    }

    /// Gives each group of a chunk its block's entry in `blocks`.
    #[inline(always)]
    pub fn spread(self, blocks: &[f32], groups: &mut [f32]) {
        for (elements, row) in self.rows(groups.len() * GROUP) {
            let (groups, blocks) = (&mut groups[elements.start / GROUP..elements.end / GROUP], &blocks[row]);
            match self.block_columns / GROUP {
                1 => groups.copy_from_slice(blocks),
                2 if groups.len().is_multiple_of(2) => {
                    groups.as_chunks_mut().0.iter_mut().zip(blocks).for_each(|(run, &block)| *run = [block; 2]);
                }
                width => groups.chunks_mut(width).zip(blocks).for_each(|(run, &block)| run.fill(block)),
            }
        }
    }

    /// Calls `work` with each run of a chunk, and with its block's entry in `blocks`.
    #[inline(always)]
    pub fn for_each_run<S: Simd, T>(self, simd: S, values: &mut [f32], blocks: &mut [T], work: &impl Run<T>) {
        debug_assert!(values.len() <= self.elements && blocks.len() <= self.scales);
        for (elements, row) in self.rows(values.len()) {
            let (row, blocks) = (&mut values[elements], &mut blocks[row]);
            // Short blocks need a length that the compiler knows.
            match self.block_columns {
                16 => fixed_runs::<16, S, T>(simd, row, blocks, work),
                32 => fixed_runs::<32, S, T>(simd, row, blocks, work),
                width => {
                    for (run, block) in row.chunks_mut(width).zip(blocks) {
                        work.run(simd, run, block);
                    }
                }
            }
        }
    }
}

/// Work on the elements of one block in one row. It is a trait so that it can be inlined into vector code.
pub(super) trait Run<T> {
    fn run<S: Simd>(&self, simd: S, values: &mut [f32], block: &mut T);
}

#[inline(always)]
fn fixed_runs<const WIDTH: usize, S: Simd, T>(simd: S, row: &mut [f32], blocks: &mut [T], work: &impl Run<T>) {
    let (runs, rest) = row.as_chunks_mut::<WIDTH>();
    for (run, block) in runs.iter_mut().zip(&mut *blocks) {
        work.run(simd, run, block);
    }
    if let Some(block) = blocks.get_mut(runs.len()).filter(|_| !rest.is_empty()) {
        work.run(simd, rest, block);
    }
}
