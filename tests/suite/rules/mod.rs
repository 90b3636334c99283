//! Each proof rule has a file that it accepts and a variant that it rejects.
//!
//! One text gives both: `«accepted¦rejected»` marks where they differ.

mod annotations;
mod cases;
mod contracts;
mod explanations;
mod solver;
mod xor;

use cryptyc_core::model::Protocol;
use cryptyc_core::typecheck::check_contracts;
use cryptyc_tests::corpus;

const KEYS: &str = "fun k (a : Host, b : Host) : SharedKey(a, b);
fun publicKey (h : Host) : PublicKey(h);
fun authKey (h : Host) : AuthKey(h);";

/// A role at `a` and a role at `b`, each with its own keys and a socket `s`.
fn build_protocol(declarations: &str, client_body: &str, server_body: &str) -> String {
    format!(
        "{KEYS}\n{declarations}
client A (a : Host, b : Host, skA : PrivateKey(a), signA : SignKey(a)) at a is {{ establish B at b is (s : Socket);
{client_body}
}}
server B (b : Host, a : Host, skB : PrivateKey(b), signB : SignKey(b)) at b is (s : Socket) {{
{server_body}
}}"
    )
}

fn is_proved_by_contracts(protocol: &Protocol) -> bool {
    check_contracts(protocol, None).is_some_and(|proof| proof.is_complete())
}

/// Defines a test for each rule, which calls `$assert` with the accepted protocol and the rejected one.
macro_rules! define_rule_tests {
    ($assert:ident; $($name:ident: $declarations:expr, $client_body:expr, $server_body:expr;)*) => {$(
        #[test]
        fn $name() {
            $assert(super::load_variants(&super::build_protocol($declarations, $client_body, $server_body)));
        }
    )*};
}

use define_rule_tests;

fn load_variants(text: &str) -> [Protocol; 2] {
    corpus::expand_variants(text).map(|text| corpus::expect_valid(&text))
}
