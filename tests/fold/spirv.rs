//! Binary SPIR-V, in modules that are put together here from the specification's numbers.

use everyfloat::{ErrorKind, Folder};

type Instruction = Vec<u32>;

/// An opcode and its operands.
macro_rules! op {
    ($($word:expr),+) => { vec![$($word as u32),+] };
}

const CAPABILITY: u32 = 17;
const CONSTANT: u32 = 43;
const COMPOSITE: u32 = 44;
const DECORATE: u32 = 71;
const ENTRY_POINT: u32 = 15;
const EXECUTION_MODE: u32 = 16;
const FADD: u32 = 129;
const FCONVERT: u32 = 115;
const RETURN_VALUE: u32 = 254;

// The ids that every module has.
const F32: u32 = 1;
const F16: u32 = 2;
const I8: u32 = 3;
const VEC2: u32 = 4;
const E4M3: u32 = 5;
const ONE: u32 = 6;
/// Three quarters of the last place of 1.
const BIT: u32 = 7;
const GLSL: u32 = 8;
const MAIN: u32 = 9;
const BOUND: u32 = 100;

fn function(id: u32, body: &[Instruction]) -> Vec<Instruction> {
    [&[op![54, F32, id, 0, 99], op![248, id + 80]], body, &[op![56]]].concat()
}

/// `before` stands before the types, and `constants` after them.
fn module(bound: u32, before: &[Instruction], constants: &[Instruction], functions: &[Instruction]) -> Vec<u8> {
    let name = b"GLSL.std.450\0\0\0\0".as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
    let start = [[11, GLSL].into_iter().chain(name).collect(), op![14, 0, 1]];
    let types = [op![22, F32, 32], op![22, F16, 16], op![21, I8, 8, 1], op![23, VEC2, F32, 2], op![22, E4M3, 8, 4214]];
    let values = [op![CONSTANT, F32, ONE, 0x3F80_0000], op![CONSTANT, F32, BIT, 0x33C0_0000]];
    let instructions = [&start, before, &types, &values, constants, functions].concat();
    let words = instructions.into_iter().flat_map(|it| [&[(it.len() as u32) << 16 | it[0]], &it[1..]].concat());
    [0x0723_0203, 0x0001_0600, 0, bound, 0].into_iter().chain(words).flat_map(u32::to_le_bytes).collect()
}

fn fold(bytes: &[u8]) -> Vec<u8> {
    Folder::new().fold_spirv(bytes).unwrap().into_bytes()
}

/// The bits of the constant `%50`, if folding made one.
fn result(before: &[Instruction], constants: &[Instruction], functions: &[Instruction]) -> Option<u32> {
    let folded = fold(&module(BOUND, before, constants, functions));
    let words: Vec<u32> = folded.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    words.windows(4).find(|it| (it[0], it[2]) == (4 << 16 | CONSTANT, 50)).map(|it| it[3])
}

#[test]
fn a_chain_becomes_constants_and_every_other_word_stays() {
    let (name, line, unknown) = (op![5, 22, 0x78], op![8, 90, 1, 1], op![0xFFF0, 21, 7]);
    let chain = [
        op![FADD, F32, 20, ONE, ONE],
        op![80, VEC2, 21, 20, ONE],
        unknown.clone(),
        op![12, VEC2, 22, GLSL, 29, 21],
        op![81, F32, 23, 22, 0],
        op![RETURN_VALUE, 23],
    ];
    let in_main = |body: &[Instruction]| [vec![line.clone()], function(MAIN, body)].concat();
    let source = module(BOUND, &[name.clone(), op![DECORATE, 20, 42]], &[], &in_main(&chain));
    let constants = [
        op![CONSTANT, F32, 20, 0x4000_0000],
        op![COMPOSITE, VEC2, 21, 20, ONE],
        op![CONSTANT, F32, BOUND, 0x4080_0000],
        op![COMPOSITE, VEC2, 22, BOUND, 20],
        op![CONSTANT, F32, 23, 0x4080_0000],
    ];
    let rest = in_main(&[unknown, op![RETURN_VALUE, 23]]);
    let expected = module(BOUND + 1, &[name], &constants, &rest);
    assert_eq!(fold(&source), expected);
    assert_eq!(fold(&expected), expected);

    let swapped = |bytes: &[u8]| bytes.chunks(4).flat_map(|word| word.iter().rev().copied()).collect::<Vec<u8>>();
    assert_eq!(fold(&swapped(&source)), swapped(&expected));

    // The unknown instruction may use %21.
    let pruned = Folder::new().with_prune(true).fold_spirv(&source).unwrap();
    assert_eq!(pruned.bytes(), module(BOUND + 1, &[], &[0, 1, 4].map(|it| constants[it].clone()), &rest));
}

