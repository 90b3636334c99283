//! The symbol tables: global names by namespace, and the lexical scope of local names.

use oxc_index::IndexVec;
use rustc_hash::FxBuildHasher;

use super::types::BUILT_IN_TYPES;
use super::{Context, DefinitionKind, Resolver};
use crate::model::error::ResolveError;
use crate::model::{CellId, ConstructorId, DestructorId, GlobalId, RoleId, TableId, TagId, VarId, Variable};
use crate::source::{FileId, Span};
use crate::syntax::{Apply, DefinitionSort, Name, Symbol};
use crate::terms::{Op, RunId, TermId};

/// Cloned in constant time for each arm of a branch.
pub(super) type PersistentMap<K, V> = im::GenericHashMap<K, V, FxBuildHasher, im::shared_ptr::RcK>;

/// Each local name, with the span of its binding.
pub(super) type Scope = PersistentMap<Symbol, (Local, Span)>;

pub(super) const BUILT_IN_FUNCTIONS: [&str; 6] = ["hash", "keyedhash", "pk", "dh", "kdf", "xor"];

#[derive(Clone, Copy)]
pub(super) enum Local {
    /// `None` after an error, and in a definition that is checked in isolation.
    Value(Option<TermId>),
    Socket(u32),
}

/// The syntactic position of a name determines its namespace, so names in different namespaces do not conflict.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Namespace {
    /// Constants, and named terms and cells with no parameters.
    Value,
    /// Tags, `fun`s, constructors, destructors, named patterns, and named terms and cells with parameters.
    Callable,
    Type,
    Role,
    Table,
}

#[derive(Clone, Copy)]
pub(super) struct GlobalEntry {
    pub resolution: Resolution,
    pub span: Span,
    pub reference_count: usize,
}

/// What a global name refers to. A `usize` is an index into the resolver's `funs` or `definitions`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Resolution {
    Constant(GlobalId),
    /// A constant host that only an `at` declares.
    ImplicitHost(GlobalId),
    /// A declared word. It gets a constant at its first use as a term.
    Word(Option<GlobalId>),
    Fun(usize),
    Constructor(ConstructorId),
    Destructor(DestructorId),
    Tag(TagId),
    Cell(CellId),
    Table(TableId),
    Definition(usize, DefinitionSort),
    Server(RoleId),
    Client,
    /// A constant whose type has an error or is not resolved yet.
    Unresolved,
}

