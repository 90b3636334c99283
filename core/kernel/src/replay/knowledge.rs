//! The Dolev-Yao closure of a trace's outputs, by unit propagation over Horn clauses (Dowling and Gallier, 1984).
//!
//! Every premise of a rule is a subterm of its conclusion or its container, so a derivation needs only terms of the
//! trace's table. Each instance of a rule over that table is one clause, and `span` adds the exclusive-ors.

use cryptyc_ir::{Access, ExtractionId, Head, RuleId, Signature, Sort, TermId, Terms};
use oxc_index::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::span::Span;
use crate::IndexKey;
use crate::flow::Flow;

type Premises = SmallVec<TermId, 4>;

/// How the attacker first derived a term. It knew every term that this names before.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Derivation {
    /// It chose this host or name.
    Atom,
    /// It applied a public symbol to the term's arguments.
    Composed,
    /// It applied a long-term symbol, of which this compromised host is an owner.
    Owned(TermId),
    /// It applied a long-term symbol after the leak.
    Leaked,
    Rule {
        rule: RuleId,
        premises: Premises,
    },
    /// The event with this index sent it.
    Output(usize),
    /// It is an argument of this tuple.
    Projected(TermId),
    Extracted {
        rule: ExtractionId,
        container: TermId,
        keys: Premises,
    },
    /// It is the exclusive-or of these terms.
    Combined(Vec<TermId>),
}

#[derive(Clone, Debug)]
struct HornClause {
    conclusion: TermId,
    derivation: Derivation,
    /// The number of its premises that are not known yet.
    missing_count: usize,
}

#[derive(Clone, Debug)]
pub struct Knowledge {
    /// For each known term, its derivation and the number of events that precede it. The leak counts as an event.
    derivations: IndexVec<TermId, Option<(Derivation, usize)>>,
    /// In the order of derivation. Those before `propagated_count` have been counted in their clauses.
    known: Vec<TermId>,
    propagated_count: usize,
    clauses: Vec<HornClause>,
    /// `(premise, index into clauses)`, sorted.
    watches: Vec<(TermId, usize)>,
    /// The clauses that have the leak as a premise, until it happens.
    leak_clauses: Vec<usize>,
    /// The time of the leak, once it has happened.
    leak_time: Option<usize>,
    time: usize,
    span: Option<Span>,
}

impl Knowledge {
    pub(super) fn new(signature: &Signature, flow: &Flow, terms: &Terms) -> Self {
        let (clauses, watches) = (Vec::with_capacity(2 * terms.len()), Vec::with_capacity(3 * terms.len()));
        let (derivations, known) = (index_vec![None; terms.len()], Vec::with_capacity(terms.len()));
        let mut knowledge = Self {
            derivations,
            known,
            propagated_count: 0,
            clauses,
            watches,
            leak_clauses: vec![],
            leak_time: None,
            time: 0,
            span: signature.xor.map(|_| Span::new(terms)),
        };
        for term in terms.iter() {
            match terms.get_head(term) {
                Head::Atom(_) => knowledge.add_clause(term, Derivation::Atom, &[]),
                Head::Symbol(symbol) => {
                    knowledge.add_application(signature, flow, terms, term, &signature.symbols[symbol].access)
                }
                Head::Variable(..) | Head::Name(..) => {}
            }
        }
        knowledge.watches.sort_unstable();
        knowledge.propagate();
        knowledge
    }

    fn add_application(&mut self, signature: &Signature, flow: &Flow, terms: &Terms, term: TermId, access: &Access) {
        let arguments = terms.get_arguments(term);
        match access {
            Access::Public => self.add_clause(term, Derivation::Composed, arguments),
            Access::Private => {}
            Access::LongTerm { owners } => {
                let mut owners = owners.iter().map(|&index| arguments[index]);
                if let Some(owner) = owners.find(|&owner| terms.get_sort(owner) == Sort::COMPROMISED_HOST) {
                    self.add_clause(term, Derivation::Owned(owner), arguments);
                } else {
                    self.leak_clauses.push(self.clauses.len());
                    self.watches.extend(arguments.iter().map(|&argument| (argument, self.clauses.len())));
                    self.clauses.push(HornClause {
                        conclusion: term,
                        derivation: Derivation::Leaked,
                        missing_count: arguments.len() + 1,
                    });
                }
            }
        }
        if terms.is_tuple(term) {
            return arguments
                .iter()
                .for_each(|&argument| self.add_clause(argument, Derivation::Projected(term), &[term]));
        }
        let key = IndexKey::from_term(signature, terms, term);
        for id in flow.rules.find(key) {
            let rule = &signature.rules[id];
            for premises in list_instances(signature, (&rule.terms, rule.conclusion), (terms, term), &rule.premises) {
                self.add_clause(term, Derivation::Rule { rule: id, premises: premises.clone() }, &premises);
            }
        }
        for id in flow.extractions.find(key) {
            let rule = &signature.extractions[id];
            for keys in list_instances(signature, (&rule.terms, rule.container), (terms, term), &rule.keys) {
                let premises: Premises = keys.iter().copied().chain([term]).collect();
                self.add_clause(
                    arguments[rule.argument_index],
                    Derivation::Extracted { rule: id, container: term, keys },
                    &premises,
                );
            }
        }
    }

