//! Honest runs: which goals are reached, the warnings, and the execution that `cryptyc run` draws.

use std::sync::atomic::{AtomicUsize, Ordering};

use cryptyc_core::{Code, Diagnostic, Driver, Report, SearchOptions, Verdict};
use cryptyc_ir::{Action, Event, RoleKind, TermId};
use cryptyc_kernel::replay::Execution;
use cryptyc_solver::honest;
use cryptyc_tests::bench::families::{Ring, replicate_protocol};
use cryptyc_tests::corpus::{self, File};
use cryptyc_tests::lowered::LoweredProtocol;

fn read_text(name: &str) -> String {
    File::read(corpus::get_root().join(name)).text
}

fn list_executable_cases() -> Vec<File> {
    let files = ["annotated", "studies", "classic", "modern"].map(corpus::list_group);
    let is_executable =
        |file: &File| file.get_expected_verdict() == Some("proved") && !file.text.contains("// reached: false");
    files.into_iter().flatten().filter(is_executable).collect()
}

/// Returns the report of the executability check alone, and the warnings of that check.
#[track_caller]
fn check_executability(text: &str) -> (Report, Vec<Diagnostic>) {
    let report = corpus::load_check(text).reach().report();
    assert!(report.reachability_checked, "{:?}\n{text}", report.diagnostics);
    let codes = [Code::StuckRun, Code::NeedsAttacker, Code::OnlyWithItself];
    let warnings = report.diagnostics.iter().filter(|diagnostic| codes.contains(&diagnostic.code)).cloned().collect();
    (report, warnings)
}

#[track_caller]
fn assert_executable(text: &str) {
    let (report, warnings) = check_executability(text);
    assert_eq!(warnings, [], "{text}");
    let unreached = report.goals.iter().find(|goal| goal.reached != Some(true));
    assert!(unreached.is_none(), "{unreached:?}\n{text}");
}

/// Asserts that there is one warning, on the line marked `// here`, that points at the line marked `// closest` if there
/// is one, and that `is_reached` describes the last goal. Returns the notes of the warning.
#[track_caller]
fn assert_warning(text: &str, code: Code, is_reached: bool) -> String {
    let find_line = |marker| text.lines().position(|line| line.contains(marker)).map(|index| index as u32 + 1);
    let (report, warnings) = check_executability(text);
    let [warning] = &warnings[..] else { panic!("{warnings:?}") };
    assert_eq!((warning.code, Some(report.line(warning.span))), (code, find_line("// here")));
    let output = warning.related.iter().find(|related| related.1.starts_with("this output"));
    assert_eq!(output.map(|related| report.line(related.0)), find_line("// closest"));
    assert_eq!(report.goals.last().unwrap().reached, Some(is_reached));
    warning.notes.join(" ")
}

/// The execution that `cryptyc run` draws.
struct HonestRun {
    protocol: LoweredProtocol,
    execution: Execution,
    shortfall_count: usize,
}

impl HonestRun {
    fn find(text: &str) -> Self {
        let example = corpus::load_check(text).run_honest_query(None, honest::find_honest_trace).unwrap().unwrap();
        let protocol = LoweredProtocol::load(text);
        let execution = protocol.replay_execution(example.trace).expect("the kernel accepts the honest run");
        Self { protocol, execution, shortfall_count: example.shortfalls.len() }
    }

    fn iter_events(&self) -> impl Iterator<Item = (Event, &Action)> {
        let events = self.execution.get_trace().events.iter();
        events.map(|&event| (event, &self.protocol.get_ir().steps[event.step].action))
    }

    /// Whether each input receives an earlier output that no other input has received.
    fn delivers_only_outputs(&self) -> bool {
        let mut in_transit: Vec<Option<TermId>> = vec![];
        self.iter_events().all(|(event, action)| match *action {
            Action::Output { message, .. } => {
                in_transit.push_mut(self.execution.get_value(event.run, message)).is_some()
            }
            Action::Input { pattern, .. } => {
                let received = self.execution.get_value(event.run, pattern);
                in_transit
                    .iter()
                    .position(|&sent| sent == received)
                    .map(|index| in_transit.swap_remove(index))
                    .is_some()
            }
            _ => true,
        })
    }
}

#[test]
fn every_goal_of_the_safe_cases_is_reached() {
    list_executable_cases().iter().for_each(|file| assert_executable(&file.text));
    let repairs = corpus::list_files("tests/cases/traps")
        .into_iter()
        .filter(|file| file.get_expected_verdict() == Some("proved"));
    repairs.for_each(|file| assert_executable(&file.text));
}

