//! The network, hosts and cryptography in ProVerif. A model declares only what it uses.

use std::collections::BTreeSet;

use super::syntax::declare_function;

/// In the order of declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Primitive {
    SharedKey,
    AssociatedData,
    PublicKey,
    Signature,
    /// `{| |}` under a received key, which may be public or private.
    UnknownKeyClass,
    /// One constructor for `{| |}` under any key, instead of the three variants above.
    AnyKeyClass,
    /// `k^-1` for a received `k`.
    OtherHalf,
    HostTest,
    Hash,
    KeyedHash,
    Dh,
    Kdf(usize),
}

pub fn list_reserved_names() -> impl Iterator<Item = &'static str> {
    "net host honest compromised pk senc sdec aead aeadOpen aeadDec aenc adec sign checksign signed seal unseal otherHalf \
     isHost hash keyedhash dh dhOrIdentity"
        .split(' ')
}

/// Returns true if `name` is `kdf` followed by an arity.
pub fn is_kdf(name: &str) -> bool {
    name.strip_prefix("kdf").is_some_and(|arity| arity.parse::<usize>().is_ok())
}

pub fn format_declarations(used: &BTreeSet<Primitive>) -> String {
    let prelude = "free net: channel.

(* host(status, identity): the attacker makes as many as it likes, of either status. *)
fun host(bitstring, bitstring): bitstring [data].
const honest, compromised: bitstring.

fun pk(bitstring): bitstring.";
    used.iter().fold(prelude.to_owned(), |text, primitive| text + "\n" + &primitive.format_declaration())
}

impl Primitive {
    fn format_declaration(self) -> String {
        match self {
            Self::SharedKey => {
                "fun senc(bitstring, bitstring): bitstring.
reduc forall m, k: bitstring; sdec(senc(m, k), k) = m."
            }
            Self::AssociatedData => {
                "fun aead(bitstring, bitstring, bitstring): bitstring.
reduc forall m, k, d: bitstring; aeadDec(aead(m, k, d), k, d) = m.
reduc forall m, k, d: bitstring; aeadOpen(aead(m, k, d), k) = m."
            }
            Self::PublicKey => {
                "fun aenc(bitstring, bitstring): bitstring.
reduc forall m, s: bitstring; adec(aenc(m, pk(s)), s) = m."
            }
            Self::Signature => {
                "fun sign(bitstring, bitstring): bitstring.
reduc forall m, s: bitstring; checksign(sign(m, s), pk(s)) = m.
reduc forall m, s: bitstring; signed(sign(m, s)) = m."
            }
            Self::UnknownKeyClass => {
                "(* A received key may be public or private. *)
fun seal(bitstring, bitstring): bitstring
  reduc forall m, s: bitstring; seal(m, pk(s)) = aenc(m, pk(s))
  otherwise forall m, s: bitstring; seal(m, s) = sign(m, s).
fun unseal(bitstring, bitstring): bitstring
  reduc forall m, s: bitstring; unseal(sign(m, s), pk(s)) = m
  otherwise forall m, s: bitstring; unseal(m, pk(s)) = fail
  otherwise forall m, s: bitstring; unseal(aenc(m, pk(s)), s) = m."
            }
            Self::AnyKeyClass => {
                "(* seal(m, k) is a ciphertext if k is some pk(s), and otherwise a signature. *)
fun seal(bitstring, bitstring): bitstring.
reduc forall m, s: bitstring; adec(seal(m, pk(s)), s) = m.
fun signed(bitstring): bitstring
  reduc forall m, s: bitstring; signed(seal(m, pk(s))) = fail
  otherwise forall m, s: bitstring; signed(seal(m, s)) = m.
fun unseal(bitstring, bitstring): bitstring
  reduc forall m, s, k: bitstring; unseal(seal(m, pk(s)), pk(k)) = fail
  otherwise forall m, s: bitstring; unseal(seal(m, s), pk(s)) = m
  otherwise forall m, s: bitstring; unseal(seal(m, pk(s)), s) = m [private]."
            }
            Self::OtherHalf => {
                "fun otherHalf(bitstring): bitstring
  reduc forall s: bitstring; otherHalf(pk(pk(s))) = fail
  otherwise forall s: bitstring; otherHalf(pk(s)) = s
  otherwise forall s: bitstring; otherHalf(s) = pk(s) [private]."
            }
            Self::HostTest => {
                "fun isHost(bitstring): bool
  reduc forall status, id: bitstring; isHost(host(status, id)) = true
  otherwise forall x: bitstring; isHost(x) = false."
            }
            Self::Hash => "fun hash(bitstring): bitstring.",
            Self::KeyedHash => "fun keyedhash(bitstring, bitstring): bitstring.",
            Self::Dh => {
                "fun dh(bitstring, bitstring): bitstring.
equation forall x, y: bitstring; dh(x, pk(y)) = dh(y, pk(x))."
            }
            Self::Kdf(arity) => return declare_function(&format!("kdf{arity}"), arity, ""),
        }
        .to_owned()
    }
}
