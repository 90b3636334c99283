//! Pairs of small protocols that differ in one feature, which a translation must preserve.

use cryptyc_core::export::Target;
use cryptyc_core::{SearchOptions, Verdict};
use cryptyc_tests::corpus;
use cryptyc_tests::peers::QueryResult;

use super::{BOTH, COLLIDING_NAMES, assert_results, build_role};

const TAMARIN: [Target; 1] = [Target::Tamarin];

/// Each case is declarations and the statements of a role. Its first variant is safe, and its second has an attack, for
/// Cryptyc and for each of `targets`.
fn assert_variants_differ(targets: &[Target], cases: &[(&str, &str)]) {
    let texts = cases.iter().map(|(declarations, statements)| format!("{declarations} {}", build_role(statements)));
    let results = [QueryResult::True, QueryResult::False];
    let cases: Vec<_> = texts.flat_map(|text| corpus::expand_variants(&text).into_iter().zip(results)).collect();
    let is_mislabelled = |(text, expected): &&(String, QueryResult)| {
        let verdict = corpus::load_check(text).prove_and_search(SearchOptions::default()).report().verdict;
        verdict == Verdict::Invalid || (verdict == Verdict::Attack) != (*expected == QueryResult::False)
    };
    assert_eq!(Vec::from_iter(cases.iter().filter(is_mislabelled)), [] as [&(String, QueryResult); 0]);
    assert_results(targets, cases);
}

/// Adjacent cases differ in one feature that the translation must preserve.
fn list_small_cases() -> Vec<(String, QueryResult)> {
    use QueryResult::{False, True};
    let key = "fun k (x : Host, y : Host) : SharedKey(x, y);";
    let secret =
        |before: &str, ty: &str, after: &str| format!("{before} {}", build_role(&format!("new (n : {ty}); {after}")));
    let leak_if = |test: &str| {
        secret("", "Private(a, b)", &format!("new (m : Public); output s is m; {test} {{ output s is n; }}"))
    };
    let with_key = |before: &str, ty: &str, after: &str| secret(&format!("{before} {key}"), ty, after);
    let send = "output s is { n }k(a, b);";
    vec![
        (with_key("", "Private(a, b)", send), True),
        (with_key("", "Private(a)", send), False),
        (with_key("attacker outsider;", "Private(a)", send), True),
        (with_key("", "Private(b)", send), True),
        (with_key("attacker thief;", "Private(b)", send), False),
        (with_key("", "ForwardSecret(a, b)", send), False),
        (secret("", "ForwardSecret(a, b)", "output s is hash(n);"), True),
        (secret("", "Private(a)", "output s is { a }b with n;"), True),
        (secret("", "Private(a)", "output s is { n }b with hash(n);"), False),
        (
            with_key("", "Private(a, b)", "output s is { a }k(a, b) with a; input s is { _ }k(a, b); output s is n;"),
            True,
        ),
        (
            with_key(
                "",
                "Private(a, b)",
                "output s is { a }k(a, b) with a; input s is { _ }k(a, b) with a; output s is n;",
            ),
            False,
        ),
        (
            with_key("", "Private(a, b)", "output s is { a, b, b }k(a, b); input s is { a, _ }k(a, b); output s is n;"),
            False,
        ),
        (
            with_key(
                "",
                "Private(a, b)",
                "output s is { a, b, b }k(a, b); input s is { a, h : Host }k(a, b); output s is n;",
            ),
            True,
        ),
        (secret("", "Private(a)", "input s is (key : Any); output s is {| n |}key;"), False),
        (
            secret("", "Private(a)", "new (e : Public); match pk(e) is (key : Any); output s is (key, {| n |}key);"),
            True,
        ),
        (secret("", "Private(a)", "new (e : Public); match e is (key : Any); output s is (pk(e), {| n |}key);"), False),
        (
            secret("", "Private(a)", "new (e : Public); input s is (g : Any); output s is (pk(e), { n }dh(e, g));"),
            False,
        ),
        (secret("", "Private(a)", "new (e : Public); input s is (g : Any); output s is { n }dh(e, g);"), True),
        (leak_if("if { m, a }b is { x : Any, h : Host }b { } else"), True),
        (leak_if("if { a, m }b is { x : Any, h : Host }b { } else"), False),
        (leak_if("if m is m { } else"), True),
        (leak_if("if (m, m) is (x : Any, x) { } else"), True),
        (leak_if("if (m, a) is (x : Any, x) { } else"), False),
        (leak_if("choose { } or { } or"), False),
        (secret("", "Private(a)", "new (m : Public); choose { output s is m; } or { output s is { n }m; }"), True),
        (build_role("new (n : Public); begin (n x); end (n x);"), True),
        (build_role("new (n : Public); begin (n x); end (n x); end (n x);"), False),
        (build_role("new (n : Public); begin! (n x); end (n x); end (n x);"), True),
        (with_key("", "Public", "input s is (x : Any, { _ }k(a, x)); end (x y) unless compromised(x);"), True),
        (with_key("", "Public", "input s is (x : Any, { _ }k(a, x)); end (x y);"), False),
        (COLLIDING_NAMES.into(), False),
    ]
}

