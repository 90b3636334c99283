//! A real client: headless Neovim, set up with the lines of the manual.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use crate::sandbox::Sandbox;

#[test]
fn neovim_edits_a_protocol() {
    if Command::new("nvim").arg("--version").output().is_err() {
        // This bypasses the harness, which hides the output of a passing test.
        _ = writeln!(std::io::stderr(), "SKIPPED: the test with Neovim, since `nvim` is not on PATH");
        return;
    }
    let sandbox = Sandbox::new();
    let manual = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/editors.md")).unwrap();
    sandbox.write("setup.lua", manual.split("```lua").nth(1).unwrap().split("```").next().unwrap());
    sandbox.write("session.lua", include_str!("neovim.lua"));

    let directory = Path::new(env!("CARGO_BIN_EXE_cryptyc")).parent().unwrap();
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths([directory.to_owned()].into_iter().chain(std::env::split_paths(&path))).unwrap();
    let output = Command::new("nvim")
        .args(["--headless", "--clean", "-n", "-c", "luafile session.lua", "-c", "cquit"])
        .current_dir(sandbox.resolve_path(""))
        .env("PATH", path)
        .envs(["XDG_CACHE_HOME", "XDG_STATE_HOME"].map(|name| (name, sandbox.resolve_path("state"))))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let saved = std::fs::read_to_string(sandbox.resolve_path("replayed.cry")).unwrap();
    assert!(saved.contains("  begin! (Alice places order);\n  output socket is /* 🔑 */ { order }clé;\n"), "{saved}");
}
