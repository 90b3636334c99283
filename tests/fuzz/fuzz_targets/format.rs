//! The formatter keeps every token and comment, and settles in one pass.

#![no_main]

use cryptyc_core::syntax::{self, SymbolTable};
use cryptyc_core::{FileId, decode, format_bytes};

/// The tokens and the comments, in order.
fn pieces(bytes: &[u8]) -> Vec<String> {
    let text = decode(bytes);
    let parsed = syntax::parse(FileId::new(0), &text, &mut SymbolTable::default());
    let mut spans: Vec<_> = parsed.tokens.iter().map(|token| token.span).chain(parsed.comments).collect();
    spans.retain(|span| span.start < span.end);
    spans.sort();
    spans.iter().map(|span| text[span.start as usize..span.end as usize].trim_end().to_owned()).collect()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(once) = format_bytes(bytes) else { return };
    assert_eq!(pieces(bytes), pieces(&once), "a token or a comment changed");
    let twice = format_bytes(&once).expect("the formatted text parses");
    assert!(once == twice, "it did not settle: {:?} became {:?}", decode(&once), decode(&twice));
});
