//! Decides the goals of a closed protocol by explicit-state model checking.
//!
//! `machine` interprets the program over a `store`, `explore` enumerates its reachable states breadth first into a
//! `state_set`, `fairness` searches their graph for a fair cycle, and `replay` executes each counterexample again, without
//! that graph.

mod code;
mod evaluator;
mod explore;
mod fairness;
mod machine;
mod replay;
mod state_set;
mod store;
mod values;

pub use explore::{Exploration, Progress, Verdict, explore};
pub use machine::{Machine, Run};
pub use replay::{Counterexample, Ending};
pub use store::{State, Store};
pub use values::{Node, Value, Values};

/// Fuel counts instructions, edges and the entries of the states that are copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub states: usize,
    /// The bytes of the states, their edges and their values. It is less than 4 GiB.
    pub bytes: usize,
    pub fuel: u64,
    /// The fuel for the transitions from one state. It bounds the lists of parameters, and the paths of a role.
    pub fuel_per_state: u64,
    /// The distinct rows of one state, and its cells that do not have their initial value.
    pub state_size: usize,
    pub integer_bits: usize,
    pub term_depth: u32,
    /// A counterexample records this many runs at its start, at the start of its cycle and at its end.
    pub recorded_runs: usize,
}

/// The field of [`Limits`] that ended an exploration, or its cancellation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    States,
    Bytes,
    Fuel,
    FuelPerState,
    StateSize,
    IntegerBits,
    TermDepth,
    Cancelled,
}
