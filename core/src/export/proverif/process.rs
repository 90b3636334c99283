//! Translates roles to ProVerif processes.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::events::Events;
use super::symbols::Symbols;
use super::syntax::format_typed_list;
use super::terms::{Binding, Scope};
use super::theory::Primitive;
use crate::export::edges::{Edge, is_merge, list_arms};
use crate::export::goals::{self, list_excuse_terms, list_taken_parts};
use crate::export::names::format_call;
use crate::model::{Abbreviation, Action, Attacker, GoalId, Label, Protocol, Role, RoleId, RowPattern, StepId, VarId};
use crate::terms::TermId;

/// Deeper branches are indented no further, so that the text stays linear.
const MAX_INDENT: usize = 24;

pub fn translate_role(
    protocol: &Protocol,
    symbols: &Symbols,
    events: &Events,
    edges: &FxHashMap<StepId, Edge>,
    used: &mut BTreeSet<Primitive>,
    id: RoleId,
) -> String {
    let role = &protocol.roles[id];
    let mut abbreviations: FxHashMap<_, Vec<_>> = FxHashMap::default();
    role.abbreviations.iter().for_each(|it| abbreviations.entry(it.after).or_default().push(it));
    let scope = Scope::new(protocol, symbols, used, Some(role));
    let text = format!("let {} =", symbols.roles[id]);
    let mut writer = ProcessWriter {
        protocol,
        events,
        edges,
        channels: FxHashMap::default(),
        role,
        abbreviations,
        scope,
        text,
        depth: 1,
    };
    let mut tasks = vec![Task::Step(role.start)];
    while let Some(task) = tasks.pop() {
        writer.run_task(task, &mut tasks);
    }
    writer.text + "."
}

pub fn format_main_process(protocol: &Protocol, symbols: &Symbols) -> String {
    let mut parts: Vec<_> = symbols.roles.iter().map(|role| format!("(!{role})")).collect();
    if goals::has_key_reveal_phase(protocol) {
        // ProVerif has a phase only if some process enters it.
        parts.extend((!protocol.globals.iter().any(|global| global.ty.is_secret())).then(|| "(phase 1; 0)".into()));
        for (id, _) in protocol.globals.iter_enumerated().filter(|(_, global)| global.ty.is_secret()) {
            let parameters = symbols.name_parameters(protocol, id);
            let input = if parameters.is_empty() {
                String::new()
            } else {
                format!("!in(net, ({})); ", format_typed_list(&parameters))
            };
            parts.push(format!("(phase 1; {input}out(net, {}))", format_call(&symbols.globals[id], &parameters)));
        }
    }
    format!("process\n  {}", if parts.is_empty() { "0".into() } else { parts.join("\n  | ") })
}

/// An item of the explicit work stack. Recursion would overflow on a long role.
enum Task {
    Step(StepId),
    /// Writes the successors of a step.
    After(StepId),
    /// Writes the successors of a step other than its `Join`.
    Branch(StepId),
    /// Opens an arm with `line`. If `rollback_to` is set, it first closes the previous arm and restores that checkpoint.
    Arm {
        line: String,
        rollback_to: Option<usize>,
    },
    Close,
}

struct ProcessWriter<'a> {
    protocol: &'a Protocol,
    events: &'a Events,
    edges: &'a FxHashMap<StepId, Edge>,
    /// The private channel on which control enters each `Loop`, and each `Join` of several arms.
    channels: FxHashMap<StepId, String>,
    role: &'a Role,
    abbreviations: FxHashMap<StepId, Vec<&'a Abbreviation>>,
    scope: Scope<'a>,
    text: String,
    depth: usize,
}

