//! The reduction rules that have at most one case.

use cryptyc_ir::Role;
use cryptyc_kernel::certificate::{Inference, Value};

use super::{Constraint, Deduction, Derivability, FIRST_KNOWLEDGE_INDEX, KnowledgeNode, System, Undo, VIOLATION};
use crate::fault::Fault;
use crate::graph::{Decision, Fingerprint, Vertex};

impl System<'_> {
    pub fn record(&mut self, inference: Inference) {
        self.inferences.extend(self.is_certifying.then_some(inference));
    }

    /// Adds the deductions of new steps, and applies the rules that can change equations. Returns `None` on a
    /// contradiction. If an equation must be split on first, appends its cases and returns its inference.
    pub fn normalize(&mut self, decisions: &mut impl Extend<Decision>) -> Option<Option<Inference>> {
        loop {
            self.check_cycle()?;
            if self.graph.has_state && !self.is_certifying {
                self.graph.propagate_order()?;
            }
            if let Some(inference) = self.graph.list_equation_cases(decisions) {
                return Some(Some(inference));
            }
            self.process_events();
            let (inferences, is_certifying) = (&mut self.inferences, self.is_certifying);
            self.graph.propagate_mismatches(&mut |inference| inferences.extend(is_certifying.then_some(inference)))?;
            if !self.index_knowledge()? {
                self.check_absences()?;
                self.check_cycle()?;
                return self.check_integers().map(|()| None);
            }
        }
    }

    pub fn check_integers(&mut self) -> Option<()> {
        self.graph.check_integers().map_err(|inference| self.record(inference)).ok()
    }

    pub fn check_cycle(&mut self) -> Option<()> {
        let Some(vertex) = self.graph.cycle else { return Some(()) };
        self.record(Inference::Cycle(self.get_timepoint(vertex)));
        None
    }

    fn get_node_key(&mut self, value: Value, is_late: bool) -> Fingerprint {
        self.graph.unifier.get_fingerprint(value).wrapping_add(is_late.into())
    }

    /// Identifies the knowledge nodes of equal terms. Returns whether that merged runs, and `None` if origins conflict.
    fn index_knowledge(&mut self) -> Option<bool> {
        if self.node_index.1 != self.graph.unifier.get_version() {
            self.node_index.0.clear();
            (self.node_index.1, self.node_index.2) = (self.graph.unifier.get_version(), 0);
        }
        while let Some(&KnowledgeNode { value, is_late, origin, is_duplicate }) = self.knowledge.get(self.node_index.2)
        {
            let (index, key) = (self.node_index.2, self.get_node_key(value, is_late));
            let key = if Fault::HastyUnique.is_planted() { 0 } else { key };
            self.node_index.2 += 1;
            self.graph.consume_fuel(3);
            let first =
                if is_duplicate { index } else { *self.node_index.0.entry(key).or_insert(index as u32) as usize };
            match (self.knowledge[first].origin, origin) {
                _ if first == index => {}
                (None, None) => self.mark_duplicate(first, index),
                (Some((site, left)), Some((other, right)))
                    if site == other && self.graph.find_run(left) == self.graph.find_run(right) =>
                {
                    self.mark_duplicate(first, index);
                }
                (left, right) => {
                    self.record(Inference::Unique(value));
                    let ((site, left), (other, right)) = left.zip(right)?;
                    (site == other).then_some(())?;
                    self.graph.unify(
                        Value { frame: left, term: Role::IDENTITY },
                        Value { frame: right, term: Role::IDENTITY },
                    )?;
                    return Some(true);
                }
            }
        }
        Some(false)
    }

    /// Makes two nodes simultaneous, and drops the chains of the later one.
    fn mark_duplicate(&mut self, first: usize, duplicate: usize) {
        self.knowledge[duplicate].is_duplicate = true;
        self.trail.push(Undo::Duplicate(duplicate as u32));
        let [first, duplicate] = [first, duplicate].map(|index| Vertex::from_index(FIRST_KNOWLEDGE_INDEX + index));
        if self.graph.reaches(first, duplicate) || self.graph.reaches(duplicate, first) {
            self.graph.cycle = self.graph.cycle.or(Some(first));
        }
        self.graph.add_unchecked_edge(first, duplicate);
        self.graph.add_unchecked_edge(duplicate, first);
        self.graph.consume_fuel(self.constraints.len() / 2);
        for index in 0..self.constraints.len() {
            if matches!(&self.constraints[index], (Constraint::Chain(chain), false) if chain.target == duplicate) {
                self.mark_solved(index);
            }
        }
    }

    pub(super) fn find_knowledge_node(&mut self, value: Value, is_late: bool) -> Option<Vertex> {
        let phases =
            [false, true].into_iter().take(if self.knowledge.is_empty() { 0 } else { 1 + usize::from(is_late) });
        let index = phases.into_iter().find_map(|is_late| {
            let key = self.get_node_key(value, is_late);
            self.node_index.0.get(&key).copied()
        });
        index.map(|index| Vertex::from_index(FIRST_KNOWLEDGE_INDEX + index as usize))
    }

    /// Solves the deductions of tuples, of initial knowledge and of terms that have a knowledge node. It must follow
    /// `normalize`. Returns `None` on a contradiction.
    pub fn solve_trivial_deductions(&mut self) -> Option<()> {
        let leaked = match self.constraints.first() {
            Some((Constraint::Chain(chain), _)) if chain.target == VIOLATION => Some(chain.cargo),
            _ => None,
        };
        let mut index = 0;
        while let Some((constraint, is_solved)) = self.constraints.get(index) {
            if let (&Constraint::Deduction(deduction), false) = (constraint, is_solved) {
                self.solve_if_trivial(index, deduction, leaked)?;
                self.check_cycle()?;
            }
            index += 1;
        }
        self.graph.consume_fuel(index / 2);
        if self.graph.has_xor() { self.simplify_sums() } else { Some(()) }
    }

    /// `leaked` is the variable of the root's `Leaks` premise.
    fn solve_if_trivial(&mut self, index: usize, deduction: Deduction, leaked: Option<Value>) -> Option<()> {
        self.graph.consume_fuel(2);
        let value = self.graph.unifier.resolve(deduction.value);
        if self.graph.unifier.is_tuple(value) {
            self.mark_solved(index);
            self.add_deduction(deduction);
            return Some(());
        }
        if leaked.is_some_and(|cargo| self.graph.unifier.is_equal(cargo, value))
            && self.graph.reaches(deduction.before, VIOLATION)
        {
            self.graph.cycle = Some(VIOLATION);
        }
        if self.graph.unifier.is_variable(value) {
            return Some(());
        }
        match self.get_derivability(value, deduction.is_late) {
            Derivability::Impossible => {
                self.record(Inference::Underivable);
                return None;
            }
            Derivability::Trivial => self.mark_solved(index),
            _ => match self.find_knowledge_node(value, deduction.is_late) {
                Some(node) => {
                    self.mark_solved(index);
                    self.graph.add_edge(node, deduction.before);
                }
                None if !self.is_certifying && self.can_only_be_composed(value) => {
                    self.compose(index, deduction);
                    self.index_knowledge()?;
                }
                None => {}
            },
        }
        Some(())
    }
}
