//! Maps source names to unique identifiers of the target language.

use rustc_hash::{FxHashMap, FxHashSet};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::goals::get_goal_action;
use crate::model::{Action, EventSignature, Global, GoalId, Protocol, Subject};
use crate::terms::{Op, TermId};

const MAX_STRING_NAME_WORDS: usize = 4;

/// What one namespace of a target accepts.
pub struct IdentifierRules {
    pub sanitize: fn(&str) -> String,
    /// Must be false for a name with a numeric suffix, such as `n_2`.
    pub is_reserved: fn(&str) -> bool,
    /// Whether two identifiers must differ in more than letter case.
    pub ignores_case: bool,
}

/// The identifiers in one scope.
pub struct NameTable<'outer> {
    rules: &'static IdentifierRules,
    outer: Option<&'outer NameTable<'outer>>,
    used_names: FxHashSet<String>,
    /// The last numeric suffix of each stem, so that many equal names take linear time.
    last_suffixes: FxHashMap<String, u32>,
}

impl<'outer> NameTable<'outer> {
    pub fn new(rules: &'static IdentifierRules) -> Self {
        Self { rules, outer: None, used_names: FxHashSet::default(), last_suffixes: FxHashMap::default() }
    }

    pub fn nested_in(outer: &'outer Self) -> Self {
        Self { outer: Some(outer), ..Self::new(outer.rules) }
    }

    /// Reserves and returns an unused identifier derived from `preferred_name`.
    pub fn reserve(&mut self, preferred_name: &str) -> String {
        let stem = (self.rules.sanitize)(preferred_name);
        let mut name = stem.clone();
        while self.is_used(&self.fold_case(&name)) {
            let number = self.last_suffixes.entry(self.fold_case(&stem)).or_insert(1);
            *number += 1;
            name = format!("{stem}_{number}");
        }
        self.used_names.insert(self.fold_case(&name));
        name
    }

    pub fn reserve_event(&mut self, prefix: &str, signature: &EventSignature) -> String {
        self.reserve(&format!("{prefix}{}", join_label_words(signature)))
    }

    pub fn release(&mut self, name: &str) {
        self.used_names.remove(&self.fold_case(name));
    }

    fn fold_case(&self, name: &str) -> String {
        if self.rules.ignores_case { name.to_ascii_lowercase() } else { name.to_owned() }
    }

    fn is_used(&self, name: &str) -> bool {
        self.used_names.contains(name)
            || self.outer.map_or_else(|| (self.rules.is_reserved)(name), |outer| outer.is_used(name))
    }
}

/// What the text calls terms and goals. The names are not yet sanitized.
pub struct SourceNames {
    /// The name that a `let`, a key parameter or a named term gives each term.
    abbreviations: FxHashMap<TermId, String>,
}

impl SourceNames {
    pub fn new(protocol: &Protocol) -> Self {
        let abbreviations = protocol.roles.iter().flat_map(|role| &role.abbreviations).rev();
        Self { abbreviations: abbreviations.map(|it| (it.term, it.name.clone())).collect() }
    }

    /// Returns the source name of `term`, or else `fallback`.
    pub fn get_name<'a>(&'a self, protocol: &'a Protocol, term: TermId, fallback: &'a str) -> &'a str {
        match protocol.terms.get_op(term) {
            Op::Variable(var, _) | Op::Fresh(var, _) if protocol.variables[var].name != "_" => {
                &protocol.variables[var].name
            }
            _ => self.abbreviations.get(&term).map_or(fallback, String::as_str),
        }
    }

    /// Such as `secret_item_line8`, `end_orders_from_line17` or `assert_line20`.
    pub fn name_goal(&self, protocol: &Protocol, goal: GoalId) -> String {
        let stem = match (protocol.goals[goal].subject, get_goal_action(protocol, goal)) {
            (Subject::Global(global), _) => format!("secret_{}", protocol.globals[global].name),
            (_, Some(&Action::Secret { value, .. })) => format!("secret_{}", self.get_name(protocol, value, "value")),
            (_, Some(Action::End { label, .. })) => {
                format!("end{}", join_label_words(&protocol.event_signatures[label.signature]))
            }
            _ => "assert".into(),
        };
        format!("{stem}_line{}", protocol.get_line(protocol.goals[goal].span))
    }
}

pub fn is_string(global: &Global) -> bool {
    global.name.starts_with('"')
}

/// A string is named after its first words.
pub fn get_preferred_name(global: &Global) -> String {
    if !is_string(global) {
        return global.name.clone();
    }
    let words = global.name.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    std::iter::once("string").chain(words.take(MAX_STRING_NAME_WORDS)).collect::<Vec<_>>().join("_")
}

/// Puts `_` before each word.
fn join_label_words(signature: &EventSignature) -> String {
    signature.words.iter().flatten().flat_map(|word| ["_", word]).collect()
}

/// Returns an ASCII identifier that starts with a letter. Accents are dropped, `'` becomes `prime`, and any other character
/// outside ASCII becomes its code point.
pub fn transliterate(name: &str, prime: &str) -> String {
    let mut text = String::new();
    for character in name.nfd().filter(|&character| !is_combining_mark(character)) {
        match character {
            '\'' => text.push_str(prime),
            _ if character.is_ascii_alphanumeric() || character == '_' => text.push(character),
            _ => text.push_str(&format!("u{:04x}", u32::from(character))),
        }
    }
    if text.starts_with(|first: char| first.is_ascii_alphabetic()) { text } else { format!("x{text}") }
}

/// `name(arguments)`, or the name alone where there are none.
pub fn format_call(name: &str, arguments: &[impl AsRef<str>]) -> String {
    let arguments: Vec<_> = arguments.iter().map(AsRef::as_ref).collect();
    if arguments.is_empty() { name.to_owned() } else { format!("{name}({})", arguments.join(", ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULES: IdentifierRules =
        IdentifierRules { sanitize: str::to_owned, is_reserved: |name| name == "event", ignores_case: false };

    #[test]
    fn a_reserved_or_repeated_name_gets_a_suffix_until_it_is_released() {
        let top_level = NameTable::new(&RULES);
        let mut names = NameTable::nested_in(&top_level);
        assert_eq!(["n", "n", "N", "event"].map(|name| names.reserve(name)), ["n", "n_2", "N", "event_2"]);
        names.release("n");
        assert_eq!(names.reserve("n"), "n");
    }

    #[test]
    fn names_that_differ_in_case_collide_where_the_target_ignores_case() {
        let mut names = NameTable::new(&IdentifierRules { ignores_case: true, ..RULES });
        assert_eq!(["n", "N", "Event"].map(|name| names.reserve(name)), ["n", "N_2", "Event_2"]);
    }

    #[test]
    fn an_identifier_is_ascii_and_starts_with_a_letter() {
        assert_eq!(["clé'", "π", "_x"].map(|name| transliterate(name, "_prime")), ["cle_prime", "u03c0", "x_x"]);
    }
}
