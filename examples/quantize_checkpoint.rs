//! Quantizes a safetensors file or a model's folder, and lists the tensors that suffered most.
//!
//! ```text
//! cargo run --example quantize_checkpoint -- samples/tiny.safetensors tiny-nvfp4.safetensors nvfp4
//! ```

use std::error::Error;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering};

use everyfloat::checkpoint::{self, CompareOptions, Progress, QuantizeOptions, Silent};

/// Counts the bytes that a job has read. A program with a button to cancel would return `Break` once it is pressed.
#[derive(Default)]
struct BytesRead(AtomicU64);

impl Progress for BytesRead {
    fn advance(&self, bytes: u64) -> ControlFlow<()> {
        self.0.fetch_add(bytes, Ordering::Relaxed);
        ControlFlow::Continue(())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, output, scheme] = arguments.as_slice() else {
        return Err("usage: quantize_checkpoint IN OUT SCHEME".into());
    };

    let read = BytesRead::default();
    let report = checkpoint::quantize(input, output, &QuantizeOptions::new(scheme.parse()?), &read)?;
    let (tensors, read) = (report.converted().count(), read.0.into_inner());
    println!("quantized {tensors} tensors: read {read} bytes, and wrote {}", report.output_bytes);
    report.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));

    let comparison = checkpoint::compare(input, output, &CompareOptions::default(), &Silent)?;
    let measured = comparison.tensors.iter().filter_map(|tensor| Some((tensor.difference?.snr_db()?, &tensor.name)));
    let mut changed: Vec<_> = measured.filter(|(decibels, _)| decibels.is_finite()).collect();
    changed.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (decibels, name) in changed.iter().take(5) {
        println!("{decibels:5.1} dB  {name:?}");
    }
    Ok(())
}
