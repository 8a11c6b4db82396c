//! Every operation, with formats, options, layouts and lengths drawn at random.

use everyfloat::{
    Context, Float, Format, Layout, Operation, Overflow, Profile, Round, ScalarKind, Subnormals, Tininess,
};

use proptest::prelude::*;

use crate::harness::{Case, parts};
use crate::reference::cases::{check, user_format};

struct Noise(u64);

impl Noise {
    fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        self.0 ^ self.0 >> 32
    }

    fn below(&mut self, end: usize) -> usize {
        self.word() as usize % end
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Any code, a value near 1, a short one (so ties and exact results), a limit of either format, or a neighbour.
    fn float(&mut self, format: Format, target: Format) -> u128 {
        let (word, context, other) = (self.word(), Context::new(format), self.pick(&[format, target]));
        let limits = [other.largest(), other.smallest_normal(), other.smallest_positive(), f64::INFINITY.into()];
        let limits = [&limits[..], &[f32::MIN_POSITIVE.into(), f32::MAX.into()]].concat();
        let value = match self.below(6) {
            0 => return Float::from_bits(format, u128::from(word) << 64 | u128::from(self.word())).to_bits(),
            1 => context.scalbn(Float::from(word as i64 as f64), -55 - (word % 12) as i32).value,
            2 => context.convert(self.pick(&limits)).value,
            3 => {
                context
                    .convert(self.pick(&[0.0, 1.0, 0.5, 2.0, 127.5, 256.0, 2_f64.powi(31), 2_f64.powi(63)]).into())
                    .value
            }
            _ => context.convert(Float::from((word % 17) as f64 / 4.0)).value,
        };
        let value = [value.checked_next_down(), value.checked_next_up(), None, None][self.below(4)].unwrap_or(value);
        if format.is_signed() && self.below(3) == 0 { context.neg(value).value } else { value }.to_bits()
    }

    fn code(&mut self, case: &Case, at: usize) -> u128 {
        match case.operation.operands()[at] {
            ScalarKind::Float | ScalarKind::Complex => self.float(case.formats[at], case.context.format()),
            ScalarKind::I32 | ScalarKind::I64 => (self.below(41) as i128 - 20) as u128,
            _ => (i128::from(self.word() as i64) >> self.below(64) << self.below(70)) as u128,
        }
    }

    fn case(&mut self, operation: Operation, formats: &[Format]) -> Case {
        let mut case = Case::new(operation, self.pick(formats));
        if self.below(3) == 0 {
            case.formats.iter_mut().for_each(|format| *format = self.pick(formats));
        }
        let (profile, target) = (self.pick(Profile::ALL), case.context.format());
        let answers = profile.has_arithmetic() || operation == Operation::Convert;
        if self.below(2) == 0 && answers && profile.has_cast(case.formats[0], target) {
            case.context = Context::like(profile, target).unwrap();
        }
        if self.below(2) == 0 {
            case.context = case.context.with_rounding(self.pick(Round::ALL));
        }
        if self.below(3) == 0 {
            case.context = case.context.with_overflow(self.pick(Overflow::ALL)).with_tininess(self.pick(Tininess::ALL));
        }
        if self.below(5) == 0 {
            case.context = case.context.with_subnormals(self.pick(Subnormals::ALL));
        }
        Case { layout: self.pick(Layout::ALL), bits: self.pick(&[1, 5, 8, 16, 32, 52, 53, 64, 79, 128]), ..case }
    }

    /// A long array raises every flag, so this has a few elements, each many times over, whose own flags then show.
    fn columns(&mut self, case: &Case, len: usize, distinct: usize) -> Vec<Vec<u128>> {
        let column = |(at, &kind): (usize, &ScalarKind)| {
            let (parts, len) = (parts(kind), if self.below(8) == 0 { 1 } else { len });
            let elements = Vec::from_iter((0..distinct * parts).map(|_| self.code(case, at)));
            (0..len).flat_map(|index| &elements[index * distinct / len * parts..][..parts]).copied().collect()
        };
        case.operation.operands().iter().enumerate().map(column).collect()
    }
}

const COMMON: [Format; 4] = [Format::F64, Format::F32, Format::BF16, Format::F16];

const ARITHMETIC: [Operation; 11] = {
    use Operation::*;
    [Add, Sub, Mul, Div, Sqrt, Fma, Convert, FromSigned, FromUnsigned, ToSigned, ToUnsigned]
};

/// Those that `f64` holds, whose scalar functions are quick.
fn narrow_formats() -> Vec<Format> {
    Format::ALL.iter().copied().filter(|format| format.bits() <= 64).collect()
}

