//! The sizes of MLIR's types.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use everyfloat::{DataLayout, Error, Measure, Sizer, Type};

use crate::options::{Options, read_options};
use crate::pointer::{required, string};
use crate::status::ef_status::{self, EF_LIMIT, EF_UNKNOWN_NAME};
use crate::status::{failure, guard, located};

type Figure = fn(&Sizer, &Type) -> Result<u128, Error>;

const FIGURES: [(&str, Figure); 9] = [
    ("elements", Sizer::elements),
    ("bits", |sizer, of| sizer.size(of, Measure::Bits)),
    ("packed_bytes", |sizer, of| sizer.size(of, Measure::PackedBytes)),
    ("dense_bytes", |sizer, of| sizer.size(of, Measure::DenseBytes)),
    ("span_bytes", Sizer::span_bytes),
    ("layout.bits", |sizer, of| sizer.data_layout(of).map(DataLayout::bits)),
    ("layout.bytes", |sizer, of| sizer.data_layout(of).map(DataLayout::bytes)),
    ("layout.abi_align", |sizer, of| sizer.data_layout(of).map(DataLayout::abi_align)),
    ("layout.preferred_align", |sizer, of| sizer.data_layout(of).map(DataLayout::preferred_align)),
];

/// Gives one figure for a type in MLIR's syntax, such as `tensor<?x3xi79>`.
///
/// The figures are `elements`, `bits`, `packed_bytes`, `dense_bytes`, `span_bytes`, `layout.bits`, `layout.bytes`,
/// `layout.abi_align` and `layout.preferred_align`. Options: `extents=N,...` for dynamic shapes, and `index-width=`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_type_size(
    mlir_type: *const c_char,
    figure: *const c_char,
    options: *const c_char,
    size: Option<&mut MaybeUninit<u64>>,
) -> ef_status {
    guard(|| {
        let read = |options: &mut Options| Ok((options.numbers("extents")?, options.number("index-width")?));
        // SAFETY: the caller passes strings, or null.
        let (text, figure, (extents, width)) =
            unsafe { (string(mlir_type, "mlir_type")?, string(figure, "figure")?, read_options(options, read)?) };
        let Some((_, measure)) = FIGURES.iter().find(|(name, _)| *name == figure) else {
            let names = FIGURES.map(|(name, _)| name).join(", ");
            return Err(failure(EF_UNKNOWN_NAME, format!("unknown figure {figure:?}: choose from {names}")));
        };
        let sizer = extents.into_iter().fold(Sizer::new(), Sizer::with_extents);
        let sizer = width.into_iter().try_fold(sizer, Sizer::with_index_width)?;
        let found = measure(&sizer, &text.parse().map_err(|error| located(error, text))?)?;
        let too_large = |_| failure(EF_LIMIT, format!("the figure {found} does not fit in 64 bits"));
        required(size, "size")?.write(found.try_into().map_err(too_large)?);
        Ok(())
    })
}
