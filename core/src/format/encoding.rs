//! Encodes formatted text in the encoding and line ending of the original file.
//!
//! In a text that parses, every U+FFFD is in a comment, and formatting keeps comments in order. So the n-th U+FFFD of
//! the output corresponds to the n-th sequence that decoded to U+FFFD, which is restored.

use std::char::REPLACEMENT_CHARACTER;

use encoding_rs::{Encoding, UTF_8, UTF_16BE};

/// Returns `None` for UTF-16 with a trailing odd byte, which would combine with any byte written after it.
pub(super) fn encode_as_original(original: &[u8], text: &str) -> Option<Vec<u8>> {
    let (encoding, bom_length) = Encoding::for_bom(original).unwrap_or((UTF_8, 0));
    let (bom, body) = original.split_at(bom_length);
    let mut bytes = bom.to_vec();
    if encoding == UTF_8 {
        let mut original_sequences = body.utf8_chunks().flat_map(|chunk| {
            let literal = chunk.valid().matches(REPLACEMENT_CHARACTER).map(str::as_bytes);
            literal.chain(Some(chunk.invalid()).filter(|invalid| !invalid.is_empty()))
        });
        for segment in text.split(REPLACEMENT_CHARACTER) {
            bytes.extend(segment.as_bytes());
            bytes.extend(original_sequences.next().unwrap_or_default());
        }
        return Some(bytes);
    }
    let (pairs, []) = body.as_chunks() else { return None };
    let to_file_order = |unit: u16| if encoding == UTF_16BE { unit.swap_bytes() } else { unit };
    let units = pairs.iter().map(|&pair| to_file_order(u16::from_le_bytes(pair)));
    let mut original_sequences = char::decode_utf16(units).filter_map(|decoded| match decoded {
        Ok(character) => (character == REPLACEMENT_CHARACTER).then_some(character as u16),
        Err(error) => Some(error.unpaired_surrogate()),
    });
    for segment in text.split(REPLACEMENT_CHARACTER) {
        bytes.extend(
            segment.encode_utf16().chain(original_sequences.next()).flat_map(|unit| to_file_order(unit).to_le_bytes()),
        );
    }
    Some(bytes)
}

/// Returns the most frequent line ending in `texts`, or `None` if they have none. A tie prefers LF, and then CRLF.
pub(super) fn detect_line_ending<'a>(texts: impl IntoIterator<Item = &'a str>) -> Option<&'static str> {
    let mut counts = [("\r", 0_usize), ("\r\n", 0), ("\n", 0)];
    for text in texts {
        counts.iter_mut().for_each(|(ending, count)| *count += text.matches(*ending).count());
    }
    let crlf_count = counts[1].1;
    counts[0].1 -= crlf_count;
    counts[2].1 -= crlf_count;
    counts.into_iter().filter(|&(_, count)| count > 0).max_by_key(|&(_, count)| count).map(|(ending, _)| ending)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn restores_invalid_bytes_in_order() {
        let encoded = encode_as_original(b"\xff \xef\xbf\xbd \xfe", "a\u{fffd}b\u{fffd}c\u{fffd}");
        assert_eq!(encoded.unwrap(), b"a\xffb\xef\xbf\xbdc\xfe");
    }

    #[test]
    fn detects_the_most_frequent_line_ending() {
        let detected = ["a\r\nb\r\nc\n", "a\rb\rc\n", "a\rb\n", "a"].map(|text| detect_line_ending([text]));
        assert_eq!(detected, [Some("\r\n"), Some("\r"), Some("\n"), None]);
    }
}
