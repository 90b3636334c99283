//! No secret is proved that a concrete attacker learns from one run of a random role.

use cryptyc_core::Verdict;
use fastrand::Rng;

use super::algebra::{Term, compute_closure};
use super::{decide_last_goal, get_file_count};

enum Statement {
    Output(Term),
    Input(Term),
    /// The value, and a pair or a ciphertext whose first argument is a binder.
    Match(Term, Term),
}

fn generate_role(rng: &mut Rng, has_inputs: bool) -> Vec<Statement> {
    let mut leaves = Vec::from(["secret", "p", "q", "c"].map(Term::from_name));
    let generate_statement = |index| {
        let (binder, term) = (Term::from_name(&format!("x{index}")), Term::generate(rng, &leaves, 2));
        let mut pick_leaf = || leaves[rng.usize(..leaves.len())].clone();
        let (value, parts) =
            (Term::Sum(vec![pick_leaf(), leaves[leaves.len() - 1].clone()]), [binder.clone(), pick_leaf()]);
        let statement = match rng.u8(..if has_inputs { 10 } else { 1 }) {
            ..6 => {
                let masked = Term::Sum(vec![term.clone(), leaves[rng.usize(..leaves.len())].clone()]);
                let message = if rng.bool() { masked } else { term };
                leaves.push(message.clone());
                return Statement::Output(message);
            }
            6..8 => Statement::Input(binder.clone()),
            8 => Statement::Match(value, Term::Pair(parts.into())),
            _ => Statement::Match(value, Term::Ciphertext(parts.into())),
        };
        leaves.push(binder);
        statement
    };
    (0..4 + usize::from(has_inputs)).map(generate_statement).collect()
}

fn print_role(statements: &[Statement]) -> String {
    let print_statement = |statement: &Statement| match statement {
        Statement::Output(message) => format!("output s is {message};\n"),
        Statement::Input(binder) => format!("input s is ({binder} : Any);\n"),
        Statement::Match(value, pattern) => {
            let (Term::Pair(parts) | Term::Ciphertext(parts)) = pattern else { unreachable!("it has a binder") };
            let parts = Box::new([Term::from_name(&format!("{} : Any", parts[0])), parts[1].clone()]);
            let pattern = if matches!(pattern, Term::Pair(_)) { Term::Pair(parts) } else { Term::Ciphertext(parts) };
            format!("match {value} is {pattern};\n")
        }
    };
    let body: String = statements.iter().map(print_statement).collect();
    format!("public c : Public; server R at B is (s : Socket) {{ new (p : Any, q : Any, secret : Private());\n{body}}}")
}

/// Runs the role once, with a random exclusive-or of known terms for each input.
fn learns_secret(statements: &[Statement], rng: &mut Rng) -> bool {
    let (mut messages, mut bindings) = (vec![Term::from_name("c")], vec![]);
    for statement in statements {
        match statement {
            Statement::Output(message) => messages.push(message.evaluate(&bindings)),
            Statement::Input(binder) => {
                let known = Vec::from_iter(compute_closure(&messages));
                let operands =
                    [0, 0, 0, 1].into_iter().take(rng.usize(..5)).map(|depth| Term::generate(rng, &known, depth));
                bindings.push((binder.clone(), Term::Sum(operands.collect()).evaluate(&[])));
            }
            Statement::Match(value, pattern @ (Term::Pair(parts) | Term::Ciphertext(parts))) => {
                let value = value.evaluate(&bindings);
                let (Term::Pair(found) | Term::Ciphertext(found)) = &value else { break };
                bindings.push((parts[0].clone(), found[0].clone()));
                if pattern.evaluate(&bindings) != value {
                    break;
                }
            }
            Statement::Match(..) => unreachable!("a pattern is a pair or a ciphertext"),
        }
    }
    compute_closure(&messages).contains(&Term::from_name("secret"))
}

#[test]
fn each_secret_is_attacked_exactly_if_an_eavesdropper_learns_it() {
    let mut verdicts = vec![];
    for seed in 0..get_file_count(300) {
        let rng = &mut Rng::with_seed(seed);
        let statements = generate_role(rng, false);
        let (is_learned, text) = (learns_secret(&statements, rng), print_role(&statements));
        verdicts.push(decide_last_goal(&text));
        assert_eq!(verdicts.last() == Some(&Verdict::Attack), is_learned, "{text}");
    }
    let counts = [Verdict::Attack, Verdict::Proved, Verdict::Unproved]
        .map(|it| verdicts.iter().filter(|&&other| other == it).count());
    assert!(counts[0] > 60 && counts[1] > 60 && counts[2] * 10 < counts[1], "{counts:?}");
}

#[test]
fn each_secret_that_an_active_attacker_learns_is_attacked() {
    let (mut learned_count, mut proved_count, mut unproved_count) = (0, 0, 0);
    for seed in 0..get_file_count(300) {
        let rng = &mut Rng::with_seed(seed);
        let statements = generate_role(rng, true);
        let (is_learned, text) = ((0..20).any(|_| learns_secret(&statements, rng)), print_role(&statements));
        let verdict = decide_last_goal(&text);
        assert!(!is_learned || verdict == Verdict::Attack, "{verdict:?}\n{text}");
        learned_count += u32::from(is_learned);
        proved_count += u32::from(verdict == Verdict::Proved);
        unproved_count += u32::from(verdict == Verdict::Unproved);
    }
    assert!(learned_count > 60 && proved_count > 60, "{learned_count} learned, {proved_count} proved");
    assert!(unproved_count * 20 < proved_count, "{unproved_count} unproved, {proved_count} proved");
}
