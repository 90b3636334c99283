//! Messages for errors of name resolution.

use super::{HOSTS_ARE_PUBLIC, Header, get_source_text, keys, names, primitives};
use crate::diagnostic::{Diagnostic, counted, find_closest_name};
use crate::model::BundledModule;
use crate::model::error::{Barrier, MisplacedForm, ResolveError, TypePosition};
use crate::source::Sources;

/// The maximum number of parameter names in a help message.
const MAX_LISTED_PARAMETERS: usize = 20;

pub(super) fn render(error: &ResolveError, header: Header, sources: &Sources) -> Diagnostic {
    use ResolveError::*;
    let span = header.span;
    match error {
        ImportNotFound { name, cause, is_missing } => {
            let error = header
                .with_message(format!("cannot import `{name}`"))
                .note(cause)
                .help(format!("`import {name};` reads `{name}.cry` from the directory of this file"));
            match find_closest_name(name, BundledModule::ALL.iter().map(|module| module.name)).filter(|_| *is_missing) {
                Some(module) => {
                    error.suggest(span, module).help(format!("did you mean the bundled module `{module}`?"))
                }
                None => error,
            }
        }
        ExpansionTooLarge => header
            .with_message("this is too large once its definitions are expanded")
            .help("a definition that uses another twice doubles in size: use fewer levels of definitions"),
        ExpansionTooDeep => header
            .with_message("this is nested too deeply once its definitions are expanded")
            .help("use fewer levels of definitions"),
        Unresolved => header.with_message("internal error: this could not be resolved"),

        UndefinedName { name, usage, namesakes, suggestion, import } => {
            let error = names::render_undefined(name, *usage, namesakes, suggestion.as_ref(), header);
            import.iter().fold(error, |error, &import| names::suggest_import(error, name, import, sources))
        }
        InconsistentHostName { name, is_word, host, declaration } => header
            .with_message(match is_word {
                true => format!("`{name}` is only a word of this label, but it is almost the name `{host}`"),
                false => format!("undefined name `{name}`"),
            })
            .related(*declaration, format!("this `at` declares a host `{host}`"))
            .help(format!(
                "if `{name}` and `{host}` are the same host, correct whichever is misspelled; if not, declare `{name}`"
            )),
        MisspelledHost { host, intended, evidence, is_parameter } => header
            .with_message(format!("`at {host}` declares a new constant host, whose name is almost `{intended}`"))
            .related(*evidence, if *is_parameter { "the parameter" } else { "the other spelling" })
            .suggest(span, intended)
            .help(match is_parameter {
                true => format!("did you mean `{intended}`? If not, declare `public {host} : Host;`"),
                false => format!(
                    "did you mean `{intended}`? If they differ, declare both, as in `public {intended} : Host;`"
                ),
            }),
        RedeclaredBuiltIn { name } => header.with_message(format!("`{name}` is built in")).help("rename this one"),
        DuplicateDeclaration { name, previous } => header
            .with_message(format!("`{name}` is declared twice"))
            .related(*previous, "the other declaration")
            .help(match sources[previous.file].is_bundled() {
                true => format!(
                    "the bundled module `{}` declares it: delete one of the two, or rename your own",
                    sources[previous.file].file_name()
                ),
                false => "rename this one".into(),
            }),
        DuplicateAttacker { previous } => header
            .with_message("this file already declares its attacker")
            .related(*previous, "declared here")
            .help("keep one of the two lines"),
        DuplicateBinding { name, previous, is_binder } => header
            .with_message(format!("`{name}` is already bound"))
            .related(*previous, "first bound here")
            .help(describe_rebinding_remedy(name, *is_binder)),
        VariableShadowsConstant { name, constant, is_binder } => header
            .with_message(format!("`{name}` is already the name of a constant"))
            .related(*constant, "the constant")
            .help(describe_rebinding_remedy(name, *is_binder)),
        ImplicitHostIsVariable { name, variable } => header
            .with_message(format!("`{name}` is a constant host here, and a variable elsewhere"))
            .related(*variable, "the variable")
            .help(format!("to run the role at any host, add the parameter `{name} : Host`; or rename one of the two")),
        DeclaredXor { name } => header
            .with_message(format!("`{name}` cannot be declared"))
            .note("a declaration would lack the algebraic laws of exclusive-or, so a proof would miss real attacks")
            .help("exclusive-or is built in: delete the declaration and write `xor(a, b)`, or choose another name"),
        RecursiveDefinition { name, via } => {
            let error = header
                .with_message(format!("`{name}` is defined in terms of itself"))
                .help("write each level that you need as a separate declaration");
            via.iter()
                .fold(error, |error, (other, span)| error.related(*span, format!("`{name}` depends on `{other}`")))
        }

        IncorrectArity { name, parameters, given, declaration } => header
            .with_message(format!("`{name}` takes {}, and is given {given}", counted(parameters.len(), "argument")))
            .related(*declaration, "declared here")
            .help(format!(
                "the form is `{name}({})`",
                parameters[..parameters.len().min(MAX_LISTED_PARAMETERS)].join(", ")
            )),
        IncorrectBuiltInArity { function, given } => {
            let parameters = match function.as_str() {
                "hash" => "term, ...",
                "keyedhash" => "key, term, ...",
                "kdf" => "secret, term, ...",
                "pk" => "secret",
                "xor" => "term, term, ...",
                _ => "secret, share",
            };
            header
                .with_message(format!("`{function}` cannot take {}", counted(*given, "argument")))
                .help(format!("the form is `{function}({parameters})`"))
        }
        MissingArguments { name, declaration } => header
            .with_message(format!("`{name}` needs its arguments"))
            .related(*declaration, "declared here")
            .help(format!("write `{name}(...)`; if you meant a variable of that name, bind it first")),
        IncorrectFieldCount { tag, expected, given, reference, has_contract } => {
            let fields = counted(*expected, "field");
            header
                .with_message(format!("`{tag}` has {fields}, and is given {given}"))
                .related(*reference, format!("{} with {fields}", if *has_contract { "declared" } else { "first used" }))
                .help("a tag has the same number of fields everywhere: use another tag for another kind of message")
        }
        UnexpectedTypeArguments { name, given, is_nonce_type } => header
            .with_message(format!("`{name}` cannot take {}", counted(*given, "argument")))
            .help(match is_nonce_type {
                true => "facts belong to a challenge or a response that is sent in secret, or to a `PoshResp`",
                false => "only `Public`, `Private`, `ForwardSecret` and the key types name holders",
            }),

        MisplacedForm(form) => render_misplaced_form(form, header),
        MisplacedType { name, position, declaration } => {
            let error = render_misplaced_type(name, *position, header);
            declaration.iter().fold(error, |error, &span| error.related(span, "declared here"))
        }
        WrongVisibility { name, is_secret_type, is_host, type_span } => {
            let (actual, expected, secrecy) =
                if *is_secret_type { ("public", "private", "secret") } else { ("private", "public", "not secret") };
            let error = header
                .with_message(format!("`{name}` is declared `{actual}`, but its type is {secrecy}"))
                .related(*type_span, format!("this type is {secrecy}"))
                .help(format!("write `{expected}`, or change the type"))
                .fix(format!("Write `{expected}`"), span, expected);
            if *is_host { error.note(HOSTS_ARE_PUBLIC) } else { error }
        }
        NotAHost { name } => header
            .with_message(format!("`{name}` is not a host"))
            .help("name a constant host, a parameter or a received value"),
        ActorNotAHost { name, declaration, is_secret } => {
            let error = header
                .with_message(format!("`{name}` is not a host"))
                .related(*declaration, "declared here")
                .help("a role runs at a constant host, or at a parameter of type `Host` or `Server`");
            if *is_secret { error.note(HOSTS_ARE_PUBLIC) } else { error }
        }

        UsedBeforeBinding { name, binder } => header
            .with_message(format!("`{name}` is used before the pattern binds it"))
            .related(*binder, "bound here")
            .note("a pattern is matched from left to right, and a key is needed before its plaintext")
            .help("bind it at its first use, or receive this part as `Any` and `match` it afterwards"),
        BinderUnderBarrier { name, barrier } => render_binder_under_barrier(name, *barrier, header),
        DecryptionUnderBarrier => header
            .with_message("this part of the pattern is constructed and compared, so it cannot be decrypted")
            .help("receive the ciphertext itself, use its name here, and decrypt it with a `match`"),

        SelfReferentialKey => header
            .with_message("this key is defined in terms of itself")
            .help("only a secret key can name itself in its type, and only as a whole argument"),
        PublicKeyInKeyPairType { name } => header
            .with_message(format!("the type of a key pair cannot use the public key `{name}`"))
            .help("name the host that owns the key"),
        AmbiguousKey { ty, kind, candidates, key } => keys::render_ambiguous(ty, *kind, candidates, key, header),
        KeyNotHeld { key, actor, owners, declaration, intended_actor } => {
            let error = keys::render_not_held(key, actor, *owners, header);
            let error =
                declaration.iter().fold(error, |error, &span| error.related(span, "its holders are declared here"));
            intended_actor.iter().fold(error, |error, (intended, span)| {
                let error = error.related(*span, format!("this declares a new constant host `{actor}`"));
                error.suggest(*span, intended).help(format!("did you mean `at {intended}`?"))
            })
        }
        SwappedDh(swapped) => keys::render_swapped_dh(swapped, false, header, sources),
        DuplicateKeyParameter { name, previous: (previous, previous_span), rewrite } => {
            let error = header
                .with_message(format!("`{name}` and `{previous}` are the same key"))
                .related(*previous_span, "this parameter has the same type")
                .note("a key parameter denotes the one long-term key of its type")
                .help("for two keys, declare a `fun` for each and delete both parameters; for one key, use one name");
            rewrite.iter().fold(error, |error, rewrite| {
                let binding = format!("let {name} = {previous};");
                let replacement = format!("{}\n  {binding}", get_source_text(sources, rewrite.header_tail));
                let title = format!("Replace the parameter with `{binding}`");
                error.fix(title, rewrite.parameter.to(rewrite.header_tail), replacement)
            })
        }
        State(error) => super::state::render(error, header, sources),
        NestedDh => header
            .with_message("the share of a `dh` cannot be another `dh`")
            .note("only two exponents commute in this model, so a proof would miss attacks on a real group")
            .help("group Diffie-Hellman is not modelled; combine two-party secrets with `kdf`"),
        InvalidSymmetricFun { name, defect } => keys::render_asymmetry(name, *defect, header),
        DuplicateIdentityShare { previous } => header
            .with_message("this protocol already has a constant of type `IdentityShare`")
            .related(*previous, "declared here")
            .help("a group has one identity element: delete this constant and use the other"),

        FunctionInRule { name } => primitives::render_function_in_rule(name, header),
        UnboundRuleVariable { name } => header
            .with_message(format!("the left side of this rule does not determine `{name}`"))
            .help(primitives::RULE_RESULT_HELP),
        RuleArityMismatch { name, expected, given, previous } => {
            primitives::render_arity_mismatch(name, [*expected, *given], *previous, header)
        }
        RuleVisibilityMismatch { name, is_private, previous } => {
            primitives::render_visibility_mismatch(name, *is_private, *previous, header)
        }
        OverlappingRules { name, previous } => primitives::render_overlap(name, *previous, header),
        MisplacedDestructor(ban) => primitives::render_misplaced_destructor(*ban, header),
        UnknownLabel { signature, is_reveal, similar } => {
            let keyword = if *is_reveal { "reveal" } else { "begin" };
            let error = header
                .with_message(format!("no `{keyword}` has the words `({signature})`"))
                .note("a name that is in scope is a value, as `_` is, and any other name is a word")
                .help(format!("write the words of a `{keyword}`, with values at the same positions"));
            similar.iter().fold(error, |error, (other, span)| error.related(*span, format!("this one has `({other})`")))
        }

        TypeInSophChallenge => header
            .with_message("a `SophChall` cannot require a type")
            .help("keep only `begun` and `!begun` here, and state types in a contract or use `SoshChall`"),
        ChallengeTypesItsNonce => header
            .with_message("a challenge cannot give a type to its own nonce")
            .help("the facts of a challenge may give types to other values, and name the nonce in a label"),
        BegunInContract => header
            .with_message("a contract cannot state `begun` outside a challenge or a response")
            .note("`begun` is an effect that is discharged once, but a message can be replayed")
            .help("write `!begun` with `begin!`, or attach it to a nonce: `n : PoshResp(begun (...))`"),
        SecretTuple => header
            .with_message("a tuple cannot have a secret type")
            .help("one secret field would satisfy it: assert each field that should be secret"),
        ReceivedHolder { peer, binder, is_forward, peer_parameters, type_span } => {
            let name = if *is_forward { "ForwardSecret" } else { "Private" };
            let explicit_type = format!("{name}({})", peer_parameters.join(", "));
            let error = header
                .with_message(format!("this bare `{name}` would get the received value `{peer}` as its holder"))
                .related(*binder, "the attacker chooses this value")
                .note(format!("the goal would hold unless `{peer}` is compromised, so the attacker could void it"))
                .help(format!(
                    "name the holders, as in `{explicit_type}`; if `{peer}` is meant, write `{name}({peer})`"
                ));
            type_span
                .iter()
                .fold(error, |error, &span| error.fix(format!("Write `{explicit_type}`"), span, &explicit_type))
        }
        WordBoundInPattern { word, binder, inlining } => {
            let error = header
                .with_message(format!("`{word}` is only a word here, but a named pattern of this role binds it"))
                .related(*binder, "this binder is not in scope outside its pattern")
                .note("the label would not depend on the received value")
                .help(format!("to use the value, bind `{word}` in the role; to keep the word, rename one of the two"));
            match *inlining {
                Some((site, body)) => {
                    error.fix(format!("Bind `{word}` in the role"), site, get_source_text(sources, body))
                }
                None => error.fix(format!("Rename the word to `{word}_word`"), span, format!("{word}_word")),
            }
        }
        NearMissWord { word, intended, declaration } => header
            .with_message(format!("`{word}` is only a word of this label, but it is almost the name `{intended}`"))
            .related(*declaration, "the label does not depend on this value")
            .suggest(span, intended)
            .help(format!("did you mean `{intended}`? If not, declare `public {word} : Word;`")),
    }
}

