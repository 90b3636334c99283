//! A file as a list of tokens, to edit. It knows brackets and statements and no grammar: the product says what is valid.

use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use rustc_hash::FxHashSet;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Script {
    pub tokens: Vec<String>,
}

/// A statement of a role, at any depth of branches.
#[derive(Clone, Debug)]
pub struct Statement {
    pub range: Range<usize>,
    /// Where the role's declaration starts.
    pub role: usize,
}

const LONG_MARKS: [&str; 9] = ["{|", "|}", "^-1", "begin!", "!begun", "<=", ">=", "==", "!="];

const KEYWORDS: &str = "import prelude attacker outsider insider thief public private fun type nonce pattern tag term \
    client server at is establish initiate new output input match let begin end assert if else choose or unless \
    compromised begun with constructor destructor symmetric reveal revealed earlier not and \
    cell table insert lookup remove atomic var while repeat require stop eventually now true false";

const BUILT_IN: &str = "hash keyedhash pk dh kdf xor Any Un Public Private Payload ForwardSecret Host Server Word Socket Auth \
    SharedKey HashKey PrivateKey PublicKey SignKey AuthKey PoshChall PoshResp SophChall SophResp SoshChall SoshResp \
    IdentityShare Int _";

fn is_letter(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '\'')
}

fn is_keyword(token: &str) -> bool {
    static SET: LazyLock<FxHashSet<&str>> = LazyLock::new(|| KEYWORDS.split(' ').collect());
    SET.contains(token)
}

pub fn is_word(token: &str) -> bool {
    token.chars().all(is_letter) && !token.is_empty()
}

pub fn is_numeral(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_digit())
}

pub fn is_string(token: &str) -> bool {
    token.starts_with('"')
}

/// Returns the length of the string literal at the start of `text`, with its quotes.
fn measure_string(text: &str) -> usize {
    let mut is_escaped = true;
    let closing_quote = text.bytes().position(|byte| {
        let is_closing = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_closing
    });
    closing_quote.map_or(text.len(), |index| index + 1)
}

/// Returns the length of the comment or the whitespace character at the start of `text`, if there is one.
fn measure_trivia(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'/', b'/', ..] => Some(text.find('\n').unwrap_or(text.len())),
        [b'/', b'*', ..] => Some(text[2..].find("*/").map_or(text.len(), |end| end + 4)),
        _ => text.chars().next().filter(|first| first.is_whitespace()).map(char::len_utf8),
    }
}

/// Whether the file chose this word, and the language did not.
pub fn is_name(token: &str) -> bool {
    is_word(token) && !is_numeral(token) && !is_keyword(token) && !BUILT_IN.split(' ').any(|name| name == token)
}

/// The tokens of a text, without its comments.
pub fn tokens(mut text: &str) -> Vec<String> {
    let mut tokens = vec![];
    while let Some(first) = text.chars().next() {
        if let Some(length) = measure_trivia(text) {
            text = &text[length..];
            continue;
        }
        let length = match LONG_MARKS.iter().find(|mark| text.starts_with(**mark)) {
            Some(mark) => mark.len(),
            None if is_string(text) => measure_string(text),
            None if is_letter(first) => text.find(|letter| !is_letter(letter)).unwrap_or(text.len()),
            None => first.len_utf8(),
        };
        tokens.push(text[..length].to_owned());
        text = &text[length..];
    }
    tokens
}

fn opens(token: &str) -> bool {
    matches!(token, "(" | "[" | "{" | "{|")
}

impl Script {
    pub fn new(text: &str) -> Self {
        Self { tokens: tokens(text) }
    }

    /// The token at an index, which outside the file is empty.
    pub fn at(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", String::as_str)
    }

    pub fn before(&self, index: usize) -> &str {
        self.at(index.wrapping_sub(1))
    }

