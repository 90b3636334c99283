//! The rule `Lemma`, and the order of the induction.
//!
//! A violation is *complete* when its step has been executed and its `Known` or `Leaks`, if it has one, holds.
//! Violations are ordered by that time. Among those that are complete at the same time, one with neither premise comes
//! first, then one with `Leaks`, then one with `Known`. Of two with `Leaks` the later step comes first. Of two with
//! `Known` the earlier step does, and at the same step the earlier knowledge. Of the values that one generator adds
//! to the attacker's knowledge by exclusive-or, the smaller number is known first.
//!
//! Each vertex of a constraint system is the root's step or `Vertex::Violation`, or precedes one of them. So no
//! violation within a system is complete later than the root's. The exceptions need an explicit order: the rest of
//! the root's transaction, and the root's step in another frame if `may_coincide`, since that may be the root itself. The
//! event of a `HasEvent` is one too, so a root with that premise gets no hypothesis.

use cryptyc_ir::{Clause, ClauseKind, Head, Premise, Sort};
use smallvec::SmallVec;

use crate::certificate::{Choice, Frame, StepInstance, Value};
use crate::order::Order;
use crate::rules::{Cases, assume, require};
use crate::system::{System, Vertex};
use crate::unify::{Halt, MAX_MATCH_STEPS};

/// Whether an application of a lemma concludes that `premise` is false, and does not show that it is true.
fn is_conclusion(premise: &Premise) -> bool {
    matches!(premise, Premise::Unknown(_) | Premise::Linear(_) | Premise::NotSubterm(..) | Premise::NotExecuted { .. })
}

/// The cases of an application of `clause`.
pub(crate) fn list_lemma_cases(clause: &Clause) -> Cases {
    let conclusions = clause.premises.iter().enumerate().filter(|(_, premise)| is_conclusion(premise));
    let cases: Cases = conclusions.map(|(index, _)| Choice::Negation(index)).collect();
    if cases.len() > 1 { cases } else { Cases::from([Choice::Only]) }
}

impl<'a> System<'a> {
    /// Assumes that the run of `run` does not violate `clause`. With `is_hypothesis`, `clause` is only known to have no
    /// violation that comes before the root's.
    ///
    /// The system must imply every premise but the conclusions. Then it clashes, or else the conclusion of `case` is false.
    pub(crate) fn assume_lemma(
        &mut self,
        clause: &'a Clause,
        (run, store): (Frame, Option<StepInstance>),
        is_hypothesis: bool,
        case: Choice,
    ) -> Result<(), Halt> {
        let event = StepInstance { frame: run, step: clause.step };
        require(self.has_executed(event) && !(is_hypothesis && self.get_root().0.requires_event()))?;
        let mut frame = run;
        if let Some(pattern) = &clause.pattern {
            frame = self.add_frame(&pattern.terms);
            for &(variable, term) in &pattern.bindings {
                let (pattern, value) = (Value { frame, term }, Value { frame: run, term: variable });
                require(
                    self.unifier.match_pattern(pattern, value, &|value| value.frame == frame, &mut { MAX_MATCH_STEPS }),
                )?;
            }
        }
        let mut times = SmallVec::<_, 4>::from([(Vertex::Step(event), false)]);
        for premise in &clause.premises {
            match *premise {
                Premise::HasSort(term, sort) => {
                    require(self.unifier.get_sort(Value { frame, term }).is_subset_of(sort))?
                }
                Premise::Known(term) => {
                    let (value, deductions) = (self.unifier.resolve(Value { frame, term }), self.deductions.clone());
                    times = deductions
                        .iter()
                        .filter(|(whole, _)| self.has_component(*whole, value))
                        .map(|&(_, before)| (before, false))
                        .collect();
                    if !self.unifier.get_sort(value).intersects(Sort::TUPLE) {
                        let sums = self.xor.sums.iter().filter(|sum| self.unifier.is_equal(sum.value, value));
                        let sums = sums.map(|sum| (sum.before, sum.is_below_deduction()));
                        times.extend(sums.filter(|it| !is_hypothesis || it.0 != Vertex::Violation || it.1));
                    }
                }
                Premise::Unknown(_) | Premise::Linear(_) | Premise::NotSubterm(..) | Premise::NotExecuted { .. } => {}
                Premise::HasRecord(term) => {
                    let store = store.filter(|_| clause.pattern.is_some()).ok_or(Halt::Invalid)?;
                    let (pattern, record) = (Value { frame, term }, self.get_stored_record(store)?);
                    require(
                        self.unifier
                            .match_pattern(pattern, record, &|value| value.frame == frame, &mut { MAX_MATCH_STEPS }),
                    )?;
                    require(Order::new(self).precedes(Vertex::Step(store), Vertex::Step(event)))?;
                }
                Premise::Leaks(variable) => {
                    let chains = self.chains.iter().filter(|chain| {
                        self.find_run(chain.frame) == self.find_run(run)
                            && chain.carriers.iter().all(|&carrier| self.flow.carriers[carrier].term == variable)
                    });
                    times = chains.map(|chain| (chain.target, false)).collect();
                }
                Premise::NoEvent { .. } => require(self.implies_absence(premise, frame, event))?,
                Premise::HasEvent(_) => return Err(Halt::Invalid),
            }
        }
        require(
            clause
                .pattern
                .iter()
                .all(|pattern| self.unifier.find_sort_conflicts(frame, pattern.terms.iter()).is_empty()),
        )?;
        require(self.covers_violation(clause, event, &times, is_hypothesis))?;
        let conclusion = match case {
            Choice::Negation(index) => clause.premises.get(index),
            _ => clause.premises.iter().find(|premise| is_conclusion(premise)),
        };
        let evaluate = |term| Value { frame, term };
        match *conclusion.ok_or(Halt::Clash)? {
            Premise::Unknown(term) => self.deductions.push((evaluate(term), Vertex::Step(event))),
            Premise::Linear(ref sum) => self.inequalities.push(sum.map_variables(evaluate).complement()),
            Premise::NotSubterm(part, whole) => self.subterms.push((evaluate(part), evaluate(whole))),
            Premise::NotExecuted { name, step } => {
                let run = self.find_generator(evaluate(name)).ok_or(Halt::Invalid)?;
                assume(self.get_role(run) == Some(self.protocol.steps[step].role))?;
                let earlier = self.execute(run, step)?;
                self.order_step(earlier, Vertex::Step(event));
            }
            _ => return Err(Halt::Invalid),
        }
        Ok(())
    }

