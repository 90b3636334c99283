//! The names of the theory's facts.

use oxc_index::{IndexVec, index_vec};

use super::syntax;
use crate::export::goals::{self, find_begin_kinds, find_negated_signatures};
use crate::export::names::{NameTable, SourceNames};
use crate::export::tables::{TableUse, find_table_uses};
use crate::model::{Action, Attacker, CellId, EventSignatureId, GoalId, Protocol, StepId, Table, TableId};

pub const EQUAL: &str = "Equal";
pub const LESS: &str = "Less";
pub const HONEST: &str = "Honest";
pub const COMPROMISED: &str = "Compromised";
pub const TAKEN: &str = "Taken";
pub const NOW: &str = "Now";
pub const REMOVE: &str = "Remove";
pub const LOOKUP: &str = "Lookup";
/// Marks each rule of a role, if there is a final leak.
pub const RUNNING: &str = "Running";
pub const LEAKED: &str = "Leaked";
/// Has the encoding of the integer 0, on which all rules must agree.
pub const ZERO: &str = "Zero";
pub const PUBLIC: &str = "!Public";

/// Each name exists only where the file needs it.
pub struct EventFacts {
    /// Its first argument identifies the `begin`.
    pub begin: Option<String>,
    pub repeatable_begin: Option<String>,
    /// An `end` uses the `begin` with this identifier.
    pub claim: Option<String>,
    /// Accompanies a begin of either kind, for `not begun`.
    pub begun: Option<String>,
    pub revealed: Option<String>,
    /// Whether several `end` statements compete for its `begin`s, so that their order decides which goal fails.
    pub is_contended: bool,
}

pub struct CellFacts {
    /// The persistent fact with the identifier of a write, the cell's arguments and the value.
    pub value: String,
    pub write: String,
    pub read: String,
    pub unwritten: String,
    pub is_written: bool,
}

pub struct TableFacts {
    /// The persistent fact with the identifier of a row and its fields.
    pub row: String,
    pub insert: String,
    pub uses: TableUse,
}

pub struct Facts {
    pub events: IndexVec<EventSignatureId, EventFacts>,
    pub cells: IndexVec<CellId, CellFacts>,
    pub tables: IndexVec<TableId, TableFacts>,
    /// The name of each goal's lemma, which with a capital is that of its action.
    pub lemmas: IndexVec<GoalId, String>,
    /// For each step its role, its line and a suffix that makes it unique. It names the state after the step.
    pub steps: IndexVec<StepId, String>,
    /// Whether the attacker gains a key from a compromise. If not, no attack needs one.
    pub has_compromise: bool,
    pub has_leak: bool,
    pub has_taken_parts: bool,
}

impl Facts {
    pub fn new(protocol: &Protocol, source_names: &SourceNames) -> Self {
        let mut names = NameTable::new(&syntax::LABELS);
        let mut end_counts: IndexVec<EventSignatureId, usize> = index_vec![0; protocol.event_signatures.len()];
        let name_cell = |name: String| CellFacts {
            value: format!("!Cell_{name}"),
            write: format!("Write_{name}"),
            read: format!("Read_{name}"),
            unwritten: format!("Unwritten_{name}"),
            is_written: false,
        };
        let mut cells: IndexVec<CellId, _> =
            protocol.cells.iter().map(|it| name_cell(names.reserve(&it.name))).collect();
        let name_table = |(table, uses): (&Table, TableUse)| {
            let name = names.reserve(&table.name);
            TableFacts { row: format!("!Row_{name}"), insert: format!("Insert_{name}"), uses }
        };
        let tables = protocol.tables.iter().zip(find_table_uses(protocol)).map(name_table).collect();
        for step in &protocol.steps {
            match &step.action {
                Action::End { label, .. } => end_counts[label.signature] += 1,
                Action::Write { cell, .. } => cells[*cell].is_written = true,
                _ => {}
            }
        }
        let is_negated = find_negated_signatures(protocol);
        let name_event = |(id, [is_injective, is_repeatable]): (EventSignatureId, [bool; 2])| {
            let signature = &protocol.event_signatures[id];
            let mut reserve = |is_needed: bool, prefix| is_needed.then(|| names.reserve_event(prefix, signature));
            EventFacts {
                begin: reserve(is_injective, "Begin"),
                repeatable_begin: reserve(is_repeatable, "BeginMany"),
                claim: reserve(is_injective && end_counts[id] > 0, "Claim"),
                begun: reserve(is_negated[id], "Begun"),
                revealed: reserve(signature.is_reveal, "Revealed"),
                is_contended: is_injective && end_counts[id] > 1,
            }
        };
        let events = find_begin_kinds(protocol).into_iter_enumerated().map(name_event).collect();
        let lemmas =
            protocol.goals.indices().map(|goal| names.reserve(&source_names.name_goal(protocol, goal))).collect();
        let steps = protocol.steps.iter().map(|step| {
            names.reserve(&format!("{}_line{}", protocol.roles[step.role].name, protocol.get_line(step.span)))
        });
        let has_owned_key = protocol.globals.iter().any(|global| global.ty.is_secret() && !global.owners.is_empty());
        Self {
            events,
            cells,
            tables,
            lemmas,
            steps: steps.collect(),
            has_compromise: protocol.attacker != Attacker::Outsider && has_owned_key,
            has_leak: goals::has_key_reveal_phase(protocol),
            has_taken_parts: !goals::list_all_taken_parts(protocol).is_empty(),
        }
    }

    pub fn name_goal_action(&self, goal: GoalId) -> String {
        let mut name = self.lemmas[goal].clone();
        name[..1].make_ascii_uppercase();
        name
    }
}
