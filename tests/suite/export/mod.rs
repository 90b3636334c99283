//! The exports: their text, and where ProVerif or Tamarin is on `PATH`, their meaning.

mod proverif;
mod semantics;
mod tamarin;

use cryptyc_core::export::{self, Target};
use cryptyc_core::model::{GoalId, Protocol};
use cryptyc_tests::bench::families::replicate_protocol;
use cryptyc_tests::corpus;
use cryptyc_tests::peers::{self, LemmaResult, ProverifOutcome, QueryResult, is_installed};
use rayon::prelude::*;

const BOTH: [Target; 2] = [Target::Proverif, Target::Tamarin];

/// A role at `a` with these statements.
fn build_role(statements: &str) -> String {
    format!("server R (a : Host, b : Host) at a is (s : Socket) {{ {statements} }}")
}

const COLLIDING_NAMES: &str = "
    tag event, π, u03c0, kdf2;
    fun query (in : Host, out : Host) : SharedKey(in, out);
    server process (host : Host, net : Host) at host is (s : Socket) {
      new (é : Private(host, net), e : Public, _x : Public, true : Public, event : Public);
      begin (host 送る é);
      output s is ({ event(é, event) }query(host, net), π(e), u03c0(_x), kdf2(kdf(true, e)));
      input s is { event(channel : Any, _) }query(host, net);
      end (host 送る channel) unless compromised(net);
    }";

/// Declares `t0` to `t{depth}`, each twice as large as the one before.
fn declare_doubling_terms(depth: usize) -> String {
    let terms: String = (1..=depth).map(|n| format!("term t{n} (x) = (t{0}(x), t{0}(x));", n - 1)).collect();
    format!("term t0 (x) = x; {terms}")
}

/// `name` is that of the manual's page, and of the language of its block with the model.
fn assert_manual_shows_export(target: Target, name: &str) {
    let manual = std::fs::read_to_string(corpus::get_root().join(format!("docs/{name}.md"))).unwrap();
    let block = |language: &str| manual.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(target.export(&corpus::expect_valid(block("cry"))).unwrap(), block(name));
}

/// Each case is declarations, the statements of a role, the name of the one refused construct, and text at its position.
fn assert_refusals(target: Target, target_name: &str, cases: &[(&str, &str, &str, &str)]) {
    for (declarations, statements, expected_name, expected_text) in cases {
        let text = format!("{declarations} {}", build_role(statements));
        let check = corpus::load_check(&text);
        let errors = check.export(target).unwrap_or_else(|| panic!("invalid: {text}")).expect_err(&text);
        let [error] = &errors[..] else { panic!("{errors:?}: {text}") };
        assert_eq!(error.message, format!("cannot export {expected_name} to {target_name}"));
        assert!(check.protocol().unwrap().get_text(error.span).contains(expected_text), "{error:?}: {text}");
    }
}

/// Returns each group of goals with the peer's result for their conjunction.
fn run_peer(target: Target, protocol: &Protocol, seconds: u32) -> Vec<(Vec<GoalId>, QueryResult)> {
    if target == Target::Tamarin {
        let model = export::tamarin(protocol).unwrap();
        let results = peers::run_tamarin(&model, seconds).unwrap_or_else(|error| panic!("{error}: {}", model.text));
        let convert = |result| match result {
            LemmaResult::Verified => QueryResult::True,
            LemmaResult::Falsified => QueryResult::False,
            LemmaResult::Unfinished => QueryResult::Unknown,
        };
        return results.into_iter().map(|(lemma, result)| (vec![lemma.goal], convert(result))).collect();
    }
    let (model, groups) = (export::proverif(protocol).unwrap(), export::proverif_queries(protocol));
    let results = match peers::run_proverif(&model, seconds) {
        ProverifOutcome::Results(results) => peers::combine_query_results(&groups, &results).expect(&model),
        ProverifOutcome::Timeout => vec![QueryResult::Unknown; groups.len()],
        ProverifOutcome::Rejected(message) => panic!("ProVerif rejects {model}: {message}"),
    };
    groups.into_iter().map(|group| group.goals).zip(results).collect()
}

