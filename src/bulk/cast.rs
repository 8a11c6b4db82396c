//! `Cast`: its options, and its entry points.

use alloc::boxed::Box;
use alloc::format;
use core::fmt;

use super::buffers::check_width;
use super::kernels::WideKernel;
use super::plan::Plan;
use super::{Input, Losses, Output};
use crate::array::{Strided, StridedMut, Tile, Tiling, Workers, for_each_tile};
use crate::error::{Error, ErrorKind};
use crate::format::Format;
use crate::packed::{Layout, PackedSlice, PackedSliceMut};
use crate::scalar::{Context, RANDOM_BITS};
use crate::vector::VectorLevel;

/// Converts arrays from one format to another, with the bits that [`Context::convert`] gives.
///
/// Making a `Cast` picks its kernels, so keep it for many calls. Running it allocates nothing.
/// Pairs of formats with up to 63 bits of magnitude and 53 of precision run on vector kernels, and so do `f80` and
/// `f128` with the formats that `f64` holds.
///
/// ```
/// use everyfloat::{Cast, Format, Layout, PackedVec};
///
/// let mut fp4 = PackedVec::zeroed(Layout::Packed.of(Format::F4E2M1FN), 4)?;
/// let losses = Cast::new(Format::F32, Format::F4E2M1FN).run_counting(&[0.5_f32, 100.0, 1.0, 0.1], &mut fp4)?;
/// assert_eq!(fp4.as_bytes(), [0x71, 0x02]);
/// assert_eq!((losses.overflowed(), losses.flushed_to_zero()), (1, 1));
///
/// let mut back = [0.0_f32; 4];
/// Cast::new(Format::F4E2M1FN, Format::F32).run(&fp4, &mut back)?;
/// assert_eq!(back, [0.5, 6.0, 1.0, 0.0]);
/// # Ok::<(), everyfloat::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Cast {
    pub(super) source: Format,
    pub(super) context: Context,
    pub(super) seed: Option<u64>,
    pub(super) random_bits: u32,
    offset: u64,
    pub(super) level: VectorLevel,
    /// `None` where elements go one at a time.
    pub(super) plan: Option<Plan>,
    /// For a cast to or from `f80` or `f128`, which has no plan.
    pub(super) wide: Option<WideKernel>,
    /// The cast that takes the rounded values into the output's format, if that is another.
    pub(super) store: Option<Box<Cast>>,
}

/// Where a stretch of elements stands in the caller's array, and what is asked of it.
#[derive(Clone, Copy)]
pub(super) struct Pass<'a> {
    /// The index of the first element, for its random bits.
    pub index: u64,
    pub counting: bool,
    /// The bytes in the whole output.
    pub total: usize,
    /// The caller's random number for each element, unless the seed gives those.
    pub random: &'a [[u8; 4]],
}

impl Pass<'_> {
    pub fn skip(self, elements: usize) -> Self {
        Self {
            index: self.index.wrapping_add(elements as u64),
            random: self.random.get(elements..).unwrap_or_default(),
            ..self
        }
    }
}

impl Cast {
    /// A cast from `source` into a [`Context`], or into a [`Format`] with the default options.
    pub fn new(source: Format, target: impl Into<Context>) -> Self {
        Self::on_level(source, target.into(), VectorLevel::best())
    }

    /// As `new` and then `with_level`, but it picks the kernels once.
    pub(crate) fn on_level(source: Format, context: Context, level: VectorLevel) -> Self {
        let token = level.token();
        let wide = token.and_then(|level| WideKernel::new(level, source, context));
        Self {
            source,
            context,
            seed: None,
            random_bits: RANDOM_BITS,
            offset: 0,
            level,
            plan: Plan::new(token, source, context, 0),
            wide,
            store: None,
        }
    }

    fn planned(self) -> Self {
        let (token, random_bits) = (self.level.token(), self.seed.map_or(0, |_| self.random_bits));
        let plan = Plan::new(token, self.source, self.context, random_bits);
        let wide =
            token.filter(|_| self.seed.is_none()).and_then(|level| WideKernel::new(level, self.source, self.context));
        Self { plan, wide, ..self }
    }

