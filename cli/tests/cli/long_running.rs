//! Long-running commands: `check --watch`, and a search that is interrupted.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::Value;

use crate::sandbox::{REPLAYED, SAFE, Sandbox};

/// A process that prints one report on each line. It is killed on drop.
struct BackgroundProcess {
    child: Child,
    reports: Receiver<Value>,
}

impl BackgroundProcess {
    fn new(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        Self::spawn(&mut sandbox.build_command(arguments))
    }

    fn spawn(command: &mut Command) -> Self {
        let mut child = command.args(["--format", "json"]).spawn().unwrap();
        let (lines, (sender, reports)) = (BufReader::new(child.stdout.take().unwrap()).lines(), mpsc::channel());
        std::thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        Self { child, reports }
    }

    /// One save can cause several checks, so others may come first.
    #[track_caller]
    fn wait_for_verdict(&self, file: &str, verdict: &str) {
        let mut reports = std::iter::from_fn(|| self.reports.recv_timeout(Duration::from_secs(60)).ok());
        assert!(
            reports.any(|report| report["file"] == file && report["verdict"] == verdict),
            "{file} is never {verdict}"
        );
    }
}

impl Drop for BackgroundProcess {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn watch_survives_atomic_saves_and_follows_imports() {
    let sandbox = Sandbox::new();
    let save = |name: &str, text: &str| {
        sandbox.write("saving.tmp", text);
        fs::rename(sandbox.resolve_path("saving.tmp"), sandbox.resolve_path(name)).unwrap();
    };
    let watch = BackgroundProcess::new(&sandbox, &["check", "--watch", "safe.cry"]);
    watch.wait_for_verdict("safe.cry", "proved");
    save("safe.cry", REPLAYED);
    watch.wait_for_verdict("safe.cry", "attack");
    save("safe.cry", &SAFE.replace("private key : SharedKey(Alice, Bob);", "import keys;"));
    watch.wait_for_verdict("safe.cry", "invalid");
    save("keys.cry", "private key : SharedKey(Alice, Bob);");
    watch.wait_for_verdict("safe.cry", "proved");
    sandbox.write("keys.cry", "public key : Public;");
    watch.wait_for_verdict("safe.cry", "attack");
    sandbox.run("check --watch -").assert_status(2).assert_stderr("cannot be watched");
}

#[test]
fn watch_sees_new_files_in_a_directory() {
    let sandbox = Sandbox::new();
    sandbox.write("all/first.cry", SAFE);
    let watch = BackgroundProcess::new(&sandbox, &["check", "--watch", "all"]);
    watch.wait_for_verdict("all/first.cry", "proved");
    sandbox.write("all/later/second.cry", REPLAYED);
    watch.wait_for_verdict("all/later/second.cry", "attack");
}

#[test]
fn watch_survives_the_replacement_of_any_ancestor_directory() {
    for (working_directory, argument, file) in
        [("", "a/b/c.cry", "a/b/c.cry"), ("", "a/b", "a/b/c.cry"), ("a/b", "c.cry", "c.cry")]
    {
        let sandbox = Sandbox::new();
        sandbox.write("a/b/c.cry", SAFE);
        let mut command = sandbox.build_command(&["check", "--watch", argument]);
        let watch = BackgroundProcess::spawn(command.current_dir(sandbox.resolve_path(working_directory)));
        watch.wait_for_verdict(file, "proved");
        for replaced in ["a/b", "a"] {
            sandbox.write("new/a/b/c.cry", REPLAYED);
            fs::rename(sandbox.resolve_path(replaced), sandbox.resolve_path("old")).unwrap();
            fs::rename(sandbox.resolve_path(&format!("new/{replaced}")), sandbox.resolve_path(replaced)).unwrap();
            watch.wait_for_verdict(file, "attack");
            // This write is seen only by a watch on the new directory.
            sandbox.write("a/b/c.cry", "tag");
            watch.wait_for_verdict(file, "invalid");
            ["old", "a"].iter().for_each(|name| fs::remove_dir_all(sandbox.resolve_path(name)).unwrap());
            sandbox.write("a/b/c.cry", SAFE);
            watch.wait_for_verdict(file, "proved");
        }
    }
}

#[cfg(unix)]
#[test]
fn sigint_prints_the_partial_results() {
    let sandbox = Sandbox::new();
    let safe = include_str!("../../../tests/bench/safe-but-unproved.cry");
    (0..500).for_each(|number| sandbox.write(&format!("all/{number:03}.cry"), safe));
    let interrupts_a_search = |_| {
        let mut search = BackgroundProcess::new(&sandbox, &["attack", "--runs", "40", "all"]);
        search.wait_for_verdict("all/000.cry", "unproved");
        let process = search.child.id().to_string();
        assert!(Command::new("kill").args(["-INT", &process]).status().unwrap().success());
        let rest: Vec<_> = search.reports.iter().collect();
        assert_eq!(search.child.wait().unwrap().code(), Some(130));
        assert!(rest.len() < 499 && rest.iter().all(|report| report["verdict"] == "unproved"));
        rest.iter().any(|report| report["interrupted"] == true)
    };
    // On a busy machine the signal can fall between two searches.
    assert!((0..10).any(interrupts_a_search));
}
