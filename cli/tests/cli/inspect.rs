//! `run`, `why` and `export`.

use crate::sandbox::{SAFE, Sandbox};

#[test]
fn run_draws_an_honest_execution_in_each_format() {
    let sandbox = Sandbox::new();
    let output = sandbox
        .run("run replayed.cry")
        .assert_status(0)
        .assert_stdout("1. { order#1 }key")
        .assert_stdout("end (Alice places order#1)");
    assert!(!output.stdout.contains("Attacker"));
    sandbox.run("run --format svg safe.cry").assert_status(0).assert_stdout("<svg");
    sandbox.run("run --format mermaid safe.cry").assert_status(0).assert_stdout("L0->>L1");
    assert_eq!(sandbox.run("run --format json safe.cry").assert_status(0).parse_json_lines()[0]["runs"], 2);
}

#[test]
fn run_points_at_the_input_that_blocks() {
    let blocked = SAFE.replace("{ text : Any }key", "{ text : Any, Bob }key");
    Sandbox::new().run_with_stdin(&blocked, "run -").assert_status(1).assert_stderr("-:9:");
}

#[test]
fn run_says_when_it_runs_out_of_work() {
    // One input more than there are outputs: each assignment of the outputs fails only at the last input.
    let [outputs, inputs] = ["output idle is { n }k;", "input s is { n }k;"].map(|statement| statement.repeat(14));
    let text = format!(
        "private k : SharedKey(Alice, Bob);
        client C at Alice is {{
          establish S at Bob is (s : Socket); establish Idle at Bob is (idle : Socket); new (n : Public); {outputs} }}
        server Idle at Bob is (s : Socket) {{}}
        server S at Bob is (s : Socket) {{ input s is {{ n : Any }}k; {inputs} }}"
    );
    Sandbox::new().run_with_stdin(&text, "run -").assert_status(1).assert_stderr("ran out of work");
}

#[test]
fn why_explains_every_goal_on_the_line() {
    let sandbox = Sandbox::new();
    let proof = sandbox
        .run("why safe.cry:5")
        .assert_status(0)
        .assert_stdout("text : Private(Alice, Bob)")
        .assert_stdout("proved");
    assert!(proof.stdout.lines().count() > 3, "{}", proof.stdout);
    assert_eq!(sandbox.run("why safe.cry:5:8").stdout, proof.stdout);
    sandbox
        .run("why replayed.cry:11")
        .assert_status(1)
        .assert_stdout("attack, with 3 runs")
        .assert_stdout("replays message 1");
    sandbox.run("why --no-search replayed.cry:11").assert_status(1).assert_stdout("Where the proof stopped");

    let two = "server S at Bob is (s : Socket) {\n new (kept : Private, lost : Private);\n output s is lost; }";
    sandbox
        .run_with_stdin(two, "why -:2")
        .assert_status(1)
        .assert_stdout("kept : Private")
        .assert_stdout("The attacker knows lost#1");
}

#[test]
fn why_explains_only_the_first_goals_of_a_line_but_exits_by_all() {
    let many_goals = format!("client C at Al is {{ {} end (stop); }}", "begin (go); end (go);".repeat(20));
    let output = Sandbox::new().run_with_stdin(&many_goals, "why -:1").assert_status(1).assert_stderr("13 more goals");
    assert_eq!(output.stdout.matches("end (go)\nproved").count(), 8, "{}", output.stdout);
}

#[test]
fn why_suggests_lines_that_have_goals() {
    let sandbox = Sandbox::new();
    sandbox.run("why safe.cry:6").assert_status(2).assert_stderr("try line 2 or 5");
    sandbox.run("why safe.cry").assert_status(2).assert_stderr("intro.cry:17");
    sandbox.run("why broken.cry:2").assert_status(2).assert_stderr("broken.cry: invalid");
}

#[test]
fn export_prints_a_model_or_nothing() {
    let sandbox = Sandbox::new();
    sandbox.run("export --to proverif replayed.cry").assert_status(0).assert_stdout("query").assert_stdout("process");
    sandbox.run("export --to tamarin replayed.cry").assert_status(0).assert_stdout("rule ").assert_stdout("lemma ");
    assert_eq!(
        sandbox.run("export --to proverif broken.cry").assert_status(2).assert_stderr("broken.cry:2:").stdout,
        ""
    );
}

#[test]
fn export_fails_on_a_construct_that_it_cannot_represent() {
    let sandbox = Sandbox::new();
    sandbox.write("square.cry", "server S (n : Int) at Bob is (s : Socket) {\n  output s is n * n;\n}\n");
    let output = sandbox.run("export --to proverif square.cry").assert_status(1).assert_stderr("square.cry:1:11");
    assert_eq!(output.assert_stderr("cannot export integer arithmetic to ProVerif").stdout, "");
    let output = sandbox.run("export --to tamarin square.cry").assert_status(1).assert_stderr("square.cry:2:3");
    assert_eq!(output.assert_stderr("cannot export a product of two variables to Tamarin").stdout, "");
}
