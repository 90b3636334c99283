//! The documentation of each keyword and built-in name, for hovers and completions.

#[derive(Clone, Copy)]
pub(super) struct BuiltIn {
    /// An example of its syntax, which starts with its name.
    pub syntax: &'static str,
    pub description: &'static str,
}

impl BuiltIn {
    pub fn name(self) -> &'static str {
        self.syntax.split([' ', '(', ';']).next().unwrap_or_default()
    }
}

pub(super) fn find_entry(entries: &[BuiltIn], name: &str) -> Option<BuiltIn> {
    entries.iter().copied().find(|entry| entry.syntax.starts_with(name) && entry.name() == name)
}

macro_rules! entries {
    ($($syntax:literal => $description:literal,)*) => { &[$(BuiltIn { syntax: $syntax, description: $description },)*] };
}

pub(super) const TYPES: &[BuiltIn] = entries! {
    "Any" => "Anything at all. It claims nothing.",
    "Un" => "A value that may be shown to the attacker, and may have come from it.",
    "Host" => "A host, which may be compromised.",
    "Server" => "An honest host.",
    "Public(holders)" => "While its holders are honest, a value that may be shown and holds no name that the attacker made.",
    "Private(holders)" => "While its holders are honest, a value that the attacker never knows.",
    "Payload(holders)" => "The same as `Private`.",
    "ForwardSecret(holders)" => "A `Private` value that stays unknown even if every long-term secret leaks afterwards.",
    "SharedKey(holders)" => "A secret key for `{ ... }key`.",
    "HashKey(holders)" => "A secret key for `keyedhash`.",
    "PrivateKey(holders)" => "The private key of a pair, for decryption or for `dh`.",
    "PublicKey(holders)" => "The public key of a pair, for encryption or for `dh`.",
    "SignKey(holders)" => "The private key of a pair, for signing.",
    "AuthKey(holders)" => "The public key of a pair, for verifying signatures.",
    "PoshChall()" => "A nonce that is sent in public and returned in secret.",
    "SophChall(facts)" => "The attacker's, or a nonce that stays secret until its effects are discharged.",
    "SoshChall(facts)" => "The attacker's, or a secret nonce whose response must discharge its effects.",
    "PoshResp(facts)" => "A public nonce whose effects have been discharged.",
    "SophResp()" => "A nonce that was sent in secret and has been returned in public.",
    "SoshResp(facts)" => "A nonce, which may be secret, whose effects have been discharged.",
    "Int(low, high)" => "An integer, which a run checks. The bounds are optional, and are inclusive numerals.",
    "Word" => "The type of a constant that is a word of labels.",
    "IdentityShare" => "The type of the constant that is the identity element of the Diffie-Hellman group: `dh(x, share)` is that constant if `share` is.",
    "Socket" => "A connection. The attacker reads and writes every one.",
};

pub(super) const FUNCTIONS: &[BuiltIn] = entries! {
    "hash(term, ...)" => "A digest that anyone can compute and nobody can invert.",
    "keyedhash(key, term, ...)" => "A digest that only someone with the key can compute.",
    "pk(secret)" => "The public key of any term. The attacker starts with those of the long-term `PrivateKey`s and `SignKey`s.",
    "dh(secret, share)" => "A Diffie-Hellman secret: `dh(x, pk(y))` equals `dh(y, pk(x))`.",
    "kdf(secret, term, ...)" => "A derived key, which is secret if any argument is.",
    "xor(term, term, ...)" => "Exclusive-or: the order and the nesting of its arguments do not matter, and equal ones cancel. The attacker can apply it.",
    "now" => "The time: an integer that is 0 or more, and the same for all hosts. The attacker may advance it between any two steps.",
};

pub(super) const ATTACKERS: &[BuiltIn] = entries! {
    "outsider" => "A Dolev-Yao attacker: it controls the network, and no host is compromised.",
    "insider" => "A Dolev-Yao attacker that also has the long-term keys of any number of compromised hosts. This is the default.",
    "thief" => "An insider that may also start honest runs at compromised hosts: key-compromise impersonation (KCI).",
};

