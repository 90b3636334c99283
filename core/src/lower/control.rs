//! Translates joins and loops.
//!
//! The IR has no cycles, so a role is cut into *segments*: one at its start, one at the head of each loop, and one at each
//! join that follows a loop in an arm. Each but the first is a continuation, which starts by loading what is in scope.
//!
//! A loop has two records. Its *entry* holds what does not change, and its name identifies one execution of the loop.
//! The record of a *pass* is a cell at that name, with the loop's variables and a copy of each integer in scope.

use cryptyc_ir::{self as ir, LoadMode, Sort, Storage, VariableId};
use oxc_index::IndexVec;
use rustc_hash::FxHashMap;

use super::branches::Test;
use super::{Lowering, Record};
use crate::model::{Action, Protocol, StepId, VarId};
use crate::terms::{Op, TermId};

#[derive(Default)]
pub(super) struct ControlFlow {
    /// For each step, the first step of its segment. Empty if no role has a join or a loop.
    segments: IndexVec<StepId, StepId>,
    /// For each predecessor of a join, that join and its index among the predecessors.
    joins: FxHashMap<StepId, (StepId, usize)>,
    /// The loops that go back to their head from another segment.
    nesting_loops: rustc_hash::FxHashSet<StepId>,
    /// For the head of each continuation, what it starts with.
    heads: FxHashMap<StepId, Head>,
    /// In the current segment, the name of the entry of each loop that it is in or follows.
    instances: Vec<(StepId, ir::TermId)>,
}

#[derive(Clone)]
struct Head {
    /// The record of a loop's entry, or of a join.
    entry: ir::SymbolId,
    pass: Option<ir::SymbolId>,
    /// The terms in scope that `entry` holds, and the integers that `pass` holds.
    constants: Vec<TermId>,
    integers: Vec<TermId>,
    /// The loops whose bodies contain it. `entry` holds the name of the entry of each.
    outer_loops: Vec<StepId>,
}

impl ControlFlow {
    pub fn new(model: &Protocol) -> Self {
        let mut flow = Self::default();
        if !model.steps.iter().any(|step| matches!(step.action, Action::Join { .. } | Action::Loop { .. })) {
            return flow;
        }
        for (id, step) in model.steps.iter_enumerated() {
            let inherited = step.parent.map_or(id, |parent| flow.segments[parent]);
            let is_head = match &step.action {
                Action::Loop { .. } => true,
                Action::Join { predecessors, .. } => {
                    flow.joins.extend(predecessors.iter().enumerate().map(|(index, &it)| (it, (id, index))));
                    predecessors.iter().any(|&predecessor| flow.segments[predecessor] != inherited)
                }
                &Action::Continue { head, .. } => {
                    flow.nesting_loops.extend((head != inherited).then_some(head));
                    false
                }
                _ => false,
            };
            flow.segments.push(if is_head { id } else { inherited });
        }
        flow
    }

    /// Whether `step` is the first of a continuation.
    pub fn is_head(&self, model: &Protocol, step: StepId) -> bool {
        self.segments.get(step) == Some(&step) && model.steps[step].parent.is_some()
    }
}

/// The variables that the `Join` or the `Loop` at `step` binds.
fn list_variables(model: &Protocol, step: StepId) -> Vec<VarId> {
    match &model.steps[step].action {
        Action::Join { variables, .. } => variables.iter().map(|it| it.0).collect(),
        Action::Loop { variables } => variables.iter().map(|it| it.0).collect(),
        _ => vec![],
    }
}

