//! What the campaign can observe about a mutant.

use std::collections::BTreeMap;

/// In descending order of severity. Those before `MissedAttack` are faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    ProvedAndAttacked,
    RandomAttackerRefutesProof,
    PeerRefutesProof,
    PeerProvesAttacked,
    /// It violates a goal with fewer runs than the search says that an attack needs.
    RandomAttackerRefutesBound,
    Panic,
    RejectedCertificate,
    ObfuscationChangesVerdict,
    PeerRejectsModel,
    /// Only the peer finds an attack.
    MissedAttack,
    /// The mutant is `unproved`, and the random attacker violates a goal.
    OnlyRandomlyViolated,
    MissedProof,
    Undecided,
}

/// Each with a goal that it is about, or other details.
pub type Findings = BTreeMap<Finding, String>;

/// The results of Cryptyc and a peer for one of the peer's queries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Comparison {
    BothProve,
    BothAttack,
    PeerRefutesProof,
    PeerProvesAttacked,
    OnlyPeerAttacks,
    OnlyPeerProves,
    PeerUnknown,
    PeerTimeout,
}

impl Finding {
    pub fn is_fault(self) -> bool {
        self < Self::MissedAttack
    }
}
