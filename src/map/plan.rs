//! `Map`: choosing the way, checking the arrays, and sharing them among threads.

use alloc::boxed::Box;
use alloc::format;
use alloc::sync::Arc;
use core::fmt;

use smallvec::SmallVec;

use super::arrays::{Operand, Outputs, Results, check_operand, check_result, has_format, mismatch, parts};
use super::memo::Memo;
use super::pipeline::{Pipeline, State};
use super::signs;
use super::stochastic::{Buffers, Step, Steps};
use super::task::{Column, Task};
use crate::array::{Strided, StridedMut, Tile, Tiling, Workers, for_each_tile};
use crate::error::Error;
use crate::format::Format;
use crate::message::counted;
use crate::ops::Operation;
use crate::packed::{PackedSlice, PackedSliceMut};
use crate::scalar::{Context, Flags};
use crate::vector::{VectorLevel, in_default_state};

/// Fewer elements take less time one by one than a tile does.
const FEWEST: usize = 4;

/// What a thread keeps between tiles.
type Own = (State, Option<Box<Buffers>>);

type Inputs<'a> = SmallVec<[PackedSlice<'a>; 3]>;

/// Applies an [`Operation`] to each element of some arrays, with the bits that the scalar operation gives and the union
/// of its flags.
///
/// Making a `Map` picks its kernels, and for operands with up to 16 bits between them it remembers results, so keep it
/// for many calls.
///
/// ```
/// use everyfloat::{Flags, Float, Format, Map, Operation};
///
/// let (a, b, mut sums) = ([1.0_f32, 300.0], [0x38_u8, 0x38], [0_u16; 2]);
/// let add = Map::new(Operation::Add, &[Format::F32, Format::F8E4M3FN], Format::BF16)?;
/// assert_eq!(add.run(&[(&a).into(), (&b).into()], &mut sums)?, Flags::INEXACT);
/// assert_eq!(sums.map(|code| Float::from_bits(Format::BF16, code.into()).to_f32()), [2.0, 300.0]);
///
/// // A single value stands for every element.
/// assert_eq!(add.run(&[Float::from(0.5_f32).into(), (&b).into()], &mut sums)?, Flags::NONE);
/// assert_eq!(sums, [0x3FC0; 2]);
/// # Ok::<(), everyfloat::Error>(())
/// ```
///
/// | values | array |
/// | --- | --- |
/// | floats | whatever a [`Cast`](crate::Cast) takes |
/// | complex numbers | the same, with each real part before its imaginary one |
/// | integers | a slice of signed or unsigned integers, as the operation has, or a packed view of any width |
/// | truth values | a slice of unsigned integers or a packed view of any width, which gets 0 or 1 |
///
/// `to_signed` and `to_unsigned` saturate at the width of their output. Where `ilogb` has no result, it gives
/// `i32::MAX` for an infinity and `i32::MIN` for zero and NaN.
#[must_use]
pub struct Map {
    operation: Operation,
    /// By operand. An integer's means nothing.
    formats: [Format; 3],
    context: Context,
    level: VectorLevel,
    is_on_codes: bool,
    memo: Option<Memo>,
    pipeline: Option<Pipeline>,
    stochastic: Option<Arc<Steps<Self>>>,
    seed: u64,
    offset: u64,
}

impl Map {
    /// A map into a [`Context`], or into a [`Format`] with the default options. `formats` has one for each operand
    /// that is a float or a complex number.
    ///
    /// It is an error if their count is wrong, or the context's profile lacks the operation.
    pub fn new(operation: Operation, formats: &[Format], context: impl Into<Context>) -> Result<Self, Error> {
        let (context, wanted) = (context.into(), Self::float_count(operation));
        if formats.len() != wanted {
            let (wanted, given) = (counted(wanted as u64, "format"), formats.len());
            return Err(mismatch(format!("{operation} takes {wanted}, one for each float operand, not {given}")));
        }
        operation.check_profile(context, formats.first().copied().filter(|_| operation.arity() == 1))?;
        let formats = core::array::from_fn(|index| formats.get(index).copied().unwrap_or(Format::F64));
        Ok(Self::planned(operation, formats, context, VectorLevel::best()))
    }

    /// The floats come first in every signature.
    fn float_count(operation: Operation) -> usize {
        operation.operands().iter().take_while(|&&kind| has_format(kind)).count()
    }

