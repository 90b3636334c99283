//! `check`, `attack` and `test`: verdicts, exit statuses, paths and bad input.

use crate::sandbox::{REPLAYED, SAFE, Sandbox, run_to_completion};

#[test]
fn each_verdict_has_its_exit_status_and_the_highest_wins() {
    let sandbox = Sandbox::new();
    sandbox.run("check safe.cry").assert_status(0).assert_stdout("safe.cry: proved");
    sandbox.run("check replayed.cry").assert_status(1).assert_stdout("replayed.cry: attack");
    sandbox.run("check --no-search replayed.cry").assert_status(1).assert_stdout("replayed.cry: unproved");
    sandbox
        .run("check broken.cry")
        .assert_status(2)
        .assert_stdout("broken.cry:2:")
        .assert_stdout("broken.cry: invalid");
    sandbox.run("check replayed.cry safe.cry").assert_status(1);
    sandbox
        .run("check broken.cry replayed.cry safe.cry")
        .assert_status(2)
        .assert_stdout("3 files: 1 proved, 1 attack, 1 invalid");
}

#[test]
fn a_path_alone_means_check() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.run("replayed.cry safe.cry").assert_status(1).stdout,
        sandbox.run("check replayed.cry safe.cry").stdout
    );
    sandbox.run("--no-search replayed.cry").assert_status(1).assert_stdout("unproved");
}

#[test]
fn options_may_precede_the_command() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.run("--attacker thief check safe.cry").assert_status(0).stdout,
        sandbox.run("check --attacker thief safe.cry").stdout
    );
    sandbox.run("--color never export --to proverif safe.cry").assert_status(0).assert_stdout("process");
    sandbox.run("--quiet safe.cry test").assert_status(2).assert_stdout("test: invalid");
}

#[test]
fn a_misspelled_command_is_not_parsed_as_a_path() {
    let sandbox = Sandbox::new();
    sandbox.run("chek safe.cry").assert_status(2).assert_stderr("did you mean `cryptyc check`?");
    sandbox.write("chek", SAFE);
    sandbox.run("chek safe.cry").assert_status(0).assert_stdout("2 files: 2 proved");
}

#[test]
fn standard_input_is_read_once() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.run_with_stdin(REPLAYED, "check - -").assert_status(1).stdout,
        sandbox.run_with_stdin(REPLAYED, "check -").stdout
    );
}

#[test]
fn a_secret_is_not_called_private_to_the_peer_alone() {
    let text = "server S (a : Host) at Bob is (socket : Socket) { new (n : Private(a)); output socket is n; }";
    Sandbox::new()
        .run_with_stdin(text, "check -")
        .assert_status(1)
        .assert_stdout("Bob expects it to stay secret while Alice is honest");
}

#[test]
fn a_proof_states_its_honesty_assumptions() {
    let text = "server S (a : Host, b : Host) at a is (socket : Socket) { new (n : Private(a, b)); }";
    let sandbox = Sandbox::new();
    sandbox
        .run_with_stdin(text, "check -")
        .assert_status(0)
        .assert_stdout("-: proved")
        .assert_stdout("compromise gives the attacker nothing")
        .assert_stdout("unless a or b is compromised");
}

#[test]
fn the_attacker_can_be_overridden() {
    let text = "attacker outsider;
        fun publicKey (h : Host) : PublicKey(h);
        server S (b : Host) at Alice is (socket : Socket) { new (n : Private(Alice)); output socket is {| n |}publicKey(b); }";
    let sandbox = Sandbox::new();
    sandbox.run_with_stdin(text, "check -").assert_status(0).assert_stdout("an outsider");
    sandbox.run_with_stdin(text, "check --attacker insider -").assert_status(1).assert_stdout("Eve is compromised");
    sandbox.run("check --attacker wizard safe.cry").assert_status(2).assert_stderr("outsider, insider, thief");
}

#[test]
fn a_bounded_search_is_never_reported_as_a_proof() {
    let sandbox = Sandbox::new();
    let bounded = sandbox
        .run("attack --runs 2 replayed.cry safe.cry")
        .assert_status(0)
        .assert_stdout("; no attack with up to 2 runs)");
    assert!(!bounded.stdout.replace("unproved", "").replace("not proved", "").contains("proved"), "{}", bounded.stdout);
    sandbox.run("attack --runs 3 replayed.cry").assert_status(1).assert_stdout("replays message 1");
    sandbox.run("check --runs 2 replayed.cry").assert_status(1).assert_stdout("replayed.cry: unproved");
}

