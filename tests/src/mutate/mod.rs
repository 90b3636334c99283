//! Seeded mutations of a protocol. Many produce an invalid file, which the caller discards.

mod annotations;
pub mod control_flow;
mod fields;
pub mod integers;
mod keys;
pub mod obfuscation;
pub mod primitives;
pub mod reveals;
pub mod state;
mod statements;
pub mod xor;

use fastrand::Rng;

use crate::corpus;
use crate::script::Script;

/// Returns `None` if the mutation does not apply to the file.
pub type Mutation = fn(&mut Script, &mut Rng) -> Option<()>;

/// Each mutation with its name and its relative weight.
pub const MUTATIONS: &[(&str, usize, Mutation)] = &[
    ("drop a field", 3, fields::drop_field),
    ("add a field", 1, fields::add_field),
    ("swap two fields", 3, fields::swap_fields),
    ("drop a field on both sides", 8, fields::drop_field_everywhere),
    ("swap two fields on both sides", 6, fields::swap_fields_everywhere),
    ("change a name", 5, fields::change_name),
    ("stop checking a field", 6, fields::ignore_field),
    ("name a term", 2, fields::name_term),
    ("strip a tag", 3, fields::strip_tag),
    ("strip all tags", 3, fields::strip_all_tags),
    ("merge two tags", 3, fields::merge_tags),
    ("change a key", 3, keys::change_key),
    ("change a key on both sides", 3, keys::change_key_everywhere),
    ("strip an encryption on both sides", 3, keys::strip_encryption),
    ("change a function", 2, keys::change_function),
    ("add associated data", 3, keys::add_associated_data),
    ("drop or change associated data", 3, keys::change_associated_data),
    ("add a key pair", 2, keys::add_key_pair),
    ("drop a statement", 4, statements::drop_statement),
    ("repeat a statement", 2, statements::repeat_statement),
    ("move a statement", 4, statements::move_statement),
    ("leak a value", 5, statements::leak_value),
    ("add an oracle", 3, statements::add_oracle),
    ("add a branch", 3, statements::add_branch),
    ("swap two arms", 2, statements::swap_arms),
    ("copy a role", 1, statements::copy_role),
    ("change a type", 4, annotations::change_type),
    ("change the holders", 4, annotations::change_holders),
    ("change a label on both sides", 3, annotations::change_label),
    ("change a contract", 5, annotations::change_contract),
    ("strip a contract", 2, annotations::strip_contract),
    ("strip all contracts", 3, annotations::strip_all_contracts),
    ("switch begin and begin!", 3, annotations::switch_begin),
    ("change the honesty assumptions", 2, annotations::change_honesty_assumptions),
    ("add a secret", 3, annotations::add_secret),
    ("change the attacker", 6, annotations::change_attacker),
    ("add a rule", 7, primitives::add_rule),
    ("drop a rule", 1, primitives::drop_rule),
    ("switch private", 3, primitives::switch_private),
    ("change a variable of a rule", 5, primitives::change_rule_variable),
    ("apply a destructor", 3, primitives::apply_destructor),
    ("declare a constructor", 1, primitives::declare_constructor),
    ("switch symmetric", 3, primitives::switch_symmetric),
    ("swap a string", 3, primitives::swap_string),
    ("replace a tag with a string", 1, primitives::replace_tag_with_string),
    ("declare the identity share", 4, primitives::declare_identity_share),
    ("derive a key pair", 3, primitives::derive_key_pair),
    ("wrap a key in pk", 1, primitives::wrap_key_in_pk),
    ("add a reveal", 6, reveals::add_reveal),
    ("add a key store", 3, reveals::add_key_store),
    ("move a reveal", 3, reveals::move_reveal),
    ("drop a reveal", 2, reveals::drop_reveal),
    ("change a revealed term", 3, reveals::change_revealed_term),
    ("add an atom", 4, reveals::add_atom),
    ("drop an atom", 4, reveals::drop_atom),
    ("change an atom", 6, reveals::change_atom),
    ("drop atomic", 20, state::drop_atomic),
    ("split atomic", 12, state::split_atomic),
    ("add atomic", 1, state::add_atomic),
    ("swap remove and lookup", 24, state::swap_remove_and_lookup),
    ("branch on a lookup", 8, state::branch_on_lookup),
    ("move a write", 24, state::move_write),
    ("drop a write", 10, state::drop_write),
    ("repeat a write", 8, state::repeat_write),
    ("copy a write", 12, state::copy_write),
    ("read a cell earlier", 12, state::read_cell_earlier),
    ("change an initial value", 10, state::change_initial_value),
    ("change a cell or a table", 10, state::change_store),
    ("change an argument of a cell or a row", 16, state::change_argument),
    ("drop a parameter of a cell or a table", 10, state::drop_parameter),
    ("add a replay cache", 1, state::add_replay_cache),
    ("add a counter", 1, state::add_counter),
    ("pass a value through the state", 1, state::pass_through_state),
    ("weaken a comparison", 24, integers::weaken_comparison),
    ("change a comparison", 12, integers::change_comparison),
    ("change a connective", 10, integers::change_connective),
    ("drop a require", 14, integers::drop_require),
    ("change a numeral", 20, integers::change_numeral),
    ("change an operator", 12, integers::change_operator),
    ("change an integer operand", 14, integers::change_operand),
    ("change the bounds of an Int", 12, integers::change_bounds),
    ("add an assertion", 20, integers::add_assertion),
    ("add a require", 8, integers::add_require),
    ("change a loop", 14, control_flow::change_loop),
    ("add a loop", 1, control_flow::add_loop),
    ("turn a require into a branch", 10, control_flow::branch_on_require),
    ("drop or move a stop", 10, control_flow::change_stop),
    ("drop an operand of xor", 20, xor::drop_operand),
    ("add an operand of xor", 20, xor::add_operand),
    ("swap two operands of xor", 6, xor::swap_operands),
    ("repeat an operand of xor", 10, xor::repeat_operand),
    ("reuse a mask", 24, xor::reuse_mask),
    ("replace xor with a hash or a ciphertext", 14, xor::replace_xor),
    ("replace a hash or a ciphertext with xor", 1, xor::replace_with_xor),
    ("leak a masked value", 1, xor::leak_masked_value),
    ("mask every message", 1, xor::mask_messages),
];

