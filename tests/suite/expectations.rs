//! Each kind of comment that `cryptyc test` reads can agree and can disagree.

use cryptyc_tests::corpus;

/// One secret leaks in one run, and the other is never sent.
fn build_protocol(header: &str, leaked_comment: &str, kept_comment: &str) -> String {
    format!(
        "{header}
        server Teller at Alice is (socket : Socket) {{
          new (leaked : Private); {leaked_comment}
          new (kept : Private); {kept_comment}
          output socket is leaked;
        }}"
    )
}

fn find_disagreements(text: &str) -> Vec<String> {
    corpus::find_disagreements(corpus::load_check(text))
}

#[track_caller]
fn assert_disagrees(text: &str, expected: &str) {
    let actual = find_disagreements(text);
    assert!(matches!(&actual[..], [only] if only.contains(expected)), "{actual:?}");
}

#[test]
fn correct_expectations_pass() {
    let header = "// A title.\n// expect: attack\n// runs: 1\n// expect: proved (only the first counts)";
    assert_eq!(
        find_disagreements(&build_protocol(header, "// expect: attack, by design", "// expect: proved")),
        [""; 0]
    );
}

#[test]
fn a_wrong_verdict_of_the_file_disagrees() {
    assert_disagrees(&build_protocol("// expect: proved", "", ""), "line 1: expected proved, found attack");
    assert_disagrees(&build_protocol("// expect: unproved", "", ""), "expected unproved, found attack");
    assert_disagrees(&build_protocol("// expect: safe", "", ""), "`safe` is not");
}

#[test]
fn a_wrong_verdict_of_a_goal_disagrees() {
    assert_disagrees(
        &build_protocol("// expect: attack", "// expect: proved", ""),
        "line 3: expected proved for `leaked",
    );
    assert_disagrees(
        &build_protocol("// expect: attack", "", "// expect: attack"),
        "line 4: expected attack for `kept",
    );
    assert_disagrees(&build_protocol("// expect: attack\ntag t; // expect: proved", "", ""), "beside no goal");
}

#[test]
fn a_file_must_expect_a_verdict() {
    assert_disagrees(&build_protocol("", "", ""), "no verdict is expected");
    assert_disagrees(&build_protocol("", "// expect: attack", ""), "no verdict is expected");
    assert_disagrees(&build_protocol("/*\n// expect: attack\n*/", "", ""), "no verdict is expected");
}

#[test]
fn a_bound_on_the_runs_is_verified() {
    assert_disagrees(&build_protocol("// expect: attack\n// runs: 0", "", ""), "with 0 runs, found one with 1");
    assert_disagrees(&build_protocol("// expect: attack", "", "// runs: 3"), "found none");
    assert_disagrees(&build_protocol("// expect: attack\n// runs: few", "", ""), "takes a number");
}

#[test]
fn reachability_is_verified() {
    let blocked = "private k : SharedKey(Bob);
        server Waiter at Bob is (socket : Socket) { input socket is { Bob }k; end (Bob is served); }";
    assert_eq!(find_disagreements(&format!("// expect: vacuous\n// reached: false\n{blocked}")), [""; 0]);
    assert_disagrees(&format!("// expect: vacuous\n// reached: true\n{blocked}"), "expected honest hosts to reach");
    assert_disagrees(&build_protocol("// expect: attack\n// reached: false", "", ""), "never reached, found none");
}

#[test]
fn the_line_of_the_first_error_is_verified() {
    assert_eq!(find_disagreements("// expect: invalid\ntag a;\ntag ; // here"), [""; 0]);
    assert_disagrees("// expect: invalid\ntag a; // here\ntag ;", "found it on line 3");
}
