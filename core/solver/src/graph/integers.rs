//! The constraints of a graph on integers, and on the subterm order.

use cryptyc_ir::{Action, Head, Integer, Linear, Role, Sort, Storage, TermId, ValidProtocol};
use cryptyc_kernel::certificate::{Inference, StateRule, StepInstance, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Graph;
use crate::arithmetic::{self, Outcome};

/// A value for each resolved integer variable that has a constraint.
pub type Model = FxHashMap<Value, Integer>;

enum Solution {
    Model(Model),
    Refutation(Inference),
    Unknown,
}

/// The terms of `role` that may be integers, and whose equality with others can matter.
pub(super) fn list_compared_terms(protocol: &ValidProtocol, role: &Role) -> Vec<TermId> {
    let (terms, mut compared) = (&role.terms, vec![]);
    for term in terms.iter() {
        let (head, arguments) = terms.view(term);
        let is_cell = protocol.signature.get_storage(head) == Some(Storage::Cell);
        compared.extend(arguments.iter().take(if is_cell { 2 } else { usize::MAX }));
    }
    for step in protocol.iter_subtree(role.start) {
        match &protocol.steps[step].action {
            Action::Mismatch { value, pattern, .. } => compared.extend([value, pattern]),
            Action::Event { label, .. } => compared.extend(&label.arguments),
            Action::Goal(goal) => {
                compared.extend(protocol.goals[*goal].agreement.iter().flat_map(|it| &it.label.arguments))
            }
            _ => {}
        }
    }
    compared.retain(|&term| terms.get_sort(term).intersects(Sort::INTEGER));
    compared.sort_unstable();
    compared.dedup();
    compared
}

impl Graph<'_> {
    pub fn add_inequality(&mut self, sum: Linear<Value>) {
        self.inequalities.push(sum);
        self.unifier.increment_version();
    }

    fn get_literal(&self, value: Value) -> Option<&Integer> {
        self.protocol.signature.get_integer(self.unifier.get_head(self.unifier.resolve(value)))
    }

    /// `sum` over resolved variables alone.
    pub fn resolve_sum(&self, sum: &Linear<Value>) -> Linear<Value> {
        self.evaluate_sum(sum, |value| value)
    }

    /// As `resolve_sum`, where each variable of `sum` stands for the value that `evaluate` returns.
    fn evaluate_sum<V: Copy + Ord>(&self, sum: &Linear<V>, evaluate: impl Fn(V) -> Value) -> Linear<Value> {
        let (mut monomials, mut constant) = (Vec::with_capacity(sum.get_monomials().len()), sum.constant.clone());
        for (variable, coefficient) in sum.get_monomials() {
            let value = self.unifier.resolve(evaluate(*variable));
            match self.get_literal(value) {
                Some(literal) => constant += literal * coefficient,
                None => monomials.push((value, coefficient.clone())),
            }
        }
        Linear::new(monomials, constant)
    }

    /// The events of each run, once.
    pub(super) fn iter_own_events(&self) -> impl Iterator<Item = (usize, StepInstance)> {
        self.events
            .iter()
            .map(|entry| entry.0)
            .enumerate()
            .filter(|(_, event)| self.find_run(event.frame) == event.frame)
    }

    fn list_inequalities(&self) -> Vec<Linear<Value>> {
        let mut sums: Vec<_> = self.inequalities.iter().map(|sum| self.resolve_sum(sum)).collect();
        for (_, StepInstance { frame, step }) in self.iter_own_events() {
            let evaluate = |term| Value { frame, term };
            let get_sum = |term| Linear::from_variable(evaluate(term));
            let equate = |variable, value| {
                let difference = self.resolve_sum(&(get_sum(variable) - value));
                [-difference.clone(), difference]
            };
            match *self.get_action(step) {
                Action::Assume(ref sum) => sums.push(self.evaluate_sum(sum, evaluate)),
                Action::Now { variable } => sums.push(self.resolve_sum(&get_sum(variable))),
                Action::Compute { variable, ref value } => sums.extend(equate(variable, value.map_variables(evaluate))),
                Action::Multiply { variable, factors } => {
                    let product =
                        (0..2).find_map(|it| Some(get_sum(factors[1 - it]) * self.get_literal(evaluate(factors[it]))?));
                    sums.extend(product.into_iter().flat_map(|product| equate(variable, product)));
                }
                _ => {}
            }
            let invariants = self.invariants.and_then(|invariants| invariants.get(&step)).into_iter().flatten();
            sums.extend(invariants.map(|sum| self.evaluate_sum(sum, evaluate)));
        }
        sums
    }

    /// What the constraints on integers depend on. Each number only grows until a checkpoint is restored.
    pub(super) fn get_integer_version(&self) -> [usize; 3] {
        [self.unifier.get_trail_length(), self.events.len(), self.inequalities.len()]
    }

    /// Solves the constraints on integers, unless they are unchanged. If they have no solution, returns the inference.
    pub fn check_integers(&mut self) -> Result<(), Inference> {
        if !self.has_state || self.model.0 == Some(self.get_integer_version()) {
            return Ok(());
        }
        let sums = self.list_inequalities();
        self.consume_fuel(self.events.len() + 12 * sums.len());
        self.model = (
            Some(self.get_integer_version()),
            match solve_sums(&sums, &mut self.unifier.consumed_fuel) {
                Solution::Model(model) => model,
                Solution::Refutation(inference) => return Err(inference),
                Solution::Unknown => Model::default(),
            },
        );
        Ok(())
    }

    /// Whether `sum` is not negative in the model that `check_integers` found.
    pub fn satisfies_model(&self, sum: &Linear<Value>) -> bool {
        self.resolve_sum(sum).evaluate(|value| self.model.1.get(&value)).is_some_and(|value| value >= Integer::ZERO)
    }

    /// A model in which each product is right, as far as fixing one of its factors finds one.
    pub fn compute_exact_model(&self) -> Option<Model> {
        let find_model = |sums: &[_]| match solve_sums(sums, &mut 0) {
            Solution::Model(model) => Some(model),
            Solution::Refutation(_) | Solution::Unknown => None,
        };
        let mut sums = self.list_inequalities();
        let mut model = find_model(&sums)?;
        for (_, StepInstance { frame, step }) in self.iter_own_events() {
            let Action::Multiply { variable, factors } = *self.get_action(step) else { continue };
            let get_sum = |term| self.resolve_sum(&Linear::from_variable(Value { frame, term }));
            let guesses = (0..2).flat_map(|index| {
                let current = get_sum(factors[index]).evaluate(|value| model.get(&value));
                current.into_iter().chain([1, 2, -1, 0, 3, -2].map(Integer::from)).map(move |guess| (index, guess))
            });
            (sums, model) = guesses.collect::<Vec<_>>().into_iter().find_map(|(index, guess)| {
                let product = get_sum(variable) - get_sum(factors[1 - index]) * &guess;
                let factor = get_sum(factors[index]) - Linear::from_constant(guess);
                let sums = [&sums[..], &[-product.clone(), product, -factor.clone(), factor]].concat();
                find_model(&sums).map(|model| (sums, model))
            })?;
        }
        Some(model)
    }

    /// The rule `Compare` for integers that are not equated, and have the same value in the model.
    pub fn list_coincidences(&mut self) -> Vec<StateRule> {
        let (mut first_values, mut visited, mut rules) = (FxHashMap::default(), FxHashSet::default(), vec![]);
        let terms = self
            .iter_runs()
            .flat_map(|(frame, role)| self.compared_terms[role].iter().map(move |&term| Value { frame, term }));
        for value in terms.map(|value| self.unifier.resolve(value)).filter(|&value| visited.insert(value)) {
            let Some(integer) = self.get_literal(value).or_else(|| self.model.1.get(&value)) else { continue };
            let first = *first_values.entry(integer).or_insert(value);
            let is_literal = |value| matches!(self.unifier.get_head(value), Head::Symbol(_));
            if first != value && !(is_literal(first) && is_literal(value)) {
                rules.push(StateRule::Compare(first, value));
            }
        }
        self.consume_fuel(4 * visited.len());
        rules
    }

    /// Whether the terms and `subterms` imply that `part` is a strict subterm of `whole`.
    pub fn is_strict_subterm(&mut self, part: Value, whole: Value) -> bool {
        let (unifier, mut pending, mut visited) = (&mut self.unifier, vec![whole], FxHashSet::default());
        while let Some(value) = pending.pop().map(|value| unifier.resolve(value)) {
            unifier.consume_fuel(4 + self.subterms.len());
            if visited.insert(value) {
                let first = pending.len();
                pending.extend(unifier.iter_arguments(value));
                pending.extend(self.subterms.iter().filter(|it| unifier.is_equal(it.1, value)).map(|it| it.0));
                if pending[first..].iter().any(|&below| unifier.is_equal(below, part)) {
                    return true;
                }
            }
        }
        false
    }
}

fn solve_sums(sums: &[Linear<Value>], consumed_fuel: &mut u64) -> Solution {
    let mut variables: Vec<_> = sums.iter().flat_map(Linear::iter_variables).collect();
    variables.sort_unstable();
    variables.dedup();
    let get_index = |value| variables.partition_point(|&other| other < value) as u32;
    let constraints: Vec<_> = sums.iter().map(|sum| sum.map_variables(get_index)).collect();
    match arithmetic::solve(&constraints, variables.len(), consumed_fuel) {
        Outcome::Satisfiable(values) => Solution::Model(variables.into_iter().zip(values).collect()),
        Outcome::Unsatisfiable(refutation) => Solution::Refutation(Inference::Arithmetic(Box::new(
            refutation.map_variables(|index| variables[index as usize]),
        ))),
        Outcome::Unknown => Solution::Unknown,
    }
}