fn describe_rebinding_remedy(name: &str, is_binder: bool) -> String {
    match is_binder {
        true => format!("to compare with it, write `{name}` with no type; to bind a new value, use a new name"),
        false => "rename this one".into(),
    }
}

fn render_misplaced_form(form: &MisplacedForm, header: Header) -> Diagnostic {
    use MisplacedForm::*;
    let render = |message: &str, help: &str| header.with_message(message).help(help);
    match form {
        FactAsMessage => render(
            "a fact is not a message",
            "a fact follows a pattern in square brackets, or is an argument of a nonce's type",
        ),
        Unless => render(
            "`unless` is not allowed here",
            "it follows an `end`, an `assert`, a `new`, or a fact in square brackets",
        ),
        FormulaInFact => render(
            "only `compromised(...)` can excuse a fact of a pattern, a contract or a type",
            "state this condition after the `unless` of an `end`, an `assert` or a `new`",
        ),
        AnnotationInTerm => {
            render("a term cannot contain a type", "delete the type: only a pattern binds, and `assert` states a type")
        }
        PatternInTerm => render("only a pattern can contain this", "patterns follow `is` in `input`, `match` and `if`"),
        InverseInTerm => render(
            "`^-1` decrypts or verifies, which only a pattern can do",
            "to sign or encrypt, write `{| ... |}key` with the key that constructs the message",
        ),
        NamedPatternInTerm { name } => {
            render(&format!("expected a term, found the pattern `{name}`"), "write the values, or declare a `term`")
        }
        TypeInTerm { name } => {
            let help = match name.as_str() {
                "SharedKey" | "HashKey" => {
                    format!("declare `fun key (a : Host, b : Host) : {name}(a, b);`, and write `key(a, b)`")
                }
                "PrivateKey" | "PublicKey" | "SignKey" | "AuthKey" => {
                    format!("declare `fun key (h : Host) : {name}(h);`, and write `key(h)`")
                }
                _ => "generate a value of the type with `new (name : Type);`".into(),
            };
            render(&format!("expected a term, found the type `{name}`"), &help)
        }
        SocketInTerm { name } => {
            render(&format!("expected a term, found the socket `{name}`"), "a socket follows `input` or `output`")
        }
        CompoundBinder => render(
            "only a name can be bound",
            "to give a term a type, state a fact after the pattern: `[ term : Type ]`",
        ),
        AssertionWithoutType => render(
            "`assert` needs a condition, or a term and its type",
            "the form is `assert a == b;` or `assert term : Type;`; for a correspondence with a `begin`, write `end`",
        ),
        NotAFact => render("expected a fact", "a fact is `begun (...)`, `!begun (...)` or `term : Type`"),
    }
}

