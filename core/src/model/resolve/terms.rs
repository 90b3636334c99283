//! Resolves terms, and the parts of patterns that have the syntax of terms.
//!
//! These methods recurse up to `limits::EXPANSION_DEPTH` levels. The `inline` attributes keep their stack frames small.

use rustc_hash::FxHashSet;

use super::evaluation::{Checkpoint, EvaluationSummary};
use super::names::{BUILT_IN_FUNCTIONS, Local, Namespace, Resolution};
use super::state::NOW;
use super::types::BUILT_IN_TYPES;
use super::{Context, Resolver, TermList};
use crate::limits;
use crate::model::error::{Barrier, CiphertextRewrite, MisplacedForm, NameUsage, ResolveError, ResolveWarning};
use crate::model::{GlobalId, TagId};
use crate::source::Span;
use crate::syntax::{Apply, DefinitionSort, Expr, ExprKind, Limit, Name};
use crate::terms::{Op, TermId};

/// The syntactic position of an expression.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Position {
    Term,
    /// A part of a pattern that is deconstructed, and so may bind.
    Binding,
    /// A part of a pattern that is constructed and compared.
    Comparing(Barrier),
}

/// What the name at the head of an expression refers to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Head {
    /// A variable, a constant or a named term with no parameters.
    Value,
    BuiltInFunction,
    Now,
    Declared(Resolution),
    Type,
    Undefined,
}

/// Identifies one expansion of a named term.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ExpansionKey {
    definition: usize,
    arguments: TermList,
    is_under_pk: bool,
}

/// The result of one expansion of a named term.
#[derive(Clone, Copy)]
pub(super) struct Expansion {
    term: Option<TermId>,
    evaluation: EvaluationSummary,
}

