//! Limits of size and work. Each is stated in `docs/limits.md`.

use cryptyc_kernel::closed::Limits as ExplorationLimits;

/// The size of one file.
pub const TEXT_BYTES: usize = 64 << 20;

/// The tokens of a file and its imports.
pub const TOKENS: usize = 10_000_000;

pub const IMPORTS: usize = 1_000;

/// The characters of a name.
pub const NAME_LENGTH: usize = 256;

/// The characters between the quotes of a string.
pub const STRING_LENGTH: usize = 4_096;

/// The digits of a numeral, and of the result of arithmetic on numerals.
pub const NUMERAL_DIGITS: usize = 1_000;

/// The atoms of one formula after `unless`.
pub const FORMULA_ATOMS: usize = 500;

/// The clauses of the negation of such a formula, in disjunctive normal form.
pub const FORMULA_CLAUSES: usize = 256;

/// The pairs of subterms that are compared to find the overlapping rules of all destructors.
pub const RULE_COMPARISONS: usize = 5_000_000;

/// How deep blocks, brackets and keys may nest in the text, all counted together.
pub const NESTING: usize = 200;

/// The fields of a tuple or a tag, the arguments of a function or a type, and the names of a label.
pub const LIST_LENGTH: usize = 500;

/// The steps of one role: its statements, its annotations and the arms of its branches.
pub const ROLE_STEPS: usize = 50_000;

/// How deep definitions may nest once they are written out. A term is 1 level, a block 2, a pattern 2 more, a type 5.
pub const EXPANSION_DEPTH: u32 = 600;

/// The work of writing definitions out, in a file of so many tokens. A term costs 1.
pub fn expansion(tokens: usize) -> usize {
    (1_000_000 + 10 * tokens).min(20_000_000)
}

/// What a binder, a type, a label or a use of a named term costs of that.
pub const COST_OF_ENTRY: usize = 10;

/// The errors of syntax and scope that are shown for one file.
pub const DIAGNOSTICS: usize = 50;

/// Those that are kept to choose the first from: they are not found in the order of the text.
pub const KEPT_DIAGNOSTICS: usize = 10_000;

/// How deep a term may be once `let`s and named terms are written out. A tuple is one level for each field.
/// It bounds every recursion over terms, and a browser's stack is the smallest that we run on.
pub const TERM_DEPTH: u32 = 600;

/// The fuel for one use of the type checker on a file, given the number of steps in its roles.
pub fn get_typecheck_fuel(step_count: usize) -> u64 {
    40_000_000 + 1_000 * step_count as u64
}

/// The most unproved obligations of one file whose open case is computed.
pub const MAX_OPEN_CASES: usize = 50;

/// The fuel, for each goal, of the brief searches for attacks before the first attempt at an induction and after it.
pub const FIRST_LOOK_FUEL_PER_GOAL: u64 = 16_000;
pub const SECOND_LOOK_FUEL_PER_GOAL: u64 = 100_000;
/// What those are multiplied by in a file with `xor`, where each step also solves linear equations.
pub const XOR_LOOK_FACTOR: u64 = 3;

/// A limit of work or depth was passed. Whatever was being decided is then unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exhausted;

/// The instructions of a closed file's program, in which each use of a cell or a destructor is written out.
pub const CLOSED_INSTRUCTIONS: usize = 2_000_000;

/// The limits of the search through the states of a closed file.
pub const FULL_EXPLORATION: ExplorationLimits = ExplorationLimits {
    states: 10_000_000,
    bytes: 768 << 20,
    fuel: 6_000_000_000,
    fuel_per_state: 100_000_000,
    state_size: 10_000,
    integer_bits: 65_536,
    term_depth: TERM_DEPTH,
    recorded_runs: 50,
};

/// Those of the stage that proves, which an editor runs at each keystroke, and of the search for an example run.
pub const BRIEF_EXPLORATION: ExplorationLimits =
    ExplorationLimits { states: 100_000, fuel: 60_000_000, fuel_per_state: 10_000_000, ..FULL_EXPLORATION };

/// Those of the exploration that precedes the solver, in a file with no `eventually`.
pub const FIRST_EXPLORATION: ExplorationLimits =
    ExplorationLimits { states: 2_000, fuel: 3_000_000, fuel_per_state: 500_000, ..FULL_EXPLORATION };
