//! `cryptyc fmt`.

mod replace;

use std::path::Path;

use cryptyc_core::wording::sanitize_text;
use cryptyc_core::{Check, Source};

use crate::args::FmtArgs;
use crate::inputs::{self, Input};
use crate::terminal::Terminal;
use crate::{Status, parallel};

enum Outcome {
    Unchanged,
    /// The name of a file that was rewritten, or that would be without `--check`.
    Changed(String),
    /// The formatted standard input.
    Output(Vec<u8>),
    /// An error message.
    Failed(String),
}

pub fn format_files(args: &FmtArgs, terminal: &Terminal) -> anyhow::Result<Status> {
    let inputs = inputs::expand_paths_with(&args.paths, |directory, link| {
        let is_inside = is_target_inside(directory, link);
        if !is_inside {
            let (link, directory) = (link.to_string_lossy(), directory.to_string_lossy());
            terminal.eprint(&format!(
                "{}: skipped, since it links outside `{}`\n",
                sanitize_text(&link),
                sanitize_text(&directory)
            ));
        }
        is_inside
    });
    let mut status = Status::Success;
    let process = |input: &Input| format_file(input, args.check, terminal).unwrap_or_else(Outcome::Failed);
    parallel::map_in_order(&inputs, process, |outcome| {
        match outcome {
            Outcome::Unchanged => {}
            Outcome::Changed(name) if args.check => {
                status = status.max(Status::Failure);
                terminal.print(&format!("{name}: not formatted\n"))?;
            }
            Outcome::Changed(name) => terminal.eprint(&format!("{name}: formatted\n")),
            Outcome::Output(bytes) => terminal.print_bytes(&bytes)?,
            Outcome::Failed(message) => {
                status = Status::Invalid;
                terminal.eprint(&message);
            }
        }
        Ok(())
    })?;
    Ok(status)
}

fn is_target_inside(directory: &Path, link: &Path) -> bool {
    matches!((directory.canonicalize(), link.canonicalize()), (Ok(directory), Ok(target)) if target.starts_with(&directory))
}

fn format_file(input: &Input, is_dry_run: bool, terminal: &Terminal) -> Result<Outcome, String> {
    let name = sanitize_text(&input.path.to_string_lossy()).into_owned();
    let format_error = |message: String| format!("error: {}\n", sanitize_text(&message));
    let bytes = input.read_bytes().map_err(format_error)?;
    let formatted = cryptyc_core::format_bytes(&bytes).map_err(|errors| {
        let report = Check::refused(Source::new(&name, cryptyc_core::decode(&bytes)), errors).report();
        format!("{}{name}: unchanged, since it does not parse\n", report.diagnostics_text(&terminal.style))
    })?;
    if inputs::is_stdin(&input.path) && !is_dry_run {
        return Ok(Outcome::Output(formatted));
    }
    if formatted == bytes {
        return Ok(Outcome::Unchanged);
    }
    if !is_dry_run {
        replace::replace_contents(&input.path, &formatted)
            .map_err(|error| format_error(format!("cannot write `{name}`: {error:#}")))?;
    }
    Ok(Outcome::Changed(name))
}
