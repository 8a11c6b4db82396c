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
