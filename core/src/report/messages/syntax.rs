//! Messages for lexical and syntax errors.

use super::{Header, other_tools};
use crate::diagnostic::{Diagnostic, listed};
use crate::source::Span;
use crate::syntax::{Expectation, HiddenContext, LegacyForm, Limit, SyntaxErrorKind, TokenHint, TokenKind};

/// `text` is that of the file.
pub(super) fn render(kind: &SyntaxErrorKind, header: Header, text: &str) -> Diagnostic {
    use SyntaxErrorKind::*;
    let span = header.span;
    let render_binary = |evidence: &str| {
        header
            .with_message(format!("this file contains {evidence}, so it is binary or in an unknown encoding"))
            .help("a protocol is plain text: save it as UTF-8")
    };
    match *kind {
        NulByte => render_binary("a NUL byte"),
        BinaryContent => render_binary("many bytes that are not text"),
        TruncatedUtf16 => header
            .with_message("this UTF-16 file has an odd number of bytes")
            .help("save it again from an editor"),
        LimitExceeded(limit) => render_limit(limit, header),
        UnclosedComment => header
            .with_message("this comment is never closed")
            .help("end it with `*/`: it now extends to the end of the file"),
        UnclosedString => header
            .with_message("this string is never closed")
            .help("end it with `\"` on the same line; inside a string, write a quote as `\\\"`"),
        UnknownEscape => header
            .with_message("this `\\` starts no escape")
            .help("the escapes are `\\\"` for a quote and `\\\\` for a backslash")
            .fix("Escape the backslash", span, "\\\\"),
        HiddenCharacter { character, context } => {
            let message = match context {
                HiddenContext::Code => "a control character could change how this line is displayed",
                HiddenContext::Name => "this name contains an invisible character",
                HiddenContext::String => "this string contains an invisible or a control character",
                HiddenContext::Comment => "a control character in this comment could hide or fake a statement",
                HiddenContext::CommentTerminator => "an invisible character prevents this `*/` from closing the comment",
            };
            header
                .with_message(format!("{message} (U+{:04X})", character as u32))
                .help("delete it, so that the file is displayed as it is parsed")
                .fix("Delete it", span, "")
        }
        OverwritingCarriageReturn { line_ending } => header
            .with_message("a lone carriage return (U+000D) can hide the text before it")
            .note("a terminal prints what follows over the start of the line, but both parts are parsed")
            .help("replace it with the line ending that the file uses elsewhere")
            .fix("Break the line", span, line_ending),
        UnusualLineBreak { character } => header
            .with_message(format!("U+{:04X} ends this comment, but an editor may display no line break", character as u32))
            .help("the text after it is code: replace it with an ordinary line break")
            .fix("Break the line", span, "\n"),
        UnexpectedCharacter { character, ascii_equivalent } => render_character(character, ascii_equivalent, header),
        MisquotedString { ref content } => {
            let literal = format!("\"{}\"", content.replace('\\', "\\\\").replace('"', "\\\""));
            header
                .with_message("a string is enclosed in ASCII double quotes")
                .help("write `\"` at both ends")
                .fix("Use double quotes", span, literal)
        }
        ForeignOperator { keyword } => {
            let keyword = keyword.spelling().unwrap_or_default();
            header
                .with_message("the Boolean operators are words")
                .help(format!("write `{keyword}`"))
                .fix(format!("Write `{keyword}`"), span, pad_word(keyword, span, text))
        }
        ForeignComparator { comparator } => {
            let comparator = comparator.spelling().unwrap_or_default();
            header
                .with_message(format!("`{}` is not a comparison", &text[span.range()]))
                .help(format!("write `{comparator}`"))
                .fix(format!("Write `{comparator}`"), span, comparator)
        }
        ForeignAssignment { target, update, is_exact } => {
            let replacement = update.map_or("=".into(), |update| format!("= {} {update}", &text[target.range()]));
            let error = header
                .with_message(format!("`{}` is not an assignment", &text[span.range()]))
                .help("an assignment has a single `=`, as in `count = count + 1;`");
            let padding = if target.end == span.start { " " } else { "" };
            if is_exact { error.fix("Write an assignment", span, format!("{padding}{replacement}")) } else { error }
        }
        Division => header
            .with_message("there is no division and no remainder")
            .note("the operators are `+`, `-` and `*`")
            .help("for `x / 4`, take `q : Int` and `r : Int(0, 3)` from the attacker, and `require x == 4 * q + r;`"),
        InfixXor { ref operands } => {
            let (operator, whole) = (&text[span.range()], operands[0].to(operands[operands.len() - 1]));
            let operands: Vec<_> = operands.iter().map(|operand| &text[operand.range()]).collect();
            let exponentiation = if operator == "^" { ", and Diffie-Hellman exponentiation is `dh(x, share)`" } else { "" };
            header
                .with_message(format!("`{operator}` is not an operator"))
                .help(format!("exclusive-or is `xor(a, b)`{exponentiation}"))
                .fix("Write `xor(a, b)`", whole, format!("xor({})", operands.join(", ")))
        }
        ArityNotation => header
            .with_message("a declaration names its parameters, and has no arity after `/`")
            .help("a one-way function is `constructor name (first, second);`, and a `fun` is a family of long-term keys"),
        MissingSemicolon => header.with_message("expected `;`").help("end this with `;`").fix("Add `;`", span, ";"),
        UnclosedBlock { opening_brace } => {
            let error = header.with_message("expected `}`").help("close the block: a declaration cannot be inside a role");
            label_unclosed_bracket(error, opening_brace.map(|brace| (TokenKind::OpenBrace, brace))).fix("Add `}`", span, "\n}")
        }
        MalformedNumeral { has_fraction: true } => header
            .with_message("a numeral cannot have a fraction")
            .help("every number is an integer: count in a smaller unit, such as milliseconds"),
        MalformedNumeral { has_fraction: false } => header
            .with_message("a numeral has only the digits 0 to 9")
            .help("write it in decimal with no separator, or write `*` before a factor; a name cannot start with a digit"),
        LegacyForm(form) => render_legacy_form(form, header),
        Narration { ref sender, ref receiver } => header
            .with_message("Alice-and-Bob notation is not part of the language")
            .note("a file has one role for each party, which states what that party generates, checks and claims")
            .note("`cryptyc example` lists complete protocols to start from")
            .help(format!(
                "write `output socket is message;` in a role for `{sender}`, and `input socket is pattern;` in a role for `{receiver}`"
            ))
            .fix("Make this line a comment", Span { end: span.start, ..span }, "// "),
        ExpectedItem { is_in_block, ref found, found_kind, suggestion } => {
            let item = if is_in_block { "a statement" } else { "a declaration" };
            let error = header.with_message(format!("expected {item}, found {}", describe_found(found.as_deref())));
            let get_help = if is_in_block { other_tools::get_statement_help } else { other_tools::get_declaration_help };
            let other_tool_help = found.as_deref().and_then(get_help);
            match (found_kind, other_tool_help, suggestion) {
                (_, Some(help), _) => error.help(help),
                (TokenKind::Semicolon, ..) => error.help("delete it").fix("Delete `;`", span, ""),
                (TokenKind::CloseBrace, ..) => error.help("this `}` has no matching `{`"),
                _ if found_kind.starts_statement() => {
                    error.help("statements belong in the block of a `client` or a `server`")
                }
                (_, _, Some(keyword)) => error.suggest(span, keyword),
                _ => {
                    let keywords: Vec<_> = TokenKind::iter_item_keywords(is_in_block).map(|word| format!("`{word}`")).collect();
                    error.help(format!("{item} starts with {}", listed(&keywords, "or")))
                }
            }
        }
        UnexpectedToken { ref expected, ref found, unclosed_bracket, hint } => {
            let message = format!("expected {}, found {}", describe_expectation(expected), describe_found(found.as_deref()));
            let error = label_unclosed_bracket(header.with_message(message), unclosed_bracket);
            hint.into_iter().fold(error, add_hint)
        }
    }
}

