//! The interpreter. It enumerates the transitions from one state depth first, and undoes a path with a trail.

use cryptyc_ir::GoalId;
use cryptyc_ir::closed::{Address, Instruction, Opcode, Operation, Program, Register};
use oxc_index::{IndexVec, index_vec};

use super::code::{FlatInstruction, FlatOpcode, flatten_instruction};
use super::evaluator::Evaluator;
use super::{Limit, Limits, State, Store, Value, Values};

/// A path that remains to be executed: the instruction at `address`, with its `alternative`.
#[derive(Clone, Copy)]
struct Choice {
    address: Address,
    alternative: usize,
    write_count: usize,
    mark_count: usize,
}

/// The record of one transition.
#[derive(Clone, Debug)]
pub struct Run {
    /// The number of transitions that precede it.
    pub index: usize,
    pub instance: Value,
    /// Each instruction, with the value of its target.
    pub path: Vec<(Address, Value)>,
    pub successor: State,
}

pub struct Machine<'p> {
    program: &'p Program,
    code: IndexVec<Address, FlatInstruction>,
    limits: Limits,
    pub(super) evaluator: Evaluator<'p>,
    pub registers: IndexVec<Register, Value>,
    /// After a transition its successor, and after the last one the state before them again.
    pub store: Store,
    choices: Vec<Choice>,
    /// The `Assert`s and `Probe`s of the current path, and its `Finish`.
    pub(super) marks: Vec<Address>,
}

impl<'p> Machine<'p> {
    /// A machine in the initial state.
    pub fn new(program: &'p Program, limits: Limits) -> Result<Self, Limit> {
        let mut machine = Self {
            program,
            code: program.code.iter().map(flatten_instruction).collect(),
            limits,
            evaluator: Evaluator::new(program, limits),
            registers: index_vec![Value::FAILED; program.register_count],
            store: Store::default(),
            choices: vec![],
            marks: vec![],
        };
        machine.has_path(program.prologue)?;
        Ok(machine)
    }

    pub fn get_values(&self) -> &Values {
        &self.evaluator.values
    }

    /// The fuel that has been consumed.
    pub fn get_fuel(&self) -> u64 {
        self.evaluator.fuel
    }

    pub fn consume_fuel(&mut self, fuel: u64) {
        self.evaluator.fuel += fuel;
    }

    pub fn reset_fuel(&mut self) {
        self.evaluator.fuel = 0;
    }

    /// Prepares to enumerate the paths from `entry`, in the current state.
    pub fn start_paths(&mut self, entry: Address) {
        self.store.commit_writes();
        self.choices.clear();
        self.choices.push(Choice { address: entry, alternative: 0, write_count: 0, mark_count: 0 });
        self.evaluator.max_fuel = self.evaluator.fuel.saturating_add(self.limits.fuel_per_state);
    }

