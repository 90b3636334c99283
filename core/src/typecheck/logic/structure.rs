//! The properties of a term that follow from its structure.
//!
//! A variable has an atom for each. Any other term has one only for what its structure does not decide: that it has
//! leaked, that it is a forward secret, or that the public destructors gain nothing from it.

use super::import::CASE_VARIABLE;
use super::sat::Formulas;
use super::scope::Arguments;
use super::{Formula, Logic, Scope};
use crate::model::error::Operation;
use crate::model::{Attacker, NonceKind, TypeKind, VarId};
use crate::terms::{Op, RunId, TermId};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Property {
    Publishable,
    CompromisedKey,
    Compromised,
    Host,
    PublicKey,
    Untainted,
    HasNoContract,
    Valid,
    Answered,
    ForwardSecret,
    Leaked,
}

impl Logic<'_> {
    /// The formula for `property` of `term`, which `define` builds on the first call.
    pub(super) fn memoize_property(
        &mut self,
        property: Property,
        term: TermId,
        define: impl FnOnce(&mut Self) -> Formula,
    ) -> Formula {
        if let Some(&formula) = self.properties.get(&(property, term)) {
            return formula;
        }
        self.consumed_fuel += 2;
        let formula = define(self);
        self.properties.insert((property, term), formula);
        formula
    }

    /// Whether `term` or its inverse has an unknown value: it is a variable that is not declared to be a host, an
    /// `Op::PublicKey`, or an operation that the case has not evaluated.
    pub fn is_opaque(&self, term: TermId) -> bool {
        match self.get_terms().get_op(term.strip_inverse()) {
            op @ Op::Variable(variable, _) => variable == CASE_VARIABLE || !self.protocol.is_host(op),
            op => matches!(op, Op::PublicKey | Op::Xor) || Operation::of(op).is_some(),
        }
    }

    /// Whether it is certain that `term` is no public key.
    pub(super) fn is_private_key(&self, term: TermId) -> bool {
        !term.is_inverse() && (!self.is_opaque(term) || self.snapshot.private_keys.contains(&term))
    }

    /// Whether every instance of `term` has its head.
    pub(super) fn has_known_head(&self, term: TermId) -> bool {
        !self.is_opaque(term) || self.is_private_key(term.inverse())
    }

    /// The conjunction of `encode` over `terms`.
    pub fn encode_all(&mut self, terms: &[TermId], encode: impl Fn(&mut Self, TermId) -> Formula) -> Formula {
        let mut conjuncts = Formulas::new();
        for &term in terms {
            conjuncts.push(encode(self, term));
        }
        self.encode_and(conjuncts)
    }

    pub(super) fn encode_host(&mut self, term: TermId) -> Formula {
        if !self.is_opaque(term) {
            return self.protocol.is_host(self.get_terms().get_op(term)).into();
        }
        self.memoize_property(Property::Host, term, |logic| {
            let is_host = logic.solver.add_atom();
            logic.assume_public_atom(is_host, term);
            is_host
        })
    }

    pub(super) fn encode_is_public_key(&mut self, term: TermId) -> Formula {
        if self.is_private_key(term.strip_inverse()) {
            return term.is_inverse().into();
        }
        let atom = self.memoize_property(Property::PublicKey, term.strip_inverse(), |logic| logic.solver.add_atom());
        if term.is_inverse() { !atom } else { atom }
    }

    /// `term` is a compromised host.
    pub(super) fn encode_compromised(&mut self, term: TermId) -> Formula {
        let is_variable = matches!(self.get_terms().get_op(term.strip_inverse()), Op::Variable(..) | Op::Read(..));
        if self.protocol.attacker == Attacker::Outsider || !is_variable {
            return Formula::FALSE;
        }
        self.memoize_property(Property::Compromised, term, |logic| {
            let (is_compromised, is_host) = (logic.solver.add_atom(), logic.encode_host(term));
            logic.assume_any([!is_compromised, is_host]);
            is_compromised
        })
    }

    /// One of `hosts`, which are terms of the model, is a compromised host.
    pub fn encode_any_compromised(&mut self, hosts: &[TermId], scope: &Scope) -> Formula {
        let hosts = self.evaluate_terms(hosts, scope);
        !self.encode_all(&hosts, |logic, host| !logic.encode_compromised(host))
    }

    /// The declared types let the attacker know `term`, or it does know it.
    pub fn encode_publishable(&mut self, term: TermId) -> Formula {
        self.memoize_property(Property::Publishable, term, |logic| {
            if !logic.has_known_head(term) {
                return logic.solver.add_atom();
            }
            let (op, mut is_publishable) =
                (logic.get_terms().get_op(term), logic.encode_structurally_publishable(term));
            let Some(exposure) = logic.exposure.clone().filter(|exposure| exposure.may_leak(op)) else {
                return is_publishable;
            };
            if exposure.is_analyzed(op) {
                let is_harmless = logic.encode_harmless(term, &exposure);
                is_publishable = logic.encode_and([is_publishable, is_harmless]);
            }
            if is_publishable == Formula::TRUE || logic.is_secret_challenge(term) {
                return is_publishable;
            }
            let has_leaked = logic.encode_leaked(term);
            logic.encode_or([is_publishable, has_leaked])
        })
    }

    /// The row for `term`, whose head is known, in the table of `docs/typing.md`.
    pub(super) fn encode_structurally_publishable(&mut self, term: TermId) -> Formula {
        let (op, arguments) = self.view_term(term);
        match op {
            Op::Variable(..) | Op::Integer(_) | Op::Hash | Op::KeyedHash | Op::Constructor(_) => Formula::TRUE,
            // Every term has a public key, so `{| m |}k` shows `m` unless `k` is one.
            Op::Inverse => Formula::TRUE,
            Op::Fresh(name, run) => self.encode_publishable_name(term, name, run),
            Op::Global(global) if self.protocol.globals[global].ty.is_secret() => {
                let indices = self.protocol.globals[global].owners.iter();
                let owners: Arguments = indices.map(|&index| arguments[index]).collect();
                !self.encode_all(&owners, |logic, host| !logic.encode_compromised(host))
            }
            Op::Global(_) => Formula::TRUE,
            Op::Pair | Op::Tag(_) | Op::Kdf => self.encode_all(&arguments, Self::encode_publishable),
            Op::Dh => !self.encode_all(&arguments, |logic, share| !logic.encode_publishable(share.inverse())),
            Op::Encrypt | Op::AsymmetricEncrypt => {
                let can_open = self.encode_publishable(arguments[1].invert_if(op == Op::AsymmetricEncrypt));
                if self.solver.get_value(can_open) == Some(false) {
                    return Formula::TRUE;
                }
                let body = self.encode_publishable(arguments[0]);
                self.encode_or([!can_open, body])
            }
            Op::PublicKey | Op::Destructor(_) | Op::Arithmetic(_) | Op::Read(..) | Op::Now(_) | Op::Xor => {
                unreachable!("the term is opaque")
            }
        }
    }

    /// Whether `term` is a name whose own obligation says when the attacker may know it.
    fn is_secret_challenge(&self, term: TermId) -> bool {
        [NonceKind::Soph, NonceKind::Sosh].into_iter().any(|kind| self.find_challenge_type(term, kind).is_some())
    }

    fn encode_publishable_name(&mut self, term: TermId, name: VarId, run: RunId) -> Formula {
        let ty = self.protocol.get_name_type(name);
        match &ty.kind {
            TypeKind::Challenge { kind: NonceKind::Soph, facts } => self.encode_discharged(term, ty, facts, run),
            kind if ty.is_secret() || matches!(kind, TypeKind::Challenge { kind: NonceKind::Sosh, .. }) => {
                self.encode_any_compromised(&ty.owners, &Scope::from_run(run))
            }
            _ => Formula::TRUE,
        }
    }

    /// `term` contains no name that the attacker generated.
    pub(super) fn encode_untainted(&mut self, term: TermId) -> Formula {
        let term = term.strip_inverse();
        self.memoize_property(Property::Untainted, term, |logic| match logic.is_opaque(term) {
            true => logic.solver.add_atom(),
            false => logic.encode_all(&logic.view_term(term).1, Self::encode_untainted),
        })
    }

    /// `term`, without its outer hashes, does not have a tag with a contract.
    pub(super) fn encode_has_no_contract(&mut self, term: TermId) -> Formula {
        let term = self.get_terms().strip_hashes(term);
        if self.is_opaque(term) {
            return self.memoize_property(Property::HasNoContract, term, |logic| logic.solver.add_atom());
        }
        self.find_contract(term).is_none().into()
    }

    /// The attacker knows `term` at some time.
    pub(super) fn encode_leaked(&mut self, term: TermId) -> Formula {
        self.memoize_property(Property::Leaked, term, |logic| logic.solver.add_atom())
    }

    /// Some run has executed a goal of forward secrecy on `term`, with no compromised host to excuse it.
    pub(super) fn encode_forward_secret(&mut self, term: TermId) -> Formula {
        self.memoize_property(Property::ForwardSecret, term, |logic| logic.solver.add_atom())
    }
}
