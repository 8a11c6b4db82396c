//! Lines of fields, as programs, editors and spreadsheets save them.

use std::io::{self, BufRead, BufReader};

use crate::error::{Error, ErrorKind, Result};

/// Reads UTF-8 lines that end with LF, CRLF or CR, in bounded memory.
#[derive(Debug)]
pub struct Lines<R> {
    input: R,
    line: Vec<u8>,
    longest: usize,
    has_comments: bool,
    /// Whether an LF that comes next belongs to the line before.
    after_cr: bool,
}

impl<R: BufRead> Lines<R> {
    /// A line of over `longest` bytes is an error, which puts an end to reading a file without lines.
    pub fn new(input: R, longest: usize) -> Self {
        Self { input, line: Vec::new(), longest, has_comments: false, after_cr: false }
    }

    /// Leaves out comments, from `#` or `//` on. They may be in any encoding.
    pub(crate) fn with_comments(self) -> Self {
        Self { has_comments: true, ..self }
    }

    /// The next line, without a byte order mark or the space around it.
    pub fn read(&mut self) -> Result<Option<&str>> {
        if !self.fill_line()? {
            return Ok(None);
        }
        let line = &self.line[..];
        if matches!(line, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) || line.contains(&0) {
            return Err(Error::new(ErrorKind::Syntax, "this is UTF-16 or binary data; save it as UTF-8 text"));
        }
        let end = (0..line.len()).find(|&at| self.has_comments && is_comment(&line[at..]));
        let text = str::from_utf8(&line[..end.unwrap_or(line.len())]);
        let text = text.map_err(|error| Error::new(ErrorKind::Syntax, error.to_string()))?;
        Ok(Some(text.trim_start_matches('\u{FEFF}').trim()))
    }

    /// Offers `take` the bytes that have arrived, from the start of a line. It returns how many it took, which are whole
    /// lines that end with LF.
    pub fn take_lines(&mut self, take: impl FnOnce(&[u8]) -> usize) {
        if let (false, Ok(bytes)) = (self.after_cr, self.input.fill_buf()) {
            let taken = take(bytes);
            self.input.consume(taken);
        }
    }

    /// False at the end of the input. It never waits for a byte past the line's end.
    fn fill_line(&mut self) -> Result<bool> {
        self.line.clear();
        loop {
            let bytes = match self.input.fill_buf() {
                Ok([]) => return Ok(!self.line.is_empty()),
                Ok(bytes) => bytes,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(Error::new(ErrorKind::Io, error.to_string())),
            };
            let start = usize::from(std::mem::take(&mut self.after_cr) && bytes[0] == b'\n');
            let end = line_end(&bytes[start..]).map(|length| start + length);
            self.line.extend(&bytes[start..end.unwrap_or(bytes.len())]);
            if self.line.len() > self.longest {
                let message = format!("it is longer than the limit: a line is at most {} bytes long", self.longest);
                return Err(Error::new(ErrorKind::Limit, message));
            }
            self.after_cr = end.is_some_and(|end| bytes[end] == b'\r');
            let taken = end.map_or(bytes.len(), |end| end + 1);
            self.input.consume(taken);
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}

impl<R> Lines<BufReader<R>> {
    /// Whether the next line can be read without waiting for input.
    pub fn is_ready(&self) -> bool {
        let bytes = self.input.buffer();
        line_end(bytes.strip_prefix(b"\n").filter(|_| self.after_cr).unwrap_or(bytes)).is_some()
    }
}

/// A spreadsheet's error in a cell is none, or its case would pass unseen.
fn is_comment(rest: &[u8]) -> bool {
    const CELL_ERRORS: [&str; 7] = ["#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];
    rest.starts_with(b"//") || rest[0] == b'#' && !CELL_ERRORS.iter().any(|error| rest.starts_with(error.as_bytes()))
}

fn line_end(bytes: &[u8]) -> Option<usize> {
    bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r'))
}

/// The fields of a line, which lie between spaces, tabs, commas or semicolons, and may be in quotes.
///
/// There are none in a blank line, or in a spreadsheet's empty row of at least `columns` cells.
pub(crate) fn fields(line: &str, columns: usize) -> Result<Vec<&str>> {
    let is_cell_end = |byte: u8| byte == b',' || byte == b';';
    let (mut fields, mut start) = (Vec::with_capacity(columns + 1), 0);
    // How many cells have ended, and how many have a field.
    let (mut ended, mut filled) = (0, 0);
    for text in line.as_bytes().split(|&byte| is_cell_end(byte) || byte.is_ascii_whitespace()) {
        let end = start + text.len();
        let field = unquoted(&line[start..end]);
        if !field.is_empty() {
            // Skipping an empty cell would put a field in another's place.
            if filled < ended {
                return Err(empty_field(line));
            }
            fields.push(field);
            filled = ended + 1;
        }
        ended += usize::from(line.as_bytes().get(end).copied().is_some_and(is_cell_end));
        start = end + 1;
    }
    if fields.is_empty() && (2..columns).contains(&(ended + 1)) { Err(empty_field(line)) } else { Ok(fields) }
}

fn unquoted(field: &str) -> &str {
    field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(field)
}

fn empty_field(line: &str) -> Error {
    let separator = if line.contains(';') { "semicolon" } else { "comma" };
    Error::new(ErrorKind::Syntax, format!("a field before a {separator} is empty"))
}
