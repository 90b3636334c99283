//! Decides annotations, contracts and secret challenges at the leaves of the solver's case trees.
//!
//! No contract is assumed here. What is known is the case itself: the values of its runs, the events and goals that
//! they have executed, the terms that the attacker knows, and by induction the earlier annotations `Un` and `Public`.

use cryptyc_ir::{self as ir, Case};

use super::TypeProof;
use super::exposure::Exposure;
use super::logic::{Formula, Logic, ReservedEffect, Scope};
use super::reservations::{self, Alternatives, Reservation};
use crate::limits::{self, Exhausted};
use crate::lower::{Lowered, Obligation};
use crate::model::{Action, Protocol, StepId, TagId, TypeKind};
use crate::source::Span;
use crate::terms::{Op, RunId, TermId};

/// The run of a case that violates the goal.
const ROOT: RunId = RunId::from_raw_unchecked(0);

/// A ciphertext, signature or keyed hash that a case does not show to keep its contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContractFailure {
    /// Its body is a variable, whose value may have any tag.
    VariableBody,
    Tagged {
        tag: TagId,
        kind: ContractFailureKind,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContractFailureKind {
    /// The key has no key type, so it authorizes for nobody.
    UntypedKey,
    /// The contract has `expected` `Auth` parameters, and the key authorizes for `actual` terms.
    ParameterCount { expected: usize, actual: usize },
    /// The fields are not known to match the contract's patterns.
    FieldMismatch,
    /// A fact of the contract is not proved. It has a span unless the contract has hidden variables.
    Fact(Option<Span>),
}

pub struct CaseChecker<'a> {
    protocol: &'a Protocol,
    lowered: &'a Lowered,
    /// Created for the first case, since most files have no external goal.
    logic: Option<Logic<'a>>,
    /// What the refuted cases assume about the `begin`s that are reserved for nonces, each with its goal.
    requirements: Vec<(ir::GoalId, Alternatives)>,
    has_loop: bool,
}

impl<'a> CaseChecker<'a> {
    pub fn new(protocol: &'a Protocol, lowered: &'a Lowered) -> Self {
        let has_loop = protocol.steps.iter().any(|step| matches!(step.action, Action::Loop { .. }));
        Self { protocol, lowered, logic: None, requirements: vec![], has_loop }
    }

    /// Whether the formula of `goal` holds in every execution of `case`, provided that `list_conflicting_goals` does not
    /// return `goal`. Until the fuel for the file runs out, the answer depends on the arguments alone.
    pub fn refutes_case(&mut self, goal: ir::GoalId, case: &Case) -> bool {
        let obligation = self.lowered.source_map.obligations[goal];
        let Some(mut context) = self.import_case(goal, case) else { return false };
        let Some(formula) = context.encode_obligation(obligation) else { return false };
        let Ok(Some(requirements)) = context.prove_formula(formula) else { return false };
        debug_assert!(requirements.iter().flatten().all(|it| it.begin <= it.last_step));
        self.requirements.extend(requirements.into_iter().map(|alternatives| (goal, alternatives)));
        true
    }

    /// The goals whose refuted cases are not proofs, since they and `type_proof` reserve one `begin` for two nonces.
    pub fn list_conflicting_goals(&self, type_proof: Option<&TypeProof>) -> Vec<ir::GoalId> {
        let fixed = type_proof.map_or(&[][..], |proof| &proof.reservations);
        // The alternatives of one requirement have one label, so those with different signatures are independent.
        let get_signature = |alternatives: &Alternatives| match &self.protocol.steps[alternatives[0].begin].action {
            Action::Begin { label, .. } => label.signature,
            _ => unreachable!("only a `begin` is reserved"),
        };
        let mut requirements: Vec<_> = self.requirements.iter().collect();
        requirements.sort_by_key(|(_, alternatives)| get_signature(alternatives));
        let groups = requirements.chunk_by(|left, right| get_signature(&left.1) == get_signature(&right.1));
        let conflicts = groups.filter(|group| {
            let alternatives: Vec<_> = group.iter().map(|(_, alternatives)| alternatives).collect();
            !reservations::are_satisfiable(self.protocol, &alternatives, fixed)
        });
        conflicts.flatten().map(|&&(goal, _)| goal).collect()
    }

    /// The first term whose contract is not proved in `case`, if `goal` is about contracts.
    pub fn find_contract_failure(&mut self, goal: ir::GoalId, case: &Case) -> Option<ContractFailure> {
        let Obligation::Contracts(step) = self.lowered.source_map.obligations[goal] else { return None };
        let mut context = self.import_case(goal, case)?;
        if context.sends_loaded_term(step) {
            return Some(ContractFailure::VariableBody);
        }
        context.list_authorized_terms(step).into_iter().find_map(|term| {
            let is_kept = context.encode_keeps_contract(step, term);
            context.is_unproved(is_kept).then(|| context.classify_failure(term))
        })
    }

