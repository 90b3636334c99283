//! The text of the Tamarin export, and Tamarin's answers on the cases.

use cryptyc_core::export::{self, Target};
use cryptyc_core::source::Source;
use cryptyc_tests::{corpus, peers};
use rayon::prelude::*;

use super::{
    COLLIDING_NAMES, assert_manual_shows_export, assert_refusals, build_role, declare_doubling_terms, is_installed,
    list_decided_cases, list_differences,
};

const MAX_SECONDS: u32 = 60;

/// Tamarin must decide every goal of these. On any other case a short run checks only that it contradicts no expectation.
const DECIDED_BY_TAMARIN: [&str; 20] = [
    "aka-unauthenticated-sequence-number",
    "cyclic-equation",
    "cyclic-equation-cancels",
    "duplicate-row-survives-remove",
    "excuse-is-read-with-the-state",
    "host-binder-rejects-xor",
    "kerberos-clock-race",
    "kerberos-replay-cache",
    "key-halves-reflected",
    "key-revocation",
    "key-revocation-checked-early",
    "negative-lookup",
    "oauth-code-atomic",
    "oauth-code-race",
    "private-channel",
    "record-layer",
    "rfid-ch07",
    "salt-after-request",
    "salt-before-request",
    "yubikey-counter-race",
];

