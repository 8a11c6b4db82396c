//! The polynomials of `src/math/estimate/curves.rs`, and the bound on their error.
//!
//! Each curve solves a differential equation, which gives its Taylor series at any point from its value and slope
//! there, and so its value and slope half a piece on. The series at a piece's centre is then economised to degree 6.
//! The arithmetic has 112 bits after the point, of which over 80 survive a walk: far more than the 71 that are kept.

use std::fmt::Write;

use crate::Result;

const POINT: u32 = 112;
const ONE: i128 = 1 << POINT;
const LN_2: i128 = 0xB172_17F7_D1CF_79AB_C9E3_B398_03F3;
const PI: i128 = 0x3_243F_6A88_85A3_08D3_1319_8A2E_0370;
const TWO_OVER_ROOT_PI: i128 = 0x1_20DD_7504_29B6_D11A_E3A9_14FE_D7FE;

/// The slowest series is one that rounding errors start in erfc near 32, whose terms fall as 2^n/n!.
const TERMS: usize = 40;
const DEGREE: usize = 6;
/// The unit of the coefficients that follow the first.
const UNIT: i128 = ONE >> 71;

/// Coefficients of the powers of s, where x = (`centre` + s)h, for some step h.
type Series = [i128; TERMS];

fn mul(a: i128, b: i128) -> i128 {
    let halves = |value: i128| (value >> (POINT / 2), value & ((1 << (POINT / 2)) - 1));
    let ((a_high, a_low), (b_high, b_low)) = (halves(a), halves(b));
    a_high * b_high + ((a_high * b_low + a_low * b_high) >> (POINT / 2))
}

/// A solution of p(x) y'' = q(x) y' + r y + t y y', by its value and slope at the point that a walk has reached.
#[derive(Clone, Copy)]
struct Solution {
    /// Integer coefficients, from the constant up.
    p: [i128; 3],
    q: [i128; 2],
    r: i128,
    /// An integer, which is zero for all but the hyperbolic tangent.
    t: i128,
    value: i128,
    slope: i128,
}

impl Solution {
    /// The series for h = 2^-`k`. In terms of s the equation is P y'' = Q y' + r y + t y y'/h, and each power of s gives
    /// a term.
    fn series(self, k: u32, centre: i128) -> Series {
        let Self { p: [p0, p1, p2], q: [q0, q1], r, t, value, slope } = self;
        let (p0, p1) = ((p0 << (2 * k)) + (p1 << k) * centre + p2 * centre * centre, (p1 << k) + 2 * p2 * centre);
        let q0 = (q0 << k) + q1 * centre;
        let mut a = [0; TERMS];
        (a[0], a[1]) = (value, slope >> k);
        for (i, n) in (0..TERMS - 2).zip(0..) {
            let right = (q0 - p1 * n) * (n + 1) * a[i + 1] + (q1 - p2 * (n - 1)) * n * a[i] + mul(r, a[i]);
            let product = || (0..=i).map(|j| mul(a[i - j], (a[j + 1] << k) * (j as i128 + 1))).sum::<i128>();
            a[i + 2] = (right + if t == 0 { 0 } else { t * product() }) / (p0 * (n + 2) * (n + 1));
        }
        a
    }

    /// Walks from x = `start` × 2^-`k` to `end` × 2^-`k`. Gives each odd centre on the way, rising, with its series.
    fn walk(&mut self, k: u32, start: i128, end: i128) -> Vec<(i128, Series)> {
        let (direction, mut pieces) = ((end - start).signum(), Vec::new());
        for centre in (0..(end - start).abs()).map(|step| start + direction * step) {
            let series = self.series(k, centre);
            let terms = || series.iter().zip(0_u32..).map(|(a, n)| (a * direction.pow(n), i128::from(n)));
            self.value = terms().map(|(term, _)| term).sum();
            self.slope = (terms().map(|(term, n)| n * term).sum::<i128>() * direction) << k;
            pieces.extend((centre % 2 != 0).then_some((centre, series)));
        }
        pieces.sort();
        pieces
    }

    /// The series of y/x from `low` × 2^-`k` to `high` × 2^-`k`, for a solution that is at x = 0, and zero there.
    fn over_x(self, k: u32, low: i128, high: i128) -> Vec<Series> {
        let divide = |(centre, series): (i128, Series)| {
            let mut last = 0;
            series.map(|a| {
                last = ((a << k) - last) / centre;
                last
            })
        };
        [low, high].into_iter().flat_map(|end| { self }.walk(k, 0, end)).map(divide).collect()
    }
}

