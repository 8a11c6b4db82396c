//! Every kind of job gives the same bits whatever state the caller's float unit is in, and leaves that state alone.

#![cfg(all(feature = "files", feature = "mlir", any(target_arch = "x86_64", target_arch = "aarch64")))]
#![allow(unsafe_code)]

use std::arch::asm;
use std::fmt::Write;
use std::hint::black_box;

use everyfloat::checkpoint::{self, CastOptions, CompareOptions, DequantizeOptions, QuantizeOptions, Silent};
use everyfloat::{
    Cast, ComplexFloat, Constant, Context, Float, Folder, Format, Layout, Map, Matmul, Matrix, Operand, Operation,
    PackedVec, Packing, Quantizer, Scalar, ScalarKind, ScaledFormat, Unit, VectorLevel,
};

/// Values of MXCSR, with no sticky flag set.
#[cfg(target_arch = "x86_64")]
const STATES: [(&str, u64); 6] =
    [("default", 0x1F80), ("down", 0x3F80), ("up", 0x5F80), ("toward zero", 0x7F80), ("flush", 0x9FC0), ("traps", 0)];

/// Values of FPCR.
#[cfg(target_arch = "aarch64")]
const STATES: [(&str, u64); 6] = [
    ("default", 0),
    ("down", 2 << 22),
    ("up", 1 << 22),
    ("toward zero", 3 << 22),
    ("flush", 1 << 24),
    ("default NaN", 1 << 25),
];

/// Sets the controls and clears the sticky flags. Returns both as they were.
fn swap_state(state: u64) -> u64 {
    let mut old = 0_u64;
    // SAFETY: this changes the state of a thread that ends with the test, as a C caller would.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const state);
    }
    // SAFETY: likewise.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        let flags: u64;
        asm!("mrs {}, fpcr", "mrs {}, fpsr", "msr fpcr, {}", "msr fpsr, xzr", inout(reg) old, out(reg) flags, in(reg) state);
        old |= flags << 32;
    }
    old
}

/// Runs `job` in each state, with a pool of threads that inherit it. Returns the states that changed the result.
fn states_that_matter<T: PartialEq + Send>(job: impl Fn() -> T + Sync) -> Vec<&'static str> {
    let results = STATES.map(|(name, state)| {
        let in_state = || {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(2).use_current_thread();
            let pool = pool.start_handler(move |_| _ = swap_state(state)).build().unwrap();
            swap_state(state);
            let result = pool.install(&job);
            assert_eq!(swap_state(STATES[0].1), state, "the state {name} was changed");
            result
        };
        std::thread::scope(|scope| scope.spawn(in_state).join().unwrap())
    });
    STATES.iter().zip(&results).filter(|(_, result)| **result != results[0]).map(|((name, _), _)| *name).collect()
}

fn assert_state_decides_nothing<T: PartialEq + Send>(name: &str, job: impl Fn() -> T + Sync) {
    assert_eq!(states_that_matter(job), [""; 0], "{name}");
}

/// Values of both signs near 2^`exponent`, with every bit of an `f64` in use, and then any bits at all.
fn values(format: Format, len: usize, exponent: i32, wild: usize) -> PackedVec {
    let (context, mut word) = (Context::new(format), 1_u64);
    let code = |index: usize| {
        word = word.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let value = Float::from((word as i64 >> (word >> 8 & 7)) as f64);
        let any = Float::from_bits(format, (word >> (64 - format.bits())).into());
        if index < len - wild { context.scalbn(value, exponent - 60).value.to_bits() } else { any.to_bits() }
    };
    PackedVec::from_codes(Layout::Native.of(format), &(0..len).map(code).collect::<Vec<_>>()).unwrap()
}

fn zeroed(format: Format, len: usize) -> PackedVec {
    PackedVec::zeroed(Layout::Native.of(format), len).unwrap()
}

