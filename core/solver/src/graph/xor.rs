//! The linear equations of a graph over GF(2), combined with syntactic unification.
//!
//! A *summand* is a value that is no sum, and any other value is a variable that may be one. Gauss-Jordan elimination
//! of those variables leaves a definition of some, and equations among summands alone, of which two must be equal. For
//! example, `v = x + a` and `v = x + h(y)` leave `a = h(y)`. The definitions must also be acyclic: `x = a + h(x)` has
//! no solution. These are the steps of Liu and Lynch, "Efficient general unification for XOR with homomorphism", 2011.

use cryptyc_ir::{Action, Sort, cancel_pairs};
use cryptyc_kernel::certificate::{Inference, Value, XorRule};
use rustc_hash::FxHashMap;

use super::{Decision, Graph, Scope};
use crate::fault::Fault;

/// Sorted indices into `Matrix::columns`, whose exclusive-or is the unit.
type Row = Vec<usize>;

#[derive(Default)]
pub struct Equations {
    /// Those that no step implies. The exclusive-or of each is the unit.
    pub(super) added: Vec<Vec<Value>>,
    /// The version of the unifier in which no rule applies.
    solved_version: Option<u64>,
    /// Set by `define_sums`: variables, each with the values whose exclusive-or it is.
    pub(super) definitions: FxHashMap<Value, Vec<Value>>,
}

/// `variable` is the exclusive-or of `others`, which are variables, and of `summands`.
#[derive(Clone, Debug, Default)]
pub struct Dependency {
    pub others: Vec<Value>,
    pub summands: Vec<Value>,
}

struct Matrix {
    /// Distinct resolved values, each with whether it is a variable that may be a sum.
    columns: Vec<(Value, bool)>,
    rows: Vec<Row>,
    /// The rows that `eliminate` has taken out of `rows`, each with the variable that it defines.
    definitions: Vec<(usize, Row)>,
}

impl Matrix {
    /// Makes the shortest row with `column` its definition, and removes the column from every other row.
    fn eliminate(&mut self, column: usize) {
        let has_column = |row: &Row| row.binary_search(&column).is_ok();
        let indices = (0..self.rows.len()).filter(|&index| has_column(&self.rows[index]));
        let Some(index) = indices.min_by_key(|&index| self.rows[index].len()) else { return };
        let definition = self.rows.swap_remove(index);
        for row in
            self.rows.iter_mut().chain(self.definitions.iter_mut().map(|it| &mut it.1)).filter(|row| has_column(row))
        {
            row.extend(&definition);
            cancel_pairs(row);
        }
        self.rows.retain(|row| !row.is_empty());
        self.definitions.push((column, definition));
    }

    /// The columns of variables, the newest first.
    fn list_variables(&self) -> Vec<usize> {
        (0..self.columns.len()).rev().filter(|&column| self.columns[column].1).collect()
    }

    fn list_values(&self, row: &[usize]) -> Vec<Value> {
        row.iter().map(|&column| self.columns[column].0).collect()
    }
}

