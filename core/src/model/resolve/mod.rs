//! Name resolution and macro expansion: from syntax trees to the model.
//!
//! The passes are: collect the top-level names; check each definition in isolation; resolve constants and `fun`s, then
//! the rules of destructors, contracts and roles, expanding definitions at each use; and last the checks that need the whole protocol.
//!
//! A method that returns `None` has already reported the error, so its callers propagate `None` and report nothing.

mod closed;
mod conditions;
mod contracts;
mod control_flow;
mod declare;
mod definitions;
mod evaluation;
mod formulas;
mod globals;
mod goals;
mod graph;
mod index;
mod integers;
mod key_families;
mod keys;
mod labels;
mod names;
mod near_miss;
mod overlap;
mod patterns;
mod peers;
mod primitives;
mod roles;
mod state;
mod statements;
mod terms;
mod types;
mod undefined;
mod variables;

use oxc_index::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::index::{Definition, DefinitionKind, NameIndex, Reference};
use self::names::{GlobalEntry, Namespace, PersistentMap, Scope};
use super::error::{LoadDiagnostic, LoadDiagnosticKind, ResolveError, ResolveWarning};
use super::{Attacker, GlobalId, IntegerId, Protocol, TagId};
use crate::diagnostic::Code;
use crate::limits;
use crate::source::{FileId, Sources, Span};
use crate::syntax::{Limit, Name, ParsedFile, Symbol, SymbolTable, SyntaxErrorKind};
use crate::terms::{TermId, Terms};

type TermList = smallvec::SmallVec<TermId, 6>;

/// The tables of a larger file start with the capacity for this many tokens.
const MAX_PREALLOCATED_TOKENS: usize = 4_000;

pub(super) struct ResolverInput<'a> {
    pub files: &'a IndexVec<FileId, ParsedFile>,
    pub sources: &'a Sources,
    /// For each file, the files that import it directly.
    pub importers: &'a IndexVec<FileId, Vec<FileId>>,
    pub symbols: &'a SymbolTable,
    /// The work that expanding definitions may take.
    pub fuel: usize,
}

/// Returns the protocol, without its `sources`. If `attacker` is given, it overrides the file's declaration.
pub(super) fn resolve_protocol(
    input: ResolverInput,
    attacker: Option<Attacker>,
    index: Option<&mut NameIndex>,
) -> (Protocol, Vec<LoadDiagnostic>) {
    let mut resolver = Resolver::new(&input, index.is_some());
    let declarations = resolver.collect_declarations(input.sources);
    resolver.find_shadowed_functions(input.importers);
    resolver.resolve_attacker(input.files, attacker);
    resolver.check_definitions();
    resolver.resolve_globals(&declarations.constants);
    resolver.collect_public_constants(&declarations);
    resolver.resolve_rules(&declarations.rules, input.importers);
    resolver.resolve_state_declarations();
    resolver.resolve_liveness_goals(&declarations);
    resolver.resolve_contracts(&declarations.contracts);
    declarations.roles.iter().for_each(|role| resolver.resolve_role(role));
    resolver.check_field_counts();
    resolver.check_time_in_labels();
    if resolver.error_count > 0 {
        resolver.locate_host_misspellings();
    } else if resolver.first_omission.is_none() {
        resolver.name_implicit_public_keys();
        resolver.warn_about_similar_keys();
        resolver.warn_about_unpaired_keys();
        resolver.finish_labels();
        resolver.protocol.stores_authorized_terms = resolver.protocol.has_stored_authorized_term();
        resolver.finish_goals(input.files.raw[0].declarations.first().map(|declaration| declaration.span));
    }
    if let (Some(index), Some(builder)) = (index, resolver.index_builder.take()) {
        *index = builder.build();
    }
    resolver.finish()
}

/// The kind of declaration that is being resolved.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    /// A definition in isolation, so that its errors are reported once. No terms are built.
    Definition,
    /// The type of a constant or a `fun`.
    Global,
    /// A rule of a destructor.
    Rule,
    Contract,
    /// The initial value of a cell.
    Cell,
    /// The condition of an `eventually`.
    Liveness,
    Role,
}