/// Applies one to four mutations, and returns their names.
pub fn mutate(script: &mut Script, rng: &mut Rng) -> Vec<&'static str> {
    let mutation_count = [1, 1, 1, 2, 2, 2, 3, 4][rng.usize(..8)];
    let weighted: Vec<_> = MUTATIONS.iter().flat_map(|mutation| std::iter::repeat_n(mutation, mutation.1)).collect();
    let mut attempt = || {
        let (name, _, mutation) = weighted[rng.usize(..weighted.len())];
        mutation(script, rng).map(|()| *name)
    };
    (0..100).filter_map(|_| attempt()).take(mutation_count).collect()
}

/// Applies `mutation` only if the result is a valid file.
pub fn apply_if_valid(script: &mut Script, rng: &mut Rng, mutation: Mutation) {
    let mut mutant = script.clone();
    if mutation(&mut mutant, rng).is_some() && corpus::load_protocol(&mutant.to_string()).is_ok() {
        *script = mutant;
    }
}

/// Returns two different indices below `count`, the smaller first.
fn choose_two_indices(rng: &mut Rng, count: usize) -> Option<(usize, usize)> {
    let first = rng.choice(0..count.checked_sub(1)?)?;
    Some((first, rng.usize(first + 1..count)))
}

/// Chooses a value in scope, with a bias towards hosts.
fn choose_host_or_value(script: &Script, rng: &mut Rng, role: usize, index: usize) -> Option<String> {
    let names = if rng.bool() { script.hosts(role, index) } else { script.values(role, index) };
    rng.choice(names)
}
