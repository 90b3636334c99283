//! Finds an inductive set of lemmas for one goal, as Houdini does (Flanagan and Leino, FME 2001).
//!
//! Every candidate is assumed while the others are tried. One that cannot be refuted is withdrawn, and the refutations
//! that used it are tried again. An attempt that unrolls a loop adds candidates.

use std::borrow::Cow;
use std::collections::VecDeque;

use cryptyc_ir::{Clause, GoalId, Premise};
use cryptyc_kernel::certificate::Inference;
use rustc_hash::FxHashSet;

use super::lemmas::{LemmaStore, Status};
use super::select::Heuristic;
use super::tree::{Attempt, Injectivity, Refutation, Root, TreeBuilder};
use super::{Context, Effort, Prover, StopReason, Strategy};
use crate::Driver;
use crate::graph::Invariants;
use crate::invariants::conjecture_invariants;
use crate::limits::MAX_UNROLLINGS;
use crate::system::System;

/// The most conjectures for one goal and strategy.
const MAX_CONJECTURES: usize = 120;

/// In the order in which they are tried: a heuristic, a limit on unrolling, and whether to stop at it early.
const PORTFOLIO: [(Heuristic, u32, bool); 6] = [
    (Heuristic::FewestCases, 1, true),
    (Heuristic::Lookahead, 1, false),
    (Heuristic::FewestCases, 1, false),
    (Heuristic::ChainsFirst, 1, false),
    (Heuristic::BreadthFirst, 2, false),
    (Heuristic::FewestCases, MAX_UNROLLINGS - 1, true),
];

/// A clause to refute: that of the goal, or an entry of the `LemmaStore`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Task {
    Goal,
    Lemma(usize),
}

struct Induction {
    /// With the index of its clause. `None` if only lemmas are to be proved, and no further ones conjectured.
    goal: Option<(GoalId, usize)>,
    /// The entry of the goal's own clause, if it can be assumed.
    own_entry: Option<usize>,
    queue: VecDeque<Task>,
    refutations: Vec<(Task, Refutation)>,
    /// The entries that have been made hypotheses.
    conjectures: Vec<usize>,
}

impl Refutation {
    fn uses(&self, lemma: usize) -> bool {
        self.nodes.iter().any(|node| matches!(node.inference, Inference::Lemma { proof, .. } if proof == lemma))
    }
}

