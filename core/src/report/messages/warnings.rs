//! Messages for the warnings of name resolution.

use super::{HOSTS_ARE_PUBLIC, Header, get_source_text, keys};
use crate::diagnostic::Diagnostic;
use crate::model::error::ResolveWarning;
use crate::source::Sources;

pub(super) fn render(warning: &ResolveWarning, header: Header, sources: &Sources) -> Diagnostic {
    use ResolveWarning::*;
    match warning {
        ImportedAttacker { attacker, declaration } => header
            .with_message(format!("`attacker {attacker};` in an imported file does not apply to this one"))
            .related(*declaration, "the imported declaration")
            .help(format!(
                "this file is checked against an `insider`: write `attacker {attacker};` or `attacker insider;` here"
            )),
        UnreachableStatement { cause } => header
            .with_message("no run reaches this statement")
            .related(*cause, "every path through this statement stops")
            .help("delete it, or move it before the `stop`"),
        ArithmeticOnCiphertext => header
            .with_message("arithmetic on a ciphertext always fails")
            .help("a key and associated data bind more tightly than an operator: write `{ ... }key with (n + 1)`"),
        XorOfTuple => header
            .with_message("`xor` does not distribute over this tuple")
            .note("the attacker cannot change one field under the mask, as it can under a stream cipher")
            .help("to model a stream cipher, mask each field separately: `(xor(a, pad1), xor(b, pad2))`"),
        NoGoal => header
            .with_message("this file has no goal, so there is nothing to prove")
            .help("state one with `begin` and `end`, or give a value a secret type such as `Private(a, b)`"),
        SimilarKeyType { name, has_parameters, declaration } => {
            let arguments = if *has_parameters { "(...)" } else { "" };
            header
                .with_message(format!("this key is independent of `{name}`"))
                .related(*declaration, "this has a similar type")
                .note("a type denotes a declared key only if a `fun` has exactly that type, for all hosts")
                .help(format!(
                    "if they are the same key, write `{name}{arguments}` where it is used; if not, declare a `fun` of this type"
                ))
        }
        NotAKeyPair { key, rewrite } => {
            let warning = header
                .with_message(format!("`{key}` is not declared as half of a key pair, and no `pk` is applied to it"))
                .note(
                    "under any key but a public one, `{| ... |}key` is a signature, which shows its content to anyone",
                )
                .help("shared-key encryption is `{ ... }key`, with no bars");
            rewrite.iter().fold(warning, |warning, rewrite| {
                let [body, key] = [rewrite.body, rewrite.key].map(|span| get_source_text(sources, span));
                warning.fix("Write `{ ... }key`", rewrite.ciphertext, format!("{{ {body} }}{key}"))
            })
        }
        HostAsPrivateKey { host } => header
            .with_message(format!("the host `{host}` is used as a private key, and the attacker knows every host"))
            .help("declare `fun sk (h : Host) : PrivateKey(h);`, and write `sk(h)` and `pk(sk(h))`"),
        SwappedDh(swapped) => keys::render_swapped_dh(swapped, true, header, sources),
        KeyPairAsSharedKey { key, is_public, rewrite } => {
            let (kind, consequence) = match is_public {
                true => ("public", "anyone who has the public key can decrypt it"),
                false => ("private", "the public key can neither construct nor verify it"),
            };
            let warning = header
                .with_message(format!("the {kind} key `{key}` is used as a shared key"))
                .note(format!("`{{ ... }}key` is symmetric encryption, so {consequence}"))
                .help(
                    "public-key encryption and signatures are `{| ... |}key`, and their patterns are `{| ... |}key^-1`",
                );
            rewrite.iter().fold(warning, |warning, rewrite| {
                let [body, key] = [rewrite.body, rewrite.key].map(|span| get_source_text(sources, span));
                let inverse = if rewrite.needs_inverse { "^-1" } else { "" };
                let title = format!("Write `{{| ... |}}key{inverse}`");
                warning.fix(title, rewrite.ciphertext, format!("{{| {body} |}}{key}{inverse}"))
            })
        }
        SecretHost { host } => header
            .with_message(format!("`{host}` is a host, so it cannot be secret"))
            .note(HOSTS_ARE_PUBLIC)
            .help("delete this goal; to check that an identity is not sent in clear, send a fresh secret with it"),
        WordIsVariable { word, variable, is_same_role } => header
            .with_message(format!("`{word}` is not in scope, so it is only a word of this label"))
            .related(
                *variable,
                match is_same_role {
                    true => "the role binds it here, but the label is outside that scope",
                    false => "it is a variable in this label",
                },
            )
            .help(format!("bind `{word}` before the label, or choose another word")),
        EndWithoutBegin { signature, similar_begin } => {
            let warning = header.with_message(format!("no `begin` has the words `({signature})`")).help(
                "a correspondence needs a `begin` and an `end` with the same words, and values at the same positions",
            );
            similar_begin
                .iter()
                .fold(warning, |warning, (other, span)| warning.related(*span, format!("this one has `({other})`")))
        }
    }
}
