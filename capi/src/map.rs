//! Any operation of the table, on arrays.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::{Arc, PoisonError};

use everyfloat::unstable::request;
use everyfloat::{Format, Layout, Map, Operand, Operation, PackedSlice, PackedSliceMut, Packing, ScalarKind};

use crate::context::ef_context;
use crate::format::{self, ef_format};
use crate::operation::{self, describe, ef_operation};
use crate::pointer::{Region, array, give, optional_string, required};
use crate::status::ef_status::{self, EF_MISMATCH};
use crate::status::{Result, failure, guard};
use crate::value::ef_flags;

/// An operand of `ef_map`.
#[repr(C)]
pub struct ef_input {
    /// The elements. A complex one is its real part and then its imaginary part.
    pub data: *const c_void,
    /// The bytes at `data`.
    pub size: usize,
    /// The format of floats, or 0 for integers.
    pub format: ef_format,
    /// `native`, `bytes` or `packed`. Null is `native`.
    pub layout: *const c_char,
    /// The width of integers, up to 128, or 0 for floats.
    pub bits: u32,
    /// Whether there is one element, which stands for all.
    pub repeats: bool,
}

/// A result of `ef_map`. Floats are in the context's format.
#[repr(C)]
pub struct ef_output {
    /// Where the elements go. Padding is written as zero, also above a negative integer.
    pub data: *mut c_void,
    /// The bytes at `data`.
    pub size: usize,
    /// `native`, `bytes` or `packed`. Null is `native`.
    pub layout: *const c_char,
    /// The width of integers or truth values, up to 128, or 0 for floats.
    pub bits: u32,
}

/// The packing of `count` elements of `kind`, and the codes in them.
unsafe fn codes(
    kind: ScalarKind,
    format: Option<Format>,
    bits: u32,
    layout: *const c_char,
    count: usize,
) -> Result<(Packing, usize)> {
    let layout = match unsafe { optional_string(layout, "layout") }? {
        "" => Layout::Native,
        name => name.parse()?,
    };
    match (kind, format, bits) {
        (ScalarKind::Float, Some(format), 0) => Ok((layout.of(format), count)),
        (ScalarKind::Complex, Some(format), 0) => Ok((layout.of(format), count.saturating_mul(2))),
        (ScalarKind::Float | ScalarKind::Complex, ..) => {
            Err(failure(EF_MISMATCH, "an array of floats has a format, and no bits"))
        }
        (_, None, 1..) => Ok((layout.of_width(bits)?, count)),
        _ => Err(failure(EF_MISMATCH, "an array of integers or truth values has bits, and no format")),
    }
}

/// The context's last map if it is the same, since that has its kernels and its table of results.
fn planned(context: &ef_context, operation: Operation, formats: &[Format]) -> Result<Arc<Map>> {
    let mut last = context.last_map.lock().unwrap_or_else(PoisonError::into_inner);
    match last.as_ref().filter(|map| map.operation() == operation && map.formats() == formats) {
        Some(map) => Ok(map.clone()),
        None => Ok(last.insert(Arc::new(request::map(operation, formats, context.without_unit()?)?)).clone()),
    }
}

/// Computes an operation on each of `count` elements as `ef_apply` would, on this thread and on vector kernels.
///
/// `flags` gets those that any element raised, and may be null. The buffers need no alignment, and an output must
/// overlap no other. An integer result has the width of its output, whatever the context's `bits=`. Where `ilogb` has no
/// value it gives `INT32_MAX` for an infinity, and else `INT32_MIN`. The context keeps its last plan, so a repeated
/// call is quickest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_map(
    context: Option<&ef_context>,
    operation: ef_operation,
    count: usize,
    inputs: *const ef_input,
    input_count: usize,
    outputs: *const ef_output,
    output_count: usize,
    flags: Option<&mut MaybeUninit<ef_flags>>,
) -> ef_status {
    guard(|| {
        let (context, operation) = (required(context, "context")?, operation::decode(operation)?);
        if (input_count, output_count) != (operation.arity(), operation.results().len()) {
            let signature = describe(operation);
            return Err(failure(
                EF_MISMATCH,
                format!("{operation} is {signature}, not {input_count} -> {output_count} arrays"),
            ));
        }
        let (mut regions, mut formats, mut operands, mut results) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (input, &kind) in unsafe { array(inputs, input_count, "inputs") }?.iter().zip(operation.operands()) {
            let format = (input.format != 0).then(|| format::decode(input.format, "an input's format")).transpose()?;
            let (packing, len) =
                unsafe { codes(kind, format, input.bits, input.layout, if input.repeats { 1 } else { count }) }?;
            let region = Region::new(input.data, input.size, packing.byte_len(len)?, "an input")?;
            operands.push(Operand::from(PackedSlice::new(unsafe { region.read() }, packing, len)?));
            regions.push(region);
            formats.extend(format);
        }
        for (output, &kind) in unsafe { array(outputs, output_count, "outputs") }?.iter().zip(operation.results()) {
            let format = matches!(kind, ScalarKind::Float | ScalarKind::Complex).then(|| context.context.format());
            let (packing, len) = unsafe { codes(kind, format, output.bits, output.layout, count) }?;
            let region = Region::new(output.data, output.size, packing.byte_len(len)?, "an output")?;
            results.push(PackedSliceMut::new(unsafe { region.write(&regions) }?, packing, len)?);
            regions.push(region);
        }
        let mut map = planned(context, operation, &formats)?;
        if let Some((seed, index)) = context.draw(count) {
            map = Map::clone(&map).with_stochastic(seed)?.with_offset(index).into();
        }
        let raised = match &mut results[..] {
            [first, second] => map.run(&operands, (first, second))?,
            only => map.run(&operands, &mut only[0])?,
        };
        give(flags, raised.bits().into());
        Ok(())
    })
}
