//! Says why the formula of a goal is true or false in a trace.
//!
//! The IR has one clause for each way in which the formula can be false, so a goal is excused if none of them holds.

use cryptyc_ir::{Action, ArgumentPattern, Clause, EventName, EventScope, Goal, Label, LabelPattern, Premise, TermId};
use rustc_hash::FxHashMap;

use super::names::TraceNames;
use crate::lower::presentation::EventKind;
use crate::report::terms::TermPrinter;
use crate::report::wording::listed;

/// For each name, its events in order: the index of each, and its evaluated label.
pub struct RecordedEvents(FxHashMap<EventName, Vec<(usize, Label)>>);

/// One execution of a goal.
pub struct GoalEvent<'a> {
    pub names: &'a TraceNames<'a>,
    pub recorded: &'a RecordedEvents,
    pub goal: &'a Goal,
    pub index: usize,
}

impl RecordedEvents {
    pub fn new(names: &TraceNames) -> Self {
        let (view, mut events) = (names.view, FxHashMap::<_, Vec<_>>::default());
        for index in 0..view.events.len() {
            if let Action::Event { label, .. } = view.get_action(index) {
                events.entry(label.name).or_default().push((index, view.evaluate_label(index, label)));
            }
        }
        Self(events)
    }

    pub fn get_events(&self, name: EventName) -> &[(usize, Label)] {
        self.0.get(&name).map_or(&[], Vec::as_slice)
    }
}

impl GoalEvent<'_> {
    /// Such as `Eve is compromised`, if the goal is excused.
    pub fn describe_excuse(&self) -> Option<String> {
        let (view, names) = (self.names.view, self.names);
        let find_false_premise = |clause: &'_ Clause| clause.premises.iter().position(|premise| !self.is_true(premise));
        let mut reasons = vec![];
        for clause in &self.goal.clauses {
            let reason = match &clause.premises[find_false_premise(clause)?] {
                Premise::HasRecord(_) | Premise::Linear(_) | Premise::NotSubterm(..) | Premise::NotExecuted { .. } => {
                    unreachable!("no goal has this premise")
                }
                &Premise::HasSort(host, _) => {
                    format!("{} is compromised", names.print_term(view.evaluate_term(self.index, host)))
                }
                Premise::NoEvent { label, .. } => format!("{} is revealed", self.print_pattern(label)),
                Premise::HasEvent(label) => format!("{} is not begun", self.print_pattern(label)),
                Premise::Known(_) | Premise::Unknown(_) | Premise::Leaks(_) => return None,
            };
            if !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
        Some(listed(&reasons, "and"))
    }

    /// A sentence on why the violated goal is not excused, unless it has no formula and the attacker takes no reveal.
    pub fn describe_lack_of_excuse(&self) -> Option<String> {
        let clause = self.goal.clauses.iter().find(|clause| clause.premises.iter().all(|it| self.is_true(it)))?;
        let (mut reasons, mut untaken, mut late_takes, mut own_value) = (vec![], vec![], vec![], None);
        for premise in &clause.premises {
            match *premise {
                Premise::HasSort(host, _) if !self.goal.clauses.iter().all(|it| it.premises.contains(premise)) => {
                    reasons.push(format!("{} is honest", self.print_value(host)));
                }
                Premise::NoEvent { ref label, .. } => match (&label.arguments[..], self.find_event(label)) {
                    (&[ArgumentPattern::Contains(value)], _) => own_value = Some(value),
                    (_, Some(index)) => {
                        late_takes.push(index);
                        reasons.push(format!("the attacker takes {} only after the goal", self.print_pattern(label)));
                    }
                    (_, None) => untaken.push(label),
                },
                Premise::HasEvent(ref label) => reasons.push(format!("{} is begun", self.print_pattern(label))),
                _ => {}
            }
        }
        reasons.extend(self.describe_untaken(&untaken, &late_takes));
        if !reasons.is_empty() {
            return Some(format!("Its `unless` does not apply: {}.", reasons.join("; ")));
        }
        let presentation = self.names.view.presentation;
        self.recorded.0.keys().any(|&name| presentation.event_kinds[name] == EventKind::Reveal).then(|| {
            let own_value = own_value.map(|value| format!(", and {} itself is not revealed", self.print_value(value)));
            format!("The goal has no `unless revealed`{}.", own_value.unwrap_or_default())
        })
    }

    /// The reveals of `labels` are never taken. Names one with the same words that is, unless it is in `late_takes`.
    fn describe_untaken(&self, labels: &[&LabelPattern], late_takes: &[usize]) -> Option<String> {
        let mut texts: Vec<_> = labels.iter().map(|label| self.print_pattern(label)).collect();
        texts.dedup();
        let mut similar = labels.iter().flat_map(|label| self.recorded.get_events(label.name));
        let prefix = match similar.find(|(index, _)| !late_takes.contains(index)) {
            Some((_, label)) => format!("takes {}, but never", self.names.print_label(label.name, &label.arguments)),
            None => "never takes".into(),
        };
        (!texts.is_empty()).then(|| format!("the attacker {prefix} {}", listed(&texts, "or")))
    }

    /// The kernel has decided the premises about the attacker's knowledge, which all clauses of a goal share.
    fn is_true(&self, premise: &Premise) -> bool {
        let view = self.names.view;
        match *premise {
            Premise::HasRecord(_) | Premise::Linear(_) | Premise::NotSubterm(..) | Premise::NotExecuted { .. } => {
                unreachable!("no goal has this premise")
            }
            Premise::HasSort(term, sort) => {
                view.terms.get_sort(view.evaluate_term(self.index, term)).is_subset_of(sort)
            }
            Premise::NoEvent { ref label, scope, .. } => {
                self.find_event(label).is_none_or(|index| scope == EventScope::BeforeStep && index > self.index)
            }
            Premise::HasEvent(ref label) => {
                self.find_event(label).is_some_and(|index| index < self.index || self.goal.agreement.is_none())
            }
            Premise::Known(_) | Premise::Unknown(_) | Premise::Leaks(_) => true,
        }
    }

    /// The index of the first event that matches `label`. None matches the premise about the goal's own value, which
    /// all clauses share too.
    fn find_event(&self, label: &LabelPattern) -> Option<usize> {
        let is_match = |(pattern, &value): (&ArgumentPattern, &TermId)| match *pattern {
            ArgumentPattern::Any => true,
            ArgumentPattern::Equal(term) => self.names.view.evaluate_term(self.index, term) == value,
            ArgumentPattern::Contains(_) => false,
        };
        let mut events = self.recorded.get_events(label.name).iter();
        events.find(|(_, event)| label.arguments.iter().zip(&event.arguments).all(is_match)).map(|event| event.0)
    }

    fn print_value(&self, term: TermId) -> String {
        self.names.print_term(self.names.view.evaluate_term(self.index, term))
    }

    fn print_pattern(&self, label: &LabelPattern) -> String {
        self.names.print_label_pattern(label, |term| Some(self.names.view.evaluate_term(self.index, term)))
    }
}
