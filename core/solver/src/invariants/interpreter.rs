//! Symbolic execution of a role. A few paths are kept apart (Mauborgne and Rival, ESOP 2005), and more are merged.

use super::monotonicity::{KEY_INDEX, is_cell};
use super::path::Path;
use super::records::{Invariants, Layouts, list_integer_fields};
use super::summary::{Invariant, MAX_RELATED_COLUMNS, Summary, express_over_columns};
use super::{is_store, view_record};
use crate::arithmetic::{Fuel, OutOfFuel, Tableau};
use cryptyc_ir::{Action, Head, Linear, Role, Sort, StepId, SymbolId, TermId, Terms, ValidProtocol};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};

/// The greatest number of paths that leave a `Join`, or that a `Mismatch` makes.
const MAX_PATH_COUNT: usize = 8;

#[derive(Clone, Copy)]
pub enum Pass<'i> {
    /// Assumes nothing of a record, and observes conditions.
    Templates,
    Fixpoint(&'i Invariants),
    /// Observes joins too.
    Lemmas(&'i Invariants),
}

#[derive(Default)]
pub struct Observations<'p> {
    /// Each path to each `Store` of a record with integer fields.
    pub stores: Vec<(StepId, Path<'p>)>,
    /// What an `Assume` tests, over the integer fields of a record that was loaded.
    pub conditions: Vec<(SymbolId, Linear<u32>)>,
    /// For each `Join` that binds integers, an invariant and its columns.
    pub joins: Vec<(StepId, Vec<TermId>, Invariant)>,
}

pub struct RoleInterpreter<'p> {
    protocol: &'p ValidProtocol,
    layouts: &'p Layouts,
    pub role: &'p Role,
    /// For each term, the last step that needs its value.
    last_uses: Vec<StepId>,
    /// The last `Store` of each symbol with integer fields.
    pub last_stores: BTreeMap<SymbolId, StepId>,
    /// The first step that acquires a lock. After it, other runs are taken to write no cell that the run uses.
    acquisition: Option<StepId>,
}

/// The summary of several paths at a `Join`.
struct Merger {
    /// The live terms whose values differ between the paths.
    differing_terms: Vec<TermId>,
    columns: Vec<TermId>,
    invariant: Invariant,
}

impl<'p> RoleInterpreter<'p> {
    pub fn new(protocol: &'p ValidProtocol, layouts: &'p Layouts, role: &'p Role, acquisition: Option<StepId>) -> Self {
        let stores = protocol.iter_subtree(role.start).filter(|&step| is_store(protocol, step));
        let last_stores: BTreeMap<_, _> =
            stores.filter_map(|step| Some((list_integer_fields(protocol, layouts, step)?.0, step))).collect();
        let mut last_uses = vec![role.start; role.terms.len()];
        for step in protocol.iter_subtree(role.start) {
            // A `Store` is compared with the record that was loaded.
            let store = view_record(protocol, step).and_then(|(symbol, _)| last_stores.get(&symbol).copied());
            let store = store.filter(|_| matches!(protocol.steps[step].action, Action::Load { .. }));
            for term in list_operands(&protocol.steps[step].action) {
                last_uses[term.index()] = last_uses[term.index()].max(step).max(store.unwrap_or(step));
            }
        }
        for term in role.terms.iter().rev() {
            for argument in role.terms.get_arguments(term) {
                last_uses[argument.index()] = last_uses[argument.index()].max(last_uses[term.index()]);
            }
        }
        Self { protocol, layouts, role, last_uses, last_stores, acquisition }
    }

