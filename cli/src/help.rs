//! The commands that describe the product: `explain`, `completions` and `man`.

use std::path::Path;

use anyhow::{Context, anyhow, bail};
use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;
use cryptyc_core::Code;

use crate::Status;
use crate::args::Cli;
use crate::terminal::Terminal;

const SYNOPSIS: &str = ".SH SYNOPSIS\n.B cryptyc\n.I COMMAND\n[OPTIONS]\n.br\n.B cryptyc\n[OPTIONS]\n.IR PATH ...\n\
    .PP\nThe default command is \\fBcheck\\fR.\n";

pub fn explain_code(name: Option<&str>, terminal: &Terminal) -> anyhow::Result<Status> {
    let text = match name {
        Some(name) => {
            let code = Code::ALL.iter().find(|code| code.name() == name);
            code.ok_or_else(|| build_unknown_name_error("explain", name, Code::ALL.iter().map(|code| code.name())))?
                .page()
                .into()
        }
        None => {
            let mut rows: Vec<_> = Code::ALL.iter().map(|code| (code.name(), code.title().to_owned())).collect();
            rows.sort_unstable();
            format_table(&rows)
        }
    };
    terminal.print(&text).map(|()| Status::Success)
}

pub fn print_completions(shell: Shell, terminal: &Terminal) -> anyhow::Result<Status> {
    let mut script = vec![];
    clap_complete::generate(shell, &mut Cli::command(), "cryptyc", &mut script);
    terminal.print(&String::from_utf8(script)?).map(|()| Status::Success)
}

/// Prints one page with a section for each subcommand, instead of references to pages that are not installed.
pub fn print_man_page(terminal: &Terminal) -> anyhow::Result<Status> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let (man, mut page) = (Man::new(cli.clone()), vec![]);
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    let mut page = String::from_utf8(page)? + SYNOPSIS;
    for command in cli.get_subcommands() {
        let (man, mut section) = (Man::new(command.clone()), vec![]);
        man.render_description_section(&mut section)?;
        man.render_synopsis_section(&mut section)?;
        man.render_options_section(&mut section)?;
        page += &format!(".SH \"CRYPTYC {}\"\n", command.get_name().to_uppercase());
        page += &String::from_utf8(section)?.replace(".SH DESCRIPTION\n", "").replace(".SH ", ".SS ");
    }
    let examples = cli.get_after_help().context("the help has examples")?.to_string();
    page += &format!(".SH EXAMPLES\n.nf\n{}\n.fi\n", examples.trim_start_matches("Examples:\n").replace('-', "\\-"));
    terminal.print(&page).map(|()| Status::Success)
}

/// Formats rows of a name and a description as two aligned columns.
pub fn format_table(rows: &[(&str, String)]) -> String {
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    rows.iter().map(|(name, description)| format!("{name:width$}  {description}\n")).collect()
}

/// Returns the error for a name that is not among those that `cryptyc COMMAND` lists.
pub fn build_unknown_name_error<'a>(command: &str, name: &str, known: impl Iterator<Item = &'a str>) -> anyhow::Error {
    let suggestion = find_closest_name(name, known).map(|closest| format!(" (did you mean `{closest}`?)"));
    anyhow!("there is no `{name}`{}; `cryptyc {command}` lists the valid names", suggestion.unwrap_or_default())
}

/// An unknown first argument is parsed as a path. This rejects one that is probably a typo, as in `cryptyc chek a.cry`.
pub fn reject_misspelled_command(path: &Path) -> anyhow::Result<()> {
    let is_word = |word: &&str| word.len() > 2 && word.chars().all(char::is_alphabetic);
    if let Some(word) = path.to_str().filter(is_word).filter(|_| !path.exists())
        && let Some(command) = find_closest_name(word, Cli::command().get_subcommands().map(clap::Command::get_name))
    {
        bail!("there is no command or file `{word}` (did you mean `cryptyc {command}`?)");
    }
    Ok(())
}

fn find_closest_name<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let similarity = |other: &&str| strsim::jaro_winkler(name, other) + f64::from(u8::from(other.contains(name)));
    known
        .max_by(|left, right| similarity(left).total_cmp(&similarity(right)))
        .filter(|closest| similarity(closest) > 0.8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suggestion_is_a_similar_name_or_one_that_contains_the_input() {
        let suggest = |name| find_closest_name(name, ["check", "attack-found", "needham-schroeder-lowe"].into_iter());
        assert_eq!(["chek", "lowe", "xyz"].map(suggest), [Some("check"), Some("needham-schroeder-lowe"), None]);
    }
}
