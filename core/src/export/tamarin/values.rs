//! Terms of Tamarin's order-sorted algebra, and their unification.
//!
//! The unifier is syntactic. It leaves each equation that involves a sum, a multiset or an exclusive-or to Tamarin.

use std::cell::Cell;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::signature::FunctionId;
use crate::export::Construct;

/// Substitution can nest terms more deeply than the model does.
const MAX_DEPTH: u32 = 1_500;

/// Why the execution of a path does not continue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// A term fails or a pattern does not match, which an `else` or a condition can observe.
    Failure,
    /// No execution takes the path.
    Infeasible,
    Refusal(Construct),
}

pub type Outcome<T = ()> = Result<T, Interruption>;

/// The work that an export may still do, which bounds its time and the size of its text.
pub struct Fuel(Cell<usize>);

impl Fuel {
    pub fn new(amount: usize) -> Self {
        Self(Cell::new(amount))
    }

    pub fn consume(&self, amount: usize) -> Outcome {
        let remaining = self.0.get().checked_sub(amount);
        self.0.set(remaining.unwrap_or(0));
        remaining.map(drop).ok_or(Interruption::Refusal(Construct::LargeModel))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Message,
    /// Two variables of this sort never unify: each stands for its own `new`.
    Fresh,
    Public,
    Natural,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Head<'a> {
    Variable(Sort),
    /// A public name, which is a constant host.
    Name(&'a str),
    Pair,
    Function(FunctionId),
    /// The argument at an index of an application of a function, or with `None` of a pair.
    Projection(Option<FunctionId>, usize),
    Multiset,
    Xor,
    Sum,
    One,
}

struct Node<'a> {
    head: Head<'a>,
    arguments: Vec<Value>,
    depth: u32,
    binding: Option<Value>,
    /// The preferred name of a variable, or of a `let` for a long term.
    name: Option<&'a str>,
}

/// The sum of a constant and of multiples of variables of sort `Natural`. No coefficient is 0.
#[derive(Clone, Default)]
pub struct LinearForm {
    pub coefficients: BTreeMap<Value, i64>,
    pub constant: i64,
}

impl LinearForm {
    pub fn add_variable(&mut self, variable: Value, coefficient: i64) {
        let sum = self.coefficients.remove(&variable).unwrap_or(0).saturating_add(coefficient);
        self.coefficients.extend((sum != 0).then_some((variable, sum)));
    }

    pub fn add_multiple(&mut self, other: &Self, factor: i64) {
        for (&variable, coefficient) in &other.coefficients {
            self.add_variable(variable, coefficient.saturating_mul(factor));
        }
        self.constant = self.constant.saturating_add(other.constant.saturating_mul(factor));
    }
}

/// The variables that a successful unification bound, and the equations that it left.
#[derive(Default)]
pub struct Unifier {
    pub bound_variables: Vec<Value>,
    pub equations: Vec<[Value; 2]>,
}

impl Unifier {
    /// Whether the terms are equal for some values of the sorted `binders`, whatever the other variables are.
    pub fn binds_only(&self, binders: &[Value]) -> bool {
        self.equations.is_empty() && self.bound_variables.iter().all(|variable| binders.binary_search(variable).is_ok())
    }
}

/// Hash-consed terms, under a substitution.
pub struct Values<'a> {
    pub fuel: &'a Fuel,
    nodes: Vec<Node<'a>>,
    applications: FxHashMap<(Head<'a>, Vec<Value>), Value>,
}

impl<'a> Values<'a> {
    pub fn new(fuel: &'a Fuel) -> Self {
        Self { fuel, nodes: vec![], applications: FxHashMap::default() }
    }

    pub fn add_variable(&mut self, sort: Sort, name: Option<&'a str>) -> Value {
        self.nodes.push(Node { head: Head::Variable(sort), arguments: vec![], depth: 1, binding: None, name });
        Value(self.nodes.len() - 1)
    }

    pub fn apply(&mut self, head: Head<'a>, arguments: &[Value]) -> Outcome<Value> {
        self.fuel.consume(1 + arguments.len())?;
        let depth = check_depth(arguments.iter().map(|argument| self.nodes[argument.0].depth).max().unwrap_or(0))?;
        Ok(*self.applications.entry((head, arguments.to_vec())).or_insert_with(|| {
            self.nodes.push(Node { head, arguments: arguments.to_vec(), depth, binding: None, name: None });
            Value(self.nodes.len() - 1)
        }))
    }

