//! The exact `Matmul`, on every vector level and on threads.

use everyfloat::{Context, ErrorKind, Format, Matmul, Matrix, Profile, Unit, VectorLevel};
use proptest::prelude::*;
use proptest::sample::select;

use crate::data::{KINDS, Product, assert_gives};
use crate::model::{exact_dot, published};
use crate::reference::cases::{self, Random, check};
use crate::reference::{Settings, Value};

fn check_exact(product: &Product, settings: Settings) {
    let dot = |(factors, c): (Vec<[u128; 2]>, Option<u128>)| {
        let values =
            |&[a, b]: &[u128; 2]| [settings.operand(product.a.format, a), settings.operand(product.b.format, b)];
        let c = c.zip(product.c.as_ref()).map_or(Value::dyadic(0, 0), |(code, c)| settings.operand(c.format, code));
        exact_dot(settings, &Vec::from_iter(factors.iter().map(values)), &c)
    };
    let expected = Vec::from_iter(product.sums().map(dot));
    let (codes, flags) =
        (Vec::from_iter(expected.iter().map(|it| it.code)), expected.iter().fold(0, |all, it| all | it.flags));
    assert_gives(&Matmul::new(settings.context()), product.matrices(), settings.format, &codes, flags);
}

#[test]
fn any_formats_and_options_match_the_reference() {
    let usual = || select(&[Format::F64, Format::F32, Format::BF16, Format::F16, Format::F8E4M3FN]);
    let format = move || prop_oneof![3 => usual(), 3 => cases::format(32), 1 => cases::format(128)];
    let shape = [0..8_usize, 0..20_usize, 0..19_usize];
    let cases = ([format(), format(), format()], cases::settings(format()), shape, 0..KINDS, any::<u64>());
    check(1200, cases, |(formats, settings, shape, kind, seed)| {
        check_exact(&Product::new(formats, shape, kind, &mut Random::new(seed)), settings);
    });
}

#[test]
fn results_that_span_several_tasks() {
    let random = &mut Random::new(1);
    check_exact(&Product::new([Format::BF16; 3], [101, 3, 261], 1, random), Settings::new(Format::F6E3M2FN));
    let (rule, product) =
        (published()[0].1[0], Product::new([Format::F16, Format::F16, Format::F32], [50, 3, 131], 1, random));
    let codes = Vec::from_iter(product.sums().map(|(factors, c)| rule.dot([Format::F16; 2], &factors, c.unwrap_or(0))));
    assert_gives(&Matmul::like(Unit::ADA_MMA, Format::F32), product.matrices(), Format::F32, &codes, 0);
}

#[test]
fn more_tasks_than_run_at_once() {
    let a = Vec::from_iter((0..25_000_u16).map(f32::from));
    let codes = Vec::from_iter(a.iter().map(|it| u128::from((it * 3.0).to_bits())));
    let factors =
        [Matrix::new(Format::F32, &a, a.len(), 1).unwrap(), Matrix::new(Format::F32, &[3.0_f32], 1, 1).unwrap()];
    assert_gives(&Matmul::new(Format::F32), (factors, None), Format::F32, &codes, 0);
}

/// The kernel's digits get narrower as the lines get longer, and positive terms make its sums as large as they can be.
#[test]
fn long_lines_of_one_sign() {
    let random = &mut Random::new(2);
    for len in [1, 2, 3, 127, 128, 129, 512, 513, 2048, 2049] {
        for format in [Format::F64, Format::F32] {
            check_exact(&Product::new([format; 3], [2, len, 2], 7, random), Settings::new(Format::F128));
        }
    }
}

#[test]
fn bad_operands_are_refused_and_nothing_is_written() {
    let values = [1.0_f32; 6];
    let matrix = |rows, columns| Matrix::new(Format::F32, &values[..rows * columns], rows, columns).unwrap();
    let half = Matrix::new(Format::F16, &[0x3C00_u16; 4], 2, 2).unwrap();
    let (exact, unit) = (Matmul::new(Format::F32), Matmul::like(Unit::VOLTA_MMA, Format::F32));
    let library = Matmul::new(Context::like(Profile::TORCH_2_16, Format::F32).unwrap());
    for (matmul, a, b, c, cause) in [
        (&exact, matrix(2, 3), matrix(2, 2), None, "cannot multiply 2 by 3 and 2 by 2"),
        (&exact, half, half, Some(matrix(1, 4)), "the product is 2 by 2, but the addend is 1 by 4"),
        (&exact, matrix(3, 2), half, None, "there must be 3 by 2 results, but the buffer has 4"),
        (&unit, half, matrix(2, 2), None, "volta-mma has no products of f16 and f32 into f32: it takes f16 into f32"),
        (&unit, half, half, Some(half), "its addend and its result in one format"),
        (&library, half, half, None, "a library's profile has casts alone"),
    ] {
        let mut output = [7.0_f32; 4];
        let error = matmul.run(a, b, c, &mut output).unwrap_err();
        assert!(error.to_string().contains(cause) && output == [7.0; 4], "{error}");
    }
    for (rows, columns) in [(2, 2), (usize::MAX, 2)] {
        assert_eq!(Matrix::new(Format::F32, &values, rows, columns).unwrap_err().kind(), ErrorKind::Mismatch);
    }
    for &level in VectorLevel::ALL {
        let result = exact.clone().with_level(level).run(half, half, None, &mut [0.0_f32; 4]);
        assert_eq!(result.is_ok(), VectorLevel::available().any(|it| it == level), "{level}");
    }
}

