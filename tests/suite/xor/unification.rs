//! A goal that no run passes some equations is proved exactly if those have no solution.

use std::collections::BTreeSet;

use cryptyc_core::Verdict;
use fastrand::Rng;

use super::algebra::Term;
use super::{decide_last_goal, get_file_count};

/// Whether some small values of `x`, `y` and the host `h` satisfy `equations`.
fn has_small_solution(equations: &[[Term; 2]]) -> bool {
    let [x, y, h, c, d, host] = ["x", "y", "h", "c", "d", "B"].map(Term::from_name);
    let mut subterms = BTreeSet::from([c.clone(), d.clone(), host.clone()]);
    let defaults = [(x.clone(), c), (y.clone(), d), (h.clone(), host.clone())];
    equations.iter().flatten().for_each(|term| term.evaluate(&defaults).collect_subterms(&mut subterms));
    let sums =
        subterms.iter().flat_map(|left| subterms.iter().map(|right| Term::Sum(vec![left.clone(), right.clone()])));
    let values: BTreeSet<_> = sums.map(|sum| sum.evaluate(&[])).chain(subterms.iter().cloned()).collect();
    let is_solution = |first: &Term, second: &Term| {
        let bindings = [(x.clone(), first.clone()), (y.clone(), second.clone()), (h.clone(), host.clone())];
        equations.iter().all(|[left, right]| left.evaluate(&bindings) == right.evaluate(&bindings))
    };
    values.iter().any(|first| subterms.iter().any(|second| is_solution(first, second) || is_solution(second, first)))
}

#[test]
fn equations_are_decided_as_by_brute_force() {
    let (leaves, mut counts) = (["x", "x", "y", "h", "c", "d"].map(Term::from_name), [0; 2]);
    for seed in 0..get_file_count(400) {
        let rng = &mut Rng::with_seed(seed);
        let equations: Vec<_> =
            (0..rng.usize(1..3)).map(|_| [2, 1].map(|depth| Term::generate(rng, &leaves, depth))).collect();
        let tests: String = equations.iter().map(|[left, right]| format!("match {left} is {right};\n")).collect();
        let text = format!(
            "public c : Public; public d : Public;
             server R at B is (s : Socket) {{ input s is (x : Un, y : Un, h : Host);\n{tests}assert false; }}"
        );
        // The kernel replays each attack, so a solution beyond the small ones needs no check here.
        match decide_last_goal(&text) {
            Verdict::Attack => counts[0] += 1,
            Verdict::Proved if !has_small_solution(&equations) => counts[1] += 1,
            verdict => panic!("{verdict:?}\n{text}"),
        }
    }
    assert!(counts.iter().all(|&count| count > 100), "{counts:?}");
}
