//! Evaluates one mutant with each engine, and lists the findings on which they disagree.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::panic::catch_unwind;

use fastrand::Rng;

use super::Settings;
use super::evaluation::{Escalation, Evaluation, GoalResult};
use super::findings::{Comparison, Finding, Findings};
use super::peer::compare_with_peer;
use super::population::Population;
use crate::mutate::obfuscation::obfuscate;
use crate::script::Script;
use crate::{attacker, corpus};

const RANDOM_EXECUTION_COUNT: usize = 40;
const OBFUSCATION_PERIOD: u8 = 4;
/// One mutant with state or `xor` in this many gets `Escalation::Always`.
const ESCALATION_PERIOD: u8 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Proved,
    /// The file is `unproved` only for an annotation or a contract.
    GoalsProved,
    Unproved,
    Attack,
    Panic,
}

/// Why a mutant is not counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exclusion {
    Invalid,
    NoGoal,
    OtherPopulation,
    /// The peer's export refuses it, or the peer is given only mutants with a proved goal.
    NotForPeer,
}

#[derive(Clone, Debug)]
pub struct Examination {
    pub population: Population,
    pub verdict: Verdict,
    pub findings: Findings,
    pub comparisons: Vec<Comparison>,
    /// For each proved goal, the number of runs up to which the search was exhaustive.
    pub exhausted_bounds: Vec<u32>,
    /// Whether the random attacker violates some goal.
    pub is_randomly_violated: bool,
}

pub fn examine(script: &Script, settings: Settings) -> Result<Examination, Exclusion> {
    catch_unwind(|| examine_unguarded(script, settings)).unwrap_or_else(|panic| {
        let message =
            panic.downcast_ref::<String>().cloned().or_else(|| panic.downcast_ref::<&str>().map(|&text| text.into()));
        Ok(Examination {
            population: settings.population.unwrap_or(Population::BuiltIn),
            verdict: Verdict::Panic,
            findings: [(Finding::Panic, message.unwrap_or_default())].into(),
            comparisons: vec![],
            exhausted_bounds: vec![],
            is_randomly_violated: false,
        })
    })
}

fn examine_unguarded(
    script: &Script,
    Settings { population: selected, peer, is_brief, .. }: Settings,
) -> Result<Examination, Exclusion> {
    let protocol = corpus::load_protocol(&script.to_string()).map_err(|_| Exclusion::Invalid)?;
    let population = Population::classify(&protocol);
    if selected.is_some_and(|selected| selected != population) {
        return Err(Exclusion::OtherPopulation);
    }
    if protocol.goals.is_empty() {
        return Err(Exclusion::NoGoal);
    }
    let rng = &mut create_rng(script).fork();
    let escalation = match population < Population::State || rng.u8(..ESCALATION_PERIOD) == 0 {
        true => Escalation::Always,
        false if is_brief => Escalation::Never,
        false => Escalation::UnlessAttacked,
    };
    let (mut evaluation, mut findings) =
        (Evaluation::new(protocol, escalation).ok_or(Exclusion::Invalid)?, Findings::new());
    findings.extend(evaluation.has_rejection.then(|| (Finding::RejectedCertificate, String::new())));
    let change = get_obfuscated_text(script).and_then(|text| find_changed_verdict(&evaluation, &text, escalation));
    findings.extend(change.map(|change| (Finding::ObfuscationChangesVerdict, change)));
    evaluation.attack_proved_goals();
    let is_randomly_violated = attack_at_random(&evaluation, rng, &mut findings);
    let comparisons = compare_with_peer(&mut evaluation, peer, &mut findings).ok_or(Exclusion::NotForPeer)?;
    let goals = &evaluation.goals;
    let contradictions = goals.iter().filter(|goal| goal.is_proved && goal.is_attacked);
    findings.extend(contradictions.map(|goal| (Finding::ProvedAndAttacked, goal.text.clone())));
    let verdict = match goals.iter().find(|goal| !goal.is_proved) {
        _ if goals.iter().any(|goal| goal.is_attacked) => Verdict::Attack,
        Some(goal) => {
            let finding = if is_randomly_violated { Finding::OnlyRandomlyViolated } else { Finding::Undecided };
            findings.insert(finding, goal.text.clone());
            Verdict::Unproved
        }
        None if evaluation.is_complete => Verdict::Proved,
        None => Verdict::GoalsProved,
    };
    let exhausted_bounds = goals.iter().filter(|goal| goal.is_proved).map(|goal| goal.exhausted_bound).collect();
    Ok(Examination { population, verdict, findings, comparisons, exhausted_bounds, is_randomly_violated })
}

fn create_rng(script: &Script) -> Rng {
    Rng::with_seed(BuildHasherDefault::<DefaultHasher>::new().hash_one(script))
}

/// The renamed and reordered text that a mutant is also checked as, if it is one of those that get one.
pub fn get_obfuscated_text(script: &Script) -> Option<String> {
    let rng = &mut create_rng(script);
    (rng.u8(..OBFUSCATION_PERIOD) == 0).then(|| obfuscate(script, rng))
}

/// The first goal that has another verdict, or a smallest attack of another size, in the obfuscated `text`.
fn find_changed_verdict(original: &Evaluation, text: &str, escalation: Escalation) -> Option<String> {
    let other = match corpus::load_protocol(text).map(|protocol| Evaluation::new(protocol, escalation)) {
        Ok(Some(other)) => other,
        Ok(None) => return Some("the file is too large".into()),
        Err(error) => return Some(error),
    };
    original.find_difference(&other)?;
    // The order of the goals decides which of them get the campaign's small budgets.
    let [ours, theirs] = [original, &other].map(|evaluation| {
        let mut evaluation = Evaluation::new(evaluation.protocol.clone(), Escalation::Always)?;
        evaluation.search_attacks(|_, goal| !goal.is_proved && !goal.is_attacked, None);
        Some(evaluation)
    });
    ours?.find_difference(&theirs?)
}

/// Compares the random attacker's violations with the proofs and the bounds. Returns whether it has any.
fn attack_at_random(evaluation: &Evaluation, rng: &mut Rng, findings: &mut Findings) -> bool {
    let violations = attacker::run_executions(&evaluation.protocol, RANDOM_EXECUTION_COUNT, rng).violations;
    let check_violation = |(goal, runs): (&GoalResult, &Option<usize>)| {
        let runs = (*runs)?;
        let is_excluded = runs <= goal.exhausted_bound as usize || goal.attack_runs.is_some_and(|fewest| runs < fewest);
        let finding = match goal.is_proved {
            true => Finding::RandomAttackerRefutesProof,
            false => (is_excluded && runs > 0).then_some(Finding::RandomAttackerRefutesBound)?,
        };
        Some((finding, format!("{} (violated with {runs} runs)", goal.text)))
    };
    findings.extend(evaluation.goals.iter().zip(&violations).filter_map(check_violation));
    violations.iter().any(Option::is_some)
}
