//! A quick round of the mutation campaign, and checks that its generators produce useful input.

use cryptyc_core::check;
use cryptyc_core::export::Target;
use cryptyc_tests::bench::families::{Ring, replicate_protocol};
use cryptyc_tests::campaign::{self, Peer, Population, Settings, Verdict};
use cryptyc_tests::mutate::MUTATIONS;
use cryptyc_tests::script::Script;
use cryptyc_tests::{corpus, peers, random};
use fastrand::Rng;

fn run_round(count: usize, population: Option<Population>, peer: Option<Peer>) -> campaign::Summary {
    let settings = Settings { count, seed: 0, population, peer, is_brief: true };
    let summary = campaign::run_campaign(settings, |_| {});
    if let Some((finding, examples)) = summary.examples.iter().find(|(finding, _)| finding.is_fault()) {
        panic!("{finding:?}\n{}\n{summary}", examples[0].minimize(*finding, settings));
    }
    summary
}

/// Also asserts that the round can find a fault: many mutants get each verdict, and the random attacker breaks most of
/// those with an attack.
fn test_population(population: Population, count: usize, min_proved_ratio: f64) {
    let summary = run_round(count, Some(population), None);
    let counts = &summary.populations[&population];
    assert!([Verdict::Proved, Verdict::Attack].iter().all(|&it| 7 * counts.count_verdict(it) > count), "{summary}");
    assert!(counts.get_proved_ratio() > min_proved_ratio, "{summary}");
    assert!(counts.get_randomly_violated_ratio() > 0.6, "{summary}");
}

#[test]
fn no_mutant_with_built_in_primitives_has_a_fault() {
    test_population(Population::BuiltIn, 800, 0.99);
}

/// The prover often fails on a rule that applies to its own result, so the expected ratio is lower here.
#[test]
fn no_mutant_with_declared_primitives_or_reveals_has_a_fault() {
    test_population(Population::Primitives, 400, 0.95);
}

/// The round is brief, so many attacks and some proofs are beyond its budget.
#[test]
fn no_mutant_with_state_has_a_fault() {
    test_population(Population::State, 300, 0.6);
}

#[test]
fn no_mutant_with_xor_has_a_fault() {
    test_population(Population::Xor, 200, 0.5);
}

#[test]
fn proverif_contradicts_no_verdict_on_mutants() {
    if !peers::is_installed(Target::Proverif) {
        return;
    }
    assert!(run_round(100, None, Some(Peer::Proverif)).comparisons[&campaign::Comparison::BothProve] > 100);
}

#[test]
fn tamarin_refutes_no_proof_of_a_mutant_with_state() {
    if !peers::is_installed(Target::Tamarin) {
        return;
    }
    assert!(
        run_round(8, Some(Population::State), Some(Peer::Tamarin)).comparisons[&campaign::Comparison::BothProve] > 0
    );
}

#[test]
fn each_mutation_makes_valid_new_files() {
    let rng = &mut Rng::with_seed(0);
    let mut originals: Vec<_> = corpus::list_valid_protocols().iter().map(corpus::File::to_script).collect();
    originals.extend((0..50).map(|_| Script::new(&random::generate_protocol(rng))));
    originals.extend((0..20).map(|_| random::add_xor(&random::generate_protocol(rng), rng)));
    for (name, _, mutation) in MUTATIONS {
        let mut works = || {
            let original = &originals[rng.usize(..originals.len())];
            let mut script = original.clone();
            mutation(&mut script, rng).is_some()
                && script != *original
                && corpus::load_protocol(&script.to_string()).is_ok()
        };
        assert_eq!((0..5000).filter(|_| works()).take(10).count(), 10, "{name}");
    }
}

#[test]
fn the_roles_of_random_protocols_talk_to_each_other() {
    let rng = &mut Rng::with_seed(0);
    for text in (0..200).map(|_| random::generate_protocol(rng)) {
        let mut check = corpus::load_check(&text);
        let report = check.reach().report();
        assert!(
            corpus::load_protocol(&text).is_ok() && report.goals.iter().all(|goal| goal.reached == Some(true)),
            "{text}"
        );
    }
}

#[test]
fn the_benchmark_gives_its_protocols_the_right_verdicts() {
    for ring in (2..=4).flat_map(|parties| [true, false].map(|is_safe| Ring { parties, is_safe })) {
        assert_eq!(
            check("ring.cry", &ring.to_cryptyc()).verdict.name(),
            if ring.is_safe { "proved" } else { "attack" }
        );
    }
    for file in corpus::list_files("tests/bench") {
        let protocol = corpus::load_protocol(&replicate_protocol(&file.text, 3)).unwrap();
        assert_eq!(protocol.goals.len(), 3 * corpus::load_protocol(&file.text).unwrap().goals.len());
        assert_eq!(
            cryptyc_tests::proofs::prove_protocol(&protocol).is_complete(),
            file.get_expected_verdict() == Some("proved"),
            "{}",
            file.name
        );
    }
}
