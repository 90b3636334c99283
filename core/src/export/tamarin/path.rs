//! Symbolic execution. Each path through some statements, with one case of each test, becomes one rule.
//!
//! The paths are enumerated by re-execution: `choose` replays the decisions of the previous path, up to the last one that has
//! a further case. So the code that executes a statement is sequential, and copies no state.

use rustc_hash::FxHashMap;

use super::facts::{self, Facts};
use super::flow::Flow;
use super::signature::{Signature, Symbol};
use super::state::Transaction;
use super::values::{Fuel, Head, Interruption, Outcome, Sort, Value, Values};
use crate::export::names::SourceNames;
use crate::export::{Construct, MAX_CASES};
use crate::model::{Protocol, TableId};
use crate::terms::TermId;

/// What all paths share.
pub struct Context<'a> {
    pub protocol: &'a Protocol,
    pub source_names: &'a SourceNames,
    pub signature: &'a Signature,
    pub facts: &'a Facts,
    pub flow: &'a Flow<'a>,
    pub fuel: &'a Fuel,
}

pub struct Fact {
    /// Starts with `!` if the fact is persistent.
    pub name: String,
    pub arguments: Vec<Value>,
}

impl Fact {
    pub fn new(name: &str, arguments: &[Value]) -> Self {
        Self { name: name.to_owned(), arguments: arguments.to_vec() }
    }
}

/// The constraint that no values of `binders` make `pattern` equal to the subject.
pub struct Exclusion {
    pub subject: Subject,
    pub pattern: Vec<Value>,
    pub binders: Vec<Value>,
}

pub enum Subject {
    Value(Value),
    /// Each row of `table` other than `removed_rows`, with each binder of `ranges` between the two values that follow it.
    Rows {
        table: TableId,
        removed_rows: Vec<Value>,
        ranges: Vec<[Value; 3]>,
    },
}

/// One case of a decision, and the number of its cases.
type Decision = (usize, usize);

pub struct Path<'a> {
    pub context: &'a Context<'a>,
    pub values: Values<'a>,
    /// The value of each variable and each evaluated term of the model.
    pub environment: FxHashMap<TermId, Value>,
    pub premises: Vec<Fact>,
    pub actions: Vec<Fact>,
    pub conclusions: Vec<Fact>,
    pub exclusions: Vec<Exclusion>,
    pub transaction: Transaction,
    /// The encoding of the integer 0, once a term needs it.
    pub zero: Option<Value>,
    /// Whether a pattern may bind what the run could not compute from the premises, such as the `s` of `pk(s)`.
    pub inverts_function: bool,
    /// Whether a failure leads to an `else` or decides a condition. If not, the cases that fail need no path.
    pub observes_failure: bool,
    decisions: Vec<Decision>,
    decision_count: usize,
}

impl<'a> Context<'a> {
    /// Calls `execute` once for each sequence of decisions.
    pub fn explore(&'a self, mut execute: impl FnMut(&mut Path<'a>) -> Outcome) -> Result<(), Construct> {
        let (mut decisions, mut rule_count) = (vec![], 0);
        loop {
            let mut path = Path::new(self, decisions);
            match self.fuel.consume(1).and_then(|()| execute(&mut path)) {
                Err(Interruption::Refusal(construct)) => return Err(construct),
                Ok(()) if rule_count == MAX_CASES => return Err(Construct::ManyCases),
                outcome => rule_count += usize::from(outcome.is_ok()),
            }
            decisions = path.decisions;
            while decisions.pop_if(|(case, count)| *case + 1 == *count).is_some() {}
            let Some((case, _)) = decisions.last_mut() else { return Ok(()) };
            *case += 1;
        }
    }
}

impl<'a> Path<'a> {
    fn new(context: &'a Context<'a>, decisions: Vec<Decision>) -> Self {
        Self {
            context,
            values: Values::new(context.fuel),
            environment: FxHashMap::default(),
            premises: vec![],
            actions: vec![],
            conclusions: vec![],
            exclusions: vec![],
            transaction: Transaction::default(),
            zero: None,
            inverts_function: false,
            observes_failure: false,
            decisions,
            decision_count: 0,
        }
    }

