//! Chooses a file or generates a random one, and mutates it.

use cryptyc_core::limits::FIRST_EXPLORATION;
use fastrand::Rng;

use super::evaluation::explore_states;
use super::{Peer, Population, Settings};
use crate::mutate::mutate;
use crate::script::Script;
use crate::{corpus, random};

/// One mutant in this many starts from a random file.
const RANDOM_FILE_PERIOD: u8 = 4;
/// Unless a population is selected, one random file in this many has state.
const RANDOM_STATE_PERIOD: u8 = 4;
/// One random file with state in this many is a program, and not a protocol.
const RANDOM_PROGRAM_PERIOD: u8 = 4;
/// With ProVerif, a file that uses `dh` is picked this many times less often: ProVerif is far slower on it.
const DH_SAMPLING_PERIOD: u8 = 8;
/// A file with state is large if it has more steps than this, or is closed and has more states than `FIRST_EXPLORATION`.
/// It is then picked `LARGE_FILE_PERIOD` times less often, since each of its mutants costs as much as dozens of others.
const MAX_SMALL_FILE_STEPS: usize = 150;
const LARGE_FILE_PERIOD: u8 = 16;

pub(super) struct Seed {
    pub script: Script,
    name: String,
    /// It is picked this many times less often than others.
    sampling_period: u8,
}

pub(super) struct Mutant {
    pub script: Script,
    pub origin: String,
}

/// The valid files of the repository that are in the selected population.
pub(super) fn list_seeds(settings: Settings) -> Vec<Seed> {
    let build_seed = |file: corpus::File| {
        let script = file.to_script();
        let protocol = corpus::expect_valid(&script.to_string());
        let population = Population::classify(&protocol);
        settings.population.is_none_or(|it| it == population).then(|| {
            let is_large = (population == Population::State && protocol.steps.len() > MAX_SMALL_FILE_STEPS)
                || explore_states(&protocol).is_some_and(|it| it.exploration.state_count > FIRST_EXPLORATION.states);
            Seed { script, name: file.name, sampling_period: if is_large { LARGE_FILE_PERIOD } else { 1 } }
        })
    };
    corpus::list_valid_protocols().into_iter().filter_map(build_seed).collect()
}

fn generate_random_file(population: Option<Population>, rng: &mut Rng) -> (Script, &'static str) {
    match population.map_or_else(|| rng.u8(..RANDOM_STATE_PERIOD) == 0, |it| it == Population::State) {
        true if rng.u8(..RANDOM_PROGRAM_PERIOD) == 0 => {
            (Script::new(&random::generate_program(rng)), "a random program")
        }
        true => (random::add_state(&random::generate_protocol(rng), rng), "a random protocol with state"),
        false if population == Some(Population::Xor) => {
            (random::add_xor(&random::generate_protocol(rng), rng), "a random protocol with xor")
        }
        false => (Script::new(&random::generate_protocol(rng)), "a random protocol"),
    }
}

pub(super) fn generate_mutant(
    Settings { seed, population, peer, .. }: Settings,
    number: u64,
    seeds: &[Seed],
) -> Mutant {
    let rng = &mut Rng::with_seed(Rng::with_seed(seed).u64(..) ^ Rng::with_seed(number).u64(..).rotate_left(17));
    let is_random = rng.u8(..RANDOM_FILE_PERIOD) == 0;
    let (mut script, name) = loop {
        let (script, name) = match rng.choice(seeds).filter(|_| !is_random) {
            None => generate_random_file(population, rng),
            Some(file) if rng.u8(..file.sampling_period) == 0 => (file.script.clone(), file.name.as_str()),
            _ => continue,
        };
        if peer != Some(Peer::Proverif) || script.find_token("dh").is_empty() || rng.u8(..DH_SAMPLING_PERIOD) == 0 {
            break (script, name);
        }
    };
    let changes = if is_random && rng.bool() { vec!["unchanged"] } else { mutate(&mut script, rng) };
    Mutant { script, origin: format!("Mutant {number} of seed {seed}, from {name}: {}.", changes.join("; ")) }
}
