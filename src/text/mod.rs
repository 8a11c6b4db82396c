//! Decimal and hex literals in, and digits out.

mod decimal;
mod literal;
mod parse;
mod print;

pub(crate) use decimal::Decimal;