    /// Rounds stochastically, in place of the context's mode: away from zero, with a chance equal to
    /// the discarded fraction.
    ///
    /// The random bits depend on the seed and the element's index alone, and stay the same in every release.
    pub fn with_stochastic(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }.planned()
    }

    /// How many random bits a seed gives each element.
    pub const RANDOM_BITS: u32 = RANDOM_BITS;

    /// The random bits that a seed gives the element with this index.
    pub const fn draw(seed: u64, index: u64) -> u32 {
        super::random::bits(seed, index)
    }

    /// Sets the index of the first element, so that a stochastic cast in chunks equals one of the whole.
    pub fn with_offset(self, offset: u64) -> Self {
        Self { offset, ..self }
    }

    /// Runs on `level`, and not the best one. If this machine lacks it, running is an error.
    pub fn with_level(self, level: VectorLevel) -> Self {
        Self { level, store: self.store.map(|store| Box::new(store.with_level(level))), ..self }.planned()
    }

    /// Converts the rounded values once more, into an output of another format, such as the one that they came from.
    /// Losses are those of the first rounding.
    ///
    /// ```
    /// use everyfloat::{Cast, Format};
    ///
    /// let mut rounded = [0.0_f32; 2];
    /// Cast::new(Format::F32, Format::F8E4M3FN).with_store(Format::F32).run(&[0.3_f32, 17.0], &mut rounded)?;
    /// assert_eq!(rounded, [0.3125, 16.0]);
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn with_store(self, store: impl Into<Context>) -> Self {
        Self { store: Some(Box::new(Self::new(self.context.format(), store).with_level(self.level))), ..self }
    }

    /// The format of the output.
    pub fn stored(&self) -> Format {
        self.store.as_deref().unwrap_or(self).context.format()
    }

    /// The format of the input.
    pub fn source(&self) -> Format {
        self.source
    }

    /// The format to round into, and how.
    pub fn context(&self) -> Context {
        self.context
    }

    /// The level that this cast runs on, which is `Scalar` for formats that no kernel takes.
    pub fn level(&self) -> VectorLevel {
        if self.plan.is_some() || self.wide.is_some() { self.level } else { VectorLevel::Scalar }
    }

    /// Converts `input` into `output`, on this thread.
    ///
    /// It is an error, and nothing is written, if their lengths differ, a type does not suit its format, or the
    /// context's profile lacks this cast.
    pub fn run(&self, input: &(impl Input + ?Sized), output: &mut (impl Output + ?Sized)) -> Result<(), Error> {
        self.views(input, output).map(|(input, output)| _ = self.convert_serial(input, output, false))
    }

    /// As [`run`](Self::run), and counts what was lost.
    pub fn run_counting(
        &self,
        input: &(impl Input + ?Sized),
        output: &mut (impl Output + ?Sized),
    ) -> Result<Losses, Error> {
        self.views(input, output).map(|(input, output)| self.convert_serial(input, output, true))
    }

    fn convert_serial(&self, input: PackedSlice<'_>, output: PackedSliceMut<'_>, counting: bool) -> Losses {
        self.convert_from(self.offset, input, output, counting)
    }

    /// Converts arrays that suit this cast, as if `offset` were its own.
    pub(crate) fn convert_from(
        &self,
        offset: u64,
        input: PackedSlice,
        output: PackedSliceMut,
        counting: bool,
    ) -> Losses {
        let pass = Pass { index: offset, counting, total: output.bytes.len(), random: &[] };
        self.convert_and_store(input, output, pass)
    }

    fn views<'a, 'b>(
        &self,
        input: &'a (impl Input + ?Sized),
        output: &'b mut (impl Output + ?Sized),
    ) -> Result<(PackedSlice<'a>, PackedSliceMut<'b>), Error> {
        let (input, output) = (input.view(self.source)?, output.view_mut(self.stored())?);
        self.check(input.len, output.len).map(|()| (input, output))
    }

    fn check(&self, input_len: usize, output_len: usize) -> Result<(), Error> {
        if input_len != output_len {
            let message = format!("the input has {input_len} elements, but the output has {output_len}");
            return Err(Error::new(ErrorKind::Mismatch, message));
        }
        self.check_support()
    }

    /// An error if the context's profile lacks this cast, or the machine lacks its level.
    pub(crate) fn check_support(&self) -> Result<(), Error> {
        self.context.check_source(self.source)?;
        if self.plan.is_some() { Ok(()) } else { self.level.check() }
    }
}

