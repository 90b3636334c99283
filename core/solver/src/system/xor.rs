//! Deductions modulo exclusive-or: the cases and effects of the rules `Generator`, `Transfer`, `Add` and `Repeated`.
//!
//! The attacker picks the variables that it must know, as far as the equations leave them independent. Where some
//! depend on each other, `Add` leaves a sum of summands alone. `Generator` then removes one generator at a time.

use cryptyc_ir::{Head, Sort, TermId};
use cryptyc_kernel::certificate::{Choice, Frame, Inference, StepInstance, Timepoint, Value, XorRule};
use cryptyc_kernel::flow::{CarrierId, OperandId};
use smallvec::SmallVec;

use super::{Cases, Chain, Constraint, Deduction, Derivability, Move, System};
use crate::fault::Fault;
use crate::graph::{Dependency, Vertex};
use crate::limits::{MAX_COMBINED_TERMS, get_max_remainders};

/// The depth to which a summand is searched for a name.
const MAX_NAME_DEPTH: u32 = 3;

/// The value of `deduction` is an exclusive-or of generators that precede it. If it is a tuple, its fields need not.
#[derive(Clone, Copy, Debug)]
pub struct Sum {
    pub deduction: Deduction,
    /// As in the kernel. `parent` is the index of a constraint.
    parent: Option<u32>,
    generator: Option<Vertex>,
    is_from_deduction: bool,
    /// The number of generators that have been removed on the way to this sum.
    depth: u32,
}

/// The result of a run's `Xor` goes into a generator of the constraint with index `sum`.
#[derive(Clone, Copy, Debug)]
pub struct Mask {
    sum: u32,
    pub frame: Frame,
    operand: OperandId,
    /// The index of the mask whose result is this operand.
    parent: Option<u32>,
    /// Whether the result is that generator.
    is_last: bool,
}

impl Mask {
    fn new(sum: u32, frame: Frame, operand: OperandId) -> Self {
        Self { sum, frame, operand, parent: None, is_last: false }
    }
}

impl From<Deduction> for Sum {
    fn from(deduction: Deduction) -> Self {
        Self { deduction, parent: None, generator: None, is_from_deduction: true, depth: 0 }
    }
}

impl Sum {
    pub fn is_below_deduction(self) -> bool {
        self.is_from_deduction && self.parent.is_some()
    }
}

impl Constraint<'_> {
    fn as_sum(&self) -> Option<Sum> {
        match *self {
            Self::Deduction(deduction) => Some(deduction.into()),
            Self::Sum(sum) => Some(sum),
            Self::Chain(_) | Self::Event(_) | Self::Record(..) | Self::Mask(_) => None,
        }
    }
}

