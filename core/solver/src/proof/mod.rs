//! The search for certificates.
//!
//! `tree` refutes one clause by case distinctions. Where that unrolls a loop of runs, `conjecture` generalizes the open
//! case to lemmas, and `induction` keeps those that are inductive. A proved goal is a lemma for the goals after it.

mod conjecture;
mod induction;
mod lemmas;
mod select;
mod state;
mod tree;
mod witness;

use cryptyc_ir::{Case, GoalId, PoolId, StepId, TermId, Trace, ValidProtocol};
use cryptyc_kernel::ExternalChecker;
use cryptyc_kernel::certificate::{Certificate, Subject};
use cryptyc_kernel::flow::Flow;
use lemmas::LemmaStore;
use oxc_index::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use select::Heuristic;
use tree::{Attempt, Injectivity, Refutation, Root, TreeBuilder};

use crate::Driver;
use crate::graph::{Invariants, TraceBuilder};
use crate::limits::{get_attempt_fuel, get_proof_fuel};
use crate::system::{LEAK, System};

/// Why an attempt at a proof stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    /// A case has no unsolved constraint, so it probably stands for a violation.
    Satisfiable,
    /// A case has an event that matches the agreement goal, and nothing shows that no other goal matches it too.
    NotInjective,
    /// A case repeats one step `limits::MAX_UNROLLINGS` times, and no lemma rules it out.
    UnrollingLimit(StepId),
    OutOfFuel,
    /// A term is deeper than `cryptyc_ir::MAX_TERM_DEPTH`.
    DepthLimit,
    Cancelled,
}

/// How hard to try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// One attempt, with no new lemmas.
    Direct,
    /// The first strategy, with induction and little fuel.
    Induction,
    /// Every strategy, with induction.
    Full,
}

/// The case at which the proof of a goal stops.
#[derive(Clone, Debug)]
pub struct OpenCase {
    pub reason: StopReason,
    pub goal: GoalId,
    /// The index of the goal's clause that the case satisfies.
    pub clause: usize,
    /// `None` if one of its terms is too deep.
    pub case: Option<Case>,
    /// Terms of the case that the attacker derives, each with the run and the step that created it unless the attacker did.
    pub origins: Vec<(TermId, Option<cryptyc_ir::Event>)>,
}

/// The most goals in a row that `strengthens_false_goal` examines, which keeps its total time linear.
const MAX_COMPARED_GOALS: usize = 4;

/// `Ok` once the certificate proves the goal, and else why the last attempt stopped, with the index of its clause.
type GoalStatus = Result<(), (StopReason, usize)>;

pub struct Prover<'p> {
    protocol: &'p ValidProtocol,
    flow: &'p Flow,
    system: System<'p>,
    lemmas: LemmaStore<'p>,
    certificate: Certificate,
    /// `None` for a goal that has not been tried.
    statuses: IndexVec<GoalId, Option<GoalStatus>>,
    pools: FxHashMap<PoolId, Vec<GoalId>>,
    /// The refutations of agreement goals that rest on witnesses, until their whole pool has some.
    pending: FxHashMap<(GoalId, usize), Refutation>,
    remaining_fuel: u64,
    is_cancelled: bool,
    /// `None` until the invariants of a protocol with state have been tried.
    invariants: Option<Invariants>,
    has_tried_confinement: bool,
}

/// What the prover borrows for one call.
struct Context<'a, 'b> {
    external: &'a mut ExternalChecker<'b>,
    driver: Option<&'a dyn Driver>,
}

impl<'p> Prover<'p> {
    pub fn new(protocol: &'p ValidProtocol, flow: &'p Flow) -> Self {
        let mut pools: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (id, goal) in protocol.goals.iter_enumerated() {
            goal.agreement.iter().for_each(|agreement| pools.entry(agreement.pool).or_default().push(id));
        }
        pools.values_mut().for_each(|pool| pool.sort_by_key(|&goal| protocol.goals[goal].step));
        Self {
            protocol,
            flow,
            system: System::new(protocol, flow, true),
            lemmas: LemmaStore::default(),
            certificate: Certificate::default(),
            statuses: index_vec![None; protocol.goals.len()],
            pools,
            pending: FxHashMap::default(),
            remaining_fuel: get_proof_fuel(protocol.steps.len()),
            is_cancelled: false,
            invariants: None,
            has_tried_confinement: false,
        }
    }

