//! The identifiers, comments and terms of Tamarin's language.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::signature::{FunctionId, Signature};
use super::values::{Head, Outcome, Sort, Value, Values};
use crate::export::names::{IdentifierRules, NameTable, transliterate};

/// Tamarin's parser takes any identifier that starts with the name of a nullary function for that function. So these names have
/// a prefix that no variable has.
pub const CONSTANT_PREFIX: &str = "const_";
const PROJECTION_PREFIX: &str = "select_";

/// A longer term gets a `let`, which keeps a rule linear in the input even if subterms are shared.
const MAX_INLINE_LENGTH: usize = 160;
const MAX_INLINE_NUMERAL: i64 = 3;

const KEYWORDS: [&str; 4] = ["in", "let", "rule", "diff"];
const BUILT_IN_FUNCTIONS: &str = "pair fst snd mun one exp mult inv pmult em zero xor tplus tone list cons nil";

pub const FUNCTIONS: IdentifierRules = IdentifierRules {
    sanitize: |name| sanitize_term_identifier(name, &[PROJECTION_PREFIX]),
    is_reserved: |name| KEYWORDS.contains(&name) || BUILT_IN_FUNCTIONS.split(' ').any(|it| it == name),
    ignores_case: false,
};

const VARIABLES: IdentifierRules = IdentifierRules {
    sanitize: |name| sanitize_term_identifier(name, &[CONSTANT_PREFIX, "zero"]),
    is_reserved: |name| KEYWORDS.contains(&name),
    ignores_case: true,
};

/// For facts, rules, restrictions, lemmas and public names.
pub const LABELS: IdentifierRules = IdentifierRules {
    sanitize: |name| transliterate(name, "_prime"),
    is_reserved: |name| KEYWORDS.contains(&name),
    ignores_case: true,
};

/// The result starts with none of `reserved_prefixes`, and with no capital: the parser takes `XORed` for an operator.
fn sanitize_term_identifier(name: &str, reserved_prefixes: &[&str]) -> String {
    let mut name = transliterate(name, "_prime");
    name[..1].make_ascii_lowercase();
    // The suffix of a repeated name starts with `_`.
    let stem = format!("{name}_");
    if reserved_prefixes.iter().any(|prefix| stem.starts_with(prefix)) { format!("x{name}") } else { name }
}

/// The comment is ASCII on one line, since Tamarin reads a file in the encoding of the locale.
pub fn format_comment(text: &str) -> String {
    let escape = |character: char| match character {
        ' '..='~' => character.to_string(),
        _ => character.escape_unicode().to_string(),
    };
    format!("// {}", text.chars().map(escape).collect::<String>())
}

/// What the printed terms need in the theory's declarations.
#[derive(Default)]
pub struct Requirements {
    pub builtins: BTreeSet<&'static str>,
    pub projections: BTreeSet<(FunctionId, usize)>,
}

pub fn name_projection(signature: &Signature, function: FunctionId, index: usize) -> String {
    format!("{PROJECTION_PREFIX}{}_{}", index + 1, signature.functions[function].name)
}

/// Prints the normalized terms of one rule, equation or formula.
pub struct TermPrinter<'a> {
    signature: &'a Signature,
    values: &'a Values<'a>,
    requirements: &'a mut Requirements,
    names: NameTable<'static>,
    identifiers: FxHashMap<Value, String>,
    /// The definitions of a rule's `let`. Only a rule can have one.
    pub definitions: Option<Vec<String>>,
}

impl<'a> TermPrinter<'a> {
    pub fn new(signature: &'a Signature, values: &'a Values<'a>, requirements: &'a mut Requirements) -> Self {
        let (names, identifiers) = (NameTable::new(&VARIABLES), FxHashMap::default());
        Self { signature, values, requirements, names, identifiers, definitions: None }
    }

    pub fn print_list(&mut self, values: &[Value], separator: &str) -> Outcome<String> {
        let mut texts = vec![];
        for &value in values {
            texts.push(self.print(value)?);
        }
        Ok(texts.join(separator))
    }

    pub fn print(&mut self, value: Value) -> Outcome<String> {
        self.values.fuel.consume(1)?;
        if let Some(identifier) = self.identifiers.get(&value) {
            return Ok(identifier.clone());
        }
        let (values, head) = (self.values, self.values.get_head(value));
        let (builtin, opening, separator, closing) = match head {
            Head::Variable(sort) => return Ok(self.name_variable(value, sort, "x")),
            Head::Name(name) => return Ok(format!("'{name}'")),
            Head::Pair => (None, "<".into(), ", ", ">"),
            Head::Function(function) => (None, format!("{}(", self.signature.functions[function].name), ", ", ")"),
            Head::Projection(None, index) => (None, ["fst(", "snd("][index].into(), "", ")"),
            Head::Projection(Some(function), index) => {
                self.requirements.projections.insert((function, index));
                (None, name_projection(self.signature, function, index) + "(", "", ")")
            }
            Head::Multiset => (Some("multiset"), String::new(), " ++ ", ""),
            Head::Xor => (Some("xor"), "(".into(), " XOR ", ")"),
            Head::Sum => (None, String::new(), " %+ ", ""),
            Head::One => (Some("natural-numbers"), "%1".into(), "", ""),
        };
        self.requirements.builtins.extend(builtin);
        let (arguments, mut texts) = (values.get_arguments(value), vec![]);
        for &argument in arguments {
            let text = self.print(argument)?;
            texts.push(match (head, values.get_head(argument)) {
                (Head::Xor, Head::Sum) => format!("({text})"),
                // `<a, <b, c>>` is `<a, b, c>`.
                (Head::Pair, Head::Pair) if texts.len() == 1 && text.starts_with('<') => text[1..text.len() - 1].into(),
                _ => text,
            });
        }
        let text = opening + &texts.join(separator) + closing;
        let name = match head {
            _ if self.definitions.is_none() => return Ok(text),
            Head::Sum => match self.values.linearize(value)? {
                form if form.coefficients.is_empty() && form.constant > MAX_INLINE_NUMERAL => {
                    self.name_variable(value, Sort::Natural, &format!("n{}", form.constant))
                }
                _ => return Ok(text),
            },
            _ if text.len() <= MAX_INLINE_LENGTH => return Ok(text),
            _ => self.name_variable(value, Sort::Message, "part"),
        };
        self.definitions.get_or_insert_default().push(format!("{name} = {text}"));
        Ok(name)
    }

    fn name_variable(&mut self, value: Value, sort: Sort, default_name: &str) -> String {
        self.requirements.builtins.extend((sort == Sort::Natural).then_some("natural-numbers"));
        let prefix = match sort {
            Sort::Message => "",
            Sort::Fresh => "~",
            Sort::Public => "$",
            Sort::Natural => "%",
        };
        let name = format!("{prefix}{}", self.names.reserve(self.values.get_name(value).unwrap_or(default_name)));
        self.identifiers.insert(value, name.clone());
        name
    }
}
