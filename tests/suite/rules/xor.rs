//! The rules about exclusive-or, alone and with each other feature. The search finds an attack on each rejected variant.

use cryptyc_core::lower::lower_protocol;
use cryptyc_core::model::Protocol;
use cryptyc_ir::GoalId;
use cryptyc_tests::proofs::{list_attacked_goals, prove_with_solver};

fn assert_variants([accepted, rejected]: [Protocol; 2]) {
    let causes: Vec<_> = prove_with_solver(&accepted).failures.iter().map(|it| (it.obligation, it.cause)).collect();
    assert_eq!(causes, [], "the safe variant is rejected");
    let goals = (0..rejected.goals.len()).map(GoalId::new).collect();
    let (attacked, proofs) =
        (list_attacked_goals(&lower_protocol(&rejected).unwrap(), goals, 2_000_000), prove_with_solver(&rejected));
    assert!(!attacked.is_empty(), "the rejected variant has no attack");
    assert!(attacked.iter().all(|goal| proofs.get_method(goal.index().into()).is_none()), "an attacked goal is proved");
}

super::define_rule_tests! {
    assert_variants;

    equal_sums_are_equated:
        "", "input s is (x : Un, y : Un); assert xor(x, y, a) == xor(y, xor(a, «x¦b»));", "";
    each_unit_is_the_same: "", "input s is (x : Un, y : Un); assert xor(x, x) == xor(y, «y¦x»);", "";
    summands_cancel_in_pairs:
        "", "new (n : Private()); input s is (x : Un); require xor(hash(x), hash(a), «b¦hash(a)») == hash(b); output s is n;", "";
    a_variable_is_no_summand_of_itself:
        "public c : Public;", "new (n : Private()); input s is (x : Un, y : Un); require x == xor(a, hash(x), hash(«c¦y»)); output s is n;", "";
    definitions_are_acyclic_together:
        "", "new (n : Private()); input s is (x : Un, y : Un);
             require x == xor(a, hash(y)) and y == xor(b, kdf(«x¦a»)); output s is n;", "";
    a_sum_is_no_host: "", "new (n : Private()); match xor(a, b«¦, b») is (h : Host); output s is n;", "";
    a_sum_is_no_integer: "", "new (n : Private()); input s is (x : «Int¦Un»); require xor(x, 1) + 1 > 0; output s is n;", "";
    a_cancelled_operand_still_fails:
        "constructor box (x); private destructor unbox (box(x)) = x;",
        "new (n : Private()); output s is xor(n, unbox(«a¦box(a)»), unbox(«a¦box(a)»));", "";

    a_summand_needs_a_generator: "", "new (n : Private(), p : Any); output s is (xor(n, p), «hash(p)¦p»);", "";
    a_remainder_does_not_repeat:
        "", "new (n : Private(), p : Any, q : Any); output s is (xor(n, p), xor(p, q), «xor(q, n)¦xor(n, p, q)»);", "";
    a_supplied_operand_adds_nothing:
        "", "new (n : Private(), p : Any); input s is (x : Un); output s is (xor(x, n, p), xor(x, «hash(p)¦p»));", "";
    an_operand_is_not_known_before:
        "tag m;", "new (n : Private(a, b)); output s is {| m(n, a) |}publicKey(b);",
        "input s is ({| m(x : Any, a) |}skB^-1, {| y : Any |}skB^-1); output s is xor(x, «keyedhash(k(a, b), x, y)¦y»);";
    the_latest_deduction_has_the_difference:
        "", "new (n : Private(), p : Any); «¦output s is p;» input s is (x : Un); output s is a; input s is xor(x, p); output s is n;", "";
    a_later_input_can_depend_on_an_earlier_one:
        "", "new (n : Private(), p : Any); input s is (x : Un); output s is «hash(p)¦p»; input s is xor(x, p); output s is n;", "";
    a_result_is_the_operand_of_another_run:
        "tag m;", "new (n : Private(a, b), p : Any); output s is ({ m(xor(n, p)) }k(a, b), p);",
        "input s is { m(x : Any) }k(a, b); new (q : Any); output s is (xor(x, q), «hash(q)¦q»);";
    a_result_passes_through_any_number_of_runs:
        "private key : SharedKey(Sam); tag m;
         server Issue at Sam is (s : Socket) { new (n : Private()); output s is { m(n) }key; }
         server Remask at Sam is (s : Socket) {
           input s is ({ m(x : Any) }key, y : Un); output s is ({ m(xor(x, y)) }key, «hash(x)¦xor(x, Sam)»); }", "", "";
    the_attacker_unmasks_a_tuple: "", "new (n : Private(), p : Any); output s is (xor((n, a), p), «hash(p)¦p»);", "";
    a_run_unmasks_a_tuple:
        "", "new (n : Private(a, b), r : Public); output s is (r, xor((n, a), kdf(k(a, b), r)));",
        "input s is (r : Un, x : Un); match xor(x, kdf(k(a, b), r)) is (y : Any, a); output s is «hash(y)¦y»;";
    a_masked_ciphertext_is_opened:
        "", "new (n : Private(), j : Any, p : Any); output s is (xor({ n }j, p), j, «hash(p)¦p»);", "";
    a_masked_ciphertext_reaches_an_opener:
        "", "new (n : Private(a, b), p : Any); output s is (xor({ n }k(a, b), p), «hash(p)¦p»);",
        "input s is { x : Any }k(a, b); output s is x;";
    a_tuple_summand_is_constructed: "", "new (n : Private(), p : Any); output s is (xor(n, (p, a)), «hash(p)¦p»);", "";
    operands_with_one_mask_stay_secret_together:
        "", "new (n : Private(a, b), m : Private(a, b)); output s is (xor(n, k(a, b)), xor(«m, k(a, b)¦a, k(a, b)»));", "";

    a_sum_is_a_key: "", "new (n : Private(), p : Any, q : Any); output s is ({ n }xor(p, q), xor(p, «a¦q, a»));", "";
    a_sum_is_a_public_key:
        "", "new (n : Private(), y : Any); output s is {| n |}xor(pk(y), a, «a¦b»);", "";
    a_sum_is_a_share:
        "", "new (n : Private(), x : Any, y : Any, p : Any); output s is ({ n }dh(x, xor(xor(pk(y), p), p)), pk(x), xor(y, «p¦a»));", "";
    a_destructor_gets_a_sum:
        "constructor box (x, key); destructor unbox (box(x, key), key) = x;",
        "new (n : Private(), p : Any, q : Any); output s is (xor(box(n, xor(p, q)), q), q, «hash(p)¦p»);", "";
    a_pad_is_revealed:
        "", "new (n : Any, p : Any); reveal (pad) is p; output s is xor(n, p); assert n : Private()« unless revealed (pad)¦»;", "";
    a_pad_leaks_with_the_long_term_keys:
        "", "new (n : «Private¦ForwardSecret»(a, b), r : Public); output s is (r, xor(n, kdf(k(a, b), r)));", "";
    a_counter_makes_a_pad_unique:
        "cell count (a, b) = 0;",
        "new (n : Private(a, b)); var i = 0; atomic { i = count(a, b); count(a, b) = i + «1¦0»; } input s is (t : Un);
         choose { output s is xor(n, kdf(k(a, b), i)); } or { output s is xor(t, kdf(k(a, b), i)); }", "";
    a_row_is_compared_after_cancellation:
        "table seen (x);", "new (n : Private(), p : Any); insert seen(xor(p, a)); if lookup seen(xor(a, «p¦b»)) { } else { output s is n; }", "";
    a_cell_is_addressed_after_cancellation:
        "cell flag (x) = 0;", "new (n : Private(), p : Any); flag(xor(p, a, a)) = 1; require flag(«p¦hash(p)») == 0; output s is n;", "";
    a_label_is_compared_after_cancellation:
        "", "input s is (x : Un); let y = xor(x, a); let z = xor(a, «x¦b»); begin (a sends y); end (a sends z);", "";
}
