//! Finds other verifiers on `PATH`, and runs ProVerif and Tamarin.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use cryptyc_core::export::{Lemma, QueryGroup, TamarinModel, Target};

/// ProVerif's result for one query. That of a conjunction is the maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum QueryResult {
    True,
    Unknown,
    /// ProVerif reconstructed an attack trace.
    False,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProverifOutcome {
    /// In the order of the queries.
    Results(Vec<QueryResult>),
    Timeout,
    /// With the errors and warnings that it printed.
    Rejected(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LemmaResult {
    Verified,
    /// Tamarin found an attack trace.
    Falsified,
    /// Tamarin ran out of time, or gave up.
    Unfinished,
}

pub const TAMARIN: &str = "tamarin-prover";

pub fn find_program(program: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|directory| directory.join(program))
        .find(|path| path.is_file())
}

/// The command of `target`, which must be on `PATH`.
pub fn get_program(target: Target) -> &'static str {
    match target {
        Target::Proverif => "proverif",
        Target::Tamarin => TAMARIN,
    }
}

/// If the program of `target` is not on `PATH`, says that the test is skipped.
pub fn is_installed(target: Target) -> bool {
    let program = get_program(target);
    let is_found = find_program(program).is_some();
    if !is_found {
        eprintln!("skipped: `{program}` is not on PATH");
    }
    is_found
}

/// Runs `command` on a file that holds `model`. `seconds` limits the CPU time of each process, so that load on the machine does not
/// change the outcome.
fn run_with_cpu_limit(command: &[&str], model: &str, suffix: &str, seconds: u32) -> Output {
    let mut file = tempfile::Builder::new().suffix(suffix).tempfile().expect("a temporary file");
    file.write_all(model.as_bytes()).expect("the model can be written");
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"ulimit -t "$0"; exec "$@""#, &seconds.to_string()]).args(command).arg(file.path());
    shell.stdin(Stdio::null()).output().expect("a shell")
}

/// Runs ProVerif on `model` for at most `seconds` of CPU time.
pub fn run_proverif(model: &str, seconds: u32) -> ProverifOutcome {
    let output = run_with_cpu_limit(&["proverif"], model, ".pv", seconds);
    let text = String::from_utf8_lossy(&output.stdout);
    match output.status.code() {
        None => ProverifOutcome::Timeout,
        Some(0) if !text.contains("Warning") => ProverifOutcome::Results(parse_query_results(&text)),
        Some(_) => {
            let error_lines =
                text.lines().filter(|line| ["File ", "Error", "Warning"].iter().any(|start| line.starts_with(start)));
            ProverifOutcome::Rejected(
                error_lines.collect::<Vec<_>>().join(" ") + &String::from_utf8_lossy(&output.stderr),
            )
        }
    }
}

pub fn parse_query_results(output: &str) -> Vec<QueryResult> {
    let summary = output.split_once("Verification summary:").map_or("", |(_, summary)| summary);
    let parse_line = |line: &str| match line {
        _ if line.ends_with(" is true.") => QueryResult::True,
        _ if line.ends_with(" is false.") => QueryResult::False,
        _ => QueryResult::Unknown,
    };
    summary.lines().filter(|line| line.starts_with("Query ")).map(parse_line).collect()
}

/// Returns the result for the goals of each group, which is `Unknown` where true queries do not imply the goals. Returns
/// `None` unless there is one result for each query.
pub fn combine_query_results(groups: &[QueryGroup], mut results: &[QueryResult]) -> Option<Vec<QueryResult>> {
    let combine = |group: &QueryGroup| match *results.split_off(..group.query_count)?.iter().max()? {
        QueryResult::True if !group.is_exact => Some(QueryResult::Unknown),
        result => Some(result),
    };
    groups.iter().map(combine).collect::<Option<_>>().filter(|_| results.is_empty())
}

/// Returns the result for each lemma of `model`, or the errors and well-formedness warnings that Tamarin printed. It first tries
/// all lemmas together and then each alone, every time for at most `seconds` of CPU time.
pub fn run_tamarin(model: &TamarinModel, seconds: u32) -> Result<Vec<(Lemma, LemmaResult)>, String> {
    let selections: Vec<_> = model.lemmas.iter().map(|lemma| format!("--prove={}", lemma.name)).collect();
    let options: Vec<_> = selections.iter().map(String::as_str).chain(["--derivcheck-timeout=0"]).collect();
    let shared_summary = run_tamarin_command(&model.text, &options, seconds)?;
    let prove_lemma = |lemma: &Lemma| {
        let summary = match &shared_summary {
            None if model.lemmas.len() > 1 => &run_tamarin_command(
                &model.text,
                &[&format!("--prove={}", lemma.name), "--derivcheck-timeout=0"],
                seconds,
            )?,
            summary => summary,
        };
        Ok((lemma.clone(), parse_lemma_result(summary.as_deref().unwrap_or_default(), &lemma.name)))
    };
    model.lemmas.iter().map(prove_lemma).collect()
}

/// Returns Tamarin's summary, or `None` on a timeout. It fails with Tamarin's errors and well-formedness warnings.
pub fn run_tamarin_command(model: &str, options: &[&str], seconds: u32) -> Result<Option<String>, String> {
    let output = run_with_cpu_limit(&[&[TAMARIN, "+RTS", "-N1", "-RTS"], options].concat(), model, ".spthy", seconds);
    let (text, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    match (output.status.code(), text.split_once("summary of summaries:")) {
        (None, _) => Ok(None),
        (Some(0), Some((_, summary))) if !summary.contains("WARNING") => Ok(Some(summary.to_owned())),
        // Maude has a limit of its own, and Tamarin then finds its pipe closed.
        (Some(_), None) if ["end of file", "resource vanished"].iter().any(|cause| errors.contains(cause)) => Ok(None),
        (Some(_), _) => Err(text.find("WARNING").map_or(errors.as_ref(), |start| &text[start..]).to_owned()),
    }
}

fn parse_lemma_result(summary: &str, name: &str) -> LemmaResult {
    let prefix = format!("{name} (all-traces): ");
    match summary.lines().find_map(|line| line.trim_start().strip_prefix(&prefix)) {
        Some(result) if result.starts_with("verified") => LemmaResult::Verified,
        Some(result) if result.starts_with("falsified - found trace") => LemmaResult::Falsified,
        _ => LemmaResult::Unfinished,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_summary_is_parsed_and_anything_unrecognized_is_unknown() {
        let output = "Query early is true.\nVerification summary:\nQuery a is true.\n\nQuery b is false.\nQuery c cannot be proved.";
        assert_eq!(parse_query_results(output), [QueryResult::True, QueryResult::False, QueryResult::Unknown]);
    }

    #[test]
    fn a_lemma_is_unfinished_unless_its_own_line_has_a_verdict() {
        let summary = "  a_2 (all-traces): verified (4 steps)\n  a (all-traces): falsified - found trace (9 steps)
            b (all-traces): analysis incomplete (1 steps)";
        let expected =
            [LemmaResult::Verified, LemmaResult::Falsified, LemmaResult::Unfinished, LemmaResult::Unfinished];
        assert_eq!(["a_2", "a", "b", "c"].map(|name| parse_lemma_result(summary, name)), expected);
    }
}
