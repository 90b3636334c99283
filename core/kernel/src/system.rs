//! Constraint systems. Each stands for the executions that contain an instance of its runs and satisfy its facts.

use cryptyc_ir::{
    Action, Clause, ClauseKind, EventScope, Linear, Premise, Role, RoleId, RoleKind, Sort, StepId, Terms, ValidProtocol,
};
use smallvec::SmallVec;

use crate::certificate::{Frame, StepInstance, Value};
use crate::events::Absence;
use crate::flow::{CarrierId, Flow};
use crate::unify::{self, Halt, Unifier};
use crate::xor::XorFacts;

/// A vertex of the happens-before order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Vertex {
    Step(StepInstance),
    /// An index into `System::knowledge`.
    Knowledge(usize),
    Violation,
    Leak,
}

/// How the attacker first derives a term.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Constructed,
    Site(CarrierId, Frame),
}

/// The point at which the attacker first knows `value`.
#[derive(Clone, Copy)]
pub(crate) struct KnowledgeNode {
    pub value: Value,
    pub origin: Origin,
    /// Whether it is known to precede the leak.
    pub is_early: bool,
}

/// A copy of a component of `cargo` is a component of one of the run's `carriers`, and the attacker first learns that
/// term at `target`, from that copy.
#[derive(Clone)]
pub(crate) struct Chain {
    pub target: Vertex,
    pub cargo: Value,
    pub frame: Frame,
    pub carriers: SmallVec<CarrierId, 2>,
}

#[derive(Clone, Copy)]
pub(crate) struct Checkpoint {
    unifier: unify::Checkpoint,
    lengths: [usize; 11],
    xor_lengths: [usize; 4],
}

pub struct System<'a> {
    pub(crate) protocol: &'a ValidProtocol,
    pub(crate) flow: &'a Flow,
    pub(crate) unifier: Unifier<'a>,
    /// For each frame that is a run, its role and the index of its first flag in `is_executed`.
    pub(crate) runs: Vec<Option<(RoleId, usize)>>,
    is_executed: Vec<bool>,
    /// The set flags of `is_executed`.
    pub(crate) events: Vec<StepInstance>,
    /// The attacker knows each value before its vertex.
    pub(crate) deductions: Vec<(Value, Vertex)>,
    pub(crate) knowledge: Vec<KnowledgeNode>,
    pub(crate) chains: Vec<Chain>,
    /// The first vertex of each precedes the second.
    pub(crate) edges: Vec<(Vertex, Vertex)>,
    pub(crate) absences: Vec<Absence>,
    /// Constraints on integers, beyond those of the executed steps.
    pub(crate) inequalities: Vec<Linear<Value>>,
    /// The first of each is a strict subterm of the second.
    pub(crate) subterms: Vec<(Value, Value)>,
    pub(crate) xor: XorFacts,
    /// Steps of oracles that precede the leak.
    early_steps: Vec<StepInstance>,
    /// The clause that is violated by the run of frame 0, with the frame of its premises.
    pub(crate) root: Option<(&'a Clause, Frame)>,
}

impl<'a> System<'a> {
    pub(crate) fn new(protocol: &'a ValidProtocol, flow: &'a Flow) -> Self {
        let (runs, is_executed, events, deductions, knowledge, chains, edges, absences, early_steps) =
            Default::default();
        let unifier = Unifier::new(&protocol.signature);
        Self {
            protocol,
            flow,
            unifier,
            runs,
            is_executed,
            events,
            deductions,
            knowledge,
            chains,
            edges,
            absences,
            inequalities: vec![],
            subterms: vec![],
            xor: XorFacts::default(),
            early_steps,
            root: None,
        }
    }

    pub(crate) fn save(&self) -> Checkpoint {
        let Self { runs, is_executed, events, deductions, knowledge, chains, edges, absences, .. } = self;
        let lengths = [
            runs.len(),
            is_executed.len(),
            events.len(),
            deductions.len(),
            knowledge.len(),
            chains.len(),
            edges.len(),
            absences.len(),
            self.early_steps.len(),
            self.inequalities.len(),
            self.subterms.len(),
        ];
        Checkpoint { unifier: self.unifier.save(), lengths, xor_lengths: self.xor.save() }
    }

