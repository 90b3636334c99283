//! The one pipeline from a text to a report. It runs in stages, so that an editor can show each answer as it comes.

mod assumptions;
mod attacks;
mod cancellation;
mod closed;
mod expect;
mod gather;
mod outline;
mod proving;
mod reachability;
#[cfg(test)]
mod snapshot_tests;
mod vacuity;

use std::sync::OnceLock;

pub(crate) use assumptions::list_constant_hosts;
use cryptyc_ir::ValidProtocol;
use cryptyc_solver::Driver;
pub use expect::Disagreement;
use oxc_index::index_vec;

use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::export;
use crate::lower::closed::LoweredProgram;
use crate::lower::presentation::Presentation;
use crate::lower::{Lowered, lower_protocol};
use crate::model::{self, Attacker, Imports, Loaded, Protocol};
use crate::prove::Proofs;
use crate::prove::closed::StateSpace;
use crate::report::{Report, render_refusal};
use crate::source::{FileId, Source, Span};

/// How far to search.
#[derive(Clone, Copy, Default)]
pub struct SearchOptions<'a> {
    /// The most honest runs in an attack. Without it, the bound is the one in `docs/limits.md`.
    pub runs: Option<u32>,
    /// Lends a long search more cores, hears of its progress, and can cancel it.
    pub driver: Option<&'a dyn Driver>,
}

/// One file on its way through the stages. A stage does nothing to an invalid file, and `report` can follow any.
pub struct Check {
    loaded: Loaded,
    /// The diagnostics of `loaded`, or the errors that prevented loading.
    load_diagnostics: Vec<Diagnostic>,
    lowered: OnceLock<Option<Lowered>>,
    /// For a closed file.
    program: OnceLock<Option<LoweredProgram>>,
    states: Option<StateSpace>,
    proofs: Option<Proofs>,
    outcomes: attacks::Outcomes,
    reach: Option<reachability::ReachabilityResults>,
    interrupted: bool,
}

/// Runs every stage on a file that imports no other.
pub fn check(name: &str, text: &str) -> Report {
    let mut no_imports = |_: &str, _: &str| Err("no other file was given".to_owned());
    let mut check = Check::load(Source::new(name, text), None, &mut no_imports);
    check.prove_and_search(SearchOptions::default()).reach().report()
}

impl Check {
    /// Reads the file and its imports. An `attacker` overrides the file's own.
    pub fn load(source: Source, attacker: Option<Attacker>, imports: &mut Imports) -> Self {
        Self::from_loaded(model::load(source, attacker, imports))
    }

    /// Stands for a file that could not be read, so that it is reported like any other invalid one.
    pub fn unreadable(name: &str, reason: &str) -> Self {
        let start = Span { file: FileId::new(0), start: 0, end: 0 };
        Self::refused(Source::new(name, ""), vec![Diagnostic::error(Code::Unreadable, start, reason)])
    }

    /// Stands for a file with these errors, such as those that `format` gives.
    pub fn refused(source: Source, diagnostics: Vec<Diagnostic>) -> Self {
        let protocol = Protocol { sources: index_vec![source], ..Protocol::default() };
        Self { load_diagnostics: diagnostics, ..Self::from_loaded(Loaded { protocol, ..Loaded::default() }) }
    }

    #[doc(hidden)]
    pub fn from_loaded(loaded: Loaded) -> Self {
        let outcomes = index_vec![None; loaded.protocol.goals.len()];
        let load_diagnostics = loaded.render_diagnostics();
        Self {
            loaded,
            load_diagnostics,
            lowered: OnceLock::new(),
            program: OnceLock::new(),
            states: None,
            proofs: None,
            outcomes,
            reach: None,
            interrupted: false,
        }
    }

    #[doc(hidden)]
    pub fn loaded(&self) -> &Loaded {
        &self.loaded
    }

    /// The protocol, unless the file is invalid.
    #[doc(hidden)]
    pub fn protocol(&self) -> Option<&Protocol> {
        let is_valid = self.load_diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error);
        is_valid.then_some(&self.loaded.protocol)
    }

    /// The protocol in the IR, unless the file is invalid or too large.
    #[doc(hidden)]
    pub fn get_lowered(&self) -> Option<&Lowered> {
        self.lowered.get_or_init(|| lower_protocol(self.protocol()?).ok()).as_ref()
    }

    /// The protocol in the IR, with what is needed to print its terms and traces.
    fn build_presentation(&self) -> Option<(&ValidProtocol, Presentation)> {
        self.get_lowered().map(|lowered| (&lowered.protocol, Presentation::new(&self.loaded.protocol, lowered)))
    }

    /// Looks for an attack on each goal that has not been proved. It is the one stage that can take long.
    pub fn search(&mut self, options: SearchOptions) -> &mut Self {
        let goals = self.outcomes.indices().collect();
        self.search_among(goals, options, Self::expected_attacks)
    }

    /// As `search`, for some of `Report::goals`, and as hard for each as if it were the only one.
    pub fn search_goals(&mut self, goals: &[usize], options: SearchOptions) -> &mut Self {
        let goals: Vec<_> = self.outcomes.indices().filter(|goal| goals.contains(&goal.index())).collect();
        self.search_among(goals.clone(), options, |_| goals)
    }

    /// Whether the last stage was cancelled before it was done.
    pub fn is_interrupted(&self) -> bool {
        self.interrupted
    }

    /// What the stages so far have found.
    pub fn report(&self) -> Report {
        gather::report(self)
    }

    /// The same processes, attacker and goals as a model for ProVerif. `None` if the file is invalid, or if
    /// `list_proverif_errors` is not empty.
    pub fn to_proverif(&self) -> Option<String> {
        export::proverif(self.protocol()?).ok()
    }

    /// An error for each construct of a valid file that a model for ProVerif cannot represent.
    pub fn list_proverif_errors(&self) -> Vec<Diagnostic> {
        self.export(export::Target::Proverif).and_then(Result::err).unwrap_or_default()
    }

    /// The same roles, attacker and goals as a model for `target`, or an error for each construct that it cannot represent.
    /// `None` if the file is invalid.
    pub fn export(&self, target: export::Target) -> Option<Result<String, Vec<Diagnostic>>> {
        let render = |refusals: Vec<_>| refusals.into_iter().map(|refusal| render_refusal(target, refusal)).collect();
        Some(target.export(self.protocol()?).map_err(render))
    }
}