#[test]
fn each_safe_case_runs_to_its_end_among_distinct_hosts() {
    for file in list_executable_cases() {
        let run = HonestRun::find(&file.text);
        assert_eq!(run.shortfall_count, 0, "{}", file.name);
        assert_eq!(run.delivers_only_outputs(), !file.name.ends_with("script-trust-fixed.cry"), "{}", file.name);
        let protocol = run.protocol.get_ir();
        for role in protocol.roles.indices().filter(|&role| protocol.roles[role].kind == RoleKind::Participant) {
            let is_final = |step| run.protocol.list_successors(step).is_empty() && protocol.steps[step].role == role;
            assert!(run.iter_events().any(|(event, _)| is_final(event.step)), "{}", file.name);
        }
        for (event, action) in run.iter_events() {
            let Action::Start { parameters } = action else { continue };
            let mut hosts: Vec<_> = parameters.iter().map(|&term| run.execution.get_value(event.run, term)).collect();
            hosts.sort();
            assert!(hosts.array_windows().all(|[left, right]| left != right), "{}", file.name);
        }
    }
}

#[test]
fn the_run_that_is_shown_has_its_messages_in_the_order_of_the_textbook() {
    let run = HonestRun::find(&read_text("protocols/key-server/otway-rees.cry"));
    let runs = &run.execution.get_trace().runs;
    let messages =
        run.iter_events().filter(|(_, action)| matches!(action, Action::Input { .. } | Action::Output { .. }));
    let initials: String = messages.map(|(event, _)| &run.protocol.get_role_name(runs[event.run].role)[..1]).collect();
    assert_eq!((initials.as_str(), runs.len()), ("IRRKKRRI", 3));
}

#[test]
fn large_files_are_reached() {
    assert_executable(&Ring { parties: 10, is_safe: true }.to_cryptyc());
    assert_executable(&replicate_protocol(&read_text("protocols/key-server/kerberos-core.cry"), 200));
}

#[test]
fn the_warning_points_at_the_first_run_that_blocks() {
    let text = read_text("protocols/studies/script-trust-blocks-everything.cry")
        .replace("unmarked(library) }connection(b);", "unmarked(library) }connection(b); // closest")
        .replace("(script : Any) }connection(b);", "(script : Any) }connection(b); // here");
    assert!(
        assert_warning(&text, Code::StuckRun, false).contains("expects `marked(script)` and finds `unmarked(library)`")
    );
    let run = HonestRun::find(&text);
    assert_eq!(run.shortfall_count, 1);
    assert_eq!(run.iter_events().filter(|(_, action)| matches!(action, Action::Output { .. })).count(), 2);
}

const EXCHANGE: &str = "tag ask, answer; private k : SharedKey(Alice, Bob);
    client A at Alice is { establish B at Bob is (s : Socket); new (n : Public, other : Public);
      output s is { ask(n) }k;
      input s is (reply : Un);
      match reply is { answer(n) }k;
      end (Bob answers n); }
    server B at Bob is (s : Socket) {
      input s is { ask(x : Any) }k;
      begin (Bob answers x);
      output s is { answer(x) }k; // closest
    }";

#[test]
fn a_run_can_block_at_a_match() {
    assert_executable(EXCHANGE);
    let text = EXCHANGE.replace("{ answer(n) }k;", "{ answer(other) }k; // here");
    assert!(assert_warning(&text, Code::StuckRun, false).contains("expects `other` and finds `n`"));
}

#[test]
fn two_roles_can_wait_for_each_other() {
    let text = "tag ask, answer; private k : SharedKey(Alice, Bob);
        client A at Alice is { establish B at Bob is (s : Socket);
          input s is { answer(n : Any) }k; // here
          output s is { ask(n) }k; end (Bob answers n); }
        server B at Bob is (s : Socket) { input s is { ask(x : Any) }k;
          output s is { answer(x) }k; // closest
        }";
    assert!(assert_warning(text, Code::StuckRun, false).contains("sent only after it goes on"));
}

#[test]
fn a_message_that_must_be_rewritten_or_copied_is_reported() {
    let rewritten = EXCHANGE.replace("match reply is { answer(n) }k;", "match reply is (Bob, { answer(n) }k); // here");
    assert_warning(&rewritten, Code::NeedsAttacker, true);
    let copied = EXCHANGE.replace("end (Bob", "input s is { answer(n) }k; // here\n end (Bob");
    assert_warning(&copied, Code::NeedsAttacker, true);
}

