//! Lowers an elaborated `.cry` file to the IR, and keeps the maps that lead from the IR back to the source.

mod annotations;
mod branches;
mod cells;
pub mod closed;
mod conditions;
mod control;
mod excuses;
mod goals;
mod integers;
mod oracles;
mod order;
mod patterns;
pub mod presentation;
mod records;
mod rewriting;
mod roles;
mod signature;
pub mod state_syntax;
mod supplied;
mod terms;
mod xor;

use std::collections::VecDeque;

use cryptyc_ir as ir;
use cryptyc_kernel::flow::{Flow, FlowError};
use oxc_index::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use crate::model::{CellId, DestructorId, GoalId, Protocol, RoleId, StepId, TableId};
use crate::terms::{Op, TermId};

/// The most terms that the records of all continuations hold together.
const MAX_CAPTURED_TERMS: usize = 1_000_000;

/// A protocol in the IR. Its goals start with those of the model, and its variables have the ids of the model's.
pub struct Lowered {
    pub protocol: ir::ValidProtocol,
    pub flow: Flow,
    pub source_map: SourceMap,
}

#[derive(Default)]
pub struct SourceMap {
    /// `Op::Inverse` stands for `pk`, and `None` for a literal, a record or the handle of a `reveal`.
    pub symbols: IndexVec<ir::SymbolId, Option<Op>>,
    pub records: Vec<(ir::SymbolId, Record)>,
    /// The role that each participant or continuation is a part of, and `None` for any other.
    pub roles: IndexVec<ir::RoleId, Option<RoleId>>,
    pub oracles: Vec<(ir::RoleId, Oracle)>,
    /// The step of the model that each step implements, alone or with its neighbours.
    pub steps: IndexVec<ir::StepId, Option<StepId>>,
    /// The last step of the IR that a run executes for each step of the model, or else for the one before it.
    pub last_steps: IndexVec<StepId, ir::StepId>,
    /// For each role, terms of the model with their translations. A term with a destructor has one for each arm.
    pub terms: IndexVec<ir::RoleId, Vec<(TermId, ir::TermId)>>,
    /// Each step that tests whether some rule matches an application of a destructor, with that application.
    pub destructor_calls: Vec<(ir::StepId, TermId)>,
    pub obligations: IndexVec<ir::GoalId, Obligation>,
}

/// What the fields of a record are, after its name.
#[derive(Clone, Debug)]
pub enum Record {
    /// The tuple of the cells' arguments, or 0 if they have none, and then the value of each.
    Cells(Vec<CellId>),
    /// The fields of a row.
    Table(TableId),
    /// What is in scope at this `Action::Loop` or `Action::Join`. A continuation loads it first.
    Entry(StepId),
    /// The name of the loop's `Entry`, and then `fields`: the loop's variables, and the integers in scope.
    Pass { head: StepId, fields: Vec<TermId> },
}

/// What the attacker does with a run of an oracle. The terms are those of the oracle's role.
#[derive(Clone, Debug)]
pub enum Oracle {
    Destructor { destructor: DestructorId, arguments: Vec<ir::TermId> },
    Reveal { statement: StepId, label: ir::Label, handle: ir::TermId },
    PublicKey,
}

/// What a goal of the IR stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obligation {
    Goal(GoalId),
    /// The annotation of this `Action::Claim` is true.
    Annotation(StepId),
    /// The ciphertexts, signatures and keyed hashes that this step writes out keep the contracts of their tags.
    Contracts(StepId),
    /// The challenge that this `Action::New` makes stays secret for as long as its type says.
    Challenge(StepId),
}

/// The protocol is too large to analyse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLarge;

struct Lowering<'m> {
    model: &'m Protocol,
    protocol: ir::Protocol,
    source_map: SourceMap,
    symbols: signature::Symbols,
    /// A hash of each term of the model that does not depend on names or on the order of declarations.
    term_hashes: Vec<u64>,
    /// The role of the IR for each role of the model.
    role_ids: IndexVec<RoleId, ir::RoleId>,
    translations: terms::Translations,
    has_contracts: bool,
    /// See `Protocol::allows_forgery`.
    allows_forgery: bool,
    has_reveals: bool,
    /// Whether the attacker gets long-term public keys from oracles, instead of construction rules.
    has_public_key_oracles: bool,
    cursor: roles::Cursor,
    else_arms: branches::ElseArms,
    /// Each `reveal` so far, with the symbol of its handle.
    reveals: Vec<(StepId, ir::SymbolId)>,
    integer_sorts: integers::IntegerSorts,
    control: control::ControlFlow,
    /// The heads of the continuations that are still to be added.
    pending_segments: VecDeque<StepId>,
    /// The number of terms that the records of continuations hold.
    captured_count: usize,
    cell_groups: Vec<cells::CellGroup>,
    /// For each cell, the index of its group and its index in that.
    cell_fields: IndexVec<CellId, (usize, usize)>,
    state_cache: cells::StateCache,
    /// Within an `atomic` block: its first step, and the cache after each of its steps.
    atomic_start: Option<ir::StepId>,
    state_caches: FxHashMap<StepId, cells::StateCache>,
    /// For each `Action::Join` within an `atomic` block, the result of `get_joined_records`.
    joined_records: FxHashMap<StepId, Option<Vec<cells::CachedRecord>>>,
    /// How often the current statement has accessed the state or the time.
    access_count: usize,
    is_too_large: bool,
}