    /// Whether the certificate has a proof of `goal`. Only the kernel can say whether that proof is valid.
    pub fn has_proof(&self, goal: GoalId) -> bool {
        self.statuses[goal] == Some(Ok(()))
    }

    pub fn get_stop_reason(&self, goal: GoalId) -> Option<StopReason> {
        self.statuses[goal]?.err().map(|(reason, _)| reason)
    }

    /// The proved invariants that are a bound of one variable at one step, once `prove` has been called.
    pub fn get_invariants(&self) -> Option<&Invariants> {
        self.invariants.as_ref()
    }

    pub fn get_certificate(&self) -> &Certificate {
        &self.certificate
    }

    pub fn into_certificate(self) -> Certificate {
        self.certificate
    }

    /// Tries to prove each of `goals` that has no proof yet. `external` must agree with what the kernel will be given.
    pub fn prove(
        &mut self,
        goals: &[GoalId],
        effort: Effort,
        external: &mut ExternalChecker,
        driver: Option<&dyn Driver>,
    ) {
        let (protocol, context) = (self.protocol, &mut Context { external, driver });
        self.prove_invariants(context);
        let mut goals = goals.to_vec();
        // The secrecy of a name is the likeliest lemma for other goals, and forward secrecy rests on plain secrecy.
        goals.sort_by_cached_key(|&id| {
            let goal = &protocol.goals[id];
            let is_about_name = goal.clauses.iter().flat_map(|clause| &clause.premises).any(|premise| {
                matches!(*premise, cryptyc_ir::Premise::Known(term) if protocol.get_role(goal.step).terms.get_sort(term) == cryptyc_ir::Sort::NAME)
            });
            (goal.is_external, goal.agreement.is_some(), goal.clauses.iter().any(|clause| clause.includes_leak), !is_about_name, goal.step)
        });
        if effort != Effort::Direct {
            self.prove_confinement(&goals, context);
        }
        let mut attempted_pools = rustc_hash::FxHashSet::default();
        for &goal in &goals {
            match &protocol.goals[goal].agreement {
                _ if self.has_proof(goal) => {}
                None => self.prove_goal(goal, Injectivity::Witness, effort, context),
                Some(agreement) => {
                    if attempted_pools.insert(agreement.pool) {
                        self.prove_pool(agreement.pool, Injectivity::Witness, effort, context);
                        if effort != Effort::Direct
                            && self.pools[&agreement.pool].iter().all(|&goal| {
                                matches!(self.get_stop_reason(goal), None | Some(StopReason::NotInjective))
                            })
                        {
                            self.pending.retain(|key, _| !self.pools[&agreement.pool].contains(&key.0));
                            self.prove_pool(agreement.pool, Injectivity::LateWitness, effort, context);
                        }
                    }
                    if effort != Effort::Direct
                        && !self.has_proof(goal)
                        && self.get_stop_reason(goal) != Some(StopReason::Satisfiable)
                    {
                        self.prove_goal(goal, Injectivity::Consumer, effort, context);
                    }
                }
            }
        }
    }

    /// Refutes each clause of `goal` that is not refuted yet.
    fn prove_goal(&mut self, goal: GoalId, injectivity: Injectivity, effort: Effort, context: &mut Context) {
        if self.get_stop_reason(goal) == Some(StopReason::Satisfiable) {
            return;
        }
        if self.strengthens_false_goal(goal) {
            return self.statuses[goal] = Some(Err((StopReason::Satisfiable, 0)));
        }
        let mut has_witness = false;
        for clause in 0..self.protocol.goals[goal].clauses.len() {
            let (subject, is_pending) = (Subject::Goal(goal, clause), self.pending.contains_key(&(goal, clause)));
            if self.lemmas.is_refuted(goal, clause) || (is_pending && injectivity != Injectivity::Consumer) {
                has_witness |= !self.lemmas.is_refuted(goal, clause);
                continue;
            }
            let result = match effort {
                Effort::Direct => self.attempt_goal(goal, clause, Strategy::first(injectivity), context).map(Some),
                Effort::Induction | Effort::Full => self.prove_by_induction(goal, clause, injectivity, effort, context),
            };
            match result {
                Ok(Some(refutation)) if !refutation.witness_leaves.is_empty() => {
                    self.pending.insert((goal, clause), refutation);
                    has_witness = true;
                }
                Ok(Some(refutation)) => {
                    self.lemmas.establish_alone(self.protocol, subject, refutation, &mut self.certificate)
                }
                Ok(None) => {}
                Err(reason) => return self.statuses[goal] = Some(Err((reason, clause))),
            }
        }
        self.statuses[goal] = Some(if has_witness { Err((StopReason::NotInjective, 0)) } else { Ok(()) });
    }