impl Resolver<'_> {
    pub(super) fn get_resolution(&self, namespace: Namespace, name: Name) -> Option<Resolution> {
        self.global_names.get(&(namespace, name.symbol)).map(|entry| entry.resolution)
    }

    /// Like `get_resolution`, and records `name` as a reference.
    pub(super) fn lookup_global(&mut self, namespace: Namespace, name: Name) -> Option<Resolution> {
        let entry = self.global_names.get_mut(&(namespace, name.symbol))?;
        entry.reference_count += 1;
        let GlobalEntry { resolution, span, .. } = *entry;
        self.record_reference(name, span);
        Some(resolution)
    }

    pub(super) fn lookup_local(&mut self, name: Name) -> Option<Local> {
        let &(local, span) = self.scope.get(&name.symbol)?;
        self.record_reference(name, span);
        Some(local)
    }

    pub(super) fn is_in_scope(&self, name: Name) -> bool {
        self.scope.contains_key(&name.symbol) || self.get_resolution(Namespace::Value, name).is_some()
    }

    /// Returns whether `name` was added, that is, whether it was neither built in nor already declared.
    pub(super) fn declare_name(&mut self, namespace: Namespace, name: Name, resolution: Resolution) -> bool {
        let text = self.get_text(name);
        // `pk`, `dh` and `kdf` can be shadowed, since older files may declare those names.
        let is_reserved = match namespace {
            Namespace::Type => BUILT_IN_TYPES.contains(&text),
            Namespace::Callable => matches!(text, "hash" | "keyedhash"),
            Namespace::Value | Namespace::Role | Namespace::Table => false,
        };
        if is_reserved {
            self.emit_error(name.span, ResolveError::RedeclaredBuiltIn { name: text.into() });
            return false;
        }
        if let Some(previous) = self.global_names.get(&(namespace, name.symbol)).map(|entry| entry.span) {
            self.emit_error(name.span, ResolveError::DuplicateDeclaration { name: text.into(), previous });
            return false;
        }
        if namespace == Namespace::Callable && text.eq_ignore_ascii_case("xor") {
            self.emit_error(name.span, ResolveError::DeclaredXor { name: text.into() });
        }
        if namespace == Namespace::Callable && BUILT_IN_FUNCTIONS.contains(&text) {
            self.shadowed_functions.insert((name.symbol, name.span.file));
        }
        let entry = GlobalEntry { resolution, span: name.span, reference_count: 0 };
        self.global_names.insert((namespace, name.symbol), entry);
        true
    }

    /// Extends the shadowing of a built-in function from the declaring file to each file that imports it transitively.
    pub(super) fn find_shadowed_functions(&mut self, importers: &IndexVec<FileId, Vec<FileId>>) {
        let mut worklist: Vec<_> = self.shadowed_functions.iter().copied().collect();
        while let Some((symbol, file)) = worklist.pop() {
            let entries = importers[file].iter().map(|&importer| (symbol, importer));
            worklist.extend(entries.filter(|&entry| self.shadowed_functions.insert(entry)));
        }
    }

    pub(super) fn set_resolution(&mut self, namespace: Namespace, name: Name, resolution: Resolution) {
        self.global_names.entry((namespace, name.symbol)).and_modify(|entry| entry.resolution = resolution);
    }

    /// Adds `name` to the scope, and returns false if it was already bound. The names of a definition were checked in
    /// isolation, so an expansion does not check them again.
    pub(super) fn bind_local(&mut self, name: Name, local: Local, kind: DefinitionKind, ty: Option<&Apply>) -> bool {
        let is_binder = kind == DefinitionKind::Binder;
        if let Some(site) = self.expansion_site {
            if self.context == Context::Role && is_binder {
                self.role.add_pattern_binder(name, site);
            }
        } else {
            if let Some(&(_, other)) = self.scope.get(&name.symbol) {
                let (text, previous) = (self.get_text(name).into(), other.min(name.span));
                self.emit_error(
                    other.max(name.span),
                    ResolveError::DuplicateBinding { name: text, previous, is_binder },
                );
                return false;
            }
            self.check_constant_shadowing(name, is_binder);
            self.record_variable(name, kind, ty);
            if self.context == Context::Role && matches!(local, Local::Value(_)) {
                self.role.bindings.push(name);
            }
        }
        self.scope.insert(name.symbol, (local, name.span));
        true
    }

    fn check_constant_shadowing(&mut self, variable: Name, is_binder: bool) {
        let Some(&GlobalEntry { resolution, span, .. }) = self.global_names.get(&(Namespace::Value, variable.symbol))
        else {
            return;
        };
        // An imported file cannot know the names of other files.
        if span.file != variable.span.file && variable.span.file != 0 {
            return;
        }
        let name = self.get_text(variable).into();
        match resolution {
            Resolution::ImplicitHost(_) if span.file == variable.span.file => {
                self.emit_error(span, ResolveError::ImplicitHostIsVariable { name, variable: variable.span });
            }
            _ => self
                .emit_error(variable.span, ResolveError::VariableShadowsConstant { name, constant: span, is_binder }),
        }
    }

    /// Adds a variable, or with `Op::Fresh` a fresh name. Returns `None` in a definition that is checked in isolation.
    pub(super) fn add_variable(
        &mut self,
        name: &str,
        span: Span,
        op: fn(VarId, RunId) -> Op,
    ) -> Option<(VarId, TermId)> {
        if self.context == Context::Definition {
            return None;
        }
        let id = self.protocol.variables.next_idx();
        let term = self.protocol.terms.intern(op(id, RunId::new(0)), &[]);
        self.protocol.variables.push(Variable {
            name: name.to_owned(),
            span,
            term,
            step: None,
            is_host: false,
            integer_type: None,
        });
        Some((id, term))
    }

    /// Adds a variable that stands for the key `name` while its type is resolved.
    pub(super) fn add_placeholder(&mut self, name: Name) -> Option<TermId> {
        self.add_variable(self.get_text(name), name.span, Op::Variable).map(|(_, term)| term)
    }

    /// Adds a variable and binds `name` to it.
    pub(super) fn bind_variable(
        &mut self,
        name: Name,
        kind: DefinitionKind,
        ty: Option<&Apply>,
    ) -> Option<(VarId, TermId)> {
        let op = if kind == DefinitionKind::Fresh { Op::Fresh } else { Op::Variable };
        let variable = self.add_variable(self.get_text(name), name.span, op);
        self.bind_local(name, Local::Value(variable.map(|(_, term)| term)), kind, ty).then_some(variable)?
    }
}