/// Returns `word` with a space on each side of `span` that has none, except after a `(`.
fn pad_word(word: &str, span: Span, text: &str) -> String {
    let is_joined_before = !text[..span.start as usize].ends_with(|c: char| c.is_whitespace() || c == '(');
    let is_joined_after = !text[span.end as usize..].starts_with(char::is_whitespace);
    [if is_joined_before { " " } else { "" }, word, if is_joined_after { " " } else { "" }].concat()
}

fn describe_found(text: Option<&str>) -> String {
    text.map_or("the end of the file".into(), |text| format!("`{text}`"))
}

fn describe_expectation(expectation: &Expectation) -> String {
    match expectation {
        Expectation::Term => "a term".into(),
        Expectation::Type => "a type".into(),
        Expectation::Tokens(kinds) => {
            let describe = |kind: &TokenKind| kind.spelling().map_or("a name".into(), |text| format!("`{text}`"));
            listed(&kinds.iter().map(describe).collect::<Vec<_>>(), "or")
        }
    }
}

fn label_unclosed_bracket(error: Diagnostic, bracket: Option<(TokenKind, Span)>) -> Diagnostic {
    let Some((kind, span)) = bracket else { return error };
    error.related(span, format!("this `{}` is still open", kind.spelling().unwrap_or_default()))
}

