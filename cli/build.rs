//! Generates the table of bundled protocols that `cryptyc example` reads.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    // `protocols` is a symbolic link, which `cargo package` follows.
    println!("cargo::rerun-if-changed=protocols");
    let library_directory = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("protocols");
    let mut table = String::from("&[\n");
    for entry in walkdir::WalkDir::new(&library_directory).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "cry") {
            let name = path.strip_prefix(&library_directory)?.with_extension("").to_string_lossy().replace('\\', "/");
            writeln!(table, "Example {{ path: {name:?}, text: include_str!({path:?}) }},")?;
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("examples.rs"), table + "]")?)
}
