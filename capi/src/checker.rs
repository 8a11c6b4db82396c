//! Test vectors, and a checker that is fed one answer at a time.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard, PoisonError};

use everyfloat::Flags;
use everyfloat::Message;
use everyfloat::conform::{Answer, Case, Checker, Report, Scoreboard};
use everyfloat::unstable::counted;
use everyfloat::unstable::request::{OperationOptions, flags_named, named, scaled_format};

use crate::buffer::ef_buffer;
use crate::format::{decode, decode_optional, ef_format};
use crate::options::{Options, read_options};
use crate::pointer::{Room, give, read_unaligned, required, string};
use crate::status::ef_status::{self, EF_END, EF_MISMATCH, EF_NO_VALUE, EF_SHORT_BUFFER, EF_WRONG_ANSWER};
use crate::status::{Result, failure, guard, spelling};
use crate::value::{ef_code, ef_flags};

/// In place of the flags of an answer that has none, so that they are not checked.
pub const EF_NO_FLAGS: ef_flags = 256;

/// An operation as it was meant to work, its test cases, and the answers so far. Free it with `ef_checker_free`.
///
/// It works on bare codes: a complex number is two, and an integer has only its own bits. They need no alignment.
pub struct ef_checker {
    intended: Checker,
    cases: Mutex<Box<dyn Iterator<Item = Case> + Send>>,
    scoreboard: Mutex<Scoreboard>,
}

/// A panic has already been reported by its own call.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// SystemVerilog's vectors are aligned only to 32 bits.
unsafe fn read_codes(codes: *const ef_code, count: usize, name: &str) -> Result<Vec<u128>> {
    // SAFETY: this function has the contract of `read_unaligned`.
    Ok(unsafe { read_unaligned(codes, count, name) }?.into_iter().map(u128::from).collect())
}

/// Room for `count` codes, in an array that holds `capacity`.
unsafe fn room(codes: *mut ef_code, capacity: usize, count: usize, name: &str) -> Result<Room<ef_code>> {
    if capacity < count {
        let message = format!("{name} needs {}, but holds {capacity}", counted(count as u64, "code"));
        return Err(failure(EF_SHORT_BUFFER, message));
    }
    // SAFETY: `count` is within the capacity, which the contract makes writable.
    unsafe { Room::new(codes, count, name) }
}

/// Makes a checker of `operation` on operands in `source`.
///
/// `addend` is the format of the last operand of `fma`, `dot` or `sum`, and `target` that of the results. Each may be
/// 0, for the format before it. Options: a context's, which say what was intended; `terms=`, which `dot` and `sum`
/// need; `count=`, `seed=` and `hard` for the cases; and `exact-nan` or `any-nan`, without which any quiet NaN matches
/// any NaN, unless a profile or a matrix unit fixes them. The command `check` has the others: `ulps=`, `relative=`,
/// `ignore-flags=`, `random-bits=`, `second=`, `scale=`, `block=`, and for the operation `quantize`, `scheme=`,
/// `scale-rule=` and `tensor-divisor=`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_checker_new(
    operation: *const c_char,
    source: ef_format,
    addend: ef_format,
    target: ef_format,
    options: *const c_char,
    checker: Option<&mut MaybeUninit<Box<ef_checker>>>,
) -> ef_status {
    guard(|| {
        // SAFETY: the caller passes a string, or null.
        let operation = unsafe { string(operation, "operation") }?;
        let (addend, to) =
            (decode_optional(addend, "addend")?.map(named), decode_optional(target, "target")?.map(named));
        let source = named(decode(source, "source")?);
        let intended = |options: &mut Options| -> Result<_> {
            let ((rounding, unit), bits) = (options.scalar_rounding()?, options.number("bits")?);
            let (rule, divisor) = (options.word("scale-rule")?, options.real("tensor-divisor")?.unwrap_or(1.0) as f32);
            let scheme = options.value("scheme", |name| Ok((scaled_format(name, rule)?, divisor)))?;
            let checker = OperationOptions {
                addend,
                to,
                bits,
                unit,
                terms: options.number("terms")?,
                second: options.word("second")?,
                scale: options.word("scale")?,
                block: options.number("block")?,
                random_bits: options.number("random-bits")?,
                ..OperationOptions::new(operation, source, scheme)?
            }
            .checker(rounding)?;
            let checker = options.real("ulps")?.map_or(Ok(checker), |ulps| checker.with_ulps(ulps))?;
            let checker = options.real("relative")?.map_or(Ok(checker), |bound| checker.with_relative(bound))?;
            let ignored = options.value("ignore-flags", |names| Ok(flags_named(names)?))?;
            let checker = checker.with_ignored_flags(ignored.unwrap_or_default());
            let checker = options.number("count")?.map_or(checker, |count| checker.with_count(count));
            let checker = options.number("seed")?.map_or(checker, |seed| checker.with_seed(seed));
            let checker = checker.with_any_nan(options.switch("any-nan")?).with_exact_nan(options.switch("exact-nan")?);
            Ok(checker.with_hard(options.switch("hard")?))
        };
        // SAFETY: the caller passes a string, or null.
        let intended = unsafe { read_options(options, intended) }?;
        required(checker, "checker")?.write(Box::new(ef_checker {
            intended,
            cases: Mutex::new(Box::new(intended.cases())),
            scoreboard: Mutex::new(Scoreboard::new(intended)?),
        }));
        Ok(())
    })
}

