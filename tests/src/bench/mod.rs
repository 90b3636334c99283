//! The benchmark: Cryptyc beside its peers, in one run. `docs/speed.md` gives the method.

mod commands;
mod comparison;
pub mod families;
mod in_process;
mod lsp;
mod measure;
mod scale;

use std::path::{Path, PathBuf};

use measure::{Invocation, Measurement};
use tempfile::TempDir;

use crate::corpus::{self, File};
use crate::peers;

/// An error says why the section has no figures, such as a peer that is missing or a wrong verdict.
pub type Section = fn(&mut Bench) -> Result<(), String>;

pub const SECTIONS: &[(&str, Section)] = &[
    ("start", scale::measure_start),
    ("classic", comparison::measure_classic),
    ("modern", comparison::measure_modern),
    ("twins", comparison::measure_twins),
    ("noise", comparison::measure_noise),
    ("showcase", scale::measure_showcase),
    ("scyther", comparison::measure_scyther_classics),
    ("rings", comparison::measure_scyther_rings),
    ("ring10", scale::measure_large_ring),
    ("election", scale::measure_elections),
    ("growth", scale::measure_copies),
    ("memory", scale::measure_memory),
    ("budget", scale::measure_exhausted_budget),
    ("in-process", in_process::measure_all),
    ("commands", commands::measure_all),
    ("lsp", lsp::measure_all),
];

pub struct Bench {
    cryptyc: PathBuf,
    /// Holds ProVerif models of cases, each named after its case.
    twin_directory: Option<PathBuf>,
    temporary_directory: TempDir,
    /// The rows of the main table.
    rows: Vec<[String; 5]>,
    /// Markdown tables with a row for each file.
    pub details: Vec<String>,
}

impl Bench {
    pub fn new(cryptyc: PathBuf, twin_directory: Option<PathBuf>) -> std::io::Result<Self> {
        Ok(Self { cryptyc, twin_directory, temporary_directory: TempDir::new()?, rows: vec![], details: vec![] })
    }

    /// Returns false if the section could not be measured.
    pub fn run_section(&mut self, name: &str, section: Section) -> bool {
        section(self).map_err(|reason| self.add_row(name, format!("not measured: {reason}"), "", None)).is_ok()
    }

    pub fn format_table(&self) -> String {
        format_table(["Work", "Cryptyc", "Compared with", "Goal", "Met"], &self.rows)
    }

    fn add_row(
        &mut self,
        work: impl Into<String>,
        cryptyc_value: impl Into<String>,
        comparison: impl Into<String>,
        goal: Option<(&str, bool)>,
    ) {
        let (goal, met) = goal.map_or(("", ""), |(goal, is_met)| (goal, if is_met { "yes" } else { "**no**" }));
        self.rows.push([work.into(), cryptyc_value.into(), comparison.into(), goal.into(), met.into()]);
    }

    fn write_file(&self, name: &str, text: &str) -> PathBuf {
        let path = self.temporary_directory.path().join(name);
        let result = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&path, text));
        result.unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        path
    }

    fn build_invocation(&self, words: &str) -> Invocation {
        words.split(' ').fold(Invocation::new(&self.cryptyc), Invocation::arg)
    }

    fn run_json_report(&self, path: &Path) -> Result<serde_json::Value, String> {
        serde_json::from_str(&self.build_invocation("check --format json").arg(path).run().output)
            .map_err(|error| error.to_string())
    }

    /// Times `cryptyc check` on `path`, and fails unless the verdict is `expected`.
    fn time_check(&self, path: &Path, expected: &str) -> Result<f64, String> {
        match &self.run_json_report(path)?["verdict"] {
            verdict if verdict == expected => Ok(self.build_invocation("check").arg(path).measure().seconds),
            verdict => Err(format!("{} is {verdict}, not \"{expected}\"", get_stem(path))),
        }
    }
}

fn find_peer(name: &str) -> Result<Invocation, String> {
    peers::find_program(name).map(Invocation::new).ok_or_else(|| format!("`{name}` is not on PATH"))
}

fn read_case(name: &str) -> File {
    File::read(corpus::get_root().join(name))
}

fn get_stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().display().to_string()
}

fn require_success(description: &str, measurement: Measurement) -> Result<Measurement, String> {
    if measurement.status == Some(0) {
        Ok(measurement)
    } else {
        Err(format!("{description} ended with status {:?}", measurement.status))
    }
}

fn format_table<const N: usize>(headers: [&str; N], rows: &[[String; N]]) -> String {
    let lines = rows.iter().map(|row| format!("| {} |\n", row.join(" | ")));
    format!("| {} |\n{}|\n{}", headers.join(" | "), "|---".repeat(N), lines.collect::<String>())
}

/// Formats `value` with at least two significant digits.
fn format_number(value: f64) -> String {
    format!("{value:.*}", [10.0, 1.0].iter().filter(|&&bound| value < bound).count())
}

fn format_duration(seconds: f64) -> String {
    if seconds < 1.0 {
        format!("{} ms", format_number(seconds * 1000.0))
    } else {
        format!("{} s", format_number(seconds))
    }
}
