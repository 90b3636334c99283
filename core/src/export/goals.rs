//! What both exports need to know of goals, their formulas and the reveals that excuse them.

use oxc_index::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use crate::model::{Action, Attacker, EventSignatureId, Excuse, Goal, GoalId, Protocol, Subject};
use crate::terms::{Op, TermId};

/// The file, line and text of `goal`, for a comment.
pub fn describe_goal(protocol: &Protocol, goal: GoalId) -> String {
    let goal = &protocol.goals[goal];
    let file = if goal.span.file == 0 { "" } else { &format!("{}, ", protocol.sources[goal.span.file].name) };
    format!("{file}line {}: {}", protocol.get_line(goal.span), goal.text)
}

/// For each event signature, whether it has a `begin` and whether it has a `begin!`.
pub fn find_begin_kinds(protocol: &Protocol) -> IndexVec<EventSignatureId, [bool; 2]> {
    let mut begin_kinds = index_vec![[false; 2]; protocol.event_signatures.len()];
    for step in &protocol.steps {
        if let Action::Begin { label, is_repeatable } = &step.action {
            begin_kinds[label.signature][usize::from(*is_repeatable)] = true;
        }
    }
    begin_kinds
}

pub fn get_goal_action(protocol: &Protocol, goal: GoalId) -> Option<&Action> {
    match protocol.goals[goal].subject {
        Subject::Eventually(_) => unreachable!("the export refuses it"),
        Subject::Step(step) => Some(&protocol.steps[step].action),
        Subject::Global(_) => None,
    }
}

/// Returns the values of `goal`, and the terms that it assumes honest and that the attacker could compromise.
pub fn get_goal_arguments(protocol: &Protocol, goal: GoalId) -> (&[TermId], Vec<TermId>) {
    let (values, honesty_assumptions) = match get_goal_action(protocol, goal) {
        Some(Action::End { label, honesty_assumptions, .. }) => (&label.values[..], &honesty_assumptions[..]),
        Some(Action::Secret { value, honesty_assumptions, .. }) => {
            (std::slice::from_ref(value), &honesty_assumptions[..])
        }
        Some(Action::Assert { honesty_assumptions, .. }) => (&[][..], &honesty_assumptions[..]),
        _ => (&[][..], &[][..]),
    };
    (values, honesty_assumptions.iter().copied().filter(|&term| is_compromisable(protocol, term)).collect())
}

/// Whether the value of `term` can be a compromised host.
pub fn is_compromisable(protocol: &Protocol, term: TermId) -> bool {
    protocol.attacker != Attacker::Outsider
        && matches!(protocol.terms.get_op(term), Op::Variable(..) | Op::Destructor(_) | Op::Read(..) | Op::Xor)
}

pub fn is_forward_secrecy(protocol: &Protocol, goal: GoalId) -> bool {
    match protocol.goals[goal].subject {
        Subject::Eventually(_) => unreachable!("the export refuses it"),
        Subject::Step(step) => matches!(protocol.steps[step].action, Action::Secret { is_forward: true, .. }),
        Subject::Global(global) => protocol.globals[global].ty.is_forward_secret(),
    }
}

/// Returns true if a forward secrecy goal needs a second phase that reveals the long-term keys.
pub fn has_key_reveal_phase(protocol: &Protocol) -> bool {
    protocol.goals.indices().any(|goal| is_forward_secrecy(protocol, goal))
}

/// For each event signature, whether some formula has it in a `not begun`.
pub fn find_negated_signatures(protocol: &Protocol) -> IndexVec<EventSignatureId, bool> {
    let mut is_negated = index_vec![false; protocol.event_signatures.len()];
    protocol.goals.iter().flat_map(iter_negated_signatures).for_each(|signature| is_negated[signature] = true);
    is_negated
}

pub fn iter_negated_signatures(goal: &Goal) -> impl Iterator<Item = EventSignatureId> {
    goal.excuse.iter().flat_map(iter_atoms).filter_map(|atom| match atom {
        Excuse::NotBegun(label) => Some(label.signature),
        _ => None,
    })
}

/// From left to right.
pub fn iter_atoms(excuse: &Excuse) -> impl Iterator<Item = &Excuse> {
    let mut pending = vec![excuse];
    std::iter::from_fn(move || {
        loop {
            match pending.pop()? {
                Excuse::And(operands) | Excuse::Or(operands) => pending.extend(operands.iter().rev()),
                atom => return Some(atom),
            }
        }
    })
}

/// Lists each term that the formula of `goal` mentions, once.
pub fn list_excuse_terms(goal: &Goal) -> Vec<TermId> {
    let mut terms = vec![];
    for atom in goal.excuse.iter().flat_map(iter_atoms) {
        match atom {
            Excuse::Compromised(hosts) => terms.extend(hosts),
            Excuse::Revealed { label, .. } | Excuse::NotBegun(label) => terms.extend(label.values.iter().flatten()),
            Excuse::And(_) | Excuse::Or(_) => {}
        }
    }
    let mut seen = FxHashSet::default();
    terms.retain(|&term| seen.insert(term));
    terms
}

/// Lists what `value` holds through tuples and tags alone, without the terms that can neither be nor hold a fresh name or a
/// long-term secret.
pub fn list_taken_parts(protocol: &Protocol, value: TermId) -> Vec<TermId> {
    let (mut parts, mut pending, mut visited) = (vec![], vec![value], FxHashSet::default());
    while let Some(term) = pending.pop() {
        match protocol.terms.view(term) {
            _ if !visited.insert(term) => {}
            (Op::Pair | Op::Tag(_), fields) => pending.extend(fields.iter().rev()),
            (Op::Global(global), _) if protocol.globals[global].ty.is_secret() => parts.push(term),
            (op @ (Op::Fresh(..) | Op::Variable(..) | Op::Destructor(_) | Op::Read(..) | Op::Xor), _)
                if !protocol.is_host(op) =>
            {
                parts.push(term)
            }
            _ => {}
        }
    }
    parts
}

/// Lists the taken parts of every `reveal`, or nothing if no goal is excused by a reveal of its own value.
pub fn list_all_taken_parts(protocol: &Protocol) -> Vec<TermId> {
    let is_observed = protocol.goals.iter().any(|goal| goal.is_excused_by_own_reveal);
    let list_parts = |action: &Action| match *action {
        Action::Reveal { value, .. } if is_observed => list_taken_parts(protocol, value),
        _ => vec![],
    };
    protocol.steps.iter().flat_map(|step| list_parts(&step.action)).collect()
}

/// Whether the value of a taken `part` can be a tuple or a tagged message.
pub fn may_be_tuple(protocol: &Protocol, part: TermId) -> bool {
    !matches!(protocol.terms.get_op(part), Op::Fresh(..) | Op::Global(_))
}
