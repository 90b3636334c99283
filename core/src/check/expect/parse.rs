//! Parses one expectation comment. A near miss is an error, because an ignored expectation is a test that cannot fail.

use std::fmt;

use crate::diagnostic::listed;
use crate::report::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expectation {
    /// `// expect: VERDICT`
    Verdict(Verdict),
    /// `// runs: N`
    MaxRuns(usize),
    /// `// reached: BOOLEAN`
    Reached(bool),
    /// `// here`
    FirstError,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParseError {
    UnknownVerdict(String),
    InvalidRunCount,
    InvalidBoolean,
    /// The comment resembles an expectation. `correction` is its valid form.
    NearMiss {
        correction: String,
    },
}

/// The keys that take a value, each with its inflections. Other spellings are matched by edit distance.
const KEYS: [(&str, &[&str]); 3] = [
    ("expect", &["expected", "expecting", "expectation"]),
    ("runs", &[]),
    ("reached", &["reach", "reaches", "reachable"]),
];

/// Returns `None` if `comment`, which includes its delimiters, is ordinary prose.
pub fn parse_comment(comment: &str) -> Option<Result<Expectation, ParseError>> {
    let line_text = comment.strip_prefix("//").map(str::trim);
    if line_text == Some("here") {
        return Some(Ok(Expectation::FirstError));
    }
    let exact = line_text.and_then(|text| text.split_once(':'));
    exact
        .and_then(|(key, rest)| parse_value(key, split_word(rest).0))
        .or_else(|| find_correction(comment).map(|correction| Err(ParseError::NearMiss { correction })))
}

fn parse_value(key: &str, value: &str) -> Option<Result<Expectation, ParseError>> {
    Some(match key {
        "expect" => {
            let verdict = Verdict::ALL.into_iter().find(|verdict| verdict.name() == value);
            verdict.map(Expectation::Verdict).ok_or_else(|| ParseError::UnknownVerdict(value.into()))
        }
        "runs" => value.parse().map(Expectation::MaxRuns).or(Err(ParseError::InvalidRunCount)),
        "reached" => value.parse().map(Expectation::Reached).or(Err(ParseError::InvalidBoolean)),
        _ => return None,
    })
}

/// Returns the expectation that `comment` was probably meant to be.
fn find_correction(comment: &str) -> Option<String> {
    let text = match comment.strip_prefix("/*") {
        Some(text) => text.trim_end_matches("*/").trim_start_matches(['*', '!']),
        None => comment.trim_start_matches(['/', '!']),
    };
    let (written_key, rest) = split_word(text);
    if written_key.eq_ignore_ascii_case("here") && rest.trim().trim_end_matches([':', '!']).is_empty() {
        return Some("// here".into());
    }
    let after_separator = rest.trim_start().strip_prefix([':', '=', '\u{ff1a}']);
    let (value, remainder) = split_word(after_separator.unwrap_or(rest));
    let is_key = |&(key, inflections): &(&str, &[&str])| {
        inflections.iter().chain([&key]).any(|spelling| is_within_one_edit(written_key, spelling))
    };
    let (key, _) = KEYS.into_iter().find(is_key)?;
    // With no separator, `// Run 2` and `// Expect attacks on the key` are prose.
    let ends_clause = !remainder.trim_start().starts_with(char::is_alphanumeric);
    if after_separator.is_none() && !(ends_clause && key != "runs") && written_key != key {
        return None;
    }
    let value = match key {
        "expect" => {
            Verdict::ALL.map(Verdict::name).into_iter().find(|name| is_within_one_edit(value, name)).map(Into::into)
        }
        "runs" if after_separator.is_none() && !ends_clause => None,
        _ => Some(value.to_lowercase()).filter(|value| matches!(parse_value(key, value), Some(Ok(_)))),
    };
    value.map(|value| format!("// {key}: {value}"))
}

/// Skips leading whitespace, and splits `text` after its first alphanumeric word.
fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|character: char| !character.is_alphanumeric()).unwrap_or(text.len()))
}

fn is_within_one_edit(written: &str, expected: &str) -> bool {
    written.len().abs_diff(expected.len()) <= 1 && strsim::osa_distance(&written.to_lowercase(), expected) <= 1
}

impl fmt::Display for ParseError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::UnknownVerdict(word) => {
                let verdicts = Verdict::ALL.map(|verdict| format!("`{verdict}`"));
                write!(formatter, "`{word}` is not {}", listed(&verdicts, "or"))
            }
            Self::InvalidRunCount => write!(formatter, "`// runs:` takes a number"),
            Self::InvalidBoolean => write!(formatter, "`// reached:` takes `true` or `false`"),
            Self::NearMiss { correction } => {
                write!(formatter, "this comment is not a valid expectation: write `{correction}`, or reword it")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_expectation_parses_and_may_be_followed_by_prose() {
        for (comment, expected) in [
            ("// expect: attack, by design", Expectation::Verdict(Verdict::Attack)),
            ("//expect:vacuous", Expectation::Verdict(Verdict::Vacuous)),
            ("// runs: 12 (a ring)", Expectation::MaxRuns(12)),
            ("// reached: false", Expectation::Reached(false)),
            ("//   here ", Expectation::FirstError),
        ] {
            assert_eq!(parse_comment(comment), Some(Ok(expected)), "{comment}");
        }
    }

    #[test]
    fn a_near_miss_is_an_error_with_its_correction() {
        let near_misses: [(&str, &[&str]); 4] = [
            (
                "// expect: proved",
                &[
                    "// expected: proved",
                    "// Expect: proved",
                    "// EXPECT: PROVED",
                    "/* expect: proved */",
                    "/** expect: proved*/",
                    "/*\n  expect: proved\n*/",
                    "/// expect: proved",
                    "// expect proved",
                    "// expect proved since the key is fresh",
                    "// Expected proved.",
                    "// expect : proved",
                    "// expect = proved",
                    "// expcet: proved",
                    "// expects: prooved",
                ],
            ),
            ("// runs: 2", &["// Runs: 2", "// run: 2", "// runs 2", "// runs=2", "/* runs: 2 */"]),
            ("// reached: false", &["// reachable: false", "// Reached: False", "// reached false"]),
            ("// here", &["// HERE", "/* here */", "// here:"]),
        ];
        for (correction, comments) in near_misses {
            for comment in comments {
                let expected = ParseError::NearMiss { correction: correction.into() };
                assert_eq!(parse_comment(comment), Some(Err(expected)), "{comment}");
            }
        }
    }

    #[test]
    fn prose_is_not_an_expectation() {
        for comment in [
            "//",
            "/**/",
            "// Here Bob answers.",
            "// Run 2",
            "// Run 1: Alice starts.",
            "// runs 2 and 3 interleave",
            "// Expect attacks on the key.",
            "// Expected: a message from Bob.",
            "// We expect: proved.",
            "// reached only by a replay",
            "/* // expect: proved */",
        ] {
            assert_eq!(parse_comment(comment), None, "{comment}");
        }
    }
}
