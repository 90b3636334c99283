//! The security properties of a payload, and their verdicts under the specification's two levels.

use cryptyc_core::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    Authentic,
    /// Resists key-compromise impersonation: it holds even if the receiver's static key is compromised.
    AuthenticUnderKci,
    /// Holds even if the sender's static key is compromised.
    Secret,
    ForwardSecret,
    /// Holds even if the sender's static key was compromised before the handshake.
    StrongForwardSecret,
}

/// A payload's "source" (0 to 2) and "destination" (0 to 5) properties.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Levels {
    pub source: u8,
    pub destination: u8,
}

impl Property {
    pub const ALL: [Self; 5] =
        [Self::Authentic, Self::AuthenticUnderKci, Self::Secret, Self::ForwardSecret, Self::StrongForwardSecret];
}

impl Levels {
    pub fn get_verdict(self, property: Property) -> Verdict {
        let holds = match property {
            Property::Authentic => self.source >= 1,
            Property::AuthenticUnderKci => self.source >= 2,
            Property::Secret => self.destination >= 2,
            Property::ForwardSecret => self.destination >= 4,
            Property::StrongForwardSecret => self.destination >= 5,
        };
        if holds { Verdict::Proved } else { Verdict::Attack }
    }
}
