//! Models of the patterns of the Noise Protocol Framework, and the product's verdicts on them beside the specification's.

mod model;
mod pattern;
mod property;
mod role;
mod table;

pub use model::{KEY_SCHEDULE, Model, Query, write_models};
pub use pattern::{Pattern, list_specified_patterns};
pub use property::{Levels, Property};
pub use table::{ModelResults, format_table};