#[test]
fn execution_modes_follow_the_calls() {
    let (sum, call) = (op![FADD, F32, 50, ONE, BIT], |id| op![57, F32, id, 11]);
    let entry = |id| op![ENTRY_POINT, 5, id, 0];
    let toward_zero = |id, width| op![EXECUTION_MODE, id, 4463, width];
    let calling = |callers: &[u32]| {
        let callers = callers.iter().flat_map(|&id| function(id, &[call(id + 30)]));
        callers.chain(function(11, std::slice::from_ref(&sum))).collect::<Vec<_>>()
    };
    let both = [entry(MAIN), entry(10), toward_zero(MAIN, 32)];
    assert_eq!(result(&both, &[], &calling(&[MAIN])), Some(0x3F80_0000));
    assert_eq!(result(&both, &[], &calling(&[10])), Some(0x3F80_0001));
    assert_eq!(result(&both, &[], &calling(&[MAIN, 10])), None);
    assert_eq!(result(&both, &[], &calling(&[])), None);
    assert_eq!(result(&[entry(MAIN), toward_zero(MAIN, 16)], &[], &calling(&[MAIN])), Some(0x3F80_0001));

    let tiny = [op![CONSTANT, F32, 20, 0x0080_0000]];
    let product = function(MAIN, &[op![133, F32, 50, 20, BIT]]);
    assert_eq!(result(&[entry(MAIN)], &tiny, &product), Some(1));
    assert_eq!(result(&[entry(MAIN), op![EXECUTION_MODE, MAIN, 4460, 32]], &tiny, &product), Some(0));
}

/// Vulkan lists both instructions among those that must obey `DenormFlushToZero`.
#[test]
fn unpacking_flushes_by_the_width_of_the_packed_floats() {
    let (word, double, pair) = (30, 31, 32);
    let constants = [
        op![21, word, 32, 0],
        op![22, double, 64],
        op![23, pair, word, 2],
        // The halves are -2^-24 and 2^-14, which is normal. The double is -(2^32 + 1) × 2^-1074.
        op![CONSTANT, word, 20, 0x0400_8001],
        op![CONSTANT, double, 21, 1, 0x8000_0001_u32],
    ];
    let parts = |width: u32, unpack: Instruction, part: u32| {
        let modes = [op![ENTRY_POINT, 5, MAIN, 0], op![EXECUTION_MODE, MAIN, 4460, width]];
        let body = |index: u32| function(MAIN, &[unpack.clone(), op![81, part, 50, 40, index]]);
        [0, 1].map(|index| result(&modes, &constants, &body(index)).unwrap())
    };
    let halves = |width| parts(width, op![12, VEC2, 40, GLSL, 62, 20], F32);
    assert_eq!([halves(16), halves(32)], [[0x8000_0000, 0x3880_0000], [0xB380_0000, 0x3880_0000]]);
    let words = |width| parts(width, op![12, pair, 40, GLSL, 65, 21], word);
    assert_eq!([words(64), words(32)], [[0, 0x8000_0000], [1, 0x8000_0001]]);
    let bitcast = parts(64, op![124, pair, 40, 21], word);
    assert_eq!(bitcast, [1, 0x8000_0001]);
}

#[test]
fn decorations_and_capabilities() {
    let constants =
        [op![CONSTANT, F32, 20, (-1000.5_f32).to_bits()], op![CONSTANT, F32, 21, 0x7FC0_0000], op![50, F32, 22, 0]];
    let with = |before: &[Instruction], instruction| result(before, &constants, &function(MAIN, &[instruction]));
    let (float16, int8) = (op![CAPABILITY, 9], op![CAPABILITY, 39]);
    assert_eq!(with(std::slice::from_ref(&float16), op![FCONVERT, F16, 50, BIT]), Some(2));
    assert_eq!(with(&[float16, op![DECORATE, 50, 39, 1]], op![FCONVERT, F16, 50, BIT]), Some(1));
    assert_eq!(with(&[], op![FCONVERT, F16, 50, BIT]), None, "a shader that only stores f16 has no such constants");
    assert_eq!(with(&[], op![FCONVERT, E4M3, 50, 20]), Some(0xFF));
    assert_eq!(with(&[op![DECORATE, 50, 4216]], op![FCONVERT, E4M3, 50, 20]), Some(0xFE));
    assert_eq!(with(std::slice::from_ref(&int8), op![110, I8, 50, 20]), None);
    assert_eq!(with(&[int8, op![DECORATE, 50, 28]], op![110, I8, 50, 20]), Some(0xFFFF_FF80));
    assert_eq!(with(&[op![DECORATE, 50, 40, 2]], op![FADD, F32, 50, 21, ONE]), Some(0x7FC0_0000));
    assert_eq!(with(&[op![DECORATE, 50, 40, 1]], op![FADD, F32, 50, 21, ONE]), None);
    assert_eq!(with(&[op![DECORATE, 50, 99_999]], op![FADD, F32, 50, ONE, ONE]), None);
    assert_eq!(with(&[op![74, 60, 50]], op![FADD, F32, 50, ONE, ONE]), None);
    assert_eq!(with(&[], op![FADD, F32, 50, 22, ONE]), None, "a specialization constant is no constant");

    let flags = [op![21, 30, 32, 0], op![CONSTANT, 30, 31, 1], constants[1].clone()];
    let (by_default, nan) = (op![331, MAIN, 6028, F32, 31], function(MAIN, &[op![FADD, F32, 50, 21, ONE]]));
    assert_eq!(result(std::slice::from_ref(&by_default), &flags, &nan), None);
    assert_eq!(result(&[by_default, op![DECORATE, 50, 40, 0]], &flags, &nan), Some(0x7FC0_0000));
}