/// Asserts the result of each of `targets` for the conjunction of the goals of each text.
fn assert_results(targets: &[Target], cases: impl IntoIterator<Item = (String, QueryResult)>) {
    let targets: Vec<_> = targets.iter().copied().filter(|&target| is_installed(target)).collect();
    let cases: Vec<_> =
        cases.into_iter().flat_map(|case| targets.iter().map(move |&target| (target, case.clone()))).collect();
    let find_mismatch = |(target, (text, expected)): (Target, (String, QueryResult))| {
        let result = run_peer(target, &corpus::expect_valid(&text), 10).into_iter().map(|entry| entry.1).max();
        (result != Some(expected)).then(|| format!("{target:?}: {result:?}, not {expected:?}: {text}"))
    };
    let mismatches: Vec<_> = cases.into_par_iter().filter_map(find_mismatch).collect();
    assert!(mismatches.is_empty(), "{mismatches:#?}");
}

/// Keeps the files whose expected verdict says whether their goals hold.
fn list_decided_cases(mut files: Vec<corpus::File>) -> Vec<corpus::File> {
    files.retain(|file| matches!(file.get_expected_verdict(), Some("proved" | "vacuous" | "attack")));
    files
}

/// Lists how the peer's results differ from the verdict of `file`, and from those beside its goals.
fn list_differences(target: Target, file: &corpus::File, seconds: u32, may_be_undecided: bool) -> Vec<String> {
    let check = file.load_check();
    let protocol = check.protocol().unwrap_or_else(|| panic!("{} is invalid", file.name));
    let results = run_peer(target, protocol, seconds);
    if may_be_undecided {
        eprintln!(
            "{target:?} need not decide {}: {:?}",
            file.name,
            Vec::from_iter(results.iter().map(|entry| entry.1))
        );
    }
    let is_attack = file.get_expected_verdict() == Some("attack");
    let mut comparisons = vec![(
        "the file",
        results.iter().map(|entry| entry.1).max().unwrap_or(QueryResult::True),
        if is_attack { QueryResult::False } else { QueryResult::True },
    )];
    for &(ref goals, result) in &results {
        let expects = |goal: &GoalId, verdict: &str| {
            let span = protocol.goals[*goal].span;
            let rest_of_line = protocol.sources[span.file].text[span.end as usize..].lines().next();
            rest_of_line.is_some_and(|text| text.contains(&format!("// expect: {verdict}")))
        };
        let text = protocol.goals[goals[0]].text.as_str();
        if goals.iter().any(|goal| expects(goal, "attack")) {
            comparisons.push((text, result, QueryResult::False));
        } else if goals.iter().all(|goal| expects(goal, "proved")) {
            comparisons.push((text, result, QueryResult::True));
        }
    }
    comparisons
        .retain(|&(_, result, expected)| result != expected && !(may_be_undecided && result == QueryResult::Unknown));
    comparisons.iter().map(|(subject, result, _)| format!("{}: {result:?} for {subject}", file.name)).collect()
}

#[test]
fn a_model_is_linear_in_the_file() {
    let lets: String = (1..=80).map(|n| format!("let x{n} = (x{0}, x{0});", n - 1)).collect();
    let kerberos = corpus::File::read(corpus::get_root().join("protocols/key-server/kerberos-core.cry")).text;
    let files = [
        build_role(&format!("new (x0 : Public); {lets} output s is x80; input s is (y : Any, x80);")),
        declare_doubling_terms(80) + &build_role("output s is t80(b); input s is (y : Any, t80(y));"),
        build_role(&"output s is a; input s is (_, {_}b);".repeat(2000)),
        replicate_protocol(&kerberos, 50),
    ];
    for text in files {
        let protocol = corpus::expect_valid(&text);
        for target in BOTH {
            assert!(target.export(&protocol).unwrap().len() < 12 * text.len(), "{target:?}: {}", &text[..200]);
        }
    }
}

#[test]
fn the_statements_after_a_branch_are_exported_once() {
    let branch = "if a == b { output s is a; } else { output s is (b, a); }";
    for target in BOTH {
        let [short, long] = [200, 400]
            .map(|count| target.export(&corpus::expect_valid(&build_role(&branch.repeat(count)))).unwrap().len());
        assert!(long < short * 21 / 10, "{target:?}: {short} and {long} bytes");
    }
}
