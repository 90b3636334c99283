//! The first pass: where each variable gets its value.
//!
//! A binder may occur several times in its pattern, and is taken to copy one occurrence: one that the attacker supplied
//! as a component if there is one, and else the leftmost that is under no commutative symbol.

use cryptyc_ir::{Action, Head, Protocol, Role, Sort, StepId, SymbolId, TermId, Terms};
use oxc_index::IndexVec;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Carrier, CarrierId, FlowError, Opener, OpenerId, Operand, OperandId};

/// The analysis visits at most this many subterms, and 64 more for each term and step.
const MAX_VISITS: usize = 4_000_000;

pub(super) type Components = SmallVec<TermId, 8>;

/// What the analysis knows about one term of a role.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mark {
    pub carrier: Option<CarrierId>,
    /// The `Xor` whose result the term is.
    pub xor_step: Option<StepId>,
    /// Whether the term is part of an output, or of the value of a `Match` or an `Xor` that binds such a term.
    is_used: bool,
    /// Whether the term is a variable that some step binds to a component of what the attacker supplied, and whether
    /// some step binds it to anything else.
    is_supplied: bool,
    is_opened: bool,
    last_visit: usize,
}

pub(super) struct Analysis<'p> {
    pub protocol: &'p Protocol,
    pub carriers: IndexVec<CarrierId, Carrier>,
    /// In the order of their steps.
    pub openers: IndexVec<OpenerId, Opener>,
    pub operands: IndexVec<OperandId, Operand>,
    /// The argument positions that an extraction returns or that an opener opens.
    pub recoverable: FxHashSet<(SymbolId, usize)>,
    visit_count: usize,
    max_visits: usize,
}

/// The pattern of one step.
#[derive(Clone, Copy)]
struct Pattern<'a> {
    terms: &'a Terms,
    step: StepId,
    binders: &'a [TermId],
    first_binder: TermId,
    visit: usize,
}

impl<'p> Analysis<'p> {
    pub fn new(protocol: &'p Protocol) -> Self {
        let size = protocol.steps.len() + protocol.roles.iter().map(|role| role.terms.len()).sum::<usize>();
        let recoverable =
            protocol.signature.extractions.iter().filter_map(|rule| match rule.terms.get_head(rule.container) {
                Head::Symbol(symbol) => Some((symbol, rule.argument_index)),
                _ => None,
            });
        let (carriers, openers) = (IndexVec::with_capacity(size / 4), IndexVec::with_capacity(size / 8));
        Self {
            protocol,
            carriers,
            openers,
            operands: IndexVec::new(),
            recoverable: recoverable.collect(),
            visit_count: 0,
            max_visits: MAX_VISITS + 64 * size,
        }
    }

    pub fn iter_recoverable(&self, terms: &Terms, term: TermId) -> impl Iterator<Item = (u32, TermId)> {
        let (head, arguments) = terms.view(term);
        let is_recoverable =
            move |index| matches!(head, Head::Symbol(symbol) if self.recoverable.contains(&(symbol, index)));
        (0..).zip(arguments.iter().copied()).filter(move |&(index, _)| is_recoverable(index as usize))
    }

    /// Each component of `term` once, except those that the attacker knew before the run had them.
    pub fn list_components(
        &mut self,
        terms: &Terms,
        term: TermId,
        marks: &mut [Mark],
    ) -> Result<Components, FlowError> {
        let (mut components, mut pending, visit) = (Components::new(), Components::from([term]), self.visit_count + 1);
        while let Some(term) = pending.pop() {
            self.visit_count += 1;
            let mark = &mut marks[term.index()];
            match std::mem::replace(&mut mark.last_visit, visit) {
                last_visit if last_visit == visit => {}
                _ if terms.is_tuple(term) => pending.extend(terms.get_arguments(term).iter().rev().copied()),
                _ if terms.get_sort(term).is_subset_of(Sort::PUBLIC) || (mark.is_supplied && !mark.is_opened) => {}
                _ => components.push(term),
            }
        }
        if self.visit_count > self.max_visits { Err(FlowError::TooLarge) } else { Ok(components) }
    }

