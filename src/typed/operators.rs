//! Rust's operators, `Sum` and `Product`.

use core::iter::{Product, Sum};
use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign};

use super::types::*;
use super::{singles, working};
use crate::format::Format;
use crate::scalar::{Context, Float, Rounded};

/// One operation, as the host computes it and as we do.
type Ways = (fn(f64, f64) -> f64, fn(Context, Float, Float) -> Rounded);

/// Accumulates in the working format. In `f64` the host does that, and only a step that gives NaN is done again.
#[inline(always)]
fn reduce(
    format: Format,
    values: impl Iterator<Item = (Float, f64)>,
    identity: f64,
    (by_host, exactly): Ways,
) -> Float {
    let wide = working(format);
    if wide.format() != Format::F64 {
        return values.fold(identity.into(), |total, (value, _)| exactly(wide, total, value).value);
    }
    let step = |total: f64, (value, double)| match by_host(total, double) {
        next if next.is_nan() => exactly(wide, total.into(), value).value.to_f64(),
        next => next,
    };
    values.fold(identity, step).into()
}

macro_rules! binary {
    ($name:ident: $operator:ident::$method:ident, $assign:ident::$assign_method:ident = $operation:ident) => {
        binary!(@value $name, $operator::$method = $operation: $name, $name; $name, &$name; &$name, $name; &$name, &$name);
        binary!(@assign $name, $assign::$assign_method = $method: $name, &$name);
    };
    (@value $name:ident, $operator:ident::$method:ident = $operation:ident: $($left:ty, $right:ty);+) => {$(
        impl $operator<$right> for $left {
            type Output = $name;

            #[inline(always)]
            fn $method(self, other: $right) -> $name {
                // The host's remainder is a call of its library.
                if !const { singles::has_arithmetic($name::FORMAT) } || stringify!($method) == "rem" {
                    return $name::wrap($name::CONTEXT.$operation(self.to_float(), other.to_float()).value);
                }
                let value = |it: u32| singles::value($name::FORMAT, it);
                let result = value(self.to_bits() as u32).$method(value(other.to_bits() as u32));
                // The default NaN has the bits that make any NaN quiet.
                let passed = if self.is_nan() { self.to_bits() } else if other.is_nan() { other.to_bits() } else { 0 };
                let nan = passed as u32 | const { $name::FORMAT.nan_code(false, 0) as u32 };
                $name::from_bits(if result.is_nan() { nan } else { singles::rounded($name::FORMAT, result) } as _)
            }
        }
    )+};
    (@assign $name:ident, $assign:ident::$assign_method:ident = $method:ident: $($right:ty),+) => {$(
        impl $assign<$right> for $name {
            #[inline]
            fn $assign_method(&mut self, other: $right) {
                *self = (*self).$method(other);
            }
        }
    )+};
}

macro_rules! reduction {
    ($name:ident: $reduction:ident::$method:ident = $step:ident from $identity:literal) => {
        /// Accumulates in `f64`, or in `f128` for a wide format, and then rounds.
        impl $reduction for $name {
            fn $method<I: Iterator<Item = Self>>(values: I) -> Self {
                let values = values.map(|it| (it.to_float(), it.to_f64()));
                Self::from_float(reduce(Self::FORMAT, values, $identity, (f64::$step, Context::$step)))
            }
        }

        impl<'a> $reduction<&'a Self> for $name {
            fn $method<I: Iterator<Item = &'a Self>>(values: I) -> Self {
                values.copied().$method()
            }
        }
    };
}

macro_rules! operators {
    ($name:ident, $bits:ty) => {
        binary!($name: Add::add, AddAssign::add_assign = add);
        binary!($name: Sub::sub, SubAssign::sub_assign = sub);
        binary!($name: Mul::mul, MulAssign::mul_assign = mul);
        binary!($name: Div::div, DivAssign::div_assign = div);
        binary!($name: Rem::rem, RemAssign::rem_assign = fmod);
        reduction!($name: Sum::sum = add from -0.0);
        reduction!($name: Product::product = mul from 1.0);
    };
}

macro_rules! negation {
    ($name:ident, $bits:ty) => {
        impl Neg for $name {
            type Output = Self;

            #[inline]
            fn neg(self) -> Self {
                self.with_sign(self.is_sign_positive())
            }
        }

        impl Neg for &$name {
            type Output = $name;

            #[inline]
            fn neg(self) -> $name {
                -*self
            }
        }
    };
}

for_each_type!(all, operators);
for_each_type!(signed, negation);
