//! The kernel accepts each of these handwritten traces, and rejects its tampered twin. The solver has no part in them.

use cryptyc_core::lower::presentation::{Notation, Presentation};
use cryptyc_ir::{Action, Event, GoalId, Head, Run, RunId, Sort, StepId, TermId, Trace};
use cryptyc_kernel::replay::{Cause, ReplayError};
use cryptyc_tests::lowered::LoweredProtocol;

struct TraceFixture {
    protocol: LoweredProtocol,
    presentation: Presentation,
    trace: Trace,
}

impl TraceFixture {
    fn new(text: &str) -> Self {
        let protocol = LoweredProtocol::load(text);
        Self { presentation: protocol.build_presentation(), protocol, trace: Trace::default() }
    }

    fn apply_built_in(&mut self, notation: Notation, arguments: &[TermId]) -> TermId {
        let symbol = self.presentation.symbols.position(|symbol| symbol.notation == notation).unwrap();
        self.trace.terms.apply(&self.protocol.get_ir().signature, symbol, arguments)
    }

    fn apply_declared(&mut self, name: &str, arguments: &[TermId]) -> TermId {
        let symbol = self.presentation.symbols.position(|symbol| symbol.name == name).unwrap();
        self.trace.terms.apply(&self.protocol.get_ir().signature, symbol, arguments)
    }

    fn add_host(&mut self, number: u32, is_compromised: bool) -> TermId {
        self.trace.terms.add_atom(number, if is_compromised { Sort::COMPROMISED_HOST } else { Sort::HONEST_HOST })
    }

    fn add_attacker_name(&mut self) -> TermId {
        self.trace.terms.add_atom(0, Sort::NAME)
    }

    fn add_fresh_name(&mut self, name: &str, run: RunId) -> TermId {
        let terms = &self.protocol.get_ir().roles[self.trace.runs[run].role].terms;
        let variable = terms.iter().find_map(|term| match terms.get_head(term) {
            Head::Name(variable, _) if self.presentation.get_variable_name(variable) == name => Some(variable),
            _ => None,
        });
        self.trace.terms.add_name(variable.unwrap(), run.raw())
    }

    /// Starts a run, and continues it as `continue_run` does. The role of a declared secret's goal has the name "".
    fn start_run(&mut self, role_name: &str, arguments: &[TermId], inputs: &[TermId]) -> RunId {
        let (protocol, role) =
            (self.protocol.get_ir(), self.presentation.roles.position(|role| role.name == role_name));
        let (role, start) = role.map(|role| (role, protocol.roles[role].start)).unwrap();
        let Action::Start { parameters } = &protocol.steps[start].action else { panic!("{start:?} is no start") };
        let values = parameters.iter().copied().zip(arguments.iter().copied()).collect();
        let run = self.trace.runs.push(Run { role, values });
        self.trace.events.push(Event { run, step: start });
        self.continue_run(run, inputs);
        run
    }

    fn list_next_steps(&self, run: RunId) -> Vec<StepId> {
        self.protocol.list_successors(self.trace.events.iter().rfind(|event| event.run == run).unwrap().step)
    }

    /// Continues until a branch, or an input for which `inputs` has no message.
    fn continue_run(&mut self, run: RunId, inputs: &[TermId]) {
        let mut inputs = inputs.iter().copied();
        while let [step] = self.list_next_steps(run)[..] {
            if let Action::Input { pattern, .. } = self.protocol.get_ir().steps[step].action {
                let Some(message) = inputs.next() else { return };
                self.bind_pattern(run, step, pattern, message);
            }
            self.trace.events.push(Event { run, step });
        }
    }

    /// Gives each binder of `step` the subterm of `value` at its first position in `pattern`, if there is one.
    fn bind_pattern(&mut self, run: RunId, step: StepId, pattern: TermId, value: TermId) {
        let protocol = self.protocol.get_ir();
        let (Action::Input { binders, .. } | Action::Match { binders, .. }) = &protocol.steps[step].action else {
            return;
        };
        let (mut unbound, mut pending) = (binders.clone(), vec![(pattern, value)]);
        while let Some((pattern, value)) = pending.pop().filter(|_| !unbound.is_empty()) {
            if let Some(index) = unbound.iter().position(|&binder| binder == pattern) {
                self.trace.runs[run].values.push((unbound.remove(index), value));
            }
            let arguments = protocol.get_role(step).terms.get_arguments(pattern).iter().copied();
            pending.extend(arguments.zip(self.trace.terms.get_arguments(value).iter().copied()).rev());
        }
    }