    /// Whether a goal directly before `id` has a satisfiable case that violates the first clause of `id` too.
    fn strengthens_false_goal(&self, id: GoalId) -> bool {
        let (protocol, goal) = (self.protocol, &self.protocol.goals[id]);
        let steps = protocol.iter_dominators(goal.step).skip(1).take(MAX_COMPARED_GOALS);
        let mut earlier_goals = steps.map_while(|step| match protocol.steps[step].action {
            cryptyc_ir::Action::Goal(earlier) => Some(earlier),
            _ => None,
        });
        earlier_goals.any(|earlier| {
            let Some(Err((StopReason::Satisfiable, index))) = self.statuses[earlier] else { return false };
            let (earlier, clause) = (&protocol.goals[earlier], &goal.clauses[0]);
            let labels = [earlier, goal].map(|goal| goal.agreement.as_ref().map(|agreement| &agreement.label));
            !goal.is_external
                && labels[0] == labels[1]
                && clause.includes_leak >= earlier.clauses[index].includes_leak
                && clause.premises.iter().all(|premise| earlier.clauses[index].premises.contains(premise))
        })
    }

    /// Proves the goals of `pool` that need no witness, and all of them if they have witnesses that fit together.
    fn prove_pool(&mut self, pool: PoolId, injectivity: Injectivity, effort: Effort, context: &mut Context) {
        let (protocol, goals) = (self.protocol, self.pools[&pool].clone());
        for &goal in &goals {
            if !self.has_proof(goal) {
                self.prove_goal(goal, injectivity, effort, context);
            }
        }
        let clauses =
            goals.iter().flat_map(|&goal| (0..protocol.goals[goal].clauses.len()).map(move |clause| (goal, clause)));
        let clauses: Vec<_> = clauses
            .filter(|&(goal, clause)| {
                self.pending.contains_key(&(goal, clause)) || !self.lemmas.is_refuted(goal, clause)
            })
            .collect();
        let Some(refutations) = clauses
            .iter()
            .map(|key| Some((protocol.goals[key.0].step, self.pending.get(key)?)))
            .collect::<Option<Vec<_>>>()
        else {
            return;
        };
        let Some(mut choices) = witness::assign_witnesses(protocol, &refutations).map(Vec::into_iter) else { return };
        for (goal, clause) in clauses {
            let Some(mut refutation) = self.pending.remove(&(goal, clause)) else { continue };
            refutation.fix_witnesses(&mut choices);
            self.lemmas.establish_alone(protocol, Subject::Goal(goal, clause), refutation, &mut self.certificate);
            self.statuses[goal] = Some(Ok(()));
        }
    }

    /// Runs one attempt on the prover's own system, which is left at the open case if it fails.
    fn attempt_goal(&mut self, goal: GoalId, clause: usize, strategy: Strategy, context: &mut Context) -> Attempt {
        let declaration = &self.protocol.goals[goal];
        let pool = declaration.agreement.as_ref().map_or(&[][..], |agreement| &self.pools[&agreement.pool]);
        let root = Root { clause: &declaration.clauses[clause], goal: Some(goal), pool };
        let fuel = if self.is_cancelled { 0 } else { self.remaining_fuel.min(strategy.get_fuel(self.protocol)) };
        let before = self.system.get_consumed_fuel();
        let attempt = TreeBuilder::new(&mut self.system, &self.lemmas, root, strategy).refute(fuel, context);
        self.account_for(self.system.get_consumed_fuel() - before, attempt)
    }

