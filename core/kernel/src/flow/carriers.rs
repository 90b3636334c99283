//! The second pass: where each term can go.

use cryptyc_ir::{Action, Role, StepId, TermId, Terms};
use smallvec::SmallVec;

use super::openers::{Analysis, Mark};
use super::{Carrier, CarrierId, FlowError, OpenerId, Operand, Use};

impl Analysis<'_> {
    /// Adds the carriers of `role`, and gives its openers their binders. It must follow the first pass over all roles.
    pub(super) fn add_carriers(&mut self, role: &Role, marks: &mut [Mark]) -> Result<(), FlowError> {
        let (protocol, terms, first_carrier) = (self.protocol, &role.terms, self.carriers.len());
        let [first_opener, end] = [role.start, protocol.steps[role.start].subtree_end]
            .map(|step| self.openers.raw.partition_point(|opener| opener.step < step));
        for step in protocol.iter_subtree(role.start) {
            match protocol.steps[step].action {
                Action::Output { message, .. } => self.add_use(terms, message, Use::Output(step), marks)?,
                Action::Store { record } => self.add_use(terms, record, Use::Store(step), marks)?,
                _ => {}
            }
        }
        for opener in (first_opener..end).map(OpenerId::new) {
            if let (&Action::Match { value, .. }, None) =
                (&protocol.steps[self.openers[opener].step].action, self.openers[opener].argument_index)
            {
                self.add_use(terms, value, Use::Match(opener), marks)?;
            }
        }
        // A term follows its arguments, so this order meets all uses of a carrier before the carrier.
        for term in terms.iter().rev() {
            let Some(site) = marks[term.index()].carrier else { continue };
            if let Some(step) = marks[term.index()].xor_step {
                self.add_operands(terms, step, site, marks)?;
            }
            for (index, argument) in self.iter_recoverable(terms, term).collect::<SmallVec<_, 2>>() {
                self.add_use(terms, argument, Use::Argument(site, index), marks)?;
            }
        }
        for id in (first_opener..end).map(OpenerId::new) {
            let (step, pattern) = (self.openers[id].step, self.openers[id].pattern);
            let opened =
                self.openers[id].argument_index.map_or(pattern, |index| terms.get_arguments(pattern)[index as usize]);
            if let Action::Input { binders, .. } | Action::Match { binders, .. } | Action::Load { binders, .. } =
                &protocol.steps[step].action
            {
                let components = self.list_components(terms, opened, marks)?.into_iter();
                self.openers[id].binders = components
                    .filter(|term| binders.contains(term))
                    .filter_map(|term| marks[term.index()].carrier)
                    .collect();
            }
        }
        (first_carrier..self.carriers.len()).for_each(|carrier| self.remove_dead_uses(CarrierId::new(carrier)));
        Ok(())
    }

    /// Adds the operands of the `Xor` at `step`, except those that the attacker knew before the run had them.
    fn add_operands(
        &mut self,
        terms: &Terms,
        step: StepId,
        result: CarrierId,
        marks: &mut [Mark],
    ) -> Result<(), FlowError> {
        let Action::Xor { operands, .. } = &self.protocol.steps[step].action else {
            unreachable!("`step` is an `Xor`")
        };
        for &term in operands {
            if !self.list_components(terms, term, marks)?.is_empty() {
                let operand = self.operands.push(Operand { step, term, result });
                self.add_use(terms, term, Use::Operand(operand, step), marks)?;
            }
        }
        Ok(())
    }

    fn add_use(&mut self, terms: &Terms, whole: TermId, usage: Use, marks: &mut [Mark]) -> Result<(), FlowError> {
        let step = usage.get_step(&self.carriers, &self.openers);
        for term in self.list_components(terms, whole, marks)? {
            let create = || self.carriers.push(Carrier { term, step, uses: SmallVec::new() });
            let id = *marks[term.index()].carrier.get_or_insert_with(create);
            self.carriers[id].step = self.find_common_dominator(self.carriers[id].step, step);
            self.carriers[id].uses.push(usage);
        }
        Ok(())
    }

    fn find_common_dominator(&self, left: StepId, right: StepId) -> StepId {
        let mut dominators = self.protocol.iter_dominators(left.min(right));
        dominators.find(|&step| self.protocol.dominates(step, left.max(right))).expect("the start dominates every step")
    }

    /// Removes the uses that bind nothing, and those that follow an output of the carrier.
    fn remove_dead_uses(&mut self, id: CarrierId) {
        let mut uses = std::mem::take(&mut self.carriers[id].uses);
        let get_step = |usage: Use| usage.get_step(&self.carriers, &self.openers);
        uses.sort_by_key(|&usage| (get_step(usage), !matches!(usage, Use::Output(_))));
        let mut last_output = None;
        uses.retain(|&usage| match usage {
            _ if last_output.is_some_and(|output| self.protocol.dominates(output, get_step(usage))) => false,
            Use::Output(step) => {
                last_output = Some(step);
                true
            }
            Use::Match(opener) => !self.openers[opener].binders.is_empty(),
            Use::Argument(..) | Use::Store(_) | Use::Operand(..) => true,
        });
        self.carriers[id].uses = uses;
    }
}
