//! Sorted syntactic unification with undo, by union-find over term graphs (Huet's algorithm).
//!
//! A term is never copied. A frame has one cell for each term of its table, and a cell links its term to an equal one.
//! Two applications of a commutative symbol are linked without equating their arguments, which loses no solution; the
//! rule `Commute` equates them.

use cryptyc_ir::{Head, MAX_TERM_DEPTH, Role, Signature, Sort, TermId, Terms};
use smallvec::SmallVec;

use crate::certificate::{Frame, Value};

/// Why a case is abandoned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// The constraints have no solution.
    Clash,
    /// The certificate does not fit the constraint system, or a term is too deep.
    Invalid,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cell {
    /// The term represents its class, and is restricted to this sort.
    Root(Sort),
    Link(Value),
}

#[derive(Clone, Copy)]
pub struct Checkpoint {
    frame_count: usize,
    trail_length: usize,
}

pub struct Unifier<'a> {
    signature: &'a Signature,
    /// Each with the index of its first cell.
    frames: Vec<(&'a Terms, usize)>,
    cells: Vec<Cell>,
    trail: Vec<(usize, Cell)>,
    /// The work lists of `unify`: the pairs to equate, and the terms that may have become cyclic.
    pending: Vec<(Value, Value)>,
    targets: Vec<Value>,
    /// For the occurs check: `round` while a cell is being visited, and `round + 1` afterwards.
    visits: Vec<u64>,
    round: u64,
}

impl<'a> Unifier<'a> {
    pub fn new(signature: &'a Signature) -> Self {
        let (frames, cells, trail) = (Vec::with_capacity(16), Vec::with_capacity(256), Vec::with_capacity(128));
        let (pending, targets, visits) = (Vec::with_capacity(32), Vec::with_capacity(16), Vec::with_capacity(256));
        Self { signature, frames, cells, trail, pending, targets, visits, round: 0 }
    }

    pub fn add_frame(&mut self, terms: &'a Terms) -> Frame {
        self.frames.push((terms, self.cells.len()));
        self.cells.resize(self.cells.len() + terms.len(), Cell::Root(Sort::ANY));
        self.frames.len() as Frame - 1
    }

    pub fn save(&self) -> Checkpoint {
        Checkpoint { frame_count: self.frames.len(), trail_length: self.trail.len() }
    }

    pub fn restore(&mut self, checkpoint: Checkpoint) {
        self.targets.clear();
        for (index, cell) in self.trail.drain(checkpoint.trail_length..).rev() {
            self.cells[index] = cell;
        }
        if let Some(&(_, first_cell)) = self.frames.get(checkpoint.frame_count) {
            self.cells.truncate(first_cell);
            self.frames.truncate(checkpoint.frame_count);
        }
    }

    pub fn contains(&self, value: Value) -> bool {
        self.frames.get(value.frame as usize).is_some_and(|(terms, _)| terms.contains(value.term))
    }

