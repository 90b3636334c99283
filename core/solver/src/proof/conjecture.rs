//! Conjectures lemmas from an open case that repeats itself, by anti-unification (Plotkin, 1970).
//!
//! Take two runs that were added for the same step, one on account of the other. What they have in common is a
//! candidate for what holds of every run of the loop: the least general pattern of their values, with one fact that
//! the case has about both. For example, if both pass a secret on and have honest hosts, the conjecture is that no run
//! with honest hosts leaks that variable.

use cryptyc_ir::{
    Action, ArgumentPattern, Clause, ClauseKind, EventScope, Head, LabelPattern, Pattern, Premise, RoleKind, Sort,
    StepId, TermId, Terms,
};
use cryptyc_kernel::certificate::{Frame, Value};
use rustc_hash::FxHashMap;

use super::tree::TreeBuilder;
use crate::graph::Fingerprint;
use crate::system::{Absence, Constraint};

/// A pattern has no symbol deeper than this.
const MAX_PATTERN_DEPTH: u32 = 4;
/// The most pairs of runs that are generalized from one case.
const MAX_RUN_PAIRS: usize = 4;

/// A common pattern under construction.
#[derive(Default)]
struct Generalization {
    terms: Terms,
    /// Each term, by the fingerprints of the two values that it stands for.
    known: FxHashMap<[Fingerprint; 2], TermId>,
    /// The terms that occur in the bindings, with their two values.
    values: Vec<(TermId, [Value; 2])>,
}

impl TreeBuilder<'_, '_> {
    /// Lemmas that would close the current case, with the most general first.
    pub(super) fn conjecture_lemmas(&mut self) -> Vec<Clause> {
        let (system, mut clauses) = (&self.system, vec![]);
        let mut pairs: Vec<_> = (system.graph.iter_runs())
            .filter_map(|(newer, _)| {
                let (parent, step) = system.ancestry[newer as usize].cause?;
                let older = system
                    .iter_ancestors(parent)
                    .find(|&frame| system.ancestry[frame as usize].cause.is_some_and(|cause| cause.1 == step))?;
                Some((step, [system.graph.find_run(older), newer]))
            })
            .collect();
        pairs.sort_by_key(|&(_, [_, newer])| {
            std::cmp::Reverse((system.ancestry[newer as usize].unrolling_count, newer))
        });
        pairs.truncate(MAX_RUN_PAIRS);
        // The other runs of the loop have no second copy yet.
        let between = pairs
            .first()
            .into_iter()
            .flat_map(|&(_, [older, newer])| system.iter_ancestors(newer).take_while(move |&frame| frame > older));
        let singles = between
            .filter_map(|frame| Some((system.ancestry[frame as usize].cause?.1, [system.graph.find_run(frame); 2])));
        let singles: Vec<_> =
            singles.filter(|single| pairs.iter().all(|pair| pair.0 != single.0)).take(MAX_RUN_PAIRS).collect();
        for &(step, runs) in pairs.iter().chain(&singles) {
            if self.system.protocol.get_role(step).kind == RoleKind::Oracle
                && self.system.graph.has_executed(runs[0], step)
            {
                clauses
                    .extend([false, true].map(|keeps_tuples| self.conjecture_inapplicable(step, runs, keeps_tuples)));
            }
        }
        let patterns = pairs
            .iter()
            .chain(&singles)
            .map(|pair| (pair, None))
            .chain(pairs.iter().map(|pair| (pair, Some(MAX_PATTERN_DEPTH))));
        for (&(step, runs), max_depth) in patterns {
            if runs.iter().all(|&frame| self.system.graph.has_executed(frame, step)) {
                self.generalize_runs(step, runs, max_depth, &mut clauses);
            }
        }
        clauses
    }

