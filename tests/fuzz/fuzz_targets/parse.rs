//! Any bytes parse, and every span that the parser returns is a range of the text.

#![no_main]

use cryptyc_core::syntax::{self, SymbolTable, TokenKind};
use cryptyc_core::{FileId, Source, decode, format};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = decode(bytes);
    let parsed = syntax::parse(FileId::new(0), &text, &mut SymbolTable::default());
    assert_eq!(parsed.tokens.last().map(|token| token.kind), Some(TokenKind::EndOfFile));
    assert!(parsed.tokens.is_sorted_by(|before, after| before.span.end <= after.span.start));

    let mut spans = parsed.comments;
    spans.extend(parsed.tokens.iter().map(|token| token.span));
    spans.extend(parsed.declarations.iter().map(|declaration| declaration.span));
    spans.extend(parsed.errors.iter().chain(&parsed.warnings).map(|error| error.span));
    // The formatter returns the syntax errors as rendered diagnostics, which have the fixes.
    let diagnostics = format(&Source::new("fuzz.cry", &text)).err().into_iter().flatten();
    spans.extend(diagnostics.filter_map(|diagnostic| Some(diagnostic.fix?.span)));
    for span in spans {
        assert!(text.get(span.start as usize..span.end as usize).is_some(), "{span:?} is not in the text");
    }
});
