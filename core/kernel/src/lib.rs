//! The trusted kernel: the only code that accepts a proof or an attack.
//!
//! [`Checker`] checks a [`Certificate`] that no execution violates a goal, and [`replay`] checks that a trace is an
//! execution that violates one. Neither searches, and both compare terms exactly. `docs/kernel.md` states each rule
//! with its argument, under the name that it has here.

pub mod arithmetic;
pub mod certificate;
mod check;
pub mod closed;
mod events;
mod export;
pub mod flow;
mod index;
mod injectivity;
mod integers;
mod lemma;
mod order;
pub mod replay;
mod rules;
mod state;
mod system;
mod underivable;
mod unify;
mod xor;

pub use certificate::Certificate;
pub use check::{Checker, ExternalChecker, Rejection, Visitor};
pub use index::{HeadIndex, IndexKey};
pub use system::System;