    /// That the oracle of `step` is never applied to arguments with the heads that they have in both `runs`. A rule
    /// that is applied to its own result changes what is below them.
    fn conjecture_inapplicable(&self, step: StepId, runs: [Frame; 2], keeps_tuples: bool) -> Clause {
        let (protocol, unifier, mut terms) = (self.system.protocol, &self.system.graph.unifier, Terms::default());
        let role = &protocol.get_role(step).terms;
        let variables = role.iter().filter(|&term| role.is_variable(term) && protocol.is_bound_at(term, step));
        let bind_variable = |variable| {
            let values = runs.map(|frame| unifier.evaluate(frame, variable));
            let ([left, right], is_tuple) =
                (values.map(|value| unifier.iter_arguments(value)), unifier.is_tuple(values[0]));
            let term = match values.map(|value| unifier.get_head(value)) {
                [head @ Head::Symbol(symbol), other]
                    if head == other && left.len() == right.len() && (keeps_tuples || !is_tuple) =>
                {
                    let add_argument = |pair: (Value, Value)| {
                        let sort =
                            unifier.get_sort(unifier.resolve(pair.0)) | unifier.get_sort(unifier.resolve(pair.1));
                        terms.add_fresh_variable(if sort == Sort::HONEST_HOST && !is_tuple { sort } else { Sort::ANY })
                    };
                    let arguments: Vec<_> = left.zip(right).map(add_argument).collect();
                    terms.apply(&protocol.signature, symbol, &arguments)
                }
                _ => terms.add_fresh_variable(Sort::ANY),
            };
            (variable, term)
        };
        let bindings = variables.map(bind_variable).collect();
        Clause { step, pattern: Some(Pattern { terms, bindings }), premises: vec![], includes_leak: false }
    }

    /// Without `max_depth`, the pattern only says which variables are honest.
    fn generalize_runs(&mut self, step: StepId, runs: [Frame; 2], max_depth: Option<u32>, clauses: &mut Vec<Clause>) {
        let (protocol, flow) = (self.system.protocol, self.system.flow);
        let (role, mut generalization) = (protocol.get_role(step), Generalization::default());
        let mut bindings = vec![];
        for variable in
            role.terms.iter().filter(|&term| role.terms.is_variable(term) && protocol.is_bound_at(term, step))
        {
            let values = runs.map(|frame| self.system.graph.unifier.evaluate(frame, variable));
            let term = match max_depth {
                Some(depth) => self.generalize_values(values, depth, &mut generalization),
                None => {
                    let unifier = &mut self.system.graph.unifier;
                    let is_honest = values.iter().all(|&value| unifier.get_sort(value).is_subset_of(Sort::HONEST_HOST));
                    let term =
                        generalization.terms.add_fresh_variable(if is_honest { Sort::HONEST_HOST } else { Sort::ANY });
                    generalization.known.entry(values.map(|value| unifier.get_fingerprint(value))).or_insert(term);
                    generalization.values.push((term, values));
                    term
                }
            };
            bindings.push((variable, term));
        }
        let mut facts: Vec<Option<Premise>> = vec![];
        for &(variable, _) in &bindings {
            let passes_through = |run| {
                self.system.constraints.iter().any(|(constraint, _)| {
                matches!(constraint, Constraint::Chain(chain) if self.system.graph.find_run(chain.frame) == run && chain.carriers.iter().any(|&carrier| flow.carriers[carrier].term == variable))
            })
            };
            facts.extend(runs.into_iter().any(passes_through).then_some(Some(Premise::Leaks(variable))));
        }
        let is_leak_loop = !facts.is_empty();
        for (term, values) in generalization.values.clone() {
            let sorts = values.map(|value| self.system.graph.unifier.get_sort(value));
            if sorts.iter().any(|sort| sort.is_subset_of(Sort::PUBLIC)) {
                continue;
            }
            let is_known = values.map(|value| self.is_known(value));
            if is_known.contains(&true) && !sorts.contains(&Sort::TUPLE) {
                facts.push(Some(Premise::Known(term)));
            } else if !is_leak_loop && runs[0] != runs[1] && bindings.iter().any(|binding| binding.1 == term) {
                facts.push(Some(Premise::Unknown(term)));
            }
        }
        let absences = self.list_absences();
        let absences: Vec<_> = absences.iter().filter_map(|it| self.express_absence(it, &mut generalization)).collect();
        let is_reveal = |premise: &&Premise| {
            matches!(premise, Premise::NoEvent { label, .. }
                if flow.iter_event_steps(label.name).any(|step| protocol.get_role(step).kind == RoleKind::Reveal))
        };
        // What the case excludes of reveals may be a condition on each fact, and any other absence is a fact itself.
        let conditions: Vec<_> = absences.iter().filter(is_reveal).cloned().collect();
        facts.extend(absences.iter().filter(|premise| !is_reveal(premise)).cloned().map(Some));
        facts.extend((max_depth.is_some() && !is_leak_loop).then_some(None));
        let pattern = Pattern { terms: generalization.terms, bindings };
        let unconditional = facts.iter().map(|fact| (fact, &[][..]));
        let conditional = facts.iter().filter(|_| !conditions.is_empty()).map(|fact| (fact, &conditions[..]));
        for (fact, conditions) in unconditional.chain(conditional) {
            let includes_leak =
                self.system.includes_leak && matches!(fact, Some(Premise::Known(_) | Premise::Leaks(_)));
            let clause = Clause {
                step,
                pattern: Some(pattern.clone()),
                premises: fact.iter().chain(conditions).cloned().collect(),
                includes_leak,
            };
            // A loop of the execution before the leak needs a lemma about that execution alone.
            clauses.extend(includes_leak.then(|| Clause { includes_leak: false, ..clause.clone() }));
            // The induction can assume a secret of an earlier step of the same run, and not of the same step.
            let last_test = protocol.iter_dominators(step).find(|&step| {
                matches!(
                    protocol.steps[step].action,
                    Action::Input { .. }
                        | Action::Load { .. }
                        | Action::Match { .. }
                        | Action::Mismatch { .. }
                        | Action::Join { .. }
                )
            });
            let earlier = last_test.filter(|&test| test != step && clause.get_kind() == ClauseKind::Known);
            clauses.extend(earlier.map(|step| {
                // Arithmetic, the time and `xor` bind variables after the test.
                let mut pattern = pattern.clone();
                pattern.bindings.retain(|&(variable, _)| protocol.is_bound_at(variable, step));
                Clause { step, pattern: Some(pattern), ..clause.clone() }
            }));
            clauses.push(clause);
        }
    }