#[test]
fn the_peers_give_the_expected_result_for_each_construct() {
    assert_results(&BOTH, list_small_cases());
}

#[test]
fn the_peers_apply_declared_primitives() {
    let send_box = "new (n : Private()); output s is box(n, a);";
    let second_rule =
        "constructor box (m, k); destructor open (box(m, k), m) = k; destructor open (box(m, k), «m¦k») = «k¦m»;";
    assert_variants_differ(
        &BOTH,
        &[
            ("constructor box (m, k); «private¦» destructor open (box(m, k)) = m;", send_box),
            (second_rule, send_box),
            ("«private¦» constructor box (m);", "new (n : Private()); input s is box(a); output s is n;"),
            (
                "constructor box (m, k); «private Sam : Private()¦public Sam : Host»; destructor open (box(m, k), Sam) = m;",
                send_box,
            ),
            (
                "destructor get ({ m }k «¦with d») = m;",
                "new (n : Private(), k : Private()); output s is { n }k with a;",
            ),
            ("destructor get (keyedhash(k, m)) = «m¦k»;", "new (n : Private()); output s is keyedhash(n, a);"),
            ("destructor get (kdf(x, «y¦y, z»)) = x;", "new (n : Private()); output s is kdf(n, a, b);"),
            (
                "«private¦» destructor log (pk(x)) = x;",
                "new (x : Any, y : Any, n : Private()); output s is (pk(x), pk(y), { n }dh(x, pk(y)));",
            ),
            // A variable key matches a ciphertext and a signature alike, and the result's key decides what the result is.
            ("«private¦» destructor get ({| m |}k) = m;", "new (n : Private(), x : Any); output s is {| n |}pk(x);"),
            ("destructor get ({| m |}«pk(k)¦k») = k;", "new (n : Private()); output s is {| a |}n;"),
        ],
    );
}

/// Tamarin proves no secret where the attacker can apply a rule to its own result, but finds the attacks.
#[test]
fn the_peers_apply_rules_that_build_terms() {
    let cases = [
        (
            "destructor cut ({ x, y }k) = { «y¦x» }k;",
            "new (n : Private(), k : Private()); output s is { a, n }k; input s is { a }k; output s is n;",
        ),
        (
            "destructor rekey ({| m |}pk(k)) = {| m |}«pk(hash(k))¦hash(k)»;",
            "new (n : Private(), x : Any); output s is {| n |}pk(x);",
        ),
    ];
    assert_variants_differ(&[Target::Proverif], &cases);
    let build_attack = |(declarations, statements)| {
        let [_, text] = corpus::expand_variants(&format!("{declarations} {}", build_role(statements)));
        (text, QueryResult::False)
    };
    assert_results(&TAMARIN, cases.map(build_attack));
}

