//! The machine-readable output formats.

use serde_json::{Value, json};

use crate::sandbox::{REPLAYED, Sandbox};

#[test]
fn json_has_one_object_for_each_file_with_the_documented_fields() {
    let sandbox = Sandbox::new();
    let reports =
        sandbox.run("check --format json ./replayed.cry safe.cry broken.cry").assert_status(2).parse_json_lines();
    let select_fields = |value: &Value, keys: &[&str]| keys.iter().map(|&key| value[key].clone()).collect::<Value>();
    let [attacked, safe, broken] = &reports[..] else { panic!("{reports:?}") };

    assert_eq!(
        select_fields(attacked, &["file", "verdict", "attacker"]),
        json!(["./replayed.cry", "attack", "insider"])
    );
    let goal = select_fields(&attacked["goals"][1], &["text", "line", "verdict", "attack"]);
    assert_eq!(goal, json!(["end (Alice places order)", 11, "attack", 0]));
    let errors = attacked["diagnostics"].as_array().unwrap();
    let errors: Vec<_> =
        errors.iter().map(|error| select_fields(error, &["severity", "code", "line", "column"])).collect();
    assert_eq!(errors, [json!(["error", "attack-found", 11, 3])]);
    let steps = attacked["attacks"][0]["steps"].as_array().unwrap();
    assert_eq!(select_fields(steps.last().unwrap(), &["kind", "line", "fails"]), json!(["end", 11, true]));

    assert_eq!(select_fields(&safe["goals"][1], &["line", "verdict", "reached"]), json!([5, "proved", true]));
    assert_eq!(select_fields(broken, &["verdict", "goals"]), json!(["invalid", []]));
    assert_eq!(broken["diagnostics"][0]["line"], 2);

    let unsearched = &sandbox.run("check --format json --no-search safe.cry").parse_json_lines()[0];
    assert_eq!(unsearched["goals"][1].get("reached"), Some(&Value::Null));
    let searched = &sandbox.run("attack --format json safe.cry").assert_status(0).parse_json_lines()[0];
    assert_eq!([&searched["verdict"], &searched["goals"][1]["verdict"]], ["unproved"; 2]);
}

fn assert_valid_sarif(log: &Value) {
    let schema = serde_json::from_str(include_str!("../data/sarif-schema-2.1.0.json")).unwrap();
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.enable_format_assertions();
    compiler.add_resource("sarif.json", schema).unwrap();
    let schema = compiler.compile("sarif.json", &mut schemas).unwrap();
    schemas.validate(log, schema).unwrap_or_else(|error| panic!("{error:#}"));
    assert!(schemas.validate(&json!({"version": "2.0.0", "runs": []}), schema).is_err());
}

#[test]
fn sarif_is_valid_for_every_case() {
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/cases");
    let library = concat!(env!("CARGO_MANIFEST_DIR"), "/../protocols");
    let sandbox = Sandbox::new();
    let mut command = sandbox.build_command(&["check", "--format", "sarif", "missing.cry", cases, library]);
    let log = &crate::sandbox::run_to_completion(&mut command, "").assert_status(2).parse_json_lines()[0];
    assert_valid_sarif(log);
    let results = log["runs"][0]["results"].as_array().unwrap();
    assert!(results.iter().filter(|result| result.get("codeFlows").is_some()).count() > 50);
    assert_valid_sarif(&sandbox.run("check --format sarif safe.cry").assert_status(0).parse_json_lines()[0]);
}

#[test]
fn sarif_gives_an_attack_as_a_code_flow_at_uris_and_code_points() {
    let sandbox = Sandbox::new();
    sandbox.write("in/é #1:.cry", REPLAYED.replace("  end", "/*𝔸*/ end"));
    let log = &sandbox.run("check --format sarif ./in").assert_status(1).parse_json_lines()[0];
    assert_valid_sarif(log);
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    let location = &result["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "in/%C3%A9%20%231%3A.cry");
    assert_eq!((&run["columnKind"], &location["region"]["startColumn"]), (&json!("unicodeCodePoints"), &json!(7)));
    assert_eq!(run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"], result["ruleId"]);

    let flow = result["codeFlows"][0]["threadFlows"][0]["locations"].as_array().unwrap();
    let lines: Vec<_> = flow.iter().map(|step| &step["location"]["physicalLocation"]["region"]["startLine"]).collect();
    assert_eq!(lines, [5, 6, 7, 10, 11, 10, 11]);
    assert!(flow[2]["location"]["message"]["text"].as_str().unwrap().ends_with("{{ order#1 }}key"));
}

#[test]
fn only_the_diagram_is_written_to_stdout() {
    let sandbox = Sandbox::new();
    let svg = sandbox.run("check --format svg replayed.cry").assert_status(1).stdout;
    assert!(svg.starts_with("<svg") && svg.ends_with("</svg>\n"));
    assert!(
        sandbox.run("attack --format mermaid replayed.cry").assert_status(1).stdout.starts_with("sequenceDiagram\n")
    );
    assert_eq!(
        sandbox.run("check --format svg safe.cry").assert_status(0).assert_stderr("no attack to draw").stdout,
        ""
    );
    sandbox.run("check --format svg .").assert_status(2).assert_stderr("one file");
}

#[test]
fn each_of_several_attacks_can_be_drawn() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "two.cry",
        format!("{REPLAYED} server Gossip at Bob is (s : Socket) {{ new (n : Private); output s is n; }}"),
    );
    sandbox.run("check --format mermaid two.cry").assert_stdout("Gossip").assert_stderr("attack 1 of 2");
    sandbox.run("check --format mermaid --nth 2 two.cry").assert_stdout("Shop");
    sandbox.run("check --format mermaid --nth 3 two.cry").assert_status(2).assert_stderr("2 attacks");
}

#[test]
fn sarif_reports_a_result_in_an_import_once() {
    let sandbox = Sandbox::new();
    sandbox.write("first.cry", "import replayed;");
    sandbox.write(
        "second.cry",
        "import replayed; server Leak at Bob is (s : Socket) { new (n : Private); output s is n; }",
    );
    let output = sandbox.run("check --format sarif first.cry ./second.cry replayed.cry first.cry").assert_status(1);
    let log = &output.parse_json_lines()[0];
    assert_valid_sarif(log);
    let results = log["runs"][0]["results"].as_array().unwrap().iter();
    let uris: Vec<_> =
        results.map(|result| &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]).collect();
    assert_eq!(uris, ["replayed.cry", "second.cry"]);
    assert!(log["runs"][0]["tool"]["driver"]["rules"][0]["fullDescription"]["text"].is_string());
}

#[test]
fn sarif_execution_fails_only_if_a_file_cannot_be_read() {
    let sandbox = Sandbox::new();
    sandbox.write("binary.cry", [0; 100]);
    for (file, notification_count) in [("replayed.cry", 0), ("broken.cry", 0), ("missing.cry", 1), ("binary.cry", 1)] {
        let log = &sandbox.run(&format!("check --format sarif safe.cry {file}")).parse_json_lines()[0];
        assert_valid_sarif(log);
        let invocation = &log["runs"][0]["invocations"][0];
        assert_eq!(invocation["executionSuccessful"], notification_count == 0, "{file}");
        assert_eq!(invocation["toolExecutionNotifications"].as_array().unwrap().len(), notification_count, "{file}");
    }
}
