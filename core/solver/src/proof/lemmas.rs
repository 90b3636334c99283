//! The clauses that an attempt may assume, and their application.

use std::borrow::Cow;

use cryptyc_ir::{
    ArgumentPattern, Clause, ClauseKind, EventScope, GoalId, Head, Linear, Premise, Sort, StepId, TermId, Terms,
    ValidProtocol,
};
use cryptyc_kernel::certificate::{Certificate, Frame, Inference, Proof, StepInstance, Subject, Value};
use oxc_index::IndexVec;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::tree::{Refutation, TreeBuilder};
use crate::fault::Fault;
use crate::graph::{Bindings, Vertex, find_binding};
use crate::system::{Conclusion, Constraint, Deduction, LEAK, Sum, VIOLATION};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    /// Refuted by the proof with this index in the certificate.
    Established(usize),
    /// Assumed for violations that come before the root's.
    Hypothesis,
    /// Not proved, and no longer assumed.
    Withdrawn,
    /// It has a satisfiable case.
    False,
}

pub(super) struct Lemma<'p> {
    pub clause: Cow<'p, Clause>,
    /// The goal and the index of its clause, unless it is a conjecture.
    pub goal: Option<(GoalId, usize)>,
    pub status: Status,
}

#[derive(Default)]
pub(super) struct LemmaStore<'p> {
    pub entries: Vec<Lemma<'p>>,
    by_step: IndexVec<StepId, SmallVec<usize, 2>>,
    refuted_goal_clauses: FxHashSet<(GoalId, usize)>,
}

/// A lemma with a `Known` or `Leaks` premise, and a run that satisfies its other premises.
#[derive(Clone, Copy)]
pub(super) struct Instance {
    lemma: usize,
    event: StepInstance,
    /// The term of `Known`, or the variable of `Leaks`.
    value: Value,
    /// The head of `value` for `Known`, and `None` for `Leaks`.
    head: Option<Head>,
}

/// The entry `lemma` at the run of `frame`, where `store` satisfies its `HasRecord`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Application {
    pub lemma: usize,
    pub frame: Frame,
    pub store: Option<StepInstance>,
}

impl From<Application> for Inference {
    fn from(Application { lemma, frame, store }: Application) -> Self {
        Self::Lemma { proof: lemma, frame, store }
    }
}

impl<'p> LemmaStore<'p> {
    pub fn is_refuted(&self, goal: GoalId, clause: usize) -> bool {
        self.refuted_goal_clauses.contains(&(goal, clause))
    }

    /// Returns the index of the entry for `clause`, which is added as `Withdrawn` if there is none.
    pub fn find_or_add(&mut self, clause: Cow<'p, Clause>, goal: Option<(GoalId, usize)>) -> usize {
        self.by_step.resize(self.by_step.len().max(clause.step.index() + 1), SmallVec::new());
        let indices = &mut self.by_step[clause.step];
        indices
            .iter()
            .copied()
            .find(|&index| self.entries[index].goal == goal && self.entries[index].clause == clause)
            .unwrap_or_else(|| {
                indices.push(self.entries.len());
                self.entries.push(Lemma { clause, goal, status: Status::Withdrawn });
                self.entries.len() - 1
            })
    }

    /// Whether the clauses of `goal` can be assumed once they are refuted.
    pub fn is_assumable(protocol: &ValidProtocol, goal: GoalId) -> bool {
        let goal = &protocol.goals[goal];
        goal.agreement.is_none() && !goal.is_external && !goal.clauses.iter().any(Clause::requires_event)
    }

