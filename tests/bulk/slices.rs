//! Typed slices are the native layout, and those that do not fit the cast are refused untouched.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use everyfloat::{Cast, Context, Element, Error, ErrorKind, Format, Layout, PackedSlice, PackedSliceMut};
use half::{bf16, f16};
use num_complex::Complex;

use crate::harness::{Job, counts};
use crate::reference::Settings;
use crate::reference::cases::Random;

fn typed<T: Pod>(bytes: &[u8]) -> Vec<T> {
    let mut values = vec![T::zeroed(); bytes.len() / size_of::<T>()];
    cast_slice_mut(&mut values).copy_from_slice(bytes);
    values
}

fn check_types<S: Element + Pod, T: Element + Pod>(from: Format, to: Format) {
    let (len, mut random) = (602, Random::new(40));
    let job = Job { layouts: [Layout::Native; 2], ..Job::new(from, Settings::new(to)) };
    let case = job.prepare(&job.dense_codes(len, &mut random), &mut random);
    let input = typed::<S>(&case.input);
    let mut outputs = [(); 4].map(|()| typed::<T>(&random.bytes(case.output.len())));
    job.cast().run(&input, &mut outputs[0]).unwrap();
    job.cast().run_parallel(&input[..], &mut outputs[1][..]).unwrap();
    assert_eq!(counts(job.cast().run_counting(&input, &mut outputs[2]).unwrap()), case.counts[len], "{job:?}");
    assert_eq!(counts(job.cast().run_parallel_counting(&input, &mut outputs[3]).unwrap()), case.counts[len], "{job:?}");
    for output in outputs {
        assert_eq!(cast_slice::<T, u8>(&output), case.output, "{job:?}");
    }
}

#[test]
fn float_types() {
    check_types::<f32, f16>(Format::F32, Format::F16);
    check_types::<f32, bf16>(Format::F32, Format::BF16);
    check_types::<f32, f32>(Format::F32, Format::TF32);
    check_types::<f32, f16>(Format::TF32, Format::F16);
    check_types::<f64, f32>(Format::F64, Format::F32);
    check_types::<f16, f64>(Format::F16, Format::F64);
    check_types::<bf16, f16>(Format::BF16, Format::F16);
}

#[test]
fn integers_as_codes() {
    check_types::<f32, u8>(Format::F32, Format::F4E2M1FN);
    check_types::<u8, u16>(Format::F6E3M2FN, Format::BF16);
    check_types::<u16, u32>(Format::F16, Format::TF32);
    check_types::<u32, u64>(Format::TF32, Format::F64);
    check_types::<u64, u128>(Format::F64, Format::F80);
    check_types::<u128, u8>(Format::F128, Format::F8E4M3FN);
}

#[test]
fn complex_numbers_part_by_part() {
    check_types::<Complex<f32>, Complex<f16>>(Format::F32, Format::F16);
    check_types::<Complex<f64>, Complex<bf16>>(Format::F64, Format::BF16);
    check_types::<Complex<f32>, u8>(Format::F32, Format::F8E5M2);
    check_types::<u8, Complex<f64>>(Format::F8E5M2, Format::F64);
}

#[test]
fn slices_and_packed_views_mix() {
    let (values, mut bytes, mut back) = ([0.5_f32, 6.0, 1.0], [0xFF; 2], [0.0_f32; 3]);
    let packing = Layout::Packed.of(Format::F4E2M1FN);
    let narrow = Cast::new(Format::F32, Context::new(Format::F4E2M1FN));
    narrow.run(&values, &mut PackedSliceMut::new(&mut bytes, packing, 3).unwrap()).unwrap();
    assert_eq!(bytes, [0x71, 0x02]);
    let widen = Cast::new(Format::F4E2M1FN, Context::new(Format::F32));
    widen.run(&PackedSlice::new(&bytes, packing, 3).unwrap(), &mut back).unwrap();
    assert_eq!(back, values);
}

#[track_caller]
fn assert_mismatch<T: std::fmt::Debug>(result: Result<T, Error>, mentions: [&str; 2]) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Mismatch, "{error}");
    assert!(mentions.iter().all(|words| error.to_string().contains(words)), "{mentions:?} are not in: {error}");
}

#[test]
fn different_lengths_are_refused() {
    let cast = Cast::new(Format::F32, Context::new(Format::F8E4M3FN));
    for len in [0, 69, 71] {
        let (input, mut output, mentions) = ([1.0_f32; 70], vec![7_u8; len], ["70", &len.to_string()]);
        assert_mismatch(cast.run(&input, &mut output), mentions);
        assert_mismatch(cast.run_counting(&input, &mut output), mentions);
        assert_mismatch(cast.run_parallel(&input, &mut output), mentions);
        assert_mismatch(cast.run_parallel_counting(&input, &mut output), mentions);
        assert_eq!(output, vec![7; len]);
    }
    assert!(cast.run(&[Complex::new(1.0_f32, 2.0)], &mut [0_u8]).is_err());
}

#[test]
fn elements_of_another_format_or_width_are_refused() {
    let cast = Cast::new(Format::F32, Context::new(Format::BF16));
    assert_mismatch(cast.run(&[1.0_f64], &mut [0_u16]), ["f64", "f32"]);
    assert_mismatch(cast.run(&[1.0_f32], &mut [f16::ZERO]), ["f16", "bf16"]);
    assert_mismatch(cast.run(&[1.0_f32; 2], &mut [0_u8; 4]), ["8", "bf16"]);
    assert_mismatch(cast.run(&[1.0_f32], &mut [0_u32]), ["32", "bf16"]);
    assert_mismatch(cast.run(&[0_u8; 4], &mut [0_u16]), ["8", "f32"]);
    let mut bytes = [0; 2];
    let mut narrower = PackedSliceMut::new(&mut bytes, Layout::Packed.of_width(15).unwrap(), 1).unwrap();
    assert_mismatch(cast.run(&[1.0_f32], &mut narrower), ["15", "bf16"]);
}