impl System<'_> {
    fn get_sum(&self, index: usize) -> Sum {
        self.constraints[index].0.as_sum().expect("the constraint is a deduction or a sum")
    }

    /// The unsolved deductions and sums, the newest first, each with its index and its resolved value.
    fn iter_open_sums(&self) -> impl Iterator<Item = (usize, Value)> {
        let unsolved = self.constraints.iter().enumerate().rev().filter(|(_, entry)| !entry.1);
        unsolved
            .filter_map(|(index, entry)| Some((index, self.graph.unifier.resolve(entry.0.as_sum()?.deduction.value))))
    }

    fn list_open_variables(&self) -> Vec<Value> {
        self.iter_open_sums().map(|entry| entry.1).filter(|&value| self.graph.unifier.is_variable(value)).collect()
    }

    /// A value that is masked by a tuple around itself leaves remainders without end, and adds no run.
    pub fn has_too_many_remainders(&self) -> bool {
        self.graph.count_added_equations() > get_max_remainders(self.flow.operands.len())
    }

    /// Prepares a solved system for a trace.
    pub fn define_sums(&mut self) {
        if self.graph.has_xor() {
            self.graph.define_sums(&self.list_open_variables());
        }
    }

    /// The normal form of the deduction or the sum at `index`, unless the attacker is free to pick its value.
    fn find_dependency(&mut self, index: usize) -> Option<Dependency> {
        let value = self.graph.unifier.resolve(self.get_sum(index).deduction.value);
        if !self.graph.unifier.is_variable(value) {
            return Some(Dependency { others: vec![], summands: vec![value] });
        }
        let version = Some([self.graph.unifier.get_version(), self.constraints.len() as u64, self.trail.len() as u64]);
        if self.dependencies.1 != version {
            self.dependencies = (self.graph.list_dependencies(&self.list_open_variables()), version);
        }
        self.dependencies.0.iter().find(|entry| entry.0 == value).map(|entry| entry.1.clone())
    }

    /// Those of `summands` that are no variables and that the attacker does not know initially, each with its estimate.
    fn list_hard_summands(&mut self, summands: &[Value], is_late: bool) -> SmallVec<(Derivability, Value), 4> {
        let estimate = |&summand: &Value| {
            let derivability = self.get_derivability(summand, is_late);
            (derivability > Derivability::Trivial && !self.graph.unifier.is_variable(summand))
                .then_some((derivability, summand))
        };
        summands.iter().filter_map(estimate).collect()
    }

    /// As `estimate_constraint`, for a sum or the deduction of a variable.
    pub(super) fn estimate_sum(&mut self, index: usize) -> Option<(Derivability, Frame)> {
        let (deduction, dependency) = (self.get_sum(index).deduction, self.find_dependency(index)?);
        let summands = self.list_hard_summands(&dependency.summands, deduction.is_late);
        Some((summands.iter().map(|entry| entry.0).max()?, deduction.owner))
    }

    fn list_operands(&self, value: Value) -> SmallVec<OperandId, 8> {
        self.flow.list_operands(self.graph.unifier.get_index_key(value), self.graph.unifier.is_tuple(value))
    }

    /// Whether `Source` applies to a deduction of `value`, in a protocol with exclusive-or.
    pub(super) fn has_only_sources(&self, value: Value) -> bool {
        let value = self.graph.unifier.resolve(value);
        !self.graph.unifier.is_variable(value) && self.list_operands(value).is_empty()
    }

    /// The cases of the deduction or the sum at `index`, for which `estimate_constraint` has a result.
    pub(super) fn list_sum_cases(&mut self, index: usize) -> Cases {
        let (sum, Dependency { others, summands }) =
            (self.get_sum(index), self.find_dependency(index).unwrap_or_default());
        if sum.depth >= MAX_COMBINED_TERMS && !self.is_certifying {
            return Cases { is_truncated: true, has_hit_rewrite_depth: true, ..Cases::default() };
        }
        if !others.is_empty() {
            return self.list_latest_sums(index);
        }
        let mut candidates = self.list_hard_summands(&summands, sum.deduction.is_late);
        let get_rank =
            |&(estimate, summand): &_| (estimate > Derivability::Likely, !self.graph.unifier.is_tuple(summand));
        let best_rank = candidates.iter().map(get_rank).max();
        candidates.retain(|candidate| Some(get_rank(candidate)) == best_rank);
        // A deduction that a lemma has just added has not been simplified.
        candidates.extend(candidates.is_empty().then(|| (Derivability::Trivial, summands[0])));
        // A name identifies a run, so the cases of a summand that has one add no further run.
        candidates.sort_by_key(|candidate| !self.has_name(candidate.1, MAX_NAME_DEPTH));
        let cases = candidates.into_iter().map(|(_, summand)| self.list_generators(index, summand, &summands));
        cases.min_by_key(|cases| (cases.count_viable(), cases.is_truncated)).expect("there is a candidate")
    }

    fn has_name(&self, value: Value, depth: u32) -> bool {
        let (unifier, value) = (&self.graph.unifier, self.graph.unifier.resolve(value));
        matches!(unifier.get_head(value), Head::Name(..))
            || (depth > 0 && unifier.iter_arguments(value).any(|argument| self.has_name(argument, depth - 1)))
    }

    fn list_generators(&mut self, index: usize, summand: Value, summands: &[Value]) -> Cases {
        let (deduction, mut cases) = (self.get_sum(index).deduction, Cases::new(index));
        if self.graph.unifier.is_tuple(summand) {
            let estimate = self.get_derivability(summand, deduction.is_late);
            self.add_case(&mut cases, Choice::Compose, estimate);
        } else {
            self.list_sources(Deduction { value: summand, ..deduction }, &mut cases);
        }
        for operand in self.list_operands(summand).into_iter().filter(|_| !Fault::SkippedOperand.is_planted()) {
            self.add_operand_cases(&mut cases, operand, (deduction.owner, summand));
        }
        let others: Vec<_> = summands.iter().copied().filter(|&other| other != summand).collect();
        for &other in &others {
            if self.graph.may_equate(summand, other) {
                self.add_case(&mut cases, Choice::Equal(other), Derivability::Unknown);
            }
        }
        cases.moves.iter_mut().for_each(|next| next.summand = Some(summand));
        let sum = (deduction.value, self.get_timepoint(deduction.before));
        cases.xor_rule = self.is_certifying.then(|| Box::new(XorRule::Generator { sum, summand, others }));
        cases
    }

    fn add_operand_cases(&mut self, cases: &mut Cases, id: OperandId, owned_value: (Frame, Value)) {
        let operand = &self.flow.operands[id];
        self.add_run_cases(cases, Choice::Operand(id), owned_value, (operand.step, operand.term), |_| true);
    }

    /// The indices of the constraint at `index` and of one for each variable that it depends on, and the number of
    /// them that may be the latest, which come first.
    fn list_addends(&mut self, index: usize) -> (Vec<usize>, usize) {
        let mut addends = vec![index];
        for variable in self.find_dependency(index).unwrap_or_default().others {
            let indices: Vec<_> = self.iter_open_sums().filter(|it| it.1 == variable).map(|it| it.0).collect();
            let select_earlier = |best, other| if self.is_no_later(other, best) { other } else { best };
            addends.extend(indices.into_iter().reduce(select_earlier));
        }
        let mut latest: Vec<usize> = vec![];
        for &addend in &addends {
            if !latest.iter().any(|&other| self.is_no_later(addend, other)) {
                latest.retain(|&other| !self.is_no_later(other, addend));
                latest.push(addend);
            }
        }
        addends.sort_by_key(|addend| !latest.contains(addend));
        (addends, latest.len())
    }

    fn is_no_later(&mut self, first: usize, second: usize) -> bool {
        self.graph.reaches(self.get_sum(first).deduction.before, self.get_sum(second).deduction.before)
    }

    fn list_latest_sums(&mut self, index: usize) -> Cases {
        let ((addends, latest_count), mut cases) = (self.list_addends(index), Cases::new(index));
        (0..latest_count).for_each(|latest| self.add_case(&mut cases, Choice::Latest(latest), Derivability::Unknown));
        let deductions = addends.iter().map(|&addend| self.get_sum(addend).deduction);
        let sums = deductions.map(|it| (it.value, self.get_timepoint(it.before))).collect();
        cases.xor_rule = self.is_certifying.then(|| Box::new(XorRule::Add { sums, latest_count }));
        cases
    }

    fn get_result(&self, mask: Mask) -> (CarrierId, Value) {
        let site = self.flow.operands[mask.operand].result;
        (site, Value { frame: mask.frame, term: self.flow.carriers[site].term })
    }

    pub(super) fn list_transfers(&mut self, mask: Mask, cases: &mut Cases) {
        let (flow, (site, result)) = (self.flow, self.get_result(mask));
        self.add_case(cases, Choice::Only, Derivability::Unknown);
        let (is_cyclic, has_operands) = (self.is_cyclic(mask), !mask.is_last && !Fault::SkippedTransfer.is_planted());
        for &operand in flow.get_variable_operands(site).iter().filter(|_| has_operands) {
            match is_cyclic {
                true => self.add_case(cases, Choice::Operand(operand), Derivability::Unknown),
                false => self.add_operand_cases(cases, operand, (mask.frame, result)),
            }
        }
        let earlier = self.constraints[..cases.constraint as usize].iter();
        let number = earlier.filter(|entry| matches!(entry.0, Constraint::Mask(_))).count();
        let rule = if is_cyclic { XorRule::LastTransfer(number) } else { XorRule::Transfer(number) };
        cases.xor_rule = self.is_certifying.then(|| Box::new(rule));
    }

    /// Whether a proof has followed a result back into the same operand, and so applies `LastTransfer`.
    fn is_cyclic(&self, mask: Mask) -> bool {
        let get_parent = |mask: &Mask| match self.constraints[mask.parent? as usize].0 {
            Constraint::Mask(parent) => Some(parent),
            _ => None,
        };
        self.is_certifying && std::iter::successors(get_parent(&mask), get_parent).any(|it| it.operand == mask.operand)
    }

    /// Lists the ways in which the term of `chain` leaves `operand`, if that is a tuple around it.
    pub(super) fn list_tuple_cases(&mut self, chain: &Chain, operand: OperandId, cases: &mut Cases) {
        let (flow, tuple) = (self.flow, self.graph.unifier.evaluate(chain.frame, self.flow.operands[operand].term));
        if !self.graph.unifier.get_sort(tuple).intersects(Sort::TUPLE) || Fault::SkippedTuple.is_planted() {
            return;
        }
        self.add_case(cases, Choice::Unmask(operand), Derivability::Unknown);
        for other in flow.iter_first_operands() {
            let result = (flow.operands[other].step, flow.carriers[flow.operands[other].result].term);
            self.add_run_cases(cases, Choice::Restore(operand, other), (chain.frame, tuple), result, |_| true);
        }
    }

    /// Adds `sum` for a new variable, which is the exclusive-or of its value and `operands`.
    fn add_sum(&mut self, sum: Sum, operands: impl IntoIterator<Item = Value>) {
        let value = Value { frame: self.add_frame(&self.flow.sum_terms), term: TermId::new(0) };
        self.graph.add_equation([value, sum.deduction.value].into_iter().chain(operands).collect());
        self.constraints.push((Constraint::Sum(Sum { deduction: Deduction { value, ..sum.deduction }, ..sum }), false));
    }

    /// What remains of the constraint at `index` without `generator`, before its value is set.
    fn build_remainder(&self, index: usize, generator: Option<Vertex>) -> Sum {
        let sum = self.get_sum(index);
        Sum { parent: Some(index as u32), generator, depth: sum.depth + 1, ..sum }
    }

    /// Applies a case of the rule `Generator` or `Add`.
    pub(super) fn assume_sum_case(&mut self, Move { constraint, choice, run, summand }: Move) -> Option<()> {
        let (index, deduction) = (constraint as usize, self.get_sum(constraint as usize).deduction);
        let value = match choice {
            Choice::Latest(latest) => return self.assume_latest_sum(index, latest),
            Choice::Equal(other) => return self.graph.unify(summand?, other),
            Choice::Operand(operand) => {
                self.mark_solved(index);
                return self.assume_operand(Mask::new(constraint, deduction.owner, operand), summand, run).map(drop);
            }
            _ => summand?,
        };
        let (is_whole, deduction) =
            (self.graph.unifier.is_equal(deduction.value, value), Deduction { value, ..deduction });
        let generator = if self.graph.unifier.is_tuple(value) {
            self.mark_solved(index);
            self.add_deduction(deduction);
            None
        } else {
            self.constraints.push((Constraint::Deduction(deduction), true));
            Some(self.assume_source(index, deduction, choice, run)?)
        };
        if !is_whole {
            self.add_sum(self.build_remainder(index, generator), [value]);
        }
        Some(())
    }

    fn assume_latest_sum(&mut self, index: usize, latest: usize) -> Option<()> {
        let (mut addends, _) = self.list_addends(index);
        let index = addends.remove(latest);
        let (sum, others): (_, Vec<_>) =
            (self.get_sum(index), addends.iter().map(|&it| self.get_sum(it).deduction).collect());
        let generator = sum.generator.filter(|&it| others.iter().all(|other| self.graph.precedes(other.before, it)));
        // The kernel adds no edge, since two of the points may be the same. A trace needs each that can be added.
        for other in if self.is_certifying { &[] } else { &others[..] } {
            let [earlier, later] = [other.before, sum.deduction.before];
            let are_steps = earlier.as_step().or(later.as_step()).is_some();
            if !self.graph.reaches(earlier, later) && (are_steps || !self.may_coincide(earlier, later)) {
                self.graph.add_edge(earlier, later);
            }
        }
        self.mark_solved(index);
        let is_from_deduction = sum.is_from_deduction && generator.is_some();
        self.add_sum(
            Sum { parent: generator.and(sum.parent), generator, is_from_deduction, ..sum },
            others.iter().map(|it| it.value),
        );
        Some(())
    }

    fn may_coincide(&mut self, first: Vertex, second: Vertex) -> bool {
        matches!([first, second].map(|it| self.get_timepoint(it)), [Timepoint::Knowledge(left), Timepoint::Knowledge(right)] if self.graph.may_equate(left, right))
    }

    /// Adds `mask` for `run`, or else for a new run on account of that of `mask`. Its operand is `value`, if there is one.
    fn assume_operand(&mut self, mask: Mask, value: Option<Value>, run: Option<Frame>) -> Option<Vertex> {
        let (step, term) = (self.flow.operands[mask.operand].step, self.flow.operands[mask.operand].term);
        let frame = run.unwrap_or_else(|| self.add_run(step, Some(mask.frame), false));
        value.map_or(Some(()), |value| self.graph.unify(value, Value { frame, term }))?;
        let vertex = self.graph.execute(frame, step)?;
        self.graph.add_edge(vertex, self.get_sum(mask.sum as usize).deduction.before);
        self.constraints.push((Constraint::Mask(Mask { frame, ..mask }), false));
        Some(vertex)
    }

    pub(super) fn assume_transfer(&mut self, index: u32, mask: Mask, choice: Choice, run: Option<Frame>) -> Option<()> {
        let (flow, (site, result), Mask { frame, operand, .. }) = (self.flow, self.get_result(mask), mask);
        if let Choice::Operand(next) = choice {
            let computed = self.graph.execute(frame, flow.operands[operand].step)?;
            let next = Mask { operand: next, parent: Some(index), is_last: self.is_cyclic(mask), ..mask };
            let used = self.assume_operand(next, (!next.is_last).then_some(result), run)?;
            self.graph.add_edge(computed, used);
            return Some(());
        }
        let deduction = self.get_sum(mask.sum as usize).deduction;
        self.graph.unifier.restrict(result, !Sort::TUPLE).then_some(())?;
        let generator = self.assume_created(site, frame, deduction.is_late)?;
        self.graph.add_edge(generator, deduction.before);
        let mut remainder = self.build_remainder(mask.sum as usize, Some(generator));
        remainder.deduction.owner = frame;
        self.add_sum(remainder, flow.iter_sibling_terms(operand).map(|term| Value { frame, term }));
        Some(())
    }

    fn assume_tuple_operand(&mut self, frame: Frame, operand: OperandId) -> Option<(Value, Vertex)> {
        let tuple = Value { frame, term: self.flow.operands[operand].term };
        self.graph.unifier.restrict(tuple, Sort::TUPLE).then_some(())?;
        Some((tuple, self.graph.execute(frame, self.flow.operands[operand].step)?))
    }

    pub(super) fn assume_unmasked(&mut self, chain: &Chain, operand: OperandId) -> Option<Vertex> {
        let (&Chain { frame, target, is_late, .. }, sum) = (chain, self.constraints.len() as u32);
        let (value, vertex) = self.assume_tuple_operand(frame, operand)?;
        let tuple =
            Sum { is_from_deduction: false, ..Deduction { value, before: target, is_late, owner: frame }.into() };
        self.constraints.push((Constraint::Sum(tuple), true));
        self.constraints.push((Constraint::Mask(Mask::new(sum, frame, operand)), false));
        Some(vertex)
    }

    pub(super) fn assume_restored(
        &mut self,
        chain: &Chain,
        [operand, other]: [OperandId; 2],
        run: Option<Frame>,
    ) -> Option<Vertex> {
        let (flow, (tuple, masked)) = (self.flow, self.assume_tuple_operand(chain.frame, operand)?);
        let (step, result) = (flow.operands[other].step, flow.operands[other].result);
        let frame = run.unwrap_or_else(|| self.add_run(step, Some(chain.frame), false));
        self.graph.unify(tuple, Value { frame, term: flow.carriers[result].term })?;
        let restored = self.graph.execute(frame, step)?;
        let may_be_same = step == flow.operands[operand].step && (self.is_certifying || masked == restored);
        let earlier = self.protocol.steps[step].parent.filter(|_| may_be_same);
        let earlier = earlier.map_or(masked, |step| Vertex::from_step(StepInstance { frame: chain.frame, step }));
        self.graph.add_edge(earlier, restored);
        self.add_chain(Chain { frame, carriers: SmallVec::from([result]), ..*chain });
        Some(restored)
    }

    /// Applies the rule `Repeated`, orders each operand before the attacker's knowledge of it, and solves the sums that
    /// need no case distinction. Returns `None` on a contradiction.
    pub(super) fn simplify_sums(&mut self) -> Option<()> {
        self.graph.consume_fuel(self.constraints.len());
        for index in 0..self.constraints.len() {
            let (Sum { deduction, parent, .. }, is_solved) = match self.constraints[index] {
                (Constraint::Sum(sum), is_solved) => (sum, is_solved),
                (Constraint::Deduction(it), false) => (it.into(), false),
                (Constraint::Mask(mask), _) => {
                    self.order_unknown_operand(mask);
                    continue;
                }
                _ => continue,
            };
            let ancestors = std::iter::successors(parent, |&index| self.get_sum(index as usize).parent);
            let ancestors: SmallVec<_, 8> =
                ancestors.map(|index| self.get_sum(index as usize).deduction.value).collect();
            let is_equal =
                |&it: &Value| self.graph.unifier.is_equal(it, deduction.value) || Fault::HastyRepetition.is_planted();
            if ancestors.iter().any(is_equal) {
                self.record(Inference::Xor(Box::new(XorRule::Repeated(deduction.value))));
                return None;
            }
            if is_solved {
                continue;
            }
            if let Some(node) = self.find_knowledge_node(deduction.value, deduction.is_late) {
                self.mark_solved(index);
                self.graph.add_edge(node, deduction.before);
            }
        }
        self.check_cycle()
    }

    /// A deduction is only of a component, so none is of an operand that is a tuple.
    fn order_unknown_operand(&mut self, Mask { frame, operand, .. }: Mask) {
        let operand = &self.flow.operands[operand];
        let (value, step) = (self.graph.unifier.evaluate(frame, operand.term), operand.step);
        if self.graph.unifier.get_sort(value) == Sort::TUPLE {
            return;
        }
        let vertex = Vertex::from_step(StepInstance { frame, step });
        for index in 0..self.constraints.len() {
            if let Some(Sum { deduction, .. }) = self.constraints[index].0.as_sum()
                && self.graph.unifier.is_equal(deduction.value, value)
                && !self.graph.reaches(vertex, deduction.before)
            {
                self.graph.add_edge(vertex, deduction.before);
            }
        }
    }
}