    pub fn get_terms(&self, frame: Frame) -> &'a Terms {
        self.frames[frame as usize].0
    }

    pub fn get_cell_index(&self, value: Value) -> usize {
        self.frames[value.frame as usize].1 + value.term.index()
    }

    /// The representative of the class of `value`, which is a variable only if the whole class consists of variables.
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Cell::Link(target) = self.cells[self.get_cell_index(value)] {
            value = target;
        }
        value
    }

    pub fn get_head(&self, value: Value) -> Head {
        self.get_terms(value.frame).get_head(value.term)
    }

    pub fn iter_arguments(&self, value: Value) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<'a> {
        self.get_terms(value.frame).get_arguments(value.term).iter().map(move |&term| Value { term, ..value })
    }

    pub fn get_sort(&self, value: Value) -> Sort {
        let value = self.resolve(value);
        let Cell::Root(sort) = self.cells[self.get_cell_index(value)] else { unreachable!("`value` is resolved") };
        sort & self.get_terms(value.frame).get_sort(value.term)
    }

    pub fn is_commutative(&self, value: Value) -> bool {
        matches!(self.get_head(value), Head::Symbol(symbol) if self.signature.symbols[symbol].is_commutative)
    }

    fn set_cell(&mut self, value: Value, cell: Cell) {
        let index = self.get_cell_index(value);
        self.trail.push((index, std::mem::replace(&mut self.cells[index], cell)));
    }

    pub fn restrict(&mut self, value: Value, sort: Sort) -> Result<(), Halt> {
        match self.get_sort(value) {
            current if current.is_subset_of(sort) => {}
            current if current.intersects(sort) => self.set_cell(self.resolve(value), Cell::Root(current & sort)),
            _ => return Err(Halt::Clash),
        }
        Ok(())
    }

    /// Equates two values. Equating two names equates their runs, in every variable and name. Returns whether it did.
    /// The caller must call `check_acyclic` before it compares terms.
    pub fn unify(&mut self, left: Value, right: Value) -> Result<bool, Halt> {
        let mut has_merged_runs = false;
        self.pending.clear();
        self.pending.push((left, right));
        while let Some((left, right)) = self.pending.pop() {
            let (left, right) = (self.resolve(left), self.resolve(right));
            if left == right {
                continue;
            }
            let get_rank = |value| (matches!(self.get_head(value), Head::Variable(..)), value);
            let (target, source) = if get_rank(left) < get_rank(right) { (left, right) } else { (right, left) };
            let (target_arguments, source_arguments) = (self.iter_arguments(target), self.iter_arguments(source));
            match (self.get_head(target), self.get_head(source)) {
                (_, Head::Variable(..)) => {
                    self.restrict(target, self.get_sort(source))?;
                    if target_arguments.len() > 0 {
                        self.targets.push(target);
                    }
                }
                (one, other) if one != other || target_arguments.len() != source_arguments.len() => {
                    return Err(Halt::Clash);
                }
                (Head::Name(..), _) => {
                    let terms = self.get_terms(target.frame);
                    if !std::ptr::eq(terms, self.get_terms(source.frame)) {
                        return Err(Halt::Clash);
                    }
                    // The identities stand for the runs: once they are linked, so are all other leaves.
                    if target.term == Role::IDENTITY {
                        has_merged_runs = true;
                        let leaves = terms.iter().filter(|&term| !matches!(terms.get_head(term), Head::Symbol(_)));
                        self.pending.extend(leaves.map(|term| (Value { term, ..target }, Value { term, ..source })));
                    } else {
                        let term = Role::IDENTITY;
                        self.pending.push((Value { term, ..target }, Value { term, ..source }));
                    }
                }
                _ if self.is_commutative(target) => self.targets.push(target),
                _ => self.pending.extend(target_arguments.zip(source_arguments).rev()),
            }
            self.set_cell(source, Cell::Link(target));
        }
        Ok(has_merged_runs)
    }

    /// Clashes if the calls of `unify` since the last check have made a term its own strict subterm.
    pub fn check_acyclic(&mut self) -> Result<(), Halt> {
        self.round += 2;
        self.visits.resize(self.visits.len().max(self.cells.len()), 0);
        while let Some(target) = self.targets.pop() {
            self.check_occurrences(target, 0)?;
        }
        Ok(())
    }

    /// Clashes if a term under `value` is its own strict subterm.
    #[inline]
    fn check_occurrences(&mut self, value: Value, depth: u32) -> Result<(), Halt> {
        let value = self.resolve(value);
        match self.visits[self.get_cell_index(value)] {
            visit if visit == self.round => Err(Halt::Clash),
            visit if visit > self.round || self.iter_arguments(value).len() == 0 => Ok(()),
            _ if depth > MAX_TERM_DEPTH => Err(Halt::Invalid),
            _ => self.check_arguments(value, depth),
        }
    }

    fn check_arguments(&mut self, value: Value, depth: u32) -> Result<(), Halt> {
        let index = self.get_cell_index(value);
        self.visits[index] = self.round;
        self.iter_arguments(value).try_for_each(|argument| self.check_occurrences(argument, depth + 1))?;
        self.visits[index] = self.round + 1;
        Ok(())
    }

    /// Whether the two values are equal under every solution.
    pub fn is_equal(&mut self, left: Value, right: Value) -> bool {
        let (left, right) = (self.resolve(left), self.resolve(right));
        if left == right || self.get_head(left) != self.get_head(right) {
            return left == right;
        }
        let checkpoint = self.save();
        let is_equal = self.match_pattern(left, right, &|_| false, &mut { MAX_MATCH_STEPS });
        self.restore(checkpoint);
        is_equal
    }

    /// Binds variables of `pattern` that satisfy `is_flexible`, so that it equals `value` under every solution. On
    /// failure the caller restores a checkpoint. A sort is not checked here: see `find_sort_conflicts`.
    pub fn match_pattern(
        &mut self,
        pattern: Value,
        value: Value,
        is_flexible: &dyn Fn(Value) -> bool,
        fuel: &mut u32,
    ) -> bool {
        self.match_below(pattern, value, is_flexible, fuel, 0)
    }

    fn match_below(
        &mut self,
        pattern: Value,
        value: Value,
        is_flexible: &dyn Fn(Value) -> bool,
        fuel: &mut u32,
        depth: u32,
    ) -> bool {
        let (pattern, value) = (self.resolve(pattern), self.resolve(value));
        let (patterns, values) = (self.iter_arguments(pattern), self.iter_arguments(value));
        *fuel = fuel.saturating_sub(1);
        let is_match = match self.get_head(pattern) {
            _ if pattern == value => return true,
            _ if *fuel == 0 || depth > MAX_TERM_DEPTH => false,
            Head::Variable(..) => is_flexible(pattern),
            head @ Head::Symbol(_) if head == self.get_head(value) && patterns.len() == values.len() => {
                let checkpoint = self.save();
                patterns.zip(values).all(|(left, right)| self.match_below(left, right, is_flexible, fuel, depth + 1))
                    || (self.is_commutative(pattern) && {
                        self.restore(checkpoint);
                        let mut pairs = self.iter_arguments(pattern).zip(self.iter_arguments(value).rev());
                        pairs.all(|(left, right)| self.match_below(left, right, is_flexible, fuel, depth + 1))
                    })
            }
            _ => false,
        };
        // Matching the arguments may have linked either side already.
        let (pattern, value) = (self.resolve(pattern), self.resolve(value));
        if is_match && pattern != value {
            self.set_cell(pattern, Cell::Link(value));
        }
        is_match
    }

    /// The matched variables of `frame` among `variables` whose value may be outside their sort, each with that sort.
    pub fn find_sort_conflicts(
        &self,
        frame: Frame,
        variables: impl Iterator<Item = TermId>,
    ) -> SmallVec<(Value, Sort), 2> {
        let sorts = variables.map(|term| (self.resolve(Value { frame, term }), self.get_terms(frame).get_sort(term)));
        sorts.filter(|&(value, sort)| !self.get_sort(value).is_subset_of(sort)).collect()
    }

    /// Each component of `value` once, resolved: what remains when its tuples are taken apart.
    pub fn list_components(&mut self, value: Value) -> SmallVec<Value, 8> {
        self.round += 2;
        self.visits.resize(self.visits.len().max(self.cells.len()), 0);
        let (mut components, mut pending) = (SmallVec::new(), SmallVec::<Value, 8>::from([value]));
        while let Some(value) = pending.pop() {
            let value = self.resolve(value);
            let index = self.get_cell_index(value);
            match std::mem::replace(&mut self.visits[index], self.round) {
                visit if visit == self.round => {}
                _ if self.get_terms(value.frame).is_tuple(value.term) => pending.extend(self.iter_arguments(value)),
                _ => components.push(value),
            }
        }
        components
    }
}

/// The limit on one comparison, which nested commutative symbols can make exponential. Past it, terms count as different.
pub const MAX_MATCH_STEPS: u32 = 1_000_000;

#[cfg(test)]
mod tests;
