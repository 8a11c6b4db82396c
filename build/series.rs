//! The polynomials of `src/map/functions`, as straight-line code.
//!
//! Each function is interpolated at Chebyshev's nodes, in pairs of doubles, which have over 100 bits. The expansion is cut
//! where the dropped terms, each at most its coefficient, come to less than the tolerance.

use std::fmt::Write;
use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::Result;

/// The relative errors allowed for in one double and in a pair are 2^-these. Half is for the cut, and half for roundings.
const ACCURACY: [i32; 2] = [41, 69];

const NODES: usize = 48;
const PI: Pair = Pair(std::f64::consts::PI, 1.224_646_799_147_353_2e-16);
const LN_2: Pair = Pair(std::f64::consts::LN_2, 2.319_046_813_846_299_6e-17);
const TWO_OVER_ROOT_PI: Pair = Pair(std::f64::consts::FRAC_2_SQRT_PI, 1.533_545_961_316_588e-17);

/// The sum of two doubles, of which the second is the smaller.
#[derive(Clone, Copy)]
struct Pair(f64, f64);

fn of(value: f64) -> Pair {
    Pair(value, 0.0)
}

fn two_sum(a: f64, b: f64) -> Pair {
    let (sum, from_b) = (a + b, a + b - a);
    Pair(sum, (a - (sum - from_b)) + (b - from_b))
}

impl Add for Pair {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let Self(sum, error) = two_sum(self.0, other.0);
        two_sum(sum, error + self.1 + other.1)
    }
}

impl Neg for Pair {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0, -self.1)
    }
}

impl Sub for Pair {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Pair {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let product = self.0 * other.0;
        two_sum(product, self.0.mul_add(other.0, -product) + self.0 * other.1 + self.1 * other.0)
    }
}

impl Div for Pair {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let first = self.0 / other.0;
        two_sum(first, (self - other * of(first)).0 / other.0)
    }
}

/// The sum of a series, from its first term and the ratio of term n to the one before.
fn sum(first: Pair, ratio: impl Fn(f64) -> Pair) -> Pair {
    let terms = (1..120).scan(first, |term, n| {
        *term = *term * ratio(n.into());
        Some(*term)
    });
    terms.fold(first, Add::add)
}

/// erf(x)/x, where u is x².
fn erf_over_x(u: Pair) -> Pair {
    sum(TWO_OVER_ROOT_PI, |n| -u * of(2.0 * n - 1.0) / of(n * (2.0 * n + 1.0)))
}

/// (x + 4) e^(x²) erfc(x), where t is 1 - 8/(x + 4).
fn scaled_erfc(t: Pair) -> Pair {
    let x = of(8.0) / (of(1.0) - t) - of(4.0);
    let scaled = match x.0 {
        ..1.5 => sum(of(1.0), |n| x * x / of(n)) * (of(1.0) - x * erf_over_x(x * x)),
        _ => TWO_OVER_ROOT_PI / of(2.0) / (1..800).rev().fold(x, |rest, n| x + of(f64::from(n) / 2.0) / rest),
    };
    scaled * (x + of(4.0))
}

/// The coefficients, from the constant up, of a polynomial that is within `tolerance` of `function`'s least value on an
/// interval, and that least value.
fn polynomial(function: fn(Pair) -> Pair, [low, high]: [f64; 2], tolerance: f64) -> Result<(Vec<Pair>, f64)> {
    let (centre, radius) = ((of(high) + of(low)) / of(2.0), (of(high) - of(low)) / of(2.0));
    let (mut weights, mut least) = ([of(0.0); NODES], f64::INFINITY);
    for node in 0..NODES {
        let angle = PI * of(node as f64 + 0.5) / of(NODES as f64);
        let place = sum(of(1.0), |n| -angle * angle / of(2.0 * n * (2.0 * n - 1.0)));
        let (value, mut pair) = (function(centre + radius * place), [place, of(1.0)]);
        least = least.min(value.0.abs());
        for weight in &mut weights {
            *weight = *weight + value * pair[1] / of(NODES as f64 / 2.0);
            pair = [pair[1], of(2.0) * place * pair[1] - pair[0]];
        }
    }
    weights[0] = weights[0] / of(2.0);
    let is_enough = |&len: &usize| weights[len..].iter().map(|it| it.0.abs()).sum::<f64>() < tolerance * least;
    let len = (2..NODES - 8).find(is_enough).ok_or("a series converges too slowly")?;
    // Chebyshev's polynomials, in powers of the function's own variable.
    let times_place = |terms: &[Pair]| {
        let lower = |power: usize| power.checked_sub(1).map_or(of(0.0), |it| terms[it]);
        Vec::from_iter((0..len).map(|power| (lower(power) - terms[power] * centre) / radius))
    };
    let (mut total, mut current) =
        (vec![of(0.0); len], Vec::from_iter((0..len).map(|power| of(f64::from(power == 0)))));
    let mut before = times_place(&current);
    for &weight in &weights[..len] {
        total.iter_mut().zip(&current).for_each(|(total, &term)| *total = *total + weight * term);
        let next =
            Vec::from_iter(times_place(&current).into_iter().zip(&before).map(|(it, &before)| it * of(2.0) - before));
        (before, current) = (current, next);
    }
    Ok((total, least))
}

