//! Folding: one operation on a compiler's own buffers, or a whole program.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use everyfloat::unstable::fold::{
    FloatControls, constant_over, fold_under, into_whole_bytes, read_attributes, with_body,
};
use everyfloat::{Attributes, Candidate, Dimension, Folder, Signedness, Type};

use crate::buffer::ef_buffer;
use crate::format::{decode, ef_format};
use crate::options::{Options, number, read_options};
use crate::pointer::{self, Growable, Room, array, give, optional_string, read_growable, required, string};
use crate::status::ef_status::{self, EF_MISMATCH, EF_SYNTAX};
use crate::status::{Result, failure, guard, located};
use crate::value::ef_flags;

/// A set of the `EF_TYPE_` constants.
pub type ef_type_traits = u32;

/// The integers are signed, as `si8` is. Without this or `EF_TYPE_UNSIGNED` they are signless, as `i8` is.
pub const EF_TYPE_SIGNED: ef_type_traits = 1;
/// The integers are unsigned, as `ui8` is.
pub const EF_TYPE_UNSIGNED: ef_type_traits = 2;
/// The numbers are of the type `index`, which has 64 bits in a constant.
pub const EF_TYPE_INDEX: ef_type_traits = 4;
/// Each element is two numbers: a real and an imaginary part.
pub const EF_TYPE_COMPLEX: ef_type_traits = 8;
/// It is a vector of elements.
pub const EF_TYPE_VECTOR: ef_type_traits = 16;
/// It is a tensor of elements.
pub const EF_TYPE_TENSOR: ef_type_traits = 32;

/// The type of a constant. Set the fields that apply, and leave the others zero.
#[repr(C)]
pub struct ef_type {
    /// Set it to `sizeof(ef_type)`.
    pub struct_size: usize,
    /// The format, if the numbers are floats.
    pub format: ef_format,
    /// The width, if they are integers.
    pub integer_bits: u32,
    pub traits: ef_type_traits,
    /// The `rank` extents of a vector or a tensor.
    pub shape: *const u64,
    pub rank: usize,
    /// Bit n is set if extent n of a vector is scalable.
    pub scalable: u64,
}

// SAFETY: it starts with its size, ends with a field of 8 bytes, and has only numbers and a raw pointer.
unsafe impl Growable for ef_type {}

/// A constant that the caller owns: every element in row-major order, or one for a splat or a scalar.
///
/// Each number has whole little-endian bytes, right-aligned, as in MLIR's raw buffers. An `i1` has a byte too.
#[repr(C)]
pub struct ef_constant {
    pub r#type: *const ef_type,
    pub data: *const c_void,
    pub size: usize,
}

unsafe fn read_type(pointer: *const ef_type) -> Result<Type> {
    // SAFETY: the caller passes a struct of the size that it states, or null.
    let ef_type { format, integer_bits, traits, shape, rank, scalable, .. } =
        unsafe { read_growable(pointer, "its type") }?;
    let contradictory = || failure(EF_MISMATCH, "the fields of its type contradict each other");
    let number = match (format, integer_bits, traits & !(EF_TYPE_COMPLEX | EF_TYPE_VECTOR | EF_TYPE_TENSOR)) {
        (1.., 0, 0) => Type::float(decode(format, "its format")?),
        (0, 1.., 0) => Type::integer(integer_bits, Signedness::Signless)?,
        (0, 1.., EF_TYPE_SIGNED) => Type::integer(integer_bits, Signedness::Signed)?,
        (0, 1.., EF_TYPE_UNSIGNED) => Type::integer(integer_bits, Signedness::Unsigned)?,
        (0, 0, EF_TYPE_INDEX) => Type::index(),
        (0, 0, _) => return Err(failure(EF_MISMATCH, "its type has neither a format nor integer_bits")),
        _ => return Err(contradictory()),
    };
    let element = if traits & EF_TYPE_COMPLEX != 0 { Type::complex(number)? } else { number };
    let dimension = |(place, &extent): (usize, &u64)| match place < 64 && scalable >> place & 1 != 0 {
        true => Dimension::Scalable(extent),
        false => Dimension::Fixed(extent),
    };
    // SAFETY: the caller says that `shape` has `rank` extents, which are copied into the type.
    let shape = unsafe { array(shape, rank, "its shape") }?.iter().enumerate().map(dimension);
    match traits & (EF_TYPE_VECTOR | EF_TYPE_TENSOR) {
        0 if rank == 0 => Ok(element),
        EF_TYPE_VECTOR => Ok(Type::vector(shape, element)?),
        EF_TYPE_TENSOR => Ok(Type::tensor(shape, element)?),
        _ => Err(contradictory()),
    }
}

