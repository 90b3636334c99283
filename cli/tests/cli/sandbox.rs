//! A temporary directory with a few protocols, and helpers to run the command in it.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// Its goals are the key on line 2 and the text on line 5.
pub const SAFE: &str = "// expect: proved
private key : SharedKey(Alice, Bob);
client Sender at Alice is {
  establish Receiver at Bob is (socket : Socket);
  new (text : Private(Alice, Bob));
  output socket is { text }key;
}
server Receiver at Bob is (socket : Socket) {
  input socket is { text : Any }key;
}
";

/// The `end` on line 11 needs three runs to break.
pub const REPLAYED: &str = "// expect: attack
private key : SharedKey(Alice, Bob);
client Buyer at Alice is {
  establish Shop at Bob is (socket : Socket);
  new (order : Public);
  begin (Alice places order);
  output socket is { order }key;
}
server Shop at Bob is (socket : Socket) {
  input socket is { order : Any }key;
  end (Alice places order);
}
";

pub struct Sandbox(TempDir);

pub struct CommandOutput {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// With `safe.cry`, `replayed.cry` and `broken.cry`.
    pub fn new() -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        sandbox.write("safe.cry", SAFE);
        sandbox.write("replayed.cry", REPLAYED);
        sandbox.write("broken.cry", "// expect: invalid\ntag a\ntag b;\n");
        sandbox
    }

    pub fn resolve_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.resolve_path(name).parent().unwrap()).unwrap();
        fs::write(self.resolve_path(name), contents).unwrap();
    }

    #[cfg(unix)]
    pub fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.resolve_path(name)).unwrap();
    }

    pub fn build_command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cryptyc"));
        command.args(arguments).current_dir(self.0.path());
        command.env_remove("NO_COLOR").env_remove("CLICOLOR").env_remove("CLICOLOR_FORCE");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The arguments are split at spaces.
    pub fn run(&self, arguments: &str) -> CommandOutput {
        self.run_with_stdin("", arguments)
    }

    pub fn run_with_stdin(&self, input: &str, arguments: &str) -> CommandOutput {
        run_to_completion(&mut self.build_command(&arguments.split_whitespace().collect::<Vec<_>>()), input)
    }
}

pub fn run_to_completion(command: &mut Command, input: &str) -> CommandOutput {
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let (stdout, stderr) = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    assert!(!stderr.contains("panicked"), "{stderr}");
    CommandOutput { status: output.status.code().unwrap(), stdout, stderr }
}

impl CommandOutput {
    #[track_caller]
    pub fn assert_status(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn assert_stdout(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no `{text}` in:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn assert_stderr(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no `{text}` in:\n{}", self.stderr);
        self
    }

    pub fn parse_json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
