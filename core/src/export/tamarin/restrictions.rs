//! The restrictions that give the actions of the rules their meaning. A theory has only those whose actions it has.

use super::facts::{COMPROMISED, EQUAL, HONEST, LEAKED, LESS, LOOKUP, NOW, REMOVE, RUNNING, TAKEN, ZERO};
use super::path::Context;
use super::signature::Symbol;
use super::theory::Theory;
use crate::terms::Op;

/// The name of each restriction, the actions in its premise with their arguments, and its conclusion. The actions are at the times
/// `#i`, `#j` and `#k`.
type Template<'a> = (&'a str, &'a [(&'a str, &'a [&'a str])], &'a str);

const FIXED_RESTRICTIONS: [Template; 8] = [
    ("equality", &[(EQUAL, &["x", "y"])], "x = y"),
    ("order", &[(LESS, &["x", "y"])], "x << y"),
    ("one_zero", &[(ZERO, &["x"]), (ZERO, &["y"])], "x = y"),
    ("monotonic_clock", &[(NOW, &["x"]), (NOW, &["y"])], "not (#i < #j & y << x)"),
    ("honest_hosts", &[(HONEST, &["h"]), (COMPROMISED, &["h"])], "F"),
    ("leak_is_final", &[(RUNNING, &[]), (LEAKED, &[])], "#i < #j"),
    ("remove_once", &[(REMOVE, &["row"]), (REMOVE, &["row"])], "#i = #j"),
    ("lookup_before_removal", &[(LOOKUP, &["row"]), (REMOVE, &["row"])], "not (#j < #i)"),
];

/// `x1`, `x2` and so on, for the `stem` `x`.
pub fn list_variables(stem: &str, count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("{stem}{number}")).collect()
}

fn add_template(theory: &mut Theory, (name, actions, conclusion): Template) {
    if actions.iter().all(|(action, _)| theory.has_fact(action)) {
        let (mut variables, mut premises) = (Vec::<&str>::new(), vec![]);
        for (&(action, arguments), time) in actions.iter().zip(["i", "j", "k"]) {
            premises.push(theory.format_action(action, arguments, time));
            variables.extend(arguments);
        }
        variables.sort_unstable();
        variables.dedup();
        variables.extend(&["#i", "#j", "#k"][..actions.len()]);
        theory
            .add_restriction(name, &format!("All {}. {} ==> {conclusion}", variables.join(" "), premises.join(" & ")));
    }
}

/// Returns `first`, if there is one, and then `variables`.
fn list_arguments<'a>(first: Option<&'a str>, variables: &'a [String]) -> Vec<&'a str> {
    first.into_iter().chain(variables.iter().map(String::as_str)).collect()
}

pub fn add_restrictions(context: &Context, theory: &mut Theory) {
    FIXED_RESTRICTIONS.into_iter().for_each(|template| add_template(theory, template));
    for name in context.signature.hosts.iter().flatten().filter(|_| context.facts.has_compromise) {
        let host = if context.signature.wraps_hosts { format!("host('{name}')") } else { format!("'{name}'") };
        let compromise = theory.format_action(COMPROMISED, &[host], "i");
        theory.add_restriction(&format!("honest_{name}"), &format!("All #i. {compromise} ==> F"));
    }
    for (cell, names) in context.protocol.cells.iter().zip(&context.facts.cells) {
        let variables = list_variables("x", cell.parameters.len());
        let [plain, read, other] = [None, Some("w"), Some("v")].map(|first| list_arguments(first, &variables));
        let actions = [(&*names.unwritten, &*plain), (&names.write, &read)];
        add_template(theory, (&format!("initial_{}", cell.name), &actions, "not (#j < #i)"));
        let actions = [(&*names.write, &*read), (&names.write, &other), (&names.read, &read)];
        add_template(theory, (&format!("latest_{}", cell.name), &actions, "not (#i < #j & #j < #k)"));
    }
    for (signature, names) in context.protocol.event_signatures.iter().zip(&context.facts.events) {
        let variables = list_variables("x", signature.words.iter().filter(|word| word.is_none()).count());
        // Unique claims lose no pairing, and keep Tamarin from adding one `end` after another that claims the same `begin`.
        for name in names.claim.iter().flat_map(|claim| names.begin.iter().chain([claim])) {
            let action = (&**name, &*list_arguments(Some("id"), &variables));
            add_template(theory, (&format!("unique_{name}"), &[action, action], "#i = #j"));
        }
    }
    if context.takes_tuples() {
        add_taken_fields(context, theory);
    }
}

/// Whoever takes a tuple or a tagged message takes its fields. The rule `Take_field` records them.
fn add_taken_fields(context: &Context, theory: &mut Theory) {
    let (terms, signature) = (&context.protocol.terms, context.signature);
    let tags = terms.iter().map(|term| terms.view(term)).filter(|(op, _)| matches!(op, Op::Tag(_)));
    let mut tags: Vec<_> =
        tags.filter_map(|(op, fields)| signature.find_function(Symbol::Model(op, fields.len()))).collect();
    tags.sort();
    tags.dedup();
    let tags = tags.into_iter().map(|tag| &signature.functions[tag]).filter(|tag| tag.arity > 0);
    for (opening, arity, closing) in
        [("<".into(), 2, ">")].into_iter().chain(tags.map(|tag| (format!("{}(", tag.name), tag.arity, ")")))
    {
        let fields = list_variables("x", arity);
        let premise = theory.format_action(TAKEN, &[opening + &fields.join(", ") + closing], "i");
        let conclusions: Vec<_> =
            fields.iter().map(|field| format!("(Ex #j. {})", theory.format_action(TAKEN, &[field], "j"))).collect();
        theory.add_restriction(
            "taken_fields",
            &format!("All {} #i. {premise} ==> {}", fields.join(" "), conclusions.join(" & ")),
        );
    }
}
