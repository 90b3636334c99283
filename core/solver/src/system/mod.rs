//! Constraint systems: an execution graph, and what the Dolev-Yao attacker still has to do for it to be an execution.
//!
//! The constraints are *deductions*, terms that the attacker must know before some vertex, and *chains*, terms on their
//! way from the run that created them to the attacker. The attacker derives each term once, as early as it can, at the
//! term's *knowledge node*. The reduction rules are the kernel's, and `docs/kernel.md` states them.

mod apply;
mod cases;
mod derivability;
mod events;
mod simplify;
mod state;
mod xor;

pub use cases::{Cases, Move, Step};
use cryptyc_ir::{Action, Case, Clause, Premise, RoleKind, Sort, StepId, ValidProtocol};
use cryptyc_kernel::certificate::{Frame, Inference, StepInstance, Timepoint, Value};
use cryptyc_kernel::flow::{CarrierId, Flow};
pub use derivability::Derivability;
pub use events::{Absence, EventRequirement};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
pub use state::Conclusion;
pub use xor::Sum;

use crate::graph::{self, Dependency, Fingerprint, Graph, TraceBuilder, Vertex};
use crate::memo::GenerationalMap;

/// When the `Known` or `Leaks` premise of the root first holds.
pub const VIOLATION: Vertex = Vertex::from_index(0);
pub const LEAK: Vertex = Vertex::from_index(1);
const FIRST_KNOWLEDGE_INDEX: usize = 2;

/// The attacker knows `value` before `before`.
#[derive(Clone, Copy, Debug)]
pub struct Deduction {
    pub value: Value,
    pub before: Vertex,
    /// Whether the long-term secrets may have leaked by then.
    pub is_late: bool,
    /// The run on whose account the attacker needs the value.
    pub owner: Frame,
}

/// A component of `cargo` is a component of one of the run's `carriers`, on its way to the attacker at `target`.
#[derive(Clone, Debug)]
pub struct Chain {
    /// The kernel's number for it.
    pub number: u32,
    pub target: Vertex,
    pub cargo: Value,
    pub frame: Frame,
    pub carriers: SmallVec<CarrierId, 2>,
    pub is_late: bool,
}

#[derive(Clone, Debug)]
pub enum Constraint<'p> {
    Deduction(Deduction),
    Chain(Chain),
    Event(EventRequirement<'p>),
    /// The root's `HasRecord` premise with this index, its record, and the root's step.
    Record(usize, Value, StepInstance),
    Sum(Sum),
    Mask(xor::Mask),
}

#[derive(Clone, Copy, Debug)]
struct KnowledgeNode {
    value: Value,
    is_late: bool,
    /// The site and the run that created the term, unless the attacker constructed it.
    origin: Option<(CarrierId, Frame)>,
    /// Whether an earlier node has turned out to stand for the same term.
    is_duplicate: bool,
}

/// Why a run was added.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ancestry {
    /// The run that it was added to explain, and the step that it was added for.
    pub cause: Option<(Frame, StepId)>,
    /// The number of its ancestors that were added for the same step.
    pub unrolling_count: u32,
    /// The number of generative oracles among the run and its ancestors.
    rewrite_depth: u32,
    /// Whether it is an oracle that may run after the leak.
    is_late: bool,
}

