//! What diagrams, explanations and closed files make of `xor`.

use cryptyc_core::{SearchOptions, Verdict};
use cryptyc_tests::corpus;

use super::decide_last_goal;

#[test]
fn a_diagram_says_what_is_combined_and_what_cancels() {
    let text = "server R at B is (s : Socket) { new (m : Private(), p : Any, q : Any); output s is (xor(m, p), xor(p, q), q); }";
    let report = corpus::load_check(text).prove_and_search(SearchOptions::default()).report();
    let story = format!("{:?}", report.attacks[0]);
    assert!(
        story.contains("xors xor(m#1, p#1), q#1 and xor(p#1, q#1), where p#1 and q#1 cancel, and gets m#1"),
        "{story}"
    );
}

#[test]
fn an_explanation_follows_the_generators() {
    let mut check =
        corpus::load_check("server R at B is (s : Socket) { new (p : Any, m : Private()); output s is xor(m, p); }");
    let explanation = format!("{:?}", check.prove().why(0).unwrap());
    for expected in ["applies `xor` to `m`", "gets `xor(p, m)`", "in order to derive that same value"] {
        assert!(explanation.contains(expected), "{expected}\n{explanation}");
    }
}

#[test]
fn a_closed_file_compares_values_after_cancellation() {
    let text = "public c : Public; public d : Public; cell sum = c;
        client R at A is { atomic { sum = xor(sum, c, d); assert sum == c or sum == «d¦xor(c, d)»; } }";
    assert_eq!(corpus::expand_variants(text).map(|text| decide_last_goal(&text)), [Verdict::Proved, Verdict::Attack]);
}

#[test]
fn the_kernel_accepts_the_lemmas_of_a_role_that_ends_in_an_xor() {
    let mut check = corpus::load_check(
        "public c : Public; cell sum = c; private K : Private(Sam); private J : Private(Sam);
        server Mask at Sam is (s : Socket) {
          new (n : Any); sum = xor(sum, { K }n); output s is xor(hash(n), J); output s is xor(n, K); }
        server Leak at Sam is (s : Socket) { input s is (x : Un); output s is xor(x, J); assert false; }
        server Claim at Sam is (s : Socket) { assert J : Private(); }",
    );
    assert_eq!(check.prove().get_proofs().unwrap().rejections, []);
}
