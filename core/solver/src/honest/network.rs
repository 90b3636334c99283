//! The search for an execution over an honest network, which finds an output for each input.
//!
//! The inputs of a run that was extended last are solved first, so deliveries follow the order of the execution and the
//! cycle check of each is short. Every change is on a trail, so no move scans the runs or the earlier deliveries.

mod external;
mod state;

use cryptyc_ir::{Action, RoleId, RoleKind, Sort, StepId, TermId};
use cryptyc_kernel::certificate::{Choice, Frame, StateRule, StepInstance, Value};
use oxc_index::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Context;
use super::aliasing::DistinctHosts;
use crate::graph::{self, Decision, Graph, Scope, Vertex};
use crate::search::{Problem, StopReason};

/// Added to the number of moves of a `Load` that may lead to further ones for ever, unless it has one move.
const RECURSION_RANK: usize = 1_000;

/// Which executions count.
#[derive(Clone, Copy, Debug, Default)]
pub struct Constraints {
    /// Whether each message must go where the sockets say, or where they say nothing, to a role of its group.
    pub follows_sockets: bool,
    /// The maximum number of runs of participants, and of continuations.
    pub max_runs: u32,
    pub max_passes: u32,
    /// The maximum number of host variables that equal another host of their run.
    pub max_aliased_hosts: Option<usize>,
}

/// A step to add to the execution.
#[derive(Clone, Copy, Debug)]
pub struct ReachabilityTarget {
    /// `None` for a new run.
    pub run: Option<Frame>,
    pub step: StepId,
    /// The socket that the run's own is connected to.
    pub caller: Option<StepInstance>,
}

impl ReachabilityTarget {
    pub fn new(run: Option<Frame>, step: StepId) -> Self {
        Self { run, step, caller: None }
    }
}

/// `index` is that of an entry of `Network::premises`, unless stated otherwise.
#[derive(Clone, Copy, Debug)]
pub enum Move {
    /// The input receives `output` from `run`, or else from a new run. With `connects`, their sockets become peers.
    Deliver {
        index: u32,
        run: Option<Frame>,
        output: StepId,
        connects: bool,
    },
    /// No role sends to the input, so its message comes from outside the protocol.
    SupplyExternally {
        index: u32,
    },
    /// `value`, a component of the external value at `index`, is the component `term` of `output` of `run` or a new run.
    PassBack {
        index: u32,
        value: Value,
        run: Option<Frame>,
        output: StepId,
        term: TermId,
    },
    Decide(Decision),
    /// Applies one case of `rule`. If that involves a further run, it is `run`, or else a new one.
    ApplyRule {
        index: Option<u32>,
        rule: StateRule,
        choice: Choice,
        run: Option<Frame>,
    },
    /// Makes the socket of a delivered output the peer of `Premise::receiver`.
    Connect {
        index: u32,
    },
}

/// An executed `Input`, which needs a message; `Join`, which needs a predecessor; or `Load`, which needs a `Store`.
#[derive(Clone, Copy)]
struct Premise {
    event: StepInstance,
    /// If set, `event` is an output of a continuation, which was delivered to this socket. Its own socket is known only
    /// when the `Load`s of its run are solved.
    receiver: Option<StepInstance>,
    is_solved: bool,
    /// The index of the premise below this one on the stack.
    next: Option<u32>,
}

/// An entry of the undo log.
#[derive(Clone, Copy)]
enum Change {
    Started { role: RoleId, is_connected: bool },
    Advanced { frame: Frame, previous_step: StepId },
    Solved { index: u32 },
    Delivered { output: StepInstance },
    Connected { socket: StepInstance },
    PassedBack,
}

#[derive(Clone, Default)]
struct RoleRuns {
    all: SmallVec<Frame, 2>,
    /// Those whose own socket had no peer when they started.
    started_unconnected: SmallVec<Frame, 2>,
}

#[derive(Clone, Copy, Debug)]
pub struct Checkpoint {
    graph: graph::Checkpoint,
    trail_length: usize,
    premise_count: usize,
    top_premise: Option<u32>,
    external_value_count: usize,
}

