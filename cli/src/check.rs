//! `cryptyc check` and `cryptyc attack`.

use anyhow::{bail, ensure};
use cryptyc_core::wording::counted;
use cryptyc_core::{Report, Sarif, SearchOptions, Severity, Story, Verdict};

use crate::args::{CheckArgs, ReportArgs, ReportFormat};
use crate::inputs::{self, Input};
use crate::monitor::SearchMonitor;
use crate::terminal::Terminal;
use crate::{Status, interrupt, parallel, watch};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stages {
    All,
    ProverOnly,
    SearchOnly,
}

/// One invocation of `check` or `attack`.
struct Batch<'a> {
    args: &'a ReportArgs,
    terminal: &'a Terminal,
    stages: Stages,
    is_watching: bool,
}

pub fn run_check(args: &CheckArgs, terminal: &Terminal) -> anyhow::Result<Status> {
    let stages = if args.no_search { Stages::ProverOnly } else { Stages::All };
    let batch = Batch { args: &args.report, terminal, stages, is_watching: args.watch };
    if args.watch { watch::run_on_change(&args.report.paths, terminal, || batch.run()) } else { batch.run() }
}

pub fn run_attack(args: &ReportArgs, terminal: &Terminal) -> anyhow::Result<Status> {
    Batch { args, terminal, stages: Stages::SearchOnly, is_watching: false }.run()
}

impl Batch<'_> {
    fn run(&self) -> anyhow::Result<Status> {
        let (inputs, format) = (inputs::expand_paths(&self.args.paths), self.args.format);
        let is_diagram = matches!(format, ReportFormat::Svg | ReportFormat::Mermaid);
        ensure!(inputs.len() == 1 || !is_diagram, "a diagram takes one file, but {} were given", inputs.len());

        if inputs.len() > 1 && !self.is_watching {
            interrupt::install_handler();
        }
        let (mut status, mut verdicts, mut sarif) = (Status::Success, vec![], Sarif::new(&inputs::path_to_uri));
        let process = |input: &Input| {
            let report = self.check_file(input);
            (self.render_report(&report), report)
        };
        parallel::map_in_order(&inputs, process, |(text, report)| {
            status = status.max(self.compute_status(&report));
            verdicts.push(report.verdict);
            match format {
                ReportFormat::Text if inputs.len() > 1 && !self.args.quiet => self.terminal.print(&(text + "\n"))?,
                ReportFormat::Text | ReportFormat::Json => self.terminal.print(&text)?,
                ReportFormat::Sarif => sarif.add(&report),
                ReportFormat::Svg => self.print_diagram(&report, Story::to_svg)?,
                ReportFormat::Mermaid => self.print_diagram(&report, Story::to_mermaid)?,
            }
            Ok(())
        })?;
        match format {
            ReportFormat::Sarif => self.terminal.print(&(sarif.finish() + "\n"))?,
            ReportFormat::Text if inputs.len() > 1 => {
                self.terminal.print(&self.format_totals(&verdicts, inputs.len()))?
            }
            _ => {}
        }
        Ok(if interrupt::was_interrupted() { Status::Interrupted } else { status })
    }

    fn check_file(&self, input: &Input) -> Report {
        let mut check = input.load_check(self.args.search.attacker);
        let monitor = SearchMonitor::new(input, self.terminal, !self.is_watching);
        let options = SearchOptions { runs: self.args.search.runs, driver: Some(&monitor) };
        match self.stages {
            Stages::All => check.prove_and_search(options).reach_with_driver(&monitor).report(),
            Stages::ProverOnly => check.prove_with_driver(&monitor).report(),
            Stages::SearchOnly => check.search(options).report(),
        }
    }

    /// Renders the formats that need no shared state, so that it can run on any thread.
    fn render_report(&self, report: &Report) -> String {
        match self.args.format {
            ReportFormat::Text if self.args.quiet => report.headline(&self.terminal.style),
            ReportFormat::Text => report.to_text(&self.terminal.style),
            ReportFormat::Json => report.to_json() + "\n",
            ReportFormat::Sarif | ReportFormat::Svg | ReportFormat::Mermaid => String::new(),
        }
    }

    fn print_diagram(&self, report: &Report, render: fn(&Story) -> String) -> anyhow::Result<()> {
        let (nth, attack_count) = (self.args.nth.get(), report.attacks.len());
        match report.attacks.get(nth - 1) {
            Some(attack) => self.terminal.print(&render(attack))?,
            None if attack_count > 0 => bail!("`--nth {nth}` is out of range for {}", counted(attack_count, "attack")),
            None => self.terminal.eprint(&(report.to_text(&self.terminal.style) + "There is no attack to draw.\n")),
        }
        if attack_count > 1 {
            self.terminal.eprint(&format!("This is attack {nth} of {attack_count}; `--nth` selects another.\n"));
        }
        Ok(())
    }

    fn compute_status(&self, report: &Report) -> Status {
        match report.verdict {
            Verdict::Invalid => Status::Invalid,
            Verdict::Attack | Verdict::Vacuous => Status::Failure,
            Verdict::Unproved if self.stages != Stages::SearchOnly || !has_exhausted_bounds(report) => Status::Failure,
            _ if self.args.deny_warnings && report.count(Severity::Warning) > 0 => Status::Failure,
            Verdict::Proved | Verdict::Unproved => Status::Success,
        }
    }

    /// Returns a line such as `3 files: 2 proved, 1 attack`.
    fn format_totals(&self, verdicts: &[Verdict], file_count: usize) -> String {
        let count_files = |verdict| {
            (verdicts.iter().filter(|&&other| other == verdict).count(), self.terminal.style.verdict(verdict))
        };
        let totals = Verdict::ALL.map(count_files).into_iter().chain([(file_count - verdicts.len(), "skipped".into())]);
        let totals: Vec<_> =
            totals.filter(|&(count, _)| count > 0).map(|(count, label)| format!("{count} {label}")).collect();
        format!("{file_count} files: {}\n", totals.join(", "))
    }
}

/// Returns true if the search exhausted some bound for every goal. A file with a role and no goal was not searched.
fn has_exhausted_bounds(report: &Report) -> bool {
    (report.is_library || !report.goals.is_empty()) && report.goals.iter().all(|goal| goal.no_attack_within.is_some())
}
