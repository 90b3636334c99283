//! Uses of keys: applications of `fun`s, which role may use a long-term secret, and which terms are private keys.

use rustc_hash::{FxHashMap, FxHashSet};

use super::key_families::Family;
use super::names::{Namespace, Resolution};
use super::terms::Position;
use super::{Context, Resolver, TermList};
use crate::diagnostic::is_near_miss;
use crate::limits;
use crate::model::error::{Barrier, CiphertextRewrite, KeyOwners, ResolveError, ResolveWarning, SwappedDh};
use crate::model::{GlobalId, KeyKind, TypeKind};
use crate::source::Span;
use crate::syntax::{Apply, Expr, ExprKind};
use crate::terms::{Op, TermId};

/// The data for the warning on a key of `{| ... |}` that is not half of a key pair.
#[derive(Default)]
pub(super) struct KeyPairUses {
    /// The heads of the terms that are an argument of `pk`, or the first argument of `dh`.
    private_key_heads: FxHashSet<Op>,
    /// Each key that is not declared as half of a key pair, its span, and its ciphertext unless a definition holds it.
    undeclared_keys: Vec<(TermId, Span, Option<CiphertextRewrite>)>,
}

impl Resolver<'_> {
    /// Resolves an application of the `fun` at `index`.
    #[inline(never)]
    pub(super) fn resolve_fun_call(
        &mut self,
        index: usize,
        apply: &Apply,
        position: Position,
        is_under_pk: bool,
    ) -> Option<TermId> {
        let arguments = self.resolve_terms(apply.arguments(), self.apply_barrier(Barrier::OneWayFunction, position));
        let fun = self.key_families.funs[index].syntax;
        self.check_arity(apply, fun.name, &fun.parameters)?;
        let arguments = arguments.filter(|_| self.context != Context::Definition)?;
        self.instantiate_fun(index, &arguments, apply, is_under_pk)
    }

    #[inline(never)]
    fn instantiate_fun(
        &mut self,
        index: usize,
        arguments: &[TermId],
        apply: &Apply,
        is_under_pk: bool,
    ) -> Option<TermId> {
        match &self.key_families.funs[index].family {
            &Family::Global(global) => {
                // A `fun` of type `Un` or `Public` is not a key, so its arguments are not peers.
                if self.protocol.globals[global].ty.is_secret() {
                    self.record_key_arguments(arguments);
                }
                if !is_under_pk {
                    self.check_key_access(global, arguments, apply.span)?;
                }
                self.make_term(Op::Global(global), arguments, apply.span)
            }
            &Family::PublicKey { ref parameters, key } => {
                let mut substitution = parameters.iter().copied().zip(arguments.iter().copied()).collect();
                self.record_key_arguments(arguments);
                // The key need not contain every argument.
                self.require_evaluation(arguments);
                self.substitute(key, &mut substitution, apply.span)
            }
            Family::Pending => {
                let name = self.get_text(apply.name).into();
                self.report_error(apply.span, ResolveError::PublicKeyInKeyPairType { name })
            }
            Family::Invalid => None,
        }
    }

    /// Applies `substitution` to `term`, and memoizes the result for each subterm in it.
    pub(super) fn substitute(
        &mut self,
        term: TermId,
        substitution: &mut FxHashMap<TermId, TermId>,
        span: Span,
    ) -> Option<TermId> {
        if let Some(value) = substitution.get(&term).copied().or(self.protocol.terms.is_ground(term).then_some(term)) {
            return Some(value);
        }
        let (op, arguments) = self.protocol.terms.view(term);
        let mut arguments = TermList::from(arguments);
        for argument in &mut arguments {
            *argument = self.with_depth(1, 1, span, |this| this.substitute(*argument, substitution, span))?;
        }
        self.consume_fuel(1, span)?;
        let value = self.make_term(op, &arguments, span)?;
        substitution.insert(term, value);
        Some(value)
    }

    /// A role may use a long-term secret only if its actor is a holder, or if there are none and the actor is honest.
    #[inline(never)]
    pub(super) fn check_key_access(&mut self, id: GlobalId, arguments: &[TermId], span: Span) -> Option<()> {
        let global = &self.protocol.globals[id];
        if self.context == Context::Cell && global.ty.is_secret() {
            return self.defer_key_access(id, arguments, span);
        }
        let Some(actor) = self.role.actor.filter(|_| self.context == Context::Role && global.ty.is_secret()) else {
            return Some(());
        };
        let mut owners = global.ty.owners.iter().copied().chain(global.owners.iter().map(|&index| arguments[index]));
        let is_allowed = match global.ty.owners.as_slice() {
            [] => self.protocol.terms.is_ground(actor) || self.role.server_variables.contains(&actor),
            _ => owners.clone().any(|owner| owner == actor),
        };
        if is_allowed {
            return Some(());
        }
        let implicit_actor = (self.role.actor_name)
            .filter(|&name| matches!(self.get_resolution(Namespace::Value, name), Some(Resolution::ImplicitHost(_))));
        let intended_actor = implicit_actor.and_then(|name| {
            let is_intended = |&owner: &TermId| {
                self.protocol.terms.is_ground(owner) && is_near_miss(self.get_text(name), &self.print_term(owner))
            };
            Some((self.print_term(owners.find(is_intended)?), name.span))
        });
        let owners = match global.ty.owners.is_empty() {
            true => KeyOwners::None,
            false => KeyOwners::Others { has_public_key: self.protocol.has_public_key(Op::Global(id)) },
        };
        let declaration = (!self.key_families.is_implicit(id)).then_some(global.ty.span);
        let key = self.make_term(Op::Global(id), arguments, span)?;
        let (key, actor) = (self.print_term(key), self.print_term(actor));
        self.report_error(span, ResolveError::KeyNotHeld { key, actor, owners, declaration, intended_actor })
    }

    /// Returns `pk(private_key)`.
    #[inline(never)]
    pub(super) fn make_public_key(&mut self, private_key: TermId, span: Span) -> Option<TermId> {
        let op = self.protocol.terms.get_op(private_key);
        if self.context == Context::Role && self.protocol.is_host(op) {
            self.emit_warning(span, ResolveWarning::HostAsPrivateKey { host: self.print_term(private_key) });
        } else if !self.protocol.has_public_key(op) {
            self.key_pairs.private_key_heads.insert(op);
        }
        self.make_term(Op::PublicKey, &[private_key], span)
    }

    /// Reports a `share` that is a private key. That is only a warning if `exponent` is declared as one too, or is a
    /// variable of a contract.
    #[inline(never)]
    pub(super) fn check_dh_argument_order(
        &mut self,
        exponent: TermId,
        share: TermId,
        arguments: [Span; 2],
    ) -> Option<()> {
        if !self.has_private_key_type(share) {
            return Some(());
        }
        let (swapped, span) = (SwappedDh { share: self.print_term(share), arguments }, arguments[0].to(arguments[1]));
        let op = self.protocol.terms.get_op(exponent);
        if !(self.protocol.has_public_key(op) || (self.context == Context::Contract && matches!(op, Op::Variable(..))))
        {
            return self.report_error(span, ResolveError::SwappedDh(swapped));
        }
        self.emit_warning(span, ResolveWarning::SwappedDh(swapped));
        Some(())
    }

    /// Whether `term` is declared or annotated as a `PrivateKey` or a `SignKey`.
    fn has_private_key_type(&self, term: TermId) -> bool {
        let kinds = [KeyKind::Private, KeyKind::Sign];
        self.get_key_pair_kind(term).is_some_and(|kind| kinds.contains(&kind))
            || kinds.iter().any(|&kind| self.role.claimed_keys.contains(&(term, kind)))
    }

    /// Records the `key` of a `{| ... |}` for `warn_about_unpaired_keys`.
    #[inline(never)]
    pub(super) fn record_asymmetric_key(&mut self, key: TermId, spans: CiphertextRewrite) {
        let op = self.protocol.terms.get_op(key);
        let may_be_key_pair =
            matches!(op, Op::Variable(..) | Op::Destructor(_) | Op::Read(..) | Op::Xor | Op::PublicKey | Op::Inverse)
                || self.protocol.has_public_key(op)
                || self.has_private_key_type(key);
        if !may_be_key_pair && self.context != Context::Rule {
            let rewrite = self.expansion_site.is_none().then_some(spans);
            self.key_pairs.undeclared_keys.push((key, self.expansion_site.unwrap_or(spans.key), rewrite));
        }
    }

    /// Warns about each key of a `{| ... |}` whose public key the protocol never computes.
    pub(super) fn warn_about_unpaired_keys(&mut self) {
        let KeyPairUses { private_key_heads, mut undeclared_keys } = std::mem::take(&mut self.key_pairs);
        undeclared_keys.retain(|&(key, ..)| !private_key_heads.contains(&self.protocol.terms.get_op(key)));
        for (key, span, rewrite) in undeclared_keys.into_iter().take(limits::DIAGNOSTICS + 1) {
            self.emit_warning(span, ResolveWarning::NotAKeyPair { key: self.print_term(key), rewrite });
        }
    }

    /// Warns if `key`, the key of the symmetric `ciphertext`, is half of a key pair.
    #[inline(never)]
    pub(super) fn check_symmetric_key(&mut self, key: TermId, ciphertext: &Expr, position: Position) {
        let Some(kind) = self
            .get_key_pair_kind(key)
            .filter(|_| self.context != Context::Rule && self.diagnostics.len() <= limits::DIAGNOSTICS)
        else {
            return;
        };
        let ExprKind::Symmetric { body, key: key_syntax, data } = &ciphertext.kind else { return };
        let needs_inverse = position == Position::Binding;
        // A pattern decrypts with a `PrivateKey` and verifies with an `AuthKey`. A term does the opposite.
        let has_equivalent = data.is_none() && needs_inverse == matches!(kind, KeyKind::Private | KeyKind::Auth);
        let rewrite = (has_equivalent && self.expansion_site.is_none()).then(|| CiphertextRewrite {
            ciphertext: ciphertext.span,
            body: body[0].span.to(body[body.len() - 1].span),
            key: key_syntax.span,
            needs_inverse,
        });
        let is_public = matches!(kind, KeyKind::Public | KeyKind::Auth);
        let warning = ResolveWarning::KeyPairAsSharedKey { key: self.print_term(key), is_public, rewrite };
        self.emit_warning(key_syntax.span, warning);
    }

    /// Returns the kind of `key` if it is a `pk`, or if its declared type is that of half of a key pair.
    fn get_key_pair_kind(&self, key: TermId) -> Option<KeyKind> {
        let declared_kind = match self.protocol.terms.get_op(key.strip_inverse()) {
            Op::Global(global) => Some(&self.protocol.globals[global].ty.kind),
            Op::Fresh(name, _) if self.protocol.variables[name].step.is_some() => {
                Some(&self.protocol.get_name_type(name).base().kind)
            }
            _ => None,
        };
        match (declared_kind, self.protocol.get_private_key(key).is_some()) {
            (Some(TypeKind::Key { kind: KeyKind::Sign, .. }), true) => Some(KeyKind::Auth),
            (_, true) => Some(KeyKind::Public),
            (Some(&TypeKind::Key { kind: kind @ (KeyKind::Private | KeyKind::Sign), .. }), false) => Some(kind),
            _ => {
                [KeyKind::Public, KeyKind::Auth].into_iter().find(|&kind| self.role.claimed_keys.contains(&(key, kind)))
            }
        }
    }
}
