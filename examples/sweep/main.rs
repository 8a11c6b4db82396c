//! Casts all 2^32 `f32` codes and compares every result with the tests' exact reference, or does the like for functions.
//!
//! ```text
//! cargo run --release --example sweep -- [--round MODE] [--overflow POLICY] [--level LEVEL]
//!                                        [--flushing-thread] [FORMAT | FUNCTION]...
//! ```
//!
//! With no argument it takes every built-in format of up to 19 bits. A function, such as `exp`, goes from `f32` to `f32`
//! on every vector level, unless some are named. It exits with 1 on a mismatch.
//!
//! The reference is too slow to ask 2^32 times, and need not be. Rounding is monotonic, so inputs
//! of one sign and class that lie between two with the same result have that result too. Bisection
//! finds these runs, and every output of the cast is compared with its run's code.

mod functions;
#[path = "../../tests/reference/mod.rs"]
mod reference;

use std::error::Error;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use everyfloat::{Cast, Element, Format, Operation, VectorLevel};
use reference::{Model, Settings, while_flushing_subnormals};

/// Inputs in one call of the cast: few enough to stay in the first-level cache.
const BLOCK: u32 = 1 << 12;
/// Inputs that a thread takes at a time.
const SHARE: u32 = 1 << 24;
/// Where zero, the finite numbers, infinity, the signalling NaNs and the quiet NaNs start.
const CLASSES: [u32; 5] = [0, 1, 0x7F80_0000, 0x7F80_0001, 0x7FC0_0000];

/// The inputs after the previous run, up to `last`, all give `code`.
#[derive(Clone, Copy)]
struct Run {
    last: u32,
    code: u32,
}

/// The runs that cover a share, which has one sign.
fn runs(settings: &Settings, first: u32) -> Vec<Run> {
    let ask = |last: u32| Run { last, code: settings.convert(Format::F32, last.into()).code as u32 };
    let last = first + (SHARE - 1);
    let inner_starts =
        CLASSES.map(|start| start | first & 1 << 31).into_iter().filter(|&start| first < start && start <= last);
    // A stack of known results, with the lowest input on top. No two neighbours span a class.
    let mut pending: Vec<_> = inner_starts.flat_map(|start| [start - 1, start]).chain([last]).rev().map(ask).collect();
    let mut runs = vec![ask(first)];
    while let Some(&next) = pending.last() {
        let current = runs.last_mut().unwrap();
        if next.code == current.code {
            *current = next;
            pending.pop();
        } else if next.last == current.last + 1 {
            runs.extend(pending.pop());
        } else {
            pending.push(ask(current.last.midpoint(next.last)));
        }
    }
    runs
}

#[derive(Default)]
struct Tally {
    compared: u64,
    mismatches: u64,
}

/// Checks one share, and prints a thread's first mismatch. `T` holds a code in the native layout.
fn check_share<T>(cast: &Cast, settings: &Settings, first: u32, tally: &mut Tally)
where
    T: Element + Copy + Default + Eq + Into<u32> + TryFrom<u32>,
{
    let format = settings.format;
    let shift = Model::of(format).native_shift();
    let mut runs = runs(settings, first).into_iter().peekable();
    let (mut input, mut output) = ([0.0_f32; BLOCK as usize], [T::default(); BLOCK as usize]);
    for start in (first..=first + (SHARE - 1)).step_by(BLOCK as usize) {
        input.iter_mut().zip(0..BLOCK).for_each(|(value, index)| *value = f32::from_bits(start | index));
        cast.run(&input[..], &mut output[..]).expect("the slices match the formats");
        let mut done = 0;
        while done < BLOCK {
            let run = *runs.peek().expect("the runs cover the share");
            let end = (run.last - start).min(BLOCK - 1) + 1;
            let expected = T::try_from(run.code << shift).ok().expect("the type holds the code");
            let results = &output[done as usize..end as usize];
            // Without an early exit, the comparison is vectorised.
            if results.iter().fold(false, |differs, &result| differs | (result != expected)) {
                for (&result, index) in results.iter().zip(done..).filter(|(result, _)| **result != expected) {
                    if tally.mismatches == 0 {
                        println!("{format}: {:08X} gave {:X}, not {:X}", start + index, result.into(), expected.into());
                    }
                    tally.mismatches += 1;
                }
            }
            tally.compared += results.len() as u64;
            runs.next_if(|run| run.last - start < BLOCK);
            done = end;
        }
    }
}