    /// Appends a proof of a goal's clause that uses no hypothesis.
    pub fn establish_alone(
        &mut self,
        protocol: &'p ValidProtocol,
        subject: Subject,
        refutation: Refutation,
        certificate: &mut Certificate,
    ) {
        if let Subject::Goal(goal, clause) = subject {
            self.refuted_goal_clauses.insert((goal, clause));
            // An observer's run is never part of another goal's case.
            if Self::is_assumable(protocol, goal)
                && protocol.get_role(protocol.goals[goal].step).kind != cryptyc_ir::RoleKind::Observer
            {
                let index =
                    self.find_or_add(Cow::Borrowed(&protocol.goals[goal].clauses[clause]), Some((goal, clause)));
                self.entries[index].status = Status::Established(certificate.proofs.len());
            }
        }
        self.append_proof(subject, refutation, certificate.proofs.len() + 1, certificate);
    }

    /// Appends the proofs of hypotheses that use no other hypotheses, as one group.
    pub fn establish_group(&mut self, group: Vec<(usize, Refutation)>, certificate: &mut Certificate) {
        let (start, end) = (certificate.proofs.len(), certificate.proofs.len() + group.len());
        group
            .iter()
            .zip(start..)
            .for_each(|((lemma, _), proof)| self.entries[*lemma].status = Status::Established(proof));
        for (lemma, refutation) in group {
            let Lemma { clause, goal, .. } = &self.entries[lemma];
            let subject = goal.map_or_else(
                || Subject::Lemma(clause.clone().into_owned()),
                |(goal, clause)| Subject::Goal(goal, clause),
            );
            self.refuted_goal_clauses.extend(*goal);
            self.append_proof(subject, refutation, end, certificate);
        }
    }

    fn append_proof(
        &self,
        subject: Subject,
        Refutation { mut nodes, .. }: Refutation,
        group_end: usize,
        certificate: &mut Certificate,
    ) {
        for node in &mut nodes {
            if let Inference::Lemma { proof, .. } = &mut node.inference {
                let Status::Established(index) = self.entries[*proof].status else {
                    unreachable!("a proof is appended after its lemmas are established")
                };
                *proof = index;
            }
        }
        certificate.proofs.push(Proof { subject, group_end, nodes });
    }
}

impl TreeBuilder<'_, '_> {
    /// Applies each lemma about a step, and collects the instances of the others. Returns `None` if one closes the case.
    pub(super) fn apply_step_lemmas(&mut self) -> Option<()> {
        let (lemmas, version) = (self.lemmas, self.system.graph.unifier.get_version());
        if self.instances.1 == Some(version) {
            return Some(());
        }
        self.instances.0.clear();
        self.disjunctions.clear();
        self.system.secret_cells.clear();
        self.system.clear_derivabilities();
        for index in 0..if lemmas.entries.is_empty() { 0 } else { self.system.graph.events.len() } {
            let event = self.system.graph.events[index].0;
            for &lemma in lemmas.by_step.get(event.step).map_or(&[][..], |indices| indices) {
                if matches!(lemmas.entries[lemma].status, Status::Established(_) | Status::Hypothesis)
                    && self.system.graph.find_run(event.frame) == event.frame
                {
                    self.instantiate_lemma(lemma, event)?;
                }
            }
        }
        self.system.graph.consume_fuel(self.system.graph.events.len() / 2);
        self.instances.1 = Some(self.system.graph.unifier.get_version());
        Some(())
    }

    fn instantiate_lemma(&mut self, lemma: usize, event: StepInstance) -> Option<()> {
        let (clause, frame): (&Clause, _) = (&self.lemmas.entries[lemma].clause, event.frame);
        let Some(bindings) = self.match_premises(clause, event) else { return Some(()) };
        let get_record =
            |premise: &Premise| if let Premise::HasRecord(record) = *premise { Some(record) } else { None };
        let Some((record, pattern)) = clause.premises.iter().find_map(get_record).zip(clause.pattern.as_ref()) else {
            return self.apply_lemma(Application { lemma, frame, store: None }, &bindings);
        };
        for store in self.system.graph.list_executed_stores(pattern.terms.get_head(record)) {
            let (graph, mut bindings) = (&mut self.system.graph, bindings.clone());
            if graph.unifier.match_pattern((&pattern.terms, record), graph.get_record(store), &|_| None, &mut bindings)
                && graph.unifier.iter_sort_conflicts(&pattern.terms, &bindings).next().is_none()
                && graph.precedes(Vertex::from_step(store), Vertex::from_step(event))
            {
                self.apply_lemma(Application { lemma, frame, store: Some(store) }, &bindings)?;
            }
        }
        Some(())
    }

