//! Selects among the splits about state and integers, by trying each and counting the cases that stay open.

use cryptyc_ir::{Action, RoleKind, StepId, Storage};
use cryptyc_kernel::certificate::{Choice, Frame, Inference, StateRule, StepInstance};

use super::select::{Candidates, Selection, Steps};
use super::tree::TreeBuilder;
use crate::graph::StateCases;
use crate::system::{Conclusion, Step};

/// The most nested splits with one viable case that a trial follows.
const PROBE_DEPTH: u32 = 3;
/// The most pairs of integers that are tried in one case.
const MAX_COMPARISONS: usize = 8;
/// The first part of the rank of a split that is made only if there is no other.
const LAST_RESORT: u32 = 1_000;

impl TreeBuilder<'_, '_> {
    /// Offers a split about state that has at most one viable case, and returns the rules about order that have more.
    pub(super) fn offer_forced_state(&mut self, candidates: &mut Candidates) -> Vec<(StateRule, StateCases)> {
        if !self.system.graph.has_state {
            return vec![];
        }
        let mut rules = self.system.graph.list_order_rules(true);
        let is_forced = |(_, cases): &mut (StateRule, StateCases)| cases.iter().filter(|case| case.1).count() <= 1;
        let forced = rules.pop_if(is_forced).or_else(|| {
            let protocol = self.system.protocol;
            // What a continuation loads first says whose continuation it is.
            let is_entry = |load: &StepInstance| {
                load.step == protocol.get_role(load.step).start + 1
                    && protocol.get_role(load.step).kind == RoleKind::Continuation
            };
            let entries = self.system.graph.list_open_loads().into_iter().filter(is_entry);
            let entries: Vec<_> = entries
                .filter(|load| {
                    self.system.ancestry[load.frame as usize].unrolling_count <= self.strategy.max_unrollings + 1
                })
                .collect();
            let mut writers =
                entries.into_iter().map(StateRule::Writer).map(|rule| (rule, self.system.graph.list_state_cases(rule)));
            writers.find(|(_, cases)| cases.len() <= 1)
        });
        if let Some((rule, cases)) = forced {
            let steps = self.system.list_state_steps(rule, cases).0;
            candidates.offer((0, 0), || Selection::Split(Inference::State(rule), steps));
        }
        rules
    }

    /// Offers the other splits about state, joins and the lemmas with several cases.
    pub(super) fn offer_state(&mut self, order_rules: Vec<(StateRule, StateCases)>, candidates: &mut Candidates) {
        if candidates.get_rank() <= (0, 1) {
            return;
        }
        // Each with the first part of its rank. These lists rest on the model, which a trial replaces.
        let mut splits: Vec<(u32, Inference, Steps)> = self.list_violated_disjunctions();
        let comparisons = self.system.graph.list_coincidences();
        for join in self.system.graph.list_open_joins().into_iter().rev() {
            let steps = self.system.graph.list_join_cases(join).into_iter().map(Step::Decision).collect();
            // A join that binds nothing only says which tests have passed.
            let has_binders = !self.system.graph.get_action(join.step).get_binders().is_empty();
            let level = if has_binders { u32::from(self.strategy.ignores_attacker) } else { 2 };
            splits.push((level + self.get_distance(join.frame), Inference::Join(join), steps));
        }
        for (rule, cases) in order_rules {
            splits.push((0, Inference::State(rule), self.system.list_state_steps(rule, cases).0));
        }
        for load in self.system.graph.list_open_loads() {
            let (ancestry, rule) = (self.system.ancestry[load.frame as usize], StateRule::Writer(load));
            if ancestry.unrolling_count > self.strategy.max_unrollings {
                candidates.frozen_load = candidates.frozen_load.or(ancestry.cause.map(|cause| cause.1));
                continue;
            }
            let is_cell = self
                .system
                .protocol
                .signature
                .get_storage(self.system.graph.unifier.get_head(self.system.graph.get_record(load)))
                == Some(Storage::Cell);
            let level = self.get_distance(load.frame)
                + match self.strategy.ignores_attacker {
                    true if load.frame == 0 && is_cell => 0,
                    true => 2,
                    false => u32::from(self.system.graph.is_recursive(load)),
                };
            let cases = self.system.graph.list_state_cases(rule);
            splits.push((level, Inference::State(rule), self.system.list_state_steps(rule, cases).0));
        }
        for rule in comparisons.into_iter().take(MAX_COMPARISONS) {
            let cases = self.system.graph.list_state_cases(rule);
            splits.push((LAST_RESORT, Inference::State(rule), self.system.list_state_steps(rule, cases).0));
        }
        for (level, inference, steps) in splits {
            // A comparison is tried only before the writer of an earlier state's own `Load`.
            if candidates.get_rank() == (0, 0) || (level == LAST_RESORT && candidates.get_rank().0 <= 2) {
                break;
            }
            let limit = if level > candidates.get_rank().0 { 2 } else { candidates.get_rank().1.max(2) };
            let limit = if level < candidates.get_rank().0 { usize::MAX } else { limit };
            let rank = match self.count_open_splits(&inference, &steps, limit) {
                0 => (0, 0),
                1 if level == LAST_RESORT => (0, 1),
                count => (level, count),
            };
            candidates.offer(rank, || Selection::Split(inference, steps));
        }
    }

