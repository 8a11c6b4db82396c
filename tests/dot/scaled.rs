//! Exact products of MX, NVFP4 and other scaled matrices.

use everyfloat::{BlockShape, Format, Layout, Matmul, Matrix, PackedVec, ScaledFormat, TensorScale, Unit};

use crate::data::{KINDS, Table, assert_gives, codes};
use crate::model::{exact_sum, value};
use crate::reference::arithmetic::{div, mul};
use crate::reference::cases::{MODES, Random};
use crate::reference::{Settings, Value};

struct Scaled {
    format: ScaledFormat,
    shape: [usize; 2],
    elements: PackedVec,
    scales: PackedVec,
    tensor_scale: Option<TensorScale>,
}

impl Scaled {
    fn new(format: ScaledFormat, [rows, columns]: [usize; 2], kind: usize, random: &mut Random) -> Self {
        let mut packed = |format: Format, len| {
            PackedVec::from_codes(Layout::Packed.of(format), &codes(format, len, kind, 0, random)).unwrap()
        };
        let blocks = format.scale_shape(rows, columns);
        let (elements, scales) =
            (packed(format.element(), rows * columns), packed(format.scale(), blocks.0 * blocks.1));
        let scale = f32::from_bits(0x3C00_0000 + random.bits(26) as u32);
        let tensor_scale = random.pick(&[TensorScale::Multiplier(scale), TensorScale::Divisor(scale)]);
        Self {
            format,
            shape: [rows, columns],
            elements,
            scales,
            tensor_scale: format.has_tensor_scale().then_some(tensor_scale),
        }
    }

    fn matrix(&self) -> Matrix<'_> {
        Matrix::scaled(self.format, &self.elements, &self.scales, self.tensor_scale, self.shape[0], self.shape[1])
            .unwrap()
    }

    /// An element times its block's scale and any multiplier, and the flags of that.
    fn value(&self, row: usize, column: usize) -> (Value, u8) {
        let block = match self.format.block() {
            BlockShape::Tensor => 0,
            BlockShape::Row => row,
            BlockShape::Tile { rows, columns } => {
                row / rows as usize * self.shape[1].div_ceil(columns as usize) + column / columns as usize
            }
            other => panic!("the test does not know {other:?}"),
        };
        let element = value(self.format.element(), self.elements.get(row * self.shape[1] + column).unwrap());
        let (scaled, flags) = mul(&element, &value(self.format.scale(), self.scales.get(block).unwrap()));
        (mul(&scaled, &self.factors()[0]).0, flags)
    }

    /// The multiplier and the divisor.
    fn factors(&self) -> [Value; 2] {
        let factors = match self.tensor_scale {
            Some(TensorScale::Multiplier(scale)) => [scale, 1.0],
            Some(TensorScale::Divisor(scale)) => [1.0, scale],
            _ => [1.0; 2],
        };
        factors.map(|it| value(Format::F32, it.to_bits().into()))
    }
}

#[test]
fn every_scheme_matches_the_reference() {
    let schemes = Vec::from_iter(ScaledFormat::PRESETS.iter().copied().filter(|it| !it.1.has_integers()));
    let random = &mut Random::new(1);
    for (&(_, format), round) in schemes.iter().flat_map(|it| (0..2 * KINDS).map(move |round| (it, round))) {
        let ([m, k, n], kind) = ([3, random.pick(&[16, 70, 130]), 4], round % KINDS);
        let other = if round < KINDS { format } else { random.pick(&schemes).1 };
        let (a, b) = (Scaled::new(format, [m, k], kind, random), Scaled::new(other, [n, k], kind, random));
        let c = Table::new(Format::BF16, [m, n], kind, 0, random);
        let settings =
            Settings { round: random.pick(&MODES), ..Settings::new(random.pick(&[Format::F32, Format::F128])) };
        let (divisor, mut flags) = (mul(&a.factors()[1], &b.factors()[1]).0, 0);
        let result = |index: usize| {
            let (row, column) = (index / n, index % n);
            let pairs = Vec::from_iter((0..k).map(|it| [a.value(row, it), b.value(column, it)]));
            flags |= pairs.iter().flatten().fold(0, |all, it| all | it.1);
            let (addend, signal) = mul(&value(c.format, c.code(row, column)), &divisor);
            let pairs = Vec::from_iter(pairs.into_iter().map(|pair| pair.map(|it| it.0)));
            let (sum, raised) = exact_sum(&pairs, &addend, settings.round);
            let rounded = settings.round(&div(&sum, &divisor).0);
            flags |= signal | raised | rounded.flags;
            rounded.code
        };
        let expected = Vec::from_iter((0..m * n).map(result));
        let operands = ([a.matrix(), b.matrix().transposed()], Some(c.matrix()));
        assert_gives(&Matmul::new(settings.context()), operands, settings.format, &expected, flags);
    }
}

#[test]
fn scales_that_do_not_suit_are_refused() {
    let scaled = |name: &str, scales: &'static [u8], tensor_scale: Option<f32>| {
        Matrix::scaled(name.parse().unwrap(), &[2_u8], scales, tensor_scale.map(TensorScale::Divisor), 1, 1)
    };
    let (good, mut output) = (scaled("mxfp8", &[127], None).unwrap(), [0.0_f32]);
    for (error, cause) in [
        (scaled("mxfp8", &[127, 127], None).unwrap_err(), "1 by 1 scales"),
        (scaled("mxfp8", &[127], Some(1.0)).unwrap_err(), "has no tensor scale"),
        (scaled("nvfp4", &[56], None).unwrap_err(), "needs its tensor scale"),
        (scaled("nvfp4", &[56], Some(0.0)).unwrap_err(), "positive and finite"),
        (scaled("nvfp4", &[56], Some(f32::NAN)).unwrap_err(), "positive and finite"),
        (Matmul::new(Format::F32).run(good, good, Some(good), &mut output).unwrap_err(), "addend cannot be scaled"),
        (Matmul::like(Unit::ADA_MMA, Format::F32).run(good, good, None, &mut output).unwrap_err(), "no scaled matrix"),
    ] {
        assert!(error.to_string().contains(cause), "{error}");
    }
}