    /// Takes an arm of a test of `value`.
    fn take_arm(&mut self, run: RunId, arm_index: usize, value: TermId) {
        let step = self.list_next_steps(run)[arm_index];
        if let Action::Match { pattern, .. } = self.protocol.get_ir().steps[step].action {
            self.bind_pattern(run, step, pattern, value);
        }
        self.trace.events.push(Event { run, step });
        self.continue_run(run, &[]);
    }

    fn find_goal(&self, prefix: &str) -> GoalId {
        self.protocol
            .list_goals()
            .into_iter()
            .find(|&goal| self.protocol.get_goal_text(goal).starts_with(prefix))
            .unwrap()
    }

    /// How the trace violates the goal whose text starts with `prefix`.
    fn find_violation(&self, prefix: &str) -> Result<Cause, ReplayError> {
        let goal = self.find_goal(prefix);
        let attack = self.protocol.replay_attack(self.trace.clone(), goal)?;
        Ok(attack.get_violations().iter().find(|violation| violation.goal == goal).unwrap().cause)
    }
}

const INVALID_FIRST_RUN: ReplayError = ReplayError::InvalidRun(RunId::from_raw_unchecked(0));

/// Bob receives Alice's one order `delivery_count` times.
fn build_order_trace(begin_keyword: &str, delivery_count: usize) -> TraceFixture {
    let mut fixture = TraceFixture::new(&format!(
        "private k : SharedKey(Alice, Bob);
        server Buyer at Alice is (s : Socket) {{ new (m : Public); {begin_keyword} (Alice orders m); output s is {{ m }}k; }}
        server Shop at Bob is (s : Socket) {{ input s is {{ m : Any }}k; end (Alice orders m); }}"
    ));
    let buyer = fixture.start_run("Buyer", &[], &[]);
    let arguments = [fixture.add_fresh_name("m", buyer), fixture.apply_declared("k", &[])];
    let order = fixture.apply_built_in(Notation::SymmetricEncryption, &arguments);
    (0..delivery_count).for_each(|_| _ = fixture.start_run("Shop", &[], &[order]));
    fixture
}

#[test]
fn ends_are_counted_against_begins() {
    assert_eq!(build_order_trace("begin", 2).find_violation("end"), Ok(Cause::Unmatched { event_count: 1 }));
    assert_eq!(build_order_trace("begin", 1).find_violation("end"), Err(ReplayError::NoViolation));
    assert_eq!(build_order_trace("begin!", 3).find_violation("end"), Err(ReplayError::NoViolation));
}

