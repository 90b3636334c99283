//! How the attacker gets a value by exclusive-or: the rules `Generator`, `Transfer`, `Add` and `Repeated`.
//!
//! A *generator* is a term that the attacker constructs or receives while it is no exclusive-or of earlier ones. Each
//! known value is the exclusive-or of exactly one set of generators, which is read as a binary number with the latest
//! generator as its highest digit. A *remainder* lacks one generator of its parent, and so is a smaller number.

use cryptyc_ir::{Head, Sort, TermId};
use smallvec::SmallVec;

use super::{Mask, Sum};
use crate::certificate::{Choice, Frame, KnownSum, StepInstance, Value};
use crate::flow::OperandId;
use crate::order::Order;
use crate::rules::{Cases, require};
use crate::system::{Chain, System, Vertex};
use crate::unify::Halt;

impl System<'_> {
    /// The index of the sum that a certificate means. A component of a deduction is added as one.
    fn find_sum(&mut self, (value, timepoint): KnownSum) -> Result<usize, Halt> {
        let vertex = self.find_vertex(timepoint).filter(|_| self.unifier.contains(value)).ok_or(Halt::Invalid)?;
        for index in 0..self.xor.sums.len() {
            if self.xor.sums[index].value == value && self.is_same_vertex(self.xor.sums[index].before, vertex) {
                return Ok(index);
            }
        }
        let mut deductions = self.deductions.clone();
        deductions.retain(|&(whole, before)| self.is_same_vertex(before, vertex) && self.has_component(whole, value));
        let before = deductions.iter().map(|entry| entry.1).max_by_key(|&before| self.is_early(before));
        self.xor.sums.push(Sum {
            value,
            before: before.ok_or(Halt::Invalid)?,
            parent: None,
            generator: None,
            is_from_deduction: true,
        });
        Ok(self.xor.sums.len() - 1)
    }

    fn is_same_vertex(&mut self, left: Vertex, right: Vertex) -> bool {
        match (left, right) {
            (Vertex::Step(left), Vertex::Step(right)) => {
                left.step == right.step && self.find_run(left.frame) == self.find_run(right.frame)
            }
            (Vertex::Knowledge(left), Vertex::Knowledge(right)) => {
                self.unifier.is_equal(self.knowledge[left].value, self.knowledge[right].value)
            }
            _ => left == right,
        }
    }

    /// Adds `sum` for a new variable, which is the exclusive-or of its value and `operands`.
    fn add_sum(&mut self, sum: Sum, operands: impl IntoIterator<Item = Value>) {
        let value = Value { frame: self.add_frame(&self.flow.sum_terms), term: TermId::new(0) };
        self.xor.equations.push([value, sum.value].into_iter().chain(operands).collect());
        self.xor.sums.push(Sum { value, ..sum });
    }

    /// A case for each operand that can be `value` while the attacker does not know it.
    pub(crate) fn list_operand_cases(&self, value: Value) -> Cases {
        if self.flow.operands.is_empty() {
            return Cases::new();
        }
        let is_tuple = self.unifier.get_sort(value) == Sort::TUPLE;
        self.flow.list_operands(self.get_index_key(value), is_tuple).into_iter().map(Choice::Operand).collect()
    }

    pub(super) fn list_generators(&mut self, sum: KnownSum, summand: Value, others: &[Value]) -> Result<Cases, Halt> {
        let index = self.find_sum(sum)?;
        self.require_unit(&[&[sum.0, summand], others].concat())?;
        let summand = self.unifier.resolve(summand);
        require(others.iter().all(|&other| self.is_summand(other)))?;
        require(!matches!(self.unifier.get_head(summand), Head::Variable(..)))?;
        let mut cases = match self.unifier.get_sort(summand) {
            Sort::TUPLE => Cases::from([Choice::Compose]),
            _ => self.list_sources(summand, self.is_early(self.xor.sums[index].before))?,
        };
        cases.extend(self.list_operand_cases(summand));
        cases.extend(others.iter().copied().map(Choice::Equal));
        Ok(cases)
    }

    pub(super) fn assume_generator(&mut self, sum: KnownSum, summand: Value, case: Choice) -> Result<(), Halt> {
        let index = self.find_sum(sum)?;
        if let Choice::Operand(operand) = case {
            return self.assume_operand(index, Some(summand), operand).map(drop);
        }
        let (sum, is_whole) = (self.xor.sums[index], self.unifier.is_equal(sum.0, summand));
        let generator =
            (self.unifier.get_sort(summand) != Sort::TUPLE).then_some(Vertex::Knowledge(self.knowledge.len()));
        self.deductions.push((summand, sum.before));
        if generator.is_some() {
            self.assume_source(summand, case, self.is_early(sum.before))?;
        }
        if !is_whole {
            self.add_sum(Sum { parent: Some(index), generator, ..sum }, [summand]);
        }
        Ok(())
    }

    /// Assumes that `value` is `operand` in some run, whose result goes into a generator of the sum at index `sum`.
    /// Without `value`, that result is the generator.
    fn assume_operand(&mut self, sum: usize, value: Option<Value>, operand: OperandId) -> Result<Vertex, Halt> {
        let (step, term) = (self.flow.operands[operand].step, self.flow.operands[operand].term);
        let frame = self.add_run(step);
        value.map_or(Ok(()), |value| self.unify(value, Value { frame, term }))?;
        let vertex = self.execute(frame, step)?;
        self.edges.push((vertex, self.xor.sums[sum].before));
        self.xor.unknown_operands.push((Value { frame, term }, vertex));
        self.xor.masks.push(Mask { sum, frame, operand, is_last: value.is_none() });
        Ok(vertex)
    }

    /// The result of the `Xor` of the mask with this index.
    pub fn get_mask_result(&self, index: usize) -> Value {
        let Mask { frame, operand, .. } = self.xor.masks[index];
        Value { frame, term: self.flow.carriers[self.flow.operands[operand].result].term }
    }

    pub(super) fn list_transfers(&self, mask: usize) -> Result<Cases, Halt> {
        let Mask { operand, is_last, .. } = *self.xor.masks.get(mask).ok_or(Halt::Invalid)?;
        let operands =
            self.flow.get_variable_operands(self.flow.operands[operand].result).iter().copied().filter(|_| !is_last);
        Ok([Choice::Only].into_iter().chain(operands.map(Choice::Operand)).collect())
    }

    pub(super) fn assume_transfer(
        &mut self,
        Mask { sum: index, frame, operand, .. }: Mask,
        case: Choice,
        is_last: bool,
    ) -> Result<(), Halt> {
        let (flow, sum) = (self.flow, self.xor.sums[index]);
        let (step, site) = (flow.operands[operand].step, flow.operands[operand].result);
        let result = Value { frame, term: flow.carriers[site].term };
        if let Choice::Operand(next) = case {
            let edge = (self.execute(frame, step)?, self.assume_operand(index, (!is_last).then_some(result), next)?);
            self.edges.push(edge);
            return Ok(());
        }
        self.unifier.restrict(result, !Sort::TUPLE)?;
        let generator = self.assume_created(site, frame, self.is_early(sum.before))?;
        self.edges.push((generator, sum.before));
        let operands = flow.iter_sibling_terms(operand).map(|term| Value { frame, term });
        self.add_sum(Sum { parent: Some(index), generator: Some(generator), ..sum }, operands);
        Ok(())
    }

    /// Assumes that the run of `frame` executes the `Xor` of `operand`, and that this operand is a tuple.
    fn assume_tuple_operand(&mut self, frame: Frame, operand: OperandId) -> Result<(Value, Vertex), Halt> {
        let tuple = Value { frame, term: self.flow.operands[operand].term };
        self.unifier.restrict(tuple, Sort::TUPLE)?;
        Ok((tuple, self.execute(frame, self.flow.operands[operand].step)?))
    }

    /// Assumes that the attacker takes the term of `chain` from the tuple `operand`, which it gets by exclusive-or.
    pub(crate) fn assume_unmasked(&mut self, chain: &Chain, operand: OperandId) -> Result<Vertex, Halt> {
        let (value, vertex) = self.assume_tuple_operand(chain.frame, operand)?;
        self.xor.masks.push(Mask { sum: self.xor.sums.len(), frame: chain.frame, operand, is_last: false });
        self.xor.sums.push(Sum {
            value,
            before: chain.target,
            parent: None,
            generator: None,
            is_from_deduction: false,
        });
        Ok(vertex)
    }

    /// Assumes that the tuple `operand` is the result of the `Xor` of `other` in some run, and continues `chain` there.
    pub(crate) fn assume_restored(
        &mut self,
        chain: &Chain,
        operand: OperandId,
        other: OperandId,
    ) -> Result<Vertex, Halt> {
        let (flow, (tuple, masked)) = (self.flow, self.assume_tuple_operand(chain.frame, operand)?);
        let (step, result) = (flow.operands[other].step, flow.operands[other].result);
        let frame = self.add_run(step);
        self.unify(tuple, Value { frame, term: flow.carriers[result].term })?;
        let restored = self.execute(frame, step)?;
        // The two may be the same event, which then follows the step before it.
        let earlier = self.protocol.steps[step].parent.filter(|_| step == flow.operands[operand].step);
        let earlier = earlier.map_or(masked, |step| Vertex::Step(StepInstance { frame: chain.frame, step }));
        self.edges.push((earlier, restored));
        self.chains.push(Chain { frame, carriers: SmallVec::from([result]), ..*chain });
        Ok(restored)
    }

    fn find_sums(&mut self, sums: &[KnownSum]) -> Result<Vec<Sum>, Halt> {
        sums.iter().map(|&sum| self.find_sum(sum).map(|index| self.xor.sums[index])).collect()
    }

    pub(super) fn list_latest_sums(&mut self, sums: &[KnownSum], latest_count: usize) -> Result<Cases, Halt> {
        let (sums, order) = (self.find_sums(sums)?, Order::new(self));
        let (latest, others) = sums.split_at_checked(latest_count).filter(|_| latest_count > 0).ok_or(Halt::Invalid)?;
        let is_covered = |sum: &Sum| {
            latest.iter().any(|late| order.is_same(sum.before, late.before) || order.precedes(sum.before, late.before))
        };
        require(others.iter().all(is_covered)).and(Ok((0..latest_count).map(Choice::Latest).collect()))
    }

    /// The new sum stays a remainder if the sums that are added have only earlier generators than the one that it lacks.
    pub(super) fn assume_latest_sum(&mut self, sums: &[KnownSum], latest: usize) -> Result<(), Halt> {
        let (mut others, order) = (self.find_sums(sums)?, Order::new(self));
        let sum = others.remove(latest);
        let generator = sum.generator.filter(|&it| others.iter().all(|other| order.precedes(other.before, it)));
        let is_from_deduction = sum.is_from_deduction && generator.is_some();
        self.add_sum(
            Sum { parent: generator.and(sum.parent), generator, is_from_deduction, ..sum },
            others.iter().map(|it| it.value),
        );
        Ok(())
    }

    pub(super) fn is_repeated(&mut self, value: Value) -> bool {
        let (sums, unifier) = (&self.xor.sums, &mut self.unifier);
        let parent = sums.iter().find(|sum| sum.value == value).and_then(|sum| sum.parent);
        std::iter::successors(parent, |&index| sums[index].parent)
            .any(|index| unifier.is_equal(sums[index].value, value))
    }
}
