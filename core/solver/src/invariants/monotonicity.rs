//! Candidates that order the records of one cell, as in GSVerif (Cheval, Cortier and Turuani, CSF 2018).
//!
//! If each `Store` relates a field in one transitive way to the record that its run loaded, then it probably relates it so
//! to every earlier record with its key. A run that loaded none is taken to store the first.

use super::interpreter::list_equated_pairs;
use super::path::Path;
use super::summary::Invariant;
use super::{is_integer, is_store, view_record};
use crate::arithmetic::{Fuel, OutOfFuel, Tableau};
use cryptyc_ir::{
    Action, Clause, Head, Integer, Linear, Pattern, Premise, Role, Sort, StepId, Storage, SymbolId, TermId, Terms,
    ValidProtocol,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// The index of a cell's key among the arguments of its record. The fields follow it.
pub const KEY_INDEX: usize = 1;

/// A path that loads a record and stores the next. The values are those of the columns.
struct Transition<'t> {
    constraints: &'t [Linear<u32>],
    loaded: Vec<Linear<u32>>,
    stored: Vec<Linear<u32>>,
}

/// A column times 1 or -1.
#[derive(Clone, Copy)]
struct Direction {
    column: usize,
    sign: i8,
}

impl Direction {
    fn apply_sign<V: Copy + Ord>(self, value: &Linear<V>) -> Linear<V> {
        value.clone() * &self.sign.into()
    }
}

/// That a direction of the earlier record is at least `minimum`.
struct Flag {
    direction: Direction,
    minimum: Integer,
}

impl Flag {
    fn build_constraint<V: Copy + Ord>(&self, value: &Linear<V>) -> Linear<V> {
        self.direction.apply_sign(value) - Linear::from_constant(self.minimum.clone())
    }
}

/// `layout` and `invariant` are those of `symbol`, and `stores` has every path to each of its `Store`s.
pub fn conjecture_integer_order(
    protocol: &ValidProtocol,
    symbol: SymbolId,
    layout: &[usize],
    invariant: &Invariant,
    stores: &[(StepId, Path)],
    fuel: &mut Fuel,
) -> Result<Vec<Clause>, OutOfFuel> {
    let get_arguments = |step| view_record(protocol, step).filter(|record| record.0 == symbol).map(|record| record.1);
    let transitions: Vec<_> = (stores.iter())
        .filter_map(|(store, path)| {
            let stored = get_arguments(*store).filter(|_| is_cell(protocol, symbol))?;
            let loads = path.loads.iter().filter_map(|&load| get_arguments(load));
            let loaded = loads.max_by_key(|loaded| loaded[KEY_INDEX] == stored[KEY_INDEX])?;
            let [loaded, stored] =
                [loaded, stored].map(|it| layout.iter().map(|&index| path.evaluate_term(it[index])).collect());
            Some(Transition { constraints: &path.constraints, loaded, stored })
        })
        .collect();
    let columns = (0..layout.len()).filter(|&column| layout[column] != KEY_INDEX);
    let directions: Vec<_> = columns.flat_map(|column| [1, -1].map(|sign| Direction { column, sign })).collect();
    let increments = compute_increments(&transitions, &directions, None, fuel)?;

    let mut bounds =
        Tableau::from_constraints(&invariant.iter_constraints().collect::<Vec<_>>(), fuel)?.unwrap_or_default();
    let mut flags = vec![];
    for (&direction, _) in directions.iter().zip(&increments).filter(|(_, increment)| increment.is_some()) {
        let value = direction.apply_sign(&Linear::from_variable(direction.column as u32));
        if let (Some(low), Some(negated_high)) =
            (bounds.minimize_sum(&value, fuel)?, bounds.minimize_sum(&-value, fuel)?)
            && &low + &negated_high == Integer::NEG_ONE
        {
            flags.push(Flag { direction, minimum: -negated_high });
        }
    }
    let mut orders: Vec<_> =
        directions.iter().zip(&increments).filter_map(|(&it, increment)| Some((None, it, (*increment)?))).collect();
    for flag in &flags {
        let conditional = compute_increments(&transitions, &directions, Some(flag), fuel)?;
        let improved = (0..directions.len()).filter(|&index| conditional[index] > increments[index]);
        let others = improved.filter(|&index| directions[index].column != flag.direction.column);
        orders.extend(others.filter_map(|index| Some((Some(flag), directions[index], conditional[index]?))));
    }

    let mut steps: Vec<_> = stores.iter().map(|store| store.0).filter(|&step| get_arguments(step).is_some()).collect();
    steps.dedup();
    let state_order = |step, &(flag, direction, increment): &(Option<&Flag>, Direction, u8)| {
        let mut builder = ClauseBuilder::new(protocol, step);
        let (earlier, later) = builder.add_integer_field(layout[direction.column]);
        let order = direction.apply_sign(&(later - earlier)) - Linear::from_constant(increment);
        let condition =
            flag.map(|flag| flag.build_constraint(&builder.add_earlier_integer(layout[flag.direction.column])));
        builder.build_clause(condition.into_iter().chain([order.complement()]).map(Premise::Linear))
    };
    Ok(steps.into_iter().flat_map(|step| orders.iter().map(move |order| state_order(step, order))).collect())
}

