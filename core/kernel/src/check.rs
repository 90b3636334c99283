//! Checks a certificate: each proof's tree against the rules, and then each goal against the accepted proofs.

use std::ops::ControlFlow;

use cryptyc_ir::{Agreement, Case, Clause, GoalId, ValidProtocol};
use oxc_index::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::certificate::{Certificate, Choice, Inference, Node, Subject};
use crate::events::Absence;
use crate::flow::Flow;
use crate::injectivity::Witness;
use crate::lemma::list_lemma_cases;
use crate::rules::{Cases, require};
use crate::system::{Checkpoint, System};
use crate::unify::Halt;

/// Decides whether the type checker's formula for a goal holds in every execution of a case. It is trusted.
pub type ExternalChecker<'a> = dyn FnMut(GoalId, &Case) -> bool + 'a;

/// Is shown each node of a tree, by its index and its depth, with the system to which its inference applies.
pub type Visitor<'v> = dyn FnMut(usize, usize, &System) -> ControlFlow<()> + 'v;

/// A proof that the kernel does not accept, which is a fault of the solver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rejection {
    pub proof: usize,
    /// The node whose inference does not apply, or that has no child for one of its cases.
    pub node: usize,
}

/// What one accepted proof relies on, beyond the proofs before it.
#[derive(Clone, Default)]
struct Usage<'a> {
    witnesses: Vec<Witness<'a>>,
    has_consumer: bool,
}

pub struct Checker<'a> {
    system: System<'a>,
    empty: Checkpoint,
    certificate: &'a Certificate,
    /// Each agreement goal with its pool, sorted.
    pools: Vec<(u32, GoalId)>,
    /// An entry for each proof that has been checked, which is `None` if its group is rejected.
    accepted: Vec<Option<Usage<'a>>>,
    rejections: Vec<Rejection>,
    /// For each ancestor of the current case: its node, its system, and its cases that remain, in reverse.
    stack: Vec<(usize, Checkpoint, Cases)>,
}

impl<'a> Checker<'a> {
    fn new(protocol: &'a ValidProtocol, flow: &'a Flow, certificate: &'a Certificate) -> Self {
        let goals = protocol.goals.iter_enumerated();
        let mut pools: Vec<_> =
            goals.filter_map(|(id, goal)| Some((goal.agreement.as_ref()?.pool.raw(), id))).collect();
        pools.sort_unstable();
        let system = System::new(protocol, flow);
        let (accepted, stack) = (Vec::with_capacity(certificate.proofs.len()), Vec::with_capacity(16));
        Self { empty: system.save(), system, certificate, pools, accepted, rejections: vec![], stack }
    }

    /// Checks every proof of `certificate`. `flow` must be that of `protocol`.
    pub fn check(
        protocol: &'a ValidProtocol,
        flow: &'a Flow,
        certificate: &'a Certificate,
        external: &mut ExternalChecker,
    ) -> Self {
        let mut checker = Self::new(protocol, flow, certificate);
        while let Some(first) = certificate.proofs.get(checker.accepted.len()) {
            let start = checker.accepted.len();
            let group = start..first.group_end.clamp(start + 1, certificate.proofs.len());
            let usages = group.clone().map(|proof| {
                let usage =
                    checker.check_proof(proof, group.clone(), external, &mut |_, _, _| ControlFlow::Continue(()));
                usage.map_err(|node| Rejection { proof, node })
            });
            match usages.collect::<Result<SmallVec<_, 1>, _>>() {
                Ok(usages) => checker.accepted.extend(usages.into_iter().map(Some)),
                Err(rejection) => {
                    checker.accepted.resize(group.end, None);
                    checker.rejections.push(rejection);
                }
            }
        }
        checker
    }

    pub fn get_rejections(&self) -> &[Rejection] {
        &self.rejections
    }

