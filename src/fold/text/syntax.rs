//! Reads an operation that the folder knows, from after its name to the end of its types.

use alloc::vec;
use alloc::vec::Vec;

use super::attributes::Spelt;
use super::source::Source;
use super::token;
use crate::error::Result;
use crate::fold::Attributes;
use crate::fold::dialects::{Known, Row, Rule, Spelling};
use crate::fold::report::{Left, Outcome};
use crate::types::{Cursor, Signedness, Type, TypeKind};

/// `%name#index`.
#[derive(Clone, Copy)]
pub(super) struct Use<'a> {
    pub name: &'a str,
    pub index: usize,
}

pub(super) struct Statement<'a> {
    pub operands: Vec<Use<'a>>,
    pub attributes: Attributes,
    pub callee: Option<&'a str>,
    spelling: Spelling,
    /// The types after the colon, each with its text.
    written: Vec<(Type, &'a str)>,
    /// How many of those come before `to` or `->`, if that is there.
    inputs: Option<usize>,
    pub end: usize,
}

pub(super) fn read_use<'a>(cursor: &mut Cursor<'a>) -> Option<Use<'a>> {
    let name = cursor.prefixed('%')?;
    Some(Use { name, index: cursor.prefixed('#').map_or(Some(0), |digits| digits.parse().ok())? })
}

impl<'a> Statement<'a> {
    /// A malformed type is an error. Any other surprise is a reason to leave the operation, with the cursor anywhere.
    pub fn read(source: &mut Source<'a>, row: &Row, generic: bool) -> Result<Outcome<'a, Self>> {
        let spelling = if generic { Spelling::Function } else { row.spelling };
        let (operands, attributes) = (Vec::new(), Attributes::new());
        let mut statement =
            Self { operands, attributes, callee: None, spelling, written: Vec::new(), inputs: None, end: 0 };
        let (mut spelt, count) = (Spelt::default(), row.rule.operands());
        loop {
            if let Err(left) = statement.before_colon(source, row.rule, generic, &mut spelt) {
                return Ok(Err(left));
            }
            if spelling != Spelling::EachOperand || statement.operands.len() >= count {
                break;
            }
            statement.read_type(source)?;
        }
        if !row.takes(statement.operands.len()) {
            return Ok(Err(Left::Syntax));
        }
        statement.read_types(source)?;
        if matches!(row.rule, Rule::Reduce) && !generic && spelt.body.is_none() {
            let Some(body) = reducer(source) else { return Ok(Err(Left::Body)) };
            spelt.body = Some(body);
        }
        (statement.attributes, statement.end) = (spelt.finish(), source.cursor.position());
        Ok(Ok(statement))
    }

    fn read_types(&mut self, source: &mut Source<'a>) -> Result<()> {
        let in_parentheses = source.cursor.eat("(");
        self.read_list(source, in_parentheses)?;
        if in_parentheses {
            source.cursor.expect("->")?;
        }
        let has_arrow = in_parentheses || source.cursor.eat("->");
        if has_arrow || source.cursor.eat_keyword("to") {
            self.spelling = if has_arrow { Spelling::Function } else { self.spelling };
            self.inputs = Some(self.written.len());
            return if has_arrow && source.cursor.eat("(") {
                self.read_list(source, true)
            } else {
                self.read_type(source)
            };
        }
        // An alias may stand for the whole of a function type.
        if let [(whole, _)] = &self.written[..]
            && let TypeKind::Function { inputs, results } = whole.clone().kind()
        {
            self.written = inputs.iter().chain(results).map(|ty| (ty.clone(), "")).collect();
            self.inputs = Some(inputs.len());
        }
        Ok(())
    }

    fn read_list(&mut self, source: &mut Source<'a>, in_parentheses: bool) -> Result<()> {
        if in_parentheses && source.cursor.eat(")") {
            return Ok(());
        }
        self.read_type(source)?;
        while source.cursor.eat(",") {
            self.read_type(source)?;
        }
        if in_parentheses { source.cursor.expect(")") } else { Ok(()) }
    }

    fn read_type(&mut self, source: &mut Source<'a>) -> Result<()> {
        let start = source.cursor.skip_trivia();
        self.written.push((source.cursor.parse_type()?, source.since(start)));
        Ok(())
    }

    /// The types of the operands and of the `results`, unless what is written does not fit the operation's syntax.
    pub fn signature(&self, results: Option<usize>) -> Option<(Vec<Type>, Vec<Type>)> {
        let mut types: Vec<Type> = self.written.iter().map(|(ty, _)| ty.clone()).collect();
        let all = |ty: &Type| vec![ty.clone(); self.operands.len()];
        let boolean = || Type::integer(1, Signedness::Signless).ok();
        let (operands, result) = match (self.spelling, &types[..], self.inputs) {
            (Spelling::Cast | Spelling::Function, _, Some(inputs)) => {
                let outputs = types.split_off(inputs);
                let types = if self.spelling == Spelling::Function && inputs == 1 { all(&types[0]) } else { types };
                let has_results = results.is_none_or(|count| outputs.len() == count);
                return (types.len() == self.operands.len() && has_results).then_some((types, outputs));
            }
            (Spelling::Same, [ty], None) => (all(ty), ty.clone()),
            (Spelling::Test, [ty], None) if ty.is_shaped() => (all(ty), ty.with_element_type(boolean()?).ok()?),
            (Spelling::Test, [ty], None) => (all(ty), boolean()?),
            (Spelling::Select, [ty], None) => (vec![boolean()?, ty.clone(), ty.clone()], ty.clone()),
            (Spelling::Select, [condition, ty], None) => (vec![condition.clone(), ty.clone(), ty.clone()], ty.clone()),
            (Spelling::Power, [base, _], None) => (types.clone(), base.clone()),
            (Spelling::Create, [ty], None) if ty.is_shaped() => {
                (all(&ty.with_element_type(ty.element_type()?.element_type()?.clone()).ok()?), ty.clone())
            }
            (Spelling::Create, [ty], None) => (all(ty.element_type()?), ty.clone()),
            (Spelling::Part, [ty], None) => (all(ty), ty.element_type()?.clone()),
            _ => return None,
        };
        Some((operands, vec![result; results?]))
    }

    /// How the operation last spells `ty`, so that a result keeps its alias. A spelling with a comment will not do.
    pub fn spelling_of(&self, ty: &Type) -> Option<&'a str> {
        let (_, text) = self.written.iter().rfind(|(other, _)| other == ty)?;
        Some(*text).filter(|text| !text.is_empty() && !text.contains("//"))
    }

