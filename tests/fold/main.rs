//! Constants and the folder, against the exact reference. The ignored tests need `mlir-opt-22`.

#[path = "../reference/mod.rs"]
mod reference;

mod arithmetic;
mod calls;
mod constants;
mod dialects;
mod mlir_opt;
mod prune;
mod shaders;
mod spirv;
mod stablehlo;
mod text;
mod text_scopes;

use everyfloat::{Constant, Float, Format, Type};
use reference::cases::{Random, special_codes};

fn built_in() -> impl Iterator<Item = Format> {
    everyfloat::NamedFormat::catalogue().map(|named| named.format())
}

#[track_caller]
fn constant(text: &str) -> Constant {
    text.parse().unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn tensor_type(len: usize, element: Type) -> Type {
    Type::tensor([len as u64], element).unwrap()
}

fn tensor(elements: &[Constant]) -> Constant {
    Constant::from_elements(tensor_type(elements.len(), elements[0].ty().clone()), elements).unwrap()
}

/// Every value of a format of up to 8 bits. Of a wider one, the special values and `count` random ones.
fn values(format: Format, count: usize, random: &mut Random) -> Vec<Float> {
    let codes: Vec<u128> = match format.bits() {
        bits @ ..=8 => (0..1 << bits).collect(),
        bits => special_codes(format).into_iter().chain((0..count).map(|_| random.bits(bits))).collect(),
    };
    codes.into_iter().map(|code| Float::from_bits(format, code)).collect()
}
