//! The constraints of a graph on records, transactions and time.

use std::cmp::Reverse;

use cryptyc_ir::{Action, Head, Linear, LoadMode, Role, StepId, Storage};
use cryptyc_kernel::certificate::{Choice, Frame, StateRule, StepInstance, Value};
use smallvec::SmallVec;

use super::{Bindings, Graph, Scope, Vertex, find_binding};
use crate::fault::Fault;

const ORDERS: [Choice; 3] = [Choice::Same, Choice::Before, Choice::After];

/// The cases of a rule in the kernel's order, each with whether it may have a solution.
pub type StateCases = SmallVec<(Choice, bool), 4>;

/// An executed `Store`, `Load`, `Absent` or `Now`.
#[derive(Clone, Copy)]
struct Access {
    /// Its index among the events.
    index: usize,
    event: StepInstance,
    /// The head of its record. `None` for the time.
    head: Option<Head>,
}

/// A key that is quicker to hash and to compare than the pair.
fn pack_pair(pair: [StepInstance; 2]) -> (u64, u64) {
    pair.map(|event| u64::from(event.frame) << 32 | u64::from(event.step.raw())).into()
}

impl<'p> Graph<'p> {
    /// The record or the pattern of a `Store`, a `Load` or an `Absent`.
    pub fn get_record(&self, StepInstance { frame, step }: StepInstance) -> Value {
        Value { frame, term: self.get_action(step).get_record().expect("the step has a record") }
    }

    fn get_field(&self, event: StepInstance, index: usize) -> Value {
        let record = self.get_record(event);
        self.unifier.evaluate(record.frame, self.unifier.get_terms(record.frame).get_arguments(record.term)[index])
    }

    fn get_load_mode(&self, step: StepId) -> Option<LoadMode> {
        if let Action::Load { mode, .. } = *self.get_action(step) { Some(mode) } else { None }
    }

    fn is_store(&self, step: StepId) -> bool {
        matches!(self.get_action(step), Action::Store { .. })
    }

    fn is_consumer(&self, step: StepId) -> bool {
        self.get_load_mode(step).is_some_and(|mode| mode != LoadMode::Read)
    }

    /// The steps that store a record with the symbol of `record`.
    pub fn list_stores(&self, record: Value) -> SmallVec<StepId, 4> {
        self.flow.iter_record_steps(self.unifier.get_head(record)).filter(|&step| self.is_store(step)).collect()
    }

    /// The executed `Store`s of records with `head`.
    pub fn list_executed_stores(&self, head: Head) -> SmallVec<StepInstance, 4> {
        let events = self.iter_own_events().map(|entry| entry.1);
        events
            .filter(|&event| self.is_store(event.step) && self.unifier.get_head(self.get_record(event)) == head)
            .collect()
    }

    /// The executed `Load`s whose `Store` is not known yet.
    pub fn list_open_loads(&mut self) -> SmallVec<StepInstance, 4> {
        self.consume_fuel(self.events.len() / 2);
        let events = self.iter_own_events().map(|entry| entry.1);
        let mut loads: SmallVec<_, 4> =
            events.filter(|&it| self.get_load_mode(it.step).is_some() && !self.is_settled([it, it])).collect();
        loads.retain(|&load| !self.settle_load(load));
        loads
    }

    /// Returns whether the graph has the `Store` of `load`. The name of the record alone may be known from elsewhere.
    fn settle_load(&mut self, load: StepInstance) -> bool {
        let is_solved = self.find_interval_start(load).is_some_and(|store| {
            self.has_executed(store.frame, store.step)
                && self.unifier.is_equal(self.get_record(store), self.get_record(load))
                && self.reaches(Vertex::from_step(store), Vertex::from_step(load))
        });
        if is_solved {
            self.settle_pair([load, load]);
        }
        is_solved
    }

    /// Whether a role that stores a record for `load` also loads one, so that the rule `Writer` may never end.
    pub fn is_recursive(&self, load: StepInstance) -> bool {
        let (record, steps) = (self.get_record(load), &self.protocol.steps);
        let loads_record = |store: StepId| {
            self.protocol.get_role(store).kind == cryptyc_ir::RoleKind::Continuation
                || self.flow.iter_record_steps(self.unifier.get_head(record)).any(|step| {
                    step < store && steps[step].role == steps[store].role && self.get_load_mode(step).is_some()
                })
        };
        self.list_stores(record).into_iter().any(loads_record)
    }

