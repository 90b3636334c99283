//! Resolves types and facts.

use super::Resolver;
use super::names::{Namespace, Resolution};
use super::terms::Position;
use crate::limits;
use crate::model::error::{DestructorBan, MisplacedForm, NameUsage, ResolveError, StateError, TypePosition};
use crate::model::{Condition, Fact, KeyKind, NonceKind, Type, TypeKind};
use crate::source::Span;
use crate::syntax::{Apply, Expr, ExprKind, Name};
use crate::terms::{Op, TermId};

/// The depth that a type counts for. It uses more stack than a term, here and in every later stage.
const TYPE_DEPTH: u32 = 5;

#[rustfmt::skip]
pub(super) const BUILT_IN_TYPES: [&str; 22] = [
    "Any", "Un", "Host", "Server", "Public", "Private", "Payload", "ForwardSecret",
    "SharedKey", "HashKey", "PrivateKey", "PublicKey", "SignKey", "AuthKey",
    "PoshChall", "SophChall", "SoshChall", "PoshResp", "SophResp", "SoshResp",
    "Word", "Socket",
];

/// The type of the identity element of the Diffie-Hellman group. Unlike `BUILT_IN_TYPES`, a file can redeclare it.
pub(super) const IDENTITY_SHARE_TYPE: &str = "IdentityShare";

/// Returns the built-in type `name`, without arguments. `Word` and `Socket` are not types of values.
fn get_built_in_type(name: &str) -> Option<TypeKind> {
    let key = |kind| TypeKind::Key { kind, authorizes: vec![] };
    let challenge = |kind| TypeKind::Challenge { kind, facts: vec![] };
    let response = |kind| TypeKind::Response { kind, facts: vec![] };
    Some(match name {
        "Any" => TypeKind::Any,
        "Un" => TypeKind::Un,
        "Host" => TypeKind::Host,
        "Server" => TypeKind::Server,
        "Public" => TypeKind::Public { is_authorized: false },
        "Private" | "Payload" => TypeKind::Private { is_authorized: false, is_forward: false },
        "ForwardSecret" => TypeKind::Private { is_authorized: false, is_forward: true },
        "SharedKey" => key(KeyKind::Shared),
        "HashKey" => key(KeyKind::Hash),
        "PrivateKey" => key(KeyKind::Private),
        "PublicKey" => key(KeyKind::Public),
        "SignKey" => key(KeyKind::Sign),
        "AuthKey" => key(KeyKind::Auth),
        "PoshChall" => challenge(NonceKind::Posh),
        "SophChall" => challenge(NonceKind::Soph),
        "SoshChall" => challenge(NonceKind::Sosh),
        "PoshResp" => response(NonceKind::Posh),
        "SophResp" => response(NonceKind::Soph),
        "SoshResp" => response(NonceKind::Sosh),
        _ => return None,
    })
}

impl Type {
    pub(super) fn is_base(&self) -> bool {
        match self.kind {
            TypeKind::Un | TypeKind::Public { .. } | TypeKind::Private { .. } => true,
            TypeKind::Key { .. } => self.is_secret(),
            _ => false,
        }
    }

    pub(super) fn is_host(&self) -> bool {
        matches!(self.kind, TypeKind::Host | TypeKind::Server)
    }

    /// Whether its holders come from its context. Those of a `nonce` type come from its declaration.
    pub(super) fn is_bare(&self) -> bool {
        use TypeKind::{Challenge, Private, Public};
        matches!(self.kind, Public { is_authorized: false } | Private { is_authorized: false, .. } | Challenge { .. })
    }

    /// Assigns `owners` to each bare type in this one, and appends its span to `bare_types`.
    pub(super) fn assign_default_owners(&mut self, owners: &[TermId], bare_types: &mut Vec<Span>) {
        if self.is_bare() {
            self.owners = owners.to_vec();
            bare_types.push(self.span);
        }
        if let TypeKind::Challenge { facts, .. } | TypeKind::Response { facts, .. } = &mut self.kind {
            facts.iter_mut().for_each(|fact| fact.assign_default_owners(owners, bare_types));
        }
    }
}

