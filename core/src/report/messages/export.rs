//! The errors of an export that cannot represent a construct.

use crate::diagnostic::{Code, Diagnostic};
use crate::export::{Construct, MAX_CASES, MAX_UNARY_INTEGER, Refusal, Target};

pub fn render_refusal(target: Target, Refusal { construct, span }: Refusal) -> Diagnostic {
    let target = match target {
        Target::Proverif => "ProVerif",
        Target::Tamarin => "Tamarin",
    };
    let (name, reason) = match construct {
        Construct::Cell => ("a `cell`", "ProVerif has no mutable state"),
        Construct::AbsenceAfterRemoval => (
            "an `if` on a table with `remove`",
            "ProVerif cannot delete a row of a table, nor test that a channel is empty",
        ),
        Construct::HiddenRowBinder => {
            ("an `if lookup` that decrypts", "the test of a `get` cannot bind inside a ciphertext")
        }
        Construct::Atomic => ("`atomic`", "ProVerif has no transactions"),
        Construct::Arithmetic => (
            "integer arithmetic",
            "ProVerif has only natural numbers and adds only constants, so the export has no `Int`, operator or ordering",
        ),
        Construct::Time => ("`now`", "ProVerif has no clock"),
        Construct::Xor => ("`xor`", "ProVerif has no associative equations"),
        Construct::Liveness => ("`eventually`", &*format!("{target} has no liveness goals under fairness")),
        Construct::Product => ("a product of two variables", "Tamarin's natural numbers have only addition"),
        Construct::LargeInteger => (
            "a large integer",
            &*format!(
                "Tamarin's numbers are unary, so the export takes constants and factors up to {MAX_UNARY_INTEGER}"
            ),
        ),
        Construct::SimultaneousEvents => (
            "two events with the same words in one `atomic` block",
            "the block is one rule, whose actions have no order",
        ),
        Construct::DependentPattern => (
            "a pattern that computes with its own binders",
            "the test must be a formula, which cannot evaluate them; bind the fields, and test them in a later statement",
        ),
        Construct::ManyCases => (
            "a step with so many cases",
            &*format!(
                "each path through a statement or an `atomic` block is a rule, and there are more than {MAX_CASES}"
            ),
        ),
        Construct::LargeModel => ("so large a model", "its terms or its states would be far larger than the file"),
    };
    let error = Diagnostic::error(Code::NotExportable, span, format!("cannot export {name} to {target}")).note(reason);
    match construct {
        Construct::Cell
        | Construct::AbsenceAfterRemoval
        | Construct::HiddenRowBinder
        | Construct::Atomic
        | Construct::Arithmetic
        | Construct::Time
        | Construct::Xor => error.help("try `--to tamarin`"),
        _ => error,
    }
}
