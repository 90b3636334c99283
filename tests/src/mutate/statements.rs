//! Mutations of the statements of roles.

use fastrand::Rng;

use super::fields::{MESSAGE_STATEMENTS, find_in_statements};
use super::{choose_host_or_value, choose_two_indices};
use crate::script::{Script, Statement};

/// The statements that have no block, except `establish`.
fn list_simple_statements(script: &Script) -> Vec<Statement> {
    let mut statements = script.statements(&[]);
    statements.retain(|it| script.before(it.range.end) == ";" && script.at(it.range.start) != "establish");
    statements
}

pub fn choose_simple_statement(script: &Script, rng: &mut Rng) -> Option<Statement> {
    rng.choice(list_simple_statements(script))
}

pub fn find_socket(script: &Script, statement: &Statement) -> Option<String> {
    script.bound(statement.role..statement.range.end, |ty| ty == "Socket").pop()
}

pub fn drop_statement(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let statement =
        rng.choice(script.statements(&["output", "input", "match", "begin", "begin!", "end", "assert", "if"]))?;
    replace_with_first_block(script, statement);
    Some(())
}

/// Replaces `statement` with the statements of its first block, or with nothing if it has no block.
pub fn replace_with_first_block(script: &mut Script, statement: Statement) {
    let body = script.blocks(statement.range.clone()).first().map(|&block| script.text(script.inside(block)));
    script.replace(statement.range, &body.unwrap_or_default());
}

pub fn repeat_statement(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let statement = rng.choice(script.statements(&["output", "input", "begin", "end", "reveal"]))?;
    script.insert(statement.range.end, &script.text(statement.range));
    Some(())
}

pub fn move_statement(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let statement = choose_simple_statement(script, rng)?;
    move_to_other_position(script, rng, statement)
}

/// Moves a statement to another position in its role, which may be in another arm.
pub fn move_to_other_position(script: &mut Script, rng: &mut Rng, Statement { range, role }: Statement) -> Option<()> {
    let others = list_simple_statements(script).into_iter().filter(|other| other.role == role && other.range != range);
    let target = rng.choice(others.collect::<Vec<_>>())?.range;
    let text = script.text(range.clone());
    script.replace(range.clone(), "");
    script.insert(if target.start < range.start { target.start } else { target.end - range.len() }, &text);
    Some(())
}

/// Chooses a value in scope, or a subterm of one of the role's messages.
pub fn choose_term(script: &Script, rng: &mut Rng, statement: &Statement) -> Option<String> {
    if rng.u8(..3) > 0 {
        return rng.choice(script.values(statement.role, statement.range.end));
    }
    let is_part = |position: usize| {
        (statement.role..statement.range.end).contains(&position)
            && matches!(script.before(position), "," | "(" | "}" | "|}" | "{")
    };
    let (position, _) = rng.choice(find_in_statements(script, &MESSAGE_STATEMENTS, is_part))?;
    Some(script.text(position..script.term_end(position)))
}

pub fn leak_value(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let statement = choose_simple_statement(script, rng)?;
    let (value, key) = (choose_term(script, rng, &statement)?, choose_term(script, rng, &statement)?);
    let message = match rng.u8(..10) {
        0 | 1 => format!("{{ {value} }}{key}"),
        2 => format!("{{| {value} |}}{key}"),
        3 => format!("hash({value})"),
        4 => format!("pk({value})"),
        _ => value,
    };
    script.insert(statement.range.end, &format!("output {} is {message};", find_socket(script, &statement)?));
    Some(())
}

/// Adds an encryption or decryption oracle for one of the role's keys.
pub fn add_oracle(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let statement = rng.choice(script.statements(&["output", "input"]))?;
    let open = rng.choice(
        statement.range.clone().filter(|&position| matches!(script.at(position), "{" | "{|")).collect::<Vec<_>>(),
    )?;
    let (socket, name) = (find_socket(script, &statement)?, script.unused_name("any"));
    let mut copy = Script::new(&script.text(open..script.term_end(open)));
    let list = if copy.at(2) == "(" && rng.bool() { 2 } else { 0 };
    let field = rng.choice(copy.fields(list))?;
    let is_output = script.at(statement.range.start) == "output";
    copy.replace(field, &if is_output { name.clone() } else { format!("{name} : Any") });
    // The statement has bound its own names by now, so the copy compares them.
    for colon in copy.find_token(":").into_iter().rev() {
        if copy.before(colon) != name {
            copy.replace(colon..copy.term_end(colon + 1), "");
        }
    }
    let copy = copy.text(0..copy.tokens.len());
    let (received, sent) = if is_output { (format!("({name} : Any)"), copy) } else { (copy, name) };
    script.insert(statement.range.end, &format!("input {socket} is {received}; output {socket} is {sent};"));
    Some(())
}

/// The rest of a block becomes one arm. The other arm is a copy of it, with a statement less, or a leak.
pub fn add_branch(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let statement = choose_simple_statement(script, rng)?;
    let end = script.find_block_end(statement.range.start)?;
    let rest = script.text(statement.range.end..end);
    let mut steps: Vec<_> =
        script.sequence(statement.range.end..end).into_iter().map(|step| script.text(step)).collect();
    let other = match rng.choice(0..steps.len()).filter(|_| rng.bool()) {
        Some(index) => {
            steps.remove(index);
            steps.join(" ")
        }
        None => format!("output {} is {};", find_socket(script, &statement)?, choose_term(script, rng, &statement)?),
    };
    let own = script.text(statement.range.clone());
    let mut value = || choose_host_or_value(script, rng, statement.role, statement.range.end);
    let (left, right) = (value()?, value()?);
    let branch = match own.strip_prefix("match").and_then(|test| test.strip_suffix(';')) {
        Some(test) => format!("if {test} {{ {rest} }} else {{ {other} }}"),
        None if rng.bool() => format!("{own} choose {{ {rest} }} or {{ {other} }}"),
        None => format!("{own} if {left} is {right} {{ {other} }} else {{ {rest} }}"),
    };
    script.replace(statement.range.start..end, &branch);
    Some(())
}

pub fn swap_arms(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let statement = rng.choice(script.statements(&["if"]))?.range;
    let mut arms = script.blocks(statement.clone());
    if arms.len() == 1 {
        script.insert(statement.end, "else { }");
        arms.push(statement.end + 1);
    }
    let (first, second) = choose_two_indices(rng, arms.len())?;
    script.swap(script.inside(arms[first]), script.inside(arms[second]));
    Some(())
}

pub fn copy_role(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let role = rng.choice(script.roles())?;
    let (keyword, rest) = (script.at(role.start), script.text(role.start + 2..role.end));
    script.append(&format!("{keyword} {} {rest}", script.unused_name("Twin")));
    Some(())
}
