//! The picture of an inspection, in SVG: a strip for each tensor that is darkest where most of its magnitudes lie, under a
//! bar for the range of each scheme.

use everyfloat::Format;
use everyfloat::checkpoint::{Conversion, Inspection, Magnitudes};

use crate::digits::logarithm;
use crate::plot::{BLUE, CHARACTER, GREY, MARGIN, RED, group, open, shortened, text, ticks};

/// Lengths in pixels.
const TOP: f64 = 112.0;
const PITCH: f64 = 18.0;
const AXIS: f64 = 620.0;
const REMARKS: f64 = 170.0;

/// The axis reaches at most this many binades beyond the values, however wide a format's range is.
const BEYOND: f64 = 10.0;

const ORANGE: &str = "#c46a00";

pub fn draw(title: &str, inspection: &Inspection) -> String {
    let floats = inspection.tensors.iter().filter(|tensor| !tensor.storage.is_integer);
    let rows = group(floats.map(|tensor| (tensor.label(), &tensor.magnitudes)).collect());
    let mut schemes = Vec::from_iter(inspection.schemes.iter().map(|forecast| forecast.scheme));
    if schemes.is_empty() {
        schemes = vec![Format::F16.into(), Format::F8E4M3FN.into()];
    }
    let longest = rows.iter().map(|row| row.label.chars().count()).max().unwrap_or(0).max(24);
    let (left, first_row) = (2.0 * MARGIN + longest as f64 * CHARACTER, TOP + PITCH * (schemes.len() as f64 + 0.5));
    let (bottom, grey) = (first_row + PITCH * rows.len() as f64, format!("fill='{GREY}'"));
    let mut svg = open(left + AXIS + REMARKS, bottom + 40.0, &format!("The magnitudes in {title}"));
    let all = inspection.magnitudes();
    let Some((smallest, largest)) = all.smallest.zip(all.largest()).map(|(low, high)| (low.log2(), high.log2())) else {
        return svg + &text((MARGIN, 48.0), &grey, "No tensor has a finite float that is not zero.") + "</svg>\n";
    };
    let keys = [
        "Blue: darker where more of a tensor's values lie. Orange: a format's normal values, and lighter its subnormal ones.",
        "A scale slides a scheme's bar along the axis for each block. It is drawn for the block with the largest value.",
    ];
    svg.extend([48.0, 66.0].into_iter().zip(keys).map(|(y, key)| text((MARGIN, y), &grey, key)));

    // The exponents of each scheme's smallest, smallest normal and largest value.
    let reach = |scheme: &Conversion| {
        let ends = |it: Format| [it.smallest_positive(), it.smallest_normal(), it.largest()].map(logarithm);
        match *scheme {
            Conversion::Cast(format) => ends(format),
            Conversion::Quantize(format) => ends(format.element()).map(|end| end + largest - ends(format.element())[2]),
            _ => [largest; 3],
        }
    };
    let ends = schemes.iter().flat_map(reach).map(|end| end.clamp(smallest - BEYOND, largest + BEYOND));
    let (first, last, step) = ticks(ends.chain([smallest - 1.0, largest + 1.0, largest - 5.0]));
    let x = |exponent: f64| left + AXIS * ((exponent / step - first as f64) / (last - first) as f64).clamp(0.0, 1.0);
    let bar = |(from, to): (f64, f64), y: f64, colour: &str, opacity: f64| {
        let (start, end, top) = (x(from), x(to), y + 3.0);
        format!("<path d='M{start:.1} {top}H{end:.1}v12H{start:.1}z' fill='{colour}' opacity='{opacity:.2}'/>\n")
    };
    for y in (0..rows.len()).step_by(2).map(|number| first_row + PITCH * number as f64) {
        svg += &format!("<rect y='{y}' width='100%' height='{PITCH}' fill='#f3f4f6'/>\n");
    }
    for tick in (first..=last).map(|tick| tick as f64 * step) {
        svg += &format!("<path d='M{:.1} {TOP}V{bottom}' stroke='#d4d7dc'/>\n", x(tick));
        let label = if tick == 0.0 { "1".into() } else { format!("2^{tick}") };
        svg.extend([TOP - 7.0, bottom + 16.0].map(|y| text((x(tick), y), "text-anchor='middle'", &label)));
    }
    for (number, scheme) in schemes.iter().enumerate() {
        let (y, [least, normal, most]) = (TOP + PITCH * number as f64, reach(scheme));
        svg += &text((MARGIN, y + 13.0), "font-weight='bold'", &shortened(&scheme.to_string(), longest));
        svg += &(bar((least, most), y, ORANGE, 0.35) + &bar((normal, most), y, ORANGE, 1.0));
        if let Conversion::Cast(_) = scheme {
            let edges = [least, most].map(x).into_iter().filter(|&it| it > left && it < left + AXIS);
            let style = format!("stroke='{ORANGE}' stroke-dasharray='4 3'");
            svg.extend(edges.map(|x| format!("<path d='M{x:.1} {y}V{bottom}' {style}/>\n")));
        } else {
            svg += &text((left + AXIS + MARGIN, y + 13.0), &grey, "slides");
        }
    }

    for (number, row) in rows.iter().enumerate() {
        let (y, mut together) = (first_row + PITCH * number as f64, Magnitudes::default());
        row.tensors.iter().for_each(|(_, magnitudes)| together.merge(magnitudes));
        svg += &text((MARGIN, y + 13.0), "", &row.label);
        let most = together.binades.values().copied().max().unwrap_or(1) as f64;
        for (&exponent, &count) in &together.binades {
            // Even a single outlier must show, since it sets a scale or overflows.
            svg += &bar((exponent.into(), f64::from(exponent) + 1.0), y, BLUE, 0.12 + 0.88 * count as f64 / most);
        }
        if together.not_finite > 0 {
            let remark = format!("{} not finite", together.not_finite);
            svg += &text((left + AXIS + MARGIN, y + 13.0), &format!("fill='{RED}'"), &remark);
        }
    }
    svg + "</svg>\n"
}
