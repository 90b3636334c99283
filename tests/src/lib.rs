//! Tools that test the whole product.

pub mod attacker;
pub mod bench;
pub mod campaign;
pub mod corpus;
pub mod lowered;
pub mod markdown;
pub mod mutate;
pub mod noise;
pub mod peers;
pub mod proofs;
pub mod random;
pub mod script;
