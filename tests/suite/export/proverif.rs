//! The text of the ProVerif export, and ProVerif's answers on the cases.

use cryptyc_core::export::{self, Target};
use cryptyc_core::model::Protocol;
use cryptyc_tests::corpus;
use cryptyc_tests::peers::QueryResult;
use rayon::prelude::*;

use super::{
    COLLIDING_NAMES, assert_manual_shows_export, assert_refusals, assert_results, build_role, declare_doubling_terms,
    is_installed, list_decided_cases, list_differences,
};

fn export_text(text: &str) -> String {
    export::proverif(&corpus::load_protocol(text).unwrap()).unwrap()
}

/// Whether the export accepts `protocol`. If not, says that the file `name` is skipped.
fn is_exportable(name: &str, protocol: &Protocol) -> bool {
    let refusal = export::proverif(protocol).err().map(|refusals| refusals[0]);
    refusal.inspect(|refusal| eprintln!("skipped: the export refuses {:?} in {name}", refusal.construct)).is_none()
}

#[test]
fn the_manual_shows_a_real_export() {
    assert_manual_shows_export(Target::Proverif, "proverif");
}

#[test]
fn each_unsupported_construct_is_refused_by_name_at_its_position() {
    assert_refusals(
        Target::Proverif,
        "ProVerif",
        &[
            ("cell owner (h) = h;", "owner(a) = b;", "a `cell`", "owner"),
            (
                "table seen (h);",
                "insert seen(a); if remove seen(b) { stop; }",
                "an `if` on a table with `remove`",
                "seen(b)",
            ),
            (
                "table seen (h);",
                "remove seen(a); if lookup seen(b) { stop; }",
                "an `if` on a table with `remove`",
                "seen(b)",
            ),
            ("", "atomic { output s is a; }", "`atomic`", "atomic"),
            ("", "input s is (i : Int);", "integer arithmetic", "i"),
            ("", "input s is (i : Any); require a == b or not i < i;", "integer arithmetic", "require"),
            ("", "input s is (i : Any); output s is pk(hash(a, i + 1));", "integer arithmetic", "output"),
            ("table seen (h);", "if lookup seen({ x : Any }a) { stop; }", "an `if lookup` that decrypts", "seen"),
            ("", "output s is now;", "`now`", "output"),
            ("", "output s is xor(a, b);", "`xor`", "output"),
        ],
    );
}

#[test]
fn each_goal_is_a_comment_above_exactly_one_query() {
    for file in corpus::list_valid_protocols() {
        if !is_exportable(&file.name, file.load_check().protocol().unwrap()) {
            continue;
        }
        let protocol = corpus::load_protocol(&file.to_script().to_string()).unwrap();
        let mut rest = &export::proverif(&protocol).unwrap()[..];
        let mut goals =
            export::proverif_queries(&protocol).into_iter().flat_map(|group| group.goals).collect::<Vec<_>>();
        for goal in goals.iter().map(|&goal| &protocol.goals[goal]) {
            let comment = format!("(* line {}: {} *)", protocol.get_line(goal.span), goal.text);
            rest = rest.split_once(&comment).unwrap_or_else(|| panic!("{}: no {comment}", file.name)).1;
        }
        goals.sort();
        assert_eq!(goals, protocol.goals.indices().collect::<Vec<_>>(), "{}", file.name);
    }
}

#[test]
fn colliding_names_become_distinct_identifiers() {
    let model = export_text(COLLIDING_NAMES);
    assert!(model.lines().all(|line| line.is_ascii() || line.trim_start().starts_with("(*")), "{model}");
    let expected = [
        "fun event_2(",
        "fun u03c0(",
        "fun u03c0_2(",
        "fun kdf2_2(",
        "new e:",
        "new e_2:",
        "new x_x:",
        "let process_2 =",
    ];
    expected.iter().for_each(|text| assert!(model.contains(text), "no `{text}` in {model}"));
}

