//! `cryptyc example`: the library of protocols, bundled by `build.rs`.

use cryptyc_core::wording::truncate_text;

use crate::Status;
use crate::help::{build_unknown_name_error, format_table};
use crate::terminal::Terminal;

struct Example {
    /// Under `protocols/`, without `.cry`.
    path: &'static str,
    text: &'static str,
}

static EXAMPLES: &[Example] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));

pub fn print_example(name: Option<&str>, terminal: &Terminal) -> anyhow::Result<Status> {
    let text = match name.map(|name| name.trim_end_matches(".cry")) {
        Some(name) => {
            let example = find_by_path(name).or_else(|| EXAMPLES.iter().find(|example| example.name() == name));
            let example =
                example.ok_or_else(|| build_unknown_name_error("example", name, EXAMPLES.iter().map(Example::name)))?;
            example.inline_imports(&mut vec![example.path])
        }
        None => format_listing(terminal),
    };
    terminal.print(&text).map(|()| Status::Success)
}

/// Lists the examples by directory, each with its verdict and the start of its opening comment.
fn format_listing(terminal: &Terminal) -> String {
    let mut examples: Vec<_> =
        EXAMPLES.iter().filter_map(|example| Some((example, example.parse_summary()?))).collect();
    examples.sort_by_key(|(example, _)| example.directory());
    let sections = examples.chunk_by(|(left, _), (right, _)| left.directory() == right.directory()).map(|group| {
        let rows =
            format_table(&group.iter().map(|(example, summary)| (example.name(), summary.clone())).collect::<Vec<_>>());
        let rows = rows
            .lines()
            .map(|row| format!("  {}\n", truncate_text(row, terminal.style.width.saturating_sub(2).max(60))));
        format!("protocols/{}\n{}", group[0].0.directory(), rows.collect::<String>())
    });
    sections.collect::<Vec<_>>().join("\n")
}

fn find_by_path(path: &str) -> Option<&'static Example> {
    EXAMPLES.iter().find(|example| example.path == path)
}

impl Example {
    fn name(&self) -> &'static str {
        self.path.rsplit_once('/').map_or(self.path, |(_, name)| name)
    }

    fn directory(&self) -> &'static str {
        &self.path[..self.path.len() - self.name().len()]
    }

    /// Returns `None` for a library, which has no `// expect:` comment.
    fn parse_summary(&self) -> Option<String> {
        let mut comments = self.text.lines().filter_map(|line| line.strip_prefix("// "));
        let verdict = comments.find_map(|comment| comment.strip_prefix("expect: "))?;
        let description = comments.find(|comment| !comment.starts_with(char::is_lowercase)).unwrap_or_default();
        Some(format!("{verdict:7}  {description}"))
    }

    /// Returns the text with each import inlined once. `included` lists the paths that are already inlined.
    fn inline_imports(&self, included: &mut Vec<&'static str>) -> String {
        let (directory, is_import) = (self.directory(), included[0] != self.path);
        let mut text = String::new();
        for line in self.text.split_inclusive('\n').filter(|line| !(is_import && line.starts_with("// expect:"))) {
            let name = line.strip_prefix("import ").and_then(|rest| rest.split_once(';')).map(|(name, _)| name);
            match name.and_then(|name| find_by_path(&format!("{directory}{name}"))) {
                Some(imported) if included.contains(&imported.path) => {}
                Some(imported) => {
                    included.push(imported.path);
                    let (name, body) = (imported.name(), imported.inline_imports(included));
                    text += &format!("// From {name}.cry.\n{body}// End of {name}.cry.\n");
                }
                None => text += line,
            }
        }
        text
    }
}
