//! The front end: syntax, name resolution, and the resulting model.

mod control_flow;
mod defaults;
mod encodings;
mod errors;
mod formulas;
mod help;
mod imports;
mod integers;
mod limits;
mod outline;
mod primitives;
mod semantics;
mod state;
mod syntax;
mod xor;

use cryptyc_core::model::{self, Loaded, Protocol};
use cryptyc_core::{Code, Diagnostic, Source, Span};
use cryptyc_tests::corpus::{self, expect_valid};

/// A `Loaded` with its diagnostics rendered.
struct LoadResult {
    protocol: Protocol,
    diagnostics: Vec<Diagnostic>,
    comments: Vec<Span>,
    is_valid: bool,
}

impl From<Loaded> for LoadResult {
    fn from(loaded: Loaded) -> Self {
        let (diagnostics, is_valid) = (loaded.render_diagnostics(), loaded.is_valid());
        Self { protocol: loaded.protocol, diagnostics, comments: loaded.comments, is_valid }
    }
}

fn load(text: &str) -> LoadResult {
    model::load(Source::new("test.cry", text), None, &mut corpus::reject_imports).into()
}

/// Returns a file with `declarations` and a server at `b` that runs `statements`, with hosts `a` and `c` and a socket `s`.
fn build_role(declarations: &str, statements: &str) -> String {
    format!("{declarations}\nserver B (a : Host, b : Host, c : Host) at b is (s : Socket) {{\n{statements}\n}}")
}

fn get_codes(loaded: &LoadResult) -> Vec<Code> {
    loaded.diagnostics.iter().map(|diagnostic| diagnostic.code).collect()
}

/// Returns the line and the column at which `span` starts.
fn get_position(loaded: &LoadResult, span: Span) -> (u32, u32) {
    let source = &loaded.protocol.sources[span.file];
    (source.line(span.start), source.column(span.start))
}

/// Returns `text` after the fix of its first diagnostic.
#[track_caller]
fn apply_first_fix(text: &str) -> String {
    let diagnostic = load(text).diagnostics.into_iter().next().unwrap_or_else(|| panic!("no diagnostic for {text}"));
    let fix = diagnostic.fix.as_ref().unwrap_or_else(|| panic!("no fix for {text}\n{diagnostic:#?}"));
    let mut fixed = text.to_owned();
    fixed.replace_range(fix.span.range(), &fix.replacement);
    fixed
}

/// The files under `tests/cases` that load with no error.
fn list_valid_cases() -> Vec<corpus::File> {
    corpus::list_cases().into_iter().filter(|file| file.get_expected_verdict() != Some("invalid")).collect()
}

#[test]
fn each_invalid_case_has_one_error_on_the_marked_line() {
    let mut files = corpus::list_cases();
    files.retain(|file| file.name.starts_with("tests/cases/invalid/") || file.name.contains("/invalid-"));
    assert!(!files.is_empty());
    for file in files {
        let loaded = load(&file.text);
        let marked_line = file.text.lines().position(|line| line.ends_with("// here")).unwrap() as u32 + 1;
        let lines: Vec<_> = loaded.diagnostics.iter().map(|error| get_position(&loaded, error.span).0).collect();
        assert!(!loaded.is_valid, "{}", file.name);
        assert_eq!(lines, [marked_line], "{}", file.name);
        assert!(loaded.diagnostics[0].help.is_some(), "{}", file.name);
    }
}

#[test]
fn every_other_case_loads_with_no_warning() {
    for file in
        list_valid_cases().iter().filter(|file| file.get_expected_verdict().is_some_and(|verdict| verdict != "vacuous"))
    {
        let (check, masks_tuple) = (file.load_check(), file.name.ends_with("aka-concealed-sequence.cry"));
        let diagnostics = &check.loaded().diagnostics;
        assert_eq!(diagnostics.len(), usize::from(masks_tuple), "{}: {diagnostics:?}", file.name);
    }
}