    fn add_clause(&mut self, conclusion: TermId, derivation: Derivation, premises: &[TermId]) {
        if premises.is_empty() {
            return self.derive(conclusion, derivation);
        }
        self.watches.extend(premises.iter().map(|&premise| (premise, self.clauses.len())));
        self.clauses.push(HornClause { conclusion, derivation, missing_count: premises.len() });
    }

    pub(super) fn add_output(&mut self, message: TermId, event_index: usize) {
        self.time = event_index + 1 + usize::from(self.leak_time.is_some());
        self.derive(message, Derivation::Output(event_index));
        self.propagate();
    }

    /// Leaks the long-term secrets after `event_count` events, unless they have leaked already.
    pub(super) fn add_leak(&mut self, event_count: usize) {
        if self.leak_time.is_none() {
            (self.time, self.leak_time) = (event_count + 1, Some(event_count + 1));
            std::mem::take(&mut self.leak_clauses).into_iter().for_each(|clause| self.count_premise(clause));
            self.propagate();
        }
    }

    fn derive(&mut self, term: TermId, derivation: Derivation) {
        if !self.contains(term) {
            self.derivations[term] = Some((derivation, self.time));
            self.known.push(term);
        }
    }

    fn count_premise(&mut self, index: usize) {
        let clause = &mut self.clauses[index];
        clause.missing_count -= 1;
        if clause.missing_count == 0 {
            let (conclusion, derivation) = (clause.conclusion, clause.derivation.clone());
            self.derive(conclusion, derivation);
        }
    }

    fn propagate(&mut self) {
        self.propagate_clauses();
        while let Some((term, operands)) = self.span.as_mut().and_then(|span| span.find_combination(&self.known)) {
            self.derive(term, Derivation::Combined(operands));
            self.propagate_clauses();
        }
    }

    fn propagate_clauses(&mut self) {
        while let Some(&term) = self.known.get(self.propagated_count) {
            self.propagated_count += 1;
            let mut next = self.watches.partition_point(|&(premise, _)| premise < term);
            while let Some(&(_, clause)) = self.watches.get(next).filter(|&&(premise, _)| premise == term) {
                self.count_premise(clause);
                next += 1;
            }
        }
    }

    pub fn contains(&self, term: TermId) -> bool {
        self.derivations[term].is_some()
    }

    /// How the attacker first derived `term`, and the number of events before that, among which the leak counts as one.
    pub fn get_derivation(&self, term: TermId) -> Option<(&Derivation, usize)> {
        self.derivations[term].as_ref().map(|(derivation, time)| (derivation, *time))
    }

    /// Whether the attacker derived `term` without the leak.
    pub fn contains_before_leak(&self, term: TermId) -> bool {
        self.get_derivation(term).is_some_and(|(_, time)| self.leak_time.is_none_or(|leak_time| time < leak_time))
    }

    /// Every known term, in the order of derivation.
    pub fn list_known(&self) -> &[TermId] {
        &self.known
    }
}

/// For each way in which `value` is an instance of `pattern`, the values of `variables`.
fn list_instances(
    signature: &Signature,
    (rule, pattern): (&Terms, TermId),
    (terms, value): (&Terms, TermId),
    variables: &[TermId],
) -> SmallVec<Premises, 2> {
    let (mut instances, unbound) =
        (SmallVec::new(), SmallVec::<Option<TermId>, 8>::from_iter(rule.iter().map(|_| None)));
    let mut alternatives = SmallVec::<_, 2>::from([(unbound, SmallVec::<_, 4>::from([(pattern, value)]))]);
    'alternatives: while let Some((mut bindings, mut pending)) = alternatives.pop() {
        while let Some((pattern, value)) = pending.pop() {
            let ((head, patterns), (value_head, values)) = (rule.view(pattern), terms.view(value));
            let is_match = match (bindings[pattern.index()].replace(value), head) {
                (Some(bound), _) => bound == value,
                (None, Head::Symbol(symbol)) if head == value_head && patterns.len() == values.len() => {
                    if signature.symbols[symbol].is_commutative {
                        let crossed = patterns.iter().copied().zip(values.iter().copied().rev());
                        alternatives.push((bindings.clone(), pending.iter().copied().chain(crossed).collect()));
                    }
                    pending.extend(patterns.iter().copied().zip(values.iter().copied()));
                    true
                }
                (None, _) => rule.is_variable(pattern) && terms.get_sort(value).is_subset_of(rule.get_sort(pattern)),
            };
            if !is_match {
                continue 'alternatives;
            }
        }
        instances.extend(variables.iter().map(|variable| bindings[variable.index()]).collect::<Option<Premises>>());
    }
    instances
}
