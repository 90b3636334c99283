//! Holds the verdicts on random files with `xor` against brute force, and checks how they are reported.

mod algebra;
mod deduction;
mod reports;
mod unification;

use cryptyc_core::{SearchOptions, Verdict};
use cryptyc_tests::corpus;

/// The verdict of the last goal of `text`, for which the kernel must have rejected no certificate.
fn decide_last_goal(text: &str) -> Verdict {
    let mut check = corpus::load_check(text);
    let report = check.prove_and_search(SearchOptions::default()).report();
    assert_eq!(check.get_proofs().unwrap_or_else(|| panic!("{text}")).rejections, [], "{text}");
    report.goals.last().expect("the file has a goal").verdict
}

/// The number of random files for a test that has `default_count` of them, unless `XOR_TEST_FACTOR` multiplies it.
fn get_file_count(default_count: u64) -> u64 {
    default_count * std::env::var("XOR_TEST_FACTOR").map_or(1, |factor| factor.parse().expect("the factor is a number"))
}
