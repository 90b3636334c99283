//! Messages for errors in control flow, integers and state.

use super::primitives::describe_ban;
use super::{Header, get_source_text};
use crate::diagnostic::Diagnostic;
use crate::model::error::{OpenCause, Operation, StateError};
use crate::source::Sources;

pub(super) fn render(error: &StateError, header: Header, sources: &Sources) -> Diagnostic {
    use StateError::*;
    match *error {
        NotAssignable { ref name, declaration, let_keyword } => {
            let error = header
                .with_message(format!("`{name}` cannot be assigned"))
                .related(declaration, "declared here")
                .note("only a `var` or a cell can be assigned");
            match let_keyword {
                Some(keyword) => error.help("declare it with `var`").fix("Replace `let` with `var`", keyword, "var"),
                None => error.help("declare a `var` with another name, and assign that"),
            }
        }
        ArithmeticOnFreshName { ref name, declaration } => header
            .with_message(format!("`{name}` is a name from `new`, which is not an integer"))
            .related(declaration, "generated here")
            .help(format!("to answer a nonce with a function of it, send a tag such as `next({name})`; for a counter, use a `var` or a cell")),
        MalformedBounds => header
            .with_message("the bounds of `Int` are two numerals")
            .help("write `Int(0, 255)`, or write `Int` and test any other bound with `require`"),
        EmptyRange { bounds } => {
            let [low, high] = bounds.map(|bound| get_source_text(sources, bound));
            header
                .with_message("this range is empty: its lower bound is greater than its upper bound")
                .help("both bounds are inclusive, and the lower one comes first")
                .fix("Swap the bounds", bounds[0].to(bounds[1]), format!("{high}, {low}"))
        }
        MisplacedIntegerType => header
            .with_message("`Int` cannot be used here")
            .note("a run checks `Int` on a binder, a parameter of a role or a `let`; it is no type of a constant, a `new`, a fact or a contract")
            .help("name a constant with `term limit = 10;`, state a range with `assert`, and write `Any` in a contract"),
        MisplacedOperation { operation, ban } => {
            let subject = match operation {
                Operation::Destructor => "a destructor cannot be applied",
                Operation::Arithmetic => "arithmetic cannot be applied",
                Operation::Read => "a cell cannot be read",
                Operation::Now => "`now` cannot be read",
            };
            let (location, help) = describe_ban(ban);
            header.with_message(format!("{subject} {location}")).help(help)
        }
        StateInLabel { ref name, is_cell } => header
            .with_message(format!("a label cannot mention `{name}`, which is {}", if is_cell { "a cell" } else { "the time" }))
            .note("its value changes, so a `begin` and its `end` would read different values")
            .help("name the value with `let` and use that name here, or choose another word"),
        DependentRowPattern { ref name } => header
            .with_message(format!("this pattern computes with its own binder `{name}`"))
            .note("the pattern of a row cannot have its own binder under a destructor, arithmetic, a cell, `^-1`, or in an `if` a `dh` that may give the identity share")
            .help("bind the field as `Any`, and test it in a later statement"),
        DynamicInverseInRow { ref key } => header
            .with_message(format!("the test of a table cannot open a term with `{key}^-1`"))
            .note(format!("only a run knows whether `{key}` is a public key"))
            .help("bind the field as `Any`, and test it in a later statement"),
        MisplacedInAtomic { keyword, atomic } => header
            .with_message(format!("`{keyword}` cannot be inside an `atomic` block"))
            .related(atomic, "this block is one step")
            .help(match keyword {
                "input" => "receive the message before the block",
                "atomic" => "delete the inner `atomic` and its braces",
                _ => "put the `atomic` block inside the loop",
            }),
        DiscardedGoal { atomic } => header
            .with_message("this goal is always discarded, since `stop` follows it")
            .related(atomic, "a run that stops inside this block discards its goals")
            .help("delete the `stop`, or move it after the block"),
        NotClosed { cause, goal } => {
            let (message, help): (String, _) = match cause {
                OpenCause::Parameter => (
                    "a parameter in a closed file must be an `Int(low, high)`".into(),
                    "run the role at a constant host, and give each parameter bounds",
                ),
                OpenCause::Body => (
                    "a role in a closed file must be one `atomic` block".into(),
                    "write one role for each step, and keep the position of a process in a cell",
                ),
                OpenCause::Keyword(keyword) => (
                    format!("a role in a closed file cannot have `{keyword}`"),
                    "model messages with tables, and counters and clocks with cells",
                ),
            };
            header.with_message(message).related(goal, "this goal requires a closed file").help(help)
        }
        VariableCellArgument => header
            .with_message("an `eventually` reads cells only at constant arguments")
            .help("write one case for each argument, joined with `or`"),
        AmbiguousNot { declaration } => header
            .with_message("this `not` is either a negation or an application")
            .related(declaration, "`not` is declared here")
            .help("write `not (a == b)` for the negation, or `(not(a)) == b` for the application"),
    }
}