#[test]
fn a_vacuous_file_fails_in_every_format() {
    let sandbox = Sandbox::new();
    sandbox.write("blocked.cry", SAFE.replace("proved", "vacuous").replace("text : Any }", "text : Any, Bob }"));
    sandbox
        .run("check blocked.cry safe.cry")
        .assert_status(1)
        .assert_stdout("blocked.cry: vacuous (`Receiver` never finishes")
        .assert_stdout("1 proved, 1 vacuous");
    let report = &sandbox.run("check --format json blocked.cry").assert_status(1).parse_json_lines()[0];
    assert_eq!([&report["verdict"], &report["vacuity"]["cause"]], ["vacuous", "role-never-finishes"]);
    let result = &sandbox.run("check --format sarif blocked.cry").assert_status(1).parse_json_lines()[0]["runs"][0]["results"]
        [0];
    assert_eq!([&result["ruleId"], &result["level"]], ["vacuous-proof", "error"]);
    sandbox.run("test blocked.cry").assert_status(0);
    sandbox.run("why blocked.cry:5").assert_stdout("the file is vacuous: `Receiver` never finishes");
    sandbox.run("check --no-search blocked.cry").assert_status(0).assert_stdout("reachability was not checked");
    sandbox.run("why --no-search blocked.cry:5").assert_stdout("reachability was not checked");
    sandbox.run_with_stdin("", "check -").assert_status(1).assert_stdout("-: vacuous (the file is empty");
    sandbox.run_with_stdin("tag a;", "check --deny-warnings -").assert_status(0).assert_stdout("-: proved (a library");
    let unreached = "server S at Bob is (s : Socket) { match Bob is (Bob, Bob); new (n : Private); }";
    sandbox.run_with_stdin(unreached, "why -:1").assert_stdout("; never reached");
}

#[test]
fn attack_succeeds_only_if_it_exhausts_a_bound_for_every_goal() {
    let sandbox = Sandbox::new();
    sandbox.run("attack --runs 1 replayed.cry").assert_status(0);
    sandbox.run("attack --runs 0 replayed.cry").assert_status(1);
    sandbox.run_with_stdin("client C at Alice is {}", "attack -").assert_status(1).assert_stdout("it has no goals");
    sandbox.run_with_stdin("tag a;", "attack -").assert_status(0);
}

#[test]
fn warnings_can_be_denied() {
    let sandbox = Sandbox::new();
    sandbox.write("warned.cry", SAFE.replace("{ text : Any }key", "(Bob, { text : Any }key)"));
    sandbox.run("check warned.cry").assert_status(0).assert_stdout("warning[");
    sandbox.run("check --deny-warnings warned.cry").assert_status(1);
    sandbox.run("test --deny-warnings warned.cry").assert_status(1).assert_stdout("warning");
    sandbox.run("check --deny-warnings safe.cry").assert_status(0);
}

#[test]
fn a_directory_is_read_recursively_and_reported_in_order() {
    let sandbox = Sandbox::new();
    let names: Vec<_> = (0..60).map(|number| format!("all/{}/{number:02}.cry", number / 20)).collect();
    names.iter().rev().zip([SAFE, REPLAYED].iter().cycle()).for_each(|(name, text)| sandbox.write(name, text));
    sandbox.write("all/notes.txt", "not a protocol");
    sandbox.write("all/.hidden/draft.cry", "not a protocol");
    let reports = sandbox.run("check --format json all").assert_status(1).parse_json_lines();
    assert_eq!(reports.iter().map(|report| report["file"].as_str().unwrap()).collect::<Vec<_>>(), names);
}

#[test]
fn an_import_is_found_beside_its_importer() {
    let sandbox = Sandbox::new();
    sandbox.write("deep/keys.cry", "private key : SharedKey(Alice, Bob);");
    sandbox.write("deep/main.cry", SAFE.replace("private key : SharedKey(Alice, Bob);", "import keys;"));
    sandbox.run("check deep/main.cry").assert_status(0).assert_stdout("deep/keys.cry:1");
    sandbox.run_with_stdin("import keys;", "check -").assert_status(2).assert_stdout("keys.cry");
    sandbox.write("deep/keys.cry", "private key");
    sandbox.run("check deep/main.cry").assert_status(2).assert_stdout("deep/keys.cry:1:");
}

#[test]
fn an_unreadable_input_is_invalid_and_names_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("empty/notes.txt", "");
    sandbox.write("picture.cry", (0..=255).cycle().take(5000).collect::<Vec<u8>>());
    sandbox
        .run("check missing.cry safe.cry")
        .assert_status(2)
        .assert_stdout("cannot read `missing.cry`")
        .assert_stdout("safe.cry: proved");
    sandbox.run("check empty").assert_status(2).assert_stdout("contains no `.cry` file");
    sandbox.run("check picture.cry").assert_status(2).assert_stdout("binary");
    sandbox.run("run empty").assert_status(2).assert_stderr("it is a directory");
    assert_eq!(
        sandbox.run("check --format json missing.cry").assert_status(2).parse_json_lines()[0]["verdict"],
        "invalid"
    );
}

