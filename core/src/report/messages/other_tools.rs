//! Help for names from textbooks and other tools.
//!
//! These take precedence over a spelling suggestion: `send` is not a misspelling of `end`, and declaring a tag `encrypt`
//! would give a protocol with no encryption.

pub(super) fn get_statement_help(keyword: &str) -> Option<&'static str> {
    Some(match keyword {
        "send" | "out" => "a message is sent with `output socket is (first, second);`",
        "receive" | "recv" | "in" => "a message is received with `input socket is (known, unknown : Any);`",
        "leak" | "leaks" | "compromise" | "corrupt" | "phase" => {
            "`reveal (label) is term;` lets the attacker take a value, and `unless revealed (label)` excuses a goal"
        }
        "for" | "foreach" | "do" | "until" => "a loop is `while i < 10 { ... i = i + 1; }`, after `var i = 0;`",
        "loop" | "forever" => "`repeat { ... }` runs its block any number of times",
        "break" | "continue" => {
            "a loop is left only by its condition or by `stop;`: assign a `var` that the condition tests"
        }
        "return" | "exit" | "abort" | "halt" => "`stop;` ends the run",
        "elif" | "elsif" | "elseif" | "switch" => "a chain of tests is `if ... { ... } else if ... { ... }`",
        "get" | "select" => {
            "a row is read with `lookup table(known, unknown : Any);`, or with `if lookup` for an `else`"
        }
        "delete" => "a row is deleted with `remove table(known, _);`",
        "lock" | "unlock" | "transaction" => "`atomic { ... }` makes its statements one step",
        "assume" | "restriction" => "`require condition;` stops the run unless the condition is true",
        "fresh" => "a fresh name is generated with `new (name : Public);`",
        "event" | "claim" | "query" => {
            "a correspondence is an `end (...);` with its `begin (...);`, and a secrecy goal is `assert value : Private;`"
        }
        _ => return None,
    })
}

pub(super) fn get_declaration_help(keyword: &str) -> Option<&'static str> {
    Some(match keyword {
        "reduc" | "equation" | "equations" => {
            "each rewrite rule is a `destructor open (seal(text, key), key) = text;`, over a `constructor seal (text, key);`"
        }
        "functions" | "function" | "hashfunction" => {
            "a one-way function is declared with `constructor name (first, second);`"
        }
        "builtins" => {
            "encryption, signatures, hashes and Diffie-Hellman are built in, and `import kem;` or another bundled module adds more"
        }
        "free" | "const" => {
            "a constant is `public name : Public;`, `private name : Private();` or a string such as `\"name\"`"
        }
        "var" | "global" | "state" | "counter" => {
            "state that runs share is a `cell total = 0;` or a `table seen (host, challenge);`"
        }
        "invariant" | "always" => "an invariant is an `assert condition;` in a role that does nothing else",
        "restriction" => "a role enforces a restriction with `require`, or with a `table` in an `atomic` block",
        "letfun" | "macros" => "a named term is declared with `term name (x, y) = hash(x, y);`",
        "query" | "lemma" => "a goal is stated in a role, with `end (...);` or `assert value : Private;`",
        "rule" | "process" => "behaviour is written in roles, as in `client Name (a : Host) at a is { ... }`",
        _ => return None,
    })
}

pub(super) fn get_function_help(name: &str) -> Option<String> {
    let help = match name.to_ascii_lowercase().as_str() {
        "encrypt" | "enc" | "senc" | "aenc" => {
            "encryption is `{ message }key`, or `{| message |}key` under a public key; a tag would hide nothing"
        }
        "decrypt" | "dec" | "sdec" | "adec" => {
            "a pattern decrypts: `match ciphertext is { text : Any }key;`, or `{| text : Any |}key^-1` with a private key"
        }
        "sign" => {
            "a signature is `{| message |}key`; for a detached `sign(message, key)`, write `import signature;`, or `import key_substitution;` for weaker ones"
        }
        "verify" | "checksign" => {
            "a pattern verifies a signature: `match signed is {| text : Any |}key^-1;`; `import signature;` or `import key_substitution;` declares `verify(signature, message, publicKey)`"
        }
        "encaps" | "decaps" | "encap" | "decap" | "encapsulate" | "decapsulate" | "kem" | "kemsecret" | "kemenc"
        | "kemdec" | "kem_enc" | "kem_dec" | "kem_encaps" | "kem_decaps" => {
            "`import kem;` declares `encaps(publicKey, coins)`, `kemSecret(publicKey, coins)` and `decaps(ciphertext, privateKey)`; `import kem_reencapsulation;` declares weaker ones"
        }
        "blind" | "unblind" | "blindsign" | "blind_sign" => {
            "`import blind_signature;` declares `blind(message, factor)` and `unblind(signature, factor)`"
        }
        "extend" | "extendhash" | "lengthextend" => {
            "`import length_extension;` lets the attacker extend the input of any `hash`"
        }
        "now" | "time" | "clock" => "the time is `now`, with no parentheses",
        "min" | "max" | "abs" => "the operators are `+`, `-` and `*`: select a value with a `var` and an `if`",
        "succ" | "inc" => "the successor of an integer is `n + 1`; a name from `new` has none, so declare a tag for it",
        "mac" | "hmac" => "a message authentication code is `keyedhash(key, message)`",
        "h" | "sha256" => "a hash is `hash(message)`; a tag would hide nothing",
        "exp" => "a Diffie-Hellman share is `pk(x)`, and the shared secret is `dh(x, share)`",
        "xor" => XOR_HELP,
        "sk" | "priv" | "privkey" | "privatekey" | "secretkey" => {
            return Some(format!(
                "declare the private keys: `fun {name} (h : Host) : PrivateKey(h);`, or `SignKey(h)` for signatures; the public key is `pk({name}(h))`"
            ));
        }
        "pub" | "pubkey" | "publickey" => {
            return Some(format!(
                "declare the public keys: `fun {name} (h : Host) : PublicKey(h);`, and encrypt with `{{| message |}}{name}(h)`"
            ));
        }
        "k" | "key" | "psk" => return Some(describe_key_declaration(name)),
        _ => return None,
    };
    Some(help.into())
}

pub(super) const XOR_HELP: &str = "exclusive-or is `xor(a, b)`";

/// The help for an undefined function `name` that is used as a key.
pub(super) fn describe_key_declaration(name: &str) -> String {
    format!(
        "declare long-term keys with `fun {name} (a : Host, b : Host) : SharedKey(a, b);` or `fun {name} (h : Host) : PrivateKey(h);`"
    )
}

pub(super) fn get_type_help(name: &str) -> Option<&'static str> {
    Some(match name.to_ascii_lowercase().as_str() {
        "secret" => "the type of a secret is `Private`, with its holders as in `Private(a, b)`",
        "identity" | "identityelement" | "neutral" => {
            "`import identity_share;` declares the identity element of the Diffie-Hellman group"
        }
        "int" | "integer" | "number" | "nat" | "natural" | "counter" | "time" | "timestamp" => {
            "the type of an integer is `Int`, or `Int(low, high)` with inclusive bounds"
        }
        "bool" | "boolean" | "bit" => "a flag is an `Int(0, 1)`",
        "agent" | "principal" => "the type of an agent is `Host`",
        "password" | "passphrase" | "pin" | "weaksecret" => {
            "guessing attacks are not modelled: `Private(a, b)` would treat a password as an unguessable key"
        }
        _ => return None,
    })
}