    /// The run that generates `name`, if that is a fresh name.
    fn find_generator(&self, name: Value) -> Option<Frame> {
        let name = self.unifier.resolve(name);
        self.get_role(name.frame).and(matches!(self.unifier.get_head(name), Head::Name(..)).then_some(name.frame))
    }

    /// Whether the system has a step that a `NotExecuted` of the root excludes.
    pub(crate) fn has_excluded_step(&mut self) -> bool {
        let ((root, frame), order) = (self.get_root(), Order::new(self));
        root.premises.iter().any(|premise| {
            let &Premise::NotExecuted { name, step } = premise else { return false };
            self.find_generator(Value { frame, term: name }).map(|frame| StepInstance { frame, step }).is_some_and(
                |event| {
                    self.has_executed(event) && order.precedes(Vertex::Step(event), Vertex::Step(self.get_root_step()))
                },
            )
        })
    }

    /// Whether the lemma rules out a violation of `clause` at `event`, whose knowledge is bounded by one of `times`.
    /// Each of those comes with whether the knowledge is a remainder of a deduction with that time.
    fn covers_violation(
        &mut self,
        clause: &Clause,
        event: StepInstance,
        times: &[(Vertex, bool)],
        is_hypothesis: bool,
    ) -> bool {
        let (root, step) = (self.get_root().0, Vertex::Step(event));
        let must_precede_leak = root.includes_leak && !clause.includes_leak;
        if !must_precede_leak && !is_hypothesis {
            return !times.is_empty();
        }
        let (order, root_step) = (Order::new(self), Vertex::Step(self.get_root_step()));
        let is_before_completion = |vertex| {
            let ends = [root_step, Vertex::Violation];
            let needs_order = matches!(vertex, Vertex::Step(it) if self.protocol.precedes_in_transaction(root.step, it.step)
                || (it.step == root.step && self.protocol.may_coincide(root.step)));
            (!needs_order && ends.iter().all(|&end| !order.is_same(vertex, end)))
                || ends.iter().any(|&end| order.precedes(vertex, end))
        };
        times.iter().any(|&(time, is_remainder)| {
            let kinds = [clause, root].map(Clause::get_kind);
            // A deduction holds strictly before its vertex, but a root's `Known` is complete just as the deduction holds.
            let is_known_earlier = kinds[0] == ClauseKind::Known
                && (kinds[1] != ClauseKind::Known || time != Vertex::Violation || is_remainder);
            let comes_first = (is_before_completion(step) && (is_known_earlier || is_before_completion(time)))
                || match kinds {
                    [ClauseKind::Known, ClauseKind::Known] => {
                        order.precedes(step, root_step)
                            || (order.is_same(step, root_step) && order.precedes(time, Vertex::Violation))
                    }
                    [ClauseKind::Leaks, ClauseKind::Leaks] => order.precedes(root_step, step),
                    [kind, root_kind] => kind < root_kind,
                } && !self.protocol.precedes_in_transaction(root.step, event.step);
            (comes_first || !is_hypothesis)
                && (!must_precede_leak || [time, step].iter().all(|&vertex| order.precedes(vertex, Vertex::Leak)))
        })
    }
}
