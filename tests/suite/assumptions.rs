//! A report states what was asked: the values that an `end` compares, and the hosts that are assumed honest.

use cryptyc_core::{Attacker, Check, Compromise, Report, Sarif, SearchOptions, Source, Style};
use cryptyc_tests::corpus;
use serde_json::{Value, json};

/// `today` is a word, `item` a `let`, and `Sam` a constant.
const ORDER: &str = "fun key (a : Host, b : Host) : SharedKey(a, b);
    client Buyer (a : Host, b : Host) at a is {
      establish Shop at b is (socket : Socket);
      new (n : Public);
      let item = hash(n);
      begin! (a orders item, item from b via Sam today);
      output socket is (a, { n }key(a, b));
    }
    server Shop (b : Host, s : Server, other : Host) at b is (socket : Socket) {
      input socket is (a : Host, { n : Any }key(a, b));
      let item = hash(n);
      end (a orders item, item from b via Sam today);
    }
    client Idle at Sam is {}";

fn check_against(text: &str, attacker: Attacker) -> Report {
    let mut check = Check::load(Source::new("a.cry", text), Some(attacker), &mut corpus::reject_imports);
    check.prove_and_search(SearchOptions::default()).reach().report()
}

#[test]
fn an_end_lists_each_compared_name_once_as_it_is_written() {
    let report = check_against(ORDER, Attacker::Insider);
    assert_eq!(report.goals[0].compared, None);
    assert_eq!(report.goals[1].compared.as_deref().unwrap(), ["a", "item", "b", "Sam"]);
    let words_only = check_against("client C at Al is { begin (go); end (go); }", Attacker::Insider);
    assert_eq!(words_only.remark(&words_only.goals[0]), "in every execution; compares no values");
}

#[test]
fn the_honest_hosts_depend_on_the_attacker() {
    for (attacker, expected) in [
        (Attacker::Outsider, &["a", "b", "s", "other"][..]),
        (Attacker::Insider, &["a", "b", "s"]),
        (Attacker::Thief, &["a", "s"]),
    ] {
        let report = check_against(ORDER, attacker);
        assert_eq!(report.goals[1].assumed_honest, expected, "{attacker:?}");
        assert_eq!(report.constant_hosts, ["Sam"]);
    }
}

#[test]
fn every_format_states_the_assumptions() {
    let report = check_against(ORDER, Attacker::Insider);
    let text = report.to_text(&Style { color: false, width: 160 });
    assert!(
        text.contains("unless a is compromised; assumes b and s are honest; compares a, item, b and Sam"),
        "{text}"
    );
    assert!(text.ends_with("  The constant host Sam is assumed honest.\n"), "{text}");

    let (compared, honest) = (json!(["a", "item", "b", "Sam"]), json!(["a", "b", "s"]));
    let object: Value = serde_json::from_str(&report.to_json()).unwrap();
    let goal = &object["goals"][1];
    assert_eq!(
        [&goal["compared"], &goal["assumed_honest"], &object["constant_hosts"]],
        [&compared, &honest, &json!(["Sam"])]
    );

    let mut sarif = Sarif::new(&str::to_owned);
    sarif.add(&report);
    let log: Value = serde_json::from_str(&sarif.finish()).unwrap();
    let goal = &log["runs"][0]["artifacts"][0]["properties"]["goals"][1];
    assert_eq!([&goal["compared"], &goal["assumedHonest"]], [&compared, &honest]);
}

#[test]
fn the_verdict_line_says_when_compromise_gives_the_attacker_nothing() {
    let constant_key = "private k : SharedKey(Sam); client C (a : Host) at a is {} client D at Sam is {}";
    let owned_key =
        |host| format!("fun k (a : Host) : SharedKey(a); client C (a : Host, s : Server) at {host} is {{}}");
    for (text, attacker, compromise, expected) in [
        (constant_key.to_owned(), Attacker::Outsider, Compromise::Excluded, "against an outsider"),
        (constant_key.to_owned(), Attacker::Insider, Compromise::RevealsNoKey, "compromise gives the attacker nothing"),
        (constant_key.to_owned(), Attacker::Thief, Compromise::RevealsNoKey, "compromise gives the attacker nothing"),
        (owned_key("Sam"), Attacker::Insider, Compromise::RevealsKeys, "against an insider"),
        (owned_key("Sam"), Attacker::Thief, Compromise::NeverOfActor, "a thief gains nothing"),
        (owned_key("s"), Attacker::Thief, Compromise::NeverOfActor, "a thief gains nothing"),
        (owned_key("a"), Attacker::Thief, Compromise::RevealsKeys, "against a thief"),
    ] {
        let report = check_against(&text, attacker);
        let summary = report.summary();
        assert_eq!((report.compromise, summary.contains(expected)), (compromise, true), "{summary}");
        assert_eq!(summary.contains("against"), expected.contains("against"), "{summary}");
    }
}
