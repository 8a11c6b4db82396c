//! Packed storage of every width and layout equals the plain bitvec one.

use bitvec::prelude::*;
use everyfloat::{Code, ErrorKind, Format, Layout, PackedSlice, PackedSliceMut, PackedVec, Packing};

use crate::reference::cases::{self, Random, check};
use crate::reference::ones;
use crate::storage::{ALIGNMENTS, LAYOUTS, Placed, Storage};

fn every_packing() -> impl Iterator<Item = (u32, Packing, Storage)> {
    LAYOUTS.into_iter().flat_map(|layout| {
        let plain =
            (1..=128).map(move |width| (width, layout.of_width(width).unwrap(), Storage::of_width(layout, width)));
        plain.chain(
            Format::ALL.iter().map(move |&format| (format.bits(), layout.of(format), Storage::of(layout, format))),
        )
    })
}

fn random_codes(width: u32, len: usize, random: &mut Random) -> Vec<u128> {
    (0..len).map(|_| random.bits(width)).collect()
}

#[test]
fn published_examples() {
    let packed = |packing, codes: &[u32]| PackedVec::from_codes(packing, codes).unwrap().into_bytes();
    assert_eq!(packed(Layout::Packed.of(Format::F4E2M1FN), &[1, 7, 2]), [0x71, 0x02]);
    assert_eq!(packed(Layout::Packed.of(Format::F6E2M3FN), &[1, 2, 3, 4, 5]), [0x81, 0x30, 0x10, 0x05]);
    assert_eq!(packed(Layout::Bytes.of(Format::TF32), &[0x1_FC00]), [0x00, 0xFC, 0x01]);
    assert_eq!(packed(Layout::Native.of(Format::TF32), &[0x1_FC00]), 1.0_f32.to_le_bytes());
    assert_eq!(packed(Layout::Native.of_width(19).unwrap(), &[0x1_FC00]), [0x00, 0xFC, 0x01, 0x00]);
}

#[test]
fn byte_counts_are_exact() {
    for (_, packing, storage) in every_packing() {
        for len in (0..70).chain([1_000_003]) {
            assert_eq!(packing.byte_len(len), Ok(storage.byte_len(len)), "{packing:?} x {len}");
        }
    }
}

fn check_pack_and_unpack<T: Code + Copy + TryFrom<u128> + Into<u128>>() {
    let (type_bits, mut random) = (8 * size_of::<T>() as u32, Random::new(30));
    let typed = |codes: &[u128]| codes.iter().map(|&code| T::try_from(code).ok().unwrap()).collect::<Vec<_>>();
    for (width, packing, storage) in every_packing().filter(|(width, ..)| *width <= type_bits) {
        // The bits above the width are to be dropped.
        let noisy = random_codes(type_bits, 2100, &mut random);
        let codes: Vec<_> = noisy.iter().map(|code| code & ones(width)).collect();
        let (values, clean, dirty) = (typed(&noisy), storage.clean(&codes), storage.dirty(&codes, &mut random));
        assert!((0..100).all(|index| storage.get(&clean, index) == codes[index]), "bitvec reads the same codes");
        // Vector code reaches only the narrower widths.
        for len in (0..=if width <= 32 { 200 } else { 40 }).chain([511, 2100]) {
            let expected = storage.truncated(&clean, len);
            let mut output = Placed::opposite_of(&expected, random.below(ALIGNMENTS));
            PackedSliceMut::new(output.bytes_mut(), packing, len).unwrap().pack(&values[..len]).unwrap();
            assert_eq!(output.bytes(), expected, "packing {len} of {packing:?}");

            let (input, mut unpacked) = (
                Placed::new(&dirty[..expected.len()], random.below(ALIGNMENTS)),
                values[values.len() - len..].to_vec(),
            );
            PackedSlice::new(input.bytes(), packing, len).unwrap().unpack(&mut unpacked[..]).unwrap();
            assert!(
                unpacked.into_iter().map(T::into).eq(codes[..len].iter().copied()),
                "unpacking {len} of {packing:?}"
            );
        }
    }
}

#[test]
fn pack_and_unpack_every_width_and_length_through_every_type() {
    check_pack_and_unpack::<u8>();
    check_pack_and_unpack::<u16>();
    check_pack_and_unpack::<u32>();
    check_pack_and_unpack::<u64>();
    check_pack_and_unpack::<u128>();
}