    /// Executes the next path that reaches a `Finish`, and returns its instance.
    pub fn find_next_path(&mut self) -> Result<Option<Value>, Limit> {
        let Self { code, limits, evaluator, registers, store, choices, marks, .. } = self;
        let (code, registers) = (code.as_slice(), registers.as_mut_slice());
        while let Some(Choice { mut address, mut alternative, write_count, mark_count }) = choices.pop() {
            evaluator.check_fuel()?;
            store.undo_writes(write_count);
            marks.truncate(mark_count);
            // A `break` abandons the path. The instruction of a choice takes its `alternative`, and leaves 0.
            loop {
                evaluator.fuel += 1;
                let &FlatInstruction { ref opcode, is_required, operands, target } = &code[address];
                let (first, second) = (registers[operands[0]], registers[operands[1]]);
                let mut push_choice = |alternative| {
                    choices.push(Choice {
                        address,
                        alternative,
                        write_count: store.count_writes(),
                        mark_count: marks.len(),
                    })
                };
                let result = match *opcode {
                    FlatOpcode::Read => match store.read_location(first) {
                        Value::FAILED if first != Value::FAILED => Some(second),
                        value => Some(value),
                    },
                    FlatOpcode::Equal => Some(if first == second { first } else { Value::FAILED }),
                    FlatOpcode::Not => Some(if first == Value::FAILED { Value::ZERO } else { Value::FAILED }),
                    FlatOpcode::Less { is_strict } => {
                        Some(evaluator.compute_arithmetic(&Operation::Less { is_strict }, first, second)?)
                    }
                    FlatOpcode::Add => Some(evaluator.compute_arithmetic(&Operation::Add, first, second)?),
                    FlatOpcode::Project { symbol, arity, index } => match evaluator.values.get_application(first) {
                        Some((head, arguments)) if head == symbol && arguments.len() == arity as usize => {
                            Some(arguments[index as usize])
                        }
                        _ => Some(Value::FAILED),
                    },
                    FlatOpcode::ShortApply => Some(evaluator.get_cached_result(address, [first, second], registers)?),
                    FlatOpcode::Compute => Some(evaluator.compute_result(address, registers)?),
                    FlatOpcode::Fork(next) => {
                        if std::mem::take(&mut alternative) == 1 {
                            address = next;
                            continue;
                        }
                        push_choice(1);
                        None
                    }
                    FlatOpcode::Branch(_) if first != Value::FAILED => None,
                    FlatOpcode::Jump(next) | FlatOpcode::Branch(next) => {
                        address = next;
                        continue;
                    }
                    FlatOpcode::Cut(fork) => {
                        choices.truncate(choices.partition_point(|choice| choice.address < fork));
                        break;
                    }
                    FlatOpcode::SelectInteger => {
                        let index = std::mem::take(&mut alternative);
                        let offset = Value::from_small(index as i64).ok_or(Limit::FuelPerState)?;
                        let integer = evaluator.compute_arithmetic(&Operation::Add, first, offset)?;
                        if evaluator.compute_arithmetic(&Operation::Less { is_strict: false }, integer, second)?
                            == Value::FAILED
                        {
                            break;
                        }
                        if integer != second {
                            push_choice(index + 1);
                        }
                        Some(integer)
                    }
                    FlatOpcode::SelectRow(table) => {
                        let is_row = |&location: &Value| {
                            evaluator.values.has_head(location, table) && store.read_location(location) != Value::FAILED
                        };
                        let start = std::mem::take(&mut alternative);
                        let locations = &store.get_locations()[start..];
                        let offset = locations.iter().position(is_row);
                        evaluator.fuel += offset.unwrap_or(locations.len()) as u64 / 4;
                        let Some(offset) = offset else { break };
                        push_choice(start + offset + 1);
                        Some(locations[offset])
                    }
                    FlatOpcode::Write { initial_value } => {
                        let value = if second == registers[initial_value] { Value::FAILED } else { second };
                        store.write_location(first, value, limits.state_size)?;
                        None
                    }
                    FlatOpcode::CountRow { increment } => {
                        let count = store.read_location(first).to_small().unwrap_or(0) + i64::from(increment);
                        let count = if count == 0 { Some(Value::FAILED) } else { Value::from_small(count) };
                        store.write_location(first, count.ok_or(Limit::StateSize)?, limits.state_size)?;
                        None
                    }
                    FlatOpcode::Mark => {
                        marks.push(address);
                        None
                    }
                    FlatOpcode::Finish => {
                        marks.push(address);
                        evaluator.fuel += (store.count_entries() + marks.len()) as u64;
                        return Ok(Some(first));
                    }
                };
                if let Some(result) = result {
                    registers[target] = result;
                    if result == Value::FAILED && is_required {
                        break;
                    }
                }
                address = Address::from_raw_unchecked(address.raw() + 1);
            }
        }
        store.undo_writes(0);
        Ok(None)
    }

    /// Whether a path leads from `entry` to a `Finish`. It does not change the state.
    pub fn has_path(&mut self, entry: Address) -> Result<bool, Limit> {
        self.start_paths(entry);
        let instance = self.find_next_path()?;
        self.store.undo_writes(0);
        Ok(instance.is_some())
    }

    /// Executes the first transition from the state that `is_selected` by its instance and its effect on the machine.
    pub fn find_transition(&mut self, is_selected: impl Fn(&Self, Value) -> bool) -> Result<Option<Value>, Limit> {
        self.start_paths(self.program.entry);
        loop {
            match self.find_next_path()? {
                Some(instance) if !is_selected(self, instance) => {}
                result => return Ok(result),
            }
        }
    }

    /// The goals that the current path violates.
    pub(super) fn iter_violations(&self) -> impl Iterator<Item = GoalId> {
        self.marks.iter().filter_map(|&address| match &self.program.code[address] {
            Instruction { opcode: Opcode::Assert(goal), operands, .. } => {
                (self.registers[operands[0]] == Value::FAILED).then_some(*goal)
            }
            _ => None,
        })
    }

    /// Records the transition that `find_next_path` has just executed.
    pub fn record_run(&mut self, index: usize, instance: Value) -> Run {
        // The path went to the next instruction exactly at the `Fork`s whose other path remains.
        let has_choice = |address| self.choices.binary_search_by_key(&address, |choice| choice.address).is_ok();
        let path =
            std::iter::successors(Some(self.program.entry), |&address| match self.program.code[address].opcode {
                Opcode::Fork(_) if has_choice(address) => Some(address + 1),
                Opcode::Fork(next) | Opcode::Jump(next) => Some(next),
                Opcode::Branch(next) if self.registers[self.program.code[address].operands[0]] == Value::FAILED => {
                    Some(next)
                }
                Opcode::Finish => None,
                _ => Some(address + 1),
            });
        let path: Vec<_> = path.map(|address| (address, self.registers[self.program.code[address].target])).collect();
        // The weight makes the limit on fuel one on the memory of all records too.
        self.consume_fuel(200 * (path.len() + self.store.count_entries()) as u64);
        Run { index, instance, path, successor: self.store.copy_state() }
    }
}
