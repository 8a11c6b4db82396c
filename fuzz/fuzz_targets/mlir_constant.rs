//! MLIR constants: the text, the raw buffer and the elements each give the same constant back.
#![no_main]

use everyfloat::{Constant, Measure, Sizer};
use everyfloat_fuzz::located;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some(constant) = located(text, text.parse::<Constant>()) else { return };
    let ty = constant.ty();
    // The target for types covers encodings.
    if ty.to_string().contains("affine_map") {
        return;
    }
    for printed in [format!("{constant}"), format!("{constant:#}")] {
        assert_eq!(printed.parse().as_ref(), Ok(&constant), "{printed}");
    }
    // A short literal can stand for megabytes of one wide integer.
    let element = constant.element(0);
    if element.as_ref().is_some_and(|element| element.ty().size_in_bits().unwrap() > 1 << 16) {
        return;
    }

    let bytes = constant.to_bytes();
    if let Some(element) = element.filter(|_| constant.is_splat()) {
        assert_eq!(Constant::splat(ty.clone(), &element).as_ref(), Ok(&constant));
    } else if let Some(shape) = ty.static_shape() {
        assert_eq!(Sizer::new().size(ty, Measure::DenseBytes), Ok(bytes.len() as u128));
        let elements: Vec<_> = (0..).map_while(|index| constant.element(index)).collect();
        assert_eq!(elements.len() as u64, shape.into_iter().fold(1, u64::saturating_mul));
        assert!(elements.is_empty() || elements.iter().any(|element| *element != elements[0]));
        assert_eq!(Constant::from_elements(ty.clone(), &elements).as_ref(), Ok(&constant));
    }
    assert_eq!(Constant::from_bytes(ty.clone(), &bytes), Ok(constant));
});
