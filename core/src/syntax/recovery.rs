//! Parse failures and panic-mode error recovery, with the primitive parsers that inspect single tokens.
//!
//! After a failure the parser skips to a synchronization point: the next statement, the end of the block or the next
//! declaration. A missing `;` or `}` is instead treated as present, so the tree stays complete.

use chumsky::DefaultExpected;
use chumsky::input::InputRef;
use chumsky::inspector::RollbackState;
use chumsky::label::LabelError;
use chumsky::prelude::*;
use chumsky::util::MaybeRef;

use super::{Apply, Expr, ExprKind, Name, Token, TokenKind};
use crate::limits;

/// How many tokens of a line are searched for the `{` that ends it.
const MAX_HEADER_TOKENS: usize = 50;

/// The parser state is the nesting depth.
pub(super) type Extra = extra::Full<ParseFailure, RollbackState<usize>, ()>;
type Stream<'t, 'p> = InputRef<'t, 'p, &'t [Token], Extra>;

/// A parser of tokens.
pub(super) trait TokenParser<'t, O>: Parser<'t, &'t [Token], O, Extra> + Clone + 't {}
impl<'t, O, P: Parser<'t, &'t [Token], O, Extra> + Clone + 't> TokenParser<'t, O> for P {}

/// The set of alternatives that were expected at a token. Every failed alternative creates one, so it does not
/// allocate.
#[derive(Clone, Copy, Debug)]
pub(super) struct ParseFailure {
    pub token_index: usize,
    /// A bit set over `TokenKind` and `Expected`.
    expected: u128,
}

/// An expectation that is not a single token kind.
#[derive(Clone, Copy)]
pub(super) enum Expected {
    Term = 120,
    Type,
    LabelName,
    LessNesting,
}

const _: () = assert!((TokenKind::Socket as u8) < Expected::Term as u8);

impl ParseFailure {
    fn expecting(token_index: usize, expected: Expected) -> Self {
        Self { token_index, expected: 1 << expected as u8 }
    }

    pub fn expects_token(self, kind: TokenKind) -> bool {
        self.expected >> kind as u8 & 1 == 1
    }

    pub fn expects(self, expected: Expected) -> bool {
        self.expected >> expected as u8 & 1 == 1
    }
}

impl<'t> chumsky::error::Error<'t, &'t [Token]> for ParseFailure {
    fn merge(self, other: Self) -> Self {
        Self { token_index: self.token_index, expected: self.expected | other.expected }
    }
}

impl<'t> LabelError<'t, &'t [Token], DefaultExpected<'t, Token>> for ParseFailure {
    fn expected_found<E>(_: E, _: Option<MaybeRef<'t, Token>>, span: SimpleSpan) -> Self {
        Self { token_index: span.start, expected: 0 }
    }
}

fn get_token_index(stream: &Stream) -> usize {
    *stream.cursor().inner()
}

fn consume_if<'t>(
    stream: &mut Stream<'t, '_>,
    predicate: impl Fn(TokenKind) -> bool,
    bit: u8,
) -> Result<&'t Token, ParseFailure> {
    match stream.peek_ref() {
        Some(token) if predicate(token.kind) => {
            stream.skip();
            Ok(token)
        }
        _ => Err(ParseFailure { token_index: get_token_index(stream), expected: 1 << bit }),
    }
}

pub(super) fn token<'t>(kind: TokenKind) -> impl TokenParser<'t, &'t Token> + Copy {
    custom(move |stream| consume_if(stream, |found| found == kind, kind as u8))
}

/// Parses a name or a keyword. A failure records `expected`, or else `TokenKind::Name`.
pub(super) fn identifier<'t>(expected: Option<Expected>) -> impl TokenParser<'t, Name> + Copy {
    let bit = expected.map_or(TokenKind::Name as u8, |expected| expected as u8);
    custom(move |stream| {
        consume_if(stream, TokenKind::is_identifier, bit).map(|token| Name { symbol: token.symbol, span: token.span })
    })
}

/// Parses a token that has a symbol but is no name: a string literal, or the `_` of a label.
pub(super) fn symbol<'t>(kind: TokenKind) -> impl TokenParser<'t, Name> + Copy {
    token(kind).map(|token| Name { symbol: token.symbol, span: token.span })
}