/// Frees a checker.
#[unsafe(no_mangle)]
pub extern "C" fn ef_checker_free(checker: Option<Box<ef_checker>>) {
    drop(checker);
}

/// Gives how many codes a case's operands and its results take. Either pointer may be null.
#[unsafe(no_mangle)]
pub extern "C" fn ef_checker_counts(
    checker: Option<&ef_checker>,
    operand_count: Option<&mut MaybeUninit<usize>>,
    result_count: Option<&mut MaybeUninit<usize>>,
) -> ef_status {
    guard(|| {
        let intended = required(checker, "checker")?.intended;
        give(operand_count, intended.operand_formats().len());
        give(result_count, intended.result_formats().len());
        Ok(())
    })
}

/// Gives the operands of the next test case, in the order of `everyfloat vectors`. After the last, it is `EF_END`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_checker_next(
    checker: Option<&ef_checker>,
    operands: *mut ef_code,
    operand_capacity: usize,
) -> ef_status {
    guard(|| {
        let checker = required(checker, "checker")?;
        // SAFETY: the caller passes room for so many codes, or null.
        let room = unsafe { room(operands, operand_capacity, checker.intended.operand_formats().len(), "operands") }?;
        let case = lock(&checker.cases).next().ok_or_else(|| failure(EF_END, "there are no more cases"))?;
        room.fill(case.operands().iter().map(|&code| code.into()));
        Ok(())
    })
}

/// Gives the right answer for any operands, and counts nothing. `flags` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_checker_expected(
    checker: Option<&ef_checker>,
    operands: *const ef_code,
    operand_count: usize,
    results: *mut ef_code,
    result_capacity: usize,
    flags: Option<&mut MaybeUninit<ef_flags>>,
) -> ef_status {
    guard(|| {
        // SAFETY: the caller passes so many codes, or null.
        let operands = unsafe { read_codes(operands, operand_count, "operands") }?;
        let case = required(checker, "checker")?.intended.expected(&operands)?;
        if case.results().is_empty() {
            return Err(failure(EF_NO_VALUE, format!("the operation has no value for {}", case.inputs_only())));
        }
        // SAFETY: the caller passes room for so many codes, or null.
        let room = unsafe { room(results, result_capacity, case.results().len(), "results") }?;
        room.fill(case.results().iter().map(|&code| code.into()));
        give(flags, case.flags().unwrap_or_default().bits().into());
        Ok(())
    })
}

/// Checks and counts your answer for any operands. If it is wrong, the status is `EF_WRONG_ANSWER`.
///
/// `flags` may be `EF_NO_FLAGS`. Where the operation has no value, the right answer has no results.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_checker_add(
    checker: Option<&ef_checker>,
    operands: *const ef_code,
    operand_count: usize,
    results: *const ef_code,
    result_count: usize,
    flags: ef_flags,
) -> ef_status {
    guard(|| {
        // SAFETY: the caller passes arrays of these lengths, or null.
        let (operands, results) = unsafe {
            (read_codes(operands, operand_count, "operands")?, read_codes(results, result_count, "results")?)
        };
        let raised = u8::try_from(flags).ok().and_then(Flags::from_bits);
        if raised.is_none() && flags != EF_NO_FLAGS {
            return Err(failure(EF_MISMATCH, format!("flags is {flags:#X}, which is not a set of the five flags")));
        }
        let answer = raised.map_or(results[..].into(), |flags| (&results[..], flags).into());
        add(required(checker, "checker")?, &operands, answer)
    })
}

