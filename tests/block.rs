//! Scaled formats against the exact reference.

#[path = "reference/mod.rs"]
mod reference;

use std::cmp::Ordering;

use everyfloat::{
    BlockShape, ErrorKind, Format, Layout, Overflow, PackedVec, Quantizer, Round, ScaleRule, ScaledFormat, TensorScale,
    VectorLevel,
};
use proptest::prelude::*;
use proptest::sample::select;
use reference::arithmetic::{add, div, ilogb, mul, sub};
use reference::cases::{Random, check, user_format};
use reference::{Model, Settings, Value, while_flushing_subnormals};

fn times(a: &Value, b: &Value) -> Value {
    mul(a, b).0
}

fn over(a: &Value, b: &Value) -> Value {
    div(a, b).0
}

/// An integer in two's complement, as a sign and a magnitude.
fn signed_magnitude(code: u128) -> u128 {
    code & 0x80 | u128::from((code as i8).unsigned_abs())
}

fn saturated(format: Format, value: &Value) -> u128 {
    Settings { overflow: Overflow::Saturate, ..Settings::new(format) }.round(value).code
}

fn single(value: f32) -> Value {
    Model::of(Format::F32).decode(value.to_bits().into())
}

fn largest(format: Format) -> Value {
    let model = Model::of(format);
    model.decode(model.largest_code(false))
}

/// The largest magnitude, or NaN if any value is not finite.
fn amax<'a>(values: impl Iterator<Item = &'a Value>) -> Value {
    values.fold(Value::Zero { negative: false }, |most, value| match value.with_sign(false) {
        size if !size.is_finite() => Value::DEFAULT_NAN,
        size if size.compare(&most) == Some(Ordering::Greater) => size,
        _ => most,
    })
}

fn scale_code(format: ScaledFormat, amax: &Value, tensor_scale: &Value) -> u128 {
    let (element, scale) = (format.element(), Model::of(format.scale()));
    let ceil_log2 = |value: &Value| {
        ilogb(value).map(|floor| floor + i64::from(value.compare(&Value::dyadic(1, floor)) != Some(Ordering::Equal)))
    };
    let (ratio, emax) = (over(amax, &largest(element)), Model::of(element).highest_binade());
    let exponent = match format.rule() {
        _ if amax.is_nan() => return scale.nan_code(false, 0).unwrap(),
        ScaleRule::Floor => ilogb(amax).map(|it| it - emax),
        ScaleRule::Search if !format.has_tensor_scale() => ilogb(amax).map(|it| it - emax),
        ScaleRule::Ceil => ceil_log2(amax).map(|it| it - emax),
        ScaleRule::Rceil => ceil_log2(&ratio),
        ScaleRule::Even => {
            let unbounded =
                Format::builder(15, element.precision()).infinity(false).nan(everyfloat::NanEncoding::None).build();
            ilogb(&Model::of(unbounded).decode(Settings::new(unbounded).round(amax).code)).map(|it| it - emax)
        }
        _ => return saturated(format.scale(), &over(&ratio, tensor_scale)).max(scale.zero.into()),
    };
    exponent.map_or(0, |it| (it + 127).clamp(0, 254) as u128)
}