#[test]
fn the_peers_stop_or_take_the_else_where_a_term_fails() {
    let rules = "private constructor box (m); destructor open (box(m)) = m; term opened (x) = open(x);";
    let long_failure = format!("hash(open(«box(x)¦x»){})", ", a".repeat(60));
    let statements = [
        "let y = open(«x¦box(x)»); output s is n;",
        "let y = opened(«x¦box(x)»); output s is n;",
        "output s is hash(open(«x¦box(x)»)); output s is n;",
        "input s is (y : Any, open(«y¦box(y)»)); output s is n;",
        "reveal (state) is hash(open(«x¦box(x)»)); output s is n;",
        "assert open(«x¦box(x)») : Un; output s is n;",
        "if open(«box(x)¦x») is _ { } else { output s is n; }",
        "if opened(«box(x)¦x») is _ { } else { output s is n; }",
        "if x is open(«box(x)¦x») { } else { output s is n; }",
        &format!("if {long_failure} is _ {{ }} else {{ output s is n; }}"),
        "choose { output s is hash(opened(x)); } or { output s is «x¦n»; }",
    ];
    let statements = statements.map(|text| format!("new (n : Private()); input s is (x : Any); {text}"));
    assert_variants_differ(&BOTH, &statements.each_ref().map(|text| (rules, text.as_str())));
}

#[test]
fn the_peers_know_the_public_key_of_any_term() {
    let check = "new (n : Private(), x : Any); output s is pk(x);";
    assert_variants_differ(
        &BOTH,
        &[
            ("", "new (n : Private(), x : Any); output s is {| n |}pk(hash(«x¦a»));"),
            ("", "new (n : Private(), x : Any); output s is («pk(pk(x))¦pk(x)», {| n |}pk(pk(x)));"),
            ("", "new (n : Private(), x : Any); input s is (y : Any); output s is {| n |}pk(«(x, y)¦y»);"),
            (
                "",
                "new (n : Private(), x : Any); input s is (y : Any); output s is (pk(x), { n }dh(hash(«x¦a», y), pk(x)));",
            ),
            // Nobody signs with a public key.
            ("", &format!("{check} input s is {{| _ |}}«pk(pk(x))¦x»^-1; output s is n;")),
            ("", &format!("{check} match «pk(pk(x))¦x» is (k : Any); input s is (a, {{| a |}}k^-1); output s is n;")),
        ],
    );
}

