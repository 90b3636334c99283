//! Execution graphs: runs that have executed some steps, equations between their terms, and a partial order.
//!
//! A graph knows nothing of the attacker. It is what the searches for attacks, proofs and honest runs have in common.

mod compare;
mod control;
mod integers;
mod order;
mod state;
mod trace;
mod unify;
mod xor;

use crate::fault::Fault;
pub use compare::{Bindings, Fingerprint, Scope, find_binding};
pub use control::Decision;
use cryptyc_ir::{
    Action, EventName, Interpretation, Linear, Role, RoleId, RoleKind, Sort, StepId, TermId, Terms, ValidProtocol,
};
use cryptyc_kernel::certificate::{Frame, StepInstance, Value};
use cryptyc_kernel::flow::Flow;
pub use order::Vertex;
use oxc_index::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
pub use state::StateCases;
pub use trace::TraceBuilder;
pub use unify::Unifier;
pub use xor::Dependency;

/// For each step, sums that are not negative in any run that has executed it.
pub type Invariants = FxHashMap<StepId, Vec<Linear<TermId>>>;

#[derive(Clone, Copy)]
struct Run {
    role: RoleId,
    /// The index into `is_executed` of the role's start.
    first_flag: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Checkpoint {
    unifier: unify::Checkpoint,
    frame_count: u32,
    flag_count: u32,
    event_count: u32,
    edge_count: u32,
    test_count: u32,
    next_commutation: u32,
    participant_count: u32,
    /// The lengths of `inequalities`, `subterms` and `settled_trail`.
    state_lengths: [u32; 3],
    equation_count: u32,
    cycle: Option<Vertex>,
}

pub struct Graph<'p> {
    pub protocol: &'p ValidProtocol,
    flow: &'p Flow,
    pub unifier: Unifier<'p>,
    /// Whether the protocol has a record or an integer.
    pub has_state: bool,
    /// Constraints on integers, beyond those of the executed steps.
    inequalities: Vec<Linear<Value>>,
    /// Constraints that hold in every execution. No certificate can use them.
    pub invariants: Option<&'p Invariants>,
    /// A solution of the constraints on integers, with the `get_integer_version` for which it is one.
    model: (Option<[usize; 3]>, integers::Model),
    compared_terms: IndexVec<RoleId, Vec<TermId>>,
    /// The first of each is a strict subterm of the second.
    pub subterms: Vec<(Value, Value)>,
    /// The pairs of accesses to state whose rule is satisfied, and the order in which they were added.
    settled_pairs: FxHashSet<(u64, u64)>,
    settled_trail: Vec<(u64, u64)>,
    xor: xor::Equations,
    /// Whether the frames of participants are distinct runs. Otherwise two frames become one run if they share a name.
    pub has_distinct_runs: bool,
    /// The sort to which the variables of each new run are restricted.
    pub universe: Sort,
    /// A step after which the run of frame 0 executes no other.
    pub final_step: Option<StepId>,
    /// For each step, its closest dominator that is one of several arms.
    enclosing_arms: IndexVec<StepId, Option<StepId>>,
    /// For each frame, its run if it is one.
    runs: Vec<Option<Run>>,
    is_executed: Vec<bool>,
    /// Each executed step, with whether it is only a copy of a step of a frame that was merged into its run.
    pub events: Vec<(StepInstance, bool)>,
    order: order::Order,
    /// The executed `Mismatch` and `Join` steps.
    tests: Vec<StepInstance>,
    /// The commutations before this index are solved.
    next_commutation: u32,
    participant_count: u32,
    /// A vertex that precedes itself, if the graph has no solution for that reason.
    pub cycle: Option<Vertex>,
}

