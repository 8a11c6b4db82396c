//! Matrices in scaled formats.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use everyfloat::unstable::request::scaled_format;
use everyfloat::{Format, Layout, PackedSlice, PackedSliceMut, Packing, Quantizer, ScaledFormat, TensorScale};

use crate::format::{decode, ef_format, encode};
use crate::options::read_options;
use crate::pointer::{Growable, Region, required, string, write_growable};
use crate::status::{Result, ef_status, guard};

/// Converts row-major matrices of one shape to and from a scaled format. Free it with `ef_quantizer_free`.
pub struct ef_quantizer {
    quantizer: Quantizer,
    format: ScaledFormat,
    scale_shape: (usize, usize),
    values: Array,
    elements: Array,
    scales: Array,
}

/// What a matrix in a scaled format consists of.
#[repr(C)]
pub struct ef_quantizer_info {
    /// Set it to `sizeof(ef_quantizer_info)`.
    pub struct_size: usize,
    pub element: ef_format,
    pub scale: ef_format,
    pub has_tensor_scale: bool,
    pub scale_rows: usize,
    pub scale_columns: usize,
    /// The bytes of all the elements.
    pub elements_size: usize,
    /// The bytes of all the scales.
    pub scales_size: usize,
}

unsafe impl Growable for ef_quantizer_info {}

/// One more scale for a whole tensor, as NVFP4 has. Checkpoints store it either way up.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ef_tensor_scale {
    pub value: f32,
    /// Whether a value is its element and scale over this, as in compressed-tensors, or times it, as in ModelOpt.
    pub divides: bool,
}

impl From<ef_tensor_scale> for TensorScale {
    fn from(scale: ef_tensor_scale) -> Self {
        if scale.divides { Self::Divisor(scale.value) } else { Self::Multiplier(scale.value) }
    }
}

/// One of a matrix's three arrays.
struct Array {
    name: &'static str,
    packing: Packing,
    count: usize,
    size: usize,
}

impl Array {
    fn new(name: &'static str, format: Format, layout: Layout, (rows, columns): (usize, usize)) -> Result<Self> {
        let (packing, count) = (layout.of(format), rows * columns);
        Ok(Self { name, packing, count, size: packing.byte_len(count)? })
    }

    fn region(&self, pointer: *const c_void, size: usize) -> Result<Region> {
        Region::new(pointer, size, self.size, self.name)
    }

    unsafe fn read<'a>(&self, region: Region) -> Result<PackedSlice<'a>> {
        Ok(PackedSlice::new(unsafe { region.read() }, self.packing, self.count)?)
    }

    unsafe fn write<'a>(&self, region: Region, others: &[Region]) -> Result<PackedSliceMut<'a>> {
        Ok(PackedSliceMut::new(unsafe { region.write(others) }?, self.packing, self.count)?)
    }
}

/// Makes a quantizer between `plain` and a scheme: `mxfp4`, `nvfp4` and so on, or the path of its file.
///
/// Options: `scale-rule=`, `round=`, and `layout=` for the elements, which are otherwise `packed`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_quantizer_new(
    plain: ef_format,
    scheme: *const c_char,
    rows: usize,
    columns: usize,
    options: *const c_char,
    quantizer: Option<&mut MaybeUninit<Box<ef_quantizer>>>,
) -> ef_status {
    guard(|| {
        let (rule, layout, round) =
            unsafe { read_options(options, |it| Ok((it.word("scale-rule")?, it.word("layout")?, it.word("round")?))) }?;
        let (plain, format) = (decode(plain, "plain")?, scaled_format(unsafe { string(scheme, "scheme") }?, rule)?);
        let scale_shape = format.scale_shape(rows, columns);
        required(quantizer, "quantizer")?.write(Box::new(ef_quantizer {
            // It comes first, since it checks that the counts do not overflow.
            quantizer: Quantizer::new(plain, format, rows, columns)?.with_rounding(round.unwrap_or_default()),
            format,
            scale_shape,
            values: Array::new("values", plain, Layout::Native, (rows, columns))?,
            elements: Array::new("elements", format.element(), layout.unwrap_or(Layout::Packed), (rows, columns))?,
            scales: Array::new("scales", format.scale(), Layout::Native, scale_shape)?,
        }));
        Ok(())
    })
}

