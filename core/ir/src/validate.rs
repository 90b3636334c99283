//! The well-formedness conditions on which the kernel's rules rest.

use std::ops::Deref;

use oxc_index::IndexVec;

use crate::{
    Access, Action, ArgumentPattern, Clause, ClauseKind, EventScope, GoalId, Head, Interpretation, LoadMode, Premise,
    Protocol, Role, RoleId, RoleKind, Signature, Sort, StepId, Storage, SymbolId, TermId, Terms, Transaction,
};

/// A violated condition, which is a fault of the front end and never of its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defect {
    Symbol(SymbolId),
    Rule,
    Role(RoleId),
    Step(StepId),
    Goal(GoalId),
}

/// A protocol that has passed [`Protocol::validate`].
#[derive(Clone, Debug)]
pub struct ValidProtocol {
    protocol: Protocol,
    /// For each term of each role, the first step after which all of its variables and names are bound, if there is one.
    definitions: IndexVec<RoleId, Vec<Option<StepId>>>,
}

impl Deref for ValidProtocol {
    type Target = Protocol;

    fn deref(&self) -> &Protocol {
        &self.protocol
    }
}

impl Protocol {
    pub fn validate(self) -> Result<ValidProtocol, Defect> {
        self.signature.validate()?;
        let definitions = self.roles.indices().map(|role| self.validate_role(role)).collect::<Result<_, _>>()?;
        let protocol = ValidProtocol { protocol: self, definitions };
        protocol.steps.indices().try_for_each(|step| require(protocol.is_valid_step(step), Defect::Step(step)))?;
        protocol.roles.indices().try_for_each(|role| require(protocol.has_valid_stores(role), Defect::Role(role)))?;
        protocol.goals.indices().try_for_each(|goal| require(protocol.is_valid_goal(goal), Defect::Goal(goal)))?;
        Ok(protocol)
    }

    /// Returns the role's entry of `ValidProtocol::definitions`.
    fn validate_role(&self, id: RoleId) -> Result<Vec<Option<StepId>>, Defect> {
        let Role { terms, start, .. } = &self.roles[id];
        let has_identity = terms.contains(Role::IDENTITY) && matches!(terms.get_head(Role::IDENTITY), Head::Name(..));
        require(has_identity && self.signature.declares(terms, true), Defect::Role(id))?;
        let mut definitions: Vec<Option<StepId>> = vec![None; terms.len()];
        for step in self.iter_subtree(*start) {
            let parent = self.steps[step].parent;
            let is_in_tree = self.steps[step].role == id
                && parent.map_or(step == *start, |parent| parent < step && self.dominates(parent, step))
                && self.iter_children(step).all(|child| self.steps[child].parent == Some(step));
            require(is_in_tree, Defect::Step(step))?;
            for binder in self.steps[step].action.get_binders() {
                // Only the arms of a branch and their join bind the same variable.
                let earlier = definitions[binder.index()].replace(step);
                require(earlier.is_none_or(|earlier| !self.dominates(earlier, step)), Defect::Step(step))?;
            }
        }
        for term in terms.iter().filter(|&term| matches!(terms.get_head(term), Head::Symbol(_))) {
            definitions[term.index()] = terms.get_arguments(term).iter().try_fold(*start, |latest, argument| {
                let step = definitions[argument.index()]?;
                self.dominates(latest.min(step), latest.max(step)).then_some(latest.max(step))
            });
        }
        Ok(definitions)
    }
}

impl ValidProtocol {
    /// Whether every run that has executed `step` has bound all variables and names of `term`.
    pub fn is_bound_at(&self, term: TermId, step: StepId) -> bool {
        let definition = self.definitions[self.steps[step].role].get(term.index()).copied().flatten();
        definition.is_some_and(|definition| self.dominates(definition, step))
    }

