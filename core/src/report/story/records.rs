//! Turns the records, the time and the `assert`s of a replayed trace into the steps of a story.

use std::borrow::Cow;

use cryptyc_ir::{Action, GoalId, LoadMode, RunId, StepId, TermId, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::TraceNames;
use super::state::{Access, AccessLog, StateChange, describe_failed_assert};
use super::{StepKind, StoryStep};
use crate::lower::presentation::Presentation;
use crate::lower::state_syntax::RecordSyntax;
use crate::report::terms::TermPrinter;
use crate::report::wording::listed;

/// Prints the terms of a role with the values of one run, even those that the run has not evaluated as a whole.
struct RunPrinter<'a> {
    names: &'a TraceNames<'a>,
    run: RunId,
    /// They are printed by their names.
    binders: &'a [TermId],
}

impl TermPrinter for RunPrinter<'_> {
    fn get_presentation(&self) -> &Presentation {
        self.names.view.presentation
    }

    fn get_terms(&self) -> &Terms {
        &self.names.view.protocol.roles[self.names.view.get_role(self.run)].terms
    }

    fn get_name(&self, term: TermId) -> Option<Cow<'_, str>> {
        // A term follows its arguments in the table.
        let is_leaf = self.get_terms().get_arguments(term).is_empty();
        let may_have_binder = self.binders.iter().any(|&binder| binder == term || (binder < term && !is_leaf));
        let value = self.names.view.execution.get_value(self.run, term).filter(|_| !may_have_binder)?;
        Some(self.names.print_term(value).into())
    }
}

pub struct RecordLayout<'a> {
    names: &'a TraceNames<'a>,
    log: AccessLog,
    /// The last value that has been shown for each cell.
    cell_values: FxHashMap<String, String>,
    time: String,
    /// For each run of a continuation, the record with the variables of its loop.
    passes: FxHashMap<RunId, TermId>,
    /// For the name of each entry into a loop, the passes that have started.
    pass_counts: FxHashMap<TermId, usize>,
}

impl<'a> RecordLayout<'a> {
    pub fn new(names: &'a TraceNames<'a>) -> Self {
        let (log, cell_values, passes, pass_counts) = Default::default();
        Self { names, log, cell_values, time: "0".into(), passes, pass_counts }
    }

    /// Adds the steps for what the event at `index` does with the state.
    pub fn add_event(&mut self, steps: &mut Vec<StoryStep>, lane: usize, index: usize) {
        let (names, view, event) = (self.names, self.names.view, self.names.view.events[index]);
        let span = view.presentation.steps[event.step].span;
        let accesses = match *view.get_action(index) {
            Action::Now { variable } => {
                let time = names.print_term(view.evaluate_term(index, variable));
                if std::mem::replace(&mut self.time, time.clone()) != time {
                    let step = StoryStep::new(StepKind::Time, lane, format!("The time advances to {time}"), None);
                    steps.push(StoryStep { changes: vec![StateChange::Time { time: time.clone() }], ..step });
                }
                vec![Access::Read { cell: "now".into(), value: time }]
            }
            Action::Join { ref binders, .. }
                if let Some(&load) = view.presentation.state.cell_reads.get(&event.step) =>
            {
                self.list_reads(index, load, binders)
            }
            Action::Store { record } => self.list_writes(event.step, view.evaluate_term(index, record)),
            Action::Load { pattern, mode, .. } => {
                let record = view.evaluate_term(index, pattern);
                match names.get_record_syntax(record) {
                    Some(RecordSyntax::Table(_)) if mode == LoadMode::Read => {
                        vec![Access::Lookup(names.print_definition(record))]
                    }
                    Some(RecordSyntax::Table(_)) => vec![Access::Remove(names.print_definition(record))],
                    Some(RecordSyntax::Pass { .. }) => {
                        self.passes.insert(event.run, record);
                        return;
                    }
                    _ => return,
                }
            }
            Action::Absent { pattern, ref binders, .. } => {
                let printer = RunPrinter { names, run: event.run, binders };
                let Some(RecordSyntax::Table(_)) = printer.get_record_syntax(pattern) else { return };
                vec![Access::Absent(printer.print_definition(pattern))]
            }
            _ => return,
        };
        if steps.last().is_none_or(|last| (last.kind, last.lane) != (StepKind::Read, lane)) {
            self.log.start_block();
        }
        accesses.into_iter().for_each(|access| self.log.add_access(steps, lane, access, span));
    }

