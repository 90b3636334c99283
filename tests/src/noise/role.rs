//! One side of a handshake as a role, by the processing rules of the specification's sections 5 and 9.
//!
//! Both hosts are parameters of both roles, and the attacker picks them. A role that receives a static key continues only
//! if it is the key of its peer parameter. That models a lookup of the key's owner, and adds nothing to the messages.

use super::pattern::{Key, Message, Pattern, Side, Token};
use super::property::Property;

pub struct Line {
    pub text: String,
    /// The message index and the property, if this line is a goal.
    pub query: Option<(usize, Property)>,
}

pub fn build_role(pattern: &Pattern, side: Side) -> Vec<Line> {
    let (own, peer) = if side == Side::Initiator { ("a", "b") } else { ("b", "a") };
    let knows_peer = pattern.pre_message_keys.iter().any(|&owner| owner != side);
    let mut role =
        RoleBuilder { pattern, side, own, peer, knows_peer, lines: vec![], hash_index: 0, key_index: 0, counter: None };
    role.initialize();
    for (index, message) in pattern.messages.iter().enumerate() {
        role.lines.extend([build_line(""), build_line(&format!("  // {message}"))]);
        if message.sender == side { role.write_message(index, message) } else { role.read_message(index, message) }
    }
    role.lines.push(build_line("}"));
    role.lines
}

struct RoleBuilder<'a> {
    pattern: &'a Pattern,
    side: Side,
    own: &'static str,
    peer: &'static str,
    /// Whether it has used a key of its peer's, so that a goal can name that host.
    knows_peer: bool,
    lines: Vec<Line>,
    /// The suffix of the current `h`.
    hash_index: usize,
    /// The suffix of the current `ck` and `k`.
    key_index: usize,
    /// The nonce counter of `k`, or `None` before the first key.
    counter: Option<usize>,
}

fn build_line(text: &str) -> Line {
    Line { text: text.to_owned(), query: None }
}