fn check_get_and_set(width: u32, packing: Packing, storage: Storage) {
    let (len, mut random) = (19, Random::new(width.into()));
    let mut codes = random_codes(width, len, &mut random);
    let dirty = storage.dirty(&codes, &mut random);
    let view = PackedSlice::new(&dirty, packing, len).unwrap();
    assert!((0..len + 1).map_while(|index| view.get(index)).eq(codes.iter().copied()), "{packing:?}");
    assert!(view.iter().rev().eq(codes.iter().copied().rev()), "{packing:?}");
    assert_eq!(view.get(usize::MAX), None);

    let mut bytes = Placed::new(&storage.clean(&codes), 1);
    for index in (0..len).chain((0..len).rev()) {
        codes[index] = random.bits(width);
        PackedSliceMut::new(bytes.bytes_mut(), packing, len).unwrap().set(index, codes[index] | !ones(width)).unwrap();
        assert_eq!(bytes.bytes(), storage.clean(&codes), "setting element {index} of {packing:?}");
    }
}

#[test]
fn get_and_set_touch_one_element() {
    every_packing().for_each(|(width, packing, storage)| check_get_and_set(width, packing, storage));
    check(300, cases::user_format(32), |format| {
        check_get_and_set(format.bits(), Layout::Native.of(format), Storage::of(Layout::Native, format));
    });
}

#[test]
fn a_vector_grows_by_pushing() {
    let mut random = Random::new(31);
    for (width, packing, storage) in every_packing() {
        let codes = random_codes(width, 20, &mut random);
        let mut vector = PackedVec::from_bytes(storage.dirty(&codes[..3], &mut random), packing, 3).unwrap();
        codes[3..].iter().for_each(|&code| vector.push(code | !ones(width)));
        assert!(vector.as_slice().iter().eq(codes.iter().copied()), "{packing:?}");

        let mut vector = PackedVec::zeroed(packing, 1).unwrap();
        vector.set(0, codes[0]).unwrap();
        codes[1..].iter().for_each(|&code| vector.push(code));
        assert_eq!((vector.len(), vector.as_bytes()), (20, &storage.clean(&codes)[..]), "{packing:?}");
    }
}

#[test]
fn bitvec_views_hold_the_elements_and_no_more() {
    let mut random = Random::new(32);
    for width in 1..=128 {
        let codes = random_codes(width, 11, &mut random);
        let mut vector = PackedVec::zeroed(Layout::Packed.of_width(width).unwrap(), 11).unwrap();
        let mut view = vector.as_mut_slice();
        view.as_mut_bitslice().chunks_mut(width as usize).zip(&codes).for_each(|(bits, &code)| bits.store_le(code));
        assert!(vector.as_slice().iter().eq(codes.iter().copied()), "width {width}");
        assert!(vector.as_slice().as_bitslice().chunks(width as usize).map(|bits| bits.load_le::<u128>()).eq(codes));
    }
}

#[test]
fn bad_widths_and_lengths_are_errors() {
    for width in [0, 129, u32::MAX] {
        assert!(Layout::Packed.of_width(width).unwrap_err().to_string().contains(&width.to_string()));
    }
    let packing = Layout::Packed.of(Format::F6E2M3FN);
    for bytes in [0, 3, 5] {
        let error = PackedSlice::new(&vec![0; bytes], packing, 5).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Mismatch);
        assert!(error.to_string().contains('4') && error.to_string().contains(&bytes.to_string()), "{error}");
        assert!(PackedSliceMut::new(&mut vec![0; bytes], packing, 5).is_err());
    }
    // A count of bits or bytes that wrapped round would match the empty buffer.
    for len in [usize::MAX, usize::MAX / 2 + 1, usize::MAX / 16 + 1, usize::MAX / 128 + 1] {
        every_packing()
            .for_each(|(_, packing, _)| assert!(PackedSlice::new(&[], packing, len).is_err(), "{len} of {packing:?}"));
    }

    let mut bytes = [0x5A; 4];
    let mut view = PackedSliceMut::new(&mut bytes, packing, 5).unwrap();
    assert!(view.pack(&[0_u8; 4]).is_err() && view.pack(&[0_u8; 6]).is_err() && view.set(5, 0).is_err());
    assert_eq!(bytes, [0x5A; 4]);
    assert!(PackedSlice::new(&bytes, packing, 5).unwrap().unpack(&mut [0_u8; 4]).is_err());
    let too_narrow = PackedSlice::new(&bytes, Layout::Packed.of(Format::F16), 2).unwrap().unpack(&mut [0_u8; 2]);
    assert_eq!(too_narrow.unwrap_err().kind(), ErrorKind::Mismatch);
}
