//! Compares the results for a mutant with those of another verifier on its export.

use cryptyc_core::export::{self, TamarinModel, Target};
use cryptyc_core::model::{GoalId, Subject};

use super::evaluation::{Evaluation, GoalResult};
use super::findings::{Comparison, Finding, Findings};
use crate::peers::{self, LemmaResult, ProverifOutcome, QueryResult};

const PROVERIF_TIMEOUT_SECONDS: u32 = 1;
const TAMARIN_TIMEOUT_SECONDS: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    Proverif,
    /// It is given only the proved goals of roles, and so only mutants that have one.
    Tamarin,
}

/// The goals of each query, with the peer's result unless it timed out.
type Answers = Vec<(Vec<GoalId>, Option<QueryResult>)>;

impl Peer {
    pub fn get_name(self) -> &'static str {
        match self {
            Self::Proverif => "ProVerif",
            Self::Tamarin => "Tamarin",
        }
    }

    /// The command that must be on `PATH`.
    pub fn get_program(self) -> &'static str {
        peers::get_program(match self {
            Self::Proverif => Target::Proverif,
            Self::Tamarin => Target::Tamarin,
        })
    }
}

/// Returns `None` if the mutant is not given to `peer`. With no peer it only tests that exporting does not panic.
pub(super) fn compare_with_peer(
    evaluation: &mut Evaluation,
    peer: Option<Peer>,
    findings: &mut Findings,
) -> Option<Vec<Comparison>> {
    let proverif_model = export::proverif(&evaluation.protocol).ok();
    let tamarin_model = export::tamarin(&evaluation.protocol).ok();
    let answers = match peer {
        None => Ok(vec![]),
        Some(Peer::Proverif) => query_proverif(evaluation, &proverif_model?),
        Some(Peer::Tamarin) => query_tamarin(&select_proved_lemmas(evaluation, tamarin_model?)?),
    };
    let answers = answers.map_err(|error| findings.insert(Finding::PeerRejectsModel, error)).unwrap_or_default();
    Some(answers.into_iter().map(|(query, result)| compare_query(evaluation, &query, result, findings)).collect())
}

fn query_proverif(evaluation: &Evaluation, model: &str) -> Result<Answers, String> {
    let groups = export::proverif_queries(&evaluation.protocol);
    let results = match peers::run_proverif(model, PROVERIF_TIMEOUT_SECONDS) {
        ProverifOutcome::Results(results) if let Some(results) = peers::combine_query_results(&groups, &results) => {
            results.into_iter().map(Some).collect()
        }
        ProverifOutcome::Timeout => vec![None; groups.len()],
        outcome => return Err(format!("{outcome:?}")),
    };
    Ok(groups.into_iter().map(|group| group.goals).zip(results).collect())
}

/// Returns `None` if no goal of a role is proved.
fn select_proved_lemmas(
    Evaluation { protocol, goals, .. }: &Evaluation,
    mut model: TamarinModel,
) -> Option<TamarinModel> {
    model
        .lemmas
        .retain(|it| goals[it.goal.index()].is_proved && matches!(protocol.goals[it.goal].subject, Subject::Step(_)));
    (!model.lemmas.is_empty()).then_some(model)
}

fn query_tamarin(model: &TamarinModel) -> Result<Answers, String> {
    let convert_result = |result| match result {
        LemmaResult::Verified => Some(QueryResult::True),
        LemmaResult::Falsified => Some(QueryResult::False),
        LemmaResult::Unfinished => None,
    };
    let results = peers::run_tamarin(model, TAMARIN_TIMEOUT_SECONDS)?;
    Ok(results.into_iter().map(|(lemma, result)| (vec![lemma.goal], convert_result(result))).collect())
}

fn compare_query(
    evaluation: &mut Evaluation,
    query: &[GoalId],
    result: Option<QueryResult>,
    findings: &mut Findings,
) -> Comparison {
    let is_attacked = |goals: &[GoalResult]| query.iter().any(|goal| goals[goal.index()].is_attacked);
    if result == Some(QueryResult::False) && !is_attacked(&evaluation.goals) {
        evaluation.search_attacks(|id, _| query.contains(&id), None);
    }
    let (goals, is_attacked) = (&evaluation.goals, is_attacked(&evaluation.goals));
    let is_proved = query.iter().all(|goal| goals[goal.index()].is_proved);
    let (comparison, finding) = match result {
        None => (Comparison::PeerTimeout, None),
        Some(QueryResult::Unknown) => (Comparison::PeerUnknown, None),
        Some(QueryResult::True) if is_attacked => (Comparison::PeerProvesAttacked, Some(Finding::PeerProvesAttacked)),
        Some(QueryResult::True) if is_proved => (Comparison::BothProve, None),
        Some(QueryResult::True) => (Comparison::OnlyPeerProves, Some(Finding::MissedProof)),
        Some(QueryResult::False) if is_proved => (Comparison::PeerRefutesProof, Some(Finding::PeerRefutesProof)),
        Some(QueryResult::False) if is_attacked => (Comparison::BothAttack, None),
        Some(QueryResult::False) => (Comparison::OnlyPeerAttacks, Some(Finding::MissedAttack)),
    };
    let GoalResult { text, exhausted_bound, .. } = &goals[query[0].index()];
    findings.extend(finding.map(|finding| (finding, format!("{text} (no attack with up to {exhausted_bound} runs)"))));
    comparison
}