    /// The rules about two steps whose order the graph has yet to decide. With `orders_stores`, also those that only a
    /// proof can need. If one has at most one viable case, it is the only entry.
    pub fn list_order_rules(&mut self, orders_stores: bool) -> Vec<(StateRule, StateCases)> {
        let get_access = |(index, event): (usize, StepInstance)| match self.get_action(event.step) {
            Action::Now { .. } => Some(Access { index, event, head: None }),
            action => action.get_record().map(|_| Access {
                index,
                event,
                head: Some(self.unifier.get_head(self.get_record(event))),
            }),
        };
        let accesses: Vec<_> = self.iter_own_events().filter_map(get_access).collect();
        let mut rules = vec![];
        let mut interleavings = self.list_interleaved_transactions().into_iter();
        let pairs = self.list_access_pairs(accesses);
        self.consume_fuel(self.events.len() + pairs.len());
        let mut pairs = pairs.into_iter();
        while let Some(rule) =
            interleavings.next().or_else(|| pairs.find_map(|it| self.find_open_rule(it.0, it.1, orders_stores)))
        {
            let cases = self.list_state_cases(rule);
            if cases.iter().filter(|case| case.1).count() <= 1 {
                return vec![(rule, cases)];
            }
            rules.push((rule, cases));
        }
        rules
    }

    /// The pairs of `accesses` to which a rule may apply, with those of the newest accesses first.
    fn list_access_pairs(&self, mut accesses: Vec<Access>) -> Vec<(Access, Access)> {
        let mut pairs = vec![];
        accesses.sort_by_cached_key(|it| {
            (it.head.and_then(|head| self.flow.iter_record_steps(head).next()), Reverse(it.index))
        });
        for group in accesses.chunk_by(|left, right| left.head == right.head) {
            let is_cell =
                group[0].head.and_then(|head| self.protocol.signature.get_storage(head)) == Some(Storage::Cell);
            let is_load = |access: &Access| self.get_load_mode(access.event.step).is_some();
            let stores: Vec<_> = group.iter().filter(|it| it.head.is_none() || self.is_store(it.event.step)).collect();
            for &first in group.iter().filter(|it| is_cell || !(is_load(it) || self.is_store(it.event.step))) {
                let is_open =
                    |second: &&Access| first.index != second.index && !self.is_settled([first.event, second.event]);
                pairs.extend(stores.iter().copied().filter(is_open).map(|&second| (first, second)));
            }
            let mut loads: Vec<_> =
                group.iter().copied().filter(is_load).map(|it| (self.get_field(it.event, 0), it)).collect();
            loads.sort_by_key(|load| load.0);
            for same in loads.chunk_by(|left, right| left.0 == right.0) {
                for &(_, first) in same.iter().filter(|it| self.is_consumer(it.1.event.step)) {
                    pairs.extend(same.iter().filter(|it| it.1.index != first.index).map(|it| (first, it.1)));
                }
            }
        }
        pairs
    }

    /// With distinct runs, applies each rule about order that has one case. Returns `None` if one has none.
    pub fn propagate_order(&mut self) -> Option<()> {
        while let [(rule, cases)] = &self.list_order_rules(false)[..] {
            let mut viable = cases.iter().filter(|case| case.1).map(|case| case.0);
            match (viable.next()?, viable.next()) {
                (choice, None) if self.find_link(*rule, choice).is_none() => {
                    self.apply_state_case(*rule, choice, None)?
                }
                _ => break,
            }
            self.cycle.is_none().then_some(())?;
        }
        Some(())
    }

    /// The rule `Interleave` for each edge that leads into the middle of the same transaction of what may be another run.
    fn list_interleaved_transactions(&mut self) -> Vec<StateRule> {
        let mut rules = vec![];
        for index in 0..if self.has_distinct_runs { 0 } else { self.order.len() } {
            let (from, to) = self.order.get_edge(index);
            if let Some((first, second)) = from.as_step().zip(to.as_step())
                && let Some(transaction) = self.protocol.steps.get(first.step).and_then(|step| step.transaction)
                && (first.step < second.step && second.step <= transaction.last)
                && self.find_run(first.frame) != self.find_run(second.frame)
                && !self.reaches(
                    Vertex { position: transaction.last.raw(), ..from },
                    Vertex { position: transaction.first.raw(), ..to },
                )
            {
                rules.push(StateRule::Interleave(first, second));
            }
        }
        rules
    }