#[test]
fn the_peers_have_symmetric_keys_strings_and_the_identity_share() {
    assert_variants_differ(
        &BOTH,
        &[
            (
                "«¦symmetric» fun k (x : Host, y : Host) : SharedKey(x, y);",
                "new (n : Private(a, b)); if a is b { } else { output s is { a }k(a, b); input s is { b }k(a, b); output s is n; }",
            ),
            ("", r#"new (n : Private()); match "a *) b" is «"a (* b"¦"a *) b"»; output s is n;"#),
            (
                "«¦public neutral : IdentityShare;»",
                "new (n : Private(), x : Any); input s is (g : Any); output s is { n }dh(x, g);",
            ),
            (
                "public neutral : IdentityShare;",
                "new (n : Private(), x : Any); input s is (g : Any); if g is «neutral¦a» { } else { output s is { n }dh(x, g); }",
            ),
        ],
    );
}

#[test]
fn the_peers_excuse_a_goal_by_its_own_value() {
    let key = "fun k (x : Host) : SharedKey(x); tag note;";
    assert_variants_differ(
        &BOTH,
        &[
            ("", "new (n : Private()); reveal (state) is n; «¦assert n : Private();»"),
            (key, "new (n : Private()); reveal (state) is (a, «note(b, n)¦{ n }b»);"),
            (key, "reveal (state) is «note(k(a))¦{ k(a) }a»;"),
            (key, "new (n : Private()); match (a, «note(b, n, a)¦{ n }b») is (x : Any); reveal (state) is x;"),
            (
                "",
                "new (n : Private(), m : Private()); reveal (state) is n; reveal (state) is m; output s is «a¦{ n }m»;",
            ),
            ("", "new (n : Private(), m : Private()); reveal (state) is «(n, m)¦m»; output s is { n }m;"),
        ],
    );
}

#[test]
fn the_peers_evaluate_formulas() {
    let secret = |text: &str| format!("new (x : Any, y : Any); reveal (left a) is x; reveal (right b) is y; {text}");
    let injective = |text: &str| format!("new (n : Public, k : Any); reveal (key n) is k; begin (n done); {text}");
    let statements = [
        secret("assert hash(x, «y¦a») : Private() unless revealed (left a) and revealed (right b);"),
        secret("assert x : Private() unless revealed (left «_¦b»);"),
        secret("assert x : Private() unless revealed (right b) «or¦and» revealed (left a);"),
        secret("assert x : Private() unless «¦earlier» revealed (left a);"),
        secret("«input s is x;¦» assert x : Private() unless earlier revealed (left a);"),
        secret("assert x : ForwardSecret() unless «¦earlier» revealed (left a);"),
        secret("«input s is x;¦» end (never begun) unless revealed (left a);"),
        secret("assert x : Private() unless compromised(b) «or¦and» revealed (left _);"),
        "new (n : Any); assert n : Private() unless not begun («n¦_» sent); choose { begin (n sent); } or { output s is n; }".into(),
        // A secret counts a begin at any time, and an `end` only an earlier one.
        "new (n : Any); assert n : Private() unless not begun (n sent); choose { begin (n sent); } or { «¦begin! (n sent);» output s is n; }".into(),
        "new (n : Any); «¦begin (n sent);» end (n done) unless not begun (n sent); begin! (n sent);".into(),
        "new (n : Any); begin (n sent); «begin! (n done);¦» end (n done) unless not begun (n sent);".into(),
        secret("begin (x sent); begin (x seen); assert x : Private() unless (not begun (y sent) or revealed (right b)) and not begun («y¦x» seen);"),
        // An excused `end` uses no begin, and each `end` has its own formula.
        injective("end (n done); «input s is k;¦» end (n done) unless revealed (key n);"),
        injective("input s is k; end (n done); end (n done) unless «revealed (key n)¦compromised(b)»; end (n done) unless revealed (key _);"),
    ];
    assert_variants_differ(&BOTH, &statements.each_ref().map(|text| ("", text.as_str())));
}

#[test]
fn the_peers_ask_for_a_key_whose_holder_is_no_host() {
    let key = "fun k (x : Host, y : Host) : SharedKey(x, y);";
    assert_variants_differ(&BOTH, &[(key, "new (n : Any); output s is (n, «hash(k(a, n))¦k(a, n)»);")]);
}

#[test]
fn the_peers_follow_control_flow() {
    let (box_rule, secret) = ("private constructor box (m); destructor open (box(m)) = m;", "new (n : Private());");
    let statements = [
        "var x = «n¦hash(n)»; x = «hash(n)¦n»; output s is x;",
        "if a is b { stop; } else { output s is «hash(n)¦n»; stop; }",
        "var x = n; if a is b { x = a; } «else { x = b; }¦» output s is x;",
        "var x = n; if a == b { «stop;¦» } else { x = b; } output s is x;",
        "var x = a; choose { x = «b¦n»; } or { reveal (state) is b; } output s is { x }a;",
        "var x = a; repeat { x = «b¦n»; } output s is x;",
        "var x = a; while x != b { x = b; } if x «!=¦==» b { output s is n; }",
        "require a == b «and¦or» a != b; output s is n;",
        "require not (a == b «or¦and» a != b); output s is n;",
        "input s is (x : Any); if open(x) «==¦!=» open(x) { output s is n; }",
        "require -1 == «1¦1 - 2»; output s is n;",
        "input s is (x : Any); assert x != «n¦a»;",
        "assert a == b «or a != b¦»;",
        "assert open(«box(a)¦a») == a;",
    ];
    let statements = statements.map(|text| format!("{secret} {text}"));
    assert_variants_differ(&BOTH, &statements.each_ref().map(|text| (box_rule, text.as_str())));
}

/// ProVerif cannot reconstruct a trace of several passes.
#[test]
fn tamarin_assigns_the_variables_of_a_loop_together() {
    let statements = "new (n : Private()); var x = a; var y = a; repeat { output s is x; x = y; y = «b¦n»; }";
    assert_variants_differ(&TAMARIN, &[("", statements)]);
}

#[test]
fn the_peers_evaluate_the_formula_of_a_condition_at_its_statement() {
    let key = "fun k (x : Host, y : Host) : SharedKey(x, y);";
    assert_variants_differ(
        &BOTH,
        &[
            (key, "input s is { _ }k(a, b); assert false «unless compromised(b)¦»;"),
            ("", "new (x : Any); reveal (state x) is x; «input s is x;¦» assert false unless revealed (state x);"),
            ("", "new (n : Any); «¦begin (n sent);» assert false unless not begun (n sent); begin! (n sent);"),
        ],
    );
}

#[test]
fn the_peers_have_tables() {
    let table = "table rows (first, second); private constructor box (m); destructor open (box(m)) = m;";
    let statements = [
        "insert rows(a, n); lookup rows(«n¦a», x : Any); output s is x;",
        "insert rows(a, n); remove rows(«n¦a», x : Any); output s is x;",
        "insert rows(a, n); lookup rows(a, n); remove rows(a, n); output s is «a¦n»;",
        "insert rows(b, { n }a); lookup rows(_, { x : Any }«n¦a»); output s is x;",
        "insert rows(«n¦a», n); if lookup rows(h : Host, n) { output s is n; } output s is a;",
        "insert rows(n, «n¦hash(n)»); if lookup rows(x : Any, hash(x)) { output s is x; } output s is a;",
        "insert rows(«a¦box(a)», n); lookup rows(x : Any, n); if lookup rows(_, «open(x)¦n») { output s is n; } output s is a;",
    ];
    let statements = statements.map(|text| format!("new (n : Private()); {text}"));
    assert_variants_differ(&BOTH, &statements.each_ref().map(|text| (table, text.as_str())));
    // ProVerif's abstraction cannot prove that a row is absent or present.
    let leak_unless = |test: &str| format!("new (n : Private()); {test} {{ }} else {{ output s is n; }}");
    let statements = [
        leak_unless("insert rows(n, a); if lookup rows(n, «a¦b»)"),
        leak_unless("insert rows(n, a); if lookup rows(n, open(«box(a)¦a»))"),
        leak_unless("insert rows(n, «a¦n»); if lookup rows(n, h : Host)"),
        leak_unless("insert rows(n, { n }a); if lookup rows(n, { _ }«a¦b»)"),
        leak_unless("insert rows(n, 3); if lookup rows(n, i : Int(0, «3¦2»))"),
        leak_unless("insert rows(n, a); «lookup¦remove» rows(n, a); if lookup rows(n, _)"),
        leak_unless("insert rows(n, a); atomic { «insert rows(n, a);¦» remove rows(n, a); } if remove rows(n, _)"),
        "new (n : Private()); insert rows(n, a); «remove¦lookup» rows(n, a); remove rows(n, a); output s is n;".into(),
        "new (n : Private()); insert rows(n, a); atomic { «remove¦lookup» rows(n, a); remove rows(n, a); } output s is n;".into(),
        format!("new (m : Any); atomic {{ insert rows(m, «a¦m»); {} }}", leak_unless("if lookup rows(m, a)")),
        format!("new (m : Any); insert rows(m, a); atomic {{ «lookup¦remove» rows(m, a); {} }}", leak_unless("if lookup rows(m, a)")),
    ];
    assert_variants_differ(&TAMARIN, &statements.each_ref().map(|text| (table, text.as_str())));
}

#[test]
fn tamarin_has_cells_and_transactions() {
    let cell = "cell owner (x) = x;";
    assert_variants_differ(
        &TAMARIN,
        &[
            (cell, "new (n : Any); assert owner(n) == «n¦a»;"),
            (cell, "new (n : Any); owner(n) = a; owner(n) = b; assert owner(n) == «b¦a»;"),
            (cell, "«atomic {¦» owner(a) = b; assert owner(a) == b; «}¦»"),
            (cell, "require a «!=¦==» b; atomic { owner(a) = a; owner(b) = 0; assert owner(a) == a; }"),
            (cell, "new (n : Private()); «atomic {¦» output s is n; require a != a; «}¦»"),
            (cell, "new (n : Any); choose { atomic { owner(n) = a; «stop;¦» } } or { } assert owner(n) == n;"),
            (
                "cell count (x) = x + 1;",
                "new (n : Private()); match «n¦1» is (x : Any); let y = count(x); output s is n;",
            ),
        ],
    );
}

#[test]
fn tamarin_has_signed_integers_and_time() {
    let statements = [
        "input s is (x : Int«(0, 2)¦»); assert x >= 0;",
        "input s is (x : Int(-2, 2)); assert x «>=¦>» -2;",
        "input s is (x : Int, y : Int); require x < y; assert x + «1¦2» <= y;",
        "input s is (x : Int); assert 2 * x != «1¦-2»;",
        "input s is (x : Int(0, 1)); output s is x - 3; assert x - 3 < «-1¦-2»;",
        "input s is (x : «Int¦Any»); assert x < 0 or x >= 0;",
        "input s is (x : Int(0, «2¦3»)); if x is (y : Int(0, 2)) { } else { assert false; }",
        "new (n : Private()); match «a¦1» is (x : Any); let y = x + 1; output s is n;",
        "assert now «>=¦>» 0;",
        "let start = now; assert start «<=¦==» now;",
        "«atomic {¦» let start = now; assert start == now; «}¦»",
    ];
    assert_variants_differ(&TAMARIN, &statements.map(|text| ("", text)));
}

/// The usual lemma of injectivity, that no two `end`s have equal labels, is false in both variants.
#[test]
fn tamarin_counts_begins_with_equal_labels() {
    assert_variants_differ(
        &TAMARIN,
        &[("", "new (n : Any); begin (n sent); «begin (n sent);¦» end (n sent); end (n sent);")],
    );
}

#[test]
fn tamarin_compares_after_cancellation() {
    let statements = [
        "new (k : Any); output s is (xor(n, k), «a¦k»);",
        "new (k : Any); match xor(«n¦a», k, k) is (h : Host); output s is n;",
        "new (k : Any); if xor(k, «a¦n», k) is (h : Host) { } else { output s is n; }",
        "new (k : Any); output s is xor(k, «n¦1»); input s is (x : Any); match xor(x, k) is (i : Int); output s is n;",
        "new (k : Any); output s is xor(k, «n¦hash(a)»); input s is (x : Any); match xor(x, k) is hash(a); output s is n;",
        "new (k : Any); match xor(k, k, { «a¦n» }b) is { x : Any }b; output s is x;",
        "input s is (x : Any, y : Any); assert xor(x, y, y) == «x¦y»;",
    ];
    let statements = statements.map(|text| format!("new (n : Private()); {text}"));
    assert_variants_differ(&TAMARIN, &statements.each_ref().map(|text| ("", text.as_str())));
}