/// For each direction: 1 if it grows in every transition that satisfies `flag`, or else 0 if it never shrinks.
/// All are `None` if there is no such transition.
fn compute_increments(
    transitions: &[Transition],
    directions: &[Direction],
    flag: Option<&Flag>,
    fuel: &mut Fuel,
) -> Result<Vec<Option<u8>>, OutOfFuel> {
    let mut increments = None;
    for Transition { constraints, loaded, stored } in transitions {
        let condition = flag.map(|flag| flag.build_constraint(&loaded[flag.direction.column]));
        let Some(mut tableau) = Tableau::from_constraints(constraints.iter().chain(&condition), fuel)? else {
            continue;
        };
        let increments = increments.get_or_insert_with(|| vec![Some(1); directions.len()]);
        for (direction, increment) in directions.iter().zip(increments).filter(|(_, increment)| increment.is_some()) {
            let change = direction.apply_sign(&(stored[direction.column].clone() - loaded[direction.column].clone()));
            let minimum = tableau.minimize_sum(&change, fuel)?.filter(|minimum| *minimum >= Integer::ZERO);
            *increment = minimum.map(|minimum| u8::from(!minimum.is_zero())).min(*increment);
        }
    }
    Ok(increments.unwrap_or_else(|| vec![None; directions.len()]))
}

/// For each field that every `Store` after a `Load` wraps in further symbols, that its earlier values are strict subterms.
pub fn conjecture_subterm_order(protocol: &ValidProtocol) -> Vec<Clause> {
    let mut stores: BTreeMap<SymbolId, Vec<StepId>> = BTreeMap::new();
    let mut growing_fields: BTreeMap<SymbolId, Vec<usize>> = BTreeMap::new();
    for role in &protocol.roles {
        let (mut loads, mut aliases) = (FxHashMap::default(), None);
        for step in protocol.iter_subtree(role.start) {
            let Some((symbol, arguments)) = view_record(protocol, step).filter(|it| is_cell(protocol, it.0)) else {
                continue;
            };
            if matches!(protocol.steps[step].action, Action::Load { .. }) {
                loads.entry(symbol).or_insert_with(Vec::new).push(arguments);
            } else if is_store(protocol, step) {
                stores.entry(symbol).or_default().push(step);
                let Some(loads) = loads.get(&symbol) else { continue };
                let fields = growing_fields.entry(symbol).or_insert_with(|| (KEY_INDEX + 1..arguments.len()).collect());
                fields.retain(|&index| {
                    let Some(&stored) = arguments.get(index).filter(|&&it| !is_integer(protocol, step, it)) else {
                        return false;
                    };
                    let loaded: Vec<_> = loads.iter().filter_map(|loaded| loaded.get(index).copied()).collect();
                    aliases.get_or_insert_with(|| Aliases::new(protocol, role)).wraps_any(stored, &loaded)
                });
            }
        }
    }
    let state_order = |step, index| {
        let mut builder = ClauseBuilder::new(protocol, step);
        let premise = Premise::NotSubterm(
            builder.add_earlier_field(index, Sort::ANY),
            builder.copy_term(*builder.stored.get(index)?),
        );
        Some(builder.build_clause([premise]))
    };
    let fields = growing_fields.iter().flat_map(|(symbol, indices)| indices.iter().map(move |&index| (symbol, index)));
    fields.flat_map(|(symbol, index)| stores[symbol].iter().filter_map(move |&step| state_order(step, index))).collect()
}

pub fn is_cell(protocol: &ValidProtocol, symbol: SymbolId) -> bool {
    protocol.signature.get_storage(Head::Symbol(symbol)) == Some(Storage::Cell)
}

/// The values that the `Match` steps of a role give to each variable.
struct Aliases<'p> {
    terms: &'p Terms,
    values: FxHashMap<TermId, Vec<TermId>>,
}