    pub fn interpret_role(&self, pass: Pass, fuel: &mut Fuel) -> Result<Observations<'p>, OutOfFuel> {
        let (protocol, steps) = (self.protocol, || self.protocol.iter_subtree(self.role.start));
        let get_offset = |step: StepId| step.index() - self.role.start.index();
        let mut successor_counts = vec![0_u32; steps().len()];
        for &predecessor in steps().flat_map(|step| protocol.get_predecessors(step)) {
            successor_counts[get_offset(predecessor)] += 1;
        }
        let mut states: Vec<Vec<Path>> = Vec::with_capacity(steps().len());
        let (mut observations, mut next_unknown) = (Observations::default(), self.role.terms.len() as u32);
        for step in steps() {
            let mut paths = vec![];
            for offset in protocol.get_predecessors(step).iter().map(|&predecessor| get_offset(predecessor)) {
                successor_counts[offset] -= 1;
                match successor_counts[offset] {
                    0 => paths.append(&mut states[offset]),
                    _ => paths.extend_from_slice(&states[offset]),
                }
            }
            fuel.consumed +=
                paths.iter().map(|path| 5 + path.values.len() + path.constraints.len()).sum::<usize>() as u64;
            fuel.check_limit()?;
            if self.acquisition.is_some_and(|acquisition| acquisition < step) {
                paths.retain_mut(|path| self.assume_no_interference(step, path));
            }
            match &protocol.steps[step].action {
                Action::Start { .. } => paths.push(Path::new(&protocol.signature, &self.role.terms)),
                Action::Join { .. } => {
                    paths = self.join_paths(step, paths, pass, &mut next_unknown, &mut observations, fuel)?
                }
                Action::Store { .. } if list_integer_fields(protocol, self.layouts, step).is_some() => {
                    observations.stores.extend(paths.iter().map(|path| (step, path.clone())))
                }
                &Action::Mismatch { value, pattern, ref binders } if binders.is_empty() => {
                    paths = self.split_disequation(paths, value, pattern)
                }
                action => {
                    if let (Action::Assume(sum), Pass::Templates) = (action, pass) {
                        paths.iter().for_each(|path| self.observe_condition(path, sum, &mut observations, fuel));
                    }
                    paths.retain_mut(|path| self.execute_step(step, path, pass))
                }
            }
            states.push(paths);
        }
        Ok(observations)
    }

    fn is_integer(&self, term: TermId) -> bool {
        self.role.terms.get_sort(term) == Sort::INTEGER
    }

    /// If `step` reads a cell, assumes that it is as the last access of `path` left it. Returns false if that cannot be.
    fn assume_no_interference(&self, step: StepId, path: &mut Path) -> bool {
        let protocol = self.protocol;
        let get_cell = |step| {
            let (symbol, arguments) = view_record(protocol, step).filter(|record| is_cell(protocol, record.0))?;
            Some((symbol, arguments[KEY_INDEX]))
        };
        let Some(cell) = get_cell(step) else { return true };
        let previous = path.locked_accesses.extract_if(.., |&mut access| get_cell(access) == Some(cell)).last();
        path.locked_accesses.push(step);
        let Some(previous) = previous.filter(|_| !is_store(protocol, step)) else { return true };
        let [was_absent, is_absent] =
            [previous, step].map(|it| matches!(protocol.steps[it].action, Action::Absent { .. }));
        let [earlier, later] =
            [previous, step].map(|it| list_integer_fields(protocol, self.layouts, it).map_or(vec![], |it| it.1));
        was_absent == is_absent
            && earlier.into_iter().zip(later).all(|(earlier, later)| {
                is_absent || path.assume_equation(path.evaluate_term(later) - path.evaluate_term(earlier))
            })
    }

    /// Returns false if `path` cannot execute `step`.
    fn execute_step(&self, step: StepId, path: &mut Path, pass: Pass) -> bool {
        match &self.protocol.steps[step].action {
            Action::Compute { variable, value } => {
                path.values.insert(*variable, path.evaluate_sum(value, |term| term));
                true
            }
            Action::Assume(sum) => path.assume_inequality(path.evaluate_sum(sum, |term| term)),
            Action::Now { variable } => path.assume_inequality(path.evaluate_term(*variable)),
            Action::Match { value, pattern, binders } => {
                list_equated_pairs(&self.role.terms, *value, *pattern).into_iter().all(|(value, pattern)| {
                    if !(self.is_integer(value) || self.is_integer(pattern) || path.values.contains_key(&value)) {
                        true
                    } else if binders.contains(&pattern) && !path.values.contains_key(&pattern) {
                        path.values.insert(pattern, path.evaluate_term(value));
                        true
                    } else {
                        path.assume_equation(path.evaluate_term(value) - path.evaluate_term(pattern))
                    }
                })
            }
            Action::Load { .. }
                if let Some((symbol, fields)) = list_integer_fields(self.protocol, self.layouts, step) =>
            {
                path.loads.push(step);
                let (Pass::Fixpoint(invariants) | Pass::Lemmas(invariants)) = pass else { return true };
                invariants.get(&symbol).is_some_and(|invariant| path.assume_invariant(invariant, &fields))
            }
            Action::Absent { .. } => {
                let get_key =
                    |step| view_record(self.protocol, step).map(|(symbol, arguments)| (symbol, arguments.get(1)));
                path.loads.retain(|&load| get_key(load) != get_key(step));
                true
            }
            _ => true,
        }
    }

    fn observe_condition(&self, path: &Path, sum: &Linear<TermId>, observations: &mut Observations, fuel: &mut Fuel) {
        let condition = [path.evaluate_sum(sum, |term| term)];
        for (symbol, fields) in
            path.loads.iter().filter_map(|&load| list_integer_fields(self.protocol, self.layouts, load))
        {
            let sums = express_over_columns(&condition, &path.evaluate_terms(&fields), fuel);
            observations.conditions.extend(sums.into_iter().map(|sum| (symbol, sum)));
        }
    }

    /// Two integers differ if one is less than the other.
    fn split_disequation(&self, paths: Vec<Path<'p>>, left: TermId, right: TermId) -> Vec<Path<'p>> {
        if !(self.is_integer(left) && self.is_integer(right)) {
            return paths;
        }
        let (mut results, mut path_count) = (vec![], paths.len());
        for path in paths {
            let difference = path.evaluate_term(left) - path.evaluate_term(right);
            let cases = [difference.complement(), (-difference).complement()].map(|sum| {
                let mut case = path.clone();
                case.assume_inequality(sum).then_some(case)
            });
            path_count += usize::from(cases.iter().all(Option::is_some));
            match cases {
                [Some(_), Some(_)] if path_count > MAX_PATH_COUNT => results.push(path),
                cases => results.extend(cases.into_iter().flatten()),
            }
        }
        results
    }

    fn join_paths(
        &self,
        step: StepId,
        paths: Vec<Path<'p>>,
        pass: Pass,
        next_unknown: &mut u32,
        observations: &mut Observations,
        fuel: &mut Fuel,
    ) -> Result<Vec<Path<'p>>, OutOfFuel> {
        let mut binders = self.protocol.steps[step].action.get_binders().iter();
        let is_observed =
            matches!(pass, Pass::Lemmas(_)) && binders.any(|&it| self.is_integer(it) && self.is_live(it, step));
        let precedes_store = self.last_stores.values().any(|&store| store > step);
        let keeps_paths = paths.len() <= MAX_PATH_COUNT && (precedes_store || matches!(pass, Pass::Templates));
        let mut groups: BTreeMap<Vec<StepId>, Vec<Path>> = BTreeMap::new();
        let mut merger = None;
        if is_observed && let Some(mut observed) = self.summarize_paths(step, &paths, fuel)? {
            observed.invariant.remove_redundancy(fuel)?;
            observations.joins.push((step, observed.columns.clone(), observed.invariant.clone()));
            merger = Some(observed);
        }
        if keeps_paths {
            return Ok(paths);
        }

        // Paths that loaded different records stay apart, since a later `Store` is compared with what they loaded.
        let is_stored_later = |load: &StepId| {
            view_record(self.protocol, *load).and_then(|(symbol, _)| self.last_stores.get(&symbol)) > Some(&step)
        };
        for path in paths {
            groups.entry(path.loads.iter().copied().filter(is_stored_later).collect()).or_default().push(path);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        if groups.len() > MAX_PATH_COUNT / 2 {
            groups = vec![groups.into_iter().flatten().collect()];
        }
        merger = merger.filter(|_| groups.len() == 1);
        let mut merged_paths = vec![];
        for paths in groups {
            let merger = if merger.is_some() { merger.take() } else { self.summarize_paths(step, &paths, fuel)? };
            merged_paths.extend(merger.and_then(|merger| self.merge_paths(step, paths, &merger, next_unknown)));
        }
        Ok(merged_paths)
    }

    fn is_live(&self, term: TermId, step: StepId) -> bool {
        self.last_uses[term.index()] > step
    }

    /// `None` if no path is feasible.
    fn summarize_paths(&self, step: StepId, paths: &[Path], fuel: &mut Fuel) -> Result<Option<Merger>, OutOfFuel> {
        let Some(first) = paths.first() else { return Ok(None) };
        let binders = self.protocol.steps[step].action.get_binders();
        let is_loaded_everywhere = |term| {
            let binds = |load: &&StepId| self.protocol.steps[**load].action.get_binders().contains(&term);
            first.loads.iter().find(binds).is_some_and(|load| paths.iter().all(|path| path.loads.contains(load)))
        };
        let is_available =
            |term| self.is_live(term, step) && (self.protocol.is_bound_at(term, step) || is_loaded_everywhere(term));
        let valued_terms: BTreeSet<_> = paths.iter().flat_map(|path| path.values.keys().copied()).collect();
        let is_differing = |term: &TermId| paths.iter().any(|path| path.values.get(term) != first.values.get(term));
        let differing_terms: Vec<_> =
            valued_terms.iter().copied().filter(is_differing).filter(|&it| self.is_live(it, step)).collect();

        let mut columns: Vec<_> =
            binders.iter().copied().filter(|&it| valued_terms.contains(&it) && is_available(it)).collect();
        columns.extend(differing_terms.iter().filter(|&&term| !binders.contains(&term) && is_available(term)));
        let paired_count = columns.len();
        let mut related_terms = BTreeSet::new();
        for path in paths {
            let guards =
                path.constraints.iter().filter(|&guard| paths.iter().any(|other| !other.constraints.contains(guard)));
            let values = path.evaluate_terms(&columns);
            let unknowns =
                path.extend_to_related(values.iter().chain(guards).flat_map(Linear::iter_variables).collect());
            related_terms.extend(unknowns.iter().filter_map(|&unknown| path.get_term(unknown)));
            let entries =
                path.values.iter().filter(|(_, value)| value.iter_variables().any(|it| unknowns.contains(&it)));
            related_terms.extend(entries.map(|(&term, _)| term));
            fuel.consumed += (20 + path.constraints.len().pow(2) * paths.len() / 4) as u64;
        }
        related_terms.retain(|&term| self.is_integer(term) && is_available(term) && !columns.contains(&term));
        columns.extend(related_terms.into_iter().rev().take(MAX_RELATED_COLUMNS.saturating_sub(paired_count)));

        let mut summary = Summary::new(columns.len(), paired_count);
        for path in paths {
            if let Some(mut tableau) = Tableau::from_constraints(&path.constraints, fuel)? {
                summary.include_points(&mut tableau, &path.evaluate_terms(&columns), fuel, |_, minimum, _| {
                    Ok(Some(minimum))
                })?;
            }
        }
        Ok(summary.to_invariant(fuel)?.map(|invariant| Merger { differing_terms, columns, invariant }))
    }

    /// Keeps what `paths` have in common, and gives each differing term a new unknown that `merger` constrains.
    fn merge_paths(
        &self,
        step: StepId,
        mut paths: Vec<Path<'p>>,
        merger: &Merger,
        next_unknown: &mut u32,
    ) -> Option<Path<'p>> {
        let mut merged = paths.pop()?;
        merged.constraints.retain(|constraint| paths.iter().all(|path| path.constraints.contains(constraint)));
        merged.loads.retain(|load| paths.iter().all(|path| path.loads.contains(load)));
        merged.locked_accesses.retain(|access| paths.iter().all(|path| path.locked_accesses.contains(access)));
        for &term in &merger.differing_terms {
            merged.values.insert(term, Linear::from_variable(*next_unknown));
            *next_unknown += 1;
        }
        merged.retain_live(|term| self.is_live(term, step));
        merged.assume_invariant(&merger.invariant, &merger.columns).then_some(merged)
    }
}

