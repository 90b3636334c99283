//! The mistakes of a new user get help that leads to the intended protocol.

use cryptyc_core::{Code, Verdict, check};
use cryptyc_tests::corpus::expand_variants;

use super::{apply_first_fix, build_role, get_codes, load};

const KEY_PAIRS: &str =
    "fun sk (h : Host) : PrivateKey(h); fun pub (h : Host) : PublicKey(h); fun sig (h : Host) : SignKey(h);";

/// Returns the notes and the help of the only diagnostic of a role.
#[track_caller]
fn get_advice(declarations: &str, statements: &str) -> String {
    let diagnostics = load(&build_role(declarations, statements)).diagnostics;
    let [diagnostic] = &diagnostics[..] else { panic!("{declarations} {statements}\n{diagnostics:#?}") };
    diagnostic.notes.iter().chain(&diagnostic.help).cloned().collect::<Vec<_>>().join("\n")
}

#[test]
fn an_undefined_name_in_a_pattern_gets_one_error_whose_fix_binds_it() {
    for statements in [
        "input s is (a, Nb« : Any¦»); output s is Nb; input s is Nb;",
        "input s is { nb« : Any¦» }a;",
        "match a is (Text« : Any¦», _);",
        "new (nonceA : Un); input s is nonceB« : Any¦»;",
        "new (challenge : Un); input s is «challenge¦chalenge»;",
    ] {
        let [expected, rejected] = expand_variants(&build_role("", statements));
        assert_eq!(get_codes(&load(&rejected)), [Code::UnknownName], "{rejected}");
        assert_eq!(apply_first_fix(&rejected), expected);
        assert!(load(&expected).is_valid, "{expected}");
    }
}

#[test]
fn an_undefined_key_is_not_offered_as_a_tag() {
    for (statements, expected) in [
        ("output s is sk(b);", "`fun sk (h : Host) : PrivateKey(h);`"),
        ("input s is {| x : Any |}SK(b)^-1;", "`fun SK (h : Host) : PrivateKey(h);`"),
        ("output s is {| a |}pub(a);", "`fun pub (h : Host) : PublicKey(h);`"),
        ("output s is { a }longTerm(a, b);", "`fun longTerm (a : Host, b : Host) : SharedKey(a, b);`"),
        ("output s is keyedhash(macKey(a, b), a);", "`fun macKey (a"),
        ("output s is pk(identity(a));", "`fun identity (h : Host) : PrivateKey(h);`"),
        ("output s is dh(own(b), a);", "`fun own (h : Host) : PrivateKey(h);`"),
    ] {
        let advice = get_advice("", statements);
        assert!(advice.contains(expected) && !advice.contains("tag"), "{statements}: {advice}");
    }
    assert!(get_advice("", "output s is { request(a) }a;").contains("`tag request;`"));
}

#[test]
fn half_of_a_key_pair_as_a_shared_key_gets_a_warning_with_a_fix() {
    for statements in [
        "output s is «{| a, c |}¦{a, c}»pub(a);",
        "output s is «{| a |}¦{ a }»sig(b);",
        "new (x : Un); let y = pk(x); output s is «{| a |}¦{ a }»y;",
        "input s is (y : PublicKey(a)); output s is «{| a |}¦{ a }»y;",
        "input s is «{| x : Any |}sk(b)^-1¦{ x : Any }sk(b)»;",
        "new (y : PrivateKey()); input s is «{| x : Any |}y^-1¦{ x : Any }y»;",
        "input s is «{| x : Any |}pk(sig(a))^-1¦{ x : Any }pk(sig(a))»;",
    ] {
        let [expected, mistaken] = expand_variants(&build_role(KEY_PAIRS, statements));
        assert_eq!(get_codes(&load(&mistaken)), [Code::KeyPairAsSharedKey], "{mistaken}");
        assert_eq!(apply_first_fix(&mistaken), expected);
        assert_eq!(load(&expected).diagnostics, []);
    }
    let report = check("test.cry", &build_role(KEY_PAIRS, "new (M : Private(a)); output s is {M}pub(a);"));
    assert_eq!(report.verdict, Verdict::Attack);
    assert!(report.diagnostics.iter().any(|diagnostic| diagnostic.code == Code::KeyPairAsSharedKey));
    assert_eq!(load(&build_role(KEY_PAIRS, "input s is { x : Any }pub(b);")).diagnostics[0].fix, None);
}

#[test]
fn a_narration_is_recognized() {
    for line in ["A -> B : {Na, A}pk(B)", "A->B: Na", "1. A → B : Na", "Message 2. I(A) --> B : Na", "(3) A => B"] {
        for text in
            [format!("tag t;\n{line}\nprivate k : Private;"), build_role("", &format!("{line}\nnew (n : Private);"))]
        {
            let error = load(&text).diagnostics.remove(0);
            assert!(
                error.help.is_some_and(|help| help.contains("role for `A`") && help.contains("role for `B`")),
                "{text}"
            );
            assert_eq!(load(&apply_first_fix(&text)).diagnostics, [], "{text}");
        }
    }
}

#[test]
fn a_misspelled_host_is_reported_where_the_misspelling_is() {
    for text in [
        "private k : SharedKey(Alice); client C at «Alice¦Alcie» is {}",
        "private k : SharedKey(«Alice¦Alcie»); client C at Alice is {}",
        "private k : SharedKey(Vendor); private j : HashKey(Vendor); client C at «Vendor¦Vendro» is {}",
        "private k : SharedKey(Vendor); private j : HashKey(«Vendor¦Vendro»); client C at Vendor is {}",
        "client C at «Alice¦Alcie» is { begin (Alice starts); end (Alice starts); }",
        "private k : SharedKey(Alice); client C at Alice is {} client D at «Alice¦Alcie» is { let x = k; }",
    ] {
        let [expected, misspelled] = expand_variants(text);
        assert_eq!(load(&misspelled).diagnostics.len(), 1, "{misspelled}");
        assert_eq!(apply_first_fix(&misspelled), expected);
    }
    let loaded = load("private k : SharedKey(Alice); client C at Alcie is {}");
    assert_eq!(loaded.protocol.get_text(loaded.diagnostics[0].span), "Alcie");
    // With one occurrence of each spelling, either may be correct.
    for text in
        ["private k : SharedKey(Vendor); client C at Vendro is {}", "client C at Vendro is { begin (Vendor starts); }"]
    {
        let error = load(text).diagnostics.remove(0);
        assert_eq!((error.fix, error.related.len()), (None, 1), "{text}");
    }
}

#[test]
fn unmodelled_properties_are_named() {
    for (declarations, statements) in [
        ("", "assert a : Private(a, b);"),
        ("", "input s is (h : Host) [ h : ForwardSecret() ];"),
        ("public Sam : Host;", "let who : Private() = Sam;"),
        ("private Sam : Host;", ""),
        ("private Sam : Private; client C at Sam is {}", ""),
        ("client C (h : Private) at h is {}", ""),
    ] {
        assert!(
            get_advice(declarations, statements).contains("anonymity is not modelled"),
            "{declarations} {statements}"
        );
    }
    for (declarations, statements) in [("", "new (pw : Password);"), ("fun pw (h : Host) : password(h);", "")] {
        assert!(get_advice(declarations, statements).contains("guessing attacks are not modelled"));
    }
}