/// An expression in the doubles `x` and `square`. Taking the terms in pairs halves the chain of dependent steps.
fn in_doubles(terms: &[Pair]) -> String {
    let pair = |terms: &[Pair]| match terms {
        [constant, slope] => format!("Self::mad(x, {:?}, {:?})", slope.0, constant.0),
        _ => format!("{:?}", terms[0].0),
    };
    terms
        .chunks(2)
        .map(pair)
        .rev()
        .reduce(|higher, pair| format!("Self::mad({higher}, square, {pair})"))
        .unwrap_or_default()
}

/// The first lines of the method for a series.
fn opening(name: &str) -> String {
    format!(
        "#[inline(always)]\npub fn {name}_series(self) -> Self {{\nlet (x, square) = (self.high, self.high * self.high);\n"
    )
}

pub fn functions() -> Result<String> {
    type Row = (&'static str, fn(Pair) -> Pair, [f64; 2]);
    let rows: [Row; 6] = [
        ("exp2", |f| sum(LN_2, |n| f * LN_2 / of(n + 1.0)), [-0.501, 0.501]),
        ("atanh", |u| sum(of(2.0), |n| u * of(2.0 * n - 1.0) / of(2.0 * n + 1.0)), [0.0, 0.0295]),
        ("sine", |u| sum(PI, |n| -u * PI * PI / of(2.0 * n * (2.0 * n + 1.0))), [0.0, 0.2503]),
        ("atan", |u| sum(of(1.0), |n| -u * of(2.0 * n - 1.0) / of(2.0 * n + 1.0)), [0.0, 0.1716]),
        ("erf", erf_over_x, [0.0, 0.25]),
        ("erfc", scaled_erfc, [-0.778, 0.751]),
    ];
    let mut source = String::from("impl<const PAIR: bool, const FUSED: bool> Number<PAIR, FUSED> {\n");
    for (name, function, range) in rows {
        let [single, pair] = ACCURACY.map(|bits| 2_f64.powi(-bits - 1));
        let (short, (long, least)) = (polynomial(function, range, single)?.0, polynomial(function, range, pair)?);
        let reach = range[1].max(-range[0]);
        let size = |from: usize| (from..long.len()).map(|power| long[power].0.abs() * reach.powi(power as i32));
        // The later terms are added in doubles, as long as the roundings of all of them stay within the tolerance.
        let error = |from: usize| {
            size(from).zip(from..).map(|(size, power)| size * (power + 3) as f64).sum::<f64>() * f64::EPSILON / 2.0
        };
        let head = (1..long.len()).find(|&from| error(from) < pair * least).ok_or("a series has no small terms")?;
        let mut steps = format!("Self::of({})", in_doubles(&long[head..]));
        for (power, Pair(high, low)) in long[..head].iter().enumerate().rev() {
            let leads = size(power + 1).sum::<f64>() < high.abs() * reach.powi(power as i32);
            write!(steps, ".horner::<{leads}>(self, [{high:?}, {low:?}])")?;
        }
        source += &opening(name);
        writeln!(source, "if PAIR {{ {steps}.normalised() }} else {{ Self::of({}) }}\n}}", in_doubles(&short))?;
    }
    let whole = polynomial(|t| erf_over_x((t + of(1.0)) * of(8.0)), [-1.0, 1.0], 2_f64.powi(-ACCURACY[0] - 1))?.0;
    writeln!(source, "{}Self::of({})\n}}", opening("whole_erf"), in_doubles(&whole))?;
    Ok(source + "}\n")
}
