//! Helpers for lists and plurals in messages.

/// Joins `items` as in `a, b or c`.
pub fn listed(items: &[impl AsRef<str>], conjunction: &str) -> String {
    let length: usize = items.iter().map(|item| item.as_ref().len() + 2).sum();
    let mut text = String::with_capacity(length + conjunction.len());
    for (index, item) in items.iter().enumerate() {
        match index {
            0 => {}
            _ if index + 1 < items.len() => text.push_str(", "),
            _ => text.extend([" ", conjunction, " "]),
        }
        text.push_str(item.as_ref());
    }
    text
}

/// Formats a count as in `1 run` or `2 runs`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Formats a predicate as in `a is honest` or `a and b are honest`.
pub fn all_are(items: &[impl AsRef<str>], adjective: &str) -> String {
    format!("{} {} {adjective}", listed(items, "and"), if items.len() == 1 { "is" } else { "are" })
}