/// Parses `name` or `name : Type` as the rule for expressions would, but only before a `,` or `close`. The enclosing list
/// consumes that token, so no failure is reported at it, and the suffixes that are not tried here are never missed.
pub(super) fn plain_item<'t>(close: TokenKind) -> impl TokenParser<'t, Expr> + Copy {
    custom(move |stream: &mut Stream<'t, '_>| {
        let (token_index, is_within_limit) = (get_token_index(stream), stream.state().0 < limits::NESTING);
        let is_name = |token: &Token| token.kind == TokenKind::Name && is_within_limit;
        let is_end = |token: &Token| token.kind == TokenKind::Comma || token.kind == close;
        let to_apply =
            |&Token { symbol, span, .. }: &Token| Apply { name: Name { symbol, span }, arguments: None, span };
        let to_expr = |token: &Token| Expr { kind: ExprKind::Apply(to_apply(token)), span: token.span };
        let (expr, token_count) = match &stream.full_slice()[token_index..] {
            [name, end, ..] if is_name(name) && is_end(end) => (to_expr(name), 1),
            [name, colon, ty, end, ..]
                if is_name(name) && colon.kind == TokenKind::Colon && is_name(ty) && is_end(end) =>
            {
                let kind = ExprKind::Typed { term: Box::new(to_expr(name)), ty: Box::new(to_apply(ty)) };
                (Expr { kind, span: name.span.to(ty.span) }, 3)
            }
            _ => return Err(ParseFailure { token_index, expected: 0 }),
        };
        (0..token_count).for_each(|_| stream.skip());
        Ok(expr)
    })
}

/// Runs `rule` one nesting level deeper, and fails beyond `limits::NESTING`.
pub(super) fn nested<'t, O: 't>(rule: impl TokenParser<'t, O>) -> impl TokenParser<'t, O> {
    let enter = custom(|stream: &mut Stream| {
        stream.state().0 += 1;
        let is_within_limit = stream.state().0 <= limits::NESTING;
        is_within_limit.then_some(()).ok_or(ParseFailure::expecting(get_token_index(stream), Expected::LessNesting))
    });
    enter.ignore_then(rule).map_with(|output, extra| {
        extra.state().0 -= 1;
        output
    })
}

/// Skips the number of tokens that `count` returns for the remaining input, and fails if it returns `None`.
fn skip<'t>(count: impl Fn(&[Token]) -> Option<usize> + Copy + 't) -> impl TokenParser<'t, ()> + Copy {
    custom(move |stream: &mut Stream<'t, '_>| {
        let token_index = get_token_index(stream);
        let count = count(&stream.full_slice()[token_index..]).ok_or(ParseFailure { token_index, expected: 0 })?;
        (0..count).for_each(|_| stream.skip());
        Ok(())
    })
}

/// Parses `;`. If it is missing before the next item, reports that and continues.
pub(super) fn semicolon<'t>() -> impl TokenParser<'t, ()> + Copy {
    let next_item = lookahead(|remaining| {
        remaining[0].kind.starts_statement()
            || is_block_end(remaining)
            || is_role_end(remaining)
            || (remaining[0].starts_line && is_assignment(remaining))
    });
    token(TokenKind::Semicolon).ignored().recover_with(via_parser(next_item))
}

/// Parses the `}` of a block. If it is missing at the end of the role, reports that and continues.
pub(super) fn close_block<'t>() -> impl TokenParser<'t, ()> + Copy {
    token(TokenKind::CloseBrace).ignored().recover_with(via_parser(lookahead(is_role_end)))
}

/// Succeeds if the remaining input satisfies `predicate`. Consumes nothing, and a failure expects nothing.
pub(super) fn lookahead<'t>(predicate: fn(&[Token]) -> bool) -> impl TokenParser<'t, ()> + Copy {
    skip(move |remaining| predicate(remaining).then_some(0))
}

/// Returns the number of tokens of the `name` or `name(...)` with which `remaining` starts.
///
/// It looks no further than error recovery would skip, so that parsing stays linear.
pub(super) fn measure_target(remaining: &[Token]) -> Option<usize> {
    use TokenKind::*;
    if !remaining[0].kind.is_identifier() {
        return None;
    }
    let (mut depth, mut brace_depth) = (0, 0);
    for (index, token) in remaining.iter().enumerate().skip(1) {
        match token.kind {
            OpenParen => depth += 1,
            _ if depth == 0 => return Some(index),
            CloseParen if depth == 1 => return Some(index + 1),
            CloseParen => depth -= 1,
            OpenBrace => brace_depth += 1,
            CloseBrace if brace_depth > 0 => brace_depth -= 1,
            CloseBrace | Semicolon => return None,
            kind if token.starts_line && (kind.starts_statement() || is_role_end(&remaining[index..])) => return None,
            _ => {}
        }
    }
    None
}

