//! Test vectors for any operation and format, and a checker that says what an encoder gets wrong and why.
//!
//! A [`Checker`] holds what was intended. It makes [`Case`]s, and turns someone's answers into a [`Report`]. A test
//! bench that runs its own loop hands them to a [`Scoreboard`], one at a time.
//!
//! ```
//! use everyfloat::conform::{Cause, Checker};
//! use everyfloat::{Format, Operation};
//!
//! let checker = Checker::new(Operation::Convert, Format::F16, Format::F8E5M2);
//! let report = checker.check(|operands| operands[0] >> 8);
//! assert!(!report.passed());
//! // It also turns some NaNs into infinity.
//! assert_eq!(report.diagnoses()[0].causes(), [Cause::Rounding, Cause::Nan]);
//! assert!(report.diagnoses()[0].to_string().starts_with("rounds toward-zero"));
//! ```

mod accuracy;
#[cfg(feature = "arbitrary")]
mod arbitrary;
mod blocks;
mod case;
pub(crate) mod checker;
mod compare;
mod coverage;
mod diagnose;
mod evaluate;
mod kept;
#[cfg(feature = "std")]
mod lines;
mod plain;
#[cfg(feature = "std")]
mod program;
mod report;
mod scoreboard;
mod signature;
mod slices;
#[cfg(feature = "proptest")]
mod strategies;
mod symptom;
mod vectors;
#[cfg(feature = "std")]
mod words;

#[cfg(feature = "arbitrary")]
pub use self::arbitrary::arbitrary_float;
pub use accuracy::Accuracy;
pub use case::{Answer, Case};
pub use checker::{Checker, Padding};
pub use diagnose::{Cause, Diagnosis, Partial};
pub use report::{Group, Report};
pub use scoreboard::Scoreboard;
#[cfg(feature = "proptest")]
pub use strategies::floats;
