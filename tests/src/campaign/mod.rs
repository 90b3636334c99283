//! Differential testing of the prover, the search for attacks, a random attacker and other verifiers on mutants.
//! `docs/testing.md` gives the method.

mod evaluation;
mod examine;
mod findings;
mod mutants;
mod peer;
mod population;
mod shrink;
mod summary;

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

pub use examine::{Examination, Exclusion, Verdict, examine, get_obfuscated_text};
pub use findings::{Comparison, Finding};
use mutants::{generate_mutant, list_seeds};
pub use peer::Peer;
pub use population::Population;
use rayon::prelude::*;
pub use summary::{Counts, Example, Summary};

const BATCH_SIZE: u64 = 256;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Of distinct valid mutants.
    pub count: usize,
    pub seed: u64,
    /// `None` selects all.
    pub population: Option<Population>,
    pub peer: Option<Peer>,
    /// Whether most mutants with state or `xor` get neither the long search nor the prover's last strategies.
    pub is_brief: bool,
}

/// The same settings and files give the same summary, on any number of cores.
pub fn run_campaign(settings: Settings, mut report: impl FnMut(&Summary)) -> Summary {
    let (seeds, hasher) = (list_seeds(settings), RandomState::new());
    let mut seen: HashSet<_> = seeds.iter().map(|seed| hasher.hash_one(&seed.script)).collect();
    let (mut summary, mut next) = (Summary::new(settings.peer), 0);
    while summary.count_mutants() < settings.count {
        let numbers = next..next + BATCH_SIZE.min((settings.count - summary.count_mutants()) as u64);
        next = numbers.end;
        let mut mutants: Vec<_> =
            numbers.into_par_iter().map(|number| generate_mutant(settings, number, &seeds)).collect();
        mutants.retain(|mutant| seen.insert(hasher.hash_one(&mutant.script)));
        let results: Vec<_> = mutants.par_iter().map(|mutant| examine(&mutant.script, settings)).collect();
        for (mutant, result) in mutants.iter().zip(results) {
            summary.add(&mutant.script, &mutant.origin, result);
        }
        report(&summary);
    }
    summary
}