impl Resolver<'_> {
    pub(super) fn resolve_term(&mut self, expr: &Expr, position: Position) -> Option<TermId> {
        self.resolve_expr(expr, position, false)
    }

    /// If `is_under_pk`, only the public key is used, so any role may name the private key.
    fn resolve_expr(&mut self, expr: &Expr, position: Position, is_under_pk: bool) -> Option<TermId> {
        self.with_depth(1, 1, expr.span, |this| match &expr.kind {
            ExprKind::Apply(apply) => this.resolve_application(apply, position, is_under_pk),
            ExprKind::Tuple(items) if items.len() == 1 => this.resolve_expr(&items[0], position, is_under_pk),
            ExprKind::Tuple(items) => this.resolve_tuple(items, position, expr.span),
            ExprKind::Symmetric { body, key, data } => {
                this.resolve_symmetric(expr, body, key, data.as_deref(), position)
            }
            ExprKind::Asymmetric { body, key, has_inverse } => {
                this.resolve_asymmetric(body, key, *has_inverse, position, expr.span)
            }
            ExprKind::String(literal) => this.resolve_string(*literal),
            ExprKind::Numeral(numeral) => this.resolve_numeral(*numeral),
            ExprKind::Negation(operand) => this.resolve_negation(operand, position, expr.span),
            ExprKind::Arithmetic { operands, operators } => this.resolve_arithmetic(operands, operators, position),
            _ => this.resolve_pattern_form(expr, position),
        })
    }

    pub(super) fn resolve_terms(&mut self, items: &[Expr], position: Position) -> Option<TermList> {
        if let Some(last) = items.last() {
            self.check_list_length(items.len(), items[0].span.to(last.span))?;
        }
        self.resolve_all(items, |this, item| this.resolve_term(item, position))
    }

    /// Resolves an expression in the position of a key, which selects the advice if its head is undefined.
    #[inline(always)]
    fn resolve_key(&mut self, key: &Expr, position: Position, is_under_pk: bool) -> Option<TermId> {
        self.key_span = Some(key.span);
        self.resolve_expr(key, position, is_under_pk)
    }

    /// Interns a term. Returns `None` in a definition that is checked in isolation.
    pub(super) fn make_term(&mut self, op: Op, arguments: &[TermId], span: Span) -> Option<TermId> {
        if self.context == Context::Definition {
            return None;
        }
        let term = match (op, arguments) {
            (Op::PublicKey, &[private_key]) => self.protocol.intern_public_key(private_key),
            _ => self.protocol.terms.intern(op, arguments),
        };
        if self.protocol.terms.get_depth(term) > limits::TERM_DEPTH {
            return self.report_limit(span, Limit::TermDepth);
        }
        Some(term)
    }

    pub(super) fn is_host(&self, term: TermId) -> bool {
        self.protocol.is_host(self.protocol.terms.get_op(term))
    }

    #[inline(never)]
    fn resolve_string(&mut self, literal: Name) -> Option<TermId> {
        let global = self.intern_string(literal.symbol, literal.span);
        self.make_term(Op::Global(global), &[], literal.span)
    }

    #[inline(never)]
    fn resolve_tuple(&mut self, items: &[Expr], position: Position, span: Span) -> Option<TermId> {
        let fields = self.resolve_terms(items, position)?;
        self.make_tuple(&fields, span)
    }

    /// Nests `fields` in pairs to the right.
    pub(super) fn make_tuple(&mut self, fields: &[TermId], span: Span) -> Option<TermId> {
        let (&last, leading) = fields.split_last()?;
        leading.iter().rev().try_fold(last, |tail, &head| self.make_term(Op::Pair, &[head, tail], span))
    }

    /// Returns the position under `barrier`. A contract is not executed, so it can bind under most barriers.
    pub(super) fn apply_barrier(&self, barrier: Barrier, position: Position) -> Position {
        let is_exempt =
            self.context != Context::Role && !matches!(barrier, Barrier::Dh | Barrier::Xor | Barrier::NamedTerm);
        if position == Position::Binding && !is_exempt { Position::Comparing(barrier) } else { position }
    }

    /// The key and the associated data are resolved first, since they cannot use the binders of the body.
    #[inline(never)]
    fn resolve_symmetric(
        &mut self,
        ciphertext: &Expr,
        body: &[Expr],
        key: &Expr,
        data: Option<&Expr>,
        position: Position,
    ) -> Option<TermId> {
        let key = self.resolve_key(key, self.apply_barrier(Barrier::Key, position), false);
        let data = data.map(|data| self.resolve_term(data, self.apply_barrier(Barrier::AssociatedData, position)));
        let (body, key) = (self.resolve_tuple(body, position, ciphertext.span)?, key?);
        self.check_symmetric_key(key, ciphertext, position);
        match data {
            Some(data) => self.make_term(Op::Encrypt, &[body, key, data?], ciphertext.span),
            None => self.make_term(Op::Encrypt, &[body, key], ciphertext.span),
        }
    }

    #[inline(never)]
    fn resolve_asymmetric(
        &mut self,
        body: &[Expr],
        key_syntax: &Expr,
        has_inverse: bool,
        position: Position,
        span: Span,
    ) -> Option<TermId> {
        let key = self.resolve_key(key_syntax, self.apply_barrier(Barrier::Key, position), false);
        let body_position = if has_inverse { position } else { self.apply_barrier(Barrier::NoInverse, position) };
        let body_span = body[0].span.to(body[body.len() - 1].span);
        let body = self.resolve_tuple(body, body_position, span);
        if has_inverse {
            self.check_decryption(position, span)?;
        }
        let spans = CiphertextRewrite { ciphertext: span, body: body_span, key: key_syntax.span, needs_inverse: false };
        self.record_asymmetric_key(key?, spans);
        self.make_term(Op::AsymmetricEncrypt, &[body?, key?.invert_if(has_inverse)], span)
    }

    pub(super) fn classify_head(&self, apply: &Apply) -> Head {
        let name = apply.name;
        let is_named_term = || matches!(self.get_resolution(Namespace::Value, name), Some(Resolution::Definition(..)));
        let is_type = || {
            BUILT_IN_TYPES.contains(&self.get_text(name))
                || self.is_built_in_integer_type(name)
                || self.get_resolution(Namespace::Type, name).is_some()
        };
        let is_built_in = BUILT_IN_FUNCTIONS.contains(&self.get_text(name))
            && !self.shadowed_functions.contains(&(name.symbol, name.span.file));
        match self.get_resolution(Namespace::Callable, name) {
            _ if apply.arguments.is_none() && self.is_in_scope(name) => Head::Value,
            Some(resolution) if !is_built_in => Head::Declared(resolution),
            _ if is_built_in && apply.arguments.is_some() => Head::BuiltInFunction,
            _ if apply.arguments().is_empty() && is_named_term() => Head::Value,
            _ if is_type() => Head::Type,
            _ if apply.arguments.is_none() && self.get_text(name) == NOW => Head::Now,
            _ => Head::Undefined,
        }
    }

    #[inline(always)]
    fn resolve_application(&mut self, apply: &Apply, position: Position, is_under_pk: bool) -> Option<TermId> {
        match self.classify_head(apply) {
            Head::Value => self.resolve_value(apply, position, is_under_pk),
            Head::BuiltInFunction => self.resolve_built_in_call(apply, position),
            Head::Now => self.resolve_now(apply.span),
            Head::Type => self.resolve_type_pattern(apply, position),
            Head::Declared(resolution) => {
                self.lookup_global(Namespace::Callable, apply.name);
                match resolution {
                    Resolution::Definition(index, DefinitionSort::Pattern) => {
                        self.resolve_named_pattern(index, apply, position)
                    }
                    _ if apply.arguments.is_none() => self.report_missing_arguments(apply),
                    Resolution::Definition(index, _) => self.resolve_named_term(index, apply, position, is_under_pk),
                    Resolution::Cell(cell) => self.resolve_read(cell, apply, position),
                    Resolution::Tag(tag) => self.resolve_tagged_message(tag, apply, position),
                    Resolution::Constructor(id) => self.resolve_constructor_call(id, apply, position),
                    Resolution::Fun(_) | Resolution::Destructor(_) if self.context == Context::Rule => {
                        self.report_function_in_rule(apply)
                    }
                    Resolution::Destructor(id) => self.resolve_destructor_call(id, apply, position),
                    Resolution::Fun(index) => self.resolve_fun_call(index, apply, position, is_under_pk),
                    _ => None,
                }
            }
            Head::Undefined => self.report_undefined_head(apply, position),
        }
    }

    #[cold]
    #[inline(never)]
    fn report_missing_arguments(&mut self, apply: &Apply) -> Option<TermId> {
        let declaration = self.global_names[&(Namespace::Callable, apply.name.symbol)].span;
        self.report_error(
            apply.span,
            ResolveError::MissingArguments { name: self.get_text(apply.name).into(), declaration },
        )
    }

    #[cold]
    #[inline(never)]
    fn report_undefined_head(&mut self, apply: &Apply, position: Position) -> Option<TermId> {
        let usage = match apply.arguments {
            Some(_) if self.key_span == Some(apply.span) => NameUsage::KeyFunction,
            Some(_) => NameUsage::Function,
            None if position == Position::Binding => NameUsage::Pattern,
            None if self.context == Context::Rule => NameUsage::RuleResult,
            None => NameUsage::Term,
        };
        self.report_undefined_with_arity::<()>(apply.name, usage, apply.arguments.as_ref().map(Vec::len));
        // The arguments of a key are not binders, whatever `position` is.
        let position =
            if usage == NameUsage::KeyFunction { self.apply_barrier(Barrier::Key, position) } else { position };
        self.resolve_terms(apply.arguments(), position).and(None)
    }

    /// Resolves a name that is in scope.
    #[inline(never)]
    fn resolve_value(&mut self, apply: &Apply, position: Position, is_under_pk: bool) -> Option<TermId> {
        let name = apply.name;
        let global = match self.lookup_local(name) {
            Some(Local::Value(term)) => return self.check_no_pending_binder(term?, position, name),
            Some(Local::Socket(_)) => return self.report_socket_in_term(name),
            None => match self.lookup_global(Namespace::Value, name)? {
                Resolution::Definition(index, _) => {
                    return self.resolve_named_term(index, apply, position, is_under_pk);
                }
                Resolution::Cell(cell) => return self.resolve_read(cell, apply, position),
                resolution => self.get_constant(resolution, name)?,
            },
        };
        if !is_under_pk {
            self.check_key_access(global, &[], name.span)?;
        }
        self.make_term(Op::Global(global), &[], name.span)
    }

    #[cold]
    #[inline(never)]
    fn report_socket_in_term(&mut self, name: Name) -> Option<TermId> {
        self.report_error(name.span, MisplacedForm::SocketInTerm { name: self.get_text(name).into() })
    }

    fn get_constant(&mut self, resolution: Resolution, name: Name) -> Option<GlobalId> {
        match resolution {
            Resolution::Constant(global) | Resolution::ImplicitHost(global) | Resolution::Word(Some(global)) => {
                Some(global)
            }
            Resolution::Word(None) if self.context != Context::Definition => Some(self.add_word_constant(name)),
            _ => None,
        }
    }

    /// Resolves a name in a position where the grammar allows no other term.
    pub(super) fn resolve_name(&mut self, name: Name, usage: NameUsage) -> Option<TermId> {
        if !self.is_in_scope(name) {
            return self.report_undefined(name, usage);
        }
        self.resolve_value(&Apply { name, arguments: None, span: name.span }, Position::Term, false)
    }

    #[inline(never)]
    fn resolve_tagged_message(&mut self, tag: TagId, apply: &Apply, position: Position) -> Option<TermId> {
        let (fields, argument_count) = (self.resolve_fields(apply.arguments(), position), apply.arguments().len());
        // After an error, a single argument may be a named pattern with any number of items.
        let field_count =
            fields.as_ref().map(|fields| fields.len()).or((argument_count != 1).then_some(argument_count));
        self.tag_uses.extend(field_count.map(|count| (tag, count, apply.span)));
        self.make_term(Op::Tag(tag), &fields?, apply.span)
    }

    #[inline(never)]
    fn resolve_built_in_call(&mut self, apply: &Apply, position: Position) -> Option<TermId> {
        let (name, span) = (self.get_text(apply.name), apply.span);
        let barrier = match name {
            "dh" => Barrier::Dh,
            "xor" => Barrier::Xor,
            _ => Barrier::OneWayFunction,
        };
        let position = self.apply_barrier(barrier, position);
        match (name, apply.arguments()) {
            ("hash", body @ [_, ..]) => {
                let body = self.resolve_tuple(body, position, span)?;
                self.make_term(Op::Hash, &[body], span)
            }
            ("keyedhash", [key, body @ ..]) if !body.is_empty() => {
                let (key, body) = (self.resolve_key(key, position, false), self.resolve_tuple(body, position, span));
                self.make_term(Op::KeyedHash, &[body?, key?], span)
            }
            ("kdf", arguments @ [_, ..]) => {
                let arguments = self.resolve_terms(arguments, position)?;
                self.make_term(Op::Kdf, &arguments, span)
            }
            ("pk", [private_key]) => {
                let term = self.resolve_key(private_key, position, true)?;
                self.make_public_key(term, private_key.span)
            }
            ("dh" | "xor", _) if self.context == Context::Rule => self.report_function_in_rule(apply),
            ("xor", operands @ [_, _, ..]) => self.resolve_xor(operands, position, span),
            ("dh", [exponent, share]) => {
                let terms = (self.resolve_key(exponent, position, false), self.resolve_term(share, position));
                self.check_dh_argument_order(terms.0?, terms.1?, [exponent.span, share.span])?;
                let own_share = self.make_public_key(terms.0?, exponent.span)?;
                self.check_dh_share(terms.1?, share.span)?;
                self.make_term(Op::Dh, &[own_share, terms.1?], span)
            }
            _ => self.report_built_in_arity(apply),
        }
    }

    #[inline(never)]
    fn resolve_xor(&mut self, operands: &[Expr], position: Position, span: Span) -> Option<TermId> {
        let terms = self.resolve_terms(operands, position)?;
        if let Some(index) =
            terms.iter().position(|&term| matches!(self.protocol.terms.get_op(term), Op::Pair | Op::Tag(_)))
        {
            self.emit_warning(operands[index].span, ResolveWarning::XorOfTuple);
        }
        self.make_term(Op::Xor, &terms, span)
    }

    /// The equation for `dh` commutes only two exponents, so a nested `dh` would miss attacks.
    #[inline(never)]
    fn check_dh_share(&mut self, share: TermId, span: Span) -> Option<()> {
        if self.protocol.terms.get_op(share) == Op::Dh {
            self.report_error(span, ResolveError::NestedDh)
        } else {
            Some(())
        }
    }

    #[cold]
    #[inline(never)]
    fn report_built_in_arity(&mut self, apply: &Apply) -> Option<TermId> {
        let (function, given) = (self.get_text(apply.name).into(), apply.arguments().len());
        self.report_error(apply.span, ResolveError::IncorrectBuiltInArity { function, given })
    }

    /// Expansions are memoized, so a chain of named terms takes time linear in its text.
    #[inline(never)]
    fn resolve_named_term(
        &mut self,
        index: usize,
        apply: &Apply,
        position: Position,
        is_under_pk: bool,
    ) -> Option<TermId> {
        let arguments = self.resolve_arguments(index, apply, self.apply_barrier(Barrier::NamedTerm, position))?;
        self.require_unused_arguments(index, &arguments);
        let key = ExpansionKey { definition: index, arguments, is_under_pk };
        if let Some(&Expansion { term, evaluation }) = self.expansion_cache.get(&key)
            && self.is_repeatable(evaluation)
        {
            return self.repeat_evaluation(evaluation, apply.span).and(term);
        }
        let checkpoint = self.evaluation.get_checkpoint();
        let term = self.expand_definition(index, &key.arguments, apply.span, |this, body| {
            this.resolve_expr(body, Position::Term, is_under_pk)
        });
        self.cache_expansion(key, term, checkpoint, apply.name)
    }

    #[inline(never)]
    fn cache_expansion(
        &mut self,
        key: ExpansionKey,
        term: Option<TermId>,
        checkpoint: Checkpoint,
        name: Name,
    ) -> Option<TermId> {
        self.consume_fuel(limits::COST_OF_ENTRY, name.span)?;
        let evaluation = self.summarize_evaluation(checkpoint, name.span)?;
        // A read has no value before its statement, and a numeral is its own name.
        if let (Some(term), Context::Role) = (term, self.context)
            && !evaluation.reads_state()
            && self.get_integer(term).is_none()
        {
            self.add_abbreviation(name, &key.arguments, term);
        }
        self.expansion_cache.insert(key, Expansion { term, evaluation });
        term
    }

    /// Finds the first subterm of `term` that satisfies `predicate`, skipping terms with an index below `min_index`.
    /// The outer `None` means that the fuel ran out.
    pub(super) fn find_subterm(
        &mut self,
        term: TermId,
        min_index: usize,
        span: Span,
        predicate: impl Fn(&Self, TermId) -> bool,
    ) -> Option<Option<TermId>> {
        let (mut visited, mut found) = (FxHashSet::default(), None);
        let terms = &self.protocol.terms;
        terms.visit_subterms(term, &mut |subterm| {
            let is_candidate = found.is_none() && subterm.index() >= min_index;
            if is_candidate && predicate(self, subterm) {
                found = Some(subterm);
            }
            is_candidate && !terms.get_arguments(subterm).is_empty() && visited.insert(subterm)
        });
        self.consume_fuel(visited.len(), span)?;
        Some(found)
    }

    /// Checks that every use of a tag has the field count of its contract, or else of its first use.
    pub(super) fn check_field_counts(&mut self) {
        let mut uses = std::mem::take(&mut self.tag_uses);
        uses.sort_by_key(|&(tag, _, span)| (tag, span));
        for uses in uses.chunk_by(|left, right| left.0 == right.0) {
            let tag = &self.protocol.tags[uses[0].0];
            let (expected, reference, has_contract) = match &tag.contract {
                Some(contract) => (contract.fields.len(), tag.span, true),
                None => (uses[0].1, uses[0].2, false),
            };
            for &(tag, given, span) in uses.iter().filter(|&&(_, given, _)| given != expected) {
                let tag = self.protocol.tags[tag].name.clone();
                self.emit_error(
                    span,
                    ResolveError::IncorrectFieldCount { tag, expected, given, reference, has_contract },
                );
            }
        }
    }
}
