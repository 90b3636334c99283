//! A SAT solver with conflict-driven clause learning and two watched literals, as in MiniSat (Eén and Sörensson, 2003).
//!
//! The problems are small and numerous, so `clear` keeps every buffer, and a formula that is decided is never built.

use std::ops::Not;

use smallvec::SmallVec;

use crate::limits::Exhausted;

const MAX_FUEL_PER_QUERY: u64 = 5_000_000;

/// An atom or a conjunction, or the negation of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::typecheck) struct Formula(u32);

impl Formula {
    pub const TRUE: Self = Self(0);
    pub const FALSE: Self = Self(1);

    fn get_variable(self) -> usize {
        (self.0 >> 1) as usize
    }
}

impl From<bool> for Formula {
    fn from(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }
}

impl Not for Formula {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

pub(super) type Formulas = SmallVec<Formula, 8>;

/// A range of `SatSolver::literals`. The first two are watched.
#[derive(Clone, Copy, Default)]
struct Clause {
    start: u32,
    end: u32,
}

#[derive(Clone, Copy, Default)]
struct Variable {
    value: Option<bool>,
    level: u32,
    reason: Clause,
    is_seen: bool,
}

#[derive(Default)]
pub(in crate::typecheck) struct SatSolver {
    variables: Vec<Variable>,
    literals: Vec<Formula>,
    watches: Vec<SmallVec<Clause, 4>>,
    trail: Vec<Formula>,
    propagated: usize,
    /// The index in `trail` of each decision.
    decisions: Vec<usize>,
    is_unsatisfiable: bool,
    pub consumed_fuel: u64,
}

impl SatSolver {
    pub fn clear(&mut self) {
        self.watches.iter_mut().take(2 * self.variables.len()).for_each(SmallVec::clear);
        self.variables.clear();
        self.literals.clear();
        self.trail.clear();
        (self.propagated, self.is_unsatisfiable) = (0, false);
        let truth = self.add_atom();
        self.assign(truth, Clause::default());
    }

    pub fn add_atom(&mut self) -> Formula {
        self.variables.push(Variable::default());
        if self.watches.len() < 2 * self.variables.len() {
            self.watches.resize(2 * self.variables.len(), SmallVec::new());
        }
        Formula(2 * (self.variables.len() as u32 - 1))
    }

    /// The value that unit propagation has given a formula, if any.
    pub fn get_value(&self, formula: Formula) -> Option<bool> {
        self.variables[formula.get_variable()].value.map(|value| value == (formula.0 & 1 == 0))
    }

    pub fn encode_and(&mut self, operands: impl IntoIterator<Item = Formula>) -> Formula {
        let Some(mut unassigned_literals) = self.simplify_clause(operands.into_iter().map(Not::not)) else {
            return Formula::FALSE;
        };
        match unassigned_literals[..] {
            [] => Formula::TRUE,
            [only] => !only,
            _ => {
                let conjunction = self.add_atom();
                for &negated in &unassigned_literals {
                    self.attach_clause(&[!conjunction, !negated]);
                }
                unassigned_literals.push(conjunction);
                self.attach_clause(&unassigned_literals);
                conjunction
            }
        }
    }

    pub fn assume_any(&mut self, operands: impl IntoIterator<Item = Formula>) {
        match self.simplify_clause(operands).as_deref() {
            None => {}
            Some([]) => self.is_unsatisfiable = true,
            Some(&[only]) => {
                self.assign(only, Clause::default());
                self.is_unsatisfiable |= self.propagate().is_some();
            }
            Some(clause) => drop(self.attach_clause(clause)),
        }
    }

    /// The unassigned operands of a disjunction, or `None` if it is true.
    fn simplify_clause(&self, operands: impl IntoIterator<Item = Formula>) -> Option<Formulas> {
        let mut unassigned_literals = Formulas::new();
        for operand in operands {
            match self.get_value(operand) {
                Some(true) => return None,
                Some(false) => {}
                None => unassigned_literals.push(operand),
            }
        }
        unassigned_literals.sort_by_key(|operand| operand.0);
        unassigned_literals.dedup();
        unassigned_literals.windows(2).all(|pair| pair[0] != !pair[1]).then_some(unassigned_literals)
    }

    /// Whether the clauses are consistent with all of `assumptions`.
    pub fn is_satisfiable(&mut self, assumptions: &[Formula]) -> Result<bool, Exhausted> {
        let answer = self.search(assumptions);
        self.backtrack(0);
        answer
    }

    fn search(&mut self, assumptions: &[Formula]) -> Result<bool, Exhausted> {
        let limit = self.consumed_fuel + MAX_FUEL_PER_QUERY;
        let mut unassigned = 0;
        while !self.is_unsatisfiable {
            if self.consumed_fuel > limit {
                return Err(Exhausted);
            }
            if let Some(conflict) = self.propagate() {
                self.learn_clause(conflict);
                unassigned = 0;
                continue;
            }
            let decision = match assumptions.get(self.decisions.len()) {
                Some(&assumption) if self.get_value(assumption) == Some(false) => break,
                Some(&assumption) => assumption,
                None => match self.variables[unassigned..].iter().position(|variable| variable.value.is_none()) {
                    Some(offset) => {
                        unassigned += offset;
                        self.consumed_fuel += offset as u64 / 8;
                        Formula(2 * unassigned as u32 + 1)
                    }
                    None => return Ok(true),
                },
            };
            self.decisions.push(self.trail.len());
            if self.get_value(decision).is_none() {
                self.assign(decision, Clause::default());
            }
        }
        Ok(false)
    }