    fn is_valid_step(&self, step: StepId) -> bool {
        let (role, parent) = (self.get_role(step), self.steps[step].parent);
        let is_bound = |term| parent.is_some_and(|parent| self.is_bound_at(term, parent));
        let are_variables = |binders: &[TermId]| binders.iter().all(|&binder| role.terms.is_variable(binder));
        let is_integer = |term| role.terms.get_sort(term) == Sort::INTEGER;
        let is_operand = |term| is_bound(term) && is_integer(term);
        let is_result = |term| role.terms.is_variable(term) && is_integer(term);
        let are_local =
            |binders: &[TermId]| binders.iter().all(|it| self.definitions[self.steps[step].role][it.index()].is_none());
        let get_storage = |record| {
            let (storage, arguments) =
                (self.signature.get_storage(role.terms.get_head(record))?, role.terms.get_arguments(record));
            (arguments.len() > usize::from(storage == Storage::Cell)).then(|| (storage, arguments[0]))
        };
        self.is_valid_transaction(step) && match &self.steps[step].action {
            Action::Start { parameters } => parent.is_none() && are_variables(parameters),
            Action::Connect { host, .. } => is_bound(*host),
            Action::New { name } => *name != Role::IDENTITY && matches!(role.terms.get_head(*name), Head::Name(..)),
            Action::Output { message, .. } => role.kind != RoleKind::Observer && is_bound(*message),
            Action::Input { pattern, binders, .. } => self.is_valid_pattern(*pattern, binders, step),
            Action::Match { value, pattern, binders } => {
                is_bound(*value) && self.is_valid_pattern(*pattern, binders, step)
            }
            Action::Mismatch { value, pattern, binders } => {
                is_bound(*value) && self.is_valid_pattern(*pattern, binders, step) && are_local(binders)
            }
            Action::Join { predecessors, binders } => predecessors.iter().all(|&predecessor| {
                let binds = |binder| {
                    matches!(&self.steps[predecessor].action, Action::Match { binders, .. } if binders.contains(binder))
                };
                predecessor < step
                    && !matches!(self.steps[predecessor].action, Action::Store { .. })
                    && parent.is_some_and(|parent| self.dominates(parent, predecessor))
                    && binders.iter().all(binds)
            }),
            Action::Event { label, .. } => label.arguments.iter().all(|&argument| is_bound(argument)),
            Action::Goal(goal) => self.goals.get(*goal).is_some_and(|goal| goal.step == step),
            Action::Skip | Action::Stop => true,
            Action::Xor { variable, operands } => {
                role.kind.is_honest()
                    && self.signature.xor.is_some()
                    && role.terms.is_variable(*variable)
                    && operands.iter().all(|&operand| operand < *variable && is_bound(operand))
            }
            Action::Compute { variable, value } => is_result(*variable) && value.iter_variables().all(is_operand),
            Action::Multiply { variable, factors } => is_result(*variable) && factors.iter().copied().all(is_operand),
            Action::Assume(sum) => sum.iter_variables().all(is_operand),
            Action::Now { variable } => is_result(*variable),
            Action::Store { record } => {
                is_bound(*record) && get_storage(*record).is_some_and(|(_, id)| matches!(role.terms.get_head(id), Head::Name(..)))
            }
            Action::Load { pattern, binders, mode } => {
                self.is_valid_pattern(*pattern, binders, step)
                    && get_storage(*pattern).is_some_and(|(storage, id)| {
                        binders.contains(&id) && (*mode != LoadMode::Lock || (storage == Storage::Cell && self.is_valid_lock(step)))
                    })
            }
            Action::Absent { pattern, binders, conditions } => {
                let is_available = |term| is_integer(term) && (is_bound(term) || binders.contains(&term));
                self.is_valid_pattern(*pattern, binders, step)
                    && are_local(binders)
                    && get_storage(*pattern).is_some()
                    && conditions.iter().flat_map(|condition| condition.iter_variables()).all(is_available)
            }
        }
    }

    fn is_valid_transaction(&self, step: StepId) -> bool {
        let is_shared =
            |transaction, other: StepId| self.steps.get(other).is_some_and(|it| it.transaction == Some(transaction));
        self.steps[step].transaction.is_none_or(|transaction| {
            let Transaction { first, last, .. } = transaction;
            self.dominates(first, step)
                && step <= last
                && (step == first || is_shared(transaction, step - 1))
                && (step == last || is_shared(transaction, step + 1))
                && !matches!(self.steps[step].action, Action::Start { .. } | Action::Input { .. })
        })
    }

