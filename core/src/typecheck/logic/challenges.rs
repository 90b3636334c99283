//! Encodes the types of secret challenges.

use super::atoms::Atom;
use super::scope::Arguments;
use super::{Formula, Logic, Scope};
use crate::model::{Condition, EventSignatureId, Fact, NonceKind, Type, TypeKind};
use crate::terms::{Op, TermId};

/// An element of the serialization of a list of facts, by which two lists are compared.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum FactToken {
    Terms(Arguments),
    Begun(EventSignatureId, bool),
    Type(std::mem::Discriminant<TypeKind>, [usize; 2]),
    Close,
}

impl<'p> Logic<'p> {
    pub(super) fn find_challenge_type(&self, nonce: TermId, expected: NonceKind) -> Option<(&'p Type, &'p [Fact])> {
        let Op::Fresh(name, _) = self.get_terms().get_op(nonce) else { return None };
        match self.protocol.get_name_type(name) {
            ty @ Type { kind: TypeKind::Challenge { kind, facts }, .. } if *kind == expected => Some((ty, facts)),
            _ => None,
        }
    }

    /// `nonce` was generated for honest holders, as a secret challenge with `facts`.
    pub(super) fn encode_challenge_type(
        &mut self,
        nonce: TermId,
        kind: NonceKind,
        facts: &[Fact],
        scope: &Scope,
    ) -> Formula {
        let mut tokens = vec![];
        self.serialize_facts(facts, scope, &mut tokens);
        self.memoize_atom(Atom::ChallengeType(nonce, kind, tokens.clone()), |logic, has_type| {
            if let (Op::Fresh(_, run), Some((ty, facts))) =
                (logic.get_terms().get_op(nonce), logic.find_challenge_type(nonce, kind))
            {
                let (mut declared, scope) = (vec![], Scope::from_run(run));
                logic.serialize_facts(facts, &scope, &mut declared);
                let is_honest = !logic.encode_any_compromised(&ty.owners, &scope);
                logic.relate_to_declaration(has_type, is_honest, declared == tokens);
            } else if !logic.is_opaque(nonce) {
                logic.assume(!has_type);
            }
            let is_publishable = logic.encode_publishable(nonce);
            let is_discharged = logic.encode_facts(facts, Some(nonce), scope);
            let is_answered = if kind == NonceKind::Soph { is_publishable } else { logic.encode_answered(nonce) };
            logic.assume_equivalent(has_type, is_answered, is_discharged);
            if kind == NonceKind::Sosh {
                logic.assume_any([!has_type, !is_publishable]);
            }
        })
    }

    fn serialize_facts(&mut self, facts: &[Fact], scope: &Scope, tokens: &mut Vec<FactToken>) {
        for fact in facts {
            tokens.push(FactToken::Terms(self.evaluate_terms(&fact.unless, scope)));
            match &fact.condition {
                Condition::Begun { label, is_repeatable } => {
                    tokens.push(FactToken::Begun(label.signature, *is_repeatable));
                    tokens.push(FactToken::Terms(self.evaluate_terms(&label.values, scope)));
                }
                Condition::Has { term, ty } => {
                    let (detail, terms, inner): ([usize; 2], &[TermId], &[Fact]) = match &ty.kind {
                        TypeKind::Any | TypeKind::Un | TypeKind::Host | TypeKind::Server => ([0, 0], &[], &[]),
                        TypeKind::Public { is_authorized } => ([usize::from(*is_authorized), 0], &[], &[]),
                        TypeKind::Private { is_authorized, is_forward } => {
                            ([*is_authorized, *is_forward].map(usize::from), &[], &[])
                        }
                        TypeKind::Key { kind, authorizes } => ([*kind as usize, 0], authorizes, &[]),
                        TypeKind::Nonce { id, arguments, .. } => ([id.index(), 0], arguments, &[]),
                        TypeKind::Challenge { kind, facts } | TypeKind::Response { kind, facts } => {
                            ([*kind as usize, 0], &[], facts)
                        }
                    };
                    tokens.push(FactToken::Type(std::mem::discriminant(&ty.kind), detail));
                    tokens.extend(
                        [&[*term], terms, &ty.owners].map(|terms| FactToken::Terms(self.evaluate_terms(terms, scope))),
                    );
                    self.serialize_facts(inner, scope, tokens);
                }
            }
        }
        tokens.push(FactToken::Close);
    }
}