#[test]
fn a_file_name_cannot_escape_its_comment() {
    let source = cryptyc_core::source::Source::new("a*) process 0 (*\n\u{1b}[2J\u{202e}.cry", build_role(""));
    let model =
        export::proverif(&cryptyc_core::model::load(source, None, &mut |_, _| Err(String::new())).protocol).unwrap();
    assert!(model.starts_with("(* a?) process 0 (???[2J?.cry, exported"), "{model}");
}

#[test]
fn an_inexact_query_is_named_in_a_comment_and_has_no_result_in_that_direction() {
    let split = "new (n : Any); begin (n done); begin (n sent); end (n done); end (n done) unless not begun (a sent);";
    let text = build_role(split);
    let protocol = corpus::expect_valid(&text);
    let [group] = &export::proverif_queries(&protocol)[..] else { panic!("the `end`s share a group") };
    assert_eq!((group.query_count, group.is_exact), (2, false));
    assert!(export::proverif(&protocol).unwrap().contains("(* Inexact: `not begun` splits injectivity"));
    assert_results(&[Target::Proverif], [(text, QueryResult::Unknown)]);
}

#[test]
fn a_rule_is_written_out() {
    let text = format!("term twice (x) = (x, x); destructor grow (x) = twice(twice(x)); {}", build_role(""));
    assert!(export_text(&text).contains("reduc forall x: bitstring; grow(x) = ((x, x), (x, x))."));
}

#[test]
fn a_rule_that_expands_exponentially_is_refused_by_name() {
    let declarations = format!("{} destructor grow (x) = t80(x);", declare_doubling_terms(80));
    assert_refusals(Target::Proverif, "ProVerif", &[(&declarations, "", "so large a model", "grow")]);
}

#[test]
fn a_string_cannot_escape_its_comment() {
    let model = export_text(&build_role(r#"output s is ("a*) process 0 (*\"", "a process 0", "");"#));
    assert!(model.contains(r#"const string_a_process_0: bitstring. (* "a?) process 0 (?\"" *)"#), "{model}");
    assert!(model.contains("out(net, (string_a_process_0, (string_a_process_0_2, string)))"), "{model}");
}

/// ProVerif cannot decide these, or takes many seconds. A short run checks only that it contradicts no expectation.
const UNDECIDED_BY_PROVERIF: [&str; 23] = [
    "andrew-rpc-ban.cry",
    "double-ratchet.cry",
    "earlier-reveal-after-goal.cry",
    "echoed-field-swallows-tuple.cry",
    "edhoc.cry",
    "forwarding-loop.cry",
    "kemtls.cry",
    "key-revocation.cry",
    "length-extension-two-fields.cry",
    "loop-changes-host.cry",
    "needham-schroeder-amended-session-reveal.cry",
    "negative-lookup.cry",
    "new-before-input.cry",
    "pass-leaks-previous-secret.cry",
    "pqxdh-reencapsulation.cry",
    "pqxdh.cry",
    "private-channel.cry",
    "ratchet-post-compromise.cry",
    "secret-leaks-in-third-pass.cry",
    "symmetric-ratchet.cry",
    "tls13-psk-selfie.cry",
    "x3dh-key-reveal.cry",
    "x3dh-prekey-reveal.cry",
];
const MAX_SECONDS: u32 = 60;

#[test]
fn proverif_agrees_on_the_cases() {
    if is_installed(Target::Proverif) {
        let mut cases = list_decided_cases(corpus::list_cases());
        cases.retain(|file| is_exportable(&file.name, file.load_check().protocol().unwrap()));
        let compare = |file: &corpus::File| {
            let may_be_undecided = UNDECIDED_BY_PROVERIF.iter().any(|name| file.name.ends_with(name));
            list_differences(Target::Proverif, file, if may_be_undecided { 1 } else { MAX_SECONDS }, may_be_undecided)
        };
        let differences: Vec<_> = cases.par_iter().flat_map(compare).collect();
        assert!(differences.is_empty(), "{differences:#?}");
    }
}
