//! The kernel against an adversary: no certificate proves a goal that has an attack.

use cryptyc_core::lower::{Lowered, lower_protocol};
use cryptyc_ir::{Clause, GoalId, Premise, Sort, StepId, TermId};
use cryptyc_kernel::Checker;
use cryptyc_kernel::certificate::{
    Certificate, Choice, Inference, Node, PathSegment, Proof, StateRule, StepInstance, Subject, Timepoint, Value,
    XorRule,
};
use cryptyc_solver::proof::{Effort, Prover};
use cryptyc_tests::corpus;
use cryptyc_tests::mutate::mutate;
use cryptyc_tests::proofs::list_attacked_goals;
use cryptyc_tests::script::Script;
use fastrand::Rng;

struct Sample {
    lowered: Lowered,
    certificate: Certificate,
    attacked: Vec<GoalId>,
}

impl Sample {
    fn new(script: &Script) -> Option<Self> {
        let model = corpus::load_protocol(&script.to_string()).ok()?;
        let (lowered, goals) =
            (lower_protocol(&model).ok()?, (0..model.goals.len()).map(GoalId::new).collect::<Vec<_>>());
        let mut prover = Prover::new(&lowered.protocol, &lowered.flow);
        prover.prove(&goals, Effort::Induction, &mut |_, _| false, None);
        let open: Vec<_> = goals.into_iter().filter(|&goal| !prover.has_proof(goal)).collect();
        let attacked = list_attacked_goals(&lowered, open, 100_000);
        let certificate = prover.into_certificate();
        Some(Self { lowered, certificate, attacked })
    }

    /// Returns the number of rejected groups.
    #[track_caller]
    fn assert_sound(&self, certificate: &Certificate) -> usize {
        let checker = Checker::check(&self.lowered.protocol, &self.lowered.flow, certificate, &mut |_, _| true);
        let is_proved = checker.list_proved_goals();
        assert!(self.attacked.iter().all(|&goal| !is_proved[goal]), "{certificate:#?}");
        checker.get_rejections().len()
    }
}

fn list_samples() -> impl Iterator<Item = (Script, Sample)> {
    corpus::list_valid_protocols()
        .into_iter()
        .map(|file| file.to_script())
        .filter_map(|script| Sample::new(&script).map(|sample| (script, sample)))
}

/// A small index, and now and then one that is out of range for every table.
fn pick_index(rng: &mut Rng, limit: usize) -> usize {
    if rng.u8(..30) == 0 { 1 << 30 } else { rng.usize(..limit.max(1)) }
}

fn generate_inference(rng: &mut Rng, sample: &Sample) -> Inference {
    let step_count = sample.lowered.protocol.steps.len();
    let [value, other] =
        [(); 2].map(|()| Value { frame: pick_index(rng, 4) as u32, term: TermId::new(pick_index(rng, 25)) });
    let [event, other_event] =
        [value, other].map(|it| StepInstance { frame: it.frame, step: StepId::new(pick_index(rng, step_count)) });
    match rng.u8(..23) {
        0 => Inference::Source(value),
        1 => Inference::Origin(event, value),
        2 => Inference::Follow(pick_index(rng, 4)),
        3 => Inference::Commute(value, other),
        4 => Inference::Join(event),
        5 => Inference::Unique(value),
        6 => Inference::Mismatch(event),
        7 => Inference::Lemma {
            proof: pick_index(rng, sample.certificate.proofs.len() + 1),
            frame: value.frame,
            store: rng.bool().then_some(other_event),
        },
        8 => Inference::Consumer,
        9 => Inference::Cycle(
            [Timepoint::Step(event), Timepoint::Knowledge(value), Timepoint::Violation, Timepoint::Leak]
                [rng.usize(..4)],
        ),
        10 => Inference::Event(event),
        11 => {
            let segments =
                [PathSegment::Term(other.term), PathSegment::Argument(pick_index(rng, 4).into(), pick_index(rng, 2))];
            Inference::Witness { event, path: segments[..rng.usize(..3)].to_vec() }
        }
        12 => Inference::Known,
        13 => Inference::Underivable,
        14 => Inference::EventSource(pick_index(rng, 3)),
        15 if rng.bool() => Inference::Executed,
        15 => Inference::Subterm,
        16 | 17 => Inference::State(
            [
                StateRule::Writer(event),
                StateRule::Overwrite(event, other_event),
                StateRule::Consumed(event, other_event),
                StateRule::Absent(event, other_event),
                StateRule::Interleave(event, other_event),
                StateRule::Compare(value, other),
            ][rng.usize(..6)],
        ),
        19.. => {
            let sum = (value, [Timepoint::Violation, Timepoint::Step(event)][rng.usize(..2)]);
            let rules = [
                XorRule::Equate(value, other),
                XorRule::Cancel(vec![[value, other][..rng.usize(..3)].to_vec(); rng.usize(..3)]),
                XorRule::Generator { sum, summand: value, others: Vec::from_iter(rng.bool().then_some(other)) },
                XorRule::Transfer(pick_index(rng, 2)),
                XorRule::LastTransfer(pick_index(rng, 2)),
                XorRule::Add { sums: vec![sum; rng.usize(..3)], latest_count: pick_index(rng, 3) },
                XorRule::Repeated(value),
            ];
            Inference::Xor(Box::new(rules[rng.usize(..rules.len())].clone()))
        }
        _ => Inference::External,
    }
}