    /// Returns `None` if the fuel has run out.
    fn import_case<'c>(&'c mut self, goal: ir::GoalId, case: &'c Case) -> Option<CaseContext<'c, 'a>> {
        let (protocol, lowered) = (self.protocol, self.lowered);
        let logic = self.logic.get_or_insert_with(|| {
            Logic::new(protocol, Some(Exposure::new(protocol, Logic::preserves_publishability(protocol))))
        });
        if logic.get_consumed_fuel() > limits::get_typecheck_fuel(protocol.steps.len()) {
            return None;
        }
        logic.import_case(lowered, case);
        let mut context = CaseContext { protocol, lowered, logic, case, events: vec![], has_loop: self.has_loop };
        // The case has the rest of the root's transaction too, which follows the root's step.
        let root_step = lowered.protocol.goals[goal].step;
        for event in case.trace.events.iter().filter(|it| !lowered.protocol.precedes_in_transaction(root_step, it.step))
        {
            let (Some(step), run) = (lowered.source_map.steps[event.step], RunId::new(event.run.index())) else {
                continue;
            };
            match (&lowered.protocol.steps[event.step].action, &protocol.steps[step].action) {
                (ir::Action::Goal(_), Action::Claim(fact)) if context.precedes_violation(*event, goal) => {
                    context.logic.assume_earlier_annotation(fact, run);
                }
                (ir::Action::Event { .. } | ir::Action::Goal(_), _) => {
                    context.logic.assume_event(step, run);
                    context.events.push((run, step));
                }
                (ir::Action::Output { .. }, &Action::Output { message, .. }) if context.logic.allows_forgery() => {
                    let message = context.logic.instantiate_term(message, run);
                    context.logic.assume_known([message]);
                }
                _ => {}
            }
        }
        Some(context)
    }
}

/// A case that has been imported into `logic`.
struct CaseContext<'c, 'a> {
    protocol: &'a Protocol,
    lowered: &'a Lowered,
    logic: &'c mut Logic<'a>,
    case: &'c Case,
    /// The executed `begin`s and goals, as steps of the model.
    events: Vec<(RunId, StepId)>,
    has_loop: bool,
}

impl CaseContext<'_, '_> {
    /// Whether `event` is strictly earlier than the violation of `goal`, which makes its annotation an induction
    /// hypothesis. Unless the goal is that of a challenge, no event of the case is later than the root's transaction.
    fn precedes_violation(&self, event: ir::Event, goal: ir::GoalId) -> bool {
        let (protocol, events) = (&self.lowered.protocol, &self.case.trace.events);
        let is_successor = |it: &ir::Event| {
            it.run == event.run
                && it.step != event.step
                && protocol.dominates(event.step, it.step)
                && !protocol.precedes_in_transaction(event.step, it.step)
        };
        !matches!(self.lowered.source_map.obligations[goal], Obligation::Challenge(_))
            && (event.step != protocol.goals[goal].step || events.iter().any(is_successor))
    }

    /// `term`, which the root sends or matches at `step`, is allowed, or its key has a compromised holder.
    ///
    /// A key with no key type authorizes for nobody, so no receiver can rely on a contract under it. The contract is
    /// then only required to hold for some choice among the hosts that the root names.
    fn encode_keeps_contract(&mut self, step: StepId, term: TermId) -> Formula {
        let (protocol, logic) = (self.protocol, &mut *self.logic);
        let mut disjuncts = vec![logic.encode_allowed(term), logic.encode_compromised_holder(term)];
        if let [body, key, ..] = logic.view_term(term).1[..]
            && let Some((_, contract)) = logic.find_contract(body)
            && !logic.is_opaque(key)
            && logic.find_authorized_terms(term).is_none()
        {
            let role_terms = &self.lowered.source_map.terms[self.case.trace.runs.raw[ROOT.index()].role];
            let is_bound = |op| match op {
                Op::Variable(variable, _) => {
                    protocol.variables[variable].step.is_some_and(|it| protocol.is_ancestor(it, step))
                }
                _ => true,
            };
            let is_host = |&term: &TermId| {
                Some(protocol.terms.get_op(term)).is_some_and(|op| protocol.is_host(op) && is_bound(op))
            };
            let hosts: Vec<_> = role_terms.iter().map(|&(term, _)| term).filter(is_host).collect();
            let mut candidates = logic.evaluate_terms(&hosts, &Scope::from_run(ROOT));
            candidates.push(key);
            disjuncts.push(logic.encode_authorized_by_any(body, &candidates, contract.parameters.len()));
        }
        logic.encode_or(disjuncts)
    }

    /// The values of the terms of `step` that must keep a contract. For a destructor, those are the ciphertexts,
    /// signatures and keyed hashes in its arguments and in its result.
    fn list_authorized_terms(&mut self, step: StepId) -> Vec<TermId> {
        let (terms, logic, mut values) = (&self.protocol.terms, &mut *self.logic, vec![]);
        for term in self.protocol.list_authorized_terms(step, logic.allows_forgery()) {
            let value = logic.instantiate_term(term, ROOT);
            match terms.view(term) {
                (Op::Destructor(_), arguments) => {
                    let mut roots = logic.evaluate_terms(arguments, &Scope::from_run(ROOT));
                    roots.push(value);
                    values.extend(logic.list_keyed_subterms(&roots));
                }
                _ => values.push(value),
            }
        }
        values
    }