    pub fn text(&self, range: Range<usize>) -> String {
        self.tokens.get(range).unwrap_or_default().join(" ")
    }

    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        let end = range.end.min(self.tokens.len());
        self.tokens.splice(range.start.min(end)..end, tokens(text));
    }

    pub fn insert(&mut self, index: usize, text: &str) {
        self.replace(index..index, text);
    }

    pub fn append(&mut self, text: &str) {
        self.tokens.extend(tokens(text));
    }

    /// `first` lies wholly before `second`.
    pub fn swap(&mut self, first: Range<usize>, second: Range<usize>) {
        let texts = (self.text(first.clone()), self.text(second.clone()));
        self.replace(second, &texts.0);
        self.replace(first, &texts.1);
    }

    pub fn find_positions(&self, predicate: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.tokens.len()).filter(|&index| predicate(index)).collect()
    }

    pub fn find_token(&self, token: &str) -> Vec<usize> {
        self.find_positions(|index| self.at(index) == token)
    }

    /// A name like `stem` that the file does not use.
    pub fn unused_name(&self, stem: &str) -> String {
        (1..).map(|number| format!("{stem}{number}")).find(|name| !self.tokens.contains(name)).unwrap_or_default()
    }

    /// The index after a token, and for a bracket after all that it holds.
    pub fn skip(&self, start: usize) -> usize {
        let mut depth = 0;
        for index in start..self.tokens.len() {
            depth += i32::from(opens(self.at(index))) - i32::from(matches!(self.at(index), ")" | "]" | "}" | "|}"));
            if depth <= 0 {
                return index + 1;
            }
        }
        self.tokens.len().max(start + 1)
    }

    pub fn inside(&self, open: usize) -> Range<usize> {
        open + 1..self.skip(open) - 1
    }

    /// The indices of a range that are inside none of its brackets.
    pub fn outer(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |&index| Some(self.skip(index)))
            .take_while(move |&index| index < range.end)
    }

    /// What the commas in a bracket part.
    pub fn fields(&self, open: usize) -> Vec<Range<usize>> {
        let inside = self.inside(open);
        let ends = self.outer(inside.clone()).filter(|&index| self.at(index) == ",").chain([inside.end]);
        let fields = ends.scan(inside.start, |start, end| Some(std::mem::replace(start, end + 1)..end));
        fields.filter(|field| !field.is_empty()).collect()
    }

    /// Rewrites the fields of a bracket.
    pub fn edit_fields(&mut self, open: usize, edit: impl FnOnce(&mut Vec<String>)) {
        let mut fields = self.fields(open).into_iter().map(|field| self.text(field)).collect();
        edit(&mut fields);
        self.replace(self.inside(open), &fields.join(", "));
    }

    /// The index after the term or type that starts here.
    pub fn term_end(&self, start: usize) -> usize {
        let end = self.skip(start);
        match self.at(start) {
            "{" | "{|" => match self.term_end(end) {
                end if self.at(end) == "^-1" => end + 1,
                end if self.at(end) == "with" => self.term_end(end + 1),
                end => end,
            },
            word if is_word(word) && self.at(end) == "(" => self.skip(end),
            _ => end,
        }
    }

    /// Whether a block of statements opens here, and not a ciphertext.
    pub fn is_block(&self, open: usize) -> bool {
        self.at(open) == "{"
            && (matches!(self.at(open + 1), "}" | "if" | "choose" | "atomic" | "while" | "repeat")
                || self.inside(open).any(|index| self.at(index) == ";"))
    }

    /// The index of the brace that closes the block of the statement at `start`.
    pub fn find_block_end(&self, start: usize) -> Option<usize> {
        self.outer(start..self.tokens.len()).find(|&index| self.at(index) == "}")
    }

    /// Extends the range of an operand of a formula by an adjacent operator, or else by the `unless` before it.
    pub fn include_adjacent_operator(&self, operand: Range<usize>) -> Range<usize> {
        match (self.before(operand.start), self.at(operand.end)) {
            ("and" | "or", _) | ("unless", ";") => operand.start - 1..operand.end,
            (_, "and" | "or") => operand.start..operand.end + 1,
            _ => operand,
        }
    }

    /// The declarations of a file, or the statements of a block.
    pub fn sequence(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let is_last = |&index: &usize| {
            self.at(index) == ";" || (self.is_block(index) && !matches!(self.at(self.skip(index)), "else" | "or"))
        };
        let ends = self.outer(range.clone()).filter(is_last).map(|index| self.skip(index));
        ends.scan(range.start, |start, end| Some(std::mem::replace(start, end)..end)).collect()
    }

    /// The declarations that start with one of these keywords, or with none given, all.
    pub fn declarations(&self, keywords: &[&str]) -> Vec<Range<usize>> {
        let mut all = self.sequence(0..self.tokens.len());
        all.retain(|range| keywords.is_empty() || keywords.contains(&self.at(range.start)));
        all
    }

    pub fn roles(&self) -> Vec<Range<usize>> {
        self.declarations(&["client", "server"])
    }

    pub fn blocks(&self, statement: Range<usize>) -> Vec<usize> {
        self.outer(statement).filter(|&index| self.is_block(index)).collect()
    }

    /// The statements that start with one of these keywords, or with none given, all.
    pub fn statements(&self, keywords: &[&str]) -> Vec<Statement> {
        let mut pending: Vec<_> =
            self.roles().into_iter().map(|range| Statement { role: range.start, range }).collect();
        let mut all = vec![];
        while let Some(Statement { range, role }) = pending.pop() {
            for block in self.blocks(range) {
                let inner = self.sequence(self.inside(block)).into_iter().map(|range| Statement { range, role });
                pending.extend(inner.inspect(|statement| all.push(statement.clone())));
            }
        }
        all.retain(|statement| keywords.is_empty() || keywords.contains(&self.at(statement.range.start)));
        all.sort_by_key(|statement| statement.range.start);
        all
    }

    /// The names that a range binds at a type that passes the test. A `let` has the type `=`.
    pub fn bound(&self, range: Range<usize>, has_type: impl Fn(&str) -> bool) -> Vec<String> {
        let type_at = |index: usize| match self.at(index + 1) {
            ":" => self.at(index + 2),
            "=" => "=",
            _ => "",
        };
        let binds = |&index: &usize| !type_at(index).is_empty() && has_type(type_at(index)) && is_name(self.at(index));
        range.filter(binds).map(|index| self.at(index).to_owned()).collect()
    }

    /// Roughly, the values in scope at an index in a role.
    pub fn values(&self, role: usize, index: usize) -> Vec<String> {
        let mut names = self.bound(role..index, |ty| ty != "Socket");
        let constants =
            self.find_positions(|at| matches!(self.before(at), "public" | "private") && self.at(at + 1) == ":");
        names.extend(constants.into_iter().map(|at| self.at(at).to_owned()));
        names
    }

    pub fn hosts(&self, role: usize, index: usize) -> Vec<String> {
        let mut names = self.bound(role..index, |ty| matches!(ty, "Host" | "Server"));
        let indices = (role..index).filter(|&at| self.before(at) == "at" && self.at(at + 1) == "is");
        names.extend(indices.map(|at| self.at(at).to_owned()));
        names
    }
}

/// One statement on each line.
impl fmt::Display for Script {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut block_ends = vec![];
        let mut starts_line = true;
        for (index, token) in self.tokens.iter().enumerate() {
            let ends_block = block_ends.pop_if(|end| *end == index).is_some();
            let before = self.before(index);
            let is_call = token == "(" && is_word(before) && !is_keyword(before);
            let is_key = matches!(before, "}" | "|}") && !is_keyword(token);
            if starts_line {
                write!(out, "{}", "  ".repeat(block_ends.len()))?;
            } else if !(is_call || is_key || before == "(" || matches!(token.as_str(), "," | ")" | ";" | "^-1")) {
                write!(out, " ")?;
            }
            let starts_block = self.is_block(index);
            block_ends.extend(starts_block.then(|| self.skip(index) - 1));
            starts_line = token == ";" || starts_block || (ends_block && !matches!(self.at(index + 1), "else" | "or"));
            write!(out, "{token}{}", if starts_line { "\n" } else { "" })?;
        }
        Ok(())
    }
}
