//! The resolved protocol: no names to look up, and no aliases, named terms, `let`s or bare types remain.

mod authorization;
mod bundled;
mod cascade;
pub mod error;
mod excuses;
mod load;
mod operands;
mod primitives;
mod print;
mod resolve;
mod roles;
mod state;
mod types;

pub use bundled::BundledModule;
pub use excuses::{Excuse, LabelPattern};
pub use load::{Imports, Loaded, Outline, load, load_outline};
use oxc_index::IndexVec;
pub use primitives::{Constructor, Destructor, RewriteRule};
pub use resolve::{Definition, DefinitionKind, NameIndex, Reference};
pub use roles::{Abbreviation, Action, EventSignature, Label, Parameter, Role, Step};
pub use state::{Cell, IntegerType, Predicate, RowPattern, Table};
pub use types::{Condition, Contract, Fact, KeyKind, NonceKind, Type, TypeKind};

pub use crate::ids::{
    CellId, ConstructorId, DestructorId, EventSignatureId, GlobalId, GoalId, IntegerId, NonceTypeId, ReadId, RoleId,
    StepId, TableId, TagId, VarId,
};
use crate::source::{Sources, Span};
use crate::terms::{Op, TermId, Terms};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Attacker {
    /// No host is compromised.
    Outsider,
    /// Any host may be compromised, but runs execute at honest ones.
    #[default]
    Insider,
    /// An insider that may also start honest runs at compromised hosts: key-compromise impersonation (KCI).
    Thief,
}

impl Attacker {
    pub const ALL: [Self; 3] = [Self::Outsider, Self::Insider, Self::Thief];

    /// The word after `attacker` in a file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Outsider => "outsider",
            Self::Insider => "insider",
            Self::Thief => "thief",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|attacker| attacker.name() == name)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Protocol {
    pub sources: Sources,
    pub attacker: Attacker,
    /// No term is deeper than `limits::TERM_DEPTH`, and none mixes the variables of two roles or declarations.
    pub terms: Terms,
    pub variables: IndexVec<VarId, Variable>,
    pub globals: IndexVec<GlobalId, Global>,
    /// The `public` constants that are not hosts, words and strings included. Empty unless some parameter has the type `Public`.
    pub public_constants: Vec<TermId>,
    /// The constant of type `IdentityShare`, if there is one: `dh(x, share)` is that constant if `share` is.
    pub identity_share: Option<TermId>,
    pub tags: IndexVec<TagId, Tag>,
    pub constructors: IndexVec<ConstructorId, Constructor>,
    pub destructors: IndexVec<DestructorId, Destructor>,
    pub cells: IndexVec<CellId, Cell>,
    pub tables: IndexVec<TableId, Table>,
    /// The values of the numerals, each once.
    pub integers: IndexVec<IntegerId, cryptyc_ir::Integer>,
    /// The conditions of the `eventually` goals.
    pub liveness_conditions: Vec<Predicate>,
    /// Whether it is closed, as the manual defines it, and has a role. It is if it has an `eventually`.
    pub is_closed: bool,
    /// Whether a term to which a contract may apply can get into a cell, a table, or a variable of a `Join` or a `Loop`.
    pub stores_authorized_terms: bool,
    pub nonce_types: IndexVec<NonceTypeId, NonceType>,
    pub event_signatures: IndexVec<EventSignatureId, EventSignature>,
    pub roles: IndexVec<RoleId, Role>,
    /// Each role's steps are stored together, in preorder of its dominator tree.
    pub steps: IndexVec<StepId, Step>,
    /// In the order of the text.
    pub goals: IndexVec<GoalId, Goal>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// `_` for a wildcard or a bare type in a pattern.
    pub name: String,
    pub span: Span,
    /// `Op::Fresh` for a name from `new`, and else `Op::Variable`.
    pub term: TermId,
    /// The step that binds it. The variables of contracts and `fun`s have none.
    pub step: Option<StepId>,
    /// Whether only a host can be its value: a binder or parameter of type `Host` or `Server`. See also
    /// `Parameter::is_public`.
    pub is_host: bool,
    /// Present for a binder or a parameter of type `Int`, whose value can only be such an integer.
    pub integer_type: Option<IntegerType>,
}

