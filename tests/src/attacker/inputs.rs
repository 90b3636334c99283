//! The attacker's choice of parameters, messages and arguments of destructors. It follows the pattern that a value must
//! match: each subpattern is replayed from what the attacker has learned, or else built from random values.

use cryptyc_core::model::{Action, Attacker, GlobalId, IntegerType, Role, VarId};
use cryptyc_core::terms::{Op, TermId};

use super::Execution;
use super::evaluation::Environment;
use super::values::{Arguments, Value};

/// A rule that applies to its own result is not applied beyond this depth.
const MAX_RESULT_DEPTH: u32 = 40;

impl Execution<'_> {
    pub(super) fn choose_parameters(&mut self, environment: &mut Environment, role: &Role) -> Option<()> {
        let model = self.model;
        for parameter in &role.parameters {
            let term = model.variables[parameter.variable].term;
            let value = match self.rng.choice(&model.public_constants) {
                _ if !parameter.is_public => self.choose_value(environment, parameter.variable)?,
                Some(&constant) if self.rng.bool() => self.evaluate_term(environment, constant)?,
                _ => self.choose_host(),
            };
            let is_honest = parameter.is_server || (term == role.actor && model.attacker != Attacker::Thief);
            let is_excluded = is_honest && self.values.is_compromised(value);
            environment.set_value(term, if is_excluded { self.values.add_honest_host(0) } else { value });
            (self.has_declared_type(environment, parameter.variable) && self.can_derive(value)).then_some(())?;
        }
        Some(())
    }

    /// Binds `binders` at random, and returns the values of `patterns` if the attacker can derive them.
    pub(super) fn forge_values(
        &mut self,
        environment: &mut Environment,
        patterns: &[TermId],
        binders: &[VarId],
    ) -> Option<Arguments> {
        patterns.iter().for_each(|&pattern| self.replay_subpatterns(environment, pattern));
        for &binder in binders {
            let term = self.model.variables[binder].term;
            if environment.get_value(term).is_none() {
                let value = self.choose_value(environment, binder)?;
                environment.set_value(term, value);
            }
            self.has_declared_type(environment, binder).then_some(())?;
        }
        let values = self.evaluate_terms(environment, patterns)?;
        values.iter().all(|&value| self.can_derive(value)).then_some(values)
    }

    pub(super) fn apply_random_rule(&mut self) {
        let Some(destructor) = self.rng.choice(&self.model.destructors.raw).filter(|it| !it.is_private) else { return };
        let (rule, environment) =
            (&destructor.rules[self.rng.usize(..destructor.rules.len())], &mut Environment::new(self.model));
        if self.forge_values(environment, &rule.arguments, &rule.variables).is_some()
            && let Some(result) = self.evaluate_term(environment, rule.result)
            && self.values.terms.get_depth(result) <= MAX_RESULT_DEPTH
        {
            self.applied_rule_count += 1;
            self.learn_value(result);
        }
    }

    /// Binds some variables of `pattern` to their values in terms that the attacker has learned.
    fn replay_subpatterns(&mut self, environment: &mut Environment, pattern: TermId) {
        let (op, arguments) = self.model.view_canonical(pattern);
        if arguments.is_empty() || (op != Op::Pair && self.evaluate_term(environment, pattern).is_some()) {
            return;
        }
        if self.rng.u8(..8) < if op == Op::Pair { 1 } else { 6 } {
            let learned = self.knowledge.learned.iter().copied();
            let mut candidates: Arguments = learned.filter(|&value| self.values.terms.get_op(value) == op).collect();
            self.rng.shuffle(&mut candidates);
            for candidate in candidates {
                let mark = environment.get_mark();
                if self.bind_variables(environment, pattern, candidate) {
                    return;
                }
                environment.backtrack(mark);
            }
        }
        arguments.iter().for_each(|&argument| self.replay_subpatterns(environment, argument));
    }

    fn choose_value(&mut self, environment: &mut Environment, variable: VarId) -> Option<Value> {
        let variable = &self.model.variables[variable];
        match &variable.integer_type {
            Some(ty) => self.choose_integer(ty),
            None if variable.is_host => Some(self.choose_host()),
            None => self.forge_for_later_match(environment, variable.term).or_else(|| self.choose_term()),
        }
    }

    /// A value for `variable` that passes a later `match` of it.
    fn forge_for_later_match(&mut self, environment: &mut Environment, variable: TermId) -> Option<Value> {
        let &step = self.rng.choice(self.hints.matches.get(&variable)?).filter(|_| self.rng.u8(..8) > 0)?;
        let Action::Match { pattern, binders, .. } = &self.model.steps[step].action else { return None };
        let mark = environment.get_mark();
        let values = self.forge_values(environment, &[*pattern], binders);
        environment.backtrack(mark);
        Some(values?[0])
    }

    fn choose_host(&mut self) -> Value {
        self.hosts[self.rng.usize(..self.hosts.len())]
    }

    pub(super) fn choose_numeral(&mut self) -> i128 {
        self.hints.numerals[self.rng.usize(..self.hints.numerals.len())]
    }

    /// A bound of `ty`, or a neighbour of a numeral, of the time or of an integer that the execution has used.
    fn choose_integer(&mut self, ty: &IntegerType) -> Option<Value> {
        let origin = match (self.rng.u8(..8), self.rng.choice(&self.values.integers)) {
            (0, _) => self.time,
            (1..4, Some(&used)) => used,
            _ => self.choose_numeral(),
        };
        let mut integer = origin.saturating_add([-1, 0, 0, 1][self.rng.usize(..4)]);
        if let Some(bounds) = &ty.bounds
            && let [Ok(low), Ok(high)] = bounds.each_ref().map(i128::try_from)
            && low <= high
            && (!(low..=high).contains(&integer) || self.rng.bool())
        {
            integer = [low, high, self.rng.i128(low..=high), self.rng.i128(low..=high)][self.rng.usize(..4)];
        }
        self.values.add_integer(Some(integer))
    }

    /// Usually a term that the attacker has learned, with a bias towards the latest.
    fn choose_term(&mut self) -> Option<Value> {
        let (model, count) = (self.model, self.knowledge.learned.len());
        Some(match self.rng.u8(..20) {
            _ if self.hints.has_xor && self.rng.u8(..4) == 0 => {
                let operands = [self.choose_term()?, self.choose_term()?];
                self.values.apply_function(model, Op::Xor, operands.into())
            }
            0..4 if count > 0 => self.knowledge.learned[self.rng.usize(count.saturating_sub(4)..count)],
            0..11 if count > 0 => self.knowledge.learned[self.rng.usize(..count)],
            11 | 12 => self.choose_host(),
            13 => self.choose_integer(&IntegerType { bounds: None })?,
            14 => {
                let fields = [self.choose_term()?, self.choose_term()?];
                self.values.terms.intern(Op::Pair, &fields)
            }
            15 | 16 if !model.globals.is_empty() => {
                let global = GlobalId::new(self.rng.usize(..model.globals.len()));
                let value = self.apply_to_random_hosts(global);
                if self.can_derive(value) { value } else { self.values.terms.intern(Op::PublicKey, &[value]) }
            }
            kind => {
                let name = self.values.add_attacker_name(self.rng.usize(..2));
                if kind % 2 == 1 { self.values.terms.intern(Op::PublicKey, &[name]) } else { name }
            }
        })
    }

    pub(super) fn apply_to_random_hosts(&mut self, global: GlobalId) -> Value {
        let arguments = self.model.globals[global].parameters.iter().map(|_| self.choose_host()).collect();
        self.values.apply_function(self.model, Op::Global(global), arguments)
    }
}
