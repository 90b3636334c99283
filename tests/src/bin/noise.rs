//! Writes models of the Noise patterns, and prints the product's verdicts on them.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use cryptyc_tests::noise::{Model, ModelResults, Pattern, format_table, list_specified_patterns, write_models};
use rayon::prelude::*;

/// Checks the patterns of the Noise Protocol Framework, and prints a verdict for each property of each payload
#[derive(Parser)]
struct Args {
    /// Such as IK or XXpsk0+psk3 [default: all 38 of the specification's tables]
    #[arg(value_parser = Pattern::from_name)]
    patterns: Vec<Pattern>,
    /// Write the models to this directory instead, for `cryptyc test` or `cryptyc check`
    #[arg(long, value_name = "DIRECTORY")]
    write: Option<PathBuf>,
}

fn main() -> ExitCode {
    let Args { patterns, write } = Args::parse();
    let patterns = if patterns.is_empty() { list_specified_patterns() } else { patterns };
    let models: Vec<_> = patterns.into_iter().map(Model::new).collect();
    let has_succeeded = match write {
        Some(directory) => {
            write_models(&models, &directory).inspect_err(|error| eprintln!("{}: {error}", directory.display())).is_ok()
        }
        None => {
            let results: Vec<_> = models.into_par_iter().map(ModelResults::new).collect();
            print!("{}", format_table(&results));
            results.iter().flat_map(ModelResults::list_mismatches).next().is_none()
        }
    };
    if has_succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
