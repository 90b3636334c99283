//! Converts the diagnostics of a report to the protocol's type.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fmt::Write;

use cryptyc_core::ide::{MAIN, Positions};
use cryptyc_core::wording::counted;
use cryptyc_core::{Code, Diagnostic, Report, Severity, Span, Story};
use gen_lsp_types::{self as lsp, DiagnosticRelatedInformation, DiagnosticSeverity, Location, Range};

use super::convert;
use super::documents::Snapshot;

/// The maximum number of steps of an attack in one message. The command draws them all.
const MAX_TRACE_STEPS: usize = 60;

pub struct DiagnosticConverter<'a> {
    snapshot: &'a Snapshot,
    report: &'a Report,
    /// Indexed by file.
    positions: Vec<Positions<'a>>,
    /// For each file, the `import` in the main file that loads it.
    import_spans: Vec<OnceCell<Span>>,
    /// Keyed by the span of each violated goal.
    attacks: HashMap<Span, &'a Story>,
}

impl<'a> DiagnosticConverter<'a> {
    pub fn new(snapshot: &'a Snapshot, report: &'a Report) -> Self {
        let attacks = report.goals.iter().filter_map(|goal| Some((goal.span, &report.attacks[goal.attack?]))).collect();
        let positions = report.sources.iter().map(Positions::new).collect();
        Self { snapshot, report, positions, import_spans: vec![OnceCell::new(); report.sources.len()], attacks }
    }

    pub fn convert_all(&self) -> Vec<lsp::Diagnostic> {
        self.report.diagnostics.iter().map(|diagnostic| self.convert_diagnostic(diagnostic)).collect()
    }

    pub fn convert_span(&self, span: Span) -> Range {
        convert::to_range(&self.positions[span.file.index()], span)
    }

    /// A diagnostic in an imported file is placed on the `import`, since another importer may not have it.
    pub fn convert_diagnostic(&self, diagnostic: &Diagnostic) -> lsp::Diagnostic {
        let (mut span, mut message) = (diagnostic.span, self.format_message(diagnostic));
        let mut related: Vec<_> =
            diagnostic.related.iter().map(|(span, text)| self.build_related(*span, text)).collect();
        if span.file != MAIN {
            let file = self.report.sources[span.file].file_name();
            message = format!("in {file}, line {}: {message}", self.report.line(span));
            related.insert(0, self.build_related(span, &diagnostic.message));
            span = *self.import_spans[span.file.index()].get_or_init(|| self.snapshot.analysis.import_of(span.file));
        }
        lsp::Diagnostic {
            range: self.convert_span(span),
            severity: Some(match diagnostic.severity {
                Severity::Error => DiagnosticSeverity::Error,
                Severity::Warning => DiagnosticSeverity::Warning,
            }),
            code: Some(lsp::Code::String(diagnostic.code.name().into())),
            source: Some("cryptyc".into()),
            message: lsp::Message::String(message),
            related_information: Some(related),
            ..Default::default()
        }
    }

    fn build_related(&self, span: Span, message: &str) -> DiagnosticRelatedInformation {
        let location = Location { uri: self.snapshot.uris[span.file.index()].clone(), range: self.convert_span(span) };
        DiagnosticRelatedInformation { location, message: message.into() }
    }

    fn format_message(&self, diagnostic: &Diagnostic) -> String {
        let mut message = diagnostic.message.clone();
        diagnostic.notes.iter().for_each(|note| _ = write!(message, "\n{note}"));
        if let Some(attack) = self.attacks.get(&diagnostic.span).filter(|_| diagnostic.code == Code::AttackFound) {
            append_trace(attack, &mut message);
        }
        diagnostic.help.iter().for_each(|help| _ = write!(message, "\nhelp: {help}"));
        message
    }
}

fn append_trace(attack: &Story, message: &mut String) {
    attack.cast.iter().take(MAX_TRACE_STEPS).for_each(|sentence| _ = write!(message, "\n{sentence}"));
    attack.steps.iter().take(MAX_TRACE_STEPS).for_each(|step| _ = write!(message, "\n  - {}", attack.sentence(step)));
    if let omitted_count @ 1.. = attack.steps.len().saturating_sub(MAX_TRACE_STEPS) {
        _ = write!(message, "\n  `cryptyc check` shows {} more.", counted(omitted_count, "step"));
    }
    for entry in attack.legend.iter().take(MAX_TRACE_STEPS) {
        _ = write!(message, "\nwhere {} = {}", entry.name, entry.term);
    }
}
