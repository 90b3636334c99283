//! Constructors, destructors, strings, derived key pairs and symmetric keys.

use cryptyc_core::model::{Action, Protocol};
use cryptyc_core::terms::{Op, TermId};
use cryptyc_core::{Code, Verdict, check};
use cryptyc_tests::corpus::{expand_variants, expect_valid};

use super::errors::assert_rule;
use super::{apply_first_fix, build_role, get_codes, load};

const BOX: &str = "constructor box (text); destructor open (box(text)) = text; term first (x, y) = x;";

/// Prints the steps of a role that hold terms.
fn print_steps(declarations: &str, statements: &str) -> Vec<String> {
    let protocol = expect_valid(&build_role(&format!("{BOX} {declarations}"), statements));
    let print = |term: &TermId| protocol.print_term(*term);
    let steps = protocol.steps.iter().filter_map(|step| {
        Some(match &step.action {
            Action::Evaluate { term } => format!("evaluate {}", print(term)),
            Action::Output { message, .. } => format!("output {}", print(message)),
            Action::Input { pattern, .. } => format!("input {}", print(pattern)),
            Action::Match { value, pattern, .. } => format!("{} is {}", print(value), print(pattern)),
            Action::Mismatch { value, pattern, .. } => format!("{} is not {}", print(value), print(pattern)),
            Action::Secret { value, .. } => format!("secret {}", print(value)),
            _ => return None,
        })
    });
    steps.collect()
}

/// Returns the message or the pattern of the last step of a role.
fn load_last_term(statements: &str) -> (Protocol, TermId) {
    let protocol = expect_valid(&build_role(BOX, statements));
    match protocol.steps.last().unwrap().action {
        Action::Output { message: term, .. } | Action::Input { pattern: term, .. } => (protocol, term),
        ref action => panic!("{action:?}"),
    }
}

#[test]
fn a_rule_is_built_from_constructors_and_its_own_variables() {
    assert_rule(
        Code::BadRule,
        &[
            ("destructor d (x, y) = «kdf¦dh»(x, y);", ""),
            ("destructor d («hash¦sk»(x)) = x;", ""),
            ("fun pub (h : Host) : PublicKey(h); destructor d («pk¦pub»(x)) = x;", ""),
            ("destructor d (hash(x)) = x; destructor e («hash¦d»(x)) = x;", ""),
            ("destructor d (hash(x)) = «hash¦d»(x);", ""),
            ("term t (x) = «hash¦sk»(x); destructor d (t(x)) = x;", ""),
            ("term t (x, y) = hash(x); destructor d (t(x, y)) = «x¦y»;", ""),
            ("destructor d (x, _) = «x¦_»;", ""),
            ("destructor d (hash(x)) = x; destructor d (kdf(x)«¦, y») = x;", ""),
            ("private destructor d (hash(x)) = x; «private¦» destructor d (kdf(x)) = x;", ""),
            ("destructor d (hash(x)) = x; «¦private» destructor d (kdf(x)) = x;", ""),
        ],
    );
    assert_rule(
        Code::UnknownName,
        &[("destructor d (hash(x)) = «x¦y»;", ""), ("«public ok : Un;¦» destructor d (x) = ok;", "")],
    );
    assert_rule(
        Code::MisplacedForm,
        &[("destructor d ({| x |}y«¦^-1») = x;", ""), ("destructor d (hash(x«¦ : Any»)) = x;", "")],
    );
    assert_rule(
        Code::DeclaredTwice,
        &[
            ("constructor f (x); constructor «g¦f» (x);", ""),
            ("constructor f (x); destructor «g¦f» (x) = x;", ""),
            ("constructor «digest¦hash» (x);", ""),
            ("public one : IdentityShare; public other : «Public¦IdentityShare»;", ""),
        ],
    );
    assert_rule(
        Code::DeclaredXor,
        &[("constructor «mask¦XOR» (x, y);", ""), ("destructor «unmask¦xor» (x, y) = x;", "")],
    );
}

