//! Resolves cells, tables and the time: their declarations and their uses.

use oxc_index::IndexVec;
use rustc_hash::FxHashSet;

use super::names::{Local, Namespace, Resolution};
use super::terms::Position;
use super::{Context, DefinitionKind, Resolver, TermList};
use crate::model::error::{Barrier, DestructorBan, NameUsage, Operation, StateError};
use crate::model::{Action, Cell, CellId, GlobalId, RowPattern, Table, TableId};
use crate::source::Span;
use crate::syntax::{self, Apply, Expr, Name};
use crate::terms::{Op, TermId};

pub(super) const NOW: &str = "now";

#[derive(Default)]
pub(super) struct StateDeclarations<'a> {
    cells: IndexVec<CellId, CellEntry<'a>>,
    tables: IndexVec<TableId, (&'a syntax::Table, Span)>,
    /// The long-term secrets in the initial value that is being resolved.
    deferred_keys: Vec<TermId>,
    /// The number of statements and tests so far, which identifies the reads of the current one.
    pub read_count: usize,
    /// Whether some term has `now`.
    uses_time: bool,
    /// The first `eventually`.
    pub liveness_goal: Option<Span>,
}

struct CellEntry<'a> {
    syntax: &'a syntax::Cell,
    span: Span,
    parameters: Vec<TermId>,
    /// The long-term secrets in its initial value. A role that reads the cell must be a holder of each.
    keys: Vec<TermId>,
}

impl<'a> Resolver<'a> {
    pub(super) fn declare_cell(&mut self, syntax: &'a syntax::Cell, span: Span) {
        let id = self.state.cells.push(CellEntry { syntax, span, parameters: vec![], keys: vec![] });
        let parameters = Some(syntax.parameters.as_slice()).filter(|parameters| !parameters.is_empty());
        let namespace = if parameters.is_some() { Namespace::Callable } else { Namespace::Value };
        self.declare_name(namespace, syntax.name, Resolution::Cell(id));
        self.record_declaration(syntax.name, DefinitionKind::Cell, span, parameters, None);
    }

    pub(super) fn declare_table(&mut self, syntax: &'a syntax::Table, span: Span) {
        let (id, name) = (self.state.tables.push((syntax, span)), syntax.name);
        self.protocol.tables.push(Table {
            name: self.get_text(name).into(),
            span: name.span,
            arity: syntax.fields.len(),
        });
        self.declare_name(Namespace::Table, name, Resolution::Table(id));
        self.record_declaration(name, DefinitionKind::Table, span, Some(&syntax.fields), None);
    }

    pub(super) fn resolve_state_declarations(&mut self) {
        for (syntax, span) in self.state.tables.clone() {
            self.check_list_length(syntax.fields.len(), span);
            self.record_fields(&syntax.fields, span);
        }
        for id in self.state.cells.indices() {
            let cell = self.resolve_cell(id);
            let cell = self.require_part(cell, self.state.cells[id].span);
            self.protocol.cells.extend(cell);
        }
    }

    /// The fields of a table are in scope only in each other's types, so they may be named like constants.
    fn record_fields(&mut self, fields: &[syntax::Parameter], span: Span) {
        self.enter_declaration(Context::Definition, span);
        for field in fields {
            self.record_variable(field.name, DefinitionKind::Parameter, field.ty.as_ref());
            self.scope.insert(field.name.symbol, (Local::Value(None), field.name.span));
        }
        fields.iter().flat_map(|field| &field.ty).for_each(|ty| self.record_type_references(ty));
    }

    fn resolve_cell(&mut self, id: CellId) -> Option<Cell> {
        let CellEntry { syntax, span, .. } = self.state.cells[id];
        self.enter_declaration(Context::Cell, span);
        self.check_list_length(syntax.parameters.len(), span)?;
        let parameters = self.bind_unchecked_parameters(&syntax.parameters);
        let initial_value = self.resolve_term(&syntax.initial_value, Position::Term);
        let mut keys = std::mem::take(&mut self.state.deferred_keys);
        keys.sort();
        keys.dedup();
        let (parameters, terms) = parameters?.into_iter().unzip();
        (self.state.cells[id].parameters, self.state.cells[id].keys) = (terms, keys);
        self.discard_pending_terms(Some(&[initial_value?]), DestructorBan::UnusedInInitialValue, span)?;
        Some(Cell {
            name: self.get_text(syntax.name).into(),
            span: syntax.name.span,
            parameters,
            initial_value: initial_value?,
        })
    }

