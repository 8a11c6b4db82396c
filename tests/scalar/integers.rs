//! Conversions to and from integers equal the reference in value and flags.

use dashu_int::IBig;
use everyfloat::{Context, Float, Format, Round};
use proptest::prelude::*;

use crate::reference::cases::{self, MODES, Random, all_settings, check};
use crate::reference::{Model, Outcome, Settings, Value, ones, to_integer};

pub fn compare_from_integer(bits: u128, settings: &Settings) {
    let context = settings.context();
    let expected = settings.round(&Value::dyadic(bits, 0));
    assert_eq!(Outcome::from(context.from_unsigned(bits)), expected, "{bits} with {settings:?}");
    for integer in [bits as i128, (bits as i128).wrapping_neg()] {
        let expected = settings.round(&Value::dyadic(integer, 0));
        assert_eq!(Outcome::from(context.from_signed(integer)), expected, "{integer} with {settings:?}");
    }
}

pub fn compare_to_integer(format: Format, code: u128, bits: u32) {
    let (float, value) = (Float::from_bits(format, code), Model::of(format).decode(code));
    for round in MODES {
        let (signed, unsigned) = (float.to_signed(bits, round), float.to_unsigned(bits, round));
        assert_eq!(
            [(IBig::from(signed.value), signed.flags.bits()), (IBig::from(unsigned.value), unsigned.flags.bits())],
            [true, false].map(|signed| to_integer(&value, signed, bits, round)),
            "{code:X} of {format:?} to {bits} bits, signed and unsigned, {round:?}"
        );
    }
}

/// Integers beside the powers of two, and beside the ties of `precision` bits on either side of them.
fn boundary_integers(precision: u32) -> impl Iterator<Item = u128> {
    (0..=128).flat_map(move |length| {
        let (power, half) = (ones(length).wrapping_add(1), ones(length.saturating_sub(precision + 1)) + 1);
        let offsets =
            [0, half.wrapping_neg(), half.wrapping_mul(3).wrapping_neg(), half.wrapping_mul(2), half.wrapping_mul(6)];
        offsets
            .into_iter()
            .flat_map(move |offset| [u128::MAX, 0, 1].map(|step| power.wrapping_add(offset).wrapping_add(step)))
    })
}

#[test]
fn integers_into_every_format() {
    for &format in Format::ALL {
        for settings in all_settings(format).iter().take(18) {
            (0..520).chain(boundary_integers(format.precision())).for_each(|bits| compare_from_integer(bits, settings));
        }
    }
}

#[test]
fn integers_into_users_formats() {
    check(300, (cases::settings(cases::user_format(128)), any::<u128>()), |(settings, bits)| {
        let random = (0..128).map(|shift| bits >> shift);
        random
            .chain(boundary_integers(settings.format.precision()))
            .for_each(|bits| compare_from_integer(bits, &settings));
    });
}

#[test]
fn every_code_up_to_8_bits_to_integers() {
    for &format in Format::ALL.iter().filter(|format| format.bits() <= 8) {
        for bits in [1, 2, 3, 4, 7, 8, 9, 16, 17, 32, 64, 127, 128] {
            (0..=ones(format.bits())).for_each(|code| compare_to_integer(format, code, bits));
        }
    }
}

#[test]
fn values_at_the_ends_of_each_integer_type() {
    let widths = prop_oneof![3 => 1..=128_u32, 1 => 1..=2_u32, 1 => 127..=128_u32];
    check(400, (cases::format(128), widths, any::<u64>()), |(format, bits, seed)| {
        let mut random = Random::new(seed);
        let mut codes = cases::special_codes(format);
        codes.extend((0..40).map(|_| random.bits(format.bits())));
        for end in [IBig::ZERO, IBig::ONE << (bits as usize - 1), IBig::ONE << bits as usize] {
            for halves in -3..=3 {
                for value in [&end * 2 + halves, &end * -2 + halves] {
                    let code = Settings::new(format).round(&Value::dyadic(value, -1)).code;
                    codes.extend([code.wrapping_sub(1), code, code.wrapping_add(1)]);
                }
            }
        }
        codes.into_iter().for_each(|code| compare_to_integer(format, code, bits));
    });
}

#[test]
fn rusts_own_casts_agree() {
    check(20_000, (any::<u128>(), 0..128_u32, cases::code(Format::F64)), |(bits, shift, code)| {
        let (unsigned, signed) = (bits >> shift, bits as i128 >> shift);
        assert_eq!(Context::new(Format::F32).from_unsigned(unsigned).value, Float::from(unsigned as f32));
        assert_eq!(Context::new(Format::F64).from_signed(signed).value, Float::from(signed as f64));
        for host in [f64::from_bits(code as u64), signed as f64 / 8.0] {
            assert_eq!(Float::from(host).to_signed(32, Round::TowardZero).value, (host as i32).into());
            assert_eq!(Float::from(host).to_unsigned(128, Round::TowardZero).value, host as u128);
            assert_eq!(Float::from(host).to_signed(128, Round::NearestEven).value, host.round_ties_even() as i128);
        }
    });
}