    pub(crate) fn restore(&mut self, checkpoint: Checkpoint) {
        let [runs, flags, events, deductions, knowledge, chains, edges, absences, early_steps, inequalities, subterms] =
            checkpoint.lengths;
        for index in events..self.events.len() {
            let flag = self.get_flag_index(self.events[index]);
            self.is_executed[flag] = false;
        }
        self.unifier.restore(checkpoint.unifier);
        self.runs.truncate(runs);
        self.is_executed.truncate(flags);
        self.events.truncate(events);
        self.deductions.truncate(deductions);
        self.knowledge.truncate(knowledge);
        self.chains.truncate(chains);
        self.edges.truncate(edges);
        self.absences.truncate(absences);
        self.early_steps.truncate(early_steps);
        self.inequalities.truncate(inequalities);
        self.subterms.truncate(subterms);
        self.xor.restore(checkpoint.xor_lengths);
    }

    /// Makes the empty system stand for the violations of `clause`.
    pub(crate) fn assume_violation(&mut self, clause: &'a Clause) -> Result<(), Halt> {
        let run = self.add_run(clause.step);
        let frame = clause.pattern.as_ref().map_or(run, |pattern| self.add_frame(&pattern.terms));
        self.root = Some((clause, frame));
        for &(variable, term) in clause.pattern.iter().flat_map(|pattern| &pattern.bindings) {
            self.unify(Value { frame: run, term: variable }, Value { frame, term })?;
        }
        self.execute(run, clause.step)?;
        for premise in &clause.premises {
            match *premise {
                Premise::HasSort(term, sort) => self.unifier.restrict(Value { frame, term }, sort)?,
                Premise::Known(term) => self.deductions.push((Value { frame, term }, Vertex::Violation)),
                Premise::Unknown(_)
                | Premise::HasEvent(_)
                | Premise::HasRecord(_)
                | Premise::NotSubterm(..)
                | Premise::NotExecuted { .. } => {}
                Premise::Linear(ref sum) => self.inequalities.push(sum.map_variables(|term| Value { frame, term })),
                Premise::Leaks(term) => {
                    let carriers =
                        self.flow.find_carrier(self.protocol.steps[clause.step].role, term).into_iter().collect();
                    self.chains.push(Chain {
                        target: Vertex::Violation,
                        cargo: Value { frame: run, term },
                        frame: run,
                        carriers,
                    });
                }
                Premise::NoEvent { ref label, scope, only_repeatable } => {
                    let before = self.find_early_end().filter(|_| scope == EventScope::BeforeStep);
                    self.absences.push(Absence::from_pattern(label, frame, only_repeatable, before));
                }
            }
        }
        Ok(())
    }

    /// The root's step, unless the execution can end with it.
    pub(crate) fn find_early_end(&self) -> Option<StepInstance> {
        let clause = self.get_root().0;
        let must_commit = self.protocol.steps[clause.step].transaction.is_some_and(|it| it.has_commit);
        (must_commit || clause.get_kind() != ClauseKind::Step).then(|| self.get_root_step())
    }

    pub(crate) fn get_root(&self) -> (&'a Clause, Frame) {
        self.root.expect("a rule is applied only after `assume_violation`")
    }

    pub(crate) fn get_root_step(&self) -> StepInstance {
        StepInstance { frame: 0, step: self.get_root().0.step }
    }

    /// True only if `vertex` precedes the leak.
    pub(crate) fn is_early(&self, vertex: Vertex) -> bool {
        !self.get_root().0.includes_leak
            || match vertex {
                Vertex::Step(event) => {
                    let covers = |early: &StepInstance| {
                        early.step >= event.step && self.find_run(early.frame) == self.find_run(event.frame)
                    };
                    self.protocol.get_role(event.step).kind.is_honest() || self.early_steps.iter().any(covers)
                }
                Vertex::Knowledge(index) => self.knowledge[index].is_early,
                Vertex::Violation | Vertex::Leak => false,
            }
    }

    /// Orders the step `earlier` before `later`. It precedes the leak if `later` does.
    pub(crate) fn order_step(&mut self, earlier: Vertex, later: Vertex) {
        if let Vertex::Step(event) = earlier
            && !self.is_early(earlier)
            && self.is_early(later)
        {
            self.early_steps.push(event);
        }
        self.edges.push((earlier, later));
    }

    pub(crate) fn add_frame(&mut self, terms: &'a Terms) -> Frame {
        self.runs.push(None);
        self.unifier.add_frame(terms)
    }

    /// Adds a run of the role of `step`, which may be the same as any other run.
    pub(crate) fn add_run(&mut self, step: StepId) -> Frame {
        let (protocol, first_flag) = (self.protocol, self.is_executed.len());
        let role = protocol.get_role(step);
        self.runs.push(Some((protocol.steps[step].role, first_flag)));
        self.is_executed.resize(first_flag + protocol.iter_subtree(role.start).len(), false);
        self.unifier.add_frame(&role.terms)
    }

