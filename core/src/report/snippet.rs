//! Renders a diagnostic with its source lines, using ariadne.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use ariadne::{Color, Config, Label, ReportKind};

use super::Style;
use super::wording::{sanitize_text, truncate_text};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::source::{FileId, Source, Sources, Span};

/// The maximum number of characters shown of one line, and how many of them precede the span if the line is truncated.
const MAX_LINE_CHARACTERS: usize = 160;
const CONTEXT_CHARACTERS: usize = 60;
const MAX_MESSAGE_WIDTH: usize = 600;

/// The part of one line that is shown.
struct Window {
    bytes: Range<usize>,
    is_truncated: (bool, bool),
}

fn sanitize_message(text: &str) -> String {
    sanitize_text(&truncate_text(text, MAX_MESSAGE_WIDTH)).into_owned()
}

/// Returns a location such as `a.cry:12:3`.
pub fn format_location(sources: &Sources, span: Span) -> String {
    let source = &sources[span.file];
    format!("{}:{}:{}", sanitize_text(&source.name), source.line(span.start), source.column(span.start))
}

fn format_heading(diagnostic: &Diagnostic) -> (String, Color) {
    let (severity, color) = match diagnostic.severity {
        Severity::Error => ("error", Color::Red),
        Severity::Warning => ("warning", Color::Yellow),
    };
    (format!("{severity}[{}]", diagnostic.code.name()), color)
}

/// Writes `file:line:column: severity[code]: message`.
pub fn write_one_line(out: &mut String, sources: &Sources, diagnostic: &Diagnostic, style: &Style) {
    let (heading, color) = format_heading(diagnostic);
    _ = write!(out, "{}: ", format_location(sources, diagnostic.span));
    style.paint(out, &heading, Some(color));
    _ = writeln!(out, ": {}", sanitize_message(&diagnostic.message));
}

/// Takes time linear in the number of lines in the file.
pub fn write_diagnostic(out: &mut String, sources: &Sources, diagnostic: &Diagnostic, label: &str, style: &Style) {
    let (heading, color) = format_heading(diagnostic);
    style.paint(out, &heading, Some(color));
    _ = writeln!(out, ": {}", sanitize_message(&diagnostic.message));
    // An unreadable or binary file has no line to show.
    if !matches!(diagnostic.code, Code::Unreadable | Code::NotText) {
        write_lines(out, sources, diagnostic, (label, color), style);
    }
    diagnostic
        .notes
        .iter()
        .for_each(|note| style.paragraph(out, 2, &format!("note: {}", sanitize_message(note)), None));
    diagnostic
        .help
        .iter()
        .for_each(|help| style.paragraph(out, 2, &format!("help: {}", sanitize_message(help)), Some(Color::Cyan)));
}

fn write_lines(
    out: &mut String,
    sources: &Sources,
    diagnostic: &Diagnostic,
    (label, color): (&str, Color),
    style: &Style,
) {
    let related = diagnostic.related.iter().map(|(span, text)| (*span, text.as_str(), Color::Cyan));
    let mut annotations: Vec<_> = std::iter::once((diagnostic.span, label, color)).chain(related).collect();
    let excerpts = build_excerpts(sources, annotations.iter().map(|&(span, ..)| span));
    let to_ariadne_span =
        |span: Span| (excerpts[&span.file].name.clone(), excerpts[&span.file].to_character_range(span));
    annotations.sort_by_key(|&(span, ..)| (span.file != diagnostic.span.file, span));

    let labels = annotations.iter().map(|&(span, text, color)| {
        Label::new(to_ariadne_span(span)).with_message(sanitize_message(text)).with_color(color)
    });
    let report = ariadne::Report::build(ReportKind::Error, to_ariadne_span(diagnostic.span))
        .with_config(Config::new().with_color(style.color))
        .with_labels(labels);
    let mut rendered = vec![];
    let cache = ariadne::sources(excerpts.values().map(|excerpt| (excerpt.name.clone(), excerpt.text.as_str())));
    report.finish().write(cache, &mut rendered).expect("writing to memory cannot fail");

    // Replace ariadne's first two lines: they have its own heading, and a wrong column if the line is truncated.
    let rendered = String::from_utf8_lossy(&rendered);
    let mut lines = rendered.lines().skip(1);
    if let Some((frame, rest)) =
        lines.next().and_then(|line| line.split_once(&format!(" {}:", to_ariadne_span(diagnostic.span).0)))
    {
        let closing = rest.split_once(' ').unwrap_or_default().1;
        _ = writeln!(out, "{frame} {} {closing}", format_location(sources, diagnostic.span));
    }
    lines.for_each(|line| _ = writeln!(out, "{}", line.trim_end()));
}

