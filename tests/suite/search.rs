//! The search for attacks: the cases, one small file for each thing that it must cover, and its fuel.

use std::fmt::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use cryptyc_core::Code;
use cryptyc_core::model::{Action, Protocol};
use cryptyc_ir::{Head, Sort};
use cryptyc_kernel::replay::Attack;
use cryptyc_solver::attack::{Options, Outcome};
use cryptyc_solver::limits::MAX_ATTACK_RUNS;
use cryptyc_solver::{Driver, Progress};
use cryptyc_tests::bench::families::{Ring, replicate_protocol};
use cryptyc_tests::corpus::{self, File};
use cryptyc_tests::lowered::LoweredProtocol;
use rayon::prelude::*;

/// Enough fuel for a safe protocol to exhaust some bounds, and quick in a build for tests.
const LOW_FUEL: Options = Options {
    max_runs: None,
    fuel: Some(1_500_000),
    primary_goals: &[],
    known_attack_runs: None,
    invariants: None,
    driver: None,
};

fn read_file(name: &str) -> File {
    File::read(corpus::get_root().join(name))
}

/// The cases that expect an attack, except the group `liveness`, which the explorer of closed files decides.
fn list_broken_cases() -> Vec<File> {
    let (mut cases, closed_cases) = (corpus::list_cases(), corpus::list_group("liveness"));
    cases.retain(|file| {
        file.get_expected_verdict() == Some("attack") && closed_cases.iter().all(|it| it.name != file.name)
    });
    cases
}

fn list_attacks(protocol: &LoweredProtocol, options: Options) -> Vec<Attack> {
    protocol.find_attacks(options).iter().filter_map(Outcome::as_attack).cloned().collect()
}

fn find_min_runs(text: &str) -> Option<usize> {
    let protocol = LoweredProtocol::load(text);
    list_attacks(&protocol, Options::default()).iter().map(|attack| protocol.count_runs(attack)).min()
}

/// Asserts that `safe` has no attack, and that with `from` replaced by `to` its shortest attack has `expected_runs`.
#[track_caller]
fn assert_edit_causes_attack(safe: &str, (from, to): (&str, &str), expected_runs: usize) {
    assert!(safe.contains(from));
    assert!(list_attacks(&LoweredProtocol::load(safe), LOW_FUEL).is_empty(), "the safe twin has an attack");
    assert_eq!(find_min_runs(&safe.replace(from, to)), Some(expected_runs));
}

#[test]
fn each_broken_case_has_an_attack_within_its_runs() {
    for file in list_broken_cases() {
        let found =
            find_min_runs(&file.to_script().to_string()).unwrap_or_else(|| panic!("no attack on {}", file.name));
        let stated = file.text.lines().find_map(|line| line.strip_prefix("// runs: ")?.trim().parse::<usize>().ok());
        assert!(stated.is_none_or(|stated| found <= stated), "{} takes {found} runs", file.name);
    }
}

/// Whether a bound on runs may leave an unbounded search: a loop repeats, or a rule can apply to its own result. The search
/// is not meant for a closed file either, whose states are enumerated.
fn has_unbounded_search(model: &Protocol) -> bool {
    let mut rules = model.destructors.iter().flat_map(|destructor| &destructor.rules);
    model.is_closed
        || model.steps.iter().any(|step| matches!(step.action, Action::Loop { .. }))
        || rules.any(|rule| !model.terms.get_arguments(rule.result).is_empty())
}

