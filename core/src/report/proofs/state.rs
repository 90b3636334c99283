//! Words the constraints on integers and the rules about state in a symbolic case.

use cryptyc_ir::{Action, Event, Integer, Linear, LoadMode, Premise, TermId};
use cryptyc_kernel::certificate::Choice;

use super::case::CasePrinter;
use crate::lower::state_syntax::RecordSyntax;
use crate::prove::outline::StateQuestion;
use crate::report::terms::TermPrinter;

/// Such as `2 * x + y - 3`.
fn print_monomials(
    printer: &impl TermPrinter,
    monomials: impl Iterator<Item = (TermId, Integer)>,
    constant: &Integer,
) -> String {
    let mut text = String::new();
    let summands = monomials.map(|(term, factor)| (Some(printer.print_term(term)), factor));
    for (name, factor) in summands.chain((!constant.is_zero()).then(|| (None, constant.clone()))) {
        let is_negative = factor < Integer::ZERO;
        let magnitude = if is_negative { -factor } else { factor };
        let is_first = text.is_empty();
        text.push_str([[" + ", " - "], ["", "-"]][usize::from(is_first)][usize::from(is_negative)]);
        // The name of a computed value is its own sum.
        let is_bare = magnitude.is_one() && !is_negative;
        let name = name.map(|name| {
            if !is_bare && [" + ", " - "].iter().any(|sign| name.contains(sign)) { format!("({name})") } else { name }
        });
        match name {
            Some(name) if magnitude.is_one() => text.push_str(&name),
            Some(name) => text.push_str(&format!("{magnitude} * {name}")),
            None => text.push_str(&magnitude.to_string()),
        }
    }
    if text.is_empty() { "0".into() } else { text }
}

pub(super) fn print_sum(printer: &impl TermPrinter, sum: &Linear<TermId>) -> String {
    let mut monomials = sum.get_monomials().to_vec();
    monomials.sort_by_key(|monomial| monomial.1 < Integer::ZERO);
    print_monomials(printer, monomials.into_iter(), &sum.constant)
}

/// The condition that `sum` is not negative, such as `x + y <= 100` or `old < n`.
pub(super) fn print_inequality(printer: &impl TermPrinter, sum: &Linear<TermId>) -> String {
    let select = |sign: Integer| {
        let monomials = sum.get_monomials().iter().map(|(term, factor)| (*term, factor * &sign));
        Vec::from_iter(monomials.filter(|monomial| monomial.1 > Integer::ZERO))
    };
    let (greater, lesser) = (select(Integer::ONE), select(Integer::NEG_ONE));
    let (left, operator, right, constant) = match (greater.is_empty(), lesser.is_empty()) {
        (true, _) => (lesser, "<=", greater, sum.constant.clone()),
        (false, false) if sum.constant == Integer::NEG_ONE => (greater, ">", lesser, Integer::ZERO),
        (false, _) => (greater, ">=", lesser, -&sum.constant),
    };
    let left = print_monomials(printer, left.into_iter(), &Integer::ZERO);
    format!("{left} {operator} {}", print_monomials(printer, right.into_iter(), &constant))
}

