//! Following a profile, and converting as it says.

use super::unpack::{Kind, Unpacked};
use super::{Context, Flags, Float, Rounded, Subnormals};
use crate::error::Error;
use crate::format::{Conventions, Format, NanFraction, Overflow, Profile, Unsigned};

impl Context {
    /// Rounds into `format` with the bits that a library or an instruction set gives, NaN codes included.
    ///
    /// The profile sets the rounding mode, the overflow policy and the rule for tininess, which the `with_` methods
    /// then override. A library's other conventions concern [`convert`](Self::convert) and [`Cast`](crate::Cast)
    /// alone, and the flags stay ours. An instruction set's concern every operation, and its flags.
    ///
    /// It is an error if the profile lacks the format. Running a `Cast` from a source that it lacks is one too.
    ///
    /// ```
    /// use everyfloat::{Context, Float, Format, Profile};
    ///
    /// let nan = Float::from(-f32::NAN);
    /// assert_eq!(Context::like(Profile::TORCH_2_16, Format::F8E5M2)?.convert(nan).value.to_bits(), 0xFF);
    /// assert_eq!(Context::like(Profile::CUDA_12_9, Format::F8E5M2)?.convert(nan).value.to_bits(), 0x7F);
    /// assert!(Context::like(Profile::TORCH_2_16, Format::F6E2M3FN).is_err());
    ///
    /// let root = |profile| Context::like(profile, Format::F32).map(|it| it.sqrt(Float::from(-1.0_f32)).value.to_bits());
    /// assert_eq!([root(Profile::X86_SSE)?, root(Profile::RISCV)?], [0xFFC0_0000, 0x7FC0_0000]);
    /// # Ok::<(), everyfloat::Error>(())
    /// ```
    pub fn like(profile: Profile, format: Format) -> Result<Self, Error> {
        profile.check(format, format)?;
        let (rounding, overflow, _) = profile.settings(format, format);
        let context = Self::new(format).with_rounding(rounding).with_overflow(overflow);
        Ok(context.with_tininess(profile.arithmetic().tininess).with_profile(Some(profile)))
    }

    /// An error if this context follows a library that has no cast from `source`.
    pub(crate) fn check_source(self, source: Format) -> Result<(), Error> {
        self.profile().map_or(Ok(()), |profile| profile.check(source, self.format()))
    }

    /// An error if this context follows a library, which has no operation but casts.
    #[cfg(feature = "math")]
    pub(crate) fn check_arithmetic(self, operation: &str) -> Result<(), Error> {
        let Some(profile) = self.profile().filter(|profile| !profile.has_arithmetic()) else { return Ok(()) };
        let message = alloc::format!("{profile} has no {operation}: a library's profile has casts alone");
        Err(Error::new(crate::error::ErrorKind::Unsupported, message))
    }

    /// The options for a cast from `source`, without a library's profile, and the profile's conventions for it.
    pub(crate) const fn for_source(self, source: Format) -> (Self, Conventions) {
        let Some(profile) = self.profile() else { return (self, Conventions::STANDARD) };
        let (_, overflow, conventions) = profile.settings(source, self.format());
        if !source.equals(self.format()) {
            let inputs = self.subnormals().flushes_inputs() && !conventions.keeps_subnormal_inputs;
            let results = self.subnormals().flushes_results() && !conventions.keeps_subnormal_results;
            let context = if profile.has_arithmetic() { self } else { self.with_profile(None) };
            return (context.with_subnormals(Subnormals::flushing(inputs, results)), conventions);
        }
        let context = self.with_profile(None);
        // Within one format every library copies the bits, even one that otherwise saturates infinity.
        let overridden = self.overflow() as u8 != overflow as u8;
        let copy = Conventions { nan_fraction: NanFraction::Kept, ..Conventions::STANDARD };
        (if overridden { context } else { context.with_overflow(Overflow::Ieee) }, copy)
    }

    /// Converts under the profile if there is one, by the mode or, given random bits, stochastically.
    #[inline(never)]
    pub(super) const fn convert_like(self, value: Float, random: Option<u32>) -> Rounded {
        let operand = self.operand(value);
        if let Unpacked { negative, kind: Kind::Finite { .. } } = operand
            && (self.format().is_signed() || !negative)
            && !self.subnormals().flushes_results()
            && (self.format().has_infinity() || !negative)
        {
            return self.pack_by(operand, random);
        }
        let (context, conventions) = self.for_source(value.format());
        let rounded = context.pack_under(conventions, context.operand(value), random);
        let is_quiet = match operand.kind {
            Kind::Infinite => conventions.quiet_infinities,
            Kind::Nan { .. } => conventions.quiet_nans,
            _ => false,
        };
        if is_quiet { Rounded { flags: Flags::NONE, ..rounded } } else { rounded }
    }

    /// As `pack_by`, with other conventions than ours.
    pub(crate) const fn pack_under(self, conventions: Conventions, value: Unpacked, random: Option<u32>) -> Rounded {
        let (format, Unpacked { negative, kind }) = (self.format(), value);
        let standard = self.pack_by(value, random);
        match (kind, conventions.unsigned) {
            (Kind::Nan { payload, .. }, _) => {
                self.with_code(conventions.nan_code(format, negative, payload)).raise(standard.flags)
            }
            (Kind::Zero, Unsigned::ZeroIsSmallest | Unsigned::Magnitude) => self.with_code(0).raise(standard.flags),
            (_, Unsigned::Magnitude) if negative => {
                self.pack_by(Unpacked { negative: false, kind }, random).raise(Flags::INVALID)
            }
            _ if conventions.drops_sign_beyond(format) && standard.value.is_nan() => {
                self.with_code(format.nan_code(false, 0)).raise(standard.flags)
            }
            _ => standard,
        }
    }
}
