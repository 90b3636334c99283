//! Syntax errors as data. `report::messages` renders them.

use super::TokenKind;
use crate::diagnostic::{Code, Severity};
use crate::limits;
use crate::source::Span;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub kind: SyntaxErrorKind,
    pub span: Span,
}

/// In each variant, `found` is the text of the unexpected token, or `None` at the end of the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SyntaxErrorKind {
    NulByte,
    BinaryContent,
    /// A UTF-16 file with an odd number of bytes.
    TruncatedUtf16,
    LimitExceeded(Limit),
    UnclosedComment,
    /// The line ends inside a string.
    UnclosedString,
    /// A `\` in a string that neither `"` nor `\` follows.
    UnknownEscape,
    /// Digits that a fraction, or else a character of a name, follows.
    MalformedNumeral {
        has_fraction: bool,
    },
    HiddenCharacter {
        character: char,
        context: HiddenContext,
    },
    /// A lone CR after which a terminal overwrites the line. `line_ending` is the file's own.
    OverwritingCarriageReturn {
        line_ending: &'static str,
    },
    /// A warning: a `//` comment ends at a line break that some editors do not display.
    UnusualLineBreak {
        character: char,
    },
    UnexpectedCharacter {
        character: char,
        ascii_equivalent: Option<char>,
    },
    /// A string in other quotes than `"`. `content` is the text between them.
    MisquotedString {
        content: String,
    },
    /// An operator of another language, such as `&&`, in a formula or a condition that needs `keyword`.
    ForeignOperator {
        keyword: TokenKind,
    },
    /// Another spelling of `comparator`, such as `=` or `<>`.
    ForeignComparator {
        comparator: TokenKind,
    },
    /// An operator such as `+=` or `:=` after `target`. `= target update` replaces it, or with no `update`, `=`. Unless
    /// it `is_exact`, the term after it would need parentheses.
    ForeignAssignment {
        target: Span,
        update: Option<&'static str>,
        is_exact: bool,
    },
    /// A quotient or a remainder.
    Division,
    /// `a XOR b`, `a ^ b` or `a ⊕ b`, with two or more operands.
    InfixXor {
        operands: Vec<Span>,
    },
    /// The `/2` of `fun name/2`.
    ArityNotation,
    MissingSemicolon,
    UnclosedBlock {
        opening_brace: Option<Span>,
    },
    LegacyForm(LegacyForm),
    /// A line of Alice-and-Bob notation, such as `A -> B : M`.
    Narration {
        sender: String,
        receiver: String,
    },
    /// No statement (if `is_in_block`) or declaration starts with this token.
    ExpectedItem {
        is_in_block: bool,
        found: Option<String>,
        found_kind: TokenKind,
        suggestion: Option<&'static str>,
    },
    UnexpectedToken {
        expected: Expectation,
        found: Option<String>,
        unclosed_bracket: Option<(TokenKind, Span)>,
        hint: Option<TokenHint>,
    },
}

/// Where a control character or an invisible character occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HiddenContext {
    Code,
    Name,
    String,
    Comment,
    CommentTerminator,
}

/// What the grammar accepts at the position of an unexpected token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expectation {
    Term,
    Type,
    Tokens(Vec<TokenKind>),
}

/// The probable cause of an unexpected token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenHint {
    MisspelledKeyword {
        keyword: &'static str,
        span: Span,
    },
    TermInLabel,
    MisplacedInverse,
    MisplacedAssociatedData,
    MissingKey,
    /// An atom of a formula is expected.
    MalformedFormula,
    /// Something other than `begun` is negated.
    MisplacedNegation,
    MisplacedEarlier,
    /// `a < b < c`
    ChainedComparison,
    ConditionAsTerm,
    TermAsCondition,
    /// ProVerif's `=x` in a pattern.
    ComparedField,
    /// The statement or declaration that starts with this keyword is malformed.
    Malformed(TokenKind),
}

/// A limit on the size of the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    FileBytes,
    FileTokens,
    ProtocolTokens,
    Imports,
    NameLength,
    StringLength,
    NumeralDigits,
    Nesting,
    ListLength,
    RoleSteps,
    TermDepth,
    FormulaAtoms,
    FormulaClauses,
    RuleComparisons,
}

/// A construct of the 2001 version of the language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LegacyForm {
    Struct,
    Union,
    Key,
    Nonce,
    Cast,
    Check,
    OldPrelude,
}

impl SyntaxErrorKind {
    pub fn at(self, span: Span) -> SyntaxError {
        SyntaxError { kind: self, span }
    }

    pub fn code(&self) -> Code {
        match self {
            Self::NulByte | Self::BinaryContent | Self::TruncatedUtf16 => Code::NotText,
            Self::LimitExceeded(_) => Code::PastLimit,
            Self::UnclosedComment => Code::UnclosedComment,
            Self::UnclosedString | Self::UnknownEscape | Self::MisquotedString { .. } => Code::BadString,
            Self::HiddenCharacter { .. } | Self::OverwritingCarriageReturn { .. } | Self::UnusualLineBreak { .. } => {
                Code::HiddenCharacter
            }
            Self::UnexpectedCharacter { .. } | Self::ForeignOperator { .. } | Self::ArityNotation => {
                Code::UnexpectedCharacter
            }
            Self::ForeignComparator { .. }
            | Self::ForeignAssignment { .. }
            | Self::Division
            | Self::InfixXor { .. } => Code::UnsupportedOperator,
            Self::MissingSemicolon => Code::MissingSemicolon,
            Self::MalformedNumeral { .. } => Code::BadNumeral,
            Self::LegacyForm(_) => Code::OldForm,
            Self::UnclosedBlock { .. }
            | Self::Narration { .. }
            | Self::ExpectedItem { .. }
            | Self::UnexpectedToken { .. } => Code::UnexpectedToken,
        }
    }

    pub fn severity(&self) -> Severity {
        if matches!(self, Self::UnusualLineBreak { .. }) { Severity::Warning } else { Severity::Error }
    }
}

impl Limit {
    pub fn maximum(self) -> usize {
        match self {
            Self::FileBytes => limits::TEXT_BYTES,
            Self::FileTokens | Self::ProtocolTokens => limits::TOKENS,
            Self::Imports => limits::IMPORTS,
            Self::NameLength => limits::NAME_LENGTH,
            Self::StringLength => limits::STRING_LENGTH,
            Self::NumeralDigits => limits::NUMERAL_DIGITS,
            Self::FormulaAtoms => limits::FORMULA_ATOMS,
            Self::FormulaClauses => limits::FORMULA_CLAUSES,
            Self::RuleComparisons => limits::RULE_COMPARISONS,
            Self::Nesting => limits::NESTING,
            Self::ListLength => limits::LIST_LENGTH,
            Self::RoleSteps => limits::ROLE_STEPS,
            Self::TermDepth => limits::TERM_DEPTH as usize,
        }
    }
}

impl LegacyForm {
    pub fn from_type_name(name: &str) -> Option<Self> {
        [Self::Struct, Self::Union, Self::Key, Self::Nonce].into_iter().find(|form| form.name() == name)
    }

    pub fn from_statement_keyword(name: &str) -> Option<Self> {
        [Self::Cast, Self::Check].into_iter().find(|form| form.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Struct => "Struct",
            Self::Union => "Union",
            Self::Key => "Key",
            Self::Nonce => "Nonce",
            Self::Cast => "cast",
            Self::Check => "check",
            Self::OldPrelude => "oldprelude",
        }
    }
}
