//! The picture of a comparison, in SVG: a dot at the signal-to-noise ratio of each tensor that differs.
//! The other pictures share its file handling, colours and text.

use std::collections::HashMap;
use std::path::Path;

use everyfloat::checkpoint::{Comparison, Difference};
use everyfloat::unstable::files::OutputFile;
use everyfloat::unstable::grouped;
use everyfloat::unstable::printable;

use crate::failure::Result;
use crate::progress::clean_up_on_signals;
use crate::terminal::counted;

/// With more tensors than this, those whose names differ only in numbers share a row.
const MOST_ROWS: usize = 60;
const LONGEST_LABEL: usize = 72;
const LONGEST_TITLE: usize = 100;

/// Lengths in pixels. The font is monospaced, so that a label's width is known.
pub const CHARACTER: f64 = 7.3;
pub const MARGIN: f64 = 20.0;
const TOP: f64 = 128.0;
const AXIS: f64 = 520.0;
const FIGURES: f64 = 230.0;

pub const BLUE: &str = "#1f66b0";
pub const RED: &str = "#d1261b";
pub const GREY: &str = "#595959";

/// One tensor, or several whose names differ only in numbers, each with what is drawn of it.
pub struct Row<T> {
    pub label: String,
    pub tensors: Vec<(String, T)>,
}

/// Starts the file of a picture, which may not replace `input`, or standard input if there is none.
pub fn create(path: &Path, input: Option<&Path>, force: bool) -> Result<OutputFile> {
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg")) {
        return Err(format!("{}: the plot is SVG, so its name must end in .svg", path.display()).into());
    }
    clean_up_on_signals();
    Ok(OutputFile::create(path, input.unwrap_or(Path::new("-")), force)?)
}

/// The start of a picture: a white page with its title.
pub fn open(width: f64, height: f64, title: &str) -> String {
    let page = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width:.0}' height='{height}' \
         viewBox='0 0 {width:.0} {height}' font-family='monospace' font-size='12'>\n\
         <rect width='100%' height='100%' fill='white'/>\n"
    );
    page + &text((MARGIN, 28.0), "font-size='14' font-weight='bold'", &shortened(title, LONGEST_TITLE))
}

pub fn draw(title: &str, comparison: &Comparison) -> String {
    let compared = comparison.tensors.iter().filter_map(|tensor| Some((tensor.label(), tensor.difference?)));
    let rows = group(compared.filter(|(_, difference)| !difference.is_identical()).collect());
    let is_grouped = rows.iter().any(|row| row.tensors.len() > 1);
    let pitch = if is_grouped { 34.0 } else { 18.0 };
    let longest = rows.iter().map(|row| row.label.chars().count()).max().unwrap_or(0).max(24);
    let left = 2.0 * MARGIN + longest as f64 * CHARACTER;
    let (width, bottom) = (left + AXIS + FIGURES, TOP + pitch * rows.len() as f64);

    let mut svg = open(width, bottom + 40.0, title);
    let grey = format!("fill='{GREY}'");
    svg += &text((MARGIN, 48.0), &grey, &format!("{}. Only those that differ are drawn.", census(comparison)));
    if rows.is_empty() {
        return svg + "</svg>\n";
    }
    let (changed, tensors) = (comparison.changed(), || rows.iter().flat_map(|row| &row.tensors));
    let together = changed.snr_db().filter(|snr| snr.is_finite());
    let key = [
        together.map(|snr| format!("Dashed: {snr:.2} dB over them all.")),
        is_grouped.then(|| "A row's dots go down in order of number.".into()),
        tensors().any(|(_, difference)| is_alarming(difference)).then(|| "Red: infinite or NaN.".into()),
    ];
    svg += &text((MARGIN, 66.0), &grey, &Vec::from_iter(key.into_iter().flatten()).join(" "));

    let (first, last, step) = ticks(tensors().filter_map(|(_, difference)| difference.snr_db()).chain(together));
    let x = |snr: f64| left + AXIS * ((snr / step - first as f64) / (last - first) as f64).clamp(0.0, 1.0);
    for y in (0..rows.len()).step_by(2).map(|number| TOP + pitch * number as f64) {
        svg += &format!("<rect y='{y}' width='100%' height='{pitch}' fill='#f3f4f6'/>\n");
    }
    let line = |x: f64, style: &str| format!("<path d='M{x:.1} {TOP}V{bottom}' {style}/>\n");
    for tick in (first..=last).map(|tick| tick as f64 * step) {
        svg += &line(x(tick), "stroke='#d4d7dc'");
        let number = format!("{tick:.*}", usize::from(step < 1.0));
        svg.extend([TOP - 7.0, bottom + 16.0].map(|y| text((x(tick), y), "text-anchor='middle'", &number)));
    }
    svg.extend(together.map(|snr| line(x(snr), &format!("stroke='{GREY}' stroke-dasharray='4 3'"))));
    let (caption, end) = ("signal-to-noise in dB; further left is more error", "text-anchor='end'");
    svg += &text((left + AXIS / 2.0, TOP - 28.0), "text-anchor='middle'", caption);
    let columns = [width - MARGIN - 115.0, width - MARGIN];
    svg += &text((columns[0], TOP - 7.0), end, if is_grouped { "worst dB" } else { "dB" });
    svg += &text((columns[1], TOP - 7.0), end, "largest error");

    for (number, row) in rows.iter().enumerate() {
        let middle = TOP + pitch * (number as f64 + 0.5);
        let differences = || row.tensors.iter().map(|(_, difference)| difference);
        let worst = differences().min_by(|a, b| position(a).total_cmp(&position(b))).expect("a row has a tensor");
        let largest = differences().map(|difference| difference.largest_error).fold(0.0, f64::max);
        svg += &text((MARGIN, middle + 4.0), "", &row.label);
        svg += &text((columns[0], middle + 4.0), end, &decibels(worst));
        svg += &text((columns[1], middle + 4.0), end, &magnitude(largest));
        for (place, (name, difference)) in row.tensors.iter().enumerate() {
            let y = middle + (pitch - 8.0) * ((place as f64 + 0.5) / row.tensors.len() as f64 - 0.5);
            let (colour, radius) = (if is_alarming(difference) { RED } else { BLUE }, if is_grouped { 3 } else { 4 });
            svg += &format!(
                "<circle cx='{:.1}' cy='{y:.1}' r='{radius}' fill='{colour}' fill-opacity='0.75'>\
                 <title>{}: {} dB</title></circle>\n",
                x(position(difference)),
                escaped(name),
                decibels(difference)
            );
        }
    }
    svg + "</svg>\n"
}