    /// Whether each `Store` of the symbol that `lock` loads, in the role of `lock`, follows it and is a last step.
    fn is_valid_lock(&self, lock: StepId) -> bool {
        let role = self.get_role(lock);
        let get_head = |step: StepId| self.steps[step].action.get_record().map(|record| role.terms.get_head(record));
        let mut stores =
            self.iter_subtree(role.start).filter(|&step| matches!(self.steps[step].action, Action::Store { .. }));
        stores.all(|step| {
            get_head(step) != get_head(lock) || (self.dominates(lock, step) && self.iter_subtree(step).len() == 1)
        })
    }

    /// Whether no two `Store`s of `role` have the same name.
    fn has_valid_stores(&self, role: RoleId) -> bool {
        let (role, mut names) = (&self.roles[role], rustc_hash::FxHashSet::default());
        self.iter_subtree(role.start).all(|step| match self.steps[step].action {
            Action::Store { record } => names.insert(role.terms.get_arguments(record)[0]),
            _ => true,
        })
    }

    /// Whether the variables of `pattern` that are unbound before `step` are exactly `binders`, and each of those has an
    /// occurrence that is under no commutative symbol.
    fn is_valid_pattern(&self, pattern: TermId, binders: &[TermId], step: StepId) -> bool {
        let (terms, Some(parent)) = (&self.get_role(step).terms, self.steps[step].parent) else { return false };
        let (mut pending, mut deferred, mut visited) =
            (Vec::with_capacity(16), vec![], rustc_hash::FxHashSet::default());
        visited.reserve(14);
        pending.push(pattern);
        let mut binder_count = 0;
        for is_under_commutative in [false, true] {
            while let Some(term) = pending.pop() {
                match terms.view(term) {
                    _ if self.is_bound_at(term, parent) || !visited.insert(term) => {}
                    (Head::Variable(..), _) if !is_under_commutative => binder_count += 1,
                    (Head::Symbol(symbol), arguments) => {
                        match self.signature.symbols[symbol].is_commutative && !is_under_commutative {
                            true => deferred.extend(arguments),
                            false => pending.extend(arguments),
                        }
                    }
                    _ => return false,
                }
            }
            pending = std::mem::take(&mut deferred);
        }
        binder_count == binders.len()
            && binders.iter().all(|binder| terms.is_variable(*binder) && visited.remove(binder))
    }

    fn is_valid_goal(&self, id: GoalId) -> bool {
        let goal = &self.goals[id];
        let is_valid_clause = |clause: &Clause| {
            let is_allowed = |premise: &Premise| match premise {
                Premise::HasSort(..) | Premise::HasEvent(_) => true,
                Premise::Leaks(_)
                | Premise::HasRecord(_)
                | Premise::Linear(_)
                | Premise::NotSubterm(..)
                | Premise::NotExecuted { .. } => false,
                Premise::Known(_) | Premise::Unknown(_) => goal.agreement.is_none(),
                Premise::NoEvent { scope, .. } => goal.agreement.is_none() || *scope == EventScope::BeforeStep,
            };
            clause.step == goal.step
                && clause.pattern.is_none()
                && clause.premises.iter().all(is_allowed)
                && self.is_valid_clause(clause)
        };
        let mut label = goal.agreement.iter().flat_map(|agreement| &agreement.label.arguments);
        matches!(self.steps[goal.step].action, Action::Goal(stated) if stated == id)
            && goal.clauses.iter().all(is_valid_clause)
            && label.all(|&argument| self.is_bound_at(argument, goal.step))
            && !(goal.is_external && goal.agreement.is_some())
    }

