//! everyfloat for C: marshalling only. `include/everyfloat.h` is generated from these files, comments included.
//!
//! Every function does its work inside `status::guard`, and writes its outputs last. A pointer to one thing is an
//! `Option` of a reference. Any other goes to the helpers in `pointer`, which check it and make a slice or a string. They
//! rest on the header's one contract: a pointer that is not null is valid for its length, throughout the call.

#![allow(non_camel_case_types, reason = "the names are those of the header")]
#![allow(clippy::missing_safety_doc, reason = "the top of the header has the one contract for all pointers")]

mod version;

mod status;

mod pointer;

mod buffer;

mod options;

mod format;

mod value;

mod context;

mod operation;

mod cast;

mod emit;

mod map;

mod scaled;

mod size;

mod fold;

mod checker;

mod about;
