//! Compares the verdicts with the tables of the Noise specification.

use std::process::Command;
use std::sync::LazyLock;

use cryptyc_core::Verdict;
use cryptyc_tests::corpus;
use cryptyc_tests::noise::{Model, ModelResults, Pattern, format_table, list_specified_patterns};
use rayon::prelude::*;

static SPECIFIED_RESULTS: LazyLock<Vec<ModelResults>> = LazyLock::new(|| {
    list_specified_patterns().into_par_iter().map(|pattern| ModelResults::new(Model::new(pattern))).collect()
});

fn check_pattern(name: &str) -> ModelResults {
    ModelResults::new(Model::new(Pattern::from_name(name).unwrap()))
}

/// Returns one word for each payload, with the first letter of each property's verdict.
fn abbreviate_verdicts(results: &ModelResults) -> String {
    let initial = |verdict: Option<Verdict>| verdict.map_or("-", |verdict| &verdict.name()[..1]);
    let rows = (0..results.model.pattern.messages.len()).map(|message| results.get_row(message).map(initial).concat());
    rows.collect::<Vec<_>>().join(" ")
}

#[test]
fn every_query_gets_the_verdict_of_the_specification() {
    assert_eq!(SPECIFIED_RESULTS.len(), 38);
    assert_eq!(
        SPECIFIED_RESULTS.iter().flat_map(|it| &it.model.queries).filter(|query| query.expected.is_some()).count(),
        565
    );
    for results in SPECIFIED_RESULTS.iter() {
        let mismatches: Vec<_> = results.list_mismatches().collect();
        assert!(mismatches.is_empty(), "{}: {mismatches:?}", results.model.pattern.name);
    }
}

#[test]
fn the_keys_stay_secret_and_honest_hosts_reach_every_proved_end() {
    for ModelResults { model, report } in SPECIFIED_RESULTS.iter() {
        for goal in &report.goals {
            let is_queried = model.queries.iter().any(|query| query.line == report.line(goal.span));
            assert!(is_queried || goal.verdict == Verdict::Proved, "{}: {goal:?}", model.pattern.name);
            let is_proved_end = goal.verdict == Verdict::Proved && goal.text.starts_with("end");
            assert!(!is_proved_end || goal.reached == Some(true), "{}: {goal:?}", model.pattern.name);
        }
    }
}

#[test]
fn the_command_prints_a_table_or_writes_models_that_meet_their_expectations() {
    let noise = |arguments: &[&str]| Command::new(env!("CARGO_BIN_EXE_noise")).args(arguments).output().unwrap();
    assert_eq!(String::from_utf8(noise(&["KK"]).stdout).unwrap(), format_table(&[check_pattern("KK")]));
    assert!(!noise(&["ZZ"]).status.success());

    let directory = tempfile::tempdir().unwrap();
    assert!(noise(&["NN", "KK", "XX1", "--write", directory.path().to_str().unwrap()]).status.success());
    for name in ["NN.cry", "KK.cry", "XX1.cry"] {
        let file = corpus::File::read(directory.path().join(name));
        assert_eq!(corpus::find_disagreements(file.load_check()), [""; 0], "{name}");
    }
}

#[test]
fn the_manual_shows_the_table_as_it_is_printed() {
    let page = std::fs::read_to_string(corpus::get_root().join("docs/noise.md")).unwrap();
    for printed in [format_table(&SPECIFIED_RESULTS), format_table(&[check_pattern("NNpsk0"), check_pattern("IKpsk2")])]
    {
        assert!(page.contains(&format!("```text\n{printed}```")), "docs/noise.md should hold:\n{printed}");
    }
}

#[test]
fn a_wrong_level_is_a_mismatch() {
    let too_high = "K\n-> s\n<- s\n...\n-> e, es, ss 2 4".parse().unwrap();
    let too_low = "K\n-> s\n<- s\n...\n-> e, es, ss 0 2".parse().unwrap();
    assert_eq!(ModelResults::new(Model::new(too_high)).list_mismatches().count(), 2);
    assert_eq!(ModelResults::new(Model::new(too_low)).list_mismatches().count(), 1);
}