    /// Returns each index below `count` on some path.
    pub fn choose(&mut self, count: usize) -> Outcome<usize> {
        if count <= 1 {
            return count.checked_sub(1).ok_or(Interruption::Infeasible);
        }
        if self.decision_count == self.decisions.len() {
            self.decisions.push((0, count));
        }
        self.decision_count += 1;
        Ok(self.decisions[self.decision_count - 1].0)
    }

    pub fn get_decision_count(&self) -> usize {
        self.decision_count
    }

    /// Returns `None` on the paths where `attempt` fails.
    pub fn catch_failure<T>(&mut self, attempt: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<Option<T>> {
        let was_observed = std::mem::replace(&mut self.observes_failure, true);
        let outcome = attempt(self);
        self.observes_failure = was_observed;
        match outcome {
            Err(Interruption::Failure) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// Continues only on the paths where `attempt` fails.
    pub fn require_failure(&mut self, attempt: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.catch_failure(attempt)?.map_or(Ok(()), |()| Err(Interruption::Infeasible))
    }

    /// Fails unless some values of `binders`, which are sorted, make `pattern` equal to `value`.
    pub fn require_match(&mut self, value: Value, pattern: Value, binders: &[Value]) -> Outcome {
        let unifier = self.values.unify(value, pattern, binders)?.ok_or(Interruption::Failure)?;
        if !unifier.binds_only(binders) && self.violates_exclusion()? {
            self.values.undo(&unifier);
            return Err(Interruption::Failure);
        }
        if self.observes_failure && !unifier.binds_only(binders) && self.choose(2)? == 1 {
            self.values.undo(&unifier);
            let (pattern, binders) = (vec![pattern], binders.to_vec());
            self.exclusions.push(Exclusion { subject: Subject::Value(value), pattern, binders });
            return Err(Interruption::Failure);
        }
        self.actions.extend(unifier.equations.iter().map(|sides| Fact::new(facts::EQUAL, sides)));
        Ok(())
    }

    /// Whether a value now matches a pattern that an earlier test excluded.
    fn violates_exclusion(&mut self) -> Outcome<bool> {
        for Exclusion { subject, pattern, binders } in &self.exclusions {
            if let &Subject::Value(value) = subject
                && let Some(unifier) = self.values.unify(value, pattern[0], binders)?
            {
                self.values.undo(&unifier);
                if unifier.binds_only(binders) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    pub fn test_match(&mut self, value: Value, pattern: Value, binders: &[Value]) -> Outcome<bool> {
        Ok(self.catch_failure(|path| path.require_match(value, pattern, binders))?.is_some())
    }

    pub fn apply_symbol(&mut self, symbol: Symbol, arguments: &[Value]) -> Outcome<Value> {
        let function = self.context.signature.find_function(symbol).expect("the signature has each head of the model");
        self.values.apply(Head::Function(function), arguments)
    }

    /// The host with the public name `name`.
    pub fn build_host(&mut self, name: Value) -> Outcome<Value> {
        if self.context.signature.wraps_hosts { self.apply_symbol(Symbol::Host, &[name]) } else { Ok(name) }
    }

    /// Returns any host.
    pub fn add_host(&mut self, name: &'a str) -> Outcome<Value> {
        let name = self.values.add_variable(Sort::Public, Some(name));
        self.build_host(name)
    }

    pub fn add_fresh_name(&mut self, name: &'a str) -> Value {
        let value = self.values.add_variable(Sort::Fresh, Some(name));
        self.premises.push(Fact::new("Fr", &[value]));
        value
    }

    /// Returns any value that the attacker knows.
    pub fn add_input(&mut self, name: Option<&'a str>) -> Value {
        let value = self.values.add_variable(Sort::Message, name);
        self.premises.push(Fact::new("In", &[value]));
        value
    }

    /// Runs `evaluate` on the terms of a declaration, whose variables have no values outside it.
    pub fn with_own_environment<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let outer_environment = std::mem::take(&mut self.environment);
        let outcome = evaluate(self);
        self.environment = outer_environment;
        outcome
    }
}
