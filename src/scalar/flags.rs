//! IEEE 754's exception flags, and a result that carries them.

use core::fmt;
use core::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use super::Float;

/// A set of the five IEEE 754 exception flags.
///
/// ```
/// use everyfloat::Flags;
///
/// let flags = Flags::OVERFLOW | Flags::INEXACT;
/// assert!(flags.intersects(Flags::INVALID | Flags::OVERFLOW) && !flags.intersects(Flags::INVALID));
/// assert_eq!([flags & Flags::INEXACT, flags - Flags::INEXACT], [Flags::INEXACT, Flags::OVERFLOW]);
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Flags(u8);

impl Flags {
    /// The result is exact.
    pub const NONE: Self = Self(0);
    /// The result differs from the exact one.
    pub const INEXACT: Self = Self(0x01);
    /// The result is tiny and inexact.
    pub const UNDERFLOW: Self = Self(0x02);
    /// Rounded with an unbounded exponent, the result exceeds the largest value.
    pub const OVERFLOW: Self = Self(0x04);
    /// Finite operands have an exactly infinite result.
    pub const DIVIDE_BY_ZERO: Self = Self(0x08);
    /// There is no meaningful result, the format lacks it, or an operand is a signalling NaN.
    pub const INVALID: Self = Self(0x10);

    /// The set as Berkeley TestFloat numbers it, from 0x01 for inexact to 0x10 for invalid.
    #[inline]
    pub const fn bits(self) -> u8 {
        self.0
    }

    /// The set with these [`bits`](Self::bits), unless one of them is not a flag.
    pub const fn from_bits(bits: u8) -> Option<Self> {
        if bits < 0x20 { Some(Self(bits)) } else { None }
    }

    /// Whether no flag is raised.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether every flag of `other` is raised.
    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether any flag of `other` is raised.
    #[inline]
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// The flags of either set, as `|` gives them.
    #[inline]
    #[must_use]
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// These flags if `condition` holds, else none.
    #[inline]
    pub(crate) const fn when(self, condition: bool) -> Self {
        Self(self.0 * condition as u8)
    }
}

impl BitOr for Flags {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

impl BitOrAssign for Flags {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = self.union(other);
    }
}

impl BitAnd for Flags {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// The flags that `other` does not have.
impl Sub for Flags {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// Writes the flags' names, the gravest first, or `none`.
impl fmt::Display for Flags {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMES: [(Flags, &str); 5] = [
            (Flags::INVALID, "invalid"),
            (Flags::DIVIDE_BY_ZERO, "divide by zero"),
            (Flags::OVERFLOW, "overflow"),
            (Flags::UNDERFLOW, "underflow"),
            (Flags::INEXACT, "inexact"),
        ];
        let mut raised = NAMES.iter().filter(|(flag, _)| self.contains(*flag)).map(|(_, name)| *name);
        formatter.write_str(raised.next().unwrap_or("none"))?;
        raised.try_for_each(|name| write!(formatter, ", {name}"))
    }
}

impl fmt::Debug for Flags {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Flags({self})")
    }
}

/// A result, with the flags that computing it raised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Rounded<T = Float> {
    /// The result.
    pub value: T,
    /// What was lost on the way.
    pub flags: Flags,
}

impl<T: Copy> Rounded<T> {
    /// The same value, with `flags` raised too.
    #[inline]
    pub(crate) const fn raise(self, flags: Flags) -> Self {
        Self { value: self.value, flags: self.flags.union(flags) }
    }
}
