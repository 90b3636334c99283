//! Cuts a role into rules.
//!
//! A rule is atomic, while the attacker can interleave the statements of a run or stop it after any of them. By Lipton's
//! reduction (1975), statements can share a rule if they are right movers, then at most one access to shared state, and then left
//! movers. Delaying an `input` or a `begin` costs the attacker nothing, and nor does advancing an `output` or a goal.

use rustc_hash::FxHashSet;

use super::facts;
use super::flow::list_operands;
use super::path::{Fact, Path};
use super::values::{Interruption, Outcome, Sort, Value};
use crate::export::Construct;
use crate::export::edges::{is_merge, list_arms};
use crate::export::goals::{get_goal_arguments, iter_negated_signatures, list_excuse_terms, list_taken_parts};
use crate::model::{Action, Attacker, EventSignatureId, GoalId, Label, Protocol, Role, StepId, VarId};
use crate::terms::{Op, TermId};

/// A rule ends after this many decisions, so that the numbers of cases of its statements do not multiply.
const MAX_DECISIONS: usize = 4;
/// A rule ends after this many steps, so that substitution does not nest its terms without bound.
const MAX_STEPS: usize = 64;

/// What a rule has done so far.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    /// Only what can be delayed.
    Receiving,
    /// It has read shared state, and can still block with no effect.
    Testing,
    /// It has an effect, and so must not block.
    Sending,
}

/// Where a rule starts.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Origin {
    /// At the `Action::Start` of a role.
    Start(StepId),
    /// From the state after a step.
    State(StepId),
    /// The attacker takes the value of an `Action::Reveal`.
    Reveal(StepId),
}

/// The execution of the steps of one rule.
pub struct Segment<'p, 'a> {
    path: &'p mut Path<'a>,
    protocol: &'a Protocol,
    /// The step that is being executed, or else the last one.
    pub step: StepId,
    /// The first step after the origin, whose line names the rule.
    pub first_step: Option<StepId>,
    /// Where the rules that consume this rule's facts start.
    pub successors: Vec<Origin>,
    phase: Phase,
    step_count: usize,
    is_atomic: bool,
    has_goal: bool,
    /// Whether the path is that of an `assert` whose condition is false. Other paths continue the run.
    has_failed_assertion: bool,
    event_signatures: FxHashSet<EventSignatureId>,
    /// Identifies the run within a loop.
    run: Option<Value>,
}

impl<'p, 'a> Segment<'p, 'a> {
    pub fn new(
        path: &'p mut Path<'a>,
        (Origin::Start(step) | Origin::State(step) | Origin::Reveal(step)): Origin,
    ) -> Self {
        Self {
            protocol: path.context.protocol,
            path,
            step,
            first_step: None,
            successors: vec![],
            phase: Phase::Receiving,
            step_count: 0,
            is_atomic: false,
            has_goal: false,
            has_failed_assertion: false,
            event_signatures: FxHashSet::default(),
            run: None,
        }
    }

    /// Builds the rule. A rule with no effect is infeasible.
    pub fn execute(&mut self, origin: Origin) -> Outcome {
        match origin {
            Origin::Reveal(step) => return self.take_reveal(step),
            Origin::Start(step) => self.execute_step(step)?,
            Origin::State(_) => self.restore_state()?,
        }
        while self.advance()? {}
        self.path.publish_writes();
        if self.is_atomic || (self.phase != Phase::Sending && !self.has_goal && self.successors.is_empty()) {
            return Err(Interruption::Infeasible);
        }
        self.path.actions.extend(self.path.context.facts.has_leak.then(|| Fact::new(facts::RUNNING, &[])));
        Ok(())
    }

