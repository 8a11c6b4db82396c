//! Turns the data in `formats/`, `profiles/` and `schemes/` into Rust constants, and computes the tables of the functions.

mod curves;
mod formats;
mod profiles;
mod schemes;
mod series;
mod units;

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use toml::Table;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let mut formats = read_folder("formats", |_, table| formats::read(table))?;
    formats.sort_by(|a, b| a.order.cmp(&b.order));
    let profiles = read_folder("profiles", profiles::read)?;

    let folder = env::var("OUT_DIR")?;
    let write = |name: &str, source: String| fs::write(Path::new(&folder).join(name), source);
    write("catalogue.rs", formats::catalogue(&formats)?)?;
    write("types.rs", formats::for_each_type(&formats)?)?;
    write("schemes.rs", schemes::catalogue(&read_folder("schemes", schemes::read)?))?;
    if env::var_os("CARGO_FEATURE_MATH").is_some() {
        write("curves.rs", curves::tables()?)?;
        write("series.rs", series::functions()?)?;
        write("units.rs", units::catalogue(&read_folder("profiles/units", units::read)?))?;
    }
    Ok(write("profiles.rs", profiles::catalogue(&profiles)?)?)
}

/// Reads each TOML file, in the order of their names. `read` gets the name without its extension.
fn read_folder<T>(folder: &str, read: fn(&str, Table) -> Result<T>) -> Result<Vec<T>> {
    println!("cargo::rerun-if-changed={folder}");
    let mut paths = fs::read_dir(folder)?.map(|file| Ok(file?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    paths.sort();
    let read =
        |path: &Path| read(&path.file_stem().unwrap_or_default().to_string_lossy(), fs::read_to_string(path)?.parse()?);
    paths.iter().map(|path| read(path).map_err(|error| format!("{}: {error}", path.display()).into())).collect()
}

/// `all-ones` becomes `AllOnes`.
fn variant(word: &str) -> String {
    let capitalise = |part: &str| {
        let mut letters = part.chars();
        letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect::<String>()
    };
    word.split(['-', '_', '.']).map(capitalise).collect()
}
