//! Every target builds and passes its seeds, so that none rots between one fuzzing run and the next.

use std::fs;
use std::path::Path;
use std::process::Command;

use everyfloat_fuzz::reference::cases::Random;

#[test]
fn every_target_passes_its_seeds() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for source in fs::read_dir(root.join("fuzz_targets")).unwrap() {
        let source = source.unwrap().path();
        let name = source.file_stem().unwrap();
        // A target without seeds takes any bytes.
        let seeds: Vec<Vec<u8>> = match fs::read_to_string(root.join("seeds").join(name).with_extension("txt")) {
            Ok(text) => text.split("\n%%\n").map(Vec::from).collect(),
            Err(_) => (0..50).map(|seed| Random::new(seed).bytes(100)).collect(),
        };
        let folder = tempfile::tempdir().unwrap();
        let mut target = Command::new(Path::new(env!("CARGO_BIN_EXE_literal")).with_file_name(name));
        for (number, seed) in seeds.iter().enumerate() {
            let path = folder.path().join(number.to_string());
            fs::write(&path, seed).unwrap();
            target.arg(path);
        }
        let output = target.output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && log.matches("Executed").count() == seeds.len(), "{log}");
    }
}