pub fn lower_protocol(model: &Protocol) -> Result<Lowered, TooLarge> {
    match lower_with(model, false) {
        // A construction rule must not give the attacker a term that some destructor opens further.
        Err(FlowError::RevealingRule(_)) => lower_with(model, true),
        result => result,
    }
    .map_err(|error| match error {
        FlowError::TooLarge => TooLarge,
        FlowError::RevealingRule(rule) => unreachable!("no pattern binds under the conclusion of {rule:?}"),
    })
}

/// Returns a lowering that has added nothing yet, and the roles in the order of the IR.
fn start_lowering(model: &Protocol, has_public_key_oracles: bool) -> (Lowering<'_>, Vec<RoleId>) {
    let (roles, term_hashes) = order::sort_roles(model);
    let mut role_ids = index_vec![ir::RoleId::new(0); roles.len()];
    roles.iter().enumerate().for_each(|(index, &role)| role_ids[role] = ir::RoleId::new(index));
    let integer_sorts = integers::IntegerSorts::infer(model);
    let lowering = Lowering {
        model,
        protocol: ir::Protocol { steps: IndexVec::with_capacity(model.steps.len() + 8), ..ir::Protocol::default() },
        source_map: SourceMap {
            steps: IndexVec::with_capacity(model.steps.len() + 8),
            last_steps: index_vec![ir::StepId::new(0); model.steps.len()],
            ..SourceMap::default()
        },
        symbols: signature::Symbols::default(),
        term_hashes,
        role_ids,
        translations: terms::Translations::new(model, &integer_sorts),
        has_contracts: model.has_contracts(),
        allows_forgery: model.allows_forgery(),
        has_reveals: model.has_reveals(),
        has_public_key_oracles,
        cursor: roles::Cursor::default(),
        else_arms: branches::ElseArms::default(),
        reveals: vec![],
        integer_sorts,
        control: control::ControlFlow::new(model),
        pending_segments: VecDeque::new(),
        captured_count: 0,
        cell_groups: vec![],
        cell_fields: IndexVec::new(),
        state_cache: cells::StateCache::default(),
        atomic_start: None,
        state_caches: FxHashMap::default(),
        joined_records: FxHashMap::default(),
        access_count: 0,
        is_too_large: false,
    };
    (lowering, roles)
}

fn lower_with(model: &Protocol, has_public_key_oracles: bool) -> Result<Lowered, FlowError> {
    let (mut lowering, roles) = start_lowering(model, has_public_key_oracles);
    lowering.add_signature();
    lowering.reserve_goals();
    lowering.pending_segments.extend(roles.into_iter().map(|role| model.roles[role].start));
    while let Some(first) = lowering.pending_segments.pop_front() {
        lowering.add_segment(first);
        if lowering.is_too_large || lowering.captured_count > MAX_CAPTURED_TERMS {
            return Err(FlowError::TooLarge);
        }
    }
    lowering.add_oracles();
    lowering.add_observers();
    // The solver looks for constraints on integers only if the signature has a literal or a record.
    let is_arithmetic = |step: &ir::Step| {
        matches!(
            step.action,
            ir::Action::Assume(_) | ir::Action::Compute { .. } | ir::Action::Multiply { .. } | ir::Action::Now { .. }
        )
    };
    if lowering.integer_sorts.has_integers() || lowering.protocol.steps.iter().any(is_arithmetic) {
        lowering.get_literal_symbol(&ir::Integer::ZERO);
    }
    let protocol = lowering.protocol.validate().expect("lowering produces a valid protocol");
    let flow = Flow::new(&protocol)?;
    Ok(Lowered { protocol, flow, source_map: lowering.source_map })
}