    /// Adds the openers of `role`, with no binders yet, and returns a mark for each of its terms.
    pub fn add_openers(&mut self, role: &Role) -> Result<Vec<Mark>, FlowError> {
        let (protocol, terms, mut marks) = (self.protocol, &role.terms, find_used_terms(self.protocol, role));
        for step in protocol.iter_subtree(role.start) {
            let (pattern, binders, is_top_level) = match &protocol.steps[step].action {
                Action::Start { parameters } => {
                    parameters.iter().for_each(|parameter| marks[parameter.index()].is_supplied = true);
                    continue;
                }
                Action::Input { pattern, binders, .. } => (*pattern, binders, true),
                Action::Load { pattern, binders, .. } => (*pattern, binders, false),
                Action::Match { value, pattern, binders }
                    if binders.iter().any(|binder| marks[binder.index()].is_used) =>
                {
                    let is_top_level = self.list_components(terms, *value, &mut marks)?.is_empty();
                    self.openers.push(Opener {
                        step,
                        pattern: *pattern,
                        argument_index: None,
                        is_top_level,
                        binders: SmallVec::new(),
                    });
                    (*pattern, binders, is_top_level)
                }
                _ => continue,
            };
            let Some(&first_binder) = binders.iter().min() else { continue };
            self.list_components(terms, pattern, &mut marks)?;
            let (listing, visit) = (marks[pattern.index()].last_visit, self.visit_count + 1);
            self.visit_count = visit;
            for binder in binders {
                let mark = &mut marks[binder.index()];
                match is_top_level && mark.last_visit == listing {
                    true => (mark.is_supplied, mark.last_visit) = (true, visit),
                    false => mark.is_opened = true,
                }
            }
            self.open_pattern(Pattern { terms, step, binders, first_binder, visit }, pattern, is_top_level, &mut marks);
        }
        Ok(marks)
    }

    /// Adds an opener for each argument on the way to a used binder that has not been visited. Returns whether there is one.
    fn open_pattern(&mut self, pattern: Pattern, term: TermId, is_top_level: bool, marks: &mut [Mark]) -> bool {
        // A term follows its arguments, so one that precedes every binder contains none.
        if term < pattern.first_binder
            || std::mem::replace(&mut marks[term.index()].last_visit, pattern.visit) == pattern.visit
        {
            return false;
        }
        let (Head::Symbol(symbol), arguments) = pattern.terms.view(term) else {
            return marks[term.index()].is_used && pattern.binders.contains(&term);
        };
        let (is_tuple, mut has_binder) = (pattern.terms.is_tuple(term), false);
        let is_commutative = self.protocol.signature.symbols[symbol].is_commutative;
        for (index, &argument) in arguments.iter().enumerate().filter(|_| !is_commutative) {
            if self.open_pattern(pattern, argument, is_top_level && is_tuple, marks) {
                has_binder = true;
                if !is_tuple {
                    self.recoverable.insert((symbol, index));
                    let argument_index = Some(index as u32);
                    self.openers.push(Opener {
                        step: pattern.step,
                        pattern: term,
                        argument_index,
                        is_top_level,
                        binders: SmallVec::new(),
                    });
                }
            }
        }
        has_binder
    }
}

fn find_used_terms(protocol: &Protocol, role: &Role) -> Vec<Mark> {
    let (mut marks, mut pending) = (vec![Mark::default(); role.terms.len()], Components::new());
    // A variable is used after it is bound, so this order meets its uses first.
    for step in protocol.iter_subtree(role.start).rev() {
        match &protocol.steps[step].action {
            Action::Output { message, .. } | Action::Store { record: message } => pending.push(*message),
            Action::Match { value, binders, .. } if binders.iter().any(|binder| marks[binder.index()].is_used) => {
                pending.push(*value)
            }
            Action::Xor { variable, operands } if marks[variable.index()].is_used => {
                marks[variable.index()].xor_step = Some(step);
                pending.extend(operands.iter().copied());
            }
            _ => {}
        }
        while let Some(term) = pending.pop() {
            if !std::mem::replace(&mut marks[term.index()].is_used, true) {
                pending.extend(role.terms.get_arguments(term).iter().copied());
            }
        }
    }
    marks
}
