//! The other crates' casts, each through its fastest interface, on elements in the native layout.

use bytemuck::{cast_slice, cast_slice_mut};
use everyfloat::Format;
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use numkong::CastDtype;
use rustc_apfloat::ieee::{BFloat, Float8E4M3FN, Float8E5M2, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use crate::Routine;

/// The peers that have this cast, by name.
pub fn routines(from: Format, to: Format) -> Vec<(&'static str, Routine)> {
    [("NumKong", numkong(from, to)), ("half", half(from, to)), ("float8", float8(from, to)), ("rustc_apfloat", apfloat(from, to))]
        .into_iter()
        .filter_map(|(name, routine)| Some((name, routine?)))
        .collect()
}

fn numkong(from: Format, to: Format) -> Option<Routine> {
    fn cast<A: CastDtype, B: CastDtype>(input: &[u8], output: &mut [u8]) {
        // SAFETY: these types are plain numbers, for which every bit pattern is valid.
        let (input, output) = unsafe { (input.align_to::<A>().1, output.align_to_mut::<B>().1) };
        numkong::cast(input, output).unwrap();
    }
    fn with<Wide: CastDtype>(narrow: Format) -> Option<[fn(&[u8], &mut [u8]); 2]> {
        Some(match narrow {
            Format::BF16 => [cast::<Wide, numkong::bf16>, cast::<numkong::bf16, Wide>],
            Format::F16 => [cast::<Wide, numkong::f16>, cast::<numkong::f16, Wide>],
            Format::F8E4M3FN => [cast::<Wide, numkong::e4m3>, cast::<numkong::e4m3, Wide>],
            Format::F8E5M2 => [cast::<Wide, numkong::e5m2>, cast::<numkong::e5m2, Wide>],
            Format::F6E2M3FN => [cast::<Wide, numkong::e2m3>, cast::<numkong::e2m3, Wide>],
            Format::F6E3M2FN => [cast::<Wide, numkong::e3m2>, cast::<numkong::e3m2, Wide>],
            _ => return None,
        })
    }
    Some(Box::new(match (from, to) {
        (Format::F32, _) => with::<f32>(to)?[0],
        (_, Format::F32) => with::<f32>(from)?[1],
        (Format::BF16, _) => with::<numkong::bf16>(to)?[0],
        (_, Format::BF16) => with::<numkong::bf16>(from)?[1],
        _ => return None,
    }))
}

fn half(from: Format, to: Format) -> Option<Routine> {
    Some(match (from, to) {
        (Format::F32, Format::F16) => Box::new(|a, b| cast_slice_mut::<_, f16>(b).convert_from_f32_slice(cast_slice(a))),
        (Format::F32, Format::BF16) => Box::new(|a, b| cast_slice_mut::<_, bf16>(b).convert_from_f32_slice(cast_slice(a))),
        (Format::F16, Format::F32) => Box::new(|a, b| cast_slice::<_, f16>(a).convert_to_f32_slice(cast_slice_mut(b))),
        (Format::BF16, Format::F32) => Box::new(|a, b| cast_slice::<_, bf16>(a).convert_to_f32_slice(cast_slice_mut(b))),
        _ => return None,
    })
}

fn each<A: bytemuck::Pod, B: bytemuck::Pod>(convert: impl Fn(A) -> B + 'static) -> Routine {
    Box::new(move |input, output| {
        cast_slice(input).iter().zip(cast_slice_mut(output)).for_each(|(&input, output)| *output = convert(input));
    })
}

fn float8(from: Format, to: Format) -> Option<Routine> {
    Some(match (from, to) {
        (Format::F32, Format::F8E4M3FN) => each(|value| float8::F8E4M3::from_f32(value).to_bits()),
        (Format::F32, Format::F8E5M2) => each(|value| float8::F8E5M2::from_f32(value).to_bits()),
        (Format::F8E4M3FN, Format::F32) => each(|code| float8::F8E4M3::from_bits(code).to_f32()),
        (Format::F8E5M2, Format::F32) => each(|code| float8::F8E5M2::from_bits(code).to_f32()),
        _ => return None,
    })
}

fn apfloat(from: Format, to: Format) -> Option<Routine> {
    fn convert<A: FloatConvert<B>, B: Float>(code: impl Into<u128>) -> u128 {
        A::from_bits(code.into()).convert(&mut false).value.to_bits()
    }
    Some(match (from, to) {
        (Format::F32, Format::F16) => each(|code: u32| convert::<Single, Half>(code) as u16),
        (Format::F32, Format::BF16) => each(|code: u32| convert::<Single, BFloat>(code) as u16),
        (Format::F32, Format::F8E4M3FN) => each(|code: u32| convert::<Single, Float8E4M3FN>(code) as u8),
        (Format::F32, Format::F8E5M2) => each(|code: u32| convert::<Single, Float8E5M2>(code) as u8),
        (Format::BF16, Format::F8E4M3FN) => each(|code: u16| convert::<BFloat, Float8E4M3FN>(code) as u8),
        (Format::BF16, Format::F8E5M2) => each(|code: u16| convert::<BFloat, Float8E5M2>(code) as u8),
        (Format::F16, Format::F32) => each(|code: u16| convert::<Half, Single>(code) as u32),
        (Format::BF16, Format::F32) => each(|code: u16| convert::<BFloat, Single>(code) as u32),
        (Format::F8E4M3FN, Format::F32) => each(|code: u8| convert::<Float8E4M3FN, Single>(code) as u32),
        (Format::F8E5M2, Format::F32) => each(|code: u8| convert::<Float8E5M2, Single>(code) as u32),
        (Format::F8E4M3FN, Format::BF16) => each(|code: u8| convert::<Float8E4M3FN, BFloat>(code) as u16),
        (Format::F8E5M2, Format::BF16) => each(|code: u8| convert::<Float8E5M2, BFloat>(code) as u16),
        _ => return None,
    })
}
