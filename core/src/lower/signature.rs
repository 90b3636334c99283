//! The primitives of the language, as rows of the IR's signature.

use cryptyc_ir::{Access, Extraction, Integer, Interpretation, Rule, Sort, Storage, Symbol, SymbolId, Terms};
use oxc_index::IndexVec;
use rustc_hash::FxHashMap;

use super::{Lowering, Record};
use crate::model::{Attacker, ConstructorId, GlobalId, TableId, TagId, TypeKind};
use crate::terms::Op;

/// The built-in functions, in the order of their symbols.
const BUILT_INS: [(Op, Sort); 8] = [
    (Op::Pair, Sort::TUPLE),
    (Op::Inverse, Sort::PUBLIC_KEY),
    (Op::Encrypt, Sort::OPAQUE),
    (Op::AsymmetricEncrypt, Sort::OPAQUE),
    (Op::Hash, Sort::OPAQUE),
    (Op::KeyedHash, Sort::OPAQUE),
    (Op::Dh, Sort::OPAQUE),
    (Op::Kdf, Sort::OPAQUE),
];

#[derive(Default)]
pub(super) struct Symbols {
    tags: IndexVec<TagId, SymbolId>,
    globals: IndexVec<GlobalId, SymbolId>,
    constructors: IndexVec<ConstructorId, SymbolId>,
    xor: Option<SymbolId>,
    pub tables: IndexVec<TableId, SymbolId>,
    pub literals: FxHashMap<Integer, SymbolId>,
}

impl Symbols {
    pub fn get_symbol(&self, op: Op) -> SymbolId {
        match op {
            Op::Tag(tag) => self.tags[tag],
            Op::Global(global) => self.globals[global],
            Op::Constructor(constructor) => self.constructors[constructor],
            Op::Xor => self.xor.expect("the model has an `xor`"),
            Op::PublicKey => self.get_symbol(Op::Inverse),
            _ => SymbolId::new(BUILT_INS.iter().position(|entry| entry.0 == op).expect("`op` is a function")),
        }
    }
}

impl Lowering<'_> {
    /// The terms that exist in an execution against the file's attacker.
    pub(super) fn get_universe(&self) -> Sort {
        if self.model.attacker == Attacker::Outsider { Sort::UNCOMPROMISED } else { Sort::ANY }
    }

    pub(super) fn add_symbol(&mut self, op: Option<Op>, sort: Sort, access: Access) -> SymbolId {
        self.source_map.symbols.push(op);
        let is_commutative = op.is_some_and(|op| self.model.is_commutative(op));
        self.protocol.signature.symbols.push(Symbol {
            sort,
            access,
            is_commutative,
            interpretation: Interpretation::Free,
        })
    }

    pub(super) fn add_signature(&mut self) {
        let model = self.model;
        let symbol_count = BUILT_INS.len() + model.tags.len() + model.globals.len() + model.constructors.len() + 1;
        self.protocol.signature.symbols.reserve(symbol_count);
        self.source_map.symbols.reserve(symbol_count);
        for (op, sort) in BUILT_INS {
            // The attacker computes `dh` only by its rule.
            self.add_symbol(Some(op), sort, if op == Op::Dh { Access::Private } else { Access::Public });
        }
        self.symbols.xor = model.has_xor().then(|| self.add_symbol(Some(Op::Xor), Sort::SUM, Access::Public));
        self.protocol.signature.xor = self.symbols.xor;
        self.symbols.tags =
            model.tags.indices().map(|tag| self.add_symbol(Some(Op::Tag(tag)), Sort::TUPLE, Access::Public)).collect();
        for (id, global) in model.globals.iter_enumerated() {
            let (sort, access) = match global.ty.kind {
                TypeKind::Server => (Sort::HONEST_HOST, Access::Public),
                _ if global.ty.is_secret() => (Sort::OPAQUE, Access::LongTerm { owners: global.owners.clone() }),
                _ if global.parameters.is_empty() => (Sort::PUBLIC_CONSTANT, Access::Public),
                _ => (Sort::OPAQUE, Access::Public),
            };
            let symbol = self.add_symbol(Some(Op::Global(id)), sort, access);
            self.symbols.globals.push(symbol);
        }
        for (id, constructor) in model.constructors.iter_enumerated() {
            let access = if constructor.is_private { Access::Private } else { Access::Public };
            let symbol = self.add_symbol(Some(Op::Constructor(id)), Sort::OPAQUE, access);
            self.symbols.constructors.push(symbol);
        }
        self.symbols.tables =
            model.tables.indices().map(|it| self.add_record_symbol(Storage::Table, Record::Table(it))).collect();
        self.add_cell_groups();
        self.add_diffie_hellman_rule();
        self.add_extractions();
    }

    /// `pk(key(x, ...))` follows from `x, ...`.
    pub(super) fn add_public_key_rule(&mut self, key: GlobalId) {
        let (arity, key) = (self.model.globals[key].parameters.len(), self.symbols.globals[key]);
        let (signature, mut terms) = (&mut self.protocol.signature, Terms::with_capacity(arity + 2));
        let premises: Vec<_> = (0..arity).map(|_| terms.add_fresh_variable(Sort::ANY)).collect();
        let private_key = terms.apply(signature, key, &premises);
        let conclusion = terms.apply(signature, self.symbols.get_symbol(Op::Inverse), &[private_key]);
        signature.rules.push(Rule { terms, premises, conclusion });
    }

    /// `dh(x, share)` is the unordered pair of `pk(x)` and `share`, and follows from `x` and `share`.
    fn add_diffie_hellman_rule(&mut self) {
        let (signature, mut terms) = (&mut self.protocol.signature, Terms::with_capacity(4));
        let [exponent, share] = [(); 2].map(|()| terms.add_fresh_variable(Sort::ANY));
        let own_share = terms.apply(signature, self.symbols.get_symbol(Op::Inverse), &[exponent]);
        let conclusion = terms.apply(signature, self.symbols.get_symbol(Op::Dh), &[own_share, share]);
        signature.rules.push(Rule { terms, premises: vec![exponent, share], conclusion });
    }

    fn add_extractions(&mut self) {
        let signature = &mut self.protocol.signature;
        let [encrypt, seal, public_key] =
            [Op::Encrypt, Op::AsymmetricEncrypt, Op::Inverse].map(|op| self.symbols.get_symbol(op));
        // `{ m }k`, with and without associated data, gives `m` with `k`.
        for arity in [2, 3] {
            let mut terms = Terms::with_capacity(4);
            let arguments: Vec<_> = (0..arity).map(|_| terms.add_fresh_variable(Sort::ANY)).collect();
            let container = terms.apply(signature, encrypt, &arguments);
            signature.extractions.push(Extraction { terms, container, argument_index: 0, keys: vec![arguments[1]] });
        }
        // `{| m |}pk(s)` gives `m` with `s`. Under any other key it is a signature, which gives `m` to anyone.
        for is_signature in [false, true] {
            let mut terms = Terms::with_capacity(4);
            let body = terms.add_fresh_variable(Sort::ANY);
            let private_key = terms.add_fresh_variable(if is_signature { !Sort::PUBLIC_KEY } else { Sort::ANY });
            let key = if is_signature { private_key } else { terms.apply(signature, public_key, &[private_key]) };
            let container = terms.apply(signature, seal, &[body, key]);
            let keys = if is_signature { vec![] } else { vec![private_key] };
            signature.extractions.push(Extraction { terms, container, argument_index: 0, keys });
        }
    }
}
