//! Profiles keep their names and their meaning. The codes here were read from the libraries themselves.

use everyfloat::{Context, ErrorKind, Flags, Float, Format, Overflow, Profile, Round};

const NAMES: [(&str, &str, Profile); 5] = [
    ("ml_dtypes", "ml_dtypes-0.7", Profile::ML_DTYPES_0_7),
    ("torch", "torch-2.16", Profile::TORCH_2_16),
    ("onnx", "onnx-24", Profile::ONNX_24),
    ("cuda", "cuda-12.9", Profile::CUDA_12_9),
    ("llvm", "llvm-22", Profile::LLVM_22),
];

#[test]
fn names_and_aliases() {
    for (alias, name, profile) in NAMES {
        assert_eq!((profile.alias(), profile.name()), (Some(alias), name));
        assert_eq!((alias.to_uppercase().parse(), name.parse()), (Ok(profile), Ok(profile)));
    }
    let error = "torch-2.15".parse::<Profile>().unwrap_err();
    assert!(error.kind() == ErrorKind::UnknownName && error.to_string().contains("torch-2.16"), "{error}");
}

#[test]
fn where_the_libraries_disagree() {
    const LACKS: u128 = u128::MAX;
    let single = |bits| Float::from_bits(Format::F32, bits);
    // In the order of `NAMES`. Three of llvm's are faults in APFloat, and follow our own rules.
    let cases = [
        (Float::from(465.0_f32), Format::F8E4M3FN, [0x7F, 0x7E, 0x7E, 0x7E, 0x7F]),
        (Float::from(f32::NEG_INFINITY), Format::F8E5M2, [0xFC, 0xFC, 0xFB, 0xFB, 0xFC]),
        (single(0xFFC0_0000), Format::F8E5M2, [0xFE, 0xFF, 0xFF, 0x7F, 0xFE]),
        (single(0x7FE0_0000), Format::F8E5M2, [0x7E, 0x7F, 0x7F, 0x7F, 0x7F]),
        (single(0x7FC0_0000), Format::F6E2M3FN, [0x20, LACKS, LACKS, 0x1F, 0x1F]),
        (single(0x7FE0_0000), Format::BF16, [0x7FC0, 0xFFFF, 0x7FC0, 0x7FFF, 0x7FE0]),
        (single(0x7F80_0001), Format::F16, [0x7C01, 0x7E00, 0x7E00, 0x7FFF, 0x7E00]),
        (Float::from(0.0_f32), Format::F8E8M0FNU, [0xFF, 0, 0, 0, 0]),
        (Float::from(1.25_f32), Format::F8E8M0FNU, [0x7F, 0x7F, 0x80, 0x80, 0x7F]),
        (Float::from(-1.25_f32), Format::F8E8M0FNU, [0xFF, 0x7F, 0, 0x80, 0xFF]),
        (
            Float::from_bits(Format::F8E8M0FNU, 0xFF),
            Format::F32,
            [0x7FC0_0000, 0x7F80_0001, 0x7FC0_0000, 0x7FFF_0000, 0x7FC0_0000],
        ),
        (
            Float::from_bits(Format::F8E4M3FNUZ, 0x80),
            Format::F32,
            [0xFFC0_0000, 0x7F80_0001, 0xFFC0_0000, LACKS, 0x7FC0_0000],
        ),
        (Float::from_bits(Format::F8E5M2, 0x7C), Format::F8E5M2, [0x7C; 5]),
        (single(0x7F80_0001), Format::F32, [0x7F80_0001; 5]),
    ];
    for (value, target, codes) in cases {
        let cast = |profile| Context::like(profile, target).unwrap().convert(value).value.to_bits();
        let found = NAMES.map(|(.., it)| if it.has_cast(value.format(), target) { cast(it) } else { LACKS });
        assert_eq!(found, codes, "{value:?} into {target}");
    }
}

#[test]
fn an_option_overrides_the_profile_and_leaves_the_rest() {
    let cuda = Context::like(Profile::CUDA_12_9, Format::F8E5M2).unwrap().with_overflow(Overflow::Ieee);
    assert_eq!([1e9_f32, -f32::NAN].map(|x| cuda.convert(x.into()).value.to_bits()), [0x7C, 0x7F]);
    let scale = Context::like(Profile::CUDA_12_9, Format::F8E8M0FNU).unwrap().with_rounding(Round::TowardZero);
    let result = scale.convert((-1.9_f32).into());
    assert_eq!((result.value.to_bits(), result.flags), (0x7F, Flags::INVALID | Flags::INEXACT));
    let copy = Context::like(Profile::TORCH_2_16, Format::F32).unwrap().with_overflow(Overflow::Saturate);
    assert_eq!(copy.convert(f32::INFINITY.into()).value, f32::MAX.into());
}

#[test]
fn arithmetic_keeps_our_nans() {
    let cuda = Context::like(Profile::CUDA_12_9, Format::F16).unwrap();
    let (nan, one) = (Float::from_bits(Format::F16, 0xFE01), Float::from(1.0_f32));
    assert_eq!([cuda.add(nan, one), cuda.minimum(nan, one), cuda.minnum(nan, nan)].map(|it| it.value), [nan; 3]);
}

/// WebAssembly's own tests of literals want these bits, and C compilers give them on each of these machines.
#[test]
fn a_nan_literal_keeps_its_sign_on_every_instruction_set() {
    for name in ["x86-sse", "aarch64", "aarch64-dn", "riscv", "wasm"] {
        let read = |format, text| Context::like(name.parse().unwrap(), format).unwrap().parse(text).unwrap().value;
        let codes =
            [read(Format::F32, "nan"), read(Format::F32, "-nan"), read(Format::F64, "-nan")].map(Float::to_bits);
        assert_eq!(codes, [0x7FC0_0000, 0xFFC0_0000, 0xFFF8 << 48], "{name}");
    }
}
