//! The accounts of jobs on files, as JSON and as warnings. The command and the Python package give the same ones.

mod cast;
mod compare;
mod scaled;

pub use self::cast::CastAccount;

/// A count and its noun, as in `1 tensor` and `65,536 values`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

fn grouped(count: u64) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}