pub(super) const DECLARATIONS: &[BuiltIn] = entries! {
    "client Name (a : Host) at a is { ... }" => "A role that opens connections. Any number of its runs take place.",
    "server Name (b : Host) at b is (socket : Socket) { ... }" => "A role that accepts connections. Any number of its runs take place.",
    "tag name, ...;" => "Tags, which keep one kind of message from passing as another. A single tag may have a contract.",
    "fun name (h : Host) : Type;" => "A family of long-term keys.",
    "symmetric fun name (a : Host, b : Host) : Type;" => "A family of long-term keys in which `name(a, b)` equals `name(b, a)`.",
    "constructor name (parameters);" => "A one-way function. The attacker can apply it unless it is `private`.",
    "destructor name (arguments) = term;" => "One rewrite rule. An application that matches no rule fails, which stops the run. The attacker can apply it unless it is `private`.",
    "cell name (parameters) = term;" => "A mutable value for each list of arguments, with its initial value. All runs share it, and the attacker has no access.",
    "table name (fields);" => "A multiset of rows, empty at first. All runs share it, and the attacker has no access.",
    "eventually condition;" => "A liveness goal: every fair execution reaches a state in which the condition is true. The file must be closed.",
    "private name : Type;" => "A secret constant. Before `constructor` or `destructor`, it means that only roles can apply the function.",
    "public name : Type;" => "A constant that the attacker knows.",
    "nonce Name (parameters) : Type;" => "A kind of fresh name that remembers its arguments.",
    "type Name (parameters) = Type;" => "Another name for a type.",
    "term name (parameters) = term;" => "A name for a term.",
    "pattern Name (parameters) = pattern;" => "A name for a pattern.",
    "attacker insider;" => "Whom the goals must hold against: an `outsider`, an `insider` or a `thief`.",
    "import name;" => "Reads `name.cry` from the directory of this file, or else the bundled module of that name.",
};

pub(super) const STATEMENTS: &[BuiltIn] = entries! {
    "new (name : Type);" => "Makes a fresh name. With a secret type, its secrecy is a goal.",
    "output socket is term;" => "Sends a message, which the attacker sees.",
    "input socket is pattern;" => "Receives a message from the attacker. The run stops unless it matches.",
    "let name = term;" => "Names a term.",
    "match term is pattern;" => "Matches a term against a pattern. The run stops unless it matches.",
    "begin (label);" => "Allows one `end` with the same label (injective agreement). `begin!` allows any number.",
    "end (label);" => "A correspondence goal: a `begin` with the same label occurred earlier.",
    "assert term : Type;" => "A claim to prove. With a secret type, it is a goal. `assert condition;` is the goal that the condition is true whenever a run gets there.",
    "reveal (label) is term;" => "Lets the attacker take the value at any later time, which records the label for `unless revealed`.",
    "establish Server at host is (socket : Socket);" => "Opens a connection. It limits the attacker in no way.",
    "if term is pattern { ... } else { ... }" => "Takes the first block if the test succeeds. A test is a match, a condition, a `lookup` or a `remove`.",
    "choose { ... } or { ... }" => "Takes the block that the attacker chooses.",
    "var name = term;" => "A mutable variable of the run. `name = term;` assigns it.",
    "require condition;" => "Stops the run unless the condition is true.",
    "while condition { ... }" => "Runs the block as long as the condition is true. Each pass has its own fresh names, events and goals.",
    "repeat { ... }" => "Runs the block any number of times, zero included, as the attacker chooses.",
    "stop;" => "Ends the run. Inside `atomic`, it discards the effects of the block.",
    "atomic { ... }" => "One step, which no other run interleaves. If the run stops inside it, its effects are discarded.",
    "insert table(term, ...);" => "Adds a row to a table.",
    "lookup table(pattern, ...);" => "Matches one row, which the attacker picks. With none, the run stops, or an `if` takes its `else`.",
    "remove table(pattern, ...);" => "The same as `lookup`, and deletes that row.",
};

/// The keywords that start no statement or declaration, and rarely used ones.
pub(super) const OTHER_KEYWORDS: &[BuiltIn] = entries! {
    "initiate Server at host is (socket : Socket);" => "The same as `establish`.",
    "Auth(parameters)" => "The contract holds of each message with this tag under a key that authorizes for the parameters.",
    "begun (label)" => "The fact that one `begin` is still unused. `!begun` stands for a `begin!`, and can be copied. After `unless`, `not begun` holds if no `begin` has the label.",
    "unless formula" => "Excuses a goal when the formula is true. A fact in square brackets or in a type takes only `compromised(hosts)`.",
    "revealed (label)" => "True if the attacker took a `reveal` with this label: before an `end`, or for a secret at any time. `_` matches any value.",
    "earlier revealed (label)" => "True if the attacker took a `reveal` with this label before this statement ran.",
    "not begun (label)" => "True if no `begin` or `begin!` with this label has happened when the goal fails: there is no matching session. In a condition, `not` is negation.",
    "and formula" => "True if both formulas or conditions are. It binds more tightly than `or`.",
    "true" => "The condition that always holds.",
    "false" => "The condition that never holds. `assert false;` says that no run gets there.",
    "compromised(hosts)" => "The hosts whose compromise excuses a goal or a fact.",
    "with data" => "Associated data: it is bound to the ciphertext, and not carried in it.",
    "at host" => "The host where a role runs.",
    "else { ... }" => "The block to take when the test fails.",
    "or { ... }" => "Another block that the attacker may choose. Between two formulas or conditions, it is true if either is.",
};

pub(super) fn find_keyword(name: &str) -> Option<BuiltIn> {
    [DECLARATIONS, STATEMENTS, OTHER_KEYWORDS].into_iter().find_map(|entries| find_entry(entries, name))
}