    fn get_action(&self, step: StepId) -> &'a Action {
        &self.protocol.steps[step].action
    }

    /// Executes the next step, and returns whether the rule goes on.
    fn advance(&mut self) -> Outcome<bool> {
        let (flow, arms) = (self.path.context.flow, list_arms(self.protocol, self.step));
        self.path.context.fuel.consume(1 + arms.len())?;
        if self.has_failed_assertion && !self.is_atomic {
            return Ok(false);
        }
        if let Some(edge) = flow.edges.get(&self.step) {
            self.assign(&edge.assignments)?;
            self.step = edge.target;
            // The arms of a branch share the rules that follow it, unless the pass ends there.
            let is_followed = || {
                let arms = list_arms(self.protocol, edge.target);
                arms.into_iter().any(|it| !matches!(self.get_action(it), Action::Continue { .. }))
            };
            let is_shared = is_merge(self.protocol, edge.target) && !self.is_atomic && is_followed();
            let is_loop = matches!(self.get_action(edge.target), Action::Loop { .. });
            return if is_shared || is_loop { self.save_state() } else { Ok(true) };
        }
        if arms.is_empty() {
            return Ok(false);
        }
        if !self.is_atomic && self.step_count > 0 && !self.can_continue(&arms)? {
            return self.save_state();
        }
        let arm = arms[self.path.choose(arms.len())?];
        self.execute_step(arm)?;
        if matches!(self.get_action(arm), Action::Loop { .. }) { self.save_state() } else { Ok(true) }
    }

    /// Whether the rule can include each of `arms`.
    fn can_continue(&self, arms: &[StepId]) -> Outcome<bool> {
        let is_full = self.step_count >= MAX_STEPS || self.path.get_decision_count() >= MAX_DECISIONS;
        for &arm in arms {
            let action = self.get_action(arm);
            let is_marker = matches!(action, Action::Claim(_) | Action::Continue { .. } | Action::Stop);
            let may_repeat_event = matches!(action, Action::Atomic { .. }) && !self.event_signatures.is_empty();
            if (is_full && !is_marker)
                || self.phase > self.classify(action)?.0
                || may_repeat_event
                || self.repeats_event(action)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Returns the last phase in which `action` can be executed, and the phase that it starts.
    fn classify(&self, action: &Action) -> Outcome<(Phase, Phase)> {
        use Phase::{Receiving, Sending, Testing};
        let events = &self.path.context.facts.events;
        let has_negation = |goal: GoalId| iter_negated_signatures(&self.protocol.goals[goal]).next().is_some();
        let (last, next) = match action {
            // These events can be neither delayed nor advanced.
            Action::Begin { label, .. } if events[label.signature].begun.is_some() => (Receiving, Sending),
            Action::Begin { label, .. } | Action::End { label, .. } if events[label.signature].is_contended => {
                (Receiving, Sending)
            }
            &Action::End { goal, .. } if has_negation(goal) => (Receiving, Sending),
            &Action::Assert { goal, .. } if has_negation(goal) => (Receiving, Receiving),
            Action::Start | Action::Input { .. } | Action::Begin { .. } => (Receiving, Receiving),
            Action::Match { .. } | Action::Mismatch { .. } | Action::Assume(_) | Action::Choice => (Testing, Receiving),
            Action::Lookup { is_removal: false, .. } | Action::NoRow(_) => (Receiving, Testing),
            Action::Lookup { .. } | Action::Insert { .. } | Action::Write { .. } | Action::Atomic { .. } => {
                (Receiving, Sending)
            }
            // The attacker cannot have a name of this rule before its first effect.
            &Action::Secret { value, goal, .. }
                if self.protocol.goals[goal].excuse.is_none() && self.is_own_name(value) =>
            {
                (Sending, Receiving)
            }
            Action::Output { .. } | Action::Reveal { .. } | Action::End { .. } | Action::Secret { .. } => {
                (Sending, Sending)
            }
            Action::Establish { .. }
            | Action::New { .. }
            | Action::Assert { .. }
            | Action::Join { .. }
            | Action::Loop { .. }
            | Action::Continue { .. }
            | Action::Stop
            | Action::Commit
            | Action::Evaluate { .. }
            | Action::Claim(_) => (Sending, Receiving),
        };
        let (can_fail, reads_state) = self.inspect_operands(action)?;
        Ok(match action {
            Action::Assert { .. } => (if reads_state { Receiving } else { last }, next),
            _ if reads_state => (Receiving, next.max(Testing)),
            _ => (if can_fail { last.min(Testing) } else { last }, next),
        })
    }

    fn is_own_name(&self, term: TermId) -> bool {
        let value = self.path.environment.get(&term);
        self.path.premises.iter().any(|premise| premise.name == "Fr" && premise.arguments.first() == value)
    }

    /// Returns whether the terms that `action` is the first to evaluate can fail, and whether they read a cell or the time.
    fn inspect_operands(&self, action: &Action) -> Outcome<(bool, bool)> {
        let (terms, flow) = (&self.protocol.terms, self.path.context.flow);
        let (mut can_fail, mut reads_state, mut visited) = (false, false, FxHashSet::default());
        for operand in list_operands(self.protocol, action) {
            terms.visit_subterms(operand, &mut |term| {
                if !terms.needs_evaluation(term) || self.path.environment.contains_key(&term) || !visited.insert(term) {
                    return false;
                }
                match terms.view(term) {
                    (Op::Read(..) | Op::Now(_), _) => reads_state = true,
                    (Op::Destructor(_), _) => can_fail = true,
                    (Op::Arithmetic(_), operands) => can_fail |= !operands.iter().all(|&it| flow.is_integer(it)),
                    _ => {}
                }
                true
            });
        }
        self.path.context.fuel.consume(visited.len()).map(|()| (can_fail, reads_state))
    }

    /// The actions of a rule are simultaneous, so a lemma cannot order or count two events of one rule.
    fn repeats_event(&self, action: &Action) -> bool {
        let is_recorded = |signature| self.event_signatures.contains(&signature);
        let negates_recorded = |goal: GoalId| iter_negated_signatures(&self.protocol.goals[goal]).any(is_recorded);
        match action {
            Action::Begin { label, .. } => is_recorded(label.signature),
            Action::End { label, goal, .. } => is_recorded(label.signature) || negates_recorded(*goal),
            Action::Assert { goal, .. } => negates_recorded(*goal),
            _ => false,
        }
    }

    fn execute_step(&mut self, step: StepId) -> Outcome {
        let action = self.get_action(step);
        (self.step, self.first_step, self.step_count) = (step, self.first_step.or(Some(step)), self.step_count + 1);
        if self.repeats_event(action) {
            return Err(Interruption::Refusal(Construct::SimultaneousEvents));
        }
        self.phase = self.phase.max(self.classify(action)?.1);
        let (protocol, path) = (self.protocol, &mut *self.path);
        match action {
            Action::Start => self.bind_parameters(&protocol.roles[protocol.steps[step].role])?,
            Action::New { name, .. } => {
                let value = path.add_fresh_name(&protocol.variables[*name].name);
                path.environment.insert(protocol.variables[*name].term, value);
            }
            Action::Output { message, .. } => {
                let message = path.evaluate(*message)?;
                path.conclusions.push(Fact::new("Out", &[message]));
            }
            Action::Input { pattern, .. } => {
                let message = path.add_input(None);
                path.match_patterns(&[message], &[*pattern])?;
            }
            &Action::Match { value, pattern, .. } => match_term(path, value, pattern)?,
            &Action::Mismatch { value, pattern, .. } => {
                path.require_failure(|path| match_term(path, value, pattern))?
            }
            Action::Assume(condition) => path.require_predicate(condition, true)?,
            Action::Assert { condition, goal, .. } => {
                if !self.has_failed_assertion && path.choose(2)? == 1 {
                    self.has_failed_assertion = true;
                    path.require_predicate(condition, false)?;
                    self.add_goal_action(*goal, None)?;
                }
            }
            Action::Loop { variables } => self.enter_loop(variables)?,

            Action::Atomic { .. } => self.is_atomic = true,
            Action::Commit => self.is_atomic = false,
            Action::Write { cell, arguments, value } => path.write_cell(*cell, arguments, *value)?,
            Action::Insert { table, fields } => path.insert_row(*table, fields)?,
            Action::Lookup { row, is_removal } => path.look_up_row(row, *is_removal)?,
            Action::NoRow(row) => path.require_absence(row)?,
            Action::Evaluate { term } => _ = path.evaluate(*term)?,
            Action::Reveal { label, value } => {
                let terms = self.list_revealed_terms(label, *value);
                let values = self.path.evaluate_all(&terms)?;
                self.path.conclusions.push(self.build_step_fact("Reveal", step, &values));
                self.successors.push(Origin::Reveal(step));
            }
            Action::Begin { label, is_repeatable } => {
                let names = &path.context.facts.events[label.signature];
                match is_repeatable {
                    true => self.add_event(&names.repeatable_begin, label)?,
                    false => _ = self.add_identified_event(&names.begin, label)?,
                }
                self.add_event(&names.begun, label)?;
            }
            Action::End { label, goal, .. } => {
                let claimed_begin =
                    self.add_identified_event(&self.path.context.facts.events[label.signature].claim, label)?;
                self.add_goal_action(*goal, claimed_begin)?;
            }
            Action::Secret { goal, .. } => self.add_goal_action(*goal, None)?,
            Action::Establish { .. }
            | Action::Choice
            | Action::Continue { .. }
            | Action::Join { .. }
            | Action::Stop
            | Action::Claim(_) => {}
        }
        Ok(())
    }

    fn bind_parameters(&mut self, role: &Role) -> Outcome {
        let (protocol, path) = (self.protocol, &mut *self.path);
        for parameter in &role.parameters {
            let variable = &protocol.variables[parameter.variable];
            let value = path.add_unknown_value(variable.term)?;
            path.environment.insert(variable.term, value);
            path.require_bounds(parameter.variable, value)?;
            let is_honest =
                parameter.is_server || (variable.term == role.actor && protocol.attacker != Attacker::Thief);
            if !variable.is_host {
                path.premises.push(Fact::new(if parameter.is_public { facts::PUBLIC } else { "In" }, &[value]));
            } else if is_honest && path.context.facts.has_compromise {
                path.actions.push(Fact::new(facts::HONEST, &[value]));
            }
        }
        Ok(())
    }

    /// Evaluates all the terms before it assigns any variable.
    fn assign(&mut self, assignments: &[(VarId, TermId)]) -> Outcome {
        let (variables, terms): (Vec<_>, Vec<_>) = assignments.iter().copied().unzip();
        let values = self.path.evaluate_all(&terms)?;
        self.path.environment.extend(variables.into_iter().map(|it| self.protocol.variables[it].term).zip(values));
        Ok(())
    }

    /// What a loop does not change is in a persistent fact, so that Tamarin finds its source without unrolling the loop.
    fn enter_loop(&mut self, variables: &[(VarId, TermId)]) -> Outcome {
        self.assign(variables)?;
        let flow = self.path.context.flow;
        if flow.outermost_loops[self.step] == Some(self.step) {
            let run = *self.run.insert(self.path.add_fresh_name("run"));
            let invariants = self.path.evaluate_all(&flow.split_live_atoms(self.step)[0])?;
            self.path.conclusions.push(self.build_step_fact("!Loop", self.step, &[vec![run], invariants].concat()));
        }
        Ok(())
    }

    fn build_step_fact(&self, prefix: &str, step: StepId, arguments: &[Value]) -> Fact {
        Fact::new(&format!("{prefix}_{}", self.path.context.facts.steps[step]), arguments)
    }

    /// Ends the rule with the state after the current step, and returns false.
    fn save_state(&mut self) -> Outcome<bool> {
        let flow = self.path.context.flow;
        let mut arguments = Vec::from_iter(flow.outermost_loops[self.step].and(self.run));
        arguments.extend(self.path.evaluate_all(&flow.split_live_atoms(self.step)[1])?);
        self.path.conclusions.push(self.build_step_fact("State", self.step, &arguments));
        self.successors.push(Origin::State(self.step));
        Ok(false)
    }

    fn restore_state(&mut self) -> Outcome {
        let flow = self.path.context.flow;
        let head = flow.outermost_loops[self.step];
        self.run = head.map(|_| self.path.values.add_variable(Sort::Fresh, Some("run")));
        for ((prefix, step), atoms) in
            [("!Loop", head), ("State", Some(self.step))].into_iter().zip(flow.split_live_atoms(self.step))
        {
            let mut arguments = Vec::from_iter(self.run);
            for atom in atoms {
                let value = self.path.add_unknown_value(atom)?;
                self.path.environment.insert(atom, value);
                arguments.push(value);
            }
            self.path.premises.extend(step.map(|step| self.build_step_fact(prefix, step, &arguments)));
        }
        Ok(())
    }

    /// The values of the label, the revealed value, and its parts that can excuse a goal.
    fn list_revealed_terms(&self, label: &Label, value: TermId) -> Vec<TermId> {
        let parts =
            if self.path.context.facts.has_taken_parts { list_taken_parts(self.protocol, value) } else { vec![] };
        [label.values.clone(), vec![value], parts].concat()
    }

    fn take_reveal(&mut self, step: StepId) -> Outcome {
        let Action::Reveal { label, value } = self.get_action(step) else { unreachable!("the origin is a reveal") };
        let terms = self.list_revealed_terms(label, *value);
        let add_variable = |&term| self.path.values.add_variable(Sort::Message, self.path.find_source_name(term));
        let values: Vec<_> = terms.iter().map(add_variable).collect();
        let (label_values, taken_values) = values.split_at(label.values.len());
        self.path.premises.push(self.build_step_fact("Reveal", step, &values));
        let revealed = &self.path.context.facts.events[label.signature].revealed;
        self.path.actions.extend(revealed.iter().map(|name| Fact::new(name, label_values)));
        self.path.actions.extend(taken_values[1..].iter().map(|&part| Fact::new(facts::TAKEN, &[part])));
        self.path.conclusions.push(Fact::new("Out", &taken_values[..1]));
        Ok(())
    }

    fn add_event(&mut self, name: &Option<String>, label: &Label) -> Outcome {
        let values = self.path.evaluate_all(&label.values)?;
        self.event_signatures.insert(label.signature);
        self.path.actions.extend(name.iter().map(|name| Fact::new(name, &values)));
        Ok(())
    }

    /// Adds an event whose first argument is any public name, and returns that. `lemmas.rs` explains the identifiers.
    fn add_identified_event(&mut self, name: &Option<String>, label: &Label) -> Outcome<Option<Value>> {
        self.add_event(name, label)?;
        let identifier = name.as_ref().map(|_| self.path.values.add_variable(Sort::Public, Some("id")));
        if let (Some(identifier), Some(event)) = (identifier, self.path.actions.last_mut()) {
            event.arguments.insert(0, identifier);
        }
        Ok(identifier)
    }

    fn add_goal_action(&mut self, goal: GoalId, claimed_begin: Option<Value>) -> Outcome {
        let (terms, honesty_assumptions) = get_goal_arguments(self.protocol, goal);
        let terms = [terms, &honesty_assumptions, &list_excuse_terms(&self.protocol.goals[goal])].concat();
        let arguments = claimed_begin.into_iter().chain(self.path.evaluate_all(&terms)?).collect();
        self.path.actions.push(Fact { name: self.path.context.facts.name_goal_action(goal), arguments });
        self.has_goal = true;
        Ok(())
    }
}

fn match_term(path: &mut Path, value: TermId, pattern: TermId) -> Outcome {
    let value = path.evaluate(value)?;
    path.match_patterns(&[value], &[pattern])
}