    /// Two lists of one length are equal exactly if their tuples are.
    pub fn build_tuple(&mut self, fields: &[Value]) -> Outcome<Value> {
        let Some((&last, others)) = fields.split_last() else { return self.apply(Head::One, &[]) };
        others.iter().try_rfold(last, |rest, &field| self.apply(Head::Pair, &[field, rest]))
    }

    /// Follows the bindings of variables at the root.
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(binding) = self.nodes[value.0].binding {
            value = binding;
        }
        value
    }

    pub fn get_head(&self, value: Value) -> Head<'a> {
        self.nodes[self.resolve(value).0].head
    }

    pub fn get_arguments(&self, value: Value) -> &[Value] {
        &self.nodes[self.resolve(value).0].arguments
    }

    pub fn get_name(&self, value: Value) -> Option<&'a str> {
        self.nodes[value.0].name
    }

    /// Has no effect if `value` has a name.
    pub fn suggest_name(&mut self, value: Value, name: Option<&'a str>) {
        let node = &mut self.nodes[value.0];
        node.name = node.name.or(name);
    }

    pub fn bind(&mut self, variable: Value, value: Value) {
        self.nodes[variable.0].binding = Some(value);
        self.suggest_name(value, self.get_name(variable));
    }

    pub fn undo(&mut self, unifier: &Unifier) {
        unifier.bound_variables.iter().for_each(|variable| self.nodes[variable.0].binding = None);
    }

    /// Applies the substitution. `cache` is valid until a variable is bound.
    pub fn normalize(&mut self, value: Value, cache: &mut FxHashMap<Value, Value>) -> Outcome<Value> {
        self.normalize_at(value, cache, 0)
    }

    fn normalize_at(&mut self, value: Value, cache: &mut FxHashMap<Value, Value>, depth: u32) -> Outcome<Value> {
        let value = self.resolve(value);
        let mut arguments = self.nodes[value.0].arguments.clone();
        if arguments.is_empty() {
            return Ok(value);
        }
        if let Some(&normal_form) = cache.get(&value) {
            return Ok(normal_form);
        }
        for argument in &mut arguments {
            *argument = self.normalize_at(*argument, cache, check_depth(depth)?)?;
        }
        let normal_form = self.apply(self.nodes[value.0].head, &arguments)?;
        self.suggest_name(normal_form, self.get_name(value));
        cache.insert(value, normal_form);
        Ok(normal_form)
    }

    /// Lists `roots` and their subterms once each, in preorder. It omits the arguments of a head that `enters` rejects.
    pub fn list_subterms(&self, roots: &[Value], enters: impl Fn(Head) -> bool) -> Outcome<Vec<Value>> {
        let (mut subterms, mut visited) = (vec![], FxHashSet::default());
        let mut pending: Vec<_> = roots.iter().rev().copied().collect();
        while let Some(value) = pending.pop() {
            self.fuel.consume(1)?;
            let value = self.resolve(value);
            if visited.insert(value) {
                subterms.push(value);
                if enters(self.get_head(value)) {
                    pending.extend(self.get_arguments(value).iter().rev());
                }
            }
        }
        Ok(subterms)
    }

    /// The sort of every instance of `value` that is not also in a subsort.
    pub fn get_sort(&self, value: Value) -> Sort {
        match self.get_head(value) {
            Head::Variable(sort) => sort,
            Head::Name(_) => Sort::Public,
            Head::Sum | Head::One => Sort::Natural,
            _ => Sort::Message,
        }
    }

    /// `value` has the sort `Natural`.
    pub fn linearize(&self, value: Value) -> Outcome<LinearForm> {
        let (mut form, mut pending) = (LinearForm::default(), vec![value]);
        while let Some(value) = pending.pop() {
            self.fuel.consume(1)?;
            match self.get_head(value) {
                Head::One => form.constant += 1,
                Head::Sum => pending.extend(self.get_arguments(value)),
                _ => form.add_variable(self.resolve(value), 1),
            }
        }
        Ok(form)
    }

    /// Returns `None`, and binds nothing, if no instances are equal. Of two variables of one sort it binds one of
    /// the sorted `binders`, or else the newer.
    pub fn unify(&mut self, left: Value, right: Value, binders: &[Value]) -> Outcome<Option<Unifier>> {
        let (mut unifier, mut pending, mut visited) = (Unifier::default(), vec![[left, right]], FxHashSet::default());
        while let Some(pair) = pending.pop() {
            self.fuel.consume(1)?;
            let mut pair = pair.map(|value| self.resolve(value));
            pair.sort_by_key(|value| (binders.binary_search(value).is_ok(), *value));
            if pair[0] != pair[1] && visited.insert(pair) && !self.unify_roots(pair, &mut unifier, &mut pending)? {
                self.undo(&unifier);
                return Ok(None);
            }
        }
        Ok(Some(unifier))
    }

    /// Prefers to bind the second of `pair`.
    fn unify_roots(&mut self, pair: [Value; 2], unifier: &mut Unifier, pending: &mut Vec<[Value; 2]>) -> Outcome<bool> {
        let [left, right] = pair;
        for (variable, value) in [(right, left), (left, right)] {
            let is_bindable = match self.get_head(variable) {
                Head::Variable(Sort::Message) => true,
                Head::Variable(sort) => sort != Sort::Fresh && sort == self.get_sort(value),
                _ => false,
            };
            if is_bindable && !self.list_subterms(&[value], |_| true)?.contains(&variable) {
                self.bind(variable, value);
                unifier.bound_variables.push(variable);
                return Ok(true);
            }
            // Only cancellation can solve `x = f(x)`.
            if self.get_head(variable) == Head::Variable(Sort::Message) {
                unifier.equations.push(pair);
                return Ok(!self.list_subterms(&[value], |head| head != Head::Xor)?.contains(&variable));
            }
        }
        match pair.map(|value| self.get_head(value)) {
            [Head::Xor, _] | [_, Head::Xor] | [Head::Multiset, Head::Multiset] => unifier.equations.push(pair),
            _ if pair.iter().all(|&value| self.get_sort(value) == Sort::Natural) => {
                let mut difference = self.linearize(left)?;
                difference.add_multiple(&self.linearize(right)?, -1);
                if difference.coefficients.is_empty() {
                    return Ok(difference.constant == 0);
                }
                unifier.equations.push(pair);
            }
            [left, right] if left != right || matches!(left, Head::Variable(_)) => return Ok(false),
            _ => {
                let arguments = self.get_arguments(left).iter().zip(self.get_arguments(right));
                pending.extend(arguments.rev().map(|(&left, &right)| [left, right]));
            }
        }
        Ok(true)
    }
}

