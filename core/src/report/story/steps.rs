//! Selects the events of an execution that are shown, and lays them out on lanes.

use cryptyc_ir::{Action, GoalId, Head, Label, Premise, RunId, TermId};
use cryptyc_kernel::replay::{Cause, Violation};
use rustc_hash::{FxHashMap, FxHashSet};

use super::deductions::{DeductionDescriber, list_learned_after_leak, list_learned_before_next_output};
use super::excuses::{GoalEvent, RecordedEvents};
use super::names::TraceNames;
use super::origins::{Delivery, Origin, find_direct_deliveries, list_origins};
use super::records::{RecordLayout, describe_assertion};
use super::reveals::find_takes;
use super::view::TraceView;
use super::{Lane, StepKind, StoryStep, participants};
use crate::lower::presentation::Branch;
use crate::report::terms::TermPrinter;

struct StepLayout<'a> {
    view: &'a TraceView<'a>,
    names: &'a TraceNames<'a>,
    deductions: DeductionDescriber<'a>,
    records: RecordLayout<'a>,
    recorded: &'a RecordedEvents,
    /// The indices of the events whose revealed value the attacker takes.
    taken_offers: FxHashSet<usize>,
    /// The lane of the attacker or the network, if one is needed. The runs are on both sides of it.
    network_lane: Option<usize>,
    origins: Vec<Option<Origin>>,
    /// For the outputs and inputs whose message is drawn as one arrow from run to run.
    direct_deliveries: FxHashMap<usize, Delivery>,
    /// The indices of the events at which a goal is violated.
    violating_events: FxHashSet<usize>,
    message_count: usize,
    steps: Vec<StoryStep>,
}

pub fn lay_out_steps(
    names: &TraceNames,
    recorded: &RecordedEvents,
    violations: &[Violation],
) -> (Vec<Lane>, Vec<StoryStep>) {
    let (view, origins) = (names.view, list_origins(names.view));
    let direct_deliveries =
        if view.has_attacker { FxHashMap::default() } else { find_direct_deliveries(view, &origins) };
    let transfer_count = (0..view.events.len()).filter(|&index| view.get_message(index).is_some()).count();
    let run_count = view.participants.len();
    let network_lane =
        (view.has_attacker || direct_deliveries.len() < transfer_count).then(|| (run_count / 2).max(run_count.min(1)));
    let takes = find_takes(view);
    let mut layout = StepLayout {
        view,
        names,
        deductions: DeductionDescriber::new(names),
        records: RecordLayout::new(names),
        recorded,
        taken_offers: takes.values().copied().collect(),
        network_lane,
        origins,
        direct_deliveries,
        violating_events: violations.iter().map(|violation| violation.event).collect(),
        message_count: 0,
        steps: vec![],
    };
    for index in 0..view.events.len() {
        match takes.get(&index) {
            Some(&offer) => layout.add_take(index, offer),
            None if view.is_participant_event(index) => layout.add_event(index),
            None => {}
        }
    }
    layout.add_disclosures(violations, false);
    layout.add_disclosures(violations, true);

    let mut lanes: Vec<_> = view.participants.iter().map(|&run| participants::build_run_lane(names, run)).collect();
    if let Some(index) = network_lane {
        lanes.insert(index, participants::build_network_lane(names));
    }
    (lanes, layout.steps)
}

