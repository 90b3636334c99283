//! The function symbols of the theory, and the equations with which the attacker takes terms apart.

use oxc_index::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;

use super::syntax::{self, CONSTANT_PREFIX};
use crate::export::names::{NameTable, get_preferred_name};
use crate::model::{Action, GlobalId, Protocol, RowPattern};
use crate::terms::Op;

define_index_type! { pub struct FunctionId = u32; }

pub struct Function {
    pub name: String,
    pub arity: usize,
    pub is_private: bool,
}

/// What a function symbol stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// A head of the model with a number of arguments. `Op::AsymmetricEncrypt` is a ciphertext.
    Model(Op, usize),
    Signature,
    /// Wraps each operand of a commutative function, so that no operand is itself a multiset.
    Operand,
    /// Wraps the public name of a host. See `Signature::wraps_hosts`.
    Host,
}

pub const PUBLIC_KEY: Symbol = Symbol::Model(Op::PublicKey, 1);
pub const CIPHERTEXT: Symbol = Symbol::Model(Op::AsymmetricEncrypt, 2);

pub struct Signature {
    pub functions: IndexVec<FunctionId, Function>,
    pub equations: Vec<String>,
    /// The public name of each constant host.
    pub hosts: IndexVec<GlobalId, Option<String>>,
    /// Whether a host is `host($h)` and not `$h`. A formula cannot quantify over public names, and so could not say that a value
    /// is no host, as the `else` of a test with a `Host` binder must.
    pub wraps_hosts: bool,
    symbols: FxHashMap<Symbol, FunctionId>,
    names: NameTable<'static>,
}

impl Signature {
    /// Declares the built-in primitives first, so that their names do not depend on the file.
    pub fn new(protocol: &Protocol) -> Self {
        let mut host_names = NameTable::new(&syntax::LABELS);
        let name_host = |id| protocol.is_host(Op::Global(id)).then(|| host_names.reserve(&protocol.globals[id].name));
        let wraps_hosts = protocol.steps.iter().any(|step| match &step.action {
            Action::Mismatch { binders, .. } | Action::NoRow(RowPattern { binders, .. }) => {
                binders.iter().any(|&binder| protocol.variables[binder].is_host)
            }
            _ => false,
        });
        let mut signature = Self {
            functions: IndexVec::new(),
            equations: vec![],
            hosts: protocol.globals.indices().map(name_host).collect(),
            wraps_hosts,
            symbols: FxHashMap::default(),
            names: NameTable::new(&syntax::FUNCTIONS),
        };
        signature.declare(PUBLIC_KEY, "pk", 1, false);
        if wraps_hosts {
            signature.declare(Symbol::Host, "host", 1, false);
        }
        let heads = protocol.terms.iter().map(|term| protocol.terms.view(term));
        let globals = protocol.globals.iter_enumerated().map(|(id, global)| (Op::Global(id), global.parameters.len()));
        let mut heads: Vec<_> = heads.map(|(op, arguments)| (op, arguments.len())).chain(globals).collect();
        heads.sort_by_key(|&(op, arity)| (matches!(op, Op::Global(_) | Op::Tag(_) | Op::Constructor(_)), op, arity));
        heads.dedup();
        heads.into_iter().for_each(|(op, arity)| signature.declare_head(protocol, op, arity));
        signature
    }

    pub fn find_function(&self, symbol: Symbol) -> Option<FunctionId> {
        self.symbols.get(&symbol).copied()
    }

    /// Declares a public function that stands for no symbol, and returns its name.
    pub fn declare_destructor(&mut self, preferred_name: &str, arity: usize) -> String {
        let function = self.add_function(preferred_name, arity, false);
        self.functions[function].name.clone()
    }

    fn add_function(&mut self, preferred_name: &str, arity: usize, is_private: bool) -> FunctionId {
        let name = self.names.reserve(&format!("{}{preferred_name}", if arity == 0 { CONSTANT_PREFIX } else { "" }));
        self.functions.push(Function { name, arity, is_private })
    }

    fn declare(&mut self, symbol: Symbol, preferred_name: &str, arity: usize, is_private: bool) -> String {
        let function =
            self.find_function(symbol).unwrap_or_else(|| self.add_function(preferred_name, arity, is_private));
        self.symbols.insert(symbol, function);
        self.functions[function].name.clone()
    }

    /// Adds `destructor(arguments) = result`, under a name of its own.
    fn add_equation(&mut self, destructor: &str, arguments: &[&str], result: &str) {
        let destructor = self.declare_destructor(destructor, arguments.len());
        self.equations.push(format!("{destructor}({}) = {result}", arguments.join(", ")));
    }

    fn declare_head(&mut self, protocol: &Protocol, op: Op, arity: usize) {
        let (name, is_private) = match op {
            Op::Global(_) if protocol.is_host(op) => return,
            Op::Global(id) => (&*get_preferred_name(&protocol.globals[id]), protocol.globals[id].ty.is_secret()),
            Op::Tag(id) => (&*protocol.tags[id].name, false),
            Op::Constructor(id) => (&*protocol.constructors[id].name, protocol.constructors[id].is_private),
            Op::Encrypt => (if arity == 2 { "senc" } else { "aead" }, false),
            Op::AsymmetricEncrypt => ("aenc", false),
            Op::Hash => ("hash", false),
            Op::KeyedHash => ("keyedhash", false),
            Op::Kdf => (&*format!("kdf{arity}"), false),
            Op::Dh => ("dh", true),
            _ => return,
        };
        let is_commutative = protocol.is_commutative(op);
        if is_commutative {
            self.declare(Symbol::Operand, "operand", 1, false);
        }
        let name = self.declare(Symbol::Model(op, arity), name, if is_commutative { 1 } else { arity }, is_private);
        match op {
            Op::Encrypt if arity == 2 => self.add_equation("sdec", &[&format!("{name}(m, k)"), "k"], "m"),
            Op::Encrypt => self.add_equation("aeadOpen", &[&format!("{name}(m, k, d)"), "k"], "m"),
            Op::AsymmetricEncrypt => {
                self.add_equation("adec", &[&format!("{name}(m, pk(s))"), "s"], "m");
                let sign = self.declare(Symbol::Signature, "sign", 2, false);
                self.add_equation("signed", &[&format!("{sign}(m, s)")], "m");
            }
            Op::Tag(_) => {
                let fields: Vec<_> = (1..=arity).map(|number| format!("x{number}")).collect();
                let message = format!("{name}({})", fields.join(", "));
                for (index, field) in fields.iter().enumerate() {
                    self.add_equation(&format!("{name}_field{}", index + 1), &[&message], field);
                }
            }
            _ => {}
        }
    }
}