pub struct Network<'p> {
    pub graph: Graph<'p>,
    /// Whether the bound on runs or on passes has excluded a move of the last search.
    pub has_hit_bound: bool,
    /// Whether the last search has discarded a solution for which it found no values of the integers.
    has_missed_model: bool,
    /// Whether the hosts that a run is started with must differ.
    pub requires_distinct_parameters: bool,
    /// The hosts that must differ in the first run.
    pub target_hosts: DistinctHosts,
    context: &'p Context<'p>,
    empty: graph::Checkpoint,
    constraints: Constraints,
    trail: Vec<Change>,
    /// The nodes of a persistent stack, whose top is `top_premise`.
    premises: Vec<Premise>,
    top_premise: Option<u32>,
    /// Every frame is a run.
    last_steps: Vec<StepId>,
    runs: IndexVec<RoleId, RoleRuns>,
    delivered_outputs: FxHashSet<StepInstance>,
    /// For each connected socket, the socket at its other end.
    peers: FxHashMap<StepInstance, StepInstance>,
    /// Parameters and inputs that anyone must be able to supply, each with its step.
    external_values: Vec<(StepInstance, Value)>,
    /// The components of those that an earlier output has provided, each with the index of its external value.
    passed_back: Vec<(u32, Value)>,
}

impl<'p> Network<'p> {
    pub(super) fn new(context: &'p Context<'p>) -> Self {
        let mut graph = Graph::new(context.protocol, context.flow, true);
        graph.universe = Sort::UNCOMPROMISED;
        Self {
            empty: graph.save(),
            graph,
            has_hit_bound: false,
            has_missed_model: false,
            requires_distinct_parameters: false,
            target_hosts: DistinctHosts::default(),
            context,
            constraints: Constraints::default(),
            trail: vec![],
            premises: vec![],
            top_premise: None,
            last_steps: vec![],
            runs: index_vec![RoleRuns::default(); context.protocol.roles.len()],
            delivered_outputs: FxHashSet::default(),
            peers: FxHashMap::default(),
            external_values: vec![],
            passed_back: vec![],
        }
    }

    pub fn clear(&mut self) {
        let graph = self.empty;
        self.restore(Checkpoint {
            graph,
            trail_length: 0,
            premise_count: 0,
            top_premise: None,
            external_value_count: 0,
        });
    }

    /// Adds `target` and the steps that it depends on. On failure the execution is unchanged.
    pub fn extend(&mut self, target: ReachabilityTarget, constraints: Constraints, fuel: u64) -> StopReason {
        let (checkpoint, poller, fuel_before) = (self.save(), &self.context.poller, self.get_consumed_fuel());
        if fuel == 0 || poller.is_cancelled() {
            return StopReason::OutOfFuel;
        }
        (self.constraints, self.has_hit_bound, self.graph.unifier.has_hit_depth_limit) = (constraints, false, false);
        self.has_missed_model = false;
        let is_consistent = self.add_target(target).is_some();
        poller.record_fuel(self.get_consumed_fuel() - fuel_before);
        let stop_reason = if is_consistent { poller.run_search(self, fuel) } else { StopReason::Exhausted };
        if stop_reason != StopReason::Solved {
            self.restore(checkpoint);
        }
        match stop_reason {
            StopReason::Exhausted if self.graph.unifier.has_hit_depth_limit || self.has_missed_model => {
                StopReason::OutOfFuel
            }
            _ => stop_reason,
        }
    }

    pub fn get_run_count(&self) -> u32 {
        self.last_steps.len() as u32
    }

    /// Counts the runs of continuations.
    pub fn count_passes(&self) -> u32 {
        self.get_run_count() - self.graph.get_participant_count()
    }

    /// Whether some run has executed `step`.
    pub fn has_executed(&self, step: StepId) -> bool {
        let runs = self.get_runs(self.context.protocol.steps[step].role);
        runs.iter().any(|&frame| self.graph.has_executed(frame, step))
    }

