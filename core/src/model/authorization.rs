//! Where contracts and key types apply.

use rustc_hash::FxHashSet;

use super::{Action, DestructorId, KeyKind, Protocol, StepId, Variable};
use crate::terms::{Op, TermId};

impl Protocol {
    pub fn has_contracts(&self) -> bool {
        self.tags.iter().any(|tag| tag.contract.is_some())
    }

    /// Whether a key type of `kind`, on a term with the head `op`, claims no more than `Private` does.
    pub fn claims_only_secrecy(&self, kind: KeyKind, op: Op) -> bool {
        matches!(kind, KeyKind::Shared | KeyKind::Hash)
            && matches!(op, Op::Kdf | Op::Hash | Op::KeyedHash | Op::Constructor(_) | Op::Destructor(_) | Op::Xor)
            && !self.has_contracts()
    }

    /// Whether the attacker may make a message under a key of honest holders although every goal holds: by a public
    /// destructor, with a revealed value, or with a name whose goal has an excuse that its type lacks.
    pub fn allows_forgery(&self) -> bool {
        let is_exception = |action: &Action| match *action {
            Action::Reveal { .. } => true,
            Action::Secret { value, ref honesty_assumptions, goal, .. }
                if self.goals[goal].is_excused_by_own_reveal
                    && let Op::Fresh(name, _) = self.terms.get_op(value) =>
            {
                self.goals[goal].excuse.is_some() || *honesty_assumptions != self.get_name_type(name).owners
            }
            _ => false,
        };
        self.destructors.iter().any(|destructor| !destructor.is_private)
            || self.steps.iter().any(|step| is_exception(&step.action))
    }

    /// The terms that `step` sends, matches or evaluates, and to which a contract may apply. `allows_forgery` is that of the file.
    ///
    /// They are the ciphertexts, signatures and keyed hashes whose body, without its outer hashes, has a tag with a
    /// contract or depends on the run, and the destructors that open or construct one. A body that is a variable of a
    /// pattern counts only with `allows_forgery`, since its sender has otherwise kept the contract. With
    /// `stores_authorized_terms`, each sent term that `is_loaded` counts too, since its value may hold any of those.
    pub fn list_authorized_terms(&self, step: StepId, allows_forgery: bool) -> Vec<TermId> {
        match self.steps[step].action {
            Action::Output { message, .. } | Action::Reveal { value: message, .. } => {
                self.list_authorized_subterms(message, true, true)
            }
            Action::Input { pattern, .. } => self.list_authorized_subterms(pattern, false, allows_forgery),
            Action::Match { value, pattern, .. } => {
                [self.list_authorized_subterms(pattern, false, allows_forgery), self.list_keyed_destructors(value)]
                    .concat()
            }
            Action::Lookup { ref row, .. } => row
                .fields
                .iter()
                .flat_map(|&field| self.list_authorized_subterms(field, false, allows_forgery))
                .collect(),
            Action::Evaluate { term } => self.list_keyed_destructors(term),
            _ => vec![],
        }
    }

    /// The terms that are put into a cell, a table, or a variable of a `Join` or a `Loop`.
    pub fn list_stored_terms(&self) -> Vec<TermId> {
        let mut terms: Vec<_> = self.cells.iter().map(|cell| cell.initial_value).collect();
        for step in &self.steps {
            match &step.action {
                Action::Write { value, .. } => terms.push(*value),
                Action::Insert { fields: values, .. } | Action::Continue { values, .. } => terms.extend(values),
                Action::Join { variables, .. } => terms.extend(variables.iter().flat_map(|(_, values)| values)),
                Action::Loop { variables } => terms.extend(variables.iter().map(|(_, value)| value)),
                _ => {}
            }
        }
        terms
    }

    /// Whether a term with this head gets its value from `list_stored_terms`, and may be neither a host nor an integer.
    pub fn is_loaded(&self, op: Op) -> bool {
        let Op::Variable(variable, _) = op else { return matches!(op, Op::Read(..)) };
        let Variable { step, is_host, ref integer_type, .. } = self.variables[variable];
        let binder = step.filter(|_| !is_host && integer_type.is_none()).map(|step| &self.steps[step].action);
        matches!(binder, Some(Action::Lookup { .. } | Action::Join { .. } | Action::Loop { .. }))
    }

    /// Computes `stores_authorized_terms`.
    pub(super) fn has_stored_authorized_term(&self) -> bool {
        let is_authorized = |term| !self.list_authorized_subterms(term, true, true).is_empty();
        self.has_contracts() && self.list_stored_terms().into_iter().any(is_authorized)
    }

    fn list_keyed_destructors(&self, root: TermId) -> Vec<TermId> {
        if !self.terms.has_destructor(root) {
            return vec![];
        }
        let mut found = self.list_authorized_subterms(root, false, false);
        found.retain(|&term| matches!(self.terms.get_op(term), Op::Destructor(_)));
        found
    }

    fn list_authorized_subterms(&self, root: TermId, is_sent: bool, has_variable_bodies: bool) -> Vec<TermId> {
        let (mut pending, mut found, mut visited) = (vec![root], vec![], FxHashSet::default());
        while let Some(term) = pending.pop().map(TermId::strip_inverse) {
            match self.terms.view(term) {
                _ if !visited.insert(term) => continue,
                (op, _) if is_sent && self.stores_authorized_terms && self.is_loaded(op) => found.push(term),
                // The value of the variable is a subterm of what was matched, which the role may have constructed.
                (Op::Variable(variable, _), _) if is_sent => {
                    let binder = self.variables[variable].step.map(|step| &self.steps[step].action);
                    if let Some(&Action::Match { value, .. }) = binder {
                        pending.push(value);
                    }
                }
                (Op::Destructor(destructor), _) => found.extend(self.has_keyed_rule(destructor).then_some(term)),
                (op, &[body, ..]) if op.is_keyed() => {
                    let may_have_contract = match self.terms.get_op(self.terms.strip_hashes(body)) {
                        Op::Tag(tag) => self.tags[tag].contract.is_some(),
                        op @ (Op::Variable(..) | Op::Destructor(_) | Op::Read(..) | Op::Xor) => {
                            has_variable_bodies && !self.is_host(op)
                        }
                        _ => false,
                    };
                    found.extend(may_have_contract.then_some(term));
                }
                _ => {}
            }
            pending.extend(self.terms.get_arguments(term).iter().rev());
        }
        found
    }

    /// Whether a rule of `destructor` has a ciphertext, a signature or a keyed hash.
    fn has_keyed_rule(&self, destructor: DestructorId) -> bool {
        let (mut is_found, mut visited) = (false, FxHashSet::default());
        for rule in &self.destructors[destructor].rules {
            for &root in rule.arguments.iter().chain([&rule.result]) {
                self.terms.visit_subterms(root, &mut |term| {
                    is_found |= self.terms.get_op(term).is_keyed();
                    !is_found && visited.insert(term)
                });
            }
        }
        is_found
    }
}
