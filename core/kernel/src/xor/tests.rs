//! Compares `Equate` and `Cancel`, for arbitrary claims, with a search over all small ground substitutions.

use cryptyc_ir::{
    Access, Action, Clause, Head, Protocol, Role, RoleId, RoleKind, Sort, SymbolId, TermId, Terms, ValidProtocol,
    VariableId,
};
use fastrand::Rng;

use super::*;
use crate::flow::Flow;

const PARAMETER_SORTS: [Sort; 3] = [Sort::ANY, Sort::ANY, Sort::HOST];

/// One role, which applies `xor` and a hash to its parameters and two constants, and tests some results for equality.
fn generate_protocol(rng: &mut Rng) -> ValidProtocol {
    let (mut protocol, mut terms, role) = (Protocol::default(), Terms::default(), RoleId::new(0));
    let [host, constant, hash, xor] = [Sort::HONEST_HOST, Sort::OPAQUE, Sort::OPAQUE, Sort::SUM]
        .map(|sort| protocol.signature.add_symbol(sort, Access::Public));
    protocol.signature.xor = Some(xor);
    terms.add_name(VariableId::ANONYMOUS, 0);
    let mut pool = PARAMETER_SORTS.map(|sort| terms.add_fresh_variable(sort)).to_vec();
    let start = protocol.push_step(role, None, Action::Start { parameters: pool.clone() });
    pool.extend([host, constant].map(|symbol| terms.apply(&protocol.signature, symbol, &[])));
    let mut last = start;
    for _ in 0..2 {
        let mut pick = |pool: &[TermId]| pool[rng.usize(..pool.len())];
        for _ in 0..2 {
            pool.push(terms.apply(&protocol.signature, hash, &[pick(&pool)]));
        }
        let (operands, pattern) = (vec![pick(&pool), pick(&pool), pick(&pool)], pick(&pool));
        let variable = *pool.push_mut(terms.add_fresh_variable(Sort::ANY));
        last = protocol.push_step(role, Some(last), Action::Xor { variable, operands });
        last = protocol.push_step(role, Some(last), Action::Match { value: variable, pattern, binders: vec![] });
    }
    protocol.finish_role(Role { kind: RoleKind::Participant, terms, start, is_server: false, actor: None });
    protocol.validate().unwrap()
}

/// For each small substitution that passes the tests, the ground value of each term of the role.
fn list_solutions(protocol: &Protocol, ground: &mut Terms) -> Vec<Vec<TermId>> {
    let (signature, terms) = (&protocol.signature, &protocol.roles.raw[0].terms);
    let [hash, xor] = [2, 3].map(SymbolId::new);
    let mut values = [0, 1].map(|symbol| ground.apply(signature, SymbolId::new(symbol), &[])).to_vec();
    values.extend([0, 1].map(|index| ground.apply(signature, hash, &values[index..=index])));
    let sums = (0..16).map(|mask| Vec::from_iter((0..4).filter(|bit| mask >> bit & 1 == 1).map(|bit| values[bit])));
    let sums: Vec<_> = sums.map(|operands| ground.apply(signature, xor, &operands)).collect();
    let solve = |(first, second)| {
        let mut instance = vec![values[0], first, second, values[0]];
        for term in terms.iter().skip(instance.len()) {
            let is_definition = |action: &&Action| matches!(action, Action::Xor { variable, .. } if *variable == term);
            let (symbol, arguments) =
                match (terms.view(term), protocol.steps.iter().map(|it| &it.action).find(is_definition)) {
                    ((Head::Symbol(symbol), arguments), _) => (symbol, arguments),
                    (_, Some(Action::Xor { operands, .. })) => (xor, &operands[..]),
                    _ => unreachable!("each later variable is the result of an `Xor`"),
                };
            let arguments: Vec<_> = arguments.iter().map(|argument| instance[argument.index()]).collect();
            instance.push(ground.apply(signature, symbol, &arguments));
        }
        let fails = |action: &Action| matches!(action, Action::Match { value, pattern, .. } if instance[value.index()] != instance[pattern.index()]);
        (!protocol.steps.iter().any(|step| fails(&step.action))).then_some(instance)
    };
    sums.iter().flat_map(|&first| sums.iter().map(move |&second| (first, second))).filter_map(solve).collect()
}

#[test]
fn each_solution_is_in_a_case_of_each_rule_that_applies() {
    let (rng, mut checked_counts, mut refusal_count) = (&mut Rng::with_seed(1), [0; 2], 0);
    for _ in 0..600 {
        let protocol = generate_protocol(rng);
        let (flow, solutions) = (Flow::new(&protocol).unwrap(), list_solutions(&protocol, &mut Terms::default()));
        let clause = Clause { step: protocol.steps.last_idx(), pattern: None, premises: vec![], includes_leak: false };
        let mut system = System::new(&protocol, &flow);
        if system.assume_violation(&clause).is_err() {
            assert_eq!(solutions.len(), 0, "{protocol:?}");
            continue;
        }
        let term_count = protocol.roles.raw[0].terms.len();
        for _ in 0..400 {
            let values: Vec<_> =
                (0..rng.usize(1..5)).map(|_| Value { frame: 0, term: TermId::new(rng.usize(1..term_count)) }).collect();
            let is_equate = values.len() == 2 && rng.bool();
            let rule =
                if is_equate { XorRule::Equate(values[0], values[1]) } else { XorRule::Cancel(vec![values.clone()]) };
            let Ok(cases) = system.list_xor_cases(&rule) else {
                refusal_count += 1;
                continue;
            };
            let holds = |solution: &[TermId], case: Choice| {
                let [first, second] = if let Choice::Pair(first, second) = case { [first, second] } else { [0, 1] };
                solution[values[first as usize].term.index()] == solution[values[second as usize].term.index()]
            };
            assert!(solutions.iter().all(|it| cases.iter().any(|&case| holds(it, case))), "{rule:?} {protocol:?}");
            checked_counts[usize::from(is_equate)] += usize::from(!solutions.is_empty());
        }
    }
    assert!(
        checked_counts.iter().all(|&count| count > 500) && refusal_count > 10_000,
        "{checked_counts:?} {refusal_count}"
    );
}
