//! `explain`, `example`, `completions`, `man` and `--help`.

use cryptyc_core::Code;

use crate::sandbox::Sandbox;

#[test]
fn explain_lists_the_codes_and_prints_a_page() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.run("explain").assert_status(0).assert_stdout("An attack breaks a goal").stdout.lines().count(),
        Code::ALL.len()
    );
    sandbox.run("explain attack-found").assert_status(0).assert_stdout("```cry");
    sandbox.run("explain atack-found").assert_status(2).assert_stderr("did you mean `attack-found`");
}

#[test]
fn every_example_is_self_contained_and_meets_its_expectations() {
    let sandbox = Sandbox::new();
    let list = sandbox.run("example").assert_status(0).assert_stdout("intro-example").stdout;
    for (number, name) in list.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).enumerate() {
        let text = sandbox.run(&format!("example {name}")).assert_status(0).stdout;
        sandbox.write(&format!("alone/{number}/example.cry"), text);
    }
    sandbox.run("test --quiet alone").assert_status(0);
    sandbox.run("example intro-exmaple").assert_status(2).assert_stderr("did you mean `intro-example`");
}

#[test]
fn the_examples_in_the_help_work() {
    let sandbox = Sandbox::new();
    sandbox.write("intro.cry", sandbox.run("example intro-example").stdout);
    let help = sandbox.run("--help").assert_status(0).stdout;
    let examples = help.lines().filter_map(|line| line.strip_prefix("  cryptyc ")?.split("  ").next());
    let runnable: Vec<_> = examples.filter(|example| !example.contains('>') && !example.contains("--watch")).collect();
    assert!(runnable.len() >= 3, "{help}");
    runnable.into_iter().for_each(|example| _ = sandbox.run(example).assert_status(0));
    sandbox.run("").assert_status(2).assert_stderr("Usage:");
}

#[test]
fn completions_and_the_manual_page_list_every_command() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        sandbox
            .run(&format!("completions {shell}"))
            .assert_status(0)
            .assert_stdout("no-search")
            .assert_stdout("explain");
    }
    sandbox
        .run("man")
        .assert_status(0)
        .assert_stdout(".TH cryptyc 1")
        .assert_stdout(".SH \"CRYPTYC WHY\"")
        .assert_stdout("deny\\-warnings");
}
