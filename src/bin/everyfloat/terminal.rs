//! Text for people: diagnostics, tables and numbers. Colour reaches only a terminal.

use std::fmt::Display;
use std::io::{self, Write};

use clap::builder::styling::{AnsiColor, Style};
use everyfloat::unstable::files::printable;

pub const BOLD: Style = Style::new().bold();

pub fn error(message: impl Display) {
    diagnose("error", AnsiColor::Red, message);
}

pub fn warning(message: impl Display) {
    diagnose("warning", AnsiColor::Yellow, message);
}

pub fn note(message: impl Display) {
    diagnose("note", AnsiColor::Cyan, message);
}

fn diagnose(label: &str, colour: AnsiColor, message: impl Display) {
    let style = colour.on_default().bold();
    // If standard error fails, there is nowhere left to say so.
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", printable(message));
}

/// Prints `rows` in aligned columns, under a bold `heading` if there is one.
pub fn table<const N: usize>(
    out: &mut dyn Write,
    heading: Option<[&str; N]>,
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    let heading = heading.map(|cells| (BOLD, cells.map(String::from)));
    let body = rows.into_iter().map(|cells| (Style::new(), cells.map(printable)));
    let rows: Vec<_> = heading.into_iter().chain(body).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|(_, cells)| cells[column].chars().count()).max().unwrap_or(0));
    rows.iter().try_for_each(|(style, cells)| {
        let padded = cells.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        writeln!(out, "{style}{}{style:#}", padded.collect::<String>().trim_end())
    })
}

/// A count and its noun, as in `1 tensor` and `65,536 values`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}
