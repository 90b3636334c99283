//! The search space of one goal under one bound on runs.

use cryptyc_ir::{Action, Agreement, GoalId, PoolId, RoleKind, Sort, StepId, Trace, ValidProtocol};
use cryptyc_kernel::certificate::{Frame, StepInstance, Value};
use cryptyc_kernel::flow::Flow;
use smallvec::SmallVec;

use crate::graph::{Decision, TraceBuilder, Vertex};
use crate::limits::get_max_passes;
use crate::search::Problem;
use crate::system::{self, Cases, Constraint, Derivability, LEAK, Step, System};

/// With more matching events than this in the goal's own run, pairing them one at a time has too many orders.
const MAX_EVENTS_PAIRED_SINGLY: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Violate(GoalId),
    /// With no compromised host and no reveal.
    Reach(StepId),
}

#[derive(Clone, Copy, Debug)]
pub enum Move {
    /// Adds the run of the target. For a goal, the run satisfies the clause with this index.
    Start(usize),
    Step(Step),
    /// `goal`, in an existing run or a new one and with its clause at `clause`, consumes `event` before the target can.
    Consume {
        event: StepInstance,
        run: Option<Frame>,
        goal: GoalId,
        clause: usize,
    },
    /// Earlier goals of the target's own run consume all of that run's events.
    ConsumeLocally,
}

#[derive(Clone, Copy, Debug)]
pub struct Checkpoint {
    system: system::Checkpoint,
    consumption_count: usize,
    passes: PassBudget,
}

/// Bounds the passes of loops that are added by choice, and more loosely those that follow from the pass before them.
#[derive(Clone, Copy, Debug, Default)]
struct PassBudget {
    remaining_count: u32,
    /// The same for all passes. It keeps a loop that cannot help from being unrolled in full before the next level.
    remaining_total: u32,
    /// Whether some state since the last pass had several moves.
    has_choice: bool,
}

pub struct AttackProblem<'p> {
    pub system: System<'p>,
    /// Whether the bound on runs or on rewriting has excluded a move. If it never does, a higher bound finds nothing more.
    pub has_hit_bound: bool,
    /// Whether the latter has.
    pub has_hit_rewrite_depth: bool,
    /// Only solutions of a lower cost count.
    pub cost_bound: Option<usize>,
    target: Target,
    passes: PassBudget,
    /// The goals of the target's pool.
    pool: (Option<PoolId>, Vec<GoalId>),
    /// Each event that could match the target, with the goal that consumes it.
    consumptions: Vec<(StepInstance, StepInstance)>,
}

impl<'p> AttackProblem<'p> {
    pub fn new(protocol: &'p ValidProtocol, flow: &'p Flow) -> Self {
        let (system, target) = (System::new(protocol, flow, false), Target::Violate(GoalId::new(0)));
        Self {
            system,
            has_hit_bound: false,
            has_hit_rewrite_depth: false,
            cost_bound: None,
            target,
            passes: PassBudget::default(),
            pool: (None, vec![]),
            consumptions: vec![],
        }
    }

    /// `level` bounds the nesting of oracles that create terms, and the passes of loops.
    pub fn reset_for_target(&mut self, target: Target, max_runs: u32, level: u32) {
        self.system.clear();
        (self.system.max_rewrite_depth, self.has_hit_rewrite_depth) = (level + 1, false);
        let remaining_total = if matches!(target, Target::Violate(_)) { get_max_passes(level) } else { u32::MAX };
        self.passes = PassBudget { remaining_count: level.saturating_mul(level), remaining_total, has_choice: false };
        self.system.allows_reveals = matches!(target, Target::Violate(_));
        self.consumptions.clear();
        (self.target, self.system.max_runs, self.has_hit_bound, self.cost_bound) = (target, max_runs, false, None);
        let (protocol, graph) = (self.system.protocol, &mut self.system.graph);
        (graph.universe, graph.final_step) = match target {
            Target::Reach(step) => (Sort::UNCOMPROMISED, Some(step)),
            Target::Violate(goal) => {
                (Sort::ANY, protocol.goals[goal].agreement.as_ref().map(|_| protocol.goals[goal].step))
            }
        };
    }

    fn get_agreement(&self) -> Option<(&'p Agreement, StepInstance)> {
        let (protocol, Target::Violate(goal)) = (self.system.protocol, self.target) else { return None };
        Some((protocol.goals[goal].agreement.as_ref()?, StepInstance { frame: 0, step: protocol.goals[goal].step }))
    }

