//! From a name to its row, and from an operation of the table to its names.

use core::str::FromStr;

use super::row::{Dialect, Row, Rule, row};
use super::{arith, llvm, spirv, stablehlo, tosa};
use crate::error::Error;
use crate::fold::constant::Form;
use crate::ops::Operation;
use crate::scalar::Predicate;

const DIALECTS: [&Dialect; 6] =
    [&arith::DIALECT, &stablehlo::DIALECT, &spirv::DIALECT, &tosa::DIALECT, &llvm::DIALECT, &arith::VECTOR];

/// The dialect whose constants the operation `name` makes, and whether it makes the complex ones.
pub(in crate::fold) fn constant_named(name: &str) -> Option<(&'static Dialect, bool)> {
    let dialect = DIALECTS.into_iter().find(|it| it.constant == name || it.complex_constant == Some(name))?;
    Some((dialect, dialect.constant != name))
}

/// An operation that the folder knows.
#[derive(Clone, Copy)]
pub(in crate::fold) struct Known {
    pub dialect: &'static Dialect,
    pub row: &'static Row,
}

impl Known {
    pub const CALL: Self = Self { dialect: &arith::DIALECT, row: &row("func.call", Rule::Call) };

    pub fn find(name: &str) -> Option<Self> {
        let within =
            |dialect: &'static Dialect| Some(Self { dialect, row: dialect.rows.iter().find(|it| it.name == name)? });
        DIALECTS.into_iter().find_map(within)
    }

    /// The row of this name for a first operand of this form.
    pub fn row_for(self, first: Form) -> &'static Row {
        let is_integer = |row: &&Row| matches!(row.rule, Rule::Integer(..));
        let mut rows = self.dialect.rows.iter().filter(|row| row.name == self.row.name);
        let found = match (first.complex, first.part.format()) {
            (true, _) => rows.rfind(|row| !is_integer(row)),
            (false, None) if self.dialect.has_overloads => rows.find(is_integer),
            _ => None,
        };
        found.unwrap_or(self.row)
    }
}

/// The quiet comparison with this predicate.
pub(in crate::fold) fn comparison(predicate: Predicate) -> Rule {
    arith::COMPARISONS[predicate as usize].rule
}

/// For each operation of the table, the names of its rows and how many those are.
type Names = [([&'static str; 6], usize); Operation::ALL.len()];

const fn collect(mut names: Names, mut rows: &[Row]) -> Names {
    while let [row, rest @ ..] = rows {
        // A row that repeats an operand computes something else.
        if let (Rule::Table(operation), 0) = (row.rule, row.scalars) {
            let (list, count) = &mut names[operation as usize];
            list[*count] = row.name;
            *count += 1;
        }
        rows = rest;
    }
    names
}

const NO_NAMES: Names = [([""; 6], 0); Operation::ALL.len()];
static MLIR_NAMES: Names = collect(collect(NO_NAMES, arith::DIALECT.rows), &arith::COMPARISONS);
static SPIRV_NAMES: Names = collect(NO_NAMES, spirv::DIALECT.rows);

impl Operation {
    /// The operations of MLIR's `arith`, `math` and `complex` dialects that this one computes.
    ///
    /// A comparison is spelt with its predicate, as in `arith.cmpf olt`. The caller supplies what the
    /// dialect adds: `arith.fptosi`, for one, rounds toward zero and has no value out of range.
    pub const fn mlir_names(self) -> &'static [&'static str] {
        MLIR_NAMES[self as usize].0.split_at(MLIR_NAMES[self as usize].1).0
    }

    /// The SPIR-V and OpenCL instructions that this one computes, as MLIR's `spirv` dialect spells them.
    pub const fn spirv_names(self) -> &'static [&'static str] {
        SPIRV_NAMES[self as usize].0.split_at(SPIRV_NAMES[self as usize].1).0
    }
}

/// Reads a name in any letter case, with `-` or `_` between its words.
impl FromStr for Operation {
    type Err = Error;

    /// Someone who types `mulf`, `olt` or `math.powf` is pointed to our name for it.
    fn from_str(text: &str) -> Result<Self, Error> {
        Self::find(text, |operation| [operation.mlir_names(), operation.spirv_names()].concat())
    }
}
