use cryptyc_core::lower::{Lowered, lower_protocol};
use cryptyc_core::model::Protocol;
use cryptyc_ir::GoalId;
use cryptyc_kernel::Checker;
use cryptyc_tests::corpus;
use cryptyc_tests::proofs::list_attacked_goals;
use strum::IntoEnumIterator;

use super::{Fault, PLANTED};
use crate::proof::{Effort, Prover};

/// Attacks that need a case which no file of the repository does.
const EXTRA_PROTOCOLS: [&str; 11] = [
    // The attacker needs the `else` of a `Host` binder.
    "server R at A is (s : Socket) {
       new (m : Private(A)); input s is (x : Un);
       if x is (h : Host) { output s is h; } else { output s is m; } }",
    // The key must be the private half, which is the second arm of the test for `k^-1`.
    "private sk : PrivateKey(A);
     client C at A is { establish R at A is (s : Socket); output s is { sk }sk; new (m : Private(A)); output s is {| m |}pk(sk); }
     server R at A is (s : Socket) { input s is ({ k : Any }sk, {| m : Any |}k^-1); output s is m; }",
    // One goal holds only before the leak, and another rests on it afterwards.
    "private k : SharedKey(A);
     server R at A is (s : Socket) {
       new (n : Private(A), m : ForwardSecret(A)); output s is ({ n }k, { m }n); }",
    // One `begin` and two `end`s, with one nonce.
    "private k : SharedKey(A, B);
     server P at A is (s : Socket) { input s is (n : Un); begin (A pays n); output s is { n }k; }
     client Q at B is {
       establish P at A is (s : Socket); new (n : Public); output s is n; input s is { n }k; end (A pays n); end (A pays n); }",
    // The reveal follows the goal.
    "server R at A is (s : Socket) {
       new (k : Private(A)); assert hash(k) : Private(A) unless earlier revealed (key); reveal (key) is k; }",
    // The reveal has another label.
    "server R at A is (s : Socket) {
       new (k : Private(A), n : Public); reveal (key n) is k; assert hash(k) : Private(A) unless revealed (key A); }",
    // The event does happen.
    "server R at A is (s : Socket) {
       new (n : Public); begin (sends n); output s is n; assert hash(n) : Private(A) unless not begun (sends n); }",
    // Another run reads the cell between two stores.
    "cell c (h) = h; tag first;
     server W at A is (s : Socket) { new (m : Private(A), n : Any); c(A) = first(n); c(A) = A; output s is { m }hash(n); }
     server R at A is (s : Socket) { let x = c(A); if x is first(n : Any) { output s is hash(n); } }",
    // One run reads a row before another removes it.
    "table t (x);
     server W at A is (s : Socket) { new (m : Private(A), n : Any); insert t(n); output s is { { m }hash(n) }hash(n, A); }
     server L at A is (s : Socket) { lookup t(n : Any); output s is hash(n); }
     server R at A is (s : Socket) { remove t(n : Any); output s is hash(n, A); }",
    // A row is absent after it is removed.
    "table t (x);
     server R at A is (s : Socket) {
       new (m : Private(A), n : Public); insert t(n); remove t(n); if lookup t(n) { } else { output s is m; } }",
    // The only row is not a host.
    "table t (x);
     server R at A is (s : Socket) { new (m : Private(A), n : Public); insert t(n); if lookup t(h : Host) { } else { output s is m; } }",
];

/// Each protocol that has an attack, with the goals that the sound solver attacks.
fn list_broken_protocols() -> Vec<(Lowered, Vec<GoalId>)> {
    let files = corpus::list_valid_protocols().into_iter().filter(|file| file.get_expected_verdict() == Some("attack"));
    let checks: Vec<_> = files.map(|file| file.load_check()).chain(EXTRA_PROTOCOLS.map(corpus::load_check)).collect();
    let find_attacked_goals = |protocol: &Protocol| {
        let lowered = lower_protocol(protocol).unwrap();
        let attacked = list_attacked_goals(&lowered, (0..protocol.goals.len()).map(GoalId::new).collect(), 200_000);
        (lowered, attacked)
    };
    checks.iter().map(|check| find_attacked_goals(check.protocol().expect("the file is valid"))).collect()
}

/// Runs the solver with `fault`, and returns the number of attacked goals that it claims to have proved. The kernel
/// must accept none of those claims.
fn count_false_claims(protocols: &[(Lowered, Vec<GoalId>)], fault: Option<Fault>) -> usize {
    let count_in_protocol = |(Lowered { protocol, flow, .. }, attacked): &(Lowered, Vec<GoalId>)| {
        PLANTED.set(fault);
        let (mut prover, goals) = (Prover::new(protocol, flow), protocol.goals.indices().collect::<Vec<_>>());
        let needs_induction =
            matches!(fault, Some(Fault::CircularHypothesis | Fault::CoincidingHypothesis | Fault::SkippedConsumer));
        prover.prove(&goals, if needs_induction { Effort::Induction } else { Effort::Direct }, &mut |_, _| false, None);
        PLANTED.set(None);
        let is_proved = Checker::check(protocol, flow, prover.get_certificate(), &mut |_, _| false).list_proved_goals();
        assert!(attacked.iter().all(|&goal| !is_proved[goal]), "the kernel accepts a proof with {fault:?}");
        attacked.iter().filter(|&&goal| prover.has_proof(goal)).count()
    };
    protocols.iter().map(count_in_protocol).sum()
}

#[test]
fn the_kernel_rejects_the_false_proofs_of_each_planted_fault() {
    let protocols = list_broken_protocols();
    assert_eq!(count_false_claims(&protocols, None), 0);
    let faults: Vec<_> = Fault::iter().filter(|&fault| count_false_claims(&protocols, Some(fault)) == 0).collect();
    assert_eq!(faults, [], "these faults lead to no false proof, so they do not test the kernel");
}