/// Frees a quantizer.
#[unsafe(no_mangle)]
pub extern "C" fn ef_quantizer_free(quantizer: Option<Box<ef_quantizer>>) {
    drop(quantizer);
}

/// Describes the quantized matrix.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_quantizer_describe(
    quantizer: Option<&ef_quantizer>,
    info: *mut ef_quantizer_info,
) -> ef_status {
    guard(|| {
        let plan = required(quantizer, "quantizer")?;
        let described = ef_quantizer_info {
            struct_size: 0,
            element: encode(plan.format.element()),
            scale: encode(plan.format.scale()),
            has_tensor_scale: plan.format.has_tensor_scale(),
            scale_rows: plan.scale_shape.0,
            scale_columns: plan.scale_shape.1,
            elements_size: plan.elements.size,
            scales_size: plan.scales.size,
        };
        unsafe { write_growable(info, &described, "info") }
    })
}

/// Writes the elements and the scales of `values`.
///
/// `tensor_scale` may be null unless the scheme has one. If its value is 0, one is chosen and written there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_quantize(
    quantizer: Option<&ef_quantizer>,
    values: *const c_void,
    values_size: usize,
    elements: *mut c_void,
    elements_size: usize,
    scales: *mut c_void,
    scales_size: usize,
    tensor_scale: Option<&mut ef_tensor_scale>,
) -> ef_status {
    guard(|| {
        let plan = required(quantizer, "quantizer")?;
        if plan.format.has_tensor_scale() {
            required(tensor_scale.as_ref(), "tensor_scale")?;
        }
        let values = plan.values.region(values, values_size)?;
        let (elements, scales) =
            (plan.elements.region(elements, elements_size)?, plan.scales.region(scales, scales_size)?);
        let mut written =
            unsafe { (plan.elements.write(elements, &[values, scales])?, plan.scales.write(scales, &[values])?) };
        let quantizer = plan.with(tensor_scale.as_deref());
        let quantized = quantizer.quantize(&unsafe { plan.values.read(values) }?, &mut written.0, &mut written.1)?;
        if let (Some(output), Some(chosen @ (TensorScale::Divisor(value) | TensorScale::Multiplier(value)))) =
            (tensor_scale, quantized.tensor_scale())
        {
            *output = ef_tensor_scale { value, divides: matches!(chosen, TensorScale::Divisor(_)) };
        }
        Ok(())
    })
}

/// Writes the values of `elements` and `scales`. `tensor_scale` may be null unless the scheme has one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_dequantize(
    quantizer: Option<&ef_quantizer>,
    elements: *const c_void,
    elements_size: usize,
    scales: *const c_void,
    scales_size: usize,
    tensor_scale: Option<&ef_tensor_scale>,
    values: *mut c_void,
    values_size: usize,
) -> ef_status {
    guard(|| {
        let plan = required(quantizer, "quantizer")?;
        let (elements, scales) =
            (plan.elements.region(elements, elements_size)?, plan.scales.region(scales, scales_size)?);
        let mut values = unsafe { plan.values.write(plan.values.region(values, values_size)?, &[elements, scales]) }?;
        let (elements, scales) = unsafe { (plan.elements.read(elements)?, plan.scales.read(scales)?) };
        Ok(plan.with(tensor_scale).dequantize(&elements, &scales, &mut values)?)
    })
}

impl ef_quantizer {
    /// A tensor scale of 0 is one that was not given.
    fn with(&self, tensor_scale: Option<&ef_tensor_scale>) -> Quantizer {
        let given = tensor_scale.filter(|scale| scale.value.to_bits() != 0);
        given.map_or(self.quantizer, |&scale| self.quantizer.with_tensor_scale(scale.into()))
    }
}