/// A constant or a family of long-term keys. A `fun` of a public key is no global: it is the inverse of one.
#[derive(Clone, Debug)]
pub struct Global {
    /// An unnamed family is called after its type, such as `PrivateKey`, and a string is called by its literal.
    pub name: String,
    /// For a private key, the name under which its `pk` is printed, if that takes the same arguments.
    pub public_name: Option<String>,
    pub span: Span,
    pub parameters: Vec<VarId>,
    /// Over the parameters. A base type, or for a constant host `Server`.
    pub ty: Type,
    /// The indices of the arguments that are owners. Any other owner is a constant, and so honest.
    pub owners: Vec<usize>,
    /// Whether it has two parameters, whose order does not matter. `Terms` does not apply that equation.
    pub is_symmetric: bool,
}

#[derive(Clone, Debug)]
pub struct Tag {
    pub name: String,
    pub span: Span,
    pub contract: Option<Contract>,
}

#[derive(Clone, Debug)]
pub struct NonceType {
    pub name: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Goal {
    /// Such as `end (a sends m to b)` or `nb : Private(a, b)`. It has no `unless` if there is an `excuse`.
    pub text: String,
    pub span: Span,
    /// The hosts whose compromise excuses it, by their names in the text, the speaker and own host included.
    pub excused_by: Vec<String>,
    /// The disjuncts after `unless` that are no `compromised(...)`. Those are among the step's `honesty_assumptions`.
    pub excuse: Option<Excuse>,
    /// Whether a reveal of the value itself excuses it: it is the goal of a `new`, a constant, a `fun` or a key parameter.
    pub is_excused_by_own_reveal: bool,
    pub subject: Subject,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// An `Action::End`, an `Action::Secret` or an `Action::Assert`.
    Step(StepId),
    /// A declared long-term secret, at any arguments whose owners are honest.
    Global(GlobalId),
    /// An index into `Protocol::liveness_conditions`.
    Eventually(usize),
}

impl Protocol {
    /// Whether every term with this head is a host.
    pub fn is_host(&self, op: Op) -> bool {
        match op {
            Op::Variable(var, _) => self.variables[var].is_host,
            Op::Global(global) => matches!(self.globals[global].ty.kind, TypeKind::Server),
            _ => false,
        }
    }

    /// Whether a term with this head is a name from `new`, or a long-term `PrivateKey` or `SignKey`.
    pub fn has_public_key(&self, op: Op) -> bool {
        match op {
            Op::Fresh(..) => true,
            Op::Global(global) => {
                matches!(self.globals[global].ty.kind, TypeKind::Key { kind: KeyKind::Private | KeyKind::Sign, .. })
            }
            _ => false,
        }
    }

    /// Whether the order of the two arguments of `op` does not matter.
    pub fn is_commutative(&self, op: Op) -> bool {
        op == Op::Dh || matches!(op, Op::Global(global) if self.globals[global].is_symmetric)
    }

    /// Whether only a run knows if the value of `term` is a public key.
    pub fn has_dynamic_inverse(&self, term: TermId) -> bool {
        match self.terms.get_op(term) {
            op @ Op::Variable(..) => !self.is_host(op),
            op => matches!(op, Op::Destructor(_) | Op::PublicKey | Op::Read(..) | Op::Xor),
        }
    }

    pub fn has_xor(&self) -> bool {
        self.terms.iter().any(|term| self.terms.get_op(term) == Op::Xor)
    }

    /// `pk(term)`. The caller compares its depth with the limit.
    pub fn intern_public_key(&mut self, term: TermId) -> TermId {
        match term.is_inverse() || self.has_dynamic_inverse(term) {
            true => self.terms.intern(Op::PublicKey, &[term]),
            false => term.inverse(),
        }
    }

    /// The `s` of a `term` that is written `pk(s)`.
    pub fn get_private_key(&self, term: TermId) -> Option<TermId> {
        match self.terms.view(term) {
            (Op::PublicKey, &[key]) => Some(key),
            (Op::Inverse, &[key]) if !self.has_dynamic_inverse(key) => Some(key),
            _ => None,
        }
    }