#[test]
fn a_role_that_blocks_after_every_goal_is_reported_if_it_has_a_peer() {
    let text = "tag one, two; fun pub (h : Host) : PublicKey(h);
        client A (a : Host, b : Host) at a is { establish B at b is (s : Socket); new (m : Private(a, b));
          output s is {| one(m) |}pub(b); } // closest
        server B (b : Host, sk : PrivateKey(b)) at b is (s : Socket) {
          input s is {| two(m : Any) |}sk^-1; // here
          output s is m; }";
    assert_warning(text, Code::NeedsAttacker, true);
    assert_executable(&(text.replace("establish B", "establish C") + "server C at Carol is (s : Socket) {}"));
}

#[test]
fn hosts_in_the_wrong_order_are_reported() {
    let text = "fun key (a : Host, b : Host) : SharedKey(a, b);
        client A (a : Host, b : Host) at a is { establish B at b is (s : Socket); new (n : Public);
          output s is (a, n);
          input s is { n }key(a, b); // here
          end (b answers n); }
        server B (b : Host) at b is (s : Socket) { input s is (a : Host, n : Un); begin (b answers n);
          output s is { n }key(b, a); // closest
        }";
    assert_executable(&text.replace("key(b, a)", "key(a, b)"));
    assert_warning(&text.replace("{ n }key", "{ b, n }key"), Code::OnlyWithItself, true);
}

#[test]
fn an_output_may_go_to_another_than_the_established_peer() {
    let idle = "server Idle at Bob is (s : Socket) { input s is (x : Un); output s is x; }";
    let text = EXCHANGE.replace("establish B", "establish Idle") + idle;
    assert_executable(&text);
    assert!(HonestRun::find(&text).iter_events().any(|(_, action)| matches!(action, Action::Goal(_))));
}

#[test]
fn an_input_that_nobody_sends_to_is_supplied_externally() {
    let text = "public go : Public; private word : Private;
        server A at Alice is (s : Socket) {
          input s is (order : Un);
          match order is go; // here
          new (m : Private()); }";
    assert_executable(text);
    assert_warning(&text.replace("is go", "is word"), Code::StuckRun, false);
}

#[test]
fn every_arm_is_tried() {
    assert_executable(
        "server A (a : Host, b : Host) at a is (s : Socket) { choose { new (x : Private()); } or {
           if a is b { new (y : Private()); } else { new (z : Private()); } } }",
    );
    let text = "server A (a : Host) at a is (s : Socket) { if a is (b : Host) {} else { // here
        new (z : Private()); } }";
    assert_warning(text, Code::StuckRun, false);
}

#[test]
fn an_else_for_forged_messages_gets_no_warning() {
    let test = "if reply is { answer(n) }k {} else { new (m : Private()); } }";
    let text = EXCHANGE.replace("match reply is { answer(n) }k;\n      end (Bob answers n); }", test);
    assert_ne!(text, EXCHANGE);
    assert_executable(&text);
}

#[test]
fn a_variable_key_is_tested_with_either_half() {
    let text = "tag t; private k : SharedKey(Alice, Bob);
        client A at Alice is { establish B at Bob is (s : Socket); new (x : PrivateKey(), y : PrivateKey());
          output s is ({ «pk(x)¦x» }k, {| t(Alice) |}«x¦pk(x)»); } // closest
        server B at Bob is (s : Socket) {
          input s is ({ half : Any }k, {| t(Alice) |}half^-1); // here
          output s is Bob; new (m : Private()); }";
    for text in corpus::expand_variants(text) {
        assert_executable(&text);
        assert_eq!(HonestRun::find(&text).shortfall_count, 0);
        let other_key = text.replace("|}x", "|}y").replace("|}pk(x)", "|}pk(y)");
        assert!(assert_warning(&other_key, Code::StuckRun, false).contains("blocks at this input"));
    }
}

/// Counts the polls, of which there is one for each fixed amount of fuel.
struct PollCounter {
    poll_count: AtomicUsize,
    is_cancelled: bool,
}

impl PollCounter {
    fn new(is_cancelled: bool) -> Self {
        Self { poll_count: AtomicUsize::new(0), is_cancelled }
    }
}

impl Driver for PollCounter {
    fn is_cancelled(&self) -> bool {
        self.poll_count.fetch_add(1, Ordering::Relaxed);
        self.is_cancelled
    }
}