/// Counts an answer with a simulator's `x` or `z` in its results or its flags. The status is `EF_WRONG_ANSWER`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_checker_add_unknown(
    checker: Option<&ef_checker>,
    operands: *const ef_code,
    operand_count: usize,
) -> ef_status {
    guard(|| {
        // SAFETY: the caller passes so many codes, or null.
        let operands = unsafe { read_codes(operands, operand_count, "operands") }?;
        add(required(checker, "checker")?, &operands, Answer::unknown())
    })
}

fn add(checker: &ef_checker, operands: &[u128], answer: Answer) -> Result {
    let mut scoreboard = lock(&checker.scoreboard);
    let is_right = scoreboard.add(operands, answer)?;
    if is_right { Ok(()) } else { Err(failure(EF_WRONG_ANSWER, scoreboard.last_mismatch().unwrap_or_default())) }
}

/// Reports on the answers so far: how many there are, how many are wrong, and in words what fault explains them.
///
/// Any output may be null. Having no answers is an error, so that a test which ran nothing cannot pass. So is
/// having only right ones that stop partway through the cases, or that repeat a few inputs over and over.
#[unsafe(no_mangle)]
pub extern "C" fn ef_checker_report(
    checker: Option<&ef_checker>,
    cases: Option<&mut MaybeUninit<u64>>,
    mismatches: Option<&mut MaybeUninit<u64>>,
    text: Option<&mut MaybeUninit<Box<ef_buffer>>>,
) -> ef_status {
    guard(|| {
        // Diagnosis can take seconds, in which other threads go on adding.
        let so_far = lock(&required(checker, "checker")?.scoreboard).clone();
        give_report(&so_far.report()?, cases, mismatches, text)
    })
}

/// Fills `output` with a result for each of the `count` elements of `input`. Both are aligned, and in the native layout.
pub type ef_array_function =
    Option<unsafe extern "C" fn(input: *const c_void, output: *mut c_void, count: usize, data: *mut c_void)>;

/// Tests a function on arrays, for an operation that takes one number to another, and reports as `ef_checker_report` does.
///
/// `data` is passed on to it. With the option `count=4294967296` it gets every input of 32 bits, at the speed of `ef_map`.
/// Flags are not checked, and the checker's own answers so far play no part.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_checker_run(
    checker: Option<&ef_checker>,
    function: ef_array_function,
    data: *mut c_void,
    cases: Option<&mut MaybeUninit<u64>>,
    mismatches: Option<&mut MaybeUninit<u64>>,
    text: Option<&mut MaybeUninit<Box<ef_buffer>>>,
) -> ef_status {
    guard(|| {
        let (intended, function) = (required(checker, "checker")?.intended, required(function, "function")?);
        let size = intended.operand_bits().sum::<u32>().div_ceil(8).next_power_of_two() as usize;
        let report = intended.check_bytes(|input, output| {
            // SAFETY: the arrays have so many elements, which is all that the caller's function may touch.
            unsafe { function(input.as_ptr().cast(), output.as_mut_ptr().cast(), input.len() / size, data) };
            Result::Ok(())
        })?;
        give_report(&report, cases, mismatches, text)
    })
}

fn give_report(
    report: &Report,
    cases: Option<&mut MaybeUninit<u64>>,
    mismatches: Option<&mut MaybeUninit<u64>>,
    text: Option<&mut MaybeUninit<Box<ef_buffer>>>,
) -> Result {
    if let ([warning, ..], 0) = (&report.warnings()[..], report.mismatches()) {
        return Err(failure(EF_MISMATCH, warning));
    }
    give(cases, report.cases());
    give(mismatches, report.mismatches());
    give(text, ef_buffer::of_text(Message::from(report).spell(spelling)));
    Ok(())
}
