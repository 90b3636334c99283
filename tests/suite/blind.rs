//! Tests proofs and the bounds of the search against an attacker that acts at random. It shares only the model
//! with them, so it is the one check of the flow analysis that depends on no engine.
//!
//! The protocols are random, and made of what pruning gets wrong: nested ciphertexts, forwarded variables, variable
//! keys, matches and branches. Each is also tried with rules, reveals and formulas added. `BLIND_ROUNDS` sets how many are
//! tried.

use cryptyc_core::Verdict;
use cryptyc_solver::attack::{Options, Outcome};
use cryptyc_tests::lowered::LoweredProtocol;
use cryptyc_tests::mutate::{apply_if_valid, primitives};
use cryptyc_tests::{attacker, corpus, random};
use fastrand::Rng;
use rayon::prelude::*;

/// The bound of the search. Only a proof excludes a violation with more runs.
const MAX_RUNS: usize = 3;
const EXECUTIONS_PER_PROTOCOL: usize = 200;
/// A rule set that rewrites without end lets the search exhaust no bound, so it gets this much fuel.
const FUEL_WITH_EXTENSIONS: u64 = 100_000;

/// Generates the text of one role.
struct RoleGenerator<'r> {
    rng: &'r mut Rng,
    scope: Vec<String>,
}

impl RoleGenerator<'_> {
    fn choose_text(&mut self, choices: &[&str]) -> String {
        choices[self.rng.usize(..choices.len())].to_owned()
    }

    /// Prefers the variables that were bound last.
    fn choose_variable(&mut self) -> String {
        let first = self.scope.len() - [1, 1, 2, self.scope.len()][self.rng.usize(..4)];
        self.scope[self.rng.usize(first..self.scope.len())].clone()
    }

    /// With `new_binders`, generates a pattern and appends its binders there.
    fn generate_term(&mut self, depth: u32, new_binders: &mut Option<Vec<String>>) -> String {
        let is_pattern = new_binders.is_some();
        match if depth == 0 { 0 } else { self.rng.u8(..12) } {
            0..=2 => match new_binders {
                Some(binders) if self.rng.u8(..4) > 0 => {
                    binders.push(format!("x{}", self.scope.len() + binders.len()));
                    format!(
                        "{} : {}",
                        binders[binders.len() - 1],
                        self.choose_text(&["Any", "Any", "Any", "Any", "Host"])
                    )
                }
                _ => self.choose_variable(),
            },
            3 | 4 => format!(
                "({}, {})",
                self.generate_term(depth - 1, new_binders),
                self.generate_term(depth - 1, new_binders)
            ),
            5..=7 => format!(
                "{{ {} }}{}",
                self.generate_term(depth - 1, new_binders),
                self.choose_text(&["k1(a)", "k1(a)", "k2(a)", "key(a, b)", "key(b, a)"])
            ),
            8 => format!("{{ {} }}{}", self.generate_term(depth - 1, new_binders), self.choose_variable()),
            9 => {
                let keys = if is_pattern { ["sk^-1", "sk^-1", "pub(b)^-1"] } else { ["pub(b)", "pub(a)", "sk"] };
                format!("{{| {} |}}{}", self.generate_term(depth - 1, new_binders), self.choose_text(&keys))
            }
            10 => format!(
                "{{| {} |}}{}{}",
                self.generate_term(depth - 1, new_binders),
                self.choose_variable(),
                if is_pattern { "^-1" } else { "" }
            ),
            _ => {
                let variable = self.choose_variable();
                self.choose_text(&["hash(_)", "dh(e, _)", "dh(sk, _)", "pk(e)"]).replace('_', &variable)
            }
        }
    }

    fn generate_pattern(&mut self, depth: u32) -> String {
        let mut binders = Some(vec![]);
        let pattern = self.generate_term(depth, &mut binders);
        self.scope.extend(binders.into_iter().flatten());
        pattern
    }

    /// A term or pattern that a secret key protects.
    fn generate_ciphertext(&mut self, is_pattern: bool) -> String {
        let depth = [0, 0, 0, 1, 1, 2][self.rng.usize(..6)];
        let body = if is_pattern { self.generate_pattern(depth) } else { self.generate_term(depth, &mut None) };
        let asymmetric = if is_pattern { "{| _ |}sk^-1" } else { "{| _ |}pub(b)" };
        self.choose_text(&[
            "{ _ }k1(a)",
            "{ _ }k1(a)",
            "{ _ }k1(a)",
            "{ _ }k2(a)",
            "{ _ }key(a, b)",
            "{ _ }k2(a) with b",
            asymmetric,
        ])
        .replace('_', &body)
    }

    /// The first role starts by sending a ciphertext, and the others by decrypting one.
    fn generate_role(&mut self, is_first: bool) -> String {
        let begin = if is_first { "begin (sent n); " } else { "" };
        let start = format!("{}put s is {};", if is_first { "out" } else { "in" }, self.generate_ciphertext(!is_first));
        let statement_count = self.rng.u32(..3);
        format!("{begin}{start}\n  {}", self.generate_block(statement_count))
    }

    fn generate_block(&mut self, statement_count: u32) -> String {
        let Some(rest) = statement_count.checked_sub(1) else {
            let message = if self.scope.len() > 3 && self.rng.bool() {
                self.choose_variable()
            } else {
                self.generate_ciphertext(false)
            };
            return format!("output s is {message};");
        };
        let statement = match self.rng.u8(..14) {
            0 => format!("input s is {};", self.generate_pattern(2)),
            1 | 2 => format!("input s is {};", self.generate_ciphertext(true)),
            3 | 4 => format!("output s is {};", self.generate_ciphertext(false)),
            6 => format!("output s is {};", self.generate_term(2, &mut None)),
            5 | 7 => format!("match {} is {};", self.choose_variable(), self.generate_pattern(1)),
            8 | 9 => {
                let (scope, value) = (self.scope.clone(), self.choose_variable());
                let test = format!("if {value} is {} {{ {} }}", self.generate_pattern(1), self.generate_block(rest));
                self.scope = scope;
                return format!("{test} else {{ {} }}", self.generate_block(rest));
            }
            10 => format!("begin (sent {});", self.choose_variable()),
            11 | 12 => format!("end (sent {}) unless compromised(b);", self.choose_variable()),
            _ => format!(
                "assert {} : {};",
                self.choose_variable(),
                self.choose_text(&["Private(a, b)", "Private(b)", "ForwardSecret(a, b)"])
            ),
        };
        format!("{statement}\n  {}", self.generate_block(rest))
    }
}

