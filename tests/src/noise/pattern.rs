//! Handshake patterns in the specification's notation.

use std::fmt;
use std::str::FromStr;

use super::Levels;

const TABLE: &str = include_str!("../../cases/noise-table.txt");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Initiator,
    Responder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Ephemeral,
    Static,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Send(Key),
    /// The initiator's key, and the responder's.
    Dh(Key, Key),
    Psk,
}

const TOKENS: [(&str, Token); 7] = [
    ("e", Token::Send(Key::Ephemeral)),
    ("s", Token::Send(Key::Static)),
    ("ee", Token::Dh(Key::Ephemeral, Key::Ephemeral)),
    ("es", Token::Dh(Key::Ephemeral, Key::Static)),
    ("se", Token::Dh(Key::Static, Key::Ephemeral)),
    ("ss", Token::Dh(Key::Static, Key::Static)),
    ("psk", Token::Psk),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub sender: Side,
    /// A transport message has none.
    pub tokens: Vec<Token>,
    /// The levels that the specification gives its payload.
    pub levels: Option<Levels>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub name: String,
    /// The sides whose static key is in a pre-message, the initiator first.
    pub pre_message_keys: Vec<Side>,
    pub messages: Vec<Message>,
}

/// The patterns of the specification's tables, with their levels.
pub fn list_specified_patterns() -> Vec<Pattern> {
    let blocks = TABLE.split("\n\n").filter(|block| !block.starts_with('#'));
    blocks.map(|block| block.parse().expect("the table is well formed")).collect()
}

impl Pattern {
    /// A specified pattern with any `psk` modifiers, such as `IK` or `XXpsk0+psk3`.
    pub fn from_name(name: &str) -> Result<Self, String> {
        let (base, modifiers) = name.split_at(name.find(char::is_lowercase).unwrap_or(name.len()));
        let found = list_specified_patterns().into_iter().find(|pattern| pattern.name == base);
        let mut pattern = found.ok_or(format!("the specification has no pattern `{base}`"))?;
        if !modifiers.is_empty() {
            modifiers.split('+').try_for_each(|modifier| pattern.apply_modifier(modifier))?;
        }
        Ok(Self { name: name.to_owned(), ..pattern })
    }

    pub fn has_psk(&self) -> bool {
        self.messages.iter().any(|message| message.tokens.contains(&Token::Psk))
    }

    fn apply_modifier(&mut self, modifier: &str) -> Result<(), String> {
        let number = modifier.strip_prefix("psk").and_then(|number| number.parse::<usize>().ok());
        let number = number.ok_or(format!("`{modifier}` is not a modifier such as `psk0`"))?;
        let message = self.messages.get_mut(number.saturating_sub(1)).filter(|message| !message.tokens.is_empty());
        let tokens = &mut message.ok_or(format!("`{}` has no handshake message {number}", self.name))?.tokens;
        tokens.insert(if number == 0 { 0 } else { tokens.len() }, Token::Psk);
        // The specification gives no levels for these.
        self.messages.iter_mut().for_each(|message| message.levels = None);
        Ok(())
    }

    /// Each key is sent once and before its use, and the handshake comes before any transport message.
    fn validate(&self) -> Result<(), String> {
        let mut sent: Vec<_> = self.pre_message_keys.iter().map(|&side| (side, Key::Static)).collect();
        let mut is_keyed = false;
        for (index, message) in self.messages.iter().enumerate() {
            let build_error = |problem: &str| Err(format!("`{message}` {problem}"));
            if message.tokens.is_empty() && !is_keyed {
                return build_error("is a transport message before any key is made");
            }
            if !message.tokens.is_empty() && self.messages[..index].iter().any(|earlier| earlier.tokens.is_empty()) {
                return build_error("follows a transport message");
            }
            for &token in &message.tokens {
                match token {
                    Token::Send(key) if sent.contains(&(message.sender, key)) => {
                        return build_error("sends a key again");
                    }
                    Token::Send(key) => sent.push((message.sender, key)),
                    Token::Dh(first, second)
                        if !sent.contains(&(Side::Initiator, first)) || !sent.contains(&(Side::Responder, second)) =>
                    {
                        return build_error("uses a key that has not been sent");
                    }
                    Token::Dh(..) | Token::Psk => is_keyed = true,
                }
            }
        }
        if self.messages.is_empty() { Err(format!("`{}` has no message", self.name)) } else { Ok(()) }
    }
}

/// A name, and then a line for each message. Any lines above `...` are static keys that are known beforehand.
impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, body) = text.trim().split_once('\n').ok_or("a pattern is a name and then its messages")?;
        let (pre_messages, handshake) = body.split_once("...").unwrap_or(("", body));
        let parse_messages = |text: &str| -> Result<Vec<Message>, String> {
            text.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::parse).collect()
        };
        let pre_messages = parse_messages(pre_messages)?;
        if let Some(message) = pre_messages.iter().find(|message| message.tokens != [Token::Send(Key::Static)]) {
            return Err(format!("`{message}` is above `...`, where only `s` is modelled"));
        }
        let has_pre_message = |side: &Side| pre_messages.iter().any(|message| message.sender == *side);
        let pre_message_keys = [Side::Initiator, Side::Responder].into_iter().filter(has_pre_message).collect();
        let pattern = Self { name: name.trim().to_owned(), pre_message_keys, messages: parse_messages(handshake)? };
        pattern.validate().map(|()| pattern)
    }
}

impl FromStr for Message {
    type Err = String;

    fn from_str(line: &str) -> Result<Self, String> {
        let mut words = line.split([' ', ',']).filter(|word| !word.is_empty());
        let sender = match words.next() {
            Some("->") => Side::Initiator,
            Some("<-") => Side::Responder,
            _ => return Err(format!("`{line}` starts with no arrow")),
        };
        let (mut tokens, mut numbers) = (vec![], vec![]);
        for word in words {
            match TOKENS.iter().find(|(name, _)| *name == word) {
                Some(&(_, token)) => tokens.push(token),
                None => numbers.push(word.parse().map_err(|_| format!("`{word}` is not a token"))?),
            }
        }
        let levels = match numbers[..] {
            [] => None,
            [source, destination] => Some(Levels { source, destination }),
            _ => return Err(format!("`{line}` needs two levels or none")),
        };
        Ok(Self { sender, tokens, levels })
    }
}

impl fmt::Display for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(TOKENS.iter().find(|(_, token)| token == self).expect("every token is listed").0)
    }
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let arrow = if self.sender == Side::Initiator { "->" } else { "<-" };
        let tokens: Vec<_> = self.tokens.iter().map(Token::to_string).collect();
        formatter.pad(format!("{arrow} {}", tokens.join(", ")).trim_end())
    }
}