    /// Records a long-term secret in an initial value, whose holders are checked at each read.
    pub(super) fn defer_key_access(&mut self, key: GlobalId, arguments: &[TermId], span: Span) -> Option<()> {
        let key = self.make_term(Op::Global(key), arguments, span)?;
        self.state.deferred_keys.push(key);
        Some(())
    }

    fn resolve_cell_arguments(&mut self, cell: CellId, apply: &Apply, position: Position) -> Option<TermList> {
        let arguments = self.resolve_terms(apply.arguments(), self.apply_barrier(Barrier::Cell, position));
        let syntax = self.state.cells[cell].syntax;
        self.check_arity(apply, syntax.name, &syntax.parameters).and(arguments)
    }

    #[inline(never)]
    pub(super) fn resolve_read(&mut self, cell: CellId, apply: &Apply, position: Position) -> Option<TermId> {
        let arguments = self.resolve_cell_arguments(cell, apply, position);
        self.record_operation(Operation::Read, apply.span)?;
        self.make_read(cell, &arguments?, apply)
    }

    #[inline(never)]
    fn make_read(&mut self, cell: CellId, arguments: &[TermId], apply: &Apply) -> Option<TermId> {
        if self.context == Context::Liveness
            && let Some(index) = arguments.iter().position(|&argument| !self.protocol.terms.is_ground(argument))
        {
            return self.report_error(apply.arguments()[index].span, StateError::VariableCellArgument);
        }
        let CellEntry { parameters, keys, .. } = &self.state.cells[cell];
        if !keys.is_empty() {
            let mut substitution = parameters.iter().copied().zip(arguments.iter().copied()).collect();
            for key in keys.clone() {
                self.consume_fuel(1, apply.span)?;
                let key = self.substitute(key, &mut substitution, apply.span)?;
                let (Op::Global(global), key_arguments) = self.protocol.terms.view(key) else { return None };
                let key_arguments = TermList::from(key_arguments);
                self.record_key_arguments(&key_arguments);
                self.check_key_access(global, &key_arguments, apply.span)?;
            }
        }
        self.make_term(Op::Read(cell, self.get_read_id()), arguments, apply.span)
    }

    #[inline(never)]
    pub(super) fn resolve_now(&mut self, span: Span) -> Option<TermId> {
        self.state.uses_time = true;
        self.record_operation(Operation::Now, span)?;
        self.role.time_use.get_or_insert(self.expansion_site.unwrap_or(span));
        self.make_term(Op::Now(self.get_read_id()), &[], span)
    }

    /// Resolves an assignment whose `target` is no local name.
    pub(super) fn resolve_write(&mut self, target: &Apply, value: &Expr, span: Span) -> Option<()> {
        let cell = self.resolve_target(target);
        let arguments = cell.and_then(|cell| self.resolve_cell_arguments(cell, target, Position::Term));
        let value = self.resolve_term(value, Position::Term);
        self.add_evaluated_step(Action::Write { cell: cell?, arguments: arguments?.to_vec(), value: value? }, span);
        Some(())
    }

    fn resolve_target(&mut self, &Apply { name, ref arguments, .. }: &Apply) -> Option<CellId> {
        // The other namespace has a cell with another arity, which is then reported.
        let mut namespaces = [Namespace::Value, Namespace::Callable];
        namespaces.rotate_left(usize::from(arguments.is_some()));
        let Some(namespace) = namespaces.into_iter().find(|&namespace| self.get_resolution(namespace, name).is_some())
        else {
            return self.report_undefined(name, NameUsage::Assignment);
        };
        if let Resolution::Cell(cell) = self.lookup_global(namespace, name)? {
            return Some(cell);
        }
        let declaration = self.global_names[&(namespace, name.symbol)].span;
        self.report_error(
            name.span,
            StateError::NotAssignable { name: self.get_text(name).into(), declaration, let_keyword: None },
        )
    }

    fn resolve_table(&mut self, row: &Apply) -> Option<TableId> {
        let Some(Resolution::Table(table)) = self.lookup_global(Namespace::Table, row.name) else {
            return self.report_undefined(row.name, NameUsage::Table);
        };
        let (syntax, _) = self.state.tables[table];
        self.check_arity(row, syntax.name, &syntax.fields).and(Some(table))
    }

