//! The constructs that a target cannot represent faithfully, and where a protocol uses them.

use std::collections::BTreeMap;

use super::goals::list_excuse_terms;
use crate::model::{Protocol, Subject};
use crate::source::Span;
use crate::terms::{Op, TermId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Construct {
    Cell,
    /// An `if lookup` or an `if remove` on a table from which some role removes.
    AbsenceAfterRemoval,
    /// An `if lookup` whose pattern binds inside a ciphertext or a signature.
    HiddenRowBinder,
    Atomic,
    /// An operator, an ordering or the type `Int`.
    Arithmetic,
    Time,
    Xor,
    Liveness,
    /// A product of which neither factor is a constant.
    Product,
    /// A constant or a coefficient whose magnitude is above `MAX_UNARY_INTEGER`.
    LargeInteger,
    /// Two events with the same words on one path through an `atomic` block.
    SimultaneousEvents,
    /// A pattern that uses one of its own binders where the target cannot evaluate it.
    DependentPattern,
    /// A statement or an `atomic` block with more than `MAX_CASES` cases.
    ManyCases,
    /// A role or a rule whose translation is far larger than its text.
    LargeModel,
}

/// Tamarin writes integers in unary.
pub const MAX_UNARY_INTEGER: u64 = 1_000;
pub const MAX_CASES: usize = 1_000;

/// The first use of a construct that the export refuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub construct: Construct,
    pub span: Span,
}

/// The first position of each refused construct.
pub struct Refusals(BTreeMap<Construct, Span>);

impl Refusals {
    /// Starts with the liveness goals, which no target has.
    pub fn new(protocol: &Protocol) -> Self {
        let mut refusals = Self(BTreeMap::new());
        for goal in protocol.goals.iter().filter(|goal| matches!(goal.subject, Subject::Eventually(_))) {
            refusals.add(Construct::Liveness, goal.span);
        }
        refusals
    }

    pub fn add(&mut self, construct: Construct, span: Span) {
        let first = self.0.entry(construct).or_insert(span);
        *first = std::cmp::min_by_key(*first, span, |span| (span.file, span.start));
    }

    /// Adds what `classify` returns for the head and the arguments of each term that an export translates.
    pub fn add_terms(&mut self, protocol: &Protocol, classify: impl Fn(Op, &[TermId]) -> Option<Construct>) {
        let mut is_visited = vec![false; protocol.terms.len()];
        for (span, mut pending) in list_exported_terms(protocol) {
            while let Some(term) = pending.pop() {
                if !std::mem::replace(&mut is_visited[term.index()], true) {
                    let (op, arguments) = protocol.terms.view(term.strip_inverse());
                    classify(op, arguments).into_iter().for_each(|construct| self.add(construct, span));
                    pending.extend(arguments);
                }
            }
        }
    }

    /// Fails with each construct once, in the order of the text.
    pub fn into_result(self) -> Result<(), Vec<Refusal>> {
        let mut refusals: Vec<_> = self.0.into_iter().map(|(construct, span)| Refusal { construct, span }).collect();
        refusals.sort_by_key(|refusal| (refusal.span.file, refusal.span.start));
        if refusals.is_empty() { Ok(()) } else { Err(refusals) }
    }
}

/// The terms that the export translates, each group with the position of its statement or declaration.
fn list_exported_terms(protocol: &Protocol) -> Vec<(Span, Vec<TermId>)> {
    let steps = protocol.steps.iter().map(|step| (step.span, step.action.list_operands().to_vec()));
    let goals = protocol.goals.iter().map(|goal| (goal.span, list_excuse_terms(goal)));
    let rules = protocol.destructors.iter().flat_map(|destructor| &destructor.rules);
    let rules = rules.map(|rule| (rule.span, [&rule.arguments[..], &[rule.result]].concat()));
    let abbreviations = protocol.roles.iter().flat_map(|role| &role.abbreviations);
    let abbreviations = abbreviations.map(|it| (protocol.steps[it.after].span, vec![it.term]));
    let cells = protocol.cells.iter().map(|cell| (cell.span, vec![cell.initial_value]));
    rules.chain(cells).chain(steps).chain(goals).chain(abbreviations).collect()
}
