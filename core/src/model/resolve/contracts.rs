//! Resolves the contracts of tags.

use rustc_hash::FxHashSet;

use super::graph::{Edge, sort_topologically};
use super::names::{Namespace, Resolution};
use super::terms::{Head, Position};
use super::{Context, DefinitionKind, Resolver};
use crate::model::error::NameUsage;
use crate::model::{Condition, Contract, Fact, TagId, TypeKind, VarId};
use crate::source::Span;
use crate::syntax::{self, Apply, DefinitionSort, Expr, ExprKind, Name};
use crate::terms::TermId;

/// A variable of a contract that no field binds. It is valid only as an argument of a field's `nonce` type.
struct HiddenVariable {
    name: Name,
    id: VarId,
    term: TermId,
}

impl Resolver<'_> {
    pub(super) fn resolve_contracts(&mut self, contracts: &[(TagId, &syntax::Contract, Span)]) {
        if contracts.is_empty() {
            return;
        }
        let mut edges = vec![vec![]; self.protocol.tags.len()];
        let mut names = vec![None; self.protocol.tags.len()];
        for &(tag, syntax, span) in contracts {
            let first_use = self.tag_uses.len();
            let contract = self.resolve_contract(syntax, span);
            self.protocol.tags[tag].contract = self.require_part(contract, span);
            edges[tag.index()] =
                self.tag_uses[first_use..].iter().map(|&(tag, _, span)| Edge { target: tag.index(), span }).collect();
            names[tag.index()] = Some(syntax.name);
        }
        for (source, edge) in sort_topologically(&edges).back_edges {
            if let (Some(source), Some(target)) = (names[source], names[edge.target]) {
                self.report_cycle(source, target, edge.span);
            }
        }
    }

    fn resolve_contract(&mut self, syntax: &syntax::Contract, span: Span) -> Option<Contract> {
        self.enter_declaration(Context::Contract, span);
        self.check_list_length(syntax.parameters.len(), span)?;
        let parameters = self.bind_unchecked_parameters(&syntax.parameters);
        self.start_pattern();
        syntax.fields.iter().for_each(|field| self.declare_binders(field));
        let mut hidden = vec![];
        syntax.fields.iter().chain(&syntax.facts).for_each(|expr| self.declare_hidden_variables(expr, &mut hidden));
        let fields = self.resolve_fields(&syntax.fields, Position::Binding);
        self.resolve_pattern_facts(&syntax.facts)?;
        let (fields, (parameters, mut owners)): (_, (Vec<_>, Vec<_>)) = (fields?, parameters?.into_iter().unzip());

        let annotations = std::mem::take(&mut self.pattern.annotations);
        owners.extend(annotations.iter().filter_map(|annotation| match &annotation.fact.condition {
            Condition::Has { term, ty } if annotation.is_binder && matches!(ty.kind, TypeKind::Host) => Some(*term),
            _ => None,
        }));
        self.check_list_length(owners.len(), span)?;
        let mut facts: Vec<_> = annotations.into_iter().map(|annotation| annotation.fact).collect();
        let mut bare_types = vec![];
        facts.iter_mut().for_each(|fact| fact.assign_default_owners(&owners, &mut bare_types));
        self.consume_fuel(bare_types.len() * owners.len(), span)?;
        self.record_owners(&bare_types, &owners);
        let hidden = self.check_hidden_variables(&hidden, &fields, &facts)?;
        Some(Contract { parameters, fields: fields.to_vec(), facts, hidden })
    }

    /// Binds each undefined name that may be an argument of a `nonce` type. This precedes the fields, since a label in
    /// an earlier field may mention it.
    fn declare_hidden_variables(&mut self, expr: &Expr, hidden: &mut Vec<HiddenVariable>) {
        let is_declared_type = |ty: &Apply| self.get_resolution(Namespace::Type, ty.name).is_some();
        let arguments = match &expr.kind {
            ExprKind::Typed { ty, .. } if is_declared_type(ty) => ty.arguments(),
            ExprKind::Apply(apply) => match self.classify_head(apply) {
                Head::Type if is_declared_type(apply) => apply.arguments(),
                Head::Declared(Resolution::Definition(_, DefinitionSort::Pattern)) => apply.arguments(),
                _ => &[],
            },
            _ => &[],
        };
        for name in arguments.iter().filter_map(Expr::as_name) {
            if !self.is_in_scope(name) {
                let variable = self.bind_variable(name, DefinitionKind::Hidden, None);
                hidden.extend(variable.map(|(id, term)| HiddenVariable { name, id, term }));
            }
        }
        expr.iter_children().for_each(|child| self.declare_hidden_variables(child, hidden));
    }

    /// Reports as undefined each hidden variable whose value no `nonce` type determines.
    fn check_hidden_variables(
        &mut self,
        hidden: &[HiddenVariable],
        fields: &[TermId],
        facts: &[Fact],
    ) -> Option<Vec<VarId>> {
        let Some(first) = hidden.first() else { return Some(vec![]) };
        let hidden_terms: FxHashSet<_> = hidden.iter().map(|variable| variable.term).collect();
        let find_hidden = |this: &mut Self, term| {
            this.find_subterm(term, first.term.index(), first.name.span, |_, subterm| hidden_terms.contains(&subterm))
        };
        let mut determined = FxHashSet::<TermId>::default();
        for fact in facts.iter().filter(|fact| fact.unless.is_empty()) {
            if let Condition::Has { term, ty } = &fact.condition
                && let TypeKind::Nonce { arguments, .. } = &ty.kind
                && find_hidden(self, *term)?.is_none()
            {
                determined.extend(arguments);
            }
        }
        for &field in fields {
            find_hidden(self, field)?.inspect(|term| _ = determined.remove(term));
        }
        self.resolve_all(hidden, |this, variable| {
            if determined.contains(&variable.term) {
                return Some(variable.id);
            }
            this.scope.remove(&variable.name.symbol);
            this.report_undefined(variable.name, NameUsage::HiddenVariable)
        })
    }
}
