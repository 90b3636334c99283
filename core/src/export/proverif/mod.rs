//! The protocol as a ProVerif model. `docs/proverif.md` describes the translation.

mod clauses;
mod conditions;
mod events;
mod patterns;
mod process;
mod queries;
mod reveals;
mod rules;
mod support;
mod symbols;
mod syntax;
mod terms;
mod theory;

use std::collections::BTreeSet;

use super::edges::find_edges;
use super::{Refusal, describe_protocol};
use crate::model::Protocol;
use events::Events;
pub use events::QueryGroup;
use symbols::Symbols;

/// A model in ProVerif's typed language, with the same processes, attacker and goals. It fails with the
/// constructs that such a model cannot represent.
pub fn proverif(protocol: &Protocol) -> Result<String, Vec<Refusal>> {
    support::find_refusals(protocol)?;
    let mut symbols = Symbols::new(protocol);
    let events = Events::new(protocol, &mut symbols);
    let mut used = BTreeSet::new();
    let edges = find_edges(protocol);
    let roles = protocol
        .roles
        .indices()
        .map(|role| process::translate_role(protocol, &symbols, &events, &edges, &mut used, role));
    let roles = roles.collect::<Vec<_>>().join("\n\n");
    let rules = rules::format_declarations(protocol, &symbols, &mut used);
    let sections = [
        syntax::format_comment(&describe_protocol(protocol)),
        theory::format_declarations(&used),
        symbols.format_declarations(protocol),
        rules,
        events.format_declarations(protocol, &symbols),
        queries::declare_queries(protocol, &symbols, &events),
        roles,
        process::format_main_process(protocol, &symbols),
    ];
    Ok(super::join_sections(sections))
}

/// The goals behind the queries of `proverif`, in the model's order.
pub fn proverif_queries(protocol: &Protocol) -> Vec<QueryGroup> {
    events::group_goals(protocol)
}

#[cfg(test)]
mod tests {
    use crate::model;
    use crate::source::Source;

    /// Covers each primitive, both branch statements, injective and non-injective agreement, and forward secrecy.
    const PROTOCOL: &str = "attacker thief;
        tag hello;
        fun shared (a : Host, b : Host) : SharedKey(a, b);
        fun identity (h : Host) : PrivateKey(h);
        fun signing (h : Host) : SignKey(h);
        client C (a : Host, b : Host) at a is {
          establish S at b is (s : Socket);
          new (x : PrivateKey(), n : ForwardSecret(a, b));
          let k = kdf(dh(x, pk(identity(b))), a);
          begin (a sends n);
          begin! (a is alive);
          output s is ({| hello(pk(x)) |}signing(a), { n }k with a, {| hash(n) |}pk(identity(b)));
        }
        server S (a : Host, b : Host) at b is (s : Socket) {
          input s is ({| hello(share : Any) |}pk(signing(a))^-1, rest : Any);
          if rest is { n : Any, n }shared(a, b) {
            end (a sends n) unless compromised(b);
          } else {
            choose { end (a is alive); } or { output s is (keyedhash(shared(a, b), a), {| a |}share); }
          }
        }";

    #[test]
    fn the_model_matches_its_snapshot() {
        let loaded = model::load(Source::new("a.cry", PROTOCOL), None, &mut |_, _| Err(String::new()));
        assert!(loaded.is_valid(), "{:?}", loaded.diagnostics);
        expect_test::expect_file!["snapshots/all_constructs.pv"].assert_eq(&super::proverif(&loaded.protocol).unwrap());
    }
}
