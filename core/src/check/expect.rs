//! Compares a report with the file's `// expect:`, `// runs:`, `// reached:` and `// here` comments.

mod parse;

use parse::{Expectation, ParseError, parse_comment};

use super::Check;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::model::GoalId;
use crate::report::wording::counted;
use crate::report::{GoalReport, Report, Vacuity, Verdict};
use crate::source::{FileId, Span};

/// An expectation comment that is malformed, or that the report contradicts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disagreement {
    /// The line of the comment, counted from 1.
    pub line: u32,
    /// Such as `expected attack, found proved`.
    pub message: String,
}

struct ExpectationComment {
    line: u32,
    /// Whether code precedes it on its line. It then applies to the goals on that line, and else to the file.
    is_trailing: bool,
    parsed: Result<Expectation, ParseError>,
}

impl Check {
    /// Compares a report of this check with the file's `// expect:`, `// runs:`, `// reached:` and `// here` comments.
    pub fn disagreements(&self, report: &Report) -> Vec<Disagreement> {
        if let Some(error) =
            report.diagnostics.iter().find(|error| matches!(error.code, Code::Unreadable | Code::NotText))
        {
            let message = match error.span.file.index() {
                0 => error.message.clone(),
                _ => format!("{}: {}", report.sources[error.span.file].name, error.message),
            };
            return vec![Disagreement { line: 1, message }];
        }
        let (mut disagreements, mut has_file_verdict) = (vec![], false);
        for comment in self.parse_expectations() {
            let is_verdict = matches!(comment.parsed, Ok(Expectation::Verdict(_)) | Err(ParseError::UnknownVerdict(_)));
            // Only the first verdict of the file counts.
            if is_verdict && !comment.is_trailing && std::mem::replace(&mut has_file_verdict, true) {
                continue;
            }
            if let Err(message) = self.verify_expectation(&comment, report) {
                disagreements.push(Disagreement { line: comment.line, message });
            }
        }
        if !has_file_verdict && !(report.is_library && report.goals.is_empty()) {
            let message = match report.vacuity {
                Some(Vacuity::EmptyFile) => "the file is empty".into(),
                _ => format!(
                    "no verdict is expected: start the file with a line such as `// expect: {}`",
                    report.verdict
                ),
            };
            disagreements.insert(0, Disagreement { line: 1, message });
        }
        disagreements
    }

    /// The indices in `Report::goals` of the goals whose span overlaps `line` of the file.
    pub fn goals_on(&self, line: u32) -> Vec<usize> {
        let Some(protocol) = self.protocol() else { return vec![] };
        let (source, goals) = (&protocol.sources[FileId::new(0)], &protocol.goals.raw);
        let overlaps_line =
            |span: Span| span.file.index() == 0 && (source.line(span.start)..=source.line(span.end)).contains(&line);
        let end = goals.partition_point(|goal| goal.span.file.index() == 0 && source.line(goal.span.start) <= line);
        (goals[..end].iter().rposition(|goal| !overlaps_line(goal.span)).map_or(0, |index| index + 1)..end).collect()
    }

    /// The goals that have a trailing `// expect: attack`.
    pub(super) fn expected_attacks(&self) -> Vec<GoalId> {
        let comments = self.parse_expectations();
        let marks = comments.filter(|it| it.is_trailing && it.parsed == Ok(Expectation::Verdict(Verdict::Attack)));
        marks.flat_map(|comment| self.goals_on(comment.line)).map(GoalId::new).collect()
    }

    fn parse_expectations(&self) -> impl Iterator<Item = ExpectationComment> {
        let source = &self.loaded.protocol.sources[FileId::new(0)];
        self.loaded.comments.iter().filter_map(|span| {
            let parsed = parse_comment(&source.text[span.start as usize..span.end as usize])?;
            let prefix = source.text[..span.start as usize].trim_end_matches([' ', '\t', '\u{a0}', '\u{feff}']);
            let is_trailing = !prefix.is_empty() && !prefix.ends_with(['\n', '\r']);
            Some(ExpectationComment { line: source.line(span.start), is_trailing, parsed })
        })
    }

    fn verify_expectation(&self, comment: &ExpectationComment, report: &Report) -> Result<(), String> {
        let select_goals = || -> Result<Vec<&GoalReport>, String> {
            if !comment.is_trailing {
                return Ok(report.goals.iter().collect());
            }
            let goals: Vec<_> = self.goals_on(comment.line).into_iter().map(|goal| &report.goals[goal]).collect();
            if goals.is_empty() { Err("this expectation stands beside no goal".into()) } else { Ok(goals) }
        };
        match *comment.parsed.as_ref().map_err(ToString::to_string)? {
            Expectation::FirstError => verify_first_error_line(comment.line, report),
            Expectation::Verdict(expected) if !comment.is_trailing => verify_file_verdict(expected, report),
            // An invalid file has no goals, and the comparison of its verdict already reports that.
            _ if report.verdict == Verdict::Invalid => Ok(()),
            Expectation::Verdict(expected) => match select_goals()?.into_iter().find(|goal| goal.verdict != expected) {
                Some(goal) => Err(format!("expected {expected} for `{}`, found {}", goal.text, goal.verdict)),
                None => Ok(()),
            },
            Expectation::MaxRuns(max_runs) => {
                let min_runs =
                    select_goals()?.iter().filter_map(|goal| Some(report.attacks[goal.attack?].runs())).min();
                let found = match min_runs {
                    Some(runs) if runs <= max_runs => return Ok(()),
                    Some(runs) => format!("one with {runs}"),
                    None => "none".into(),
                };
                Err(format!("expected an attack with {}, found {found}", counted(max_runs, "run")))
            }
            Expectation::Reached(false) if select_goals()?.iter().any(|goal| goal.reached == Some(false)) => Ok(()),
            Expectation::Reached(false) => Err("expected a goal that is never reached, found none".into()),
            Expectation::Reached(true) => match select_goals()?.iter().find(|goal| goal.reached != Some(true)) {
                Some(goal) => Err(format!("expected honest hosts to reach `{}`, found no such run", goal.text)),
                None => Ok(()),
            },
        }
    }
}

fn find_first_error(report: &Report) -> Option<&Diagnostic> {
    report.diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error)
}

/// Returns `line 3: message`, or `line 3 of keys.cry: message` for an error in an import.
fn describe_error(error: &Diagnostic, report: &Report) -> String {
    let import = Some(error.span.file).filter(|file| file.index() > 0);
    let import = import.map(|file| format!(" of {}", report.sources[file].name)).unwrap_or_default();
    format!("line {}{import}: {}", report.line(error.span), error.message)
}

fn verify_file_verdict(expected: Verdict, report: &Report) -> Result<(), String> {
    if report.verdict == expected {
        return Ok(());
    }
    let cause = find_first_error(report).map(|error| format!(" ({})", describe_error(error, report)));
    Err(format!("expected {expected}, found {}{}", report.verdict, cause.unwrap_or_default()))
}

fn verify_first_error_line(expected: u32, report: &Report) -> Result<(), String> {
    match find_first_error(report) {
        Some(error) if error.span.file.index() == 0 && report.line(error.span) == expected => Ok(()),
        Some(error) => Err(format!("expected the first error here, found it on {}", describe_error(error, report))),
        None => Err("expected an error here, found none".into()),
    }
}
