//! Sizing in batch, against arithmetic in 128 bits.

use everyfloat::{ErrorKind, Measure, Sizer};

use crate::parse;

#[track_caller]
fn check(text: &str, measure: Measure, bits: u128, counts: &[u64]) {
    let unit = if measure == Measure::Bits { 1 } else { 8 };
    let exact = |&count: &u64| u64::try_from((u128::from(count) * bits).div_ceil(unit)).ok();
    let mut sizes = vec![1; counts.len()];
    let result = Sizer::new().size_batch(&parse(text), measure, counts, &mut sizes);
    assert_eq!(sizes, counts.iter().map(|count| exact(count).unwrap_or(u64::MAX)).collect::<Vec<_>>(), "{text}");
    match counts.iter().position(|count| exact(count).is_none()) {
        None => result.unwrap(),
        Some(index) => {
            let error = result.unwrap_err();
            assert!(error.kind() == ErrorKind::Limit && error.to_string().contains(&format!("index {index},")));
        }
    }
}

#[test]
fn every_length_and_the_edges_of_overflow() {
    for (text, measure, bits) in [
        ("i0", Measure::Bits, 0),
        ("i1", Measure::Bits, 1),
        ("i1", Measure::DenseBytes, 1),
        ("f6E2M3FN", Measure::PackedBytes, 6),
        ("i79", Measure::Bits, 79),
        ("i79", Measure::PackedBytes, 79),
        ("complex<tf32>", Measure::DenseBytes, 48),
        ("vector<4294967297xi1>", Measure::PackedBytes, (1 << 32) + 1),
    ] {
        let ordinary: Vec<u64> = (0..600).map(|index| index * index * 37).collect();
        for length in (0..70).chain([255, 256, 257, 600]) {
            check(text, measure, bits, &ordinary[..length]);
        }
        for edge in [1, 8].map(|unit| u128::from(u64::MAX) * unit / bits.max(1)) {
            for (step, count) in (edge - 9..edge + 3).enumerate() {
                let count = count.try_into().unwrap_or(u64::MAX);
                let mut counts = ordinary.clone();
                counts[step * 53] = count;
                check(text, measure, bits, &counts);
                check(text, measure, bits, &[count]);
            }
        }
    }
}

#[test]
fn bad_arguments() {
    let kind = |text, sizes| Sizer::new().size_batch(&parse(text), Measure::Bits, &[1], sizes).unwrap_err().kind();
    let (mut none, mut one) = ([], [0]);
    assert_eq!(kind("f32", &mut none[..]), ErrorKind::Mismatch);
    assert_eq!(kind("none", &mut one[..]), ErrorKind::Unsupported);
}