impl Cast {
    /// Converts arrays of any layout, and of one shape unless `input` broadcasts. Elements are numbered in C order, for
    /// their random bits. The errors are those of [`run`](Self::run) and of [`Workers`].
    pub fn run_strided(&self, input: &Strided, output: StridedMut, workers: Workers) -> Result<(), Error> {
        check_width(input.packing(), self.source)?;
        check_width(output.as_view().packing(), self.stored())?;
        self.check_support()?;
        self.convert_tiles(core::slice::from_ref(input), output, workers, false).map(drop)
    }

    /// As [`run`](Self::run), but it rounds as [`Context::convert_stochastic`] does, by the low `bits` bits of a number
    /// of the caller's for each element. There may be 1 to 32.
    pub fn run_with_random(
        &self,
        input: &(impl Input + ?Sized),
        (random, bits): (&[u32], u32),
        output: &mut (impl Output + ?Sized),
    ) -> Result<(), Error> {
        let ((input, output), packing) = (self.views(input, output)?, Layout::Native.of(Format::F32));
        if random.len() != input.len {
            let message =
                format!("the input has {} elements, but there are {} random numbers", input.len, random.len());
            return Err(Error::new(ErrorKind::Mismatch, message));
        }
        let random = PackedSlice::new(bytemuck::cast_slice(random), packing, random.len())?;
        self.run_strided_with_random([input.into(), random.into()], bits, output.into(), Workers::SERIAL)
    }

    /// The same for arrays of any layout: the input, and then the random numbers, which are 32 bits wide.
    pub fn run_strided_with_random(
        &self,
        inputs: [Strided; 2],
        bits: u32,
        output: StridedMut,
        workers: Workers,
    ) -> Result<(), Error> {
        let widths = [(inputs[0].packing(), self.source), (inputs[1].packing(), Format::F32)];
        widths
            .into_iter()
            .chain([(output.as_view().packing(), self.stored())])
            .try_for_each(|it| check_width(it.0, it.1))?;
        let cast = Self { seed: Some(0), random_bits: super::check_random_bits(bits)?, ..self.clone() }.planned();
        cast.check_support()?;
        cast.convert_tiles(&inputs, output, workers, false).map(drop)
    }

    /// As [`run`](Self::run), on the threads of rayon's current pool.
    #[cfg(feature = "parallel")]
    pub fn run_parallel(
        &self,
        input: &(impl Input + ?Sized),
        output: &mut (impl Output + ?Sized),
    ) -> Result<(), Error> {
        let (input, output) = self.views(input, output)?;
        self.convert_tiles(&[input.into()], output.into(), Workers::PARALLEL, false).map(drop)
    }

    /// As [`run_counting`](Self::run_counting), on the threads of rayon's current pool.
    #[cfg(feature = "parallel")]
    pub fn run_parallel_counting(
        &self,
        input: &(impl Input + ?Sized),
        output: &mut (impl Output + ?Sized),
    ) -> Result<Losses, Error> {
        let (input, output) = self.views(input, output)?;
        self.convert_tiles(&[input.into()], output.into(), Workers::PARALLEL, true)
    }

    fn convert_tiles(
        &self,
        inputs: &[Strided],
        output: StridedMut,
        workers: Workers,
        counting: bool,
    ) -> Result<Losses, Error> {
        let (mut losses, total) = (Losses::default(), output.as_view().packing().span(output.as_view().len()));
        let task = if self.level() == VectorLevel::Scalar { 1 << 14 } else { 1 << 18 };
        let tiling = Tiling { in_c_order: self.seed.is_some(), ..Tiling::new(task) };
        let convert = |losses: &mut Losses, Tile { first, inputs, outputs, is_direct }: Tile| {
            let pass = Pass { index: self.offset, counting, total: if is_direct { total } else { 0 }, random: &[] };
            let pass = Pass { random: inputs.get(1).map_or(&[], |it| it.bytes.as_chunks().0), ..pass.skip(first) };
            *losses += self.convert_and_store(inputs[0], outputs[0].range(0, inputs[0].len), pass);
            Ok(())
        };
        for_each_tile((inputs, &mut [output]), tiling, workers, convert, |own| losses += own)?;
        Ok(losses)
    }
}

impl fmt::Debug for Cast {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Cast")
            .field("source", &self.source)
            .field("context", &self.context)
            .field("seed", &self.seed)
            .field("offset", &self.offset)
            .field("level", &self.level())
            .finish()
    }
}
