//! Small random protocols, and in `program` random programs. Each protocol is projected from a random message sequence, so its roles are executable together.

mod contracts;
mod extensions;
mod party;
mod program;

pub use extensions::{add_extensions, add_state, add_xor};
use fastrand::Rng;
use party::Party;
pub use program::generate_program;

/// Parties are numbered. The third, where there is one, is a server at a constant host.
const HOSTS: [&str; 3] = ["a", "b", "Sam"];
const SERVER: usize = 2;

const KEY_DECLARATIONS: &str = "public salt : Public;
fun shared (x : Host, y : Host) : SharedKey(x, y);
fun identity (h : Host) : PrivateKey(h);
fun prekey (h : Host) : PrivateKey(h);
fun signing (h : Host) : SignKey(h);
";

const DH_KEY_DECLARATION: &str = "term agreed (own, share) = kdf(dh(own, share), salt);\n";

const ENVELOPE_DECLARATIONS: &str = "constructor envelope (publicKey, contents);
destructor openEnvelope (envelope(pk(s), contents), s) = contents;
";

#[derive(Clone, Debug, PartialEq, Eq)]
enum Term {
    Host(usize),
    Name(Name),
    /// The `pk` of an ephemeral name.
    Share(Name),
    Cryptogram(Box<Cryptogram>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Name {
    number: usize,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Nonce,
    Secret,
    SessionKey,
    Ephemeral,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Cryptogram {
    number: usize,
    operation: Operation,
    is_tagged: bool,
    fields: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Operation {
    Encrypt {
        key: Key,
        data: Option<Term>,
    },
    Mac(Key),
    Hash,
    /// Under the public key of this key family and party.
    AsymmetricEncrypt(&'static str, usize),
    Sign(usize),
    /// A declared constructor, which a destructor opens with the identity key of this party.
    Envelope(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Key {
    Shared(usize, usize),
    Session(Name),
    DiffieHellman([KeyPair; 2]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum KeyPair {
    Static(usize),
    Ephemeral(Name),
}

/// A `begin` by the sender of a message, and an `end` by its receiver.
struct Correspondence {
    number: usize,
    sender: usize,
    receiver: usize,
    values: Vec<Term>,
    /// The receiver's own name among the values, which makes the agreement injective.
    challenge: Option<Name>,
}

struct Generator<'r> {
    rng: &'r mut Rng,
    parties: Vec<Party>,
    declarations: String,
    last_id: usize,
    /// The probability, in tenths, that a design choice follows good practice.
    safe_choice_tenths: u8,
    has_tags: bool,
    has_contracts: bool,
    has_extensions: bool,
}

pub fn generate_protocol(rng: &mut Rng) -> String {
    let party_count = if rng.u8(..4) == 0 { 3 } else { 2 };
    let has_contracts = rng.u8(..3) == 0;
    let (safe_choice_tenths, has_tags) = if has_contracts { (10, true) } else { (rng.u8(6..=10), rng.bool()) };
    let has_extensions = !has_contracts && rng.bool();
    let attacker = ["outsider", "insider", "insider", "thief"][rng.usize(..4)];
    let declarations = format!("attacker {attacker};\n{KEY_DECLARATIONS}");
    let parties = (0..party_count).map(Party::new).collect();
    let mut generator = Generator {
        rng,
        parties,
        declarations,
        last_id: 0,
        safe_choice_tenths,
        has_tags,
        has_contracts,
        has_extensions,
    };
    let mut sender = 0;
    for message in 0..generator.rng.usize(party_count - 1..party_count + 3) {
        // The first messages go round the parties in order, so that each receives one.
        let hop = if message + 1 < party_count { 1 } else { generator.rng.usize(1..party_count) };
        generator.send(sender, (sender + hop) % party_count);
        sender = (sender + hop) % party_count;
    }
    let roles: String = generator.parties.iter().map(Party::format_role).collect();
    let optional_declarations = [("agreed", DH_KEY_DECLARATION), ("envelope", ENVELOPE_DECLARATIONS)];
    let used = optional_declarations.into_iter().filter(|(name, _)| roles.contains(name)).map(|(_, text)| text);
    let text = generator.declarations + &used.collect::<String>() + &roles;
    if has_extensions { add_extensions(&text, rng).to_string() } else { text }
}

impl Name {
    fn format_type(self, holders: &str) -> String {
        match self.kind {
            Kind::Nonce => "Public".into(),
            Kind::Secret => format!("Private({holders})"),
            Kind::SessionKey => format!("SharedKey({holders})"),
            Kind::Ephemeral => "PrivateKey()".into(),
        }
    }

    fn is_secret(self) -> bool {
        matches!(self.kind, Kind::Secret | Kind::SessionKey)
    }
}

impl Term {
    /// Returns the variable name, which is the same in every role.
    fn format_variable(&self) -> String {
        match self {
            Self::Host(host) => HOSTS[*host].into(),
            Self::Name(name) => format!("{}{}", ["n", "secret", "k", "x"][name.kind as usize], name.number),
            Self::Share(name) => format!("gx{}", name.number),
            Self::Cryptogram(cryptogram) => format!("part{}", cryptogram.number),
        }
    }
}

impl Correspondence {
    fn format_label(&self, format_term: &mut dyn FnMut(&Term) -> String) -> String {
        let values: Vec<_> = self.values.iter().map(&mut *format_term).collect();
        let (sender, receiver) = (format_term(&Term::Host(self.sender)), format_term(&Term::Host(self.receiver)));
        format!("({sender} says{} {} to {receiver})", self.number, values.join(" "))
    }
}

impl Generator<'_> {
    fn allocate_id(&mut self) -> usize {
        self.last_id += 1;
        self.last_id
    }

    fn choose_safe_option(&mut self) -> bool {
        self.rng.u8(..10) < self.safe_choice_tenths
    }

    fn send(&mut self, sender: usize, receiver: usize) {
        let mut message = vec![];
        if self.parties[receiver].has_no_statements() && self.rng.bool() {
            message.push(Term::Host(sender));
        }
        for kind in [Kind::Nonce, Kind::Ephemeral] {
            if self.rng.u8(..3) == 0 {
                message.push(self.create_name(sender, kind));
            }
        }
        message.extend(self.parties[sender].take_opaque_terms());
        if self.parties.len() > 2 && self.rng.bool() {
            let ticket = self.build_cryptogram(sender, 3 - sender - receiver, 1);
            self.declare_tag(&ticket, None);
            message.push(Term::Cryptogram(ticket.into()));
        }
        let main = self.build_cryptogram(sender, receiver, 0);
        let correspondence = self.rng.bool().then(|| self.build_correspondence(sender, receiver, &main));
        self.declare_tag(&main, correspondence.as_ref());
        if matches!(main.operation, Operation::Mac(_) | Operation::Hash) {
            message.extend(
                main.fields.iter().filter(|field| !matches!(field, Term::Name(name) if name.is_secret())).cloned(),
            );
        }
        message.push(Term::Cryptogram(main.into()));
        correspondence.iter().for_each(|correspondence| self.parties[sender].begin(correspondence));
        self.parties[sender].send(&message);
        let learned = self.parties[receiver].receive(&message);
        if let Some(correspondence) = correspondence {
            let third = 3 - sender - receiver;
            let assumed_honest = (third < SERVER && self.choose_safe_option()).then_some(third);
            self.parties[receiver].end(&correspondence, assumed_honest);
        }
        for name in learned.into_iter().filter(|name| name.is_secret()) {
            if self.rng.u8(..3) == 0 {
                let ty = if self.rng.u8(..5) == 0 { "ForwardSecret" } else { "Private" };
                self.parties[receiver].assert(name, ty);
            }
        }
    }

    fn create_name(&mut self, party: usize, kind: Kind) -> Term {
        let name = Name { number: self.allocate_id(), kind };
        self.parties[party].create_name(name)
    }

    fn build_cryptogram(&mut self, sender: usize, reader: usize, depth: usize) -> Cryptogram {
        let operation = self.choose_operation(sender, reader);
        let is_confidential =
            matches!(operation, Operation::Encrypt { .. } | Operation::AsymmetricEncrypt(..) | Operation::Envelope(_));
        let mut fields = vec![];
        for value in self.parties[sender].list_values() {
            let is_secret = matches!(value, Term::Name(name) if name.is_secret());
            let is_challenge = self.parties[reader].has_created(&value);
            if (is_confidential || !is_secret || !self.choose_safe_option())
                && self.rng.u8(..4) < if is_challenge { 3 } else { 1 }
            {
                fields.push(value);
            }
        }
        if fields.is_empty() || self.rng.bool() {
            let kinds = if is_confidential {
                &[Kind::Nonce, Kind::Secret, Kind::Secret, Kind::SessionKey][..]
            } else {
                &[Kind::Nonce]
            };
            let kind = kinds[self.rng.usize(..kinds.len())];
            fields.push(self.create_name(sender, kind));
        }
        for host in 0..self.parties.len().min(SERVER) {
            fields.extend(self.choose_safe_option().then_some(Term::Host(host)));
        }
        if depth < 2 && is_confidential && self.rng.u8(..4) == 0 {
            let inner = self.build_cryptogram(sender, reader, depth + 1);
            self.declare_tag(&inner, None);
            fields.push(Term::Cryptogram(inner.into()));
        }
        self.rng.shuffle(&mut fields);
        Cryptogram {
            number: self.allocate_id(),
            operation,
            is_tagged: self.has_tags && self.choose_safe_option(),
            fields,
        }
    }

    fn choose_operation(&mut self, sender: usize, reader: usize) -> Operation {
        let is_known_to_reader = |value: &Term| self.parties[reader].knows(value);
        let common: Vec<_> = self.parties[sender].list_values().into_iter().filter(is_known_to_reader).collect();
        let mut keys = vec![Key::Shared(sender.min(reader), sender.max(reader)), Key::Shared(sender, reader)];
        let mut pairs = [vec![KeyPair::Static(sender)], vec![KeyPair::Static(reader)]];
        for value in &common {
            match *value {
                Term::Name(name) if name.is_secret() => keys.extend([Key::Session(name), Key::Session(name)]),
                Term::Share(name) if self.parties[sender].has_created(value) => pairs[0].push(KeyPair::Ephemeral(name)),
                Term::Share(name) if self.parties[reader].has_created(value) => pairs[1].push(KeyPair::Ephemeral(name)),
                _ => {}
            }
        }
        keys.extend(
            pairs[0].iter().flat_map(|&first| pairs[1].iter().map(move |&other| Key::DiffieHellman([first, other]))),
        );
        let key = keys.swap_remove(self.rng.usize(..keys.len()));
        match self.rng.u8(..16) {
            0 | 10 | 11 if self.has_extensions => Operation::Envelope(reader),
            0..6 => Operation::Encrypt { key, data: None },
            6..8 => Operation::Encrypt { key, data: self.rng.choice(common).or(Some(Term::Host(sender))) },
            8..10 => Operation::Mac(key),
            10..13 => Operation::AsymmetricEncrypt(if self.rng.u8(..4) == 0 { "prekey" } else { "identity" }, reader),
            13 if !self.choose_safe_option() => Operation::Hash,
            _ => Operation::Sign(sender),
        }
    }

    fn build_correspondence(&mut self, sender: usize, receiver: usize, main: &Cryptogram) -> Correspondence {
        let mut values =
            if self.choose_safe_option() { main.fields.clone() } else { self.parties[sender].list_values() };
        values.retain(|value| matches!(value, Term::Name(_) | Term::Share(_)));
        let challenge = values.iter().find_map(|value| match value {
            Term::Name(name) if self.parties[receiver].has_created(value) => Some(*name),
            _ => None,
        });
        Correspondence { number: self.allocate_id(), sender, receiver, values, challenge }
    }

    fn declare_tag(&mut self, cryptogram: &Cryptogram, correspondence: Option<&Correspondence>) {
        if cryptogram.is_tagged {
            let contract = contracts::build_contract(cryptogram, correspondence).filter(|_| self.has_contracts);
            self.declarations += &format!("tag msg{}{};\n", cryptogram.number, contract.unwrap_or_default());
        }
    }
}
