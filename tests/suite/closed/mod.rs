//! Closed files. In each `«attack¦proved»` pair, the first variant violates its goal and the second does not.

mod limits;
mod random;
mod stories;

use cryptyc_core::{Code, Report, Severity, Vacuity, Verdict, check};
use cryptyc_tests::bench::families::build_election;
use cryptyc_tests::corpus;

/// Expands each `Name (parameters) => statements @` of `text` to a role that is one atomic block.
fn expand_roles(text: &str) -> String {
    let expand_role = |role: &str| match role.split_once("=>") {
        Some((head, body)) => format!("client {head} at Machine is {{ atomic {{ {body} }} }}\n"),
        None => format!("{role}\n"),
    };
    text.split('@').map(expand_role).collect()
}

#[track_caller]
fn check_roles(text: &str) -> Report {
    let report = check("a.cry", &expand_roles(text));
    assert_ne!(report.verdict, Verdict::Invalid, "{text}: {:?}", report.diagnostics);
    report
}

#[track_caller]
fn assert_variants(text: &str) {
    let [attacked, proved] = corpus::expand_variants(text).map(|text| check_roles(&text));
    assert_eq!(
        [attacked.verdict, proved.verdict],
        [Verdict::Attack, Verdict::Proved],
        "{text}: {:?}",
        proved.diagnostics
    );
    assert!(proved.state_count.is_some(), "{text}");
}

fn read_case(name: &str) -> corpus::File {
    let mut cases = corpus::list_group("liveness").into_iter();
    cases.find(|file| file.name.ends_with(&format!("/{name}.cry"))).expect("the case exists")
}

#[test]
fn the_generated_election_has_the_states_of_the_case() {
    let report = check("a.cry", &build_election(4));
    assert_eq!((report.verdict, report.state_count), (Verdict::Proved, Some(74_341)));
}

#[test]
fn the_ring_of_four_has_74_341_states() {
    let mut check = read_case("ring-election").load_check();
    let report = check.prove().reach().report();
    assert_eq!((report.verdict, report.state_count), (Verdict::Proved, Some(74_341)));
    assert!(report.summary().ends_with("in 74,341 reachable states"));
    assert!(report.to_json().contains("\"states\":74341"));
    assert!((0..2).all(|goal| check.why(goal).unwrap().lines[0].text.contains("74,341 reachable states")));
}

#[test]
fn the_initial_state_counts() {
    assert_variants("cell x = 0; eventually x == «2¦0»; @ Set => x = 1;");
}

#[test]
fn a_role_that_changes_nothing_is_able_to_run() {
    let report = check_roles("cell x = 0; eventually x == 1; @ Idle => require x == 0;");
    assert_eq!(report.attacks[0].cycle_start, Some(0));
    assert_variants(
        "cell x = 0; eventually x == 1; @ Idle => x = x; @ Set => «choose { x = 1; } or { x = x; }¦x = 1;»",
    );
}

#[test]
fn fairness_is_for_each_list_of_parameters() {
    assert_variants(
        "cell x = 0; eventually x == 1; @ Set (p : Int(0, 1)) => «choose { x = p; } or { x = 0; }¦if p == 1 { x = 1; }»",
    );
}

#[test]
fn fairness_does_not_constrain_the_choice_of_a_row() {
    assert_variants(
        "cell x = 0; table t (n); eventually x == 2; @ Fill => require x == 0; x = 1; insert t(1); insert t(2);
        @ Take => «lookup¦remove» t(n : Int); x = n;",
    );
}

#[test]
fn a_parameter_that_selects_a_row_keeps_its_range() {
    assert_variants(
        "cell x = 0; table t (n); @ Fill => require x == 0; x = 1; insert t(1); insert t(«2¦3»); @ Take (p : Int(1, 2)) => remove t(p); assert p == 1;",
    );
}

#[test]
fn a_cell_at_its_initial_value_equals_an_unwritten_one() {
    let report = check_roles("cell x (p) = p + 1; @ Set (p : Int(0, 3)) => x(p) = p + 1; assert x(p) > p;");
    assert_eq!((report.verdict, report.state_count), (Verdict::Proved, Some(1)));
}

#[test]
fn a_block_that_stops_has_no_effect() {
    assert_variants(
        "cell x = 0; table t (n); @ Set (p : Int(0, 1)) => x = p; insert t(p); assert x == 0; require p «<=¦<» 1; remove t(p);
        @ Audit => if lookup t(_) { assert false; } assert x == 0;"
    );
}