fn mutate_certificate(certificate: &mut Certificate, sample: &Sample, rng: &mut Rng) {
    let (proof_count, protocol) = (certificate.proofs.len(), &sample.lowered.protocol);
    let donor = certificate.proofs[rng.usize(..proof_count)].clone();
    let proof = &mut certificate.proofs[rng.usize(..proof_count)];
    let (index, node_count) = (rng.usize(..proof.nodes.len().max(1)), proof.nodes.len());
    match (rng.u8(..9), proof.nodes.get_mut(index)) {
        (0, _) => {
            proof.subject = Subject::Goal(sample.attacked[rng.usize(..sample.attacked.len())], pick_index(rng, 1))
        }
        (1, _) => {
            // A lemma that says more than the goal, for later proofs to use.
            let mut clause = protocol.goals[sample.attacked[0]].clauses[0].clone();
            clause.premises.retain(|_| rng.bool());
            clause
                .premises
                .extend(rng.bool().then(|| Premise::HasSort(TermId::new(pick_index(rng, 10)), !Sort::TUPLE)));
            proof.subject = Subject::Lemma(Clause {
                step: if rng.bool() { clause.step } else { StepId::new(pick_index(rng, protocol.steps.len())) },
                ..clause
            });
        }
        (2, _) => certificate.proofs.iter_mut().for_each(|proof| proof.group_end = proof_count),
        (3, _) => proof.nodes = donor.nodes,
        (4, Some(node)) => node.inference = generate_inference(rng, sample),
        (5, Some(node)) => node.subtree_end = pick_index(rng, node_count + 1),
        (6, Some(node)) => {
            node.case = donor.nodes.get(rng.usize(..=donor.nodes.len())).map_or(Choice::Only, |other| other.case)
        }
        (7, Some(node)) => {
            node.inference = donor.nodes.last().map_or(Inference::Underivable, |other| other.inference.clone())
        }
        _ => proof.nodes.truncate(index),
    }
}

#[test]
fn every_certificate_of_the_solver_is_accepted() {
    list_samples().for_each(|(script, sample)| assert_eq!(sample.assert_sound(&sample.certificate), 0, "{script}"));
}

#[test]
fn no_proof_of_another_goal_proves_an_attacked_one() {
    let mut attempt_count = 0;
    for (_, sample) in list_samples() {
        for (&goal, donor) in
            sample.attacked.iter().flat_map(|goal| sample.certificate.proofs.iter().map(move |donor| (goal, donor)))
        {
            let mut certificate = sample.certificate.clone();
            certificate.proofs.push(Proof {
                subject: Subject::Goal(goal, 0),
                group_end: 0,
                nodes: donor.nodes.clone(),
            });
            sample.assert_sound(&certificate);
            attempt_count += 1;
        }
    }
    assert!(attempt_count > 500, "{attempt_count}");
}

#[test]
fn no_single_inference_proves_an_attacked_goal_from_itself() {
    let rng = &mut Rng::with_seed(1);
    for (_, sample) in list_samples() {
        for &goal in &sample.attacked {
            let circular = Inference::Lemma { proof: 0, frame: 0, store: None };
            for inference in [circular].into_iter().chain((0..40).map(|_| generate_inference(rng, &sample))) {
                let nodes = vec![Node { case: Choice::Only, inference, subtree_end: 1 }];
                sample.assert_sound(&Certificate {
                    proofs: vec![Proof { subject: Subject::Goal(goal, 0), group_end: 1, nodes }],
                });
            }
        }
    }
}

/// The certificate of a safe protocol is the closest thing to a proof that its broken mutant has.
#[test]
fn no_mutated_certificate_proves_a_broken_mutant() {
    let (rng, mut broken_count, mut rejection_count) = (&mut Rng::with_seed(2), 0, 0);
    for (script, original) in list_samples().filter(|(_, sample)| !sample.certificate.proofs.is_empty()) {
        let mutants = (0..3).map(|_| {
            let mut mutant = script.clone();
            mutate(&mut mutant, rng);
            mutant
        });
        for mutant in
            mutants.collect::<Vec<_>>().iter().filter_map(Sample::new).filter(|mutant| !mutant.attacked.is_empty())
        {
            broken_count += 1;
            mutant.assert_sound(&original.certificate);
            for _ in 0..60 {
                let mut certificate = original.certificate.clone();
                (0..rng.usize(1..4)).for_each(|_| mutate_certificate(&mut certificate, &mutant, rng));
                rejection_count += mutant.assert_sound(&certificate);
            }
        }
    }
    assert!(broken_count > 100 && rejection_count > 5_000, "{broken_count} mutants, {rejection_count} rejections");
}