    /// The rule for two accesses to records of one symbol, or to the time, unless the graph satisfies it.
    fn find_open_rule(&mut self, first: Access, second: Access, orders_stores: bool) -> Option<StateRule> {
        let (key, ours, theirs) = ([first.event, second.event], first.event, second.event);
        (!self.is_settled(key)).then_some(())?;
        let Some(head) = first.head else {
            return (first.index < second.index && !self.is_settled([theirs, ours]))
                .then_some(StateRule::Interleave(ours, theirs));
        };
        let is_cell = self.protocol.signature.get_storage(head) == Some(Storage::Cell);
        let [from, to] = key.map(Vertex::from_step);
        let (rule, is_satisfied) = match self.get_action(ours.step) {
            _ if !self.is_store(theirs.step) => {
                let is_load = self.is_consumer(ours.step) && self.get_load_mode(theirs.step).is_some();
                (is_load && self.get_field(ours, 0) == self.get_field(theirs, 0)).then_some(())?;
                (StateRule::Consumed(ours, theirs), self.reaches(to, from))
            }
            Action::Absent { .. } => {
                self.match_absent(ours, theirs)?;
                (StateRule::Absent(ours, theirs), self.reaches(from, to) || self.is_consumed_before(theirs, from))
            }
            _ => {
                (is_cell && self.unifier.is_equal(self.get_field(ours, 1), self.get_field(theirs, 1))).then_some(())?;
                let start = self.find_interval_start(ours).filter(|&start| orders_stores || start != ours)?;
                let is_released = self.get_load_mode(ours.step) != Some(LoadMode::Lock)
                    || self.list_releases(ours).into_iter().any(|step| self.has_executed(ours.frame, step));
                let is_satisfied = self.get_field(ours, 0) == self.get_field(theirs, 0)
                    || self.reaches(to, Vertex::from_step(start))
                    || (is_released && self.reaches(from, to));
                (StateRule::Overwrite(ours, theirs), is_satisfied)
            }
        };
        if is_satisfied {
            self.settle_pair(key);
        }
        (!is_satisfied).then_some(rule)
    }

    fn is_settled(&self, pair: [StepInstance; 2]) -> bool {
        self.settled_pairs.contains(&pack_pair(pair))
    }

    fn settle_pair(&mut self, pair: [StepInstance; 2]) {
        let pair = pack_pair(pair);
        if self.settled_pairs.insert(pair) {
            self.settled_trail.push(pair);
        }
    }

    fn is_consumed_before(&mut self, store: StepInstance, vertex: Vertex) -> bool {
        let consumes = |&event: &StepInstance| {
            self.is_consumer(event.step) && self.get_field(event, 0) == self.get_field(store, 0)
        };
        let consumer = self.iter_own_events().map(|entry| entry.1).find(consumes);
        consumer.is_some_and(|consumer| self.reaches(Vertex::from_step(consumer), vertex))
    }

    fn list_releases(&self, lock: StepInstance) -> SmallVec<StepId, 4> {
        let mut stores = self.list_stores(self.get_record(lock));
        stores.retain(|&step| self.protocol.dominates(lock.step, step));
        stores
    }

    /// As in the kernel. `None` for a `Load` whose `Store` is not known.
    fn find_interval_start(&self, access: StepInstance) -> Option<StepInstance> {
        if self.is_store(access.step) {
            return Some(StepInstance {
                step: self.flow.find_lock(self.protocol, access.step).unwrap_or(access.step),
                ..access
            });
        }
        let id = Some(self.get_field(access, 0)).filter(|&id| !self.unifier.is_variable(id))?;
        let stores =
            self.list_stores(self.get_record(access)).into_iter().map(|step| StepInstance { frame: id.frame, step });
        let mut stores = stores.filter(|store| self.get_role(id.frame) == Some(self.protocol.steps[store.step].role));
        stores.find(|&store| self.get_field(store, 0) == id)
    }

    /// The conditions of `absent` on the record of `store`, if that is an instance of its pattern.
    fn match_absent(&mut self, absent: StepInstance, store: StepInstance) -> Option<Vec<Linear<Value>>> {
        let (protocol, StepInstance { frame, step }) = (self.protocol, absent);
        let Action::Absent { pattern, ref conditions, .. } = *self.get_action(step) else { return None };
        let (terms, mut bindings) = (self.unifier.get_terms(frame), Bindings::new());
        let get_fixed = |term| protocol.is_bound_at(term, step).then_some(Value { frame, term });
        let is_match = self.unifier.match_pattern((terms, pattern), self.get_record(store), &get_fixed, &mut bindings)
            && (self.unifier.iter_sort_conflicts(terms, &bindings).next().is_none()
                || Fault::UnsortedAbsent.is_planted());
        let evaluate = |term| find_binding(&bindings, term).unwrap_or(Value { frame, term });
        is_match.then(|| conditions.iter().map(|sum| sum.map_variables(evaluate)).collect())
    }