    /// Applies a lemma whose pattern has `bindings`, or keeps it for later if it is about knowledge or has several cases.
    fn apply_lemma(&mut self, application: Application, bindings: &Bindings) -> Option<()> {
        if self.applications.contains(&application) {
            return Some(());
        }
        let (Application { lemma, frame, .. }, lemmas) = (application, self.lemmas);
        let (clause, event): (&Clause, _) =
            (&lemmas.entries[lemma].clause, StepInstance { frame, step: lemmas.entries[lemma].clause.step });
        let evaluate =
            |term| if clause.pattern.is_some() { find_binding(bindings, term) } else { Some(Value { frame, term }) };
        let mut conclusions = vec![];
        for (index, premise) in clause.premises.iter().enumerate() {
            match *premise {
                Premise::Known(term) => {
                    let Some(value) = evaluate(term).map(|value| self.system.graph.unifier.resolve(value)) else {
                        return Some(());
                    };
                    self.system.secret_cells.insert(self.system.graph.unifier.get_cell_index(value), ());
                    let head = Some(self.system.graph.unifier.get_head(value));
                    self.instances.0.push(Instance { lemma, event, value, head });
                    return Some(());
                }
                Premise::Leaks(term) => {
                    self.instances.0.push(Instance { lemma, event, value: Value { frame, term }, head: None });
                    return Some(());
                }
                Premise::Unknown(term) => {
                    conclusions.push(evaluate(term).map(|value| (index, Conclusion::Known(value, event))))
                }
                Premise::Linear(ref sum) => {
                    let sum = sum.substitute(|term| evaluate(term).map(Linear::from_variable));
                    conclusions.push(sum.map(|sum| (index, Conclusion::Inequality(sum.complement()))));
                }
                Premise::NotSubterm(part, whole) => {
                    let whole = evaluate(whole)
                        .or_else(|| self.find_instance(&clause.pattern.as_ref()?.terms, whole, frame, bindings));
                    conclusions.push(evaluate(part).zip(whole).map(|it| (index, Conclusion::Subterm(it.0, it.1))));
                }
                Premise::NotExecuted { name, step } => {
                    let earlier = evaluate(name).and_then(|name| self.system.graph.find_generator_step(name, step));
                    conclusions.push(earlier.map(|earlier| (index, Conclusion::Executed(earlier, event))));
                }
                Premise::HasRecord(_) | Premise::HasSort(..) | Premise::NoEvent { .. } | Premise::HasEvent(_) => {}
            }
        }
        let Some(mut conclusions) = conclusions.into_iter().collect::<Option<Vec<_>>>() else { return Some(()) };
        if !self.covers_violation(lemma, event, Vertex::from_step(event), false) {
            return Some(());
        }
        // A further step needs a split of its own, after which the system is normalized again.
        if conclusions.len() > 1 || matches!(conclusions[..], [(_, Conclusion::Executed(..))]) {
            self.disjunctions.push((application, conclusions));
            return Some(());
        }
        self.system.record(application.into());
        self.system.assume_conclusion(conclusions.pop()?.1, clause.pattern.is_some())?;
        self.applications.push(application);
        Some(())
    }

    /// A term of the run of `frame` that is the instance of `term` of a pattern with `bindings`.
    fn find_instance(&mut self, terms: &Terms, term: TermId, frame: Frame, bindings: &Bindings) -> Option<Value> {
        let unifier = &mut self.system.graph.unifier;
        let mut values = unifier.get_terms(frame).iter().map(|term| Value { frame, term });
        values.find(|&value| {
            let mut extended = bindings.clone();
            unifier.match_pattern((terms, term), value, &|_| None, &mut extended)
                && !extended[bindings.len()..].iter().any(|binding| terms.is_variable(binding.0))
        })
    }

