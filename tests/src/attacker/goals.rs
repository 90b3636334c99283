//! Evaluates the goals on the log of an execution.

use cryptyc_core::model::{EventSignatureId, Excuse, GoalId, Label, LabelPattern, Subject};
use cryptyc_core::terms::{Op, TermId};
use rustc_hash::FxHashSet;

use super::evaluation::Environment;
use super::values::{Arguments, Value};
use super::{Effect, Execution};

/// How many rules the attacker tries after the last step, and again after the leak.
const FINAL_RULE_ATTEMPTS: usize = 4;

pub(super) type GroundLabel = (EventSignatureId, Arguments);

/// One execution of a goal's statement, in which no host of its honesty assumptions is compromised.
pub(super) struct StatedGoal {
    pub goal: GoalId,
    claim: Claim,
    /// The value of each term of the goal's `Excuse`.
    excuse_values: Vec<(TermId, Value)>,
}

pub(super) enum Claim {
    Agreement(GroundLabel),
    Secrecy { secret: Value, is_forward: bool },
    Condition { is_true: bool },
}

fn list_excuse_terms(excuse: &Excuse) -> Vec<TermId> {
    match excuse {
        Excuse::Compromised(hosts) => hosts.clone(),
        Excuse::Revealed { label, .. } | Excuse::NotBegun(label) => label.values.iter().flatten().copied().collect(),
        Excuse::And(operands) | Excuse::Or(operands) => operands.iter().flat_map(list_excuse_terms).collect(),
    }
}

impl StatedGoal {
    fn get_value(&self, term: TermId) -> Value {
        self.excuse_values.iter().find(|entry| entry.0 == term).expect("`term` is in the excuse").1
    }

    fn matches_label(&self, pattern: &LabelPattern, (signature, values): &GroundLabel) -> bool {
        *signature == pattern.signature
            && pattern.values.iter().zip(values).all(|(term, &value)| term.is_none_or(|it| self.get_value(it) == value))
    }
}

impl Execution<'_> {
    pub(super) fn evaluate_label(&mut self, environment: &mut Environment, label: &Label) -> Option<GroundLabel> {
        Some((label.signature, self.evaluate_terms(environment, &label.values)?))
    }

    /// Logs `claim` unless one of `honesty_assumptions` is compromised. Returns `None` if a term fails.
    pub(super) fn state_goal(
        &mut self,
        environment: &mut Environment,
        goal: GoalId,
        honesty_assumptions: &[TermId],
        claim: Claim,
    ) -> Option<()> {
        let terms = self.model.goals[goal].excuse.as_ref().map(list_excuse_terms).unwrap_or_default();
        let excuse_values = terms.iter().copied().zip(self.evaluate_terms(environment, &terms)?).collect();
        if !self.evaluate_terms(environment, honesty_assumptions)?.iter().any(|&it| self.values.is_compromised(it)) {
            self.log.push(Effect::Goal(StatedGoal { goal, claim, excuse_values }));
        }
        Some(())
    }

    /// Ends the execution with the leak of the long-term secrets. A goal can be listed more than once.
    pub(super) fn list_violated_goals(&mut self) -> Vec<GoalId> {
        let (mut violated, mut secrets, mut consumed) = (vec![], self.list_long_term_secrets(), vec![]);
        for (index, effect) in self.log.iter().enumerate() {
            let Effect::Goal(stated) = effect else { continue };
            if self.model.goals[stated.goal].excuse.as_ref().is_some_and(|it| self.is_excused(it, stated, index)) {
                continue;
            }
            let holds = match stated.claim {
                Claim::Agreement(ref label) => self.consume_begin(label, index, &mut consumed),
                Claim::Condition { is_true } => is_true,
                Claim::Secrecy { secret, is_forward } => {
                    secrets.push((stated.goal, secret, is_forward));
                    true
                }
            };
            violated.extend((!holds).then_some(stated.goal));
        }
        secrets.retain(|&(goal, secret, _)| !self.model.goals[goal].is_excused_by_own_reveal || !self.is_taken(secret));
        for has_leak in [false, true] {
            if has_leak {
                secrets.retain(|&(_, _, is_forward)| is_forward);
                self.leak_long_term_secrets();
            }
            (0..FINAL_RULE_ATTEMPTS).for_each(|_| self.apply_random_rule());
            violated.extend(secrets.iter().filter(|entry| self.can_derive(entry.1)).map(|entry| entry.0));
        }
        violated
    }

    /// The goals of constants and `fun`s, each with the values that the execution has and whether it is a forward secret.
    fn list_long_term_secrets(&mut self) -> Vec<(GoalId, Value, bool)> {
        let (model, mut secrets) = (self.model, vec![]);
        for (id, goal) in model.goals.iter_enumerated() {
            let Subject::Global(global) = goal.subject else { continue };
            self.apply_to_random_hosts(global);
            let values = self.values.terms.iter().filter(|&value| {
                self.values.terms.get_op(value) == Op::Global(global) && !self.has_compromised_owner(value)
            });
            secrets.extend(values.map(|value| (id, value, model.globals[global].ty.is_forward_secret())));
        }
        secrets
    }

    /// Whether a `begin` with the label `expected` precedes `index`, and is repeatable or not yet among `consumed`.
    fn consume_begin(&self, expected: &GroundLabel, index: usize, consumed: &mut Vec<usize>) -> bool {
        let found = (0..index).find(|earlier| match &self.log[*earlier] {
            Effect::Begin { label, is_repeatable } => {
                label == expected && (*is_repeatable || !consumed.contains(earlier))
            }
            _ => false,
        });
        consumed.extend(found);
        found.is_some()
    }

    /// The label and the value of each reveal that the first `length` entries of the log take.
    fn iter_taken_reveals(&self, length: usize) -> impl Iterator<Item = (&GroundLabel, Value)> {
        self.log[..length].iter().filter_map(|effect| match effect {
            Effect::Take(index) if let Effect::Reveal { label, value } = &self.log[*index] => Some((label, *value)),
            _ => None,
        })
    }

    /// Whether the attacker took `secret` from a reveal, alone or within tuples and tags.
    fn is_taken(&self, secret: Value) -> bool {
        let mut visited = FxHashSet::default();
        for (_, taken) in self.iter_taken_reveals(self.log.len()) {
            self.values.terms.visit_subterms(taken, &mut |value| visited.insert(value) && self.values.is_tuple(value));
        }
        visited.contains(&secret)
    }

    /// Whether `excuse` is true for `stated`, which is at `index` of the log.
    fn is_excused(&self, excuse: &Excuse, stated: &StatedGoal, index: usize) -> bool {
        let failure_index = if matches!(stated.claim, Claim::Secrecy { .. }) { self.log.len() } else { index };
        match excuse {
            Excuse::Compromised(hosts) => hosts.iter().any(|&host| self.values.is_compromised(stated.get_value(host))),
            Excuse::Revealed { label, is_earlier } => self
                .iter_taken_reveals(if *is_earlier { index } else { failure_index })
                .any(|(taken, _)| stated.matches_label(label, taken)),
            Excuse::NotBegun(pattern) => !self.log[..failure_index]
                .iter()
                .any(|effect| matches!(effect, Effect::Begin { label, .. } if stated.matches_label(pattern, label))),
            Excuse::And(operands) => operands.iter().all(|operand| self.is_excused(operand, stated, index)),
            Excuse::Or(operands) => operands.iter().any(|operand| self.is_excused(operand, stated, index)),
        }
    }
}