impl Prover<'_> {
    /// Returns the refutation of the goal's clause, or `None` if it has been added to the certificate with its lemmas.
    pub(super) fn prove_by_induction(
        &mut self,
        goal: GoalId,
        clause: usize,
        injectivity: Injectivity,
        effort: Effort,
        context: &mut Context,
    ) -> Result<Option<Refutation>, StopReason> {
        let (strategy_count, fuel_divisor) = if effort == Effort::Full { (PORTFOLIO.len(), 1) } else { (1, 64) };
        if injectivity == Injectivity::Consumer && effort == Effort::Full && self.system.graph.has_state {
            let strategy =
                Strategy { stops_early: false, fuel_divisor: 1, ..Strategy::first(Injectivity::StateConsumer) };
            if let Ok(refutation) = self.attempt_goal(goal, clause, strategy, context) {
                return Ok(Some(refutation));
            }
        }
        let mut first_reason = None;
        let root_first = self.protocol.goals[goal].is_external.then_some((Heuristic::RootFirst, 1, true));
        for (heuristic, max_unrollings, stops_early) in
            root_first.into_iter().chain(PORTFOLIO.into_iter().take(strategy_count))
        {
            let strategy = Strategy {
                heuristic,
                injectivity,
                max_unrollings,
                has_origins: true,
                ignores_attacker: false,
                stops_early,
                fuel_divisor,
            };
            match self.run_induction((goal, clause), strategy, context) {
                Err(reason @ (StopReason::UnrollingLimit(_) | StopReason::OutOfFuel)) => {
                    first_reason = first_reason.or(Some(reason))
                }
                result => return result,
            }
        }
        Err(first_reason.unwrap_or(StopReason::OutOfFuel))
    }

    fn run_induction(
        &mut self,
        goal: (GoalId, usize),
        strategy: Strategy,
        context: &mut Context,
    ) -> Result<Option<Refutation>, StopReason> {
        let protocol = self.protocol;
        let own_entry = LemmaStore::is_assumable(protocol, goal.0)
            .then(|| self.lemmas.find_or_add(Cow::Borrowed(&protocol.goals[goal.0].clauses[goal.1]), Some(goal)));
        own_entry.into_iter().for_each(|entry| self.lemmas.entries[entry].status = Status::Hypothesis);
        let induction = Induction {
            goal: Some(goal),
            own_entry,
            queue: [Task::Goal].into(),
            refutations: vec![],
            conjectures: vec![],
        };
        self.complete_induction(induction, strategy, context)
    }

    /// Proves those invariants of the protocol's integers and records that are inductive, unless that has been tried.
    pub(super) fn prove_invariants(&mut self, context: &mut Context) {
        if !self.system.graph.has_state || self.invariants.is_some() {
            return;
        }
        let strategy = Strategy {
            stops_early: false,
            ignores_attacker: true,
            fuel_divisor: 1,
            ..Strategy::first(Injectivity::Witness)
        };
        self.prove_inductive_subset(conjecture_invariants(self.protocol), &[], strategy, context);
    }

    /// In a protocol with exclusive-or, proves of which variables no run leaks the value, unless that has been tried.
    /// Any term may be the operand that such a variable holds, so each deduction would otherwise follow all of them.
    /// Those of `goals` that keep an operand secret join the induction, since two operands can share a mask.
    pub(super) fn prove_confinement(&mut self, goals: &[GoalId], context: &mut Context) {
        if self.flow.operands.is_empty() || std::mem::replace(&mut self.has_tried_confinement, true) {
            return;
        }
        let (protocol, flow) = (self.protocol, self.flow);
        let binders = protocol.steps.iter_enumerated().flat_map(|(id, step)| {
            let is_carried = move |&&term: &&_| {
                protocol.roles[step.role].terms.is_variable(term)
                    && flow.find_carrier(step.role, term).is_some_and(|it| !flow.carriers[it].uses.is_empty())
            };
            step.action.get_binders().iter().filter(is_carried).map(move |&binder| (id, binder))
        });
        let clauses = binders.map(|(step, binder)| Clause {
            step,
            pattern: None,
            premises: vec![Premise::Leaks(binder)],
            includes_leak: false,
        });
        let operands: FxHashSet<_> = flow.operands.iter().map(|it| (protocol.steps[it.step].role, it.term)).collect();
        let is_about_operand = |&goal: &GoalId| {
            let (role, clauses) = (protocol.steps[protocol.goals[goal].step].role, &protocol.goals[goal].clauses);
            let mut premises = clauses.iter().flat_map(|clause| &clause.premises);
            premises.any(|it| matches!(*it, Premise::Known(term) if operands.contains(&(role, term))))
                && LemmaStore::is_assumable(protocol, goal)
        };
        let goals: Vec<_> = goals.iter().copied().filter(is_about_operand).collect();
        self.prove_inductive_subset(clauses.collect(), &goals, Strategy::first(Injectivity::Witness), context);
    }

    fn prove_inductive_subset(
        &mut self,
        clauses: Vec<Clause>,
        goals: &[GoalId],
        strategy: Strategy,
        context: &mut Context,
    ) {
        let mut induction =
            Induction { goal: None, own_entry: None, queue: VecDeque::new(), refutations: vec![], conjectures: vec![] };
        let protocol = self.protocol;
        let mut candidates: Vec<_> =
            clauses.into_iter().filter(|it| protocol.is_valid_clause(it)).map(|it| (Cow::Owned(it), None)).collect();
        for &goal in goals {
            let open = protocol.goals[goal].clauses.iter().enumerate().filter(|it| !self.lemmas.is_refuted(goal, it.0));
            candidates.extend(open.map(|(index, clause)| (Cow::Borrowed(clause), Some((goal, index)))));
        }
        for (clause, goal) in candidates {
            let entry = self.lemmas.find_or_add(clause, goal);
            if std::mem::replace(&mut self.lemmas.entries[entry].status, Status::Hypothesis) == Status::Withdrawn {
                induction.queue.push_back(Task::Lemma(entry));
            }
        }
        _ = self.complete_induction(induction, strategy, context);
        self.invariants = Some(self.list_proved_bounds());
    }

    /// What `get_invariants` returns, for a caller that proves no goal.
    pub(crate) fn compute_invariants(mut self, driver: Option<&dyn Driver>) -> Invariants {
        self.prove_invariants(&mut Context { external: &mut |_, _| false, driver });
        self.invariants.unwrap_or_default()
    }

    fn list_proved_bounds(&self) -> Invariants {
        let mut invariants = Invariants::default();
        for lemma in self.lemmas.entries.iter().filter(|lemma| matches!(lemma.status, Status::Established(_))) {
            if let ([Premise::Linear(sum)], None) = (&lemma.clause.premises[..], &lemma.clause.pattern)
                && sum.get_monomials().len() == 1
            {
                invariants.entry(lemma.clause.step).or_default().push(sum.complement());
            }
        }
        invariants
    }

    fn complete_induction(
        &mut self,
        mut induction: Induction,
        strategy: Strategy,
        context: &mut Context,
    ) -> Result<Option<Refutation>, StopReason> {
        let (protocol, own_entry) = (self.protocol, induction.own_entry);
        let (mut fuel_floor, mut failure) = (self.remaining_fuel.saturating_sub(strategy.get_fuel(protocol)), None);
        while let Some(task) = induction.queue.pop_front() {
            let fuel = if self.is_cancelled { 0 } else { self.remaining_fuel.saturating_sub(fuel_floor) };
            let fuel_before = self.remaining_fuel;
            let (attempt, conjectures) = self.attempt_task(&induction, task, strategy, fuel, context);
            // There is an invariant for each branch, so only their failures count against the fuel of one attempt.
            if induction.goal.is_none() && attempt.is_ok() {
                fuel_floor = fuel_floor.saturating_sub(fuel_before - self.remaining_fuel);
            }
            match attempt {
                Ok(refutation) => induction.refutations.push((task, refutation)),
                Err(_) if self.add_conjectures(&mut induction, conjectures) => induction.queue.push_back(task),
                Err(reason) => {
                    failure = failure.or((task == Task::Goal).then_some(reason));
                    self.withdraw(&mut induction, task, reason);
                }
            }
        }
        let (mut group, mut result) = (vec![], None);
        for (task, refutation) in induction.refutations {
            match (task, own_entry) {
                (Task::Lemma(entry), _) | (Task::Goal, Some(entry)) => group.push((entry, refutation)),
                (Task::Goal, None) => result = Some(refutation),
            }
        }
        self.lemmas.establish_group(group, &mut self.certificate);
        failure.map_or(Ok(result), Err)
    }

    /// Returns the attempt, and the lemmas that would close its open case.
    fn attempt_task(
        &mut self,
        induction: &Induction,
        task: Task,
        strategy: Strategy,
        fuel: u64,
        context: &mut Context,
    ) -> (Attempt, Vec<Clause>) {
        let mut system = System::new(self.protocol, self.flow, true);
        let (root, strategy, fuel) = match task {
            Task::Goal => {
                let (id, clause) = induction.goal.expect("only an induction with a goal has that task");
                let goal = &self.protocol.goals[id];
                let pool = goal.agreement.as_ref().map_or(&[][..], |agreement| &self.pools[&agreement.pool]);
                (Root { clause: &goal.clauses[clause], goal: Some(id), pool }, strategy, fuel / 2)
            }
            Task::Lemma(entry) => {
                let strategy = Strategy {
                    injectivity: Injectivity::Witness,
                    fuel_divisor: if induction.goal.is_some() { 16 } else { 4 },
                    ..strategy
                };
                (
                    Root { clause: &self.lemmas.entries[entry].clause, goal: None, pool: &[] },
                    strategy,
                    fuel.min(strategy.get_fuel(self.protocol)),
                )
            }
        };
        let mut builder = TreeBuilder::new(&mut system, &self.lemmas, root, strategy);
        let attempt = builder.refute(fuel, context);
        let is_unrolling = matches!(attempt, Err(StopReason::UnrollingLimit(_) | StopReason::OutOfFuel)) && fuel > 0;
        let conjectures = if is_unrolling && induction.goal.is_some() { builder.conjecture_lemmas() } else { vec![] };
        let consumed_fuel = system.get_consumed_fuel() + 500;
        (self.account_for(consumed_fuel, attempt), conjectures)
    }

    /// Makes a hypothesis of each of `clauses` that has not been one in this induction. Returns whether there was any.
    fn add_conjectures(&mut self, induction: &mut Induction, clauses: Vec<Clause>) -> bool {
        let count = induction.conjectures.len();
        for clause in clauses.into_iter().filter(|clause| self.protocol.is_valid_clause(clause)) {
            let entry = self.lemmas.find_or_add(Cow::Owned(clause), None);
            if self.lemmas.entries[entry].status == Status::Withdrawn
                && !induction.conjectures.contains(&entry)
                && induction.conjectures.len() < MAX_CONJECTURES
            {
                self.lemmas.entries[entry].status = Status::Hypothesis;
                induction.conjectures.push(entry);
            }
        }
        // The new conjectures are tried first, so that a false one is withdrawn before much rests on it.
        induction.conjectures[count..].iter().rev().for_each(|&entry| induction.queue.push_front(Task::Lemma(entry)));
        induction.conjectures.len() > count
    }

    fn withdraw(&mut self, induction: &mut Induction, task: Task, reason: StopReason) {
        let Some(entry) = (if let Task::Lemma(entry) = task { Some(entry) } else { induction.own_entry }) else {
            return;
        };
        self.lemmas.entries[entry].status =
            if reason == StopReason::Satisfiable { Status::False } else { Status::Withdrawn };
        let dependents = induction.refutations.extract_if(.., |(_, refutation)| refutation.uses(entry));
        induction.queue.extend(dependents.map(|(task, _)| task));
    }
}