    /// `step` in the run that generates `name`, if that is a fresh name. The run may have another role.
    pub fn find_generator_step(&self, name: Value, step: StepId) -> Option<StepInstance> {
        let name = self.unifier.resolve(name);
        matches!(self.unifier.get_head(name), Head::Name(..)).then_some(StepInstance { frame: name.frame, step })
    }

    /// Whether the run of `event` has executed it before `later`.
    pub fn is_executed_before(&mut self, event: StepInstance, later: StepInstance) -> bool {
        self.get_role(event.frame) == Some(self.protocol.steps[event.step].role)
            && self.has_executed(event.frame, event.step)
            && self.precedes(Vertex::from_step(event), Vertex::from_step(later))
    }

    /// Whether the edge from `earlier` to `later` closes no cycle.
    pub fn can_order(&mut self, earlier: StepInstance, later: StepInstance) -> bool {
        self.can_precede(Vertex::from_step(earlier), Vertex::from_step(later))
    }

    fn can_merge(&self, first: StepInstance, second: StepInstance) -> bool {
        self.find_run(first.frame) == self.find_run(second.frame)
            || (!self.has_distinct_runs && self.get_role(first.frame) == self.get_role(second.frame))
    }

    pub fn list_state_cases(&mut self, rule: StateRule) -> StateCases {
        self.consume_fuel(10);
        let mut cases = StateCases::new();
        match rule {
            StateRule::Writer(load) => {
                cases.extend(
                    self.list_stores(self.get_record(load)).into_iter().map(|step| (Choice::Event(step), true)),
                );
                cases.truncate(if Fault::SkippedWriter.is_planted() { 1 } else { usize::MAX });
            }
            StateRule::Overwrite(access, store) => {
                let start = self.find_interval_start(access).expect("the rule is listed only with a start");
                let source = if self.is_store(access.step) { access } else { start };
                cases.push((Choice::Same, source.step == store.step && self.can_merge(source, store)));
                cases.push((Choice::Before, self.can_order(store, start)));
                let can_follow = self.can_order(access, store);
                if self.get_load_mode(access.step) == Some(LoadMode::Lock) {
                    let releases = self.list_releases(access).into_iter();
                    cases.extend(
                        releases.map(|step| (Choice::Event(step), can_follow && self.can_execute(access.frame, step))),
                    );
                } else if !Fault::SkippedOverwrite.is_planted() {
                    cases.push((Choice::After, can_follow));
                }
            }
            StateRule::Consumed(consumer, load) => {
                cases.push((Choice::Same, consumer.step == load.step && self.can_merge(consumer, load)));
                cases.push((Choice::Before, !self.is_consumer(load.step) && self.can_order(load, consumer)));
                cases.truncate(if Fault::SkippedEarlierLoad.is_planted() { 1 } else { 2 });
            }
            StateRule::Absent(absent, store) => {
                cases.push((Choice::After, self.can_order(absent, store)));
                let condition_count = self.match_absent(absent, store).map_or(0, |conditions| conditions.len());
                cases.extend((0..condition_count).map(|index| (Choice::Negation(index), true)));
                let steps = self.flow.iter_record_steps(self.unifier.get_head(self.get_record(store)));
                let consumers = steps.filter(|&step| self.is_consumer(step) && !Fault::SkippedRemoval.is_planted());
                cases.extend(consumers.map(|step| (Choice::Event(step), true)));
            }
            StateRule::Interleave(first, second) => {
                let are_separate = self.find_run(first.frame) != self.find_run(second.frame);
                cases.push((Choice::Same, self.can_merge(first, second)));
                for (choice, pair) in [(Choice::Before, [second, first]), (Choice::After, [first, second])] {
                    let [from, to] = self.get_transaction_ends(pair);
                    cases.push((choice, are_separate && !self.reaches(to, from)));
                }
            }
            StateRule::Compare(..) => cases.extend(ORDERS.map(|choice| (choice, true))),
        }
        cases
    }

    /// The end of the transaction of `earlier`, and the start of that of `later`.
    fn get_transaction_ends(&self, [earlier, later]: [StepInstance; 2]) -> [Vertex; 2] {
        let [from, to] = [earlier, later].map(|event| self.protocol.steps[event.step].transaction);
        [(earlier, from.map(|it| it.last)), (later, to.map(|it| it.first))]
            .map(|(event, step)| Vertex::from_step(StepInstance { step: step.unwrap_or(event.step), ..event }))
    }

