//! Candidates of mutual exclusion, for a cell that serves as a lock.
//!
//! In `atomic { require locked == 0; locked = 1; } ... locked = 0;` the first write is an *acquisition* and the second a
//! *release*. The candidate at an acquisition is that the run of each earlier one with its key has executed a release.

use std::collections::BTreeMap;

use cryptyc_ir::{Action, Clause, Head, Premise, Sort, StepId, SymbolId, TermId, ValidProtocol};

use super::monotonicity::{ClauseBuilder, KEY_INDEX, is_cell};
use super::{is_store, view_record};

/// A cell with more `Load`s and `Store`s gets no candidate, which keeps the time linear.
const MAX_ACCESS_COUNT: usize = 64;

/// The clauses are at the acquisitions.
pub fn conjecture_mutual_exclusion(protocol: &ValidProtocol) -> Vec<Clause> {
    let mut accesses: BTreeMap<SymbolId, Vec<StepId>> = BTreeMap::new();
    for step in protocol.steps.indices() {
        if let Some((symbol, _)) = view_record(protocol, step).filter(|record| is_cell(protocol, record.0)) {
            accesses.entry(symbol).or_default().push(step);
        }
    }
    let mut clauses = vec![];
    for steps in accesses.values().filter(|steps| steps.len() <= MAX_ACCESS_COUNT) {
        let (mut acquisitions, mut releases) = (vec![], vec![]);
        for &store in steps.iter().filter(|&&step| is_store(protocol, step)) {
            let own_releases = list_releases(protocol, store, steps);
            acquisitions.extend((!own_releases.is_empty()).then_some(store));
            releases.extend(own_releases);
        }
        releases.sort_unstable();
        releases.dedup();
        clauses.extend(acquisitions.into_iter().map(|acquisition| state_exclusion(protocol, acquisition, &releases)));
    }
    clauses
}

/// Those of `accesses` that follow `store` and overwrite one of its fields with a constant that the field cannot be.
/// Empty unless `store` is in one transaction with a `Load` of its cell.
fn list_releases(protocol: &ValidProtocol, store: StepId, accesses: &[StepId]) -> Vec<StepId> {
    let is_test = |&step: &StepId| {
        step < store
            && protocol.steps[step].transaction == protocol.steps[store].transaction
            && matches!(protocol.steps[step].action, Action::Load { .. })
    };
    let Some(transaction) = protocol.steps[store].transaction.filter(|_| accesses.iter().any(is_test)) else {
        return vec![];
    };
    let terms = &protocol.get_role(store).terms;
    let is_reset = |(&held, &free): (&TermId, &TermId)| {
        is_constant(protocol, store, free)
            && held != free
            && !(terms.is_variable(held) && terms.get_sort(held).intersects(terms.get_sort(free)))
    };
    let is_release = |&step: &StepId| {
        step > transaction.last
            && is_store(protocol, step)
            && protocol.dominates(transaction.first, step)
            && get_fields(protocol, store).iter().zip(get_fields(protocol, step)).any(is_reset)
    };
    accesses.iter().copied().filter(is_release).collect()
}

fn state_exclusion(protocol: &ValidProtocol, acquisition: StepId, releases: &[StepId]) -> Clause {
    let mut builder = ClauseBuilder::new(protocol, acquisition);
    for (index, &field) in (KEY_INDEX + 1..).zip(get_fields(protocol, acquisition)) {
        match is_constant(protocol, acquisition, field) {
            true => builder.share_field(index),
            false => _ = builder.add_earlier_field(index, protocol.get_role(acquisition).terms.get_sort(field)),
        }
    }
    let name = builder.add_earlier_field(0, Sort::ANY);
    builder.build_clause(releases.iter().map(|&step| Premise::NotExecuted { name, step }))
}

/// The arguments of the record of `step` that follow its key.
fn get_fields(protocol: &ValidProtocol, step: StepId) -> &[TermId] {
    view_record(protocol, step).map_or(&[], |(_, arguments)| &arguments[KEY_INDEX + 1..])
}

fn is_constant(protocol: &ValidProtocol, step: StepId, term: TermId) -> bool {
    matches!(protocol.get_role(step).terms.view(term), (Head::Symbol(_), []))
}
