//! Mutations of loops, `require` and `stop`.

use fastrand::Rng;

use super::statements::{choose_simple_statement, move_to_other_position, replace_with_first_block};
use crate::script::Script;

/// Puts a statement and some of those that follow it into a block after `keyword`.
pub(super) fn wrap_statements(script: &mut Script, rng: &mut Rng, keyword: &str) -> Option<()> {
    let start = choose_simple_statement(script, rng)?.range.start;
    let block_end = script.find_block_end(start)?;
    let end = if rng.bool() { block_end } else { rng.choice(script.sequence(start..block_end))?.end };
    script.replace(start..end, &format!("{keyword} {{ {} }}", script.text(start..end)));
    Some(())
}

pub fn add_loop(script: &mut Script, rng: &mut Rng) -> Option<()> {
    wrap_statements(script, rng, "repeat")
}

/// Makes a `while` a `repeat` or an `if`, makes a `repeat` endless or optional, or keeps one pass of either.
pub fn change_loop(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let statement = rng.choice(script.statements(&["while", "repeat"]))?;
    let (start, block) = (statement.range.start, *script.blocks(statement.range.clone()).first()?);
    match (script.at(start), rng.u8(..4)) {
        (_, 0) => replace_with_first_block(script, statement),
        ("while", 1) => script.tokens[start] = "if".into(),
        ("while", 2) => script.replace(start..block, "repeat"),
        ("while", _) => {
            let condition = script.text(start + 1..block);
            script.replace(start..block + 1, &format!("repeat {{ require {condition};"));
        }
        (_, 1) => script.replace(start..block, "choose { } or"),
        _ => script.replace(start..block, "while true"),
    }
    Some(())
}

/// Where the condition is false, the run skips some statements and continues, or executes `stop`.
pub fn branch_on_require(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let range = rng.choice(script.statements(&["require"]))?.range;
    let condition = script.text(range.start + 1..range.end - 1);
    match rng.choice(script.sequence(range.end..script.find_block_end(range.start)?)).filter(|_| rng.u8(..4) > 0) {
        Some(last) => {
            let body = script.text(range.end..last.end);
            script.replace(range.start..last.end, &format!("if {condition} {{ {body} }}"));
        }
        None => script.replace(range, &format!("if not ({condition}) {{ stop; }}")),
    }
    Some(())
}

pub fn change_stop(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let statement = rng.choice(script.statements(&["stop"]))?;
    if rng.bool() {
        return move_to_other_position(script, rng, statement);
    }
    script.replace(statement.range, "");
    Some(())
}