    /// What is added to the rank of a split about the run of `frame`, which grows along each sequence of writers.
    fn get_distance(&self, frame: Frame) -> u32 {
        2 * self
            .count_earlier_states(frame)
            .max(self.system.ancestry[self.system.graph.find_run(frame) as usize].unrolling_count)
    }

    /// How many runs from that of `frame` towards the root were added as the writers of a cell or of a loop's variables.
    pub(super) fn count_earlier_states(&self, frame: Frame) -> u32 {
        let (system, protocol) = (&self.system, self.system.protocol);
        let is_cell_store = |step: StepId| match protocol.steps[step].action {
            Action::Store { record } => {
                protocol.signature.get_storage(protocol.get_role(step).terms.get_head(record)) == Some(Storage::Cell)
            }
            _ => false,
        };
        let ancestors = system.iter_ancestors(system.graph.find_run(frame)).take_while(|_| system.graph.has_state);
        ancestors
            .filter(|&frame| system.ancestry[frame as usize].cause.is_some_and(|cause| is_cell_store(cause.1)))
            .count() as u32
    }

    /// As `count_open_cases`, where a lemma of `inference` is not applied again.
    fn count_open_splits(&mut self, inference: &Inference, steps: &[Step], limit: usize) -> usize {
        let application_count = self.applications.len();
        if let Inference::Lemma { proof: lemma, frame, store } = *inference {
            self.applications.push(super::lemmas::Application { lemma, frame, store });
        }
        let count = self.count_open_cases(steps, PROBE_DEPTH, limit);
        self.applications.truncate(application_count);
        count
    }

    /// The lemmas that need a split, since none of their conclusions holds in the model.
    fn list_violated_disjunctions(&mut self) -> Vec<(u32, Inference, Steps)> {
        let mut splits = vec![];
        for (application, conclusions) in &self.disjunctions {
            let holds = |(_, conclusion): &(usize, Conclusion)| match *conclusion {
                Conclusion::Inequality(ref sum) => self.system.graph.satisfies_model(sum),
                Conclusion::Executed(earlier, later) => self.system.graph.is_executed_before(earlier, later),
                Conclusion::Known(..) | Conclusion::Subterm(..) => false,
            };
            if self.applications.contains(application) || conclusions.iter().any(holds) {
                continue;
            }
            let has_pattern = self.lemmas.entries[application.lemma].clause.pattern.is_some();
            let steps = conclusions.iter().map(|(index, conclusion)| {
                self.system.conclusions.push(conclusion.clone());
                let choice = if conclusions.len() > 1 { Choice::Negation(*index) } else { Choice::Only };
                Step::Conclusion(choice, self.system.conclusions.len() as u32 - 1, has_pattern)
            });
            splits.push((0, (*application).into(), steps.collect()));
        }
        splits
    }
}