fn rounds() -> usize {
    std::env::var("MAP_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

#[test]
fn the_flags_of_single_elements() {
    let (mut noise, formats) = (Noise(1), narrow_formats());
    for round in 0..12_000 * rounds() {
        let operation = noise.pick(if round % 3 == 0 { Operation::ALL } else { &ARITHMETIC });
        let case = noise.case(operation, if round % 2 == 0 { &COMMON } else { &formats });
        let columns = noise.columns(&case, 32, 1);
        let (codes, flags) = case.expected(&columns, 1);
        let expected = (codes.iter().map(|it| it.repeat(32)).collect(), flags.repeat(32));
        case.check_with(&case.maps()[1..], &columns, &expected);
    }
}

/// A kernel takes more lanes once their flags have been raised.
#[test]
fn flags_that_come_late() {
    let (mut noise, formats) = (Noise(2), narrow_formats());
    let functions =
        [Operation::Exp, Operation::Log, Operation::Sin, Operation::Tanh, Operation::Sinh, Operation::Rsqrt];
    for round in 0..300 * rounds() {
        let (operation, formats) = match round % 3 {
            0 => (noise.pick(&functions), &[Format::F32, Format::F32, Format::TF32, Format::F16][..]),
            1 if round % 4 == 1 => (Operation::Nextafter, &formats[..]),
            1 if round % 4 == 3 => (noise.pick(Operation::ALL), &COMMON[..]),
            _ => (noise.pick(&ARITHMETIC), if round % 2 == 0 { &COMMON[..] } else { &formats }),
        };
        let (case, len, distinct) =
            (noise.case(operation, formats), 2048 + noise.below(300), noise.pick(&[3, 20, 2000]));
        case.check(&noise.columns(&case, len, distinct), len);
    }
}

#[test]
fn every_operation_in_every_kind_of_format() {
    let mut noise = Noise(3);
    let odd = ["binary6p1se".parse().unwrap(), Format::builder(11, 52).build(), Format::builder(9, 23).build()];
    for _ in 0..rounds() {
        for &operation in Operation::ALL {
            for formats in [&[Format::F32][..], &COMMON, Format::ALL, &odd] {
                let (case, len) = (noise.case(operation, formats), 32 + noise.below(50));
                case.check(&noise.columns(&case, len, len), len);
            }
        }
    }
}

/// One element fills the whole array, so that the array's flags are its own.
#[test]
fn any_formats_with_any_options() {
    let format = || prop_oneof![user_format(8), user_format(16), user_format(32), user_format(64), Just(Format::F32)];
    let functions = [Operation::Exp, Operation::Log, Operation::Log2, Operation::Cos, Operation::Rsqrt];
    check(3000, ([format(), format(), format()], any::<u64>()), |([target, first, second], seed)| {
        let mut noise = Noise(seed);
        let family = noise.pick(&[Operation::ALL, &ARITHMETIC, &functions]);
        let (operation, len) = (noise.pick(family), 33 + noise.below(40));
        let mut case = noise.case(operation, &[target]);
        case.formats.iter_mut().for_each(|format| *format = noise.pick(&[target, first, first, second]));
        case.context = Context::new(target)
            .with_rounding(noise.pick(Round::ALL))
            .with_overflow(noise.pick(Overflow::ALL))
            .with_tininess(noise.pick(Tininess::ALL))
            .with_subnormals(noise.pick(Subnormals::ALL));
        let maps = case.maps();
        for _ in 0..6 {
            let columns = noise.columns(&case, len, 1);
            let (codes, flags) = case.expected(&columns, 1);
            let expected = (codes.iter().map(|it| it.repeat(len)).collect(), flags.repeat(len));
            case.check_with(&maps[1..], &columns, &expected);
        }
    });
}

#[test]
fn every_length() {
    let mut noise = Noise(4);
    let operations = [Operation::Mul, Operation::Maximum, Operation::Exp, Operation::CompareOge, Operation::ToSigned];
    for format in [Format::F32, Format::BF16, Format::F16, Format::F6E2M3FN] {
        for operation in operations {
            let case = Case { layout: Layout::Packed, bits: 11, ..Case::new(operation, format) };
            let maps = case.maps();
            for len in (1..=100).chain([511, 512, 545, 2047, 2081]) {
                let columns = noise.columns(&case, len, len);
                case.check_with(&maps, &columns, &case.expected(&columns, len));
            }
        }
    }
}

/// Long runs of ordinary values stay in the quickest kernels, and one unusual value anywhere must take its stretch out.
#[test]
fn one_unusual_element_among_ordinary_ones() {
    let mut noise = Noise(5);
    for round in 0..1500 * rounds() {
        let operation = noise.pick(if round % 2 == 0 { Operation::ALL } else { &ARITHMETIC });
        let mut case = Case { layout: Layout::Native, ..noise.case(operation, &COMMON) };
        if round % 3 > 0 {
            case = Case::new(operation, case.context.format());
        }
        let len = 130 + noise.below(if round % 16 == 1 { 9000 } else { 200 });
        let (mut columns, unusual, rare) = (noise.columns(&case, len, 5), noise.columns(&case, 1, 1), noise.below(len));
        for (at, column) in columns.iter_mut().enumerate() {
            let (kind, context) = (operation.operands()[at], Context::new(case.formats[at]));
            // Half of the runs also have tiny results, whose flag is then known.
            let scale = if round % 4 == 1 && at == 0 { case.context.format().min_exponent() } else { 0 };
            for code in column.iter_mut().filter(|_| matches!(kind, ScalarKind::Float | ScalarKind::Complex)) {
                let value = 0.25 + noise.word() as f64 / u64::MAX as f64;
                *code = context.scalbn(value.into(), scale).value.to_bits();
            }
            let place = rare * parts(kind) % column.len();
            column[place..][..parts(kind)].copy_from_slice(&unusual[at]);
        }
        case.check(&columns, len);
    }
}

/// Each exact result stands alone in a tile, after inexact ones.
#[test]
fn exact_results_among_inexact_ones() {
    let specials = [0.75, f32::INFINITY, f32::NEG_INFINITY, -0.0, 1.0, -1.0];
    let tile = |special: f32| [0.75; 1023].into_iter().chain([special]).map(|it| u128::from(it.to_bits()));
    let column = Vec::from_iter(specials.into_iter().flat_map(tile));
    for &operation in Operation::ALL.iter().filter(|it| it.operands() == [ScalarKind::Float]) {
        let mut case = Case::new(operation, Format::F32);
        case.context = case.context.with_rounding(everyfloat::Round::Up);
        case.check(std::slice::from_ref(&column), column.len());
    }
}

/// For tiny and for large operands, a function comes nearer to a simple value than its estimate can tell.
#[test]
fn functions_at_their_limits() {
    let mut noise = Noise(9);
    for &operation in Operation::ALL.iter().filter(|it| it.operands() == [ScalarKind::Float]) {
        for (source, format) in [Format::F32, Format::F64].into_iter().flat_map(|it| [(it, it), (it, Format::BF16)]) {
            let ends = [source.min_exponent() + 1 - source.precision() as i32, source.min_exponent(), 100];
            let exponents = ends.into_iter().chain((-75..12).step_by(3));
            let mut code = |exponent, sign: f64| {
                let fraction = noise.pick(&[1.0, 1.5, 1.234_567_890_123]);
                Context::new(source).scalbn((sign * fraction).into(), exponent).value.to_bits()
            };
            let column = Vec::from_iter(exponents.flat_map(|it| [code(it, 1.0), code(it, -1.0)]));
            for &mode in Round::ALL {
                let context = Context::new(format).with_rounding(mode);
                let case = Case { context, ..Case::new(operation, source) };
                // Every flag is known by the second tile, so nothing there goes to the scalar function for a flag's sake.
                let (codes, flags) = case.expected(std::slice::from_ref(&column), column.len());
                let expected = (codes.iter().map(|it| it.repeat(18)).collect(), flags.repeat(18));
                case.check_with(&case.maps()[1..], &[column.repeat(18)], &expected);
            }
        }
    }
}

/// Each pair of operands is solved for, so that the result lies within the second one's last place of a value or a tie.
#[test]
fn results_near_where_rounding_changes() {
    use Operation::{Atan, Atan2, Div, Exp, Hypot, Log, Mul, Pow};
    let (mut noise, wide) = (Noise(6), Context::new(Format::F128));
    for round in 0..60 * rounds() {
        let (operation, format) = (noise.pick(&[Mul, Div, Pow, Atan2, Hypot, Exp, Log, Atan]), noise.pick(&COMMON));
        // Operands that are wider than the result come much nearer.
        let source = if format == Format::F64 || round % 2 == 0 { Format::F64 } else { Format::F32 };
        let context = Context::new(format).with_rounding(noise.pick(Round::ALL));
        let case = Case { formats: vec![source; operation.arity()], context, ..Case::new(operation, format) };
        let finer = Context::new(Format::builder(11, format.precision() + 1).build());
        let mut columns = vec![Vec::new(); operation.arity()];
        for _ in 0..256 {
            let mut near = |scale: f64| Float::from(scale * (1.0 + noise.word() as f64 / 2e19 / 2.0));
            let (result, x) = (finer.convert(near(1.0)).value, Context::new(source).convert(near(0.5)).value);
            let (first, second) = match operation {
                Mul => (wide.div(result, x), x),
                Div => (wide.mul(result, x), x),
                Pow => (wide.pow(result, wide.div(1.0_f32.into(), x).value), x),
                Atan2 => (wide.mul(wide.tan(result).value, x), x),
                Hypot => (wide.sqrt(wide.mul(wide.sub(result, x).value, wide.add(result, x).value).value), x),
                Exp => (wide.log(result), x),
                Log => (wide.exp(result), x),
                _ => (wide.tan(result), x),
            };
            for (column, value) in columns.iter_mut().zip([first.value, second]) {
                column.push(Context::new(source).convert(value).value.to_bits());
            }
        }
        case.check(&columns, 256);
    }
}

/// The first elements raise some flags, and the one-pass kernels then take the rest, among which a few are unusual.
#[test]
fn unusual_values_after_some_flags_are_known() {
    use Operation::*;
    let mut noise = Noise(7);
    let arithmetic = [Add, Sub, Mul, Div, Recip, Sqrt, Fma, Fmsub, Fnmsub, Fnmadd, Fdim, ComplexAdd, Convert, Rint];
    let others = [Minimum, Maxnum, MinSelect, MaxSelect, NextUp, NextDown, Nextafter, Scalbn, TotalOrder];
    let complex = [ComplexMul, ComplexDiv, ComplexSqrt, ComplexExp, ComplexLog, ComplexAbs];
    for round in 0..4000 * rounds() {
        let family = noise.pick(&[&arithmetic[..], &arithmetic, &arithmetic, &others, &complex]);
        let (operation, formats) = (noise.pick(family), [&COMMON[..], &[Format::F8E4M3FN, Format::TF32]].concat());
        let mut case = Case { layout: Layout::Native, ..noise.case(operation, &formats) };
        if round % 4 > 0 {
            case.formats.fill(case.context.format());
        }
        let (len, few) = (if round % 64 == 0 { 2200 } else { 70 }, noise.pick(&[1, 2, 6]));
        let places = Vec::from_iter((0..2 * few).map(|it| if it < few { noise.below(32) } else { noise.below(len) }));
        let mut columns = Vec::new();
        for (at, &kind) in operation.operands().iter().enumerate() {
            let (context, parts) = (Context::new(case.formats[at]), parts(kind));
            let usual = |_| context.convert((0.25 + noise.word() as f64 / u64::MAX as f64).into()).value.to_bits();
            let mut column = Vec::from_iter((0..len * parts).map(usual));
            for index in places.iter().flat_map(|place| place * parts..(place + 1) * parts) {
                let special = context.convert(noise.pick(&[0.0, -0.0, f64::NAN, -f64::NAN, f64::NEG_INFINITY]).into());
                let choices = [noise.code(&case, at), special.value.to_bits(), column[index]];
                column[index] = noise.pick(&choices);
            }
            columns.push(column);
        }
        case.check_with(&case.maps()[1..], &columns, &case.expected(&columns, len));
    }
}

/// Many products with such numbers lie within a double's last place of a tie.
#[test]
fn every_code_of_16_bits_beside_a_double() {
    let mut noise = Noise(8);
    for format in [Format::BF16, Format::F16, Format::F32] {
        for operation in [Operation::Add, Operation::Sub, Operation::Mul, Operation::Div] {
            for _ in 0..2 * rounds() {
                let double = noise.pick(&[0.9, -0.1, 1.0 / 0.9, 1e-3, 1.0 + 2_f64.powi(-11) + f64::EPSILON, 1e30]);
                let (at, mut case) = (noise.below(2), Case::new(operation, format));
                let code = |index: u128| (index * 40_503 % (1 << 16)) << (format.bits() - 16);
                let is_quiet =
                    |&code: &u128| Float::from_bits(format, code).class() != everyfloat::Class::SignallingNan;
                let mut columns = vec![Vec::from_iter((0..1 << 16).map(code).filter(is_quiet)); 2];
                let len = columns[0].len();
                (case.formats[at], columns[at]) = (Format::F64, vec![double.to_bits().into()]);
                case.check_with(&case.maps()[1..], &columns, &case.expected(&columns, len));
            }
        }
    }
}
