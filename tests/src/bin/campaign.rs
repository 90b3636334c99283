//! A long round of the mutation campaign.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use cryptyc_tests::campaign::{self, Finding, Peer, Population, Settings, Summary};
use cryptyc_tests::peers;
use rayon::prelude::*;

/// Of each kind of fault. Shrinking one takes hundreds of checks.
const MAX_MINIMIZED_EXAMPLES: usize = 8;

/// Tests the prover against the search for attacks on mutants of the protocols in the repository. Exits 1 on a fault.
#[derive(Parser)]
struct Arguments {
    /// How many distinct valid mutants to check
    #[arg(default_value_t = 100_000)]
    count: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Also put each mutant to ProVerif, which must be on PATH
    #[arg(long)]
    proverif: bool,
    /// Check only mutants with a proved goal, and put those goals to Tamarin, which must be on PATH
    #[arg(long, conflicts_with = "proverif")]
    tamarin: bool,
    /// Check only the mutants of one population
    #[arg(long)]
    population: Option<Population>,
    /// Give most mutants with state or `xor` only a short search and the first strategies of the prover
    #[arg(long)]
    brief: bool,
    /// The directory for faults, and for mutants that are neither proved nor attacked
    #[arg(long, default_value = "target/campaign")]
    save: PathBuf,
}

fn main() -> std::io::Result<ExitCode> {
    let Arguments { count, seed, proverif, tamarin, population, brief, save } = Arguments::parse();
    let peer = proverif.then_some(Peer::Proverif).or(tamarin.then_some(Peer::Tamarin));
    if let Some(program) = peer.map(Peer::get_program).filter(|program| peers::find_program(program).is_none()) {
        eprintln!("error: `{program}` is not on PATH");
        return Ok(ExitCode::from(2));
    }
    let directory = save.join(format!("seed-{seed}"));
    let (mut reported, mut faults) = (0, 0);
    let settings = Settings { count, seed, population, peer, is_brief: brief };
    let summary = campaign::run_campaign(settings, |summary| {
        // A fault is saved at once, so that nobody waits for the end of a long run to see it.
        if summary.count_faults() > faults || summary.count_mutants() >= reported + count / 10 {
            (reported, faults) = (summary.count_mutants(), summary.count_faults());
            eprintln!("{reported} of {count} mutants, {faults} faults");
            save_examples(summary, &directory)
                .unwrap_or_else(|error| eprintln!("error: {}: {error}", directory.display()));
        }
    });
    print!("{summary}");
    save_examples(&summary, &directory)?;
    save_minimized(&summary, &directory, settings)?;
    eprintln!("the examples are in {}", directory.display());
    Ok(ExitCode::from(u8::from(summary.count_faults() > 0)))
}

fn save_examples(summary: &Summary, directory: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(directory)?;
    std::fs::write(directory.join("summary.md"), summary.to_string())?;
    for (finding, examples) in &summary.examples {
        let directory = directory.join(format!("{finding:?}"));
        std::fs::create_dir_all(&directory)?;
        for (index, example) in examples.iter().enumerate() {
            std::fs::write(directory.join(format!("{index:03}.cry")), example.to_string())?;
            if let Some(text) = campaign::get_obfuscated_text(&example.script)
                .filter(|_| *finding == Finding::ObfuscationChangesVerdict)
            {
                std::fs::write(directory.join(format!("{index:03}-obfuscated.cry")), text)?;
            }
        }
    }
    Ok(())
}

/// An obfuscation depends on the whole text, so a fault under one cannot be minimized.
fn save_minimized(summary: &Summary, directory: &Path, settings: Settings) -> std::io::Result<()> {
    let can_minimize = |finding: Finding| finding.is_fault() && finding != Finding::ObfuscationChangesVerdict;
    summary.examples.iter().filter(|(finding, _)| can_minimize(**finding)).try_for_each(|(&finding, examples)| {
        examples.par_iter().take(MAX_MINIMIZED_EXAMPLES).enumerate().try_for_each(|(index, example)| {
            let path = directory.join(format!("{finding:?}/{index:03}-minimized.cry"));
            std::fs::write(path, example.minimize(finding, settings).to_string())
        })
    })
}
