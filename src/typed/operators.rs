//! Rust's operators, comparisons, `Sum` and `Product`.

use core::cmp::Ordering;
use core::iter::{Product, Sum};
use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign};

use super::types::*;
use super::working;
use crate::format::Format;
use crate::scalar::Float;

fn sum(format: Format, terms: impl Iterator<Item = Float>) -> Float {
    let wide = working(format);
    // -0 is the identity of addition.
    terms.fold(wide.zero(true).value, |total, term| wide.add(total, term).value)
}

fn product(format: Format, factors: impl Iterator<Item = Float>) -> Float {
    let wide = working(format);
    factors.fold(wide.from_unsigned(1).value, |total, factor| wide.mul(total, factor).value)
}

macro_rules! binary {
    ($name:ident: $operator:ident::$method:ident, $assign:ident::$assign_method:ident = $operation:ident) => {
        binary!(@value $name, $operator::$method = $operation: $name, $name; $name, &$name; &$name, $name; &$name, &$name);
        binary!(@assign $name, $assign::$assign_method = $method: $name, &$name);
    };
    (@value $name:ident, $operator:ident::$method:ident = $operation:ident: $($left:ty, $right:ty);+) => {$(
        impl $operator<$right> for $left {
            type Output = $name;

            #[inline]
            fn $method(self, other: $right) -> $name {
                $name::wrap($name::CONTEXT.$operation(self.to_float(), other.to_float()).value)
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
    ($name:ident: $reduction:ident::$method:ident) => {
        /// Accumulates in `f64`, or in `f128` for a wide format, and then rounds.
        impl $reduction for $name {
            fn $method<I: Iterator<Item = Self>>(values: I) -> Self {
                Self::from_float($method(Self::FORMAT, values.map(Self::to_float)))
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
        reduction!($name: Sum::sum);
        reduction!($name: Product::product);

        impl PartialEq for $name {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                self.partial_cmp(other) == Some(Ordering::Equal)
            }
        }

        impl PartialOrd for $name {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.to_float().compare(other.to_float())
            }
        }
    };
}

macro_rules! negation {
    ($name:ident, $bits:ty) => {
        impl Neg for $name {
            type Output = Self;

            #[inline]
            fn neg(self) -> Self {
                Self::wrap(Self::CONTEXT.neg(self.to_float()).value)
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