    /// Whether the bounds allow a further run of `role`. If not, records that.
    fn admit_run(&mut self, role: RoleId) -> bool {
        let is_at_bound = match self.context.protocol.roles[role].kind {
            RoleKind::Continuation => self.count_passes() >= self.constraints.max_passes,
            _ => self.graph.get_participant_count() >= self.constraints.max_runs,
        };
        self.has_hit_bound |= is_at_bound;
        !is_at_bound
    }

    /// The runs of `role`, in the order in which they were added.
    pub fn get_runs(&self, role: RoleId) -> &[Frame] {
        &self.runs[role].all
    }

    pub fn get_last_step(&self, frame: Frame) -> StepId {
        self.last_steps[frame as usize]
    }

    pub fn get_role(&self, frame: Frame) -> RoleId {
        self.context.protocol.steps[self.get_last_step(frame)].role
    }

    pub fn is_connected(&self, socket: StepInstance) -> bool {
        self.peers.contains_key(&socket)
    }

    pub fn is_delivered(&self, output: StepInstance) -> bool {
        self.delivered_outputs.contains(&output)
    }

    /// The pattern of an input, or the message of an output.
    pub fn get_message(&self, step: StepId) -> TermId {
        match *self.graph.get_action(step) {
            Action::Input { pattern: message, .. } | Action::Output { message, .. } => message,
            _ => unreachable!("only an input or an output has a message"),
        }
    }

    fn get_message_value(&self, event: StepInstance) -> Value {
        Value { frame: event.frame, term: self.get_message(event.step) }
    }

    /// The socket of an input or an output. `None` if it is in an earlier segment, whose run is not known yet.
    pub fn find_socket(&self, event: StepInstance) -> Option<StepInstance> {
        let step = self.context.routing.get_port(event.step).socket;
        let mut frames = std::iter::successors(Some(event.frame), |&frame| self.find_previous_segment(frame));
        let frame = frames.find(|&frame| self.get_role(frame) == self.context.protocol.steps[step].role)?;
        Some(StepInstance { frame, step })
    }

    /// Appends the moves for the input at `index`.
    fn list_deliveries(&mut self, index: u32, moves: &mut Vec<Move>) {
        let (context, input) = (self.context, self.premises[index as usize].event);
        let (routing, steps) = (&context.routing, &context.protocol.steps);
        if !self.constraints.follows_sockets {
            self.list_senders(index, routing.iter_outputs(), false, moves);
        } else {
            match self.find_socket(input).and_then(|socket| self.peers.get(&socket).copied()) {
                Some(peer) => {
                    for output in routing.iter_partners_at(input.step, peer.step) {
                        match steps[output].role == steps[peer.step].role {
                            true => self.add_delivery(index, Some(peer.frame), output, false, moves),
                            false => self.list_senders(index, [output].into_iter(), true, moves),
                        }
                    }
                }
                None => self.list_senders(index, routing.iter_partners(input.step), true, moves),
            }
            let role = routing.get_participant(steps[input.step].role);
            let unmatched_outputs = &routing.get_group(role).unmatched_outputs;
            self.graph.consume_fuel(unmatched_outputs.len() / 4);
            let outputs =
                unmatched_outputs.iter().copied().filter(|&output| routing.get_participant(steps[output].role) != role);
            self.list_senders(index, outputs, false, moves);
        }
        if routing.iter_partners(input.step).next().is_none()
            && (routing.has_shared_state || self.is_public(self.get_message_value(input)))
        {
            moves.push(Move::SupplyExternally { index });
        }
    }

    /// Appends the deliveries of each of `outputs` by any run: the oldest run first, and a new run last.
    fn list_senders(
        &mut self,
        index: u32,
        outputs: impl Iterator<Item = StepId>,
        connects: bool,
        moves: &mut Vec<Move>,
    ) {
        let (protocol, start) = (self.context.protocol, moves.len());
        for output in outputs {
            let (role, socket) = (protocol.steps[output].role, self.context.routing.get_port(output).socket);
            let runs = &self.runs[role];
            let is_own_socket = socket == protocol.roles[role].start;
            let runs = if connects && is_own_socket { &runs.started_unconnected } else { &runs.all };
            self.graph.consume_fuel(runs.len());
            let is_available = |&frame: &Frame| !connects || !self.is_connected(StepInstance { frame, step: socket });
            let runs: SmallVec<_, 4> = runs.iter().copied().filter(is_available).collect();
            for run in runs.into_iter().map(Some).chain([None]) {
                self.add_delivery(index, run, output, connects, moves);
            }
        }
        moves[start..].sort_by_key(|next| match *next {
            Move::Deliver { run: Some(frame), .. } => frame,
            _ => Frame::MAX,
        });
    }

