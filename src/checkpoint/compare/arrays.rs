//! The same figures for two arrays in memory.

use super::difference::{Difference, Range, Run, Values};
use crate::array::{Strided, Tile, Tiling, Workers, for_each_tile, grow};
use crate::bulk::{Cast, Input, check_width};
use crate::error::{Error, ErrorKind, Result};
use crate::format::Format;
use crate::packed::PackedSlice;

/// What an array holds.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Numbers<'a> {
    /// Floats of this format.
    Floats(Format),
    /// Floats of the first format, that were dequantized from these elements of the second.
    Dequantized(Format, &'a Strided<'a>, Format),
    /// Integers in two's complement, of up to 64 bits in whole bytes.
    Signed,
    /// Unsigned integers, or truth values, likewise.
    Unsigned,
}

impl Numbers<'_> {
    /// The cast that widens the codes of `array`, if they are floats.
    fn widening(self, array: &Strided) -> Result<Option<Cast>> {
        match self {
            Self::Floats(format) | Self::Dequantized(format, ..) => {
                check_width(array.packing(), format).map(|()| Some(Cast::new(format, Format::F64)))
            }
            _ if array.packing().is_lanes() && array.packing().stride() <= 64 => Ok(None),
            _ => Err(Error::new(ErrorKind::Unsupported, "an integer to compare has 1, 2, 4 or 8 bytes")),
        }
    }

    fn read(self, widen: Option<&Cast>, codes: PackedSlice, values: &mut Values) -> Result<()> {
        let nearest = grow(&mut values.nearest, codes.len)?;
        values.rest.clear();
        match widen {
            Some(cast) => cast.run(&codes, nearest)?,
            None => values.set_integers(codes.bytes, codes.packing.span(1), matches!(self, Self::Signed)),
        }
        Ok(())
    }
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
        let (first, second) = (a.1.view(a.0)?.into(), b.1.view(b.0)?.into());
        Self::between_strided((Numbers::Floats(a.0), &first), (Numbers::Floats(b.0), &second), Workers::SERIAL)
    }

    /// As [`between`](Self::between), for arrays of one shape and of any layout.
    pub fn between_strided(a: (Numbers, &Strided), b: (Numbers, &Strided), workers: Workers) -> Result<Self> {
        if a.1.len() != b.1.len() {
            return Err(Error::new(
                ErrorKind::Mismatch,
                format!("a has {} values, but b has {}", a.1.len(), b.1.len()),
            ));
        }
        let (casts, mut arrays) = ([a.0.widening(a.1)?, b.0.widening(b.1)?], vec![a.1.clone(), b.1.clone()]);
        let mut widen_elements = None;
        if let Numbers::Dequantized(_, elements, format) = b.0 {
            arrays.push(elements.clone());
            widen_elements = Some(Cast::new(format, Format::F32));
        }
        let measure = |(run, singles, parts): &mut (Run, Vec<f32>, Vec<_>), Tile { first, inputs, .. }: Tile| {
            a.0.read(casts[0].as_ref(), inputs[0], &mut run.a)?;
            b.0.read(casts[1].as_ref(), inputs[1], &mut run.b)?;
            let span = |bits: u32| (1_u128 << bits) as f64;
            let range = match (b.0, &widen_elements, inputs[1].packing.width()) {
                (_, Some(cast), _) => {
                    cast.run(&inputs[2], grow(singles, inputs[2].len)?)?;
                    Range::Scaled { elements: singles, largest: cast.source().largest().to_f64() }
                }
                (Numbers::Floats(format), ..) => Range::of(format),
                (Numbers::Signed, _, bits) => Range::Fixed { lowest: -span(bits - 1), largest: span(bits - 1) - 1.0 },
                (.., bits) => Range::Fixed { lowest: 0.0, largest: span(bits) - 1.0 },
            };
            parts.push((first, run.measure(range)));
            Ok(())
        };
        // The tiles depend on the shape alone and are summed in order, whichever thread took each.
        let (tiling, mut parts) = (Tiling { in_c_order: true, ..Tiling::new(2048) }, Vec::new());
        for_each_tile((&arrays, &mut []), tiling, workers, measure, |(.., own)| parts.extend(own))?;
        parts.sort_by_key(|&(first, _)| first);
        Ok(parts.into_iter().map(|(_, part)| part).fold(Self::NONE, Self::and))
    }
}