    /// Like `Terms::view`, but with the head `Op::PublicKey` for both representations of `pk(s)`.
    pub fn view_canonical(&self, term: TermId) -> (Op, &[TermId]) {
        let (op, arguments) = self.terms.view(term);
        (if self.get_private_key(term).is_some() { Op::PublicKey } else { op }, arguments)
    }

    pub fn has_reveals(&self) -> bool {
        self.event_signatures.iter().any(|signature| signature.is_reveal)
    }

    /// The type at which `name` is generated.
    pub fn get_name_type(&self, name: VarId) -> &Type {
        match self.variables[name].step.map(|step| &self.steps[step].action) {
            Some(Action::New { ty, .. }) => ty,
            _ => unreachable!("only `new` makes a name"),
        }
    }

    /// The steps of `role`, in preorder.
    pub fn iter_steps(&self, role: RoleId) -> impl ExactSizeIterator<Item = StepId> + use<> {
        let start = self.roles[role].start;
        (start.index()..self.steps[start].subtree_end.index()).map(StepId::new)
    }

    /// The variables and names that the steps of `role` bind.
    pub fn iter_variables(&self, role: RoleId) -> impl Iterator<Item = VarId> {
        let binders = self.iter_steps(role).flat_map(|step| {
            let (binders, joined, looped): (&[_], &[_], &[_]) = match &self.steps[step].action {
                Action::New { name, .. } => (std::slice::from_ref(name), &[], &[]),
                Action::Input { binders, .. }
                | Action::Match { binders, .. }
                | Action::Lookup { row: RowPattern { binders, .. }, .. } => (binders, &[], &[]),
                Action::Join { variables, .. } => (&[], variables, &[]),
                Action::Loop { variables } => (&[], &[], variables),
                _ => (&[], &[], &[]),
            };
            binders.iter().chain(joined.iter().map(|entry| &entry.0)).chain(looped.iter().map(|entry| &entry.0))
        });
        self.roles[role].parameters.iter().map(|parameter| &parameter.variable).chain(binders).copied()
    }

    /// What the attacker supplies at `step`: the message of an input, or the parameters that are no hosts.
    pub fn iter_received_terms(&self, step: StepId) -> impl Iterator<Item = TermId> {
        let (pattern, parameters) = match self.steps[step].action {
            Action::Input { pattern, .. } => (Some(pattern), &[][..]),
            Action::Start => (None, &self.roles[self.steps[step].role].parameters[..]),
            _ => (None, &[][..]),
        };
        let parameters = parameters.iter().map(|parameter| &self.variables[parameter.variable]);
        pattern.into_iter().chain(parameters.filter(|variable| !variable.is_host).map(|variable| variable.term))
    }

    /// `last`, and then its ancestors up to the role's start.
    pub fn iter_ancestors(&self, last: StepId) -> impl Iterator<Item = StepId> {
        std::iter::successors(Some(last), |&step| self.steps[step].parent)
    }

    /// Whether a run that has executed `later` has executed `earlier`. A step is its own ancestor.
    pub fn is_ancestor(&self, earlier: StepId, later: StepId) -> bool {
        earlier <= later && later < self.steps[earlier].subtree_end
    }

    /// The children of `step`. Several are the arms of a branch and then its `Join`, or the body and the exit of a loop.
    pub fn iter_successors(&self, step: StepId) -> impl Iterator<Item = StepId> {
        let end = self.steps[step].subtree_end;
        let within = move |next: StepId| (next < end).then_some(next);
        std::iter::successors(within(step + 1), move |&next| within(self.steps[next].subtree_end))
    }

    /// The values of `label` that name the host of its `begin`: the manual's speaker.
    pub fn iter_originators<'a>(&'a self, label: &'a Label) -> impl Iterator<Item = TermId> {
        self.event_signatures[label.signature].originator_indices.iter().map(|&index| label.values[index])
    }

    pub fn get_line(&self, span: Span) -> u32 {
        self.sources[span.file].line(span.start)
    }

    pub fn get_text(&self, span: Span) -> &str {
        &self.sources[span.file].text[span.start as usize..span.end as usize]
    }
}