    fn add_delivery(&mut self, index: u32, run: Option<Frame>, output: StepId, connects: bool, moves: &mut Vec<Move>) {
        self.graph.consume_fuel(1);
        let can_send =
            |frame| self.graph.can_execute(frame, output) && !self.is_delivered(StepInstance { frame, step: output });
        if !run.is_none_or(can_send) {
            return;
        }
        let expected = self.get_message_value(self.premises[index as usize].event);
        let scope = run.map_or(Scope::New(&self.context.protocol.get_role(output).terms), Scope::Existing);
        if self.graph.unifier.may_unify(expected, self.get_message(output), scope, true)
            && (run.is_some() || self.admit_run(self.context.protocol.steps[output].role))
        {
            moves.push(Move::Deliver { index, run, output, connects });
        }
    }

    /// Checks the constraints on the whole execution. No move makes a violated one hold again.
    fn satisfies_constraints(&mut self) -> bool {
        let protocol = self.context.protocol;
        let has_distinct_parameters = |network: &mut Self, frame| {
            DistinctHosts::from_parameters(protocol, network.get_role(frame)).hold_in(&mut network.graph, frame)
        };
        self.graph.consume_fuel(self.last_steps.len() / 4);
        self.graph.propagate_mismatches(&mut |_| ()).is_some()
            && (self.context.routing.has_shared_state
                || (0..self.external_values.len()).all(|index| self.is_public(self.external_values[index].1)))
            && (!self.requires_distinct_parameters
                || (0..self.get_run_count()).all(|frame| has_distinct_parameters(self, frame)))
            && self.constraints.max_aliased_hosts.is_none_or(|max_count| self.graph.count_aliased_hosts() <= max_count)
            && (!self.graph.has_xor() || self.has_public_sums())
            && self.target_hosts.hold_in_target_run(&mut self.graph)
    }

    fn is_open(&self, premise: Premise) -> bool {
        let StepInstance { frame, step } = premise.event;
        match self.graph.get_action(step) {
            Action::Join { predecessors, .. } => !predecessors.iter().any(|&step| self.graph.has_executed(frame, step)),
            _ => !premise.is_solved,
        }
    }

    /// Appends the moves of one open premise, and returns whether there is one. Along the sockets it is the top of the
    /// stack, below any recursive `Load`s. Otherwise it is the premise with the fewest moves.
    fn select_premise(&mut self, moves: &mut Vec<Move>) -> bool {
        let (start, mut min_count, mut next) = (moves.len(), None, self.top_premise);
        while let Some(index) = next {
            let (premise, end) = (self.premises[index as usize], moves.len());
            next = premise.next;
            self.graph.consume_fuel(1);
            if !self.is_open(premise) {
                if min_count.is_none() {
                    self.top_premise = next;
                }
                continue;
            }
            match self.graph.get_action(premise.event.step) {
                Action::Join { .. } => {
                    moves.extend(self.graph.list_join_cases(premise.event).into_iter().map(Move::Decide));
                }
                Action::Load { .. } => self.list_writers(index, moves),
                Action::Output { .. } => moves.push(Move::Connect { index }),
                _ => self.list_deliveries(index, moves),
            }
            let is_recursive = moves.len() - end > 1
                && matches!(self.graph.get_action(premise.event.step), Action::Load { .. })
                && self.graph.is_recursive(premise.event);
            let count = moves.len() - end + if is_recursive { RECURSION_RANK } else { 0 };
            if min_count.is_none_or(|min_count| count < min_count) {
                min_count = Some(count);
                moves.drain(start..end);
            } else {
                moves.truncate(end);
            }
            // The sockets of a continuation are known only when the `Load` of its entry is solved.
            let role = self.context.protocol.get_role(premise.event.step);
            let is_entry = role.kind == RoleKind::Continuation && premise.event.step == role.start + 1;
            let is_postponed = is_recursive && !is_entry;
            if (self.constraints.follows_sockets && !is_postponed) || min_count <= Some(1) {
                break;
            }
        }
        min_count.is_some()
    }

