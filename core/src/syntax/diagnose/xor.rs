//! Recognizes exclusive-or as an infix operator, and finds its operands.

use super::{BRACKET_PAIRS, FailureContext};
use crate::syntax::TokenKind::{self, *};
use crate::syntax::error::{SyntaxError, SyntaxErrorKind};
use crate::syntax::token::Token;

/// The most tokens of one operand, which keeps the time of all errors linear in the size of the file.
const MAX_OPERAND_LENGTH: usize = 1_000;

/// Whether a token outside all brackets can be part of a term.
fn is_in_term(kind: TokenKind) -> bool {
    matches!(kind, Name | Numeral | StringLiteral | With | Plus | Minus | Star | Inverse)
}

/// 1 for an opening bracket, -1 for a closing one, and else 0.
fn get_depth_change(kind: TokenKind) -> i32 {
    BRACKET_PAIRS.iter().map(|&(open, close)| i32::from(kind == open) - i32::from(kind == close)).sum()
}

impl FailureContext<'_> {
    fn is_xor_operator(&self, token: &Token) -> bool {
        matches!(token.kind, Name | Unknown) && matches!(self.get_text(token), "XOR" | "xor" | "Xor" | "^" | "⊕")
    }

    pub(super) fn detect_infix_xor(&self) -> Option<SyntaxError> {
        let is_exponent = matches!(self.remaining.get(1)?.kind, Numeral | Minus) && self.remaining[0].kind == Unknown;
        (self.failure.expects_token(Star) && self.is_xor_operator(&self.remaining[0]) && !is_exponent).then_some(())?;
        let left = &self.consumed[self.consumed.len() - measure_left_operand(self.consumed)?..];
        let (mut operands, mut rest) = (vec![left.first()?.span.to(left.last()?.span)], self.remaining);
        while let [operator, following @ ..] = rest
            && self.is_xor_operator(operator)
        {
            let operand;
            (operand, rest) = following.split_at(self.measure_right_operand(following)?);
            operands.push(operand.first()?.span.to(operand.last()?.span));
        }
        Some(SyntaxErrorKind::InfixXor { operands }.at(self.remaining[0].span))
    }

    /// The number of tokens of the term at the start of `tokens`.
    fn measure_right_operand(&self, tokens: &[Token]) -> Option<usize> {
        let mut depth = 0;
        tokens.iter().take(MAX_OPERAND_LENGTH).enumerate().position(|(index, token)| {
            let follows_term =
                index > 0 && matches!(tokens[index - 1].kind, Name | Numeral | StringLiteral | CloseParen);
            let is_end = depth == 0
                && match token.kind {
                    _ if follows_term && self.is_xor_operator(token) => true,
                    OpenBrace => follows_term,
                    OpenParen | OpenBraceBar => false,
                    kind => !is_in_term(kind),
                };
            depth += get_depth_change(token.kind);
            is_end
        })
    }
}

/// The number of tokens of the term at the end of `tokens`.
fn measure_left_operand(tokens: &[Token]) -> Option<usize> {
    let mut depth = 0;
    tokens.iter().rev().take(MAX_OPERAND_LENGTH).position(|token| {
        let is_start = depth == 0 && !is_in_term(token.kind) && get_depth_change(token.kind) >= 0;
        depth -= get_depth_change(token.kind);
        is_start
    })
}