fn add_hint(error: Diagnostic, hint: TokenHint) -> Diagnostic {
    let help = match hint {
        TokenHint::MisspelledKeyword { keyword, span } => return error.suggest(span, keyword),
        TokenHint::TermInLabel => "a label contains only names and numerals: name the term with `let`",
        TokenHint::MisplacedInverse => {
            "`^-1` follows the key of a `{| ... |}` pattern; a shared key decrypts with `{ ... }key`"
        }
        TokenHint::MisplacedAssociatedData => "only shared-key encryption has associated data: `{ ... }key with data`",
        TokenHint::MissingKey => "the key follows the brace",
        TokenHint::ChainedComparison => "comparisons do not chain: write `low <= x and x <= high`",
        TokenHint::ConditionAsTerm => "a condition is not a value: test it with `if`, `while`, `require` or `assert`",
        TokenHint::TermAsCondition => "a term is not a condition: compare it, as in `done == 1`",
        TokenHint::ComparedField => "a name with no type is compared, so it needs no `=`",
        TokenHint::MalformedFormula => {
            "a formula joins `compromised(a)`, `revealed (label)`, `earlier revealed (label)` and `not begun (label)` with `and` and `or`"
        }
        TokenHint::MisplacedNegation => {
            "only `begun` can be negated: `unless` lists what excuses the goal, so write `revealed (label)` or `compromised(a)` with no `not`"
        }
        TokenHint::MisplacedEarlier => {
            "`earlier` applies only to `revealed`: a host is compromised from the start or never, so `reveal` its key to give that a time"
        }
        TokenHint::Malformed(keyword) => {
            return Diagnostic { help: get_example(keyword).map(|example| format!("the form is {example}")), ..error };
        }
    };
    error.help(help)
}

/// An example of the statement or declaration that starts with `keyword`.
fn get_example(keyword: TokenKind) -> Option<&'static str> {
    use TokenKind::*;
    Some(match keyword {
        Import => "`import name;`, for the file `name.cry`",
        Attacker => "`attacker insider;`, or `outsider` or `thief`",
        Public => "`public name : Public;`",
        Private => "`private name : SharedKey(Alice, Bob);`",
        Fun => {
            "`fun name (a : Host, b : Host) : SharedKey(a, b);` for long-term keys, or `constructor name (first, second);` for a one-way function"
        }
        Symmetric => "`symmetric fun name (a : Host, b : Host) : SharedKey(a, b);`",
        Constructor => "`constructor name (first, second);`",
        Destructor => "`destructor open (seal(text, key), key) = text;`",
        Type => "`type Name (a : Host) = Private(a);`",
        Nonce => "`nonce Name (a : Host) : Public;`",
        Pattern => "`pattern Name (a : Host) = (a, text : Public);`",
        Term => "`term name (x, y) = hash(x, y);`",
        Tag => "`tag name;`, or `tag name (text : Public) : Auth(a : Host);`",
        Client => "`client Name (a : Host) at a is { ... }`",
        Server => "`server Name (b : Host) at b is (socket : Socket) { ... }`",
        Establish | Initiate => "`establish Server at host is (socket : Socket);`",
        New => "`new (name : Type);`",
        Output => "`output socket is (first, second);`",
        Input => "`input socket is (known, unknown : Type);`",
        Match => "`match term is pattern;`",
        Let => "`let name = term;`",
        Begin => "`begin (a sends text to b);`",
        End => "`end (a sends text to b);`",
        Assert => "`assert term : Type;`, or `assert low <= x;`",
        Reveal => "`reveal (identity a) is term;`",
        If => "`if x == 1 { ... } else { ... }`, `if term is pattern { ... }` or `if lookup table(pattern) { ... }`",
        Table => "`table seen (host, challenge);`",
        Cell => "`cell counter (a, b) = 0;`, or `cell total = 0;`",
        Eventually => "`eventually leader(0) == 4;`",
        Var => "`var name = term;`, with no type",
        Name => "`name = term;`, or `counter(a, b) = term;`",
        Require => "`require low <= x and x != y;`",
        Stop => "`stop;`",
        Insert => "`insert table(first, second);`",
        Lookup => "`lookup table(known, unknown : Type);`; for an `else`, write `if lookup`",
        Remove => "`remove table(known, unknown : Type);`; for an `else`, write `if remove`",
        While => "`while count < 10 { ... }`",
        Repeat => "`repeat { ... }`, with no count",
        Atomic => "`atomic { ... }`",
        Choose => "`choose { ... } or { ... }`",
        _ => return None,
    })
}

