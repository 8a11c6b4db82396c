//! MLIR types: what is printed reads back, and the sizes equal a count on big integers.
#![no_main]

use dashu_int::UBig;
use everyfloat::{Dimension, Measure, Sizer, Type, TypeKind};
use everyfloat_fuzz::located;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some(ty) = located(text, text.parse::<Type>()) else { return };
    let printed = ty.to_string();
    let back: Type = printed.parse().unwrap_or_else(|error| panic!("{printed}: {error}"));
    // As in MLIR, reading an affine map again may simplify it further.
    if !printed.contains("affine_map") {
        assert_eq!(back, ty);
    }

    let mut extents = Vec::new();
    let expected = bits(&ty, &mut extents);
    let sizer = Sizer::new().with_extents(extents.iter().copied());
    let size = |measure| sizer.size(&ty, measure).ok();
    assert_eq!(size(Measure::Bits), expected.and_then(|bits| bits.try_into().ok()), "{ty} with {extents:?}");
    assert_eq!(size(Measure::PackedBytes), size(Measure::Bits).map(|bits| bits.div_ceil(8)));
    if extents.is_empty() && ty.size_in_bits().is_ok() {
        assert_eq!(ty.size_in_bits().ok(), size(Measure::Bits));
    }
    // Padding only adds.
    let padded = [size(Measure::DenseBytes), sizer.data_layout(&ty).ok().map(|layout| layout.bytes())];
    assert!(padded.iter().all(|bytes| bytes.is_none() || *bytes >= size(Measure::PackedBytes)), "{ty}");
    if let Ok(span) = sizer.span_bytes(&ty) {
        assert!(span == 0 || sizer.elements(&ty) != Ok(0), "{ty}");
    }
});

/// The bits in `ty`, if it has a size, with an extent chosen for each open dimension. An unranked shape gets none.
fn bits(ty: &Type, extents: &mut Vec<u64>) -> Option<UBig> {
    fn unranked(ty: &Type) -> usize {
        match ty.kind() {
            TypeKind::Tuple(members) => members.iter().map(unranked).sum(),
            _ => usize::from(ty.is_shaped() && ty.shape().is_none()) + ty.element_type().map_or(0, unranked),
        }
    }
    if unranked(ty) > 1 {
        return None;
    }
    match ty.kind() {
        TypeKind::Float(format) => Some(format.bits().into()),
        TypeKind::Integer { width, .. } => Some((*width).into()),
        TypeKind::Index => Some(64_u8.into()),
        TypeKind::Complex(part) => Some(bits(part, extents)? * 2_u8),
        TypeKind::Tuple(members) => members.iter().map(|member| bits(member, extents)).sum(),
        _ => {
            let element = ty.element_type().filter(|element| !matches!(element.kind(), TypeKind::MemRef { .. }))?;
            let mut count = UBig::ONE;
            for &dimension in ty.shape().unwrap_or_default() {
                let extent = match dimension {
                    Dimension::Fixed(extent) => extent,
                    Dimension::Scalable(base) => 2 * base,
                    _ => [3, u64::MAX, 0][extents.len() % 3],
                };
                extents.extend((dimension != Dimension::Fixed(extent)).then_some(extent));
                count *= extent;
            }
            Some(count * bits(element, extents)?)
        }
    }
}