/// The scale near `first` with the least exact error, or `chosen` where the manual counts its error as a tie with that.
fn searched(format: ScaledFormat, block: &[&Value], tensor: Option<TensorScale>, first: u128, chosen: u128) -> u128 {
    let (scale, element) = (Model::of(format.scale()), Model::of(format.element()));
    if scale.decode(first).is_nan() {
        return first;
    }
    let (multiplier, divisor) = match tensor {
        Some(TensorScale::Multiplier(multiplier)) => (single(multiplier), single(1.0)),
        Some(TensorScale::Divisor(divisor)) => (single(1.0), single(divisor)),
        _ => (single(1.0), single(1.0)),
    };
    let plus = |a: &Value, b: &Value| add(a, b, Round::NearestEven).0;
    let squares = |values: &[Value]| values.iter().fold(single(0.0), |sum, it| plus(&sum, &times(it, it)));
    let values: Vec<Value> = block.iter().map(|value| times(value, &divisor)).collect();
    let error = |code| {
        let whole = times(&scale.decode(code), &multiplier);
        let rounded = |value| times(&element.decode(saturated(format.element(), &over(value, &whole))), &whole);
        squares(&values.iter().map(|value| sub(value, &rounded(value), Round::NearestEven).0).collect::<Vec<_>>())
    };
    let (below, above) = if format.scale() == Format::F8E4M3FN { (2, 6) } else { (1, 1) };
    let near = first.saturating_sub(below).max(scale.zero.into())..=(first + above).min(scale.largest_code(false));
    let errors: Vec<(u128, Value)> = [first].into_iter().chain(near).map(|code| (code, error(code))).collect();
    let (best, least) = errors.iter().min_by(|a, b| a.1.compare(&b.1).unwrap()).unwrap();
    let tie = plus(least, &times(&squares(&values), &Value::dyadic(block.len() + 17, -22)));
    let is_less = |a: &Value, b: &Value| a.compare(b) == Some(Ordering::Less);
    let may_stand = |(code, error): &(u128, Value)| {
        *code == chosen && is_less(error, &tie) && (chosen == first || is_less(error, &errors[0].1))
    };
    if errors.iter().any(may_stand) { chosen } else { *best }
}

#[derive(Debug, PartialEq)]
struct Codes {
    elements: Vec<u128>,
    scales: Vec<u128>,
    tensor_scale: Option<TensorScale>,
    /// `None` is any NaN.
    back: Vec<Option<u128>>,
}

#[derive(Debug)]
struct Case {
    plain: Format,
    format: ScaledFormat,
    rows: usize,
    columns: usize,
    multiplier: Option<f32>,
    round: Round,
}

impl Case {
    fn block_of(&self, index: usize) -> usize {
        let (row, column) = (index / self.columns, index % self.columns);
        match self.format.block() {
            BlockShape::Tensor => 0,
            BlockShape::Tile { rows, columns } => {
                row / rows as usize * self.columns.div_ceil(columns as usize) + column / columns as usize
            }
            _ => row,
        }
    }

    fn expected(&self, input: &[u128]) -> Codes {
        let (format, element) = (self.format, self.format.element());
        let values: Vec<Value> = input.iter().map(|&code| Model::of(self.plain).decode(code)).collect();
        // Scales come from the values rounded to odd in `f32`.
        let odd = Settings { round: Round::Odd, ..Settings::new(Format::F32) };
        let singles: Vec<Value> = values.iter().map(|it| Model::of(Format::F32).decode(odd.round(it).code)).collect();
        let (tensor_scale, factor) = match (self.multiplier, amax(singles.iter())) {
            _ if !format.has_tensor_scale() => (None, single(1.0)),
            (Some(multiplier), _) => (Some(TensorScale::Multiplier(multiplier)), single(multiplier)),
            (None, most @ Value::Finite { .. }) => {
                let top = if format.rule() == ScaleRule::Search { single(256.0) } else { largest(format.scale()) };
                let range = times(&largest(element), &top);
                let divisor = f32::from_bits(saturated(Format::F32, &over(&range, &most)).max(1) as u32);
                (Some(TensorScale::Divisor(divisor)), over(&single(1.0), &single(divisor)))
            }
            _ => (Some(TensorScale::Divisor(1.0)), single(1.0)),
        };
        let mut blocks = vec![Vec::new(); self.block_of(values.len() - 1) + 1];
        singles.iter().enumerate().for_each(|(index, value)| blocks[self.block_of(index)].push(value));
        let mut scales: Vec<u128> =
            blocks.iter().map(|it| scale_code(format, &amax(it.iter().copied()), &factor)).collect();
        if format.rule() == ScaleRule::Search {
            let chosen = self.actual(input, Layout::Native, VectorLevel::Scalar, false).scales;
            for (index, code) in scales.iter_mut().enumerate() {
                *code = searched(format, &blocks[index], tensor_scale, *code, chosen[index]);
            }
        }
        let wholes: Vec<Value> =
            scales.iter().map(|&code| times(&Model::of(format.scale()).decode(code), &factor)).collect();
        let (elements, back) = (values.iter().enumerate())
            .map(|(index, value)| match &wholes[self.block_of(index)] {
                whole if whole.is_nan() => (0, None),
                whole => {
                    let settings =
                        Settings { overflow: Overflow::Saturate, round: self.round, ..Settings::new(element) };
                    let code = settings.round(&over(value, whole)).code;
                    let code = if format.has_integers() && code == 0x80 { 0 } else { code };
                    (code, Some(Settings::new(self.plain).round(&times(&Model::of(element).decode(code), whole)).code))
                }
            })
            .unzip();
        Codes { elements, scales, tensor_scale, back }
    }