fn render_misplaced_type(name: &str, position: TypePosition, header: Header) -> Diagnostic {
    use TypePosition::*;
    let subject = match position {
        Value => "the type of a value",
        NonceBase => "the base of a `nonce` type",
        Constant { .. } => "the type of a constant",
        Fun => "the type of a `fun`",
        RoleParameter { .. } => "the type of a role's parameter",
        New { .. } => "the type of a fresh name",
    };
    let error = header.with_message(format!("`{name}` cannot be {subject}")).help(match position {
        Value if name == "Word" => "declare a word with `public name : Word;`",
        Value if name == "IdentityShare" => "declare the identity share with `public name : IdentityShare;`",
        Value => "`establish` and a server's header bind sockets",
        NonceBase => "use `Un`, `Public`, `Private`, `ForwardSecret` or the type of a secret key",
        Constant { is_public_key: true } => {
            "declare the private key and apply `pk` to it, or declare a `fun` of this type"
        }
        Constant { .. } => {
            "use `Public`, `Un`, `Host` or `Word`, or for a `private` constant `Private` or the type of a secret key"
        }
        Fun => "use the type of a key, `Private`, `Public` or `Un`",
        RoleParameter { .. } => {
            "the attacker chooses a `Host`, `Server`, `Public`, `Un` or `Any`; generate anything else with `new`"
        }
        New { is_public_key: true, .. } => {
            "generate the private key, as in `new (x : PrivateKey(a));`, and write `pk(x)`"
        }
        New { is_response: true, .. } => {
            "a nonce is generated as a challenge, such as `PoshChall()`, and is returned as a response"
        }
        New { .. } => "use `Public`, `Private`, `Un`, `Any`, the type of a secret key, a challenge or a `nonce` type",
    });
    match position {
        RoleParameter { is_secret: true } => {
            error.note(format!("no parameter is secret unless it is a key; {HOSTS_ARE_PUBLIC}"))
        }
        _ => error,
    }
}