/// Returns `depth + 1`.
fn check_depth(depth: u32) -> Outcome<u32> {
    if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(Interruption::Refusal(Construct::LargeModel)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the number of equations that are left, or `None` if the terms of `build` do not unify.
    fn count_equations(build: impl Fn(&mut Values, [Value; 4]) -> Outcome<[Value; 2]>) -> Option<usize> {
        let fuel = Fuel::new(1_000);
        let mut values = Values::new(&fuel);
        let sorts = [Sort::Message, Sort::Fresh, Sort::Public, Sort::Natural];
        let variables = sorts.map(|sort| values.add_variable(sort, None));
        let [left, right] = build(&mut values, variables).unwrap();
        values.unify(left, right, &[]).unwrap().map(|unifier| unifier.equations.len())
    }

    #[test]
    fn a_variable_unifies_only_within_its_sort() {
        assert_eq!(count_equations(|_, [message, fresh, ..]| Ok([message, fresh])), Some(0));
        assert_eq!(count_equations(|it, [.., host, _]| Ok([host, it.apply(Head::Name("Sam"), &[])?])), Some(0));
        assert_eq!(count_equations(|_, [.., host, number]| Ok([host, number])), None);
        assert_eq!(count_equations(|it, [_, fresh, ..]| Ok([fresh, it.add_variable(Sort::Fresh, None)])), None);
    }

    #[test]
    fn a_cyclic_equation_is_left_to_tamarin_only_if_it_can_cancel() {
        assert_eq!(count_equations(|it, [x, y, ..]| Ok([x, it.apply(Head::Pair, &[x, y])?])), None);
        assert_eq!(count_equations(|it, [x, y, ..]| Ok([x, it.apply(Head::Xor, &[x, y])?])), Some(1));
        let increment = |it: &mut Values, [.., n]: [Value; 4]| {
            let one = it.apply(Head::One, &[])?;
            Ok([n, it.apply(Head::Sum, &[n, one])?])
        };
        assert_eq!(count_equations(increment), None);
    }
}