struct Resolver<'a> {
    files: &'a IndexVec<FileId, ParsedFile>,
    symbols: &'a SymbolTable,
    protocol: Protocol,
    diagnostics: Vec<LoadDiagnostic>,
    reported: FxHashSet<(Span, Code)>,
    /// The number of errors so far, including duplicates.
    error_count: usize,
    /// The first statement or declaration that was left out of the protocol.
    first_omission: Option<Span>,
    index_builder: Option<index::IndexBuilder>,

    global_names: FxHashMap<(Namespace, Symbol), GlobalEntry>,
    /// A built-in function, and a file in which a declaration of the same name takes its place.
    shadowed_functions: FxHashSet<(Symbol, FileId)>,
    definitions: Vec<definitions::DefinitionEntry<'a>>,
    key_families: key_families::KeyFamilies<'a>,
    key_pairs: keys::KeyPairUses,
    primitives: primitives::Primitives<'a>,
    /// The constant for each string literal.
    strings: FxHashMap<Symbol, GlobalId>,
    integers: FxHashMap<cryptyc_ir::Integer, IntegerId>,
    state: state::StateDeclarations<'a>,
    labels: labels::LabelTable,
    /// Each use of a tag, with its number of fields.
    tag_uses: Vec<(TagId, usize, Span)>,

    context: Context,
    declaration_span: Span,
    scope: Scope,
    /// The text in which a name that is bound now is visible.
    scope_span: Span,
    /// The named terms that the current declaration has expanded.
    expansion_cache: PersistentMap<terms::ExpansionKey, terms::Expansion>,
    /// During the expansion of a definition, its outermost use.
    expansion_site: Option<Span>,
    /// The definitions that the definition being checked refers to.
    dependencies: Vec<graph::Edge>,
    /// The expression that was most recently entered as a key.
    key_span: Option<Span>,
    evaluation: evaluation::EvaluationState,
    pattern: patterns::PatternState,
    role: roles::RoleState,
    depth: u32,
    fuel: usize,
}

impl<'a> Resolver<'a> {
    fn new(input: &ResolverInput<'a>, builds_index: bool) -> Self {
        // These ratios are typical, and spare a small file most reallocations.
        let token_count = input.files.iter().map(|file| file.tokens.len()).sum::<usize>().min(MAX_PREALLOCATED_TOKENS);
        let protocol = Protocol {
            terms: Terms::with_capacity(token_count / 4),
            steps: IndexVec::with_capacity(token_count / 10),
            variables: IndexVec::with_capacity(token_count / 16),
            ..Protocol::default()
        };
        Self {
            files: input.files,
            symbols: input.symbols,
            protocol,
            diagnostics: vec![],
            reported: FxHashSet::default(),
            error_count: 0,
            first_omission: None,
            index_builder: builds_index.then(Default::default),
            global_names: FxHashMap::with_capacity_and_hasher(28, Default::default()),
            shadowed_functions: FxHashSet::default(),
            definitions: vec![],
            key_families: Default::default(),
            key_pairs: Default::default(),
            primitives: Default::default(),
            strings: FxHashMap::default(),
            integers: FxHashMap::default(),
            state: Default::default(),
            labels: Default::default(),
            tag_uses: vec![],
            context: Context::Definition,
            declaration_span: Span::START,
            scope: Scope::default(),
            scope_span: Span::START,
            expansion_cache: PersistentMap::default(),
            expansion_site: None,
            dependencies: vec![],
            key_span: None,
            evaluation: Default::default(),
            pattern: Default::default(),
            role: Default::default(),
            depth: 0,
            fuel: input.fuel,
        }
    }

