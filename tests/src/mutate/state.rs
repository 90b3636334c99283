//! Mutations of cells, tables and `atomic` blocks.

use fastrand::Rng;

use super::choose_two_indices;
use super::control_flow::wrap_statements;
use super::fields::find_in_statements;
use super::integers::choose_integer_term;
use super::statements::{choose_simple_statement, move_to_other_position, replace_with_first_block};
use crate::script::{Script, Statement, is_name};

/// The index of the name in each declaration that starts with one of `keywords`.
fn find_declared_names(script: &Script, keywords: &[&str]) -> Vec<usize> {
    script.declarations(keywords).into_iter().map(|declaration| declaration.start + 1).collect()
}

/// Each use in a role of a cell or a table, as `keywords` select, with its role's first index.
pub(super) fn find_uses(script: &Script, keywords: &[&str]) -> Vec<(usize, usize)> {
    let names: Vec<_> = find_declared_names(script, keywords).into_iter().map(|index| script.at(index)).collect();
    if names.is_empty() {
        return vec![];
    }
    let is_use = |&index: &usize| names.contains(&script.at(index));
    script.roles().into_iter().flat_map(|role| role.clone().filter(is_use).map(move |it| (it, role.start))).collect()
}

/// Chooses an assignment to a cell or a `var`, an `insert` or a `remove`.
fn choose_write(script: &Script, rng: &mut Rng) -> Option<Statement> {
    let mut statements = script.statements(&[]);
    statements
        .retain(|it| matches!(script.at(it.range.start), "insert" | "remove") || is_name(script.at(it.range.start)));
    rng.choice(statements)
}

pub fn drop_atomic(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let statement = rng.choice(script.statements(&["atomic"]))?;
    replace_with_first_block(script, statement);
    Some(())
}

pub fn split_atomic(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let statements = script.sequence(script.inside(rng.choice(script.statements(&["atomic"]))?.range.start + 1));
    script.insert(rng.choice(statements.get(1..)?)?.start, "} atomic {");
    Some(())
}

pub fn add_atomic(script: &mut Script, rng: &mut Rng) -> Option<()> {
    wrap_statements(script, rng, "atomic")
}

pub fn swap_remove_and_lookup(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let index = rng.choice(script.find_positions(|index| matches!(script.at(index), "remove" | "lookup")))?;
    script.tokens[index] = if script.at(index) == "remove" { "lookup" } else { "remove" }.into();
    Some(())
}

/// Makes a `lookup` or a `remove` the test of an `if`, so that the run continues if no row matches.
pub fn branch_on_lookup(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let range = rng.choice(script.statements(&["lookup", "remove"]))?.range;
    let end = if rng.bool() { range.end } else { script.find_block_end(range.start)? };
    let (test, body) = (script.text(range.start..range.end - 1), script.text(range.end..end));
    script.replace(range.start..end, &format!("if {test} {{ {body} }}"));
    Some(())
}

pub fn move_write(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let statement = choose_write(script, rng)?;
    move_to_other_position(script, rng, statement)
}

pub fn drop_write(script: &mut Script, rng: &mut Rng) -> Option<()> {
    script.replace(choose_write(script, rng)?.range, "");
    Some(())
}

pub fn repeat_write(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let range = choose_write(script, rng)?.range;
    script.insert(range.end, &script.text(range));
    Some(())
}

/// Copies a write to after any statement, of any role. An assignment may get another value there.
pub fn copy_write(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let (range, target) = (choose_write(script, rng)?.range, choose_simple_statement(script, rng)?);
    let text = match script.outer(range.clone()).find(|&index| script.at(index) == "=").filter(|_| rng.bool()) {
        Some(sign) => {
            let value = choose_integer_term(script, rng, target.role, target.range.end);
            format!("{} = {};", script.text(range.start..sign), value.as_deref().unwrap_or("0"))
        }
        None => script.text(range),
    };
    script.insert(target.range.end, &text);
    Some(())
}

/// Moves a read into a `let` before an earlier statement, so that its value can be stale.
pub fn read_cell_earlier(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let (index, role) =
        rng.choice(find_uses(script, &["cell"])).filter(|it| script.at(script.term_end(it.0)) != "=")?;
    let mut enclosing = script.statements(&[]);
    enclosing.retain(|it| it.role == role && it.range.contains(&index));
    let (start, name) = (rng.choice(enclosing)?.range.start, script.unused_name("stale"));
    let read = script.text(index..script.term_end(index));
    script.replace(index..script.term_end(index), &name);
    script.insert(start, &format!("let {name} = {read};"));
    Some(())
}

/// The new value is a numeral, a parameter of the cell or a constant.
pub fn change_initial_value(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let declaration = rng.choice(script.declarations(&["cell"]))?;
    let sign = script.term_end(declaration.start + 1);
    let mut values = script.values(0, 0);
    values.extend((declaration.start + 3..sign).map(|index| script.at(index).to_owned()).filter(|it| is_name(it)));
    let value = rng.choice(values).filter(|_| rng.u8(..3) == 0).unwrap_or_else(|| rng.i8(-1..4).to_string());
    script.replace(sign + 1..declaration.end - 1, &value);
    Some(())
}

