//! Lists the cases of a constraint.

use cryptyc_ir::{Access, Head, RoleKind, Sort, StepId, TermId};
use cryptyc_kernel::certificate::{Choice, Frame, Inference, StateRule, StepInstance, Value, XorRule};
use cryptyc_kernel::flow::{CarrierId, Use};
use smallvec::SmallVec;

use super::{Chain, Constraint, Deduction, Derivability, System};
use crate::fault::Fault;
use crate::graph::{Decision, Scope, Vertex};

/// One case of the constraint with index `constraint`.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub constraint: u32,
    pub choice: Choice,
    /// For a choice that involves another run, an existing one. Otherwise a run is added.
    pub run: Option<Frame>,
    /// For a case of the rule `Generator`, its summand.
    pub summand: Option<Value>,
}

impl Move {
    pub fn new(constraint: u32, choice: Choice, run: Option<Frame>) -> Self {
        Self { constraint, choice, run, summand: None }
    }
}

/// One case of any constraint of a system or of its graph.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Move(Move),
    Decision(Decision),
    /// A case that the rule `Underivable` closes, so that it need not be applied.
    Underivable(Choice),
    /// A case of a rule about state, with the further run that it involves if that is an existing one.
    State(StateRule, Choice, Option<Frame>),
    /// A case of a lemma: an index into `System::conclusions`, and whether the lemma has a pattern.
    Conclusion(Choice, u32, bool),
    /// A case of the rule `Origin`, for a value that this input received.
    Origin(StepInstance, Value, Choice),
}

#[derive(Default)]
pub struct Cases {
    pub moves: SmallVec<Move, 6>,
    /// The cases that are not among `moves`, since the rule `Underivable` closes them.
    pub underivable: SmallVec<Choice, 2>,
    /// The number of `moves` that are listed only because the kernel needs their refutation.
    pub doomed_count: usize,
    /// Whether a bound has excluded a case, and whether that was `System::max_rewrite_depth` or `limits::MAX_PASSES`.
    pub is_truncated: bool,
    pub has_hit_rewrite_depth: bool,
    pub(super) constraint: u32,
    /// When certifying, the rule about exclusive-or that has these cases.
    pub(super) xor_rule: Option<Box<XorRule>>,
}

impl Cases {
    pub(super) fn new(constraint: usize) -> Self {
        Self { constraint: constraint as u32, ..Self::default() }
    }

    pub fn get_truncation(&self) -> [bool; 2] {
        [self.is_truncated, self.has_hit_rewrite_depth]
    }

    pub(super) fn add_truncation(&mut self, [is_truncated, has_hit_rewrite_depth]: [bool; 2]) {
        self.is_truncated |= is_truncated;
        self.has_hit_rewrite_depth |= has_hit_rewrite_depth;
    }

    /// The number of cases that may have a solution.
    pub fn count_viable(&self) -> usize {
        self.moves.len() - self.doomed_count
    }

    /// Every case, where `build_step` gives the step for one of `moves`.
    pub fn into_steps<T: FromIterator<Step>>(self, build_step: impl Fn(Move) -> Step) -> T {
        self.underivable.into_iter().map(Step::Underivable).chain(self.moves.into_iter().map(build_step)).collect()
    }
}

impl<'p> System<'p> {
    /// The cases of the constraint at `index`, for which `estimate_constraint` has a result.
    pub fn list_cases(&mut self, index: usize) -> Cases {
        let mut cases = Cases::new(index);
        match self.constraints[index].0.clone() {
            Constraint::Deduction(deduction) if !self.graph.has_xor() || self.has_only_sources(deduction.value) => {
                self.list_sources(deduction, &mut cases)
            }
            Constraint::Deduction(_) | Constraint::Sum(_) => return self.list_sum_cases(index),
            Constraint::Mask(mask) => self.list_transfers(mask, &mut cases),
            Constraint::Chain(chain) => self.list_continuations(&chain, &mut cases),
            Constraint::Event(requirement) => self.list_event_sources(requirement, index as u32, &mut cases),
            Constraint::Record(_, record, root) => self
                .graph
                .list_stores(record)
                .into_iter()
                .for_each(|step| self.add_access_cases(step, record, root, &mut cases)),
        }
        cases
    }

    /// The cases of the rule `Origin` for a value that `event` received. The constraint of each move means nothing.
    pub fn list_origins(&mut self, event: StepInstance, value: Value) -> Cases {
        let mut cases = Cases::default();
        self.list_sources(self.get_origin_deduction(event, value), &mut cases);
        cases
    }

    pub(super) fn get_origin_deduction(&self, event: StepInstance, value: Value) -> Deduction {
        Deduction {
            value,
            before: Vertex::from_step(event),
            is_late: self.ancestry[event.frame as usize].is_late,
            owner: event.frame,
        }
    }

