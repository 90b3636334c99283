//! Data flow within roles: which values a rule must pass to the next, and which of them are integers.
//!
//! Liveness is computed by path exploration on static single assignment form: from each use backwards to the definition.

use oxc_index::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use super::values::{Fuel, Outcome};
use crate::export::edges::{Edge, find_edges};
use crate::export::goals::list_excuse_terms;
use crate::model::{Action, CellId, Protocol, StepId, VarId};
use crate::terms::{Op, TermId, Terms};

/// A location that can be assigned several terms.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Location {
    Cell(CellId),
    /// A variable of a `Join` or a `Loop`.
    Variable(VarId),
}

pub struct Flow<'a> {
    protocol: &'a Protocol,
    /// The atoms that are defined up to each step, and used after it.
    pub live_atoms: IndexVec<StepId, Vec<TermId>>,
    pub edges: FxHashMap<StepId, Edge>,
    /// For the head and each step in the body of a loop, the head of the outermost loop.
    pub outermost_loops: IndexVec<StepId, Option<StepId>>,
    continues: FxHashMap<StepId, Vec<StepId>>,
    integer_locations: FxHashSet<Location>,
}

/// An atom is evaluated once, and then passed from rule to rule. Any other term is rebuilt from its atoms.
fn is_atom(terms: &Terms, term: TermId) -> bool {
    !terms.is_ground(term)
        && matches!(
            terms.get_op(term),
            Op::Variable(..) | Op::Fresh(..) | Op::Read(..) | Op::Now(_) | Op::Destructor(_) | Op::Arithmetic(_)
        )
}

/// The terms that the translation of `action` evaluates, apart from those that it assigns at a `Join`.
pub fn list_operands(protocol: &Protocol, action: &Action) -> Vec<TermId> {
    match *action {
        Action::Establish { .. } | Action::Join { .. } => vec![],
        Action::End { goal, .. } | Action::Secret { goal, .. } | Action::Assert { goal, .. } => {
            [&action.list_operands()[..], &list_excuse_terms(&protocol.goals[goal])].concat()
        }
        _ => action.list_operands().to_vec(),
    }
}

impl<'a> Flow<'a> {
    /// The sets of live atoms are empty until `add_uses` has been called for each step in order.
    pub fn new(protocol: &'a Protocol) -> Self {
        let mut flow = Self {
            protocol,
            live_atoms: index_vec![vec![]; protocol.steps.len()],
            edges: find_edges(protocol),
            outermost_loops: index_vec![None; protocol.steps.len()],
            continues: FxHashMap::default(),
            integer_locations: FxHashSet::default(),
        };
        for (id, step) in protocol.steps.iter_enumerated() {
            let enclosing_loop = step.parent.and_then(|parent| flow.outermost_loops[parent]);
            flow.outermost_loops[id] = enclosing_loop.filter(|&head| protocol.is_ancestor(head + 1, id));
            match &step.action {
                Action::Loop { .. } => _ = flow.outermost_loops[id].get_or_insert(id),
                Action::Continue { head, .. } => flow.continues.entry(*head).or_default().push(id),
                _ => {}
            }
        }
        flow.infer_integer_locations();
        flow
    }

    /// The assignments of the edge that leaves `step`, if there is one.
    pub fn get_assignments(&self, step: StepId) -> &[(VarId, TermId)] {
        self.edges.get(&step).map_or(&[], |edge| &edge.assignments)
    }

    /// Whether every value of `term` is an integer.
    pub fn is_integer(&self, term: TermId) -> bool {
        match self.protocol.terms.get_op(term) {
            Op::Integer(_) | Op::Arithmetic(_) | Op::Now(_) => true,
            Op::Variable(variable, _) if self.protocol.variables[variable].integer_type.is_some() => true,
            _ => self.get_location(term).is_some_and(|location| self.integer_locations.contains(&location)),
        }
    }

    fn get_location(&self, term: TermId) -> Option<Location> {
        match self.protocol.terms.get_op(term) {
            Op::Read(cell, _) => Some(Location::Cell(cell)),
            Op::Variable(variable, _) => Some(Location::Variable(variable)),
            _ => None,
        }
    }

