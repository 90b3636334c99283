//! Builds an example honest trace: each role runs to its end, with distinct hosts where possible.

use cryptyc_ir::{ATTACKER_SOCKET, Action, RoleId, RoleKind, StepId, Trace, ValidProtocol};
use cryptyc_kernel::certificate::{Frame, StepInstance};
use cryptyc_kernel::flow::Flow;
use oxc_index::index_vec;
use rustc_hash::FxHashSet;

use super::budget::SearchResult;
use super::checker::ExecutabilityChecker;
use super::network::ReachabilityTarget;
use super::{BlockedStep, Cancelled, Context, Options};
use crate::graph::TraceBuilder;

/// The longest execution over an honest network that was found.
#[derive(Clone, Debug)]
pub struct HonestTrace {
    /// The kernel has not replayed it.
    pub trace: Trace,
    /// With none, every role runs to an end.
    pub shortfalls: Vec<Shortfall>,
}

/// Why a role does not finish in an `HonestTrace`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortfall {
    Blocked(BlockedStep),
    /// No step is known to block the role.
    Unfinished {
        role: RoleId,
        is_out_of_fuel: bool,
    },
    /// Each path of the role ends with `stop`.
    AlwaysStops(RoleId),
    /// A message of the group of this role exceeds `MAX_TERM_DEPTH`, so the trace omits the group.
    TooDeep(RoleId),
}

pub fn find_honest_trace(protocol: &ValidProtocol, flow: &Flow, options: Options) -> Result<HonestTrace, Cancelled> {
    let context = Context::new(protocol, flow, options);
    let mut groups: Vec<_> = context.routing.groups.iter().map(|group| group.roles.clone()).collect();
    for roles in &mut groups {
        roles.sort_by_key(|&role| (protocol.roles[role].is_server, options.outline.get_role_rank(role)));
    }
    groups.sort_by_cached_key(|roles| roles.iter().map(|&role| options.outline.get_role_rank(role)).min());
    let (mut checker, mut builder, mut shortfalls) =
        (ExecutabilityChecker::new(&context), TraceBuilder::default(), vec![]);
    let mut has_finished = index_vec![false; protocol.roles.len()];
    for roles in groups {
        // Roles can exchange messages with no socket between them, and so may have finished with an earlier group.
        if roles.iter().all(|&role| has_finished[role]) {
            continue;
        }
        checker.execute_group(&roles);
        checker.network.define_sums();
        if builder.append(&checker.network.graph, None).is_none() {
            shortfalls.push(Shortfall::TooDeep(roles[0]));
        }
        for frame in 0..checker.network.get_run_count() {
            has_finished[checker.network.get_role(frame)] |= checker.has_completed_segment(frame);
        }
        checker.list_shortfalls(&roles, &mut shortfalls);
    }
    context.poller.finish_query(HonestTrace { trace: builder.trace, shortfalls })
}

