//! What the attacker can do beyond public functions and equations: compromise, public keys, `dh` and declared destructors.

use rustc_hash::FxHashMap;

use super::facts;
use super::path::{Context, Fact, Path};
use super::signature::{PUBLIC_KEY, Symbol};
use super::syntax::TermPrinter;
use super::theory::Theory;
use super::values::{Head, Interruption, Outcome, Sort, Value};
use crate::export::Construct;
use crate::export::goals::{list_all_taken_parts, may_be_tuple};
use crate::model::{GlobalId, RewriteRule};
use crate::terms::Op;

/// The arguments and the result of an equation, whose destructor is not yet declared.
pub struct Equation {
    pub arity: usize,
    pub arguments: String,
    pub result: String,
}

impl<'a> Context<'a> {
    /// Adds a rule that outputs the value of `build`.
    fn add_oracle(
        &'a self,
        theory: &mut Theory,
        name: &str,
        build: impl Fn(&mut Path<'a>) -> Outcome<Value>,
    ) -> Result<(), Construct> {
        self.explore(|path| {
            let value = build(path)?;
            path.conclusions.push(Fact::new("Out", &[value]));
            theory.add_rule(name, path)
        })
    }

    /// Adds the rules that give the attacker the long-term key `id`, or its public key.
    pub fn add_key_rules(&'a self, theory: &mut Theory, id: GlobalId) -> Result<(), Construct> {
        let global = &self.protocol.globals[id];
        let build_key = |path: &mut Path<'a>, compromised_index: Option<usize>| {
            let mut arguments = vec![];
            for (index, &parameter) in global.parameters.iter().enumerate() {
                let (name, is_compromised) =
                    (&self.protocol.variables[parameter].name, compromised_index == Some(index));
                arguments.push(if is_compromised { path.add_host(name)? } else { path.add_input(Some(name)) });
                path.actions.extend(is_compromised.then(|| Fact::new(facts::COMPROMISED, &arguments[index..])));
            }
            path.apply_op(Op::Global(id), &arguments)
        };
        if self.protocol.has_public_key(Op::Global(id)) {
            self.add_oracle(theory, &format!("Publish_{}", global.name), |path| {
                build_key(path, None).and_then(|key| path.apply_symbol(PUBLIC_KEY, &[key]))
            })?;
        }
        for &owner in global.owners.iter().filter(|_| global.ty.is_secret() && self.facts.has_compromise) {
            self.add_oracle(theory, &format!("Steal_{}", global.name), |path| build_key(path, Some(owner)))?;
        }
        if global.ty.is_secret() && self.facts.has_leak {
            self.add_oracle(theory, &format!("Leak_{}", global.name), |path| {
                path.actions.push(Fact::new(facts::LEAKED, &[]));
                build_key(path, None)
            })?;
        }
        Ok(())
    }

    /// Returns the cases of a public `rule` whose result is a subterm of an argument, as equations. Tamarin's deduction is complete
    /// for those. Each other case becomes a rule of `theory`.
    pub fn add_destructor_rule(
        &'a self,
        theory: &mut Theory,
        name: &str,
        rule: &RewriteRule,
    ) -> Result<Vec<Equation>, Construct> {
        let mut equations = vec![];
        self.explore(|path| {
            let mut arguments: Vec<_> = rule.arguments.iter().map(|_| path.add_input(None)).collect();
            let (result, mut cache) = (path.apply_rule(rule, &arguments)?, FxHashMap::default());
            let result = path.values.normalize(result, &mut cache)?;
            for argument in &mut arguments {
                *argument = path.values.normalize(*argument, &mut cache)?;
            }
            let (values, subterms) = (&path.values, path.values.list_subterms(&arguments, |_| true)?);
            let is_variable = |&value: &Value| matches!(values.get_head(value), Head::Variable(_));
            if arguments.contains(&result) {
                return Err(Interruption::Infeasible);
            }
            if subterms.contains(&result)
                && subterms.iter().all(|&subterm| values.get_sort(subterm) == Sort::Message)
                && values.list_subterms(&[result], |_| true)?.iter().any(is_variable)
            {
                // The exclusions only say that a signature's key is no public key. Under one, the rule matches the ciphertext too.
                let mut printer = TermPrinter::new(self.signature, values, &mut theory.requirements);
                let (arity, arguments) = (arguments.len(), printer.print_list(&arguments, ", ")?);
                equations.push(Equation { arity, arguments, result: printer.print(result)? });
                return Ok(());
            }
            path.inverts_function = true;
            path.conclusions.push(Fact::new("Out", &[result]));
            theory.add_rule(&format!("Apply_{name}"), path)
        })?;
        Ok(equations)
    }

    /// Adds the rules that belong to no declaration. It must follow the roles, whose premises say which are needed.
    pub fn add_support_rules(&'a self, theory: &mut Theory) -> Result<(), Construct> {
        if self.signature.find_function(Symbol::Model(Op::Dh, 2)).is_some() {
            self.add_oracle(theory, "Apply_dh", |path| {
                let [exponent, share] = ["exponent", "share"].map(|name| path.add_input(Some(name)));
                let own_share = path.apply_symbol(PUBLIC_KEY, &[exponent])?;
                path.apply_commutative(Op::Dh, [own_share, share])
            })?;
        }
        if theory.has_premise(facts::PUBLIC, 1) {
            self.explore(|path| {
                let mut values = path.evaluate_all(&self.protocol.public_constants)?;
                values.push(path.add_host("h")?);
                path.conclusions.extend(values.iter().map(|&value| Fact::new(facts::PUBLIC, &[value])));
                theory.add_rule("List_public_values", path)
            })?;
        }
        if self.takes_tuples() {
            self.explore(|path| {
                let field = path.add_input(Some("field"));
                path.actions.push(Fact::new(facts::TAKEN, &[field]));
                theory.add_rule("Take_field", path)
            })?;
        }
        Ok(())
    }

    /// Whether a part of a revealed value can be a tuple or a tagged message, whose fields then count as taken.
    pub fn takes_tuples(&self) -> bool {
        list_all_taken_parts(self.protocol).into_iter().any(|part| may_be_tuple(self.protocol, part))
    }
}
