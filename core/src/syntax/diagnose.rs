//! Classifies each parse failure as a `SyntaxError`, from the expected set and the surrounding tokens.

mod operators;
mod xor;

use super::TokenKind::{self, *};
use super::characters::{is_line_break, to_ascii_equivalent};
use super::error::{Expectation, LegacyForm, Limit, SyntaxError, SyntaxErrorKind, TokenHint};
use super::recovery::{Expected, ParseFailure, is_assignment, is_block_end};
use super::token::Token;
use crate::diagnostic::find_closest_name;
use crate::limits;
use crate::source::Span;

/// How many tokens before a failure are searched for the start of its statement.
const MAX_LOOKBEHIND: usize = 200;

/// How many tokens of a line can precede the arrow of a narration, as in `Message 12. I(A) -> B`.
const MAX_TOKENS_BEFORE_ARROW: usize = 10;

const BRACKET_PAIRS: [(TokenKind, TokenKind); 5] = [
    (OpenParen, CloseParen),
    (OpenBrace, CloseBrace),
    (OpenBraceBar, CloseBraceBar),
    (OpenBracket, CloseBracket),
    (OpenAngle, CloseAngle),
];

/// An operator precedes its prefixes.
#[rustfmt::skip]
const FOREIGN_OPERATORS: [(&str, TokenKind); 11] = [
    ("&&", And), ("&", And), ("∧", And), ("/\\", And),
    ("||", Or), ("|", Or), ("∨", Or), ("\\/", Or),
    ("!", Not), ("¬", Not), ("~", Not),
];

/// Returns one error per token index. If `is_truncated`, the lexer has already reported the early end of the file.
pub(super) fn diagnose_failures(
    failures: &[ParseFailure],
    tokens: &[Token],
    text: &str,
    lexical_errors: &[SyntaxError],
    is_truncated: bool,
) -> Vec<SyntaxError> {
    let mut previous_index = None;
    // An unclosed string contains the rest of its line, and so the tokens that the parser misses.
    let follows_unclosed_string = |index: usize| {
        index > 0 && lexical_errors.contains(&SyntaxErrorKind::UnclosedString.at(tokens[index - 1].span))
    };
    let is_unreported = |failure: &&ParseFailure| {
        previous_index.replace(failure.token_index) != Some(failure.token_index)
            && !follows_unclosed_string(failure.token_index)
            && !(is_truncated && tokens[failure.token_index].kind == EndOfFile)
    };
    let diagnose = |&failure: &ParseFailure| {
        let (consumed, remaining) = tokens.split_at(failure.token_index);
        FailureContext { failure, tokens, consumed, remaining, text }.diagnose()
    };
    failures.iter().filter(is_unreported).take(limits::DIAGNOSTICS + 1).map(diagnose).collect()
}

struct FailureContext<'a> {
    failure: ParseFailure,
    tokens: &'a [Token],
    consumed: &'a [Token],
    /// Starts with the unexpected token.
    remaining: &'a [Token],
    text: &'a str,
}