/// A file reduced to its annotated lines, each sanitized and truncated.
struct Excerpt<'a> {
    source: &'a Source,
    name: String,
    text: String,
    /// For each line number, its visible window and the character index in `text` where that starts.
    windows: BTreeMap<u32, (Window, usize)>,
}

fn build_excerpts(sources: &Sources, spans: impl Iterator<Item = Span>) -> BTreeMap<FileId, Excerpt<'_>> {
    let mut files: BTreeMap<FileId, BTreeMap<u32, Window>> = BTreeMap::new();
    for span in spans {
        let source = &sources[span.file];
        let windows = files.entry(span.file).or_default();
        windows.entry(source.line(span.start)).or_insert_with(|| Window::around(&source.text, span.start as usize));
    }
    files.into_iter().map(|(file, windows)| (file, Excerpt::new(&sources[file], windows))).collect()
}

impl Window {
    fn around(text: &str, offset: usize) -> Self {
        let is_in_line = |&(_, character): &(usize, char)| !matches!(character, '\n' | '\r');
        let before: Vec<_> =
            text[..offset].char_indices().rev().take_while(is_in_line).take(MAX_LINE_CHARACTERS).collect();
        let context_length = if before.len() < MAX_LINE_CHARACTERS { before.len() } else { CONTEXT_CHARACTERS };
        let start = before[..context_length].last().map_or(offset, |&(start, _)| start);
        let visible = text[start..].char_indices().take_while(is_in_line).take(MAX_LINE_CHARACTERS);
        let end = visible.last().map_or(start, |(last, character)| start + last + character.len_utf8());
        let continues = text[end..].char_indices().next().is_some_and(|next| is_in_line(&next));
        Self { bytes: start..end, is_truncated: (context_length < before.len(), continues) }
    }
}

impl<'a> Excerpt<'a> {
    fn new(source: &'a Source, lines: BTreeMap<u32, Window>) -> Self {
        let (mut text, mut windows) = (String::new(), BTreeMap::new());
        let (mut last_line, mut characters) = (1, 0);
        for (line, window) in lines {
            let line_start = text.len();
            text.extend(std::iter::repeat_n('\n', (line - last_line) as usize));
            text.push_str(if window.is_truncated.0 { "…" } else { "" });
            let start = characters + text[line_start..].chars().count();
            text.push_str(&sanitize_text(&source.text[window.bytes.clone()]));
            // The trailing space gives an error at the end of the line a character to point at.
            text.push(if window.is_truncated.1 { '…' } else { ' ' });
            characters += text[line_start..].chars().count();
            windows.insert(line, (window, start));
            last_line = line;
        }
        Self { source, name: sanitize_text(&source.name).into_owned(), text, windows }
    }

    /// Returns the visible part of `span` on its first line, and at least one character.
    fn to_character_range(&self, span: Span) -> Range<usize> {
        let (Window { bytes, .. }, start) = &self.windows[&self.source.line(span.start)];
        let to_character_index = |offset: u32| {
            start + self.source.text[bytes.start..(offset as usize).clamp(bytes.start, bytes.end)].chars().count()
        };
        to_character_index(span.start)..to_character_index(span.end).max(to_character_index(span.start) + 1)
    }
}
