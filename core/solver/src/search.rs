//! A resumable depth-first search, which can divide what remains of its tree among other searches.

use std::ops::Range;

/// A state that moves refine, and that can be restored.
pub trait Problem {
    type Move: Copy;
    type Checkpoint: Copy;

    fn save(&self) -> Self::Checkpoint;

    fn restore(&mut self, checkpoint: Self::Checkpoint);

    /// Returns whether the state is a solution. If not, appends moves of which every solution takes one. The result
    /// depends on the state alone, so that a `Subtree` means the same to every search.
    fn expand(&mut self, moves: &mut Vec<Self::Move>) -> bool;

    /// Returns false if the move leaves no solution. The caller then restores a checkpoint.
    fn apply(&mut self, next: Self::Move) -> bool;

    fn get_consumed_fuel(&self) -> u64;
}

/// The nodes from `path` onwards in preorder that share its first `fixed_length` decisions. The default is the whole tree.
#[derive(Clone, Debug, Default)]
pub struct Subtree {
    path: Vec<usize>,
    fixed_length: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    /// The problem is left at the solution, and the search can be resumed.
    Solved,
    OutOfFuel,
    Exhausted,
}

struct StackFrame<P: Problem> {
    checkpoint: P::Checkpoint,
    moves: Range<usize>,
    /// The indices, among `moves`, of the move that is being explored and of the next one.
    current: usize,
    next: usize,
}

pub struct DepthFirstSearch<P: Problem> {
    stack: Vec<StackFrame<P>>,
    moves: Vec<P::Move>,
    subtree: Subtree,
    /// The number of decisions of the subtree's path that have been replayed.
    replayed_count: usize,
    is_at_new_state: bool,
}

impl<P: Problem> DepthFirstSearch<P> {
    pub fn new(subtree: Subtree) -> Self {
        // Most searches are this shallow, and an allocator is quickest below a kilobyte.
        let (stack, moves) = (Vec::with_capacity(6), Vec::with_capacity(16));
        Self { stack, moves, subtree, replayed_count: 0, is_at_new_state: true }
    }

    /// Continues until the problem has consumed `fuel` more, not counting the descent to the subtree.
    pub fn resume(&mut self, problem: &mut P, fuel: u64) -> StopReason {
        let mut limit = problem.get_consumed_fuel() + fuel;
        loop {
            if std::mem::take(&mut self.is_at_new_state) {
                let start = self.moves.len();
                if problem.expand(&mut self.moves) {
                    return StopReason::Solved;
                }
                let next = self.subtree.path.get(self.replayed_count).copied().unwrap_or(0);
                self.stack.push(StackFrame {
                    checkpoint: problem.save(),
                    moves: start..self.moves.len(),
                    current: next,
                    next,
                });
            }
            while let Some(frame) = self.stack.pop_if(|frame| frame.next >= frame.moves.len()) {
                self.moves.truncate(frame.moves.start);
            }
            let depth = self.stack.len();
            let Some(frame) = self.stack.last_mut() else { return StopReason::Exhausted };
            if self.replayed_count < self.subtree.path.len() {
                self.replayed_count += 1;
                limit = problem.get_consumed_fuel() + fuel;
            } else if problem.get_consumed_fuel() >= limit {
                return StopReason::OutOfFuel;
            }
            problem.restore(frame.checkpoint);
            frame.current = frame.next;
            frame.next = if depth <= self.subtree.fixed_length { usize::MAX } else { frame.next + 1 };
            self.is_at_new_state = problem.apply(self.moves[frame.moves.start + frame.current]);
        }
    }

    /// After `OutOfFuel`, what remains as at most `max_count` subtrees, in the order in which they would be explored.
    pub fn split_remainder(&self, max_count: usize) -> Vec<Subtree> {
        let get_subtree = |depth: usize, fixed_length| {
            let ancestors = self.stack[..depth].iter().map(|frame| frame.current);
            Subtree { path: ancestors.chain([self.stack[depth].next]).collect(), fixed_length }
        };
        let last = self.stack.len() - 1;
        let unfinished = (0..last).filter(|&depth| self.stack[depth].next < self.stack[depth].moves.len());
        let mut subtrees: Vec<_> = unfinished.take(max_count - 1).map(|depth| get_subtree(depth, depth)).collect();
        subtrees
            .push(get_subtree(last, subtrees.last().map_or(self.subtree.fixed_length, |outer| outer.fixed_length + 1)));
        subtrees.reverse();
        subtrees
    }
}
