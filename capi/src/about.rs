//! The library's version, and the names that it knows.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use everyfloat::{Format, Operation, Profile, ScaledFormat, Unit};

use crate::buffer::ef_buffer;
use crate::pointer::{required, string};
use crate::status::ef_status::{self, EF_UNKNOWN_NAME};
use crate::status::{failure, guard};
use crate::version::EF_ABI_VERSION;

/// The `EF_ABI_VERSION` of the library that is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn ef_abi_version() -> u32 {
    EF_ABI_VERSION
}

/// The release of the library that is loaded, such as `0.3.0`.
#[unsafe(no_mangle)]
pub extern "C" fn ef_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Gives the names of all `formats`, `operations`, `profiles`, `units` or `schemes`, each with a newline after it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ef_names(list: *const c_char, names: Option<&mut MaybeUninit<Box<ef_buffer>>>) -> ef_status {
    guard(|| {
        // SAFETY: the caller passes a string, or null.
        let listed: Vec<&str> = match unsafe { string(list, "list") }? {
            "formats" => Format::ALL.iter().filter_map(|format| format.name()).collect(),
            "operations" => Operation::ALL.iter().map(|operation| operation.name()).collect(),
            "units" => Unit::ALL.iter().map(Unit::name).collect(),
            "profiles" => Profile::ALL.iter().map(|profile| profile.name()).collect(),
            "schemes" => ScaledFormat::PRESETS.iter().map(|(name, _)| *name).collect(),
            other => {
                let message =
                    format!("unknown list {other:?}: choose from formats, operations, profiles, units, schemes");
                return Err(failure(EF_UNKNOWN_NAME, message));
            }
        };
        required(names, "names")?.write(ef_buffer::of_text(listed.join("\n") + "\n"));
        Ok(())
    })
}
