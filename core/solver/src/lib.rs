//! The constraint solver. It is not trusted: it proposes certificates and traces, and the kernel judges them.
//!
//! It works backwards from a violation of a goal over a partial order of events, as Athena (Song, CSFW 1999), Scyther
//! (Cremers, CAV 2008) and Tamarin (Schmidt, Meier, Cremers and Basin, CSF 2012) do. One set of reduction rules serves
//! two searches. [`proof`] refutes every case, with runs that may turn out to be the same, and records the tree.
//! [`attack`] looks for one solution, with a bounded number of distinct runs. [`honest`] finds executions with
//! no attacker, on the same execution graphs.

mod arithmetic;
pub mod attack;
mod driver;
mod fault;
mod graph;
pub mod honest;
mod invariants;
pub mod limits;
mod memo;
pub mod proof;
mod routing;
mod search;
mod system;

pub use driver::{Driver, Progress};
pub use graph::Invariants;