#[test]
fn a_table_is_a_multiset() {
    assert_variants(
        "cell x = 0; table t (n); @ Fill => require x < «2¦1»; x = x + 1; insert t(7);
        @ Take => remove t(7); if lookup t(_) { assert false; }",
    );
}

#[test]
fn a_read_keeps_its_value_after_a_write() {
    assert_variants("cell x = 0; @ Flip => let old = x; x = 1 - x; assert old «==¦!=» x;");
    assert_variants(
        "cell x = 0; @ Flip => var old = 5; if x == 0 { old = x; x = 1; } else { old = x; x = 0; } assert old + x == «2¦1»;",
    );
}

#[test]
fn integers_are_exact() {
    for start in ["1073741823", "-1073741825", "9223372036854775807", "340282366920938463463374607431768211455"] {
        assert_variants(&format!(
            "cell x = {start}; @ Step => require x < {start} + 2; let old = x; x = x + 1;
            assert x > old and x - old == 1 and x * x - old * old == old + x + «1¦0»;"
        ));
    }
    assert_variants(
        "cell x = 0; @ Pick (p : Int(-3, -2), q : Int(4294967296, 4294967297)) => assert p * q «>¦>=» -12884901891;",
    );
}

#[test]
fn a_failing_term_stops_a_statement_and_makes_a_comparison_false() {
    let declarations =
        "constructor box (m); destructor open (box(m)) = m; public c : Public; cell x = c; cell y (p) = p + 1;";
    for statements in [
        "assert open(x) «==¦!=» open(x);",
        "assert «¦not» x <= x;",
        "assert «¦not» y(c) == y(c);",
        "y(c) = 1; assert y(c) == «2¦1»;",
        "if open(«box(x)¦x») is _ { assert false; }",
        "choose { x = open(«box(c)¦c»); assert false; } or { }",
        "if (box(1), «1¦2») is (b : Any, open(b)) { assert false; }",
    ] {
        assert_variants(&format!("{declarations} @ Test => {statements}"));
    }
}

#[test]
fn patterns_follow_types_and_equations() {
    let declarations =
        "tag wrap; public c : Public; public Alice : Host; cell x = 0; fun sk (h : Host) : PrivateKey(h);
        symmetric fun psk (a : Host, b : Host) : SharedKey(a, b);";
    for test in [
        "wrap(«3¦4») is wrap(n : Int(1, 3))",
        "wrap(«3¦c») is wrap(n : Int)",
        "wrap(«Machine¦c») is wrap(h : Host)",
        "{ 1 }c «¦with c» is { _ }c",
        "(1, «1¦2») is (n : Int, n)",
        "psk(Machine, Alice) == psk(«Alice¦Machine», Machine)",
        "dh(sk(Machine), pk(c)) == dh(c, pk(«sk(Machine)¦c»))",
    ] {
        assert_variants(&format!("{declarations} @ Other => x = x; @ Test => if {test} {{ assert false; }}"));
    }
    assert_variants(&format!(
        "{declarations} @ Test => x = pk(c); if {{| 1 |}}«c¦x» is {{| _ |}}x^-1 {{ assert false; }}"
    ));
}

#[test]
fn a_stored_secret_is_violated_only_if_the_attacker_constructs_it() {
    assert_variants(
        "private k : Private(); public c : Public; cell x = k; @ Store => x = hash(«c¦k», 1);
        @ Claim => let secret : Private() = x;",
    );
}

#[test]
fn vacuity_comes_from_the_exploration() {
    let get_vacuity =
        |text: &str| check_roles(&format!("cell x = 0; @ Flip => x = 1 - x; assert x < 2; @ {text}")).vacuity;
    assert_eq!(get_vacuity("Test => require x == 1; assert x > 0;"), None);
    assert_eq!(get_vacuity("Test => require x == 2; assert x > 0;"), Some(Vacuity::GoalNeverReached { goal: 1 }));
    assert_eq!(get_vacuity("Test => require x == 2;"), Some(Vacuity::RoleNeverFinishes { role: "Test".into() }));
    assert_eq!(get_vacuity("Test => require x == 2; assert false;"), None);
    assert_eq!(check_roles("cell x = 0; @ Flip => x = 1 - x;").vacuity, Some(Vacuity::NoGoal));

    let report = check_roles("cell x = 0; @ Flip => x = 1 - x; if x == 2 { assert x > 0; }");
    assert_eq!((report.verdict, report.goals[0].reached), (Verdict::Proved, Some(false)));
    assert_eq!(
        Vec::from_iter(report.diagnostics.iter().map(|it| (it.code, it.severity))),
        [(Code::StuckRun, Severity::Warning)]
    );
}