    /// Resolves the conflict `clause` to its first unique implication point, and backjumps to the asserting level.
    fn learn_clause(&mut self, mut clause: Clause) {
        let level = self.decisions.len() as u32;
        if level == 0 {
            self.is_unsatisfiable = true;
            return;
        }
        let mut learnt: Formulas = SmallVec::from([Formula::FALSE]);
        let (mut at_this_level, mut position) = (0, self.trail.len());
        loop {
            for index in clause.start..clause.end {
                let literal = self.literals[index as usize];
                let variable = &mut self.variables[literal.get_variable()];
                if literal != !learnt[0] && !variable.is_seen && variable.level > 0 {
                    variable.is_seen = true;
                    if variable.level == level { at_this_level += 1 } else { learnt.push(literal) }
                }
            }
            position =
                self.trail[..position].iter().rposition(|l| self.variables[l.get_variable()].is_seen).unwrap_or(0);
            learnt[0] = !self.trail[position];
            let variable = &mut self.variables[learnt[0].get_variable()];
            (variable.is_seen, clause) = (false, variable.reason);
            at_this_level -= 1;
            if at_this_level == 0 {
                break;
            }
        }
        learnt.iter().for_each(|literal| self.variables[literal.get_variable()].is_seen = false);
        learnt[1..].sort_by_key(|literal| std::cmp::Reverse(self.variables[literal.get_variable()].level));
        self.backtrack(learnt.get(1).map_or(0, |literal| self.variables[literal.get_variable()].level as usize));
        let reason = if learnt.len() > 1 { self.attach_clause(&learnt) } else { Clause::default() };
        self.assign(learnt[0], reason);
    }

    fn attach_clause(&mut self, literals: &[Formula]) -> Clause {
        let start = self.literals.len() as u32;
        let clause = Clause { start, end: start + literals.len() as u32 };
        self.literals.extend_from_slice(literals);
        self.consumed_fuel += literals.len() as u64;
        literals[..2].iter().for_each(|literal| self.watches[literal.0 as usize].push(clause));
        clause
    }

    fn assign(&mut self, literal: Formula, reason: Clause) {
        let level = self.decisions.len() as u32;
        self.variables[literal.get_variable()] =
            Variable { value: Some(literal.0 & 1 == 0), level, reason, is_seen: false };
        self.trail.push(literal);
    }

    fn backtrack(&mut self, level: usize) {
        if let Some(&length) = self.decisions.get(level) {
            self.trail.drain(length..).for_each(|literal| self.variables[literal.get_variable()].value = None);
            self.decisions.truncate(level);
            self.propagated = length;
        }
    }

    /// Applies unit propagation, and returns the clause of a conflict.
    fn propagate(&mut self) -> Option<Clause> {
        while let Some(&assigned) = self.trail.get(self.propagated) {
            self.propagated += 1;
            let (falsified, mut index) = (!assigned, 0);
            while let Some(&clause) = self.watches[falsified.0 as usize].get(index) {
                self.consumed_fuel += 1;
                let start = clause.start as usize;
                if self.literals[start] == falsified {
                    self.literals.swap(start, start + 1);
                }
                let other = self.literals[start];
                let find_new_watch =
                    || (start + 2..clause.end as usize).find(|&at| self.get_value(self.literals[at]) != Some(false));
                if self.get_value(other) != Some(true) {
                    if let Some(at) = find_new_watch() {
                        self.literals.swap(start + 1, at);
                        self.watches[falsified.0 as usize].swap_remove(index);
                        self.watches[self.literals[start + 1].0 as usize].push(clause);
                        continue;
                    }
                    if self.get_value(other) == Some(false) {
                        return Some(clause);
                    }
                    self.assign(other, clause);
                }
                index += 1;
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ATOMS: usize = 7;

    /// A random literal of `pool`, with its truth table.
    fn pick_formula(rng: &mut fastrand::Rng, pool: &[(Formula, u128)]) -> (Formula, u128) {
        let (formula, table) = pool[rng.usize(..pool.len())];
        if rng.bool() { (formula, table) } else { (!formula, !table) }
    }

    #[test]
    fn agrees_with_truth_tables() {
        let (mut rng, mut solver) = (fastrand::Rng::with_seed(1), SatSolver::default());
        let mut answers = [0, 0];
        for _ in 0..3000 {
            solver.clear();
            let column = |atom: usize| (0..128).filter(|row| row >> atom & 1 == 1).map(|row| 1u128 << row).sum();
            let mut pool: Vec<_> = (0..ATOMS).map(|atom| (solver.add_atom(), column(atom))).collect();
            let mut known = u128::MAX;
            for _ in 0..60 {
                let operands: Vec<_> = (0..rng.usize(1..5)).map(|_| pick_formula(&mut rng, &pool)).collect();
                let formulas: Vec<_> = operands.iter().map(|operand| operand.0).collect();
                let both = operands.iter().fold(u128::MAX, |table, operand| table & operand.1);
                match rng.u8(..5) {
                    0 if operands.len() > 1 => {
                        solver.assume_any(formulas);
                        known &= operands.iter().fold(0, |table, operand| table | operand.1);
                    }
                    1 | 2 => pool.push((solver.encode_and(formulas), both)),
                    _ => {
                        assert_eq!(solver.is_satisfiable(&formulas), Ok(known & both != 0));
                        answers[usize::from(known & both != 0)] += 1;
                    }
                }
            }
        }
        assert!(answers.iter().all(|&count| count > 10_000), "{answers:?}");
    }
}