    /// The reads whose values the `Join` at `index` gives to `binders`.
    fn list_reads(&mut self, index: usize, load: StepId, binders: &[TermId]) -> Vec<Access> {
        let (names, view) = (self.names, self.names.view);
        let printer = RunPrinter { names, run: view.events[index].run, binders: &[] };
        let cells = view.protocol.steps[load].action.get_record().map(|record| printer.print_locations(record));
        let mut reads = vec![];
        for (position, (cell, &binder)) in cells.into_iter().flatten().zip(binders).enumerate() {
            let value = names.print_term(view.evaluate_term(index, binder));
            self.cell_values.insert(cell.clone(), value.clone());
            reads.extend(view.presentation.state.uses_cell(load, position).then_some(Access::Read { cell, value }));
        }
        reads
    }

    fn list_writes(&mut self, store: StepId, record: TermId) -> Vec<Access> {
        let (names, view) = (self.names, self.names.view);
        match names.get_record_syntax(record) {
            Some(RecordSyntax::Cells { .. }) => {}
            Some(RecordSyntax::Table(_)) => return vec![Access::Insert(names.print_definition(record))],
            _ => return vec![],
        }
        let values = view.terms.get_arguments(record).iter().skip(2).map(|&value| names.print_term(value));
        let writes = names.print_locations(record).into_iter().zip(values).enumerate();
        let mut writes: Vec<_> =
            writes.filter(|it| view.presentation.state.uses_cell(store, it.0)).map(|it| it.1).collect();
        // A cell of the record that keeps its value may be one that only another arm writes.
        let is_changed = |(cell, value): &(String, String)| self.cell_values.get(cell) != Some(value);
        if writes.iter().any(is_changed) {
            writes.retain(is_changed);
        }
        self.cell_values.extend(writes.iter().cloned());
        writes.into_iter().map(|(cell, value)| Access::Write { cell, value, is_initial: false }).collect()
    }

    /// Such as `starts pass 2 of the loop on line 7, with i = 1`. `run` has loaded the variables of that loop.
    pub fn describe_pass(&mut self, run: RunId, is_exit: bool) -> Option<String> {
        let (names, record) = (self.names, *self.passes.get(&run)?);
        let RecordSyntax::Pass { line, names: fields, variable_count } = names.get_record_syntax(record)? else {
            return None;
        };
        let arguments = names.view.terms.get_arguments(record);
        let variables = fields.iter().zip(&arguments[2..]).take(*variable_count);
        let variables: Vec<_> =
            variables.map(|(name, &value)| format!("{name} = {}", names.print_term(value))).collect();
        let (separator, variables) = (if variables.is_empty() { "" } else { ", with " }, listed(&variables, "and"));
        let count = *self.pass_counts.entry(arguments[1]).and_modify(|count| *count += 1).or_insert(1);
        let verb = if is_exit { "leaves".into() } else { format!("starts pass {count} of") };
        Some(format!("{verb} the loop on line {line}{separator}{variables}"))
    }
}

/// Such as `asserts n < 3, but n is 4`, if `goal` is an `assert` of a condition, which the event at `index` violates.
pub fn describe_assertion(names: &TraceNames, goal: GoalId, index: usize) -> Option<String> {
    let (view, assertion) = (names.view, names.view.presentation.state.assertions.get(&goal)?);
    let printer = RunPrinter { names, run: view.events[index].run, binders: &[] };
    let own_events = (0..index).filter(|&earlier| view.events[earlier].run == printer.run);
    let bound: FxHashSet<_> = own_events.flat_map(|earlier| view.get_action(earlier).get_binders()).collect();
    let operands = assertion.operands.iter().filter_map(|(name, terms)| {
        let term = terms.iter().rfind(|&term| !printer.get_terms().is_variable(*term) || bound.contains(term))?;
        Some((name.clone(), Some(printer.print_term(*term))))
    });
    Some(describe_failed_assert(&assertion.text, operands))
}