/// Whether `remaining` starts with `name =` or `name(...) =`.
pub(super) fn is_assignment(remaining: &[Token]) -> bool {
    use TokenKind::*;
    // After the parentheses of a condition, the `=` is a misspelled `==`.
    let starts_condition = matches!(remaining[0].kind, Assert | Require | If | While);
    measure_target(remaining)
        .is_some_and(|length| remaining[length].kind == Equals && (length == 1 || !starts_condition))
}

/// Whether `remaining` starts with the `}` of a block. A `}` that a key follows closes a ciphertext.
pub(super) fn is_block_end(remaining: &[Token]) -> bool {
    let is_key = |next: &Token| matches!(next.kind, TokenKind::Name | TokenKind::StringLiteral) && !next.starts_line;
    remaining[0].kind == TokenKind::CloseBrace && !is_key(&remaining[1])
}

fn is_role_end(remaining: &[Token]) -> bool {
    remaining[0].kind == TokenKind::EndOfFile
        || (remaining[0].kind.starts_declaration() && remaining[1].kind.is_identifier())
}

pub(super) fn skip_statement<'t>() -> impl TokenParser<'t, ()> + Copy {
    skip(|remaining| {
        if remaining[0].kind == TokenKind::CloseBrace || is_role_end(remaining) {
            return None;
        }
        // A statement of another language, such as `for (...; ...; ...) {`.
        let is_foreign_header = remaining[0].kind == TokenKind::Name
            && (remaining[1..].iter().take(MAX_HEADER_TOKENS).take_while(|token| !token.starts_line).last())
                .is_some_and(|token| token.kind == TokenKind::OpenBrace);
        let has_blocks = is_foreign_header
            || remaining[0].kind.starts_compound_statement()
            || matches!(remaining[0].kind, TokenKind::Else | TokenKind::Or | TokenKind::OpenBrace);
        let (mut brace_depth, mut is_in_header) = (0, is_foreign_header);
        (1..remaining.len()).find(|&index| {
            let (previous, token) = (remaining[index - 1].kind, remaining[index]);
            brace_depth = update_brace_depth(brace_depth, previous);
            is_in_header &= !token.starts_line;
            let follows_block = has_blocks && previous == TokenKind::CloseBrace && token.kind == TokenKind::Name;
            let follows_item = (previous == TokenKind::Semicolon && !is_in_header)
                || (token.starts_line && (token.kind.starts_statement() || follows_block));
            (follows_item && !(has_blocks && brace_depth > 0))
                || (token.starts_line && is_role_end(&remaining[index..]))
                || (brace_depth == 0 && is_block_end(&remaining[index..]))
        })
    })
}

pub(super) fn skip_declaration<'t>() -> impl TokenParser<'t, ()> + Copy {
    skip(|remaining| {
        let mut brace_depth = 0usize;
        (1..remaining.len()).find(|&index| {
            let (previous, token) = (remaining[index - 1].kind, remaining[index]);
            brace_depth = update_brace_depth(brace_depth, previous);
            let follows_item = matches!(previous, TokenKind::Semicolon | TokenKind::CloseBrace);
            // After a stray `}`, skip the remaining statements of the role together, for a single error.
            let is_next_declaration = follows_item
                && token.starts_line
                && brace_depth == 0
                && token.kind.is_identifier()
                && !token.kind.starts_statement();
            is_next_declaration || ((follows_item || token.starts_line) && is_role_end(&remaining[index..]))
        })
    })
}

fn update_brace_depth(open: usize, next: TokenKind) -> usize {
    (open + usize::from(next == TokenKind::OpenBrace)).saturating_sub(usize::from(next == TokenKind::CloseBrace))
}

/// Skips a malformed role header, up to the `{` of the body.
pub(super) fn skip_header<'t>() -> impl TokenParser<'t, ()> + Copy {
    skip(|remaining| {
        let is_header_end = |index: usize| {
            remaining[index].kind == TokenKind::Semicolon
                || (remaining[index].starts_line && is_role_end(&remaining[index..]))
        };
        (0..remaining.len())
            .take_while(|&index| !is_header_end(index))
            .find(|&index| remaining[index].kind == TokenKind::OpenBrace)
    })
}