    /// Whether `step` sends a stored value that may have a contract. A case need not show where that was built.
    fn sends_loaded_term(&self, step: StepId) -> bool {
        let is_loaded = |term| self.protocol.is_loaded(self.protocol.terms.get_op(term));
        self.protocol.stores_authorized_terms
            && self.protocol.list_authorized_terms(step, false).into_iter().any(is_loaded)
    }

    fn encode_obligation(&mut self, obligation: Obligation) -> Option<Formula> {
        let protocol = self.protocol;
        match obligation {
            Obligation::Annotation(step) if let Action::Claim(fact) = &protocol.steps[step].action => {
                Some(self.logic.encode_annotation(fact, &Scope::from_run(ROOT)))
            }
            Obligation::Contracts(step) if self.sends_loaded_term(step) => None,
            Obligation::Contracts(step) => {
                let terms = self.list_authorized_terms(step);
                let conjuncts: Vec<_> = terms.into_iter().map(|term| self.encode_keeps_contract(step, term)).collect();
                Some(self.logic.encode_and(conjuncts))
            }
            Obligation::Challenge(step)
                if let Action::New { name, ty } = &protocol.steps[step].action
                    && let TypeKind::Challenge { facts, .. } = &ty.kind =>
            {
                let nonce = self.logic.instantiate_term(protocol.variables[*name].term, ROOT);
                Some(self.logic.encode_discharged(nonce, ty, facts, ROOT))
            }
            _ => None,
        }
    }

    /// Returns the reservations that the proof of `formula` requires, or `None` if there is no proof.
    fn prove_formula(&mut self, formula: Formula) -> Result<Option<Vec<Alternatives>>, Exhausted> {
        if self.logic.entails(&[], formula)? {
            return Ok(Some(vec![]));
        }
        let effects = self.logic.get_reserved_effects().to_vec();
        let mut candidates: Vec<_> =
            effects.iter().map(|effect| (effect.atom, self.list_reservations(effect))).collect();
        candidates.retain(|(_, alternatives)| !alternatives.is_empty());
        if candidates.is_empty() {
            return Ok(None);
        }
        let required = self.logic.select_required(candidates, |candidate| candidate.0, formula)?;
        Ok(required.map(|required| required.into_iter().map(|(_, alternatives)| alternatives).collect()))
    }

    fn is_unproved(&mut self, formula: Formula) -> bool {
        !matches!(self.prove_formula(formula), Ok(Some(_)))
    }

    /// The reservations of the case's `begin`s that would each establish `effect`.
    fn list_reservations(&mut self, effect: &ReservedEffect) -> Alternatives {
        let (source_map, trace, mut alternatives) = (&self.lowered.source_map, &self.case.trace, vec![]);
        // With a loop, a path from a `begin` can lead to another nonce in each pass.
        if self.has_loop {
            return alternatives;
        }
        for &(run, begin) in &self.events {
            if self.logic.evaluate_effect(begin, run).is_none_or(|label| label != effect.label) {
                continue;
            }
            let events = trace.events.iter().filter(|event| event.run.index() == run.index());
            let last_step = events.filter_map(|event| source_map.steps[event.step]).fold(begin, StepId::max);
            let role_terms = source_map.terms[trace.runs.raw[run.index()].role].iter().map(|&(term, _)| term);
            let paths = reservations::list_paths(self.protocol, self.logic, run, role_terms, effect.nonce);
            alternatives.extend(paths.into_iter().map(|path| Reservation { begin, path, last_step }));
        }
        alternatives
    }

    fn classify_failure(&mut self, term: TermId) -> ContractFailure {
        let body = self.logic.view_term(term).1[0];
        let Some((tag, contract)) = self.logic.find_contract(body) else { return ContractFailure::VariableBody };
        let kind = match self.logic.find_authorized_terms(term) {
            None => ContractFailureKind::UntypedKey,
            Some(terms) if terms.len() != contract.parameters.len() => {
                ContractFailureKind::ParameterCount { expected: contract.parameters.len(), actual: terms.len() }
            }
            Some(terms) => {
                self.logic.match_contract(body, &terms).map_or(ContractFailureKind::FieldMismatch, |scope| {
                    let fact = contract.facts.iter().filter(|_| contract.hidden.is_empty()).find(|&fact| {
                        let formula = self.logic.encode_facts(std::slice::from_ref(fact), None, &scope);
                        self.is_unproved(formula)
                    });
                    ContractFailureKind::Fact(fact.map(|fact| fact.span))
                })
            }
        };
        ContractFailure::Tagged { tag, kind }
    }
}