#[test]
fn rules_that_match_the_same_arguments_must_give_the_same_result() {
    let cases = [
        "destructor d (x, y) = x; destructor d (y, x) = «y¦x»;",
        "destructor d (x, x) = x; destructor d (x, y) = «y¦hash(y)»;",
        "destructor d (x, \"left\") = x; destructor d (x, «\"right\"¦y») = hash(x);",
        // The occurs check, direct and through a second variable.
        "destructor d (x, x) = x; destructor d (x, hash(«x¦y»)) = \"other\";",
        "destructor d (x, y, x, y) = x; destructor d (x, y, hash(y), hash(«x¦z»)) = \"other\";",
        // A tuple of three fields is a pair too, and the arguments of `kdf` are no tuple.
        "destructor d («kdf¦hash»(x, y)) = x; destructor d («kdf¦hash»(x, y, z)) = y;",
        "destructor d ({ x }y) = x; destructor d ({ x }y« with z¦») = y;",
        // A variable key matches a public key, in either of its representations.
        "destructor d ({| x |}«hash(y)¦y») = x; destructor d ({| x |}pk(y)) = y;",
        "destructor d (pk(x)) = x; destructor d (pk(hash(x))) = «hash(x)¦x»;",
        "destructor d (x) = pk(x); destructor d (hash(x)) = «pk(hash(x))¦hash(x)»;",
        "destructor d (pk(«hash(x)¦x»)) = x; destructor d (pk(pk(x))) = x;",
        "«public key : Un; public other : Un;¦» destructor d (key) = key; destructor d (other) = hash(other);",
        "destructor d (hash(x)) = x; destructor d (kdf(x)) = x; destructor d («pk¦hash»(x)) = \"third\";",
    ];
    assert_rule(Code::OverlappingRules, &cases.map(|declarations| (declarations, "")));
}

#[test]
fn a_primitive_is_applied_at_its_arity_and_binds_nothing() {
    assert_rule(
        Code::WrongArguments,
        &[(BOX, "output s is box(a«¦, b»);"), (BOX, "output s is open(«a¦»);"), (BOX, "output s is open«(a)¦»;")],
    );
    assert_rule(
        Code::UnmatchablePattern,
        &[
            (BOX, "input s is box(«a¦x : Any»);"),
            (BOX, "input s is open(«a¦_»);"),
            (BOX, "input s is («x : Any, open(x)¦open(x), x : Any»);"),
        ],
    );
    assert_rule(Code::UnexpectedToken, &[("constructor f («x¦»);", ""), ("destructor d («x¦») = \"ok\";", "")]);
}

#[test]
fn a_destructor_is_applied_only_where_a_run_evaluates_it() {
    let with_term = format!("{BOX} term opened = open(box(Sam)); public Sam : Host;");
    assert_rule(
        Code::MisplacedDestructor,
        &[
            (BOX, "let h = open(a); new (n : Private(«h¦open(a)»));"),
            (&with_term, "let h = opened; new (n : Private(«h¦opened»));"),
            (&with_term, "let h = opened; assert kdf(a) : Private() unless compromised(«h¦opened»);"),
            (&with_term, "let h = opened; reveal (key h) is a; new (n : Private()) unless revealed (key «h¦opened»);"),
            (&format!("{BOX} tag t (x : Un, «box¦open»(x)) : Auth(h : Host);"), ""),
            (&format!("{BOX} pattern P = (x : Un, open(x)); «¦tag t (P) : Auth(h : Host);»"), "input s is P;"),
            (&format!("{BOX} fun f (h : Host) : HashKey(«box¦open»(h));"), ""),
            (&format!("{BOX} type T (h : Host) = Private(«box¦open»(h));"), ""),
            (BOX, "if a is (x : Any, first(b, open(«c¦x»))) {}"),
        ],
    );
}

#[test]
fn every_written_destructor_is_in_some_step() {
    for (declarations, statements, expected) in [
        ("", "output s is open(a);", &["output open(a)"][..]),
        ("", "let x = hash(open(a));", &["evaluate hash(open(a))"]),
        ("", "let x : Private() = open(a);", &["evaluate open(a)", "secret open(a)"]),
        ("", "assert open(a) : Any;", &["evaluate open(a)"]),
        ("", "output s is first(a, open(b));", &["evaluate open(b)", "output a"]),
        ("", "output s is first(open(a), b);", &["output open(a)"]),
        ("", "input s is (x : Any, first(a, open(x)));", &["input (x, a)", "evaluate open(x)"]),
        ("", "input s is (x : Any) [ open(x) : Any ];", &["input x", "evaluate open(x)"]),
        ("pattern P (x : Any) = Host;", "input s is P(open(a));", &["input _", "evaluate open(a)"]),
        (
            "fun pub (h : Host, x : Any) : PublicKey(h);",
            "output s is pub(a, open(b));",
            &["evaluate open(b)", "output PublicKey(a)"],
        ),
        (
            "",
            "if first(a, open(b)) is c {} else {}",
            &["(a, open(b)) is (c, open(b))", "(a, open(b)) is not (c, open(b))"],
        ),
        ("", "if a is (x : Any) [ hash(x, open(b)) : Any ] {}", &["(a, open(b)) is (x, open(b))"]),
        (
            "pattern Prefixed (head : Any) = (head, _);",
            "if a is (x : Any, Prefixed(open(x))) {}",
            &["a is (x, open(x), _)"],
        ),
        // The second use comes from the cache of expansions.
        (
            "term outer (x) = first(x, open(x));",
            "output s is outer(a); if c is outer(a) {}",
            &["evaluate open(a)", "output a", "(c, open(a)) is (a, open(a))"],
        ),
    ] {
        assert_eq!(print_steps(declarations, statements), expected, "{statements}");
    }
}