    /// Computes the greatest set of locations to which only integers are assigned.
    fn infer_integer_locations(&mut self) {
        let cells = self.protocol.cells.iter_enumerated();
        let mut assignments: Vec<_> = cells.map(|(id, cell)| (Location::Cell(id), cell.initial_value)).collect();
        for (id, step) in self.protocol.steps.iter_enumerated() {
            let mut variables = self.get_assignments(id).to_vec();
            match &step.action {
                Action::Loop { variables: initial_values } => variables.extend(initial_values),
                &Action::Write { cell, value, .. } => assignments.push((Location::Cell(cell), value)),
                _ => {}
            }
            assignments.extend(variables.into_iter().map(|(variable, term)| (Location::Variable(variable), term)));
        }
        self.integer_locations = assignments.iter().map(|&(location, _)| location).collect();
        let (mut dependents, mut pending) = (FxHashMap::<_, Vec<_>>::default(), vec![]);
        for (location, term) in assignments {
            dependents.entry(self.get_location(term)).or_default().push(location);
            pending.extend((!self.is_integer(term)).then_some(location));
        }
        while let Some(location) = pending.pop() {
            if self.integer_locations.remove(&location) {
                pending.extend(dependents.remove(&Some(location)).unwrap_or_default());
            }
        }
    }

    fn list_predecessors(&self, step: StepId) -> Vec<StepId> {
        match &self.protocol.steps[step].action {
            Action::Join { predecessors, .. } => predecessors.clone(),
            _ => self.protocol.steps[step]
                .parent
                .iter()
                .chain(self.continues.get(&step).into_iter().flatten())
                .copied()
                .collect(),
        }
    }

    /// Marks the atoms that `step` uses as live. `definitions` has the latest step that evaluated each atom other than a variable.
    pub fn add_uses(&mut self, step: StepId, definitions: &mut FxHashMap<TermId, StepId>, fuel: &Fuel) -> Outcome {
        let (protocol, action) = (self.protocol, &self.protocol.steps[step].action);
        // These steps can be executed although a term of theirs fails.
        let can_define =
            !matches!(action, Action::Assume(_) | Action::Assert { .. } | Action::Mismatch { .. } | Action::NoRow(_));
        let (mut pending, mut visited) = (list_operands(protocol, action), FxHashSet::default());
        pending.extend(self.get_assignments(step).iter().map(|&(_, term)| term));
        while let Some(term) = pending.pop() {
            let term = term.strip_inverse();
            if protocol.terms.is_ground(term) || !visited.insert(term) {
                continue;
            }
            fuel.consume(1)?;
            let definition = match protocol.terms.get_op(term) {
                Op::Variable(variable, _) | Op::Fresh(variable, _) => protocol.variables[variable].step,
                _ => definitions.get(&term).copied(),
            };
            match definition.filter(|&definition| protocol.is_ancestor(definition, step)) {
                Some(definition) if definition == step => {}
                Some(definition) => self.mark_live(term, step, definition, fuel)?,
                None => {
                    definitions.extend((can_define && is_atom(&protocol.terms, term)).then_some((term, step)));
                    pending.extend(protocol.terms.get_arguments(term));
                }
            }
        }
        Ok(())
    }

    fn mark_live(&mut self, atom: TermId, user: StepId, definition: StepId, fuel: &Fuel) -> Outcome {
        let mut pending = self.list_predecessors(user);
        while let Some(step) = pending.pop() {
            fuel.consume(1)?;
            if let Err(index) = self.live_atoms[step].binary_search(&atom) {
                self.live_atoms[step].insert(index, atom);
                if step != definition {
                    pending.extend(self.list_predecessors(step));
                }
            }
        }
        Ok(())
    }

    /// Splits the atoms that are live after `step` into those that keep their value throughout its outermost loop, and the rest.
    pub fn split_live_atoms(&self, step: StepId) -> [Vec<TermId>; 2] {
        let Some(head) = self.outermost_loops[step] else { return [vec![], self.live_atoms[step].clone()] };
        let is_loop_variable = |atom| match self.protocol.terms.get_op(atom) {
            Op::Variable(variable, _) => self.protocol.variables[variable].step == Some(head),
            _ => false,
        };
        let invariants: Vec<_> =
            self.live_atoms[head].iter().copied().filter(|&atom| !is_loop_variable(atom)).collect();
        let others =
            self.live_atoms[step].iter().copied().filter(|atom| invariants.binary_search(atom).is_err()).collect();
        [invariants, others]
    }
}
