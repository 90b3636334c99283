//! A quick estimate of whether the attacker can derive a term.

use cryptyc_ir::{Access, Extraction, Head, MAX_TERM_DEPTH, Rule, Sort, TermId, Terms};
use cryptyc_kernel::certificate::{Frame, Value};
use cryptyc_kernel::flow::Use;

use super::{Constraint, System};
use crate::fault::Fault;
use crate::graph::{Bindings, find_binding};

/// `Trivial` and `Impossible` hold in every refinement of the system. The others only guide the search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Derivability {
    /// The attacker can construct the term before any run starts.
    #[default]
    Trivial,
    /// It can construct it from variables and from what runs have already sent.
    Likely,
    Unknown,
    /// It needs a term of `secret_cells`.
    Forbidden,
    /// The kernel's rule `Underivable` applies.
    Impossible,
}

impl System<'_> {
    pub fn get_derivability(&mut self, value: Value, is_late: bool) -> Derivability {
        self.get_derivability_at(value, is_late, 0)
    }

    /// The estimate for the constraint at `index` and the run that it belongs to, if it can be split on.
    pub fn estimate_constraint(&mut self, index: usize) -> Option<(Derivability, Frame)> {
        let unifier = &self.graph.unifier;
        match self.constraints[index] {
            (_, true) => None,
            (Constraint::Deduction(deduction), _) if unifier.is_variable(unifier.resolve(deduction.value)) => {
                self.graph.has_xor().then(|| self.estimate_sum(index))?
            }
            (Constraint::Sum(_), _) => self.estimate_sum(index),
            (Constraint::Mask(mask), _) => Some((Derivability::Unknown, mask.frame)),
            (Constraint::Deduction(deduction), _) => {
                Some((self.get_derivability(deduction.value, deduction.is_late), deduction.owner))
            }
            (Constraint::Chain(ref chain), _) => Some((Derivability::Unknown, chain.frame)),
            (Constraint::Record(.., root), _) => Some((Derivability::Unknown, root.frame)),
            (Constraint::Event(requirement), _) => Some((Derivability::Unknown, requirement.frame)),
        }
    }

    /// Must be called when `secret_cells` has changed.
    pub fn clear_derivabilities(&mut self) {
        self.derivabilities.0.clear();
        self.derivabilities.1 = self.graph.unifier.get_version();
    }

    fn get_derivability_at(&mut self, value: Value, is_late: bool, depth: u32) -> Derivability {
        let (unifier, value) = (&self.graph.unifier, self.graph.unifier.resolve(value));
        let cell = unifier.get_cell_index(value);
        if unifier.get_sort(value).is_subset_of(Sort::PUBLIC) {
            return Derivability::Trivial;
        }
        let least = if !is_late && self.secret_cells.get(cell).is_some() {
            Derivability::Forbidden
        } else {
            Derivability::Trivial
        };
        if unifier.is_variable(value) {
            return least.max(Derivability::Likely);
        }
        if self.derivabilities.1 != unifier.get_version() {
            self.clear_derivabilities();
        }
        let key = 2 * cell + usize::from(is_late);
        if let Some(derivability) = self.derivabilities.0.get(key) {
            return derivability;
        }
        self.graph.consume_fuel(4);
        let mut derivability = if depth > MAX_TERM_DEPTH {
            Derivability::Unknown
        } else {
            self.estimate_construction_at(value, is_late, depth)
        };
        if derivability > Derivability::Likely && !self.graph.unifier.is_tuple(value) {
            derivability = derivability.min(self.estimate_interception(value));
        }
        self.derivabilities.0.insert(key, derivability.max(least));
        derivability.max(least)
    }

    fn estimate_construction_at(&mut self, value: Value, is_late: bool, depth: u32) -> Derivability {
        let (signature, Head::Symbol(symbol)) = (&self.protocol.signature, self.graph.unifier.get_head(value)) else {
            return Derivability::Impossible;
        };
        let mut derivability = self.estimate_application_at(value, is_late, depth);
        if derivability > Derivability::Trivial && self.flow.has_rule[symbol] {
            for rule in self.flow.rules.find(self.graph.unifier.get_index_key(value)) {
                derivability = derivability.min(self.estimate_rule_at(&signature.rules[rule], value, is_late, depth));
            }
        }
        derivability
    }

    /// For a resolved value, whether the attacker can apply its symbol to its arguments.
    pub fn estimate_application(&mut self, value: Value, is_late: bool) -> Derivability {
        self.estimate_application_at(value, is_late, 0)
    }

    fn estimate_application_at(&mut self, value: Value, is_late: bool, depth: u32) -> Derivability {
        let (unifier, Head::Symbol(symbol)) = (&self.graph.unifier, self.graph.unifier.get_head(value)) else {
            return Derivability::Impossible;
        };
        let arguments = unifier.get_terms(value.frame).get_arguments(value.term);
        let access = match &self.protocol.signature.symbols[symbol].access {
            Access::Private => Derivability::Impossible,
            Access::LongTerm { owners } if !is_late || Fault::SkippedLeak.is_planted() => {
                let estimate_owner =
                    |&index: &usize| match unifier.get_sort(unifier.evaluate(value.frame, arguments[index])) {
                        Sort::COMPROMISED_HOST => Derivability::Trivial,
                        sort if sort.intersects(Sort::COMPROMISED_HOST) => Derivability::Unknown,
                        _ => Derivability::Impossible,
                    };
                owners.iter().map(estimate_owner).min().unwrap_or(Derivability::Impossible)
            }
            Access::Public | Access::LongTerm { .. } => Derivability::Trivial,
        };
        // A key is the last argument, and the likeliest to be impossible.
        self.estimate_all(access, arguments.iter().rev().map(|&term| Some(Value { term, ..value })), is_late, depth)
    }

    /// The worst of `initial` and the estimates for `values`. `None` stands for a value that the attacker picks.
    fn estimate_all(
        &mut self,
        initial: Derivability,
        values: impl Iterator<Item = Option<Value>>,
        is_late: bool,
        depth: u32,
    ) -> Derivability {
        let mut worst = initial;
        for value in values {
            if worst == Derivability::Impossible {
                break;
            }
            worst = worst
                .max(value.map_or(Derivability::Likely, |value| self.get_derivability_at(value, is_late, depth + 1)));
        }
        worst
    }

    pub fn estimate_rule(&mut self, rule: &Rule, value: Value, is_late: bool) -> Derivability {
        self.estimate_rule_at(rule, value, is_late, 0)
    }

    fn estimate_rule_at(&mut self, rule: &Rule, value: Value, is_late: bool, depth: u32) -> Derivability {
        let orders = [false, true]
            .into_iter()
            .take(1 + usize::from(self.graph.unifier.is_commutative(rule.terms.get_head(rule.conclusion))));
        let estimates = orders.map(|is_crossed| {
            self.estimate_instance((&rule.terms, rule.conclusion), &rule.premises, value, is_crossed, is_late, depth)
        });
        estimates.flatten().min().unwrap_or(Derivability::Impossible)
    }

    /// Whether the attacker can derive the keys with which `rule` opens the resolved `container`. `None` if they clash.
    pub fn estimate_extraction(&mut self, rule: &Extraction, container: Value, is_late: bool) -> Option<Derivability> {
        self.estimate_instance((&rule.terms, rule.container), &rule.keys, container, false, is_late, 0)
    }

    /// The estimate for `premises` when `pattern` is unified with `value`, or `None` if their heads clash somewhere.
    fn estimate_instance(
        &mut self,
        (terms, pattern): (&Terms, TermId),
        premises: &[TermId],
        value: Value,
        is_crossed: bool,
        is_late: bool,
        depth: u32,
    ) -> Option<Derivability> {
        let (mut bindings, mut is_instance) = (Bindings::new(), true);
        let (patterns, arguments) =
            (terms.get_arguments(pattern), self.graph.unifier.get_terms(value.frame).get_arguments(value.term));
        (patterns.len() == arguments.len()).then_some(())?;
        for (index, &pattern) in patterns.iter().enumerate() {
            let argument = Value { term: arguments[index ^ usize::from(is_crossed)], ..value };
            self.overlay(terms, pattern, argument, &mut bindings, &mut is_instance)?;
        }
        let initial = if is_instance { Derivability::Trivial } else { Derivability::Likely };
        Some(self.estimate_all(
            initial,
            premises.iter().map(|&premise| find_binding(&bindings, premise)),
            is_late,
            depth,
        ))
    }

    /// Binds the variables of `pattern` to what stands at their positions in `value`. Clears `is_instance` if unifying
    /// them could constrain `value`.
    fn overlay(
        &self,
        terms: &Terms,
        pattern: TermId,
        value: Value,
        bindings: &mut Bindings,
        is_instance: &mut bool,
    ) -> Option<()> {
        let (unifier, value) = (&self.graph.unifier, self.graph.unifier.resolve(value));
        let ((head, patterns), arguments, sort) =
            (terms.view(pattern), unifier.iter_arguments(value), unifier.get_sort(value));
        sort.intersects(terms.get_sort(pattern)).then_some(())?;
        if terms.is_variable(pattern) {
            *is_instance &= sort.is_subset_of(terms.get_sort(pattern)) && find_binding(bindings, pattern).is_none();
            bindings.push((pattern, value));
        } else if unifier.is_variable(value) || (head == unifier.get_head(value) && unifier.is_commutative(head)) {
            *is_instance = false;
        } else {
            (head == unifier.get_head(value) && patterns.len() == arguments.len()).then_some(())?;
            patterns
                .iter()
                .zip(arguments)
                .try_for_each(|(&pattern, value)| self.overlay(terms, pattern, value, bindings, is_instance))?;
        }
        Some(())
    }

    /// Whether the attacker can take a resolved value from the output of a run.
    fn estimate_interception(&mut self, value: Value) -> Derivability {
        let (flow, graph) = (self.flow, &self.graph);
        let own = graph.get_role(value.frame).and_then(|role| flow.find_carrier(role, value.term));
        let uses = own.map_or(&[][..], |carrier| &flow.carriers[carrier].uses);
        if uses.iter().any(|&usage| matches!(usage, Use::Output(step) if graph.has_executed(value.frame, step))) {
            return Derivability::Likely;
        }
        let has_site = match graph.unifier.get_head(value) {
            Head::Symbol(symbol) => flow.has_site[symbol] && self.has_unifiable_site(value),
            _ => !uses.is_empty(),
        };
        if has_site && !Fault::HastyUnderivable.is_planted() { Derivability::Unknown } else { Derivability::Impossible }
    }

    fn has_unifiable_site(&mut self, value: Value) -> bool {
        self.graph.consume_fuel(6);
        !self.flow.sites.find(self.graph.unifier.get_index_key(value)).is_empty()
    }

    /// Whether the only case of the rule `Source` for a resolved value is `Compose`.
    pub(super) fn can_only_be_composed(&self, value: Value) -> bool {
        matches!(self.graph.unifier.get_head(value), Head::Symbol(symbol)
            if self.protocol.signature.symbols[symbol].access == Access::Public && !self.flow.has_site[symbol] && !self.flow.has_rule[symbol])
    }
}
