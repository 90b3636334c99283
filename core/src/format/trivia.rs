//! The trivia (whitespace and comments) between the tokens of the input, and the line breaks that it forces or forbids.

use unicode_width::UnicodeWidthStr;

use crate::source::Span;
use crate::syntax::{ParsedFile, TokenKind, is_line_break};

/// The keys of the trailing comments that `cryptyc test` reads.
const EXPECTATION_KEYS: [&str; 3] = ["expect:", "runs:", "reached:"];

/// The trivia at `index` is the text between the token at `index` and the token before it.
pub(super) struct Trivia<'a> {
    text: &'a str,
    parsed: &'a ParsedFile,
    /// The number of comments before the trivia at each index, and then the total.
    comment_counts: Vec<u32>,
    rules: Vec<BreakRule>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum BreakRule {
    Allowed,
    Forced,
    Forbidden,
}

impl<'a> Trivia<'a> {
    pub fn new(text: &'a str, parsed: &'a ParsedFile) -> Self {
        let (tokens, mut count) = (&parsed.tokens, 0);
        let counts = tokens[..tokens.len() - 1].iter().map(|token| {
            count += parsed.comments[count..].iter().take_while(|comment| comment.start < token.span.start).count();
            count as u32
        });
        let comment_counts = [0].into_iter().chain(counts).chain([parsed.comments.len() as u32]).collect();
        let mut trivia = Self { text, parsed, comment_counts, rules: vec![BreakRule::Allowed; tokens.len()] };
        for index in 1..tokens.len() {
            trivia.apply_comment_rules(index);
        }
        trivia
    }

    fn apply_comment_rules(&mut self, index: usize) {
        for (whitespace, comment) in self.iter_comments(index) {
            let (is_trailing, text) = (count_line_breaks(whitespace) == 0, self.get_text(comment));
            if is_trailing && !text.starts_with("//") {
                continue;
            }
            self.rules[index] = BreakRule::Forced;
            let text = text[2..].trim();
            // An expectation applies to every goal on its line, so that line is neither split nor joined to another.
            if is_trailing && (text == "here" || EXPECTATION_KEYS.iter().any(|key| text.starts_with(key))) {
                let first = (0..index).rfind(|&token| self.parsed.tokens[token].starts_line).unwrap_or(0);
                self.rules[first] = BreakRule::Forced;
                self.rules[first + 1..index].fill(BreakRule::Forbidden);
            }
            return;
        }
    }

    /// The index of the trivia that extends to the end of the text.
    pub fn last_index(&self) -> usize {
        self.rules.len() - 1
    }

    pub fn has_forced_break(&self, index: usize) -> bool {
        self.rules[index] == BreakRule::Forced
    }

    pub fn forbids_break(&self, index: usize) -> bool {
        self.rules[index] == BreakRule::Forbidden
    }

    /// Whether there is neither a comment nor a forced break at `index`.
    pub fn is_unconstrained(&self, index: usize) -> bool {
        !self.has_forced_break(index) && self.get_comment_spans(index).is_empty()
    }

    /// Iterates over the comments at `index`, each with the whitespace that precedes it.
    pub fn iter_comments(&self, index: usize) -> impl Iterator<Item = (&'a str, Span)> + use<'a> {
        let (text, mut previous_end) = (self.text, self.get_start_offset(index));
        self.get_comment_spans(index).iter().map(move |&comment| {
            (&text[std::mem::replace(&mut previous_end, comment.end) as usize..comment.start as usize], comment)
        })
    }

    /// The whitespace after the last comment at `index`.
    pub fn get_final_whitespace(&self, index: usize) -> &'a str {
        let start =
            self.get_comment_spans(index).last().map_or(self.get_start_offset(index), |comment| comment.end) as usize;
        if index == self.last_index() {
            &self.text[start..]
        } else {
            &self.text[start..self.parsed.tokens[index].span.start as usize]
        }
    }

    /// Iterates over the runs of whitespace at `index`.
    pub fn iter_whitespace(&self, index: usize) -> impl Iterator<Item = &'a str> + use<'a> {
        self.iter_comments(index).map(|(whitespace, _)| whitespace).chain([self.get_final_whitespace(index)])
    }

    pub fn get_token_kind(&self, index: usize) -> TokenKind {
        self.parsed.tokens[index].kind
    }

    pub fn get_token_text(&self, index: usize) -> &'a str {
        self.get_text(self.parsed.tokens[index].span)
    }

    /// The width of the comments after the token at `index`, if the line continues after them.
    pub fn measure_trailing_comments(&self, index: usize) -> usize {
        let comments = if self.has_forced_break(index + 1) { &[] } else { self.get_comment_spans(index + 1) };
        comments.iter().map(|&comment| 1 + self.get_text(comment).width()).sum()
    }

    pub fn get_text(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    fn get_comment_spans(&self, index: usize) -> &'a [Span] {
        &self.parsed.comments[self.comment_counts[index] as usize..self.comment_counts[index + 1] as usize]
    }

    fn get_start_offset(&self, index: usize) -> u32 {
        index.checked_sub(1).map_or(0, |before| self.parsed.tokens[before].span.end)
    }
}

pub(super) fn count_line_breaks(whitespace: &str) -> usize {
    whitespace.matches(is_line_break).count() - whitespace.matches("\r\n").count()
}
