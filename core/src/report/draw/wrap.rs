//! Line wrapping for images, in which a line may exceed the column limit but a name is never split.

use unicode_width::UnicodeWidthChar;

/// A space-delimited word of up to this many columns, such as `publicKey(Alice)`, always stays on one line.
const MAX_UNBROKEN_COLUMNS: usize = 32;

/// Splits `text` into lines of at most `max_columns`, except where a single word or name is longer.
pub(super) fn wrap_label(mut text: &str, max_columns: usize) -> Vec<&str> {
    let mut lines = vec![];
    while let Some(end) = find_line_end(text, max_columns) {
        lines.push(&text[..end]);
        text = text[end..].trim_start_matches(' ');
    }
    if !text.is_empty() || lines.is_empty() {
        lines.push(text);
    }
    lines
}

/// Returns the byte offset at which the first line of `text` ends, or `None` if `text` is one line.
///
/// The preferred break is a space in the second half of the line, at the lowest bracket depth, so that a term stays
/// whole. A word longer than `MAX_UNBROKEN_COLUMNS` is broken after a bracket or a comma.
fn find_line_end(text: &str, max_columns: usize) -> Option<usize> {
    let (mut column_count, mut depth) = (0, 0_isize);
    let (mut best_space, mut token_boundary) = (None, None);
    for (offset, character) in text.char_indices() {
        if character == ' ' && offset > 0 {
            let is_padding = text[..offset].ends_with(['{', '|']) || text[offset + 1..].starts_with(['}', '|']);
            let late_rank = (column_count > max_columns / 2).then_some(-depth);
            best_space = best_space.max(Some((column_count > max_columns / 4, !is_padding, late_rank, offset)));
        }
        column_count += character.width().unwrap_or(1);
        if column_count > max_columns {
            if let Some((.., space_offset)) = best_space {
                return Some(space_offset);
            }
            if column_count > MAX_UNBROKEN_COLUMNS && token_boundary.is_some() {
                return token_boundary;
            }
        }
        match character {
            '(' | '{' => depth += 1,
            ')' | '}' => depth -= 1,
            ',' => {}
            _ => continue,
        }
        token_boundary = Some(offset + 1);
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn breaks_at_the_lowest_bracket_depth() {
        assert_eq!(wrap_label("pair(na, nb), hash(a, b, c)", 22), ["pair(na, nb),", "hash(a, b, c)"]);
    }

    #[test]
    fn does_not_leave_a_message_number_alone_on_its_line() {
        assert_eq!(wrap_label("6. {| msg3(nb#2) |}publicKey(Bob)", 26), ["6. {| msg3(nb#2)", "|}publicKey(Bob)"]);
    }

    #[test]
    fn keeps_a_short_word_whole_past_the_limit() {
        assert_eq!(wrap_label("1. publicKey(Alice) na#1", 10), ["1.", "publicKey(Alice)", "na#1"]);
    }

    #[test]
    fn breaks_a_long_word_only_between_tokens() {
        let name = "é".repeat(50);
        let text = format!("{}{name}{}", "hash(".repeat(7), ")".repeat(7));
        assert_eq!(wrap_label(&text, 10), ["hash(".repeat(6), "hash(".into(), format!("{name})"), ")".repeat(6)]);
    }

    #[test]
    fn keeps_every_name_at_every_limit() {
        let text = "2. {| msg2(na#1, 密钥', Eve's) |}publicKey(Alice) with kdf(dh(x#1,pk(y#2)),pk(x#1),transcript)";
        let split_names = |text: &str| -> Vec<String> {
            text.split(|character| " (){},".contains(character))
                .filter(|name| !name.is_empty())
                .map(Into::into)
                .collect()
        };
        for max_columns in 0..100 {
            assert_eq!(split_names(&wrap_label(text, max_columns).join(" ")), split_names(text), "{max_columns}");
        }
    }

    #[test]
    fn returns_one_line_for_empty_text() {
        assert_eq!(wrap_label("", 10), [""]);
    }
}
