//! Builds the case tree that refutes one clause, depth first.

use cryptyc_ir::{Agreement, Clause, GoalId, Premise, Sort};
use cryptyc_kernel::certificate::{Choice, Frame, Inference, Node, StepInstance, Value};
use smallvec::SmallVec;

use super::lemmas::{Application, Instance, LemmaStore};
use super::select::{Heuristic, Selection, Steps};
use super::witness::{self, WitnessLeaf};
use super::{Context, StopReason, Strategy};
use crate::fault::Fault;
use crate::graph::{Decision, Vertex};
use crate::limits::POLL_INTERVAL;
use crate::system::{self, Absence, Conclusion, Step, System};

/// How an agreement goal is shown to be injective.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Injectivity {
    /// A matching event closes a case if it has a witness.
    Witness,
    /// The tree starts with the rule `Consumer`.
    Consumer,
    /// As `Consumer`, where the state alone must rule out an earlier goal with the same label.
    StateConsumer,
    /// As `Witness`, but only in a case that nothing else closes.
    LateWitness,
}

#[derive(Clone, Copy)]
pub(super) struct Root<'a, 'p> {
    pub clause: &'p Clause,
    pub goal: Option<GoalId>,
    /// The goals of its pool, if it is an agreement goal.
    pub pool: &'a [GoalId],
}

#[derive(Default)]
pub(super) struct Refutation {
    /// Each `Inference::Lemma` holds an index into the `LemmaStore`.
    pub nodes: Vec<Node>,
    /// The leaves whose `Inference::Witness` is still to be chosen.
    pub witness_leaves: Vec<WitnessLeaf>,
}

pub(super) type Attempt = Result<Refutation, StopReason>;

#[derive(Clone, Copy)]
enum Branch {
    Step(Step),
    /// A case of the rule `Consumer`: a goal with one of its clauses, or else that no event matches.
    Consumer(Option<(GoalId, usize)>),
}

/// A node whose cases are being refuted.
struct OpenNode {
    /// The nodes from here to the split are its single-case ancestors, and share its `subtree_end`.
    first_node: usize,
    checkpoint: system::Checkpoint,
    application_count: usize,
    first_branch: usize,
}

pub(super) struct TreeBuilder<'a, 'p> {
    pub system: &'a mut System<'p>,
    pub lemmas: &'a LemmaStore<'a>,
    pub root: Root<'a, 'p>,
    pub strategy: Strategy,
    /// The frame of the root's premises.
    pub premise_frame: Frame,
    /// Whether the current case excludes every event that matches the root's agreement, and not just repeatable ones.
    excludes_all_events: bool,
    /// The lemmas with a conclusion that have been applied on the way to the current case.
    pub applications: Vec<Application>,
    /// The lemmas with several conclusions whose other premises hold.
    pub disjunctions: Vec<(Application, Vec<(usize, Conclusion)>)>,
    /// The instances of lemmas whose other premises hold, with the version of the unifier for which that is so.
    pub instances: (Vec<Instance>, Option<u64>),
    refutation: Refutation,
}

impl<'a, 'p> TreeBuilder<'a, 'p> {
    pub fn new(system: &'a mut System<'p>, lemmas: &'a LemmaStore<'a>, root: Root<'a, 'p>, strategy: Strategy) -> Self {
        let (applications, instances, refutation) = Default::default();
        Self {
            system,
            lemmas,
            root,
            strategy,
            premise_frame: 0,
            excludes_all_events: false,
            applications,
            disjunctions: vec![],
            instances,
            refutation,
        }
    }

