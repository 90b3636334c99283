//! Prints the terms of the model in the syntax of the language.

use super::{EventSignature, Protocol, StepId};
use crate::terms::writer::{ListWriter, MAX_TERM_LENGTH};
use crate::terms::{Op, Operator, TermId};

impl Protocol {
    pub fn print_term(&self, term: TermId) -> String {
        let mut writer = TermWriter { protocol: self, text: String::new() };
        writer.write_term(term);
        writer.text
    }

    /// An operand of a comparison at `step`, by its name if a `let` gives it one. It is `None` for a numeral.
    pub fn print_operand(&self, step: StepId, term: TermId) -> Option<String> {
        let mut abbreviations = self.roles[self.steps[step].role].abbreviations.iter();
        match abbreviations.rfind(|it| it.term == term && it.arguments.is_empty() && self.is_ancestor(it.after, step)) {
            Some(abbreviation) => Some(abbreviation.name.clone()),
            None if matches!(self.terms.get_op(term), Op::Integer(_)) => None,
            None => Some(self.print_term(term)),
        }
    }
}

impl EventSignature {
    /// The words, with `_` for each value.
    pub fn print(&self) -> String {
        self.words.iter().map(|word| word.as_deref().unwrap_or("_")).collect::<Vec<_>>().join(" ")
    }
}

struct TermWriter<'p> {
    protocol: &'p Protocol,
    text: String,
}

/// How tightly the outermost operator of a term binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Sum,
    Product,
    /// A negation, or a term with no operator.
    Unary,
}

impl TermWriter<'_> {
    fn get_precedence(&self, term: TermId) -> Precedence {
        let Protocol { terms, integers, .. } = self.protocol;
        match terms.view(term) {
            (Op::Arithmetic(Operator::Multiply), _) => Precedence::Product,
            (Op::Arithmetic(Operator::Subtract), &[left, _]) if matches!(terms.get_op(left), Op::Integer(id) if integers[id].is_zero()) => {
                Precedence::Unary
            }
            (Op::Arithmetic(_), _) => Precedence::Sum,
            _ => Precedence::Unary,
        }
    }

    /// Writes `term`, in parentheses if it binds more loosely than `minimum`.
    fn write_operand(&mut self, term: TermId, minimum: Precedence) {
        if self.get_precedence(term) < minimum { self.write_list("(", [term], ")") } else { self.write_term(term) }
    }
}

impl ListWriter for TermWriter<'_> {
    type Term = TermId;

    fn get_text(&mut self) -> &mut String {
        &mut self.text
    }

    fn write_term(&mut self, term: TermId) {
        let (protocol, terms) = (self.protocol, &self.protocol.terms);
        let (op, arguments) = terms.view(term);
        match op {
            _ if self.text.len() > MAX_TERM_LENGTH => self.text.push_str("..."),
            Op::Variable(variable, _) | Op::Fresh(variable, _) => {
                self.text.push_str(&protocol.variables[variable].name)
            }
            Op::Global(global) => self.write_call(&protocol.globals[global].name, arguments.iter().copied()),
            Op::Tag(tag) => self.write_call(&protocol.tags[tag].name, arguments.iter().copied()),
            Op::Constructor(id) => self.write_call(&protocol.constructors[id].name, arguments.iter().copied()),
            Op::Destructor(id) => self.write_call(&protocol.destructors[id].name, arguments.iter().copied()),
            Op::PublicKey => self.write_call("pk", arguments.iter().copied()),
            Op::Integer(id) => self.text.push_str(&protocol.integers[id].to_string()),
            Op::Read(cell, _) if arguments.is_empty() => self.text.push_str(&protocol.cells[cell].name),
            Op::Read(cell, _) => self.write_call(&protocol.cells[cell].name, arguments.iter().copied()),
            Op::Now(_) => self.text.push_str("now"),
            Op::Arithmetic(operator) => {
                let precedence = self.get_precedence(term);
                if precedence == Precedence::Unary {
                    self.text.push('-');
                } else {
                    self.write_operand(arguments[0], precedence);
                    self.text.extend([" ", operator.spelling(), " "]);
                }
                let minimum = if precedence == Precedence::Sum { Precedence::Product } else { Precedence::Unary };
                self.write_operand(arguments[1], minimum);
            }
            Op::Kdf => self.write_call("kdf", arguments.iter().copied()),
            Op::Xor => self.write_call("xor", arguments.iter().copied()),
            Op::Pair => self.write_list("(", terms.iter_fields(term), ")"),
            Op::Hash => self.write_list("hash(", terms.iter_fields(arguments[0]), ")"),
            Op::KeyedHash => {
                self.write_list("keyedhash(", [arguments[1]].into_iter().chain(terms.iter_fields(arguments[0])), ")")
            }
            Op::Encrypt | Op::AsymmetricEncrypt => {
                let (open, close) = if op == Op::Encrypt { ("{ ", " }") } else { ("{| ", " |}") };
                self.write_list(open, terms.iter_fields(arguments[0]), close);
                self.write_operand(arguments[1], Precedence::Unary);
                if let Some(&data) = arguments.get(2) {
                    self.text.push_str(" with ");
                    self.write_operand(data, Precedence::Unary);
                }
            }
            Op::Dh => {
                let get_rank = |share: TermId| {
                    let op = protocol.get_private_key(share).map(|key| terms.get_op(key));
                    op.map(|op| (protocol.has_public_key(op), matches!(op, Op::Fresh(..))))
                };
                let own_index = usize::from(get_rank(arguments[1]) > get_rank(arguments[0]));
                let exponent = protocol.get_private_key(arguments[own_index]);
                self.write_call("dh", exponent.into_iter().chain([arguments[1 - own_index]]));
            }
            Op::Inverse => match terms.view(arguments[0]) {
                (Op::Global(global), arguments) if let Some(name) = &protocol.globals[global].public_name => {
                    self.write_call(name, arguments.iter().copied())
                }
                _ if protocol.get_private_key(term).is_some() => self.write_call("pk", arguments.iter().copied()),
                _ => self.write_list("", [arguments[0]], "^-1"),
            },
        }
    }
}