fn list_enclosing_arms(protocol: &ValidProtocol) -> IndexVec<StepId, Option<StepId>> {
    let mut arms = IndexVec::with_capacity(protocol.steps.len());
    for (id, step) in protocol.steps.iter_enumerated() {
        let arm = step.parent.and_then(|parent| {
            let is_only_child = parent + 1 == id && protocol.steps[parent].subtree_end == step.subtree_end;
            if is_only_child || matches!(step.action, Action::Join { .. }) { arms[parent] } else { Some(id) }
        });
        arms.push(arm);
    }
    arms
}

/// Whether `protocol` has a record or an integer.
pub fn has_state(protocol: &ValidProtocol) -> bool {
    protocol.signature.symbols.iter().any(|symbol| symbol.interpretation != Interpretation::Free)
}

impl<'p> Graph<'p> {
    pub fn new(protocol: &'p ValidProtocol, flow: &'p Flow, has_distinct_runs: bool) -> Self {
        let has_state = has_state(protocol);
        let roles = protocol.roles.iter().filter(|_| has_state);
        Self {
            protocol,
            flow,
            has_state,
            inequalities: vec![],
            invariants: None,
            model: Default::default(),
            compared_terms: roles.map(|role| integers::list_compared_terms(protocol, role)).collect(),
            subterms: vec![],
            settled_pairs: FxHashSet::default(),
            settled_trail: vec![],
            xor: xor::Equations::default(),
            unifier: Unifier::new(&protocol.signature),
            has_distinct_runs,
            universe: Sort::ANY,
            final_step: None,
            enclosing_arms: list_enclosing_arms(protocol),
            runs: Vec::with_capacity(16),
            is_executed: Vec::with_capacity(128),
            events: Vec::with_capacity(64),
            order: order::Order::default(),
            tests: vec![],
            next_commutation: 0,
            participant_count: 0,
            cycle: None,
        }
    }

    pub fn save(&self) -> Checkpoint {
        Checkpoint {
            unifier: self.unifier.save(),
            frame_count: self.runs.len() as u32,
            flag_count: self.is_executed.len() as u32,
            event_count: self.events.len() as u32,
            edge_count: self.order.len() as u32,
            test_count: self.tests.len() as u32,
            next_commutation: self.next_commutation,
            participant_count: self.participant_count,
            state_lengths: [self.inequalities.len(), self.subterms.len(), self.settled_trail.len()].map(|it| it as u32),
            equation_count: self.xor.added.len() as u32,
            cycle: self.cycle,
        }
    }

    pub fn restore(&mut self, checkpoint: Checkpoint) {
        for index in checkpoint.event_count as usize..self.events.len() {
            let flag = self.get_flag_index(self.events[index].0);
            self.is_executed[flag] = false;
        }
        if self.has_state {
            let [inequality_count, subterm_count, pair_count] = checkpoint.state_lengths.map(|it| it as usize);
            self.inequalities.truncate(inequality_count);
            self.subterms.truncate(subterm_count);
            self.settled_trail.drain(pair_count..).for_each(|pair| _ = self.settled_pairs.remove(&pair));
        }
        self.xor.added.truncate(checkpoint.equation_count as usize);
        if self.has_state || self.has_xor() || self.events.len() > checkpoint.event_count as usize {
            self.unifier.increment_version();
        }
        self.unifier.restore(checkpoint.unifier);
        self.runs.truncate(checkpoint.frame_count as usize);
        self.is_executed.truncate(checkpoint.flag_count as usize);
        self.events.truncate(checkpoint.event_count as usize);
        self.order.truncate(checkpoint.edge_count as usize);
        self.tests.truncate(checkpoint.test_count as usize);
        let current = self.get_integer_version();
        self.model.0.take_if(|version| version.iter().zip(current).any(|(&solved, current)| current < solved));
        (self.next_commutation, self.participant_count, self.cycle) =
            (checkpoint.next_commutation, checkpoint.participant_count, checkpoint.cycle);
    }

    #[inline]
    pub fn consume_fuel(&mut self, amount: usize) {
        self.unifier.consume_fuel(amount);
    }