impl Fact {
    pub(super) fn assign_default_owners(&mut self, owners: &[TermId], bare_types: &mut Vec<Span>) {
        if let Condition::Has { ty, .. } = &mut self.condition {
            ty.assign_default_owners(owners, bare_types);
        }
    }
}

impl Resolver<'_> {
    /// Returns `ty` with its aliases expanded and without its arguments. Reports no error.
    pub(super) fn get_type_head(&self, ty: &Apply) -> Option<Type> {
        match self.get_resolution(Namespace::Type, ty.name) {
            Some(Resolution::Definition(index, _)) => self.definitions[index].type_head.clone(),
            _ => get_built_in_type(self.get_text(ty.name)).map(|kind| Type { kind, owners: vec![], span: ty.span }),
        }
    }

    /// `subject` is the term that is annotated with `ty`. Bare types get their holders later.
    pub(super) fn resolve_type(&mut self, ty: &Apply, subject: Option<TermId>) -> Option<Type> {
        self.with_depth(TYPE_DEPTH, limits::COST_OF_ENTRY, ty.span, |this| {
            this.with_destructor_ban(DestructorBan::Type, |this| match get_built_in_type(this.get_text(ty.name)) {
                Some(kind) => this.resolve_built_in_type(kind, ty, subject),
                None => this.resolve_declared_type(ty, subject),
            })
        })
    }

    fn resolve_declared_type(&mut self, ty: &Apply, subject: Option<TermId>) -> Option<Type> {
        let Some(Resolution::Definition(index, _)) = self.lookup_global(Namespace::Type, ty.name) else {
            return match self.get_text(ty.name) {
                "Word" | "Socket" | IDENTITY_SHARE_TYPE => self.report_misplaced_type(ty, TypePosition::Value),
                _ if self.is_built_in_integer_type(ty.name) => {
                    self.report_error(ty.span, StateError::MisplacedIntegerType)
                }
                _ => self.report_undefined(ty.name, NameUsage::Type),
            };
        };
        let arguments = self.resolve_arguments(index, ty, Position::Term)?;
        let body = self.definitions[index].syntax.ty()?;
        let expanded =
            self.expand_definition(index, &arguments, ty.span, |this, _| this.resolve_type(body, subject))?;
        let expanded = Type { span: ty.span, ..expanded };
        let Some(id) = self.definitions[index].nonce_type else { return Some(expanded) };
        let owners = expanded.owners.clone();
        let kind = TypeKind::Nonce { id, arguments: arguments.to_vec(), base: Box::new(expanded) };
        Some(Type { kind, owners, span: ty.span })
    }

    fn resolve_built_in_type(&mut self, mut kind: TypeKind, ty: &Apply, subject: Option<TermId>) -> Option<Type> {
        let mut owners = vec![];
        match &mut kind {
            TypeKind::Public { is_authorized } | TypeKind::Private { is_authorized, .. } => {
                *is_authorized = ty.arguments.is_some();
                owners = self.resolve_terms(ty.arguments(), Position::Term)?.to_vec();
            }
            TypeKind::Key { authorizes, .. } => {
                *authorizes = self.resolve_terms(ty.arguments(), Position::Term)?.to_vec();
                // A key is not its own holder. The comparison is syntactic: no `match` is substituted.
                owners.extend(authorizes.iter().filter(|&&argument| Some(argument) != subject));
            }
            TypeKind::Challenge { kind: NonceKind::Posh, .. } | TypeKind::Response { kind: NonceKind::Soph, .. } => {
                self.check_no_type_arguments(ty, true)?;
            }
            TypeKind::Challenge { kind, facts } => {
                *facts = self.resolve_challenge_facts(*kind, ty.arguments(), subject)?
            }
            TypeKind::Response { facts, .. } => *facts = self.resolve_all(ty.arguments(), Self::resolve_fact)?,
            _ => self.check_no_type_arguments(ty, false)?,
        }
        Some(Type { kind, owners, span: ty.span })
    }

    #[inline(never)]
    pub(super) fn check_no_type_arguments(&mut self, ty: &Apply, is_nonce_type: bool) -> Option<()> {
        if ty.arguments().is_empty() {
            return Some(());
        }
        let (name, given) = (self.get_text(ty.name).into(), ty.arguments().len());
        self.report_error(ty.span, ResolveError::UnexpectedTypeArguments { name, given, is_nonce_type })
    }

    /// Rejects the challenges whose facts could be contradictory, since a contradiction would prove anything.
    fn resolve_challenge_facts(&mut self, kind: NonceKind, facts: &[Expr], nonce: Option<TermId>) -> Option<Vec<Fact>> {
        self.resolve_all(facts, |this, expr| {
            if kind == NonceKind::Soph && matches!(expr.without_unless().kind, ExprKind::Typed { .. }) {
                return this.report_error(expr.span, ResolveError::TypeInSophChallenge);
            }
            let fact = this.resolve_fact(expr)?;
            if let Some(nonce) = nonce
                && this.is_annotated_by(nonce, &fact)?
            {
                return this.report_error(expr.span, ResolveError::ChallengeTypesItsNonce);
            }
            Some(fact)
        })
    }

    /// Whether `fact`, or a fact nested in it, gives a type to a term that contains `nonce`.
    fn is_annotated_by(&mut self, nonce: TermId, fact: &Fact) -> Option<bool> {
        let Condition::Has { term, ty } = &fact.condition else { return Some(false) };
        self.consume_fuel(1, fact.span)?;
        let mut is_found = self
            .find_subterm(*term, nonce.index(), fact.span, |_, subterm| subterm == nonce.strip_inverse())?
            .is_some();
        if let TypeKind::Challenge { facts, .. } | TypeKind::Response { facts, .. } = &ty.kind {
            for fact in facts {
                is_found = is_found || self.is_annotated_by(nonce, fact)?;
            }
        }
        Some(is_found)
    }

    pub(super) fn resolve_fact(&mut self, expr: &Expr) -> Option<Fact> {
        let unless = match &expr.kind {
            ExprKind::Unless { formula, .. } => self.resolve_compromise_formula(formula),
            _ => Some(vec![]),
        };
        let condition = match &expr.without_unless().kind {
            ExprKind::Begun { label, is_repeatable } => {
                Condition::Begun { label: self.resolve_label(label)?, is_repeatable: *is_repeatable }
            }
            ExprKind::Typed { term, ty } => {
                let term = self.resolve_term(term, Position::Term);
                let ty = self.resolve_type(ty, term)?;
                Condition::Has { term: term?, ty }
            }
            _ => return self.report_error(expr.span, MisplacedForm::NotAFact),
        };
        match &condition {
            Condition::Begun { label, .. } => self.require_evaluation(&label.values),
            Condition::Has { term, .. } => self.require_evaluation(&[*term]),
        }
        Some(Fact { condition, unless: unless?, excuse: None, span: expr.span })
    }

    pub(super) fn resolve_hosts(&mut self, names: &[Name]) -> Option<Vec<TermId>> {
        if let Some(last) = names.last() {
            self.check_list_length(names.len(), names[0].span.to(last.span))?;
        }
        self.resolve_all(names, |this, &name| this.resolve_host(name))
    }

    /// Resolves a name whose value can be a host. Types are not checked at run time, so any variable, read or
    /// result of a destructor qualifies.
    #[inline(never)]
    pub(super) fn resolve_host(&mut self, name: Name) -> Option<TermId> {
        let term = self.resolve_name(name, NameUsage::Host)?;
        if matches!(self.protocol.terms.get_op(term), Op::Variable(..) | Op::Destructor(_) | Op::Read(..) | Op::Xor)
            || self.is_host(term)
        {
            return Some(term);
        }
        self.report_error(name.span, ResolveError::NotAHost { name: self.get_text(name).into() })
    }

    #[cold]
    #[inline(never)]
    pub(super) fn report_misplaced_type<T>(&mut self, ty: &Apply, position: TypePosition) -> Option<T> {
        let declaration = self.global_names.get(&(Namespace::Type, ty.name.symbol)).map(|entry| entry.span);
        self.report_error(
            ty.span,
            ResolveError::MisplacedType { name: self.get_text(ty.name).into(), position, declaration },
        )
    }
}
