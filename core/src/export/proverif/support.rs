//! Finds the constructs that a ProVerif model cannot represent faithfully.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::export::refusals::{Construct, Refusal, Refusals};
use crate::export::tables::find_table_uses;
use crate::model::{Action, Predicate, Protocol, RowPattern};
use crate::source::Span;
use crate::terms::{Op, TermId, Terms};

/// ProVerif has no `let` in a rule or a `get`, and named terms can expand exponentially. Such terms are refused if they have more
/// symbols than this, and than their text has bytes.
const MAX_EXPANDED_SYMBOLS: usize = 10_000;

pub fn find_refusals(protocol: &Protocol) -> Result<(), Vec<Refusal>> {
    let (mut refusals, table_uses) = (Refusals::new(protocol), find_table_uses(protocol));
    protocol.cells.iter().for_each(|cell| refusals.add(Construct::Cell, cell.span));
    for variable in protocol.variables.iter().filter(|it| it.step.is_some() && it.integer_type.is_some()) {
        refusals.add(Construct::Arithmetic, variable.span);
    }
    for rule in protocol.destructors.iter().flat_map(|destructor| &destructor.rules) {
        if is_too_large(protocol, &[&rule.arguments[..], &[rule.result]].concat(), rule.span) {
            refusals.add(Construct::LargeModel, rule.span);
        }
    }
    for step in &protocol.steps {
        let construct = match &step.action {
            Action::Assume(condition) | Action::Assert { condition, .. } if has_ordering(condition) => {
                Construct::Arithmetic
            }
            Action::Atomic { .. } => Construct::Atomic,
            Action::NoRow(row) if table_uses[row.table].has_removal => Construct::AbsenceAfterRemoval,
            Action::NoRow(row) if has_hidden_binder(protocol, row) => Construct::HiddenRowBinder,
            Action::NoRow(row) if is_too_large(protocol, &row.fields, step.span) => Construct::LargeModel,
            _ => continue,
        };
        refusals.add(construct, step.span);
    }
    refusals.add_terms(protocol, |op, _| match op {
        Op::Arithmetic(_) => Some(Construct::Arithmetic),
        Op::Now(_) => Some(Construct::Time),
        Op::Xor => Some(Construct::Xor),
        _ => None,
    });
    refusals.into_result()
}

fn has_ordering(condition: &Predicate) -> bool {
    match condition {
        Predicate::Constant(_) | Predicate::Equal(_) => false,
        Predicate::Less { .. } => true,
        Predicate::Not(operand) => has_ordering(operand),
        Predicate::And(operands) | Predicate::Or(operands) => operands.iter().any(has_ordering),
    }
}

/// Whether some binder of `row` is reached through tuples and tags nowhere.
fn has_hidden_binder(protocol: &Protocol, row: &RowPattern) -> bool {
    let mut visited = FxHashSet::default();
    for &field in &row.fields {
        let mut enter = |term| visited.insert(term) && matches!(protocol.terms.get_op(term), Op::Pair | Op::Tag(_));
        protocol.terms.visit_subterms(field, &mut enter);
    }
    row.binders.iter().any(|&binder| !visited.contains(&protocol.variables[binder].term))
}

fn is_too_large(protocol: &Protocol, terms: &[TermId], span: Span) -> bool {
    let mut sizes = FxHashMap::default();
    let size =
        terms.iter().map(|&term| count_symbols(&protocol.terms, term, &mut sizes)).fold(0, usize::saturating_add);
    size > MAX_EXPANDED_SYMBOLS.max(span.range().len())
}

/// Returns the size of `term` as a tree.
fn count_symbols(terms: &Terms, term: TermId, sizes: &mut FxHashMap<TermId, usize>) -> usize {
    if let Some(&size) = sizes.get(&term) {
        return size;
    }
    let size =
        terms.get_arguments(term).iter().map(|&it| count_symbols(terms, it, sizes)).fold(1, usize::saturating_add);
    sizes.insert(term, size);
    size
}