    fn account_for(&mut self, consumed_fuel: u64, attempt: Attempt) -> Attempt {
        self.remaining_fuel = self.remaining_fuel.saturating_sub(consumed_fuel);
        self.is_cancelled |= matches!(attempt, Err(StopReason::Cancelled));
        attempt.map_err(|reason| if self.is_cancelled { StopReason::Cancelled } else { reason })
    }

    /// Repeats the search for a proof of `goal`, which has failed, up to the case at which it stops.
    fn return_to_open_case(&mut self, goal: GoalId, external: &mut ExternalChecker) -> Option<StopReason> {
        let (reason, clause) = self.statuses[goal]?.err()?;
        let strategy = Strategy {
            max_unrollings: if reason == StopReason::Satisfiable { crate::limits::MAX_UNROLLINGS } else { 1 },
            stops_early: reason != StopReason::Satisfiable,
            ..Strategy::first(Injectivity::Witness)
        };
        let remaining_fuel = std::mem::replace(&mut self.remaining_fuel, u64::MAX);
        let attempt = self.attempt_goal(goal, clause, strategy, &mut Context { external, driver: None });
        self.remaining_fuel = remaining_fuel;
        attempt.err()
    }

    /// The case at which the proof of `goal` stops, if it has been tried and has failed.
    pub fn find_open_case(&mut self, goal: GoalId, external: &mut ExternalChecker) -> Option<OpenCase> {
        let (reason, clause) = self.statuses[goal]?.err()?;
        let mut open_case = OpenCase { reason, goal, clause, case: None, origins: vec![] };
        if let Some((mut builder, known)) =
            self.return_to_open_case(goal, external).and_then(|_| self.system.build_case())
        {
            let graph = &self.system.graph;
            for (value, origin) in self.system.iter_knowledge() {
                let creation = origin.and_then(|(site, frame)| {
                    Some(cryptyc_ir::Event {
                        run: builder.get_run_id(graph, frame)?,
                        step: self.flow.carriers[site].step,
                    })
                });
                open_case.origins.extend(builder.write_term(graph, value).map(|term| (term, creation)));
            }
            open_case.case = Some(Case { trace: builder.trace, known });
        }
        Some(open_case)
    }

    /// An instance of the satisfiable case at which the proof of `goal` stops. It need not have the fewest runs.
    pub fn find_counterexample(&mut self, goal: GoalId) -> Option<Trace> {
        let is_satisfiable = self.get_stop_reason(goal)? == StopReason::Satisfiable
            && self.return_to_open_case(goal, &mut |_, _| false)? == StopReason::Satisfiable;
        is_satisfiable.then(|| self.system.define_sums())?;
        let mut builder = TraceBuilder::default();
        builder.append(&self.system.graph, self.system.includes_leak.then_some(LEAK))?;
        Some(builder.trace)
    }
}

/// The parameters of one attempt.
#[derive(Clone, Copy, Debug)]
struct Strategy {
    heuristic: Heuristic,
    injectivity: Injectivity,
    /// How often a run may repeat the step of one of its ancestors.
    max_unrollings: u32,
    /// Whether the rule `Origin` is used.
    has_origins: bool,
    /// Whether the attempt stops at a repeated run as soon as every other constraint has several cases.
    stops_early: bool,
    /// Whether it never asks how the attacker derived a term.
    ignores_attacker: bool,
    /// The attempt gets this fraction of `limits::get_attempt_fuel`.
    fuel_divisor: u64,
}

impl Strategy {
    fn first(injectivity: Injectivity) -> Self {
        Self {
            heuristic: Heuristic::FewestCases,
            injectivity,
            max_unrollings: 1,
            has_origins: false,
            stops_early: true,
            ignores_attacker: false,
            fuel_divisor: 8,
        }
    }

    fn get_fuel(self, protocol: &ValidProtocol) -> u64 {
        get_attempt_fuel(protocol.steps.len()) / self.fuel_divisor
    }
}