/// 2^b e^(x²) erfc(x) for x from 2^b to 2^(b + 1), from 1 to 32. It walks down, since errors grow as e^(x²).
fn scaled_erfc() -> Vec<Series> {
    let mut solution = Solution { p: [1, 0, 0], q: [0, 2], r: 2 * ONE, t: 0, value: 0, slope: 0 };
    // The asymptotic series at 32: 1/(x√π) times the sum of 1 × 3 ⋯ (2n - 1)/(-2x²)^n.
    let mut term = TWO_OVER_ROOT_PI / 64;
    for odd in (1..2 * TERMS as i128).step_by(2) {
        solution.value += term;
        solution.slope -= term * odd / 32;
        term = -term * odd / 2048;
    }
    let mut pieces = Vec::new();
    for binade in (0..5).rev() {
        let scaled = solution.walk(9 - binade, 1024, 512).into_iter().map(|(_, series)| series.map(|a| a << binade));
        pieces.splice(..0, scaled);
    }
    pieces
}

/// The Rust source of a piece, if it is within 2^-`accuracy` of the series for |s| ≤ 1.
fn piece(mut series: Series, accuracy: u32) -> Result<String> {
    // Chebyshev's T_n/2^(n - 1) starts with s^n, and never exceeds 2^(1 - n). These are those of degree 8 and 7.
    const CHEBYSHEV: [&[i128]; 2] = [&[1, 0, -32, 0, 160, 0, -256, 0, 128], &[0, -7, 0, 56, 0, -112, 0, 64]];
    let mut error: i128 = series[DEGREE + 3..].iter().map(|a| a.abs()).sum();
    for polynomial in CHEBYSHEV {
        let degree = polynomial.len() - 1;
        let multiple = series[degree] / polynomial[degree];
        series.iter_mut().zip(polynomial).for_each(|(a, factor)| *a -= multiple * factor);
        error += multiple.abs();
    }
    // The evaluator adds 2.5 units, as it shows. The narrow one is allowed 25 bits less, and leaves out two terms.
    let (wide, narrow) = (error + 5 * UNIT / 2, series[DEGREE - 1].abs() + series[DEGREE].abs() + (ONE >> 60));
    let spread: i128 = series[1..=DEGREE].iter().map(|a| a.abs()).sum();
    if wide > ONE >> accuracy || narrow > ONE >> (accuracy - 25) || 2 * spread >= UNIT << 63 {
        return Err("a piece of a curve is too inaccurate or too steep".into());
    }
    // The evaluator's variable is s/2.
    let slopes: Vec<i128> = (1..=DEGREE).map(|n| ((series[n] << n) + UNIT / 2).div_euclid(UNIT)).collect();
    Ok(format!("Piece({:#X}, {slopes:?}),\n", (series[0] as u128) << (127 - POINT)))
}

pub fn tables() -> Result<String> {
    let line = Solution { p: [1, 0, 0], q: [0, 0], r: 0, t: 0, value: 0, slope: ONE };
    let plain = |mut solution: Solution| solution.walk(9, 0, 512).into_iter().map(|(_, series)| series).collect();
    let log1p = Solution { p: [1, 1, 0], q: [-1, 0], ..line };
    let curves = [
        ("EXP2", 69, plain(Solution { r: mul(LN_2, LN_2), value: ONE / 2, slope: LN_2 / 2, ..line })),
        ("EXPM1", 69, Solution { q: [1, 0], ..line }.over_x(9, -256, 256)),
        ("LOG", 69, plain(Solution { value: ONE / 2, ..log1p })),
        ("LOG1P", 69, log1p.over_x(9, -32, 32)),
        ("SINE", 69, Solution { r: -mul(PI, PI) / 4, slope: PI / 4, ..line }.over_x(9, 0, 512)),
        ("ASIN", 69, Solution { p: [1, 0, -1], q: [0, 1], ..line }.over_x(10, 0, 512)),
        ("ATAN", 69, Solution { p: [1, 0, 1], q: [0, -2], ..line }.over_x(9, 0, 2048)),
        ("TANH", 69, Solution { t: -2, ..line }.over_x(9, 0, 2048)),
        ("ERF", 69, Solution { q: [0, -2], slope: TWO_OVER_ROOT_PI, ..line }.over_x(9, 0, 512)),
        ("ERFC", 68, scaled_erfc()),
    ];
    let mut source = String::new();
    for (name, accuracy, pieces) in curves {
        let rows: Result<String> = pieces.iter().map(|&series| piece(series, accuracy)).collect();
        let rows = rows.map_err(|error| format!("{name}: {error}"))?;
        writeln!(source, "pub(super) static {name}: [Piece; {}] = [\n{rows}];", pieces.len())?;
    }
    Ok(source)
}
