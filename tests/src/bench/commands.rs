//! The commands other than `check`, on a small and a large file, and `check` on a large directory.

use super::{Bench, families, format_duration, read_case, require_success};
use crate::corpus;

const DIRECTORY_FILE_COUNT: usize = 1000;

/// A protocol that no other section times on its own, and a file of 300 of it.
pub fn build_inputs() -> [String; 2] {
    let small = read_case("protocols/key-server/kerberos-core.cry").text;
    let large = families::replicate_protocol(&small, 300);
    [small, large]
}

/// A row for something that was timed on both `inputs`.
pub fn add_row(bench: &mut Bench, work: &str, [small, large]: [f64; 2]) {
    let [small_lines, large_lines] = build_inputs().map(|text| text.lines().count());
    bench.add_row(
        format!("{work}, on {small_lines} lines"),
        format_duration(small),
        format!("on {large_lines} lines: {}", format_duration(large)),
        None,
    );
}

pub fn measure_all(bench: &mut Bench) -> Result<(), String> {
    measure_directory(bench)?;
    for command in ["why", "export --to proverif", "run", "fmt"] {
        let [small, large] = build_inputs().map(|text| {
            let path = bench.write_file("input.cry", &text).display().to_string();
            let goal = text.lines().position(|line| line.trim_start().starts_with("end ")).unwrap_or_default() + 1;
            let invocation =
                bench.build_invocation(command).arg(if command == "why" { format!("{path}:{goal}") } else { path });
            require_success(command, invocation.measure()).map(|measurement| measurement.seconds)
        });
        add_row(bench, &format!("`cryptyc {command}`"), [small?, large?]);
    }
    Ok(())
}

fn measure_directory(bench: &mut Bench) -> Result<(), String> {
    let files = [corpus::list_group("classic"), corpus::list_group("modern")].concat();
    for (number, file) in files.iter().cycle().take(DIRECTORY_FILE_COUNT).enumerate() {
        bench.write_file(&format!("directory/{number}.cry"), &file.text);
    }
    let directory = bench.temporary_directory.path().join("directory");
    require_success("test", bench.build_invocation("test").arg(&directory).run())?;
    let seconds = bench.build_invocation("check").arg(directory).measure().seconds;
    bench.add_row(
        "`cryptyc check` on a directory of 1,000 classic and modern cases",
        format_duration(seconds),
        "",
        None,
    );
    Ok(())
}
