//! The proptest strategies and the `Arbitrary` types reach what they promise.
#![cfg(all(feature = "arbitrary", feature = "proptest"))]

use std::collections::HashSet;

use arbitrary::Unstructured;
use everyfloat::conform::{arbitrary_float, floats};
use everyfloat::{Context, Float, Format};
use proptest::prelude::{Strategy, any};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::reference::cases::Random;

const DRAWS: usize = 2000;

fn sampled<T>(strategy: impl Strategy<Value = T>) -> Vec<T> {
    let mut runner = TestRunner::deterministic();
    (0..DRAWS).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

fn fuzzed<T>(make: impl Fn(&mut Unstructured) -> arbitrary::Result<T>) -> Vec<T> {
    let mut random = Random::new(1);
    (0..DRAWS).map(|_| make(&mut Unstructured::new(&random.bytes(40))).unwrap()).collect()
}

#[test]
fn floats_of_a_wide_format_reach_every_class() {
    for values in [sampled(floats(Format::F128)), fuzzed(|bytes| arbitrary_float(bytes, Format::F128))] {
        assert_eq!(values.iter().map(|value| value.class()).collect::<HashSet<_>>().len(), 6);
        assert!(values.contains(&Format::F128.largest()));
    }
}

#[test]
fn contexts_have_odd_formats_and_every_option() {
    for contexts in [sampled(any::<Context>()), fuzzed(|bytes| bytes.arbitrary::<Context>())] {
        let formats: HashSet<Format> = contexts.iter().map(|context| context.format()).collect();
        assert!(formats.len() > 300 && formats.contains(&Format::F80));
        assert!(formats.iter().any(|format| !format.is_signed() && !format.has_zero() && format.name().is_none()));
        assert_eq!(contexts.iter().map(|it| it.with_format(Format::F16)).collect::<HashSet<_>>().len(), 6 * 3 * 2 * 4);
    }
}

#[test]
fn floats_of_any_format_fit_it() {
    for value in [sampled(any::<Float>()), fuzzed(|bytes| bytes.arbitrary::<Float>())].concat() {
        assert_eq!(Float::from_bits(value.format(), value.to_bits()), value);
    }
    assert!(Unstructured::new(&[]).arbitrary::<(Float, Context)>().is_ok());
}
