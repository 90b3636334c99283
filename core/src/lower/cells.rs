//! Translates the reads and writes of cells.
//!
//! Integer cells that one step uses at the same arguments form a *group*, and share a record, so that a relation among
//! them is one among its fields. Within a transaction a record is loaded once, and stored when the run is done with it.

use cryptyc_ir::{self as ir, LoadMode, Sort, Storage};
use oxc_index::IndexVec;
use rustc_hash::FxHashMap;

use super::branches::Test;
use super::{Lowering, Record};
use crate::model::{Action, CellId, StepId};
use crate::terms::{Op, TermId};

pub(super) struct CellGroup {
    symbol: ir::SymbolId,
    cells: Vec<CellId>,
}

/// What the current transaction knows of the state.
#[derive(Clone, Default)]
pub(super) struct StateCache {
    records: Vec<CachedRecord>,
    time: Option<ir::TermId>,
}

/// A dirty record is the only one of its group in the cache.
#[derive(Clone)]
pub(super) struct CachedRecord {
    group: usize,
    arguments: Vec<ir::TermId>,
    /// The tuple of `arguments`.
    key: ir::TermId,
    fields: Vec<ir::TermId>,
    /// Whether it has changed since it was loaded or stored.
    is_dirty: bool,
}

impl Lowering<'_> {
    pub(super) fn add_cell_groups(&mut self) {
        let model = self.model;
        let mut leaders: IndexVec<CellId, CellId> = model.cells.indices().collect();
        let find_leader = |leaders: &IndexVec<CellId, CellId>, mut cell: CellId| {
            while leaders[cell] != cell {
                cell = leaders[cell];
            }
            cell
        };
        // The last step of the current `atomic` block or statement, and the first cell that it uses at each arguments.
        let (mut last_step, mut first_cells) = (None, FxHashMap::<&[TermId], CellId>::default());
        for (id, step) in model.steps.iter_enumerated().filter(|_| model.cells.len() > 1) {
            if last_step < Some(id) {
                first_cells.clear();
                last_step = if let Action::Atomic { commit } = step.action { commit } else { Some(id) };
            }
            let reads = self.list_reads(step.action.list_operands()).into_iter().filter_map(|read| {
                match model.terms.view(read) {
                    (Op::Read(cell, _), arguments) => Some((cell, arguments)),
                    _ => None,
                }
            });
            let write = if let Action::Write { cell, arguments, .. } = &step.action {
                Some((*cell, &arguments[..]))
            } else {
                None
            };
            for (cell, arguments) in reads.chain(write) {
                if self.integer_sorts.is_integer_cell(cell)
                    && matches!(model.terms.get_op(model.cells[cell].initial_value), Op::Integer(_))
                {
                    let pair =
                        [cell, *first_cells.entry(arguments).or_insert(cell)].map(|it| find_leader(&leaders, it));
                    leaders[pair[0].max(pair[1])] = pair[0].min(pair[1]);
                }
            }
        }
        let mut members: IndexVec<CellId, Vec<CellId>> = model.cells.iter().map(|_| vec![]).collect();
        model.cells.indices().for_each(|cell| members[find_leader(&leaders, cell)].push(cell));
        self.cell_fields.resize(model.cells.len(), (0, 0));
        for cells in members.into_iter().filter(|cells| !cells.is_empty()) {
            cells
                .iter()
                .enumerate()
                .for_each(|(index, &cell)| self.cell_fields[cell] = (self.cell_groups.len(), index));
            let symbol = self.add_record_symbol(Storage::Cell, Record::Cells(cells.clone()));
            self.cell_groups.push(CellGroup { symbol, cells });
        }
    }

    /// The reads of cells and of the time in `terms` that no step so far has evaluated, each after those within it.
    pub(super) fn list_reads(&self, terms: impl IntoIterator<Item = TermId>) -> Vec<TermId> {
        let mut reads = self.translations.list_reads(self.model, terms);
        reads.retain(|&read| !self.translations.is_known(read));
        reads
    }

    pub(super) fn read_time(&mut self) -> ir::TermId {
        if let Some(time) = self.state_cache.time {
            return time;
        }
        let variable = self.add_fresh_variable(Sort::INTEGER);
        self.add_access(ir::Action::Now { variable });
        *self.state_cache.time.insert(variable)
    }

    pub(super) fn read_cell(&mut self, cell: CellId, arguments: &[ir::TermId]) -> ir::TermId {
        let (group, index) = self.cell_fields[cell];
        let position = self.load_record(group, arguments);
        self.state_cache.records[position].fields[index]
    }

    pub(super) fn write_cell(&mut self, cell: CellId, arguments: &[TermId], value: TermId) {
        let (arguments, value) = (self.lower_terms(arguments), self.lower_term(value));
        let ((group, index), key) = (self.cell_fields[cell], self.build_tuple(&arguments));
        let mut fields = vec![value];
        if self.cell_groups[group].cells.len() > 1 {
            let position = self.load_record(group, &arguments);
            fields.clone_from(&self.state_cache.records[position].fields);
            fields[index] = value;
        }
        // Another key may have the same value.
        self.flush_records(|record| record.group == group && record.key != key);
        self.state_cache.records.retain(|record| record.group != group);
        self.state_cache.records.push(CachedRecord { group, arguments, key, fields, is_dirty: true });
    }

    /// A new variable for the value of each cell of `group`.
    fn add_field_variables(&mut self, group: usize) -> Vec<ir::TermId> {
        let cells = self.cell_groups[group].cells.clone();
        let add_variable = |cell| {
            self.add_fresh_variable(if self.integer_sorts.is_integer_cell(cell) { Sort::INTEGER } else { Sort::ANY })
        };
        cells.into_iter().map(add_variable).collect()
    }

    /// The records that are dirty before the branch that ends at `join`, with new variables for their fields after it.
    /// `None` if the branch leaves the cache valid, since it is outside `atomic` or writes no cell.
    fn get_joined_records(&mut self, join: StepId) -> Option<Vec<CachedRecord>> {
        let (model, fork) = (self.model, self.model.steps[join].parent.filter(|_| self.atomic_start.is_some())?);
        if !self.joined_records.contains_key(&join) {
            let has_write = model.steps[fork + 1..join].iter().any(|step| matches!(step.action, Action::Write { .. }));
            let mut records = self.state_caches[&fork].records.clone();
            records.retain(|record| record.is_dirty && has_write);
            records.iter_mut().for_each(|record| record.fields = self.add_field_variables(record.group));
            self.joined_records.insert(join, has_write.then_some(records));
        }
        self.joined_records[&join].clone()
    }

    /// Ends an arm of the branch that ends at `join`. A record that is dirty before the branch is stored after it, so that
    /// no invariant has to hold of its intermediate values. Returns the variables of its fields, and their values.
    pub(super) fn leave_cell_arm(&mut self, join: StepId) -> (Vec<ir::TermId>, Vec<ir::TermId>) {
        let (mut variables, mut values) = (vec![], vec![]);
        let Some(records) = self.get_joined_records(join) else { return (variables, values) };
        for CachedRecord { group, arguments, fields, .. } in records {
            let position = self.load_record(group, &arguments);
            self.state_cache.records[position].is_dirty = false;
            values.extend(&self.state_cache.records[position].fields);
            variables.extend(fields);
        }
        self.flush_cells();
        (variables, values)
    }

    /// Updates the cache for `join`, and returns the variables of `leave_cell_arm`.
    pub(super) fn join_cells(&mut self, join: StepId) -> Vec<ir::TermId> {
        let Some(records) = self.get_joined_records(join) else { return vec![] };
        self.state_cache.records = records;
        self.state_cache.records.iter().flat_map(|record| record.fields.iter().copied()).collect()
    }

    /// Stores each record that has changed.
    pub(super) fn flush_cells(&mut self) {
        self.flush_records(|_| true);
    }

    fn flush_records(&mut self, is_selected: impl Fn(&CachedRecord) -> bool) {
        for position in 0..self.state_cache.records.len() {
            let record = &mut self.state_cache.records[position];
            if is_selected(record) && std::mem::take(&mut record.is_dirty) {
                let (symbol, fields) =
                    (self.cell_groups[record.group].symbol, [&[record.key], &record.fields[..]].concat());
                self.add_store(symbol, &fields);
            }
        }
    }

    /// Returns the position in the cache of the record of `group` at `arguments`.
    fn load_record(&mut self, group: usize, arguments: &[ir::TermId]) -> usize {
        let key = self.build_tuple(arguments);
        if let Some(position) = self.state_cache.records.iter().position(|it| it.group == group && it.key == key) {
            return position;
        }
        self.flush_records(|record| record.group == group);
        let (symbol, cells) = (self.cell_groups[group].symbol, self.cell_groups[group].cells.clone());
        let fields = self.add_field_variables(group);
        self.add_step(ir::Action::Skip);
        self.access_count += 1;
        let predecessors = [false, true].map(|is_written| {
            self.add_arm(|lowering| {
                let mut values = match is_written {
                    true => lowering.add_field_variables(group),
                    false => cells.iter().map(|_| lowering.add_fresh_variable(Sort::ANY)).collect(),
                };
                let (pattern, binders) =
                    lowering.build_record_pattern(symbol, &[&[key], &values[..]].concat(), values.clone());
                if is_written {
                    lowering.add_step(ir::Action::Load { pattern, binders, mode: LoadMode::Read });
                } else {
                    lowering.add_step(ir::Action::Absent { pattern, binders, conditions: vec![] });
                    values = cells.iter().map(|&cell| lowering.instantiate_initial_value(cell, arguments)).collect();
                }
                let (value, pattern) = (lowering.build_tuple(&values), lowering.build_tuple(&fields));
                lowering.add_step(Test { value, pattern, binders: fields.clone() }.build_match())
            })
        });
        self.add_step(ir::Action::Join { predecessors: predecessors.into(), binders: fields.clone() });
        self.state_cache.records.push(CachedRecord {
            group,
            arguments: arguments.into(),
            key,
            fields,
            is_dirty: false,
        });
        self.state_cache.records.len() - 1
    }
}