#[test]
fn the_states_do_change_the_hosts_own_arithmetic() {
    let sums = || {
        let old = swap_state(STATES[0].1);
        // A trap would end the process.
        swap_state(if cfg!(target_arch = "x86_64") { old | 0x1F80 } else { old });
        let pairs = [(1.0_f32, 1e-7), (-1.0, -1e-7), (1.0, 1e-9), (1e-40, 1e-40)];
        let sums = black_box(pairs.map(|(x, y)| (black_box(x) + black_box(y)).to_bits()));
        swap_state(old);
        sums
    };
    assert_eq!(states_that_matter(sums), ["down", "up", "toward zero", "flush"]);
}

#[test]
fn casts() {
    let formats = [Format::F64, Format::F32, Format::BF16, Format::F16, Format::F8E4M3FN, Format::F8E8M0FNU];
    for (source, exponent) in formats.into_iter().flat_map(|source| [(source, 0), (source, -130)]) {
        let input = values(source, 5000, exponent, 500);
        for (target, level) in formats.iter().flat_map(|&it| VectorLevel::available().map(move |level| (it, level))) {
            assert_state_decides_nothing(&format!("{source} to {target} on {level}"), || {
                let cast = Cast::new(source, target).with_level(level);
                [cast.clone().with_stochastic(1), cast].map(|cast| {
                    let mut output = zeroed(target, input.len());
                    (cast.run_counting(&input, &mut output).unwrap(), output)
                })
            });
        }
    }
    let input = values(Format::F64, 600_000, 0, 0);
    assert_state_decides_nothing("threads", || {
        let mut output = zeroed(Format::F32, input.len());
        Cast::new(Format::F64, Format::F32).run_parallel(&input, &mut output).map(|()| output).unwrap()
    });
}

#[test]
fn scaled_formats() {
    const SIDE: usize = 128;
    for &(_, format) in ScaledFormat::PRESETS {
        for (plain, exponent) in [(Format::F32, 0), (Format::F32, -128), (Format::BF16, 0)] {
            let (input, (rows, columns)) = (values(plain, SIDE * SIDE, exponent, 0), format.scale_shape(SIDE, SIDE));
            assert_state_decides_nothing(&format!("{plain} to {format} and back"), || {
                [false, true].map(|parallel| {
                    let quantizer = Quantizer::new(plain, format, SIDE, SIDE).unwrap().with_parallel(parallel);
                    let mut elements = zeroed(format.element(), input.len());
                    let (mut scales, mut back) = (zeroed(format.scale(), rows * columns), zeroed(plain, input.len()));
                    let tensor_scale = quantizer.quantize(&input, &mut elements, &mut scales).unwrap().tensor_scale();
                    let quantizer = tensor_scale.map_or(quantizer, |scale| quantizer.with_tensor_scale(scale));
                    quantizer.dequantize(&elements, &scales, &mut back).unwrap();
                    (elements, scales, back, tensor_scale)
                })
            });
        }
    }
}

/// The packing of an operand or a result of this kind, and how many codes each element has.
fn codes_of(kind: ScalarKind, format: Format) -> (Packing, usize) {
    match kind {
        ScalarKind::Float => (Layout::Native.of(format), 1),
        ScalarKind::Complex => (Layout::Native.of(format), 2),
        ScalarKind::Boolean => (Layout::Native.of_width(1).unwrap(), 1),
        ScalarKind::I32 => (Layout::Native.of_width(32).unwrap(), 1),
        _ => (Layout::Native.of_width(64).unwrap(), 1),
    }
}

/// Small integers of both signs at even places, and at odd places wide ones, which no float holds.
fn integer(index: usize) -> i64 {
    if index.is_multiple_of(2) { index as i64 - 40 } else { (index as i64).wrapping_mul(0x1E37_79B9_7F4A_7C15) }
}