    /// For each goal, whether no execution violates it.
    pub fn list_proved_goals(&self) -> IndexVec<GoalId, bool> {
        let protocol = self.system.protocol;
        let mut usages: FxHashMap<(GoalId, usize), SmallVec<&Usage, 1>> = FxHashMap::default();
        usages.reserve(self.accepted.len());
        for (proof, usage) in self.certificate.proofs.iter().zip(&self.accepted) {
            if let (&Subject::Goal(goal, clause), Some(usage)) = (&proof.subject, usage) {
                usages.entry((goal, clause)).or_default().push(usage);
            }
        }
        let find_usages = |goal: GoalId, is_suitable: fn(&Usage) -> bool| -> Option<SmallVec<&Usage, 1>> {
            let find = |clause| usages.get(&(goal, clause))?.iter().copied().find(|usage| is_suitable(usage));
            (0..protocol.goals[goal].clauses.len()).map(find).collect()
        };
        let mut is_proved = index_vec![false; protocol.goals.len()];
        for goal in protocol.goals.indices() {
            is_proved[goal] = find_usages(goal, |usage| usage.witnesses.is_empty()).is_some();
        }
        // Witnesses prove a whole pool or nothing, since a goal that has none may consume any event.
        for pool in self.pools.chunk_by(|left, right| left.0 == right.0) {
            let usages: Option<Vec<_>> =
                pool.iter().map(|&(_, goal)| find_usages(goal, |usage| !usage.has_consumer)).collect();
            let witnesses = usages.map(|usages| {
                usages.iter().flatten().flat_map(|usage| usage.witnesses.iter().copied()).collect::<Vec<_>>()
            });
            if witnesses.is_some_and(|mut witnesses| self.system.is_injective(&mut witnesses)) {
                pool.iter().for_each(|&(_, goal)| is_proved[goal] = true);
            }
        }
        is_proved
    }

    /// Shows `visitor` the nodes of the proof with index `proof`, in preorder, until it breaks. It decides nothing: the
    /// other proofs of `certificate` are assumed, and are not read.
    pub fn visit_proof(
        protocol: &'a ValidProtocol,
        flow: &'a Flow,
        certificate: &'a Certificate,
        proof: usize,
        visitor: &mut Visitor,
    ) {
        let (mut checker, count) = (Self::new(protocol, flow, certificate), certificate.proofs.len());
        checker.accepted.resize(count, Some(Usage::default()));
        if proof < count {
            _ = checker.check_proof(proof, count..count, &mut |_, _| true, visitor);
        }
    }

    /// The clause of `subject`, if it has a meaning, with the goal that it belongs to.
    fn find_clause(&self, subject: &'a Subject) -> Option<(&'a Clause, Option<GoalId>)> {
        let protocol = self.system.protocol;
        match *subject {
            Subject::Goal(goal, clause) => Some((protocol.goals.get(goal)?.clauses.get(clause)?, Some(goal))),
            Subject::Lemma(ref clause) => protocol.is_valid_clause(clause).then_some((clause, None)),
        }
    }