    /// The inference that has `cases`, which `list_cases` has returned.
    pub fn get_inference(&self, cases: &Cases) -> Inference {
        let index = cases.constraint as usize;
        match &self.constraints[index].0 {
            _ if let Some(rule) = &cases.xor_rule => Inference::Xor(rule.clone()),
            Constraint::Sum(_) | Constraint::Mask(_) => unreachable!("their cases have a rule"),
            Constraint::Deduction(deduction) => Inference::Source(deduction.value),
            Constraint::Chain(chain) => Inference::Follow(chain.number as usize),
            Constraint::Event(requirement) => Inference::EventSource(requirement.premise),
            Constraint::Record(premise, ..) => Inference::EventSource(*premise),
        }
    }

    /// `estimate` is that for the terms which the attacker needs in the case.
    pub(super) fn add_case(&self, cases: &mut Cases, choice: Choice, estimate: Derivability) {
        match (estimate, choice) {
            (_, Choice::Rule(_)) if Fault::SkippedRule.is_planted() => {}
            (_, Choice::Owner(_)) if Fault::SkippedOwner.is_planted() => {}
            (_, Choice::Extract(..)) if Fault::SkippedExtraction.is_planted() => {}
            (Derivability::Forbidden | Derivability::Impossible, _) if !self.is_certifying => {}
            (Derivability::Impossible, Choice::Compose | Choice::Extract(..)) => cases.underivable.push(choice),
            _ => {
                cases.moves.push(Move::new(cases.constraint, choice, None));
                cases.doomed_count += usize::from(estimate >= Derivability::Forbidden);
            }
        }
    }

    pub(super) fn list_sources(&mut self, Deduction { value, is_late, owner, .. }: Deduction, cases: &mut Cases) {
        let (signature, flow, value) = (&self.protocol.signature, self.flow, self.graph.unifier.resolve(value));
        let Head::Symbol(symbol) = self.graph.unifier.get_head(value) else {
            let site = self.graph.get_role(value.frame).and_then(|role| flow.find_carrier(role, value.term));
            if let Some(site) = site.filter(|&site| !flow.carriers[site].uses.is_empty())
                && (self.is_certifying || !self.is_only_operand(site))
            {
                cases.moves.push(Move::new(cases.constraint, Choice::Site(site), Some(value.frame)));
                cases.doomed_count += usize::from(self.is_only_operand(site));
            }
            return;
        };
        let estimate = self.estimate_application(value, is_late);
        match &signature.symbols[symbol].access {
            Access::Public => self.add_case(cases, Choice::Compose, estimate),
            Access::Private => {}
            Access::LongTerm { owners } => {
                let (unifier, arguments) =
                    (&self.graph.unifier, self.graph.unifier.get_terms(value.frame).get_arguments(value.term));
                for (index, &owner) in owners.iter().enumerate().filter(|_| self.is_certifying || !is_late) {
                    if unifier
                        .get_sort(unifier.evaluate(value.frame, arguments[owner]))
                        .intersects(Sort::COMPROMISED_HOST)
                    {
                        self.add_case(cases, Choice::Owner(index), estimate);
                    }
                }
                if is_late {
                    self.add_case(cases, Choice::Leak, estimate);
                }
            }
        }
        let key = self.graph.unifier.get_index_key(value);
        self.graph.consume_fuel(10);
        for rule in flow.rules.find(key) {
            let estimate = self.estimate_rule(&signature.rules[rule], value, is_late);
            self.add_case(cases, Choice::Rule(rule), estimate);
        }
        for site in flow.sites.find(key) {
            let (carrier, is_doomed, count) = (&flow.carriers[site], self.is_only_operand(site), cases.moves.len());
            if self.is_certifying || !is_doomed {
                self.add_run_cases(cases, Choice::Site(site), (owner, value), (carrier.step, carrier.term), |_| true);
                cases.doomed_count += if is_doomed { cases.moves.len() - count } else { 0 };
            }
        }
    }

    /// Whether each use of `site` is as an operand, so that no copy of it reaches the attacker unchanged.
    fn is_only_operand(&self, site: CarrierId) -> bool {
        self.flow.carriers[site].uses.iter().all(|&usage| self.flow.is_whole_operand(site, usage))
    }

    fn list_continuations(&mut self, chain: &Chain, cases: &mut Cases) {
        let flow = self.flow;
        for &usage in chain.carriers.iter().flat_map(|&carrier| &flow.carriers[carrier].uses) {
            self.graph.consume_fuel(3);
            match usage {
                _ if !self.graph.can_execute(chain.frame, flow.get_step(usage)) => {}
                Use::Output(step) => self.add_case(cases, Choice::Output(step), Derivability::Unknown),
                Use::Store(_) => {}
                Use::Operand(operand, _) => self.list_tuple_cases(chain, operand, cases),
                Use::Match(opener) => self.add_case(cases, Choice::Match(opener), Derivability::Unknown),
                Use::Argument(site, index) => self.list_openings(chain, site, index, cases),
            }
        }
    }