    /// The bindings of the clause's pattern, if the case implies its pattern and its `HasSort` and `NoEvent` premises.
    fn match_premises(&mut self, clause: &Clause, event: StepInstance) -> Option<Bindings> {
        let (unifier, frame, mut bindings) = (&mut self.system.graph.unifier, event.frame, Bindings::new());
        unifier.consume_fuel(4 + clause.premises.len());
        if let Some(pattern) = &clause.pattern {
            let mut pairs = pattern.bindings.iter();
            pairs
                .all(|&(variable, term)| {
                    unifier.match_pattern(
                        (&pattern.terms, term),
                        Value { frame, term: variable },
                        &|_| None,
                        &mut bindings,
                    )
                })
                .then_some(())?;
            unifier.iter_sort_conflicts(&pattern.terms, &bindings).next().is_none().then_some(())?;
        }
        let is_implied = |premise: &Premise| match premise {
            Premise::HasSort(..) if Fault::UnsortedLemma.is_planted() => true,
            Premise::HasSort(term, sort) => {
                let unifier = &self.system.graph.unifier;
                clause.pattern.is_none() && unifier.get_sort(unifier.evaluate(frame, *term)).is_subset_of(*sort)
            }
            Premise::NoEvent { .. } => self.implies_absence(clause, premise, event, &bindings),
            Premise::HasEvent(_) => false,
            Premise::HasRecord(_) => clause.pattern.is_some(),
            Premise::Known(_)
            | Premise::Unknown(_)
            | Premise::Leaks(_)
            | Premise::Linear(_)
            | Premise::NotSubterm(..)
            | Premise::NotExecuted { .. } => true,
        };
        clause.premises.iter().all(is_implied).then_some(bindings)
    }

    /// Whether the case implies the `NoEvent` `premise` of `clause` at `event`, given the `bindings` of its pattern.
    fn implies_absence(
        &mut self,
        clause: &Clause,
        premise: &Premise,
        event: StepInstance,
        bindings: &Bindings,
    ) -> bool {
        let Premise::NoEvent { label, scope, only_repeatable } = premise else { return false };
        let (absences, graph) = (self.list_absences(), &mut self.system.graph);
        absences.iter().any(|absence| {
            let mut is_equal = |ours: TermId, term: TermId| {
                let (unifier, ours) = (&mut graph.unifier, Value { frame: absence.frame, term: ours });
                match &clause.pattern {
                    Some(pattern) => {
                        unifier.match_pattern((&pattern.terms, term), ours, &|_| None, &mut bindings.clone())
                    }
                    None => unifier.is_equal(Value { frame: event.frame, term }, ours),
                }
            };
            absence.name == label.name
                && (*only_repeatable || !absence.only_repeatable)
                && absence.arguments.iter().zip(&label.arguments).all(|pair| match pair {
                    (ArgumentPattern::Any, _) => true,
                    (ArgumentPattern::Equal(_), ArgumentPattern::Contains(_)) => false,
                    (ours, theirs) => ours.get_term().zip(theirs.get_term()).is_some_and(|it| is_equal(it.0, it.1)),
                })
                && absence.before.is_none_or(|end| {
                    *scope == EventScope::BeforeStep && graph.reaches(Vertex::from_step(event), Vertex::from_step(end))
                })
        })
    }

