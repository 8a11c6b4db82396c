//! Basic arithmetic never touches the heap, in any format.

use std::hint::black_box;

use everyfloat::{Format, Operation};

use crate::compare::{CHOOSING, ROUNDING, UNARY, library};
use crate::operands::Operands;
use crate::reference::Settings;

#[path = "../reference/heap.rs"]
mod heap;

#[test]
fn arithmetic_does_not_allocate() {
    assert_eq!(heap::allocations_in(|| drop(black_box(vec![1]))), 1, "the counter counts");
    let formats = || Format::ALL.iter().copied();
    for (from, to) in formats().flat_map(|from| formats().map(move |to| (from, to))) {
        let (mut source, settings) = (Operands::new(2, to), Settings::new(to));
        for _ in 0..60 {
            let triple @ [a, b, _] = source.triple([from; 3]);
            for &operation in UNARY.iter().chain(&ROUNDING).chain(&CHOOSING).chain(&[Operation::Fma]) {
                let operands = &triple[..operation.arity()];
                let count = heap::allocations_in(|| _ = black_box(library(operation, operands, &settings)));
                assert_eq!(count, 0, "{operation} of {operands:?} into {to}");
            }
            let context = settings.context();
            let rest = || _ = black_box((context.scalbn(a, 9), context.frexp(a), a.compare(b), a.total_cmp(b)));
            assert_eq!(heap::allocations_in(rest), 0, "{a:?}, {b:?} into {to}");
        }
    }
}
