//! Tests the proofs about state against the random attacker, on random programs. `STATE_ROUNDS` sets how many are tried.

use cryptyc_kernel::Checker;
use cryptyc_solver::attack::Options;
use cryptyc_solver::proof::{Effort, Prover};
use cryptyc_tests::lowered::LoweredProtocol;
use cryptyc_tests::{attacker, corpus, proofs, random};
use fastrand::Rng;
use rayon::prelude::*;

const EXECUTIONS_PER_PROGRAM: usize = 150;
const EXECUTIONS_PER_CASE: usize = 400;

/// Returns the number of goals that are proved and reached, that the attacker violates, and that the search attacks too.
fn test_random_program(seed: u64) -> [usize; 3] {
    let rng = &mut Rng::with_seed(seed);
    let text = random::generate_program(rng);
    let protocol = LoweredProtocol::load(&text);
    let (goals, flow) = (protocol.list_goals(), &protocol.lowered.flow);
    let mut prover = Prover::new(protocol.get_ir(), flow);
    for effort in [Effort::Direct, Effort::Induction] {
        prover.prove(&goals, effort, &mut |_, _| false, None);
    }
    let checker = Checker::check(protocol.get_ir(), flow, prover.get_certificate(), &mut |_, _| false);
    assert_eq!(checker.get_rejections(), [], "with seed {seed} in\n{text}");
    let is_proved = checker.list_proved_goals();
    let observations = attacker::run_executions(&protocol.model, EXECUTIONS_PER_PROGRAM, rng);
    let options = Options { primary_goals: &goals, fuel: Some(50_000 * goals.len() as u64), ..Options::default() };
    let mut counts = [0; 3];
    for (&goal, outcome) in goals.iter().zip(protocol.find_attacks(options)) {
        let (is_violated, is_attacked) =
            (observations.violations[goal.index()].is_some(), outcome.as_attack().is_some());
        assert!(
            !is_proved[goal] || !(is_violated || is_attacked),
            "{goal:?} is proved and false, with seed {seed} in\n{text}"
        );
        let is_reached = observations.reached_counts[goal.index()] > 0;
        let flags = [is_proved[goal] && is_reached, is_violated, is_violated && is_attacked];
        counts = std::array::from_fn(|index| counts[index] + usize::from(flags[index]));
    }
    counts
}

#[test]
fn no_random_schedule_violates_a_proved_goal() {
    let round_count: usize = std::env::var("STATE_ROUNDS").map_or(150, |count| count.parse().expect("a number"));
    let counts: Vec<_> = (0..round_count as u64).into_par_iter().map(test_random_program).collect();
    let [proved, violated, attacked] = [0, 1, 2].map(|index| counts.iter().map(|it| it[index]).sum::<usize>());
    let summary = format!("{proved} goals are proved, {violated} violated, and {attacked} of those attacked");
    println!("{summary}");
    assert!(proved > round_count / 2 && violated > round_count / 2 && 3 * attacked > 2 * violated, "{summary}");
}

/// The attacks on these need a race, a replay, several passes of a loop or a change of the time.
#[test]
fn the_random_attacker_breaks_most_flawed_cases_and_no_safe_one() {
    let (mut flawed_count, mut unbroken) = (0, vec![]);
    for file in ["state", "arithmetic"].into_iter().flat_map(corpus::list_group) {
        let check = file.load_check();
        let Some(protocol) = check.protocol() else { continue };
        let violations = attacker::run_executions(protocol, EXECUTIONS_PER_CASE, &mut Rng::with_seed(0)).violations;
        let (is_broken, is_flawed) =
            (violations.iter().any(Option::is_some), file.get_expected_verdict() == Some("attack"));
        assert!(is_flawed || !is_broken, "the attacker violates a goal of {}", file.name);
        flawed_count += usize::from(is_flawed);
        unbroken.extend((is_flawed && !is_broken).then_some(file.name));
    }
    println!("of {flawed_count} flawed cases, these are not broken: {unbroken:?}");
    assert!(flawed_count > 15 && 4 * unbroken.len() < flawed_count, "{unbroken:?}");
}

/// The induction conjectures a secret at the last test before the write, where the sum is not bound yet.
#[test]
fn a_conjecture_at_an_earlier_step_binds_no_later_variable() {
    let protocol = corpus::expect_valid(
        "public salt : Public; fun shared (x : Host, y : Host) : SharedKey(x, y); cell count (owner) = salt;
         server Responder (b : Host) at b is (socket : Socket) {
           input socket is (a : Host, { first : Any, second : Any }shared(a, b));
           atomic { count(b) = count(b) + 1; }
           end (a says first to b); }",
    );
    assert!(proofs::prove_with_solver(&protocol).is_complete());
}