#[test]
fn scalar_operations() {
    let floats = |exponent| values(Format::F32, 40, exponent, 5).as_slice().iter().collect::<Vec<_>>();
    let floats = Vec::from_iter([0, 14, -130].into_iter().flat_map(floats).map(|it| Float::from_bits(Format::F32, it)));
    let float = |index: usize| floats[index % floats.len()];
    let operand = |kind: ScalarKind, index: usize| match kind {
        ScalarKind::Float => Scalar::Float(float(index)),
        ScalarKind::Complex => Scalar::Complex(ComplexFloat { re: float(index), im: float(index + 7) }),
        ScalarKind::I32 => Scalar::I32(integer(index) as i32),
        ScalarKind::I64 => Scalar::I64(integer(index)),
        ScalarKind::Signed => Scalar::Signed(vec![integer(index) as u64]),
        ScalarKind::Unsigned => Scalar::Unsigned(vec![integer(index) as u64]),
        _ => panic!("there are no operands of the kind {kind:?}"),
    };
    for operation in Operation::ALL {
        let result = |index: usize| {
            let operands =
                operation.operands().iter().zip([0, 21, 50]).map(|(&kind, step)| operand(kind, index + step));
            operation.apply(Context::new(Format::F32), &Vec::from_iter(operands)).unwrap()
        };
        assert_state_decides_nothing(operation.name(), || Vec::from_iter((0..floats.len()).map(result)));
    }
}

fn assert_state_decides_no_map(operation: Operation, format: Format, exponent: i32, len: usize, level: VectorLevel) {
    let is_float = |kind: &&ScalarKind| matches!(kind, ScalarKind::Float | ScalarKind::Complex);
    let operand = |(kind, exponent): (&ScalarKind, i32)| match codes_of(*kind, format) {
        (_, each) if is_float(&kind) => values(format, each * len, exponent, len / 10),
        (packing, _) => {
            let codes = (0..len).map(|index| integer(index) as u128 & ((1 << packing.width()) - 1));
            PackedVec::from_codes(packing, &Vec::from_iter(codes)).unwrap()
        }
    };
    let arrays = Vec::from_iter(operation.operands().iter().zip([exponent, 3, exponent]).map(operand));
    let formats = Vec::from_iter(operation.operands().iter().filter(is_float).map(|_| format));
    assert_state_decides_nothing(&format!("{operation} in {format} on {level}"), || {
        let map = Map::new(operation, &formats, format).unwrap().with_level(level);
        let operands = Vec::from_iter(arrays.iter().map(Operand::from));
        let shapes = operation.results().iter().map(|&kind| codes_of(kind, format));
        let mut results = Vec::from_iter(shapes.map(|(packing, each)| PackedVec::zeroed(packing, each * len).unwrap()));
        let flags = match &mut results[..] {
            [first, second] => map.run(&operands, (first, second)),
            only => map.run(&operands, &mut only[0]),
        };
        (flags.unwrap(), results)
    });
}

#[test]
fn maps() {
    for &operation in Operation::ALL {
        for (format, exponent) in [(Format::F64, 0), (Format::F32, 0), (Format::F32, -130), (Format::BF16, 0)] {
            assert_state_decides_no_map(operation, format, exponent, 70, VectorLevel::best());
        }
    }
    // Each kind of kernel also runs on every level.
    let formats = [Format::F64, Format::F32, Format::BF16, Format::F16];
    for operation in [Operation::Add, Operation::Div, Operation::Sqrt, Operation::Floor, Operation::Exp] {
        for (format, exponent) in formats.into_iter().flat_map(|format| [(format, 0), (format, -130)]) {
            VectorLevel::available().for_each(|it| assert_state_decides_no_map(operation, format, exponent, 300, it));
        }
    }
    let x = values(Format::F32, 600_000, 0, 0);
    assert_state_decides_nothing("threads", || {
        let (mut output, map) =
            (zeroed(Format::F32, x.len()), Map::new(Operation::Mul, &[Format::F32; 2], Format::F32));
        (map.unwrap().run_parallel(&[(&x).into(), (&x).into()], &mut output).unwrap(), output)
    });
}