    fn get_text(&self, name: Name) -> &'a str {
        &self.symbols[name.symbol]
    }

    fn print_term(&self, term: TermId) -> String {
        self.protocol.print_term(term)
    }

    /// Starts the declaration at `span`, with an empty scope.
    fn enter_declaration(&mut self, context: Context, span: Span) {
        (self.context, self.declaration_span, self.scope_span) = (context, span, span);
        (self.scope, self.expansion_cache, self.evaluation) = Default::default();
    }

    /// Returns `None`, for the caller to propagate. Each definition was checked in isolation, so an error during its
    /// expansion is due to the use, and is reported there.
    #[cold]
    #[inline(never)]
    fn report_error<T>(&mut self, span: Span, error: impl Into<LoadDiagnosticKind>) -> Option<T> {
        self.error_count += 1;
        let mut diagnostic = LoadDiagnostic::new(span, error);
        if let Some(site) = self.expansion_site.filter(|&site| site != span) {
            (diagnostic.span, diagnostic.span_in_definition) = (site, Some(span));
        }
        self.push_diagnostic(diagnostic);
        None
    }

    /// Like `report_error`, where resolution continues.
    fn emit_error(&mut self, span: Span, error: impl Into<LoadDiagnosticKind>) {
        self.report_error::<()>(span, error);
    }

    #[cold]
    fn emit_warning(&mut self, span: Span, warning: ResolveWarning) {
        self.push_diagnostic(LoadDiagnostic::new(self.expansion_site.unwrap_or(span), warning));
    }

    /// Keeps one diagnostic per span and code. Warnings have a lower limit, so that they cannot displace an error.
    fn push_diagnostic(&mut self, diagnostic: LoadDiagnostic) {
        let limit = if diagnostic.is_error() { limits::KEPT_DIAGNOSTICS } else { limits::KEPT_DIAGNOSTICS / 2 };
        if self.diagnostics.len() < limit && self.reported.insert((diagnostic.span, diagnostic.code())) {
            self.diagnostics.push(diagnostic);
        }
    }

    #[cold]
    #[inline(never)]
    fn report_limit<T>(&mut self, span: Span, limit: Limit) -> Option<T> {
        self.report_error(span, SyntaxErrorKind::LimitExceeded(limit))
    }

    /// Returns `part`. If it is `None`, records that the text at `span` is missing from the protocol.
    fn require_part<T>(&mut self, part: Option<T>, span: Span) -> Option<T> {
        if part.is_none() {
            self.first_omission.get_or_insert(span);
        }
        part
    }

    /// Accounts for work that is not proportional to the length of the text.
    fn consume_fuel(&mut self, amount: usize, span: Span) -> Option<()> {
        match self.fuel.checked_sub(amount) {
            Some(remaining) => self.fuel = remaining,
            None => return self.report_out_of_fuel(span),
        }
        Some(())
    }

    /// Not inlined, like the next method, to keep the stack frames of the recursive methods small.
    #[cold]
    #[inline(never)]
    fn report_out_of_fuel(&mut self, span: Span) -> Option<()> {
        let is_reported = std::mem::take(&mut self.fuel) == 0 && self.error_count > 0;
        if is_reported { None } else { self.report_error(span, ResolveError::ExpansionTooLarge) }
    }

    #[cold]
    #[inline(never)]
    fn report_too_deep<T>(&mut self, span: Span) -> Option<T> {
        self.report_error(span, ResolveError::ExpansionTooDeep)
    }

    /// Runs `resolve` at `levels` more depth. During an expansion, it first consumes `cost` fuel.
    #[inline(always)]
    fn with_depth<T>(
        &mut self,
        levels: u32,
        cost: usize,
        span: Span,
        resolve: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        if self.expansion_site.is_some() {
            self.consume_fuel(cost, span)?;
        }
        if self.depth + levels > limits::EXPANSION_DEPTH {
            return self.report_too_deep(span);
        }
        self.depth += levels;
        let resolved = resolve(self);
        self.depth -= levels;
        resolved
    }

    fn check_list_length(&mut self, length: usize, span: Span) -> Option<()> {
        if length > limits::LIST_LENGTH { self.report_limit(span, Limit::ListLength) } else { Some(()) }
    }

    /// Resolves every item, even after one has failed, so that all errors are reported.
    #[inline(always)]
    fn resolve_all<'i, I, T, C: Default + Extend<T>>(
        &mut self,
        items: &'i [I],
        mut resolve: impl FnMut(&mut Self, &'i I) -> Option<T>,
    ) -> Option<C> {
        let (mut resolved, mut is_complete) = (C::default(), true);
        for item in items {
            let item = resolve(self, item);
            is_complete &= item.is_some();
            resolved.extend(item);
        }
        is_complete.then_some(resolved)
    }

    fn finish(mut self) -> (Protocol, Vec<LoadDiagnostic>) {
        // Omitting a statement with no error could make a broken protocol provable.
        if let Some(span) = self.first_omission.filter(|_| self.error_count == 0) {
            self.emit_error(span, ResolveError::Unresolved);
        }
        if self.error_count > 0 {
            return (Protocol::default(), self.diagnostics);
        }
        (self.protocol, self.diagnostics)
    }
}
