//! Generates a `.cry` file from a pattern, with one goal for each property of each payload.

use std::path::Path;
use std::{fs, io};

use cryptyc_core::Verdict;

use super::pattern::{Pattern, Side};
use super::property::Property;
use super::role::{Line, build_role};

/// The file that every model imports.
pub const KEY_SCHEDULE: &str = include_str!("../../../protocols/showcase/noise.cry");

#[derive(Clone, Debug)]
pub struct Model {
    pub pattern: Pattern,
    pub text: String,
    pub queries: Vec<Query>,
}

/// One goal of a model.
#[derive(Clone, Copy, Debug)]
pub struct Query {
    /// An index into `Pattern::messages`.
    pub message: usize,
    pub property: Property,
    pub line: u32,
    /// The verdict that the specification states, if any.
    pub expected: Option<Verdict>,
}

impl Model {
    pub fn new(pattern: Pattern) -> Self {
        let is_specified = pattern.messages.iter().all(|message| message.levels.is_some());
        let mut lines = format_declarations(&pattern);
        let mut queries = vec![];
        for Line { mut text, query } in
            [Side::Initiator, Side::Responder].into_iter().flat_map(|side| build_role(&pattern, side))
        {
            if let Some((message, property)) = query {
                let expected = pattern.messages[message].levels.map(|levels| levels.get_verdict(property));
                text.extend(expected.map(|verdict| format!(" // expect: {verdict}")));
                // The file's `// expect:` line is inserted above, which shifts this line by one.
                let line = lines.len() as u32 + 1 + u32::from(is_specified);
                queries.push(Query { message, property, line, expected });
            }
            lines.push(text);
        }
        if is_specified {
            let is_attacked = queries.iter().any(|query| query.expected == Some(Verdict::Attack));
            lines.insert(0, format!("// expect: {}", if is_attacked { Verdict::Attack } else { Verdict::Proved }));
        }
        Self { pattern, text: lines.join("\n") + "\n", queries }
    }

    pub fn file_name(&self) -> String {
        format!("{}.cry", self.pattern.name)
    }
}

/// Writes each model, and the file that they import.
pub fn write_models(models: &[Model], directory: &Path) -> io::Result<()> {
    fs::create_dir_all(directory)?;
    fs::write(directory.join("noise.cry"), KEY_SCHEDULE)?;
    models.iter().try_for_each(|model| fs::write(directory.join(model.file_name()), &model.text))
}

fn format_declarations(pattern: &Pattern) -> Vec<String> {
    let mut lines = vec![format!("// The Noise pattern {}.", pattern.name)];
    let pre_message_keys =
        pattern.pre_message_keys.iter().map(|&side| if side == Side::Initiator { "-> s" } else { "<- s" });
    let pre_message_keys =
        pre_message_keys.chain((!pattern.pre_message_keys.is_empty()).then_some("...")).map(str::to_owned);
    lines.extend(
        pre_message_keys.chain(pattern.messages.iter().map(ToString::to_string)).map(|line| format!("//   {line}")),
    );
    let shared = [
        "",
        "import noise;",
        "attacker thief;",
        "",
        "public protocolName : Public;",
        "public prologue : Public;",
        "fun staticKey (h : Host) : PrivateKey(h);",
    ];
    lines.extend(shared.map(str::to_owned));
    lines.extend(pattern.has_psk().then(|| "fun psk (a : Host, b : Host) : SharedKey(a, b);".to_owned()));
    lines
}
