//! Translates goals to secrecy and correspondence queries.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::clauses::{Clause, list_clauses};
use super::events::{Events, GoalEvent, QueryGroup};
use super::symbols::Symbols;
use super::syntax::format_comment;
use crate::export::goals::{self, list_excuse_terms};
use crate::export::names::{NameTable, format_call};
use crate::model::{Action, Attacker, Excuse, GlobalId, GoalId, LabelPattern, Protocol, Subject};
use crate::terms::TermId;

/// The type of each variable of the `query` declaration.
type Variables = BTreeMap<String, &'static str>;

/// The variable that stands for each term of a goal's formula.
type ExcuseVariables = FxHashMap<TermId, String>;

/// ProVerif saturates the clauses once for each `query` declaration, so all the queries share one.
pub fn declare_queries(protocol: &Protocol, symbols: &Symbols, events: &Events) -> String {
    let has_key_reveal_phase = goals::has_key_reveal_phase(protocol);
    let (mut variables, mut parts) = (Variables::new(), vec![]);
    for (group, event) in &events.groups {
        let phase = match has_key_reveal_phase {
            true => format!(" phase {}", u8::from(goals::is_forward_secrecy(protocol, group.goals[0]))),
            false => String::new(),
        };
        let format_query = |cases: Vec<Case>| {
            let names = NameTable::nested_in(&symbols.names);
            let variables = &mut variables;
            let mut writer =
                QueryWriter { protocol, symbols, events, phase: &phase, names, variables, goal_time: None };
            match protocol.goals[group.goals[0]].subject {
                Subject::Eventually(_) => unreachable!("the export refuses it"),
                Subject::Global(global) => writer.format_key_query(group.goals[0], global),
                Subject::Step(_) => writer.format_event_query(group, event, &cases),
            }
        };
        let queries: Vec<_> = list_queries(protocol, group).into_iter().map(format_query).collect();
        let comments = list_comments(protocol, group).into_iter().map(|text| format!("  {}\n", format_comment(&text)));
        parts.push(format!("{}  {}", comments.collect::<String>(), queries.join(";\n  ")));
    }
    let declare_variables = |ty: &str| {
        let names: Vec<_> = variables.iter().filter(|entry| *entry.1 == ty).map(|entry| entry.0.as_str()).collect();
        (!names.is_empty()).then(|| format!(" {}: {ty}", names.join(", ")))
    };
    let declarations: Vec<_> = ["bitstring", "nat", "time"].into_iter().filter_map(declare_variables).collect();
    match (parts.is_empty(), declarations.is_empty()) {
        (true, _) => String::new(),
        (_, true) => format!("query\n{}.", parts.join(";\n")),
        _ => format!("query{};\n{}.", declarations.join(","), parts.join(";\n")),
    }
}

/// The file, line and text of each goal of `group`, and how its queries are inexact.
fn list_comments(protocol: &Protocol, group: &QueryGroup) -> Vec<String> {
    let mut comments: Vec<_> = group.goals.iter().map(|&goal| goals::describe_goal(protocol, goal)).collect();
    if !group.is_exact {
        comments.push(
            "Inexact: `not begun` splits injectivity over several queries. Only a false query is conclusive.".into(),
        );
    }
    comments
}

/// What one query asks of one goal.
struct Case {
    /// The goal's index in its group.
    index: usize,
    /// `None` if only other queries concern the goal.
    clause: Option<Clause>,
}

/// Returns the cases of each query of `group`. A query with `not begun` has one.
fn list_queries(protocol: &Protocol, group: &QueryGroup) -> Vec<Vec<Case>> {
    let (mut shared, mut queries) = (vec![], vec![]);
    for (index, &goal) in group.goals.iter().enumerate() {
        let (positive, negated): (Vec<_>, Vec<_>) =
            list_clauses(&protocol.goals[goal]).into_iter().partition(|clause| clause.begun.is_empty());
        let conjuncts: Vec<_> = positive.into_iter().map(|clause| clause.excuse).collect();
        let clause = (!conjuncts.is_empty()).then(|| Clause { begun: vec![], excuse: Excuse::And(conjuncts) });
        shared.push(Case { index, clause });
        queries.extend(negated.into_iter().map(|clause| vec![Case { index, clause: Some(clause) }]));
    }
    queries.extend(shared.iter().any(|case| case.clause.is_some()).then_some(shared));
    queries
}