#[test]
fn a_failing_unused_argument_takes_the_else() {
    let text = build_role(
        BOX,
        "new (n : Private()); if first(a, open(«box(b)¦b»)) is a { output s is hash(n); } else { output s is n; }",
    );
    assert_eq!(expand_variants(&text).map(|text| check("a.cry", &text).verdict), [Verdict::Proved, Verdict::Attack]);
}

#[test]
fn every_term_has_a_public_key() {
    for term in
        ["pk(x)", "pk(pk(x))", "pk(pk(n))", "pk(pk(pk(n)))", "pk(kdf(n))", "pk(open(x))", "dh(x, n)", "dh(kdf(n), x)"]
    {
        let (protocol, message) = load_last_term(&format!("new (n : Any); input s is (x : Any); output s is {term};"));
        assert_eq!(protocol.print_term(message), term);
    }
}

#[test]
fn the_inverse_of_a_key_is_decided_at_run_time_unless_the_text_decides_it() {
    for (key, expected, is_dynamic) in [
        ("pk(n)", "n", false),
        ("n", "pk(n)", false),
        ("x", "x^-1", true),
        ("pk(pk(n))", "pk(pk(n))^-1", true),
        ("open(x)", "open(x)^-1", true),
    ] {
        let (protocol, pattern) =
            load_last_term(&format!("new (n : Any); input s is (x : Any); input s is {{| _ |}}{key}^-1;"));
        let inverse = protocol.terms.get_arguments(pattern)[1];
        assert_eq!(protocol.print_term(inverse), expected);
        assert_eq!(inverse.is_inverse() && protocol.has_dynamic_inverse(inverse.strip_inverse()), is_dynamic, "{key}");
    }
}

#[test]
fn a_key_type_matches_a_public_key_in_either_representation() {
    let protocol = expect_valid(
        "fun sk (h : Host) : PrivateKey(h); fun wrap (h : Host, x : Any) : SharedKey(h, pk(x));
         client C (h : Host, key : SharedKey(h, pk(sk(h)))) at h is {}",
    );
    assert_eq!(protocol.print_term(protocol.roles.raw[0].abbreviations[0].term), "wrap(h, sk(h))");
}

#[test]
fn a_misused_key_gets_a_diagnostic_whose_fix_removes_it() {
    for (statements, code) in [
        ("new (y : PrivateKey()); input s is (x : Un); output s is dh(«y, x¦x, y»);", Code::NoPublicHalf),
        ("new (x : PrivateKey(), y : PrivateKey()); output s is dh(x, «pk(y)¦y»);", Code::NoPublicHalf),
        ("new (n : Private()); output s is «{ n, a }¦{| n, a |}»kdf(n);", Code::NotAKeyPair),
        ("new (n : Private()); input s is «{ x : Any }kdf(n)¦{| x : Any |}kdf(n)^-1»;", Code::NotAKeyPair),
    ] {
        let [expected, rejected] = expand_variants(&build_role("", statements));
        assert_eq!(get_codes(&load(&rejected)), [code], "{rejected}");
        assert_eq!(apply_first_fix(&rejected), expected);
        assert_eq!(load(&expected).diagnostics, []);
    }
    assert_rule(
        Code::NotAKeyPair,
        &[
            ("", "new (n : Any); output s is («pk(kdf(n))¦a», {| a |}kdf(n));"),
            ("", "new (n : Any); let key« : SignKey(b)¦» = kdf(n); output s is {| a |}key;"),
            ("", "output s is pk(«sk(a)¦a»);"),
        ],
    );
}

#[test]
fn a_symmetric_fun_has_two_parameters_that_are_held_alike() {
    assert_rule(
        Code::NotSymmetric,
        &[
            ("symmetric fun f (x : Host, y : Host«¦, z : Host») : HashKey(x, y);", ""),
            ("symmetric fun f (x : Host«, y : Host¦») : HashKey(Sam); public Sam : Host;", ""),
            ("symmetric fun f (x : Host, y : Host) : HashKey(x«, y¦»);", ""),
            (
                "«symmetric¦» fun f (x : Host, y : Host) : SignKey(x, y); symmetric fun g (x : Host, y : Host) : AuthKey(x, y);",
                "",
            ),
        ],
    );
    let two_parameters = "«¦symmetric» fun f (x : Host, y : Host) : HashKey(x, y);
        client C (x : Host, y : Host, one : HashKey(x, y), other : HashKey(y, x)) at x is {}";
    assert_rule(Code::SameKey, &[(two_parameters, "")]);
}

