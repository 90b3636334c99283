//! Prints the terms and labels of the IR in the notation of the source text.

use std::borrow::Cow;

use cryptyc_ir::{ArgumentPattern, EventName, Head, LabelPattern, Sort, TermId, Terms};

use crate::lower::presentation::{Notation, Presentation, SymbolSyntax, WILDCARD};
use crate::lower::state_syntax::RecordSyntax;
use crate::terms::writer::{ListWriter, MAX_TERM_LENGTH};

/// Prints the terms of one table: that of a role, a trace or a case.
pub trait TermPrinter {
    fn get_presentation(&self) -> &Presentation;

    fn get_terms(&self) -> &Terms;

    /// The text to print in place of `term`. Without one, a variable or fresh name has its name in the source text.
    fn get_name(&self, term: TermId) -> Option<Cow<'_, str>>;

    /// The exponent to print first in the Diffie-Hellman key `term`, where both shares would serve equally.
    fn get_preferred_exponent(&self, _term: TermId) -> Option<TermId> {
        None
    }

    fn print_term(&self, term: TermId) -> String {
        let mut writer = TermWriter { printer: self, text: String::with_capacity(TYPICAL_TERM_LENGTH) };
        writer.write_term(term);
        writer.text
    }

    /// Prints the head of `term` even if `get_name` has a name for it.
    fn print_definition(&self, term: TermId) -> String {
        let mut writer = TermWriter { printer: self, text: String::with_capacity(TYPICAL_TERM_LENGTH) };
        writer.write_definition(term);
        writer.text
    }

    /// Such as `(a sends m to b)`.
    fn print_label(&self, name: EventName, arguments: &[TermId]) -> String {
        join_label(&self.get_presentation().labels[name], arguments.iter().map(|&argument| self.print_term(argument)))
    }

    /// Such as `(ephemeral _ of a)`. `evaluate` leads from the terms of `label` to those of this table.
    fn print_label_pattern(&self, label: &LabelPattern, evaluate: impl Fn(TermId) -> Option<TermId>) -> String {
        let print_argument = |argument: &ArgumentPattern| {
            argument.get_term().and_then(&evaluate).map_or_else(|| WILDCARD.into(), |term| self.print_term(term))
        };
        join_label(&self.get_presentation().labels[label.name], label.arguments.iter().map(print_argument))
    }

    /// The name of the label, its values and the revealed value, if `term` is the handle of a `reveal`.
    fn split_handle(&self, term: TermId) -> Option<(EventName, &[TermId], TermId)> {
        match (self.get_notation(term)?, self.get_terms().get_arguments(term)) {
            (Notation::RevealHandle(name), [values @ .., value]) => Some((name, values, *value)),
            _ => None,
        }
    }

    /// The syntax of the head of `term`, if that is a symbol.
    fn get_syntax(&self, term: TermId) -> Option<&SymbolSyntax> {
        match self.get_terms().get_head(term) {
            Head::Symbol(symbol) => Some(&self.get_presentation().symbols[symbol]),
            Head::Variable(..) | Head::Name(..) | Head::Atom(_) => None,
        }
    }

    fn get_notation(&self, term: TermId) -> Option<Notation> {
        self.get_syntax(term).map(|syntax| syntax.notation)
    }

    fn get_record_syntax(&self, term: TermId) -> Option<&RecordSyntax> {
        let Head::Symbol(symbol) = self.get_terms().get_head(term) else { return None };
        self.get_presentation().state.records.get(&symbol)
    }

    /// The cells or the variables whose values `record` has after its name and its key, such as `counter(a)`.
    fn print_locations(&self, record: TermId) -> Vec<String> {
        let (names, arity) = match self.get_record_syntax(record) {
            Some(RecordSyntax::Cells { names, arity: arity @ 1.. }) => (names, *arity),
            Some(RecordSyntax::Cells { names, .. } | RecordSyntax::Pass { names, .. }) => return names.clone(),
            _ => return vec![],
        };
        let (mut arguments, mut rest) = (vec![], self.get_terms().get_arguments(record)[1]);
        while arguments.len() + 1 < arity
            && let &[first, others] = self.get_terms().get_arguments(rest)
        {
            arguments.push(self.print_term(first));
            rest = others;
        }
        arguments.push(self.print_term(rest));
        names.iter().map(|name| format!("{name}({})", arguments.join(", "))).collect()
    }

    /// `x`, if `term` is `pk(x)`.
    fn get_private_key(&self, term: TermId) -> Option<TermId> {
        (self.get_notation(term) == Some(Notation::PublicKey)).then(|| self.get_terms().get_arguments(term)[0])
    }
}

/// The bytes that a printed term or label starts with room for.
const TYPICAL_TERM_LENGTH: usize = 56;

/// The `words` in parentheses, with the next of `values` for each `None`.
pub(super) fn join_label(words: &[Option<String>], mut values: impl Iterator<Item = String>) -> String {
    let mut text = String::with_capacity(TYPICAL_TERM_LENGTH);
    text.push('(');
    let items = words.iter().filter_map(|word| word.as_deref().map(Cow::from).or_else(|| values.next().map(Cow::from)));
    for (index, item) in items.enumerate() {
        text.push_str(if index == 0 { "" } else { " " });
        text.push_str(&item);
    }
    text + ")"
}

/// Prints each variable and fresh name of `terms` as the source text writes it.
pub struct SourcePrinter<'a> {
    pub presentation: &'a Presentation,
    pub terms: &'a Terms,
}

impl TermPrinter for SourcePrinter<'_> {
    fn get_presentation(&self) -> &Presentation {
        self.presentation
    }

    fn get_terms(&self) -> &Terms {
        self.terms
    }

    fn get_name(&self, _: TermId) -> Option<Cow<'_, str>> {
        None
    }
}

