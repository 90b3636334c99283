//! Conversions between byte offsets and the protocol's UTF-16 positions.

use cryptyc_core::Span;
use cryptyc_core::ide::{self, Positions};
use gen_lsp_types::{Position, Range};

pub fn to_offset(positions: &Positions, position: Position) -> u32 {
    positions.offset(ide::Position { line: position.line, column: position.character })
}

/// Returns the lower offset first, even if `range` is reversed.
pub fn to_offsets(positions: &Positions, range: Range) -> (u32, u32) {
    let (start, end) = (to_offset(positions, range.start), to_offset(positions, range.end));
    (start.min(end), start.max(end))
}

pub fn to_position(positions: &Positions, offset: u32) -> Position {
    let ide::Position { line, column } = positions.position(offset);
    Position { line, character: column }
}

pub fn to_range(positions: &Positions, span: Span) -> Range {
    Range { start: to_position(positions, span.start), end: to_position(positions, span.end) }
}
