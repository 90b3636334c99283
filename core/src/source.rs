//! Source files, spans, and the conversion of byte offsets to lines and columns.

use oxc_index::IndexVec;

pub use crate::ids::FileId;

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The start of the file being checked.
    pub const START: Span = Span { file: FileId::from_raw_unchecked(0), start: 0, end: 0 };

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    /// The byte range, for slicing the file's text.
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn contains(self, other: Span) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }
}

/// Decodes UTF-8, or UTF-16 with a byte-order mark. Invalid bytes become U+FFFD.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

#[derive(Clone, Debug)]
pub struct Source {
    /// The path as it was given.
    pub name: String,
    pub text: String,
    origin: Origin,
    line_starts: Vec<u32>,
    /// The number of characters before each block of `BLOCK_SIZE` bytes, for column lookup in constant time. Empty if
    /// the text is ASCII.
    block_character_counts: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Origin {
    File,
    Bundled,
    /// With the error message.
    Unreadable(String),
}

pub type Sources = IndexVec<FileId, Source>;

const BLOCK_SIZE: usize = 512;

/// Counts UTF-8 characters: each has exactly one byte that is not a continuation byte (`10xxxxxx`).
fn count_characters(bytes: &[u8]) -> u32 {
    bytes.iter().filter(|&&byte| byte >> 6 != 0b10).count() as u32
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let text = text.into();
        let bytes = text.as_bytes();
        let line_breaks =
            memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&offset| !bytes[offset..].starts_with(b"\r\n"));
        let mut line_starts = Vec::with_capacity(memchr::memchr_iter(b'\n', bytes).count() + 1);
        line_starts.extend(std::iter::once(0).chain(line_breaks.map(|offset| offset as u32 + 1)));
        let mut block_character_counts = vec![];
        if !text.is_ascii() {
            block_character_counts.push(0);
            bytes.chunks(BLOCK_SIZE).for_each(|block| {
                block_character_counts
                    .push(block_character_counts[block_character_counts.len() - 1] + count_characters(block))
            });
        }
        Self { name: name.into(), text, origin: Origin::File, line_starts, block_character_counts }
    }

    /// The result of an import whose file exists and cannot be read. Unlike an `Err`, which means that there is no such
    /// file, it is an error even if a bundled module has that name.
    pub fn unreadable(message: impl Into<String>) -> Self {
        Self { origin: Origin::Unreadable(message.into()), ..Self::new("", "") }
    }

    pub(crate) fn bundled(module: &str, text: &str) -> Self {
        Self { origin: Origin::Bundled, ..Self::new(format!("<bundled>/{module}.cry"), text) }
    }

    /// Whether it is a module that comes with Cryptyc. Its `name` is then no path.
    pub fn is_bundled(&self) -> bool {
        self.origin == Origin::Bundled
    }

    /// The message that was given to [`Source::unreadable`].
    pub fn get_read_error(&self) -> Option<&str> {
        if let Origin::Unreadable(message) = &self.origin { Some(message) } else { None }
    }

    /// The 1-based line that contains the byte at `offset`.
    pub fn line(&self, offset: u32) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    /// The offset at which the 1-based `line` starts.
    pub(crate) fn line_start(&self, line: u32) -> Option<u32> {
        self.line_starts.get(line as usize - 1).copied()
    }

    /// The last component of `name`.
    pub fn file_name(&self) -> &str {
        self.name.rsplit(['/', '\\']).next().unwrap_or_default()
    }

    /// The 1-based column, in characters, of the byte at `offset`.
    pub fn column(&self, offset: u32) -> u32 {
        let start = self.line_starts[self.line(offset) as usize - 1];
        self.count_characters_before(offset) - self.count_characters_before(start) + 1
    }

    fn count_characters_before(&self, offset: u32) -> u32 {
        let block = offset as usize / BLOCK_SIZE;
        match self.block_character_counts.get(block) {
            Some(count) => count + count_characters(&self.text.as_bytes()[block * BLOCK_SIZE..offset as usize]),
            None => offset,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Source;

    #[test]
    fn lines_end_at_lf_crlf_and_cr() {
        let source = Source::new("test.cry", "a\nb\r\nc\rd");
        assert_eq!([0, 1, 2, 4, 5, 7].map(|offset| source.line(offset)), [1, 1, 2, 2, 3, 4]);
    }

    #[test]
    fn columns_count_characters_on_a_line_of_any_length() {
        let line = "aé秘😀".repeat(512);
        let source = Source::new("test.cry", format!("é\r\n{line}"));
        for (column, offset) in (1..).zip(line.char_indices().map(|(offset, _)| offset).chain([line.len()])) {
            assert_eq!((source.line(4 + offset as u32), source.column(4 + offset as u32)), (2, column));
        }
    }
}
