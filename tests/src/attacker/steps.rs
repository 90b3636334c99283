//! Executes the steps of a run.

use cryptyc_core::model::{Action, RowPattern, StepId, VarId};
use cryptyc_core::terms::TermId;
use smallvec::SmallVec;

use super::evaluation::Environment;
use super::goals::Claim;
use super::values::Arguments;
use super::{Effect, Execution};

/// The most passes of loops in one move is one of these.
const PASS_LIMITS: [usize; 6] = [1, 1, 1, 2, 4, 32];

type Successors = SmallVec<StepId, 2>;

pub(super) struct Run {
    /// The steps of which it can execute one next. It is empty once the run has ended.
    successors: Successors,
    /// The last step that it has executed.
    last_step: StepId,
    environment: Environment,
    /// The head of each loop that it has entered, with the mark of `environment` before the loop's variables.
    loop_marks: Vec<(StepId, usize)>,
}

/// A point outside `atomic`, to which a run returns if it is blocked.
struct Checkpoint {
    successors: Successors,
    last_step: StepId,
    mark: usize,
    log_length: usize,
}

impl Run {
    pub fn new(start: StepId, environment: Environment) -> Self {
        Self { successors: [start].into(), last_step: start, environment, loop_marks: vec![] }
    }

    pub fn has_ended(&self) -> bool {
        self.successors.is_empty()
    }
}

