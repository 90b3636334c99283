//! The solver and the kernel. Each rejected variant has an attack, which one unsound rule would miss.

use cryptyc_core::model::Protocol;
use cryptyc_tests::proofs::prove_with_solver;

fn assert_variants([accepted, rejected]: [Protocol; 2]) {
    let causes: Vec<_> = prove_with_solver(&accepted).failures.iter().map(|it| (it.obligation, it.cause)).collect();
    assert_eq!(causes, [], "the safe variant is rejected");
    let proofs = prove_with_solver(&rejected);
    assert!(!proofs.is_complete() && !proofs.failures.is_empty(), "the variant with an attack is accepted");
}

const RECEIVER: &str = "input s is { m(x : Any) }k(a, b); end (a sends x);";
const CHALLENGER: &str = "new (n : Public); output s is n; input s is { m(n) }k(a, b); end (a pays b);";

super::define_rule_tests! {
    assert_variants;

    a_message_comes_from_a_site:
        "tag m;", "new (x : Public); «begin! (a sends x);¦» output s is { m(x) }k(a, b); begin! (a sends x);", RECEIVER;
    every_site_is_a_case:
        "tag m, other;",
        "new (x : Public, y : Public); begin! (a sends x); output s is ({ m(x) }k(a, b), { «other¦m»(y) }k(a, b));", RECEIVER;
    a_variable_body_is_a_site_for_any_tag:
        "tag m;", "input s is (y : Un); begin! (a sends a); output s is { «a, y¦y» }k(a, b);", RECEIVER;
    a_variable_key_is_a_site_for_any_key:
        "tag m, g;",
        "input s is { g(j : Any) }k(b, a); begin! (a sends a); output s is { m(b) }j;",
        "new (j : Private); output s is { g(«j¦k(a, b)») }k(b, a); input s is { m(x : Any) }k(a, b); end (a sends x);";
    a_site_under_a_hash_is_a_case:
        "tag m;", "new (x : Public); «begin! (a sends x);¦» output s is (x, hash({ m(x) }k(a, b))); begin! (a sends x);",
        "input s is (x : Un, hash({ m(x) }k(a, b))); end (a sends x);";
    a_site_in_a_key_is_a_case:
        "tag m;", "new (x : Public); «begin! (a sends x);¦» output s is (x, { a }{ m(x) }k(a, b)); begin! (a sends x);",
        "input s is (x : Un, { a }{ m(x) }k(a, b)); end (a sends x);";
    a_site_behind_a_match_is_a_case:
        "tag m;",
        "new (x : Public); match (a, { m(x) }k(a, b)) is (a, y : Any); «begin! (a sends x);¦» output s is y; begin! (a sends x);",
        RECEIVER;
    the_roots_own_output_is_a_case:
        "tag m, ask;", "input s is { ask(x : Any) }k(a, b); begin! (a sends x); «output s is { m(x) }k(a, b);¦»",
        "new (x : Public); output s is { «ask¦m»(x) }k(a, b); input s is { m(x) }k(a, b); end (a sends x);";
    the_crossed_unifier_of_dh_is_a_case:
        "tag m;", "input s is (g : Un); «begin! (a sends a);¦» output s is { m(a) }dh(skA, g); begin! (a sends a);",
        "input s is { m(a) }dh(skB, publicKey(a)); end (a sends a);";
    the_straight_unifier_of_dh_is_a_case:
        "tag m;", "begin! (a sends a);",
        "new (y : PrivateKey()); input s is (g : Un); output s is { m(«b, a¦a, b») }dh(y, g);
         if a is b {} else { input s is { m(a, b) }dh(y, publicKey(a)); end (a sends a); }";
    an_honest_run_may_send_under_a_public_key:
        "tag m;", "new (x : Private(a, b)); output s is {| m(x«, a¦, b») |}publicKey(b);",
        "input s is {| m(x : Any, c : Host) |}skB^-1; output s is {| x, c, b |}publicKey(«c¦a»);";
    the_attacker_may_build_one_of_two_messages:
        "tag m, ask;",
        "new (x : Private(a, b), y : Public);
         output s is ({| m(x) |}publicKey(b), hash(x), {| m(y) |}publicKey(b), {| ask(«y¦hash(y)») |}publicKey(b));",
        "input s is ({| m(x : Any) |}skB^-1, {| ask(«x¦hash(x)») |}skB^-1); output s is x;";
    a_hash_of_a_secret_has_a_sender:
        "tag m;", "new (n : «Private¦Public»); output s is ({ m(n) }k(a, b)«¦, n»); input s is hash(n, b); end (b answers a);",
        "input s is { m(n : Any) }k(a, b); begin (b answers a); output s is hash(n, b);";
    associated_data_is_authentic:
        "", "new (x : Public); begin! (a sends x); output s is (x, { a }k(a, b) with «x¦a»);",
        "input s is (x : Un, { a }k(a, b) with «x¦a»); end (a sends x);";
    a_relay_is_not_the_first_to_send:
        "tag m;", "new (x : Public); begin! (a sends x); output s is { m(x) }k(a, b);",
        "input s is (y : Un); match y is { m(x : Any) }k(a, b); end (a sends x); output s is { m(«x¦b») }k(a, b);";
    a_name_cannot_arrive_before_it_is_made:
        "", "«input s is (x : Un); new (n : Public); output s is n;¦new (n : Public); output s is n; input s is (x : Un);»
             match x is n; end (never begun);", "";
    one_run_takes_one_branch:
        "tag yes, no;",
        "new (n : Public); choose { output s is { yes(n) }k(a, b); «¦output s is { no(n) }k(a, b);» } or { output s is { no(n) }k(a, b); }",
        "input s is ({ yes(n : Any) }k(a, b), { no(n) }k(a, b)); end (never begun) unless compromised(a);";
    an_else_rules_out_a_match:
        "tag m;", "if b is a { «¦output s is { m(a) }k(a, b);» } else { output s is { m(b) }k(a, b); }",
        "input s is { m(b) }k(b, b); end (never begun);";
    an_else_rules_out_only_a_sure_match:
        "tag m;", "input s is (x : Un); if x is (y : «Un¦Host», z : Un) {} else { output s is { m(x) }k(a, b); }",
        "input s is { m((y : Any, z : Any)) }k(a, b); end (never begun) unless compromised(a);";
    a_host_binder_takes_no_tuple:
        "", "new (x : Private); output s is { a, x }k(a, b);", "input s is { y : «Host¦Any» }k(a, b); output s is y;";
    kci_reveals_the_key_of_the_receiver:
        "attacker «insider¦thief»; tag m;", "new (x : Public); begin! (a sends x); output s is { m(x) }k(a, b);", RECEIVER;

    a_begin_needs_an_injectivity_witness:
        "tag m;", "new (x : Public); «begin!¦begin» (a sends x); output s is { m(x) }k(a, b);", RECEIVER;
    a_begin_has_one_witness_in_all_cases:
        "tag m;", "input s is (n : Un, o : Un); begin (a pays b); output s is ({ m(n) }k(a, b), { m(«n¦o») }k(a, b));", CHALLENGER;
    a_begin_has_one_witness_for_all_ends:
        "tag m, other;",
        "input s is (n : Un, o : Un); begin (a pays b); «begin (a pays b);¦» output s is ({ m(n) }k(a, b), { other(o) }k(a, b));",
        "new (n : Public); output s is n;
         choose { input s is { m(n) }k(a, b); end (a pays b); } or { input s is { other(n) }k(a, b); end (a pays b); }";
    one_name_witnesses_one_end_of_a_run:
        "tag m;", "input s is (n : Un); begin (a pays b); «begin (a pays b);¦» output s is { m(n) }k(a, b);",
        "new (n : Public); output s is n; input s is { m(n) }k(a, b); end (a pays b); end (a pays b);";
    a_witness_may_be_inside_a_variable:
        "tag m;", "input s is (n : Un); begin (a pays b); output s is { m(n) }k(a, b);",
        "new (n : Public); output s is n; input s is { m(hash(a, «n¦b»)) }k(a, b); end (a pays b);";
    a_witness_is_not_under_dh:
        "tag m, ask;", "input s is { ask(j : Any) }k(a, b); begin (a pays b); output s is { m(j) }k(a, b);",
        "new (x : Private); output s is pk(x); input s is (g : Un); let j = «(pk(x), dh(x, g))¦dh(x, g)»;
         output s is { ask(j) }k(a, b); input s is { m(j) }k(a, b); end (a pays b);";
    a_witness_may_pass_through_the_creator_of_a_name:
        "tag m, ask, done;",
        "choose { input s is (n : Un); new (t : Public); output s is { ask(t) }k(a, b); input s is { done(«t¦u : Any») }k(a, b);
                  output s is { m(n) }k(a, b); }
         or { input s is { ask(t : Any) }k(a, b); begin (a pays b); output s is { done(t) }k(a, b); }", CHALLENGER;
    a_run_matches_its_own_ends: "", "begin (a acts); «begin (a acts);¦» end (a acts); end (a acts);", "";

    a_lemma_ends_an_infinite_sequence_of_type_flaws:
        "", "new (na : Private); output s is {| na, a |}publicKey(b); input s is {| na, nb : Any«, b¦» |}skA^-1;
             output s is {| nb |}publicKey(b);",
        "input s is {| na : Any, a |}skB^-1; new (nb : Private(a, b)); output s is {| na, nb«, b¦» |}publicKey(a);
         input s is {| nb |}skB^-1;";

    an_earlier_end_is_a_lemma:
        "tag m;", "new (x : Public); begin! (a sends x); output s is { m((x, a)) }k(a, b);",
        "input s is ({ m((x : Any, hops : Any)) }k(a, b), y : Un); end (a sends x); output s is { m((«x¦y», hash(hops))) }k(a, b);";
    an_earlier_secret_is_a_lemma:
        "tag m;", "new (x : Private(a, b)); output s is { m((x, a)) }k(a, b);",
        "input s is ({ m((x : Private(a, b), hops : Any)) }k(a, b), y : Un); output s is { m((«x¦y», hash(hops))) }k(a, b);";
    a_public_variable_is_a_lemma:
        "tag m;", "new (x : «Public¦Private(a, b)»); output s is { m(x) }k(a, b);",
        "choose { input s is { m(x : Any) }k(a, b); output s is { m((b, x)) }k(a, b); }
         or { input s is { m(x : Any) }k(a, b); output s is x; }";

    a_ticket_is_known_once_it_is_decrypted:
        "tag ticket, grant;",
        "input s is { grant(n : Any, t : Any) }k(b, a); «¦output s is t;» begin! (a uses n); output s is t;",
        "choose { new (n : Public); output s is { grant(n, { ticket(n) }k(a, b)) }k(b, a); }
         or { input s is { ticket(n : Any) }k(a, b); end (a uses n) unless compromised(a); }";
    a_known_term_may_be_inside_a_variable:
        "tag ticket, grant;",
        "input s is { grant(t : Any) }k(b, a); output s is «hash(t)¦t»; begin! (a uses a);",
        "choose { new (n : Public); output s is { grant((n, {| { ticket(n) }k(a, b) |}signB)) }k(b, a); }
         or { input s is { ticket(n : Any) }k(a, b); end (a uses a); }";
    a_known_term_may_be_extracted_under_a_key_that_is_sent_later:
        "tag ticket;",
        "new (j : Public); output s is { { ticket(a) }k(a, b) }j; «¦output s is j;» begin! (a uses b); output s is j;",
        "input s is { ticket(a) }k(a, b); end (a uses b);";
    a_secret_may_leak_after_its_goal:
        "", "new (x : Private()); input s is (y : Un); output s is «kdf(x, y)¦x»;", "";
    a_known_kdf_may_be_built:
        "", "new (x : Private(), y : «Private()¦Public»); output s is (kdf(x, a), kdf(y, a), «a¦y», { x }kdf(y, b, b));", "";
    a_known_dh_may_be_built_from_either_side:
        "", "new (x : Private(), y : Private(), z : «Private()¦Public»);
             output s is (kdf(x, a), pk(y), pk(z), «a¦z», { x }dh(y, pk(z)));", "";
    a_known_key_may_have_a_compromised_owner:
        "", "new (x : Private(«b¦a»)); output s is (kdf(x, a), { x }k(a, b));", "";
    a_hash_is_a_key: "", "new (x : Private); output s is ({ x }hash(k(a, b), a), hash(k(a, b), «b, b¦a»));", "";
    a_name_declared_public_may_stay_secret:
        "", "new (x : Public); output s is ({ x }k(a, b)«¦, x»);", "input s is { x : Private(a, b) }k(a, b);";
    a_key_does_not_open_itself:
        "", "new (x : Private(), y : Private()); output s is (kdf(x, y), { y }x, { x }«y¦a»);", "";
    after_the_leak_every_long_term_key_is_known:
        "", "new (x : «Private¦ForwardSecret»(a, b)); output s is (kdf(x, a), { x }k(a, b));", "";

    a_name_in_clear_was_sent:
        "tag m;", "new (n : Public); output s is { m(n) }k(a, b); input s is n; end (b answers a);",
        "input s is { m(n : Any) }k(a, b); «¦output s is n;» begin (b answers a); output s is n;";
    a_secret_may_depend_on_an_encrypted_nonce:
        "tag m, reply;",
        "new (n : Public); output s is ({ m(n) }k(a, b)«¦, n»); input s is {| reply(n, x : Private(a, b)) |}skA^-1;",
        "input s is { m(n : Any) }k(a, b); new (x : Private(a, b)); output s is {| reply(n, x) |}publicKey(a);";
    a_nonce_leaks_through_a_compromised_host:
        "tag m;", "input s is (c : Host); new (n : Public); output s is { m(n) }k(a, c); input s is n;
                   end (somebody answers n)« unless compromised(c)¦»;",
        "input s is { m(n : Any) }k(a, b); begin (somebody answers n); output s is n;";
    a_later_output_is_no_source:
        "tag m, ask;",
        "new (n : Public); output s is ({ m(n) }k(a, b), hash(n)); input s is {| ask(«n¦hash(n)») |}skA^-1; end (b answers a);",
        "input s is { m(n : Any) }k(a, b); begin (b answers a); output s is n;";
    a_name_is_not_known_before_its_output:
        "tag m;",
        "new (n : Public); output s is {| m(n, a) |}publicKey(b); input s is n; end (b answers a);",
        "input s is {| m(n : Any, «a¦c : Host») |}skB^-1; begin (b answers a); output s is n;";

    forward_secrecy_needs_fresh_keys:
        "tag m;", "input s is { m(g : Un) }k(a, b); new (x : PrivateKey(), t : ForwardSecret); output s is (pk(x), { t }dh(x, g));",
        "new (y : PrivateKey()); output s is { m(pk(«y¦skB»)) }k(a, b);";
    every_output_is_checked_after_the_leak:
        "tag m;", "input s is { m(g : Un) }k(a, b); new (x : PrivateKey(), t : ForwardSecret); output s is (pk(x), { t }dh(x, g));",
        "new (y : PrivateKey(b)); output s is ({ m(pk(y)) }k(a, b), {| «hash(y)¦y» |}publicKey(b));";
    a_public_ciphertext_may_open_after_the_leak:
        "tag m;", "input s is { m(g : Un) }k(a, b); new (t : ForwardSecret); output s is {| a, { t }k(a, b) |}g;",
        "new (y : PrivateKey(b)); output s is { m(pk(y)) }k(a, b); input s is {| x : Any |}y^-1; output s is «hash(x)¦x»;";
}
