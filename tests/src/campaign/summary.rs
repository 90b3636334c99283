//! The counts of a campaign, and the examples that it keeps.

use std::collections::BTreeMap;
use std::fmt;

use super::shrink::shrink;
use super::{Comparison, Examination, Exclusion, Finding, Peer, Population, Settings, Verdict, examine};
use crate::script::Script;

/// Of each finding. The rest are only counted.
const MAX_EXAMPLES: usize = 300;

#[derive(Clone, Debug)]
pub struct Example {
    pub script: Script,
    pub origin: String,
    pub detail: String,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    peer: Option<Peer>,
    pub total: Counts,
    pub populations: BTreeMap<Population, Counts>,
    pub exclusions: BTreeMap<Exclusion, usize>,
    pub examples: BTreeMap<Finding, Vec<Example>>,
    pub comparisons: BTreeMap<Comparison, usize>,
    /// The mutants for which the peer answered every query in time.
    pub finished_count: usize,
}

/// Of one population, or of all.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    verdicts: BTreeMap<Verdict, usize>,
    findings: BTreeMap<Finding, usize>,
    /// How many proved goals were searched exhaustively up to each number of runs.
    bounds: BTreeMap<u32, usize>,
    /// The mutants with an attack in which the random attacker also violates a goal.
    randomly_violated_count: usize,
}

impl Example {
    pub fn minimize(&self, finding: Finding, settings: Settings) -> Self {
        let find_detail = |script: &Script| {
            examine(script, Settings { population: None, is_brief: false, ..settings }).ok()?.findings.remove(&finding)
        };
        let script = shrink(self.script.clone(), |script| find_detail(script).is_some());
        let detail = find_detail(&script).unwrap_or_else(|| self.detail.clone());
        Self { script, origin: format!("{} Then minimized.", self.origin), detail }
    }
}

impl fmt::Display for Example {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "// {}\n// About: {}\n{}", self.origin, self.detail.replace('\n', " "), self.script)
    }
}

fn add_counts<T: Ord>(counts: &mut BTreeMap<T, usize>, items: impl IntoIterator<Item = T>) {
    items.into_iter().for_each(|item| *counts.entry(item).or_default() += 1);
}

fn get_count<T: Ord>(counts: &BTreeMap<T, usize>, item: T) -> usize {
    counts.get(&item).copied().unwrap_or(0)
}

