//! Bits, bytes, conversions, text and casts.

use everyfloat::*;

use crate::reference::{Model, Settings, ones};
use crate::{double, nearest, samples};

#[test]
fn bits_lie_in_the_native_layout_and_padding_is_ignored() {
    macro_rules! check {
        ($name:ident, $bits:ty) => {
            let format = $name::FORMAT;
            let shift = Model::of(format).native_shift();
            assert_eq!(8 * size_of::<$name>() as u32, Layout::Native.of(format).stride());
            for code in samples(format) {
                let stored = (code << shift) as $bits;
                let value = $name::from_bits((code | !ones(format.bits())) as $bits);
                assert_eq!(bytemuck::cast::<$name, $bits>(value), stored);
                let dirty = stored | !(ones(format.bits()) << shift) as $bits;
                for same in [value, bytemuck::cast(dirty), $name::from_le_bytes(dirty.to_le_bytes())] {
                    assert_eq!(same.to_bits(), code as $bits);
                    assert_eq!(same.to_le_bytes(), stored.to_le_bytes());
                    assert_eq!(Float::from(same), Float::from_bits(format, code));
                    assert_eq!(same == value, !value.is_nan());
                }
            }
        };
    }
    for_each_type!(all, check);
    assert_eq!(bytemuck::cast::<TF32, f32>(TF32::from_f32(-1.5)), -1.5);
}

#[test]
fn conversions_round_once() {
    macro_rules! check {
        ($name:ident, $bits:ty) => {
            let format = $name::FORMAT;
            for code in samples(format) {
                let value = $name::from_bits(code as $bits);
                assert_eq!(value.to_f64().to_bits(), double(format, code).to_bits());
                assert_eq!(value.to_f32().to_bits(), Settings::new(Format::F32).convert(format, code).code as u32);
            }
            for value in samples(Format::F64).into_iter().map(|code| f64::from_bits(code as u64)) {
                assert_eq!($name::from_f64(value).to_bits(), nearest(format, value) as $bits);
            }
            for code in samples(Format::F32) {
                let expected = Settings::new(format).convert(Format::F32, code).code as $bits;
                assert_eq!($name::from_f32(f32::from_bits(code as u32)).to_bits(), expected);
            }
        };
    }
    for_each_type!(all, check);
    // Through `f32` this would be a tie, and go down.
    const ABOVE_A_TIE: F16 = F16::from_f64(1.0 + 1.0 / 2048.0 + 1.0 / (1_u64 << 40) as f64);
    assert_eq!(ABOVE_A_TIE.to_bits(), 0x3C01);
    assert_eq!((f32::from(F8E4M3FN::MAX), f64::from(F16::MIN)), (448.0, -65504.0));
}

#[test]
fn text_reads_back() {
    macro_rules! check {
        ($name:ident, $bits:ty) => {
            for value in samples($name::FORMAT).into_iter().map(|code| $name::from_bits(code as $bits)) {
                for text in [format!("{value}"), format!("{value:?}"), format!("{value:+E}")] {
                    let back: $name = text.parse().unwrap();
                    assert!(back == value || (back.is_nan() && value.is_nan()), "{text}");
                }
            }
        };
    }
    for_each_type!(all, check);
    let x = F8E4M3FN::MAX;
    assert_eq!(format!("{x} {x:?} {x:7.1} {x:e} {x:#x} {x:X} {x:08b}"), "450 448.0   448.0 4.5e2 0x7e 7E 01111110");
    assert_eq!("1.5.".parse::<BF16>().unwrap_err().position(), Some(3));
}

#[test]
fn slices_go_into_casts() {
    let singles = [1.0_f32, -0.3, 2.7, 1e9, 0.0];
    macro_rules! check {
        ($name:ident, $bits:ty) => {
            let format = $name::FORMAT;
            let (mut typed, mut back) = ([$name::default(); 5], [0.0_f64; 5]);
            Cast::new(Format::F32, Context::new(format)).run(&singles, &mut typed).unwrap();
            Cast::new(format, Context::new(Format::F64)).run(&typed, &mut back).unwrap();
            let codes = singles.map(|single| nearest(format, single.into()));
            assert_eq!(typed.map($name::to_bits), codes.map(|code| code as $bits));
            assert_eq!(back.map(f64::to_bits), codes.map(|code| double(format, code).to_bits()));
        };
    }
    for_each_type!(all, check);
    let wrong = Cast::new(Format::F32, Context::new(Format::F8E5M2)).run(&singles, &mut [F8E4M3FN::ZERO; 5]);
    assert_eq!(wrong.unwrap_err().kind(), ErrorKind::Mismatch);
}
