//! Integers of any width convert both ways as the reference does.

use dashu_int::{IBig, UBig};
use everyfloat::{Operation, Scalar};
use proptest::prelude::*;
use proptest::sample::select;

use crate::operands::{Operands, exactly};
use crate::reference::arithmetic::ilogb;
use crate::reference::cases::{self, Random, check};
use crate::reference::{Outcome, Value, to_integer};

fn integer(words: &[u64], signed: bool) -> IBig {
    let unsigned = words.iter().rev().fold(IBig::ZERO, |high, &word| (high << 64) + word);
    let negative = signed && words.last().is_some_and(|word| word >> 63 == 1);
    unsigned - (IBig::from(negative) << (64 * words.len()))
}

/// `count` words that are often a tie at `precision` bits, perhaps with one far lower bit, or negated.
fn words(count: usize, precision: u32, random: &mut Random) -> Vec<u64> {
    let width = 64 * count;
    let top = match random.below(3) {
        0 => UBig::ones(precision as usize + 1),
        1 => UBig::from(random.bits(precision)) * 2_u8 + 1_u8,
        _ => UBig::from(random.below(3)),
    };
    let shift = random.below(width + 1);
    let shift = random.pick(&[shift, shift / 64 * 64, width.saturating_sub(1)]);
    let lower = IBig::from(random.pick(&[0, 0, 1, -1])) << random.below(shift + 1);
    let value = (IBig::from(top << shift) + lower) * random.pick(&[1, -1]);
    (0..count).map(|index| u64::try_from((&value >> (64 * index)) & IBig::from(u64::MAX)).unwrap()).collect()
}

#[test]
fn from_integers_of_any_width() {
    let counts = select(&[0_usize, 1, 1, 2, 2, 3, 4, 5, 16, 17, 256, 257]);
    check(3000, (cases::settings(cases::format(128)), counts, any::<u64>()), |(settings, count, seed)| {
        let mut random = Random::new(seed);
        for _ in 0..10 {
            let words = words(count, settings.format.precision(), &mut random);
            let both = [
                (Operation::FromSigned, Scalar::Signed(words.clone())),
                (Operation::FromUnsigned, Scalar::Unsigned(words.clone())),
            ];
            for (operation, operand) in both {
                let result = operation.apply(settings.context(), &[operand]).unwrap();
                let [Scalar::Float(value)] = result.value[..] else { panic!("{result:?}") };
                let expected = settings.round(&Value::dyadic(integer(&words, operation == Operation::FromSigned), 0));
                let actual = Outcome { code: value.to_bits(), flags: result.flags.bits() };
                assert_eq!(actual, expected, "{operation} of {words:X?} with {settings:?}");
            }
        }
    });
}

#[test]
fn to_integers_of_any_width() {
    check(3000, (cases::settings(cases::format(128)), any::<u64>()), |(settings, seed)| {
        let mut source = Operands::new(seed, settings.format);
        for _ in 0..10 {
            let x = source.any(settings.format);
            let length = ilogb(&exactly(x)).unwrap_or(0).max(1) as u32;
            let fixed = source.random.pick(&[1, 2, 8, 63, 64, 65, 127, 128, 129, 192, 1025, 16_385]);
            for bits in [fixed, length, length + 1, length + 2] {
                for (operation, signed) in [(Operation::ToSigned, true), (Operation::ToUnsigned, false)] {
                    let result = operation.apply_with_width(settings.context(), &[x.into()], bits).unwrap();
                    let [Scalar::Signed(words) | Scalar::Unsigned(words)] = &result.value[..] else {
                        panic!("{result:?}")
                    };
                    assert_eq!(words.len() as u32, bits.div_ceil(64));
                    let expected = to_integer(&settings.value(x), signed, bits, settings.round);
                    let actual = (integer(words, signed), result.flags.bits());
                    assert_eq!(actual, expected, "{operation} of {x:?} to {bits} bits with {settings:?}");
                }
            }
        }
    });
}