fn generate_protocol(rng: &mut Rng) -> String {
    let mut text = format!("attacker {};\n", ["outsider", "insider", "insider", "thief"][rng.usize(..4)]);
    text += "fun k1 (h : Host) : SharedKey(h); fun k2 (h : Host) : SharedKey(h);\n";
    text += "fun key (a : Host, b : Host) : SharedKey(a, b); fun pub (h : Host) : PublicKey(h);\n";
    for role in 0..rng.u8(3..5) {
        let body = RoleGenerator { rng, scope: ["a", "b", "n"].map(String::from).to_vec() }.generate_role(role == 0);
        text += &format!("server R{role} (a : Host, b : Host, sk : PrivateKey(a)) at a is (s : Socket) {{\n");
        text += &format!("  new (n : Private(a, b), e : Un);\n  {body}\n}}\n");
    }
    text
}

fn generate_extended_protocol(rng: &mut Rng) -> String {
    let mut script = random::add_extensions(&generate_protocol(rng), rng);
    apply_if_valid(&mut script, rng, primitives::add_rule);
    if rng.bool() {
        apply_if_valid(&mut script, rng, primitives::apply_destructor);
    }
    script.to_string()
}

/// What the random executions of one protocol were compared with.
#[derive(Default)]
struct Statistics {
    /// Violations with several runs that the search found too.
    matched_attack_count: usize,
    /// The times that an execution reached a proved goal of a role.
    reached_proof_count: usize,
    applied_rule_count: usize,
    taken_reveal_count: usize,
}