/// Replaces one use of a cell or a table with another of the same arity.
pub fn change_store(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let keyword = rng.choice(["cell", "table"])?;
    let (index, _) = rng.choice(find_uses(script, &[keyword]))?;
    let get_arity = |name: usize| if script.at(name + 1) == "(" { script.fields(name + 1).len() } else { 0 };
    let mut others = find_declared_names(script, &[keyword]);
    others.retain(|&other| script.at(other) != script.at(index) && get_arity(other) == get_arity(index));
    script.tokens[index] = script.at(rng.choice(others)?).to_owned();
    Some(())
}

/// Swaps two arguments of one use, or replaces one with another value, or in a pattern with `_`.
pub fn change_argument(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let (index, role) = rng.choice(find_uses(script, &["cell", "table"])).filter(|it| script.at(it.0 + 1) == "(")?;
    let fields = script.fields(index + 1);
    match choose_two_indices(rng, fields.len()).filter(|_| rng.u8(..4) == 0) {
        Some((first, second)) => script.swap(fields[first].clone(), fields[second].clone()),
        None if matches!(script.before(index), "lookup" | "remove") && rng.bool() => {
            script.replace(rng.choice(fields)?, "_")
        }
        None => {
            let value = rng.choice(script.values(role, index)).filter(|_| rng.u8(..5) > 0);
            script.replace(rng.choice(fields)?, value.as_deref().unwrap_or("0"));
        }
    }
    Some(())
}

/// Drops one parameter of a declaration, and that argument of each use.
pub fn drop_parameter(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let name = rng.choice(find_declared_names(script, &["cell", "table"])).filter(|it| script.at(it + 1) == "(")?;
    let arity = script.fields(name + 1).len();
    let dropped = rng.choice(0..arity)?;
    for index in script.find_token(script.at(name)).into_iter().rev() {
        match script.at(index + 1) == "(" && script.fields(index + 1).len() == arity {
            true if arity == 1 => script.replace(index + 1..script.skip(index + 1), ""),
            true => script.edit_fields(index + 1, |fields| drop(fields.remove(dropped))),
            false => {}
        }
    }
    Some(())
}

/// Before an `end`, stops the run if a table has its values, and inserts them.
pub fn add_replay_cache(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let Statement { range, role } = rng.choice(script.statements(&["end"]))?;
    let scope = [script.values(role, range.start), script.hosts(role, range.start)].concat();
    let mut values = script.tokens[script.inside(range.start + 1)].to_vec();
    values.retain(|token| scope.contains(token) && rng.u8(..6) > 0);
    let table = script.unused_name("seen");
    let fields: Vec<_> = (0..values.len()).map(|index| format!("field{index}")).collect();
    let row = format!("{table}({})", Some(values.join(", ")).filter(|it| !it.is_empty())?);
    script.insert(range.start, &format!("atomic {{ if lookup {row} {{ stop; }} insert {row}; }}"));
    script.append(&format!("table {table} ({});", fields.join(", ")));
    Some(())
}

/// Lets a role pass a statement only a few times for each value of a variable.
pub fn add_counter(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let Statement { range, role } = choose_simple_statement(script, rng)?;
    let (cell, limit) = (script.unused_name("count"), rng.u8(1..4));
    let read = format!("{cell}({})", super::choose_host_or_value(script, rng, role, range.start)?);
    script.insert(range.start, &format!("atomic {{ require {read} < {limit}; {read} = {read} + 1; }}"));
    script.append(&format!("cell {cell} (owner) = 0;"));
    Some(())
}

/// Stores a value that an `output` uses in a cell or a table, and outputs what a later read gives.
pub fn pass_through_state(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let Statement { range, role } = rng.choice(script.statements(&["output"]))?;
    let scope = script.values(role, range.start);
    let uses = find_in_statements(script, &["output"], |it| range.contains(&it) && scope.contains(&script.tokens[it]));
    let (index, _) = rng.choice(uses)?;
    let key = super::choose_host_or_value(script, rng, role, range.start)?;
    let (store, copy) = (script.unused_name("store"), script.unused_name("copy"));
    let value = std::mem::replace(&mut script.tokens[index], copy.clone());
    let (declaration, statements) = match rng.choice(["cell", "lookup", "remove"])? {
        "cell" => {
            (format!("cell {store} (key) = 0;"), format!("{store}({key}) = {value}; let {copy} = {store}({key});"))
        }
        keyword => (
            format!("table {store} (key, value);"),
            format!("insert {store}({key}, {value}); {keyword} {store}({key}, {copy} : Any);"),
        ),
    };
    script.insert(range.start, &statements);
    script.append(&declaration);
    Some(())
}