impl Execution<'_> {
    fn save_checkpoint(&self, run: &Run) -> Checkpoint {
        let (successors, mark) = (run.successors.clone(), run.environment.get_mark());
        Checkpoint { successors, last_step: run.last_step, mark, log_length: self.log.len() }
    }

    /// Executes steps until `run` ends, is preempted, is blocked, or needs an input that could depend on its own output.
    /// A blocked run returns to its last effect, since the attacker could have delayed the later steps or chosen other
    /// inputs. Returns whether any step remains executed.
    pub(super) fn advance_run(&mut self, run: &mut Run) -> bool {
        let (model, mut checkpoint) = (self.model, self.save_checkpoint(run));
        let (mut has_advanced, mut is_atomic, mut pass_count) = (false, false, 0);
        let pass_limit = PASS_LIMITS[self.rng.usize(..PASS_LIMITS.len())];
        loop {
            let is_input = |&step: &StepId| matches!(model.steps[step].action, Action::Input { .. });
            let needs_input = has_advanced && run.successors.iter().any(is_input);
            let Some(step) = (!needs_input).then(|| self.execute_successor(run)).flatten() else { break };
            let action = &model.steps[step].action;
            match action {
                // The whole block is discarded.
                Action::Stop if is_atomic => break,
                Action::Atomic { .. } => is_atomic = true,
                Action::Commit => is_atomic = false,
                _ => {}
            }
            if is_atomic {
                continue;
            }
            let is_pass = matches!(action, Action::Continue { .. });
            pass_count += usize::from(is_pass);
            let is_preempted = self.is_observable(action) && self.rng.u8(..16) < self.preemption_rate;
            if is_preempted || is_pass || run.has_ended() || self.log.len() > checkpoint.log_length {
                (checkpoint, has_advanced) = (self.save_checkpoint(run), true);
            }
            if is_preempted || pass_count == pass_limit {
                break;
            }
        }
        run.environment.backtrack(checkpoint.mark);
        self.log.truncate(checkpoint.log_length);
        (run.successors, run.last_step) = (checkpoint.successors, checkpoint.last_step);
        has_advanced
    }

    /// Whether it can matter that another run executes a step directly after `action`.
    fn is_observable(&self, action: &Action) -> bool {
        use Action::*;
        matches!(
            action,
            Write { .. } | Insert { .. } | Lookup { .. } | NoRow(_) | Commit | Output { .. } | Reveal { .. }
        ) || action.list_operands().iter().any(|&term| self.model.terms.needs_evaluation(term))
    }

    /// Executes a random one of the successors that are enabled, and returns it.
    fn execute_successor(&mut self, run: &mut Run) -> Option<StepId> {
        let (model, mut candidates) = (self.model, run.successors.clone());
        // A loop is left less often than it is continued.
        if !matches!(model.steps[run.last_step].action, Action::Loop { .. }) || self.rng.u8(..4) == 0 {
            self.rng.shuffle(&mut candidates);
        }
        let step = candidates.into_iter().find(|&step| {
            let mark = run.environment.get_mark();
            self.execute_step(run, step).ok_or_else(|| run.environment.backtrack(mark)).is_ok()
        })?;
        run.last_step = if let Action::Continue { head, .. } = model.steps[step].action { head } else { step };
        let is_arm = |&next: &StepId| !matches!(model.steps[next].action, Action::Join { .. });
        run.successors = match self.hints.joins.get(&step) {
            Some(&(join, _)) => [join].into(),
            None => model.iter_successors(run.last_step).filter(is_arm).collect(),
        };
        Some(step)
    }

    /// Returns `None`, and logs nothing, if `step` is not enabled.
    fn execute_step(&mut self, run: &mut Run, step: StepId) -> Option<()> {
        let (model, environment) = (self.model, &mut run.environment);
        self.consumed_fuel += 1;
        let effect = match &model.steps[step].action {
            Action::Start => return self.choose_parameters(environment, &model.roles[model.steps[step].role]),
            Action::Choice | Action::Claim(_) | Action::Stop | Action::Atomic { .. } | Action::Commit => {
                return Some(());
            }
            &Action::Establish { host: term, .. } | &Action::Evaluate { term } => {
                return self.evaluate_term(environment, term).map(drop);
            }
            &Action::New { name, .. } => {
                environment.set_value(model.variables[name].term, self.values.add_fresh_name(name));
                return Some(());
            }
            Action::Input { pattern, binders, .. } => {
                return self.forge_values(environment, &[*pattern], binders).map(drop);
            }
            Action::Match { value, pattern, binders } | Action::Mismatch { value, pattern, binders } => {
                let value = self.evaluate_term(environment, *value);
                let is_match = value.is_some_and(|it| self.match_patterns(environment, &[*pattern], binders, &[it]));
                return (is_match == matches!(model.steps[step].action, Action::Match { .. })).then_some(());
            }
            Action::Assume(condition) => return self.evaluate_condition(environment, condition).then_some(()),
            Action::Join { variables, .. } => {
                let (_, index) = self.hints.joins[&run.last_step];
                return self.assign_variables(environment, variables.iter().map(|it| (it.0, it.1[index])), None);
            }
            Action::Loop { variables } => {
                self.evaluate_terms(environment, &model.steps[step].action.list_operands())?;
                run.loop_marks.push((step, environment.get_mark()));
                return self.assign_variables(environment, variables.iter().copied(), None);
            }
            Action::Continue { head, values } => {
                let Action::Loop { variables } = &model.steps[*head].action else { unreachable!("`head` is a loop") };
                let &(_, mark) = run.loop_marks.iter().rfind(|it| it.0 == *head).expect("the run is in the loop");
                let assignments = variables.iter().map(|it| it.0).zip(values.iter().copied());
                return self.assign_variables(environment, assignments, Some(mark));
            }
            Action::NoRow(row) => return self.find_row(environment, row).is_none().then_some(()),
            Action::Lookup { row, is_removal: false } => return self.find_row(environment, row).map(drop),
            Action::Lookup { row, .. } => Effect::Remove(self.find_row(environment, row)?),
            Action::Insert { table, fields } => {
                Effect::Insert { table: *table, fields: self.evaluate_terms(environment, fields)? }
            }
            Action::Write { cell, arguments, value } => {
                let arguments = self.evaluate_terms(environment, arguments)?;
                let value = self.evaluate_term(environment, *value)?;
                Effect::Write { address: self.get_address(*cell, &arguments), value }
            }
            &Action::Output { message, .. } => Effect::Output(self.evaluate_term(environment, message)?),
            Action::Reveal { label, value } => Effect::Reveal {
                label: self.evaluate_label(environment, label)?,
                value: self.evaluate_term(environment, *value)?,
            },
            &Action::Begin { ref label, is_repeatable } => {
                Effect::Begin { label: self.evaluate_label(environment, label)?, is_repeatable }
            }
            Action::End { label, honesty_assumptions, goal } => {
                let claim = Claim::Agreement(self.evaluate_label(environment, label)?);
                return self.state_goal(environment, *goal, honesty_assumptions, claim);
            }
            &Action::Secret { value, ref honesty_assumptions, is_forward, goal } => {
                let claim = Claim::Secrecy { secret: self.evaluate_term(environment, value)?, is_forward };
                return self.state_goal(environment, goal, honesty_assumptions, claim);
            }
            Action::Assert { condition, honesty_assumptions, goal } => {
                let claim = Claim::Condition { is_true: self.evaluate_condition(environment, condition) };
                return self.state_goal(environment, *goal, honesty_assumptions, claim);
            }
        };
        self.log.push(effect);
        Some(())
    }

    /// Evaluates all terms of `assignments`, backtracks to `mark` if there is one, and then binds the variables.
    fn assign_variables(
        &mut self,
        environment: &mut Environment,
        assignments: impl Iterator<Item = (VarId, TermId)>,
        mark: Option<usize>,
    ) -> Option<()> {
        let evaluated = assignments.map(|(variable, term)| Some((variable, self.evaluate_term(environment, term)?)));
        let evaluated: Vec<_> = evaluated.collect::<Option<_>>()?;
        mark.into_iter().for_each(|mark| environment.backtrack(mark));
        evaluated.into_iter().for_each(|(it, value)| environment.set_value(self.model.variables[it].term, value));
        Some(())
    }

    /// Binds the binders of `row` to a random row that matches, and returns the index of its entry in the log.
    fn find_row(&mut self, environment: &mut Environment, row: &RowPattern) -> Option<usize> {
        let mut candidates = vec![];
        for (index, effect) in self.log.iter().enumerate() {
            match effect {
                Effect::Insert { table, fields } if *table == row.table => candidates.push((index, fields.clone())),
                Effect::Remove(removed) => candidates.retain(|(index, _)| index != removed),
                _ => {}
            }
        }
        self.rng.shuffle(&mut candidates);
        let is_match =
            |(_, fields): &(_, Arguments)| self.match_patterns(environment, &row.fields, &row.binders, fields);
        candidates.into_iter().find(is_match).map(|(index, _)| index)
    }
}