    fn actual(&self, input: &[u128], layout: Layout, level: VectorLevel, parallel: bool) -> Codes {
        let Self { plain, format, rows, columns, multiplier, round } = *self;
        let quantizer = Quantizer::new(plain, format, rows, columns)
            .unwrap()
            .with_level(level)
            .with_parallel(parallel)
            .with_rounding(round);
        let given = multiplier.filter(|_| format.has_tensor_scale()).map(TensorScale::Multiplier);
        let with = |scale: Option<TensorScale>| scale.map_or(quantizer, |scale| quantizer.with_tensor_scale(scale));
        let dirty = |format, len| PackedVec::from_codes(layout.of(format), &vec![u128::MAX; len]).unwrap();
        let (scale_rows, scale_columns) = format.scale_shape(rows, columns);
        let (mut elements, mut scales) =
            (dirty(format.element(), input.len()), dirty(format.scale(), scale_rows * scale_columns));
        let (values, mut back) = (PackedVec::from_codes(layout.of(plain), input).unwrap(), dirty(plain, input.len()));
        let tensor_scale = with(given).quantize(&values, &mut elements, &mut scales).unwrap().tensor_scale();
        with(tensor_scale).dequantize(&elements, &scales, &mut back).unwrap();
        let back =
            back.as_slice().iter().map(|code| Some(code).filter(|&it| !Model::of(plain).decode(it).is_nan())).collect();
        Codes {
            elements: elements
                .as_slice()
                .iter()
                .map(|code| if format.has_integers() { signed_magnitude(code) } else { code })
                .collect(),
            scales: scales.as_slice().iter().collect(),
            tensor_scale,
            back,
        }
    }

    /// Compares each level with the reference on a random input, and the best one while the host flushes subnormals.
    fn check(&self, parallel: bool, random: &mut Random) {
        let input = self.input(random);
        let expected = self.expected(&input);
        let check = |actual: Codes, how: &str| {
            assert_eq!(
                (actual.tensor_scale, &actual.scales),
                (expected.tensor_scale, &expected.scales),
                "{how} {self:?}"
            );
            for (index, code) in input.iter().enumerate() {
                let at = |codes: &Codes| (codes.elements[index], codes.back[index]);
                assert_eq!(at(&actual), at(&expected), "{how} {self:?}: element {index}, {code:#X}");
            }
        };
        for level in VectorLevel::available() {
            check(self.actual(&input, random.pick(Layout::ALL), level, parallel), level.name());
        }
        if let Some(actual) =
            while_flushing_subnormals(|| self.actual(&input, Layout::Packed, VectorLevel::best(), false))
        {
            check(actual, "flushing");
        }
    }

    /// Stretches of short values, which are rich in ties, or of long ones; some stretches are zero or extreme.
    fn input(&self, random: &mut Random) -> Vec<u128> {
        let (base, special) = (random.pick(&[0, 0, -6, 9, -70, -122, -135, 66, 120, 133]), random.below(4) == 0);
        let (mut input, model) = (Vec::new(), Model::of(self.plain));
        while input.len() < self.rows * self.columns {
            let (bits, drop) = (random.pick(&[0, 3, 5, 6, 24, 24]), random.pick(&[0, 0, 0, 3, 12, 25]));
            for _ in 0..=random.below(80) {
                // In a wide format, some lie just beside a short value.
                let hair = if self.plain.precision() > 24 { random.pick(&[0, 0, 1, -1]) } else { 0 };
                let value = Value::dyadic(
                    (random.bits(bits) << 28).saturating_add_signed(hair),
                    base - drop - 28 - i64::from(bits),
                );
                let value = value.with_sign(random.below(2) == 0);
                let settings = Settings { round: Round::TowardZero, ..Settings::new(self.plain) };
                let rare = [model.infinity_code(true), model.nan_code(false, 0)][random.below(2)];
                input.push(rare.filter(|_| special && random.below(300) == 0).unwrap_or(settings.round(&value).code));
            }
        }
        input.truncate(self.rows * self.columns);
        input
    }
}

