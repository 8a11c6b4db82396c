//! An operation on given formats, seen as codes in and codes out.

use alloc::vec;
use alloc::vec::Vec;

use crate::block::ScaledFormat;
use crate::format::{Format, NanEncoding, Rule};
use crate::math::ComplexFloat;
use crate::ops::{Operation, Scalar, ScalarKind};
use crate::scalar::Float;

/// The codes of a case's operands. Up to four, as in two complex numbers, need no allocation.
pub(super) type Codes = smallvec::SmallVec<[u128; 4]>;

/// What one code of a line stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    Float(Format),
    Integer { bits: u32, signed: bool },
}

impl Field {
    pub fn format(self) -> Option<Format> {
        if let Self::Float(format) = self { Some(format) } else { None }
    }

    pub fn float(self, code: u128) -> Option<Float> {
        self.format().map(|format| Float::from_code(format, code))
    }

    /// How many hex digits its codes have.
    pub fn digits(self) -> usize {
        self.bits().div_ceil(4) as usize
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Float(format) => format.bits(),
            Self::Integer { bits, .. } => bits,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Signature {
    pub operation: Operation,
    pub source: Format,
    /// The format of the last operand of `fma`, `dot` and `sum`. For other operations it is the source.
    pub addend: Format,
    pub target: Format,
    pub integer_bits: u32,
    /// The terms of a `dot` or a `sum`, beside the addend. There is at least one.
    pub terms: usize,
    /// The format of the second factors of a `dot`. For other operations it is the source.
    pub second: Format,
    /// If the factors of a `dot` have scales: their format, and how many factors share one.
    pub scales: Option<(Format, usize)>,
    /// The width of the last operand if that holds random bits, and otherwise zero.
    pub random_bits: u32,
    /// What quantizes the operands, which are then one block, in place of the operation.
    pub block: Option<Block>,
}

/// A scheme whose blocks lie within a row, and the bits of the `f32` that is its tensor's divisor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Block {
    pub scheme: ScaledFormat,
    pub len: usize,
    pub divisor: u32,
}

impl Signature {
    /// That of the operation, as a user spells it.
    pub fn name(self) -> &'static str {
        self.block.map_or(self.operation.name(), |_| "quantize")
    }

    /// What each code of the operands stands for. Everything that reads, writes or draws a case follows this.
    pub fn operands(self) -> impl ExactSizeIterator<Item = Field> + Clone {
        let kinds = self.operation.operands();
        let more = (self.terms - 1) * self.operation.operands_per_term().unwrap_or(0) + 2 * self.scale_count();
        let count = self.block.map_or(code_count(kinds) + more, |block| block.len);
        (0..count + usize::from(self.random_bits > 0)).map(move |index| match index == count {
            true => Field::Integer { bits: self.random_bits, signed: false },
            false => self.field(kinds, index, self.format(index)),
        })
    }

    /// How many scales the first factors of a `dot` have, and so the second ones too.
    pub fn scale_count(self) -> usize {
        self.scales.map_or(0, |(_, len)| self.terms.div_ceil(len))
    }

    /// The same operation, rounded by a context's mode.
    pub fn without_random_bits(self) -> Self {
        Self { random_bits: 0, ..self }
    }

    /// What each code of the results stands for. A block has its scale, and then its elements.
    pub fn results(self) -> impl ExactSizeIterator<Item = Field> + Clone {
        let kinds = self.operation.results();
        (0..self.block.map_or(code_count(kinds), |block| block.len + 1)).map(move |index| match self.block {
            Some(Block { scheme, .. }) if index == 0 => Field::Float(scheme.scale()),
            Some(Block { scheme, .. }) if scheme.has_integers() => Field::Integer { bits: 8, signed: true },
            _ => self.field(kinds, index, self.target),
        })
    }

    /// Complex numbers and the terms of a sum have more codes than kinds, but all of those codes are floats.
    fn field(self, kinds: &[ScalarKind], index: usize, format: Format) -> Field {
        match kinds.get(index) {
            None | Some(ScalarKind::Float | ScalarKind::Complex) => Field::Float(format),
            Some(ScalarKind::Boolean) => Field::Integer { bits: 1, signed: false },
            Some(ScalarKind::I32) => Field::Integer { bits: 32, signed: true },
            Some(ScalarKind::I64) => Field::Integer { bits: 64, signed: true },
            Some(ScalarKind::Signed) => Field::Integer { bits: self.integer_bits, signed: true },
            Some(ScalarKind::Unsigned) => Field::Integer { bits: self.integer_bits, signed: false },
        }
    }

    /// The format of the float operand with this index.
    #[inline(always)]
    pub fn format(self, index: usize) -> Format {
        match (self.operation, self.scales) {
            (Operation::Dot, _) if index < 2 * self.terms => {
                [self.source, self.second][usize::from(index >= self.terms)]
            }
            (Operation::Dot, Some((scale, _))) if index < 2 * (self.terms + self.scale_count()) => scale,
            (Operation::Dot, _) => self.addend,
            (Operation::Sum, _) if index == self.terms => self.addend,
            (Operation::Sum, _) => self.source,
            _ => [self.source, self.addend][usize::from(index == 2)],
        }
    }

