//! Defaults that decide what a file asks: each has a file that gets one verdict, and a twin that gets the other.

use cryptyc_core::{Report, Verdict, check};
use cryptyc_tests::corpus::expand_variants;

fn check_variants(text: &str) -> [Report; 2] {
    expand_variants(text).map(|text| check("test.cry", &text))
}

/// A role with a parameter `suite : Public`, which leaks its secret if `statements` run `output s is text;`.
fn build_suite_role(declarations: &str, statements: &str) -> String {
    format!(
        "{declarations} server R (a : Host, suite : Public) at a is (s : Socket) {{ new (text : Private()); {statements} }}"
    )
}

#[test]
fn a_public_parameter_can_be_any_host_or_public_constant() {
    for (declarations, statements) in [
        ("public weak : Public;", "if suite is weak { output s is text; } else { }"),
        ("public weak : Un;", "match suite is weak; output s is text;"),
        ("public weak : Word;", "match suite is weak; output s is text;"),
        ("public weak : Public;", "match suite is (h : Host); output s is text;"),
        ("public weak : Public; public Sam : Host;", "match suite is Sam; output s is text;"),
        ("public unused : Word;", "if suite is (h : Host) { } else { output s is text; }"),
        (
            "public one : Public; public two : Public;",
            "if suite is (h : Host) { } else { if suite is one { } else { output s is text; } }",
        ),
        ("public weak : Public; fun key (x : Host, y : Host) : SharedKey(x, y);", "output s is { text }key(a, suite);"),
    ] {
        let text = build_suite_role(declarations, statements);
        assert_eq!(check("test.cry", &text).verdict, Verdict::Attack, "{text}");
    }
}

#[test]
fn a_public_parameter_is_nothing_but_a_host_or_public_constant() {
    for statements in [
        "match suite is (x : Any, y : Any); output s is text;",
        "match suite is hash(weak); output s is text;",
        "if suite is (h : Host) { } else { if suite is weak { } else { output s is text; } }",
    ] {
        let text = build_suite_role("public weak : Public;", statements);
        assert_ne!(check("test.cry", &text).verdict, Verdict::Attack, "{text}");
    }
}

#[test]
fn a_public_parameter_has_the_type_public() {
    let text =
        build_suite_role("public weak : Public;", "assert suite : Public; output s is suite; assert text : Private();");
    let report = check("test.cry", &text);
    assert_eq!((report.verdict, report.goals[1].reached), (Verdict::Proved, Some(true)));
}

#[test]
fn the_attacker_has_a_compromised_key_only_at_arguments_that_it_knows() {
    let [known, unknown] = check_variants(
        "fun key (a : Host, b : Host, salt : Any) : SharedKey(a, b);
         server R (a : Host, b : Host) at a is (s : Socket) {
           new (salt : Private(b), text : Private());
           output s is «(salt, { text }key(a, b, salt))¦{ text }key(a, b, salt)»;
         }",
    );
    let is_text_attacked =
        |report: &Report| report.goals.iter().any(|goal| goal.text.starts_with("text") && goal.attack.is_some());
    assert_eq!((is_text_attacked(&known), is_text_attacked(&unknown)), (true, false));
}
