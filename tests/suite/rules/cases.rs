//! Each proof method alone, on the cases.

use cryptyc_core::model::Protocol;
use cryptyc_core::typecheck::check_contracts;
use cryptyc_tests::corpus;
use cryptyc_tests::proofs::prove_with_solver;

const GROUPS: &[&str] = &["annotated", "classic", "modern", "review", "studies", "traps"];

/// Asserts that `predicate` holds of each case in `groups` that expects `verdict`.
fn assert_all_cases(groups: &[&str], verdict: &str, predicate: impl Fn(&Protocol) -> bool) {
    let mut files: Vec<_> = groups.iter().flat_map(|group| corpus::list_group(group)).collect();
    files.retain(|file| file.get_expected_verdict() == Some(verdict));
    assert!(files.len() > 20);
    files.retain(|file| !predicate(&corpus::expect_valid(&file.text)));
    assert_eq!(Vec::from_iter(files.into_iter().map(|file| file.name)), [""; 0]);
}

#[test]
fn contracts_prove_the_annotated_cases() {
    assert_all_cases(&["annotated", "studies", "traps"], "proved", super::is_proved_by_contracts);
}

#[test]
fn the_solver_proves_every_safe_case() {
    assert_all_cases(GROUPS, "proved", |protocol| prove_with_solver(protocol).is_complete());
}

#[test]
fn a_case_with_an_attack_has_a_goal_that_neither_method_proves() {
    assert_all_cases(GROUPS, "attack", |protocol| {
        let (type_proof, proofs) = (check_contracts(protocol, None), prove_with_solver(protocol));
        let is_typed = |goal| type_proof.as_ref().is_some_and(|proof| proof.proves_goal(goal));
        protocol.goals.indices().any(|goal| !is_typed(goal) && proofs.get_method(goal).is_none())
    });
}
