//! The protocol as a model for another verifier. `docs/proverif.md` and `docs/tamarin.md` describe the translations.

mod edges;
mod goals;
mod names;
mod proverif;
mod refusals;
mod tables;
mod tamarin;

pub use proverif::{QueryGroup, proverif, proverif_queries};
pub use refusals::{Construct, MAX_CASES, MAX_UNARY_INTEGER, Refusal};
pub use tamarin::{Lemma, TamarinModel, tamarin};

use crate::model::{Attacker, Protocol};

/// A verifier that a protocol can be exported to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Proverif,
    Tamarin,
}

impl Target {
    /// Returns the text of the model, or the constructs that this target cannot represent.
    pub fn export(self, protocol: &Protocol) -> Result<String, Vec<Refusal>> {
        match self {
            Self::Proverif => proverif(protocol),
            Self::Tamarin => tamarin(protocol).map(|model| model.text),
        }
    }
}

/// The text of a model's first comment.
fn describe_protocol(protocol: &Protocol) -> String {
    let attacker = match protocol.attacker {
        Attacker::Outsider => "an outsider",
        Attacker::Insider => "an insider",
        Attacker::Thief => "a thief",
    };
    let file = protocol.sources.first().map_or("", |source| &source.name);
    format!("{file}, exported by Cryptyc. The attacker is {attacker}.")
}

/// Puts an empty line between the sections that are not empty.
fn join_sections(sections: impl IntoIterator<Item = String>) -> String {
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n"
}
