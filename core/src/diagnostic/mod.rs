//! Diagnostics in their public form, and their stable codes.
//!
//! The front end produces typed errors, which `report::messages` converts to a `Diagnostic`.

mod codes;
mod english;
mod spelling;

pub use codes::Code;
pub(crate) use english::all_are;
pub use english::{counted, listed};
pub(crate) use spelling::{MIN_NEAR_MISS_LENGTH, find_closest_name, is_near_miss};

use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    /// One short sentence, with the user's names in backquotes.
    pub message: String,
    pub span: Span,
    /// Secondary locations with their labels, such as a conflicting declaration.
    pub related: Vec<(Span, String)>,
    /// Explanations of the cause.
    pub notes: Vec<String>,
    /// How to correct it.
    pub help: Option<String>,
    pub fix: Option<Fix>,
}

/// A text edit that corrects a diagnostic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    pub span: Span,
    pub replacement: String,
}

impl Diagnostic {
    pub fn error(code: Code, span: Span, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { severity: Severity::Error, code, message, span, related: vec![], notes: vec![], help: None, fix: None }
    }

    pub fn warning(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, span, message) }
    }

    pub fn related(mut self, span: Span, message: impl Into<String>) -> Self {
        self.related.push((span, message.into()));
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Suggests `name` as the correct spelling at `span`, with a fix.
    pub fn suggest(self, span: Span, name: &str) -> Self {
        self.help(format!("did you mean `{name}`?")).fix(format!("Change to `{name}`"), span, name)
    }

    pub fn fix(mut self, title: impl Into<String>, span: Span, replacement: impl Into<String>) -> Self {
        self.fix = Some(Fix { title: title.into(), span, replacement: replacement.into() });
        self
    }
}
