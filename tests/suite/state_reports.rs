//! How stories and explanations show state, time and loops in files that are not closed.

use cryptyc_core::{Report, StepKind, Style, Verdict, check};
use cryptyc_tests::corpus;

#[track_caller]
fn check_attacked(text: &str) -> Report {
    let report = check("a.cry", text);
    assert_eq!(report.verdict, Verdict::Attack, "{:?}", report.diagnostics);
    report
}

fn list_texts(report: &Report) -> Vec<&str> {
    report.attacks[0].steps.iter().map(|step| step.text.as_str()).collect()
}

#[test]
fn a_story_shows_reads_writes_and_the_values_of_a_failed_assert() {
    let report = check_attacked(
        "cell count (a) = 5; client Step (a : Host, n : Int(7, 7)) at a is { count(a) = count(a) + n; assert count(a) + 1 < n; }",
    );
    let expected = [
        "reads count(Alice) = 5",
        "writes count(Alice) = 12",
        "reads count(Alice) = 12",
        "asserts count(a) + 1 < n, but count(a) is 12 and n is 7",
    ];
    assert_eq!(list_texts(&report), expected);
    assert!(report.attacks[0].to_text(&Style::default()).contains("state: count(Alice) = 12"));
    assert_eq!(report.attacks[0].conclusions[0].text, format!("Alice {}.", expected[3]));
}

#[test]
fn a_story_shows_rows_and_failed_lookups() {
    let report = check_attacked(
        "table t (a, n); client Use (a : Host) at a is {
          if lookup t(a, _) { } else { insert t(a, 1); lookup t(a, 1); remove t(a, 1); assert false; } }",
    );
    let expected =
        ["finds no t(Alice, _)", "inserts t(Alice, 1)", "finds t(Alice, 1)", "removes t(Alice, 1)", "asserts false"];
    assert_eq!(list_texts(&report), expected);
}

#[test]
fn a_story_shows_the_time() {
    let report = check_attacked("client Wait (a : Host) at a is { require now == 9; assert false; }");
    assert_eq!(list_texts(&report), ["The time advances to 9", "reads now = 9", "asserts false"]);
    assert!(report.to_json().contains(r#""changes":[{"time":"9"}]"#));
}

#[test]
fn the_passes_of_a_loop_are_on_the_lane_of_their_run() {
    let report =
        check_attacked("client Count (a : Host) at a is { var i = 0; while i < 2 { i = i + 1; } assert i != 2; }");
    let expected = [
        "starts pass 1 of the loop on line 1, with i = 0",
        "starts pass 2 of the loop on line 1, with i = 1",
        "leaves the loop on line 1, with i = 2",
        "asserts i != 2, but i is 2",
    ];
    assert_eq!((list_texts(&report), report.attacks[0].runs()), (expected.into(), 1));
    assert_eq!(report.attacks[0].steps[0].kind, StepKind::Pass);
}

#[test]
fn the_help_for_a_replay_names_tables_and_counters() {
    let variants = corpus::expand_variants(
        "private key : SharedKey(Alice, Bob); table seen (order);
        client Sender at Alice is { establish Receiver at Bob is (s : Socket);
          new (order : Public); begin (Alice places order); output s is { order }key; }
        server Receiver at Bob is (s : Socket) {
          input s is { order : Any }key; «¦insert seen(order);» end (Alice places order); }",
    );
    let [stateless, stateful] = variants.map(|text| check_attacked(&text).to_text(&Style::default()));
    assert!(stateless.contains("`table`") && stateless.contains("counter"), "{stateless}");
    assert!(!stateful.contains("counter"), "{stateful}");
}

#[test]
fn an_inferred_invariant_is_given_as_a_condition() {
    let mut check = corpus::load_check(
        "cell count (a) = 0; client Step (a : Host) at a is { count(a) = count(a) + 1; }
        client Audit (a : Host) at a is { assert count(a) >= 0; }",
    );
    let explanation = check.prove().why(0).unwrap();
    let texts: Vec<_> = explanation.lines.iter().map(|line| line.text.as_str()).collect();
    assert!(
        explanation.proved && texts.iter().any(|text| text.contains("`count(a) >= 0` whenever a run of `Audit`")),
        "{texts:#?}"
    );
}

fn explain_last_goal(path: &str) -> String {
    let mut check = corpus::File::read(corpus::get_root().join(path)).load_check();
    let goal_count = check.prove().report().goals.len();
    check.why(goal_count - 1).unwrap().lines.iter().map(|line| format!("{}\n", line.text)).collect()
}

#[test]
fn an_invariant_of_written_values_says_that_the_cell_has_been_written() {
    let text = explain_last_goal("protocols/state/yubikey-counter.cry");
    let lemma = text.lines().find(|line| line.contains("`lastAccepted(u) >= 1` whenever")).expect(&text);
    assert!(lemma.contains("and the cell has been written"), "{text}");
}

#[test]
fn mutual_exclusion_is_given_as_a_lemma() {
    let text = explain_last_goal("tests/cases/state/lock-owner.cry");
    assert!(text.contains("the earlier writer has executed line"), "{text}");
}

#[test]
fn a_write_before_a_branch_and_one_in_it_are_one_write() {
    let report = check_attacked(
        "cell level = 0;
        client Raise at A is { atomic { level = level + 7; if level > 5 { level = 5; } } assert level < 5; }",
    );
    let writes: Vec<_> = list_texts(&report).into_iter().filter(|text| text.starts_with("writes")).collect();
    assert_eq!(writes, ["writes level = 5"]);
}

#[test]
fn a_pass_is_said_to_continue_from_its_loop() {
    let text = explain_last_goal("protocols/studies/weld-seam.cry");
    assert!(
        text.contains("continues from line 13, so some run has reached it") && !text.contains("the scope"),
        "{text}"
    );
}

#[test]
fn sixty_branches_in_a_row_are_proved() {
    let build_branch = |bit| format!("input s is (b{bit} : Int); if b{bit} > 0 {{ sum = sum + {}; }}", 1_u64 << bit);
    let branches = (0..60).map(build_branch).collect::<Vec<_>>().concat();
    let text = format!("server R at A is (s : Socket) {{ var sum = 0; {branches} assert sum < {}; }}", 1_u64 << 60);
    assert_eq!(corpus::load_check(&text).prove().report().goals[0].verdict, Verdict::Proved);
}
