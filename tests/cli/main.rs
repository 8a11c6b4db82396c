//! The command, run as a user runs it. Expected codes are worked out from the formats' fields.
#![cfg(feature = "cli")]

mod accounting;
mod check;
mod check_units;
mod checkpoint;
mod compare;
mod containers;
mod dequantize;
mod dialects;
mod dot;
mod eval;
mod experts;
mod fold;
mod folder;
mod formats;
mod globs;
mod grids;
mod help;
mod inspect;
mod like;
mod loaders;
mod manual;
mod npy;
mod output;
mod preserve;
mod programs;
mod quantize;
mod raw;
mod sandbox;
mod show;
mod size;
mod stored;
mod vectors;
