//! Checking a function from slice to slice, on the test vectors or on every input.

use alloc::string::ToString;
use alloc::vec::Vec;
use alloc::{format, vec};

use super::checker::unsupported;
use super::scoreboard::KEPT;
use super::signature::{Codes, Field, Signature, sign_extend};
use super::symptom::Symptom;
use super::vectors::exhaustive_count;
use super::{Answer, Case, Checker, Report, Scoreboard};
use crate::bulk::{Cast, Element, mix};
use crate::error::{Error, ErrorKind};
use crate::format::low_bits;
use crate::map::Map;
use crate::ops::Operation;
use crate::packed::{Layout, PackedSlice, PackedSliceMut, Packing, Writer, read};

/// The most elements in one call. The buffers of a sweep stay in the cache.
const BATCH: usize = 1 << 16;

impl Checker {
    /// Checks a function that fills its second slice with a result for each element of the first.
    ///
    /// The slices are as [`Cast`] takes them: floats, or unsigned integers that hold codes or integers.
    ///
    /// # Errors
    ///
    /// Unless the operation takes one real number to another, the elements suit the formats, and there are cases.
    ///
    /// ```
    /// use everyfloat::conform::Checker;
    /// use everyfloat::{Format, Operation};
    ///
    /// // A shift leaves a signalling NaN signalling.
    /// let report = Checker::new(Operation::Convert, Format::BF16, Format::F32).with_any_nan(true).check_slices(
    ///     |input: &[u16], output: &mut [f32]| {
    ///         output.iter_mut().zip(input).for_each(|(to, &from)| *to = f32::from_bits(u32::from(from) << 16));
    ///     },
    /// )?;
    /// assert!(report.passed() && report.cases() == 65536);
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn check_slices<I: Element, O: Element>(
        &self,
        mut function: impl FnMut(&[I], &mut [O]),
    ) -> Result<Report, Error> {
        self.try_check_slices(|input, output| {
            function(input, output);
            Ok(())
        })
    }

    /// As [`check_slices`](Self::check_slices), for a function that can fail. Its first error ends the check.
    pub fn try_check_slices<I: Element, O: Element, E: From<Error>>(
        &self,
        mut function: impl FnMut(&[I], &mut [O]) -> Result<(), E>,
    ) -> Result<Report, E> {
        self.check_types::<I, O>()?;
        self.check_bytes(|input, output| function(bytemuck::cast_slice(input), bytemuck::cast_slice_mut(output)))
    }

    /// As [`try_check_slices`](Self::try_check_slices), on the bytes of arrays in the native layout, which are aligned for
    /// any element.
    pub fn check_bytes<E: From<Error>>(
        &self,
        mut function: impl FnMut(&[u8], &mut [u8]) -> Result<(), E>,
    ) -> Result<Report, E> {
        let (mut batch, mut board, mut failure) = (Batch::new(*self)?, Scoreboard::new(*self)?, None);
        let function: Tested = &mut |input, output| function(input, output).map_err(|error| failure = Some(error)).ok();
        match self.sweep_size() {
            Some(all) => (0..all)
                .step_by(BATCH)
                .try_for_each(|start| batch.sweep(start, function, &mut board))
                .and_then(|()| batch.add_evidence(function, &mut board)),
            None => batch.run(self, function, &mut |case| _ = board.add_case(case)),
        };
        failure.map_or_else(|| Ok(board.nonempty_summary()?), Err)
    }

    /// An error unless slices of these types hold the operand and the result.
    fn check_types<I: Element, O: Element>(&self) -> Result<(), Error> {
        fn check<T: Element>(field: Field) -> Result<(), Error> {
            let (stride, name) = (Placement::new(field).packing.stride(), core::any::type_name::<T>());
            let what = field.format().map_or_else(|| format!("integer of {} bits", field.bits()), |it| it.to_string());
            if 8 * size_of::<T>() != stride as usize || field.format().is_none() && T::FORMAT.is_some() {
                let message = format!("a slice of {name} cannot hold one {what} in each element: use u{stride} codes");
                return Err(Error::new(ErrorKind::Mismatch, message));
            }
            field
                .format()
                .map_or(Ok(()), |format| Cast::new(format, format).run(&Vec::<T>::new(), &mut Vec::<T>::new()))
        }
        let [operand, result] = self.single_fields()?;
        check::<I>(operand).and_then(|()| check::<O>(result))
    }

    fn single_fields(&self) -> Result<[Field; 2], Error> {
        let Signature { operation, .. } = self.signature;
        match (&Vec::from_iter(self.signature.operands())[..], &Vec::from_iter(self.signature.results())[..]) {
            (&[operand], &[result]) if operation != Operation::Ilogb => Ok([operand, result]),
            _ => Err(unsupported(format!(
                "{operation} does not take one number to another, so it is checked case by case"
            ))),
        }
    }

