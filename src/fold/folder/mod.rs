//! The folding API: an operation and constants in; a constant and flags out, or the reason why not.

mod call;
mod convert;
mod floats;
mod moves;
mod others;
mod shapes;
mod sums;
mod verify;

use alloc::vec::Vec;
use alloc::{format, vec};

use call::Call;
pub(super) use call::Folded;

use super::constant::{Codes, Constant, Form};
use super::dialects::{Known, Rule};
use super::{Attributes, Declined, DeclinedKind};
use crate::scalar::{Flags, Rounded};
use crate::types::Type;

/// Folds the float operations of MLIR's `arith`, `math`, `complex`, `llvm` and `spirv` dialects, in every format, and
/// those of `stablehlo`, `chlo` and `tosa` on floats and integers.
///
/// Results are correctly rounded, and the same on every host. It declines where the operation's own
/// definition gives poison or no value.
///
/// ```
/// use everyfloat::{Constant, DeclinedKind, Flags, Folder};
///
/// let x: Constant = "dense<[1.0, 300.0]> : vector<2xf32>".parse()?;
/// let narrow = Folder::new().fold("arith.truncf", &[x.clone()], &"vector<2xf8E4M3FN>".parse()?)?;
/// assert_eq!(narrow.value.to_string(), "dense<[1.0, 288.0]> : vector<2xf8E4M3FN>");
/// assert_eq!(narrow.flags, Flags::INEXACT);
///
/// let declined = Folder::new().fold("arith.fptosi", &[x], &"vector<2xi8>".parse()?).unwrap_err();
/// assert_eq!(declined.kind(), DeclinedKind::NoValue);
/// assert_eq!(declined.to_string(), "300 is out of range for a signed integer of 8 bits");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct Folder {
    exact: bool,
    pub(super) prune: bool,
    max_elements: Option<u64>,
}

impl Folder {
    /// A folder that folds whatever has a value.
    pub const fn new() -> Self {
        Self { exact: false, prune: false, max_elements: None }
    }

    /// Sets whether to fold only what loses nothing, and decline results that raise inexact or invalid.
    pub const fn with_exact(self, exact: bool) -> Self {
        Self { exact, ..self }
    }

    /// Sets whether [`fold_text`](Self::fold_text) and [`fold_spirv`](Self::fold_spirv) remove the constants that only
    /// folded operations used. A constant that had no use to begin with stays.
    pub const fn with_prune(self, prune: bool) -> Self {
        Self { prune, ..self }
    }

    /// Sets the most elements of a constant that is made from fewer, as by a broadcast. The default is 65,536, since a
    /// larger result is cheaper to compute than to store.
    pub const fn with_max_elements(self, count: u64) -> Self {
        Self { max_elements: Some(count), ..self }
    }

    pub(super) fn max_elements(self) -> u64 {
        self.max_elements.unwrap_or(1 << 16)
    }

    /// Whether `operation`, such as `math.exp`, is one that this folder folds.
    pub fn knows(&self, operation: &str) -> bool {
        Known::find(operation).is_some()
    }

    /// The result of `operation`, which has MLIR's name and no attributes, and the flags of all its elements.
    pub fn fold(&self, operation: &str, operands: &[Constant], result: &Type) -> Result<Rounded<Constant>, Declined> {
        self.fold_with(operation, Attributes::new(), operands, result)
    }

    /// As [`fold`](Self::fold), for an operation with attributes.
    pub fn fold_with(
        &self,
        operation: &str,
        attributes: Attributes,
        operands: &[Constant],
        result: &Type,
    ) -> Result<Rounded<Constant>, Declined> {
        let mut all = self.fold_results(operation, attributes, operands, core::slice::from_ref(result))?;
        Ok(Rounded { value: all.value.remove(0), flags: all.flags })
    }

    /// As [`fold_with`](Self::fold_with), for any number of results. `math.sincos` has two.
    pub fn fold_results(
        &self,
        operation: &str,
        attributes: Attributes,
        operands: &[Constant],
        results: &[Type],
    ) -> Result<Rounded<Vec<Constant>>, Declined> {
        let unknown = || Declined::new(DeclinedKind::UnknownOperation, format!("the folder does not know {operation}"));
        self.fold_known(Known::find(operation).ok_or_else(unknown)?, attributes, operands, results)
    }

    pub(super) fn fold_known(
        &self,
        known: Known,
        attributes: Attributes,
        operands: &[Constant],
        results: &[Type],
    ) -> Folded<Vec<Constant>> {
        let (dialect, row) = (known.dialect, operands.first().map_or(known.row, |it| known.row_for(it.form())));
        let attributes = row.predicate.map_or(attributes, |predicate| attributes.with_predicate(predicate));
        let (operands, zeros) = operands.split_at(operands.len().saturating_sub(row.zeros.into()));
        if !zeros.iter().all(|it| it.to_integer() == Some(0) || it.to_float().is_some_and(|x| x.is_zero())) {
            return Err(Declined::new(DeclinedKind::Unsupported, "its shift or zero point is not zero".into()));
        }
        let rules = match row.rule {
            Rule::Pair(first, second) => vec![Rule::Table(first), Rule::Table(second)],
            rule => vec![rule],
        };
        if rules.len() != results.len() {
            let message = format!("the count of {}'s results is {}, not {}", row.name, rules.len(), results.len());
            return Err(Declined::new(DeclinedKind::Mismatch, message));
        }
        let mut all = Rounded { value: Vec::new(), flags: Flags::NONE };
        for (rule, result) in rules.into_iter().zip(results) {
            let (form, most_elements) = (Form::of(result)?, self.max_elements());
            let call = Call { dialect, row, attributes, operands, result, form, most_elements };
            let adapted = dialect.broadcasts.then(|| call.adapted_operands(rule)).transpose()?;
            let call = Call { operands: adapted.as_deref().unwrap_or(operands), ..call };
            call.verify(rule)?;
            let folded = match rule {
                _ if form.count == 0 => call.finish(Codes::Empty, Flags::NONE),
                Rule::Reduce => call.reduce(|body, pair| {
                    let mut folded = self.fold_known(body, Attributes::new(), &pair, &[pair[0].ty().clone()])?;
                    Ok(Rounded { value: folded.value.remove(0), flags: folded.flags })
                })?,
                _ => call.evaluate(rule)?,
            };
            all.value.push(folded.value);
            all.flags |= folded.flags;
        }
        if self.exact && all.flags.intersects(Flags::INEXACT | Flags::INVALID) {
            return Err(Declined::new(DeclinedKind::Inexact, format!("the result is not exact ({})", all.flags)));
        }
        Ok(all)
    }
}
