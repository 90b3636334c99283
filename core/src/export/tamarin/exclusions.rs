//! Negative tests: the `else` of a match or a lookup, and `!=`.
//!
//! The rule passes the parts of the pattern that have no binder to an action, and a restriction says that the rest does not
//! match. For the `else` of `if m is { x : Any }k` these are `Mismatch(m, k)` and `Mismatch(senc(x, p), p) @ #i ==> F`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::facts;
use super::path::{Exclusion, Fact, Path, Subject};
use super::syntax::TermPrinter;
use super::theory::Theory;
use super::values::{Head, Interruption, Outcome, Sort, Value, Values};
use crate::export::Construct;

/// Stands for the name of the action in a formula. No identifier has this character.
const ACTION: &str = "?";

/// Replaces the terms of a rule by those of a formula.
#[derive(Default)]
struct Abstraction {
    binders: FxHashSet<Value>,
    /// For each normalized term that has been visited, its replacement if it has a binder.
    replacements: FxHashMap<Value, Option<Value>>,
    /// The terms that the action passes, and the variable for each.
    arguments: Vec<Value>,
    parameters: Vec<Value>,
    variables_by_argument: FxHashMap<Value, Value>,
    quantified_binders: Vec<Value>,
}

impl Abstraction {
    fn add_parameter(&mut self, values: &mut Values, argument: Value) -> Value {
        *self.variables_by_argument.entry(argument).or_insert_with(|| {
            let sort = if values.get_sort(argument) == Sort::Natural { Sort::Natural } else { Sort::Message };
            let parameter = values.add_variable(sort, Some("p"));
            self.arguments.push(argument);
            self.parameters.push(parameter);
            parameter
        })
    }

    fn abstract_term(&mut self, values: &mut Values, value: Value) -> Outcome<Value> {
        Ok(self.replace_binders(values, value)?.unwrap_or_else(|| self.add_parameter(values, value)))
    }

    fn replace_binders(&mut self, values: &mut Values, value: Value) -> Outcome<Option<Value>> {
        if let Some(&replacement) = self.replacements.get(&value) {
            return Ok(replacement);
        }
        let (mut arguments, mut has_binder) = (values.get_arguments(value).to_vec(), false);
        for &argument in &arguments {
            has_binder |= self.replace_binders(values, argument)?.is_some();
        }
        let replacement = match values.get_head(value) {
            Head::Variable(sort) if self.binders.contains(&value) => {
                let binder = values.add_variable(if sort == Sort::Natural { sort } else { Sort::Message }, None);
                self.quantified_binders.push(binder);
                Some(binder)
            }
            _ if !has_binder => None,
            Head::Xor => return Err(Interruption::Refusal(Construct::DependentPattern)),
            head => {
                for argument in &mut arguments {
                    *argument = self.abstract_term(values, *argument)?;
                }
                Some(values.apply(head, &arguments)?)
            }
        };
        self.replacements.insert(value, replacement);
        Ok(replacement)
    }
}

/// Adds the action of `exclusion` to `path`, and its restriction to `theory` unless an equal one is there.
pub fn add_exclusion(
    theory: &mut Theory,
    path: &mut Path,
    Exclusion { subject, pattern, binders }: Exclusion,
) -> Outcome {
    let mut abstraction = Abstraction { binders: binders.into_iter().collect(), ..Abstraction::default() };
    let (values, mut cache) = (&mut path.values, FxHashMap::default());
    let mut abstract_terms = |terms: &[Value]| {
        let abstract_term =
            |&term| values.normalize(term, &mut cache).and_then(|it| abstraction.abstract_term(values, it));
        terms.iter().map(abstract_term).collect::<Outcome<Vec<_>>>()
    };
    let pattern = abstract_terms(&pattern)?;
    let (removed_rows, ranges) = match &subject {
        Subject::Value(_) => (vec![], vec![]),
        Subject::Rows { removed_rows, ranges, .. } => {
            (abstract_terms(removed_rows)?, abstract_terms(ranges.as_flattened())?)
        }
    };
    let Abstraction { mut arguments, parameters, quantified_binders, .. } = abstraction;
    let mut printer = TermPrinter::new(path.context.signature, &path.values, &mut theory.requirements);
    let mut print_all = |terms: &[Value]| terms.iter().map(|&term| printer.print(term)).collect::<Outcome<Vec<_>>>();
    let variables = print_all(&[&parameters[..], &quantified_binders].concat())?.join(" ");
    let (parameters, pattern) = (print_all(&parameters)?, print_all(&pattern)?);
    let (removed_rows, ranges) = (print_all(&removed_rows)?, print_all(&ranges)?);
    let (name, formula) = match subject {
        Subject::Value(value) => {
            arguments.insert(0, value);
            let name = if quantified_binders.is_empty() { "Different" } else { "Mismatch" };
            (name, format!("All {variables} #i. {ACTION}({}) @ #i ==> F", [pattern, parameters].concat().join(", ")))
        }
        Subject::Rows { table, .. } => {
            let names = &path.context.facts.tables[table];
            let mut cases = vec!["not (#j < #i)".to_owned()];
            cases.extend(
                names
                    .uses
                    .has_removal
                    .then(|| format!("(Ex #k. {} & #k < #i)", theory.format_action(facts::REMOVE, &["row"], "k"))),
            );
            cases.extend(removed_rows.iter().map(|removed_row| format!("row = {removed_row}")));
            cases.extend(
                ranges
                    .as_chunks()
                    .0
                    .iter()
                    .map(|[binder, low, high]| format!("{binder} << {low} | {high} << {binder}")),
            );
            let insertion = theory.format_action(&names.insert, &[vec!["row".into()], pattern].concat(), "j");
            let test = format!("{ACTION}({}) @ #i", parameters.join(", "));
            ("Absent", format!("All row {variables} #i #j. {test} & {insertion}\n    ==> {}", cases.join(" | ")))
        }
    };
    if !theory.exclusion_actions.contains_key(&formula) {
        let action = theory.names.reserve(name);
        theory.add_restriction(&format!("test_{}", action.to_lowercase()), &formula.replace(ACTION, &action));
        theory.exclusion_actions.insert(formula.clone(), action);
    }
    path.actions.push(Fact { name: theory.exclusion_actions[&formula].clone(), arguments });
    Ok(())
}
