//! The commands and their options.

use std::num::NonZero;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum};
use cryptyc_core::Attacker;

const EXAMPLES: &str = "\
Examples:
  cryptyc example intro-example > intro.cry    Write an example protocol
  cryptyc check intro.cry                      Prove its goals, or see an attack
  cryptyc check --watch intro.cry              Check again on every save
  cryptyc run intro.cry                        Draw an honest run
  cryptyc why intro.cry:17                     Read the proof of the goal on line 17

Exit status: 0 proved, 1 attack, unproved or vacuous, 2 invalid, 130 interrupted.";

const CHECK_EXAMPLES: &str = "\
Examples:
  cryptyc check --quiet protocols/                     One line for each file
  cryptyc check --attacker thief handshake.cry         Test for key-compromise impersonation (KCI)
  cryptyc check --format svg flawed.cry > attack.svg   Draw the attack as an image
  cryptyc check --format sarif --deny-warnings .       For CI";

const ATTACK_EXAMPLES: &str = "\
Examples:
  cryptyc attack --runs 3 draft.cry
  cryptyc attack --format mermaid flawed.cry

Finding no attack is not a proof: the verdict is then `unproved`. The exit status is 0 if the search
exhausted some bound for every goal, and else 1.";

const TEST_EXAMPLES: &str = "\
Comments that are compared with the result:
  // expect: proved     On a line of its own, the file's verdict; beside a goal, that goal's
  // runs: 2            Some attack needs no more honest runs than this
  // reached: false     Some goal is never reached
  // here               The first error is on this line";

const EXPORT_EXAMPLES: &str = "\
Examples:
  cryptyc export --to proverif intro.cry > intro.pv
  cryptyc export --to tamarin intro.cry > intro.spthy";

const FMT_EXAMPLES: &str = "\
Examples:
  cryptyc fmt protocols/            Rewrite each file that needs it
  cryptyc fmt --check protocols/    For CI: list them, and exit with status 1 if there are any
  cryptyc fmt - < draft.cry         Print the result";

/// Proves cryptographic protocols safe, or shows the attack
#[derive(Parser)]
#[command(name = "cryptyc", version, after_help = EXAMPLES)]
#[command(arg_required_else_help = true, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// The default subcommand is `check`.
    #[command(flatten)]
    pub check: CheckArgs,
    #[command(flatten)]
    pub display: DisplayOptions,
}

impl Cli {
    /// Parses the command line. Options may also precede the subcommand.
    pub fn parse_arguments() -> Self {
        let mut arguments: Vec<_> = std::env::args_os().collect();
        let command_index =
            arguments.iter().skip(1).position(|argument| argument.to_str().is_some_and(Command::has_subcommand));
        if let Some(option_count @ 1..) = command_index
            && Self::try_parse_from(&arguments[..=option_count])
                .is_err_and(|error| error.kind() == ErrorKind::MissingRequiredArgument)
        {
            arguments[1..=option_count + 1].rotate_right(1);
        }
        Self::parse_from(arguments)
    }
}

// `defer` builds only the options of the selected subcommand, which measurably shortens start-up.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Prove each goal for any number of runs, and search for an attack on the rest
    #[command(after_help = CHECK_EXAMPLES)]
    Check(CheckArgs),
    /// Only search for attacks, without running the prover
    #[command(after_help = ATTACK_EXAMPLES)]
    Attack(ReportArgs),
    /// Compare the result of each file with its `// expect:` comments
    #[command(after_help = TEST_EXAMPLES)]
    Test(TestArgs),
    /// Draw an execution over an honest network
    #[command(after_help = "Example:\n  cryptyc run --format svg intro.cry > run.svg")]
    Run(RunArgs),
    /// Explain how the goals on a line were proved, or where the proof stopped
    #[command(after_help = "Example:\n  cryptyc why intro.cry:17")]
    Why(WhyArgs),
    /// Print the protocol as a model for another verifier
    #[command(after_help = EXPORT_EXAMPLES)]
    Export(ExportArgs),
    /// Format files in place
    #[command(after_help = FMT_EXAMPLES)]
    Fmt(FmtArgs),
    /// Run the language server on standard input and output
    #[command(
        after_help = "An editor starts it. In Neovim, for example:\n  vim.lsp.start({ name = 'cryptyc', cmd = { 'cryptyc', 'lsp' } })"
    )]
    Lsp {
        // Many clients pass it to every server.
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Explain a diagnostic with a failing and a repaired file, or list them all
    #[command(after_help = "Example:\n  cryptyc explain attack-found")]
    Explain {
        /// The name in square brackets after `error` or `warning`
        code: Option<String>,
    },
    /// Print a bundled protocol, or list them all
    #[command(after_help = "Example:\n  cryptyc example intro-insecure | cryptyc check -")]
    Example {
        /// A name from the list, with or without its directory
        name: Option<String>,
    },
    /// Print a script that completes commands and options in your shell
    #[command(after_help = "Example:\n  source <(cryptyc completions bash)")]
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    #[command(after_help = "Example:\n  cryptyc man | man -l -")]
    Man,
}