#[test]
fn a_string_is_one_public_constant_for_each_content() {
    let (protocol, message) = load_last_term("output s is (\"é\", \"e\u{301}\", \"É\", \"\", \"\\\" // \\\\\");");
    let fields: Vec<_> = protocol.terms.iter_fields(message).collect();
    let printed: Vec<_> = fields.iter().map(|&field| protocol.print_term(field)).collect();
    assert_eq!(printed, ["\"é\"", "\"é\"", "\"É\"", "\"\"", "\"\\\" // \\\\\""]);
    assert_eq!(fields[0], fields[1]);
    assert!(fields.iter().all(|&field| matches!(protocol.terms.get_op(field), Op::Global(_))));

    let text = "client C (p : Public) at Carl is { new (n : Private()); establish S at Carl is (s : Socket);
        if p is «hash(\"open\")¦\"open\"» { output s is n; } else {} } server S at Carl is (s : Socket) {}";
    assert_eq!(expand_variants(text).map(|text| check("a.cry", &text).verdict), [Verdict::Proved, Verdict::Attack]);
}

#[test]
fn a_malformed_string_gets_one_error() {
    assert_rule(
        Code::BadString,
        &[
            ("", "output s is (a, \"text«\"¦»);"),
            ("", "input s is (\"text«\"¦», x : Any);\noutput s is x;"),
            ("", "output s is \"text«\\\\¦\\»\";"),
            ("", "output s is \"one«\\\\¦\\»ntwo\";"),
        ],
    );
    assert_rule(
        Code::HiddenCharacter,
        &[
            ("", "output s is \"a«\t¦\u{1b}[31m»b\";"),
            ("", "output s is \"a«\u{a0}¦\u{200b}»b\";"),
            ("", "output s is \"a«¦\u{202e}»b\";"),
        ],
    );
    for quoted in ["'a b'", "“a b”", "‘a b’", "„a b“", "`a b`"] {
        let [expected, rejected] =
            ["\"a b\"", quoted].map(|string| build_role("", &format!("output s is kdf(a, {string});")));
        assert_eq!(get_codes(&load(&rejected)), [Code::BadString], "{quoted}");
        assert_eq!(apply_first_fix(&rejected), expected);
    }
}

#[test]
fn the_identity_share_is_a_public_constant() {
    let protocol = expect_valid(&build_role("public neutral : IdentityShare;", ""));
    assert_eq!(protocol.identity_share.map(|share| protocol.print_term(share)).as_deref(), Some("neutral"));
    assert_rule(Code::WrongVisibility, &[("«public¦private» neutral : IdentityShare;", "")]);
    assert_rule(Code::WrongArguments, &[("public neutral : IdentityShare«¦(neutral)»;", "")]);
    assert_rule(
        Code::MisplacedType,
        &[("", "input s is (x : «Un¦IdentityShare»);"), ("fun f (h : Host) : «Un¦IdentityShare»;", "")],
    );
}

#[test]
fn a_file_that_declares_a_new_name_keeps_its_meaning() {
    let declarations = "type IdentityShare = Un; public zero : IdentityShare; tag destructor, symmetric, not, and;
        private constructor : Private(); public earlier : Host;";
    let statements = "new (reveal : Un, revealed : Un); output s is and(not(reveal), destructor(revealed), zero);
        begin (b and not reveal); end (b and not reveal) unless compromised(earlier);";
    let protocol = expect_valid(&build_role(declarations, statements));
    assert!(protocol.identity_share.is_none() && protocol.constructors.is_empty() && protocol.destructors.is_empty());
    assert_eq!(protocol.goals.len(), 2);
}

#[test]
fn a_declaration_of_another_tool_gets_its_equivalent() {
    for (text, form) in [
        ("reduc forall m : bitstring; open(seal(m)) = m.", "`destructor open"),
        ("equations: open(seal(m)) = m", "`destructor open"),
        ("functions: seal/2", "`constructor name"),
        ("fun seal/2.", "`constructor name"),
        ("constructor seal/2;", "`constructor name"),
        ("fun seal(bitstring, key) : bitstring.", "`constructor name"),
        ("public constructor seal (x);", "`constructor name"),
        ("private destructor open (x);", "`destructor open"),
        ("builtins: diffie-hellman", "built in"),
    ] {
        let error = load(text).diagnostics.remove(0);
        assert!(error.help.as_ref().is_some_and(|help| help.contains(form)), "{text}: {error:?}");
    }
}