    /// Reads operands, keywords, dictionaries and a region, and the colon after them.
    fn before_colon(
        &mut self,
        source: &mut Source<'a>,
        rule: Rule,
        generic: bool,
        spelt: &mut Spelt,
    ) -> Outcome<'a, ()> {
        let marks: &[&str] = if generic { &[",", "(", ")", "<", ">"] } else { &[",", "[", "]", "(", ")"] };
        while !source.cursor.eat(":") {
            let cursor = &mut source.cursor;
            match (cursor.peek(), rule) {
                (Some(b'%'), _) => self.operands.push(read_use(cursor).ok_or(Left::Syntax)?),
                (Some(b'@'), Rule::Call) => self.callee = token::symbol(cursor),
                (Some(b'<'), Rule::Call) => {
                    let is_next = cursor.eat("<") && cursor.eat("{") && cursor.eat_keyword("callee") && cursor.eat("=");
                    self.callee = token::symbol(cursor).filter(|_| is_next);
                    cursor.eat("}").then_some(()).ok_or(Left::Syntax)?;
                }
                (Some(b'['), Rule::Slice) => spelt.ranges(cursor).ok_or(Left::Syntax)?,
                (Some(b'{'), _) if cursor.eat("{") => match cursor.prefixed('^') {
                    Some(_) if matches!(rule, Rule::Reduce) => spelt.body = Some(body(source, ":").ok_or(Left::Body)?),
                    Some(_) => return Err(Left::Syntax),
                    None => spelt.dictionary(source)?,
                },
                _ if marks.iter().any(|mark| cursor.eat(mark)) || !generic && cursor.eat_keyword("to") => {}
                _ => {
                    let word = token::name(cursor).filter(|_| !generic).ok_or(Left::Syntax)?;
                    spelt.keyword(word, cursor).ok_or(Left::Attribute(word))?;
                }
            }
        }
        Ok(())
    }
}

/// Takes the body that follows the types of a reduction in its long form.
fn reducer(source: &mut Source) -> Option<&'static str> {
    source.cursor.eat_keyword("reducer").then(|| body(source, "{"))?
}

/// Takes two arguments, the mark after them, and a block up to its brace. Gives the operation whose result on those arguments
/// the block returns, if it does just that. The operations that a reduction takes commute, but for the choice among NaNs.
fn body<'a>(source: &mut Source<'a>, mark: &str) -> Option<&'static str> {
    let cursor = &mut source.cursor;
    let argument = |cursor: &mut Cursor<'a>| {
        Ok((cursor.prefixed('%'), cursor.eat(":"), cursor.parse_type()?, token::skip_value(cursor)?))
    };
    let [(Some(a), _, ty, _), (Some(b), ..)] = &cursor.list("(", ")", argument).ok()?[..] else { return None };
    let (result, generic) =
        (cursor.eat(mark).then(|| cursor.prefixed('%'))??, cursor.eat("=") && cursor.peek() == Some(b'"'));
    let row = Known::find(token::name(cursor)?)
        .map(|it| it.row)
        .filter(|it| matches!(it.rule, Rule::Table(_) | Rule::Integer(..)))?;
    let statement = Statement::read(source, row, generic).ok()?.ok()?;
    let [x, y] = statement.operands[..] else { return None };
    let is_plain = statement.attributes == Attributes::new() && statement.written.iter().all(|(other, _)| other == ty);
    let cursor = &mut source.cursor;
    let _ = cursor.eat_keyword("loc") && cursor.skip_balanced().is_ok();
    let returned = token::name(cursor)
        .filter(|&it| it == "stablehlo.return")
        .and_then(|_| (cursor.eat("("), cursor.prefixed('%')).1);
    while !matches!(cursor.peek()?, b'}' | b'{' | b'%') {
        token::skip(cursor).ok()?;
    }
    let takes_both = [[x.name, y.name], [y.name, x.name]].contains(&[*a, *b]) && a != b;
    (cursor.eat("}") && returned == Some(result) && takes_both && is_plain).then_some(row.name)
}