pub fn decibels(difference: &Difference) -> String {
    difference.snr_db().map_or("-".into(), |snr| format!("{snr:.2}"))
}

pub fn magnitude(error: f64) -> String {
    if error == 0.0 { "0".into() } else { format!("{error:.2e}") }
}

/// Counts the tensors, as in `104 tensors: 36 different, 68 identical`.
pub fn census(comparison: &Comparison) -> String {
    let all = comparison.tensors.len() as u64;
    let count = |wanted| comparison.tensors.iter().filter(|tensor| tensor.status() == wanted).count() as u64;
    let (different, identical) = (count("different"), count("identical"));
    let rest = match all - different - identical {
        0 => String::new(),
        rest => format!(", {} not compared", grouped(rest)),
    };
    format!("{}: {} different, {} identical{rest}", counted(all, "tensor"), grouped(different), grouped(identical))
}

fn is_alarming(difference: &Difference) -> bool {
    difference.not_finite > 0 || !position(difference).is_finite()
}

/// A tensor that differs but has no finite ratio goes at the bad end of the axis.
pub fn position(difference: &Difference) -> f64 {
    difference.snr_db().filter(|snr| snr.is_finite()).unwrap_or(f64::NEG_INFINITY)
}

pub fn group<T>(tensors: Vec<(String, T)>) -> Vec<Row<T>> {
    let is_crowded = tensors.len() > MOST_ROWS;
    let (mut rows, mut numbers) = (Vec::new(), HashMap::new());
    for (name, drawn) in tensors {
        let number = *numbers.entry(if is_crowded { family(&name) } else { name.clone() }).or_insert(rows.len());
        if number == rows.len() {
            rows.push(Row { label: String::new(), tensors: Vec::new() });
        }
        rows[number].tensors.push((name, drawn));
    }
    for Row { label, tensors } in &mut rows {
        *label = match tensors.as_slice() {
            [(name, _)] => shortened(name, LONGEST_LABEL),
            all => format!("{} ({})", shortened(&family(&all[0].0), LONGEST_LABEL), all.len()),
        };
    }
    rows
}

/// `name` with a star for each number that counts layers or experts. One that ends a word, as in
/// `fc1`, tells kinds apart, unless no other number does the counting.
fn family(name: &str) -> String {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    if name.split('.').any(is_number) {
        return Vec::from_iter(name.split('.').map(|part| if is_number(part) { "*" } else { part })).join(".");
    }
    let mut starred = Vec::from_iter(name.chars().map(|c| if c.is_ascii_digit() { '*' } else { c }));
    starred.dedup_by(|a, b| (*a, *b) == ('*', '*'));
    String::from_iter(starred)
}

/// The first and last ticks of an axis that holds the finite `values`, as multiples of its step.
pub fn ticks(values: impl Iterator<Item = f64>) -> (i64, i64, f64) {
    let bounds = values.filter(|value| value.is_finite()).map(|value| (value, value));
    let (low, high) = bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 10.0));
    let mut steps = (-1..).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)));
    let step = steps.find(|step| high - low <= 8.0 * step).expect("the steps grow without end");
    ((low / step - 0.2).floor() as i64, (high / step + 0.2).ceil() as i64, step)
}

/// Makes `text` printable, and cuts out its middle if it is longer than `most` characters.
pub fn shortened(text: &str, most: usize) -> String {
    let mut characters = Vec::from_iter(printable(text).chars());
    if characters.len() > most {
        characters.splice(most / 2..=characters.len() - most / 2, ['…']);
    }
    String::from_iter(characters)
}

pub fn text((x, y): (f64, f64), style: &str, content: &str) -> String {
    format!("<text x='{x:.1}' y='{y:.1}' {style}>{}</text>\n", escaped(content))
}

/// For the content of an element. XML has no way to write the last two characters.
fn escaped(text: &str) -> String {
    let markup = printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    markup.replace('\u{FFFE}', "\\u{fffe}").replace('\u{FFFF}', "\\u{ffff}")
}