    /// The frame that represents all frames of the same run.
    pub(crate) fn find_run(&self, frame: Frame) -> Frame {
        self.unifier.resolve(Value { frame, term: Role::IDENTITY }).frame
    }

    pub fn get_role(&self, frame: Frame) -> Option<RoleId> {
        self.runs.get(frame as usize).copied().flatten().map(|(role, _)| role)
    }

    fn get_flag_index(&self, event: StepInstance) -> usize {
        let (role, first_flag) = self.runs[event.frame as usize].expect("an event belongs to a run");
        first_flag + event.step.index() - self.protocol.roles[role].start.index()
    }

    /// Whether `event`, which may come from a certificate, is a step that its run has executed.
    pub(crate) fn has_executed(&self, event: StepInstance) -> bool {
        self.protocol.steps.get(event.step).is_some_and(|step| self.get_role(event.frame) == Some(step.role))
            && self.is_executed[self.get_flag_index(StepInstance { frame: self.find_run(event.frame), ..event })]
    }

    /// Sets the flag of `event`, and clashes if its run has executed another arm of the same branch.
    fn mark_executed(&mut self, event: StepInstance) -> Result<(), Halt> {
        let step = &self.protocol.steps[event.step];
        if let Some(parent) = step.parent.filter(|_| !matches!(step.action, Action::Join { .. })) {
            let mut arms = self.protocol.iter_arms(parent);
            if arms.any(|step| self.is_executed[self.get_flag_index(StepInstance { step, ..event })]) {
                return Err(Halt::Clash);
            }
        }
        let flag = self.get_flag_index(event);
        self.is_executed[flag] = true;
        self.events.push(event);
        Ok(())
    }

    /// Assumes that the run of `frame` has executed `step`, all of its dominators, and the commit of its transaction.
    pub(crate) fn execute(&mut self, frame: Frame, step: StepId) -> Result<Vertex, Halt> {
        let vertex = self.execute_dominators(frame, step)?;
        let transaction = self.protocol.steps[step].transaction.filter(|it| it.has_commit);
        transaction.map_or(Ok(vertex), |it| self.execute_dominators(frame, it.last).and(Ok(vertex)))
    }

    fn execute_dominators(&mut self, frame: Frame, last: StepId) -> Result<Vertex, Halt> {
        let (protocol, frame, first_event) = (self.protocol, self.find_run(frame), self.events.len());
        for step in protocol.iter_dominators(last) {
            if self.is_executed[self.get_flag_index(StepInstance { frame, step })] {
                break;
            }
            self.mark_executed(StepInstance { frame, step })?;
        }
        for index in (first_event..self.events.len()).rev() {
            let (step, vertex) = (self.events[index].step, Vertex::Step(self.events[index]));
            match protocol.steps[step].action {
                Action::Start { ref parameters } if protocol.get_role(step).kind != RoleKind::Observer => {
                    self.deductions.extend(parameters.iter().map(|&term| (Value { frame, term }, vertex)));
                }
                Action::Input { pattern: term, .. } => self.deductions.push((Value { frame, term }, vertex)),
                Action::Match { value, pattern, .. } => {
                    self.merge_values(Value { frame, term: value }, Value { frame, term: pattern })?
                }
                _ => {}
            }
        }
        self.unifier.check_acyclic()?;
        Ok(Vertex::Step(StepInstance { frame, step: last }))
    }

    /// Equates two values, and gives the representative of each run the steps of all its frames.
    pub(crate) fn unify(&mut self, left: Value, right: Value) -> Result<(), Halt> {
        self.merge_values(left, right)?;
        self.unifier.check_acyclic()
    }

    /// As `unify`, without the occurs check.
    fn merge_values(&mut self, left: Value, right: Value) -> Result<(), Halt> {
        if self.unifier.unify(left, right)? {
            for index in 0..self.events.len() {
                let event = self.events[index];
                if !self.has_executed(event) {
                    self.mark_executed(StepInstance { frame: self.find_run(event.frame), ..event })?;
                }
            }
        }
        Ok(())
    }

    /// Whether `component`, which is resolved and no tuple, is a component of `whole`.
    pub(crate) fn has_component(&mut self, whole: Value, component: Value) -> bool {
        if self.unifier.get_sort(whole) != Sort::TUPLE {
            return self.unifier.is_equal(component, whole);
        }
        self.unifier.list_components(whole).into_iter().any(|other| self.unifier.is_equal(component, other))
    }
}
