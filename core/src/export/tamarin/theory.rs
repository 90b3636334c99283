//! Prints paths as rules, and gathers the facts that the rules have.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::path::{Fact, Path};
use super::syntax::{self, Requirements, TermPrinter};
use super::values::{Head, Interruption, Outcome, Sort, Value};
use super::{exclusions, facts};
use crate::export::Construct;
use crate::export::names::NameTable;

const MAX_LINE_LENGTH: usize = 116;

pub struct Theory {
    pub requirements: Requirements,
    pub rules: Vec<String>,
    pub restrictions: Vec<String>,
    /// The name of the action of each exclusion's formula, in which `exclusions::ACTION` stands for that name.
    pub exclusion_actions: FxHashMap<String, String>,
    /// The names of rules, restrictions and the actions of exclusions.
    pub names: NameTable<'static>,
    /// The actions and conclusions of the rules.
    produced_facts: FxHashSet<String>,
    /// The arity of each action that a formula has, and of each premise.
    required_actions: BTreeMap<String, usize>,
    required_premises: BTreeSet<(String, usize)>,
}

impl Theory {
    pub fn new() -> Self {
        Self {
            requirements: Requirements::default(),
            rules: vec![],
            restrictions: vec![],
            exclusion_actions: FxHashMap::default(),
            names: NameTable::new(&syntax::LABELS),
            produced_facts: FxHashSet::default(),
            required_actions: BTreeMap::new(),
            required_premises: BTreeSet::new(),
        }
    }

    pub fn has_fact(&self, name: &str) -> bool {
        self.produced_facts.contains(name)
    }

    pub fn has_premise(&self, name: &str, arity: usize) -> bool {
        self.required_premises.contains(&(name.to_owned(), arity))
    }

    /// Returns the atom `name(arguments) @ #time` of a formula.
    pub fn format_action(&mut self, name: &str, arguments: &[impl AsRef<str>], time: &str) -> String {
        self.required_actions.insert(name.to_owned(), arguments.len());
        format!("{name}({}) @ #{time}", arguments.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(", "))
    }

    pub fn add_restriction(&mut self, name: &str, formula: &str) {
        self.restrictions.push(format!("restriction {}:\n  \"{formula}\"", self.names.reserve(name)));
    }

    pub fn add_rule(&mut self, name: &str, path: &mut Path) -> Outcome {
        for exclusion in std::mem::take(&mut path.exclusions) {
            exclusions::add_exclusion(self, path, exclusion)?;
        }
        bind_remaining_variables(path)?;
        let mut cache = FxHashMap::default();
        for fact in [&mut path.premises, &mut path.actions, &mut path.conclusions].into_iter().flatten() {
            for argument in &mut fact.arguments {
                *argument = path.values.normalize(*argument, &mut cache)?;
            }
        }
        let mut printer = TermPrinter::new(path.context.signature, &path.values, &mut self.requirements);
        printer.definitions = Some(vec![]);
        let mut lists = [vec![], vec![], vec![]];
        for (list, facts) in lists.iter_mut().zip([&path.premises, &path.actions, &path.conclusions]) {
            for fact in facts {
                list.push(format!("{}({})", fact.name, printer.print_list(&fact.arguments, ", ")?));
            }
        }
        let definitions = printer.definitions.unwrap_or_default();
        let premises = path.premises.iter().filter(|fact| !matches!(&*fact.name, "In" | "Fr"));
        self.required_premises.extend(premises.map(|fact| (fact.name.clone(), fact.arguments.len())));
        self.produced_facts.extend(path.actions.iter().chain(&path.conclusions).map(|fact| fact.name.clone()));
        // The attribute turns off the warning about variables that a rule cannot compute from its premises. Tamarin's check
        // cannot apply a private function, and so fails on whatever is under a long-term key.
        let is_private = |&value: &Value| matches!(path.values.get_head(value), Head::Function(it) if path.context.signature.functions[it].is_private);
        let has_private_function =
            path.values.list_subterms(&list_arguments(&path.premises), |_| true)?.iter().any(is_private);
        let attributes = if path.inverts_function || has_private_function { " [derivchecks]" } else { "" };
        let mut header = format!("rule {}{attributes}:", self.names.reserve(name));
        if !definitions.is_empty() {
            header += &format!("\n  let {}\n  in", definitions.join("\n      "));
        }
        self.rules.push(header + &format_facts(lists));
        Ok(())
    }

