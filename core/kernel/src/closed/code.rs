//! The instructions of a program in a flat form, which the machine executes with one dispatch and no indirection.

use cryptyc_ir::SymbolId;
use cryptyc_ir::closed::{Address, Instruction, Opcode, Operation, Register};

#[derive(Clone, Copy)]
pub(super) struct FlatInstruction {
    pub opcode: FlatOpcode,
    pub is_required: bool,
    /// The first two operands. The first stands in for a missing second, and `target` for a missing first.
    pub operands: [Register; 2],
    pub target: Register,
}

/// Each is the [`Opcode`] or the [`Operation`] of that name, except as stated.
#[derive(Clone, Copy)]
pub(super) enum FlatOpcode {
    Read,
    Equal,
    Not,
    Less {
        is_strict: bool,
    },
    Add,
    Project {
        symbol: SymbolId,
        arity: u32,
        index: u32,
    },
    /// An `Apply` with at most two operands.
    ShortApply,
    /// Any other `Compute`.
    Compute,
    Fork(Address),
    Jump(Address),
    Branch(Address),
    Cut(Address),
    SelectInteger,
    SelectRow(SymbolId),
    Write {
        initial_value: Register,
    },
    /// An `Insert` or a `Remove`.
    CountRow {
        increment: i8,
    },
    /// An `Assert` or a `Probe`.
    Mark,
    Finish,
}

pub(super) fn flatten_instruction(Instruction { opcode, operands, target }: &Instruction) -> FlatInstruction {
    let first = *operands.first().unwrap_or(target);
    FlatInstruction {
        opcode: match *opcode {
            Opcode::Compute { ref operation, .. } => match *operation {
                Operation::Read => FlatOpcode::Read,
                Operation::Equal => FlatOpcode::Equal,
                Operation::Not => FlatOpcode::Not,
                Operation::Less { is_strict } => FlatOpcode::Less { is_strict },
                Operation::Add => FlatOpcode::Add,
                Operation::Project { symbol, arity, index } => {
                    FlatOpcode::Project { symbol, arity: arity as u32, index: index as u32 }
                }
                Operation::Apply(_) if operands.len() <= 2 => FlatOpcode::ShortApply,
                _ => FlatOpcode::Compute,
            },
            Opcode::Fork(address) => FlatOpcode::Fork(address),
            Opcode::Jump(address) => FlatOpcode::Jump(address),
            Opcode::Branch(address) => FlatOpcode::Branch(address),
            Opcode::Cut(address) => FlatOpcode::Cut(address),
            Opcode::SelectInteger => FlatOpcode::SelectInteger,
            Opcode::SelectRow(table) => FlatOpcode::SelectRow(table),
            Opcode::Write => FlatOpcode::Write { initial_value: operands[2] },
            Opcode::Insert => FlatOpcode::CountRow { increment: 1 },
            Opcode::Remove => FlatOpcode::CountRow { increment: -1 },
            Opcode::Assert(_) | Opcode::Probe => FlatOpcode::Mark,
            Opcode::Finish => FlatOpcode::Finish,
        },
        is_required: matches!(opcode, Opcode::Compute { is_required: true, .. }),
        operands: [first, *operands.get(1).unwrap_or(&first)],
        target: *target,
    }
}