    /// Returns `None` if a deduction or a chain completes the violation of a lemma.
    pub(super) fn apply_knowledge_lemmas(&mut self) -> Option<()> {
        let constraint_count = if self.instances.0.is_empty() { 0 } else { self.system.constraints.len() };
        for index in (0..constraint_count).rev() {
            self.system.graph.consume_fuel(1 + self.instances.0.len() / 2);
            // The head that an instance must have, or `None` if it must be about a leak.
            let head = match self.system.constraints[index].0 {
                Constraint::Deduction(Deduction { value, .. }) => {
                    Some(self.system.graph.unifier.get_head(self.system.graph.unifier.resolve(value)))
                }
                Constraint::Sum(sum) => {
                    let (unifier, value) =
                        (&self.system.graph.unifier, self.system.graph.unifier.resolve(sum.deduction.value));
                    if unifier.get_sort(value).intersects(Sort::TUPLE) {
                        continue;
                    }
                    Some(unifier.get_head(value))
                }
                Constraint::Chain(_) => None,
                Constraint::Event(_) | Constraint::Record(..) | Constraint::Mask(_) => continue,
            };
            for position in 0..self.instances.0.len() {
                if self.instances.0[position].head != head {
                    continue;
                }
                let (Instance { lemma, event, value, .. }, graph) =
                    (self.instances.0[position], &mut self.system.graph);
                let time = match &self.system.constraints[index].0 {
                    Constraint::Deduction(deduction) | Constraint::Sum(Sum { deduction, .. })
                        if !graph.unifier.is_tuple(value) && graph.unifier.is_equal(deduction.value, value) =>
                    {
                        deduction.before
                    }
                    Constraint::Chain(chain) if graph.find_run(chain.frame) == event.frame => {
                        if !chain.carriers.iter().all(|&carrier| self.system.flow.carriers[carrier].term == value.term)
                        {
                            continue;
                        }
                        chain.target
                    }
                    _ => continue,
                };
                let is_remainder = match self.system.constraints[index].0 {
                    Constraint::Sum(sum) if sum.is_below_deduction() => true,
                    Constraint::Sum(_)
                        if time == VIOLATION && self.lemmas.entries[lemma].status == Status::Hypothesis =>
                    {
                        continue;
                    }
                    _ => false,
                };
                if self.covers_violation(lemma, event, time, is_remainder) {
                    self.system.record(Inference::Lemma { proof: lemma, frame: event.frame, store: None });
                    return None;
                }
            }
        }
        Some(())
    }

    /// Whether `lemma` rules out its violation at `event`, which is complete by `time`. With `is_remainder` its
    /// secret is a remainder of a deduction with that time.
    fn covers_violation(&mut self, lemma: usize, event: StepInstance, time: Vertex, is_remainder: bool) -> bool {
        let (entry, root, root_step) = (&self.lemmas.entries[lemma], self.root.clause, self.get_root_step());
        let (graph, step) = (&mut self.system.graph, Vertex::from_step(event));
        if root.includes_leak
            && !entry.clause.includes_leak
            && !Fault::LemmaAfterLeak.is_planted()
            && !(graph.precedes(time, LEAK) && graph.precedes(step, LEAK))
        {
            return false;
        }
        if entry.status != Status::Hypothesis || Fault::CircularHypothesis.is_planted() {
            return true;
        }
        let may_be_root = event.step == root.step
            && event != root_step
            && graph.protocol.may_coincide(root.step)
            && !Fault::CoincidingHypothesis.is_planted();
        let needs_order = may_be_root || graph.protocol.precedes_in_transaction(root.step, event.step);
        if root.requires_event() || (needs_order && !graph.precedes(step, Vertex::from_step(root_step))) {
            return false;
        }
        let (root_step, kinds) = (Vertex::from_step(root_step), [&entry.clause, root].map(Clause::get_kind));
        let is_known_earlier =
            kinds[0] == ClauseKind::Known && (kinds[1] != ClauseKind::Known || time != VIOLATION || is_remainder);
        let is_step_earlier = step != root_step || graph.reaches(step, VIOLATION);
        let is_time_earlier = is_known_earlier || time != VIOLATION || graph.reaches(time, root_step);
        (is_step_earlier && is_time_earlier)
            || match kinds {
                [ClauseKind::Known, ClauseKind::Known] => {
                    graph.precedes(step, root_step) || (step == root_step && graph.precedes(time, VIOLATION))
                }
                [ClauseKind::Leaks, ClauseKind::Leaks] => graph.precedes(root_step, step),
                [kind, root_kind] => kind < root_kind,
            }
    }
}