    /// Tamarin warns of a fact that no rule produces, as for a goal that no path reaches. So one rule, which a restriction
    /// forbids, has them all.
    pub fn add_unreachable_facts(&mut self) {
        let format_missing = |(name, arity): (&String, &usize)| {
            (!self.has_fact(name)).then(|| format!("{name}({})", vec!["$x"; *arity].join(", ")))
        };
        let mut actions: Vec<_> = self.required_actions.iter().filter_map(format_missing).collect();
        let conclusions: Vec<_> =
            self.required_premises.iter().filter_map(|(name, arity)| format_missing((name, arity))).collect();
        if !actions.is_empty() || !conclusions.is_empty() {
            actions.push("Never()".into());
            self.rules.push(
                format!("rule {}:", self.names.reserve("Unreachable")) + &format_facts([vec![], actions, conclusions]),
            );
            self.add_restriction("never", "All #i. Never() @ #i ==> F");
        }
    }
}

fn format_facts([premises, actions, conclusions]: [Vec<String>; 3]) -> String {
    let format_list = |opening: &str, facts: Vec<String>, closing: &str| {
        let is_long = facts.iter().map(|fact| fact.len() + 2).sum::<usize>() > MAX_LINE_LENGTH;
        let padding = if facts.is_empty() { "" } else { " " };
        format!("\n{opening} {}{padding}{closing}", facts.join(if is_long { ",\n      " } else { ", " }))
    };
    let arrow = if actions.is_empty() { "\n  -->".into() } else { format_list("  --[", actions, "]->") };
    format_list("    [", premises, "]") + &arrow + &format_list("    [", conclusions, "]")
}

fn list_arguments(facts: &[Fact]) -> Vec<Value> {
    facts.iter().flat_map(|fact| &fact.arguments).copied().collect()
}

/// A premise must bind each variable that is not public, outside any sum or exclusive-or. The attacker knows every natural
/// number, so an input binds those. A message that only an equation binds becomes a projection of the equation's other side.
fn bind_remaining_variables(path: &mut Path) -> Outcome {
    let bound: FxHashSet<_> = path
        .values
        .list_subterms(&list_arguments(&path.premises), |head| !matches!(head, Head::Xor | Head::Sum))?
        .into_iter()
        .collect();
    for equation in path.actions.iter().filter(|fact| fact.name == facts::EQUAL) {
        let [left, right] = [0, 1].map(|index| equation.arguments[index]);
        let mut pending = vec![if path.values.get_head(left) == Head::Xor { (right, left) } else { (left, right) }];
        let mut visited = FxHashSet::default();
        while let Some((pattern, source)) = pending.pop() {
            let pattern = path.values.resolve(pattern);
            let function = match path.values.get_head(pattern) {
                _ if bound.contains(&pattern) || !visited.insert(pattern) => continue,
                Head::Variable(Sort::Message) => {
                    path.values.bind(pattern, source);
                    continue;
                }
                Head::Function(function) => Some(function),
                Head::Pair => None,
                _ => continue,
            };
            for (index, argument) in path.values.get_arguments(pattern).to_vec().into_iter().enumerate() {
                pending.push((argument, path.values.apply(Head::Projection(function, index), &[source])?));
            }
        }
    }
    let arguments = [&path.premises, &path.actions, &path.conclusions].map(|facts| list_arguments(facts)).concat();
    for value in path.values.list_subterms(&arguments, |_| true)?.into_iter().filter(|value| !bound.contains(value)) {
        match path.values.get_head(value) {
            Head::Variable(Sort::Natural) => path.premises.push(Fact::new("In", &[value])),
            Head::Variable(Sort::Message | Sort::Fresh) => {
                return Err(Interruption::Refusal(Construct::DependentPattern));
            }
            _ => {}
        }
    }
    Ok(())
}