impl ProcessWriter<'_> {
    fn run_task(&mut self, task: Task, tasks: &mut Vec<Task>) {
        match task {
            Task::Step(step) => {
                self.write_step(step, tasks);
                tasks.push(Task::After(step));
            }
            Task::After(step) => {
                for abbreviation in self.abbreviations.remove(&step).unwrap_or_default() {
                    // A term that can fail is evaluated only by the statement that uses it.
                    if !self.protocol.terms.has_destructor(abbreviation.term) {
                        self.scope.abbreviate(abbreviation.term, &abbreviation.name);
                    }
                }
                self.write_bindings();
                self.schedule_successors(step, tasks);
            }
            Task::Branch(step) => self.schedule_arms(step, tasks),
            Task::Arm { line, rollback_to } => {
                if let Some(checkpoint) = rollback_to {
                    self.scope.rollback(checkpoint);
                    self.depth -= 1;
                }
                self.write_line(&line);
                self.depth += 1;
            }
            Task::Close => {
                self.depth -= 1;
                self.write_line(")");
            }
        }
    }

    /// The arms of a branch cannot merge, so what follows several of them is a parallel process that they signal.
    fn schedule_successors(&mut self, step: StepId, tasks: &mut Vec<Task>) {
        let Some(join) = self.protocol.iter_successors(step).find(|&it| is_merge(self.protocol, it)) else {
            return self.schedule_arms(step, tasks);
        };
        self.add_channel(join, "join");
        let second = Task::Arm { line: ") | (".into(), rollback_to: Some(self.scope.checkpoint()) };
        let first = Task::Arm { line: "(".into(), rollback_to: None };
        tasks.extend([Task::Close, Task::Step(join), second, Task::Branch(step), first]);
    }

    fn schedule_arms(&mut self, step: StepId, tasks: &mut Vec<Task>) {
        let (arms, rollback_to) = (list_arms(self.protocol, step), Some(self.scope.checkpoint()));
        let line = match (&arms[..], arms.first().map(|&first| &self.protocol.steps[first].action)) {
            ([], _) => return self.write_exit(step, tasks),
            (&[next], _) => return tasks.push(Task::Step(next)),
            (_, Some(Action::Match { value, pattern, .. })) => self.translate_test(*value, *pattern),
            (_, Some(Action::Assume(condition))) => format!("if {} then", self.scope.translate_condition(condition)),
            (_, Some(Action::Lookup { row, .. })) => self.translate_row_test(row),
            _ => return self.write_choice(&arms, tasks),
        };
        let first = Task::Arm { line: line + " (", rollback_to: None };
        let second = Task::Arm { line: ") else (".into(), rollback_to };
        tasks.extend([Task::Close, Task::After(arms[1]), second, Task::After(arms[0]), first]);
    }

    /// Ends the process after a `step` with no children, or follows its edge.
    fn write_exit(&mut self, step: StepId, tasks: &mut Vec<Task>) {
        match self.edges.get(&step) {
            Some(edge) if self.channels.contains_key(&edge.target) => {
                let output = self.translate_jump(edge.target, &edge.assignments);
                self.write_statement(&output);
            }
            Some(edge) => {
                for &(variable, term) in &edge.assignments {
                    let value = self.scope.translate_term(term);
                    let pattern = self.scope.bind_variable(variable);
                    self.scope.bindings.push(Binding { pattern, value });
                }
                tasks.push(Task::After(edge.target));
            }
            None if self.text.ends_with(';') => drop(self.text.pop()),
            None => self.write_line("0"),
        }
    }

    fn add_channel(&mut self, target: StepId, preferred_name: &str) {
        let channel = self.scope.bind(None, preferred_name);
        self.write_statement(&format!("new {channel}: channel;"));
        self.channels.insert(target, channel);
    }

    fn translate_jump(&mut self, target: StepId, assignments: &[(VarId, TermId)]) -> String {
        let values: Vec<_> = assignments.iter().map(|&(_, term)| self.scope.translate_term(term)).collect();
        format!("out({}, ({}))", self.channels[&target], values.join(", "))
    }

    fn write_entry(&mut self, target: StepId, variables: impl Iterator<Item = VarId>) {
        let names: Vec<_> = variables.map(|variable| self.scope.bind_variable(variable)).collect();
        self.write_statement(&format!("in({}, ({}));", self.channels[&target], format_typed_list(&names)));
    }

    /// Writes `process` in parallel with the rest of the run, which is replicated if `replication` is `!`.
    fn write_parallel(&mut self, process: &str, replication: &str, tasks: &mut Vec<Task>) {
        self.write_statement(&format!("({process}) | {replication}("));
        self.depth += 1;
        tasks.push(Task::Close);
    }

    /// A row that does not match is lost from a channel. That takes nothing from the attacker, who can pick another row.
    fn write_lookup(&mut self, row: &RowPattern, is_removal: bool, tasks: &mut Vec<Task>) {
        let (table, uses) = (&self.scope.symbols.tables[row.table], self.scope.symbols.table_uses[row.table]);
        let mut value = None;
        if uses.has_removal && !is_removal {
            let name = self.scope.bind(None, "row");
            self.write_statement(&format!("in({table}, {name}: bitstring);"));
            self.write_parallel(&format!("out({table}, {name})"), "", tasks);
            value = Some(name);
        }
        let (patterns, checks) = self.scope.translate_outer_patterns(&row.fields);
        match value {
            Some(value) => self.scope.bindings.push(Binding { pattern: format!("({patterns})"), value }),
            None if is_removal => self.write_statement(&format!("in({table}, ({patterns}));")),
            None => self.write_statement(&format!("get {table}({patterns}) in")),
        }
        self.scope.finish_pattern(checks);
    }

    /// The `else` needs every check of the pattern within the `get`, which can have no `let`.
    fn translate_row_test(&mut self, row: &RowPattern) -> String {
        self.scope.is_inline = true;
        let (patterns, checks) = self.scope.translate_outer_patterns(&row.fields);
        let tests = self.scope.translate_checks(checks);
        self.scope.is_inline = false;
        let condition = if tests.is_empty() { String::new() } else { format!(" suchthat {}", tests.join(" && ")) };
        format!("get {}({patterns}){condition} in", self.scope.symbols.tables[row.table])
    }

    /// An `else` belongs to one `let`, so a value or a pattern that needs several nests them in one term.
    fn translate_test(&mut self, value: TermId, pattern: TermId) -> String {
        let checkpoint = self.scope.checkpoint();
        let value = self.scope.translate_term(value);
        self.scope.match_pattern(value, pattern);
        let bindings = std::mem::take(&mut self.scope.bindings);
        if let [only] = &bindings[..] {
            return only.format();
        }
        let names = self.scope.list_names_since(checkpoint);
        let chain: Vec<_> = bindings.iter().map(Binding::format).collect();
        format!("let ({}) = ({} ({})) in", format_typed_list(&names), chain.join(" "), names.join(", "))
    }

    /// Without `precise`, ProVerif's abstraction would let one run take several arms.
    fn write_choice(&mut self, arms: &[StepId], tasks: &mut Vec<Task>) {
        let choice = self.scope.bind(None, "arm");
        self.write_line(&format!("in(net, {choice}: nat) [precise];"));
        tasks.push(Task::Close);
        for (index, &arm) in arms.iter().enumerate().rev() {
            let line = match index {
                0 => format!("if {choice} = 0 then ("),
                _ => format!(") else if {choice} = {index} then ("),
            };
            tasks.extend([
                Task::Step(arm),
                Task::Arm { line, rollback_to: (index > 0).then(|| self.scope.checkpoint()) },
            ]);
        }
    }

    fn write_step(&mut self, step: StepId, tasks: &mut Vec<Task>) {
        match &self.protocol.steps[step].action {
            Action::Atomic { .. } | Action::Commit | Action::Write { .. } => unreachable!("the export refuses it"),
            Action::Assume(condition) => {
                let condition = self.scope.translate_condition(condition);
                self.write_statement(&format!("if {condition} then"));
            }
            Action::Assert { condition, goal, .. } => {
                let condition = self.scope.translate_condition(condition);
                self.write_goal_event(*goal, Some(condition));
            }
            Action::Join { variables, .. } => self.write_entry(step, variables.iter().map(|entry| entry.0)),
            Action::Loop { variables } => {
                self.add_channel(step, "loop");
                let output = self.translate_jump(step, variables);
                self.write_parallel(&output, "!", tasks);
                self.write_entry(step, variables.iter().map(|entry| entry.0));
            }
            Action::Insert { table, fields } => {
                fields.iter().for_each(|&field| self.evaluate_term(field));
                let (name, fields) =
                    (&self.scope.symbols.tables[*table], self.scope.translate_terms(fields).join(", "));
                match self.scope.symbols.table_uses[*table].has_removal {
                    true => self.write_parallel(&format!("out({name}, ({fields}))"), "", tasks),
                    false => self.write_statement(&format!("insert {name}({fields});")),
                }
            }
            Action::Lookup { row, is_removal } => self.write_lookup(row, *is_removal, tasks),
            Action::Evaluate { term } => self.evaluate_term(*term),
            Action::Reveal { label, value } => {
                let lines = self.translate_reveal(label, *value);
                if self.protocol.iter_successors(step).next().is_some() || self.edges.contains_key(&step) {
                    self.write_parallel(lines.join(" ").trim_end_matches(';'), "", tasks);
                } else {
                    lines.iter().for_each(|line| self.write_statement(line));
                }
            }
            Action::Start => self.write_start(),
            Action::New { name, .. } => {
                let name = self.scope.bind_variable(*name);
                self.write_line(&format!("new {name}: bitstring;"));
            }
            Action::Output { message, .. } => {
                // ProVerif's abstraction continues after an `out` that fails, but not after a `let`.
                self.evaluate_term(*message);
                let message = self.scope.translate_term(*message);
                self.write_statement(&format!("out(net, {message});"));
            }
            Action::Input { pattern, .. } => {
                let (pattern, rest) = self.scope.translate_outer_patterns(&[*pattern]);
                self.write_statement(&format!("in(net, {pattern});"));
                self.scope.finish_pattern(rest);
            }
            Action::Match { value, pattern, .. } => {
                let value = self.scope.translate_term(*value);
                self.scope.match_pattern(value, *pattern);
            }
            Action::Begin { label, is_repeatable } => {
                let events = &self.events.begins[label.signature];
                // In this order no execution has the `begun` event without its begin.
                for name in [if *is_repeatable { &events.repeatable } else { &events.injective }, &events.begun]
                    .into_iter()
                    .flatten()
                {
                    let event = self.translate_event(name, &label.values);
                    self.write_statement(&event);
                }
            }
            Action::End { goal, .. } | Action::Secret { goal, .. } => self.write_goal_event(*goal, None),
            Action::Establish { .. }
            | Action::Mismatch { .. }
            | Action::NoRow(_)
            | Action::Continue { .. }
            | Action::Choice
            | Action::Stop
            | Action::Claim(_) => {}
        }
    }

    /// Stops the run if `term` fails.
    fn evaluate_term(&mut self, term: TermId) {
        let symbols = self.scope.symbols;
        if self.protocol.terms.has_destructor(term) {
            self.scope.abbreviate(term, symbols.source_names.get_name(self.protocol, term, "value"));
        }
    }

    /// Returns the statements with which the attacker takes `value`.
    fn translate_reveal(&mut self, label: &Label, value: TermId) -> Vec<String> {
        let reveals = &self.events.reveals;
        self.evaluate_term(value);
        let mut lines = vec![format!("in(net, {}: bitstring);", self.scope.bind(None, "request"))];
        lines
            .extend(reveals.label_events[label.signature].iter().map(|name| self.translate_event(name, &label.values)));
        if let Some(name) = &reveals.taken_event {
            lines.extend(
                list_taken_parts(self.protocol, value).into_iter().map(|part| self.translate_event(name, &[part])),
            );
        }
        lines.push(format!("out(net, {});", self.scope.translate_term(value)));
        lines
    }

    fn translate_event(&mut self, name: &str, values: &[TermId]) -> String {
        format!("event {};", format_call(name, &self.scope.translate_terms(values)))
    }

    fn write_start(&mut self) {
        let (protocol, role) = (self.protocol, self.role);
        let names: Vec<_> =
            role.parameters.iter().map(|parameter| self.scope.bind_variable(parameter.variable)).collect();
        if !names.is_empty() {
            self.write_line(&format!("in(net, ({}));", format_typed_list(&names)));
        }
        for (parameter, value) in role.parameters.iter().zip(names) {
            let variable = &protocol.variables[parameter.variable];
            let is_honest =
                parameter.is_server || (variable.term == role.actor && protocol.attacker != Attacker::Thief);
            let pattern = if is_honest { "host(=honest, _)" } else { "host(_, _)" }.into();
            if parameter.is_public {
                let constants = self.scope.translate_terms(&protocol.public_constants);
                let tests: Vec<_> = constants.iter().map(|constant| format!("{value} = {constant}")).collect();
                let value = format!("(if {} then host(honest, honest) else {value})", tests.join(" || "));
                self.scope.bindings.push(Binding { pattern, value });
            } else if variable.is_host {
                self.scope.bindings.push(Binding { pattern, value });
            }
        }
    }

    fn write_goal_event(&mut self, goal: GoalId, condition: Option<String>) {
        let (event, index_in_group) = self.events.get_goal_event(goal);
        let (values, honesty_assumptions) = goals::get_goal_arguments(self.protocol, goal);
        let mut fields = self.scope.translate_terms(&[values, &honesty_assumptions].concat());
        // The event may be shared with an `end` that has more honesty assumptions, or more terms in its formula.
        let excuse_start = values.len() + event.assumptions.len();
        fields.resize(excuse_start, "host(honest, honest)".into());
        fields.extend(self.scope.translate_terms(&list_excuse_terms(&self.protocol.goals[goal])));
        fields.resize(excuse_start + event.excuse_arity, "honest".into());
        fields.extend(event.has_selector.then(|| index_in_group.to_string()));
        fields.extend(condition);
        self.write_statement(&format!("event {};", format_call(event.name.as_deref().unwrap_or_default(), &fields)));
    }

    fn write_statement(&mut self, line: &str) {
        self.write_bindings();
        self.write_line(line);
    }

    fn write_bindings(&mut self) {
        std::mem::take(&mut self.scope.bindings).iter().for_each(|binding| self.write_line(&binding.format()));
    }

    fn write_line(&mut self, line: &str) {
        self.text.extend(["\n", &"  ".repeat(self.depth.min(MAX_INDENT)), line]);
    }
}
