//! Selects the constraint to split on. Any choice is sound; a good one keeps the tree small and finite.

use cryptyc_ir::{Action, Head, StepId};
use cryptyc_kernel::certificate::{Frame, Inference, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::tree::TreeBuilder;
use crate::system::{Cases, Constraint, Derivability, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Heuristic {
    /// The constraint with the fewest viable cases, and of those the newest.
    FewestCases,
    /// The constraints of the runs that were added first, so that no constraint waits for ever.
    BreadthFirst,
    /// The deductions of the root's run, even the easy ones, since they decide the values in an external formula.
    RootFirst,
    /// Chains before deductions.
    ChainsFirst,
    /// The constraint that leaves the fewest open cases after the splits with one viable case, and of those the oldest.
    Lookahead,
    /// Only a constraint with no viable case, or a chain with one. It serves `Lookahead`.
    Forced,
}

pub(super) type Steps = SmallVec<Step, 4>;

#[expect(clippy::large_enum_variant, reason = "nearly every value is a split, and none is stored")]
pub(super) enum Selection {
    Split(Inference, Steps),
    Solved,
    /// Each unsolved constraint belongs to a run that repeats too many of its ancestors, such as one for this step.
    Frozen(StepId),
}

/// The most nested splits that `Heuristic::Lookahead` tries.
const LOOKAHEAD_DEPTH: u32 = 16;

/// A lower rank is better. Its second part is about the number of cases.
pub(super) type Rank = (u32, usize);

#[derive(Default)]
pub(super) struct Candidates {
    best: Option<(Rank, Selection)>,
    /// As `frozen`, for a `Load`. It is no reason to stop early, since most proofs need no earlier state.
    pub frozen_load: Option<StepId>,
    /// The step of a run that has an unsolved constraint and repeats too many of its ancestors.
    frozen: Option<StepId>,
}

impl Candidates {
    pub fn get_rank(&self) -> Rank {
        self.best.as_ref().map_or((u32::MAX, usize::MAX), |best| best.0)
    }

    pub fn offer(&mut self, rank: Rank, build_selection: impl FnOnce() -> Selection) {
        if rank < self.get_rank() {
            self.best = Some((rank, build_selection()));
        }
    }
}

impl TreeBuilder<'_, '_> {
    fn split_on(&self, cases: Cases) -> Selection {
        Selection::Split(self.system.get_inference(&cases), cases.into_steps(Step::Move))
    }

    /// The newest deduction that needs a term which a lemma keeps secret.
    pub(super) fn select_forbidden(&mut self) -> Option<Selection> {
        self.instances.0.first()?;
        let index = (0..self.system.constraints.len())
            .rev()
            .find(|&index| matches!(self.system.estimate_constraint(index), Some((Derivability::Forbidden, _))))?;
        let cases = self.system.list_cases(index);
        Some(self.split_on(cases))
    }

    pub(super) fn select_constraint(&mut self) -> Selection {
        self.system.graph.consume_fuel(self.system.constraints.len());
        let mut candidates = Candidates::default();
        let is_probing = self.system.graph.has_state && self.strategy.heuristic != Heuristic::Forced;
        let order_rules = self.offer_forced_state(&mut candidates);
        for join in self.system.graph.list_open_joins() {
            let cases = self.system.graph.list_join_cases(join);
            let rank = if cases.len() <= 1 { (0, 0) } else { (0, cases.len() + 1) };
            if !is_probing || cases.len() <= 1 {
                candidates.offer(rank, || {
                    Selection::Split(Inference::Join(join), cases.into_iter().map(Step::Decision).collect())
                });
            }
        }
        let (mut easy, mut contenders) = (None, vec![]);
        for index in (0..self.system.constraints.len()).rev() {
            if self.strategy.ignores_attacker && matches!(self.system.constraints[index].0, Constraint::Deduction(_)) {
                continue;
            }
            let Some((derivability, owner)) = self.system.estimate_constraint(index) else { continue };
            if derivability <= Derivability::Likely && !self.is_preferred_owner(owner) {
                easy = if self.check_unrolling(owner, &mut candidates) { Some(index) } else { easy };
            } else if candidates.get_rank() > (0, 1) {
                let (cases, is_chain) =
                    (self.system.list_cases(index), matches!(self.system.constraints[index].0, Constraint::Chain(_)));
                // A remainder ends in a known value or a repetition within a few steps, whichever cases it has.
                let rank = match self.system.constraints[index].0 {
                    Constraint::Mask(_) if self.strategy.heuristic != Heuristic::Forced => Some((0, 1)),
                    Constraint::Sum(_) => {
                        self.rank_split(&cases, false, owner, &mut candidates).map(|it| (0, it.1.min(1)))
                    }
                    _ => self.rank_split(&cases, is_chain, owner, &mut candidates),
                };
                if let Some(rank) = rank {
                    match self.strategy.heuristic {
                        Heuristic::Lookahead if rank > (0, 0) => contenders.push((rank.0, self.split_on(cases))),
                        _ => candidates.offer(rank, || self.split_on(cases)),
                    }
                }
            }
        }
        if self.strategy.has_origins && candidates.get_rank() > (0, 0) {
            self.offer_origins(&mut candidates);
        }
        for (unrolling_count, selection) in contenders.into_iter().rev() {
            if let (Selection::Split(_, steps), true) = (&selection, candidates.get_rank() > (0, 0)) {
                let open_count = self.count_open_cases(steps, LOOKAHEAD_DEPTH, candidates.get_rank().1);
                candidates.offer((if open_count == 0 { 0 } else { unrolling_count }, open_count), || selection);
            }
        }
        if is_probing {
            self.offer_state(order_rules, &mut candidates);
        }
        match (candidates.best, easy, candidates.frozen) {
            (best, ..) if self.strategy.heuristic == Heuristic::Forced => {
                best.filter(|best| best.0.1 <= 1).map_or(Selection::Solved, |best| best.1)
            }
            (Some(((_, case_count), _)), _, Some(step)) if self.strategy.stops_early && case_count > 1 => {
                Selection::Frozen(step)
            }
            (Some((_, selection)), ..) => selection,
            (None, Some(index), frozen) if frozen.is_none() || !self.strategy.stops_early => {
                let cases = self.system.list_cases(index);
                self.split_on(cases)
            }
            (None, _, frozen) => frozen.or(candidates.frozen_load).map_or(Selection::Solved, Selection::Frozen),
        }
    }

    /// Returns false, and notes it in `candidates`, if the run of `owner` repeats too many of its ancestors.
    fn check_unrolling(&self, owner: Frame, candidates: &mut Candidates) -> bool {
        let ancestry = self.system.ancestry[self.system.graph.find_run(owner) as usize];
        let is_within_limit = ancestry.unrolling_count <= self.strategy.max_unrollings;
        candidates.frozen = candidates.frozen.or(ancestry.cause.filter(|_| !is_within_limit).map(|cause| cause.1));
        is_within_limit
    }

    fn is_preferred_owner(&self, owner: Frame) -> bool {
        self.strategy.heuristic == Heuristic::RootFirst && self.system.graph.find_run(owner) == 0
    }

    fn rank_split(&self, cases: &Cases, is_chain: bool, owner: Frame, candidates: &mut Candidates) -> Option<Rank> {
        let (count, unrolling_count) =
            (cases.count_viable(), self.system.ancestry[self.system.graph.find_run(owner) as usize].unrolling_count);
        // What an earlier state needed from the attacker seldom matters.
        let unrolling_count = unrolling_count + 2 * self.count_earlier_states(owner);
        Some(match self.strategy.heuristic {
            _ if count == 0 => (0, 0),
            _ if !self.check_unrolling(owner, candidates) => return None,
            Heuristic::Forced if !is_chain => return None,
            Heuristic::FewestCases | Heuristic::Lookahead | Heuristic::Forced => {
                (unrolling_count, count + if is_chain && count > 1 { 2 } else { 0 })
            }
            Heuristic::BreadthFirst => {
                (if count == 1 { 0 } else { self.system.iter_ancestors(owner).count() as u32 }, count)
            }
            Heuristic::RootFirst => (unrolling_count + u32::from(is_chain || !self.is_preferred_owner(owner)), count),
            Heuristic::ChainsFirst => (2 * unrolling_count + u32::from(!is_chain && count > 1), count),
        })
    }

    /// Offers the rule `Origin` for each term inside a received one that the attacker cannot construct, and that no run
    /// of the case creates.
    fn offer_origins(&mut self, candidates: &mut Candidates) {
        let (flow, graph, mut explained) = (self.system.flow, &self.system.graph, FxHashSet::default());
        for (frame, role) in graph.iter_runs() {
            let terms = graph.unifier.get_terms(frame);
            let is_created = |&term: &_| {
                flow.find_carrier(role, term).is_some_and(|site| graph.has_executed(frame, flow.carriers[site].step))
            };
            explained.extend(
                terms
                    .iter()
                    .filter(|&term| !terms.is_variable(term))
                    .filter(is_created)
                    .map(|term| graph.unifier.evaluate(frame, term)),
            );
        }
        let known: FxHashSet<_> =
            self.system.iter_deductions().map(|deduction| graph.unifier.resolve(deduction.value)).collect();
        let mut visited = FxHashSet::default();
        for index in 0..self.system.graph.events.len() {
            let (event, is_copy) = self.system.graph.events[index];
            let (&Action::Input { pattern: term, .. }, false) = (self.system.graph.get_action(event.step), is_copy)
            else {
                continue;
            };
            let mut pending = vec![Value { frame: event.frame, term }];
            while let Some(whole) = pending.pop() {
                for value in
                    self.system.graph.unifier.list_components(whole).into_iter().filter(|&value| visited.insert(value))
                {
                    self.system.graph.consume_fuel(8);
                    let (head, arguments) =
                        (self.system.graph.unifier.get_head(value), self.system.graph.unifier.iter_arguments(value));
                    pending.extend(
                        arguments
                            .enumerate()
                            .filter(|&(index, _)| flow.is_recoverable(head, index))
                            .map(|entry| entry.1),
                    );
                    if !matches!(head, Head::Symbol(_))
                        || explained.contains(&value)
                        || known.contains(&value)
                        || self.system.get_derivability(value, false) <= Derivability::Likely
                    {
                        continue;
                    }
                    let cases = self.system.list_origins(event, value);
                    if let Some(rank) = self.rank_split(&cases, false, event.frame, candidates) {
                        let steps = cases.into_steps(|next| Step::Origin(event, value, next.choice));
                        candidates.offer(rank, || Selection::Split(Inference::Origin(event, value), steps));
                    }
                }
            }
        }
    }
}
