//! The same figures for two arrays in memory.

use super::difference::{Difference, Range, Run, Values};
use crate::bulk::{Cast, Input};
use crate::error::{Error, ErrorKind, Result};
use crate::format::Format;
use crate::packed::{Layout, PackedSlice};
use crate::vector::in_default_state;

/// What an array holds, in the native layout.
#[derive(Clone, Copy, Debug)]
pub enum Numbers {
    /// Floats of this format.
    Floats(Format),
    /// Integers, or truth values of one bit.
    Integers {
        /// Up to 64.
        bits: u32,
        /// Whether they are in two's complement.
        signed: bool,
    },
}

impl Numbers {
    /// The bytes in one.
    pub fn size(self) -> usize {
        match self {
            Self::Floats(format) => Layout::Native.of(format).span(1),
            Self::Integers { bits, .. } => bits.div_ceil(8) as usize,
        }
    }

    fn read(self, bytes: &[u8], values: &mut Values) -> Result<()> {
        let len = bytes.len() / self.size();
        values.nearest.resize(len, 0.0);
        match self {
            Self::Floats(format) => widen((format, bytes), Format::F64, &mut values.nearest),
            Self::Integers { signed, .. } => {
                values.set_integers(bytes, self.size(), signed);
                Ok(())
            }
        }
    }
}

fn widen<T: crate::bulk::Element>((format, bytes): (Format, &[u8]), to: Format, output: &mut [T]) -> Result<()> {
    Cast::new(format, to).run(&PackedSlice::new(bytes, Layout::Native.of(format), output.len())?, output)
}

/// How `b` differs from the reference `a`, which is as long. If it was dequantized, `elements` are what it was from.
pub fn compare_arrays(
    a: (Numbers, &[u8]),
    b: (Numbers, &[u8]),
    elements: Option<(Format, &[u8])>,
) -> Result<Difference> {
    in_default_state(|| {
        let (mut run, mut singles) = (Run::default(), Vec::new());
        a.0.read(a.1, &mut run.a)?;
        b.0.read(b.1, &mut run.b)?;
        let range = match (elements, b.0) {
            (Some(elements), _) => {
                singles.resize(run.b.nearest.len(), 0.0);
                widen(elements, Format::F32, &mut singles)?;
                Range::Scaled { elements: &singles, largest: elements.0.largest().to_f64() }
            }
            (None, Numbers::Floats(format)) => Range::of(format),
            (None, Numbers::Integers { bits, signed }) => {
                let span = (1_u128 << (bits - u32::from(signed))) as f64;
                Range::Fixed { lowest: if signed { -span } else { 0.0 }, largest: span - 1.0 }
            }
        };
        Ok(run.measure(range))
    })
}

impl Difference {
    /// How the array `b` differs from the reference `a`. Each comes with its format, and is read as doubles.
    ///
    /// ```
    /// use everyfloat::Format;
    /// use everyfloat::checkpoint::Difference;
    ///
    /// let difference = Difference::between((Format::F32, &[3.0_f32, 4.5]), (Format::F4E2M1FN, &[5_u8, 6]))?;
    /// assert_eq!(difference.largest_error, 0.5);
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn between(a: (Format, &(impl Input + ?Sized)), b: (Format, &(impl Input + ?Sized))) -> Result<Self> {
        const RUN: usize = 1 << 13;
        let (mut run, len, other) = (Run::default(), a.1.view(a.0)?.len(), b.1.view(b.0)?.len());
        if len != other {
            return Err(Error::new(ErrorKind::Mismatch, format!("a has {len} values, but b has {other}")));
        }
        let sides = [(a.0, a.1.view(a.0)?), (b.0, b.1.view(b.0)?)];
        (0..len).step_by(RUN).try_fold(Self::NONE, |total, start| {
            let count = RUN.min(len - start);
            for ((format, all), values) in sides.iter().zip([&mut run.a, &mut run.b]) {
                values.nearest.resize(count, 0.0);
                let part = PackedSlice::new(&all.bytes[all.packing.span(start)..], all.packing, count)?;
                Cast::new(*format, Format::F64).run(&part, &mut values.nearest)?;
            }
            Ok(total.and(in_default_state(|| run.measure(Range::of(b.0)))))
        })
    }
}