    /// As [`check_slices`](Self::check_slices), on every input and on the threads of rayon's current pool.
    /// With a bound in ulps, it uses one thread.
    ///
    /// # Errors
    ///
    /// Also if the source has more than 32 bits.
    #[cfg(feature = "parallel")]
    pub fn sweep<I: Element, O: Element>(&self, function: impl Fn(&[I], &mut [O]) + Sync) -> Result<Report, Error> {
        let bits = self.check_types::<I, O>().map(|()| self.signature.input_bits())?;
        if bits > 32 {
            return Err(Error::new(ErrorKind::Limit, format!("a sweep takes a source of up to 32 bits, not {bits}")));
        }
        let checker = self.with_count(u64::MAX);
        let mut batch = Batch::new(checker)?;
        let Some(all) = checker.sweep_size() else { return checker.check_slices(function) };
        let on_bytes = |input: &[u8], output: &mut [u8]| {
            function(bytemuck::cast_slice(input), bytemuck::cast_slice_mut(output));
            Some(())
        };
        let sweep = |own: &mut Option<(Batch, Scoreboard)>, start| {
            let (batch, board) = match own {
                Some(own) => own,
                None => own.insert((Batch::new(checker)?, Scoreboard::new(checker)?)),
            };
            batch.sweep(start, &mut &on_bytes, board);
            Ok::<_, Error>(())
        };
        let mut board = Scoreboard::new(checker)?;
        let merge = |own: Option<(_, Scoreboard)>| own.into_iter().for_each(|(_, part)| board.merge(part));
        crate::array::Workers::PARALLEL.run((0..all).step_by(BATCH), sweep, merge)?;
        batch.add_evidence(&mut &on_bytes, &mut board);
        board.nonempty_summary()
    }

    /// The number of inputs, if all are to be tested and they are too many to keep. It is a multiple of `BATCH`.
    ///
    /// A sweep looks only at results that differ, so it cannot measure errors.
    fn sweep_size(&self) -> Option<u64> {
        exhaustive_count(self.signature, self.count)
            .filter(|&all| all > KEPT as u64 && all <= 1 << 32 && self.ulps.is_none())
    }
}

/// The function under test, which gives `None` if it has failed.
type Tested<'a> = &'a mut dyn FnMut(&[u8], &mut [u8]) -> Option<()>;

/// Where a code lies in an element.
#[derive(Clone, Copy)]
struct Placement {
    packing: Packing,
    /// The bytes in an element.
    size: usize,
    /// Whether copies of the sign may fill it, and the bits that must otherwise be zero.
    is_signed: bool,
    padding: u128,
}

impl Placement {
    fn new(field: Field) -> Self {
        let integers = || Layout::Native.of_width(field.bits()).expect("a checked integer has 1 to 128 bits");
        let packing = field.format().map_or_else(integers, |format| Layout::Native.of(format));
        // C leaves the bytes after an 80-bit long double as it found them.
        let is_loose = field.bits() > 64 && field.bits().is_multiple_of(8);
        let padding = if is_loose { 0 } else { !(packing.mask() << packing.shift()) };
        Self {
            packing,
            size: packing.span(1),
            is_signed: matches!(field, Field::Integer { signed: true, .. }),
            padding,
        }
    }

    fn answer(self, elements: &[u8], index: usize) -> Answer {
        let (code, whole) = (read(self.packing, elements, index), &elements[index * self.size..][..self.size]);
        let whole = whole.iter().rev().fold(0, |high, &byte| high << 8 | u128::from(byte));
        let is_extended = self.is_signed
            && sign_extend(code, self.packing.width()) as u128 & low_bits(self.packing.stride()) == whole;
        Answer { has_stray_bits: whole & self.padding != 0 && !is_extended, ..code.into() }
    }
}

struct Batch {
    checker: Checker,
    reference: Reference,
    from: Placement,
    to: Placement,
    /// The input, and the expected and the actual results, in words that align them.
    arrays: [Vec<u128>; 3],
}

/// What computes the expected results.
#[allow(clippy::large_enum_variant, reason = "a thread has one")]
enum Reference {
    Cast(Cast),
    Map(Map),
}

impl Batch {
    fn new(checker: Checker) -> Result<Self, Error> {
        checker.validate_profile()?;
        let (fields, Signature { operation, source, .. }) = (checker.single_fields()?, checker.signature);
        let reference = match operation {
            Operation::Convert => Reference::Cast(Cast::new(source, checker.context)),
            _ => Reference::Map(Map::new(operation, fields[0].format().as_slice(), checker.context)?),
        };
        let [from, to] = fields.map(Placement::new);
        Ok(Self { checker, reference, from, to, arrays: [from, to, to].map(|it| vec![0; BATCH * it.size / 16]) })
    }

