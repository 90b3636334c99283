//! Generators of protocol families that are parameterized by size.

use crate::script::{Script, is_name};

/// Needham-Schroeder-Lowe for a ring of parties, after Cremers and Mauw.
///
/// One round collects a nonce from each party, and each message names every party but its reader. A second round
/// returns the nonces. Each party agrees with the one before it on all hosts and nonces, and the nonces stay secret.
#[derive(Clone, Copy, Debug)]
pub struct Ring {
    pub parties: usize,
    /// Without the names in the message that closes the first round, there is Lowe's attack.
    pub is_safe: bool,
}

enum Step {
    Send(usize),
    Receive(usize),
    Begin,
    End,
}

/// Such as `n1, n2, n3`.
fn join_numbered(prefix: &str, numbers: impl IntoIterator<Item = usize>, separator: &str) -> String {
    numbers.into_iter().map(|number| format!("{prefix}{number}")).collect::<Vec<_>>().join(separator)
}

impl Ring {
    pub fn to_cryptyc(self) -> String {
        let verdict = if self.is_safe { "proved" } else { "attack" };
        let tags = join_numbered("msg", 1..2 * self.parties, ", ");
        let roles: String = (1..=self.parties).map(|party| self.format_cryptyc_role(party)).collect();
        format!("// expect: {verdict}\ntag {tags};\nfun publicKey (h : Host) : PublicKey(h);\n{roles}")
    }

    pub fn to_scyther(self) -> String {
        let tags = join_numbered("msg", 1..2 * self.parties, ", ");
        let roles: String = (1..=self.parties).map(|party| self.format_scyther_role(party)).collect();
        format!(
            "usertype Tag;\nconst {tags}: Tag;\n\nprotocol ring({})\n{{\n{roles}}}\n",
            join_numbered("h", 1..=self.parties, ", ")
        )
    }

    /// Party `i` sends message `i`, and but for the last party, message `parties + i`.
    fn list_steps(self, party: usize) -> Vec<Step> {
        let (first, second) = (party, self.parties + party);
        match party {
            1 => vec![Step::Send(first), Step::Receive(second - 1), Step::End, Step::Begin, Step::Send(second)],
            _ if party == self.parties => {
                vec![Step::Receive(first - 1), Step::Begin, Step::Send(first), Step::Receive(second - 1), Step::End]
            }
            _ => vec![
                Step::Receive(first - 1),
                Step::Send(first),
                Step::Receive(second - 1),
                Step::End,
                Step::Begin,
                Step::Send(second),
            ],
        }
    }

    fn get_successor(self, party: usize) -> usize {
        party % self.parties + 1
    }

    fn get_predecessor(self, party: usize) -> usize {
        (party + self.parties - 2) % self.parties + 1
    }

    fn list_other_parties(self, excluded: [usize; 2]) -> impl Iterator<Item = usize> {
        (1..=self.parties).filter(move |party| !excluded.contains(party))
    }

    fn list_fields(self, message: usize) -> Vec<String> {
        let nonces = if message <= self.parties { 1..=message } else { message - self.parties + 1..=self.parties };
        let has_names = message < self.parties || (message == self.parties && self.is_safe);
        let hosts = self.list_other_parties([self.get_successor(message); 2]).filter(|_| has_names);
        nonces.map(|nonce| format!("n{nonce}")).chain(hosts.map(|host| format!("h{host}"))).collect()
    }

    fn format_cryptyc_role(self, party: usize) -> String {
        let (all, next) = (join_numbered("h", 1..=self.parties, ", "), self.get_successor(party));
        let label = |party| {
            format!("(h{party} takes part{party} among {all} on {})", join_numbered("n", 1..=self.parties, ", "))
        };
        let mut known: Vec<_> =
            (1..=self.parties).filter(|&host| party == 1 || host == party).map(|host| format!("h{host}")).collect();
        let parameters: String = known.iter().map(|host| format!("{host} : Host, ")).collect();
        let (keyword, socket) = if party == 1 { ("client", "") } else { ("server", " (socket : Socket)") };
        let mut text =
            format!("\n{keyword} Party{party} ({parameters}sk : PrivateKey(h{party})) at h{party} is{socket} {{\n");
        let onward = if party == 1 || party == self.parties { "socket" } else { "onward" };
        known.push(format!("n{party}"));
        for step in self.list_steps(party) {
            match step {
                Step::Send(message) => {
                    if message == party && party < self.parties {
                        text += &format!("  establish Party{next} at h{next} is ({onward} : Socket);\n");
                    }
                    let fields = self.list_fields(message).join(", ");
                    text += &format!("  output {onward} is {{| msg{message}({fields}) |}}publicKey(h{next});\n");
                }
                Step::Receive(message) => {
                    let binder =
                        |field: &String| format!("{field} : {}", if field.starts_with('h') { "Host" } else { "Any" });
                    let fields = self.list_fields(message);
                    let patterns: Vec<_> =
                        fields.iter().map(|it| if known.contains(it) { it.clone() } else { binder(it) }).collect();
                    text += &format!("  input socket is {{| msg{message}({}) |}}sk^-1;\n", patterns.join(", "));
                    known.extend(fields);
                }
                Step::Begin => text += &format!("  begin {};\n", label(party)),
                Step::End => {
                    let assumed_honest =
                        join_numbered("h", self.list_other_parties([party, self.get_predecessor(party)]), ", ");
                    let unless = if assumed_honest.is_empty() {
                        assumed_honest
                    } else {
                        format!(" unless compromised({assumed_honest})")
                    };
                    text += &format!("  end {}{unless};\n", label(self.get_predecessor(party)));
                    text.extend(
                        self.list_other_parties([party; 2])
                            .map(|comparison| format!("  assert n{comparison} : Private({all});\n")),
                    );
                }
            }
        }
        let first_use = text.find(if party == self.parties { "  begin" } else { "  output" }).unwrap_or_default();
        text.insert_str(first_use, &format!("  new (n{party} : Private({all}));\n"));
        text + "}\n"
    }