/// Repeats `text` with each number below `count` in place of `N`.
fn repeat_numbered(text: &str, count: usize) -> String {
    (0..count).map(|index| text.replace('N', &index.to_string())).collect()
}

/// A client that opens `count` sockets, and then asks a new run of the server on each, with a goal after each answer.
fn generate_many_sockets(count: usize) -> String {
    let statements = [
        "establish B at Bob is (sN : Socket);",
        "new (nN : Public); output sN is { ask(nN) }k;",
        "input sN is { answer(nN) }k; new (mN : Private());",
    ];
    let exchanges = statements.map(|text| repeat_numbered(text, count)).concat();
    format!(
        "tag ask, answer; private k : SharedKey(Alice, Bob);
         client A at Alice is {{ {exchanges} }}
         server B at Bob is (s : Socket) {{ input s is {{ ask(x : Any) }}k; output s is {{ answer(x) }}k; }}"
    )
}

/// A client and a server that exchange `count` requests and responses on one socket, with a goal after each.
fn generate_long_session(count: usize) -> String {
    let repeat = |text| repeat_numbered(text, count);
    format!(
        "private k : SharedKey(Alice, Bob);
         client A at Alice is {{ establish B at Bob is (s : Socket); {} }}
         server B at Bob is (s : Socket) {{ {} }}",
        repeat("new (nN : Private(Alice, Bob)); output s is { nN }k; input s is { hash(nN) }k;"),
        repeat("input s is { xN : Any }k; output s is { hash(xN) }k;")
    )
}

#[test]
fn the_fuel_is_linear_in_the_sockets_and_messages_of_a_role() {
    for text in [generate_many_sockets(4_000), generate_long_session(4_000)] {
        let counter = PollCounter::new(false);
        let mut check = corpus::load_check(&text);
        assert!(check.reach_with_driver(&counter).report().goals.iter().all(|goal| goal.reached == Some(true)));
        assert!(
            check.run_honest_query(Some(&counter), honest::find_honest_trace).unwrap().unwrap().shortfalls.is_empty()
        );
        let poll_count = counter.poll_count.into_inner();
        assert!((1..=8).contains(&poll_count), "{poll_count} polls");
    }
}

#[test]
fn a_cancelled_check_is_interrupted_and_can_be_repeated() {
    let (mut check, driver) = (corpus::load_check(&generate_many_sockets(4_000)), PollCounter::new(true));
    let report = check.reach_with_driver(&driver).report();
    assert!(report.interrupted && !report.reachability_checked && report.verdict != Verdict::Vacuous);
    assert!(report.goals.iter().all(|goal| goal.reached.is_none()));
    assert!(check.honest_run_with_driver(&driver).is_none());
    assert_eq!(driver.poll_count.into_inner(), 2, "each search ends at its first poll");

    let report = check.search_goals(&[], SearchOptions::default()).reach().report();
    assert!(!report.interrupted && report.reachability_checked);
}

#[test]
fn a_short_check_does_not_poll_the_driver() {
    let driver = PollCounter::new(true);
    let report = corpus::load_check(EXCHANGE).reach_with_driver(&driver).report();
    assert!(report.reachability_checked && !report.interrupted);
    assert_eq!(driver.poll_count.into_inner(), 0);
}

/// A sender of numbered messages, with `loops` around its output, and a receiver that requires increasing numbers.
fn build_numbered_stream(loops: &str) -> String {
    format!(
        "fun key (a : Host, b : Host) : SharedKey(a, b);
        cell last (a, b) = 0;
        client Sender (a : Host, b : Host, size : Int(0, 9)) at a is {{
          establish Receiver at b is (s : Socket);
          output s is a;
          var i = 0;
          {}
        }}
        server Receiver (b : Host) at b is (s : Socket) {{
          input s is (a : Host);
          repeat {{
            input s is {{ n : Int }}key(a, b);
            atomic {{ require n > last(a, b); last(a, b) = n; }}
            assert n > 0 unless compromised(a);
          }}
        }}",
        loops.replace("...", "i = i + 1; output s is { i }key(a, b);")
    )
}