    /// How far the state is from an attack in a textbook. Moves seldom lower it.
    pub fn compute_cost(&mut self) -> usize {
        let graph = &mut self.system.graph;
        let (mut type_flaw_count, mut compromised) = (0, SmallVec::<Value, 4>::new());
        for (frame, _) in graph.iter_runs() {
            let terms = graph.unifier.get_terms(frame);
            for term in terms.iter().filter(|&term| terms.is_variable(term)) {
                let value = graph.unifier.evaluate(frame, term);
                let sort = graph.unifier.get_sort(value);
                let is_flaw =
                    sort.is_subset_of(Sort::HOST | Sort::TUPLE) && terms.get_sort(term).intersects(Sort::NAME);
                type_flaw_count += usize::from(is_flaw);
                compromised.extend((sort == Sort::COMPROMISED_HOST && !compromised.contains(&value)).then_some(value));
            }
        }
        let is_message = |(event, _): &&(StepInstance, bool)| {
            matches!(graph.get_action(event.step), Action::Input { .. } | Action::Output { .. })
        };
        let message_count = graph.events.iter().filter(is_message).count();
        graph.consume_fuel(graph.events.len());
        40 * type_flaw_count + 30 * graph.count_aliased_hosts() + 20 * compromised.len() + message_count
    }

    /// The candidate traces of a solution. There is none if a term is too deep.
    pub fn iter_traces(&mut self) -> impl Iterator<Item = Trace> {
        self.system.define_sums();
        TraceBuilder::iter_traces(&self.system.graph, self.system.includes_leak.then_some(LEAK))
    }

    fn list_first_moves(&mut self, moves: &mut Vec<Move>) {
        let protocol = self.system.protocol;
        let (step, clause_count) = match self.target {
            Target::Violate(goal) => (protocol.goals[goal].step, protocol.goals[goal].clauses.len()),
            Target::Reach(step) => (step, 1),
        };
        let add = |_| moves.extend((0..clause_count).map(Move::Start));
        self.has_hit_bound |= self.system.list_runs(step, &|_| true, |_, _| true, add);
    }

    /// The events with the target's label that no other goal has consumed. `None` if one is repeatable.
    fn list_matching_events(&mut self) -> Option<SmallVec<StepInstance, 2>> {
        let (mut events, Some((agreement, target))) = (SmallVec::new(), self.get_agreement()) else {
            return Some(SmallVec::new());
        };
        for (event, is_repeatable) in
            self.system.graph.list_events(agreement.label.name, (0, &agreement.label.arguments))
        {
            if event.frame == 0 && event.step > target.step {
                continue;
            }
            (!is_repeatable).then_some(())?;
            self.system.graph.consume_fuel(self.consumptions.len() / 8);
            events.extend((!self.consumptions.iter().any(|entry| entry.0 == event)).then_some(event));
        }
        Some(events)
    }