    /// The bytes of the first `len` inputs, and of their expected and actual results.
    fn answer(&mut self, len: usize, function: Tested) -> Option<[&[u8]; 3]> {
        let (from, to, [input, expected, actual]) =
            (self.from, self.to, self.arrays.each_mut().map(|it| bytemuck::cast_slice_mut::<_, u8>(it)));
        let (input, expected, actual) =
            (&input[..len * from.size], &mut expected[..len * to.size], &mut actual[..len * to.size]);
        let (codes, mut results) = (
            PackedSlice { bytes: input, packing: from.packing, len },
            PackedSliceMut { bytes: expected, packing: to.packing, len },
        );
        match &self.reference {
            Reference::Cast(cast) => cast.run(&codes, &mut results),
            Reference::Map(map) => map.run(&[codes.into()], results).map(drop),
        }
        .expect("the arrays suit the operation");
        // An element that the function leaves unwritten must be a mismatch.
        let flipped = (to.packing.mask() << to.packing.shift()) * (u128::MAX / low_bits(to.packing.stride()));
        let (words, rest) = actual.as_chunks_mut::<16>();
        for (actual, expected) in words.iter_mut().zip(expected.as_chunks().0) {
            *actual = (u128::from_le_bytes(*expected) ^ flipped).to_le_bytes();
        }
        rest.iter_mut()
            .zip(expected.as_chunks::<16>().1.iter().zip(flipped.to_le_bytes()))
            .for_each(|(actual, (it, bits))| *actual = it ^ bits);
        function(input, actual).map(|()| [input, &*expected, &*actual])
    }

    /// Hands `take` each of `checker`'s cases, with the function's answer.
    fn run(&mut self, checker: &Checker, function: Tested, take: &mut dyn FnMut(Case)) -> Option<()> {
        let (mut inputs, from, to) = (checker.vectors(true).operands.peekable(), self.from, self.to);
        while inputs.peek().is_some() {
            let mut writer = Writer::new(from.packing, bytemuck::cast_slice_mut(&mut self.arrays[0]));
            let len = inputs.by_ref().take(BATCH).map(|codes| writer.push(codes[0])).count();
            writer.finish();
            let [input, _, actual] = self.answer(len, function)?;
            (0..len).for_each(|index| {
                take(checker.case(Codes::from_slice(&[read(from.packing, input, index)]), to.answer(actual, index)))
            });
        }
        Some(())
    }

    /// A sweep keeps too few of its inputs to tell one fault from another. The default cases do that.
    fn add_evidence(&mut self, function: Tested, board: &mut Scoreboard) -> Option<()> {
        let checker = Checker { count: None, ..self.checker };
        if board.has_mismatches() { self.run(&checker, function, &mut |case| _ = board.keep(&case)) } else { Some(()) }
    }

    /// Checks the `BATCH` codes from `start` on. There are over 2^16 in all, so each takes four bytes.
    fn sweep(&mut self, start: u64, function: Tested, board: &mut Scoreboard) -> Option<()> {
        let (shift, to) = (self.from.packing.shift(), self.to);
        let codes = bytemuck::cast_slice_mut::<_, u32>(&mut self.arrays[0]);
        codes.iter_mut().zip(0..BATCH as u32).for_each(|(code, index)| *code = (start as u32 + index) << shift);
        let [_, expected, actual] = self.answer(BATCH, function)?;
        board.cases += BATCH as u64;
        let mut first = if expected == actual { BATCH } else { 0 };
        // Each turn takes the longest run in which neither the expected nor the actual result changes.
        while first < BATCH {
            let (mut end, mut step) = (first + 1, 1);
            while step > 0 {
                let is_constant = |items: &[u8]| {
                    items[end * to.size..][..step * to.size] == items[(end - 1) * to.size..][..step * to.size]
                };
                (end, step) = if end + step <= BATCH && is_constant(expected) && is_constant(actual) {
                    (end + step, 2 * step)
                } else {
                    (end, step / 2)
                };
            }
            let (expected, actual) = (to.answer(expected, first), to.answer(actual, first));
            if expected != actual {
                add_run(board, start + first as u64, start + end as u64 - 1, &expected, &actual);
            }
            first = end;
        }
        Some(())
    }
}

/// Records any mismatches among the inputs from `first` to `last`, which all have the same two answers.
///
/// Whether they pass, and their symptom, depend on the class of the operand. Within one exponent field that changes at
/// most twice and never changes back, so a run whose ends are alike there is alike throughout. Any other is split.
fn add_run(board: &mut Scoreboard, first: u64, last: u64, expected: &Answer, actual: &Answer) {
    let checker = board.checker;
    let [low, high] = [first, last].map(|code| checker.case(Codes::from_slice(&[code.into()]), actual.clone()));
    let symptom = |case: &Case| (!checker.accepts(case, expected)).then(|| Symptom::of(&checker, case, expected));
    let (at_first, at_last) = (symptom(&low), symptom(&high));
    // The pivot is the code with the most trailing zeros after `first`.
    let pivot = last & !0 << (first ^ last).checked_ilog2().unwrap_or(0);
    let spans_binades = (first ^ last) >> checker.signature.source.fraction_bits() != 0;
    if at_first != at_last || at_first.is_some() && spans_binades {
        add_run(board, first, pivot - 1, expected, actual);
        add_run(board, pivot, last, expected, actual);
    } else if let Some(symptom) = at_first {
        let roundest = if first.trailing_zeros() > pivot.trailing_zeros() { first } else { pivot };
        let simplest = checker.case(Codes::from_slice(&[roundest.into()]), actual.clone());
        board.record(symptom, last - first + 1, [&simplest, &low, &high]);
        board.sample(false, mix(first), &low);
        board.sample(false, mix(last), &high);
    }
}