fn render_character(character: char, ascii_equivalent: Option<char>, header: Header) -> Diagnostic {
    if character == char::REPLACEMENT_CHARACTER {
        return header.with_message("this byte is not UTF-8").help("save the file as UTF-8");
    }
    let code_point = if character.is_ascii() { String::new() } else { format!(" (U+{:04X})", character as u32) };
    let error = header.with_message(format!("unexpected character `{character}`{code_point}"));
    if let Some(ascii) = ascii_equivalent {
        return error.help(format!("write the ASCII character `{ascii}`")).fix(
            format!("Write `{ascii}`"),
            header.span,
            ascii,
        );
    }
    error.help(match character {
        '\'' => "a name starts with a letter or `_`",
        '.' => "a statement or a declaration ends with `;`, and a tuple is taken apart with `match`",
        '“' | '”' => "a string is enclosed in ASCII quotes, as in `\"hello\"`",
        '#' | '%' | '/' => "a comment starts with `//`, or is enclosed in `/*` and `*/`",
        '^' | '⁻' => "a pattern decrypts with `{| ... |}key^-1`, and `dh(x, share)` is exponentiation",
        '|' => "public-key encryption is `{| ... |}key`, with no space inside `{|` or `|}`",
        '⊕' => other_tools::XOR_HELP,
        _ => "a name consists of letters, digits, `_` and `'`",
    })
}

fn render_limit(limit: Limit, header: Header) -> Diagnostic {
    let (subject, unit) = match limit {
        Limit::FileBytes => ("this file has", "bytes"),
        Limit::FileTokens => ("this file has", "tokens"),
        Limit::ProtocolTokens => ("this protocol has", "tokens"),
        Limit::Imports => ("this protocol has", "imports"),
        Limit::NameLength => ("this name has", "characters"),
        Limit::StringLength => ("this string has", "characters"),
        Limit::NumeralDigits => ("this integer has", "digits"),
        Limit::FormulaAtoms => ("this formula has", "atoms"),
        Limit::FormulaClauses => ("the negation of this formula has", "clauses"),
        Limit::RuleComparisons => ("checking these rules for overlap takes", "comparisons"),
        Limit::Nesting => ("this is nested", "levels deep"),
        Limit::ListLength => ("this list has", "items"),
        Limit::RoleSteps => ("this role has", "steps"),
        Limit::TermDepth => ("this term is", "levels deep"),
    };
    let error = header
        .with_message(format!("{subject} more than {} {unit}", limit.maximum()))
        .help("that exceeds a limit of Cryptyc: split it, or make it smaller");
    match limit {
        Limit::TermDepth => {
            error.note("`let`s and named terms are expanded first, and each field of a tuple is a level")
        }
        Limit::FormulaClauses => {
            error.note("an atom counts 1, `and` adds the counts of its operands, and `or` multiplies them")
        }
        _ => error,
    }
}

fn render_legacy_form(form: LegacyForm, header: Header) -> Diagnostic {
    let error = header.with_message(format!("`{}` belongs to the language of 2001", form.name()));
    let error = match form {
        LegacyForm::OldPrelude => error.fix("Import `prelude`", header.span, "prelude"),
        _ => error,
    };
    error.help(match form {
        LegacyForm::Struct => {
            "describe a message by a tag and its contract: `tag note (sender : Host, text : Private) : Auth(a : Host, b : Host);`"
        }
        LegacyForm::Union => "give each kind of message its own tag: `tag request, reply;`, sent as `{ request(x) }k`",
        LegacyForm::Key => "a key's type names its holders, as in `SharedKey(a, b)`, and each tag describes what is sent under it",
        LegacyForm::Nonce => {
            "generate a nonce with `new (n : Public);` and receive it as `n : Any`; with contracts it is a `PoshChall()`, and its field a `PoshResp(begun (...))`"
        }
        LegacyForm::Cast => "delete it and send the nonce itself: a field of type `PoshResp(begun (...))` performs the cast",
        LegacyForm::Check => {
            "write the nonce's own name in the pattern, as in `input socket is { reply(n) }k;`, or `match received is n;`"
        }
        LegacyForm::OldPrelude => "write `import prelude;`, or delete the line: the prelude is built in",
    })
}