/// The attributes that `options` gives, in place of those of `base`.
fn attribute_options(options: &mut Options, base: Attributes) -> Result<Attributes> {
    let precision = |text: &str| {
        let (exponent, mantissa) = text.split_once(',').ok_or_else(|| failure(EF_SYNTAX, "write it as in 5,10"))?;
        Ok((number(exponent)?, number(mantissa)?))
    };
    let it = options.word("round")?.into_iter().fold(base, Attributes::with_rounding);
    let it = options.word("overflow")?.into_iter().fold(it, Attributes::with_overflow);
    let it = options.word("subnormals")?.into_iter().fold(it, Attributes::with_subnormals);
    let it = options.word("predicate")?.into_iter().fold(it, Attributes::with_predicate);
    let it = options.numbers("dimensions")?.map_or(it, |dimensions| it.with_dimensions(&dimensions));
    let it =
        options.value("precision", precision)?.map_or(it, |(exponent, mantissa)| it.with_precision(exponent, mantissa));
    let it = options.value("body", |name| Ok(with_body(it, name)))?.unwrap_or(it);
    let it = if options.switch("total-order")? { it.with_total_order(true) } else { it };
    let it = if options.switch("nnan")? { it.with_no_nans(true) } else { it };
    Ok(if options.switch("ninf")? { it.with_no_infinities(true) } else { it })
}

fn execution_modes(list: &str) -> Result<FloatControls> {
    list.split_terminator(',').try_fold(FloatControls::default(), |controls, mode| {
        let (name, width) =
            mode.split_once(':').ok_or_else(|| failure(EF_SYNTAX, "write each as in RoundingModeRTZ:32"))?;
        Ok(controls.with_mode(name, number(width)?))
    })
}

/// Whether `ef_fold` knows an operation by its name in MLIR, such as `math.exp`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_fold_knows(operation: *const c_char) -> bool {
    let mut knows = false;
    // SAFETY: the caller passes a string, or null.
    guard(|| unsafe { string(operation, "operation") }.map(|name| knows = Folder::new().knows(name)));
    knows
}

