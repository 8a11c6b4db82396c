//! Checking a function from slice to slice, on the test vectors or on every input.

use alloc::vec::Vec;
use alloc::{format, vec};

use super::scoreboard::KEPT;
use super::signature::Codes;
use super::symptom::Symptom;
use super::vectors::exhaustive_count;
use super::{Answer, Case, Checker, Report, Scoreboard};
use crate::bulk::{Cast, Element, mix};
use crate::error::{Error, ErrorKind};
use crate::format::{Format, low_bits};
use crate::ops::{Function, Operation};
use crate::packed::Layout;

/// The most elements in one call. The buffers of a sweep stay in the cache.
const BATCH: usize = 1 << 16;

impl Checker {
    /// Checks a function that fills its second slice with a result for each element of the first.
    ///
    /// The slices are as [`Cast`] takes them: floats, or unsigned integers that hold codes.
    ///
    /// # Errors
    ///
    /// Unless the operation takes one float to another, the elements suit the formats, and there are cases.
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
        let mut batch = Batch::new(*self)?;
        let mut board = Scoreboard::new(*self)?;
        match self.sweep_size() {
            Some(all) => {
                (0..all).step_by(BATCH).try_for_each(|start| batch.sweep(start, &mut function, &mut board))?;
                batch.add_evidence(&mut function, &mut board)?;
            }
            None => batch.run(self, &mut function, |case| _ = board.add_case(case))?,
        }
        Ok(board.nonempty_summary()?)
    }

    /// As [`check_slices`](Self::check_slices), on every input and on the threads of rayon's current pool.
    /// With a bound in ulps, it uses one thread.
    ///
    /// # Errors
    ///
    /// Also if the source has more than 32 bits.
    #[cfg(feature = "parallel")]
    pub fn sweep<I: Element, O: Element>(&self, function: impl Fn(&[I], &mut [O]) + Sync) -> Result<Report, Error> {
        let source = self.signature.source;
        if source.bits() > 32 {
            let message = format!("a sweep takes a source of up to 32 bits, and {source} has {}", source.bits());
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let checker = self.with_count(u64::MAX);
        let mut batch = Batch::new(checker)?;
        let Some(all) = checker.sweep_size() else { return checker.check_slices(function) };
        let infallible = |input: &[I], output: &mut [O]| {
            function(input, output);
            Ok::<(), Error>(())
        };
        let sweep = |own: &mut Option<(Batch<I, O>, Scoreboard)>, start| {
            let (batch, board) = match own {
                Some(own) => own,
                None => own.insert((Batch::new(checker)?, Scoreboard::new(checker)?)),
            };
            batch.sweep(start, infallible, board)
        };
        let mut board = Scoreboard::new(checker)?;
        let merge = |own: Option<(_, Scoreboard)>| own.into_iter().for_each(|(_, part)| board.merge(part));
        crate::array::Workers::PARALLEL.run((0..all).step_by(BATCH), sweep, merge)?;
        batch.add_evidence(infallible, &mut board)?;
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

/// Where a format's code lies in an element.
#[derive(Clone, Copy)]
struct Placement {
    shift: u32,
    mask: u128,
    /// The other bits, which must be zero.
    padding: u128,
}

impl Placement {
    fn new<T: Element>(format: Format) -> Result<Self, Error> {
        let packing = Layout::Native.of(format);
        if 8 * size_of::<T>() != packing.stride() as usize {
            let (name, stride) = (core::any::type_name::<T>(), packing.stride());
            let message = format!("a slice of {name} cannot hold one {format} in each element: use u{stride} codes");
            return Err(Error::new(ErrorKind::Mismatch, message));
        }
        let (shift, mask) = (packing.shift(), low_bits(format.bits()));
        // C leaves the bytes after an 80-bit long double as it found them.
        let is_loose = format.bits() > 64 && format.bits().is_multiple_of(8);
        Ok(Self { shift, mask, padding: if is_loose { 0 } else { !(mask << shift) } })
    }

    fn read<T: Element>(self, element: T) -> u128 {
        bits(element) >> self.shift & self.mask
    }

    fn answer<T: Element>(self, element: T) -> Answer {
        Answer { has_stray_bits: bits(element) & self.padding != 0, ..self.read(element).into() }
    }
}

#[inline(always)]
fn element<T: Element>(bits: u128) -> T {
    let mut element = T::zeroed();
    bytemuck::bytes_of_mut(&mut element).copy_from_slice(&bits.to_le_bytes()[..size_of::<T>()]);
    element
}

#[inline(always)]
fn bits<T: Element>(element: T) -> u128 {
    let mut bytes = [0; 16];
    bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&element));
    u128::from_le_bytes(bytes)
}

struct Batch<I, O> {
    checker: Checker,
    cast: Cast,
    from: Placement,
    to: Placement,
    input: Vec<I>,
    expected: Vec<O>,
    actual: Vec<O>,
}