#[derive(Clone, Copy, Debug)]
enum Undo {
    Solved(u32),
    Duplicate(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Checkpoint {
    graph: graph::Checkpoint,
    constraint_count: u32,
    absence_count: u32,
    knowledge_count: u32,
    trail_length: u32,
    chain_count: u32,
    processed_event_count: u32,
}

pub struct System<'p> {
    pub graph: Graph<'p>,
    pub protocol: &'p ValidProtocol,
    pub flow: &'p Flow,
    /// Whether every case that is left out must be one in which the kernel finds a clash.
    pub is_certifying: bool,
    /// Whether the execution includes the final leak.
    pub includes_leak: bool,
    /// With distinct runs, the most participants.
    pub max_runs: u32,
    /// With distinct runs, the greatest `Ancestry::rewrite_depth`.
    pub max_rewrite_depth: u32,
    /// What lemmas conclude in the cases of their applications. `Step::Conclusion` holds an index.
    pub conclusions: Vec<Conclusion>,
    /// With distinct runs, whether the attacker may take a reveal.
    pub allows_reveals: bool,
    /// For each role, whether it is an oracle that creates terms, and so may be applied to its own results for ever.
    is_generative: Vec<bool>,
    /// Each with whether it is solved.
    pub constraints: Vec<(Constraint<'p>, bool)>,
    pub absences: Vec<Absence>,
    knowledge: Vec<KnowledgeNode>,
    /// For each frame.
    pub ancestry: Vec<Ancestry>,
    trail: Vec<Undo>,
    chain_count: u32,
    /// The events before this index have their deductions.
    processed_event_count: u32,
    /// When certifying, the inferences that `simplify` has applied since the caller last drained this.
    pub inferences: Vec<Inference>,
    /// The knowledge nodes by fingerprint and phase, with the version of the fingerprints and the number of nodes covered.
    node_index: (FxHashMap<Fingerprint, u32>, u64, usize),
    /// By cell and phase, with the version of the unifier.
    derivabilities: (GenerationalMap<Derivability>, u64),
    /// The cells of the values that a lemma says the attacker cannot know. They only guide the search.
    pub secret_cells: GenerationalMap<()>,
    /// Those among the variables of unsolved deductions, with the version of the unifier, the number of constraints and
    /// the length of the trail for which they are valid.
    dependencies: (Vec<(Value, Dependency)>, Option<[u64; 3]>),
    empty: Checkpoint,
}

/// Empty if there is no oracle.
fn list_generative_roles(protocol: &ValidProtocol, flow: &Flow) -> Vec<bool> {
    let mut is_generative = vec![];
    for (id, role) in protocol.roles.iter_enumerated().filter(|(_, role)| role.kind == RoleKind::Oracle) {
        let is_site = |term| !role.terms.get_arguments(term).is_empty() && flow.find_carrier(id, term).is_some();
        is_generative.resize(protocol.roles.len(), false);
        is_generative[id.index()] = role.terms.iter().any(is_site);
    }
    is_generative
}

impl<'p> System<'p> {
    /// With `is_certifying`, runs may be merged. Otherwise they are distinct, and bounded by `max_runs`.
    pub fn new(protocol: &'p ValidProtocol, flow: &'p Flow, is_certifying: bool) -> Self {
        let graph = Graph::new(protocol, flow, !is_certifying);
        let empty = Checkpoint {
            graph: graph.save(),
            constraint_count: 0,
            absence_count: 0,
            knowledge_count: 0,
            trail_length: 0,
            chain_count: 0,
            processed_event_count: 0,
        };
        Self {
            graph,
            protocol,
            flow,
            is_certifying,
            includes_leak: false,
            max_runs: u32::MAX,
            max_rewrite_depth: u32::MAX,
            conclusions: vec![],
            allows_reveals: true,
            is_generative: if is_certifying { vec![] } else { list_generative_roles(protocol, flow) },
            constraints: Vec::with_capacity(32),
            absences: vec![],
            knowledge: Vec::with_capacity(16),
            ancestry: Vec::with_capacity(16),
            trail: Vec::with_capacity(32),
            chain_count: 0,
            processed_event_count: 0,
            inferences: vec![],
            node_index: (FxHashMap::default(), 0, 0),
            derivabilities: (GenerationalMap::default(), 0),
            secret_cells: GenerationalMap::default(),
            dependencies: Default::default(),
            empty,
        }
    }

    pub fn save(&self) -> Checkpoint {
        Checkpoint {
            graph: self.graph.save(),
            constraint_count: self.constraints.len() as u32,
            absence_count: self.absences.len() as u32,
            knowledge_count: self.knowledge.len() as u32,
            trail_length: self.trail.len() as u32,
            chain_count: self.chain_count,
            processed_event_count: self.processed_event_count,
        }
    }

    pub fn restore(&mut self, checkpoint: Checkpoint) {
        self.graph.restore(checkpoint.graph);
        let mut is_index_stale = self.node_index.2 > checkpoint.knowledge_count as usize;
        for undo in self.trail.drain(checkpoint.trail_length as usize..) {
            match undo {
                Undo::Solved(index) => self.constraints[index as usize].1 = false,
                Undo::Duplicate(index) => (self.knowledge[index as usize].is_duplicate, is_index_stale) = (false, true),
            }
        }
        if is_index_stale {
            self.node_index.0.clear();
            self.node_index.2 = 0;
        }
        self.constraints.truncate(checkpoint.constraint_count as usize);
        self.absences.truncate(checkpoint.absence_count as usize);
        self.knowledge.truncate(checkpoint.knowledge_count as usize);
        self.ancestry.truncate(self.graph.get_frame_count() as usize);
        (self.chain_count, self.processed_event_count) = (checkpoint.chain_count, checkpoint.processed_event_count);
    }

    /// Empties the system. Nothing that went before has any effect afterwards, not even on the fuel that is consumed.
    pub fn clear(&mut self) {
        self.restore(self.empty);
        self.graph.unifier.invalidate();
        self.graph.unifier.has_hit_depth_limit = false;
        self.inferences.clear();
        self.conclusions.clear();
        self.includes_leak = false;
    }

    pub fn get_consumed_fuel(&self) -> u64 {
        self.graph.unifier.consumed_fuel
    }

    /// Makes the empty system stand for the violations of `clause`, and returns the frame of its premises. `Unknown` and
    /// `NotSubterm` are left to the caller. Returns `None` on a clash.
    pub fn assume_violation(&mut self, clause: &'p Clause) -> Option<Frame> {
        self.includes_leak = clause.includes_leak;
        let (run, is_late) = (self.add_run(clause.step, None, clause.includes_leak), clause.includes_leak);
        let mut frame = run;
        if let Some(pattern) = &clause.pattern {
            frame = self.add_frame(&pattern.terms);
            pattern.bindings.iter().try_for_each(|&(variable, term)| {
                self.graph.unify(Value { frame: run, term: variable }, Value { frame, term })
            })?;
        }
        self.graph.execute(run, clause.step)?;
        for (index, premise) in clause.premises.iter().enumerate() {
            match *premise {
                Premise::HasRecord(term) => {
                    let constraint = Constraint::Record(
                        index,
                        Value { frame, term },
                        StepInstance { frame: run, step: clause.step },
                    );
                    self.constraints.push((constraint, false));
                }
                Premise::Linear(ref sum) => self.graph.add_inequality(sum.map_variables(|term| Value { frame, term })),
                Premise::HasSort(term, sort) => {
                    self.graph.unifier.restrict(Value { frame, term }, sort).then_some(())?
                }
                Premise::Known(term) => self.add_deduction(Deduction {
                    value: Value { frame, term },
                    before: VIOLATION,
                    is_late,
                    owner: run,
                }),
                Premise::Leaks(term) => {
                    let carriers =
                        self.flow.find_carrier(self.protocol.steps[clause.step].role, term).into_iter().collect();
                    self.add_chain(Chain {
                        number: 0,
                        target: VIOLATION,
                        cargo: Value { frame: run, term },
                        frame: run,
                        carriers,
                        is_late,
                    });
                }
                Premise::Unknown(_)
                | Premise::NotSubterm(..)
                | Premise::NotExecuted { .. }
                | Premise::NoEvent { .. }
                | Premise::HasEvent(_) => {}
            }
        }
        self.assume_event_premises(clause, run, frame, true);
        Some(frame)
    }

    pub fn add_frame(&mut self, terms: &'p cryptyc_ir::Terms) -> Frame {
        self.ancestry.push(Ancestry::default());
        self.graph.add_frame(terms)
    }

    /// Adds a run that is to execute `step`, on account of the run `owner`.
    pub fn add_run(&mut self, step: StepId, owner: Option<Frame>, is_late: bool) -> Frame {
        let cause = owner.map(|owner| (self.graph.find_run(owner), step));
        let repeated = cause.and_then(|(owner, _)| {
            self.iter_ancestors(owner)
                .find(|&frame| self.ancestry[frame as usize].cause.is_some_and(|cause| cause.1 == step))
        });
        let unrolling_count = repeated.map_or(0, |frame| self.ancestry[frame as usize].unrolling_count + 1);
        let is_participant = self.protocol.get_role(step).kind.is_honest();
        self.ancestry.push(Ancestry {
            cause,
            unrolling_count,
            rewrite_depth: self.get_rewrite_depth(step, owner),
            is_late: !is_participant && is_late,
        });
        self.graph.consume_fuel(self.ancestry.len() / 4);
        let frame = self.graph.add_run(self.protocol.steps[step].role);
        if self.includes_leak && is_participant {
            self.graph.add_unchecked_edge(Vertex::after_run(frame), LEAK);
        }
        frame
    }

    /// The `Ancestry::rewrite_depth` of a run that would be added for `step`, on account of the run `owner`.
    fn get_rewrite_depth(&self, step: StepId, owner: Option<Frame>) -> u32 {
        let is_generative = self.is_generative.get(self.protocol.steps[step].role.index()) == Some(&true);
        owner.map_or(0, |owner| self.ancestry[owner as usize].rewrite_depth) + u32::from(is_generative)
    }

    /// `frame`, the run on whose account it was added, and so on.
    pub fn iter_ancestors(&self, frame: Frame) -> impl Iterator<Item = Frame> {
        std::iter::successors(Some(frame), |&frame| self.ancestry[frame as usize].cause.map(|cause| cause.0))
    }

    /// Adds one deduction for each component of the value that the attacker does not know initially.
    pub fn add_deduction(&mut self, deduction: Deduction) {
        for value in self.graph.unifier.list_components(deduction.value) {
            if !self.graph.unifier.get_sort(value).is_subset_of(Sort::PUBLIC) {
                self.constraints.push((Constraint::Deduction(Deduction { value, ..deduction }), false));
            }
        }
    }

    fn add_chain(&mut self, chain: Chain) {
        self.constraints.push((Constraint::Chain(Chain { number: self.chain_count, ..chain }), false));
        self.chain_count += 1;
    }

    pub fn mark_solved(&mut self, index: usize) {
        self.constraints[index].1 = true;
        self.trail.push(Undo::Solved(index as u32));
    }

    /// Adds the deductions of the steps that have been executed since the last call.
    fn process_events(&mut self) {
        while let Some(&(event @ StepInstance { frame, step }, is_copy)) =
            self.graph.events.get(self.processed_event_count as usize)
        {
            self.processed_event_count += 1;
            let supplied = match self.graph.get_action(step) {
                _ if is_copy => continue,
                Action::Start { parameters } if self.protocol.get_role(step).kind != RoleKind::Observer => {
                    parameters.as_slice()
                }
                Action::Input { pattern, .. } => std::slice::from_ref(pattern),
                _ => continue,
            };
            let (before, is_late) = (Vertex::from_step(event), self.ancestry[frame as usize].is_late);
            supplied.iter().for_each(|&term| {
                self.add_deduction(Deduction { value: Value { frame, term }, before, is_late, owner: frame })
            });
        }
    }

    pub fn iter_deductions(&self) -> impl Iterator<Item = Deduction> {
        self.constraints.iter().filter_map(|(constraint, _)| match constraint {
            Constraint::Deduction(deduction) => Some(*deduction),
            Constraint::Chain(_)
            | Constraint::Event(_)
            | Constraint::Record(..)
            | Constraint::Sum(_)
            | Constraint::Mask(_) => None,
        })
    }

    pub fn get_timepoint(&self, vertex: Vertex) -> Timepoint {
        match vertex.as_step() {
            Some(event) => Timepoint::Step(event),
            None if vertex == VIOLATION => Timepoint::Violation,
            None if vertex == LEAK => Timepoint::Leak,
            None => Timepoint::Knowledge(self.knowledge[vertex.get_index() - FIRST_KNOWLEDGE_INDEX].value),
        }
    }

    /// The terms of the knowledge nodes, each with the site and the run that created it if the attacker did not.
    pub fn iter_knowledge(&self) -> impl Iterator<Item = (Value, Option<(CarrierId, Frame)>)> {
        self.knowledge.iter().filter(|node| !node.is_duplicate).map(|node| (node.value, node.origin))
    }

    /// Starts to write the system out as a case. `None` if a term is too deep.
    pub fn build_case(&self) -> Option<(TraceBuilder, Vec<cryptyc_ir::TermId>)> {
        let mut builder = TraceBuilder::new_symbolic();
        builder.append(&self.graph, None)?;
        let known = self
            .iter_deductions()
            .map(|deduction| builder.write_term(&self.graph, deduction.value))
            .collect::<Option<_>>()?;
        Some((builder, known))
    }

    pub fn export_case(&self) -> Option<Case> {
        self.build_case().map(|(builder, known)| Case { trace: builder.trace, known })
    }
}
