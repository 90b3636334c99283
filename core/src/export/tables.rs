//! How the roles use each table, which decides its encoding.

use oxc_index::{IndexVec, index_vec};

use crate::model::{Action, Protocol, TableId};

#[derive(Clone, Copy, Default)]
pub struct TableUse {
    pub has_removal: bool,
    /// Whether some `else` is taken only if no row matches.
    pub has_absence_test: bool,
}

pub fn find_table_uses(protocol: &Protocol) -> IndexVec<TableId, TableUse> {
    let mut uses = index_vec![TableUse::default(); protocol.tables.len()];
    for step in &protocol.steps {
        match &step.action {
            Action::Lookup { row, is_removal: true } => uses[row.table].has_removal = true,
            Action::NoRow(row) => uses[row.table].has_absence_test = true,
            _ => {}
        }
    }
    uses
}