impl RoleBuilder<'_> {
    fn initialize(&mut self) {
        self.lines.push(build_line(""));
        if self.side == Side::Initiator {
            self.lines.push(build_line("client Initiator (a : Host, b : Host) at a is {"));
            self.emit("establish Responder at b is (socket : Socket)");
        } else {
            self.lines.push(build_line("server Responder (b : Host, a : Host) at b is (socket : Socket) {"));
        }
        self.emit("let ck0 = protocolName");
        self.emit("let h0 = MixHash(protocolName, prologue)");
        for &side in &self.pattern.pre_message_keys {
            self.mix_hash(&self.format_public_key(side, Key::Static));
        }
    }

    fn write_message(&mut self, index: usize, message: &Message) {
        let mut fields = vec![];
        for &token in &message.tokens {
            match token {
                Token::Send(Key::Ephemeral) => {
                    self.emit("new (e : PrivateKey())");
                    fields.push(self.mix_ephemeral(self.side));
                }
                Token::Send(Key::Static) => {
                    fields.push(self.encrypt_and_hash("sealedKey", &self.format_public_key(self.side, Key::Static)));
                }
                Token::Dh(..) | Token::Psk => self.mix_secret(token),
            }
        }
        let (own, peer, payload) = (self.own, self.peer, format!("payload{}", index + 1));
        if self.knows_peer {
            self.emit_goal(index, Property::Secret, &format!("new ({payload} : Private({peer}))"));
            self.emit_goal(index, Property::ForwardSecret, &format!("assert {payload} : ForwardSecret({own}, {peer})"));
            self.emit_goal(index, Property::StrongForwardSecret, &format!("assert {payload} : ForwardSecret({peer})"));
        } else {
            self.emit(&format!("new ({payload} : Public)"));
        }
        self.emit(&format!("begin! ({own} sends {payload} as message{})", index + 1));
        fields.push(match message.tokens[..] {
            [] => self.format_transport_message(index, &payload),
            _ => self.encrypt_and_hash(&format!("sealed{}", index + 1), &payload),
        });
        self.emit(&format!("output socket is {}", format_tuple(&fields)));
    }

    fn read_message(&mut self, index: usize, message: &Message) {
        let (own, peer, payload) = (self.own, self.peer, format!("payload{}", index + 1));
        let sealed = format!("sealed{}", index + 1);
        let fields = message.tokens.iter().filter_map(|token| match token {
            Token::Send(Key::Ephemeral) => Some("re"),
            Token::Send(Key::Static) => Some("remoteKey"),
            Token::Dh(..) | Token::Psk => None,
        });
        let binders: Vec<_> = fields.chain([&*sealed]).map(|field| format!("{field} : Any")).collect();
        self.emit(&format!("input socket is ({})", binders.join(", ")));
        for &token in &message.tokens {
            match token {
                Token::Send(Key::Ephemeral) => drop(self.mix_ephemeral(message.sender)),
                Token::Send(Key::Static) => {
                    self.decrypt_and_hash("remoteKey", &self.format_public_key(message.sender, Key::Static));
                    self.knows_peer = true;
                }
                Token::Dh(..) | Token::Psk => self.mix_secret(token),
            }
        }
        let binder = format!("{payload} : Any");
        match message.tokens[..] {
            [] => self.emit(&format!("match {sealed} is {}", self.format_transport_message(index, &binder))),
            _ => self.decrypt_and_hash(&sealed, &binder),
        }
        if self.knows_peer {
            let end = format!("end ({peer} sends {payload} as message{})", index + 1);
            self.emit_goal(index, Property::Authentic, &format!("{end} unless compromised({own})"));
            self.emit_goal(index, Property::AuthenticUnderKci, &end);
        }
    }

    fn format_public_key(&self, owner: Side, key: Key) -> String {
        match (key, owner == self.side) {
            (Key::Ephemeral, true) => "pk(e)".to_owned(),
            (Key::Ephemeral, false) => "re".to_owned(),
            (Key::Static, is_own) => format!("pk(staticKey({}))", if is_own { self.own } else { self.peer }),
        }
    }

    /// Returns the public key.
    fn mix_ephemeral(&mut self, owner: Side) -> String {
        let public_key = self.format_public_key(owner, Key::Ephemeral);
        self.mix_hash(&public_key);
        if self.pattern.has_psk() {
            self.mix_key(&public_key, "CipherKey");
        }
        public_key
    }

    fn mix_secret(&mut self, token: Token) {
        if let Token::Dh(initiator_key, responder_key) = token {
            let (own_key, peer, peer_key) = match self.side {
                Side::Initiator => (initiator_key, Side::Responder, responder_key),
                Side::Responder => (responder_key, Side::Initiator, initiator_key),
            };
            let secret = if own_key == Key::Ephemeral { "e".to_owned() } else { format!("staticKey({})", self.own) };
            self.emit(&format!("let {token} = dh({secret}, {})", self.format_public_key(peer, peer_key)));
            self.mix_key(&token.to_string(), "CipherKey");
        } else {
            self.update_hash(&format!("PskHash(h{}, ck{}, psk(a, b))", self.hash_index, self.key_index));
            self.mix_key("psk(a, b)", "PskCipherKey");
            self.knows_peer = true;
        }
    }

    fn mix_key(&mut self, input: &str, cipher_key: &str) {
        let (old, new) = (self.key_index, self.key_index + 1);
        self.emit(&format!("let ck{new} = ChainingKey(ck{old}, {input})"));
        self.emit(&format!("let k{new} = {cipher_key}(ck{old}, {input})"));
        (self.key_index, self.counter) = (new, Some(0));
    }

    fn mix_hash(&mut self, data: &str) {
        self.update_hash(&format!("MixHash(h{}, {data})", self.hash_index));
    }

    fn update_hash(&mut self, value: &str) {
        self.hash_index += 1;
        self.emit(&format!("let h{} = {value}", self.hash_index));
    }

    /// Returns the field to send.
    fn encrypt_and_hash(&mut self, name: &str, plaintext: &str) -> String {
        let field = self.encrypt_with_hash(plaintext).map_or(plaintext, |ciphertext| {
            self.emit(&format!("let {name} = {ciphertext}"));
            name
        });
        self.mix_hash(field);
        field.to_owned()
    }

    fn decrypt_and_hash(&mut self, field: &str, pattern: &str) {
        let pattern = self.encrypt_with_hash(pattern).unwrap_or(format!("({pattern})"));
        self.emit(&format!("match {field} is {pattern}"));
        self.mix_hash(field);
    }

    /// Returns `None` if there is no key yet.
    fn encrypt_with_hash(&mut self, body: &str) -> Option<String> {
        let counter = self.counter?;
        self.counter = Some(counter + 1);
        Some(format!("{{ {body} }}k{} with ({}, h{})", self.key_index, encode_counter(counter), self.hash_index))
    }

    fn format_transport_message(&self, index: usize, body: &str) -> String {
        let (earlier, sender) = (&self.pattern.messages[..index], self.pattern.messages[index].sender);
        let counter = earlier.iter().filter(|message| message.sender == sender && message.tokens.is_empty()).count();
        format!("{{ {body} }}{sender:?}Key(ck{}) with ({}, empty)", self.key_index, encode_counter(counter))
    }

    fn emit(&mut self, statement: &str) {
        self.lines.push(build_line(&format!("  {statement};")));
    }

    fn emit_goal(&mut self, message: usize, property: Property, statement: &str) {
        self.lines.push(Line { text: format!("  {statement};"), query: Some((message, property)) });
    }
}

fn format_tuple(fields: &[String]) -> String {
    if let [field] = fields { field.clone() } else { format!("({})", fields.join(", ")) }
}

/// A different public term for each value of a counter.
fn encode_counter(counter: usize) -> String {
    if counter == 0 { "n0".to_owned() } else { format_tuple(&vec!["n1".to_owned(); counter]) }
}
