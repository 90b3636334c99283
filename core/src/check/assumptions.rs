//! What a file really asks: the values that each `end` compares, and the hosts that are assumed honest.

use crate::model::{Action, Attacker, Goal, Protocol, Role, Subject};
use crate::report::Compromise;
use crate::terms::{Op, TermId};

/// Returns the names in the label of an `end` that are values rather than words, or `None` for a secrecy goal.
pub fn list_compared_names(protocol: &Protocol, goal: &Goal) -> Option<Vec<String>> {
    let Subject::Step(step) = goal.subject else { return None };
    let Action::End { label, .. } = &protocol.steps[step].action else { return None };
    // `label.values` has each `let` expanded, so the names come from the goal's text, `end (name name ...)`.
    let names = goal.text.split_once('(')?.1.trim_end_matches(')').split(' ');
    let names = names.zip(&protocol.event_signatures[label.signature].words).filter(|(_, word)| word.is_none());
    Some(deduplicate(names.map(|(name, _)| name)))
}

/// Returns the host variables that `goal` assumes honest: those that excuse it, the `Server` parameters of its role,
/// and the role's own host unless the attacker is a thief. Against an outsider it is every host parameter.
pub fn list_honest_variables(protocol: &Protocol, goal: &Goal) -> Vec<String> {
    let Subject::Step(step) = goal.subject else { return goal.excused_by.clone() };
    let role = &protocol.roles[protocol.steps[step].role];
    let parameters = role.parameters.iter().filter_map(|parameter| {
        let variable = &protocol.variables[parameter.variable];
        let is_honest = match protocol.attacker {
            Attacker::Outsider => variable.is_host,
            Attacker::Insider => parameter.is_server || variable.term == role.actor,
            Attacker::Thief => parameter.is_server,
        };
        is_honest.then_some(variable.name.as_str())
    });
    deduplicate(goal.excused_by.iter().map(String::as_str).chain(parameters))
}

/// Returns the constant hosts, which no attacker can compromise.
pub fn list_constant_hosts(protocol: &Protocol) -> Vec<String> {
    let hosts = protocol.globals.iter_enumerated().filter(|&(id, _)| protocol.is_host(Op::Global(id)));
    hosts.map(|(_, host)| host.name.clone()).collect()
}

pub fn classify_compromise(protocol: &Protocol) -> Compromise {
    let has_owned_key = protocol.globals.iter().any(|global| global.ty.is_secret() && !global.owners.is_empty());
    let is_compromisable = |role: &Role, host: TermId| {
        role.parameters.iter().any(|it| !it.is_server && protocol.variables[it.variable].term == host)
    };
    match protocol.attacker {
        Attacker::Outsider => Compromise::Excluded,
        _ if !has_owned_key => Compromise::RevealsNoKey,
        Attacker::Thief if !protocol.roles.iter().any(|role| is_compromisable(role, role.actor)) => {
            Compromise::NeverOfActor
        }
        Attacker::Insider | Attacker::Thief => Compromise::RevealsKeys,
    }
}

/// Keeps the first occurrence of each name.
fn deduplicate<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = rustc_hash::FxHashSet::default();
    names.filter(|name| seen.insert(*name)).map(str::to_owned).collect()
}
