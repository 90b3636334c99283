//! The effect of each case. Frames and chains are created in the kernel's order, since a certificate names them by number.

use cryptyc_ir::{Access, Agreement, GoalId, Head, Premise, Sort};
use cryptyc_kernel::certificate::{Choice, Frame, StepInstance, Value};
use cryptyc_kernel::flow::{CarrierId, OpenerId, Use};
use smallvec::SmallVec;

use super::{Chain, Constraint, Deduction, FIRST_KNOWLEDGE_INDEX, KnowledgeNode, LEAK, Move, Step, System};
use crate::graph::{Bindings, Vertex, find_binding};

impl System<'_> {
    /// Returns `None` on a clash. A cycle is left in `graph.cycle`.
    pub fn apply(&mut self, step: Step) -> Option<()> {
        self.graph.consume_fuel(10);
        let next @ Move { constraint, choice, run, summand } = match step {
            Step::Decision(decision) => return self.graph.apply_decision(decision),
            Step::Origin(event, value, Choice::Site(site)) => {
                let (carrier, deduction) = (&self.flow.carriers[site], self.get_origin_deduction(event, value));
                let frame = self.add_run(carrier.step, Some(event.frame), deduction.is_late);
                self.graph.unify(value, Value { frame, term: carrier.term })?;
                let created = self.graph.execute(frame, carrier.step)?;
                self.graph.add_edge(created, deduction.before);
                return Some(());
            }
            Step::Origin(event, value, choice) => {
                self.constraints.push((Constraint::Deduction(self.get_origin_deduction(event, value)), false));
                Move::new(self.constraints.len() as u32 - 1, choice, None)
            }
            Step::State(rule, choice, run) => return self.apply_state_case(rule, choice, run),
            Step::Conclusion(_, index, adds_frame) => {
                return self.assume_conclusion(self.conclusions[index as usize].clone(), adds_frame);
            }
            Step::Underivable(_) => return None,
            Step::Move(next) => next,
        };
        match self.constraints[constraint as usize].0.clone() {
            Constraint::Deduction(deduction) if summand.is_none() && !matches!(choice, Choice::Latest(_)) => {
                self.assume_source(constraint as usize, deduction, choice, run).map(drop)
            }
            Constraint::Deduction(_) | Constraint::Sum(_) => self.assume_sum_case(next),
            Constraint::Mask(mask) => {
                self.mark_solved(constraint as usize);
                self.assume_transfer(constraint, mask, choice, run)
            }
            Constraint::Chain(chain) => {
                self.mark_solved(constraint as usize);
                self.assume_continuation(&chain, choice, run)
            }
            Constraint::Record(_, record, root) => {
                let Choice::Event(step) = choice else { return None };
                self.mark_solved(constraint as usize);
                let frame = run.unwrap_or_else(|| self.add_run(step, Some(root.frame), false));
                self.graph.assume_access(StepInstance { frame, step }, record, root).map(drop)
            }
            Constraint::Event(requirement) => {
                let Choice::Event(step) = choice else { return None };
                self.mark_solved(constraint as usize);
                self.assume_event_source(requirement, step, run)
            }
        }
    }

    /// Makes `run`, or else a new run, execute `goal` before `target` and with the label of `agreement`. It satisfies the
    /// clause at `clause`. Returns its frame.
    pub fn assume_consumer(
        &mut self,
        agreement: &Agreement,
        run: Option<Frame>,
        goal: GoalId,
        clause: usize,
        target: StepInstance,
    ) -> Option<Frame> {
        let protocol = self.protocol;
        let goal = &protocol.goals[goal];
        let frame = run.unwrap_or_else(|| self.add_run(goal.step, Some(target.frame), false));
        for (&ours, &term) in agreement.label.arguments.iter().zip(&goal.agreement.as_ref()?.label.arguments) {
            self.graph.unify(Value { frame: target.frame, term: ours }, Value { frame, term })?;
        }
        for premise in &goal.clauses[clause].premises {
            if let Premise::HasSort(term, sort) = *premise {
                self.graph.unifier.restrict(Value { frame, term }, sort).then_some(())?;
            }
        }
        self.assume_event_premises(&goal.clauses[clause], frame, frame, false);
        let consumer = self.graph.execute(frame, goal.step)?;
        self.graph.add_edge(consumer, Vertex::from_step(target));
        Some(frame)
    }

    fn add_knowledge_node(&mut self, value: Value, is_late: bool, origin: Option<(CarrierId, Frame)>) -> Vertex {
        self.knowledge.push(KnowledgeNode { value, is_late, origin, is_duplicate: false });
        Vertex::from_index(FIRST_KNOWLEDGE_INDEX + self.knowledge.len() - 1)
    }

    /// Solves the deduction at `index` by a new node at which the attacker constructs the term.
    fn add_construction(&mut self, index: usize, deduction: Deduction) -> Vertex {
        let node = self.add_knowledge_node(deduction.value, deduction.is_late, None);
        self.mark_solved(index);
        self.graph.add_unchecked_edge(node, deduction.before);
        node
    }

    pub(super) fn compose(&mut self, index: usize, deduction: Deduction) -> Vertex {
        let (before, value) = (self.add_construction(index, deduction), self.graph.unifier.resolve(deduction.value));
        self.graph
            .unifier
            .iter_arguments(value)
            .for_each(|value| self.add_deduction(Deduction { value, before, ..deduction }));
        before
    }

    /// Solves the constraint at `index`, and returns the knowledge node of the value of `deduction`.
    pub(super) fn assume_source(
        &mut self,
        index: usize,
        deduction: Deduction,
        choice: Choice,
        run: Option<Frame>,
    ) -> Option<Vertex> {
        let (signature, value) = (&self.protocol.signature, self.graph.unifier.resolve(deduction.value));
        Some(match choice {
            Choice::Site(site) => {
                let carrier = &self.flow.carriers[site];
                let frame = run.unwrap_or_else(|| self.add_run(carrier.step, Some(deduction.owner), deduction.is_late));
                self.graph.unify(value, Value { frame, term: carrier.term })?;
                let node = self.assume_created(site, frame, deduction.is_late)?;
                self.mark_solved(index);
                self.graph.add_edge(node, deduction.before);
                node
            }
            Choice::Rule(rule) => {
                let (rule, before) = (&signature.rules[rule], self.add_construction(index, deduction));
                let frame = self.add_frame(&rule.terms);
                self.graph.unify(value, Value { frame, term: rule.conclusion })?;
                rule.premises.iter().for_each(|&term| {
                    self.add_deduction(Deduction { value: Value { frame, term }, before, ..deduction })
                });
                before
            }
            Choice::Owner(position) => {
                let owners = self.list_owners(value);
                owners[..position]
                    .iter()
                    .all(|&owner| self.graph.unifier.restrict(owner, Sort::UNCOMPROMISED))
                    .then_some(())?;
                self.graph.unifier.restrict(owners[position], Sort::COMPROMISED_HOST).then_some(())?;
                self.compose(index, deduction)
            }
            Choice::Leak => {
                let node = self.compose(index, deduction);
                self.graph.add_edge(LEAK, node);
                node
            }
            _ => self.compose(index, deduction),
        })
    }

    /// The arguments of a resolved value that own it, if it is a long-term secret.
    fn list_owners(&self, key: Value) -> SmallVec<Value, 4> {
        let (head, arguments) = self.graph.unifier.get_terms(key.frame).view(key.term);
        match head {
            Head::Symbol(symbol)
                if let Access::LongTerm { owners } = &self.protocol.signature.symbols[symbol].access =>
            {
                owners.iter().map(|&index| Value { term: arguments[index], ..key }).collect()
            }
            _ => SmallVec::new(),
        }
    }

    /// Returns the node at which the attacker first learns the run's value of `site`, from the copy created there.
    pub(super) fn assume_created(&mut self, site: CarrierId, frame: Frame, is_late: bool) -> Option<Vertex> {
        let carrier = &self.flow.carriers[site];
        let (cargo, created) = (Value { frame, term: carrier.term }, self.graph.execute(frame, carrier.step)?);
        let run = self.graph.find_run(frame);
        self.graph.consume_fuel(self.knowledge.len() / 2);
        let is_same = |node: &KnowledgeNode| {
            node.is_late == is_late
                && node.origin.is_some_and(|origin| origin.0 == site && self.graph.find_run(origin.1) == run)
        };
        if let Some(index) = self.knowledge.iter().position(is_same) {
            self.chain_count += 1;
            return Some(Vertex::from_index(FIRST_KNOWLEDGE_INDEX + index));
        }
        let target = self.add_knowledge_node(cargo, is_late, Some((site, frame)));
        self.graph.add_unchecked_edge(created, target);
        if carrier.uses[..] == [Use::Output(carrier.step)] {
            self.chain_count += 1;
        } else {
            self.add_chain(Chain { number: 0, target, cargo, frame, carriers: SmallVec::from([site]), is_late });
        }
        Some(target)
    }

    fn assume_continuation(&mut self, chain: &Chain, choice: Choice, run: Option<Frame>) -> Option<()> {
        let (flow, &Chain { target, frame: writer, is_late, .. }) = (self.flow, chain);
        let last = match choice {
            Choice::Output(step) => self.graph.execute(writer, step)?,
            Choice::Match(opener) => self.assume_bound(chain, writer, opener)?,
            Choice::Extract(site, rule) => {
                let rule = &self.protocol.signature.extractions[rule];
                let frame = self.add_frame(&rule.terms);
                self.graph.unify(
                    Value { frame: writer, term: flow.carriers[site].term },
                    Value { frame, term: rule.container },
                )?;
                let container = flow.can_be_operand(site).then_some(&rule.container);
                rule.keys.iter().chain(container).for_each(|&term| {
                    self.add_deduction(Deduction {
                        value: Value { frame, term },
                        before: target,
                        is_late,
                        owner: writer,
                    })
                });
                match container {
                    Some(_) => self.graph.execute(writer, flow.carriers[site].step)?,
                    None => self.assume_created(site, writer, is_late)?,
                }
            }
            Choice::Unmask(operand) => self.assume_unmasked(chain, operand)?,
            Choice::Restore(operand, other) => self.assume_restored(chain, [operand, other], run)?,
            Choice::Open(site, id) => {
                let (carrier, opener) = (&flow.carriers[site], &flow.openers[id]);
                let reader = run.unwrap_or_else(|| self.add_run(opener.step, Some(writer), is_late));
                let container = Value { frame: writer, term: carrier.term };
                self.graph.unify(container, Value { frame: reader, term: opener.pattern })?;
                let (written, read) =
                    (self.graph.execute(writer, carrier.step)?, self.assume_bound(chain, reader, id)?);
                if opener.is_top_level && !flow.can_be_operand(site) {
                    let known = self.assume_created(site, writer, self.ancestry[reader as usize].is_late)?;
                    self.graph.add_edge(known, read);
                } else if carrier.step != opener.step || (self.graph.has_distinct_runs && written != read) {
                    self.graph.add_edge(written, read);
                }
                if opener.is_top_level {
                    self.assume_not_extractable(container, opener.argument_index)?;
                }
                read
            }
            _ => return None,
        };
        self.graph.add_edge(last, target);
        Some(())
    }

    /// Makes the run of `frame` bind the term of `chain` with `opener`, and continues the chain there.
    fn assume_bound(&mut self, chain: &Chain, frame: Frame, opener: OpenerId) -> Option<Vertex> {
        let (flow, opener) = (self.flow, &self.flow.openers[opener]);
        let vertex = self.graph.execute(frame, opener.step)?;
        let unifier = &mut self.graph.unifier;
        let (cargo, mut carriers): (_, SmallVec<_, 2>) =
            (unifier.list_components(chain.cargo), opener.binders.iter().copied().collect());
        carriers.retain(|&binder| {
            unifier
                .list_components(Value { frame, term: flow.carriers[binder].term })
                .iter()
                .any(|component| cargo.contains(component))
        });
        (!carriers.is_empty()).then(|| self.add_chain(Chain { frame, carriers, ..*chain }))?;
        Some(vertex)
    }

    /// Where the attacker has a run open `container`, its initial knowledge does not open it. So if the key is a
    /// long-term secret, the key's owners are honest.
    fn assume_not_extractable(&mut self, container: Value, index: Option<u32>) -> Option<()> {
        let container = self.graph.unifier.resolve(container);
        for rule in self.flow.extractions.find(self.graph.unifier.get_index_key(container)) {
            let (rule, unifier, mut bindings) =
                (&self.protocol.signature.extractions[rule], &mut self.graph.unifier, Bindings::new());
            if index != Some(rule.argument_index as u32)
                || !unifier.match_pattern((&rule.terms, rule.container), container, &|_| None, &mut bindings)
                || unifier.iter_sort_conflicts(&rule.terms, &bindings).next().is_some()
            {
                continue;
            }
            let is_public = |value| unifier.get_sort(unifier.resolve(value)).is_subset_of(Sort::PUBLIC);
            let keys: SmallVec<_, 2> = rule
                .keys
                .iter()
                .filter_map(|&key| find_binding(&bindings, key))
                .filter(|&key| !is_public(key))
                .collect();
            let key = *keys.first()?;
            if keys.len() == 1 && unifier.iter_arguments(key).all(is_public) {
                self.list_owners(key)
                    .into_iter()
                    .all(|owner| self.graph.unifier.restrict(owner, Sort::UNCOMPROMISED))
                    .then_some(())?;
            }
        }
        Some(())
    }
}