fn formats() -> Vec<ScaledFormat> {
    let presets = ScaledFormat::PRESETS.iter().map(|(_, format)| *format);
    let mut formats: Vec<_> =
        presets.flat_map(|it| ScaleRule::ALL.iter().filter_map(move |&rule| it.with_rule(rule).ok())).collect();
    let tile = |rows, columns| BlockShape::Tile { rows, columns };
    let own = |element, scale, block| ScaledFormat::new(element, scale, block, ScaleRule::Nearest).unwrap();
    formats.extend([
        ScaledFormat::NVFP4,
        ScaledFormat::NVFP4,
        own(Format::F6E2M3FN, Format::BF16, tile(3, 5)),
        own(Format::F8E4M3FNUZ, Format::F16, BlockShape::Row),
        own(Format::F4E2M1FN, Format::F8E5M3FNU, tile(16, 16)).with_tensor_scale().unwrap(),
        own(Format::F8E3M4, Format::F8E8M0FNU, BlockShape::Tensor).with_rule(ScaleRule::Rceil).unwrap(),
        own(Format::F16, Format::F8E8M0FNU, tile(1, 32)).with_rule(ScaleRule::Even).unwrap(),
        own(Format::builder(4, 12).build(), Format::F16, tile(1, 16)).with_tensor_scale().unwrap(),
    ]);
    formats
}

#[test]
fn every_level_and_thread_mode_gives_the_references_codes() {
    let mut random = Random::new(6);
    for format in formats() {
        for round in 0..24 {
            let large = [(130, 131), (3, 4128), (300, 32), (130, 144), (41, 256)][round % 5];
            let (rows, columns) =
                if round < 5 { large } else { (1 + random.below(9), random.pick(&[1, 7, 16, 32, 33, 64, 150])) };
            let plain = random.pick(&[Format::F32, Format::F32, Format::BF16, Format::BF16, Format::F16]);
            let multiplier = random.pick(&[None, None, Some(0.25), Some(0.001_3)]);
            Case { plain, format, rows, columns, multiplier, round: Round::NearestEven }
                .check(round % 2 == 0, &mut random);
        }
    }
}

#[test]
fn any_plain_format_and_mode() {
    let mut random = Random::new(8);
    for format in formats().into_iter().filter(|it| it.rule() != ScaleRule::Search) {
        for _ in 0..16 {
            let plain = random.pick(&[
                Format::F64,
                Format::F64,
                Format::F64,
                Format::F32,
                Format::BF16,
                Format::F8E5M2,
                Format::F128,
            ]);
            let round = if random.below(2) == 0 { Round::NearestEven } else { random.pick(Round::ALL) };
            let (rows, columns) = (1 + random.below(4), random.pick(&[7, 32, 64, 128]));
            Case { plain, format, rows, columns, multiplier: None, round }.check(false, &mut random);
        }
    }
}