/// The terms whose values `action` needs.
fn list_operands(action: &Action) -> Vec<TermId> {
    match action {
        Action::Output { message: term, .. } | Action::Input { pattern: term, .. } => vec![*term],
        Action::Match { value, pattern, .. } | Action::Mismatch { value, pattern, .. } => vec![*value, *pattern],
        Action::Event { label, .. } => label.arguments.clone(),
        Action::Compute { value: sum, .. } | Action::Assume(sum) => sum.iter_variables().collect(),
        Action::Multiply { factors, .. } => factors.to_vec(),
        Action::Absent { pattern, conditions, .. } => {
            conditions.iter().flat_map(Linear::iter_variables).chain([*pattern]).collect()
        }
        action => action.get_record().into_iter().collect(),
    }
}

/// The pairs of subterms, of `value` and of `pattern`, that are equal if those two are.
pub fn list_equated_pairs(terms: &Terms, value: TermId, pattern: TermId) -> Vec<(TermId, TermId)> {
    let (mut pairs, mut pending, mut visited) = (vec![], vec![(value, pattern)], FxHashSet::default());
    while let Some((value, pattern)) = pending.pop() {
        match (terms.view(value), terms.view(pattern)) {
            _ if value == pattern => {}
            ((head @ Head::Symbol(_), values), (other, patterns)) if head == other && terms.is_tuple(value) => {
                let arguments = values.iter().copied().zip(patterns.iter().copied());
                pending.extend(arguments.filter(|&pair| visited.insert(pair)));
            }
            _ => pairs.push((value, pattern)),
        }
    }
    pairs
}