fn sweep(settings: &Settings, level: VectorLevel, flushing: bool) -> Tally {
    let next_share = AtomicU32::new(0);
    let work = || {
        let cast = Cast::new(Format::F32, settings.context()).with_level(level);
        let mut tally = Tally::default();
        while let Some(first) = next_share.fetch_add(1, Ordering::Relaxed).checked_mul(SHARE) {
            match settings.format.bits() {
                ..=8 => check_share::<u8>(&cast, settings, first, &mut tally),
                9..=16 => check_share::<u16>(&cast, settings, first, &mut tally),
                _ => check_share::<u32>(&cast, settings, first, &mut tally),
            }
        }
        tally
    };
    let thread =
        || if flushing { while_flushing_subnormals(work).expect("only x86-64 and AArch64 can flush") } else { work() };
    std::thread::scope(|scope| {
        let count = std::thread::available_parallelism().map_or(1, usize::from);
        let threads: Vec<_> = (0..count).map(|_| scope.spawn(thread)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).fold(Tally::default(), |sum, tally| Tally {
            compared: sum.compared + tally.compared,
            mismatches: sum.mismatches + tally.mismatches,
        })
    })
}

/// Whether every result matched.
fn run() -> Result<bool, Box<dyn Error>> {
    let mut settings = Settings::new(Format::F32);
    let (mut levels, mut operations) = (Vec::new(), Vec::<Operation>::new());
    let (mut formats, mut flushing) = (Vec::<Format>::new(), false);
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        let mut value = || arguments.next().ok_or_else(|| format!("{argument} needs a value"));
        match argument.as_str() {
            "--round" => settings.round = value()?.parse()?,
            "--overflow" => settings.overflow = value()?.parse()?,
            "--level" => levels.push(value()?.parse()?),
            "--flushing-thread" => flushing = true,
            option if option.starts_with('-') => {
                return Err("the options are --round, --overflow, --level and --flushing-thread".into());
            }
            name => match name.parse() {
                Ok(operation) => operations.push(operation),
                Err(_) => formats.push(name.parse()?),
            },
        }
    }
    let level = levels.last().copied();
    if levels.is_empty() {
        levels.extend(VectorLevel::available().skip(1));
    }
    let level = level.unwrap_or_else(VectorLevel::best);
    if let Some(level) = levels.iter().find(|&&level| !VectorLevel::available().any(|it| it == level)) {
        return Err(format!("this processor lacks {level}").into());
    }
    if let Some(format) = formats.iter().find(|format| format.bits() > 32) {
        return Err(format!("{format} is wider than 32 bits").into());
    }
    if formats.is_empty() && operations.is_empty() {
        formats.extend(Format::ALL.iter().filter(|format| format.bits() <= 19));
    }

    println!("round {}, overflow {}, level {level}, flushing thread: {flushing}", settings.round, settings.overflow);
    let mut matched = true;
    for format in formats {
        let start = Instant::now();
        let Tally { compared, mismatches } = sweep(&Settings { format, ..settings }, level, flushing);
        println!("{format:<14} {compared} inputs, {mismatches} mismatches, {:.1?}", start.elapsed());
        matched &= compared == 1 << 32 && mismatches == 0;
    }
    for operation in operations {
        let start = Instant::now();
        let (compared, mismatches) = functions::sweep(operation, settings.context(), &levels)?;
        println!(
            "{operation:<14} {compared} inputs on {levels:?}, {mismatches} blocks differ, {:.1?}",
            start.elapsed()
        );
        matched &= compared == 1 << 32 && mismatches == 0;
    }
    Ok(matched)
}

fn main() -> ExitCode {
    match run() {
        Ok(matched) => ExitCode::from(u8::from(!matched)),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
