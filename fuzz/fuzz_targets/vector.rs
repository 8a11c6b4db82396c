//! Vector kernels against scalar code: casts on every level, in any formats, layouts, lengths and alignments, with
//! any options or profile; and element-wise operations.
#![no_main]
// Each module of the tests has more than this target calls.
#![allow(dead_code, unused_imports)]

#[path = "../../tests/bulk/harness.rs"]
mod harness;
#[path = "../../tests/bulk/stochastic.rs"]
mod stochastic;
#[path = "../../tests/bulk/storage.rs"]
mod storage;

use everyfloat::conform::arbitrary_float;
use everyfloat::{Cast, Constant, Flags, Folder, Format, Layout, PackedVec, Profile, Type, VectorLevel};
use everyfloat_fuzz::reference::cases::{Random, code_in_range};
use everyfloat_fuzz::reference::{self, Settings};
use everyfloat_fuzz::settings;
use harness::Job;
use libfuzzer_sys::arbitrary::{Result, Unstructured};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let bytes = &mut Unstructured::new(bytes);
    _ = if bytes.ratio(1, 8).unwrap_or(false) { operation(bytes) } else { cast(bytes) };
});

fn cast(bytes: &mut Unstructured) -> Result<()> {
    // The special kernels are for built-in formats, and most start from one of a few.
    let usual = [Format::F32, Format::BF16, Format::F16, Format::F64];
    let from = if bytes.arbitrary()? { *bytes.choose(&usual)? } else { bytes.arbitrary()? };
    let mut to = settings(bytes.arbitrary()?);
    if bytes.arbitrary()? {
        to.format = *bytes.choose(Format::ALL)?;
    }
    let like = if bytes.arbitrary()? { Some(*bytes.choose(Profile::ALL)?) } else { None };
    let job = Job {
        layouts: [*bytes.choose(Layout::ALL)?, *bytes.choose(Layout::ALL)?],
        like: like.filter(|profile| profile.has_cast(from, to.format)),
        stochastic: bytes.arbitrary()?,
        ..Job::new(from, to)
    };
    let random = &mut Random::new(bytes.arbitrary::<u16>()?.into());
    let codes = codes(bytes, from, to.format, random)?;
    // The reference, which stands in for stochastic rounding, knows no profiles.
    if job.stochastic.is_none() || job.like.is_none() {
        job.check(&codes, random);
    }
    if let Some((_, offset)) = job.stochastic {
        let run = |cast: Cast, codes: &[u128]| {
            let input = PackedVec::from_codes(job.layouts[0].of(from), codes).unwrap();
            let mut output = PackedVec::zeroed(job.layouts[1].of(to.format), codes.len()).unwrap();
            cast.run(&input, &mut output).unwrap();
            Vec::from_iter(output.as_slice().iter())
        };
        let whole = run(job.cast().with_level(VectorLevel::Scalar), &codes);
        for level in VectorLevel::available() {
            let (cast, (head, tail)) = (job.cast().with_level(level), codes.split_at(random.below(codes.len() + 1)));
            let later = cast.clone().with_offset(offset.wrapping_add(head.len() as u64));
            assert_eq!([run(cast, head), run(later, tail)].concat(), whole, "{level}, cut at {}, {job:?}", head.len());
        }
    }
    Ok(())
}

/// The rest of the input as codes, placed among others that are all in range, or all the same.
fn codes(bytes: &mut Unstructured, from: Format, to: Format, random: &mut Random) -> Result<Vec<u128>> {
    let len = match bytes.arbitrary::<u8>()? {
        255 => bytes.int_in_range(0..=4500)?,
        len => len.into(),
    };
    let mut codes = match bytes.arbitrary()? {
        true => vec![arbitrary_float(bytes, from)?.to_bits(); len],
        false => (0..len).map(|_| code_in_range(from, to, random)).collect(),
    };
    while !bytes.is_empty() && len > 0 {
        codes[bytes.choose_index(len)?] = arbitrary_float(bytes, from)?.to_bits();
    }
    Ok(codes)
}

/// The folder runs a long constant on vectors, and a scalar through the table of operations.
fn operation(bytes: &mut Unstructured) -> Result<()> {
    const BY_ARITY: [&[&str]; 3] = [
        &[
            "arith.negf",
            "math.absf",
            "math.sqrt",
            "math.floor",
            "math.ceil",
            "math.trunc",
            "math.round",
            "math.roundeven",
        ],
        &["arith.addf", "arith.subf", "arith.mulf", "arith.divf", "arith.minimumf", "arith.maximumf", "math.copysign"],
        &["math.fma"],
    ];
    let (format, arity): (Format, usize) = (bytes.arbitrary()?, bytes.int_in_range(1..=3)?);
    let (&name, random) = (bytes.choose(BY_ARITY[arity - 1])?, &mut Random::new(bytes.arbitrary::<u16>()?.into()));
    let codes = codes(bytes, format, format, random)?;
    let len = codes.len() / arity;
    let (scalar, folder) = (Type::float(format), Folder::new());
    let tensor = Type::tensor([len as u64], scalar.clone()).unwrap();
    let operand = |index: usize| {
        let values = PackedVec::from_codes(Layout::Packed.of(format), &codes[index * len..][..len]).unwrap();
        Constant::from_floats(tensor.clone(), &values).unwrap()
    };
    let operands: Vec<_> = (0..arity).map(operand).collect();

    let one =
        |index| folder.fold(name, &Vec::from_iter(operands.iter().flat_map(|it| it.element(index))), &scalar).ok();
    let expected = (0..len as u64).map(one).collect::<Option<Vec<_>>>().map(|results| {
        let flags = results.iter().fold(Flags::NONE, |flags, result| flags | result.flags);
        (
            Constant::from_elements(tensor.clone(), &Vec::from_iter(results.into_iter().map(|it| it.value))).unwrap(),
            flags,
        )
    });
    let actual = folder.fold(name, &operands, &tensor).ok().map(|result| (result.value, result.flags));
    assert_eq!(actual, expected, "{name} of {operands:#?}");
    Ok(())
}