    fn format_scyther_role(self, party: usize) -> String {
        let (next, previous) = (self.get_successor(party), self.get_predecessor(party));
        let data = |pair| {
            let hosts = self.list_other_parties(pair).map(|host| format!(", h{host}"));
            join_numbered("n", 1..=self.parties, ", ") + &hosts.collect::<String>()
        };
        let mut lines = vec![
            format!("fresh n{party}: Nonce"),
            format!("var {}: Nonce", join_numbered("n", self.list_other_parties([party; 2]), ", ")),
        ];
        for step in self.list_steps(party) {
            let event = |kind: &str, message: usize, from: usize, to: usize| {
                format!(
                    "{kind}_{message}(h{from}, h{to}, {{msg{message}, {}}}pk(h{to}))",
                    self.list_fields(message).join(", ")
                )
            };
            match step {
                Step::Send(message) => lines.push(event("send", message, party, next)),
                Step::Receive(message) => lines.push(event("recv", message, previous, party)),
                Step::Begin => lines.push(format!("claim(h{party}, Running, h{next}, {})", data([party, next]))),
                Step::End => {
                    lines.push(format!("claim(h{party}, Commit, h{previous}, {})", data([party, previous])));
                    lines.extend((1..=self.parties).map(|nonce| format!("claim(h{party}, Secret, n{nonce})")));
                }
            }
        }
        format!(
            "  role h{party}\n  {{\n{}  }}\n",
            lines.iter().map(|line| format!("    {line};\n")).collect::<String>()
        )
    }
}

/// Leader election in a ring of `process_count` (Chang and Roberts, 1979), for every assignment of distinct ids.
pub fn build_election(process_count: usize) -> String {
    let (processes, last) = (0..process_count, process_count - 1);
    let join_items = |format_item: &dyn Fn(usize) -> String, separator| {
        processes.clone().map(format_item).collect::<Vec<_>>().join(separator)
    };
    let condition = join_items(&|process| format!("leader({process}) == {process_count}"), " and ");
    let parameters = join_items(&|process| format!("id{process} : Int(1, {process_count})"), ", ");
    let format_assignment = |process| {
        let guards: String = (0..process).map(|other| format!("require id{process} != id{other}; ")).collect();
        format!("{guards}id({process}) = id{process};")
    };
    let assignments = join_items(&format_assignment, "\n    ");
    format!(
        "// expect: proved
tag election, elected;
cell configured = 0;
cell id (p) = 0;
cell next (p) = p + 1;
cell participant (p) = 0;
cell leader (p) = 0;
table inbox (p, message);

eventually {condition};

client Configure ({parameters}) at Ring is {{
  atomic {{
    require configured == 0;
    {assignments}
    next({last}) = 0;
    configured = 1;
  }}
}}

client CallElection (p : Int(0, {last})) at Ring is {{
  atomic {{
    require configured == 1 and participant(p) == 0 and leader(p) == 0;
    participant(p) = 1;
    insert inbox(next(p), election(id(p)));
  }}
}}

client ReceiveElection (p : Int(0, {last})) at Ring is {{
  atomic {{
    remove inbox(p, election(candidate : Int));
    if candidate > id(p) {{
      participant(p) = 1;
      insert inbox(next(p), election(candidate));
    }} else if candidate == id(p) {{
      assert candidate == {process_count};
      leader(p) = candidate;
      participant(p) = 0;
      insert inbox(next(p), elected(candidate));
    }} else if participant(p) == 0 {{
      participant(p) = 1;
      insert inbox(next(p), election(id(p)));
    }}
  }}
}}

client ReceiveElected (p : Int(0, {last})) at Ring is {{
  atomic {{
    remove inbox(p, elected(winner : Int));
    if winner != id(p) {{
      leader(p) = winner;
      participant(p) = 0;
      insert inbox(next(p), elected(winner));
    }}
  }}
}}
"
    )
}

/// One file of many protocols, each with names of its own. They share each host's key pairs, as a file must.
pub fn replicate_protocol(text: &str, count: usize) -> String {
    let script = Script::new(text);
    let is_shared = |range: &std::ops::Range<usize>| match script.at(range.start) {
        "attacker" | "import" => true,
        "fun" => range
            .clone()
            .any(|position| matches!(script.at(position), "PublicKey" | "PrivateKey" | "AuthKey" | "SignKey")),
        _ => false,
    };
    let (shared, own): (Vec<_>, Vec<_>) = script.declarations(&[]).into_iter().partition(is_shared);
    let shared_names: Vec<_> = shared.iter().map(|range| script.at(range.start + 1)).collect();
    let mut all =
        Script { tokens: shared.iter().cloned().flatten().map(|position| script.at(position).to_owned()).collect() };
    for copy in 1..=count {
        let rename = |token: &str| {
            // With the same suffix, the word `for` would become a near miss of the variable `forB`.
            let checksum = char::from(b'a' + token.bytes().fold(0, u8::wrapping_add) % 26);
            if is_name(token) && !shared_names.contains(&token) {
                format!("{token}_{checksum}{copy:04}")
            } else {
                token.to_owned()
            }
        };
        all.tokens.extend(own.iter().cloned().flatten().map(|position| rename(script.at(position))));
    }
    all.to_string()
}
