//! The Dolev-Yao attacker's knowledge: it analyses what it learns, and synthesises on demand.

use cryptyc_core::terms::Op;
use rustc_hash::FxHashSet;

use super::Execution;
use super::values::{Summands, Value};

#[derive(Default)]
pub(super) struct Knowledge {
    /// What it has received or extracted, oldest first.
    pub learned: Vec<Value>,
    analysed: FxHashSet<Value>,
    /// `analysed`, and what it has synthesised so far.
    derived: FxHashSet<Value>,
    /// The body and the decryption key of each ciphertext that it has not opened.
    ciphertexts: Vec<(Value, Value)>,
    /// The sums that it knows, less the summands that it knows, in reduced row echelon form over GF(2).
    sums: Vec<Summands>,
    /// Whether the long-term secrets have leaked.
    has_leak: bool,
}

impl Execution<'_> {
    pub(super) fn learn_value(&mut self, value: Value) {
        self.analyse_value(value);
        self.saturate_knowledge();
    }

    pub(super) fn leak_long_term_secrets(&mut self) {
        self.knowledge.has_leak = true;
        self.saturate_knowledge();
    }

    fn analyse_value(&mut self, value: Value) {
        if !self.knowledge.analysed.insert(value) {
            return;
        }
        self.knowledge.derived.insert(value);
        self.knowledge.learned.push(value);
        match (self.values.terms.get_op(value), &self.values.copy_arguments(value)[..]) {
            (Op::Pair | Op::Tag(_), fields) => fields.iter().for_each(|&field| self.analyse_value(field)),
            (Op::Xor, _) => self.knowledge.sums.push(self.values.list_summands(value)),
            (Op::Encrypt, &[body, key, ..]) => self.knowledge.ciphertexts.push((body, key)),
            (Op::AsymmetricEncrypt, &[body, key]) => match self.values.get_private_key(key) {
                Some(private_key) => self.knowledge.ciphertexts.push((body, private_key)),
                None => self.analyse_value(body),
            },
            _ => {}
        }
    }

    fn saturate_knowledge(&mut self) {
        while let Some(value) = self.open_ciphertext().or_else(|| self.isolate_summand()) {
            self.analyse_value(value);
        }
    }

    /// Removes a ciphertext whose key is derivable, and returns its body.
    fn open_ciphertext(&mut self) -> Option<Value> {
        let index =
            (0..self.knowledge.ciphertexts.len()).find(|&it| self.can_derive(self.knowledge.ciphertexts[it].1))?;
        Some(self.knowledge.ciphertexts.swap_remove(index).0)
    }

    /// Reduces the sums by Gauss-Jordan elimination, and returns a summand that is then alone.
    fn isolate_summand(&mut self) -> Option<Value> {
        let mut rows = self.knowledge.sums.clone();
        rows.iter_mut().for_each(|row| row.retain(|&summand| !self.can_derive(summand)));
        self.knowledge.sums.clear();
        for row in rows {
            let row = self.reduce_sum(row);
            let Some(pivot) = row.first() else { continue };
            self.knowledge.sums.iter_mut().filter(|it| it.contains(pivot)).for_each(|other| *other = &*other ^ &row);
            self.knowledge.sums.push(row);
        }
        self.knowledge.sums.iter().find(|row| row.len() == 1)?.first().copied()
    }

    /// Adds to `sum` each known sum whose first summand it has. The attacker knows both or neither of `sum` and the result.
    fn reduce_sum(&self, sum: Summands) -> Summands {
        let add_row = |sum: Summands, row: &Summands| {
            if row.first().is_some_and(|it| sum.contains(it)) { &sum ^ row } else { sum }
        };
        self.knowledge.sums.iter().fold(sum, add_row)
    }

    pub(super) fn can_derive(&mut self, value: Value) -> bool {
        let is_derivable = self.knowledge.derived.contains(&value) || self.can_synthesise(value);
        if is_derivable {
            self.knowledge.derived.insert(value);
        }
        is_derivable
    }

    fn can_derive_arguments(&mut self, value: Value) -> bool {
        self.values.copy_arguments(value).into_iter().all(|argument| self.can_derive(argument))
    }

    /// Whether the attacker can apply the head of `value` as its last step.
    fn can_synthesise(&mut self, value: Value) -> bool {
        let (model, arguments) = (self.model, self.values.copy_arguments(value));
        match self.values.terms.get_op(value) {
            Op::Fresh(..) => false,
            Op::Constructor(constructor) if model.constructors[constructor].is_private => false,
            Op::Global(global) if model.globals[global].ty.is_secret() => {
                (self.knowledge.has_leak || self.has_compromised_owner(value)) && self.can_derive_arguments(value)
            }
            Op::PublicKey
                if let op @ Op::Global(_) = self.values.terms.get_op(arguments[0])
                    && model.has_public_key(op) =>
            {
                self.can_derive_arguments(arguments[0]) || self.can_derive(arguments[0])
            }
            Op::Xor => {
                let unknown = arguments.into_iter().filter(|&summand| !self.can_derive(summand)).collect();
                self.reduce_sum(unknown).is_empty()
            }
            Op::Dh => [0, 1].into_iter().any(|index| {
                self.values.get_private_key(arguments[index]).is_some_and(|exponent| self.can_derive(exponent))
                    && self.can_derive(arguments[1 - index])
            }),
            _ => self.can_derive_arguments(value),
        }
    }

    /// Whether `value` is a long-term secret of a compromised host.
    pub(super) fn has_compromised_owner(&self, value: Value) -> bool {
        let (Op::Global(global), arguments) = self.values.terms.view(value) else { return false };
        self.model.globals[global].owners.iter().any(|&index| self.values.is_compromised(arguments[index]))
    }
}