    /// Adds a run of the role of `step`. `is_connected` tells whether the caller connects its own socket at once.
    fn add_run(&mut self, step: StepId, is_connected: bool) -> Frame {
        let role = self.context.protocol.steps[step].role;
        let frame = self.graph.add_run(role);
        self.last_steps.push(self.context.protocol.roles[role].start);
        self.runs[role].all.push(frame);
        self.runs[role].started_unconnected.extend((!is_connected).then_some(frame));
        self.trail.push(Change::Started { role, is_connected });
        frame
    }

    fn add_target(&mut self, ReachabilityTarget { run, step, caller }: ReachabilityTarget) -> Option<()> {
        let (first_event, start) = (self.graph.events.len(), self.context.protocol.get_role(step).start);
        let frame = run.unwrap_or_else(|| self.add_run(step, caller.is_some()));
        self.graph.execute(frame, step)?;
        self.record_events(first_event);
        caller.map_or(Some(()), |caller| self.connect_sockets(caller, StepInstance { frame, step: start }))
    }

    /// Adds the premises of the events from `first_event` on, with the earliest on top.
    fn record_events(&mut self, first_event: usize) {
        for &(event @ StepInstance { frame, step }, _) in self.graph.events[first_event..].iter().rev() {
            if step > self.last_steps[frame as usize] {
                let previous_step = std::mem::replace(&mut self.last_steps[frame as usize], step);
                self.trail.push(Change::Advanced { frame, previous_step });
            }
            match self.graph.get_action(step) {
                Action::Input { .. } | Action::Join { .. } | Action::Load { .. } => {
                    let next = self.top_premise.replace(self.premises.len() as u32);
                    self.premises.push(Premise { event, receiver: None, is_solved: false, next });
                }
                Action::Start { parameters } => {
                    let terms = self.graph.unifier.get_terms(frame);
                    let parameters =
                        parameters.iter().filter(|&&term| !terms.get_sort(term).is_subset_of(Sort::PUBLIC));
                    self.external_values.extend(parameters.map(|&term| (event, Value { frame, term })));
                }
                _ => {}
            }
        }
    }

    fn connect_sockets(&mut self, one: StepInstance, other: StepInstance) -> Option<()> {
        for (socket, peer) in [(one, other), (other, one)] {
            self.peers.insert(socket, peer);
            self.trail.push(Change::Connected { socket });
            if let Action::Connect { host, server, .. } = *self.graph.get_action(socket.step) {
                let actor = Value { frame: peer.frame, term: self.context.protocol.roles[server].actor? };
                self.graph.unify(Value { frame: socket.frame, term: host }, actor)?;
            }
        }
        Some(())
    }

    fn mark_solved(&mut self, index: u32) -> StepInstance {
        self.trail.push(Change::Solved { index });
        self.premises[index as usize].is_solved = true;
        self.premises[index as usize].event
    }

    fn deliver_output(&mut self, index: u32, run: Option<Frame>, step: StepId, connects: bool) -> Option<()> {
        let (context, input) = (self.context, self.mark_solved(index));
        let is_own_socket = || context.routing.get_port(step).socket == context.protocol.get_role(step).start;
        let frame = run.unwrap_or_else(|| self.add_run(step, connects && is_own_socket()));
        let (output, sent) = (StepInstance { frame, step }, self.graph.execute(frame, step)?);
        self.delivered_outputs.insert(output);
        self.trail.push(Change::Delivered { output });
        match run {
            Some(_) => self.graph.add_edge(sent, Vertex::from_step(input)),
            None => self.graph.add_unchecked_edge(sent, Vertex::from_step(input)),
        }
        self.graph.cycle.is_none().then_some(())?;
        self.graph.unify(self.get_message_value(input), self.get_message_value(output))?;
        if !connects {
            return Some(());
        }
        let receiver = self.find_socket(input)?;
        if let Some(sender) = self.find_socket(output) {
            return self.require_connection(receiver, sender);
        }
        let next = self.top_premise.replace(self.premises.len() as u32);
        self.premises.push(Premise { event: output, receiver: Some(receiver), is_solved: false, next });
        Some(())
    }