    pub(super) fn resolve_insert(&mut self, row: &Apply) -> Option<Action> {
        let (table, fields) = (self.resolve_table(row), self.resolve_terms(row.arguments(), Position::Term));
        Some(Action::Insert { table: table?, fields: fields?.to_vec() })
    }

    /// Adds the steps of a statement, or with `is_guard` of the first arm of an `if`, and returns its pattern.
    pub(super) fn resolve_lookup(&mut self, lookup: &syntax::Lookup, is_guard: bool, span: Span) -> Option<RowPattern> {
        let first_abbreviation = self.role.abbreviations.len();
        let row = self.resolve_row_pattern(&lookup.row, is_guard);
        let action = row.clone().map(|row| Action::Lookup { row, is_removal: lookup.is_removal });
        self.finish_pattern(action, first_abbreviation, span).and(row)
    }

    fn resolve_row_pattern(&mut self, row: &Apply, is_guard: bool) -> Option<RowPattern> {
        self.start_pattern();
        row.arguments().iter().for_each(|field| self.declare_binders(field));
        let (table, fields) = (self.resolve_table(row), self.resolve_terms(row.arguments(), Position::Binding));
        self.discard_pending_terms(fields.as_deref(), DestructorBan::Row, row.span)?;
        let (table, fields) = (table?, fields?);
        let binders = self.pattern.binders.clone();
        let binder_terms = binders.iter().map(|&binder| self.protocol.variables[binder].term).collect();
        for (&field, syntax) in fields.iter().zip(row.arguments()) {
            self.check_row_field(field, &binder_terms, is_guard, syntax.span)?;
        }
        Some(RowPattern { table, fields: fields.to_vec(), binders })
    }

    /// Checks that each operation in `field` can be evaluated before a row is chosen.
    fn check_row_field(
        &mut self,
        field: TermId,
        binders: &FxHashSet<TermId>,
        is_guard: bool,
        span: Span,
    ) -> Option<()> {
        let (mut worklist, mut visited) = (vec![(field, false)], FxHashSet::default());
        while let Some((term, is_operand)) = worklist.pop() {
            if !visited.insert((term, is_operand)) {
                continue;
            }
            self.consume_fuel(1, span)?;
            if is_operand && binders.contains(&term) {
                return self.report_error(span, StateError::DependentRowPattern { name: self.print_term(term) });
            }
            let (op, arguments) = self.protocol.terms.view(term);
            let is_dynamic_inverse = op == Op::Inverse && self.protocol.has_dynamic_inverse(arguments[0]);
            if is_dynamic_inverse && is_guard {
                return self.report_error(span, StateError::DynamicInverseInRow { key: self.print_term(arguments[0]) });
            }
            // With an identity share, `dh` is a branch on its share.
            let is_branch = op == Op::Dh && self.protocol.identity_share.is_some();
            let is_operation =
                is_dynamic_inverse || Operation::of(op).is_some() || (is_guard && (is_branch || op == Op::Xor));
            worklist.extend(arguments.iter().map(|&argument| (argument, is_operand || is_operation)));
        }
        Some(())
    }

    /// Reports `name`, which is in a label, if it is that of a cell.
    pub(super) fn check_no_cell_in_label(&mut self, name: Name) -> Option<()> {
        if self.state.cells.is_empty() || matches!(self.scope.get(&name.symbol), Some((Local::Value(_), _))) {
            return Some(());
        }
        let resolution = self.get_resolution(Namespace::Value, name).or(self.get_resolution(Namespace::Callable, name));
        match resolution {
            Some(Resolution::Cell(cell)) => {
                self.record_reference(name, self.state.cells[cell].syntax.name.span);
                self.report_error(
                    name.span,
                    StateError::StateInLabel { name: self.get_text(name).into(), is_cell: true },
                )
            }
            _ => Some(()),
        }
    }

    /// Reports each word `now` of a label, if some term has the time.
    pub(super) fn check_time_in_labels(&mut self) {
        let words =
            self.labels.undeclared_words.iter().filter(|(word, _)| self.state.uses_time && self.get_text(*word) == NOW);
        for span in words.map(|(word, _)| word.span).collect::<Vec<_>>() {
            self.emit_error(span, StateError::StateInLabel { name: NOW.into(), is_cell: false });
        }
    }
}