    /// Whether `clause` has a meaning. It may come from an untrusted certificate.
    pub fn is_valid_clause(&self, clause: &Clause) -> bool {
        if self.steps.get(clause.step).is_none() {
            return false;
        }
        let is_bound_variable =
            |term| self.is_bound_at(term, clause.step) && self.get_role(clause.step).terms.is_variable(term);
        let is_term = |term| match &clause.pattern {
            Some(pattern) => pattern.terms.contains(term),
            None => self.is_bound_at(term, clause.step),
        };
        let terms = clause.pattern.as_ref().map_or(&self.get_role(clause.step).terms, |pattern| &pattern.terms);
        let is_valid_premise = |premise: &Premise| match premise {
            Premise::HasRecord(record) => {
                is_term(*record)
                    && clause.get_kind() == ClauseKind::Step
                    && self.signature.get_storage(terms.get_head(*record)).is_some()
            }
            Premise::Linear(sum) => {
                sum.iter_variables().all(|term| is_term(term) && terms.get_sort(term) == Sort::INTEGER)
            }
            &Premise::NotExecuted { name, step } => {
                is_term(name) && self.steps.get(step).is_some() && clause.get_kind() == ClauseKind::Step
            }
            Premise::NotSubterm(part, whole) => is_term(*part) && is_term(*whole),
            Premise::HasSort(term, _) | Premise::Known(term) | Premise::Unknown(term) => is_term(*term),
            Premise::Leaks(variable) => is_bound_variable(*variable),
            Premise::NoEvent { label, .. } => label.iter_terms().all(is_term),
            Premise::HasEvent(label) => {
                clause.get_kind() != ClauseKind::Leaks
                    && label.iter_terms().all(is_term)
                    && !label.arguments.iter().any(|argument| matches!(argument, ArgumentPattern::Contains(_)))
            }
        };
        let is_deduction =
            |premise: &&Premise| matches!(premise, Premise::Known(_) | Premise::Unknown(_) | Premise::Leaks(_));
        clause.pattern.as_ref().is_none_or(|pattern| {
            self.signature.declares(&pattern.terms, false)
                && pattern.bindings.iter().all(|&(variable, term)| is_bound_variable(variable) && is_term(term))
        }) && clause.premises.iter().all(is_valid_premise)
            && clause.premises.iter().filter(is_deduction).count() <= 1
    }
}

impl Signature {
    fn validate(&self) -> Result<(), Defect> {
        let mut literals = rustc_hash::FxHashSet::default();
        for (id, symbol) in self.symbols.iter_enumerated() {
            let is_public = symbol.access == Access::Public;
            let is_valid = symbol.sort.is_class()
                && !symbol.sort.intersects(Sort::COMPROMISED_HOST | Sort::NAME)
                && (is_public || !symbol.sort.intersects(Sort::PUBLIC | Sort::TUPLE | Sort::SUM))
                && (symbol.sort == Sort::SUM) == (self.xor == Some(id))
                && (!symbol.is_commutative || symbol.sort == Sort::OPAQUE)
                && match &symbol.interpretation {
                    Interpretation::Free => symbol.sort != Sort::INTEGER,
                    Interpretation::Integer(value) => symbol.sort == Sort::INTEGER && literals.insert(value),
                    Interpretation::Record(_) => symbol.access == Access::Private && !symbol.is_commutative,
                };
            require(is_valid, Defect::Symbol(id))?;
        }
        // The premises and the keys determine an instance of a rule, and the attacker learns only an opaque term.
        let is_valid = |terms: &Terms, root: TermId, variables: &[TermId]| {
            self.declares(terms, false)
                && terms.len() == root.index() + 1
                && !terms.get_arguments(root).is_empty()
                && !terms.is_tuple(root)
                && variables.iter().all(|&variable| terms.is_variable(variable))
        };
        let rules = self.rules.iter().map(|rule| is_valid(&rule.terms, rule.conclusion, &rule.premises));
        let extractions = self.extractions.iter().map(|rule| {
            let (head, arguments) = rule.terms.view(rule.container);
            is_valid(&rule.terms, rule.container, &rule.keys)
                && rule.argument_index < arguments.len()
                && matches!(head, Head::Symbol(symbol) if !self.symbols[symbol].is_commutative)
        });
        require(rules.chain(extractions).all(|is_valid| is_valid), Defect::Rule)
    }

    /// Whether `terms` has no atom and no sum, has names only if `allows_names`, and applies each symbol as it is declared.
    fn declares(&self, terms: &Terms, allows_names: bool) -> bool {
        terms.iter().all(|term| match terms.get_head(term) {
            Head::Symbol(_) => self.is_valid_application(terms, term) && !terms.is_sum(term),
            Head::Variable(..) => terms.get_sort(term) != Sort::EMPTY,
            Head::Name(_, instance) => allows_names && instance == 0,
            Head::Atom(_) => false,
        })
    }