#[test]
fn any_element_scale_and_block() {
    let element = prop_oneof![user_format(8), user_format(16)];
    let scale = prop_oneof![user_format(8), select(&[Format::F32, Format::BF16, Format::F8E8M0FNU][..])];
    let blocks = [(1, 16), (1, 32), (2, 48), (3, 5)].map(|(rows, columns)| BlockShape::Tile { rows, columns });
    let block = select([&blocks[..], &[BlockShape::Row, BlockShape::Tensor]].concat());
    let rule = select(Vec::from_iter(ScaleRule::ALL.iter().copied().filter(|&rule| rule != ScaleRule::Search)));
    let format =
        (element, scale, block, rule).prop_filter_map("it is a scaled format", |(element, scale, block, rule)| {
            let format = ScaledFormat::new(element, scale, block, ScaleRule::Nearest).ok()?;
            Some(format.with_rule(rule).unwrap_or(format))
        });
    check(400, (format, any::<u64>()), |(format, seed)| {
        let mut random = Random::new(seed);
        let format = format.with_tensor_scale().ok().filter(|_| random.below(3) == 0).unwrap_or(format);
        let (rows, columns) = (1 + random.below(3), random.pick(&[33, 64, 96]));
        let plain = random.pick(&[Format::F32, Format::BF16, Format::F16]);
        Case { plain, format, rows, columns, multiplier: None, round: Round::NearestEven }.check(false, &mut random);
    });
}

#[test]
fn every_code_dequantizes_alike_with_any_scale() {
    let mut random = Random::new(7);
    for format in formats() {
        for plain in [Format::F32, Format::BF16] {
            let (rows, columns) = (300, 256);
            let (scale_rows, scale_columns) = format.scale_shape(rows, columns);
            let mut any = |format: Format, len| {
                let codes: Vec<_> = (0..len).map(|_| random.bits(format.bits())).collect();
                PackedVec::from_codes(Layout::Packed.of(format), &codes).unwrap()
            };
            let (elements, scales) =
                (any(format.element(), rows * columns), any(format.scale(), scale_rows * scale_columns));
            let quantizer = Quantizer::new(plain, format, rows, columns).unwrap();
            let quantizer = format.tensor_scale_for(5.25).map_or(quantizer, |it| quantizer.with_tensor_scale(it));
            let values = |level| {
                let mut values = PackedVec::zeroed(Layout::Packed.of(plain), rows * columns).unwrap();
                quantizer.with_level(level).dequantize(&elements, &scales, &mut values).unwrap();
                values
            };
            let expected = values(VectorLevel::Scalar);
            for level in VectorLevel::available().skip(1) {
                assert!(values(level) == expected, "{format} to {plain} on {level}");
            }
        }
    }
}

#[test]
fn rows_in_chunks_with_the_tensors_amax_equal_the_whole() {
    let values: Vec<f32> = (0..64).map(|index| (index * index) as f32 / 7.0).collect();
    for format in [ScaledFormat::NVFP4, ScaledFormat::FP8_TENSOR] {
        let quantize = |quantizer: Quantizer, values: &[f32]| {
            let (scale_rows, scale_columns) = format.scale_shape(values.len() / 32, 32);
            let mut scales = PackedVec::zeroed(Layout::Packed.of(format.scale()), scale_rows * scale_columns).unwrap();
            let mut elements = vec![0_u8; values.len()];
            let tensor_scale = quantizer.quantize(values, &mut elements, &mut scales).unwrap().tensor_scale();
            (elements[..32].to_vec(), scales.get(0), tensor_scale)
        };
        let whole = Quantizer::new(Format::F32, format, 2, 32).unwrap();
        assert_eq!(whole.amax(&values), Ok(567.0));
        let first_row = Quantizer::new(Format::F32, format, 1, 32).unwrap();
        assert_eq!(quantize(first_row.with_amax(567.0), &values[..32]), quantize(whole, &values));
        assert_ne!(quantize(first_row, &values[..32]), quantize(whole, &values));
    }
}

#[test]
fn search_finds_the_scale_that_holds_a_block_exactly() {
    let scale = |format: ScaledFormat, values: [f32; 4]| {
        let (quantizer, mut scales) = (Quantizer::new(Format::F32, format, 1, 4).unwrap(), [0_u8]);
        let one = format.tensor_scale_for(1.0).map(|_| TensorScale::Divisor(1.0));
        one.map_or(quantizer, |it| quantizer.with_tensor_scale(it))
            .quantize(&values, &mut [0_u8; 4], &mut scales)
            .unwrap();
        everyfloat::Float::from_bits(format.scale(), scales[0].into()).to_f32()
    };
    let cases =
        [(ScaledFormat::NVFP4, [6.0, 4.5, -3.0, 0.75], 1.5), (ScaledFormat::MXFP8, [480.0, 1.0, -3.0, 0.0], 2.0)];
    for (format, values, best) in cases {
        assert_eq!((scale(format, values), scale(format.with_rule(ScaleRule::Search).unwrap(), values)), (1.0, best));
    }
}

