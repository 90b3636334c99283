//! Writes the tokens, with the comments and the chosen whitespace between them.

use super::encoding::detect_line_ending;
use super::trivia::{Trivia, count_line_breaks};
use crate::source::{Source, Span};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Where the trivia before a group may keep a blank line. One is always allowed between two of its comments.
#[derive(Clone, Copy)]
pub(super) struct BlankLinePolicy {
    /// Before its first comment or token.
    pub allows_at_start: bool,
    /// Before the token that follows it.
    pub allows_at_end: bool,
    /// Whether a blank line is inserted if the input has none.
    pub is_required: bool,
}

pub(super) struct Writer<'a> {
    source: &'a Source,
    trivia: &'a Trivia<'a>,
    output: String,
    /// The most frequent in the original. Those inside comments are not rewritten, so they count only if no other exists.
    line_ending: &'static str,
    is_at_start: bool,
}

impl<'a> Writer<'a> {
    pub fn new(source: &'a Source, trivia: &'a Trivia<'a>) -> Self {
        let spaces = (0..=trivia.last_index()).flat_map(|index| trivia.iter_whitespace(index));
        let line_ending = detect_line_ending(spaces).or_else(|| detect_line_ending([&*source.text]));
        let mut output = String::with_capacity(source.text.len() + 64);
        output.extend(source.text.starts_with(BYTE_ORDER_MARK).then_some(BYTE_ORDER_MARK));
        Self { source, trivia, output, line_ending: line_ending.unwrap_or("\n"), is_at_start: true }
    }

    pub fn write_token(&mut self, index: usize) {
        self.output.push_str(self.trivia.get_token_text(index));
        self.is_at_start = false;
    }

    /// Writes the trivia before a group. `line_indent` is the group's indentation, if it starts a line.
    pub fn write_group_trivia(
        &mut self,
        index: usize,
        line_indent: Option<usize>,
        comment_indent: usize,
        policy: BlankLinePolicy,
        omits_space: bool,
    ) {
        self.write_trivia(index, line_indent, comment_indent, Some(policy), omits_space);
    }

    pub fn write_inner_trivia(&mut self, index: usize, line_indent: Option<usize>, omits_space: bool) {
        self.write_trivia(index, line_indent, line_indent.unwrap_or_default(), None, omits_space);
    }

    pub fn finish(mut self) -> String {
        let policy = BlankLinePolicy { allows_at_start: true, allows_at_end: false, is_required: false };
        self.write_comments(self.trivia.last_index(), 0, &mut Some(policy));
        self.write_line_break(false, 0);
        self.output
    }

    fn write_trivia(
        &mut self,
        index: usize,
        line_indent: Option<usize>,
        comment_indent: usize,
        mut policy: Option<BlankLinePolicy>,
        omits_space: bool,
    ) {
        let whitespace = self.trivia.get_final_whitespace(index);
        if let Some(policy) = policy.as_mut().filter(|policy| policy.is_required) {
            policy.is_required = self.trivia.iter_whitespace(index).all(|whitespace| count_line_breaks(whitespace) < 2);
        }
        let comment_starts_line = self.write_comments(index, comment_indent, &mut policy);
        let kind = self.trivia.get_token_kind(index);
        match line_indent {
            Some(_) if comment_starts_line && count_line_breaks(whitespace) == 0 => self.output.push(' '),
            Some(line_indent) => {
                let is_blank = policy.is_some_and(|policy| policy.allows_at_end && policy.is_blank_line_at(whitespace));
                self.write_line_break(is_blank, line_indent);
            }
            None if omits_space
                && (self.trivia.is_unconstrained(index) || !(kind.is_identifier() || kind.is_opening_bracket())) => {}
            None => self.output.push(' '),
        }
    }

    /// Writes the comments at `index`, and returns whether any of them starts a line.
    fn write_comments(&mut self, index: usize, comment_indent: usize, policy: &mut Option<BlankLinePolicy>) -> bool {
        let mut comment_starts_line = false;
        for (whitespace, comment) in self.trivia.iter_comments(index) {
            let text = self.trivia.get_text(comment).trim_end_matches([' ', '\t']);
            if self.is_at_start || count_line_breaks(whitespace) > 0 {
                self.write_line_break(policy.is_some_and(|policy| policy.is_blank_line_at(whitespace)), comment_indent);
                *policy = policy.map(|policy| BlankLinePolicy { allows_at_start: true, is_required: false, ..policy });
                comment_starts_line = true;
            } else {
                let padding = if text.starts_with("//") && whitespace.len() > 1 {
                    self.compute_comment_padding(comment)
                } else {
                    1
                };
                self.output.extend(std::iter::repeat_n(' ', padding.max(1)));
            }
            self.output.push_str(text);
            self.is_at_start = false;
        }
        comment_starts_line
    }

    /// Returns the padding that keeps an aligned trailing comment in its column, or 0 if the code is too long.
    fn compute_comment_padding(&self, comment: Span) -> usize {
        let column = self.output.chars().rev().take_while(|character| !matches!(character, '\n' | '\r')).count();
        (self.source.column(comment.start) as usize - 1).saturating_sub(column)
    }

    fn write_line_break(&mut self, is_blank: bool, indent: usize) {
        if !self.is_at_start {
            self.output.extend(std::iter::repeat_n(self.line_ending, 1 + usize::from(is_blank)));
            self.output.extend(std::iter::repeat_n(' ', indent));
        }
    }
}

impl BlankLinePolicy {
    /// Whether `whitespace` becomes a blank line.
    fn is_blank_line_at(self, whitespace: &str) -> bool {
        self.is_required || (self.allows_at_start && count_line_breaks(whitespace) > 1)
    }
}
