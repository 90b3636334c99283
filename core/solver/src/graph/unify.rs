//! Sorted unification with undo, by union-find over term graphs.
//!
//! A frame has one cell for each term of its table, so adding a run copies no term. Equal applications of a commutative
//! symbol are queued, and split on later. Of two equal terms the older represents both, as in the kernel.

use cryptyc_ir::{Head, MAX_TERM_DEPTH, Role, Signature, Sort, TermId, Terms};
use cryptyc_kernel::certificate::{Frame, Value};
use smallvec::SmallVec;

use crate::memo::GenerationalMap;

#[derive(Clone, Copy)]
enum Cell {
    Root(Sort),
    Link(Value),
}

#[derive(Clone, Copy)]
struct Row<'p> {
    terms: &'p Terms,
    first_cell: usize,
    /// Whether the frame's names differ from those of every other frame.
    is_distinct: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    frame_count: u32,
    trail_length: u32,
    commutation_count: u32,
}

pub struct Unifier<'p> {
    pub(super) signature: &'p Signature,
    rows: Vec<Row<'p>>,
    cells: Vec<Cell>,
    trail: Vec<(u32, Cell)>,
    /// Linked applications of a commutative symbol, whose arguments are equal in one of two orders.
    pub(super) commutations: Vec<(Value, Value)>,
    /// The frames that have been merged into another since the caller last drained this.
    pub(super) merged_frames: SmallVec<Frame, 4>,
    /// The work lists of `unify`: the pairs to equate, and the terms that may have become cyclic.
    pending: Vec<(Value, Value)>,
    roots: Vec<Value>,
    /// Changes whenever a link or a sort does.
    version: u64,
    pub(super) fingerprints: GenerationalMap<u64>,
    /// For the occurs check, whether the visit of a cell is finished.
    pub(super) visits: GenerationalMap<bool>,
    pub consumed_fuel: u64,
    /// Whether a term was too deep to examine, so that an exhausted search shows nothing.
    pub has_hit_depth_limit: bool,
}

impl<'p> Unifier<'p> {
    pub fn new(signature: &'p Signature) -> Self {
        let (commutations, merged_frames, fingerprints, visits) = Default::default();
        let (rows, cells, trail) = (Vec::with_capacity(16), Vec::with_capacity(256), Vec::with_capacity(128));
        Self {
            signature,
            rows,
            cells,
            trail,
            commutations,
            merged_frames,
            pending: Vec::with_capacity(32),
            roots: Vec::with_capacity(16),
            version: 0,
            fingerprints,
            visits,
            consumed_fuel: 0,
            has_hit_depth_limit: false,
        }
    }

    pub fn add_frame(&mut self, terms: &'p Terms, is_distinct: bool) -> Frame {
        self.rows.push(Row { terms, first_cell: self.cells.len(), is_distinct });
        self.cells.resize(self.cells.len() + terms.len(), Cell::Root(Sort::ANY));
        self.consume_fuel(2 + terms.len() / 16);
        self.rows.len() as Frame - 1
    }

    #[inline]
    pub fn consume_fuel(&mut self, amount: usize) {
        self.consumed_fuel += amount as u64;
    }

    pub fn save(&self) -> Checkpoint {
        Checkpoint {
            frame_count: self.rows.len() as u32,
            trail_length: self.trail.len() as u32,
            commutation_count: self.commutations.len() as u32,
        }
    }

    pub fn restore(&mut self, checkpoint: Checkpoint) {
        self.merged_frames.clear();
        self.roots.clear();
        if checkpoint == self.save() {
            return;
        }
        for (index, cell) in self.trail.drain(checkpoint.trail_length as usize..).rev() {
            self.cells[index as usize] = cell;
        }
        if let Some(row) = self.rows.get(checkpoint.frame_count as usize) {
            self.cells.truncate(row.first_cell);
            self.rows.truncate(checkpoint.frame_count as usize);
        }
        self.commutations.truncate(checkpoint.commutation_count as usize);
        self.invalidate();
    }

    pub fn invalidate(&mut self) {
        self.increment_version();
        self.fingerprints.clear();
    }

    pub fn increment_version(&mut self) {
        self.version += 1;
    }

    pub fn get_trail_length(&self) -> usize {
        self.trail.len()
    }

    /// While this stays the same, so does every fingerprint and sort.
    pub fn get_version(&self) -> u64 {
        self.version
    }

