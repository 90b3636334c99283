//! Translates each goal to a lemma.
//!
//! Injective agreement is stated as in the manual: an `end` needs an earlier `begin` that no earlier `end` has used. Each `begin`
//! has an identifier, and each `end` claims any identifier, so a lemma over all traces ranges over all pairings. The usual lemma,
//! that no two `end`s have equal labels, would be false wherever two `begin`s can.

use rustc_hash::FxHashMap;

use super::facts::{COMPROMISED, LEAKED, TAKEN};
use super::path::Context;
use super::restrictions::list_variables;
use super::signature::Symbol;
use super::syntax::format_comment;
use super::theory::Theory;
use crate::export::goals::{self, list_excuse_terms};
use crate::model::{Action, Excuse, GlobalId, GoalId, Label, LabelPattern, Subject};
use crate::terms::{Op, TermId};

struct LemmaWriter<'a> {
    context: &'a Context<'a>,
    theory: &'a mut Theory,
    /// The variable that stands for each term of the goal's formula.
    variables: FxHashMap<TermId, String>,
    /// Whether the formula concerns the whole trace, and not only what precedes the goal's statement.
    is_secrecy: bool,
}

pub fn format_lemma(context: &Context, theory: &mut Theory, goal: GoalId) -> String {
    let protocol = context.protocol;
    let is_secrecy = matches!(goals::get_goal_action(protocol, goal), None | Some(Action::Secret { .. }));
    let mut writer = LemmaWriter { context, theory, variables: FxHashMap::default(), is_secrecy };
    let (premise, mut conclusions) = match protocol.goals[goal].subject {
        Subject::Global(global) => writer.format_key_goal(goal, global),
        _ => writer.format_step_goal(goal),
    };
    if is_secrecy && theory.has_fact(LEAKED) && !goals::is_forward_secrecy(protocol, goal) {
        conclusions.push(format!("(Ex #j. {LEAKED}() @ #j)"));
    }
    let conclusion =
        if conclusions.is_empty() { " ==> F".into() } else { format!("\n    ==> {}", conclusions.join("\n      | ")) };
    let comment = format_comment(&goals::describe_goal(protocol, goal));
    format!("{comment}\nlemma {}:\n  \"{premise}{conclusion}\"", context.facts.lemmas[goal])
}

/// Returns `quantifier variables times. body`.
fn quantify(quantifier: &str, variables: &[String], times: &str, body: &str) -> String {
    format!("{quantifier} {}{times}. {body}", variables.iter().flat_map(|variable| [variable, " "]).collect::<String>())
}