/// Folds one operation on constants. Each of `results` gets a buffer in the layout of an `ef_constant`.
///
/// Any status but `EF_OK` means that the operation must stay. `flags` may be null, and so may `attributes`, which is
/// the operation's dictionary as MLIR prints it. Options say the same without MLIR's syntax, and take precedence:
/// `round=`, `overflow=`, `subnormals=`, `predicate=`, `dimensions=N,...`, `precision=EXPONENT,MANTISSA`,
/// `total-order`, `nnan` and `ninf`. `body=` names the one operation in a reduction. The others are `exact`,
/// `max-elements=`, and `execution-modes=NAME:WIDTH,...` for SPIR-V.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_fold(
    operation: *const c_char,
    attributes: *const c_char,
    options: *const c_char,
    operands: *const ef_constant,
    operand_count: usize,
    result_types: *const *const ef_type,
    results: *mut *mut ef_buffer,
    result_count: usize,
    flags: Option<&mut MaybeUninit<ef_flags>>,
) -> ef_status {
    guard(|| {
        // SAFETY: the caller passes strings and room for `result_count` pointers, or null.
        let (operation, results, attributes) = unsafe {
            let operation = string(operation, "operation")?;
            (operation, Room::new(results, result_count, "results")?, optional_string(attributes, "attributes")?)
        };
        let attributes = read_attributes(attributes)?;
        let read = |options: &mut Options| -> Result<_> {
            let controls = options.value("execution-modes", execution_modes)?.unwrap_or_default();
            Ok((folder(options)?, controls, attribute_options(options, attributes)?))
        };
        // SAFETY: the caller passes a string, or null.
        let (folder, controls, attributes) = unsafe { read_options(options, read) }?;

        // SAFETY: the caller passes arrays of these lengths, whose elements point to types and to data of the sizes that
        // they state. The data only passes for static: each constant is dropped in this call, and the results own their bytes.
        let (operands, types) = unsafe {
            let constant = |it: &ef_constant| -> Result<_> {
                Ok(constant_over(read_type(it.r#type)?, array(it.data.cast(), it.size, "its data")?)?)
            };
            let operands = each(array(operands, operand_count, "operands")?, "operand", constant)?;
            (operands, each(array(result_types, result_count, "result_types")?, "result", |&of| read_type(of))?)
        };

        let folded = fold_under(folder, controls, operation, attributes, &operands, &types)?;
        results.fill(folded.value.into_iter().map(|value| Box::into_raw(ef_buffer::of_bytes(into_whole_bytes(value)))));
        give(flags, folded.flags.bits().into());
        Ok(())
    })
}

/// Reads each of `items`. An error says which one it concerns.
fn each<T, U>(items: &[T], noun: &str, read: impl Fn(&T) -> Result<U>) -> Result<Vec<U>> {
    let numbered = |(index, item)| read(item).map_err(|failure| failure.within(format!("{noun} {index}")));
    items.iter().enumerate().map(numbered).collect()
}

fn folder(options: &mut Options) -> Result<Folder> {
    let folder = Folder::new().with_exact(options.switch("exact")?);
    Ok(options.value("max-elements", number)?.map_or(folder, |count| folder.with_max_elements(count)))
}

fn program_folder(options: &mut Options) -> Result<Folder> {
    Ok(folder(options)?.with_prune(options.switch("prune")?))
}

fn count_folded(candidates: &[Candidate]) -> usize {
    candidates.iter().filter(|candidate| candidate.outcome().is_ok()).count()
}

/// Folds a file of MLIR, as `everyfloat fold` does. Options: `exact`, `prune` and `max-elements=`.
///
/// Unless `count` is null, it gets the number of operations that were folded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_fold_text(
    text: *const c_char,
    text_size: usize,
    options: *const c_char,
    count: Option<&mut MaybeUninit<usize>>,
    folded: Option<&mut MaybeUninit<Box<ef_buffer>>>,
) -> ef_status {
    guard(|| {
        // SAFETY: the caller passes `text_size` bytes and a string, or null.
        let (text, folder) =
            unsafe { (pointer::text(text, text_size, "text")?, read_options(options, program_folder)?) };
        let output = required(folded, "folded")?;
        let folded = folder.fold_text(text).map_err(|error| located(error, text))?;
        if count.is_some() {
            give(count, count_folded(folded.candidates()));
        }
        output.write(ef_buffer::of_text(folded.into_text()));
        Ok(())
    })
}

/// As `ef_fold_text`, for a binary SPIR-V module.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_fold_spirv(
    binary: *const c_void,
    binary_size: usize,
    options: *const c_char,
    count: Option<&mut MaybeUninit<usize>>,
    folded: Option<&mut MaybeUninit<Box<ef_buffer>>>,
) -> ef_status {
    guard(|| {
        // SAFETY: the caller passes `binary_size` bytes and a string, or null.
        let (binary, folder) =
            unsafe { (array(binary.cast(), binary_size, "binary")?, read_options(options, program_folder)?) };
        let output = required(folded, "folded")?;
        let folded = folder.fold_spirv(binary)?;
        if count.is_some() {
            give(count, count_folded(folded.candidates()));
        }
        output.write(ef_buffer::of_bytes(folded.into_bytes()));
        Ok(())
    })
}
