//! The values that come from outside the protocol: parameters, and inputs to which no role sends.
//!
//! Their components are public. With shared state, where one request refers to the result of another, a component can
//! also be one of an earlier output that no role receives, such as a handle.

use cryptyc_ir::{Access, Head, Sort, StepId, TermId};
use cryptyc_kernel::certificate::{StepInstance, Value};
use rustc_hash::FxHashSet;

use super::{Change, Move, Network};
use crate::graph::{Scope, Vertex};

impl Network<'_> {
    pub(super) fn is_public(&mut self, value: Value) -> bool {
        self.graph.unifier.list_components(value).into_iter().all(|component| self.is_public_component(component))
    }

    /// The variables among the components of the external values.
    fn list_external_variables(&mut self) -> Vec<Value> {
        let unifier = &mut self.graph.unifier;
        let mut values: Vec<_> = self.external_values.iter().flat_map(|it| unifier.list_components(it.1)).collect();
        values.retain(|&value| unifier.is_variable(value));
        values
    }

    /// Whether the equations let each of those variables be an exclusive-or of public terms.
    pub(super) fn has_public_sums(&mut self) -> bool {
        let variables = self.list_external_variables();
        let dependencies = self.graph.list_dependencies(&variables);
        dependencies.iter().flat_map(|entry| &entry.1.summands).all(|&summand| self.is_public(summand))
    }

    /// Prepares a solution for a trace.
    pub fn define_sums(&mut self) {
        if self.graph.has_xor() {
            let variables = self.list_external_variables();
            self.graph.define_sums(&variables);
        }
    }

    /// Whether `component` is a variable, or a public term over hosts, or the public key of either.
    fn is_public_component(&self, component: Value) -> bool {
        let (unifier, signature) = (&self.graph.unifier, &self.context.protocol.signature);
        let is_over_hosts = |value: Value| {
            unifier.iter_arguments(value).all(|host| unifier.get_sort(unifier.resolve(host)).is_subset_of(Sort::HOST))
        };
        let is_public_key = |key: Value| {
            let mut private_keys = unifier.iter_arguments(key).map(|argument| unifier.resolve(argument));
            let has_rule = || !self.context.flow.rules.find(unifier.get_index_key(key)).is_empty();
            private_keys.all(|inner| unifier.is_variable(inner) || (is_over_hosts(inner) && has_rule()))
        };
        match unifier.get_head(component) {
            Head::Variable(..) => true,
            Head::Symbol(_) if unifier.get_sort(component) == Sort::PUBLIC_KEY => is_public_key(component),
            Head::Symbol(symbol) => signature.symbols[symbol].access == Access::Public && is_over_hosts(component),
            Head::Name(..) | Head::Atom(_) => false,
        }
    }

    /// If a component of an external value is not public and has no source yet, appends its moves and returns true.
    pub(super) fn list_external_sources(&mut self, moves: &mut Vec<Move>) -> bool {
        for index in 0..self.external_values.len() as u32 {
            self.graph.consume_fuel(1 + self.passed_back.len());
            let (event, whole) = self.external_values[index as usize];
            for value in self.graph.unifier.list_components(whole) {
                if self.is_public_component(value)
                    || self.passed_back.iter().any(|it| it.0 == index && self.graph.unifier.is_equal(it.1, value))
                {
                    continue;
                }
                let (context, start) = (self.context, moves.len());
                for &output in &context.routing.get_group(context.protocol.steps[event.step].role).unmatched_outputs {
                    self.list_sources_at(index, value, output, moves);
                }
                moves[start..].sort_by_key(|next| matches!(next, Move::PassBack { run: None, .. }));
                return true;
            }
        }
        false
    }

    /// Appends a move for each run and each component of `output` that may equal `value`.
    fn list_sources_at(&mut self, index: u32, value: Value, output: StepId, moves: &mut Vec<Move>) {
        let protocol = self.context.protocol;
        let (role, terms) = (protocol.steps[output].role, &protocol.get_role(output).terms);
        let (mut pending, mut visited) = (vec![self.get_message(output)], FxHashSet::default());
        while let Some(term) = pending.pop() {
            self.graph.consume_fuel(1 + self.runs[role].all.len());
            if terms.is_tuple(term) {
                pending.extend(terms.get_arguments(term).iter().filter(|&&field| visited.insert(field)));
                continue;
            }
            for &frame in &self.runs[role].all {
                if self.graph.can_execute(frame, output)
                    && self.graph.unifier.may_unify(value, term, Scope::Existing(frame), true)
                {
                    moves.push(Move::PassBack { index, value, run: Some(frame), output, term });
                }
            }
            if self.graph.unifier.may_unify(value, term, Scope::New(terms), true) && self.admit_run(role) {
                moves.push(Move::PassBack { index, value, run: None, output, term });
            }
        }
    }

    /// Makes the component `term` of `output` the source of `value`, a component of the external value at `index`.
    pub(super) fn pass_back(&mut self, index: u32, value: Value, output: StepInstance, term: TermId) -> Option<()> {
        self.passed_back.push((index, value));
        self.trail.push(Change::PassedBack);
        let sent = self.graph.execute(output.frame, output.step)?;
        self.graph.add_edge(sent, Vertex::from_step(self.external_values[index as usize].0));
        self.graph.cycle.is_none().then_some(())?;
        self.graph.unify(value, Value { frame: output.frame, term })
    }
}