    /// If `choice` involves a further run: the step that it executes, the record that it has there, and the event on
    /// whose account it does.
    pub fn find_link(&self, rule: StateRule, choice: Choice) -> Option<(StepId, Value, StepInstance)> {
        match (rule, choice) {
            (StateRule::Writer(load), Choice::Event(step)) => Some((step, self.get_record(load), load)),
            (StateRule::Absent(absent, store), Choice::Event(step)) => Some((step, self.get_record(store), absent)),
            _ => None,
        }
    }

    /// False only if the record of `step` in `scope` does not unify with `record`.
    pub fn may_access(&mut self, step: StepId, record: Value, scope: Scope<'p>) -> bool {
        self.get_action(step).get_record().is_some_and(|term| self.unifier.may_unify(record, term, scope, false))
    }

    /// Makes the run of `access` execute it with `record`, before `later`.
    pub fn assume_access(&mut self, access: StepInstance, record: Value, later: StepInstance) -> Option<Vertex> {
        self.unify(record, self.get_record(access))?;
        let vertex = self.execute(access.frame, access.step)?;
        self.add_edge(vertex, Vertex::from_step(later));
        Some(vertex)
    }

    /// Applies one case of `rule`. `run` is the further run of `find_link`. Returns `None` on a clash.
    pub fn apply_state_case(&mut self, rule: StateRule, choice: Choice, run: Option<Frame>) -> Option<()> {
        self.unifier.increment_version();
        let linked = match self.find_link(rule, choice) {
            Some((step, record, later)) => {
                Some(self.assume_access(StepInstance { frame: run?, step }, record, later)?)
            }
            None => None,
        };
        let (earlier, later) = match (rule, choice) {
            (StateRule::Writer(_), _) => return Some(()),
            (StateRule::Overwrite(access, store), Choice::Same) => {
                return self.unify(self.get_record(access), self.get_record(store));
            }
            (StateRule::Overwrite(access, store), Choice::Before) => (store, self.find_interval_start(access)?),
            (StateRule::Overwrite(lock, store), Choice::Event(release)) => {
                self.execute(lock.frame, release).map(|_| (lock, store))?
            }
            (StateRule::Consumed(consumer, load), Choice::Same) => {
                return (consumer.step == load.step).then(|| self.merge_runs(consumer, load))?;
            }
            (StateRule::Consumed(consumer, load), _) => (load, consumer),
            (StateRule::Absent(absent, store), Choice::Event(_)) => {
                self.settle_pair([absent, store]);
                (store, linked?.as_step()?)
            }
            (StateRule::Absent(absent, store), Choice::Negation(index)) => {
                let condition = self.match_absent(absent, store)?[index].complement();
                self.add_inequality(condition);
                self.settle_pair([absent, store]);
                return Some(());
            }
            (StateRule::Overwrite(first, second) | StateRule::Absent(first, second), _) => (first, second),
            (StateRule::Interleave(first, second), _) => return self.assume_interleaving(first, second, choice),
            (StateRule::Compare(first, second), Choice::Same) => return self.unify(first, second),
            (StateRule::Compare(first, second), _) => {
                let difference = Linear::from_variable(first) - Linear::from_variable(second);
                self.add_inequality(if choice == Choice::Before { -difference } else { difference }.complement());
                return Some(());
            }
        };
        self.add_edge(Vertex::from_step(earlier), Vertex::from_step(later));
        Some(())
    }

    fn merge_runs(&mut self, first: StepInstance, second: StepInstance) -> Option<()> {
        let [first, second] = [first, second].map(|event| Value { frame: event.frame, term: Role::IDENTITY });
        self.unify(first, second)
    }

    fn assume_interleaving(&mut self, first: StepInstance, second: StepInstance, choice: Choice) -> Option<()> {
        let is_reversed = if choice == Choice::Same { second.step < first.step } else { choice == Choice::Before };
        let pair = if is_reversed { [second, first] } else { [first, second] };
        if choice == Choice::Same {
            self.merge_runs(first, second)?;
        } else {
            (self.find_run(first.frame) != self.find_run(second.frame)).then_some(())?;
            let [from, to] = self.get_transaction_ends(pair);
            self.add_edge(from, to);
        }
        let times = pair.map(|StepInstance { frame, step }| match *self.get_action(step) {
            Action::Now { variable: term } => Some(Linear::from_variable(Value { frame, term })),
            _ => None,
        });
        if let [Some(earlier), Some(later)] = times {
            self.add_inequality(later - earlier);
            self.settle_pair([first, second]);
        }
        Some(())
    }
}
