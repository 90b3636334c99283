//! Every protocol in the repository meets the expectations in its comments.

use cryptyc_core::{SearchOptions, Verdict};
use cryptyc_tests::corpus::{self, File};
use rayon::prelude::*;

fn list_all_files() -> Vec<File> {
    ["tests/cases", "protocols"].into_iter().flat_map(corpus::list_files).collect()
}

/// Asserts that `find_failures` returns no message for any of `files`.
fn assert_no_failures(files: &[File], find_failures: impl Fn(&File) -> Vec<String> + Sync) {
    let describe_failures = |file: &File| {
        find_failures(file).into_iter().map(|failure| format!("{}: {failure}", file.name)).collect::<Vec<_>>()
    };
    let failures: Vec<_> = files.par_iter().flat_map(describe_failures).collect();
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn every_file_meets_its_expectations() {
    assert_no_failures(&list_all_files(), |file| corpus::find_disagreements(file.load_check()));
}

#[test]
fn the_prover_alone_proves_exactly_the_safe_files() {
    assert_no_failures(&list_all_files(), |file| {
        let verdict = file.load_check().prove().reach().report().verdict;
        // A file with no expectation is a library.
        let is_safe = file.get_expected_verdict().is_none_or(|expected| expected == "proved");
        if (verdict == Verdict::Proved) == is_safe {
            vec![]
        } else {
            vec![format!("the prover's verdict is {verdict}")]
        }
    });
}

#[test]
fn honest_hosts_reach_every_end_of_a_proved_file() {
    assert_no_failures(&["annotated", "studies"].map(corpus::list_group).concat(), |file| {
        if file.get_expected_verdict() != Some("proved") {
            return vec![];
        }
        let goals = file.load_check().prove().reach().report().goals.into_iter();
        goals.filter(|goal| goal.text.starts_with("end") && goal.reached != Some(true)).map(|goal| goal.text).collect()
    });
}

#[test]
fn the_search_alone_never_reports_proved() {
    assert_no_failures(&corpus::list_group("annotated"), |file| {
        let report = file.load_check().search(SearchOptions { runs: Some(1), driver: None }).report();
        let verdicts = report.goals.iter().map(|goal| goal.verdict).chain([report.verdict]);
        verdicts.filter(|&verdict| verdict == Verdict::Proved).map(|verdict| verdict.to_string()).collect()
    });
}

#[test]
#[should_panic = "tests/cases/missing"]
fn a_missing_group_fails_the_test_that_lists_it() {
    corpus::list_group("missing");
}