#[test]
fn a_violated_end_consumes_no_begin() {
    let mut fixture =
        TraceFixture::new("server S at Bob is (s : Socket) { end (Bob waves); begin (Bob waves); end (Bob waves); }");
    fixture.start_run("S", &[], &[]);
    let is_violated = |goal| fixture.protocol.replay_attack(fixture.trace.clone(), goal).is_ok();
    assert_eq!(fixture.protocol.list_goals().into_iter().map(is_violated).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn no_step_may_be_omitted_repeated_or_moved() {
    let fixture = build_order_trace("begin", 2);
    let replay_tampered = |tamper: &dyn Fn(&mut Trace)| {
        let mut trace = fixture.trace.clone();
        tamper(&mut trace);
        fixture.protocol.replay_attack(trace, fixture.find_goal("end")).err()
    };
    assert_eq!(replay_tampered(&|_| ()), None);
    for (index, &event) in fixture.trace.events.iter().enumerate() {
        assert!(replay_tampered(&|trace| _ = trace.events.remove(index)).is_some(), "without event {index}");
        assert!(replay_tampered(&|trace| trace.events.insert(index, event)).is_some(), "with event {index} twice");
    }
    let reversed = replay_tampered(&|trace| trace.events.sort_by_key(|event| std::cmp::Reverse(event.run)));
    assert!(matches!(reversed, Some(ReplayError::Underivable(_))), "{reversed:?}");
    let unbound = replay_tampered(&|trace| trace.runs.iter_mut().for_each(|run| run.values.clear()));
    assert!(matches!(unbound, Some(ReplayError::OutOfOrder(_))), "{unbound:?}");
}

#[test]
fn the_attacker_starts_only_the_runs_that_its_kind_allows() {
    let start_run = |attacker: &str, is_compromised: [bool; 3]| {
        let mut fixture = TraceFixture::new(&format!(
            "attacker {attacker}; server S (a : Host, b : Host, t : Server) at a is (s : Socket) {{ end (done); }}"
        ));
        let hosts = [0, 1, 2].map(|number| fixture.add_host(number, is_compromised[number as usize]));
        fixture.start_run("S", &hosts, &[]);
        fixture.find_violation("end").err()
    };
    assert_eq!(start_run("outsider", [false, false, false]), None);
    assert_eq!(start_run("outsider", [false, true, false]), Some(INVALID_FIRST_RUN));
    assert_eq!(start_run("insider", [false, true, false]), None);
    assert_eq!(start_run("insider", [true, false, false]), Some(INVALID_FIRST_RUN));
    assert_eq!(start_run("thief", [true, true, false]), None);
    assert_eq!(start_run("thief", [false, false, true]), Some(INVALID_FIRST_RUN));
}

#[test]
fn an_argument_is_a_host_or_known_to_the_attacker() {
    let text = "private k : Private; server S (h : Host, x : Un) at Bob is (s : Socket) { end (done); }";
    let start_run = |select_arguments: fn([TermId; 3]) -> Vec<TermId>| {
        let mut fixture = TraceFixture::new(text);
        let terms = [fixture.add_host(0, false), fixture.add_attacker_name(), fixture.apply_declared("k", &[])];
        fixture.start_run("S", &select_arguments(terms), &[]);
        fixture.find_violation("end").err()
    };
    assert_eq!(start_run(|[host, name, _]| vec![host, name]), None);
    assert_eq!(start_run(|[_, name, _]| vec![name, name]), Some(INVALID_FIRST_RUN));
    assert_eq!(start_run(|[host, ..]| vec![host]), Some(ReplayError::OutOfOrder(0)));
    assert_eq!(start_run(|[host, _, secret]| vec![host, secret]), Some(ReplayError::Underivable(0)));
}

#[test]
fn a_host_binder_takes_only_a_host_and_a_compromised_one_excuses() {
    let receive_message = |build_message: fn(&mut TraceFixture) -> TermId| {
        let mut fixture = TraceFixture::new(
            "server S at Bob is (s : Socket) { input s is (a : Host); end (done) unless compromised(a); }",
        );
        let message = build_message(&mut fixture);
        fixture.start_run("S", &[], &[message]);
        fixture.find_violation("end").err()
    };
    assert_eq!(receive_message(|fixture| fixture.add_host(0, false)), None);
    assert_eq!(receive_message(|fixture| fixture.add_host(0, true)), Some(ReplayError::NoViolation));
    assert_eq!(receive_message(TraceFixture::add_attacker_name), Some(INVALID_FIRST_RUN));
}

#[test]
fn else_is_taken_exactly_when_the_pattern_cannot_match() {
    for (is_pair, arm_index) in [(true, 0), (true, 1), (false, 0), (false, 1)] {
        let mut fixture = TraceFixture::new(
            "server S at Bob is (s : Socket) {
              input s is (x : Un);
              if x is (y : Any, y) { end (twins); } else { end (others); }
            }",
        );
        let name = fixture.add_attacker_name();
        let message = if is_pair { fixture.apply_built_in(Notation::Pair, &[name, name]) } else { name };
        let run = fixture.start_run("S", &[], &[message]);
        fixture.take_arm(run, arm_index, message);
        let violation = fixture.find_violation(["end (twins)", "end (others)"][arm_index]);
        assert_eq!(violation.is_ok(), is_pair == (arm_index == 0));
    }
}

/// Whether the attacker derives `m` once a run at Alice, with `b` and the compromised `e`, has sent `message`.
fn is_secret_revealed(message: &str, secret_type: &str) -> bool {
    let mut fixture = TraceFixture::new(&format!(
        "tag t; public c : Public;
        fun sk (h : Host) : PrivateKey(h); fun sign (h : Host) : SignKey(h); fun k (a : Host, b : Host) : SharedKey(a, b);
        server S (e : Host, b : Host) at Alice is (s : Socket) {{
          new (m : {secret_type}, x : PrivateKey(), y : PrivateKey());
          output s is {message};
        }}"
    ));
    let hosts = [fixture.add_host(0, true), fixture.add_host(1, false)];
    fixture.start_run("S", &hosts, &[]);
    fixture.find_violation("m :").inspect_err(|&error| assert_eq!(error, ReplayError::NoViolation, "{message}")).is_ok()
}

#[test]
fn the_attacker_decrypts_what_it_has_the_key_for_and_nothing_else() {
    let twins = [
        ("t(c, (c, m))", "hash(m)"),
        ("(c, m)", "(keyedhash(c, m), kdf(m, c), pk(m))"),
        ("{ m }k(Alice, e)", "{ m }k(Alice, b)"),
        ("{| m |}pk(sk(e))", "{| m |}pk(sk(b))"),
        ("{| m |}sign(Alice)", "{| m |}pk(sign(Alice))"),
        ("{| m |}c", "{| hash(m) |}c"),
        ("{| m |}x", "({| m |}pk(x), pk(x))"),
        ("({ m }x, { x }y, y)", "({ m }x, { x }y, { y }x)"),
        ("{ m }kdf(c, hash(b))", "{ m }kdf(c, x)"),
        ("({ m }dh(x, pk(y)), pk(x), y)", "({ m }dh(x, pk(y)), pk(x), pk(y))"),
        ("({ m }dh(x, pk(sk(e))), pk(x))", "{ m }dh(x, pk(sk(e)))"),
        ("({ m }dh(x, c), x)", "({ m }dh(x, c), pk(x))"),
        ("({ m }c with x)", "({ c }c with m)"),
    ];
    for (revealing, hiding) in twins {
        assert!(is_secret_revealed(revealing, "Private(Alice)"), "{revealing}");
        assert!(!is_secret_revealed(hiding, "Private(Alice)"), "{hiding}");
    }
    assert!(!is_secret_revealed("m", "Private(Alice, e)"));
}

#[test]
fn the_final_leak_reveals_long_term_keys_and_only_for_forward_secrets() {
    assert!(is_secret_revealed("{ m }k(Alice, b)", "ForwardSecret(Alice, b)"));
    assert!(is_secret_revealed("({ m }dh(x, pk(sk(b))), pk(x))", "ForwardSecret(Alice, b)"));
    assert!(!is_secret_revealed("({ m }dh(x, pk(y)), pk(x), pk(y))", "ForwardSecret(Alice, b)"));

    let mut fixture = TraceFixture::new(
        "private k : SharedKey(Bob);
        server S at Bob is (s : Socket) { input s is { Bob }k; new (m : ForwardSecret(Bob)); output s is m; }",
    );
    let arguments = [fixture.apply_declared("Bob", &[]), fixture.apply_declared("k", &[])];
    let forged = fixture.apply_built_in(Notation::SymmetricEncryption, &arguments);
    fixture.start_run("S", &[], &[forged]);
    assert_eq!(fixture.find_violation("m :"), Err(ReplayError::Underivable(1)), "the leak follows every input");
    fixture.trace.leak_index = Some(0);
    assert_eq!(fixture.find_violation("m :"), Err(ReplayError::OutOfOrder(0)), "no participant follows the leak");
}

#[test]
fn a_long_term_key_is_violated_only_where_its_owners_are_honest() {
    for is_compromised in [false, true] {
        let mut fixture = TraceFixture::new(
            "fun k (a : Host, b : Host) : SharedKey(a, b);
            server S (b : Host) at Alice is (s : Socket) { output s is k(Alice, b); }",
        );
        let owners = [fixture.apply_declared("Alice", &[]), fixture.add_host(0, is_compromised)];
        fixture.start_run("S", &owners[1..], &[]);
        fixture.start_run("", &owners, &[]);
        assert_eq!(fixture.find_violation("k").is_ok(), !is_compromised);
    }
}

#[test]
fn a_term_that_doubles_at_each_let_is_replayed_in_linear_time() {
    let lets: String = (0..80).map(|level| format!("let h{} = hash(h{level}, h{level});", level + 1)).collect();
    let mut fixture = TraceFixture::new(&format!(
        "server S at Bob is (s : Socket) {{ input s is (h0 : Un); {lets} input s is h80; end (done); }}"
    ));
    let seed = fixture.add_attacker_name();
    let root = (0..80).fold(seed, |term, _| {
        let pair = fixture.apply_built_in(Notation::Pair, &[term, term]);
        fixture.apply_built_in(Notation::Hash, &[pair])
    });
    fixture.start_run("S", &[], &[seed, root]);
    assert_eq!(fixture.find_violation("end"), Ok(Cause::Unmatched { event_count: 0 }));
}