#[test]
fn the_example_has_each_role_once_and_a_pass_of_each_loop() {
    for loops in [
        "repeat { ... }",
        "while true { ... }",
        "while i < 3 { ... } assert i == 3;",
        "while i < size { ... }",
        "repeat { while i < size { ... } }",
        "repeat { ... } repeat { ... }",
        "if size > 2 { repeat { ... } } assert i >= 0;",
    ] {
        let text = build_numbered_stream(loops);
        assert_executable(&text);
        let run = HonestRun::find(&text);
        let (protocol, trace) = (run.protocol.get_ir(), run.execution.get_trace());
        assert_eq!((run.shortfall_count, run.delivers_only_outputs()), (0, true), "{loops}");
        for (id, role) in protocol.roles.iter_enumerated().filter(|(_, role)| role.kind.is_honest()) {
            let run_count = trace.runs.iter().filter(|run| run.role == id).count();
            assert!(if role.kind == RoleKind::Participant { run_count == 1 } else { run_count > 0 }, "{loops}");
        }
        let count_steps =
            |is_counted: fn(&Action) -> bool| run.iter_events().filter(|(_, action)| is_counted(action)).count();
        assert_eq!(count_steps(|action| matches!(action, Action::Input { .. })), 2, "{loops}");
        let output_count = count_steps(|action| matches!(action, Action::Output { .. }));
        assert!(output_count > loops.matches("...").count(), "{loops}");
    }
}

#[test]
fn roles_without_a_common_socket_share_the_state_and_the_time() {
    let text = "
        table queue (message, time);
        cell isOpen = 0;
        client Consumer at Bob is { remove queue(m : Any, t : Int); require now > t + 5; assert m != Bob; }
        client Producer at Alice is { require isOpen == 1; new (m : Public); insert queue(m, now); }
        client Opener at Alice is { isOpen = 1; }
        client Auditor at Alice is { require isOpen == 0; if lookup queue(_, _) { stop; } }";
    assert_executable(text);
    let run = HonestRun::find(text);
    assert_eq!((run.shortfall_count, run.execution.get_trace().runs.len()), (0, 4));
}

#[test]
fn a_goal_that_needs_many_runs_of_a_counter_gets_no_warning() {
    assert_executable(
        "cell count = 0;
        server Increment at Bob is (s : Socket) { count = count + 1; }
        server Audit at Bob is (s : Socket) { require count >= 7; new (n : Private()); }",
    );
}

#[test]
fn a_product_that_has_no_solution_is_not_reached() {
    let text = "server S (i : Int) at Bob is (s : Socket) { require i * i < 0; new (n : Private()); }";
    assert_ne!(check_executability(text).0.goals[0].reached, Some(true));
}

#[test]
fn a_role_that_always_stops_is_reported_by_the_example() {
    let (_, warnings) =
        corpus::load_check("server S at Bob is (s : Socket) { output s is Bob; stop; }").honest_run().unwrap();
    assert_eq!(
        Vec::from_iter(warnings.iter().map(|it| &it.message[..])),
        ["`S` cannot finish: each of its paths ends with `stop`"]
    );
}

#[test]
fn a_request_from_outside_can_hold_a_handle_that_was_output() {
    let [published, withheld] = corpus::expand_variants(
        "table keys (handle, key);
        server Generate at Token is (s : Socket) {
          new (handle : Public, k : SharedKey(Token)); insert keys(handle, k); output s is (Token, «handle¦{ handle }k»);
        }
        server Encrypt at Token is (s : Socket) {
          input s is (handle : Un, text : Un);
          lookup keys(handle, k : Any); // here
          new (n : Private(Token)); output s is { text, n }k;
        }",
    );
    assert_executable(&published);
    assert_eq!(HonestRun::find(&published).shortfall_count, 0);
    assert_eq!(assert_warning(&withheld, Code::StuckRun, false), "`Encrypt` blocks here: no row of `keys` matches");
}

#[test]
fn each_case_with_state_or_integers_runs_to_its_end_and_each_safe_one_has_no_warning() {
    let files = ["state", "arithmetic"].into_iter().flat_map(corpus::list_group);
    let files: Vec<_> = files.filter(|file| file.get_expected_verdict() != Some("invalid")).collect();
    assert!(!files.is_empty());
    for file in files {
        assert_eq!(HonestRun::find(&file.text).shortfall_count, 0, "{}", file.name);
        if file.get_expected_verdict() == Some("proved") {
            let (report, warnings) = check_executability(&file.text);
            assert_eq!(warnings, [], "{}", file.name);
            let mut goals = report.goals.iter().filter(|goal| !goal.text.starts_with("assert false"));
            assert!(goals.all(|goal| goal.reached == Some(true)), "{}", file.name);
        }
    }
}
