//! Steps over text in any dialect's syntax, without understanding it.

use alloc::vec::Vec;

use crate::error::Result;
use crate::types::Cursor;

/// Takes one token. A dialect's type or attribute is one token, since its body may hold anything.
pub(super) fn skip(cursor: &mut Cursor) -> Result<()> {
    let Some(first) = cursor.peek() else { return Ok(()) };
    let taken = match first {
        b'"' => cursor.string().map(|_| true)?,
        b'#' | b'!' if cursor.prefixed(first.into()).is_some() => {
            if cursor.rest().starts_with('<') {
                cursor.dialect_body()?;
            }
            true
        }
        b'%' | b'^' | b'@' => cursor.prefixed(first.into()).is_some(),
        b'0'..=b'9' => cursor.number().is_some(),
        b'-' => cursor.eat("->"),
        _ => cursor.identifier().is_some(),
    };
    if !taken {
        cursor.seek(cursor.position() + cursor.rest().chars().next().map_or(0, char::len_utf8));
    }
    Ok(())
}

/// Takes an attribute's value, up to the comma or the bracket that follows it. Returns how deep it nests.
pub(super) fn skip_value(cursor: &mut Cursor) -> Result<usize> {
    // An integer set's `>=` is no bracket, but it always stands within others.
    let (mut angles, mut others) = (0_usize, 0_usize);
    let mut deepest = 0;
    loop {
        deepest = others.max(deepest);
        match (cursor.peek(), angles, others) {
            (None, ..) | (Some(b')' | b']' | b'}'), _, 0) | (Some(b',' | b'>'), 0, 0) => return Ok(deepest),
            (Some(b'(' | b'[' | b'{'), ..) => others += 1,
            (Some(b')' | b']' | b'}'), ..) => others -= 1,
            (Some(b'<'), _, 0) => angles += 1,
            (Some(b'>'), _, 0) => angles -= 1,
            _ => {}
        }
        skip(cursor)?;
    }
}

/// Takes a bare or quoted name, as of an attribute or an operation.
pub(super) fn name<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    if cursor.peek() == Some(b'"') { cursor.string().ok() } else { cursor.identifier() }
}

/// Takes `@name` or `@"name"`.
pub(super) fn symbol<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    cursor.prefixed('@').or_else(|| cursor.eat("@").then(|| name(cursor))?)
}

/// The stretches between the tokens of `text` that hold comments, each with its line break and the next indentation.
pub(super) fn comments(text: &str) -> Result<Vec<&str>> {
    let (mut cursor, mut comments) = (Cursor::new(text), Vec::new());
    let last = text.rfind("//").unwrap_or(0);
    while cursor.position() < last {
        let gap = text[cursor.position()..cursor.skip_trivia()].trim_start();
        if gap.contains("//") {
            comments.push(gap);
        }
        skip(&mut cursor)?;
    }
    Ok(comments)
}

/// Whether the next token begins with one of `bytes`. The cursor stays where it is.
pub(super) fn is_next(cursor: &mut Cursor, bytes: &[u8]) -> bool {
    let before = cursor.position();
    let next = cursor.peek();
    cursor.seek(before);
    next.is_some_and(|next| bytes.contains(&next))
}
