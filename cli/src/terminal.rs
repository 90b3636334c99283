//! Standard output and standard error, and the progress line that each write clears.

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anstream::{AutoStream, ColorChoice};
use anyhow::Context;
use cryptyc_core::Style;
use cryptyc_core::wording::truncate_text;
use terminal_size::{Height, Width, terminal_size_of};

use crate::args::DisplayOptions;

pub struct Terminal {
    pub style: Style,
    /// The progress line that is on standard error.
    progress: Mutex<String>,
}

impl Terminal {
    pub fn new(options: &DisplayOptions) -> Self {
        let color = match options.color {
            clap::ColorChoice::Auto => AutoStream::choice(&io::stdout()) != ColorChoice::Never,
            choice => choice == clap::ColorChoice::Always,
        };
        let width =
            options.width.or_else(|| get_width(terminal_size_of(io::stdout()))).unwrap_or(Style::default().width);
        Self { style: Style { color, width }, progress: Mutex::default() }
    }

    /// Writes to standard output with a single call.
    pub fn print(&self, text: &str) -> anyhow::Result<()> {
        let _no_progress = self.replace_progress("");
        let out = AutoStream::always(io::stdout().lock());
        write_output(out, text.as_bytes())
    }

    /// As `print`, for bytes that need not be UTF-8 and contain no styling.
    pub fn print_bytes(&self, bytes: &[u8]) -> anyhow::Result<()> {
        write_output(io::stdout().lock(), bytes)
    }

    /// Writes to standard error, so that standard output stays machine-readable.
    pub fn eprint(&self, text: &str) {
        let _no_progress = self.replace_progress("");
        _ = AutoStream::auto(io::stderr().lock()).write_all(text.as_bytes());
    }

    /// Shows nothing unless standard error is a terminal.
    pub fn show_progress(&self, message: &str) {
        drop(self.replace_progress(message));
    }

    /// The line leaves room for an echoed `^C`, which would otherwise wrap and prevent clearing it.
    fn replace_progress(&self, message: &str) -> MutexGuard<'_, String> {
        let mut current = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        if *current != message
            && let Some(width) = get_width(terminal_size_of(io::stderr()))
        {
            let (blank, line) = (" ".repeat(width.saturating_sub(1)), truncate_text(message, width.saturating_sub(3)));
            _ = io::stderr().write_all(format!("\r{blank}\r{line}").as_bytes());
            message.clone_into(&mut current);
        }
        current
    }
}

fn write_output(mut stream: impl Write, bytes: &[u8]) -> anyhow::Result<()> {
    stream.write_all(bytes).and_then(|()| stream.flush()).context("cannot write the output")
}

fn get_width(size: Option<(Width, Height)>) -> Option<usize> {
    size.map(|(Width(columns), _)| columns.into())
}