    /// On failure, returns the index of the offending node.
    fn check_proof(
        &mut self,
        proof: usize,
        group: Group,
        external: &mut ExternalChecker,
        visitor: &mut Visitor,
    ) -> Result<Usage<'a>, usize> {
        let (proof, protocol) = (&self.certificate.proofs[proof], self.system.protocol);
        let (clause, goal) = self.find_clause(&proof.subject).ok_or(0_usize)?;
        let agreement = goal.and_then(|goal| protocol.goals[goal].agreement.as_ref());
        let mut context = Context { goal, agreement, group, usage: Usage::default() };
        self.system.restore(self.empty);
        let mut next = match self.system.assume_violation(clause) {
            Ok(()) => Some((0, proof.nodes.len())),
            Err(Halt::Clash) => None,
            Err(Halt::Invalid) => return Err(0),
        };
        let before = self.system.find_early_end();
        self.system.absences.extend(agreement.map(|agreement| Absence::from_agreement(&agreement.label, true, before)));
        self.stack.clear();
        loop {
            if let Some((index, limit)) = next.take() {
                let node = proof
                    .nodes
                    .get(index)
                    .filter(|node| index < node.subtree_end && node.subtree_end <= limit)
                    .ok_or(index)?;
                visitor(index, self.stack.len(), &self.system).continue_value().ok_or(index)?;
                let mut cases = self.list_cases(&node.inference, &mut context, external).map_err(|_| index)?;
                cases.reverse();
                self.stack.push((index, self.system.save(), cases));
            }
            let Some((index, checkpoint, cases)) = self.stack.last_mut() else { return Ok(context.usage) };
            let (index, node) = (*index, &proof.nodes[*index]);
            let Some(case) = cases.pop() else {
                self.stack.pop();
                continue;
            };
            self.system.restore(*checkpoint);
            next = match self.assume_case(&node.inference, case, &context) {
                Ok(()) => Some((find_child(&proof.nodes, index, case).ok_or(index)?, node.subtree_end)),
                Err(Halt::Clash) => None,
                Err(Halt::Invalid) => return Err(index),
            };
        }
    }

    fn list_cases(
        &mut self,
        inference: &'a Inference,
        context: &mut Context<'a>,
        external: &mut ExternalChecker,
    ) -> Result<Cases, Halt> {
        let protocol = self.system.protocol;
        match (inference, context.goal, context.agreement) {
            (&Inference::Lemma { proof, .. }, ..) => {
                let subject = &self.certificate.proofs.get(proof).ok_or(Halt::Invalid)?.subject;
                Ok(list_lemma_cases(self.find_clause(subject).ok_or(Halt::Invalid)?.0))
            }
            (Inference::Consumer, Some(goal), Some(_)) => {
                context.usage.has_consumer = true;
                let list_clauses = |goal: GoalId| {
                    (0..protocol.goals[goal].clauses.len()).map(move |clause| Choice::Consumer(goal, clause))
                };
                let consumers = self.system.list_pool(goal, &self.pools).into_iter().flat_map(list_clauses);
                Ok([Choice::Only].into_iter().chain(consumers).collect())
            }
            (Inference::Witness { event, path }, _, Some(agreement)) => {
                context.usage.witnesses.push(self.system.check_witness(agreement, *event, path)?);
                Ok(Cases::new())
            }
            (Inference::External, Some(goal), _) => {
                let case =
                    self.system.export_case(&[]).filter(|_| protocol.goals[goal].is_external).ok_or(Halt::Invalid)?;
                require(external(goal, &case.0)).map(|()| Cases::new())
            }
            _ => self.system.list_cases(inference),
        }
    }

    fn assume_case(&mut self, inference: &Inference, case: Choice, context: &Context) -> Result<(), Halt> {
        match (inference, context.agreement) {
            (&Inference::Lemma { proof, frame, store }, _) => {
                let is_hypothesis = context.group.contains(&proof);
                require(is_hypothesis || self.accepted.get(proof).is_some_and(Option::is_some))?;
                let (clause, goal) = self.find_clause(&self.certificate.proofs[proof].subject).ok_or(Halt::Invalid)?;
                // The proof of such a goal assumes more than its clause says.
                let goal = goal.map(|goal| &self.system.protocol.goals[goal]);
                require(goal.is_none_or(|goal| goal.agreement.is_none() && !goal.is_external))?;
                self.system.assume_lemma(clause, (frame, store), is_hypothesis, case)
            }
            (Inference::Consumer, Some(agreement)) => self.system.assume_consumer(agreement, case),
            _ => self.system.assume_case(inference, case),
        }
    }
}

type Group = std::ops::Range<usize>;

/// The proof that is being checked.
struct Context<'a> {
    goal: Option<GoalId>,
    agreement: Option<&'a Agreement>,
    /// The proofs whose clauses are induction hypotheses.
    group: Group,
    usage: Usage<'a>,
}

fn find_child(nodes: &[Node], parent: usize, case: Choice) -> Option<usize> {
    let mut child = parent + 1;
    while child < nodes[parent].subtree_end && nodes[child].case != case {
        child = nodes[child].subtree_end.max(child + 1);
    }
    (child < nodes[parent].subtree_end).then_some(child)
}