/// For each goal, a lower bound on the runs of an attack. It is `usize::MAX` if the goal is proved.
fn list_min_runs(text: &str, protocol: &LoweredProtocol, fuel: Option<u64>) -> Vec<usize> {
    let (goals, report) = (protocol.list_goals(), corpus::load_check(text).prove().report());
    let options = Options { max_runs: Some(MAX_RUNS as u32), primary_goals: &goals, fuel, ..Options::default() };
    let outcomes = protocol.find_attacks(options).into_iter().zip(&report.goals);
    let min_runs = outcomes.map(|(outcome, goal)| match (outcome, goal.verdict) {
        (Outcome::Attack(_), Verdict::Proved) => panic!("`{}` is proved and attacked in\n{text}", goal.text),
        (Outcome::Attack(attack), _) => protocol.count_runs(&attack),
        (Outcome::NoneWithin { runs }, verdict) => {
            assert!(
                runs as usize == MAX_RUNS || fuel.is_some(),
                "the bound is not exhausted for `{}` in\n{text}",
                goal.text
            );
            if verdict == Verdict::Proved { usize::MAX } else { runs as usize + 1 }
        }
    });
    min_runs.collect()
}

fn test_random_protocol(seed: u64, has_extensions: bool) -> Statistics {
    let (mut rng, mut statistics) = (Rng::with_seed(seed), Statistics::default());
    let text = if has_extensions { generate_extended_protocol(&mut rng) } else { generate_protocol(&mut rng) };
    let protocol = LoweredProtocol::load(&text);
    let min_runs = list_min_runs(&text, &protocol, has_extensions.then_some(FUEL_WITH_EXTENSIONS));
    let observations = attacker::run_executions(&protocol.model, EXECUTIONS_PER_PROTOCOL, &mut rng);
    for (goal, &min_runs) in protocol.list_goals().into_iter().zip(&min_runs) {
        let (violation, reached_count) =
            (observations.violations[goal.index()], observations.reached_counts[goal.index()]);
        assert!(
            violation.is_none_or(|run_count| run_count >= min_runs),
            "{violation:?} runs violate `{}`, which needs {min_runs}, with seed {seed} in\n{text}",
            protocol.get_goal_text(goal)
        );
        statistics.matched_attack_count += usize::from(min_runs > 1 && violation == Some(min_runs));
        statistics.reached_proof_count += if min_runs == usize::MAX { reached_count } else { 0 };
    }
    let attacker::Observations { applied_rule_count, taken_reveal_count, .. } = observations;
    Statistics { applied_rule_count, taken_reveal_count, ..statistics }
}

/// Returns the statistics of each protocol.
fn test_random_protocols(has_extensions: bool) -> Vec<Statistics> {
    let round_count: usize = std::env::var("BLIND_ROUNDS").map_or(100, |count| count.parse().expect("a number"));
    let statistics: Vec<_> =
        (0..round_count as u64).into_par_iter().map(|seed| test_random_protocol(seed, has_extensions)).collect();
    // Without these, the random executions would be too shallow to contradict anything.
    let matched_count: usize = statistics.iter().map(|it| it.matched_attack_count).sum();
    assert!(matched_count >= round_count / 10, "only {matched_count} attacks were matched");
    let reached_count: usize = statistics.iter().map(|it| it.reached_proof_count).sum();
    assert!(reached_count >= 10 * round_count, "proved goals were reached only {reached_count} times");
    statistics
}

#[test]
fn no_random_execution_violates_a_proved_goal_or_an_exhausted_bound() {
    test_random_protocols(false);
}

#[test]
fn no_random_execution_with_oracles_violates_a_proved_goal_or_an_exhausted_bound() {
    let statistics = test_random_protocols(true);
    let applied_rule_count: usize = statistics.iter().map(|it| it.applied_rule_count).sum();
    let taken_reveal_count: usize = statistics.iter().map(|it| it.taken_reveal_count).sum();
    let minimum = 10 * statistics.len();
    assert!(applied_rule_count >= minimum, "only {applied_rule_count} rules gave a result");
    assert!(taken_reveal_count >= minimum, "only {taken_reveal_count} reveals were taken");
}
