//! Line breaking by Wadler's pretty-printing algorithm, from the `pretty` crate. Each bracketed list is a nested group.
//! The rendered text is discarded: only the positions and indentation of its line breaks are kept.

use std::convert::Infallible;

use pretty::{Arena, DocAllocator, DocBuilder, Render, RenderAnnotated};
use unicode_width::UnicodeWidthStr;

use super::INDENT;
use super::separators::Separator;
use super::trivia::Trivia;
use crate::syntax::TokenKind;

const MAX_LINE_WIDTH: usize = 120;

/// The items of a list are aligned with the first, unless that starts beyond this column.
const MAX_ALIGNMENT_COLUMN: usize = 72;

/// Each token is annotated with its index.
type Doc<'a> = DocBuilder<'a, Arena<'a, usize>, usize>;

/// Returns the index and the indentation of each token that starts a line, other than the one at `start`.
pub(super) fn compute_line_breaks(
    trivia: &Trivia,
    start: usize,
    separators: &[Separator],
    indent: usize,
    hanging_indent: usize,
) -> Vec<(usize, usize)> {
    let last = start + separators.len() - 1;
    let padding = |index: usize| if index == last { 0 } else { trivia.measure_trailing_comments(index) };
    let tokens = || (start..).zip(separators.iter().copied());
    let width = |(index, separator)| {
        usize::from(separator != Separator::Empty) + trivia.get_token_text(index).width() + padding(index)
    };
    if !separators.contains(&Separator::Newline) && indent + tokens().map(width).sum::<usize>() <= MAX_LINE_WIDTH {
        return vec![];
    }

    let arena = &Arena::new();
    let (mut list, mut enclosing_lists) = (ListBuilder::new(arena), vec![]);
    for (index, separator) in tokens() {
        let token = arena.text(trivia.get_token_text(index)).annotate(index).append(" ".repeat(padding(index)));
        list = list.append_separator(separator).append_doc(token);
        match trivia.get_token_kind(index) {
            kind if kind.is_opening_bracket() && index < last => {
                let margin = usize::from(!matches!(kind, TokenKind::OpenParen | TokenKind::OpenAngle));
                enclosing_lists.push((std::mem::replace(&mut list, ListBuilder::new(arena)), margin));
            }
            kind if kind.is_closing_bracket() => {
                if let Some((enclosing, margin)) = enclosing_lists.pop() {
                    list = enclosing.append_doc(align_to_column(list.finish(), margin));
                }
            }
            _ => {}
        }
    }
    let doc = arena.text(" ".repeat(indent)).append(list.finish().nest((indent + hanging_indent) as isize));
    let mut recorder = BreakRecorder::default();
    let Ok(()) = doc.render_raw(MAX_LINE_WIDTH, &mut recorder);
    recorder.breaks
}

/// Builds the document for a bracketed list or a whole group: items with an optional break before each.
struct ListBuilder<'a> {
    completed: Doc<'a>,
    separator: Separator,
    item: Doc<'a>,
}

impl<'a> ListBuilder<'a> {
    fn new(arena: &'a Arena<'a, usize>) -> Self {
        Self { completed: arena.nil(), separator: Separator::Empty, item: arena.nil() }
    }

    fn append_doc(self, doc: Doc<'a>) -> Self {
        Self { item: self.item.append(doc), ..self }
    }

    fn append_separator(self, separator: Separator) -> Self {
        let arena = self.completed.0;
        match separator {
            Separator::Empty => self,
            Separator::Space => self.append_doc(arena.space()),
            _ => Self { completed: self.flush_item(), separator, item: arena.nil() },
        }
    }

    fn flush_item(self) -> Doc<'a> {
        let arena = self.completed.0;
        self.completed.append(match self.separator {
            Separator::Empty | Separator::Space => self.item,
            Separator::Fill => arena.line().append(self.item).group(),
            Separator::Consistent => arena.line().append(self.item),
            Separator::Newline => arena.hardline().append(self.item),
        })
    }

    fn finish(self) -> Doc<'a> {
        self.flush_item().group()
    }
}

/// Aligns continuation lines with the current column. `margin` is the space between the bracket and the first item.
fn align_to_column(doc: Doc, margin: usize) -> Doc {
    let (arena, doc) = (doc.0, doc.into_doc());
    arena.column(move |column| {
        let nested = move |nesting: usize| {
            // The indentation is bounded at any depth of brackets, so the output is linear in the input.
            let hanging_indent = if nesting <= MAX_ALIGNMENT_COLUMN { nesting + INDENT } else { nesting };
            let indent = if column <= MAX_ALIGNMENT_COLUMN { column + margin } else { hanging_indent };
            DocBuilder(arena, doc.into()).nest(indent as isize - nesting as isize).into_doc()
        };
        arena.nesting(nested).into_doc()
    })
}

/// A `pretty` renderer that records only the line breaks.
#[derive(Default)]
struct BreakRecorder {
    /// The number of spaces since the last line break, until a token follows it.
    indent: Option<usize>,
    breaks: Vec<(usize, usize)>,
}

impl Render for BreakRecorder {
    type Error = Infallible;

    fn write_str(&mut self, text: &str) -> Result<usize, Infallible> {
        self.indent = if text == "\n" { Some(0) } else { self.indent.map(|indent| indent + text.len()) };
        Ok(text.len())
    }

    fn fail_doc(&self) -> Infallible {
        unreachable!("no document here can fail")
    }
}

impl RenderAnnotated<'_, usize> for BreakRecorder {
    fn push_annotation(&mut self, &token: &usize) -> Result<(), Infallible> {
        self.breaks.extend(self.indent.take().map(|indent| (token, indent)));
        Ok(())
    }

    fn pop_annotation(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