/// Both hosts hold a pre-shared key, so it gives no resistance to key-compromise impersonation.
#[test]
fn a_pre_shared_key_authenticates_from_its_token_on() {
    assert_eq!(abbreviate_verdicts(&check_pattern("NNpsk0")), "paaaa paapa paapa");
    // The responder has not yet checked whose ephemeral it encrypts to.
    assert_eq!(abbreviate_verdicts(&check_pattern("NNpsk2")), "----- paaaa paapa");
    assert_eq!(abbreviate_verdicts(&check_pattern("Npsk0")), "papaa");
    assert_eq!(abbreviate_verdicts(&check_pattern("KNpsk0")), "paaaa pappa ppapa pappp");
}

#[test]
fn a_pre_shared_key_loses_no_proof_and_leaves_nothing_unproved() {
    let recommended = "Npsk0 Kpsk0 Xpsk1 NNpsk0 NNpsk2 NKpsk0 NKpsk2 NXpsk2 XNpsk3 XKpsk3 XXpsk3 KNpsk0 KNpsk2 KKpsk0 \
                       KKpsk2 KXpsk2 INpsk1 INpsk2 IKpsk1 IKpsk2 IXpsk2 XXpsk0+psk3";
    recommended.par_split_whitespace().for_each(|name| {
        let (with, without) = (
            abbreviate_verdicts(&check_pattern(name)),
            abbreviate_verdicts(&check_pattern(name.split("psk").next().unwrap())),
        );
        assert!(with.chars().all(|verdict| "pa- ".contains(verdict)), "{name}: {with}");
        assert!(with.chars().zip(without.chars()).all(|(new, old)| old != 'p' || new == 'p'), "{name}: {with}");
    });
}

#[test]
fn modifiers_put_their_tokens_where_the_specification_does() {
    let messages =
        |name| Pattern::from_name(name).unwrap().messages.iter().map(ToString::to_string).collect::<Vec<_>>();
    assert_eq!(messages("Xpsk1"), ["-> e, es, s, ss, psk"]);
    assert_eq!(messages("XXpsk0+psk3"), ["-> psk, e", "<- e, ee, s, es", "-> s, se, psk", "<-"]);
}

#[test]
fn a_psk_handshake_mixes_the_psk_into_the_hash_and_each_ephemeral_into_the_key() {
    let text = Model::new(Pattern::from_name("NNpsk0").unwrap()).text;
    let steps = [
        "let h1 = PskHash(h0, ck0, psk(a, b));",
        "let k1 = PskCipherKey(ck0, psk(a, b));",
        "let k2 = CipherKey(ck1, pk(e));",
        "let sealed1 = { payload1 }k2 with (n0, h2);",
    ];
    assert_eq!(steps.iter().find(|step| !text.contains(**step)), None, "{text}");
}

#[test]
fn a_key_that_is_used_twice_increments_its_nonce() {
    let text = Model::new(Pattern::from_name("X1K").unwrap()).text;
    assert!(text.contains("{ pk(staticKey(a)) }k2 with (n1, h5)"), "{text}");
    assert!(text.contains("{ payload3 }k2 with ((n1, n1), h6)"), "{text}");
}

#[test]
fn a_malformed_pattern_is_rejected() {
    for name in ["ZZ", "NNpsk3", "NNfallback", "NNpsk0+", ""] {
        assert!(Pattern::from_name(name).is_err(), "{name}");
    }
    for text in ["A", "A\n-> e, ee", "A\n-> e, e", "A\n->", "A\n-> x", "A\ne", "A\n-> e\n...\n<- e", "A\n-> e 1"] {
        assert!(text.parse::<Pattern>().is_err(), "{text}");
    }
}
