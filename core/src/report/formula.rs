//! Prints the formula that excuses a goal, in the syntax of the language.

use rustc_hash::FxHashMap;

use super::terms::join_label;
use crate::model::{Abbreviation, Excuse, Goal, LabelPattern, Protocol, Subject};
use crate::terms::{Op, TermId};

pub(crate) struct FormulaPrinter<'p> {
    protocol: &'p Protocol,
    /// The `let`s and key parameters that stand for each term, since the labels of the model have them expanded.
    abbreviations: FxHashMap<TermId, Vec<&'p Abbreviation>>,
    has_reveal: bool,
}

impl<'p> FormulaPrinter<'p> {
    pub fn new(protocol: &'p Protocol) -> Self {
        let mut abbreviations: FxHashMap<_, Vec<_>> = FxHashMap::default();
        if protocol.goals.iter().any(|goal| goal.excuse.is_some()) {
            for abbreviation in protocol.roles.iter().flat_map(|role| &role.abbreviations) {
                if abbreviation.arguments.is_empty() {
                    abbreviations.entry(abbreviation.term).or_default().push(abbreviation);
                }
            }
        }
        Self { protocol, abbreviations, has_reveal: protocol.has_reveals() }
    }

    /// The whole formula of `goal`, with its holders or speaker as the first disjunct, or `None` if it is empty.
    /// An example is `compromised(a, b) or (revealed (identity a) and revealed (ephemeral gx))`.
    pub fn print_formula(&self, goal: &Goal) -> Option<String> {
        let hosts = (!goal.excused_by.is_empty()).then(|| ["compromised(", &goal.excused_by.join(", "), ")"].concat());
        let Some(excuse) = &goal.excuse else { return hosts };
        let text = self.print_excuse(goal, excuse);
        Some(match (hosts, excuse) {
            (Some(hosts), Excuse::And(_)) => format!("{hosts} or ({text})"),
            (Some(hosts), _) => format!("{hosts} or {text}"),
            (None, _) => text,
        })
    }

    /// Whether `goal` is excused by a reveal of its own value, and the file has a `reveal`.
    pub fn has_own_value_excuse(&self, goal: &Goal) -> bool {
        self.has_reveal && goal.is_excused_by_own_reveal
    }

    /// Every operand that is no atom has parentheses, so a reader need not know the precedence.
    fn print_excuse(&self, goal: &Goal, excuse: &Excuse) -> String {
        let print_operand = |operand: &Excuse| match operand {
            Excuse::And(_) | Excuse::Or(_) => format!("({})", self.print_excuse(goal, operand)),
            _ => self.print_excuse(goal, operand),
        };
        match excuse {
            Excuse::Compromised(hosts) => {
                let hosts: Vec<_> = hosts.iter().map(|&host| self.print_value(goal, host)).collect();
                format!("compromised({})", hosts.join(", "))
            }
            Excuse::Revealed { label, is_earlier: true } => {
                format!("earlier revealed {}", self.print_label(goal, label))
            }
            Excuse::Revealed { label, is_earlier: false } => format!("revealed {}", self.print_label(goal, label)),
            Excuse::NotBegun(label) => format!("not begun {}", self.print_label(goal, label)),
            Excuse::And(operands) => Vec::from_iter(operands.iter().map(print_operand)).join(" and "),
            Excuse::Or(operands) => Vec::from_iter(operands.iter().map(print_operand)).join(" or "),
        }
    }

    fn print_label(&self, goal: &Goal, label: &LabelPattern) -> String {
        let print_pattern = |value: &Option<TermId>| value.map_or_else(|| "_".into(), |it| self.print_value(goal, it));
        join_label(&self.protocol.event_signatures[label.signature].words, label.values.iter().map(print_pattern))
    }

    /// A name that `value` has at `goal`.
    fn print_value(&self, goal: &Goal, value: TermId) -> String {
        let is_variable = matches!(self.protocol.terms.get_op(value), Op::Variable(..) | Op::Fresh(..));
        let is_in_scope = |abbreviation: &&&Abbreviation| matches!(goal.subject, Subject::Step(step) if self.protocol.is_ancestor(abbreviation.after, step));
        match self.abbreviations.get(&value).filter(|_| !is_variable).into_iter().flatten().find(is_in_scope) {
            Some(abbreviation) => abbreviation.name.clone(),
            None => self.protocol.print_term(value),
        }
    }
}