#[test]
fn sizes_count_the_scales() {
    let sizes: Vec<usize> = ScaledFormat::PRESETS.iter().map(|(_, format)| format.byte_len(130, 40).unwrap()).collect();
    assert_eq!(sizes, [5460, 5460, 4160, 4160, 2860, 2994, 5204, 5720, 5208, 5460]);
    assert_eq!(ScaledFormat::MXFP4.byte_len(usize::MAX, 2).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn empty_matrices_are_ordinary() {
    let (mut none, mut scales) = ([0_u8; 0], [7.0_f32; 2]);
    let quantizer = Quantizer::new(Format::F32, ScaledFormat::FP8_CHANNEL, 2, 0).unwrap();
    assert_eq!(quantizer.quantize(&[0.0_f32; 0], &mut none, &mut scales).unwrap().amax(), 0.0);
    assert_eq!(scales.map(f32::to_bits), [1, 1]);
    quantizer.dequantize(&none, &scales, &mut [0.0_f32; 0]).unwrap();
}

#[test]
fn mistakes_are_named() {
    let quantizer = Quantizer::new(Format::F32, ScaledFormat::NVFP4, 1, 32).unwrap();
    let dequantize =
        |quantizer: Quantizer| quantizer.dequantize(&[0_u8; 32], &[0_u8; 2], &mut [0.0_f32; 32]).unwrap_err();
    let errors = [
        (
            quantizer.quantize(&[0.0_f32; 32], &mut [0_u8; 32], &mut [0_u8; 1]).unwrap_err(),
            "has 2 scales, but the buffer has 1",
        ),
        (dequantize(quantizer), "needs its tensor scale"),
        (dequantize(quantizer.with_tensor_scale(TensorScale::Divisor(0.0))), "positive and finite"),
        ("mxfp44".parse::<ScaledFormat>().unwrap_err(), "did you mean mxfp4?"),
        (ScaledFormat::NVFP4.with_rule(ScaleRule::Ceil).unwrap_err(), "is for MX formats"),
        (ScaledFormat::FP8_BLOCK.with_rule(ScaleRule::Search).unwrap_err(), "is for MX and NVFP4"),
        (ScaledFormat::FP8_BLOCK.with_tensor_scale().unwrap_err(), "at most 12 bits"),
        (
            ScaledFormat::new(Format::BF16, Format::F32, BlockShape::Row, ScaleRule::Nearest).unwrap_err(),
            "cannot be an element",
        ),
    ];
    for (error, words) in errors {
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_scheme_is_a_file() {
    for (number, &(name, preset)) in ScaledFormat::PRESETS.iter().enumerate() {
        let path = format!("{}/schemes/{:02}-{name}.toml", env!("CARGO_MANIFEST_DIR"), number + 1);
        assert_eq!(ScaledFormat::from_toml(&std::fs::read_to_string(path).unwrap()), Ok(preset));
    }
    let text = "element = 'fp4'\nscale = 'e4m3fn'\nblock = 16\nrule = 'nearest'\n";
    let cases = [("rule", "rool", "`rool`"), ("nearest", "floor", "floor is for MX"), ("16", "0", "at least one")];
    for (old, new, cause) in
        cases.into_iter().chain([("16", "'wide'", "line 3"), ("fp4", "f64", "cannot be an element")])
    {
        let error = ScaledFormat::from_toml(&text.replace(old, new)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_least_integer_is_read() {
    let mut back = [0.0_f32; 3];
    let quantizer = Quantizer::new(Format::F32, ScaledFormat::MXINT8, 1, 3).unwrap();
    quantizer.dequantize(&[0x80_u8, 0xFF, 0x7F], &[133_u8], &mut back).unwrap();
    assert_eq!(back, [-128.0, -1.0, 127.0]);
}