    fn planned(operation: Operation, formats: [Format; 3], context: Context, level: VectorLevel) -> Self {
        let mut map = Self {
            operation,
            formats,
            context,
            level,
            is_on_codes: false,
            memo: None,
            pipeline: None,
            stochastic: None,
            seed: 0,
            offset: 0,
        };
        let formats = &formats[..Self::float_count(operation)];
        map.is_on_codes = level.token().is_some() && signs::takes(operation, formats, context);
        if level.token().is_some() && !map.is_on_codes {
            map.pipeline = in_default_state(|| Pipeline::new(level, operation, formats, context));
            // Whatever is not a normal number leaves the lanes under P3109's rules.
            let is_slow = map.pipeline.as_ref().is_none_or(Pipeline::is_slow) || context.has_extended_reals();
            map.memo = Memo::new(operation, formats, context.format(), map.pipeline.is_some()).filter(|_| is_slow);
        }
        map
    }

    /// Runs on `level`, and not the best one. If this machine lacks it, running is an error.
    pub fn with_level(self, level: VectorLevel) -> Self {
        let map = Self::planned(self.operation, self.formats, self.context, level);
        let stochastic = self.stochastic.map(|_| map.steps().expect("the same steps were made before"));
        Self { stochastic, seed: self.seed, offset: self.offset, ..map }
    }

    /// Rounds each exact result stochastically, in place of the context's mode, with the random bits that
    /// [`Cast::with_stochastic`](crate::Cast::with_stochastic) draws. An operation that does not
    /// [round](Operation::rounds) stays as it is. The error is that of [`Context::stochastic`].
    pub fn with_stochastic(self, seed: u64) -> Result<Self, Error> {
        let rounds = self.operation.rounds(self.formats(), self.context.format());
        let steps = || self.stochastic.clone().map_or_else(|| self.steps(), Ok);
        Ok(Self { stochastic: rounds.then(steps).transpose()?, seed, ..self })
    }

    fn steps(&self) -> Result<Arc<Steps<Self>>, Error> {
        let (stochastic, level) = (self.context.stochastic()?, self.level);
        let exact = Self::new(self.operation, self.formats(), stochastic.exact())?.with_level(level);
        let converting = |context| Self::planned(Operation::Convert, [stochastic.exact().format(); 3], context, level);
        Ok(Arc::new(Steps::new((self.operation, exact), converting, stochastic, level)))
    }

    /// Sets the index of the first element, so that a stochastic map in chunks equals one of the whole.
    pub fn with_offset(self, offset: u64) -> Self {
        Self { offset, ..self }
    }

    /// What it computes.
    pub fn operation(&self) -> Operation {
        self.operation
    }

    /// The formats of the operands that have one.
    pub fn formats(&self) -> &[Format] {
        &self.formats[..Self::float_count(self.operation)]
    }

    /// The format of the results, and how to round into it.
    pub fn context(&self) -> Context {
        self.context
    }

    /// The level that this map runs on, which is `Scalar` if it has neither a kernel nor a table.
    pub fn level(&self) -> VectorLevel {
        if self.is_on_codes || self.pipeline.is_some() || self.memo.is_some() {
            self.level
        } else {
            VectorLevel::Scalar
        }
    }