    /// The least general term with no symbol below `depth` of which both resolved `values` are instances.
    fn generalize_values(&mut self, values: [Value; 2], depth: u32, generalization: &mut Generalization) -> TermId {
        let (signature, unifier) = (&self.system.protocol.signature, &mut self.system.graph.unifier);
        let key = values.map(|value| unifier.get_fingerprint(value));
        if let Some(&term) = generalization.known.get(&key) {
            return term;
        }
        let [left, right] = values.map(|value| unifier.iter_arguments(value));
        let term = match values.map(|value| unifier.get_head(value)) {
            [head @ Head::Symbol(symbol), other]
                if head == other && left.len() == right.len() && depth > 0 && !unifier.is_commutative(head) =>
            {
                let pairs: Vec<_> =
                    left.zip(right).map(|(left, right)| [unifier.resolve(left), unifier.resolve(right)]).collect();
                let arguments: Vec<_> =
                    pairs.into_iter().map(|pair| self.generalize_values(pair, depth - 1, generalization)).collect();
                generalization.terms.apply(signature, symbol, &arguments)
            }
            _ => generalization.terms.add_fresh_variable(unifier.get_sort(values[0]) | unifier.get_sort(values[1])),
        };
        generalization.known.insert(key, term);
        generalization.values.push((term, values));
        term
    }

    /// `absence` as a premise over the variables of the pattern, if its arguments can be expressed.
    fn express_absence(&mut self, absence: &Absence, generalization: &mut Generalization) -> Option<Premise> {
        let arguments = absence.arguments.iter().map(|&argument| {
            let mut express =
                |term| self.express_value(Value { frame: absence.frame, term }, MAX_PATTERN_DEPTH, generalization);
            match argument {
                ArgumentPattern::Any => Some(argument),
                ArgumentPattern::Equal(term) => express(term).map(ArgumentPattern::Equal),
                ArgumentPattern::Contains(term) => express(term).map(ArgumentPattern::Contains),
            }
        });
        let label = LabelPattern { name: absence.name, arguments: arguments.collect::<Option<_>>()? };
        let is_whole = absence.before.is_none() && self.root.clause.get_kind() != ClauseKind::Step;
        let scope = if is_whole { EventScope::Execution } else { EventScope::BeforeStep };
        Some(Premise::NoEvent { label, scope, only_repeatable: absence.only_repeatable })
    }

    /// `value` as a term over the variables of the pattern, if it has the same value in both runs.
    fn express_value(&mut self, value: Value, depth: u32, generalization: &mut Generalization) -> Option<TermId> {
        let unifier = &mut self.system.graph.unifier;
        let value = unifier.resolve(value);
        if let Some(&term) = generalization.known.get(&[unifier.get_fingerprint(value); 2]) {
            return Some(term);
        }
        let (Head::Symbol(symbol), depth) = (unifier.get_head(value), depth.checked_sub(1)?) else { return None };
        let arguments: Option<Vec<_>> =
            unifier.iter_arguments(value).map(|argument| self.express_value(argument, depth, generalization)).collect();
        Some(generalization.terms.apply(&self.system.protocol.signature, symbol, &arguments?))
    }
}
