//! The grammar of a memref's layouts: `strided<...>` and `affine_map<...>`.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::MAX_DEPTH;
use super::affine::{Expression, Operator};
use super::attribute::Attribute;
use super::cursor::{Cursor, syntax, too_deep};
use super::model::MemRefLayout;
use super::print::Commas;
use crate::error::Result;

/// A map's dimensions and symbols, by name.
type Names<'a> = BTreeMap<&'a str, Expression>;

impl<'a> Cursor<'a> {
    pub(super) fn strided(&mut self) -> Result<Attribute> {
        let strides = self.list("[", "]", Self::stride)?;
        let mut offset = Some(0);
        if self.eat(",") {
            if !self.eat_keyword("offset") {
                return Err(self.expected("`offset`"));
            }
            self.expect(":")?;
            offset = self.stride()?;
        }
        Ok(Attribute::strided(strides, offset))
    }

    fn stride(&mut self) -> Result<Option<i64>> {
        if self.eat("?") {
            return Ok(None);
        }
        let sign = if self.eat("-") { -1 } else { 1 };
        Ok(Some(sign * self.magnitude("an integer or `?`")?))
    }

    /// Reads a decimal or hex integer from 0 to 2^63 - 1.
    fn magnitude(&mut self, wanted: &str) -> Result<i64> {
        let start = self.skip_trivia();
        let digits = self.number().ok_or_else(|| self.expected(wanted))?;
        let value = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| i64::from_str_radix(hex, 16));
        value.map_err(|_| syntax("expected an integer below 2^63", start))
    }

    pub(super) fn affine_map(&mut self) -> Result<Attribute> {
        let mut names = Names::new();
        let dimensions = self.declare(("(", ")"), &mut names, Expression::Dimension)?;
        let mut symbols = String::new();
        if self.peek() == Some(b'[') {
            let declared = self.declare(("[", "]"), &mut names, Expression::Symbol)?;
            if !declared.is_empty() {
                symbols = format!("[{}]", Commas(&declared));
            }
        }
        self.expect("->")?;
        let results = self.list("(", ")", |this| this.sum(&names))?;
        let text = format!("affine_map<({}){symbols} -> ({})>", Commas(&dimensions), Commas(&results));
        let layout = if results == dimensions { MemRefLayout::Identity } else { MemRefLayout::AffineMap(text.clone()) };
        Ok(Attribute::layout(text, dimensions.len(), layout))
    }

    fn declare(
        &mut self,
        (open, close): (&str, &str),
        names: &mut Names<'a>,
        variable: fn(usize) -> Expression,
    ) -> Result<Vec<Expression>> {
        let earlier = names.len();
        self.list(open, close, |this| {
            let (start, declared) = (this.skip_trivia(), variable(names.len() - earlier));
            let name = this.identifier().ok_or_else(|| this.expected("a name"))?;
            match names.insert(name, declared.clone()) {
                None => Ok(declared),
                Some(_) => Err(syntax(format!("this map declares `{name}` twice"), start)),
            }
        })
    }

    fn sum(&mut self, names: &Names<'a>) -> Result<Expression> {
        let mut sum = self.product(names)?;
        loop {
            let term = match self.peek() {
                _ if self.eat("+") => self.product(names)?,
                Some(b'-') if !self.rest().starts_with("->") && self.eat("-") => self.product(names)?.negated(),
                _ => return Ok(sum),
            };
            sum = self.shallow(sum.apply(Operator::Add, &term))?;
        }
    }

    fn product(&mut self, names: &Names<'a>) -> Result<Expression> {
        let mut product = self.operand(names)?;
        loop {
            let start = self.skip_trivia();
            let operator = match () {
                () if self.eat("*") => Operator::Mul,
                () if self.eat_keyword("floordiv") => Operator::FloorDiv,
                () if self.eat_keyword("ceildiv") => Operator::CeilDiv,
                () if self.eat_keyword("mod") => Operator::Mod,
                () => return Ok(product),
            };
            let right = self.operand(names)?;
            if right.has_dimension() && (operator != Operator::Mul || product.has_dimension()) {
                return Err(syntax("this is not affine: only constants and symbols may scale or divide", start));
            }
            product = self.shallow(product.apply(operator, &right))?;
        }
    }

    fn operand(&mut self, names: &Names<'a>) -> Result<Expression> {
        let start = self.skip_trivia();
        if self.eat("-") {
            self.nested(|this| this.operand(names)).map(|operand| operand.negated())
        } else if self.eat("(") {
            let inner = self.nested(|this| this.sum(names))?;
            self.expect(")").map(|()| inner)
        } else if let Some(name) = self.identifier() {
            names.get(name).cloned().ok_or_else(|| syntax(format!("this map does not declare `{name}`"), start))
        } else {
            self.magnitude("an affine expression").map(Expression::Constant)
        }
    }

    /// A chain of operators nests too, though it has no parentheses.
    fn shallow(&self, expression: Expression) -> Result<Expression> {
        if expression.depth() > MAX_DEPTH { Err(too_deep().at(self.position())) } else { Ok(expression) }
    }
}