    /// Fills `results` on this thread, and returns the flags that any element raised.
    ///
    /// It is an error, and nothing is written, if an operand is missing, has neither one element nor as many as the
    /// results, or is of a type that does not suit its values.
    pub fn run<'a>(&self, operands: &[Operand<'_>], results: impl Into<Results<'a>>) -> Result<Flags, Error> {
        let (inputs, mut outputs) = self.views(operands, results.into())?;
        let mut state = Default::default();
        in_default_state(|| self.compute_from(0, &inputs, &mut outputs, &mut state));
        Ok(state.0.flags)
    }

    fn check_counts(&self, operands: usize, results: usize) -> Result<(), Error> {
        let operation = self.operation;
        if self.level() == VectorLevel::Scalar {
            self.level.check()?;
        }
        if operands != operation.arity() {
            let wanted = counted(operation.arity() as u64, "operand");
            return Err(mismatch(format!("{operation} takes {wanted}, not {operands}")));
        }
        match operation.results().len() {
            wanted if wanted == results => Ok(()),
            wanted => Err(mismatch(format!("the count of the operation's results is {wanted}, not {results}"))),
        }
    }

    fn views<'a, 'b>(&self, operands: &'a [Operand], results: Results<'b>) -> Result<(Inputs<'a>, Outputs<'b>), Error> {
        let (kinds, gives) = (self.operation.operands(), self.operation.results());
        self.check_counts(operands.len(), results.count())?;
        let outputs = results.views(gives, self.context.format())?;
        let len = outputs[0].len / parts(gives[0]);
        if let Some(second) = outputs.get(1).map(|it| it.len).filter(|&second| second != len) {
            return Err(mismatch(format!("the first output has {len} elements, but the second has {second}")));
        }
        let view = |(index, operand): (usize, &'a Operand)| {
            let codes = operand.view(kinds[index], self.formats[index])?;
            match codes.len / parts(kinds[index]) {
                own if own == len || own == 1 => Ok(codes),
                own => Err(mismatch(format!("operand {} has {own} elements, but the output has {len}", index + 1))),
            }
        };
        Ok((operands.iter().enumerate().map(view).collect::<Result<_, _>>()?, outputs))
    }

    /// As `compute_all`, in whichever way this map rounds. `first` is the number of the first element.
    fn compute_from(&self, first: usize, inputs: &[PackedSlice], outputs: &mut [PackedSliceMut], own: &mut Own) {
        let Some(steps) = &self.stochastic else { return self.compute_all(inputs, outputs, &mut own.0) };
        let (first, buffers) = (self.offset.wrapping_add(first as u64), own.1.get_or_insert_default());
        own.0.flags |= steps.run((self.seed, first), inputs, &mut outputs[0], buffers);
    }

    /// Fills each output, from inputs that are as long or have one element. It must run in the default float state.
    pub(super) fn compute_all(&self, inputs: &[PackedSlice], outputs: &mut [PackedSliceMut], state: &mut State) {
        let (operation, context, parts) = (self.operation, self.context, parts(self.operation.operands()[0]));
        let column = |index: usize| {
            let codes = inputs[index.min(inputs.len() - 1)];
            Column { format: self.formats[index], codes, repeats: codes.len == parts }
        };
        let columns = [column(0), column(1), column(2)];
        for (result, output) in outputs.iter_mut().enumerate().filter(|(_, output)| output.len > 0) {
            self.compute(&Task { operation, context, columns, result }, output.range(0, output.len), state);
        }
    }

    fn compute(&self, task: &Task, mut output: PackedSliceMut, state: &mut State) {
        let (len, Some(level)) = (output.len, self.level.token()) else {
            return state.flags |= task.one_by_one(output);
        };
        if self.is_on_codes {
            signs::run(level, task, output);
        } else if let Some(memo) = self.memo.as_ref().filter(|memo| memo.repays(len)) {
            state.flags |= memo.run(level, task, output);
        } else if !self
            .pipeline
            .as_ref()
            .is_some_and(|it| len >= FEWEST && it.run(level, task, output.range(0, len), state))
        {
            state.flags |= task.one_by_one(output);
        }
    }
}

impl Map {
    /// As [`run`](Self::run), on the threads of rayon's current pool.
    #[cfg(feature = "parallel")]
    pub fn run_parallel<'a>(&self, operands: &[Operand<'_>], results: impl Into<Results<'a>>) -> Result<Flags, Error> {
        let (inputs, outputs) = self.views(operands, results.into())?;
        let inputs = SmallVec::<[Strided; 3]>::from_iter(inputs.into_iter().map(Strided::from));
        let mut outputs = SmallVec::<[StridedMut; 2]>::from_iter(outputs.into_iter().map(StridedMut::from));
        self.run_strided(&inputs, &mut outputs, Workers::PARALLEL)
    }

    /// As [`run`](Self::run), for arrays of any layout. The operands broadcast to the shape of the results.
    pub fn run_strided(
        &self,
        operands: &[Strided],
        results: &mut [StridedMut],
        workers: Workers,
    ) -> Result<Flags, Error> {
        let (kinds, gives) = (self.operation.operands(), self.operation.results());
        self.check_counts(operands.len(), results.len())?;
        for ((operand, &kind), &format) in operands.iter().zip(kinds).zip(&self.formats) {
            check_operand(kind, format, operand.packing())?;
        }
        for (result, &kind) in results.iter().zip(gives) {
            check_result(kind, self.context.format(), result.as_view().packing())?;
        }
        // Either is tens of microseconds of work at least, which outweighs waking a thread.
        let task = if self.level() == VectorLevel::Scalar { 1 << 12 } else { 1 << 17 };
        let tiling = Tiling {
            task,
            in_c_order: self.stochastic.is_some(),
            takes_singles: true,
            parts: [parts(kinds[0]), parts(gives[0])],
        };
        let mut flags = Flags::NONE;
        let compute = |own: &mut Own, tile: Tile| {
            self.compute_from(tile.first, tile.inputs, tile.outputs, own);
            Ok(())
        };
        for_each_tile((operands, results), tiling, workers, compute, |own| flags |= own.0.flags)?;
        Ok(flags)
    }
}

/// The copy remembers no results.
impl Clone for Map {
    fn clone(&self) -> Self {
        let (memo, pipeline) = (self.memo.as_ref().map(Memo::fresh), self.pipeline.clone());
        Self { memo, pipeline, stochastic: self.stochastic.clone(), ..*self }
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Map")
            .field("operation", &self.operation)
            .field("formats", &self.formats())
            .field("context", &self.context)
            .field("level", &self.level())
            .finish()
    }
}

impl Step for Map {
    fn compute_all(&self, inputs: &[PackedSlice], outputs: &mut [PackedSliceMut], state: &mut State) {
        self.compute_all(inputs, outputs, state);
    }
}
