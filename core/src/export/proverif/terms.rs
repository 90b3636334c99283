//! Translates a role's terms, and tracks the identifiers in scope.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::symbols::Symbols;
use super::theory::Primitive;
use crate::export::names::{NameTable, format_call};
use crate::model::{Protocol, Role};
use crate::terms::{Op, TermId};

/// A longer term gets a `let`, which keeps the model linear in the input even if subterms are shared.
const MAX_INLINE_LENGTH: usize = 160;

/// One `let pattern = value in`. The run stops if it fails.
pub struct Binding {
    pub pattern: String,
    pub value: String,
}

impl Binding {
    pub fn format(&self) -> String {
        let Self { pattern, value } = self;
        if pattern.starts_with('=') {
            format!("let ({pattern}) = {value} in")
        } else {
            format!("let {pattern} = {value} in")
        }
    }
}

/// The class of a term that is used as the key of `{| |}`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeyClass {
    Public,
    Secret,
    /// A term with a dynamic inverse, or that inverse, whose class is known only at run time.
    Unknown,
}

pub struct Scope<'a> {
    pub protocol: &'a Protocol,
    pub symbols: &'a Symbols,
    /// The `let`s to emit before the current statement.
    pub bindings: Vec<Binding>,
    /// Whether a long term must be written out, since no `let` can precede it.
    pub is_inline: bool,
    /// `None` in a rewrite rule, which can contain only constructors: no `let`, `letfun` or destructor.
    role: Option<&'a Role>,
    used: &'a mut BTreeSet<Primitive>,
    names: NameTable<'a>,
    term_names: FxHashMap<TermId, String>,
    /// The undo log of bound identifiers, for leaving a branch.
    trail: Vec<(Option<TermId>, String)>,
}

impl<'a> Scope<'a> {
    pub fn new(
        protocol: &'a Protocol,
        symbols: &'a Symbols,
        used: &'a mut BTreeSet<Primitive>,
        role: Option<&'a Role>,
    ) -> Self {
        let (names, term_names) = (NameTable::nested_in(&symbols.names), FxHashMap::default());
        Self {
            protocol,
            symbols,
            bindings: vec![],
            is_inline: role.is_none(),
            role,
            used,
            names,
            term_names,
            trail: vec![],
        }
    }

    pub fn checkpoint(&self) -> usize {
        self.trail.len()
    }

    pub fn rollback(&mut self, checkpoint: usize) {
        for (term, name) in self.trail.drain(checkpoint..) {
            self.names.release(&name);
            term.and_then(|term| self.term_names.remove(&term));
        }
    }

    /// Lists the identifiers that were bound to terms after `checkpoint`.
    pub fn list_names_since(&self, checkpoint: usize) -> Vec<&str> {
        self.trail[checkpoint..].iter().filter_map(|(term, name)| term.and(Some(name.as_str()))).collect()
    }

    pub fn get_name(&self, term: TermId) -> Option<&str> {
        self.term_names.get(&term).map(String::as_str)
    }

    /// Reserves an identifier, and binds it to `term` if there is one.
    pub fn bind(&mut self, term: Option<TermId>, preferred_name: &str) -> String {
        let name = self.names.reserve(preferred_name);
        self.term_names.extend(term.map(|term| (term, name.clone())));
        self.trail.push((term, name.clone()));
        name
    }

    /// Emits a `let` for `term`, unless it already has an identifier.
    pub fn abbreviate(&mut self, term: TermId, name: &str) {
        if !self.term_names.contains_key(&term) {
            let value = self.translate_definition(term);
            self.define(term, name, value);
        }
    }

    pub fn translate_term(&mut self, term: TermId) -> String {
        if let Some(name) = self.get_name(term) {
            return name.to_owned();
        }
        let text = self.translate_definition(term);
        if text.len() <= MAX_INLINE_LENGTH || self.is_inline {
            text
        } else {
            self.define(term, self.symbols.source_names.get_name(self.protocol, term, "part"), text)
        }
    }

    pub fn translate_terms(&mut self, terms: &[TermId]) -> Vec<String> {
        terms.iter().map(|&term| self.translate_term(term)).collect()
    }

