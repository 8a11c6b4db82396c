//! Constructors, accessors, equality and hashing.

use std::collections::HashSet;

use everyfloat::{Dimension, Error, Format, MemRefLayout, Signedness, Type, TypeKind};

use crate::parse;

#[test]
fn constructors_agree_with_the_parser() -> Result<(), Error> {
    let single = || Type::float(Format::F32);
    let built = [
        (Type::integer(79, Signedness::Unsigned)?, "ui79"),
        (Type::complex(single())?, "complex<f32>"),
        (Type::vector([2.into(), Dimension::Scalable(4)], Type::index())?, "vector<2x[4]xindex>"),
        (Type::tensor([Dimension::Dynamic], single())?.with_encoding("{b,a}")?, "tensor<?xf32, {a, b}>"),
        (Type::unranked_tensor(single())?, "tensor<*xf32>"),
        (Type::memref([2], single())?.with_strides([None], Some(-1))?, "memref<2xf32, strided<[?], offset: -1>>"),
        (Type::memref([2], single())?.with_layout("affine_map<(i) -> (i)>")?.with_memory_space("0")?, "memref<2xf32>"),
        (Type::unranked_memref(single())?.with_memory_space("0x10")?, "memref<*xf32, 16>"),
        (Type::tuple([Type::none(), single()])?, "tuple<none, f32>"),
        (Type::function([single()], [])?, "(f32) -> ()"),
        (Type::opaque("llvm", "ptr<1>")?, "!llvm.ptr<1>"),
        (parse("memref<2xi8, strided<[2]>, 1>").with_element_type(single())?, "memref<2xf32, strided<[2]>, 1>"),
    ];
    let set: HashSet<&Type> = built.iter().map(|(built, _)| built).collect();
    assert_eq!(set.len(), built.len());
    for (built, text) in &built {
        assert_eq!(built.to_string(), *text);
        assert_eq!(set.get(&parse(text)), Some(&built));
    }
    Ok(())
}

#[test]
fn constructors_verify() {
    let single = || Type::float(Format::F32);
    for (result, cause) in [
        (Type::integer(1 << 24, Signedness::Signless), "at most"),
        (Type::complex(Type::index()), "not index"),
        (Type::vector([0], single()), "cannot be 0"),
        (Type::tensor([1 << 63], single()), "at most"),
        (Type::memref([Dimension::Scalable(1)], single()), "scalable"),
        (Type::opaque("a.b", "c"), "cannot name a dialect"),
        (Type::opaque("a", "b>c<d"), "not balanced"),
        (single().with_element_type(single()), "no element type"),
        (parse("vector<2xf32>").with_element_type(parse("complex<f32>")), "a vector holds"),
        (parse("tensor<*xf32>").with_encoding("1"), "unranked"),
        (parse("tensor<f32>").with_encoding("1>"), "expected the end"),
        (parse("tensor<f32>").with_memory_space("1"), "only a memref"),
        (parse("memref<2xf32>").with_layout("1"), "a layout is"),
        (parse("memref<2xf32>").with_strides([], None), "rank 0"),
        (parse("memref<2xf32>").with_strides([Some(i64::MIN)], None), "at most"),
    ] {
        let message = result.expect_err(cause).to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_type_comes_apart() {
    let view = parse("memref<?x3xcomplex<f16>, strided<[?, -1], offset: 2>, \"shared\">");
    assert_eq!(view.shape(), Some(&[Dimension::Dynamic, Dimension::Fixed(3)][..]));
    assert_eq!(view.static_shape(), None);
    assert_eq!(view.element_type().and_then(Type::element_type).and_then(Type::format), Some(Format::F16));
    let TypeKind::MemRef { layout: MemRefLayout::Strided { strides, offset, .. }, memory_space, .. } = view.kind()
    else {
        panic!("{view}");
    };
    assert_eq!((&strides[..], *offset, memory_space.as_deref()), (&[None, Some(-1)][..], Some(2), Some("\"shared\"")));
}

#[test]
fn a_users_format_is_a_type() {
    let element = Type::float("binary5p3se".parse().unwrap());
    assert_eq!(Type::vector([3], element).unwrap().size_in_bits(), Ok(15));
}