impl Graph<'_> {
    #[inline]
    pub fn has_xor(&self) -> bool {
        self.protocol.signature.xor.is_some()
    }

    pub fn count_added_equations(&self) -> usize {
        self.xor.added.len()
    }

    /// Makes the exclusive-or of `values` the unit.
    pub fn add_equation(&mut self, values: Vec<Value>) {
        self.unifier.increment_version();
        self.xor.added.push(values);
    }

    fn build_matrix(&mut self) -> Matrix {
        let (protocol, mut indices) = (self.protocol, FxHashMap::default());
        let executed = self.iter_own_events().filter_map(|(_, event)| {
            let Action::Xor { variable, operands } = &protocol.steps[event.step].action else { return None };
            Some(operands.iter().chain([variable]).map(|&term| Value { frame: event.frame, term }).collect())
        });
        let (executed, unifier): (Vec<Vec<Value>>, _) = (executed.collect(), &mut self.unifier);
        let mut matrix = Matrix { columns: vec![], rows: vec![], definitions: vec![] };
        for equation in executed.iter().chain(&self.xor.added) {
            let find_column = |&value: &Value| {
                *indices.entry(unifier.get_fingerprint(value)).or_insert_with(|| {
                    let value = unifier.resolve(value);
                    matrix.columns.push((value, unifier.get_sort(value).intersects(Sort::SUM)));
                    matrix.columns.len() - 1
                })
            };
            let mut row: Row = equation.iter().map(find_column).collect();
            cancel_pairs(&mut row);
            matrix.rows.extend((!row.is_empty()).then_some(row));
        }
        unifier.consume_fuel(self.events.len() / 4 + matrix.columns.len() * (8 + matrix.rows.len()));
        matrix
    }

    /// Appends the cases of the rule `Cancel` or `Equate`, if one applies.
    pub(super) fn list_xor_cases(&mut self, decisions: &mut impl Extend<Decision>) -> Option<Inference> {
        if self.xor.solved_version == Some(self.unifier.get_version()) {
            return None;
        }
        let mut matrix = self.build_matrix();
        matrix.list_variables().into_iter().for_each(|column| matrix.eliminate(column));
        let rule = match find_equal_values(&matrix) {
            Some([left, right]) => {
                decisions.extend([Decision::Equate([left, right], None)]);
                XorRule::Equate(left, right)
            }
            None if !matrix.rows.is_empty() => self.cancel_summand(&matrix, decisions),
            None => {
                matrix.rows = matrix.definitions.drain(..).map(|definition| definition.1).collect();
                self.eliminate_outermost(&mut matrix, &[]);
                if matrix.rows.is_empty() {
                    self.xor.solved_version = Some(self.unifier.get_version());
                    return None;
                }
                self.cancel_any_pair(&matrix, decisions)
            }
        };
        Some(Inference::Xor(Box::new(rule)))
    }

    /// False only if `unify` clashes on the two values.
    pub fn may_equate(&mut self, left: Value, right: Value) -> bool {
        self.unifier.may_unify(left, right.term, Scope::Existing(right.frame), false)
    }

    /// The rule `Cancel` for the summand with the fewest partners, where the rows of `matrix` have only summands.
    fn cancel_summand(&mut self, matrix: &Matrix, decisions: &mut impl Extend<Decision>) -> XorRule {
        let mut best: Option<(Vec<Value>, Vec<Decision>)> = None;
        for (row, first) in matrix.rows.iter().flat_map(|row| (0..row.len()).map(move |first| (row, first))) {
            let mut sum = matrix.list_values(row);
            sum.swap(0, first);
            let partners = (1..sum.len()).filter(|&index| self.may_equate(sum[0], sum[index]));
            let mut cases: Vec<_> =
                partners.map(|it| Decision::Equate([sum[0], sum[it]], Some([0, it as u32]))).collect();
            cases.truncate(if Fault::SkippedCancellation.is_planted() { 0 } else { usize::MAX });
            if best.as_ref().is_none_or(|best| cases.len() < best.1.len()) && best.insert((sum, cases)).1.is_empty() {
                break;
            }
        }
        let (sum, cases) = best.expect("`matrix` has a row, and no row is empty");
        decisions.extend(cases);
        XorRule::Cancel(vec![sum])
    }

    /// The rule `Cancel` for rows in which each variable is a subterm of some summand.
    fn cancel_any_pair(&mut self, matrix: &Matrix, decisions: &mut impl Extend<Decision>) -> XorRule {
        let mut start = 0;
        for row in &matrix.rows {
            let summands = (start..).zip(row.iter().map(|&column| matrix.columns[column])).filter(|it| !it.1.1);
            let summands: Vec<_> = summands.map(|(index, (value, _))| (index, value)).collect();
            for (position, &(first, left)) in summands.iter().enumerate() {
                let partners = summands[position + 1..].iter().filter(|it| self.may_equate(left, it.1));
                let partners = partners.filter(|_| !Fault::StrictOccursCheck.is_planted());
                decisions
                    .extend(partners.map(|&(second, right)| Decision::Equate([left, right], Some([first, second]))));
            }
            start += row.len() as u32;
        }
        XorRule::Cancel(matrix.rows.iter().map(|row| matrix.list_values(row)).collect())
    }

    /// Eliminates variables for as long as one is in no summand of a remaining row, so that the definitions are acyclic.
    /// Those among `chosen` come last.
    fn eliminate_outermost(&mut self, matrix: &mut Matrix, chosen: &[Value]) {
        let mut variables = matrix.list_variables();
        variables.sort_by_key(|&column| chosen.contains(&matrix.columns[column].0));
        // For each column of a summand, the columns of the variables in it.
        let list_nested = |&(summand, is_variable): &(Value, bool)| -> Row {
            let has_arguments = !is_variable && self.unifier.iter_arguments(summand).len() > 0;
            let columns = variables.iter().copied().filter(|_| has_arguments);
            columns.filter(|&column| self.is_strict_subterm(matrix.columns[column].0, summand)).collect()
        };
        let nested: Vec<_> = matrix.columns.iter().map(list_nested).collect();
        while !matrix.rows.is_empty() {
            let mut is_nested = vec![false; nested.len()];
            matrix.rows.iter().flatten().flat_map(|&it| &nested[it]).for_each(|&column| is_nested[column] = true);
            self.consume_fuel(nested.len() + matrix.rows.len());
            let Some(index) = variables.iter().position(|&column| !is_nested[column]) else { return };
            matrix.eliminate(variables.remove(index));
        }
    }

    /// The resolved variables among `chosen` that the equations determine from the others and from summands. Those that
    /// come first in `chosen` are expressed by those that come later.
    pub fn list_dependencies(&mut self, chosen: &[Value]) -> Vec<(Value, Dependency)> {
        let mut matrix = self.build_matrix();
        let get_position = |column: &usize| chosen.iter().position(|&value| value == matrix.columns[*column].0);
        let mut variables = matrix.list_variables();
        variables.sort_by_key(get_position);
        let free_count = variables.partition_point(|column| get_position(column).is_none());
        variables[..free_count].iter().for_each(|&column| matrix.eliminate(column));
        matrix.definitions.clear();
        variables[free_count..].iter().for_each(|&column| matrix.eliminate(column));
        let build_dependency = |(defined, row): &(usize, Row)| {
            let (others, summands): (Row, Row) =
                row.iter().filter(|&it| it != defined).partition(|&&it| matrix.columns[it].1);
            let dependency =
                Dependency { others: matrix.list_values(&others), summands: matrix.list_values(&summands) };
            (matrix.columns[*defined].0, dependency)
        };
        matrix.definitions.iter().map(build_dependency).collect()
    }

    /// Prepares a solved graph for a trace, in which the resolved variables `chosen` are free wherever they can be.
    pub fn define_sums(&mut self, chosen: &[Value]) {
        let mut matrix = self.build_matrix();
        self.eliminate_outermost(&mut matrix, chosen);
        let build_definition = |(defined, row): &(usize, Row)| {
            let operands: Row = row.iter().copied().filter(|column| column != defined).collect();
            (matrix.columns[*defined].0, matrix.list_values(&operands))
        };
        self.xor.definitions = matrix.definitions.iter().map(build_definition).collect();
    }
}

/// A variable and another value that the definitions of `matrix` make equal.
fn find_equal_values(matrix: &Matrix) -> Option<[Value; 2]> {
    let mut variables_by_value = FxHashMap::default();
    matrix.definitions.iter().find_map(|(defined, row)| {
        let value: Row = row.iter().copied().filter(|column| column != defined).collect();
        let other = if let [only] = value[..] { only } else { variables_by_value.insert(value, *defined)? };
        Some([*defined, other].map(|column| matrix.columns[column].0))
    })
}
