//! Gives a random protocol rules, reveals and formulas, or state, or `xor`.

use fastrand::Rng;

use crate::mutate::{Mutation, apply_if_valid, control_flow, integers, primitives, reveals, state, xor};
use crate::script::Script;

/// The mutations that stop no honest run, each with its probability in percent. A formula can refer only to the reveals
/// that precede it here.
const EXTENSIONS: [(u8, Mutation); 11] = [
    (30, primitives::switch_symmetric),
    (30, primitives::replace_tag_with_string),
    (20, primitives::declare_constructor),
    (20, primitives::declare_identity_share),
    (30, primitives::derive_key_pair),
    (40, primitives::add_rule),
    (60, reveals::add_reveal),
    (30, reveals::add_reveal),
    (40, reveals::add_key_store),
    (50, reveals::add_atom),
    (30, reveals::add_atom),
];

/// The mutations that add state, as in `EXTENSIONS`.
const STATE_EXTENSIONS: [(u8, Mutation); 5] = [
    (50, state::add_replay_cache),
    (50, state::add_counter),
    (50, state::pass_through_state),
    (30, control_flow::add_loop),
    (30, integers::add_assertion),
];

pub fn add_extensions(text: &str, rng: &mut Rng) -> Script {
    apply_mutations(text, rng, &EXTENSIONS)
}

pub fn add_state(text: &str, rng: &mut Rng) -> Script {
    apply_mutations(text, rng, &STATE_EXTENSIONS)
}

pub fn add_xor(text: &str, rng: &mut Rng) -> Script {
    apply_mutations(text, rng, &[(70, xor::replace_with_xor), (50, xor::leak_masked_value), (50, xor::mask_messages)])
}

fn apply_mutations(text: &str, rng: &mut Rng, mutations: &[(u8, Mutation)]) -> Script {
    let mut script = Script::new(text);
    for &(percent, mutation) in mutations {
        if rng.u8(..100) < percent {
            apply_if_valid(&mut script, rng, mutation);
        }
    }
    script
}