    /// Makes two sockets peers. Returns `None` if either has another peer.
    fn require_connection(&mut self, one: StepInstance, other: StepInstance) -> Option<()> {
        match self.peers.get(&one) {
            Some(&peer) => (peer == other).then_some(()),
            None if self.is_connected(other) => None,
            None => self.connect_sockets(one, other),
        }
    }
}

impl Problem for Network<'_> {
    type Move = Move;
    type Checkpoint = Checkpoint;

    fn save(&self) -> Checkpoint {
        Checkpoint {
            graph: self.graph.save(),
            trail_length: self.trail.len(),
            premise_count: self.premises.len(),
            top_premise: self.top_premise,
            external_value_count: self.external_values.len(),
        }
    }

    fn restore(&mut self, checkpoint: Checkpoint) {
        self.graph.restore(checkpoint.graph);
        for change in self.trail.drain(checkpoint.trail_length..).rev() {
            match change {
                Change::Started { role, is_connected } => {
                    self.last_steps.pop();
                    self.runs[role].all.pop();
                    if !is_connected {
                        self.runs[role].started_unconnected.pop();
                    }
                }
                Change::Advanced { frame, previous_step } => self.last_steps[frame as usize] = previous_step,
                Change::Solved { index } => self.premises[index as usize].is_solved = false,
                Change::Delivered { output } => _ = self.delivered_outputs.remove(&output),
                Change::Connected { socket } => _ = self.peers.remove(&socket),
                Change::PassedBack => _ = self.passed_back.pop(),
            }
        }
        self.premises.truncate(checkpoint.premise_count);
        self.top_premise = checkpoint.top_premise;
        self.external_values.truncate(checkpoint.external_value_count);
    }

    fn expand(&mut self, moves: &mut Vec<Move>) -> bool {
        self.graph.consume_fuel(20);
        let mut decisions = SmallVec::<Decision, 2>::new();
        if self.graph.list_equation_cases(&mut decisions).is_some() {
            moves.extend(decisions.into_iter().map(Move::Decide));
            return false;
        }
        let start = moves.len();
        let has_state = self.graph.has_state;
        if has_state && (self.graph.check_integers().is_err() || self.list_forced_order(moves)) {
            return false;
        }
        if self.context.routing.has_shared_state && self.list_external_sources(moves) {
            return false;
        }
        if !self.select_premise(moves) {
            return self.satisfies_constraints() && (!has_state || self.check_state(moves));
        }
        // The check visits every run. Before a forced move it is left to the next branch or solution.
        if moves.len() - start > 1 && !self.satisfies_constraints() {
            moves.truncate(start);
        }
        false
    }

    fn apply(&mut self, next: Move) -> bool {
        let first_event = self.graph.events.len();
        let result = match next {
            Move::Deliver { index, run, output, connects } => self.deliver_output(index, run, output, connects),
            Move::SupplyExternally { index } => {
                let input = self.mark_solved(index);
                self.external_values.push((input, self.get_message_value(input)));
                Some(())
            }
            Move::PassBack { index, value, run, output, term } => {
                let frame = run.unwrap_or_else(|| self.add_run(output, false));
                self.pass_back(index, value, StepInstance { frame, step: output }, term)
            }
            Move::Decide(decision) => self.graph.apply_decision(decision),
            Move::ApplyRule { index, rule, choice, run } => self.apply_rule(index, rule, choice, run),
            Move::Connect { index } => {
                let output = self.mark_solved(index);
                let sockets = self.premises[index as usize].receiver.zip(self.find_socket(output));
                sockets.and_then(|(receiver, sender)| self.require_connection(receiver, sender))
            }
        };
        result.map(|()| self.record_events(first_event)).is_some()
    }

    fn get_consumed_fuel(&self) -> u64 {
        self.graph.unifier.consumed_fuel
    }
}
