//! Cells and tables.
//!
//! Each write and each row is a persistent fact with a fresh identifier, and restrictions say which of them a read can see. This
//! follows Kremer and Künnemann, "Automated analysis of security protocols with global state" (2014). A rule sees its own
//! writes, and publishes them when it ends.

use super::facts;
use super::path::{Exclusion, Fact, Path, Subject};
use super::values::{Interruption, Outcome, Sort, Value};
use crate::export::Construct;
use crate::model::{CellId, RowPattern, TableId};
use crate::terms::TermId;

/// What one rule has read and written.
#[derive(Default)]
pub struct Transaction {
    pub time: Option<Value>,
    /// No two have the same cell and equal arguments.
    cells: Vec<CellAccess>,
    inserted_rows: Vec<(TableId, Vec<Value>)>,
    /// The identifiers of the removed rows that earlier rules inserted.
    removed_rows: Vec<(TableId, Value)>,
}

struct CellAccess {
    cell: CellId,
    arguments: Vec<Value>,
    value: Option<Value>,
    is_written: bool,
}

impl Path<'_> {
    /// Returns the index of the access to `cell` at `arguments`, with a path for each earlier access that it may alias.
    fn find_cell_access(&mut self, cell: CellId, arguments: Vec<Value>) -> Outcome<usize> {
        let key = self.values.build_tuple(&arguments)?;
        self.context.fuel.consume(self.transaction.cells.len())?;
        for index in 0..self.transaction.cells.len() {
            if self.transaction.cells[index].cell == cell {
                let other_key = self.values.build_tuple(&self.transaction.cells[index].arguments)?;
                if self.test_match(key, other_key, &[])? {
                    return Ok(index);
                }
            }
        }
        self.transaction.cells.push(CellAccess { cell, arguments, value: None, is_written: false });
        Ok(self.transaction.cells.len() - 1)
    }

    /// `term` is the read, and `arguments` are the values of its arguments.
    pub fn read_cell(&mut self, term: TermId, cell: CellId, arguments: Vec<Value>) -> Outcome<Value> {
        let index = self.find_cell_access(cell, arguments.clone())?;
        if let Some(value) = self.transaction.cells[index].value {
            return Ok(value);
        }
        let (protocol, names) = (self.context.protocol, &self.context.facts.cells[cell]);
        let value = if names.is_written && self.choose(2)? == 1 {
            let (write, value) = (self.values.add_variable(Sort::Fresh, Some("write")), self.add_unknown_value(term)?);
            self.premises.push(Fact::new(&names.value, &[&[write], &arguments[..], &[value]].concat()));
            self.actions.push(Fact::new(&names.read, &[&[write], &arguments[..]].concat()));
            value
        } else {
            self.actions.extend(names.is_written.then(|| Fact::new(&names.unwritten, &arguments)));
            self.with_own_environment(|path| {
                let parameters = protocol.cells[cell].parameters.iter().map(|&it| protocol.variables[it].term);
                path.environment.extend(parameters.zip(arguments));
                path.evaluate(protocol.cells[cell].initial_value)
            })?
        };
        self.transaction.cells[index].value = Some(value);
        Ok(value)
    }

    pub fn write_cell(&mut self, cell: CellId, arguments: &[TermId], value: TermId) -> Outcome {
        let (arguments, value) = (self.evaluate_all(arguments)?, self.evaluate(value)?);
        let index = self.find_cell_access(cell, arguments)?;
        let access = &mut self.transaction.cells[index];
        (access.value, access.is_written) = (Some(value), true);
        Ok(())
    }

    pub fn insert_row(&mut self, table: TableId, fields: &[TermId]) -> Outcome {
        let fields = self.evaluate_all(fields)?;
        self.transaction.inserted_rows.push((table, fields));
        Ok(())
    }

    /// The indices in `inserted_rows` of the rows of `table`.
    fn list_own_rows(&self, table: TableId) -> Outcome<Vec<usize>> {
        let rows = &self.transaction.inserted_rows;
        self.context.fuel.consume(rows.len() + self.transaction.removed_rows.len())?;
        Ok((0..rows.len()).filter(|&index| rows[index].0 == table).collect())
    }

    fn list_removed_rows(&self, table: TableId) -> Vec<Value> {
        self.transaction.removed_rows.iter().filter(|entry| entry.0 == table).map(|entry| entry.1).collect()
    }

    pub fn look_up_row(&mut self, pattern: &RowPattern, is_removal: bool) -> Outcome {
        let own_rows = self.list_own_rows(pattern.table)?;
        let fields = match own_rows.get(self.choose(own_rows.len() + 1)?) {
            Some(&index) if is_removal => self.transaction.inserted_rows.remove(index).1,
            Some(&index) => self.transaction.inserted_rows[index].1.clone(),
            None => self.read_stored_row(pattern, is_removal),
        };
        self.match_patterns(&fields, &pattern.fields)
    }

    /// Returns the fields of any row that an earlier rule inserted and none has removed.
    fn read_stored_row(&mut self, &RowPattern { table, ref fields, .. }: &RowPattern, is_removal: bool) -> Vec<Value> {
        let (names, row) = (&self.context.facts.tables[table], self.values.add_variable(Sort::Fresh, Some("row")));
        let fields: Vec<_> = fields.iter().map(|_| self.values.add_variable(Sort::Message, None)).collect();
        self.premises.push(Fact::new(&names.row, &[&[row], &fields[..]].concat()));
        for removed_row in self.list_removed_rows(table) {
            self.exclusions.push(Exclusion {
                subject: Subject::Value(row),
                pattern: vec![removed_row],
                binders: vec![],
            });
        }
        if names.uses.has_removal {
            self.actions.push(Fact::new(if is_removal { facts::REMOVE } else { facts::LOOKUP }, &[row]));
        }
        self.transaction.removed_rows.extend(is_removal.then_some((table, row)));
        fields
    }

    /// Continues on the paths where no row matches `pattern`.
    pub fn require_absence(&mut self, pattern: &RowPattern) -> Outcome {
        // Where a term of the pattern fails, no row matches.
        let Some(skeleton) = self.catch_failure(|path| path.build_skeleton(&pattern.fields))? else { return Ok(()) };
        if !skeleton.deferred_parts.is_empty() {
            return Err(Interruption::Refusal(Construct::DependentPattern));
        }
        let mut ranges = vec![];
        for &(binder, value) in &skeleton.bounded_binders {
            let bounds = self.encode_bounds(binder)?;
            ranges.push([value, bounds[0], bounds[1]]);
        }
        let subject =
            Subject::Rows { table: pattern.table, removed_rows: self.list_removed_rows(pattern.table), ranges };
        self.exclusions.push(Exclusion { subject, pattern: skeleton.values, binders: skeleton.binders });
        for index in self.list_own_rows(pattern.table)? {
            for &binder in &pattern.binders {
                self.environment.remove(&self.context.protocol.variables[binder].term);
            }
            let fields = self.transaction.inserted_rows[index].1.clone();
            self.require_failure(|path| path.match_patterns(&fields, &pattern.fields))?;
        }
        Ok(())
    }

    /// Adds the facts of the rule's writes and rows.
    pub fn publish_writes(&mut self) {
        let (Transaction { cells, inserted_rows, .. }, names) =
            (std::mem::take(&mut self.transaction), self.context.facts);
        for CellAccess { cell, arguments, value, .. } in cells.into_iter().filter(|access| access.is_written) {
            let mut arguments = [vec![self.add_fresh_name("write")], arguments].concat();
            self.actions.push(Fact::new(&names.cells[cell].write, &arguments));
            arguments.extend(value);
            self.conclusions.push(Fact::new(&names.cells[cell].value, &arguments));
        }
        for (table, fields) in inserted_rows {
            let (names, arguments) = (&names.tables[table], [vec![self.add_fresh_name("row")], fields].concat());
            self.actions.extend(names.uses.has_absence_test.then(|| Fact::new(&names.insert, &arguments)));
            self.conclusions.push(Fact::new(&names.row, &arguments));
        }
    }
}