    /// Appends the cases of the constraint that is likeliest to fail. Returns false if every constraint is solved.
    fn select_constraint(&mut self, matching_events: &[StepInstance], moves: &mut Vec<Move>) -> bool {
        let system = &mut self.system;
        let (mut best, mut easy): (Option<(usize, Cases)>, _) = (None, None);
        system.graph.consume_fuel(system.constraints.len() / 2);
        for index in 0..system.constraints.len() {
            let handicap = match system.estimate_constraint(index) {
                None => continue,
                // It is solved last, so that no failure elsewhere is found once for each of its cases.
                Some((Derivability::Trivial | Derivability::Likely, _)) => {
                    easy = easy.or(Some(index));
                    continue;
                }
                // A chain with several cases adds runs about which little is known, so deductions come first.
                Some(_) if matches!(system.constraints[index].0, Constraint::Chain(_)) => 2,
                Some(_) => 0,
            };
            let cases = system.list_cases(index);
            let rank = 2 * (cases.moves.len() + if cases.moves.len() > 1 { handicap } else { 0 })
                + usize::from(cases.is_truncated);
            if best.as_ref().is_none_or(|best| rank <= best.0) && (best.insert((rank, cases)).0 <= 2) {
                break;
            }
        }
        let (start, mut best_rank) = (moves.len(), best.as_ref().map_or(usize::MAX, |best| best.0));
        let mut truncation = best.as_ref().map_or([false; 2], |best| best.1.get_truncation());
        moves.extend(best.iter().flat_map(|best| &best.1.moves).map(|&next| Move::Step(Step::Move(next))));
        if let Some(&event) = matching_events.first().filter(|_| best_rank > 2) {
            let end = moves.len();
            let has_more = self.list_consumers(event, matching_events, moves);
            let rank = 2 * (moves.len() - end) + usize::from(has_more[0]);
            if rank <= best_rank {
                (best_rank, truncation) = (rank, has_more);
                moves.drain(start..end);
            } else {
                moves.truncate(end);
            }
        }
        let has_state = self.system.graph.has_state;
        if let Some(split) = has_state.then(|| self.select_state(best_rank)).flatten() {
            (best_rank, truncation) = (split.rank, split.truncation);
            moves.truncate(start);
            moves.extend(split.steps.into_iter().map(Move::Step));
        }
        for join in if has_state { SmallVec::new() } else { self.system.graph.list_open_joins() } {
            let cases = self.system.graph.list_join_cases(join);
            let rank = if cases.len() > 1 { 2 * (cases.len() + 1) } else { 0 };
            if rank < best_rank {
                (best_rank, truncation) = (rank, [false; 2]);
                moves.truncate(start);
                moves.extend(cases.into_iter().map(|decision| Move::Step(Step::Decision(decision))));
            }
        }
        if let Some(index) = easy.filter(|_| best_rank == usize::MAX) {
            let cases = self.system.list_cases(index);
            (best_rank, truncation) = (0, cases.get_truncation());
            moves.extend(cases.moves.into_iter().map(|next| Move::Step(Step::Move(next))));
        }
        self.has_hit_bound |= truncation[0];
        self.has_hit_rewrite_depth |= truncation[1];
        best_rank != usize::MAX
    }

    /// Appends the goals that could consume `event`. Returns the `Cases::get_truncation`.
    fn list_consumers(
        &mut self,
        event: StepInstance,
        matching_events: &[StepInstance],
        moves: &mut Vec<Move>,
    ) -> [bool; 2] {
        let (protocol, Some((agreement, target))) = (self.system.protocol, self.get_agreement()) else {
            return [false; 2];
        };
        if self.consumptions.is_empty()
            && matching_events.len() > MAX_EVENTS_PAIRED_SINGLY
            && self.pair_locally(matching_events).len() > MAX_EVENTS_PAIRED_SINGLY
        {
            moves.push(Move::ConsumeLocally);
        }
        if self.pool.0 != Some(agreement.pool) {
            let is_member = |&goal: &GoalId| {
                protocol.goals[goal].agreement.as_ref().is_some_and(|other| other.pool == agreement.pool)
            };
            self.pool = (Some(agreement.pool), protocol.goals.indices().filter(is_member).collect());
            self.pool.1.sort_by_key(|&goal| protocol.goals[goal].step);
        }
        let mut truncation = [false; 2];
        for &goal in &self.pool.1 {
            let (step, Some(other)) = (protocol.goals[goal].step, &protocol.goals[goal].agreement) else { continue };
            let is_free = |frame| {
                StepInstance { frame, step } != target
                    && !self.consumptions.iter().any(|entry| entry.1 == StepInstance { frame, step })
            };
            let may_match = |system: &mut System<'p>, scope| {
                let mut pairs = agreement.label.arguments.iter().zip(&other.label.arguments);
                pairs
                    .all(|(&term, &other)| system.graph.unifier.may_unify(Value { frame: 0, term }, other, scope, true))
            };
            let add = |run| {
                moves.extend((0..protocol.goals[goal].clauses.len()).map(|clause| Move::Consume {
                    event,
                    run,
                    goal,
                    clause,
                }))
            };
            let is_truncated = self.system.list_runs(step, &is_free, may_match, add);
            let own = self.system.get_truncation(step, is_truncated);
            truncation = [truncation[0] | own[0], truncation[1] | own[1]];
        }
        truncation
    }

    /// Pairs each of the target run's `events` with a later goal of that run that is written like the target. Empty
    /// unless each has one.
    fn pair_locally(&mut self, events: &[StepInstance]) -> Vec<(StepInstance, GoalId)> {
        let (protocol, Some((agreement, target))) = (self.system.protocol, self.get_agreement()) else { return vec![] };
        let mut goals =
            protocol.iter_dominators(target.step).skip(1).filter_map(|step| match protocol.steps[step].action {
                Action::Goal(goal) => Some(goal).filter(|&goal| {
                    protocol.goals[goal]
                        .agreement
                        .as_ref()
                        .is_some_and(|other| (other.pool, &other.label) == (agreement.pool, &agreement.label))
                }),
                _ => None,
            });
        self.system.graph.consume_fuel(self.system.graph.events.len());
        let pair =
            |&event: &StepInstance| Some((event, goals.next().filter(|&goal| protocol.goals[goal].step > event.step)?));
        events.iter().rev().filter(|event| event.frame == 0).map(pair).collect::<Option<_>>().unwrap_or_default()
    }

    fn consume_event(&mut self, event: StepInstance, run: Option<Frame>, goal: GoalId, clause: usize) -> Option<()> {
        let (agreement, target) = self.get_agreement()?;
        let step = self.system.protocol.goals[goal].step;
        let frame = self.system.assume_consumer(agreement, run, goal, clause, target)?;
        self.consumptions.push((event, StepInstance { frame, step }));
        self.system.graph.add_edge(Vertex::from_step(event), Vertex::from_step(StepInstance { frame, step }));
        Some(())
    }
}