/// Long rows take several tiles, and rows that lie side by side take a lane each.
#[test]
fn the_sum_and_the_dot_product_of_each_row() {
    use everyfloat::{Layout, PackedVec, Workers};

    use crate::data::Table;
    let random = &mut Random::new(3);
    for round in 0..160 {
        let format = random.pick(&[Format::F64, Format::F32, Format::BF16, Format::F16, Format::F6E2M3FN]);
        let [rows, len] = random.pick(&[[1, 4500], [3, 271], [37, 40], [18, 9], [5, 17]]);
        let [a, b] = [round % KINDS, 0].map(|kind| Table::new(format, [rows, len], kind, 0, random));
        let (settings, has_factors) = (Settings::new(format), round % 3 > 0);
        let expected = Vec::from_iter((0..rows).map(|row| {
            let factor = |table: &Table, index| settings.operand(format, table.code(row, index));
            let second = |index| if has_factors { factor(&b, index) } else { Value::dyadic(1, 0) };
            exact_dot(settings, &Vec::from_iter((0..len).map(|it| [factor(&a, it), second(it)])), &Value::dyadic(0, 0))
        }));
        for level in VectorLevel::available() {
            let (matmul, mut output) =
                (Matmul::new(format).with_level(level), PackedVec::zeroed(Layout::Packed.of(format), rows).unwrap());
            let flags = matmul
                .run_rows(a.matrix(), has_factors.then(|| b.matrix()), None, &mut output, Workers::SERIAL)
                .unwrap();
            assert!(output.as_slice().iter().eq(expected.iter().map(|it| it.code)), "round {round} on {level}");
            assert_eq!(flags.bits(), expected.iter().fold(0, |all, it| all | it.flags), "round {round} on {level}");
        }
    }
}

/// The last terms of some rows bring their sums to a value or a tie, or just beside one, where an estimate cannot decide.
#[test]
fn sums_near_where_rounding_changes() {
    use everyfloat::{Float, Layout, PackedVec, Round, Workers};

    let random = &mut Random::new(4);
    for round in 0..48 {
        let (format, is_transposed) = ([Format::F32, Format::F64][round % 2], round % 4 > 1);
        let (own, wide) = (Context::new(format), Context::new(Format::F128));
        let [rows, len] = if round < 4 { [5, 70_000] } else { random.pick(&[[1, 2500], [530, 20], [40, 140]]) };
        let settings =
            Settings { round: random.pick(Round::ALL), ..Settings::new(random.pick(&[format, Format::F16])) };
        let finer = Context::new(Format::builder(11, settings.format.precision() + 1).build());
        let mut row = |_| {
            let mut term = || own.convert((random.bits(53) as f64 / 2_f64.powi(53) - 0.5).into()).value;
            let mut terms = Vec::from_iter((0..len).map(|_| term()));
            if random.below(3) == 0 {
                let sum = terms[3..].iter().fold(Float::from(0.0_f32), |sum, &it| wide.add(sum, it).value);
                let gap = wide.sub(finer.convert(sum).value, sum).value;
                terms[0] = own.convert(gap).value;
                terms[1] = own.sub(gap, terms[0]).value;
                terms[2] = own.convert(random.pick(&[0.0, 1e-12, -1e-20, 1e-36]).into()).value;
            }
            terms
        };
        let terms = Vec::from_iter((0..rows).map(&mut row));
        let expected = Vec::from_iter(terms.iter().map(|row| {
            let products = row.iter().map(|it| [settings.operand(format, it.to_bits()), Value::dyadic(1, 0)]);
            exact_dot(settings, &Vec::from_iter(products), &Value::dyadic(0, 0))
        }));
        let at = |index: usize| {
            if is_transposed { terms[index % rows][index / rows] } else { terms[index / len][index % len] }
        };
        let codes = Vec::from_iter((0..rows * len).map(|index| at(index).to_bits()));
        let codes = PackedVec::from_codes(Layout::Native.of(format), &codes).unwrap();
        let matrix = match is_transposed {
            true => Matrix::new(format, &codes, len, rows).unwrap().transposed(),
            false => Matrix::new(format, &codes, rows, len).unwrap(),
        };
        for level in VectorLevel::available().skip(1) {
            let mut output = PackedVec::zeroed(Layout::Native.of(settings.format), rows).unwrap();
            let matmul = Matmul::new(settings.context()).with_level(level);
            let flags = matmul.run_rows(matrix, None, None, &mut output, Workers::PARALLEL).unwrap();
            assert!(output.as_slice().iter().eq(expected.iter().map(|it| it.code)), "round {round} on {level}");
            assert_eq!(flags.bits(), expected.iter().fold(0, |all, it| all | it.flags), "round {round} on {level}");
        }
    }
}