    #[inline(always)]
    pub fn float(self, operands: &[u128], index: usize) -> Float {
        Float::from_code(self.format(index), operands[index])
    }

    /// The operands that are floats.
    pub fn floats(self, operands: &[u128]) -> impl Iterator<Item = Float> {
        self.operands().zip(operands).filter_map(|(field, &code)| field.float(code))
    }

    /// The bits of all the operands together.
    pub fn input_bits(self) -> u32 {
        self.operands().map(Field::bits).fold(0, u32::saturating_add)
    }

    /// Whether it adds up any number of terms.
    pub fn is_sum(self) -> bool {
        self.operation.operands_per_term().is_some()
    }

    /// Whether a matrix unit could have these formats, and trying each block and number of kept bits takes seconds.
    pub fn suits_search_for_blocks(self) -> bool {
        let has_formats =
            [self.source, self.second, self.target].iter().all(|&it| Format::F64.holds(it)) && self.scales.is_none();
        let has_accumulator = self.addend == self.target && self.target.nan_encoding() == NanEncoding::Ieee;
        self.operation == Operation::Dot && has_formats && has_accumulator && self.terms <= 2 * Rule::LONGEST_BLOCK
    }

    pub fn takes_one_float(self) -> bool {
        self.operation.operands() == [ScalarKind::Float] && self.block.is_none()
    }

    #[inline(always)]
    pub fn gives_one_float(self) -> bool {
        self.operation.results() == [ScalarKind::Float] && self.block.is_none()
    }

    /// Whether its result is an exact value that has been rounded, and so has an error to measure.
    pub fn rounds_one_number(self) -> bool {
        use Operation::{NextDown, NextUp, Nextafter, Rint};
        self.gives_one_float() && !matches!(self.operation, NextDown | NextUp | Nextafter | Rint)
    }

    pub fn operand_values(self, codes: &[u128]) -> Vec<Scalar> {
        self.scalars(self.operation.operands(), self.operands(), codes)
    }

    pub fn result_values(self, codes: &[u128]) -> Vec<Scalar> {
        self.scalars(self.operation.results(), self.results(), codes)
    }

    /// The values of `codes`, which hold scalars of these kinds, over and over in a sum.
    fn scalars(self, kinds: &[ScalarKind], fields: impl Iterator<Item = Field>, codes: &[u128]) -> Vec<Scalar> {
        let mut codes = fields.zip(codes.iter().copied());
        let words = |code: u128| vec![code as u64, (code >> 64) as u64];
        let scalar = |kind: &ScalarKind| {
            let (field, code) = codes.next()?;
            Some(match kind {
                // Random bits, and the elements of a block of integers, come where the operation has floats.
                ScalarKind::Float | ScalarKind::Complex if field.format().is_none() => Scalar::I64(match field {
                    Field::Integer { bits, signed: true } => sign_extend(code, bits) as i64,
                    _ => code as i64,
                }),
                ScalarKind::Float => field.float(code)?.into(),
                ScalarKind::Complex => {
                    ComplexFloat { re: field.float(code)?, im: field.float(codes.next()?.1)? }.into()
                }
                ScalarKind::Boolean => Scalar::Boolean(code != 0),
                ScalarKind::I32 => Scalar::I32(code as i32),
                ScalarKind::I64 => Scalar::I64(code as i64),
                ScalarKind::Signed => Scalar::Signed(words(sign_extend(code, self.integer_bits) as u128)),
                ScalarKind::Unsigned => Scalar::Unsigned(words(code)),
            })
        };
        kinds.iter().cycle().map_while(scalar).collect()
    }

    /// The same operation, with `to` wherever it has `from`.
    pub fn replace(self, from: Format, to: Format) -> Self {
        let [source, second, addend, target] =
            [self.source, self.second, self.addend, self.target].map(|it| if it == from { to } else { it });
        Self { source, second, addend, target, ..self }
    }
}

fn code_count(kinds: &[ScalarKind]) -> usize {
    kinds.iter().map(|&kind| 1 + usize::from(kind == ScalarKind::Complex)).sum()
}

pub(super) fn sign_extend(code: u128, bits: u32) -> i128 {
    (code << (128 - bits)) as i128 >> (128 - bits)
}

/// The magnitude of a value, which counts up through the finite ones. Infinity is next, and NaN after all.
pub(super) fn rank(value: Float) -> u128 {
    let format = value.format();
    match value.decompose() {
        Some((_, 0, _)) => 0,
        Some((_, significand, exponent)) => {
            let field_below = exponent + format.fraction_bits() as i32 + format.bias() - 1;
            ((field_below as u128) << format.fraction_bits()).wrapping_add(significand)
        }
        None if value.is_nan() => u128::MAX,
        None => format.largest_magnitude() + 1,
    }
}

/// The positive value of this rank, which is not NaN's.
pub(super) fn with_rank(format: Format, rank: u128) -> Float {
    Float::from_code(format, format.encode(false, rank))
}
