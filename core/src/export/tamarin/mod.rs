//! The protocol as a Tamarin theory. `docs/tamarin.md` describes the translation.

mod attacker;
mod exclusions;
mod facts;
mod flow;
mod integers;
mod lemmas;
mod path;
mod patterns;
mod restrictions;
mod roles;
mod signature;
mod state;
mod syntax;
mod terms;
mod theory;
mod values;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::names::SourceNames;
use super::refusals::{Construct, Refusal, Refusals};
use crate::model::{GoalId, Protocol, Role};
use crate::terms::{Op, Operator};
use facts::Facts;
use flow::Flow;
use path::Context;
use roles::{Origin, Segment};
use signature::Signature;
use syntax::Requirements;
use theory::Theory;
use values::Fuel;

/// The work of an export is at most the sum of this constant and this multiple of the numbers of steps and terms.
const BASE_FUEL: usize = 3_000_000;
const FUEL_PER_NODE: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TamarinModel {
    pub text: String,
    /// One for each goal, in the order of the goals.
    pub lemmas: Vec<Lemma>,
}

/// A lemma of the model, which is true exactly if its goal holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lemma {
    pub name: String,
    pub goal: GoalId,
}

/// A Tamarin theory with the same roles, attacker and goals. It fails with the constructs that a theory cannot represent.
pub fn tamarin(protocol: &Protocol) -> Result<TamarinModel, Vec<Refusal>> {
    let fuel = Fuel::new(BASE_FUEL + FUEL_PER_NODE * (protocol.steps.len() + protocol.terms.len()));
    let flow = analyze_roles(protocol, &fuel)?;
    let (source_names, mut signature) = (SourceNames::new(protocol), Signature::new(protocol));
    let facts = Facts::new(protocol, &source_names);
    let context = Context {
        protocol,
        source_names: &source_names,
        signature: &signature,
        facts: &facts,
        flow: &flow,
        fuel: &fuel,
    };
    let (mut theory, mut refusals, mut equations) = (Theory::new(), Refusals::new(protocol), vec![]);
    for (id, global) in protocol.globals.iter_enumerated() {
        context.add_key_rules(&mut theory, id).unwrap_or_else(|construct| refusals.add(construct, global.span));
    }
    for destructor in protocol.destructors.iter().filter(|destructor| !destructor.is_private) {
        for rule in &destructor.rules {
            match context.add_destructor_rule(&mut theory, &destructor.name, rule) {
                Ok(cases) => equations.extend(cases.into_iter().map(|equation| (&destructor.name, equation))),
                Err(construct) => refusals.add(construct, rule.span),
            }
        }
    }
    protocol.roles.iter().for_each(|role| add_role(&context, &mut theory, &mut refusals, role));
    if let (Err(construct), Some(role)) = (context.add_support_rules(&mut theory), protocol.roles.last()) {
        refusals.add(construct, role.span);
    }
    refusals.into_result()?;
    restrictions::add_restrictions(&context, &mut theory);
    let lemmas: Vec<_> =
        protocol.goals.indices().map(|goal| lemmas::format_lemma(&context, &mut theory, goal)).collect();
    theory.add_unreachable_facts();
    for (name, equation) in equations {
        let name = signature.declare_destructor(name, equation.arity);
        signature.equations.push(format!("{name}({}) = {}", equation.arguments, equation.result));
    }
    let header = format!("{}\ntheory Protocol\nbegin", syntax::format_comment(&super::describe_protocol(protocol)));
    let sections = [header, format_declarations(&signature, &theory.requirements), theory.restrictions.join("\n")];
    let text = super::join_sections(sections.into_iter().chain(theory.rules).chain(lemmas).chain(["end".into()]));
    Ok(TamarinModel {
        text,
        lemmas: facts.lemmas.into_iter_enumerated().map(|(goal, name)| Lemma { name, goal }).collect(),
    })
}

/// Fails with the constructs that are refused wherever they stand.
fn analyze_roles<'a>(protocol: &'a Protocol, fuel: &Fuel) -> Result<Flow<'a>, Vec<Refusal>> {
    let (mut flow, mut definitions, mut refusals) =
        (Flow::new(protocol), FxHashMap::default(), Refusals::new(protocol));
    refusals.add_terms(protocol, |op, operands| match op {
        Op::Integer(id) if integers::convert_numeral(&protocol.integers[id]).is_none() => Some(Construct::LargeInteger),
        Op::Arithmetic(Operator::Multiply) if !operands.iter().any(|&it| protocol.terms.is_ground(it)) => {
            Some(Construct::Product)
        }
        _ => None,
    });
    if let Some(step) = protocol.steps.indices().find(|&step| flow.add_uses(step, &mut definitions, fuel).is_err()) {
        refusals.add(Construct::LargeModel, protocol.steps[step].span);
    }
    refusals.into_result().map(|()| flow)
}

/// Adds the rules of `role`, in the order of the steps at which they start.
fn add_role<'a>(context: &'a Context<'a>, theory: &mut Theory, refusals: &mut Refusals, role: &Role) {
    let protocol = context.protocol;
    let (mut pending, mut visited) = (BTreeSet::from([Origin::Start(role.start)]), FxHashSet::default());
    while let Some(origin) = pending.pop_first() {
        let mut last_step = role.start;
        let outcome = context.explore(|path| {
            let mut segment = Segment::new(path, origin);
            let outcome = segment.execute(origin);
            last_step = segment.step;
            outcome?;
            let line = protocol.get_line(protocol.steps[segment.first_step.unwrap_or(last_step)].span);
            pending.extend(segment.successors.into_iter().filter(|&successor| visited.insert(successor)));
            let prefix = if matches!(origin, Origin::Reveal(_)) { "Take_" } else { "" };
            theory.add_rule(&format!("{prefix}{}_line{line}", role.name), path)
        });
        if let Err(construct) = outcome {
            refusals.add(construct, protocol.steps[last_step].span);
        }
    }
}

fn format_declarations(signature: &Signature, requirements: &Requirements) -> String {
    let declare_function = |function: &signature::Function| {
        format!("{}/{}{}", function.name, function.arity, if function.is_private { " [private]" } else { "" })
    };
    let (mut functions, mut equations) =
        (Vec::from_iter(signature.functions.iter().map(declare_function)), signature.equations.clone());
    for &(id, index) in &requirements.projections {
        let (name, function) = (syntax::name_projection(signature, id, index), &signature.functions[id]);
        let variables = restrictions::list_variables("x", function.arity);
        functions.push(format!("{name}/1 [private]"));
        equations.push(format!("{name}({}({})) = {}", function.name, variables.join(", "), variables[index]));
    }
    let builtins = requirements.builtins.iter().map(|&name| name.to_owned()).collect();
    let lists = [
        ("builtins: ", builtins, ", "),
        ("functions:\n  ", functions, ",\n  "),
        ("equations:\n  ", equations, ",\n  "),
    ];
    let lists = lists.into_iter().filter(|(_, items, _)| !items.is_empty());
    lists
        .map(|(keyword, items, separator)| format!("{keyword}{}", items.join(separator)))
        .collect::<Vec<_>>()
        .join("\n")
}
