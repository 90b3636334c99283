//! The rules that refine a constraint system. Every solution of a system is a solution of one of the listed cases.

use cryptyc_ir::{Access, Action, Head, Premise, Role, Sort};
use smallvec::SmallVec;

use crate::IndexKey;
use crate::certificate::{Choice, Frame, Inference, StepInstance, Timepoint, Value};
use crate::flow::{CarrierId, OpenerId, Use};
use crate::order::Order;
use crate::system::{Chain, KnowledgeNode, Origin, System, Vertex};
use crate::unify::{Halt, MAX_MATCH_STEPS};

pub(crate) type Cases = SmallVec<Choice, 8>;

pub(crate) fn require(condition: bool) -> Result<(), Halt> {
    if condition { Ok(()) } else { Err(Halt::Invalid) }
}

pub(crate) fn assume(condition: bool) -> Result<(), Halt> {
    if condition { Ok(()) } else { Err(Halt::Clash) }
}

impl System<'_> {
    /// Checks that `inference` applies, and lists its cases. `Checker` handles the rules that depend on other proofs.
    pub(crate) fn list_cases(&mut self, inference: &Inference) -> Result<Cases, Halt> {
        match *inference {
            Inference::Source(value) => {
                require(self.unifier.contains(value))?;
                let is_early = self.find_deduction(value)?;
                require(self.list_operand_cases(value).is_empty())?;
                return self.list_sources(self.unifier.resolve(value), is_early);
            }
            Inference::Origin(event, value) => {
                require(self.unifier.contains(value) && self.has_executed(event) && self.has_received(event, value))?;
                return self.list_sources(self.unifier.resolve(value), self.is_early(Vertex::Step(event)));
            }
            Inference::Follow(chain) => return self.list_continuations(chain),
            Inference::Commute(left, right) => {
                let unifier = &self.unifier;
                require([left, right].iter().all(|&side| unifier.contains(side) && unifier.is_commutative(side)))?;
                require(unifier.resolve(left) == unifier.resolve(right))?;
                return Ok(Cases::from([Choice::Order(false), Choice::Order(true)]));
            }
            Inference::Join(event) => {
                require(self.has_executed(event) && self.protocol.steps[event.step].parent.is_some())?;
                return Ok(self
                    .protocol
                    .get_predecessors(event.step)
                    .iter()
                    .copied()
                    .map(Choice::Predecessor)
                    .collect());
            }
            Inference::Unique(value) => {
                return require(self.unifier.contains(value)).map(|()| Cases::from([Choice::Only]));
            }
            Inference::EventSource(premise) => return self.list_event_sources(premise),
            Inference::Mismatch(event) | Inference::Event(event) => {
                return require(self.has_executed(event)).map(|()| Cases::from([Choice::Only]));
            }
            Inference::State(rule) => return self.list_state_cases(rule),
            Inference::Xor(ref rule) => return self.list_xor_cases(rule),
            Inference::Arithmetic(ref refutation) => require(self.is_refuted_by(refutation))?,
            Inference::Subterm => require(self.violates_subterm_order())?,
            Inference::Executed => require(self.has_excluded_step())?,
            Inference::Underivable => require(self.find_underivable_deduction().is_some())?,
            Inference::Cycle(timepoint) => require(self.has_cycle(timepoint))?,
            Inference::Known => require(self.knows_unknown_term())?,
            Inference::Lemma { .. } | Inference::Consumer | Inference::Witness { .. } | Inference::External => {
                require(false)?
            }
        }
        Ok(Cases::new())
    }

    /// Adds the constraints of `case`, which is one of `list_cases(inference)`.
    pub(crate) fn assume_case(&mut self, inference: &Inference, case: Choice) -> Result<(), Halt> {
        match (inference, case) {
            (&Inference::Source(value), _) => {
                let is_early = !self.get_root().0.includes_leak || self.find_deduction(value)?;
                self.assume_source(value, case, is_early)
            }
            (&Inference::Origin(event, value), Choice::Site(site)) => {
                let frame = self.assume_site(value, site)?;
                let created = self.execute(frame, self.flow.carriers[site].step)?;
                self.order_step(created, Vertex::Step(event));
                Ok(())
            }
            (&Inference::Origin(event, value), _) => {
                self.deductions.push((value, Vertex::Step(event)));
                self.assume_constructed(self.unifier.resolve(value), case, self.is_early(Vertex::Step(event)))
            }
            (&Inference::Follow(chain), _) => self.assume_continuation(self.chains[chain].clone(), case),
            (&Inference::Commute(left, right), Choice::Order(is_crossed)) => {
                let mut others: SmallVec<_, 2> = self.unifier.iter_arguments(right).collect();
                others.rotate_left(usize::from(is_crossed));
                self.unifier.iter_arguments(left).zip(others).try_for_each(|(left, right)| self.unify(left, right))
            }
            (Inference::Join(event), Choice::Predecessor(step)) => self.execute(event.frame, step).map(drop),
            (&Inference::Unique(value), _) => self.assume_unique_origin(value),
            (&Inference::Mismatch(event), _) => self.assume_mismatch(event),
            (&Inference::State(rule), _) => self.assume_state_case(rule, case),
            (Inference::Xor(rule), _) => self.assume_xor_case(rule, case),
            (&Inference::Event(event), _) => self.assume_excluded(event),
            (&Inference::EventSource(premise), Choice::Event(step)) => self.assume_event_source(premise, step),
            _ => Err(Halt::Invalid),
        }
    }

    pub(crate) fn get_index_key(&self, value: Value) -> IndexKey {
        let (unifier, value) = (&self.unifier, self.unifier.resolve(value));
        let heads = unifier.iter_arguments(value).map(|argument| unifier.get_head(unifier.resolve(argument)));
        IndexKey::new(&self.protocol.signature, unifier.get_head(value), heads)
    }

    /// Checks that `value` is a component of a deduction, and returns whether it is of one that precedes the leak.
    fn find_deduction(&mut self, value: Value) -> Result<bool, Halt> {
        for is_early in [true, false] {
            for index in (0..self.deductions.len()).rev() {
                let (whole, before) = self.deductions[index];
                if self.is_early(before) == is_early && self.has_component(whole, value) {
                    return Ok(is_early);
                }
            }
        }
        Err(Halt::Invalid)
    }

    pub(crate) fn list_sources(&mut self, value: Value, is_early: bool) -> Result<Cases, Halt> {
        require(self.unifier.get_sort(value) != Sort::TUPLE)?;
        let mut cases = Cases::new();
        match self.unifier.get_head(value) {
            Head::Symbol(symbol) => match &self.protocol.signature.symbols[symbol].access {
                Access::Public => cases.push(Choice::Compose),
                Access::Private => {}
                Access::LongTerm { owners } => {
                    cases.extend((0..owners.len()).map(Choice::Owner));
                    cases.extend((!is_early).then_some(Choice::Leak));
                }
            },
            Head::Name(..) => {}
            Head::Variable(..) | Head::Atom(_) => return Err(Halt::Invalid),
        }
        let key = self.get_index_key(value);
        cases.extend(self.flow.rules.find(key).into_iter().map(Choice::Rule));
        cases.extend(self.flow.sites.find(key).into_iter().map(Choice::Site));
        Ok(cases)
    }

    /// Whether `value` is a component of the message of `event`, or of a recoverable argument of one, and so on.
    fn has_received(&mut self, event: StepInstance, value: Value) -> bool {
        let Action::Input { pattern: term, .. } = self.protocol.steps[event.step].action else { return false };
        let (mut pending, mut visited) = (vec![Value { frame: event.frame, term }], rustc_hash::FxHashSet::default());
        while let Some(whole) = pending.pop() {
            for part in self.unifier.list_components(whole).into_iter().filter(|&part| visited.insert(part)) {
                if self.unifier.is_equal(part, value) {
                    return true;
                }
                let arguments = self.unifier.iter_arguments(part).enumerate();
                pending.extend(
                    arguments
                        .filter(|&(index, _)| self.flow.is_recoverable(self.unifier.get_head(part), index))
                        .map(|entry| entry.1),
                );
            }
        }
        false
    }

    /// Assumes that the attacker first derives `value` as `case` says, and adds one knowledge node for it.
    pub(crate) fn assume_source(&mut self, value: Value, case: Choice, is_early: bool) -> Result<(), Halt> {
        let Choice::Site(site) = case else {
            return self.assume_constructed(self.unifier.resolve(value), case, is_early);
        };
        let frame = self.assume_site(value, site)?;
        self.assume_created(site, frame, is_early).map(drop)
    }

    /// Returns a run whose term at `site` equals `value`. A name says which run that is.
    fn assume_site(&mut self, value: Value, site: CarrierId) -> Result<Frame, Halt> {
        let (carrier, value) = (&self.flow.carriers[site], self.unifier.resolve(value));
        let is_own_name = matches!(self.unifier.get_head(value), Head::Name(..))
            && self.get_role(value.frame) == Some(self.protocol.steps[carrier.step].role);
        let frame = if is_own_name { value.frame } else { self.add_run(carrier.step) };
        self.unify(value, Value { frame, term: carrier.term })?;
        Ok(frame)
    }

    /// Assumes that the attacker first derives the resolved `value` by the construction `case`.
    fn assume_constructed(&mut self, value: Value, case: Choice, is_early: bool) -> Result<(), Halt> {
        let signature = &self.protocol.signature;
        let vertex = Vertex::Knowledge(self.knowledge.len());
        self.knowledge.push(KnowledgeNode { value, origin: Origin::Constructed, is_early });
        let arguments: SmallVec<_, 4> = self.unifier.iter_arguments(value).collect();
        match (case, self.unifier.get_head(value)) {
            (Choice::Rule(rule), _) => {
                let (rule, frame) = (&signature.rules[rule], self.add_frame(&signature.rules[rule].terms));
                self.deductions.extend(rule.premises.iter().map(|&term| (Value { frame, term }, vertex)));
                return self.unify(value, Value { frame, term: rule.conclusion });
            }
            (Choice::Owner(index), Head::Symbol(symbol))
                if let Access::LongTerm { owners } = &signature.symbols[symbol].access =>
            {
                owners[..index]
                    .iter()
                    .try_for_each(|&owner| self.unifier.restrict(arguments[owner], Sort::UNCOMPROMISED))?;
                self.unifier.restrict(arguments[owners[index]], Sort::COMPROMISED_HOST)?;
            }
            (Choice::Leak, _) => self.edges.push((Vertex::Leak, vertex)),
            _ => {}
        }
        self.deductions.extend(arguments.into_iter().map(|argument| (argument, vertex)));
        Ok(())
    }

    /// Assumes that the attacker first learns the run's value of `site` from the copy that the run created there.
    pub(crate) fn assume_created(&mut self, site: CarrierId, frame: Frame, is_early: bool) -> Result<Vertex, Halt> {
        let (carrier, target) = (&self.flow.carriers[site], Vertex::Knowledge(self.knowledge.len()));
        let (cargo, created) = (Value { frame, term: carrier.term }, self.execute(frame, carrier.step)?);
        self.knowledge.push(KnowledgeNode { value: cargo, origin: Origin::Site(site, frame), is_early });
        self.order_step(created, target);
        self.chains.push(Chain { target, cargo, frame, carriers: SmallVec::from([site]) });
        Ok(target)
    }

    fn list_continuations(&self, chain: usize) -> Result<Cases, Halt> {
        let (flow, chain, mut cases) = (self.flow, self.chains.get(chain).ok_or(Halt::Invalid)?, Cases::new());
        for &usage in chain.carriers.iter().flat_map(|&carrier| &flow.carriers[carrier].uses) {
            match usage {
                Use::Output(step) => cases.push(Choice::Output(step)),
                Use::Store(_) => {}
                Use::Operand(operand, _) => {
                    cases.push(Choice::Unmask(operand));
                    cases.extend(flow.iter_first_operands().map(|other| Choice::Restore(operand, other)));
                }
                Use::Match(opener) => cases.push(Choice::Match(opener)),
                Use::Argument(site, index) => {
                    let key = self.get_index_key(Value { frame: chain.frame, term: flow.carriers[site].term });
                    let (mut extractions, mut openers) = (flow.extractions.find(key), flow.argument_openers.find(key));
                    extractions
                        .retain(|&rule| self.protocol.signature.extractions[rule].argument_index == index as usize);
                    openers.retain(|&opener| flow.openers[opener].argument_index == Some(index));
                    cases.extend(extractions.into_iter().map(|rule| Choice::Extract(site, rule)));
                    cases.extend(openers.into_iter().map(|opener| Choice::Open(site, opener)));
                }
            }
        }
        Ok(cases)
    }

    fn assume_continuation(&mut self, chain: Chain, case: Choice) -> Result<(), Halt> {
        let (flow, target, writer) = (self.flow, chain.target, chain.frame);
        let last = match case {
            Choice::Output(step) => self.execute(writer, step)?,
            Choice::Match(opener) => self.assume_bound(&chain, writer, opener)?,
            Choice::Extract(site, rule) => {
                let rule = &self.protocol.signature.extractions[rule];
                let frame = self.add_frame(&rule.terms);
                self.unify(
                    Value { frame: writer, term: flow.carriers[site].term },
                    Value { frame, term: rule.container },
                )?;
                self.deductions.extend(rule.keys.iter().map(|&term| (Value { frame, term }, target)));
                if flow.can_be_operand(site) {
                    self.deductions.push((Value { frame, term: rule.container }, target));
                    self.execute(writer, flow.carriers[site].step)?
                } else {
                    self.assume_created(site, writer, self.is_early(target))?
                }
            }
            Choice::Unmask(operand) => self.assume_unmasked(&chain, operand)?,
            Choice::Restore(operand, other) => self.assume_restored(&chain, operand, other)?,
            Choice::Open(site, id) => {
                let (carrier, opener, reader) =
                    (&flow.carriers[site], &flow.openers[id], self.add_run(flow.openers[id].step));
                let container = Value { frame: writer, term: carrier.term };
                self.unify(container, Value { frame: reader, term: opener.pattern })?;
                let (written, read) = (self.execute(writer, carrier.step)?, self.assume_bound(&chain, reader, id)?);
                self.order_step(read, target);
                if opener.is_top_level && !flow.can_be_operand(site) {
                    let known = self.assume_created(site, writer, self.is_early(read))?;
                    self.edges.push((known, read));
                } else if carrier.step != opener.step {
                    self.edges.push((written, read));
                }
                if opener.is_top_level {
                    self.assume_not_extractable(container, opener.argument_index)?;
                }
                return Ok(());
            }
            _ => return Err(Halt::Invalid),
        };
        self.edges.push((last, target));
        Ok(())
    }

    /// Assumes that the run of `frame` binds the term of `chain` with `opener`, and continues the chain there.
    fn assume_bound(&mut self, chain: &Chain, frame: Frame, opener: OpenerId) -> Result<Vertex, Halt> {
        let (flow, opener) = (self.flow, &self.flow.openers[opener]);
        let vertex = self.execute(frame, opener.step)?;
        let cargo = self.unifier.list_components(chain.cargo);
        let mut carriers: SmallVec<_, 2> = opener.binders.iter().copied().collect();
        carriers.retain(|&binder| {
            let components = self.unifier.list_components(Value { frame, term: flow.carriers[binder].term });
            components.iter().any(|component| cargo.contains(component))
        });
        assume(!carriers.is_empty())?;
        self.chains.push(Chain { frame, carriers, ..*chain });
        Ok(vertex)
    }

    /// Assumes that the initial knowledge does not suffice to extract the argument at `index` from `container`.
    fn assume_not_extractable(&mut self, container: Value, index: Option<u32>) -> Result<(), Halt> {
        let signature = &self.protocol.signature;
        for rule in self.flow.extractions.find(self.get_index_key(container)) {
            let (rule, checkpoint) = (&signature.extractions[rule], self.unifier.save());
            let frame = self.unifier.add_frame(&rule.terms);
            let pattern = Value { frame, term: rule.container };
            let applies = index == Some(rule.argument_index as u32)
                && self
                    .unifier
                    .match_pattern(pattern, container, &|value| value.frame == frame, &mut { MAX_MATCH_STEPS })
                && self.unifier.find_sort_conflicts(frame, rule.terms.iter()).is_empty();
            let mut keys: SmallVec<_, 2> =
                rule.keys.iter().map(|&term| self.unifier.resolve(Value { frame, term })).collect();
            self.unifier.restore(checkpoint);
            if !applies || keys.iter().any(|key| key.frame == frame) {
                continue;
            }
            let is_public = |value| self.unifier.get_sort(value).is_subset_of(Sort::PUBLIC);
            keys.retain(|&key| !is_public(key));
            assume(!keys.is_empty())?;
            let arguments: SmallVec<_, 4> = self.unifier.iter_arguments(keys[0]).collect();
            if let (1, Head::Symbol(symbol)) = (keys.len(), self.unifier.get_head(keys[0]))
                && let Access::LongTerm { owners } = &signature.symbols[symbol].access
                && arguments.iter().all(|&argument| is_public(argument))
            {
                owners.iter().try_for_each(|&owner| self.unifier.restrict(arguments[owner], Sort::UNCOMPROMISED))?;
            }
        }
        Ok(())
    }

    fn assume_unique_origin(&mut self, value: Value) -> Result<(), Halt> {
        let mut first = None;
        for index in 0..self.knowledge.len() {
            let KnowledgeNode { value: known, origin, .. } = self.knowledge[index];
            if self.unifier.is_equal(known, value) {
                match (*first.get_or_insert(origin), origin) {
                    (Origin::Constructed, Origin::Constructed) => {}
                    (Origin::Site(site, left), Origin::Site(other, right)) if site == other => {
                        self.unify(
                            Value { frame: left, term: Role::IDENTITY },
                            Value { frame: right, term: Role::IDENTITY },
                        )?;
                    }
                    _ => return Err(Halt::Clash),
                }
            }
        }
        Ok(())
    }

    /// Clashes if the value matches the pattern. If it does provided one subterm has some sort, excludes that sort.
    fn assume_mismatch(&mut self, StepInstance { frame, step }: StepInstance) -> Result<(), Halt> {
        let Action::Mismatch { value, pattern, ref binders } = self.protocol.steps[step].action else {
            return Err(Halt::Invalid);
        };
        let (frame, checkpoint) = (self.find_run(frame), self.unifier.save());
        let is_binder = |variable: Value| variable.frame == frame && binders.contains(&variable.term);
        let [value, pattern] = [value, pattern].map(|term| Value { frame, term });
        let is_match = self.unifier.match_pattern(pattern, value, &is_binder, &mut { MAX_MATCH_STEPS });
        let conflicts = self.unifier.find_sort_conflicts(frame, binders.iter().copied());
        self.unifier.restore(checkpoint);
        match conflicts[..] {
            [] if is_match => Err(Halt::Clash),
            [(value, sort)] if is_match => self.unifier.restrict(value, !sort),
            _ => Err(Halt::Invalid),
        }
    }

    fn has_cycle(&mut self, timepoint: Timepoint) -> bool {
        self.find_vertex(timepoint).is_some_and(|vertex| Order::new(self).precedes(vertex, vertex))
    }

    /// A system with an `Unknown` premise has only deductions that precede the root's step or its commit.
    fn knows_unknown_term(&mut self) -> bool {
        let (clause, frame) = self.get_root();
        // A lemma adds a deduction before its step, which may be a later one of the root's transaction.
        let is_earlier =
            |before| !matches!(before, Vertex::Step(it) if self.protocol.precedes_in_transaction(clause.step, it.step));
        let deductions: Vec<_> = self.deductions.iter().filter(|it| is_earlier(it.1)).map(|it| it.0).collect();
        clause.premises.iter().any(|premise| {
            let &Premise::Unknown(term) = premise else { return false };
            self.unifier.list_components(Value { frame, term }).into_iter().all(|component| {
                self.unifier.get_sort(component).is_subset_of(Sort::PUBLIC)
                    || deductions.iter().any(|&whole| self.has_component(whole, component))
            })
        })
    }
}
