//! A cast as source code, or as steps.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use everyfloat::emit::{Program, Value};

use crate::buffer::ef_buffer;
use crate::format::{decode, ef_format};
use crate::options::{Options, read_options};
use crate::pointer::{required, string};
use crate::status::{Result, ef_status, guard};

/// Where an operand of a step comes from.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum ef_origin {
    /// The step has no such operand.
    EF_ORIGIN_NONE,
    /// The code to convert, extended with zeros to a word.
    EF_ORIGIN_CODE,
    /// The random bits, extended likewise.
    EF_ORIGIN_RANDOM,
    /// The number is the operand.
    EF_ORIGIN_CONSTANT,
    /// The number is the index of an earlier step.
    EF_ORIGIN_STEP,
}

/// One operation on unsigned words, or on truth values.
#[repr(C)]
pub struct ef_step {
    /// `add`, `sub`, `and`, `or`, `xor`, `shift-left`, `shift-right`, `min`, `max`, `equal`, `less`, `not`, `select` or
    /// `leading-zeros`. The last step is `result`, whose one operand is the result.
    pub operation: [c_char; 16],
    /// The width of what it gives: 1 for a truth value, and else that of every word, which is 32 or 64.
    pub bits: u32,
    pub origins: [ef_origin; 3],
    pub numbers: [u64; 3],
}

impl ef_step {
    fn new(operation: &str, bits: u32, operands: &[Value]) -> Self {
        let operands = [0, 1, 2].map(|index| match operands.get(index) {
            None => (ef_origin::EF_ORIGIN_NONE, 0),
            Some(Value::Code) => (ef_origin::EF_ORIGIN_CODE, 0),
            Some(Value::Random) => (ef_origin::EF_ORIGIN_RANDOM, 0),
            Some(&Value::Constant(word)) => (ef_origin::EF_ORIGIN_CONSTANT, word),
            Some(&Value::Step(index)) => (ef_origin::EF_ORIGIN_STEP, index as u64),
        });
        let operation = std::array::from_fn(|index| operation.as_bytes().get(index).map_or(0, |&byte| byte as c_char));
        Self { operation, bits, origins: operands.map(|it| it.0), numbers: operands.map(|it| it.1) }
    }
}

unsafe fn program(source: ef_format, target: ef_format, options: *const c_char) -> Result<Program> {
    let (source, target) = (decode(source, "source")?, decode(target, "target")?);
    let read = |options: &mut Options| -> Result<_> {
        let rounding = options.rounding()?;
        Ok(rounding.program(source, rounding.context(target)?, options.number("random-bits")?)?)
    };
    // SAFETY: this function has the contract of `read_options`.
    unsafe { read_options(options, read) }
}

/// Gives the source of a function that casts, in the language `c`, `mlir`, `triton` or `systemverilog`.
///
/// Options: a context's, but for `bits=`; and `round=stochastic`, with `random-bits=` (24 by default) as a second operand.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_emit(
    source: ef_format,
    target: ef_format,
    options: *const c_char,
    language: *const c_char,
    name: *const c_char,
    text: Option<&mut MaybeUninit<Box<ef_buffer>>>,
) -> ef_status {
    guard(|| {
        // SAFETY: the caller passes strings, or null.
        let (program, language, name) =
            unsafe { (program(source, target, options)?, string(language, "language")?, string(name, "name")?) };
        required(text, "text")?.write(ef_buffer::of_text(program.print(language.parse()?, name)?));
        Ok(())
    })
}

/// Gives the same program as a buffer that holds an array of `ef_step`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_emit_steps(
    source: ef_format,
    target: ef_format,
    options: *const c_char,
    steps: Option<&mut MaybeUninit<Box<ef_buffer>>>,
) -> ef_status {
    guard(|| {
        // SAFETY: the caller passes a string, or null.
        let program = unsafe { program(source, target, options) }?;
        let width = |is_truth| if is_truth { 1 } else { program.word_bits() };
        let all =
            program.steps().iter().map(|it| ef_step::new(it.operator().name(), width(it.is_truth()), it.operands()));
        let all = Vec::from_iter(all.chain([ef_step::new("result", width(false), &[program.result()])]));
        // SAFETY: a step has no padding, so all of its bytes are initialised.
        let bytes = unsafe { std::slice::from_raw_parts(all.as_ptr().cast(), size_of_val(&all[..])) };
        required(steps, "steps")?.write(ef_buffer::of_bytes(bytes.to_vec()));
        Ok(())
    })
}
