//! Groups goals, and names the events that their queries refer to.

use oxc_index::{IndexVec, index_vec};

use super::clauses::list_clauses;
use super::reveals::Reveals;
use super::symbols::Symbols;
use crate::export::goals::{
    find_begin_kinds, find_negated_signatures, get_goal_action, get_goal_arguments, list_excuse_terms,
};
use crate::export::names::format_call;
use crate::model::{Action, EventSignatureId, GoalId, Protocol};

/// Goals that share consecutive queries of the model. If one of those is false, then so is one of the goals.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueryGroup {
    pub goals: Vec<GoalId>,
    pub query_count: usize,
    /// Whether the queries together imply the goals. They do not if they divide the `end`s of an injective agreement.
    pub is_exact: bool,
}

pub struct Events {
    pub begins: IndexVec<EventSignatureId, BeginEvents>,
    pub reveals: Reveals,
    pub groups: Vec<(QueryGroup, GoalEvent)>,
    /// For each goal, the index of its group and its index in that group.
    goal_indices: IndexVec<GoalId, (usize, usize)>,
}

/// Each exists only where the file needs it.
pub struct BeginEvents {
    pub injective: Option<String>,
    pub repeatable: Option<String>,
    /// Follows a begin of either kind, for `not begun`.
    pub begun: Option<String>,
}

/// Its arguments are the label's values or the secret, the terms assumed honest, the terms of the formula, and the selector.
pub struct GoalEvent {
    /// A long-term secret has no event.
    pub name: Option<String>,
    /// For each term that is assumed honest, whether it is statically a host.
    pub assumptions: Vec<bool>,
    /// The most terms in the formula of one goal.
    pub excuse_arity: usize,
    /// Whether the last argument is the goal's index in its group, which selects its formula.
    pub has_selector: bool,
    /// Whether the last argument is the value of the condition of an `assert`.
    pub is_assertion: bool,
}

/// Injective agreement counts all `end`s with the same label words together, so they form one group.
pub fn group_goals(protocol: &Protocol) -> Vec<QueryGroup> {
    let begin_kinds = find_begin_kinds(protocol);
    let mut shared: IndexVec<EventSignatureId, Option<usize>> = index_vec![None; protocol.event_signatures.len()];
    let mut groups: Vec<(Vec<GoalId>, bool)> = vec![];
    for goal in protocol.goals.indices() {
        let shared_index = match get_goal_action(protocol, goal) {
            Some(Action::End { label, .. }) if begin_kinds[label.signature][0] => {
                Some(*shared[label.signature].get_or_insert(groups.len()))
            }
            _ => None,
        };
        match shared_index.and_then(|index| groups.get_mut(index)) {
            Some((goals, _)) => goals.push(goal),
            None => groups.push((vec![goal], shared_index.is_some())),
        }
    }
    groups.into_iter().map(|(goals, is_injective)| QueryGroup::new(protocol, goals, is_injective)).collect()
}

impl QueryGroup {
    /// A clause with `not begun` is a query of its own, and all the others share one.
    fn new(protocol: &Protocol, goals: Vec<GoalId>, is_injective: bool) -> Self {
        let clauses = goals.iter().flat_map(|&goal| list_clauses(&protocol.goals[goal]));
        let (shared, separate): (Vec<_>, Vec<_>) = clauses.partition(|clause| clause.begun.is_empty());
        let query_count = shared.len().min(1) + separate.len();
        Self { goals, query_count, is_exact: !is_injective || query_count == 1 }
    }
}

impl Events {
    pub fn new(protocol: &Protocol, symbols: &mut Symbols) -> Self {
        let is_negated = find_negated_signatures(protocol);
        let reserve_begin_events = |(signature, [injective, repeatable]): (EventSignatureId, [bool; 2])| {
            let mut reserve = |prefix: &str| symbols.names.reserve_event(prefix, &protocol.event_signatures[signature]);
            BeginEvents {
                injective: injective.then(|| reserve("begin")),
                repeatable: repeatable.then(|| reserve("beginMany")),
                begun: is_negated[signature].then(|| reserve("begun")),
            }
        };
        let begins = find_begin_kinds(protocol).into_iter_enumerated().map(reserve_begin_events).collect();
        let reveals = Reveals::new(protocol, &mut symbols.names);
        let mut goal_indices = index_vec![(0, 0); protocol.goals.len()];
        let mut groups = vec![];
        for group in group_goals(protocol) {
            group.goals.iter().enumerate().for_each(|(index, &goal)| goal_indices[goal] = (groups.len(), index));
            let event = GoalEvent::new(protocol, &group.goals, symbols);
            groups.push((group, event));
        }
        Self { begins, reveals, groups, goal_indices }
    }

    /// Returns the event of `goal`, and the goal's index in its group.
    pub fn get_goal_event(&self, goal: GoalId) -> (&GoalEvent, usize) {
        let (group_index, index_in_group) = self.goal_indices[goal];
        (&self.groups[group_index].1, index_in_group)
    }

    pub fn format_declarations(&self, protocol: &Protocol, symbols: &Symbols) -> String {
        let declare_event = |name: &str, arity: usize, last_type: Option<&str>| {
            let mut types = vec!["bitstring"; arity];
            types.extend(last_type);
            format!("event {}.", format_call(name, &types))
        };
        let mut lines = vec![];
        for (id, signature) in protocol.event_signatures.iter_enumerated() {
            let arity = signature.words.iter().filter(|word| word.is_none()).count();
            let BeginEvents { injective, repeatable, begun } = &self.begins[id];
            let names = [injective, repeatable, begun, &self.reveals.label_events[id]];
            lines.extend(names.into_iter().flatten().map(|name| declare_event(name, arity, None)));
        }
        for (group, event) in &self.groups {
            let value_count = get_goal_arguments(protocol, group.goals[0]).0.len();
            let arity = value_count + event.assumptions.len() + event.excuse_arity;
            let last_type = if event.is_assertion { Some("bool") } else { event.has_selector.then_some("nat") };
            lines.extend(event.name.iter().map(|name| declare_event(name, arity, last_type)));
        }
        lines.extend(self.reveals.taken_event.iter().map(|name| declare_event(name, 1, None)));
        lines.extend(self.reveals.declare_containment_predicate(symbols));
        lines.join("\n")
    }
}

impl GoalEvent {
    fn new(protocol: &Protocol, goals: &[GoalId], symbols: &mut Symbols) -> Self {
        let name = get_goal_action(protocol, goals[0]).map(|_| symbols.source_names.name_goal(protocol, goals[0]));
        let mut assumptions = vec![];
        for &goal in goals {
            for (index, term) in get_goal_arguments(protocol, goal).1.into_iter().enumerate() {
                assumptions.resize(assumptions.len().max(index + 1), true);
                assumptions[index] &= protocol.is_host(protocol.terms.get_op(term));
            }
        }
        let is_assertion = matches!(get_goal_action(protocol, goals[0]), Some(Action::Assert { .. }));
        let goals = || goals.iter().map(|&goal| &protocol.goals[goal]);
        Self {
            name: name.map(|name| symbols.names.reserve(&name)),
            assumptions,
            is_assertion,
            excuse_arity: goals().map(|goal| list_excuse_terms(goal).len()).max().unwrap_or(0),
            has_selector: goals().len() > 1 && goals().any(|goal| goal.excuse.is_some()),
        }
    }
}