impl ExecutabilityChecker<'_> {
    fn execute_group(&mut self, roles: &[RoleId]) {
        self.network.clear();
        let (context, mut frame) = (self.context, 0);
        for &role in roles {
            if self.network.get_runs(role).is_empty() {
                self.finish_run(None, role, None);
            }
            self.finish_runs_from(&mut frame, 2 * roles.len());
        }
        // No run leaves a loop until each loop has had a pass, which may need a message from a pass of another.
        for pass_end in roles.iter().flat_map(|&role| context.options.outline.list_loops(role)).map(|it| it.pass_end) {
            if !self.network.has_executed(pass_end) {
                self.add_continuation(&[pass_end]);
                self.finish_runs_from(&mut frame, 0);
            }
        }
        for &role in roles {
            if context.routing.iter_segments(role).nth(1).is_some() && !self.has_finished(role) {
                let mut final_steps = context.list_preferred_final_steps(role);
                final_steps.retain(|&step| context.protocol.steps[step].role != role);
                self.add_continuation(&final_steps);
                self.finish_runs_from(&mut frame, 0);
            }
        }
    }

    /// Finishes the runs from `frame` on, and advances it. The first `caller_count` runs also get their servers.
    fn finish_runs_from(&mut self, frame: &mut Frame, caller_count: usize) {
        while *frame < self.network.get_run_count() {
            let role = self.network.get_role(*frame);
            self.finish_run(Some(*frame), role, None);
            if (*frame as usize) < caller_count && self.context.protocol.roles[role].kind == RoleKind::Participant {
                self.start_called_servers(*frame);
            }
            *frame += 1;
        }
    }

    /// Adds a run of a continuation that executes one of `steps`, if it can.
    fn add_continuation(&mut self, steps: &[StepId]) {
        let targets: Vec<_> = steps.iter().map(|&step| ReachabilityTarget::new(None, step)).collect();
        if let Some(&first) = steps.first() {
            self.extend_to_any(first, &targets, true);
        }
    }

    /// Adds one of `targets`, whose steps follow `from`. With `may_reroute`, messages may leave their sockets.
    fn extend_to_any(&mut self, from: StepId, targets: &[ReachabilityTarget], may_reroute: bool) -> bool {
        let max_runs = self.count_group_roles(from) + 1;
        (self.list_aliasing_bounds(from, targets).into_iter())
            .any(|max_aliased| targets.iter().any(|&target| self.extend_along_sockets(target, max_aliased)))
            || (may_reroute
                && targets.iter().any(|&target| {
                    matches!(self.extend_with_any_routing(target, max_runs), SearchResult::Found { .. })
                }))
    }

    /// Starts a server for each socket on which the run has sent something that no input received.
    fn start_called_servers(&mut self, frame: Frame) {
        let (protocol, routing) = (self.context.protocol, &self.context.routing);
        let is_output = |&step: &StepId| matches!(protocol.steps[step].action, Action::Output { socket, .. } if socket != ATTACKER_SOCKET);
        let outputs: Vec<_> = protocol.iter_dominators(self.network.get_last_step(frame)).filter(is_output).collect();
        for output in outputs.into_iter().rev().map(|step| StepInstance { frame, step }) {
            if let Some(socket) = self.network.find_socket(output)
                && let Action::Connect { server, .. } = protocol.steps[socket.step].action
                && !self.network.is_delivered(output)
                && !self.network.is_connected(socket)
                && routing.iter_partners(output.step).next().is_some()
            {
                self.finish_run(None, server, Some(socket));
            }
        }
    }

    /// Extends `run`, or a new run if it is `None`, to the end of the segment `role`, or else until it blocks.
    fn finish_run(&mut self, run: Option<Frame>, role: RoleId, caller: Option<StepInstance>) {
        let paths = &self.context.paths;
        let from = run.map_or(self.context.protocol.roles[role].start, |frame| self.network.get_last_step(frame));
        if (run.is_some() && paths.is_last(from)) || self.is_out_of_fuel() {
            return;
        }
        let last_steps = paths.list_last_steps(from, |step| paths.completes_segment(step));
        let targets: Vec<_> = last_steps.into_iter().map(|step| ReachabilityTarget { run, step, caller }).collect();
        let has_complete_run = self.network.get_runs(role).iter().any(|&frame| self.has_completed_segment(frame));
        if self.extend_to_any(from, &targets, !has_complete_run) || (run.is_none() && has_complete_run) {
            return;
        }
        let frame = run.unwrap_or(self.network.get_run_count());
        if run.is_some() || self.extend_along_sockets(ReachabilityTarget { run, step: from, caller }, None) {
            while (paths.list_extensions(self.network.get_last_step(frame)).into_iter())
                .any(|step| self.extend_along_sockets(ReachabilityTarget::new(Some(frame), step), None))
            {}
        }
    }

    /// The values to try, in order, for `Constraints::max_aliased_hosts`. Counting visits every run, so it is skipped
    /// if no step between `from` and any of `targets` can equate two hosts.
    fn list_aliasing_bounds(&mut self, from: StepId, targets: &[ReachabilityTarget]) -> Vec<Option<usize>> {
        let protocol = self.context.protocol;
        let can_equate_hosts = |target: &ReachabilityTarget| {
            let mut steps = protocol.iter_dominators(target.step).take_while(|&step| step > from);
            target.run.is_none() || steps.any(|step| self.context.paths.is_fallible(step))
        };
        if !targets.iter().any(can_equate_hosts) {
            return vec![None];
        }
        let count = self.network.graph.count_aliased_hosts();
        vec![Some(count), Some(count + 1), Some(count + 2), None]
    }

    fn has_completed_segment(&self, frame: Frame) -> bool {
        self.context.paths.completes_segment(self.network.get_last_step(frame))
    }

    /// Whether some run of `participant` is at its closing brace.
    fn has_finished(&self, participant: RoleId) -> bool {
        let mut frames = self.context.routing.iter_segments(participant).flat_map(|role| self.network.get_runs(role));
        frames.any(|&frame| self.context.paths.is_final(self.network.get_last_step(frame)))
    }

    fn list_shortfalls(&mut self, roles: &[RoleId], shortfalls: &mut Vec<Shortfall>) {
        let outline = self.context.options.outline;
        let list_loops = |role| -> Vec<_> {
            outline.list_loops(role).into_iter().map(|it| (it, self.network.has_executed(it.pass_end))).collect()
        };
        let is_unfinished = |&role: &RoleId| !self.has_finished(role) && !outline.always_asserts_false(role);
        let unfinished: Vec<_> =
            roles.iter().copied().filter(is_unfinished).map(|role| (role, list_loops(role))).collect();
        let mut blocked_steps = FxHashSet::default();
        for (role, mut loops) in unfinished {
            loops.retain(|(it, _)| self.is_unreachable(it.exit));
            if loops.iter().any(|&(_, has_pass)| has_pass) {
                continue;
            }
            let pass_end = loops.first().map(|(it, _)| it.pass_end);
            let Some(final_step) = pass_end.or_else(|| self.context.list_preferred_final_steps(role).first().copied())
            else {
                shortfalls.push(Shortfall::AlwaysStops(role));
                continue;
            };
            let is_unreachable = self.is_unreachable(final_step);
            match is_unreachable.then(|| self.find_root_block(final_step)).flatten() {
                Some(blocked) if blocked_steps.insert(blocked.step) => {
                    shortfalls.push(Shortfall::Blocked(BlockedStep { clash: self.find_clash(blocked), ..blocked }));
                }
                Some(_) => {}
                None => {
                    let is_undecided = !is_unreachable && !self.is_covered(final_step);
                    shortfalls
                        .push(Shortfall::Unfinished { role, is_out_of_fuel: is_undecided || self.is_out_of_fuel() });
                }
            }
        }
    }
}
