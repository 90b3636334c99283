//! Mutations of numerals, arithmetic and conditions.

use fastrand::Rng;

use super::state::find_uses;
use super::statements::choose_simple_statement;
use crate::script::{Script, Statement, is_name, is_numeral};

const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];
const OPERATORS: [&str; 3] = ["+", "-", "*"];

fn choose_token(script: &Script, rng: &mut Rng, tokens: &[&str]) -> Option<usize> {
    rng.choice(script.find_positions(|index| tokens.contains(&script.at(index))))
}

/// Replaces one token that is among `tokens` with another of them.
fn exchange_token(script: &mut Script, rng: &mut Rng, tokens: &[&str]) -> Option<()> {
    let index = choose_token(script, rng, tokens)?;
    let others: Vec<_> = tokens.iter().filter(|token| **token != script.at(index)).collect();
    script.tokens[index] = rng.choice(others)?.to_string();
    Some(())
}

/// Chooses an `Int` or a `var` that is probably in scope at `index`, or a read that the role makes.
pub(super) fn choose_integer_term(script: &Script, rng: &mut Rng, role: usize, index: usize) -> Option<String> {
    let mut terms = script.bound(role..index, |ty| ty == "Int");
    terms.extend((role..index).filter(|&it| script.before(it) == "var").map(|it| script.at(it).to_owned()));
    let reads = find_uses(script, &["cell"]).into_iter().filter(|it| it.1 == role);
    terms.extend(reads.map(|(start, _)| script.text(start..script.term_end(start))));
    rng.choice(terms).map(|term| if rng.u8(..16) == 0 { "now".into() } else { term })
}

/// The new comparison is true wherever the old one is.
pub fn weaken_comparison(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let index = choose_token(script, rng, &["<", "<=", ">", ">=", "=="])?;
    let weaker: &[&str] = match script.at(index) {
        "<" => &["<=", "<=", "!="],
        ">" => &[">=", ">=", "!="],
        "<=" => &["<= 1 +"],
        ">=" => &["+ 1 >="],
        _ => &["<=", ">="],
    };
    script.replace(index..index + 1, rng.choice(weaker)?);
    Some(())
}

pub fn change_comparison(script: &mut Script, rng: &mut Rng) -> Option<()> {
    exchange_token(script, rng, &COMPARISONS)
}

/// The tokens of the condition of `statement`, if it has one with a comparison.
fn find_condition(script: &Script, statement: &Statement) -> Option<std::ops::Range<usize>> {
    let is_end = |&index: &usize| matches!(script.at(index), ";" | "unless") || script.is_block(index);
    let condition = statement.range.start + 1..script.outer(statement.range.clone()).find(is_end)?;
    condition.clone().any(|index| COMPARISONS.contains(&script.at(index))).then_some(condition)
}

/// Exchanges an `and` and an `or`, drops what is on one side of either, or negates the condition.
pub fn change_connective(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let statements = script.statements(&["require", "assert", "if", "while"]);
    let condition = rng.choice(statements.iter().filter_map(|it| find_condition(script, it)).collect::<Vec<_>>())?;
    let connectives = script.outer(condition.clone()).filter(|&index| matches!(script.at(index), "and" | "or"));
    match (rng.choice(connectives.collect::<Vec<_>>()), rng.u8(..5)) {
        (Some(index), 0 | 1) => script.tokens[index] = if script.at(index) == "or" { "and" } else { "or" }.into(),
        (Some(index), 2) => script.replace(index..condition.end, ""),
        (Some(index), 3) => script.replace(condition.start..index + 1, ""),
        _ => script.replace(condition.clone(), &format!("not ({})", script.text(condition))),
    }
    Some(())
}

pub fn drop_require(script: &mut Script, rng: &mut Rng) -> Option<()> {
    script.replace(rng.choice(script.statements(&["require"]))?.range, "");
    Some(())
}

/// Usually by one.
pub fn change_numeral(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let numerals = script.find_positions(|index| is_numeral(script.at(index)));
    let (&index, &other) = rng.choice(&numerals).zip(rng.choice(&numerals))?;
    let old: i128 = script.at(index).parse().ok()?;
    let new = rng.choice([old - 1, old - 1, old + 1, old + 1, 0, 2 * old, -old, script.at(other).parse().ok()?])?;
    (new != old).then(|| script.replace(index..index + 1, &new.to_string()))
}

pub fn change_operator(script: &mut Script, rng: &mut Rng) -> Option<()> {
    exchange_token(script, rng, &OPERATORS)
}

/// Replaces an operand of a comparison, an operator or an assignment, or adds a term to it.
pub fn change_operand(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let role = rng.choice(script.roles())?;
    let is_operand = |&index: &usize| {
        let before = script.before(index);
        (is_name(script.at(index)) || is_numeral(script.at(index)))
            && (COMPARISONS.contains(&before) || OPERATORS.contains(&before) || before == "=")
    };
    let index = rng.choice(role.clone().filter(is_operand).collect::<Vec<_>>())?;
    let (other, end) = (choose_integer_term(script, rng, role.start, index)?, script.term_end(index));
    match rng.choice(["", "", "+", "-"])? {
        "" => script.replace(index..end, &other),
        operator => script.insert(end, &format!("{operator} {}", if rng.bool() { &other } else { "1" })),
    }
    Some(())
}

/// Drops the bounds, or replaces them with small ones, or makes the binder an `Any`.
pub fn change_bounds(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let (index, low) = (rng.choice(script.find_token("Int"))?, rng.i8(-1..2));
    let ty = match rng.u8(..5) {
        0 => "Any".into(),
        1 if script.at(index + 1) == "(" => "Int".into(),
        _ => format!("Int({low}, {})", low + rng.i8(0..4)),
    };
    script.replace(index..script.term_end(index), &ty);
    Some(())
}

/// Inserts `keyword` and a comparison of integers in scope, with each other or with a numeral.
fn add_comparison(script: &mut Script, rng: &mut Rng, keyword: &str) -> Option<()> {
    let Statement { range, role } = choose_simple_statement(script, rng)?;
    let left = choose_integer_term(script, rng, role, range.end)?;
    let numeral = rng.choice(script.find_positions(|index| is_numeral(script.at(index)))).filter(|_| rng.bool());
    let right = choose_integer_term(script, rng, role, range.end).filter(|right| *right != left && rng.bool());
    let right = right.as_deref().unwrap_or(numeral.map_or("0", |index| script.at(index)));
    let comparison = rng.choice(["<", "<=", "<=", ">", ">=", ">=", ">=", "==", "!="])?;
    script.insert(range.end, &format!("{keyword} {left} {comparison} {right};"));
    Some(())
}

pub fn add_assertion(script: &mut Script, rng: &mut Rng) -> Option<()> {
    add_comparison(script, rng, "assert")
}

pub fn add_require(script: &mut Script, rng: &mut Rng) -> Option<()> {
    add_comparison(script, rng, "require")
}