impl Lowering<'_> {
    /// The variables, names and reads that have a value after `last`, with the oldest first.
    fn list_scope(&self, last: StepId) -> Vec<TermId> {
        let (model, mut scope) = (self.model, vec![]);
        for step in model.iter_ancestors(last) {
            let variables = match &model.steps[step].action {
                Action::Start => model.roles[model.steps[step].role].parameters.iter().map(|it| it.variable).collect(),
                Action::New { name, .. } => vec![*name],
                Action::Input { binders, .. } | Action::Match { binders, .. } => binders.clone(),
                Action::Lookup { row, .. } => row.binders.clone(),
                _ => list_variables(model, step),
            };
            scope.extend(variables.into_iter().map(|variable| model.variables[variable].term));
            if let Action::Evaluate { term } | Action::Match { value: term, .. } = model.steps[step].action {
                scope.extend(self.translations.list_reads(model, [term]));
            }
        }
        scope.sort_unstable();
        scope.dedup();
        scope
    }

    fn get_head(&mut self, step: StepId) -> Head {
        if let Some(head) = self.control.heads.get(&step) {
            return head.clone();
        }
        let (model, parent) = (self.model, self.model.steps[step].parent.expect("a continuation follows a step"));
        let is_loop = matches!(model.steps[step].action, Action::Loop { .. });
        let is_integer = |&term: &TermId| is_loop && self.integer_sorts.is_integer(model, term);
        let (integers, constants): (Vec<_>, Vec<_>) = self.list_scope(parent).into_iter().partition(is_integer);
        let is_outer =
            |&it: &StepId| matches!(model.steps[it].action, Action::Loop { .. }) && model.is_ancestor(it + 1, step);
        let outer_loops = model.iter_ancestors(parent).filter(is_outer).collect();
        self.captured_count += integers.len() + constants.len();
        let variables = list_variables(model, step).into_iter().map(|variable| model.variables[variable].term);
        let fields = variables.chain(integers.iter().copied()).collect();
        let head = Head {
            entry: self.add_record_symbol(Storage::Table, Record::Entry(step)),
            pass: is_loop.then(|| self.add_record_symbol(Storage::Cell, Record::Pass { head: step, fields })),
            constants,
            integers,
            outer_loops,
        };
        self.control.heads.insert(step, head.clone());
        head
    }

    fn get_instance(&self, head: StepId) -> ir::TermId {
        self.control.instances.iter().find(|it| it.0 == head).expect("the segment is in that loop").1
    }

    /// Ends the run with the records from which the continuation at `step` starts. `values` are those of its variables.
    pub(super) fn enter_continuation(&mut self, step: StepId, values: &[TermId]) {
        let head = self.get_head(step);
        let mut fields = self.lower_terms(&head.constants);
        fields.extend(head.outer_loops.iter().map(|&it| self.get_instance(it)));
        let name = self.add_record_name();
        match head.pass {
            Some(_) => self.add_pass(&head, name, values),
            None => fields.extend(self.lower_terms(values)),
        }
        self.add_named_store(head.entry, name, &fields);
    }

    /// Ends a pass of the loop at `step`.
    pub(super) fn continue_loop(&mut self, step: StepId, values: &[TermId]) {
        let head = self.get_head(step);
        self.add_pass(&head, self.get_instance(step), values);
    }

    fn add_pass(&mut self, head: &Head, instance: ir::TermId, values: &[TermId]) {
        let fields = [vec![instance], self.lower_terms(values), self.lower_terms(&head.integers)].concat();
        self.add_store(head.pass.expect("`head` is that of a loop"), &fields);
    }

    /// The first steps of the continuation at `step`, after its `Start`.
    pub(super) fn load_scope(&mut self, step: StepId) {
        let (model, head) = (self.model, self.get_head(step));
        let mut fields: Vec<_> = head.constants.iter().map(|&term| self.capture_term(term)).collect();
        self.control.instances = head.outer_loops.iter().map(|&it| (it, self.add_fresh_variable(Sort::NAME))).collect();
        fields.extend(self.control.instances.iter().map(|it| it.1));
        let variables = list_variables(model, step).into_iter().map(|variable| model.variables[variable].term);
        let mut variables: Vec<_> = variables.map(|term| self.lower_term(term)).collect();
        let Some(pass) = head.pass else {
            fields.extend(variables);
            let (pattern, binders) = self.build_record_pattern(head.entry, &fields, fields.clone());
            return self.add_access(ir::Action::Load { pattern, binders, mode: LoadMode::Remove });
        };
        let (pattern, binders) = self.build_record_pattern(head.entry, &fields, fields.clone());
        let instance = binders[0];
        self.control.instances.push((step, instance));
        self.add_step(ir::Action::Load { pattern, binders, mode: LoadMode::Read });
        variables.extend(head.integers.iter().map(|&term| self.capture_term(term)));
        let (pattern, binders) = self.build_record_pattern(pass, &[&[instance], &variables[..]].concat(), variables);
        let mode = if self.control.nesting_loops.contains(&step) { LoadMode::Remove } else { LoadMode::Lock };
        self.add_step(ir::Action::Load { pattern, binders, mode });
    }

    /// A variable that stands for `term` in the current continuation.
    fn capture_term(&mut self, term: TermId) -> ir::TermId {
        let variable = match self.model.terms.get_op(term) {
            Op::Variable(..) => return self.lower_term(term),
            Op::Fresh(name, _) => self.translations.terms.add_variable(VariableId::new(name.index()), 0, Sort::NAME),
            _ => self.add_fresh_variable(if self.integer_sorts.is_integer(self.model, term) {
                Sort::INTEGER
            } else {
                Sort::ANY
            }),
        };
        self.translations.insert(term, variable);
        variable
    }

    /// If `step` ends an arm, binds the variables of the join that follows it.
    pub(super) fn leave_arm(&mut self, step: StepId) {
        let (model, Some(&(join, index))) = (self.model, self.control.joins.get(&step)) else { return };
        let Action::Join { variables, .. } = &model.steps[join].action else { unreachable!("`join` is one") };
        let values: Vec<_> = variables.iter().map(|(_, values)| values[index]).collect();
        if self.control.is_head(model, join) {
            return self.enter_continuation(join, &values);
        }
        let mut binders: Vec<_> = variables.iter().map(|it| self.lower_term(model.variables[it.0].term)).collect();
        let (mut values, (field_variables, fields)) = (self.lower_terms(&values), self.leave_cell_arm(join));
        binders.extend(field_variables);
        values.extend(fields);
        let action = match binders.is_empty() {
            true => ir::Action::Skip,
            false => {
                Test { value: self.build_tuple(&values), pattern: self.build_tuple(&binders), binders }.build_match()
            }
        };
        self.add_step(action);
    }

    /// Adds the `Action::Join` at `step`, which is in the same segment as its predecessors.
    pub(super) fn add_join(&mut self, step: StepId, predecessors: &[StepId]) {
        let model = self.model;
        let mut binders: Vec<_> =
            list_variables(model, step).into_iter().map(|it| self.lower_term(model.variables[it].term)).collect();
        binders.extend(self.join_cells(step));
        let predecessors = predecessors.iter().map(|&predecessor| self.source_map.last_steps[predecessor]).collect();
        self.add_step(ir::Action::Join { predecessors, binders });
    }
}