    fn get_agreement(&self) -> Option<&'p Agreement> {
        self.system.protocol.goals[self.root.goal?].agreement.as_ref()
    }

    pub fn get_root_step(&self) -> StepInstance {
        StepInstance { frame: 0, step: self.root.clause.step }
    }

    /// The absences of the system, and that of the events which match the root's agreement.
    pub fn list_absences(&self) -> SmallVec<Absence, 2> {
        let before = (!self.system.can_end_at(self.root.clause)).then(|| self.get_root_step());
        let agreement =
            self.get_agreement().map(|it| Absence::from_agreement(&it.label, !self.excludes_all_events, before));
        self.system.absences.iter().cloned().chain(agreement).collect()
    }

    /// On failure the system is left at the open case.
    pub fn refute(&mut self, fuel: u64, context: &mut Context) -> Attempt {
        self.system.clear();
        let start = self.system.get_consumed_fuel();
        let Some(frame) = self.system.assume_violation(self.root.clause) else { return self.finish() };
        self.premise_frame = frame;
        self.refutation.nodes.reserve(16);
        let (mut stack, mut branches): (Vec<OpenNode>, Vec<Branch>) = (Vec::with_capacity(8), Vec::with_capacity(16));
        let (mut next_case, mut next_poll) = (Some(Choice::Only), start);
        loop {
            if let Some(case) = next_case.take() {
                let consumed_fuel = self.system.get_consumed_fuel();
                if consumed_fuel - start >= fuel {
                    return Err(StopReason::OutOfFuel);
                }
                if consumed_fuel >= next_poll {
                    next_poll = consumed_fuel + POLL_INTERVAL;
                    context.driver.map_or(Ok(()), |driver| {
                        if driver.is_cancelled() { Err(StopReason::Cancelled) } else { Ok(()) }
                    })?;
                }
                let (first_node, first_branch) = (self.refutation.nodes.len(), branches.len());
                self.expand(stack.is_empty(), &mut branches, context)?;
                branches[first_branch..].reverse();
                let cases = [case].into_iter().chain(std::iter::repeat(Choice::Only));
                self.refutation.nodes.extend(
                    self.system.inferences.drain(..).zip(cases).map(|(inference, case)| Node {
                        case,
                        inference,
                        subtree_end: 0,
                    }),
                );
                stack.push(OpenNode {
                    first_node,
                    checkpoint: self.system.save(),
                    application_count: self.applications.len(),
                    first_branch,
                });
            }
            let Some(node) = stack.last() else { return self.finish() };
            let Some(branch) = (branches.len() > node.first_branch).then(|| branches.pop()).flatten() else {
                let end = self.refutation.nodes.len();
                self.refutation.nodes[node.first_node..]
                    .iter_mut()
                    .take_while(|node| node.subtree_end == 0)
                    .for_each(|node| node.subtree_end = end);
                stack.pop();
                continue;
            };
            if let Branch::Step(Step::Underivable(case)) = branch {
                let subtree_end = self.refutation.nodes.len() + 1;
                self.refutation.nodes.push(Node { case, inference: Inference::Underivable, subtree_end });
                continue;
            }
            self.system.restore(node.checkpoint);
            self.applications.truncate(node.application_count);
            next_case = self.apply(branch);
        }
    }

    /// The number of cases that remain open after `steps` and up to `depth` forced splits, or at least `limit`.
    pub fn count_open_cases(&mut self, steps: &[Step], depth: u32, limit: usize) -> usize {
        let (checkpoint, strategy, mut count) = (self.system.save(), self.strategy, 0);
        let lengths = (self.system.inferences.len(), self.refutation.witness_leaves.len(), self.applications.len());
        let disjunctions = std::mem::take(&mut self.disjunctions);
        self.strategy = Strategy { heuristic: Heuristic::Forced, has_origins: false, ..strategy };
        for &step in steps {
            if count < limit && self.system.apply(step).is_some() {
                count += match self.select_inference(None) {
                    Ok(steps) if depth > 0 || steps.is_empty() => {
                        self.count_open_cases(&steps, depth.saturating_sub(1), limit - count)
                    }
                    _ => 1,
                };
            }
            self.system.restore(checkpoint);
            self.system.inferences.truncate(lengths.0);
            self.refutation.witness_leaves.truncate(lengths.1);
            self.applications.truncate(lengths.2);
        }
        (self.strategy, self.disjunctions) = (strategy, disjunctions);
        count
    }

    fn finish(&mut self) -> Attempt {
        if self.system.graph.unifier.has_hit_depth_limit {
            Err(StopReason::DepthLimit)
        } else {
            Ok(std::mem::take(&mut self.refutation))
        }
    }

    /// Returns the case that `branch` is for the kernel, or `None` on a clash.
    fn apply(&mut self, branch: Branch) -> Option<Choice> {
        match branch {
            Branch::Step(step) => self.system.apply(step).map(|()| match step {
                Step::Move(next) => next.choice,
                Step::Decision(decision) => decision.into(),
                Step::Origin(.., choice)
                | Step::Underivable(choice)
                | Step::State(_, choice, _)
                | Step::Conclusion(choice, ..) => choice,
            }),
            Branch::Consumer(consumer) => {
                self.excludes_all_events = consumer.is_none();
                self.strategy.ignores_attacker =
                    self.strategy.injectivity == Injectivity::StateConsumer && consumer.is_some();
                let Some((goal, clause)) = consumer else { return Some(Choice::Only) };
                self.system.assume_consumer(self.get_agreement()?, None, goal, clause, self.get_root_step())?;
                Some(Choice::Consumer(goal, clause))
            }
        }
    }

    /// As `select_inference`, but for the rule `Consumer` at the root.
    fn expand(&mut self, is_root: bool, branches: &mut Vec<Branch>, context: &mut Context) -> Result<(), StopReason> {
        let protocol = self.system.protocol;
        self.system.graph.consume_fuel(20);
        if self.system.has_too_many_remainders() {
            return Err(StopReason::OutOfFuel);
        }
        if is_root && matches!(self.strategy.injectivity, Injectivity::Consumer | Injectivity::StateConsumer) {
            self.system.record(Inference::Consumer);
            let consumers = self
                .root
                .pool
                .iter()
                .flat_map(|&goal| (0..protocol.goals[goal].clauses.len()).map(move |clause| Some((goal, clause))));
            branches.extend(
                [None]
                    .into_iter()
                    .chain(consumers.filter(|_| !Fault::SkippedConsumer.is_planted()))
                    .map(Branch::Consumer),
            );
            return Ok(());
        }
        branches.extend(self.select_inference(Some(context))?.into_iter().map(Branch::Step));
        Ok(())
    }

    /// Records the inferences for the current case, and returns the cases of the last one.
    fn select_inference(&mut self, context: Option<&mut Context>) -> Result<Steps, StopReason> {
        let mut decisions = SmallVec::<Decision, 2>::new();
        let Some(commutation) = self.system.normalize(&mut decisions) else { return Ok(Steps::new()) };
        if let Some(inference) = commutation {
            self.system.record(inference);
            return Ok(decisions.into_iter().map(Step::Decision).collect());
        }
        let Some(matching_events) = self.check_events() else { return Ok(Steps::new()) };
        if (self.strategy.injectivity == Injectivity::Witness && self.close_by_witness(&matching_events))
            || self.simplify().is_none()
        {
            return Ok(Steps::new());
        }
        let selection = self.select_forbidden().or_else(|| {
            self.is_refuted_externally(context?).then(|| Selection::Split(Inference::External, Steps::new()))
        });
        match selection.unwrap_or_else(|| self.select_constraint()) {
            Selection::Split(inference, steps) => {
                if let Inference::Lemma { proof: lemma, frame, store } = inference {
                    self.applications.push(Application { lemma, frame, store });
                }
                self.system.record(inference);
                Ok(steps)
            }
            _ if self.strategy.injectivity == Injectivity::LateWitness && self.close_by_witness(&matching_events) => {
                Ok(Steps::new())
            }
            Selection::Solved if !matching_events.is_empty() => Err(StopReason::NotInjective),
            Selection::Solved => Err(StopReason::Satisfiable),
            Selection::Frozen(step) => Err(StopReason::UnrollingLimit(step)),
        }
    }

    /// Returns `None` if an event closes the case, and otherwise those that match the root's agreement.
    fn check_events(&mut self) -> Option<SmallVec<StepInstance, 2>> {
        let mut matching = SmallVec::new();
        let Some(Agreement { label, .. }) = self.get_agreement() else { return Some(matching) };
        for (event, is_repeatable) in self.system.graph.list_events(label.name, (0, &label.arguments)) {
            let (root, graph) = (self.get_root_step(), &mut self.system.graph);
            let [end, vertex] = [root, event].map(Vertex::from_step);
            let may_follow =
                graph.protocol.precedes_in_transaction(root.step, event.step) && !graph.precedes(vertex, end);
            if !is_repeatable && !self.excludes_all_events && !Fault::RepeatableEvent.is_planted() {
                matching.extend((!may_follow).then_some(event));
            } else if !may_follow || !graph.reaches(end, vertex) {
                self.system.record(Inference::Event(event));
                (!self.system.can_end_at(self.root.clause)).then_some(())?;
                self.system.graph.add_edge(end, vertex);
                self.system.check_cycle()?;
            }
        }
        Some(matching)
    }

    /// Closes the case if one of `events` has a witness.
    fn close_by_witness(&mut self, events: &[StepInstance]) -> bool {
        let options = witness::list_witnesses(&mut self.system.graph, events);
        let is_closed = !options.is_empty();
        if is_closed {
            let node = self.refutation.nodes.len() + self.system.inferences.len();
            self.refutation.witness_leaves.push(WitnessLeaf { node, options });
            self.system.record(Inference::Witness { event: events[0], path: vec![] });
        }
        is_closed
    }

    /// Applies the lemmas and solves the trivial deductions. Returns `None` if that closes the case.
    fn simplify(&mut self) -> Option<()> {
        self.apply_step_lemmas()?;
        self.system.check_integers()?;
        self.check_subterms()?;
        self.system.solve_trivial_deductions()?;
        self.apply_knowledge_lemmas()?;
        for premise in &self.root.clause.premises {
            if let Premise::Unknown(term) = *premise
                && self.is_known(Value { frame: self.premise_frame, term })
            {
                self.system.record(Inference::Known);
                return None;
            }
            if let Premise::NotExecuted { name: term, step } = *premise
                && let Some(event) =
                    self.system.graph.find_generator_step(Value { frame: self.premise_frame, term }, step)
                && let root = self.get_root_step()
                && (self.system.graph.is_executed_before(event, root) || Fault::AssumedRelease.is_planted())
            {
                self.system.record(Inference::Executed);
                return None;
            }
        }
        Some(())
    }

    /// Returns `None` if the rule `Subterm` closes the case.
    fn check_subterms(&mut self) -> Option<()> {
        let (graph, frame) = (&mut self.system.graph, self.premise_frame);
        let mut excluded: Vec<_> = graph.subterms.iter().map(|&(part, _)| (part, part)).collect();
        for premise in &self.root.clause.premises {
            if let Premise::NotSubterm(part, whole) = *premise {
                excluded.push((Value { frame, term: part }, Value { frame, term: whole }));
            }
        }
        let is_closed = excluded.into_iter().any(|(part, whole)| graph.is_strict_subterm(part, whole));
        self.system.inferences.extend(is_closed.then_some(Inference::Subterm));
        (!is_closed).then_some(())
    }

    /// Whether each component of `value` is public or has a deduction.
    pub fn is_known(&mut self, value: Value) -> bool {
        let (deductions, unifier): (Vec<_>, _) =
            (self.system.iter_deductions().collect(), &mut self.system.graph.unifier);
        unifier.consume_fuel(deductions.len());
        unifier.list_components(value).into_iter().all(|component| {
            unifier.get_sort(component).is_subset_of(Sort::PUBLIC)
                || deductions.iter().any(|deduction| unifier.is_equal(deduction.value, component))
        })
    }

    fn is_refuted_externally(&mut self, context: &mut Context) -> bool {
        let Some(goal) = self.root.goal.filter(|&goal| self.system.protocol.goals[goal].is_external) else {
            return false;
        };
        self.system.graph.consume_fuel(50 * self.system.graph.events.len());
        self.system.export_case().is_some_and(|case| (context.external)(goal, &case))
    }
}
