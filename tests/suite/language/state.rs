//! Cells, tables, the time, and closed files.

use cryptyc_core::Code;
use cryptyc_tests::corpus::expand_variants;

use super::control_flow::{assert_steps, load_role};
use super::errors::assert_rule;
use super::semantics::{list_excuses, list_outputs};
use super::{build_role, get_codes, load};

const STATE: &str = "cell total = 0; cell counter (h) = 0; table seen (host, value);";

#[test]
fn each_statement_has_its_own_reads() {
    let declarations = format!("{STATE} term current = (total, now); term outer = hash(current);");
    let protocol = load_role(&declarations, "output s is (outer, outer); output s is outer; output s is outer;");
    let outputs = list_outputs(&protocol);
    let first: Vec<_> = protocol.terms.get_arguments(outputs[0]).into();
    assert_eq!(first[0], first[1]);
    assert!(first[0] != outputs[1] && outputs[1] != outputs[2]);

    let protocol = load_role(STATE, "let x = counter(a); output s is x; output s is x; output s is counter(a);");
    let outputs = list_outputs(&protocol);
    assert!(outputs[0] == outputs[1] && outputs[1] != outputs[2]);
}

#[test]
fn a_statement_that_reads_state_is_one_step() {
    assert_steps(
        &format!("{STATE} term first (x, y) = x; pattern Pair (x : Any) = (x, y : Any);"),
        &[
            ("total = total + 1; insert seen(a, now);", "Write Insert"),
            ("let x = first(total, counter(a));", "Evaluate"),
            ("total = first(total + 1, total);", "Atomic Evaluate Write Commit"),
            ("remove seen(a, Pair(total + 1));", "Lookup"),
            ("lookup seen(h : Host, x : Private());", "Lookup Secret Claim"),
            ("if remove seen(a, _) {} output s is a;", "[Lookup | NoRow | Join Output]"),
        ],
    );
}

#[test]
fn a_row_and_a_cell_have_their_declared_arity() {
    let statements = [
        "insert seen(a, «(b, c)¦b, c»);",
        "lookup seen(a«, _¦»);",
        "counter(a«¦, b») = 1;",
        "counter«(a)¦» = 1;",
        "total«¦(a)» = 1;",
        "output s is counter«(a)¦»;",
    ];
    assert_rule(Code::WrongArguments, &statements.map(|statement| (STATE, statement)));
    assert_rule(
        Code::UnknownName,
        &[(STATE, "insert «seen¦counter»(a, b);"), (STATE, "output s is «counter¦seen»(a);")],
    );
    assert_rule(Code::DeclaredTwice, &[(&format!("{STATE} «tag seen¦table seen (x)»;"), "")]);
}

#[test]
fn a_label_cannot_mention_state() {
    assert_rule(
        Code::StateInLabel,
        &[
            (STATE, "let x = total; begin (a has «x¦total»);"),
            (STATE, "begin (a has «counted¦counter»);"),
            (STATE, "begin (a acts now); «¦require now > 0;»"),
            (STATE, "let t = now; reveal (key at «t¦now») is a;"),
        ],
    );
}

#[test]
fn state_is_read_only_by_a_run() {
    assert_rule(
        Code::MisplacedOperation,
        &[
            ("cell first = 0; cell second (p) = «p + 1¦first»;", ""),
            ("cell start = «0¦now»;", ""),
            (STATE, "let h = total; assert false unless compromised(«h¦total»);"),
            (&format!("{STATE} term current = total;"), "output s is current; new (n : Private(«a¦current»));"),
            (&format!("{STATE} tag t («0¦total») : Auth(h : Host);"), ""),
            (&format!("{STATE} term first (x, y) = x;"), "remove seen(a, first(«b + 1, b¦b, b + 1»));"),
        ],
    );
    assert_rule(Code::MisplacedDestructor, &[("destructor open (hash(x)) = x; cell c1 (p) = «p¦open(p)»;", "")]);
}

#[test]
fn the_pattern_of_a_row_does_not_compute_with_its_binders() {
    let declarations = format!("{STATE} destructor open (hash(x)) = x;");
    let statements = [
        "lookup seen(x : Int, «a¦x» + 1);",
        "remove seen(x : Any, «hash¦open»(x));",
        "lookup seen(x : Any, counter(«a¦x»));",
        "lookup seen(x : Any, {| _ |}«sk(b)¦x»^-1);",
        "input s is (x : Any); «lookup seen(a, {| _ |}x^-1);¦if lookup seen(a, {| _ |}x^-1) {}»",
        "if lookup seen(h : Host, {| «_¦(y : Int) + 1» |}pk(sk(h))^-1) {}",
        "input s is counter(«a¦_»);",
    ];
    assert_rule(Code::UnmatchablePattern, &statements.map(|statement| (declarations.as_str(), statement)));
}

#[test]
fn a_reader_holds_the_keys_of_an_initial_value() {
    let chain = "cell chain (g, h) = kdf(k(g, h)); cell published (h) = pk(sk(h));";
    assert_rule(
        Code::KeyNotHeld,
        &[(chain, "let x = chain(a, «b¦c»);"), (chain, "chain(a, c) = «published(a)¦chain(a, c)»;")],
    );
    let declarations = "fun k (g : Host, h : Host) : SharedKey(g, h); cell chain (g, h) = k(g, h);";
    assert_eq!(list_excuses(&build_role(declarations, "new (n : Private); output s is { n }chain(a, b);")), ["a"]);
}

#[test]
fn a_file_with_a_liveness_goal_must_be_closed() {
    for role in [
        "client C (p : «Bit¦Int») at H is { atomic {} }",
        "client C «at H¦(h : Host) at h» is { atomic {} }",
        "client C at H is { «atomic {}¦» }",
        "client C at H is { atomic {} «¦atomic {}» }",
        "client C at H is { «¦let x = 0;» atomic {} }",
        "client C at H is { atomic { if true { «¦new (n : Un);» } } }",
        "client C at H is { atomic { total = «0¦later»; } }",
        "client C at H is { atomic { «¦begin (H runs);» } }",
        "client C at H is { atomic { «¦reveal (key) is H;» } }",
        "server S at H is (s : Socket) { atomic { «¦output s is H;» } }",
    ] {
        for (goal, expected_codes) in [("eventually total > 0;", &[Code::NotClosed][..]), ("", &[Code::NoGoal])] {
            let text = format!("{STATE} type Bit = Int(0, 1); term later = now + 1; {goal} {role}");
            let [closed, open] = expand_variants(&text).map(|text| load(&text));
            assert!(closed.is_valid && closed.protocol.is_closed && !open.protocol.is_closed, "{text}");
            assert_eq!(get_codes(&open), expected_codes, "{text}");
        }
    }
    assert!(!load("client C at H is { atomic {} }").protocol.is_closed);
    for (condition, code) in [("counter(«1 + 1¦total»)", Code::NotClosed), ("«total¦now»", Code::MisplacedOperation)]
    {
        let variants = expand_variants(&format!("{STATE} eventually {condition} > 0;"));
        assert_eq!(variants.map(|text| get_codes(&load(&text))), [vec![], vec![code]]);
    }
}

#[test]
fn a_word_may_be_a_near_miss_of_a_cell_and_not_of_a_constant() {
    let variants = expand_variants("«cell released = 0¦public released : Public»;");
    let codes = variants.map(|declaration| get_codes(&load(&build_role(&declaration, "begin (a releases b);"))));
    assert_eq!(codes.map(|codes| codes.contains(&Code::NearMissWord)), [false, true]);
}