fn render_binder_under_barrier(name: &str, barrier: Barrier, header: Header) -> Diagnostic {
    let location = match barrier {
        Barrier::OneWayFunction => "under a one-way function",
        Barrier::Constructor => "under a constructor, which is one-way",
        Barrier::Destructor => "in the arguments of a destructor",
        Barrier::Dh => "under `dh`, which is one-way",
        Barrier::Xor => "under `xor`",
        Barrier::NamedTerm => "in the arguments of a named term",
        Barrier::Arithmetic => "under arithmetic",
        Barrier::Cell => "in the arguments of a cell",
        Barrier::Key => "in a key",
        Barrier::AssociatedData => "in associated data, which the ciphertext does not contain",
        Barrier::NoInverse => "in a ciphertext that the pattern does not decrypt",
    };
    header.with_message(format!("`{name}` cannot be bound {location}")).help(match barrier {
        Barrier::NamedTerm => "use a `pattern`, which can bind, or receive the value elsewhere",
        Barrier::Xor => "receive the whole value, and unmask it with `let`, as in `let text = xor(masked, pad);`",
        Barrier::Arithmetic => "bind the whole value as an `Int`, and compute the operand from it with `let`",
        Barrier::Constructor => "receive the whole term as `Any`, and apply a destructor to it with `let`",
        Barrier::NoInverse => "write `{| ... |}key^-1`, with the private key to decrypt or the public key to verify",
        _ => "receive the value elsewhere, and write only its name here",
    })
}
