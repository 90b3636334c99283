//! Mutations of exclusive-or, and those that introduce it.

use fastrand::Rng;

use super::choose_two_indices;
use super::fields::{MESSAGE_STATEMENTS, find_in_statements};
use super::statements::{choose_simple_statement, choose_term, find_socket};
use crate::script::Script;

/// Chooses the opening parenthesis of an `xor` in a role, and returns it with the role's first index.
fn choose_sum(script: &Script, rng: &mut Rng) -> Option<(usize, usize)> {
    let index = rng.choice(script.find_token("xor"))?;
    Some((index + 1, script.roles().into_iter().find(|role| role.contains(&index))?.start))
}

/// The new text of an `xor` with one operand is that operand.
pub fn drop_operand(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let (open, _) = choose_sum(script, rng)?;
    script.edit_fields(open, |operands| drop(operands.remove(rng.usize(..operands.len()))));
    if script.fields(open).len() == 1 {
        script.replace(open - 1..script.skip(open), &script.text(script.inside(open)));
    }
    Some(())
}

pub fn add_operand(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let (open, role) = choose_sum(script, rng)?;
    let value = rng.choice(script.values(role, open))?;
    let operand = if rng.u8(..4) == 0 { format!("hash({value})") } else { value };
    script.edit_fields(open, |operands| operands.push(operand));
    Some(())
}

pub fn swap_operands(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let (open, _) = choose_sum(script, rng)?;
    let (first, second) = choose_two_indices(rng, script.fields(open).len())?;
    script.edit_fields(open, |operands| operands.swap(first, second));
    Some(())
}

/// The operand then cancels.
pub fn repeat_operand(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let (open, _) = choose_sum(script, rng)?;
    let operand = script.text(rng.choice(script.fields(open))?);
    script.edit_fields(open, |operands| operands.push(operand));
    Some(())
}

/// Puts an operand of one `xor` into another, or outputs a further value under it.
pub fn reuse_mask(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let (open, _) = choose_sum(script, rng)?;
    let mask = script.text(rng.choice(script.fields(open))?);
    if let Some((other, _)) = choose_sum(script, rng).filter(|it| it.0 != open && rng.bool()) {
        script.replace(rng.choice(script.fields(other))?, &mask);
        return Some(());
    }
    let statement = script.statements(&[]).into_iter().rfind(|statement| statement.range.contains(&open))?;
    let (socket, value) = (find_socket(script, &statement)?, choose_term(script, rng, &statement)?);
    script.insert(statement.range.end, &format!("output {socket} is xor({value}, {mask});"));
    Some(())
}

/// At one occurrence or at all.
pub fn replace_xor(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let (open, _) = choose_sum(script, rng)?;
    let is_hash = rng.bool();
    for index in if rng.bool() { vec![open - 1] } else { script.find_token("xor") }.into_iter().rev() {
        let (first, end) = (script.fields(index + 1).first()?.clone(), script.skip(index + 1));
        let (body, rest) = (script.text(first.clone()), script.text(first.end + 1..end - 1));
        script.replace(
            index..end,
            &if is_hash { format!("hash({body}, {rest})") } else { format!("{{ {body} }}kdf({rest})") },
        );
    }
    Some(())
}

/// Makes an `xor` of the arguments of each `hash`, `keyedhash` or `kdf`, or of one ciphertext's body and key.
pub fn replace_with_xor(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let is_function =
        |index: usize| matches!(script.at(index), "hash" | "keyedhash" | "kdf") && script.fields(index + 1).len() > 1;
    if let Some(chosen) = rng.choice(script.find_positions(is_function)).filter(|_| rng.u8(..4) > 0) {
        let indices = script.find_positions(|index| is_function(index) && script.at(index) == script.at(chosen));
        let is_hashed = rng.bool();
        for index in indices.into_iter().rev() {
            let sum = format!("xor({})", script.text(script.inside(index + 1)));
            script.replace(index..script.skip(index + 1), &if is_hashed { format!("hash({sum})") } else { sum });
        }
        return Some(());
    }
    let (open, _) = rng.choice(find_in_statements(script, &MESSAGE_STATEMENTS, |index| script.at(index) == "{"))?;
    let key = script.text(script.skip(open)..script.term_end(script.skip(open)));
    script.replace(open..script.term_end(open), &format!("xor(({}), {key})", script.text(script.inside(open))));
    Some(())
}

pub fn leak_masked_value(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let statement = choose_simple_statement(script, rng)?;
    let (value, mask) = (choose_term(script, rng, &statement)?, choose_term(script, rng, &statement)?);
    script
        .insert(statement.range.end, &format!("output {} is xor({value}, {mask});", find_socket(script, &statement)?));
    Some(())
}

/// Masks each output with one new constant, public or private, which each input removes before it matches its pattern.
pub fn mask_messages(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let (mask, statements) = (script.unused_name("mask"), script.statements(&["input", "output"]));
    statements.first()?;
    for statement in statements.into_iter().rev() {
        let message = statement.range.start + 3..statement.range.end - 1;
        let (text, masked) = (script.text(message.clone()), script.unused_name("masked"));
        let replacement = match script.at(statement.range.start) {
            "output" => format!("xor({text}, {mask})"),
            _ => format!("({masked} : Any); match xor({masked}, {mask}) is {text}"),
        };
        script.replace(message, &replacement);
    }
    script.append(&if rng.bool() {
        format!("public {mask} : Public;")
    } else {
        format!("private {mask} : Private();")
    });
    Some(())
}