#[test]
fn matrix_products() {
    const SIDE: usize = 50;
    let units = [Unit::HOPPER_MMA, Unit::CDNA3_MFMA].map(|unit| Matmul::like(unit, Format::F32));
    for (matmul, exponent) in units.into_iter().chain([Matmul::new(Format::F32)]).zip([-66, 0, -130]) {
        let (x, y) = (values(Format::BF16, SIDE * SIDE, exponent, 20), values(Format::F32, SIDE * SIDE, -128, 20));
        let [a, c] = [(Format::BF16, &x), (Format::F32, &y)].map(|it| Matrix::new(it.0, it.1, SIDE, SIDE).unwrap());
        for level in VectorLevel::available().skip(1) {
            assert_state_decides_nothing(&format!("{matmul:?} on {level}"), || {
                let matmul = matmul.clone().with_level(level).with_parallel(level == VectorLevel::best());
                let (mut output, mut bounds) = (zeroed(Format::F32, x.len()), vec![0.0; x.len()]);
                matmul.error_bounds(a, a.transposed(), Some(c), &mut bounds).unwrap();
                let bounds = Vec::from_iter(bounds.into_iter().map(f64::to_bits));
                (matmul.run(a, a.transposed(), Some(c), &mut output).unwrap(), output, bounds)
            });
        }
    }
}

#[test]
fn folding() {
    for format in [Format::F64, Format::F32, Format::BF16, Format::F16] {
        let constant = |exponent| {
            Constant::from_floats(format!("tensor<200x{format}>").parse().unwrap(), &values(format, 200, exponent, 0))
        };
        let (x, y) = (constant(0).unwrap(), constant(3).unwrap());
        let mut text = format!("%x = arith.constant {x}\n%y = arith.constant {y}\n");
        let binary = ["arith.addf %x, %y", "arith.subf %x, %x", "arith.mulf %x, %y", "arith.divf %x, %y"];
        for (index, call) in binary.iter().chain(&["math.round %y", "math.sqrt %y", "math.sin %y"]).enumerate() {
            writeln!(text, "%{index} = {call} : {}", x.ty()).unwrap();
        }
        assert_state_decides_nothing(&format!("folding in {format}"), || {
            let folded = Folder::new().fold_text(&text).unwrap();
            let flags: Vec<_> = folded.candidates().iter().map(|it| it.outcome().unwrap()).collect();
            (flags, folded.into_text())
        });
    }
}

#[test]
fn jobs_on_files() {
    let tensor = |name: &str, index: usize| {
        let offsets = [index << 16, (index + 1) << 16];
        format!(r#""{name}.weight":{{"dtype":"F32","shape":[128,128],"data_offsets":{offsets:?}}}"#)
    };
    let header = format!("{{{},{}}}", tensor("plain", 0), tensor("tiny", 1));
    let [plain, tiny] = [0, -128].map(|exponent| values(Format::F32, 1 << 14, exponent, 0));
    let file = [&header.len().to_le_bytes(), header.as_bytes(), plain.as_bytes(), tiny.as_bytes()].concat();
    for format in [ScaledFormat::NVFP4, ScaledFormat::FP8_TENSOR] {
        assert_state_decides_nothing(&format!("files in {format}"), || {
            let folder = tempfile::tempdir().unwrap();
            let paths =
                ["in", "cast", "scaled", "back"].map(|name| folder.path().join(name).with_extension("safetensors"));
            let [input, cast, scaled, back] = &paths;
            std::fs::write(input, &file).unwrap();
            checkpoint::cast(input, cast, &CastOptions::new(Context::new(Format::BF16)), &Silent).unwrap();
            checkpoint::quantize(input, scaled, &QuantizeOptions::new(format), &Silent).unwrap();
            checkpoint::dequantize(scaled, back, &DequantizeOptions::new(Format::F32), &Silent).unwrap();
            let compare =
                |other| checkpoint::compare(input, other, &CompareOptions::default(), &Silent).unwrap().to_json();
            (
                [cast, scaled].map(|other| compare(other).to_string()),
                paths.each_ref().map(|it| std::fs::read(it).unwrap()),
            )
        });
    }
}