#[derive(Args)]
#[command(next_help_heading = "Display")]
pub struct DisplayOptions {
    /// When to use colour; `auto` obeys NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
    /// The width of diagrams [default: the terminal's, or 100]
    #[arg(long, global = true, value_name = "COLUMNS")]
    pub width: Option<usize>,
}

#[derive(Args)]
pub struct SearchArgs {
    /// Override the file's `attacker` declaration
    #[arg(long, value_name = "KIND", value_parser = build_attacker_parser())]
    pub attacker: Option<Attacker>,
    /// Search for attacks with at most this many honest runs
    #[arg(long, value_name = "N")]
    pub runs: Option<u32>,
}

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub report: ReportArgs,
    /// Run only the prover: no attack search and no reachability check
    #[arg(long, conflicts_with = "runs")]
    pub no_search: bool,
    /// Check again whenever a file or one of its imports changes
    #[arg(long, short)]
    pub watch: bool,
}

#[derive(Args)]
pub struct ReportArgs {
    /// Files, directories of `.cry` files, or `-` for standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub search: SearchArgs,
    /// The output format; `svg` and `mermaid` draw an attack on one file
    #[arg(long, default_value = "text")]
    pub format: ReportFormat,
    /// Which attack `svg` and `mermaid` draw, where there are several
    #[arg(long, value_name = "N", default_value = "1")]
    pub nth: NonZero<usize>,
    /// Exit with status 1 where there is a warning
    #[arg(long)]
    pub deny_warnings: bool,
    /// Print only one line for each file
    #[arg(long, short, conflicts_with = "format")]
    pub quiet: bool,
}

#[derive(Args)]
pub struct TestArgs {
    /// Files, directories of `.cry` files, or `-` for standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub search: SearchArgs,
    /// Fail a file that has a warning
    #[arg(long)]
    pub deny_warnings: bool,
    /// Print only the failures and the total
    #[arg(long, short)]
    pub quiet: bool,
}

#[derive(Args)]
pub struct RunArgs {
    /// A file, or `-` for standard input
    pub file: PathBuf,
    /// The diagram format
    #[arg(long, default_value = "text")]
    pub format: DiagramFormat,
    /// Exit with status 1 where there is a warning
    #[arg(long)]
    pub deny_warnings: bool,
    // It changes no honest run, but scripts pass the same options to every command.
    #[arg(long, hide = true, value_parser = build_attacker_parser())]
    pub attacker: Option<Attacker>,
}

#[derive(Args)]
pub struct WhyArgs {
    /// A file and a line of it that states a goal
    #[arg(value_name = "FILE:LINE", allow_hyphen_values = true, value_parser = parse_location)]
    pub location: (PathBuf, u32),
    #[command(flatten)]
    pub search: SearchArgs,
    /// Run only the prover: no attack search and no reachability check
    #[arg(long, conflicts_with = "runs")]
    pub no_search: bool,
}

#[derive(Args)]
pub struct ExportArgs {
    /// A file, or `-` for standard input
    pub file: PathBuf,
    /// The verifier that will read the model
    #[arg(long, value_name = "VERIFIER")]
    pub to: Verifier,
    /// Override the file's `attacker` declaration
    #[arg(long, value_name = "KIND", value_parser = build_attacker_parser())]
    pub attacker: Option<Attacker>,
}

#[derive(Args)]
pub struct FmtArgs {
    /// Files, directories of `.cry` files, or `-` for standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Write nothing, and list the files that would change
    #[arg(long)]
    pub check: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
    Sarif,
    Svg,
    Mermaid,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum DiagramFormat {
    Text,
    Json,
    Svg,
    Mermaid,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Verifier {
    /// A process in the typed language of ProVerif 2.05
    Proverif,
    /// A theory for Tamarin 1.8, which also covers cells, arithmetic and `xor`
    Tamarin,
}

fn build_attacker_parser() -> impl TypedValueParser<Value = Attacker> {
    PossibleValuesParser::new(Attacker::ALL.map(Attacker::name)).try_map(|name| Attacker::named(&name).ok_or("unknown"))
}

/// A column may follow, so that the location in a diagnostic can be pasted.
fn parse_location(text: &str) -> Result<(PathBuf, u32), &'static str> {
    fn split_number(text: &str) -> Option<(&str, u32)> {
        text.rsplit_once(':').and_then(|(file, number)| Some((file, number.parse().ok()?)))
    }
    let (file, line) = split_number(text).ok_or("expected FILE:LINE, as in `intro.cry:17`")?;
    let (file, line) = split_number(file).unwrap_or((file, line));
    Ok((file.into(), line))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_definition_of_every_subcommand_is_consistent() {
        Cli::command().debug_assert();
    }

    #[test]
    fn a_location_has_a_line_and_an_optional_column() {
        for (text, file) in
            [("a.cry:17", "a.cry"), ("a.cry:17:3", "a.cry"), ("c:/a:b.cry:17", "c:/a:b.cry"), ("-:17", "-")]
        {
            assert_eq!(parse_location(text), Ok((file.into(), 17)));
        }
        assert!(["a.cry", "a.cry:", "a.cry:-1"].iter().all(|text| parse_location(text).is_err()));
    }
}