fn compute_ratio(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

impl Counts {
    fn add(&mut self, examination: &Examination) {
        add_counts(&mut self.verdicts, [examination.verdict]);
        add_counts(&mut self.bounds, examination.exhausted_bounds.iter().copied());
        add_counts(&mut self.findings, examination.findings.keys().copied());
        self.randomly_violated_count +=
            usize::from(examination.verdict == Verdict::Attack && examination.is_randomly_violated);
    }

    pub fn count_verdict(&self, verdict: Verdict) -> usize {
        get_count(&self.verdicts, verdict)
    }

    /// Of the mutants with no attack, the ratio whose goals are all proved.
    pub fn get_proved_ratio(&self) -> f64 {
        let proved = self.count_verdict(Verdict::Proved) + self.count_verdict(Verdict::GoalsProved);
        compute_ratio(proved, proved + self.count_verdict(Verdict::Unproved))
    }

    /// Of the mutants with an attack, the ratio in which the random attacker violates a goal.
    pub fn get_randomly_violated_ratio(&self) -> f64 {
        compute_ratio(self.randomly_violated_count, self.count_verdict(Verdict::Attack))
    }

    /// The ratio of proved goals on which the search ruled out every attack of this many runs.
    fn get_searched_ratio(&self, runs: u32) -> f64 {
        compute_ratio(self.bounds.range(runs..).map(|(_, count)| count).sum(), self.bounds.values().sum())
    }
}

impl Summary {
    pub(super) fn new(peer: Option<Peer>) -> Self {
        Self { peer, ..Self::default() }
    }

    pub(super) fn add(&mut self, script: &Script, origin: &str, result: Result<Examination, Exclusion>) {
        let examination = match result {
            Ok(examination) => examination,
            Err(exclusion) => return add_counts(&mut self.exclusions, [exclusion]),
        };
        self.total.add(&examination);
        self.populations.entry(examination.population).or_default().add(&examination);
        let comparisons = examination.comparisons;
        self.finished_count += usize::from(!comparisons.is_empty() && !comparisons.contains(&Comparison::PeerTimeout));
        add_counts(&mut self.comparisons, comparisons);
        for (finding, detail) in examination.findings {
            let examples = self.examples.entry(finding).or_default();
            if examples.len() < MAX_EXAMPLES {
                examples.push(Example { script: script.clone(), origin: origin.into(), detail });
            }
        }
    }

    /// The distinct valid mutants that have a goal.
    pub fn count_mutants(&self) -> usize {
        self.total.verdicts.values().sum()
    }

    pub fn count_faults(&self) -> usize {
        self.total.findings.iter().filter(|(finding, _)| finding.is_fault()).map(|(_, count)| count).sum()
    }

    /// A table with a column for each population, and one for all if there are several.
    fn write_counts(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut columns: Vec<_> = self.populations.iter().map(|(it, counts)| (it.get_name(), counts)).collect();
        columns.extend((columns.len() != 1).then_some(("All", &self.total)));
        let header: String = columns.iter().map(|(name, _)| format!(" {name} |")).collect();
        writeln!(out, "| |{header}\n|---|{}", "--:|".repeat(columns.len()))?;
        let mut write_row = |text: &str, format_cell: &dyn Fn(&Counts) -> String| {
            let cells: String = columns.iter().map(|(_, counts)| format!(" {} |", format_cell(counts))).collect();
            writeln!(out, "| {text} |{cells}")
        };
        let format_ratio = |ratio: f64| format!("{:.2}%", 100.0 * ratio);
        write_row("Distinct valid mutants", &|counts| counts.verdicts.values().sum::<usize>().to_string())?;
        for (verdict, text) in VERDICTS {
            write_row(text, &|counts| counts.count_verdict(verdict).to_string())?;
        }
        for (finding, text) in FINDINGS {
            write_row(text, &|counts| get_count(&counts.findings, finding).to_string())?;
        }
        write_row("Of those with no attack, every goal is proved in", &|it| format_ratio(it.get_proved_ratio()))?;
        write_row("Of those with an attack, the random attacker breaks", &|counts| {
            format_ratio(counts.get_randomly_violated_ratio())
        })?;
        [2, 4].into_iter().try_for_each(|runs| {
            let text = format!("Proved goals on which the search covered {runs} runs");
            write_row(&text, &|counts| format_ratio(counts.get_searched_ratio(runs)))
        })
    }

    fn write_comparisons(&self, out: &mut fmt::Formatter, peer: &str) -> fmt::Result {
        writeln!(out, "\n{peer} finished {} of {} mutants.\n", self.finished_count, self.count_mutants())?;
        writeln!(out, "| Queries put to {peer} | {} |\n|---|--:|", self.comparisons.values().sum::<usize>())?;
        for (comparison, text) in COMPARISONS {
            writeln!(out, "| {} | {} |", text.replace("PEER", peer), get_count(&self.comparisons, comparison))?;
        }
        let rejection_count = get_count(&self.total.findings, Finding::PeerRejectsModel);
        writeln!(out, "| Fault: models that {peer} refuses or warns of | {rejection_count} |")
    }
}

const VERDICTS: [(Verdict, &str); 4] = [
    (Verdict::Proved, "`proved`"),
    (Verdict::GoalsProved, "`unproved` for an annotation or a contract, with every goal proved"),
    (Verdict::Attack, "`attack`"),
    (Verdict::Unproved, "`unproved`, with a goal neither proved nor attacked"),
];

const FINDINGS: [(Finding, &str); 7] = [
    (Finding::OnlyRandomlyViolated, "Of those, broken by the random attacker"),
    (Finding::ProvedAndAttacked, "Fault: a goal is proved and attacked"),
    (Finding::RandomAttackerRefutesProof, "Fault: the random attacker violates a proved goal"),
    (Finding::RandomAttackerRefutesBound, "Fault: it needs fewer runs than the search"),
    (Finding::RejectedCertificate, "Fault: the kernel rejects a certificate"),
    (Finding::ObfuscationChangesVerdict, "Fault: renaming, reordering and reformatting change a verdict"),
    (Finding::Panic, "Fault: a panic"),
];

/// `PEER` stands for the peer's name.
const COMPARISONS: [(Comparison, &str); 8] = [
    (Comparison::BothProve, "Both prove it"),
    (Comparison::BothAttack, "Both find an attack"),
    (Comparison::PeerRefutesProof, "Fault: Cryptyc proves it and PEER finds an attack"),
    (Comparison::PeerProvesAttacked, "Fault: Cryptyc finds an attack and PEER proves it"),
    (Comparison::OnlyPeerAttacks, "PEER finds an attack and Cryptyc says `unproved`"),
    (Comparison::OnlyPeerProves, "PEER proves it and Cryptyc says `unproved`"),
    (Comparison::PeerUnknown, "PEER cannot tell"),
    (Comparison::PeerTimeout, "PEER does not finish"),
];

const EXCLUSIONS: [(Exclusion, &str); 4] = [
    (Exclusion::Invalid, "invalid"),
    (Exclusion::NoGoal, "with no goal"),
    (Exclusion::OtherPopulation, "of another population"),
    (Exclusion::NotForPeer, "not given to the other verifier"),
];

/// As Markdown.
impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.write_counts(out)?;
        let describe = |(exclusion, text)| self.exclusions.get(exclusion).map(|count| format!("{count} {text}"));
        let exclusions: Vec<_> = EXCLUSIONS.iter().map(|(it, text)| (it, text)).filter_map(describe).collect();
        if !exclusions.is_empty() {
            writeln!(out, "\nNot counted: {}.", exclusions.join(", "))?;
        }
        self.peer.map_or(Ok(()), |peer| self.write_comparisons(out, peer.get_name()))
    }
}