impl<'p> Aliases<'p> {
    fn new(protocol: &ValidProtocol, role: &'p Role) -> Self {
        let mut values: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for step in protocol.iter_subtree(role.start) {
            if let Action::Match { value, pattern, binders } = &protocol.steps[step].action {
                let pairs = list_equated_pairs(&role.terms, *value, *pattern).into_iter();
                pairs
                    .filter(|pair| binders.contains(&pair.1))
                    .for_each(|(value, binder)| values.entry(binder).or_default().push(value));
            }
        }
        Self { terms: &role.terms, values }
    }

    /// Whether each value of `whole` can have one of `parts` as a strict subterm.
    fn wraps_any(&self, whole: TermId, parts: &[TermId]) -> bool {
        let values = self.collect_reachable(&[whole], false).into_iter().filter(|term| !self.values.contains_key(term));
        values
            .map(|value| self.collect_reachable(self.terms.get_arguments(value), true))
            .all(|subterms| parts.iter().any(|part| subterms.contains(part)))
    }

    fn collect_reachable(&self, roots: &[TermId], includes_arguments: bool) -> FxHashSet<TermId> {
        let (mut pending, mut reached) = (roots.to_vec(), FxHashSet::default());
        while let Some(term) = pending.pop() {
            if reached.insert(term) {
                pending.extend(self.values.get(&term).into_iter().flatten());
                pending.extend(self.terms.get_arguments(term).iter().filter(|_| includes_arguments));
            }
        }
        reached
    }
}

/// Builds a clause at a `Store` of a cell, about an earlier record with the same key.
pub struct ClauseBuilder<'p> {
    protocol: &'p ValidProtocol,
    step: StepId,
    symbol: SymbolId,
    stored: &'p [TermId],
    pattern: Pattern,
    /// The term of the pattern for each term of the role that was copied.
    copies: FxHashMap<TermId, TermId>,
    /// The arguments of the earlier record that have been mentioned, by index.
    earlier: FxHashMap<usize, TermId>,
}

impl<'p> ClauseBuilder<'p> {
    pub fn new(protocol: &'p ValidProtocol, step: StepId) -> Self {
        let (symbol, stored) = view_record(protocol, step).expect("the step is a `Store`");
        let pattern = Pattern { terms: Terms::default(), bindings: vec![] };
        Self { protocol, step, symbol, stored, pattern, copies: FxHashMap::default(), earlier: FxHashMap::default() }
    }

    fn copy_term(&mut self, term: TermId) -> TermId {
        if let Some(&copy) = self.copies.get(&term) {
            return copy;
        }
        let terms = &self.protocol.get_role(self.step).terms;
        let copy = match terms.view(term) {
            (Head::Symbol(symbol), arguments) => {
                let arguments: Vec<_> = arguments.iter().map(|&argument| self.copy_term(argument)).collect();
                self.pattern.terms.apply(&self.protocol.signature, symbol, &arguments)
            }
            _ => {
                let variable = self.pattern.terms.add_fresh_variable(terms.get_sort(term));
                self.pattern.bindings.push((term, variable));
                variable
            }
        };
        self.copies.insert(term, copy);
        copy
    }

    /// Gives the earlier record the stored argument at `index`.
    pub fn share_field(&mut self, index: usize) {
        let field = self.copy_term(self.stored[index]);
        self.earlier.insert(index, field);
    }

    pub fn add_earlier_field(&mut self, index: usize, sort: Sort) -> TermId {
        *self.earlier.entry(index).or_insert_with(|| self.pattern.terms.add_fresh_variable(sort))
    }

    fn add_earlier_integer(&mut self, index: usize) -> Linear<TermId> {
        Linear::from_variable(self.add_earlier_field(index, Sort::INTEGER))
    }

    /// The argument at `index` of the earlier record, and that of the stored one.
    fn add_integer_field(&mut self, index: usize) -> (Linear<TermId>, Linear<TermId>) {
        (self.add_earlier_integer(index), Linear::from_variable(self.copy_term(self.stored[index])))
    }

    pub fn build_clause(mut self, conditions: impl IntoIterator<Item = Premise>) -> Clause {
        self.share_field(KEY_INDEX);
        let arguments: Vec<_> = (0..self.stored.len()).map(|index| self.add_earlier_field(index, Sort::ANY)).collect();
        let record = self.pattern.terms.apply(&self.protocol.signature, self.symbol, &arguments);
        let premises = [Premise::HasRecord(record)].into_iter().chain(conditions).collect();
        Clause { step: self.step, pattern: Some(self.pattern), premises, includes_leak: false }
    }
}
