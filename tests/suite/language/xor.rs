//! The front end's rules for `xor`.

use cryptyc_core::Code;

use super::{apply_first_fix, build_role, get_codes, load};

#[test]
fn an_infix_operator_gets_a_fix() {
    for (statement, expected) in [
        ("output s is a XOR b;", "output s is xor(a, b);"),
        ("output s is a ^ b;", "output s is xor(a, b);"),
        ("output s is a⊕b;", "output s is xor(a, b);"),
        ("output s is (c, hash(a, b) xor { a }b xor c, a);", "output s is (c, xor(hash(a, b), { a }b, c), a);"),
        ("output s is { a ⊕ {| b |}pk(hash(c)) }c;", "output s is { xor(a, {| b |}pk(hash(c))) }c;"),
        ("let x = a ^ \"pad\";", "let x = xor(a, \"pad\");"),
        ("if c == a ^ b { stop; }", "if c == xor(a, b) { stop; }"),
        ("match a ^ b is (x : Any);", "match xor(a, b) is (x : Any);"),
        ("input s is (c, a ^ b);", "input s is (c, xor(a, b));"),
    ] {
        assert_eq!(apply_first_fix(&build_role("", statement)), build_role("", expected));
    }
}

#[test]
fn an_exponent_gets_no_fix_that_writes_xor() {
    let loaded = load(&build_role("", "input s is {| x : Any |}a^1;"));
    assert!(
        !loaded.is_valid && loaded.diagnostics.iter().flat_map(|it| &it.fix).all(|it| !it.replacement.contains("xor"))
    );
}

#[test]
fn each_misuse_has_its_code() {
    for (declarations, statement, code) in [
        ("", "input s is «xor(a, b)¦xor(a, _)»;", Code::UnmatchablePattern),
        ("", "output s is «xor(a, b)¦xor(a)»;", Code::WrongArguments),
        ("", "output s is «(xor(a, c), xor(b, c))¦xor((a, b), c)»;", Code::XorOfTuple),
        ("destructor mix (x, y) = «hash¦xor»(x, y);", "", Code::BadRule),
        ("table t (x, y);", "if lookup t(x : Any, xor(«b¦x», a)) { }", Code::UnmatchablePattern),
    ] {
        let variants = cryptyc_tests::corpus::expand_variants(&build_role(
            declarations,
            &format!("{statement} new (n : Private());"),
        ));
        assert_eq!(variants.map(|text| get_codes(&load(&text))), [vec![], vec![code]], "{statement}");
    }
}