    #[inline]
    pub fn get_terms(&self, frame: Frame) -> &'p Terms {
        self.rows[frame as usize].terms
    }

    #[inline]
    pub fn is_distinct(&self, frame: Frame) -> bool {
        self.rows[frame as usize].is_distinct
    }

    /// A dense key for tables about values.
    #[inline]
    pub fn get_cell_index(&self, value: Value) -> usize {
        self.rows[value.frame as usize].first_cell + value.term.index()
    }

    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Cell::Link(target) = self.cells[self.get_cell_index(value)] {
            value = target;
        }
        value
    }

    #[inline]
    pub fn evaluate(&self, frame: Frame, term: TermId) -> Value {
        self.resolve(Value { frame, term })
    }

    #[inline]
    pub fn get_head(&self, value: Value) -> Head {
        self.get_terms(value.frame).get_head(value.term)
    }

    #[inline]
    pub fn is_variable(&self, value: Value) -> bool {
        matches!(self.get_head(value), Head::Variable(..))
    }

    #[inline]
    pub fn is_tuple(&self, value: Value) -> bool {
        self.get_terms(value.frame).is_tuple(value.term)
    }

    #[inline]
    pub fn is_commutative(&self, head: Head) -> bool {
        matches!(head, Head::Symbol(symbol) if self.signature.symbols[symbol].is_commutative)
    }

    /// The arguments of `value`, not resolved.
    #[inline]
    pub fn iter_arguments(
        &self,
        value: Value,
    ) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + Clone + use<'p> {
        self.get_terms(value.frame).get_arguments(value.term).iter().map(move |&term| Value { term, ..value })
    }

    /// The sort of a resolved value.
    #[inline]
    pub fn get_sort(&self, value: Value) -> Sort {
        let declared = self.get_terms(value.frame).get_sort(value.term);
        match self.cells[self.get_cell_index(value)] {
            Cell::Root(sort) => declared & sort,
            Cell::Link(_) => declared,
        }
    }

    fn set_cell(&mut self, value: Value, cell: Cell) {
        let index = self.get_cell_index(value);
        self.trail.push((index as u32, std::mem::replace(&mut self.cells[index], cell)));
        self.invalidate();
    }

    /// Returns false if `value` cannot have `sort`.
    pub fn restrict(&mut self, value: Value, sort: Sort) -> bool {
        let value = self.resolve(value);
        let current = self.get_sort(value);
        if !current.is_subset_of(sort) && current.intersects(sort) {
            self.set_cell(value, Cell::Root(current & sort));
        }
        current.intersects(sort)
    }

    /// Returns false on a clash, after which the caller restores a checkpoint. Otherwise the caller must call
    /// `check_occurrences` before it traverses a term.
    pub(super) fn unify(&mut self, left: Value, right: Value) -> bool {
        self.pending.clear();
        self.pending.push((left, right));
        while let Some((left, right)) = self.pending.pop() {
            self.consumed_fuel += 2;
            let (left, right) = (self.resolve(left), self.resolve(right));
            if left == right {
                continue;
            }
            let [left, right] = [left, right].map(|value| (value, self.get_terms(value.frame).view(value.term)));
            let get_rank = |(value, (head, _))| (matches!(head, Head::Variable(..)), value);
            let ((target, (head, arguments)), (source, (source_head, source_arguments))) =
                if get_rank(left) < get_rank(right) { (left, right) } else { (right, left) };
            match source_head {
                Head::Variable(..) if !self.restrict(target, self.get_sort(source)) => return false,
                Head::Variable(..) => self.roots.extend((!arguments.is_empty()).then_some(target)),
                other if other != head || arguments.len() != source_arguments.len() => return false,
                Head::Name(..)
                    if self.is_distinct(target.frame)
                        || !std::ptr::eq(self.get_terms(target.frame), self.get_terms(source.frame)) =>
                {
                    return false;
                }
                Head::Name(..) if target.term == Role::IDENTITY => {
                    let terms = self.get_terms(target.frame);
                    let leaves = terms.iter().filter(|&term| !matches!(terms.get_head(term), Head::Symbol(_)));
                    self.pending.extend(leaves.map(|term| (Value { term, ..target }, Value { term, ..source })));
                    self.merged_frames.push(source.frame);
                }
                Head::Name(..) => self
                    .pending
                    .push((Value { term: Role::IDENTITY, ..target }, Value { term: Role::IDENTITY, ..source })),
                _ if self.is_commutative(head) => {
                    self.commutations.push((target, source));
                    self.roots.push(target);
                }
                _ => {
                    for (&ours, &theirs) in arguments.iter().zip(source_arguments).rev() {
                        self.pending.push((Value { term: ours, ..target }, Value { term: theirs, ..source }));
                    }
                }
            }
            self.set_cell(source, Cell::Link(target));
        }
        true
    }

    /// Returns false if the calls of `unify` since the last check have made a term its own strict subterm.
    pub(super) fn check_occurrences(&mut self) -> bool {
        self.visits.clear();
        while let Some(root) = self.roots.pop() {
            if !self.is_acyclic(root, 0) {
                return false;
            }
        }
        true
    }

    #[inline]
    fn is_acyclic(&mut self, value: Value, depth: u32) -> bool {
        let value = self.resolve(value);
        self.iter_arguments(value).len() == 0
            || self.visits.get(self.get_cell_index(value)).unwrap_or_else(|| self.has_acyclic_arguments(value, depth))
    }

    fn has_acyclic_arguments(&mut self, value: Value, depth: u32) -> bool {
        let (cell, mut arguments) = (self.get_cell_index(value), self.iter_arguments(value));
        self.consumed_fuel += 1;
        self.has_hit_depth_limit |= depth >= MAX_TERM_DEPTH;
        self.visits.insert(cell, false);
        let is_acyclic = depth < MAX_TERM_DEPTH && arguments.all(|argument| self.is_acyclic(argument, depth + 1));
        self.visits.insert(cell, is_acyclic);
        is_acyclic
    }
}