impl FailureContext<'_> {
    fn diagnose(&self) -> SyntaxError {
        let (failure, found) = (self.failure, self.remaining[0]);
        if failure.expects(Expected::LessNesting) {
            SyntaxErrorKind::LimitExceeded(Limit::Nesting).at(found.span)
        } else if let Some(error) = self.detect_infix_xor() {
            error
        } else if failure.expects_token(Semicolon) && self.is_semicolon_missing() {
            SyntaxErrorKind::MissingSemicolon.at(self.get_previous_token_end())
        } else if let Some(error) = self.detect_legacy_form().or_else(|| self.detect_narration()) {
            error
        } else if let Some(error) = self.detect_misquoted_string().or_else(|| self.detect_foreign_notation()) {
            error
        } else if let Some(error) = self.detect_foreign_operator() {
            error
        } else if found.kind == Unknown {
            let character = self.get_text(&found).chars().next().unwrap_or_default();
            SyntaxErrorKind::UnexpectedCharacter { character, ascii_equivalent: to_ascii_equivalent(character) }
                .at(found.span)
        } else if self.expects_item() {
            self.diagnose_item_start()
        } else {
            self.diagnose_unexpected_token()
        }
    }

    /// Whether a statement or a declaration can start at the failure.
    fn expects_item(&self) -> bool {
        self.failure.expects_token(Output) || self.failure.expects_token(Client)
    }

    fn get_text(&self, token: &Token) -> &str {
        &self.text[token.span.range()]
    }

    fn get_found_text(&self) -> Option<String> {
        let found = &self.remaining[0];
        (found.kind != EndOfFile).then(|| self.get_text(found).chars().take(limits::NAME_LENGTH).collect())
    }

    fn get_previous_token_end(&self) -> Span {
        let previous = self.consumed.last().unwrap_or(&self.remaining[0]).span;
        Span { start: previous.end, ..previous }
    }

    /// Returns the consumed tokens of the statement or declaration that failed.
    fn get_item_tokens(&self) -> &[Token] {
        let window = &self.consumed[self.consumed.len().saturating_sub(MAX_LOOKBEHIND)..];
        let is_assignment_at = |index: usize| {
            let start = self.consumed.len() - window.len() + index;
            is_assignment(&self.tokens[start..])
        };
        let is_item_start = |index: usize| {
            let follows_item = index > 0 && matches!(window[index - 1].kind, Semicolon | OpenBrace | CloseBrace);
            let is_else_if = index > 0 && (window[index - 1].kind, window[index].kind) == (Else, If);
            let is_start = follows_item || window[index].starts_line;
            is_else_if || (is_start && (window[index].kind.starts_item() || is_assignment_at(index)))
        };
        &window[(0..window.len()).rfind(|&index| is_item_start(index)).unwrap_or(0)..]
    }

    fn is_semicolon_missing(&self) -> bool {
        let found = self.remaining[0];
        found.kind.starts_item()
            || is_block_end(self.remaining)
            || (found.starts_line && matches!(found.kind, Name | EndOfFile))
    }

    fn detect_legacy_form(&self) -> Option<SyntaxError> {
        if self.expects_item() {
            let found = &self.remaining[0];
            let form = LegacyForm::from_statement_keyword(self.get_text(found))?;
            return Some(SyntaxErrorKind::LegacyForm(form).at(found.span));
        }
        let mut types = self.get_item_tokens().windows(2).filter(|pair| matches!(pair[0].kind, Colon | Equals));
        let (name, form) =
            types.find_map(|pair| Some((pair[1], LegacyForm::from_type_name(self.get_text(&pair[1]))?)))?;
        let is_declaration = |pair: &[Token]| matches!(pair[0].kind, Type | Nonce) && pair[1].symbol == name.symbol;
        let is_declared = self.consumed.windows(2).chain(self.remaining.windows(2)).any(is_declaration);
        (!is_declared).then(|| SyntaxErrorKind::LegacyForm(form).at(name.span))
    }

    /// Recognizes `A -> B`, with any usual arrow and an optional message number, where an item should start.
    fn detect_narration(&self) -> Option<SyntaxError> {
        let line_length = 1
            + (self.remaining[1..].iter().take(2 * MAX_TOKENS_BEFORE_ARROW))
                .take_while(|token| !token.starts_line)
                .count();
        let line = self.expects_item().then(|| &self.remaining[..line_length])?;
        let is_arrow = |token: &Token| {
            let rest = &self.text[token.span.start as usize..];
            ["->", "=>", "→", "⟶", "⇒", "—>", "–>"].iter().any(|arrow| rest.starts_with(arrow))
        };
        let arrow_index = line.iter().take(MAX_TOKENS_BEFORE_ARROW).position(is_arrow)?;
        let sender = line[..arrow_index].iter().rfind(|token| token.kind.is_identifier())?;
        let receiver = line[arrow_index..].iter().find(|token| token.kind.is_identifier())?;
        let span = line[0].span.to(receiver.span);
        let [sender, receiver] = [sender, receiver].map(|token| self.get_text(token).to_owned());
        Some(SyntaxErrorKind::Narration { sender, receiver }.at(span))
    }

    /// Recognizes a string in single, curly or angle quotes, where a term should start.
    fn detect_misquoted_string(&self) -> Option<SyntaxError> {
        let span = self.remaining[0].span;
        let mut characters = self.text[span.start as usize..].char_indices();
        let (_, opening_quote) = characters.next().filter(|_| self.failure.expects(Expected::Term))?;
        let closing_quotes: &[char] = match opening_quote {
            '\'' | '`' | '‘' | '’' => &['\'', '`', '’'],
            '“' | '”' | '„' | '«' | '＂' => &['”', '“', '»', '＂', '"'],
            _ => return None,
        };
        let mut line = characters.take(limits::STRING_LENGTH).take_while(|&(_, c)| !is_line_break(c));
        let (offset, closing_quote) = line.find(|(_, c)| closing_quotes.contains(c))?;
        let content = self.text[span.start as usize..][opening_quote.len_utf8()..offset].to_owned();
        let end = span.start + (offset + closing_quote.len_utf8()) as u32;
        Some(SyntaxErrorKind::MisquotedString { content }.at(Span { end, ..span }))
    }

    /// Recognizes the Boolean operators of other languages in a formula, and the arity in `fun name/2`.
    fn detect_foreign_notation(&self) -> Option<SyntaxError> {
        let span = self.remaining[0].span;
        let rest = &self.text[span.start as usize..];
        let is_arity = rest.strip_prefix('/').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        if is_arity && self.failure.expects_token(OpenParen) {
            return Some(SyntaxErrorKind::ArityNotation.at(span));
        }
        let precedes_begun = self.remaining.get(1).is_some_and(|next| next.kind == Begun);
        let (operator, keyword) = FOREIGN_OPERATORS.into_iter().find(|&(operator, keyword)| {
            let is_in_formula = self.failure.expects_token(if keyword == Not { Not } else { And });
            rest.starts_with(operator) && is_in_formula && (keyword != Not || precedes_begun)
        })?;
        Some(SyntaxErrorKind::ForeignOperator { keyword }.at(Span { end: span.start + operator.len() as u32, ..span }))
    }

    fn diagnose_item_start(&self) -> SyntaxError {
        let (found, is_in_block) = (self.remaining[0], self.failure.expects_token(Output));
        if is_in_block && (found.kind == EndOfFile || found.kind.starts_declaration()) {
            let opening_brace = self.find_unclosed_bracket((OpenBrace, CloseBrace)).map(|(_, span)| span);
            return SyntaxErrorKind::UnclosedBlock { opening_brace }.at(self.get_previous_token_end());
        }
        let suggestion = find_closest_name(self.get_text(&found), TokenKind::iter_item_keywords(is_in_block));
        SyntaxErrorKind::ExpectedItem { is_in_block, found: self.get_found_text(), found_kind: found.kind, suggestion }
            .at(found.span)
    }

    fn diagnose_unexpected_token(&self) -> SyntaxError {
        let found = self.remaining[0];
        // A token that is missing at the end of a line is reported on that line, not on the next.
        let is_next_item = found.kind == EndOfFile || is_block_end(self.remaining) || found.kind.starts_item();
        let span = if found.starts_line && is_next_item { self.get_previous_token_end() } else { found.span };
        let brackets = BRACKET_PAIRS.into_iter().find(|&(_, close)| self.failure.expects_token(close));
        SyntaxErrorKind::UnexpectedToken {
            expected: self.get_expectation(),
            found: self.get_found_text(),
            unclosed_bracket: brackets.and_then(|brackets| self.find_unclosed_bracket(brackets)),
            hint: self.find_hint(),
        }
        .at(span)
    }

    fn find_hint(&self) -> Option<TokenHint> {
        let (failure, found) = (self.failure, self.remaining[0]);
        let keywords =
            TokenKind::SPELLINGS.iter().filter(|&&(kind, _)| kind.is_identifier() && failure.expects_token(kind));
        if found.kind.is_identifier()
            && let Some(keyword) = find_closest_name(self.get_text(&found), keywords.map(|&(_, text)| text))
        {
            return Some(TokenHint::MisspelledKeyword { keyword, span: found.span });
        }
        if let Some(hint) = self.find_operator_hint() {
            return Some(hint);
        }
        let is_in_formula = self.get_item_tokens().iter().any(|token| token.kind == Unless);
        Some(match (self.consumed.last().map(|token| token.kind), found.kind) {
            (_, OpenParen | OpenBrace | OpenBraceBar | StringLiteral) if failure.expects(Expected::LabelName) => {
                TokenHint::TermInLabel
            }
            (_, Inverse) => TokenHint::MisplacedInverse,
            (_, With) => TokenHint::MisplacedAssociatedData,
            (Some(CloseBrace | CloseBraceBar), _) if failure.expects(Expected::Term) => TokenHint::MissingKey,
            (Some(Not), _) if failure.expects_token(Begun) => TokenHint::MisplacedNegation,
            (_, Bang) if failure.expects_token(Not) => TokenHint::MisplacedNegation,
            (Some(Earlier), _) if failure.expects_token(Revealed) => TokenHint::MisplacedEarlier,
            _ if failure.expects_token(Compromised) || (failure.expects_token(And) && is_in_formula) => {
                TokenHint::MalformedFormula
            }
            _ => match self.get_item_tokens() {
                [modifier, keyword, ..]
                    if matches!((modifier.kind, keyword.kind), (Private | Public, Constructor | Destructor)) =>
                {
                    TokenHint::Malformed(keyword.kind)
                }
                tokens => TokenHint::Malformed(tokens.first()?.kind),
            },
        })
    }

    fn get_expectation(&self) -> Expectation {
        let failure = self.failure;
        if failure.expects(Expected::Term) {
            return Expectation::Term;
        }
        if failure.expects(Expected::Type) {
            return Expectation::Type;
        }
        // These can follow any expression. Listing them would obscure the token that is required.
        let suffixes = [OpenParen, Colon, OpenBracket, Unless, With, Inverse];
        let follows_term = failure.expects_token(Unless) || failure.expects_token(Plus);
        let is_listed = |&kind: &TokenKind| match kind {
            Name | Comma if failure.expects(Expected::LabelName) => kind == Name,
            Plus | Minus | Star => false,
            _ => failure.expects_token(kind) && !(follows_term && suffixes.contains(&kind)),
        };
        let kinds = [Name].into_iter().chain(TokenKind::SPELLINGS.iter().map(|&(kind, _)| kind));
        Expectation::Tokens(kinds.filter(is_listed).collect())
    }

    /// Finds the innermost consumed `open` token that has no matching `close`.
    fn find_unclosed_bracket(&self, (open, close): (TokenKind, TokenKind)) -> Option<(TokenKind, Span)> {
        let mut balance = 0;
        let is_unclosed = |token: &&Token| {
            balance += i32::from(token.kind == close) - i32::from(token.kind == open);
            balance < 0
        };
        self.consumed.iter().rev().find(is_unclosed).map(|token| (open, token.span))
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::source::FileId;
    use crate::syntax::{SymbolTable, parse};

    /// Returns each error's source text and kind, one per line.
    fn list_errors(text: &str) -> String {
        let errors = parse(FileId::new(0), text, &mut SymbolTable::default()).errors;
        errors.iter().map(|error| format!("{:?}: {:?}\n", &text[error.span.range()], error.kind)).collect()
    }

    #[test]
    fn classifies_failures() {
        let texts = ["tag a tag b;", "tga a;", "tag a b;", "term t = #;", "client C at A is { cast n; }"];
        expect![[r##"
            "": MissingSemicolon
            "tga": ExpectedItem { is_in_block: false, found: Some("tga"), found_kind: Name, suggestion: Some("tag") }
            "b": UnexpectedToken { expected: Tokens([Comma, Semicolon, OpenParen]), found: Some("b"), unclosed_bracket: None, hint: Some(Malformed(Tag)) }
            "#": UnexpectedCharacter { character: '#', ascii_equivalent: None }
            "cast": LegacyForm(Cast)
        "##]].assert_eq(&texts.map(list_errors).concat());
    }

    #[test]
    fn detects_narrations() {
        let texts =
            ["A -> B : {Na}k", "1. Alice → Bob: Na", "Msg 2: B --> S", "client C at A is { A->B: n; }", "A - B"];
        expect![[r#"
            "A -> B": Narration { sender: "A", receiver: "B" }
            "1. Alice → Bob": Narration { sender: "Alice", receiver: "Bob" }
            "Msg 2: B --> S": Narration { sender: "B", receiver: "S" }
            "A->B": Narration { sender: "A", receiver: "B" }
            "A": ExpectedItem { is_in_block: false, found: Some("A"), found_kind: Name, suggestion: None }
        "#]]
        .assert_eq(&texts.map(list_errors).concat());
    }
}
