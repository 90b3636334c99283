//! The events that record a reveal: one for its label, and one for each secret that its value may hold.

use oxc_index::IndexVec;

use super::symbols::Symbols;
use crate::export::goals::{list_all_taken_parts, may_be_tuple};
use crate::export::names::NameTable;
use crate::export::names::format_call;
use crate::model::{EventSignatureId, Protocol};

pub struct Reveals {
    /// For the signature of each `reveal`, the event that records its label.
    pub label_events: IndexVec<EventSignatureId, Option<String>>,
    /// The event that records a part of the value, if a reveal of its own value can excuse some goal.
    pub taken_event: Option<String>,
    /// The predicate that looks through tuples and tags, if a recorded part can be one at run time.
    containment_predicate: Option<String>,
}

impl Reveals {
    pub fn new(protocol: &Protocol, names: &mut NameTable) -> Self {
        let label_events = protocol.event_signatures.iter();
        let label_events = label_events.map(|it| it.is_reveal.then(|| names.reserve_event("revealed", it))).collect();
        let parts = list_all_taken_parts(protocol);
        Self {
            label_events,
            taken_event: (!parts.is_empty()).then(|| names.reserve("taken")),
            containment_predicate: parts
                .iter()
                .any(|&part| may_be_tuple(protocol, part))
                .then(|| names.reserve("contains")),
        }
    }

    /// Returns the disjuncts which say that the attacker took `value`. `add_variable` declares a variable of the query.
    pub fn format_own_value_excuse(&self, value: &str, add_variable: impl FnOnce(&str) -> String) -> Vec<String> {
        let Some(taken) = &self.taken_event else { return vec![] };
        let within_part = self.containment_predicate.as_ref().map(|contains| {
            let part = add_variable("part");
            format!("(event({taken}({part})) && {contains}({part}, {value}))")
        });
        [format!("event({taken}({value}))")].into_iter().chain(within_part).collect()
    }

    /// A tag contains what the tuple of its fields does, which takes one clause for any number of fields.
    pub fn declare_containment_predicate(&self, symbols: &Symbols) -> Option<String> {
        let contains = self.containment_predicate.as_ref()?;
        let mut names = NameTable::nested_in(&symbols.names);
        let [x, first, rest] = ["x", "first", "rest"].map(|name| names.reserve(name));
        let mut clauses = vec![format!("forall {x}: bitstring; {contains}({x}, {x})")];
        let mut add_clause = |fields: &[String], inner: &str, outer: &str| {
            let variables = fields.join(", ");
            clauses.push(format!(
                "forall {x}, {variables}: bitstring; {contains}({inner}, {x}) -> {contains}({outer}, {x})"
            ));
        };
        let pair = [first, rest];
        pair.iter().for_each(|field| add_clause(&pair, field, &format_call("", &pair)));
        let mut fields = vec![];
        for (tag, arity) in symbols.iter_used_tags().filter(|&(_, arity)| arity > 0) {
            fields.resize_with(fields.len().max(arity), || names.reserve("field"));
            let opening: String = fields[1..arity].iter().map(|field| format!("({field}, ")).collect();
            let tuple = format!("{opening}{}{}", fields[0], ")".repeat(arity - 1));
            add_clause(&fields[..arity], &tuple, &format_call(tag, &fields[..arity]));
        }
        Some(format!("pred {contains}(bitstring, bitstring).\nclauses\n  {}.", clauses.join(";\n  ")))
    }
}