impl StepLayout<'_> {
    fn get_lane(&self, run: RunId) -> usize {
        let index = self.view.runs[run].number - 1;
        index + usize::from(self.network_lane.is_some_and(|network_lane| network_lane <= index))
    }

    fn push_step(&mut self, kind: StepKind, lane: usize, text: String, event_index: Option<usize>) -> &mut StoryStep {
        let span = event_index.and_then(|index| self.view.presentation.steps[self.view.events[index].step].span);
        let fails = matches!(kind, StepKind::End | StepKind::Assert)
            && event_index.is_some_and(|index| self.violating_events.contains(&index));
        self.steps.push_mut(StoryStep { fails, ..StoryStep::new(kind, lane, text, span) })
    }

    fn add_event(&mut self, index: usize) {
        let (view, event) = (self.view, self.view.events[index]);
        let lane = self.get_lane(event.run);
        self.records.add_event(&mut self.steps, lane, index);
        let branch = view.presentation.steps[event.step].branch;
        if let Some((kind, text)) = branch.and_then(|branch| self.describe_branch(branch, event.run)) {
            self.push_step(kind, lane, text, Some(index));
        }
        if let Some(message) = view.get_message(index) {
            return self.add_message(index, message);
        }
        let step = match view.get_action(index) {
            &Action::New { name } if self.is_record_name(index, name) => None,
            &Action::New { name } => {
                let name = self.names.print_term(view.evaluate_term(index, name));
                match self.steps.last_mut() {
                    Some(last) if last.kind == StepKind::New && last.lane == lane => {
                        return last.text.extend([", ", &name]);
                    }
                    _ => Some((StepKind::New, format!("new {name}"))),
                }
            }
            Action::Event { label, is_repeatable } => {
                let keyword = if *is_repeatable { "begin!" } else { "begin" };
                Some((StepKind::Begin, format!("{keyword} {}", self.print_label(index, label))))
            }
            &Action::Goal(goal) if view.presentation.is_visible(goal) => self.describe_goal(index, goal),
            &Action::Output { message: handle, .. } => (!view.has_attacker || self.taken_offers.contains(&index))
                .then(|| (StepKind::Reveal, self.names.print_term(view.evaluate_term(index, handle)))),
            Action::Goal(_)
            | Action::Start { .. }
            | Action::Connect { .. }
            | Action::Input { .. }
            | Action::Match { .. }
            | Action::Mismatch { .. }
            | Action::Join { .. }
            | Action::Stop
            | Action::Compute { .. }
            | Action::Multiply { .. }
            | Action::Xor { .. }
            | Action::Assume(_)
            | Action::Now { .. }
            | Action::Store { .. }
            | Action::Load { .. }
            | Action::Absent { .. }
            | Action::Skip => None,
        };
        if let Some((kind, text)) = step {
            self.push_step(kind, lane, text, Some(index));
        }
    }

    /// The event at `index` records that the attacker takes what the event at `offer_index` reveals.
    fn add_take(&mut self, index: usize, offer_index: usize) {
        let (view, names) = (self.view, self.names);
        let &Action::Output { message, .. } = view.get_action(offer_index) else { return };
        let Some((name, values, value)) = names.split_handle(view.evaluate_term(offer_index, message)) else { return };
        let (value, label) = (names.print_term(value), names.print_label(name, values));
        let run_number = view.runs[view.events[offer_index].run].number;
        let text = format!("takes {value}, which run {run_number} reveals as {label}");
        let output_index = view.runs[view.events[index].run].last_event;
        let is_output = matches!(view.get_action(output_index), Action::Output { .. });
        let learns = if is_output { list_learned_before_next_output(names, output_index + 1) } else { vec![] };
        self.push_step(StepKind::Take, self.network_lane.unwrap_or_default(), text, Some(offer_index)).learns = learns;
    }

    /// Whether no source text declares `name`, which the event at `index` generates.
    fn is_record_name(&self, index: usize, name: TermId) -> bool {
        let head = self.view.terms.get_head(self.view.evaluate_term(index, name));
        matches!(head, Head::Name(variable, _) if self.view.presentation.variables.get(variable).is_none())
    }

    fn describe_branch(&mut self, branch: Branch, run: RunId) -> Option<(StepKind, String)> {
        Some(match branch {
            Branch::Choice { line } => (StepKind::Branch, describe_choice(line)),
            Branch::Then { line } => (StepKind::Branch, format!("passes the test on line {line}")),
            Branch::Else { line } => (StepKind::Branch, format!("takes the else branch (line {line})")),
            Branch::Loop { is_exit } => {
                (if is_exit { StepKind::Branch } else { StepKind::Pass }, self.records.describe_pass(run, is_exit)?)
            }
        })
    }

    fn print_label(&self, event_index: usize, label: &Label) -> String {
        self.names.print_label(label.name, &self.view.evaluate_label(event_index, label).arguments)
    }

    /// An agreement goal is always shown, and any other only where it is violated.
    fn describe_goal(&self, index: usize, goal: GoalId) -> Option<(StepKind, String)> {
        if self.violating_events.contains(&index)
            && let Some(text) = describe_assertion(self.names, goal, index)
        {
            return Some((StepKind::Assert, text));
        }
        let (view, names, goal) = (self.view, self.names, &self.view.protocol.goals[goal]);
        if let Some(agreement) = &goal.agreement {
            let excuse = GoalEvent { names, recorded: self.recorded, goal, index }.describe_excuse();
            let excuse = excuse.map(|excuse| format!(", excused as {excuse}"));
            let label = self.print_label(index, &agreement.label);
            return Some((StepKind::End, format!("end {label}{}", excuse.unwrap_or_default())));
        }
        let mut clauses = goal.clauses.iter().filter(|_| self.violating_events.contains(&index));
        clauses.find_map(|clause| {
            let property = if clause.includes_leak { "be forward secret" } else { "stay secret" };
            let secret = clause.premises.iter().find_map(|premise| match *premise {
                Premise::Known(term) => Some(names.print_term(view.evaluate_term(index, term))),
                _ => None,
            })?;
            Some((StepKind::Secret, format!("expects {secret} to {property}")))
        })
    }

    fn add_message(&mut self, index: usize, message: TermId) {
        match (self.direct_deliveries.get(&index), self.origins[index]) {
            (Some(delivery), _) if delivery.drawn_at == index => self.add_output(delivery.output, message),
            (Some(_), _) => {}
            (None, Some(origin)) => self.add_input(index, message, origin),
            (None, None) => self.add_output(index, message),
        }
    }

    fn push_arrow(
        &mut self,
        kind: StepKind,
        (from, to): (usize, usize),
        message: TermId,
        index: usize,
    ) -> &mut StoryStep {
        self.message_count += 1;
        let (names, number) = (self.names, self.message_count);
        // A message is expanded one level even if it has an abbreviation.
        let text =
            if names.is_abbreviated(message) { names.print_definition(message) } else { names.print_term(message) };
        let step = self.push_step(kind, from, text, Some(index));
        (step.to, step.number) = (Some(to), Some(number));
        step
    }

    fn add_output(&mut self, index: usize, message: TermId) {
        let events = self.view.events;
        let receiver = self.direct_deliveries.get(&index).map(|delivery| self.get_lane(events[delivery.input].run));
        let learns =
            if self.view.has_attacker { list_learned_before_next_output(self.names, index + 1) } else { vec![] };
        let lanes = (self.get_lane(events[index].run), receiver.or(self.network_lane).unwrap_or_default());
        self.push_arrow(StepKind::Send, lanes, message, index).learns = learns;
        self.deductions.message_numbers.insert(index, self.message_count);
    }

    fn add_input(&mut self, index: usize, message: TermId, origin: Origin) {
        let (has_attacker, numbers) = (self.view.has_attacker, &self.deductions.message_numbers);
        let deductions = match origin {
            Origin::Relayed(_) if !has_attacker => vec![],
            Origin::Relayed(output) => vec![format!("passes on message {}", numbers[&output])],
            Origin::Replayed(output) => vec![format!("replays message {}", numbers[&output])],
            Origin::Forged if !has_attacker => vec!["brings this from outside".into()],
            Origin::Forged => self.deductions.describe_derivation(message),
        };
        let lanes = (self.network_lane.unwrap_or_default(), self.get_lane(self.view.events[index].run));
        self.push_arrow(StepKind::Receive, lanes, message, index).deeds = deductions;
    }

    /// Adds the derivations of the secrets that need the final leak, or of those that do not.
    fn add_disclosures(&mut self, violations: &[Violation], needs_leak: bool) {
        let (names, lane) = (self.names, self.network_lane.unwrap_or_default());
        let mut disclosed = FxHashSet::default();
        for violation in violations {
            let Cause::Known { secret, after_leak } = violation.cause else { continue };
            if after_leak != needs_leak || !disclosed.insert(secret) {
                continue;
            }
            if needs_leak && disclosed.len() == 1 {
                let leak = self.push_step(StepKind::Leak, lane, "Later, every long-term secret leaks".into(), None);
                leak.learns = list_learned_after_leak(names);
            }
            let deductions = self.deductions.describe_derivation(secret);
            let span = self.view.presentation.goal_spans[violation.goal];
            let step = self.push_step(StepKind::Learn, lane, format!("knows {}", names.print_term(secret)), None);
            (step.deeds, step.fails, step.span) = (deductions, true, Some(span));
        }
    }
}

pub fn describe_choice(line: u32) -> String {
    format!("chooses the branch on line {line}")
}
