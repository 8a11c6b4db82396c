//! Typed floats and text beside half, float8 and Rust's own floats, and the scalar operations in each mode and profile.
//!
//! Every contender runs the same loop over a slice of normally distributed values. It prints a table in Markdown.

use std::fmt::{Display, Write};
use std::hint::black_box;
use std::str::FromStr;
use std::time::Instant;

use everyfloat::{BF16, Cast, Context, F8E4M3FN, F16, Float, Format, Function, Operation, Profile, Round};
use everyfloat_benches::data::normal;
use float8::F8E4M3;
use half::{bf16, f16};

/// Enough values that the branch predictor cannot learn them.
const LEN: usize = 1 << 15;

/// The median nanoseconds of each for one value. They take turns.
fn medians<const N: usize>(mut contenders: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut times = [[0.0; 15]; N];
    for round in 0..15 {
        for (contender, times) in contenders.iter_mut().zip(&mut times) {
            let start = Instant::now();
            contender();
            times[round] = start.elapsed().as_secs_f64() * 1e9 / LEN as f64;
        }
    }
    times.map(|mut times| *times.select_nth_unstable_by(7, f64::total_cmp).1)
}

fn race(job: &str, target: f64, mut ours: impl FnMut(), mut theirs: impl FnMut()) {
    let [ours, theirs] = medians([&mut ours, &mut theirs]);
    println!(
        "| {job} | {ours:.2} | {:.2}{} | {target} |",
        theirs / ours,
        if theirs / ours < target { " **missed**" } else { "" }
    );
}

fn each<A: Copy, R: Default + Clone>(values: &[A], apply: impl Fn(A, A) -> R) -> impl FnMut() {
    let mut results = vec![R::default(); LEN];
    move || {
        let values = black_box(values);
        results.iter_mut().zip(values.iter().zip(&values[1..])).for_each(|(result, (&a, &b))| *result = apply(a, b));
        black_box(&mut results);
    }
}

fn printing(values: &[impl Display]) -> impl FnMut() {
    let mut text = String::new();
    move || {
        text.clear();
        values.iter().for_each(|value| write!(text, "{value}").unwrap());
    }
}

fn parsing<T>(texts: &[String], parse: impl Fn(&str) -> Option<T>) -> impl FnMut() {
    move || texts.iter().for_each(|text| _ = black_box(parse(text).unwrap()))
}

macro_rules! typed {
    ($ours:ident, $theirs:ident, $target:literal) => {{
        let (singles, name) = (normal(LEN + 1), stringify!($ours));
        let ours = Vec::from_iter(singles.iter().copied().map($ours::from_f32));
        let theirs = Vec::from_iter(singles.iter().copied().map($theirs::from_f32));
        let job = |what: &str| format!("`{name}`: {what}");
        race(
            &job("from `f32`"),
            $target,
            each(&singles, |a, _| $ours::from_f32(a)),
            each(&singles, |a, _| $theirs::from_f32(a)),
        );
        race(&job("to `f32`"), $target, each(&ours, |a, _| a.to_f32()), each(&theirs, |a, _| a.to_f32()));
        race(&job("`+`"), $target, each(&ours, |a, b| a + b), each(&theirs, |a, b| a + b));
        race(&job("`*`"), $target, each(&ours, |a, b| a * b), each(&theirs, |a, b| a * b));
        race(&job("`/`"), $target, each(&ours, |a, b| a / b), each(&theirs, |a, b| a / b));
        race(&job("`<`"), 0.8, each(&ours, |a, b| a < b), each(&theirs, |a, b| a < b));
        race(
            &job("sorting"),
            0.8,
            || black_box(ours.clone()).sort_unstable_by($ours::total_cmp),
            || black_box(theirs.clone()).sort_unstable_by($theirs::total_cmp),
        );
        race(&job("printing"), 1.0, printing(&ours), printing(&theirs));
        let texts = Vec::from_iter(singles.iter().map(f32::to_string));
        race(
            &job("parsing"),
            0.8,
            parsing(&texts, |it| $ours::from_str(it).ok()),
            parsing(&texts, |it| $theirs::from_str(it).ok()),
        );
    }};
}

/// For each of some operations, the slowest mode or profile beside the default context.
fn options() {
    println!("\n| operation in f32 | ns | the slowest mode or profile | its ns |\n| --- | --- | --- | --- |");
    let (plain, values) = (Context::new(Format::F32), normal(LEN + 1));
    let modes = Round::ALL.iter().map(|&mode| (mode.name(), plain.with_rounding(mode)));
    let profiles = Profile::ALL.iter().filter(|it| it.has_arithmetic());
    let contexts =
        Vec::from_iter(modes.chain(profiles.filter_map(|&it| Some((it.name(), Context::like(it, Format::F32).ok()?)))));
    for operation in [
        Operation::Convert,
        Operation::Add,
        Operation::Mul,
        Operation::Div,
        Operation::Fma,
        Operation::Sqrt,
        Operation::Exp,
    ] {
        let time = |context: Context| {
            let apply = |a: f32, b: f32| match black_box(operation.function()) {
                Function::Unary(f) if operation == Operation::Convert => f(context, (f64::from(a) / 3.0).into()),
                Function::Unary(f) => f(context, a.abs().into()),
                Function::Binary(f) => f(context, a.into(), b.into()),
                Function::Ternary(f) => f(context, a.into(), b.into(), a.into()),
                _ => unreachable!("none of these has another signature"),
            };
            medians([&mut each(&values, |a, b| apply(a, b).value.to_bits() as u32)])[0]
        };
        let (name, slowest) =
            contexts.iter().map(|&(name, it)| (name, time(it))).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        println!("| `{operation}` | {:.1} | `{name}` | {slowest:.1} |", time(plain));
    }
}

fn main() {
    println!("| job | ns | the peer's time over ours | target |\n| --- | --- | --- | --- |");
    typed!(BF16, bf16, 0.8);
    typed!(F16, f16, 2.0);
    typed!(F8E4M3FN, F8E4M3, 4.0);
    let (singles, double) = (normal(LEN), Context::new(Format::F64));
    let doubles = Vec::from_iter(singles.iter().map(|&it| f64::from(it) / 3.0));
    race(
        "`f64`: printing",
        1.0,
        printing(&Vec::from_iter(doubles.iter().copied().map(Float::from))),
        printing(&doubles),
    );
    let texts = Vec::from_iter(doubles.iter().map(f64::to_string));
    race(
        "`f64`: parsing",
        0.7,
        parsing(&texts, |it| double.parse(it).ok()),
        parsing(&texts, |it| f64::from_str(it).ok()),
    );
    let blocks = singles.as_chunks::<32>().0;
    let ours = |block: &[f32; 32]| {
        let mut codes = [0_u8; 32];
        Cast::new(black_box(Format::F32), black_box(Format::F8E4M3FN)).run(block, &mut codes).unwrap();
        black_box(codes);
    };
    race(
        "a new `Cast` for 32 values",
        1.0,
        || blocks.iter().for_each(ours),
        || blocks.iter().for_each(|it| _ = black_box(it.map(F8E4M3::from_f32))),
    );
    options();
}
