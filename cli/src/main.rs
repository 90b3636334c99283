//! The `cryptyc` command: file I/O, threads and terminal output around `cryptyc-core`.

mod args;
mod check;
mod example;
mod fmt;
mod help;
mod inputs;
mod inspect;
mod interrupt;
mod lsp;
mod monitor;
mod parallel;
mod terminal;
mod test;
mod watch;

use std::io::{self, Write};
use std::process::ExitCode;

use args::{Cli, Command};
use cryptyc_core::wording::sanitize_text;
use terminal::Terminal;

/// The exit status. With several files, the highest wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Success = 0,
    Failure = 1,
    Invalid = 2,
    /// As a shell reports SIGINT.
    Interrupted = 130,
    /// As a shell reports SIGPIPE. It is not 0, since the remaining files were not checked.
    BrokenPipe = 141,
}

fn main() -> ExitCode {
    let status = run_command(Cli::parse_arguments()).unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return Status::BrokenPipe;
        }
        _ = writeln!(io::stderr(), "error: {}", sanitize_text(&format!("{error:#}")));
        Status::Invalid
    });
    ExitCode::from(status as u8)
}

fn run_command(cli: Cli) -> anyhow::Result<Status> {
    let terminal = &Terminal::new(&cli.display);
    if cli.command.is_none() {
        help::reject_misspelled_command(&cli.check.report.paths[0])?;
    }
    match cli.command.unwrap_or(Command::Check(cli.check)) {
        Command::Check(args) => check::run_check(&args, terminal),
        Command::Attack(args) => check::run_attack(&args, terminal),
        Command::Test(args) => test::run_tests(&args, terminal),
        Command::Run(args) => inspect::draw_honest_run(&args, terminal),
        Command::Why(args) => inspect::explain_goals(&args, terminal),
        Command::Export(args) => inspect::export_model(&args, terminal),
        Command::Fmt(args) => fmt::format_files(&args, terminal),
        Command::Lsp { .. } => Ok(lsp::run_server()),
        Command::Explain { code } => help::explain_code(code.as_deref(), terminal),
        Command::Example { name } => example::print_example(name.as_deref(), terminal),
        Command::Completions { shell } => help::print_completions(shell, terminal),
        Command::Man => help::print_man_page(terminal),
    }
}