impl<I: Element, O: Element> Batch<I, O> {
    fn new(checker: Checker) -> Result<Self, Error> {
        checker.validate_profile()?;
        let signature = checker.signature;
        if !matches!(signature.operation.function(), Function::Unary(_)) {
            let message = format!("{} does not take one float to another: use Checker::check", signature.operation);
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let (from, to) = (Placement::new::<I>(signature.source)?, Placement::new::<O>(signature.target)?);
        let cast = Cast::new(signature.source, checker.context);
        let mut batch = Self { checker, cast, from, to, input: vec![], expected: vec![], actual: vec![] };
        // This refuses a float type of the right size and the wrong format.
        batch.cast.run(&batch.input, &mut batch.expected)?;
        Ok(batch)
    }

    /// Fills `expected` and `actual` for the input.
    fn answer<E: From<Error>>(&mut self, mut function: impl FnMut(&[I], &mut [O]) -> Result<(), E>) -> Result<(), E> {
        self.expected.resize(self.input.len(), O::zeroed());
        if self.checker.signature.operation == Operation::Convert {
            self.cast.run(&self.input, &mut self.expected)?;
        } else {
            for (expected, &input) in self.expected.iter_mut().zip(&self.input) {
                let answer = self.checker.right_answer(&[self.from.read(input)]);
                *expected = element(answer.codes[0] << self.to.shift);
            }
        }
        // An element that the function leaves unwritten must be a mismatch.
        self.actual.clear();
        let code = self.to.mask << self.to.shift;
        self.actual.extend(self.expected.iter().map(|&expected| element::<O>(bits(expected) ^ code)));
        function(&self.input, &mut self.actual)
    }

    /// Hands `take` each of `checker`'s cases, with the function's answer.
    fn run<E: From<Error>>(
        &mut self,
        checker: &Checker,
        mut function: impl FnMut(&[I], &mut [O]) -> Result<(), E>,
        mut take: impl FnMut(Case),
    ) -> Result<(), E> {
        let mut inputs = checker.vectors(true).operands.peekable();
        while inputs.peek().is_some() {
            self.input.clear();
            self.input.extend(inputs.by_ref().take(BATCH).map(|codes| element::<I>(codes[0] << self.from.shift)));
            self.answer(&mut function)?;
            for (&input, &actual) in self.input.iter().zip(&self.actual) {
                take(checker.case(Codes::from_slice(&[self.from.read(input)]), self.to.answer(actual)));
            }
        }
        Ok(())
    }

    /// A sweep keeps too few of its inputs to tell one fault from another. The default cases do that.
    fn add_evidence<E: From<Error>>(
        &mut self,
        function: impl FnMut(&[I], &mut [O]) -> Result<(), E>,
        board: &mut Scoreboard,
    ) -> Result<(), E> {
        if !board.has_mismatches() {
            return Ok(());
        }
        let mut checker = self.checker;
        checker.count = None;
        self.run(&checker, function, |case| _ = board.keep(&case))
    }

    /// Checks the `BATCH` codes from `start` on.
    fn sweep<E: From<Error>>(
        &mut self,
        start: u64,
        function: impl FnMut(&[I], &mut [O]) -> Result<(), E>,
        board: &mut Scoreboard,
    ) -> Result<(), E> {
        let (first, shift) = (start as u32, self.from.shift);
        self.input.clear();
        self.input.extend((0..BATCH as u32).map(|index| element::<I>(((first + index) << shift).into())));
        self.answer(function)?;
        board.cases += BATCH as u64;
        let bytes = bytemuck::cast_slice::<O, u8>;
        if bytes(&self.expected) == bytes(&self.actual) {
            return Ok(());
        }
        let mut from = 0;
        while from < BATCH {
            let end = self.end_of_run(from);
            let (expected, actual) = (self.to.answer(self.expected[from]), self.to.answer(self.actual[from]));
            if expected != actual {
                add_run(board, start + from as u64, start + end as u64 - 1, &expected, &actual);
            }
            from = end;
        }
        Ok(())
    }

    /// The end of the longest run from `start` in which neither the expected nor the actual result changes.
    fn end_of_run(&self, start: usize) -> usize {
        let is_constant = |items: &[O]| {
            bytemuck::cast_slice::<O, u8>(&items[1..]) == bytemuck::cast_slice::<O, u8>(&items[..items.len() - 1])
        };
        let (mut end, mut step) = (start + 1, 1);
        while step > 0 {
            let next = end - 1..end + step;
            if next.end <= BATCH && is_constant(&self.expected[next.clone()]) && is_constant(&self.actual[next]) {
                (end, step) = (end + step, 2 * step);
            } else {
                step /= 2;
            }
        }
        end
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