    #[inline]
    pub fn get_action(&self, step: StepId) -> &'p Action {
        &self.protocol.steps[step].action
    }

    /// Adds a frame that is no run, such as an instance of a rule.
    pub fn add_frame(&mut self, terms: &'p Terms) -> Frame {
        self.runs.push(None);
        self.unifier.add_frame(terms, false)
    }

    /// Adds a run that has executed no step yet.
    pub fn add_run(&mut self, id: RoleId) -> Frame {
        let (role, first_flag) = (&self.protocol.roles[id], self.is_executed.len());
        let is_participant = role.kind == RoleKind::Participant;
        self.runs.push(Some(Run { role: id, first_flag: first_flag as u32 }));
        self.is_executed.resize(first_flag + self.protocol.iter_subtree(role.start).len(), false);
        self.participant_count += u32::from(is_participant);
        let frame = self.unifier.add_frame(&role.terms, role.kind.is_honest() && self.has_distinct_runs);
        for term in role
            .terms
            .iter()
            .filter(|&term| self.universe != Sort::ANY && role.terms.is_variable(term))
            .collect::<SmallVec<_, 8>>()
        {
            self.unifier.restrict(Value { frame, term }, self.universe);
        }
        frame
    }

    /// The number of frames of participants.
    pub fn get_participant_count(&self) -> u32 {
        self.participant_count
    }

    pub fn get_frame_count(&self) -> Frame {
        self.runs.len() as Frame
    }

    #[inline]
    pub fn get_role(&self, frame: Frame) -> Option<RoleId> {
        self.runs[frame as usize].map(|run| run.role)
    }

    /// The frames that represent runs, each with its role.
    pub fn iter_runs(&self) -> impl Iterator<Item = (Frame, RoleId)> {
        (0..self.get_frame_count())
            .filter_map(|frame| Some((frame, self.get_role(frame)?)))
            .filter(|&(frame, _)| self.find_run(frame) == frame)
    }

    /// The frame that represents all frames of the same run.
    #[inline]
    pub fn find_run(&self, frame: Frame) -> Frame {
        self.unifier.evaluate(frame, Role::IDENTITY).frame
    }

    #[inline]
    fn get_flag_index(&self, event: StepInstance) -> usize {
        let run = self.runs[event.frame as usize].expect("an event belongs to a run");
        run.first_flag as usize + event.step.index() - self.protocol.roles[run.role].start.index()
    }

    /// Whether the run of `frame`, whose role contains `step`, has executed it.
    #[inline]
    pub fn has_executed(&self, frame: Frame, step: StepId) -> bool {
        self.is_executed[self.get_flag_index(StepInstance { frame: self.find_run(frame), step })]
    }

    /// Whether the run of `frame` has executed `step`, or has taken no arm that excludes it.
    pub fn can_execute(&self, frame: Frame, step: StepId) -> bool {
        if frame == 0
            && self.final_step.is_some_and(|last| step > last && !self.protocol.precedes_in_transaction(last, step))
        {
            return false;
        }
        let get_outer_arm = |&arm: &StepId| self.enclosing_arms[self.protocol.steps[arm].parent?];
        let arms = std::iter::successors(self.enclosing_arms[step], get_outer_arm);
        let first_missing = arms.take_while(|&arm| !self.has_executed(frame, arm)).last();
        first_missing.is_none_or(|step| !self.has_executed_sibling(StepInstance { frame: self.find_run(frame), step }))
    }

    fn has_executed_sibling(&self, event: StepInstance) -> bool {
        let step = &self.protocol.steps[event.step];
        step.parent.is_some_and(|parent| {
            self.enclosing_arms[event.step] == Some(event.step)
                && self
                    .protocol
                    .iter_arms(parent)
                    .any(|step| self.is_executed[self.get_flag_index(StepInstance { step, ..event })])
        })
    }

    fn mark_executed(&mut self, event: StepInstance, is_copy: bool) -> bool {
        let (is_possible, flag) = (!self.has_executed_sibling(event), self.get_flag_index(event));
        self.is_executed[flag] = true;
        self.events.push((event, is_copy));
        is_possible
    }

    /// Makes the run of `frame` execute `step`, its dominators and the commit of its transaction. Returns `None` on a clash.
    pub fn execute(&mut self, frame: Frame, step: StepId) -> Option<Vertex> {
        let vertex = self.execute_dominators(frame, step)?;
        let transaction = self.protocol.steps[step].transaction.filter(|it| it.has_commit);
        transaction.map_or(Some(vertex), |it| self.execute_dominators(frame, it.last).and(Some(vertex)))
    }

    fn execute_dominators(&mut self, frame: Frame, last: StepId) -> Option<Vertex> {
        let (protocol, frame, first_event) = (self.protocol, self.find_run(frame), self.events.len());
        let mut missing = SmallVec::<_, 64>::new();
        for step in protocol.iter_dominators(last) {
            if self.is_executed[self.get_flag_index(StepInstance { frame, step })] {
                break;
            }
            missing.push(step);
        }
        if !missing.is_empty() {
            self.unifier.increment_version();
        }
        self.consume_fuel(4 + 2 * missing.len());
        missing.iter().rev().all(|&step| self.mark_executed(StepInstance { frame, step }, false)).then_some(())?;
        for index in first_event..first_event + missing.len() {
            let event = self.events[index].0;
            match *self.get_action(event.step) {
                Action::Match { value, pattern, .. } => {
                    self.merge_values(Value { frame, term: value }, Value { frame, term: pattern })?
                }
                Action::Mismatch { .. } | Action::Join { .. } => self.tests.push(event),
                _ => {}
            }
        }
        self.unifier.check_occurrences().then_some(Vertex::from_step(StepInstance { frame, step: last }))
    }

    /// Equates two values, and moves the steps and edges of each merged frame to its run. Returns `None` on a clash.
    pub fn unify(&mut self, left: Value, right: Value) -> Option<()> {
        self.merge_values(left, right)?;
        self.unifier.check_occurrences().then_some(())
    }

    /// As `unify`, without the occurs check.
    fn merge_values(&mut self, left: Value, right: Value) -> Option<()> {
        self.unifier.unify(left, right).then_some(())?;
        while let Some(merged) = self.unifier.merged_frames.pop() {
            let frame = self.find_run(merged);
            let start = self.protocol.roles[self.get_role(merged)?].start;
            if !self.is_executed[self.get_flag_index(StepInstance { frame: merged, step: start })] {
                continue;
            }
            self.consume_fuel(self.events.len() + self.order.len());
            for index in 0..self.events.len() {
                let (event, _) = self.events[index];
                if event.frame == merged && !self.has_executed(frame, event.step) {
                    self.mark_executed(StepInstance { frame, ..event }, true).then_some(())?;
                }
            }
            for index in 0..self.order.len() {
                let (from, to) = self.order.get_edge(index);
                if from.lane == 2 * merged || to.lane == 2 * merged {
                    self.add_edge(from, to);
                }
            }
        }
        Some(())
    }

    fn normalize_vertex(&self, vertex: Vertex) -> Vertex {
        vertex.as_step().map_or(vertex, |event| Vertex { lane: 2 * self.find_run(event.frame), ..vertex })
    }

    /// Orders two vertices. If `later` already reaches `earlier`, sets `cycle` instead.
    pub fn add_edge(&mut self, earlier: Vertex, later: Vertex) {
        let (earlier, later) = self.widen_edge(earlier, later);
        match self.reaches(later, earlier) || (Fault::ReversedEdge.is_planted() && self.reaches(earlier, later)) {
            true => self.cycle = self.cycle.or(Some(later)),
            false => self.add_unchecked_edge(earlier, later),
        }
    }

    /// Orders two vertices, of which one is new or that are simultaneous.
    pub fn add_unchecked_edge(&mut self, earlier: Vertex, later: Vertex) {
        let (earlier, later) = self.widen_edge(earlier, later);
        let (earlier, later) = (self.normalize_vertex(earlier), self.normalize_vertex(later));
        // An edge within a run would make the run wait in the middle of a transaction.
        if !self.has_state || earlier.lane != later.lane {
            self.order.add_edge(earlier, later);
        }
    }

    /// The ends of an edge, where one transaction precedes another as a whole.
    #[inline]
    fn widen_edge(&self, earlier: Vertex, later: Vertex) -> (Vertex, Vertex) {
        if !self.has_state {
            return (earlier, later);
        }
        let get_step =
            |vertex: Vertex| vertex.as_step().map(|it| it.step).filter(|&it| it < self.protocol.steps.next_idx());
        let [from, to] = [earlier, later].map(get_step);
        let ends = match self.has_distinct_runs && earlier.lane != later.lane {
            true => [self.protocol.widen_edge(from, None)[0], self.protocol.widen_edge(None, to)[1]],
            false => self.protocol.widen_edge(from, to),
        };
        let relocate = |vertex: Vertex, step: Option<StepId>| Vertex {
            position: step.map_or(vertex.position, StepId::raw),
            ..vertex
        };
        (relocate(earlier, ends[0]), relocate(later, ends[1]))
    }

    /// Whether an edge from `earlier` to `later` closes no cycle.
    pub fn can_precede(&mut self, earlier: Vertex, later: Vertex) -> bool {
        let (earlier, later) = self.widen_edge(earlier, later);
        !self.reaches(later, earlier)
    }

    /// Whether `later` is `earlier` or follows it.
    pub fn reaches(&mut self, earlier: Vertex, later: Vertex) -> bool {
        self.order.reaches(
            self.normalize_vertex(earlier),
            self.normalize_vertex(later),
            &mut self.unifier.consumed_fuel,
        )
    }

    /// Whether `later` strictly follows `earlier`, where neither is the vertex of a term that the other also stands for.
    pub fn precedes(&mut self, earlier: Vertex, later: Vertex) -> bool {
        self.normalize_vertex(earlier) != self.normalize_vertex(later) && self.reaches(earlier, later)
    }

    /// The last step that the run of `frame`, which represents it, has executed.
    pub fn find_last_event(&self, frame: Frame) -> Option<StepInstance> {
        self.events.iter().map(|entry| entry.0).filter(|event| event.frame == frame).max()
    }

    /// The executed events with the label that has `name` and `arguments`, each with whether it is repeatable.
    pub fn list_events(&mut self, name: EventName, arguments: (Frame, &[TermId])) -> SmallVec<(StepInstance, bool), 2> {
        let mut found = SmallVec::new();
        self.consume_fuel(self.events.len() / 4);
        for &(event, _) in &self.events {
            if let Action::Event { label, is_repeatable } = &self.protocol.steps[event.step].action
                && label.name == name
                && self.unifier.evaluate(event.frame, Role::IDENTITY).frame == event.frame
                && self.unifier.are_equal((event.frame, &label.arguments), arguments)
            {
                found.push((event, *is_repeatable));
            }
        }
        found
    }

    /// The number of times that a run has the same value for two of its hosts.
    pub fn count_aliased_hosts(&mut self) -> usize {
        let mut count = 0;
        for (frame, role) in self.iter_runs().collect::<SmallVec<_, 8>>() {
            let Role { terms, actor, .. } = &self.protocol.roles[role];
            let is_host = |&term: &_| {
                terms.get_sort(term).is_subset_of(Sort::HOST) && (terms.is_variable(term) || Some(term) == *actor)
            };
            let mut hosts: SmallVec<_, 8> =
                terms.iter().filter(is_host).map(|term| self.unifier.get_fingerprint(Value { frame, term })).collect();
            self.consume_fuel(1 + terms.len() / 4);
            hosts.sort_unstable();
            count += hosts.array_windows().filter(|[left, right]| left == right).count();
        }
        count
    }
}
