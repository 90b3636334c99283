//! The commands that inspect one file: `run`, `why` and `export`.

use anyhow::{Context, bail};
use cryptyc_core::export::Target;
use cryptyc_core::wording::{counted, listed};
use cryptyc_core::{Check, Report, SearchOptions, Severity, Verdict};

use crate::Status;
use crate::args::{DiagramFormat, ExportArgs, RunArgs, Verifier, WhyArgs};
use crate::inputs::Input;
use crate::monitor::SearchMonitor;
use crate::terminal::Terminal;

/// The maximum number of goals on one line that `why` explains. Each can cost a proof of the whole file.
const MAX_EXPLAINED_GOALS: usize = 8;

pub fn draw_honest_run(args: &RunArgs, terminal: &Terminal) -> anyhow::Result<Status> {
    let check = Input::new(&args.file).load_check(args.attacker);
    let mut report = check.report();
    if report.verdict == Verdict::Invalid {
        return report_invalid(&check, terminal);
    }
    let (trace, block_warnings) =
        check.honest_run().context("the run that was found exceeds a limit, and cannot be drawn")?;
    if trace.lanes.is_empty() {
        terminal.eprint(if block_warnings.is_empty() {
            "The file has no role to run.\n"
        } else {
            "No run was found.\n"
        });
    } else {
        terminal.print(&match args.format {
            DiagramFormat::Text => trace.to_text(&terminal.style),
            DiagramFormat::Json => trace.to_json(&report.sources) + "\n",
            DiagramFormat::Svg => trace.to_svg(),
            DiagramFormat::Mermaid => trace.to_mermaid(),
        })?;
    }
    let is_blocked = !block_warnings.is_empty();
    report.diagnostics.extend(block_warnings);
    terminal.eprint(&report.diagnostics_text(&terminal.style));
    let is_denied = args.deny_warnings && report.count(Severity::Warning) > 0;
    Ok(if is_blocked || is_denied { Status::Failure } else { Status::Success })
}

pub fn explain_goals(args: &WhyArgs, terminal: &Terminal) -> anyhow::Result<Status> {
    let (input, line) = (Input::new(&args.location.0), args.location.1);
    let mut check = input.load_check(args.search.attacker);
    let monitor = SearchMonitor::new(&input, terminal, true);
    let goals = check.prove_with_driver(&monitor).goals_on(line);
    let (explained, omitted) = goals.split_at(goals.len().min(MAX_EXPLAINED_GOALS));
    if !args.no_search {
        check
            .search_goals(explained, SearchOptions { runs: args.search.runs, driver: Some(&monitor) })
            .reach_with_driver(&monitor);
    }
    let report = check.report();
    if report.verdict == Verdict::Invalid {
        return report_invalid(&check, terminal);
    }
    if goals.is_empty() {
        bail!("line {line} of `{}` states no goal: {}", report.file(), suggest_goal_lines(&report, line));
    }
    let explain_goal = |&goal: &usize| Some(report.why_text(goal, &check.why(goal)?, &terminal.style));
    terminal.print(&explained.iter().filter_map(explain_goal).collect::<Vec<_>>().join("\n"))?;
    if !omitted.is_empty() {
        let more = counted(omitted.len(), "more goal");
        terminal.eprint(&format!("\nThis line has {more}. Put a goal on its own line to have it explained.\n"));
    }
    Ok(match goals.iter().all(|&goal| report.goals[goal].verdict == Verdict::Proved) {
        _ if report.interrupted => Status::Interrupted,
        true => Status::Success,
        false => Status::Failure,
    })
}

pub fn export_model(args: &ExportArgs, terminal: &Terminal) -> anyhow::Result<Status> {
    let check = Input::new(&args.file).load_check(args.attacker);
    let target = match args.to {
        Verifier::Proverif => Target::Proverif,
        Verifier::Tamarin => Target::Tamarin,
    };
    match check.export(target) {
        Some(Ok(model)) => terminal.print(&model).map(|()| Status::Success),
        Some(Err(errors)) => {
            let mut report = check.report();
            report.diagnostics = errors;
            terminal.eprint(&report.diagnostics_text(&terminal.style));
            Ok(Status::Failure)
        }
        None => report_invalid(&check, terminal),
    }
}

/// Prints the errors to standard error, since standard output may be redirected to a file.
fn report_invalid(check: &Check, terminal: &Terminal) -> anyhow::Result<Status> {
    terminal.eprint(&check.report().to_text(&terminal.style));
    Ok(Status::Invalid)
}

fn suggest_goal_lines(report: &Report, requested_line: u32) -> String {
    let own_goals = report.goals.iter().filter(|goal| goal.span.file.index() == 0);
    let mut lines: Vec<_> = own_goals.map(|goal| report.line(goal.span)).collect();
    lines.dedup();
    lines.sort_by_key(|line| line.abs_diff(requested_line));
    lines.truncate(6);
    lines.sort_unstable();
    let lines: Vec<_> = lines.iter().map(u32::to_string).collect();
    if lines.is_empty() { "the file has none".into() } else { format!("try line {}", listed(&lines, "or")) }
}
