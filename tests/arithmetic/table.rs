//! The table of operations is complete, and its names and signatures agree with its functions.

use std::fs;
use std::path::Path;

use everyfloat::{ComplexFloat, Context, ErrorKind, Float, Format, Operation, Predicate, Scalar, ScalarKind};

/// The names of the public methods in the `impl Context` blocks under `folder`.
fn context_methods(folder: &Path, names: &mut Vec<String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            context_methods(&path, names);
            continue;
        }
        let source = fs::read_to_string(&path).unwrap();
        let blocks = source.split("\nimpl Context {").skip(1).map(|rest| rest.split("\n}").next().unwrap());
        let signatures = blocks.flat_map(str::lines).filter_map(|line| line.trim().strip_prefix("pub "));
        let name = |signature: &str| Some(signature.split_once("fn ")?.1.split(['(', '<']).next()?.to_owned());
        names.extend(signatures.filter_map(name));
    }
}

#[test]
fn every_operation_of_a_context_is_in_the_table() {
    const OPTIONS: [&str; 8] = ["new", "like", "profile", "format", "rounding", "overflow", "tininess", "subnormals"];
    let mut methods = Vec::new();
    context_methods(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &mut methods);
    assert!(["add", "erfc", "complex_div"].iter().all(|name| methods.iter().any(|it| it == name)), "{methods:?}");
    for method in methods {
        let rows = match method.as_str() {
            name if OPTIONS.contains(&name) || name.starts_with("with_") || name == "parse" => vec![],
            "stochastic" | "convert_stochastic" => vec![],
            "from_integer" => {
                vec!["from_signed".into(), "from_unsigned".into()]
            }
            "compare" | "compare_signalling" => Predicate::ALL.iter().map(|it| format!("{method}_{it}")).collect(),
            _ => vec![method.clone()],
        };
        for row in rows {
            assert!(row.parse::<Operation>().is_ok(), "Context::{method} has no row {row} in the table");
        }
    }
}

#[test]
#[cfg(feature = "mlir")]
fn names_read_back_and_no_spelling_is_shared() {
    let mut seen = std::collections::HashSet::new();
    for &operation in Operation::ALL {
        assert_eq!(operation.to_string().to_uppercase().replace('_', "-").parse(), Ok(operation));
        assert_eq!(format!("{operation:?}").to_lowercase(), operation.name().replace('_', ""));
        for spelling in [&[operation.name()], operation.mlir_names(), operation.spirv_names()].concat() {
            assert!(seen.insert(spelling), "{spelling} is in two rows");
        }
    }
}

#[test]
#[cfg(feature = "mlir")]
fn a_wrong_name_gets_a_suggestion() {
    let hints =
        [("sqtr", "mean sqrt?"), ("mulf", "mean mul?"), ("olt", "mean compare_olt?"), ("math.powf", "mean pow?")];
    for (name, hint) in hints.into_iter().chain([
        ("cast", "mean convert?"),
        ("fptosi", "toward-zero"),
        ("", "choose from convert, "),
        ("qqqqqqqq", "choose from"),
    ]) {
        let error = name.parse::<Operation>().unwrap_err();
        assert!(error.kind() == ErrorKind::UnknownName && error.to_string().contains(hint), "{error}");
    }
}

#[test]
fn operands_and_results_have_the_declared_kinds() {
    let (context, half) = (Context::new(Format::F16), Float::from(0.5_f32));
    let example = |kind: &ScalarKind| match kind {
        ScalarKind::Float => half.into(),
        ScalarKind::Complex => ComplexFloat { re: half, im: half }.into(),
        ScalarKind::I32 => Scalar::I32(2),
        ScalarKind::I64 => Scalar::I64(2),
        ScalarKind::Signed => Scalar::Signed(vec![2]),
        ScalarKind::Unsigned => Scalar::Unsigned(vec![2]),
        _ => panic!("no example of {kind:?}"),
    };
    for &operation in Operation::ALL {
        let mut operands: Vec<Scalar> = operation.operands().iter().map(example).collect();
        let results = operation.apply(context, &operands).unwrap().value;
        assert_eq!(results.iter().map(Scalar::kind).collect::<Vec<_>>(), operation.results(), "{operation}");
        // A sum of no terms still has its addend.
        let too_few = &operands[if operation == Operation::Sum { 2 } else { 1 }..];
        assert_eq!(operation.apply(context, too_few).unwrap_err().kind(), ErrorKind::Mismatch);
        operands[0] = Scalar::Boolean(true);
        assert_eq!(operation.apply(context, &operands).unwrap_err().kind(), ErrorKind::Mismatch);
    }
}