impl Problem for AttackProblem<'_> {
    type Move = Move;
    type Checkpoint = Checkpoint;

    fn save(&self) -> Checkpoint {
        Checkpoint { system: self.system.save(), consumption_count: self.consumptions.len(), passes: self.passes }
    }

    fn restore(&mut self, checkpoint: Checkpoint) {
        self.system.restore(checkpoint.system);
        self.consumptions.truncate(checkpoint.consumption_count);
        self.passes = checkpoint.passes;
    }

    fn expand(&mut self, moves: &mut Vec<Move>) -> bool {
        if self.system.graph.get_frame_count() == 0 {
            self.list_first_moves(moves);
            return false;
        }
        self.system.graph.consume_fuel(20);
        let mut decisions = SmallVec::<Decision, 2>::new();
        match self.system.normalize(&mut decisions) {
            None => return false,
            Some(Some(_)) => {
                moves.extend(decisions.into_iter().map(|decision| Move::Step(Step::Decision(decision))));
                return false;
            }
            Some(None) => {}
        }
        let Some(events) = self.list_matching_events() else { return false };
        let first_move = moves.len();
        let is_solved = self.system.solve_trivial_deductions().is_some()
            && self.cost_bound.is_none_or(|bound| self.compute_cost() < bound)
            && !self.select_constraint(&events, moves);
        self.passes.has_choice |= moves.len() > first_move + 1;
        is_solved
    }

    fn apply(&mut self, next: Move) -> bool {
        let (protocol, new_frame) = (self.system.protocol, self.system.graph.get_frame_count());
        let result = match (next, self.target) {
            (Move::Start(clause), Target::Violate(goal)) => {
                self.system.assume_violation(&protocol.goals[goal].clauses[clause]).map(drop)
            }
            (Move::Start(_), Target::Reach(step)) => {
                let frame = self.system.add_run(step, None, false);
                self.system.graph.execute(frame, step).map(drop)
            }
            (Move::Step(step), _) => self.system.apply(step),
            (Move::Consume { event, run, goal, clause }, _) => self.consume_event(event, run, goal, clause),
            (Move::ConsumeLocally, _) => self.list_matching_events().and_then(|events| {
                self.pair_locally(&events)
                    .into_iter()
                    .try_for_each(|(event, goal)| self.consume_event(event, Some(0), goal, 0))
            }),
        };
        let graph = &self.system.graph;
        let role = (new_frame < graph.get_frame_count()).then(|| graph.get_role(new_frame)).flatten();
        let is_pass = role.is_some_and(|it| protocol.roles[it].kind == RoleKind::Continuation);
        let is_chosen_pass = self.passes.has_choice && is_pass;
        if result.is_none() || graph.cycle.is_some() {
            return false;
        }
        let PassBudget { remaining_count, remaining_total, .. } = self.passes;
        let remaining =
            remaining_count.checked_sub(is_chosen_pass.into()).zip(remaining_total.checked_sub(is_pass.into()));
        self.has_hit_bound |= remaining.is_none();
        self.has_hit_rewrite_depth |= remaining.is_none();
        self.passes.has_choice &= !is_chosen_pass;
        remaining.map(|counts| (self.passes.remaining_count, self.passes.remaining_total) = counts).is_some()
    }

    fn get_consumed_fuel(&self) -> u64 {
        self.system.get_consumed_fuel()
    }
}
