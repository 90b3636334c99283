//! Candidate lemmas about integers and records, by abstract interpretation (Cousot and Cousot, POPL 1977).
//!
//! Each record symbol has a [`summary`] of its integer fields: affine equations (Karr, 1976), and lower bounds of
//! template sums (Sankaranarayanan, Sipma and Manna, VMCAI 2005). [`interpreter`] executes a role symbolically, assuming
//! the summary at each `Load`, and [`records`] joins what is stored until no summary changes. Nothing here is trusted.
//!
//! For `i = 0; j = n; while j > 0 { i = i + 1; j = j - 1; }` with `n >= 0`, the candidates at the `Load` of the loop's
//! record are `i + j == n`, `i >= 0` and `j >= 0`. At its `Store`s, [`monotonicity`] adds that `i` grows and `j` shrinks.

mod interpreter;
mod locks;
mod monotonicity;
mod path;
mod records;
mod summary;
#[cfg(test)]
mod tests;

use crate::arithmetic::{Fuel, OutOfFuel};
use cryptyc_ir::{Action, Clause, Head, Linear, Premise, Sort, StepId, SymbolId, TermId, ValidProtocol};
use interpreter::{Pass, RoleInterpreter};
use records::Records;
use std::collections::BTreeMap;

/// The fuel of one analysis. Past it, only the candidates that are complete are returned.
const FUEL_LIMIT: u64 = 20_000_000;

/// Clauses that are likely to hold, and to be inductive together. Each is valid for `protocol`.
pub fn conjecture_invariants(protocol: &ValidProtocol) -> Vec<Clause> {
    let mut clauses = locks::conjecture_mutual_exclusion(protocol);
    // A missing candidate can only leave a goal unproved, so `OutOfFuel` is no error.
    let _ = conjecture_linear_invariants(protocol, &mut clauses, &mut Fuel::new(FUEL_LIMIT));
    clauses.extend(monotonicity::conjecture_subterm_order(protocol));
    clauses.retain(|clause| protocol.is_valid_clause(clause));
    clauses
}

/// `clauses` starts with those of mutual exclusion.
fn conjecture_linear_invariants(
    protocol: &ValidProtocol,
    clauses: &mut Vec<Clause>,
    fuel: &mut Fuel,
) -> Result<(), OutOfFuel> {
    let layouts = records::compute_layouts(protocol);
    let is_relevant = |step: StepId| match &protocol.steps[step].action {
        Action::Join { binders, .. } => binders.iter().any(|&binder| is_integer(protocol, step, binder)),
        _ => view_record(protocol, step).is_some_and(|(symbol, _)| layouts.contains_key(&symbol)),
    };
    let roles = protocol.roles.iter().filter(|role| protocol.iter_subtree(role.start).any(is_relevant));
    let acquisitions: BTreeMap<_, _> =
        clauses.iter().rev().map(|clause| (protocol.get_role(clause.step).start, clause.step)).collect();
    let interpreters: Vec<_> = roles
        .map(|role| RoleInterpreter::new(protocol, &layouts, role, acquisitions.get(&role.start).copied()))
        .collect();
    let records = Records::compute_fixpoint(protocol, &layouts, &interpreters, fuel)?;

    for step in protocol.steps.indices().filter(|&step| matches!(protocol.steps[step].action, Action::Load { .. })) {
        if let Some((symbol, fields)) = records::list_integer_fields(protocol, &layouts, step) {
            let invariants =
                records.invariants.get(&symbol).into_iter().flat_map(|invariant| invariant.iter_constraints());
            clauses.extend(invariants.filter_map(|constraint| state_invariant(protocol, step, &fields, &constraint)));
        }
    }
    let mut stores = vec![];
    for interpreter in &interpreters {
        let observations = interpreter.interpret_role(Pass::Lemmas(&records.invariants), fuel)?;
        for (step, columns, invariant) in observations.joins {
            let binders = protocol.steps[step].action.get_binders();
            let has_binder =
                |sum: &Linear<u32>| sum.iter_variables().any(|index| binders.contains(&columns[index as usize]));
            let constraints = invariant.iter_constraints().filter(has_binder);
            clauses.extend(constraints.filter_map(|constraint| state_invariant(protocol, step, &columns, &constraint)));
        }
        stores.extend(observations.stores);
    }
    for (&symbol, invariant) in &records.invariants {
        clauses.extend(monotonicity::conjecture_integer_order(
            protocol,
            symbol,
            &layouts[&symbol],
            invariant,
            &stores,
            fuel,
        )?);
    }
    Ok(())
}

/// The clause that `constraint`, over indices into `columns`, holds at `step`. `None` if it is trivial.
fn state_invariant(
    protocol: &ValidProtocol,
    step: StepId,
    columns: &[TermId],
    constraint: &Linear<u32>,
) -> Option<Clause> {
    let terms = &protocol.get_role(step).terms;
    let violation = constraint.complement().substitute(|index| {
        let term = columns[index as usize];
        let literal = protocol.signature.get_integer(terms.get_head(term));
        Some(literal.map_or_else(|| Linear::from_variable(term), |value| Linear::from_constant(value.clone())))
    })?;
    let is_trivial = violation.is_contradiction();
    (!is_trivial).then(|| Clause {
        step,
        pattern: None,
        premises: vec![Premise::Linear(violation)],
        includes_leak: false,
    })
}

fn is_integer(protocol: &ValidProtocol, step: StepId, term: TermId) -> bool {
    protocol.get_role(step).terms.get_sort(term) == Sort::INTEGER
}

/// The symbol and the arguments of the record of a `Store`, a `Load` or an `Absent`.
fn view_record(protocol: &ValidProtocol, step: StepId) -> Option<(SymbolId, &[TermId])> {
    match protocol.get_role(step).terms.view(protocol.steps[step].action.get_record()?) {
        (Head::Symbol(symbol), arguments) => Some((symbol, arguments)),
        _ => None,
    }
}

fn is_store(protocol: &ValidProtocol, step: StepId) -> bool {
    matches!(protocol.steps[step].action, Action::Store { .. })
}