/// Names that Tamarin reserves, reads as the start of something else, or compares without case.
const RESERVED_NAMES: &str = r#"
    public k : Public;
    public Sam : Host;
    public sam : Host;
    tag rule, fst, senc, zero, DH_neutral, select_1_pk, const_k;
    cell Out (x) = 0;
    table out (x);
    server Fresh (in : Host, In : Host) at in is (s : Socket) {
      new (key : Private(), Key : Any, key' : Any, const_key : Any, zeroth : Any, XORed : Any);
      input s is (const_k2 : Any, zero1 : Any, diff : Any, let : Any);
      output s is (rule(k), fst(Sam), senc(sam), zero(Key), DH_neutral(key'), select_1_pk(const_key), const_k(zeroth));
      output s is (xor(XORed, const_k2, zero1), { key }Key, diff, let, In, "'*/ é", Out(in));
      Out(in) = 1;
      insert out(key);
    }"#;

fn export_text(text: &str) -> String {
    export::tamarin(&corpus::expect_valid(text)).unwrap().text
}

#[test]
fn the_manual_shows_a_real_export() {
    assert_manual_shows_export(Target::Tamarin, "tamarin");
}

#[test]
fn each_unsupported_construct_is_refused_by_name_at_its_position() {
    let branches =
        format!("input s is (x : Any); atomic {{ {} }}", "choose { output s is a; } or { output s is x; }".repeat(10));
    let doubling_terms = declare_doubling_terms(80);
    let events = "two events with the same words in one `atomic` block";
    let pattern = "a pattern that computes with its own binders";
    assert_refusals(
        Target::Tamarin,
        "Tamarin",
        &[
            ("", "input s is (x : Int); output s is x * x;", "a product of two variables", "output"),
            ("", "output s is 1001;", "a large integer", "output"),
            ("", "output s is 1000 * 1000;", "a large integer", "output"),
            ("", "input s is (x : Int(0, 65535));", "a large integer", "input"),
            ("", "atomic { begin (a is ready); end (a is ready); }", events, "end"),
            (
                "table rows (x, y);",
                "if lookup rows(k : Any, {| a |}k) { output s is k; } output s is a;",
                pattern,
                "rows",
            ),
            ("", &branches, "a step with so many cases", ""),
            (
                &doubling_terms,
                "input s is (x : Any); if x is (y : Any, t80(y)) { } else { output s is a; }",
                "so large a model",
                "",
            ),
        ],
    );
}

#[test]
fn a_liveness_goal_is_refused() {
    let check =
        corpus::load_check("cell done = 0; eventually done == 1; client Finish at Ring is { atomic { done = 1; } }");
    let errors = check.export(Target::Tamarin).unwrap().unwrap_err();
    assert_eq!(Vec::from_iter(errors.iter().map(|it| &it.message[..])), ["cannot export `eventually` to Tamarin"]);
}

#[test]
fn each_goal_is_a_comment_above_its_lemma() {
    for file in corpus::list_valid_protocols() {
        let check = file.load_check();
        let protocol = check.protocol().unwrap();
        let Ok(model) =
            export::tamarin(protocol).inspect_err(|it| eprintln!("skipped: {:?} in {}", it[0].construct, file.name))
        else {
            continue;
        };
        assert!(model.lemmas.iter().map(|lemma| lemma.goal).eq(protocol.goals.indices()), "{}", file.name);
        for lemma in &model.lemmas {
            let (before, _) = model.text.split_once(&format!("\nlemma {}:\n", lemma.name)).expect(&file.name);
            let line = format!("line {}: ", protocol.get_line(protocol.goals[lemma.goal].span));
            assert!(
                before.lines().last().is_some_and(|it| it.starts_with("// ") && it.contains(&line)),
                "{}",
                file.name
            );
        }
    }
}

#[test]
fn a_file_name_cannot_escape_its_comment() {
    let source = Source::new("a\nend\u{1b}[2J\u{202e}.cry", build_role(""));
    let protocol = cryptyc_core::model::load(source, None, &mut corpus::reject_imports).protocol;
    let model = export::tamarin(&protocol).unwrap().text;
    assert!(model.starts_with(r"// a\u{a}end\u{1b}[2J\u{202e}.cry, exported"), "{model}");
}

#[test]
fn reserved_names_become_distinct_identifiers() {
    let model = export_text(RESERVED_NAMES);
    assert!(model.is_ascii(), "{model}");
    for expected in [
        "rule_2/1",
        "fst_2/1",
        "senc_2/1",
        "const_k/0",
        "const_k_2/1",
        "$in_2",
        "$in_3",
        "~key_prime",
        "xconst_k2",
        "'sam_2'",
    ] {
        assert!(model.contains(expected), "no `{expected}` in {model}");
    }
}

#[test]
fn the_models_are_well_formed() {
    if is_installed(Target::Tamarin) {
        let files = ["state", "primitives", "reveal", "xor"].map(corpus::list_group).into_iter().flatten().collect();
        let checks: Vec<_> = list_decided_cases(files).iter().map(corpus::File::load_check).collect();
        let mut models: Vec<_> =
            checks.iter().map(|check| export::tamarin(check.protocol().unwrap()).unwrap().text).collect();
        models.extend([RESERVED_NAMES, COLLIDING_NAMES, &build_role("require false; assert false;")].map(export_text));
        let find_warning =
            |model: &String| match peers::run_tamarin_command(model, &["--derivcheck-timeout=3600"], MAX_SECONDS) {
                Ok(summary) => summary.is_none().then(|| format!("timeout: {model}")),
                Err(warning) => Some(format!("{warning}{model}")),
            };
        let warnings: Vec<_> = models.par_iter().filter_map(find_warning).collect();
        assert!(warnings.is_empty(), "{}", warnings.join("\n"));
    }
}

#[test]
fn tamarin_agrees_on_the_cases_with_state_or_xor() {
    if is_installed(Target::Tamarin) {
        let cases = list_decided_cases(["state", "xor"].map(corpus::list_group).into_iter().flatten().collect());
        let compare = |file: &corpus::File| {
            let may_be_unfinished = !DECIDED_BY_TAMARIN.iter().any(|name| file.name.ends_with(&format!("/{name}.cry")));
            list_differences(Target::Tamarin, file, if may_be_unfinished { 1 } else { MAX_SECONDS }, may_be_unfinished)
        };
        let differences: Vec<_> = cases.par_iter().flat_map(compare).collect();
        assert!(differences.is_empty(), "{differences:#?}");
    }
}
