//! `cryptyc test`.

use cryptyc_core::wording::{counted, sanitize_text};
use cryptyc_core::{SearchOptions, Severity};

use crate::args::TestArgs;
use crate::inputs::{self, Input};
use crate::monitor::SearchMonitor;
use crate::terminal::Terminal;
use crate::{Status, interrupt, parallel};

pub fn run_tests(args: &TestArgs, terminal: &Terminal) -> anyhow::Result<Status> {
    let inputs = inputs::expand_paths(&args.paths);
    let mut pass_count = 0;
    parallel::map_in_order(
        &inputs,
        |input| test_file(input, args, terminal),
        |result| {
            pass_count += usize::from(result.is_ok());
            match result {
                Ok(_) if args.quiet => Ok(()),
                Ok(text) | Err(text) => terminal.print(&text),
            }
        },
    )?;
    terminal.print(&format!("{pass_count} of {} as expected\n", counted(inputs.len(), "file")))?;
    Ok(match pass_count == inputs.len() {
        _ if interrupt::was_interrupted() => Status::Interrupted,
        true => Status::Success,
        false => Status::Failure,
    })
}

/// Returns the lines to print: in `Ok` if the file passes, and in `Err` if it fails.
fn test_file(input: &Input, args: &TestArgs, terminal: &Terminal) -> Result<String, String> {
    let (mut check, monitor) = (input.load_check(args.search.attacker), SearchMonitor::new(input, terminal, true));
    let report = check
        .prove_and_search(SearchOptions { runs: args.search.runs, driver: Some(&monitor) })
        .reach_with_driver(&monitor)
        .report();
    let file = sanitize_text(report.file());
    if report.interrupted {
        return Err(format!("FAIL  {file}: the search was interrupted\n"));
    }
    let mut failures = String::new();
    for disagreement in check.disagreements(&report) {
        failures += &format!("FAIL  {file}:{}: {}\n", disagreement.line, sanitize_text(&disagreement.message));
    }
    for warning in report.diagnostics.iter().filter(|it| args.deny_warnings && it.severity == Severity::Warning) {
        let (line, message) = (report.line(warning.span), sanitize_text(&warning.message));
        failures += &match warning.span.file.index() {
            0 => format!("FAIL  {file}:{line}: warning: {message}\n"),
            _ => format!(
                "FAIL  {file}: {}:{line}: warning: {message}\n",
                sanitize_text(&report.sources[warning.span.file].name)
            ),
        };
    }
    if failures.is_empty() {
        Ok(format!("ok    {file}: {}\n", terminal.style.verdict(report.verdict)))
    } else {
        Err(failures)
    }
}