/// Writes one query.
struct QueryWriter<'a> {
    protocol: &'a Protocol,
    symbols: &'a Symbols,
    events: &'a Events,
    /// The suffix of an `attacker` fact.
    phase: &'a str,
    names: NameTable<'a>,
    variables: &'a mut Variables,
    /// The temporal variable of the goal's event, once something refers to it.
    goal_time: Option<String>,
}

impl QueryWriter<'_> {
    fn add_variable(&mut self, preferred_name: &str, ty: &'static str) -> String {
        // Another query may have declared the name with another type.
        loop {
            let name = self.names.reserve(preferred_name);
            if *self.variables.entry(name.clone()).or_insert(ty) == ty {
                return name;
            }
        }
    }

    fn add_term_variable(&mut self, term: TermId) -> String {
        self.add_variable(self.symbols.source_names.get_name(self.protocol, term, "value"), "bitstring")
    }

    fn require_goal_time(&mut self) -> String {
        let time = self.goal_time.take().unwrap_or_else(|| self.add_variable("goalTime", "time"));
        self.goal_time.insert(time).clone()
    }

    fn format_key_query(&mut self, goal: GoalId, id: GlobalId) -> String {
        let (protocol, global) = (self.protocol, &self.protocol.globals[id]);
        let mut arguments: Vec<_> =
            global.parameters.iter().map(|&it| self.add_variable(&protocol.variables[it].name, "bitstring")).collect();
        let mut excuses = vec![];
        for &index in &global.owners {
            if !self.symbols.has_untyped_owner[id] {
                arguments[index] = format!("host(honest, {})", arguments[index]);
            } else if protocol.attacker != Attacker::Outsider {
                excuses.push(format!(
                    "{} = host(compromised, {})",
                    arguments[index],
                    self.add_variable("id", "bitstring")
                ));
            }
        }
        let key = format_call(&self.symbols.globals[id], &arguments);
        excuses.extend(self.format_own_value_excuse(goal, &key));
        format_implication(format!("attacker({key}){}", self.phase), &excuses)
    }

    fn format_own_value_excuse(&mut self, goal: GoalId, value: &str) -> Vec<String> {
        match self.protocol.goals[goal].is_excused_by_own_reveal {
            true => self.events.reveals.format_own_value_excuse(value, |name| self.add_variable(name, "bitstring")),
            false => vec![],
        }
    }

    fn format_event_query(&mut self, group: &QueryGroup, event: &GoalEvent, cases: &[Case]) -> String {
        let (protocol, goal) = (self.protocol, group.goals[cases[0].index]);
        let terms = goals::get_goal_arguments(protocol, goal).0;
        let values: Vec<_> = terms.iter().map(|&term| self.add_term_variable(term)).collect();
        let (mut fields, mut excuses) = (values.clone(), vec![]);
        for (index, &is_host) in event.assumptions.iter().enumerate() {
            let identity = self.add_variable(&format!("id{}", index + 1), "bitstring");
            if is_host {
                fields.push(format!("host(honest, {identity})"));
            } else {
                let assumption = self.add_variable("excuse", "bitstring");
                excuses.push(format!("{assumption} = host(compromised, {identity})"));
                fields.push(assumption);
            }
        }
        let terms = list_excuse_terms(&protocol.goals[goal]);
        let mut arguments: Vec<_> = terms.into_iter().map(|term| self.add_term_variable(term)).collect();
        arguments.resize_with(event.excuse_arity, || self.add_variable("value", "bitstring"));
        fields.extend(arguments.iter().cloned());
        let selector = (cases.len() > 1 && event.has_selector).then(|| self.add_variable("goalIndex", "nat"));
        fields.extend(event.has_selector.then(|| selector.clone().unwrap_or_else(|| cases[0].index.to_string())));

        fields.extend(event.is_assertion.then(|| "false".into()));

        let end_label = match goals::get_goal_action(protocol, goal) {
            Some(Action::End { label, .. }) => Some(label),
            _ => None,
        };
        let is_end = end_label.is_some() || event.is_assertion;
        // A conclusion's events precede the last premise, which for an `end` must not be a later `begun`.
        let is_timed = is_end && cases[0].clause.as_ref().is_some_and(|clause| !clause.begun.is_empty());
        let mut premises = vec![];
        for case in cases {
            let terms = list_excuse_terms(&protocol.goals[group.goals[case.index]]);
            let variables: ExcuseVariables = terms.into_iter().zip(arguments.iter().cloned()).collect();
            let guard = selector.as_ref().map(|selector| format!("{selector} = {}", case.index));
            let Some(clause) = &case.clause else {
                excuses.extend(guard);
                continue;
            };
            for label in &clause.begun {
                let begun =
                    self.format_label_event(self.events.begins[label.signature].begun.as_deref(), label, &variables);
                if is_timed {
                    let time = self.add_variable("beginTime", "time");
                    excuses.push(format!("{} < {time}", self.require_goal_time()));
                    premises.push(format!("{begun}@{time}"));
                } else {
                    premises.push(begun);
                }
            }
            let formula = self.format_excuse(&clause.excuse, &variables, is_end, is_timed);
            excuses.extend(formula.map(|formula| join_operands(guard.into_iter().chain([formula]).collect(), " && ")));
        }

        let (mut kind, mut conclusions) = ("event", vec![]);
        if let Some(label) = end_label {
            let begins = &self.events.begins[label.signature];
            kind = if begins.injective.is_some() { "inj-event" } else { "event" };
            for (kind, name) in [("inj-event", &begins.injective), ("event", &begins.repeatable)] {
                let fact = name.as_ref().map(|name| format!("{kind}({})", format_call(name, &values)));
                conclusions.extend(fact.map(|fact| self.format_fact(fact, is_timed)));
            }
        } else if !event.is_assertion {
            premises.insert(0, format!("attacker({}){}", values[0], self.phase));
            conclusions = self.format_own_value_excuse(goal, &values[0]);
        }
        let time = self.goal_time.as_ref().map(|time| format!("@{time}")).unwrap_or_default();
        premises
            .insert(0, format!("{kind}({}){time}", format_call(event.name.as_deref().unwrap_or_default(), &fields)));
        format_implication(premises.join(" && "), &[conclusions, excuses].concat())
    }

    /// Returns `None` for a formula that is false. If `is_timed`, every reveal is compared with the time of the goal.
    fn format_excuse(
        &mut self,
        excuse: &Excuse,
        variables: &ExcuseVariables,
        is_end: bool,
        is_timed: bool,
    ) -> Option<String> {
        let mut format_operand = |operand| self.format_excuse(operand, variables, is_end, is_timed);
        let disjuncts: Vec<_> = match excuse {
            Excuse::And(operands) => {
                return Some(join_operands(operands.iter().map(format_operand).collect::<Option<_>>()?, " && "));
            }
            Excuse::Or(operands) => operands.iter().filter_map(&mut format_operand).collect(),
            Excuse::Compromised(hosts) => {
                let protocol = self.protocol;
                let hosts = hosts.iter().filter(|&&host| goals::is_compromisable(protocol, host));
                let format_test =
                    |host| format!("{} = host(compromised, {})", variables[host], self.add_variable("id", "bitstring"));
                hosts.map(format_test).collect()
            }
            Excuse::Revealed { label, is_earlier } => {
                let name = self.events.reveals.label_events[label.signature].as_deref();
                let fact = self.format_label_event(name, label, variables);
                vec![self.format_fact(fact, is_timed || (*is_earlier && !is_end))]
            }
            Excuse::NotBegun(_) => unreachable!("a clause has `not begun` only in `begun`"),
        };
        (!disjuncts.is_empty()).then(|| join_operands(disjuncts, " || "))
    }

    /// Each `_` of `label` becomes a new variable.
    fn format_label_event(&mut self, name: Option<&str>, label: &LabelPattern, variables: &ExcuseVariables) -> String {
        let format_value = |value: &Option<TermId>| match value {
            Some(term) => variables[term].clone(),
            None => self.add_variable("any", "bitstring"),
        };
        let values: Vec<_> = label.values.iter().map(format_value).collect();
        format!("event({})", format_call(name.unwrap_or_default(), &values))
    }

    fn format_fact(&mut self, fact: String, is_before_goal: bool) -> String {
        if !is_before_goal {
            return fact;
        }
        let time = self.add_variable("eventTime", "time");
        format!("({fact}@{time} && {time} < {})", self.require_goal_time())
    }
}

fn join_operands(operands: Vec<String>, operator: &str) -> String {
    if operands.len() > 1 { format!("({})", operands.join(operator)) } else { operands.concat() }
}

/// With no disjunct, the query says that `premise` is impossible.
fn format_implication(premise: String, disjuncts: &[String]) -> String {
    if disjuncts.is_empty() { premise } else { format!("{premise}\n    ==> {}", disjuncts.join(" || ")) }
}
