//! Times the Rust contenders for `casts.py`, which sends one case a line and reads one answer a line.
//!
//! A case is `FILE FROM TO LEN [OPTION...]`, where the file holds `f32` values and an option is a
//! rounding mode, an overflow policy, a subnormal option, `stochastic` or `counting`. The answer is
//! pairs of a name and its best nanoseconds per element.

use std::error::Error;
use std::time::{Duration, Instant};
use std::{fs, io};

use everyfloat::{Cast, Context, Format, Layout};
use everyfloat_benches::data::Buffer;
use everyfloat_benches::{IN_CACHE, Routine, mover, ours, peers};

fn main() -> Result<(), Box<dyn Error>> {
    for line in io::stdin().lines() {
        let line = line?;
        let [file, from, to, len, options @ ..] = &line.split('\t').collect::<Vec<_>>()[..] else {
            return Err(format!("not a case: {line}").into());
        };
        let values: Vec<f32> = fs::read(file)?.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        let (from, to, len): (Format, Format, usize) = (from.parse()?, to.parse()?, len.parse()?);
        let mut context = Context::new(to);
        for option in options {
            context = option.parse().map_or(context, |it| context.with_rounding(it));
            context = option.parse().map_or(context, |it| context.with_overflow(it));
            context = option.parse().map_or(context, |it| context.with_subnormals(it));
        }
        let cast = Cast::new(from, context);
        let cast = if options.contains(&"stochastic") { cast.with_stochastic(0) } else { cast };

        let mut contenders = Vec::new();
        for (layout, name, mover) in [(Layout::Native, "everyfloat", "move"), (Layout::Packed, "packed", "move-packed")]
        {
            let strides = [from, to].map(|format| layout.of(format).stride());
            if layout == Layout::Packed && strides == [from, to].map(|format| Layout::Native.of(format).stride()) {
                continue;
            }
            let mut routines = vec![(name, ours(cast.clone(), layout, len, options.contains(&"counting")))];
            if len > IN_CACHE && !strides.contains(&Format::TF32.bits()) {
                routines.push((mover, mover::routine(strides[0], strides[1])));
            } else if layout == Layout::Native && options.is_empty() {
                routines.extend(peers::routines(from, to));
            }
            let (input, output) = (Buffer::of(&values, from, layout, len), Buffer::new(to, layout, len));
            contenders.push(Contenders { input, output, routines });
        }
        println!("{}", race(&mut contenders, len).join(" "));
    }
    Ok(())
}

/// Routines that share their buffers.
struct Contenders {
    input: Buffer,
    output: Buffer,
    routines: Vec<(&'static str, Routine)>,
}

/// Takes turns, so that a noisy moment cannot favour one routine, and keeps each one's best call.
fn race(contenders: &mut [Contenders], len: usize) -> Vec<String> {
    const TURN: Duration = Duration::from_micros(500);
    let names: Vec<&str> = contenders.iter().flat_map(|it| &it.routines).map(|(name, _)| *name).collect();
    let mut best = vec![Duration::MAX; names.len()];
    for _ in 0..if len > IN_CACHE { 5 } else { 15 } {
        let mut best = best.iter_mut();
        for Contenders { input, output, routines } in contenders.iter_mut() {
            for ((_, routine), best) in routines.iter().zip(&mut best) {
                let turn = Instant::now();
                while turn.elapsed() < TURN {
                    let call = Instant::now();
                    routine(input, output);
                    *best = call.elapsed().min(*best);
                }
            }
        }
    }
    names.iter().zip(best).map(|(name, best)| format!("{name} {:.4}", best.as_secs_f64() * 1e9 / len as f64)).collect()
}