#[test]
fn no_safe_case_has_an_attack() {
    let mut failures = vec![];
    for file in corpus::list_cases().iter().filter(|file| file.get_expected_verdict() == Some("proved")) {
        let protocol = LoweredProtocol::load(&file.text);
        let min_runs = if has_unbounded_search(&protocol.model) { 0 } else { 2 };
        for outcome in protocol.find_attacks(LOW_FUEL) {
            if !matches!(outcome, Outcome::NoneWithin { runs } if runs >= min_runs) {
                failures.push(format!("{}: {outcome:?}", file.name));
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn no_attack_survives_the_loss_of_a_runs_last_step() {
    for file in list_broken_cases() {
        let protocol = LoweredProtocol::load(&file.to_script().to_string());
        for attack in list_attacks(&protocol, Options::default()) {
            let original = attack.get_execution().get_trace();
            for run in original.runs.indices() {
                let mut trace = original.clone();
                trace
                    .events
                    .remove(original.events.iter().rposition(|event| event.run == run).expect("a run has a step"));
                let goal = protocol.get_goal_text(attack.get_goal());
                assert!(protocol.replay_attack(trace, attack.get_goal()).is_err(), "{}: {goal}", file.name);
            }
        }
    }
}

#[test]
fn lowes_attack_has_two_honest_hosts_and_one_insider() {
    let protocol = LoweredProtocol::load(&read_file("protocols/public-key/needham-schroeder-public-key.cry").text);
    let found = list_attacks(&protocol, Options::default());
    assert!(!found.is_empty());
    for attack in found {
        let trace = attack.get_execution().get_trace();
        let roles: Vec<_> = trace.runs.iter().map(|run| protocol.get_role_name(run.role)).collect();
        let atoms = || trace.terms.iter().filter(|&term| matches!(trace.terms.get_head(term), Head::Atom(_)));
        let count_hosts = |sort| atoms().filter(|&term| trace.terms.get_sort(term) == sort).count();
        assert_eq!(roles, ["Initiator", "Responder"]);
        assert_eq!([Sort::HONEST_HOST, Sort::COMPROMISED_HOST].map(count_hosts), [2, 1]);
    }
}

#[test]
fn each_attacker_has_its_own_capabilities() {
    let text = "attacker outsider;
        fun key (a : Host, b : Host) : SharedKey(a, b);
        client A (a : Host, b : Host) at a is { establish B at b is (s : Socket);
          new (m : Private(HOLDER)); output s is { m }key(a, b); }
        server B (b : Host) at b is (s : Socket) {}";
    assert_edit_causes_attack(&text.replace("HOLDER", "a"), ("outsider", "insider"), 1);
    assert_edit_causes_attack(&text.replace("HOLDER", "b").replace("outsider", "insider"), ("insider", "thief"), 1);
}

#[test]
fn a_server_parameter_is_honest_even_to_a_thief() {
    let text = "attacker thief; fun pub (h : Host) : PublicKey(h);
        server A (t : Server) at Alice is (s : Socket) { new (m : Private()); output s is {| m |}pub(t); }";
    assert_edit_causes_attack(text, ("t : Server", "t : Host"), 1);
}

#[test]
fn a_constant_host_can_fill_a_parameter() {
    let text = "public other : Public;
        server A (h : Host) at Alice is (s : Socket) { new (m : Private(h)); if h is other { output s is m; } }";
    assert_edit_causes_attack(text, ("h is other", "h is Alice"), 1);
}

#[test]
fn a_free_parameter_is_anything_that_the_attacker_knows_by_then() {
    let text = "private k : SharedKey(Alice);
        server A at Alice is (s : Socket) { new (n : Public); output s is { n }k; }
        server B (x : Un) at Alice is (s : Socket) { input s is { x }k; new (m : Private()); output s is m; }";
    assert_edit_causes_attack(text, ("is { n }k;", "is (n, { n }k);"), 2);
}

#[test]
fn a_secret_leaves_a_variable_that_turns_out_to_be_a_ciphertext_in_a_tuple() {
    let text = "private outer : SharedKey(Alice); private inner : SharedKey(Alice); public known : Public;
        server A at Alice is (s : Socket) { new (m : Private()); output s is { Alice, known, { m }inner }outer; }
        server B at Alice is (s : Socket) { input s is { Alice, rest : Any }outer; output s is rest; }";
    assert_edit_causes_attack(text, ("{ m }inner", "{ m }known"), 2);
}

#[test]
fn a_run_opens_a_ciphertext_that_the_attacker_never_sees() {
    let text = "private k1 : SharedKey(Alice); private k2 : SharedKey(Alice); private k3 : SharedKey(Alice);
        server A at Alice is (s : Socket) { new (m : Private()); output s is { { m }k1 }k2; }
        server B at Alice is (s : Socket) { input s is { x : Any }k2; output s is { x }k3; }
        server C at Alice is (s : Socket) { input s is { y : Any }k3; match y is { z : Any }k1; output s is hash(z); }";
    assert_edit_causes_attack(text, ("hash(z)", "z"), 3);
}

#[test]
fn the_attacker_wraps_a_ciphertext_for_a_run_to_open() {
    let text = "private k1 : SharedKey(Alice); private k2 : SharedKey(Alice);
        server A at Alice is (s : Socket) { new (m : Private()); output s is { m }k1; }
        server B at Alice is (s : Socket) { input s is (x : Un); output s is { hash(x) }k2; }
        server C at Alice is (s : Socket) { input s is { { z : Any }k1 }k2; output s is z; }";
    assert_edit_causes_attack(text, ("hash(x)", "x"), 3);
}

#[test]
fn a_secret_passes_through_the_matches_of_one_run() {
    let text = "private k : SharedKey(Alice);
        server A at Alice is (s : Socket) { new (m : Private(), n : Public);
          match ({ n, m }k, n) is (c : Any, n); match c is { x : Any }k; match x is (p : Any, q : Any); output s is p; }";
    assert_edit_causes_attack(text, ("output s is p", "output s is q"), 1);
}

#[test]
fn a_host_or_a_received_value_is_no_secret_key() {
    let text = "fun pub (h : Host) : PublicKey(h);
        server A at Alice is (s : Socket) { input s is (h : Host, k : Un); new (m : Private(h)); output s is {| m |}pub(h); }";
    for message in ["{| m |}k", "{| m |}h", "{ m }k", "{ m }h"] {
        assert_edit_causes_attack(text, ("{| m |}pub(h)", message), 1);
    }
    let text = "fun auth (h : Host) : AuthKey(h);
        server A at Alice is (s : Socket) {
          input s is (h : Host, k : Un, {| x : Un |}auth(h)^-1); end (sent x) unless compromised(h); }";
    for key in ["k^-1", "h^-1"] {
        assert_edit_causes_attack(text, ("auth(h)^-1", key), 1);
    }
}

#[test]
fn an_else_is_taken_only_where_the_pattern_cannot_match() {
    let text = "tag t, u; private k : SharedKey(Alice);
        server A at Alice is (s : Socket) { input s is (n : Un); output s is { t(n, hash(n)) }k; }
        server B at Alice is (s : Socket) { input s is { x : Any }k; new (m : Private());
          if x is t(y : Any, hash(y)) {} else { output s is m; } }";
    assert_edit_causes_attack(text, ("t(n, hash(n))", "t(n, n)"), 2);
    assert_edit_causes_attack(text, ("y : Any", "y : Host"), 2);
    assert_edit_causes_attack(text, ("t(n, hash(n))", "u(n, hash(n))"), 2);
}

#[test]
fn the_two_sides_of_a_dh_agree() {
    let text = "server A at Alice is (s : Socket) { new (x : PrivateKey(), y : PrivateKey(), m : Private());
          output s is (pk(x), pk(y), dh(y, pk(y)), { m }kdf(dh(x, pk(y)), Alice)); }";
    assert_edit_causes_attack(text, ("dh(y, pk(y))", "dh(y, pk(x))"), 1);
    assert_edit_causes_attack(text, ("pk(x), pk(y),", "pk(x), y,"), 1);
    let text = "fun pub (h : Host) : PublicKey(h);
        server A at Alice is (s : Socket) { new (x : PrivateKey(), m : Private()); output s is (pk(x), { m }dh(x, pub(Bob))); }
        server B (sk : PrivateKey(Bob)) at Bob is (s : Socket) { input s is (g : Un); output s is hash(dh(sk, g)); }";
    assert_edit_causes_attack(text, ("hash(dh(sk, g))", "dh(sk, g)"), 2);
}

#[test]
fn associated_data_is_needed_to_build_and_not_to_open() {
    let text = "public k : Public; private data : Private;
        server A at Alice is (s : Socket) { new (n : Public); output s is n; input s is { n }k with data; end (sent n); }";
    assert_edit_causes_attack(text, ("with data", "with n"), 1);
    let text = "public k : Public; private data : Private;
        server A at Alice is (s : Socket) { new (m : Private()); output s is { data }m with k; output s is { k }k with m; }";
    assert_edit_causes_attack(text, ("{ k }k with m", "{ m }k with data"), 1);
}

#[test]
fn a_long_term_key_is_a_goal() {
    let text = "fun key (h : Host) : SharedKey(h); fun pub (h : Host) : PublicKey(h);
        server A (a : Host) at a is (s : Socket) { input s is (h : Host); output s is {| key(a) |}pub(a); }";
    assert_edit_causes_attack(text, ("|}pub(a)", "|}pub(h)"), 1);
    assert_edit_causes_attack("private seed : Private;", ("Private", "ForwardSecret"), 0);
}

#[test]
fn the_final_leak_enables_no_forgery() {
    let text = "fun auth (h : Host) : AuthKey(h);
        server A at Alice is (s : Socket) { input s is {| k : Un |}auth(Bob)^-1;
          new (m : ForwardSecret(Alice, Bob)); output s is {| m |}k; }
        server B (sign : SignKey(Bob), sk : PrivateKey(Bob)) at Bob is (s : Socket) {
          new (e : PrivateKey()); output s is {| pk(e) |}sign; }";
    assert_edit_causes_attack(text, ("pk(e)", "pk(sk)"), 2);
}

#[test]
fn ends_at_different_statements_share_the_begins() {
    let text = "tag one, two; private k : SharedKey(Alice, Bob);
        server A at Alice is (s : Socket) { input s is (n : Un, m : Un);
          begin (Alice pays); begin (Alice pays); output s is ({ one(n) }k, { two(m) }k); }
        server B at Bob is (s : Socket) { new (n : Public); output s is n; input s is { one(n) }k; end (Alice pays); }
        server C at Bob is (s : Socket) { new (n : Public); output s is n; input s is { two(n) }k; end (Alice pays); }";
    assert_edit_causes_attack(text, ("begin (Alice pays); begin", "begin"), 3);
    assert_edit_causes_attack(text, ("{ two(n) }k; end", "{ two(n) }k; end (Alice pays); end"), 3);
}

#[test]
fn a_begin_after_the_message_comes_too_late() {
    let text = "private k : SharedKey(Alice, Bob);
        server A at Alice is (s : Socket) { new (n : Public); begin! (Alice sends n); output s is { n }k; }
        server B at Bob is (s : Socket) { input s is { n : Any }k; end (Alice sends n); }";
    assert_edit_causes_attack(
        text,
        ("begin! (Alice sends n); output s is { n }k;", "output s is { n }k; begin! (Alice sends n);"),
        2,
    );
}

#[test]
fn a_ring_without_its_names_has_an_attack() {
    for parties in [2, 3, 4, 10] {
        assert_eq!(
            find_min_runs(&Ring { parties, is_safe: false }.to_cryptyc()).map(|runs| runs <= parties),
            Some(true)
        );
    }
}

#[test]
fn a_bound_is_honoured_and_reported() {
    let protocol = LoweredProtocol::load(&read_file("tests/cases/traps/replayed-order.cry").text);
    let search_within = |runs| protocol.find_attacks(Options { max_runs: Some(runs), ..Options::default() });
    assert!(search_within(2).iter().all(|outcome| matches!(outcome, Outcome::NoneWithin { runs: 2 })));
    assert!(search_within(3).iter().any(|outcome| matches!(outcome, Outcome::Attack(_))));
    let without_fuel = protocol.find_attacks(Options { fuel: Some(0), ..Options::default() });
    assert!(without_fuel.iter().all(|outcome| matches!(outcome, Outcome::NoneWithin { runs: 0 })));
}

#[test]
fn one_broken_protocol_is_found_among_many() {
    let safe = replicate_protocol(&read_file("protocols/public-key/needham-schroeder-lowe.cry").text, 200);
    assert_eq!(find_min_runs(&(safe + &read_file("protocols/key-server/wide-mouthed-frog.cry").text)), Some(3));
}

#[test]
fn a_long_trace_is_kept_once_for_the_goals_that_it_breaks() {
    let body = generate_lines(600, |number, _| format!("new (k{number} : Private()); output s is k{number};"));
    let protocol = LoweredProtocol::load(&format!("server A at Alice is (s : Socket) {{ {body} }}"));
    let outcomes = protocol.find_attacks(Options::default());
    let attacks: Vec<_> = outcomes.iter().filter_map(Outcome::as_attack).collect();
    assert_eq!((attacks.len(), attacks[0].get_violations().len()), (600, 600));
    assert!(attacks.iter().all(|&attack| std::ptr::eq(attack, attacks[0])));
}

/// Each run adds a layer of tags or pairs under `k`, so no bound on runs exhausts the search.
const UNBOUNDED_PROTOCOL: &str = "private k : SharedKey(Alice); tag left, right;
    server A at Alice is (s : Socket) { new (m : Private()); output s is { m }k; }
    server B at Alice is (s : Socket) { input s is { x : Any }k; output s is ({ left(x) }k, { right(x) }k); }
    server C at Alice is (s : Socket) { input s is { x : Any }k; input s is { y : Any }k; output s is { x, y }k; }";

#[derive(Default)]
struct RecordingDriver {
    batch_count: AtomicUsize,
    report_count: AtomicUsize,
    max_report_count: Option<usize>,
}

impl Driver for RecordingDriver {
    fn for_each(&self, count: usize, job: &(dyn Fn(usize) + Sync)) {
        self.batch_count.fetch_add(1, Ordering::Relaxed);
        (0..count).into_par_iter().rev().for_each(job);
    }

    fn report(&self, progress: Progress) {
        assert!(progress.work <= progress.budget);
        self.report_count.fetch_add(1, Ordering::Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.max_report_count.is_some_and(|report_count| self.report_count.load(Ordering::Relaxed) >= report_count)
    }
}

fn get_min_bound(outcomes: &[Outcome]) -> u32 {
    let bound =
        |outcome: &Outcome| if let Outcome::NoneWithin { runs } = outcome { *runs } else { panic!("an attack") };
    outcomes.iter().map(bound).min().expect("the file has a goal")
}

#[test]
fn threads_change_no_result() {
    let (protocol, driver) = (LoweredProtocol::load(UNBOUNDED_PROTOCOL), RecordingDriver::default());
    let sequential = Options { fuel: Some(6_000_000), ..Options::default() };
    let bound = get_min_bound(&protocol.find_attacks(sequential));
    assert!((4..MAX_ATTACK_RUNS).contains(&bound));
    assert_eq!(get_min_bound(&protocol.find_attacks(Options { driver: Some(&driver), ..sequential })), bound);
    assert!(driver.batch_count.into_inner() > 0 && driver.report_count.into_inner() > 0);
}

#[test]
fn a_short_search_starts_no_threads() {
    let (protocol, driver) = (
        LoweredProtocol::load(&read_file("protocols/public-key/needham-schroeder-public-key.cry").text),
        RecordingDriver::default(),
    );
    assert!(!list_attacks(&protocol, Options { driver: Some(&driver), ..Options::default() }).is_empty());
    assert_eq!((driver.batch_count.into_inner(), driver.report_count.into_inner()), (0, 0));
}

#[test]
fn a_cancelled_search_keeps_its_bound() {
    let driver = RecordingDriver { max_report_count: Some(1), ..RecordingDriver::default() };
    let options = Options { fuel: Some(u64::MAX), driver: Some(&driver), ..Options::default() };
    assert!(
        (3..MAX_ATTACK_RUNS).contains(&get_min_bound(&LoweredProtocol::load(UNBOUNDED_PROTOCOL).find_attacks(options)))
    );
}

/// Asserts that the searches finish on a small stack, for a role that executes `body` and then leaks a secret.
fn assert_leak_is_found_after(parameters: &str, body: &str) {
    let text = format!(
        "private k : SharedKey(Alice);
         server A ({parameters}) at Alice is (s : Socket) {{ new (m : Private()); {body} output s is m; }}"
    );
    let (protocol, mut check) = (LoweredProtocol::load(&text), corpus::load_check(&text));
    let run_searches = || {
        assert!(!list_attacks(&protocol, Options { fuel: Some(6_000_000), ..LOW_FUEL }).is_empty());
        let report = check.reach().report();
        assert!(report.goals.iter().all(|goal| goal.reached == Some(true)));
        assert!(report.diagnostics.iter().all(|diagnostic| diagnostic.code != Code::StuckRun));
        assert_eq!(check.honest_run().expect("the kernel accepts the honest run").1, []);
    };
    let small_stack = std::thread::Builder::new().stack_size(1 << 20);
    std::thread::scope(|scope| small_stack.spawn_scoped(scope, run_searches).unwrap().join().unwrap());
}

fn generate_lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).fold(String::new(), |mut text, number| {
        writeln!(text, "{}", line(number, number + 1)).unwrap();
        text
    })
}

#[test]
fn pathological_sizes_finish_on_a_small_stack() {
    assert_leak_is_found_after("h : Host", &("begin (h pays);".repeat(300) + &"end (h pays);".repeat(300)));
    let hosts = (0..64).map(|number| format!("h{number} : Host")).collect::<Vec<_>>().join(", ");
    assert_leak_is_found_after(&hosts, &generate_lines(64, |number, _| format!("output s is {{ h{number} }}k;")));
    assert_leak_is_found_after(
        "h : Host",
        &generate_lines(1000, |number, _| format!("input s is (x{number} : Un); output s is hash(x{number});")),
    );
    for (count, double) in [(80, "(x, x)"), (80, "({ x }k, { x }h)"), (80, "kdf(x, x)"), (590, "{ x }h")] {
        let lets =
            generate_lines(count, |last, next| format!("let x{next} = {};", double.replace('x', &format!("x{last}"))));
        let body =
            format!("new (x0 : Public); {lets} output s is x{count}; match x{count} is (y : Any); output s is y;");
        assert_leak_is_found_after("h : Host", &body);
    }
}