#[cfg(unix)]
#[test]
fn an_endless_input_is_rejected() {
    Sandbox::new().run("check /dev/zero").assert_status(2).assert_stdout("longer than the limit");
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    for arguments in [
        &["check", "safe.cry"][..],
        &["check", "."],
        &["completions", "bash"],
        &["man"],
        &["test", "."],
        &["fmt", "-"],
        &["check", "--watch", "."],
    ] {
        let (sandbox, (reader, writer)) = (Sandbox::new(), std::io::pipe().unwrap());
        drop(reader);
        // Another test's child can hold the reading end for the moment between its fork and its exec.
        while std::io::Write::write(&mut &writer, b" ").is_ok() {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        let stderr = run_to_completion(
            sandbox.build_command(arguments).stdout(writer),
            if arguments[0] == "fmt" { "tag a;" } else { "" },
        )
        .assert_status(141)
        .stderr;
        assert_eq!(stderr, "", "{arguments:?}");
    }
}

#[test]
fn colour_follows_the_flag_and_the_environment() {
    let sandbox = Sandbox::new();
    let has_color = |arguments: &[&str], variables: &[&str]| {
        let mut command = sandbox.build_command(&[&["check", "replayed.cry", "broken.cry"], arguments].concat());
        run_to_completion(command.envs(variables.iter().map(|name| (name, "1"))), "").stdout.contains('\x1b')
    };
    assert!(!has_color(&[], &[]));
    assert!(has_color(&["--color", "always"], &[]));
    assert!(has_color(&[], &["CLICOLOR_FORCE"]));
    assert!(!has_color(&[], &["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[cfg(unix)]
#[test]
fn contents_and_file_names_cannot_inject_terminal_escapes() {
    let sandbox = Sandbox::new();
    sandbox.write("odd/a\x1b[2J\u{202e}\u{9b}.cry", "tag a; // \x1b[1A \u{202e} \u{9b}\ntag \x07 b;");
    sandbox.write("odd/b\x1b[2J\n.cry", REPLAYED);
    for command in ["check", "test", "check --quiet", "check --format json", "check --format sarif"] {
        let out = sandbox.run(&format!("{command} odd")).stdout;
        assert!(out.contains("odd/a") && !out.contains(['\x1b', '\u{202e}', '\u{9b}', '\x07']), "{command}: {out:?}");
    }
}

#[test]
fn test_rejects_near_misses_and_empty_files() {
    let sandbox = Sandbox::new();
    for comment in ["// expected: attack", "// Expect: attack", "/* expect: attack */", "// expect attack"] {
        let text = SAFE.replace("Bob));", &format!("Bob)); {comment}"));
        sandbox
            .run_with_stdin(&text, "test -")
            .assert_status(1)
            .assert_stdout("-:5: this comment is not a valid expectation: write `// expect: attack`");
    }
    for text in ["", "\n// A comment.\n"] {
        sandbox.run_with_stdin(text, "test -").assert_status(1).assert_stdout("the file is empty");
    }
    sandbox.run_with_stdin("tag a;", "test -").assert_status(0);
}

#[test]
fn test_names_the_import_in_which_a_line_lies() {
    let sandbox = Sandbox::new();
    sandbox
        .run_with_stdin("// expect: proved\nimport broken;", "test -")
        .assert_status(1)
        .assert_stdout("(line 2 of broken.cry: ");
    // The error is on line 2 too, but of the other file.
    sandbox
        .run_with_stdin("// expect: invalid\nimport broken; // here", "test -")
        .assert_status(1)
        .assert_stdout("on line 2 of broken.cry");
    sandbox.write("warned.cry", SAFE.replace("{ text : Any }key", "(Bob, { text : Any }key)"));
    sandbox
        .run_with_stdin("// expect: proved\nimport warned;", "test --deny-warnings -")
        .assert_status(1)
        .assert_stdout("-: warned.cry:9: warning");
}

#[test]
fn test_compares_results_with_expectation_comments() {
    let sandbox = Sandbox::new();
    sandbox.run("test .").assert_status(0).assert_stdout("3 of 3 files as expected");
    sandbox
        .run("test --runs 2 replayed.cry")
        .assert_status(1)
        .assert_stdout("replayed.cry:1: expected attack, found unproved");
    sandbox
        .run_with_stdin(&SAFE.replace("// expect: proved", ""), "test -")
        .assert_status(1)
        .assert_stdout("no verdict is expected");
    sandbox
        .run("test missing.cry safe.cry")
        .assert_status(1)
        .assert_stdout("cannot read")
        .assert_stdout("1 of 2 files");
}
