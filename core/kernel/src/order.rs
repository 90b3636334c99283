//! The happens-before order that a constraint system implies. It is computed only where a rule asks for it.
//!
//! Each vertex is a position in a *lane*. A run is a lane, ordered by its steps, and any other vertex is a lane alone.

use cryptyc_ir::{Protocol, StepId};

use crate::certificate::{Timepoint, Value};
use crate::system::{System, Vertex};

/// A lane, and a position in it.
type Position = (usize, usize);

pub(crate) struct Order {
    edges: Vec<(Position, Position)>,
    /// For each knowledge vertex, the first one with an equal term.
    representatives: Vec<usize>,
    /// For each frame, the frame that represents its run.
    runs: Vec<usize>,
}

impl Order {
    pub fn new(system: &mut System) -> Self {
        let terms: Vec<Value> = system.knowledge.iter().map(|node| node.value).collect();
        let find_term =
            |system: &mut System, value| terms.iter().position(|&term| system.unifier.is_equal(term, value));
        let representatives = (0..terms.len()).map(|index| find_term(system, terms[index]).unwrap_or(index)).collect();
        let runs = (0..system.runs.len() as u32)
            .map(|frame| system.get_role(frame).map_or(frame, |_| system.find_run(frame)) as usize);
        let mut order = Self { edges: vec![], representatives, runs: runs.collect() };
        for (frame, run) in system.runs.iter().enumerate() {
            if run.is_some_and(|(role, _)| system.protocol.roles[role].kind.is_honest()) {
                order.edges.push(((order.runs[frame], usize::MAX), order.locate(Vertex::Leak)));
            }
        }
        let leaked = system.chains.first().filter(|chain| chain.target == Vertex::Violation).map(|chain| chain.cargo);
        for index in 0..system.deductions.len() {
            let (value, before) = system.deductions[index];
            for component in system.unifier.list_components(value) {
                let known = find_term(system, component).map(Vertex::Knowledge);
                let violation =
                    leaked.filter(|&cargo| system.unifier.is_equal(cargo, component)).map(|_| Vertex::Violation);
                known.into_iter().chain(violation).for_each(|vertex| order.add_edge(system.protocol, vertex, before));
            }
        }
        for index in 0..system.xor.sums.len() {
            let sum = system.xor.sums[index];
            let known = find_term(system, sum.value).map(Vertex::Knowledge);
            known.into_iter().for_each(|vertex| order.add_edge(system.protocol, vertex, sum.before));
        }
        for index in 0..system.xor.unknown_operands.len() {
            let (operand, step) = system.xor.unknown_operands[index];
            for (whole, before) in system.deductions.clone() {
                if system.has_component(whole, operand) {
                    order.add_edge(system.protocol, step, before);
                }
            }
            for sum in &system.xor.sums {
                if system.unifier.is_equal(sum.value, operand) {
                    order.add_edge(system.protocol, step, sum.before);
                }
            }
        }
        system.edges.iter().for_each(|&(earlier, later)| order.add_edge(system.protocol, earlier, later));
        order
    }

    fn add_edge(&mut self, protocol: &Protocol, earlier: Vertex, later: Vertex) {
        let get_step = |vertex| if let Vertex::Step(event) = vertex { Some(event.step) } else { None };
        let [from, to] =
            protocol.widen_edge(get_step(earlier), get_step(later)).map(|step| step.map_or(0, StepId::index));
        self.edges.push(((self.locate(earlier).0, from), (self.locate(later).0, to)));
    }

    fn locate(&self, vertex: Vertex) -> Position {
        match vertex {
            Vertex::Step(event) => (self.runs[event.frame as usize], event.step.index()),
            Vertex::Violation => (self.runs.len(), 0),
            Vertex::Leak => (self.runs.len() + 1, 0),
            Vertex::Knowledge(index) => (self.runs.len() + 2 + self.representatives[index], 0),
        }
    }

    pub fn is_same(&self, left: Vertex, right: Vertex) -> bool {
        self.locate(left) == self.locate(right)
    }

    /// Whether `earlier` strictly precedes `later`.
    pub fn precedes(&self, earlier: Vertex, later: Vertex) -> bool {
        let (start, end) = (self.locate(earlier), self.locate(later));
        // In each lane, the first position that `start` strictly precedes.
        let mut reached = vec![None; self.runs.len() + 2 + self.representatives.len()];
        reached[start.0] = Some(start.1 + 1);
        let is_reached = |reached: &[Option<usize>], (lane, position): Position| {
            reached[lane].is_some_and(|first| first <= position)
        };
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &(from, to) in self.edges.iter().rev() {
                if (from == start || is_reached(&reached, from)) && !is_reached(&reached, to) {
                    reached[to.0] = Some(to.1);
                    has_changed = true;
                }
            }
        }
        is_reached(&reached, end)
    }
}

impl System<'_> {
    /// The vertex that a certificate means by `timepoint`, if the system has one.
    pub(crate) fn find_vertex(&mut self, timepoint: Timepoint) -> Option<Vertex> {
        match timepoint {
            Timepoint::Step(event) => self.has_executed(event).then_some(Vertex::Step(event)),
            Timepoint::Knowledge(value) if !self.unifier.contains(value) => None,
            Timepoint::Knowledge(value) => {
                self.knowledge.iter().position(|node| self.unifier.is_equal(node.value, value)).map(Vertex::Knowledge)
            }
            Timepoint::Violation => Some(Vertex::Violation),
            Timepoint::Leak => Some(Vertex::Leak),
        }
    }
}
