//! A reference implementation of terms modulo exclusive-or, and of deduction. It shares no code with the product.

use std::collections::BTreeSet;
use std::fmt;

use fastrand::Rng;

/// In normal form, a sum is a set of other terms.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Term {
    Atom(String),
    Hash(Box<Term>),
    Pair(Box<[Term; 2]>),
    Ciphertext(Box<[Term; 2]>),
    Sum(Vec<Term>),
}

impl fmt::Display for Term {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Atom(name) => write!(formatter, "{name}"),
            Self::Hash(body) => write!(formatter, "hash({body})"),
            Self::Pair(fields) => write!(formatter, "({}, {})", fields[0], fields[1]),
            Self::Ciphertext(parts) => write!(formatter, "{{ {} }}({})", parts[0], parts[1]),
            Self::Sum(operands) => {
                write!(formatter, "xor({})", Vec::from_iter(operands.iter().map(Self::to_string)).join(", "))
            }
        }
    }
}

impl Term {
    pub fn from_name(name: &str) -> Self {
        Self::Atom(name.into())
    }

    pub fn generate(rng: &mut Rng, leaves: &[Term], depth: u32) -> Self {
        let (kind, operand_count) = (if depth == 0 { 0 } else { rng.u8(..12) }, rng.usize(2..4));
        let mut generate = || Self::generate(rng, leaves, depth.saturating_sub(1));
        match kind {
            ..3 => leaves[rng.usize(..leaves.len())].clone(),
            3..5 => Self::Hash(generate().into()),
            5 => Self::Pair([generate(), generate()].into()),
            6 => Self::Ciphertext([generate(), generate()].into()),
            _ => Self::Sum((0..operand_count).map(|_| generate()).collect()),
        }
    }

    fn list_summands(&self) -> BTreeSet<Term> {
        if let Self::Sum(summands) = self { summands.iter().cloned().collect() } else { [self.clone()].into() }
    }

    /// The normal form, with each atom of `bindings` replaced by its value.
    pub fn evaluate(&self, bindings: &[(Term, Term)]) -> Self {
        let evaluate_both = |parts: &[Term; 2]| Box::new(parts.each_ref().map(|part| part.evaluate(bindings)));
        match self {
            Self::Atom(_) => bindings.iter().find(|it| it.0 == *self).map_or(self, |it| &it.1).clone(),
            Self::Hash(body) => Self::Hash(body.evaluate(bindings).into()),
            Self::Pair(fields) => Self::Pair(evaluate_both(fields)),
            Self::Ciphertext(parts) => Self::Ciphertext(evaluate_both(parts)),
            Self::Sum(operands) => {
                let summands =
                    operands.iter().fold(BTreeSet::new(), |sum, it| &sum ^ &it.evaluate(bindings).list_summands());
                if summands.len() == 1 {
                    summands.into_iter().next().unwrap()
                } else {
                    Self::Sum(summands.into_iter().collect())
                }
            }
        }
    }

    fn get_arguments(&self) -> &[Term] {
        match self {
            Self::Atom(_) => &[],
            Self::Hash(body) => std::slice::from_ref(body),
            Self::Pair(parts) | Self::Ciphertext(parts) => &parts[..],
            Self::Sum(summands) => summands,
        }
    }

    pub fn collect_subterms(&self, subterms: &mut BTreeSet<Term>) {
        subterms.insert(self.clone());
        self.get_arguments().iter().for_each(|argument| argument.collect_subterms(subterms));
    }
}

/// The subterms of `messages`, which are in normal form, that a Dolev-Yao attacker with exclusive-or derives from them.
pub fn compute_closure(messages: &[Term]) -> BTreeSet<Term> {
    let (mut known, mut subterms) = (BTreeSet::from_iter(messages.iter().cloned()), BTreeSet::new());
    messages.iter().for_each(|message| message.collect_subterms(&mut subterms));
    loop {
        let (mut basis, known_count) = (Vec::<BTreeSet<Term>>::new(), known.len());
        let reduce = |basis: &[BTreeSet<Term>], term: &Term| {
            basis.iter().fold(
                term.list_summands(),
                |sum, row| if sum.contains(row.first().unwrap()) { &sum ^ row } else { sum },
            )
        };
        for term in &known {
            basis.extend(Some(reduce(&basis, term)).filter(|row| !row.is_empty()));
        }
        for term in &subterms {
            let is_composed =
                !matches!(term, Term::Atom(_)) && term.get_arguments().iter().all(|it| known.contains(it));
            if is_composed || reduce(&basis, term).is_empty() {
                known.insert(term.clone());
                match term {
                    Term::Pair(fields) => known.extend(fields.iter().cloned()),
                    Term::Ciphertext(parts) if known.contains(&parts[1]) => _ = known.insert(parts[0].clone()),
                    _ => {}
                }
            }
        }
        if known.len() == known_count {
            return known;
        }
    }
}
