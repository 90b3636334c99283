//! Prints the benchmark's table as Markdown, or one of the protocols that it makes.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use clap::{Parser, Subcommand};
use cryptyc_tests::bench::families::{Ring, build_election, replicate_protocol};
use cryptyc_tests::bench::{Bench, SECTIONS};

/// Times Cryptyc beside the `proverif` and `scyther` on PATH. Exits 1 if a section could not be measured.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Args {
    #[command(subcommand)]
    print: Option<Print>,
    /// With none, all; but `twins` only with `--twins`
    #[arg(value_parser = PossibleValuesParser::new(SECTIONS.iter().map(|(name, _)| name)))]
    sections: Vec<String>,
    /// Also print the time for each file
    #[arg(long)]
    details: bool,
    /// The command to time [default: the `cryptyc` beside this program]
    #[arg(long)]
    cryptyc: Option<PathBuf>,
    /// A directory tree with a ProVerif model NAME.pv for some cases NAME.cry, which the section `twins` times
    #[arg(long, value_name = "DIRECTORY")]
    twins: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Print {
    /// Print Needham-Schroeder-Lowe for a ring of parties
    Ring {
        #[arg(value_parser = clap::value_parser!(u8).range(2..))]
        parties: u8,
        /// Leave the names out of the message that closes the ring
        #[arg(long)]
        broken: bool,
        /// Print Scyther's model
        #[arg(long)]
        scyther: bool,
    },
    /// Print leader election in a ring of processes
    Election {
        #[arg(value_parser = clap::value_parser!(u8).range(2..))]
        process_count: u8,
    },
    /// Print one file of many renamed copies of a protocol
    Copies { count: usize, file: PathBuf },
}

fn main() -> std::io::Result<ExitCode> {
    let args = Args::parse();
    match args.print {
        Some(Print::Ring { parties, broken, scyther }) => {
            let ring = Ring { parties: parties.into(), is_safe: !broken };
            print!("{}", if scyther { ring.to_scyther() } else { ring.to_cryptyc() });
        }
        Some(Print::Election { process_count }) => print!("{}", build_election(process_count.into())),
        Some(Print::Copies { count, file }) => print!("{}", replicate_protocol(&std::fs::read_to_string(file)?, count)),
        None => return measure(args),
    }
    Ok(ExitCode::SUCCESS)
}

fn measure(Args { sections, details, cryptyc, twins, .. }: Args) -> std::io::Result<ExitCode> {
    let cryptyc = cryptyc.unwrap_or(std::env::current_exe()?.with_file_name("cryptyc"));
    if !cryptyc.is_file() {
        eprintln!("error: there is no {}; run `cargo build --release` first", cryptyc.display());
        return Ok(ExitCode::from(2));
    }
    let is_selected = |name: &str| match sections.is_empty() {
        true => name != "twins" || twins.is_some(),
        false => sections.iter().any(|section| section == name),
    };
    let mut bench = Bench::new(cryptyc, twins.clone())?;
    let mut is_complete = true;
    for &(name, section) in SECTIONS.iter().filter(|(name, _)| is_selected(name)) {
        eprintln!("measuring {name}");
        is_complete &= bench.run_section(name, section);
    }
    print!("{}", bench.format_table());
    bench.details.iter().filter(|_| details).for_each(|format_table| print!("\n{format_table}"));
    Ok(ExitCode::from(u8::from(!is_complete)))
}
