//! Converts between byte offsets, which the library uses, and the UTF-16 offsets of browsers and language clients.

use crate::source::Source;

/// A line and a column, both counted from 0. The column counts UTF-16 units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// A line ends at `\n`, `\r\n` or `\r`.
    pub line: u32,
    /// From the start of the line.
    pub column: u32,
}

/// Converts the offsets of one text, each in logarithmic time.
///
/// An offset past the end is clamped to the end, and one inside a character to the start of that character.
pub struct Positions<'a> {
    source: &'a Source,
    /// Each character that is not ASCII.
    non_ascii: Vec<CharacterRanges>,
}

/// The range of a character in bytes, and in UTF-16 units.
type CharacterRanges = [std::ops::Range<u32>; 2];
const BYTES: usize = 0;
const UNITS: usize = 1;

impl<'a> Positions<'a> {
    /// Indexes `source` in one pass.
    pub fn new(source: &'a Source) -> Self {
        let mut excess_bytes = 0;
        let non_ascii =
            source.text.char_indices().filter(|(_, character)| !character.is_ascii()).map(|(offset, character)| {
                let (offset, bytes, units) = (offset as u32, character.len_utf8() as u32, character.len_utf16() as u32);
                let start = offset - excess_bytes;
                excess_bytes += bytes - units;
                [offset..offset + bytes, start..start + units]
            });
        Self { source, non_ascii: non_ascii.collect() }
    }

    /// Converts a byte offset to a UTF-16 offset.
    pub fn to_utf16(&self, offset: u32) -> u32 {
        self.convert(offset.min(self.text_length()), BYTES, UNITS)
    }

    /// Converts a UTF-16 offset to a byte offset.
    pub fn to_bytes(&self, units: u32) -> u32 {
        self.convert(units, UNITS, BYTES).min(self.text_length())
    }

    /// Converts a byte offset to a position.
    pub fn position(&self, offset: u32) -> Position {
        let line = self.source.line(offset.min(self.text_length()));
        let start = self.source.line_start(line).unwrap_or_default();
        Position { line: line - 1, column: self.to_utf16(offset) - self.to_utf16(start) }
    }

    /// Converts a position to a byte offset. A column past the end of its line is clamped to that end.
    pub fn offset(&self, Position { line, column }: Position) -> u32 {
        let Some(start) = self.source.line_start(line.saturating_add(1)) else { return self.text_length() };
        let next = self.source.line_start(line + 2).unwrap_or(self.text_length());
        let text = self.source.text[start as usize..next as usize].trim_end_matches(['\n', '\r']);
        self.to_bytes(self.to_utf16(start).saturating_add(column)).min(start + text.len() as u32)
    }

    fn text_length(&self) -> u32 {
        self.source.text.len() as u32
    }

    fn convert(&self, offset: u32, source_unit: usize, target_unit: usize) -> u32 {
        match self.non_ascii[..self.non_ascii.partition_point(|ranges| ranges[source_unit].start <= offset)].last() {
            None => offset,
            Some(ranges) if offset < ranges[source_unit].end => ranges[target_unit].start,
            Some(ranges) => ranges[target_unit].end.saturating_add(offset - ranges[source_unit].end),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_count_utf16_units() {
        let text = "aé🔑\r\n\r€x\n";
        let source = Source::new("", text);
        let positions = Positions::new(&source);
        for (offset, _) in text.char_indices().chain([(text.len(), ' ')]) {
            let units = text[..offset].encode_utf16().count() as u32;
            assert_eq!((positions.to_utf16(offset as u32), positions.to_bytes(units)), (units, offset as u32));
        }
        let position = |line, column| Position { line, column };
        assert_eq!(
            [7, 9, 13, 15, 99].map(|offset| positions.position(offset)),
            [(0, 4), (1, 0), (2, 1), (3, 0), (3, 0)].map(|(line, column)| position(line, column))
        );
        // Inside a character, past the end of a line, and past the end of the text.
        let out_of_range = [(0, 3), (0, 99), (1, 1), (2, u32::MAX), (u32::MAX, 0)];
        assert_eq!(out_of_range.map(|(line, column)| positions.offset(position(line, column))), [3, 7, 9, 14, 15]);
        assert_eq!((positions.to_utf16(5), positions.to_bytes(u32::MAX)), (2, 15));
    }
}