#[test]
fn a_negative_index_does_not_become_a_constant() {
    let constants = [op![21, 30, 32, 1], op![CONSTANT, F32, 20, (-1.0_f32).to_bits()]];
    let with =
        |value, index| result(&[], &constants, &function(MAIN, &[op![110, 30, 50, value], op![65, 70, 71, 72, index]]));
    assert_eq!([with(20, 50), with(20, 51), with(ONE, 50)], [None, Some(u32::MAX), Some(1)]);
}

#[test]
fn composites() {
    let constants = [
        op![COMPOSITE, VEC2, 20, ONE, BIT],
        op![46, VEC2, 21],
        op![30, 22, F32, VEC2],
        op![COMPOSITE, 22, 23, ONE, 20],
        op![24, 24, VEC2, 2],
        op![COMPOSITE, 24, 25, 21, 20],
    ];
    let with = |body: &[Instruction]| result(&[], &constants, &function(MAIN, body));
    let (bit, second) = (Some(0x33C0_0000), op![81, F32, 50, 40, 1]);
    assert_eq!(with(&[op![81, F32, 50, 23, 1, 1]]), bit);
    assert_eq!(with(&[op![81, F32, 50, 25, 1, 1]]), bit);
    assert_eq!(with(&[op![81, F32, 50, 20, 2]]), None);
    assert_eq!(with(&[op![79, VEC2, 40, 21, 20, 0, 3], second.clone()]), bit);
    assert_eq!(with(&[op![79, VEC2, 40, 21, 20, u32::MAX, 3], second.clone()]), None);
    assert_eq!(with(&[op![82, VEC2, 40, BIT, 21, 1], second.clone()]), bit);
    assert_eq!(with(&[op![80, VEC2, 40, 77, BIT], second.clone()]), bit);
    assert_eq!(with(&[op![80, VEC2, 40, BIT, 77], second]), None);
}

#[test]
fn a_damaged_module_is_an_error_at_its_word() {
    let whole = module(BOUND, &[], &[], &function(MAIN, &[op![FADD, F32, 50, ONE, ONE]]));
    let (function_start, sum) = (whole.len() - 4 * 13, whole.len() / 4 - 6);
    let error = |bytes: &[u8]| Folder::new().fold_spirv(bytes).unwrap_err();
    for len in (0..52).chain(function_start + 1..whole.len()) {
        let error = error(&whole[..len]);
        assert!(error.position().is_some_and(|at| at <= len) && error.to_string().contains("ends"), "{len}: {error}");
    }
    let with = |word: usize, value: u32| [&whole[..4 * word], &value.to_le_bytes(), &whole[4 * word + 4..]].concat();
    assert_eq!((error(&with(3, u32::MAX)).kind(), error(&with(3, u32::MAX)).position()), (ErrorKind::Limit, Some(12)));
    for (word, value, message) in [(sum, FADD, "length of 0"), (sum + 2, BOUND, "has the id 100"), (sum + 4, 0, "id 0")]
    {
        let text = error(&with(word, value)).to_string();
        assert!(text.starts_with(&format!("word {sum}: ")) && text.contains(message), "{text}");
    }
    // No damage to any one word gives a panic.
    for (word, value) in (0..whole.len() / 4).flat_map(|word| [0, 1, 5, 0x0002_0017, u32::MAX].map(|it| (word, it))) {
        assert!(
            Folder::new()
                .with_prune(true)
                .fold_spirv(&with(word, value))
                .err()
                .is_none_or(|it| it.position().is_some())
        );
    }
    let text = Folder::new().fold_text("; SPIR-V\n; Bound: 9\n    OpCapability Shader\n").unwrap_err();
    assert!(text.to_string().contains("spirv-dis"));
}