    /// Lists the ways in which the term of `chain` leaves the argument at `index` of the run's `site`.
    fn list_openings(&mut self, chain: &Chain, site: CarrierId, index: u32, cases: &mut Cases) {
        let (protocol, flow) = (self.protocol, self.flow);
        let (carrier, mut is_readable) = (&flow.carriers[site], false);
        let container = self.graph.unifier.evaluate(chain.frame, carrier.term);
        let key = self.graph.unifier.get_index_key(container);
        self.graph.consume_fuel(10);
        for id in flow.extractions.find(key) {
            let rule = &protocol.signature.extractions[id];
            if let Some(keys) = self
                .estimate_extraction(rule, container, chain.is_late)
                .filter(|_| rule.argument_index == index as usize)
            {
                is_readable |= keys == Derivability::Trivial;
                self.add_case(
                    cases,
                    Choice::Extract(site, id),
                    if carrier.uses.is_empty() { keys.max(Derivability::Forbidden) } else { keys },
                );
            }
        }
        for id in flow.argument_openers.find(key) {
            let opener = &flow.openers[id];
            // The attacker needs no run to open what it could open itself.
            let is_doomed = opener.is_top_level && (is_readable || carrier.uses.is_empty());
            if opener.argument_index == Some(index) && (self.is_certifying || !is_doomed) {
                let (count, is_in_order) = (cases.moves.len(), |run| run != chain.frame || carrier.step <= opener.step);
                self.add_run_cases(
                    cases,
                    Choice::Open(site, id),
                    (chain.frame, container),
                    (opener.step, opener.pattern),
                    is_in_order,
                );
                cases.doomed_count += if is_doomed { cases.moves.len() - count } else { 0 };
            }
        }
    }

    /// Adds `choice` for each run that can execute `step` with `value` for `term`, and for a new run last, which would be
    /// added on account of `owner`.
    pub(super) fn add_run_cases(
        &mut self,
        cases: &mut Cases,
        choice: Choice,
        (owner, value): (Frame, Value),
        (step, term): (StepId, TermId),
        is_allowed: impl Fn(Frame) -> bool,
    ) {
        if (if let Choice::Site(_) = choice { Fault::SkippedSite } else { Fault::SkippedOpener }).is_planted() {
            return;
        }
        let checks_commutations = !self.is_certifying;
        let may_unify =
            |system: &mut Self, scope| system.graph.unifier.may_unify(value, term, scope, checks_commutations);
        if self.get_rewrite_depth(step, Some(owner)) > self.max_rewrite_depth {
            let is_excluded = may_unify(self, Scope::New(&self.protocol.get_role(step).terms));
            cases.has_hit_rewrite_depth |= is_excluded;
            cases.is_truncated |= is_excluded;
            return;
        }
        let constraint = cases.constraint;
        let is_truncated =
            self.list_runs(step, &is_allowed, may_unify, |run| cases.moves.push(Move::new(constraint, choice, run)));
        cases.add_truncation(self.get_truncation(step, is_truncated));
    }

    /// As `Cases::get_truncation`, given what `list_runs` returned for `step`.
    pub fn get_truncation(&self, step: StepId, is_truncated: bool) -> [bool; 2] {
        [is_truncated, is_truncated && self.protocol.get_role(step).kind == RoleKind::Continuation]
    }

    /// Calls `add` with each distinct run that can execute `step` and passes both tests, and with `None` if a new run
    /// passes `is_suitable`. Returns true if the bound on runs excludes that new run.
    pub fn list_runs(
        &mut self,
        step: StepId,
        is_allowed: &impl Fn(Frame) -> bool,
        is_suitable: impl Fn(&mut Self, Scope<'p>) -> bool,
        mut add: impl FnMut(Option<Frame>),
    ) -> bool {
        let (id, role) = (self.protocol.steps[step].role, self.protocol.get_role(step));
        if role.kind == RoleKind::Reveal && !self.allows_reveals {
            return false;
        }
        let is_bounded = self.graph.has_distinct_runs && role.kind.is_honest();
        self.graph.consume_fuel(2 + self.graph.get_frame_count() as usize / 2);
        for frame in (0..self.graph.get_frame_count()).filter(|_| is_bounded) {
            if self.graph.get_role(frame) == Some(id)
                && is_allowed(frame)
                && self.graph.can_execute(frame, step)
                && is_suitable(self, Scope::Existing(frame))
            {
                add(Some(frame));
            }
        }
        let is_pass =
            |&(_, role): &(Frame, cryptyc_ir::RoleId)| self.protocol.roles[role].kind == RoleKind::Continuation;
        let is_at_bound = is_bounded
            && match role.kind {
                RoleKind::Continuation => self.graph.iter_runs().filter(is_pass).count() >= crate::limits::MAX_PASSES,
                _ => self.graph.get_participant_count() >= self.max_runs,
            };
        let is_suitable = is_suitable(self, Scope::New(&role.terms));
        if is_suitable && !is_at_bound {
            add(None);
        }
        is_suitable && is_at_bound
    }
}
