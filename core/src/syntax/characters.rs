//! Character classes of the lexer.

use unicode_normalization::char::is_combining_mark;

/// Whether `text` is exactly one name.
pub fn is_name(text: &str) -> bool {
    text != "_" && text.starts_with(is_name_start) && text.chars().all(is_name_continue)
}

pub(super) fn is_name_start(c: char) -> bool {
    c == '_' || (c.is_alphabetic() && !is_invisible(c))
}

pub(super) fn is_name_continue(c: char) -> bool {
    matches!(c, '_' | '\'') || ((c.is_alphanumeric() || is_combining_mark(c)) && !is_invisible(c))
}

/// Whether some editor displays `c` as a line break. Every such character ends a `//` comment.
pub(crate) fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Whether `c` has zero width. Pasted text often contains such characters.
pub(super) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
        | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2065}' | '\u{206a}'..='\u{206f}'
        | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{1bca0}'..='\u{1bca3}'
        | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

/// Whether `c` is a control or bidirectional character that can erase, move or reorder displayed text.
pub(super) fn is_display_control(c: char) -> bool {
    (c.is_control() && !c.is_whitespace()) || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Returns the ASCII character of which `c` is a typographic or full-width variant.
pub(super) fn to_ascii_equivalent(c: char) -> Option<char> {
    match c {
        '‘' | '’' | '′' | '´' | '`' => Some('\''),
        '\u{37e}' => Some(';'),
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(c as u32 - 0xfee0),
        _ => None,
    }
}