    /// Records that the model must declare `primitive`, and returns `function` unchanged.
    pub fn require_primitive(&mut self, primitive: Primitive, function: &'static str) -> &'static str {
        self.used.insert(primitive);
        if primitive == Primitive::UnknownKeyClass {
            self.used.extend([Primitive::PublicKey, Primitive::Signature]);
        }
        function
    }

    pub fn classify_key(&self, key: TermId) -> KeyClass {
        match key.is_inverse() {
            _ if self.protocol.has_dynamic_inverse(key.strip_inverse()) => KeyClass::Unknown,
            true => KeyClass::Public,
            false => KeyClass::Secret,
        }
    }

    /// Returns the function that builds `{| m |}key`, and the one that opens it with the inverse of `key`.
    pub fn require_asymmetric_functions(&mut self, key: TermId) -> (&'static str, &'static str) {
        let (primitive, constructor, destructor) = match self.classify_key(key) {
            _ if self.symbols.has_single_seal => (Primitive::AnyKeyClass, "seal", "unseal"),
            KeyClass::Public => (Primitive::PublicKey, "aenc", "adec"),
            KeyClass::Secret => (Primitive::Signature, "sign", "checksign"),
            KeyClass::Unknown => (Primitive::UnknownKeyClass, "seal", "unseal"),
        };
        (self.require_primitive(primitive, constructor), destructor)
    }

    fn define(&mut self, term: TermId, preferred_name: &str, value: String) -> String {
        let name = self.bind(Some(term), preferred_name);
        self.bindings.push(Binding { pattern: name.clone(), value });
        name
    }

    fn translate_definition(&mut self, term: TermId) -> String {
        let (symbols, (op, arguments)) = (self.symbols, self.protocol.terms.view(term));
        let (function, arguments) = match (op, arguments) {
            (Op::Variable(..) | Op::Fresh(..), _) => {
                unreachable!("a role binds each of its variables before it uses it")
            }
            (Op::PublicKey, _) => ("pk", arguments),
            (Op::Constructor(id), _) => (symbols.constructors[id].as_str(), arguments),
            (Op::Destructor(id), _) => (symbols.destructors[id].as_str(), arguments),
            (Op::Global(global), _) if self.role.is_none() && self.protocol.is_host(op) => {
                return symbols.format_constant_host(global);
            }
            (Op::Integer(id), _) => (symbols.numerals[id].as_str(), arguments),
            (Op::Arithmetic(_) | Op::Read(..) | Op::Now(_) | Op::Xor, _) => {
                unreachable!("the export refuses it")
            }
            (Op::Global(global), _) => (symbols.globals[global].as_str(), arguments),
            (Op::Tag(tag), _) => (symbols.tags[tag].as_str(), arguments),
            (Op::Pair, _) => ("", arguments),
            (Op::Encrypt, [_, _]) => (self.require_primitive(Primitive::SharedKey, "senc"), arguments),
            (Op::Encrypt, _) => (self.require_primitive(Primitive::AssociatedData, "aead"), arguments),
            (Op::AsymmetricEncrypt, _) => (self.require_asymmetric_functions(arguments[1]).0, arguments),
            (Op::Hash, _) => (self.require_primitive(Primitive::Hash, "hash"), arguments),
            (Op::KeyedHash, _) => {
                (self.require_primitive(Primitive::KeyedHash, "keyedhash"), &[arguments[1], arguments[0]][..])
            }
            (Op::Dh, _) => {
                let function = if self.protocol.identity_share.is_some() { "dhOrIdentity" } else { "dh" };
                (self.require_primitive(Primitive::Dh, function), &self.split_dh_arguments(arguments)[..])
            }
            (Op::Kdf, _) => {
                let kdf = self.require_primitive(Primitive::Kdf(arguments.len()), "kdf");
                (&*format!("{kdf}{}", arguments.len()), arguments)
            }
            (Op::Inverse, _) => match (self.classify_key(term), self.protocol.terms.view(term.strip_inverse())) {
                (KeyClass::Public, (Op::Global(global), inner))
                    if self.role.is_some()
                        && self.get_name(term.strip_inverse()).is_none()
                        && let Some(public_key_function) = &symbols.public_key_functions[global] =>
                {
                    return format!("{public_key_function}({})", self.translate_terms(inner).join(", "));
                }
                (KeyClass::Public | KeyClass::Secret, _) => ("pk", arguments),
                (KeyClass::Unknown, _) => (self.require_primitive(Primitive::OtherHalf, "otherHalf"), arguments),
            },
        };
        format_call(function, &self.translate_terms(arguments))
    }

    /// Returns the role's own private exponent and the peer's share, given the two public `shares` of a `dh`.
    fn split_dh_arguments(&self, shares: &[TermId]) -> [TermId; 2] {
        let terms = &self.protocol.terms;
        let rank = |share: TermId| {
            let (op, owners) = terms.view(share.strip_inverse());
            (
                self.protocol.get_private_key(share).is_some(),
                self.protocol.has_public_key(op),
                matches!(op, Op::Fresh(..)),
                self.role.is_some_and(|role| owners.contains(&role.actor)),
            )
        };
        let own_index = usize::from(rank(shares[1]) > rank(shares[0]));
        // `pk(x)` is an inverse or an `Op::PublicKey`, and `x` is the argument of either.
        [terms.get_arguments(shares[own_index])[0], shares[1 - own_index]]
    }
}