impl CasePrinter<'_> {
    /// Describes `premise`, or with `is_negated` its negation, if it is about integers, subterms or records.
    pub fn describe_state_premise(&self, premise: &Premise, is_negated: bool) -> Option<String> {
        Some(match *premise {
            Premise::Linear(ref sum) if is_negated => format!("`{}`", print_inequality(self, &sum.complement())),
            Premise::Linear(ref sum) => format!("`{}`", print_inequality(self, sum)),
            Premise::NotSubterm(part, whole) => {
                let article = if is_negated { "a" } else { "no" };
                format!("{} is {article} strict subterm of {}", self.quote_term(part), self.quote_term(whole))
            }
            Premise::NotExecuted { step, .. } => {
                let verb = if is_negated { "has" } else { "has not" };
                format!("the earlier writer {verb} executed {}", self.renderer.describe_step(step))
            }
            Premise::HasRecord(record) if !is_negated => match self.get_record_syntax(record)? {
                RecordSyntax::Table(_) => format!("{} was inserted earlier", self.quote_term(record)),
                RecordSyntax::Cells { .. } => format!("{} was written earlier", self.quote_term(record)),
                _ => format!("an earlier pass started with {}", self.quote_term(record)),
            },
            _ => return None,
        })
    }

    /// Such as "run 2 (`Server`) writes `counter(a) = n` on line 7".
    pub fn describe_access(&self, Event { run, step }: Event) -> String {
        let action = &self.renderer.lowered.protocol.steps[step].action;
        let record = action.get_record().and_then(|record| self.get_value(run, record));
        let verb = match (action, record.and_then(|record| self.get_record_syntax(record))) {
            (_, Some(RecordSyntax::Entry { line })) => {
                let verb = if matches!(action, Action::Store { .. }) { "reaches" } else { "continues from" };
                return format!("{} {verb} line {line}", self.describe_run(run));
            }
            (Action::Store { .. }, Some(RecordSyntax::Table(_))) => "inserts",
            (Action::Store { .. }, Some(RecordSyntax::Cells { .. })) => "writes",
            (Action::Store { .. }, _) => "goes on with",
            (Action::Load { mode: LoadMode::Read, .. }, Some(RecordSyntax::Table(_))) => "finds",
            (Action::Load { .. }, Some(RecordSyntax::Table(_))) => "removes",
            (Action::Load { .. }, Some(RecordSyntax::Cells { .. })) => "reads",
            (Action::Load { .. }, _) => "starts with",
            (_, Some(RecordSyntax::Table(_))) => "finds no",
            _ => "finds no earlier write of",
        };
        let (run, line) = (self.describe_run(run), self.renderer.describe_step(step));
        match record {
            Some(record) => format!("{run} {verb} {} on {line}", self.quote_term(record)),
            None => format!("{run} executes {line}"),
        }
    }

    /// Whether `event` accesses what is in scope at a loop or after a branch.
    fn is_entry(&self, Event { run, step }: Event) -> bool {
        let record = self.renderer.lowered.protocol.steps[step].action.get_record();
        let syntax = record.and_then(|record| self.get_record_syntax(self.get_value(run, record)?));
        matches!(syntax, Some(RecordSyntax::Entry { .. }))
    }

    /// The facts to which a rule about state applies. With `is_leaf`, it has no consistent case.
    pub fn describe_question(&self, question: StateQuestion, is_leaf: bool) -> String {
        let describe_both = |[first, second]: [Event; 2]| {
            format!("{}, and {}", self.describe_access(first), self.describe_access(second))
        };
        let (facts, consequence, contradiction) = match question {
            StateQuestion::Writer(load) if self.is_entry(load) => {
                (self.describe_access(load), "so some run has reached it", "but no run reaches it")
            }
            StateQuestion::Writer(load) => {
                (self.describe_access(load), "so some step stored that", "but no step stores that")
            }
            StateQuestion::Overwrite(events) => (
                describe_both(events),
                "and a cell has only its latest value",
                "but no order of the two leaves the cell its latest value",
            ),
            StateQuestion::Consumed(events) => (
                describe_both(events),
                "and what is removed is not found again",
                "but what is removed is not found again",
            ),
            StateQuestion::Absent(events) => {
                (describe_both(events), "so the first does not see the second", "but the first would see the second")
            }
            StateQuestion::Interleave(events) => {
                (describe_both(events), "and atomic steps do not overlap", "but atomic steps do not overlap")
            }
            StateQuestion::Compare([first, second]) => (
                format!("{} and {} are integers", self.quote_term(first), self.quote_term(second)),
                "so they are equal, or one is less",
                "but they are neither equal nor different",
            ),
        };
        format!("{facts}, {}", if is_leaf { contradiction } else { consequence })
    }

    /// One case of a rule about state. `new_event` is the event that a `Choice::Event` adds with a new run.
    pub fn describe_answer(&self, question: StateQuestion, choice: Choice, new_event: Option<Event>) -> String {
        match (question, choice, new_event) {
            (StateQuestion::Compare([first, second]), ..) => {
                let operator = match choice {
                    Choice::Before => "<",
                    Choice::After => ">",
                    _ => "==",
                };
                format!("`{} {operator} {}`", self.print_term(second), self.print_term(first))
            }
            (StateQuestion::Overwrite(_), Choice::Event(step), _) => {
                format!("the second follows the end of the first's pass on {}", self.renderer.describe_step(step))
            }
            (_, _, Some(event)) => self.describe_access(event),
            (StateQuestion::Overwrite(_), Choice::Same, _) => "both concern the same write".into(),
            (StateQuestion::Overwrite(_), Choice::Before, _) => "the second is an older write".into(),
            (_, Choice::Same, _) => "the two are in the same run".into(),
            (_, Choice::Before, _) => "the second comes before the first".into(),
            (_, Choice::Negation(_), _) => "a field of that row is outside the range of its binder".into(),
            _ => "the second comes after the first".into(),
        }
    }
}
