//! What the linear equations of a system imply: the rules `Equate` and `Cancel`.

use cryptyc_ir::{Action, Sort, cancel_pairs};
use rustc_hash::FxHashMap;

use crate::certificate::{Choice, Value};
use crate::rules::{Cases, require};
use crate::system::System;
use crate::unify::Halt;

impl System<'_> {
    /// Whether `value` is no sum under any solution.
    pub(super) fn is_summand(&self, value: Value) -> bool {
        !self.unifier.get_sort(value).intersects(Sort::SUM)
    }

    fn list_equations(&self) -> Vec<Vec<Value>> {
        let executed = self.events.iter().filter_map(|event| {
            let Action::Xor { variable, operands } = &self.protocol.steps[event.step].action else { return None };
            Some(operands.iter().chain([variable]).map(|&term| Value { frame: event.frame, term }).collect())
        });
        executed.chain(self.xor.equations.iter().cloned()).collect()
    }

    /// Checks by Gaussian elimination that the exclusive-or of `values`, which may come from a certificate, is the unit.
    pub(super) fn require_unit(&mut self, values: &[Value]) -> Result<(), Halt> {
        require(values.iter().all(|&value| self.unifier.contains(value)))?;
        // A vector lists indices into `columns`, and `basis` has each vector under its greatest index.
        let (mut columns, mut basis) = (Vec::<Value>::new(), FxHashMap::<usize, Vec<usize>>::default());
        let mut is_implied = false;
        for equation in self.list_equations().iter().map(Vec::as_slice).chain([values]) {
            let mut vector = vec![];
            for &value in equation {
                let column = columns.iter().position(|&other| self.unifier.is_equal(other, value));
                vector.push(column.unwrap_or(columns.len()));
                columns.extend(column.is_none().then_some(value));
            }
            cancel_pairs(&mut vector);
            while let Some(other) = vector.last().and_then(|pivot| basis.get(pivot)) {
                vector.extend(other);
                cancel_pairs(&mut vector);
            }
            is_implied = vector.is_empty();
            basis.extend(vector.last().copied().map(|pivot| (pivot, vector)));
        }
        require(is_implied)
    }

    /// If each variable that may be a sum is a strict subterm of some summand, then the largest summand is a summand of
    /// no such variable, so another summand of its sum cancels it. With no such variable, that holds for each summand.
    pub(super) fn list_cancellations(&mut self, sums: &[Vec<Value>]) -> Result<Cases, Halt> {
        sums.iter().try_for_each(|sum| require(!sum.is_empty()).and(self.require_unit(sum)))?;
        let values = sums.concat();
        let (summands, variables): (Vec<Value>, Vec<Value>) = values.iter().partition(|&&it| self.is_summand(it));
        let is_nested = |&variable: &Value| summands.iter().any(|&summand| self.is_strict_subterm(variable, summand));
        require(!values.is_empty() && variables.iter().all(is_nested))?;
        let (mut cases, mut start) = (Cases::new(), 0);
        for sum in sums {
            let indices: Vec<_> = (start..start + sum.len()).filter(|&index| self.is_summand(values[index])).collect();
            let first_count = if variables.is_empty() { 1 } else { indices.len() };
            for (position, &first) in indices.iter().enumerate().take(first_count) {
                cases.extend(indices[position + 1..].iter().map(|&second| Choice::Pair(first as u32, second as u32)));
            }
            start += sum.len();
        }
        Ok(cases)
    }
}
