//! `everyfloat size`: the sizes of an MLIR type, explained.

use std::fmt::Display;
use std::io::{self, Write};

use clap::Args;
use everyfloat::unstable::{counted, grouped};
use everyfloat::{DataLayout, Error, ErrorKind, Measure, MemRefLayout, Sizer, Type, TypeKind};
use serde_json::json;

use crate::failure::Result;
use crate::options::Json;
use crate::{snippet, terminal};

const EXAMPLES: &str = "\
Examples:
  everyfloat size 'tensor<4096x4096xf4E2M1FN>'
  everyfloat size 'tensor<?x?x128xbf16>' --extents 8,2048
  everyfloat size 'vector<3xindex>' --index-width 32 --json";

/// Show the sizes of an MLIR type
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A builtin type in MLIR's syntax, quoted for the shell
    #[arg(value_name = "TYPE")]
    text: String,

    /// The length of each dynamic (?) and scalable ([n]) dimension, from left to right, or the whole shape of an unranked type
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    extents: Option<Vec<u64>>,

    /// The width of the type `index`
    #[arg(long, value_name = "BITS", default_value_t = 64)]
    index_width: u32,

    #[command(flatten)]
    json: Json,
}

struct Figures {
    of: Type,
    bits: Option<u128>,
    packed_bytes: Option<u128>,
    dense_bytes: Option<u128>,
    span_bytes: Option<u128>,
    layout: Option<DataLayout>,
    /// Why the bits, or a memref's span, are unknown.
    reason: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result {
    let of: Type = arguments.text.parse().map_err(|error| snippet::locate(&error, &arguments.text, None))?;
    let mut sizer =
        Sizer::new().with_index_width(arguments.index_width).map_err(|error| format!("--index-width: {error}"))?;
    if let Some(extents) = &arguments.extents {
        sizer = sizer.with_extents(extents.iter().copied());
    }
    let (bits, span) = (sizer.size(&of, Measure::Bits), sizer.span_bytes(&of));
    let figures = Figures {
        reason: bits.as_ref().err().or(span.as_ref().err().filter(|_| has_span(&of))).map(Error::to_string),
        bits: applicable(bits)?,
        packed_bytes: applicable(sizer.size(&of, Measure::PackedBytes))?,
        dense_bytes: applicable(sizer.size(&of, Measure::DenseBytes))?,
        span_bytes: applicable(span)?,
        layout: applicable(sizer.data_layout(&of))?,
        of,
    };
    let out = &mut anstream::stdout().lock();
    Ok(if arguments.json.json { figures.print_json(out) } else { figures.explain(out, &sizer) }?)
}

/// A figure that the type does not have is no failure.
fn applicable<T>(figure: std::result::Result<T, Error>) -> Result<Option<T>> {
    match figure {
        Ok(figure) => Ok(Some(figure)),
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(None),
        Err(error) if error.kind() == ErrorKind::Mismatch => Err(format!("--extents: {error}").into()),
        Err(error) => Err(error.into()),
    }
}

fn has_span(of: &Type) -> bool {
    matches!(of.kind(), TypeKind::MemRef { layout: MemRefLayout::Identity | MemRefLayout::Strided { .. }, .. })
}

impl Figures {
    /// Written here, because a `serde_json::Value` holds no integer above 64 bits.
    fn print_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let layout = self.layout.map(|layout| {
            object([
                ("bits", layout.bits()),
                ("bytes", layout.bytes()),
                ("abi_align", layout.abi_align()),
                ("preferred_align", layout.preferred_align()),
            ])
        });
        let mut fields = vec![
            ("type", json!(self.of.to_string()).to_string()),
            ("bits", or_null(self.bits)),
            ("packed_bytes", or_null(self.packed_bytes)),
            ("dense_bytes", or_null(self.dense_bytes)),
            ("layout", or_null(layout)),
        ];
        fields.extend(has_span(&self.of).then(|| ("span_bytes", or_null(self.span_bytes))));
        fields.extend(self.reason.as_ref().map(|reason| ("reason", json!(reason).to_string())));
        writeln!(out, "{}", object(fields))
    }

    fn explain(&self, out: &mut dyn Write, sizer: &Sizer) -> io::Result<()> {
        let mut rows = vec![("type", self.of.to_string())];
        if let Some(bits) = self.bits {
            rows.extend(self.factors(sizer, bits));
            let padded = |size: u128| match size.checked_mul(8).and_then(|stored| stored.checked_sub(bits)) {
                None | Some(0) => bytes(size),
                Some(padding) => format!("{}, with {} of padding", bytes(size), counted(padding, "bit")),
            };
            rows.extend(self.packed_bytes.map(|size| ("packed", padded(size))));
            rows.extend(self.dense_bytes.map(|size| ("dense", padded(size))));
            rows.extend(self.span_bytes.map(|size| ("span", bytes(size))));
        }
        if let Some(layout) = self.layout {
            let (abi, preferred) = (grouped(layout.abi_align()), grouped(layout.preferred_align()));
            let size = format!("{} in {}", counted(layout.bits(), "bit"), bytes(layout.bytes()));
            rows.push(("layout", format!("{size}; ABI alignment {abi}, preferred {preferred}")));
        }
        rows.extend(self.reason.clone().map(|reason| ("reason", reason)));
        if self.bits.is_none() && self.of.is_shaped() {
            let each = self.of.element_type().and_then(|element| sizer.size(element, Measure::Bits).ok());
            rows.extend(each.map(|bits| ("element", counted(bits, "bit"))));
        }
        if self.of.is_shaped() && sizer.shape(&self.of).is_err() {
            rows.push(("remedy", "give the missing extents with --extents N,...".into()));
        }
        terminal::table(out, None, rows.into_iter().map(|(label, text)| [label.into(), text]))
    }

    /// The rows that show where `bits` comes from.
    fn factors(&self, sizer: &Sizer, bits: u128) -> Vec<(&'static str, String)> {
        let total = grouped(bits);
        match (self.of.kind(), sizer.shape(&self.of), sizer.elements(&self.of)) {
            (TypeKind::Complex(_), ..) => vec![("bits", format!("{total} = 2 parts x {}", counted(bits / 2, "bit")))],
            (TypeKind::Tuple(members), ..) => {
                vec![("bits", format!("{total}, the sum of {}", counted(members.len() as u64, "member")))]
            }
            (_, Ok(shape), Ok(count @ 1..)) if self.of.is_shaped() => {
                let extents: Vec<_> = shape.iter().map(|&extent| grouped(extent)).collect();
                let elements = (shape.len() > 1).then(|| format!("{} = {}", grouped(count), extents.join(" x ")));
                let product = format!("{total} = {} x {}", counted(count, "element"), counted(bits / count, "bit"));
                elements.map(|text| ("elements", text)).into_iter().chain([("bits", product)]).collect()
            }
            _ => vec![("bits", total)],
        }
    }
}

fn or_null(value: Option<impl Display>) -> String {
    value.map_or_else(|| "null".into(), |value| value.to_string())
}

fn object(fields: impl IntoIterator<Item = (&'static str, impl Display)>) -> String {
    let fields: Vec<_> = fields.into_iter().map(|(key, value)| format!("\"{key}\": {value}")).collect();
    format!("{{{}}}", fields.join(", "))
}

fn bytes(count: u128) -> String {
    match u64::try_from(count) {
        Ok(size @ 1024..) => {
            format!("{} ({}, {})", counted(count, "byte"), indicatif::BinaryBytes(size), indicatif::DecimalBytes(size))
        }
        _ => counted(count, "byte"),
    }
}
