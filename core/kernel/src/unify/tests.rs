//! Compares unification and indexing with a search over all small ground substitutions.

use cryptyc_ir::{Access, SymbolId};
use fastrand::Rng;

use super::*;
use crate::IndexKey;
use crate::index::HeadIndex;

const VARIABLE_SORTS: [Sort; 3] = [Sort::ANY, Sort::ANY, Sort::HOST];

/// A table whose first terms are variables with `VARIABLE_SORTS`, and the ground terms that are tried for them.
struct Sample {
    signature: Signature,
    terms: Terms,
    patterns: Vec<TermId>,
    ground_terms: Vec<TermId>,
}

impl Sample {
    fn generate(rng: &mut Rng) -> Self {
        let (mut signature, mut terms) = (Signature::default(), Terms::default());
        let [host, constant, free, commutative] = [Sort::HONEST_HOST, Sort::OPAQUE, Sort::OPAQUE, Sort::OPAQUE]
            .map(|sort| signature.add_symbol(sort, Access::Public));
        signature.symbols[commutative].is_commutative = true;
        let mut patterns = VARIABLE_SORTS.map(|sort| terms.add_fresh_variable(sort)).to_vec();
        let mut ground_terms = [host, constant].map(|symbol| terms.apply(&signature, symbol, &[])).to_vec();
        patterns.extend(&ground_terms);
        let mut extend_pool = |pool: &mut Vec<TermId>, symbols: &[SymbolId]| {
            for &symbol in symbols {
                let arguments = [(); 2].map(|()| pool[rng.usize(..pool.len())]);
                pool.push(terms.apply(&signature, symbol, &arguments));
            }
        };
        extend_pool(&mut patterns, &[free, free, commutative, free, commutative, free, free]);
        extend_pool(&mut ground_terms, &[free, commutative, free]);
        Self { signature, terms, patterns, ground_terms }
    }

    fn substitute(&mut self, term: TermId, values: &[TermId; 3]) -> TermId {
        let Head::Symbol(symbol) = self.terms.get_head(term) else { return values[term.index()] };
        let mut arguments = self.terms.get_arguments(term).to_vec();
        arguments.iter_mut().for_each(|argument| *argument = self.substitute(*argument, values));
        self.terms.apply(&self.signature, symbol, &arguments)
    }

    /// For each of `patterns`, its instance under each well-sorted substitution.
    fn list_instances(&mut self) -> Vec<Vec<TermId>> {
        let (ground, patterns) = (self.ground_terms.clone(), self.patterns.clone());
        let substitutions: Vec<_> = ground.iter().flat_map(|&x| ground.iter().map(move |&y| (x, y))).collect();
        let mut instantiate = |&term: &TermId| -> Vec<_> {
            substitutions.iter().map(|&(x, y)| self.substitute(term, &[x, y, ground[0]])).collect()
        };
        patterns.iter().map(&mut instantiate).collect()
    }
}

#[test]
fn unification_and_indexing_lose_no_solution() {
    let (rng, mut solution_count, mut clash_count) = (&mut Rng::with_seed(1), 0, 0);
    for _ in 0..200 {
        let mut sample = Sample::generate(rng);
        let instances = sample.list_instances();
        let Sample { signature, terms, patterns, .. } = &sample;
        let get_key = |&term: &TermId| (!terms.is_variable(term)).then(|| IndexKey::from_term(signature, terms, term));
        let index = HeadIndex::<TermId>::new(&patterns.iter().copied().collect(), get_key);
        let mut unifier = Unifier::new(signature);
        let (frame, checkpoint) = (unifier.add_frame(terms), unifier.save());
        for (left, right) in (0..patterns.len()).flat_map(|left| (0..left).map(move |right| (left, right))) {
            let values = [left, right].map(|index| Value { frame, term: patterns[index] });
            let is_identical = patterns[left] == patterns[right];
            assert_eq!(unifier.is_equal(values[0], values[1]), is_identical);
            let result = unifier.unify(values[0], values[1]).and_then(|_| unifier.check_acyclic());
            if instances[left].iter().zip(&instances[right]).any(|(left, right)| left == right) {
                assert!(result.is_ok() && unifier.is_equal(values[0], values[1]), "{terms:?} {values:?}");
                let keys = get_key(&patterns[left]).zip(get_key(&patterns[right]));
                assert!(
                    keys.is_none_or(|(key, _)| index.find(key).contains(&TermId::new(right))),
                    "{terms:?} {values:?}"
                );
                solution_count += 1;
            }
            clash_count += usize::from(result == Err(Halt::Clash));
            unifier.restore(checkpoint);
        }
    }
    assert!(solution_count > 2_000 && clash_count > 2_000, "{solution_count} solutions, {clash_count} clashes");
}

#[test]
fn a_cycle_and_a_sort_conflict_each_clash() {
    let Sample { signature, mut terms, patterns, .. } = Sample::generate(&mut Rng::with_seed(1));
    let [x, y, host] = [0, 1, 2].map(|index| patterns[index]);
    let application = terms.apply(&signature, SymbolId::new(2), &[y, y]);
    let unify_all = |pairs: &[(TermId, TermId)]| {
        let mut unifier = Unifier::new(&signature);
        let frame = unifier.add_frame(&terms);
        let evaluate = |term| Value { frame, term };
        pairs.iter().try_for_each(|&(left, right)| unifier.unify(evaluate(left), evaluate(right)).map(drop))?;
        unifier.check_acyclic()
    };
    assert_eq!(unify_all(&[(x, application), (y, host)]), Ok(()));
    assert_eq!(unify_all(&[(x, application), (x, y)]), Err(Halt::Clash));
    assert_eq!(unify_all(&[(x, host), (x, application)]), Err(Halt::Clash));
}