impl LemmaWriter<'_> {
    /// Returns the quantified premise, and the disjuncts of the conclusion.
    fn format_key_goal(&mut self, goal: GoalId, id: GlobalId) -> (String, Vec<String>) {
        let (global, signature) = (&self.context.protocol.globals[id], self.context.signature);
        let get_name =
            |symbol| signature.find_function(symbol).map_or("", |function| &signature.functions[function].name);
        let variables = list_variables("x", global.parameters.len());
        let arguments = match (global.is_symmetric, get_name(Symbol::Operand)) {
            (true, operand) => format!("{operand}(x1) ++ {operand}(x2)"),
            (false, _) => variables.join(", "),
        };
        self.theory.requirements.builtins.extend(global.is_symmetric.then_some("multiset"));
        let key = format!("{}({arguments})", get_name(Symbol::Model(Op::Global(id), variables.len())));
        let mut excuses =
            self.format_compromises(global.owners.iter().map(|&index| variables[index].clone()).collect());
        excuses.extend(self.format_own_reveal(goal, &key));
        (quantify("All", &variables, "#k", &format!("K({key}) @ #k")), excuses)
    }

    fn format_step_goal(&mut self, goal: GoalId) -> (String, Vec<String>) {
        let (protocol, facts) = (self.context.protocol, self.context.facts);
        let ((values, hosts), terms) =
            (goals::get_goal_arguments(protocol, goal), list_excuse_terms(&protocol.goals[goal]));
        let (values, hosts, others) =
            (list_variables("x", values.len()), list_variables("h", hosts.len()), list_variables("y", terms.len()));
        let label = match goals::get_goal_action(protocol, goal) {
            Some(Action::End { label, .. }) => Some(label),
            _ => None,
        };
        let names = label.map(|label| &facts.events[label.signature]);
        let claimed_begin = Vec::from_iter(names.and_then(|names| names.claim.as_ref()).map(|_| "claimed".to_owned()));
        let arguments = [&claimed_begin[..], &values, &hosts, &others].concat();
        let action = self.theory.format_action(&facts.name_goal_action(goal), &arguments, "i");
        self.variables = terms.into_iter().zip(others).collect();
        let mut excuses = self.format_compromises(hosts);
        excuses.extend(protocol.goals[goal].excuse.as_ref().map(|excuse| self.format_excuse(excuse)));
        if self.is_secrecy {
            excuses.extend(self.format_own_reveal(goal, "x1"));
            return (quantify("All", &arguments, "#i #k", &format!("{action} & K(x1) @ #k")), excuses);
        }
        // An excused `end` uses no `begin`.
        if let Some(begin) = names.and_then(|names| names.begin.as_ref()).filter(|_| !excuses.is_empty()) {
            let begin = self.theory.format_action(begin, &[claimed_begin, values.clone()].concat(), "k");
            let body = format!("{action} & {begin}\n    ==> not {}", excuses.join(" & not "));
            self.theory.add_restriction(
                &format!("excused_{}", facts.lemmas[goal]),
                &quantify("All", &arguments, "#i #k", &body),
            );
        }
        let begins = label.map(|label| self.format_begins(label, &values)).unwrap_or_default();
        (quantify("All", &arguments, "#i", &action), [begins, excuses].concat())
    }

    fn format_begins(&mut self, label: &Label, values: &[String]) -> Vec<String> {
        let (names, mut disjuncts) = (&self.context.facts.events[label.signature], vec![]);
        if let (Some(begin), Some(claim)) = (&names.begin, &names.claim) {
            let arguments = [&["id".into()], values].concat();
            let [begin, claim] =
                [(begin, "j"), (claim, "k")].map(|(name, time)| self.theory.format_action(name, &arguments, time));
            disjuncts
                .push(format!("(Ex id #j. {begin} & #j < #i\n        & not (Ex #k. {claim} & #j < #k & #k < #i))"));
        }
        disjuncts.extend(names.repeatable_begin.iter().map(|name| self.format_event(name, values, &[], true)));
        disjuncts
    }

    /// Says that the action `name` occurs, for some values of `wildcards`.
    fn format_event(&mut self, name: &str, arguments: &[String], wildcards: &[String], is_before_goal: bool) -> String {
        let action = self.theory.format_action(name, arguments, "j") + if is_before_goal { " & #j < #i" } else { "" };
        format!("({})", quantify("Ex", wildcards, "#j", &action))
    }

    fn format_compromises(&mut self, mut hosts: Vec<String>) -> Vec<String> {
        hosts.retain(|_| self.context.facts.has_compromise);
        hosts.into_iter().map(|host| self.format_event(COMPROMISED, &[host], &[], false)).collect()
    }

    fn format_own_reveal(&mut self, goal: GoalId, value: &str) -> Option<String> {
        let is_excused =
            self.context.protocol.goals[goal].is_excused_by_own_reveal && self.context.facts.has_taken_parts;
        is_excused.then(|| self.format_event(TAKEN, &[value.into()], &[], false))
    }

    fn format_excuse(&mut self, excuse: &Excuse) -> String {
        let (events, is_timed) = (&self.context.facts.events, !self.is_secrecy);
        let (operands, operator): (Vec<_>, _) = match excuse {
            Excuse::And(operands) => (operands.iter().map(|it| self.format_excuse(it)).collect(), " & "),
            Excuse::Or(operands) => (operands.iter().map(|it| self.format_excuse(it)).collect(), " | "),
            Excuse::Compromised(hosts) => {
                (self.format_compromises(hosts.iter().map(|it| self.variables[it].clone()).collect()), " | ")
            }
            Excuse::Revealed { label, is_earlier } => {
                return self.format_label(&events[label.signature].revealed, label, is_timed || *is_earlier);
            }
            Excuse::NotBegun(label) => {
                return format!("(not {})", self.format_label(&events[label.signature].begun, label, is_timed));
            }
        };
        match operands.len() {
            0 => "F".into(),
            1 => operands.concat(),
            _ => format!("({})", operands.join(operator)),
        }
    }

    fn format_label(&mut self, name: &Option<String>, label: &LabelPattern, is_before_goal: bool) -> String {
        let mut wildcards = vec![];
        let format_value = |(index, value): (usize, &Option<TermId>)| match value {
            Some(term) => self.variables[term].clone(),
            None => wildcards.push_mut(format!("any{}", index + 1)).clone(),
        };
        let arguments: Vec<_> = label.values.iter().enumerate().map(format_value).collect();
        self.format_event(name.as_deref().unwrap_or_default(), &arguments, &wildcards, is_before_goal)
    }
}