    /// Whether `term` applies a symbol of this signature with its class and to suitable arguments.
    pub fn is_valid_application(&self, terms: &Terms, term: TermId) -> bool {
        let (Head::Symbol(id), arguments) = terms.view(term) else { return false };
        self.symbols.get(id).is_some_and(|symbol| {
            symbol.sort == terms.get_sort(term)
                && (!symbol.is_commutative || (arguments.len() == 2 && arguments.is_sorted()))
                && (symbol.sort != Sort::SUM
                    || (arguments.len() != 1
                        && arguments.is_sorted_by(|left, right| left < right)
                        && !arguments.iter().any(|&argument| terms.is_sum(argument))))
                && (arguments.is_empty() || !symbol.sort.intersects(Sort::PUBLIC))
                && !matches!(&symbol.access, Access::LongTerm { owners } if owners.iter().any(|&index| index >= arguments.len()))
        })
    }
}

fn require(condition: bool, defect: Defect) -> Result<(), Defect> {
    if condition { Ok(()) } else { Err(defect) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::VariableId;

    /// The terms of a test role: two variables, and their images under a free and a commutative symbol.
    struct Sample {
        x: TermId,
        y: TermId,
        free: TermId,
        commutative: TermId,
    }

    /// Validates one role, which executes the steps of `list_actions` in sequence after its start.
    fn validate_steps(list_actions: impl Fn(Sample) -> Vec<Action>) -> Result<(), Defect> {
        let (mut protocol, mut terms) = (Protocol::default(), Terms::default());
        let symbols = [(); 2].map(|()| protocol.signature.add_symbol(Sort::OPAQUE, Access::Public));
        protocol.signature.symbols[symbols[1]].is_commutative = true;
        terms.add_name(VariableId::ANONYMOUS, 0);
        let [x, y] = [(); 2].map(|()| terms.add_fresh_variable(Sort::ANY));
        let [free, commutative] = symbols.map(|symbol| terms.apply(&protocol.signature, symbol, &[x, y]));
        let start = protocol.push_step(RoleId::new(0), None, Action::Start { parameters: vec![x] });
        let actions = list_actions(Sample { x, y, free, commutative }).into_iter();
        actions.fold(start, |parent, action| protocol.push_step(RoleId::new(0), Some(parent), action));
        protocol.finish_role(Role { kind: RoleKind::Participant, terms, start, is_server: false, actor: None });
        protocol.validate().map(drop)
    }

    fn build_input(pattern: TermId, binders: &[TermId]) -> Action {
        Action::Input { socket: 0, pattern, binders: binders.to_vec() }
    }

    fn reject_step(index: usize) -> Result<(), Defect> {
        Err(Defect::Step(StepId::new(index)))
    }

    #[test]
    fn an_output_follows_the_binders_of_its_variables() {
        let build_output = |message| Action::Output { socket: 0, message };
        assert_eq!(validate_steps(|it| vec![build_input(it.y, &[it.y]), build_output(it.free)]), Ok(()));
        assert_eq!(validate_steps(|it| vec![build_output(it.free), build_input(it.y, &[it.y])]), reject_step(1));
    }

    #[test]
    fn a_pattern_binds_exactly_its_unbound_variables() {
        assert_eq!(validate_steps(|it| vec![build_input(it.free, &[it.y])]), Ok(()));
        assert_eq!(validate_steps(|it| vec![build_input(it.free, &[])]), reject_step(1));
        assert_eq!(validate_steps(|it| vec![build_input(it.free, &[it.x, it.y])]), reject_step(1));
    }

    #[test]
    fn no_pattern_binds_under_a_commutative_symbol() {
        assert_eq!(validate_steps(|it| vec![build_input(it.y, &[it.y]), build_input(it.commutative, &[])]), Ok(()));
        assert_eq!(validate_steps(|it| vec![build_input(it.commutative, &[it.y])]), reject_step(1));
    }

    #[test]
    fn a_tuple_symbol_is_public() {
        let validate_tuple = |access| {
            let mut signature = Signature::default();
            signature.add_symbol(Sort::TUPLE, access);
            signature.validate()
        };
        assert_eq!(validate_tuple(Access::Public), Ok(()));
        assert_eq!(validate_tuple(Access::Private), Err(Defect::Symbol(SymbolId::new(0))));
    }
}