struct TermWriter<'a, P: ?Sized> {
    printer: &'a P,
    text: String,
}

impl<P: TermPrinter + ?Sized> ListWriter for TermWriter<'_, P> {
    type Term = TermId;

    fn get_text(&mut self) -> &mut String {
        &mut self.text
    }

    fn write_term(&mut self, term: TermId) {
        match self.printer.get_name(term) {
            _ if self.text.len() > MAX_TERM_LENGTH => self.text.push_str("..."),
            Some(name) => self.text.push_str(&name),
            None => self.write_definition(term),
        }
    }
}

impl<'a, P: TermPrinter + ?Sized> TermWriter<'a, P> {
    fn write_definition(&mut self, term: TermId) {
        let (presentation, terms) = (self.printer.get_presentation(), self.printer.get_terms());
        match terms.get_head(term) {
            Head::Symbol(symbol) => self.write_application(&presentation.symbols[symbol], term),
            Head::Variable(variable, _) | Head::Name(variable, _) => {
                self.text.push_str(presentation.get_variable_name(variable));
            }
            Head::Atom(number) => {
                let prefix = if terms.get_sort(term).is_subset_of(Sort::HOST) { "host" } else { "x" };
                self.text.push_str(&format!("{prefix}{number}"));
            }
        }
    }

    fn write_application(&mut self, syntax: &SymbolSyntax, term: TermId) {
        let (printer, name) = (self.printer, syntax.name.as_str());
        let arguments = printer.get_terms().get_arguments(term);
        match syntax.notation {
            Notation::Function | Notation::KeyDerivation => self.write_call(name, arguments.iter().copied()),
            Notation::RevealHandle(label) => {
                let (value, values) = arguments.split_last().expect("a handle holds the revealed value");
                self.text.push_str(&format!("{name} {} is ", printer.print_label(label, values)));
                self.write_term(*value);
            }
            Notation::Xor => self.write_list(&format!("{name}("), arguments.iter().copied(), ")"),
            Notation::Record => self.write_record(term),
            Notation::Pair => self.write_list("(", self.iter_fields(term), ")"),
            Notation::Hash => self.write_call(name, self.iter_fields(arguments[0])),
            Notation::KeyedHash => {
                self.write_call(name, [arguments[1]].into_iter().chain(self.iter_fields(arguments[0])));
            }
            Notation::SymmetricEncryption => self.write_ciphertext("{ ", " }", arguments),
            Notation::AsymmetricEncryption => self.write_ciphertext("{| ", " |}", arguments),
            Notation::PublicKey => {
                match printer.get_syntax(arguments[0]).and_then(|key| key.public_key_name.as_ref()) {
                    Some(name) => {
                        self.write_call(name, printer.get_terms().get_arguments(arguments[0]).iter().copied())
                    }
                    None => self.write_call(name, arguments.iter().copied()),
                }
            }
            Notation::DiffieHellman => {
                let preferred = printer.get_preferred_exponent(term);
                let [left, right] = [arguments[0], arguments[1]]
                    .map(|share| (self.rank_share(share), printer.get_private_key(share) == preferred));
                let own_index = usize::from(right > left);
                let exponent = printer.get_private_key(arguments[own_index]).unwrap_or(arguments[own_index]);
                self.write_call(name, [exponent, arguments[1 - own_index]]);
            }
        }
    }

    fn write_record(&mut self, record: TermId) {
        let (printer, fields) = (self.printer, &self.printer.get_terms().get_arguments(record)[1..]);
        match (printer.get_record_syntax(record), printer.print_locations(record)) {
            (Some(RecordSyntax::Table(name)), _) => {
                self.text.push_str(name);
                self.write_list("(", fields.iter().copied(), ")");
            }
            (Some(RecordSyntax::Entry { line } | RecordSyntax::Pass { line, .. }), locations)
                if locations.is_empty() =>
            {
                self.text.push_str(&format!("the scope of line {line}"));
            }
            (_, locations) => {
                for (index, (location, &value)) in locations.iter().zip(&fields[1..]).enumerate() {
                    self.text.extend([if index == 0 { "" } else { ", " }, location]);
                    // A symbolic value may be named after its cell.
                    if printer.get_name(value).as_deref() != Some(location) {
                        self.text.push_str(" = ");
                        self.write_term(value);
                    }
                }
            }
        }
    }

    /// Of the two shares of a Diffie-Hellman key, the one with the greater rank is printed as its exponent.
    fn rank_share(&self, share: TermId) -> u8 {
        match self.printer.get_private_key(share) {
            None => 0,
            Some(exponent) if self.printer.get_terms().get_sort(exponent) == Sort::NAME => 3,
            Some(exponent) => 1 + u8::from(self.printer.get_syntax(exponent).is_some_and(|key| key.is_private_key)),
        }
    }

    fn write_ciphertext(&mut self, open: &str, close: &str, arguments: &[TermId]) {
        self.write_list(open, self.iter_fields(arguments[0]), close);
        self.write_term(arguments[1]);
        if let Some(&associated_data) = arguments.get(2) {
            self.text.push_str(" with ");
            self.write_term(associated_data);
        }
    }

    /// The fields of a right-nested tuple, or `term` alone if it is no pair.
    fn iter_fields(&self, term: TermId) -> impl Iterator<Item = TermId> + use<'a, P> {
        let (printer, mut rest) = (self.printer, Some(term));
        std::iter::from_fn(move || match (printer.get_notation(rest?), printer.get_terms().get_arguments(rest?)) {
            (Some(Notation::Pair), &[first, others]) => rest.replace(others).and(Some(first)),
            _ => rest.take(),
        })
    }
}
