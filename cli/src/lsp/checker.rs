//! The thread that checks one document: the prover first, and then the search, which a newer edit cancels.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};

use cryptyc_core::ide::Analysis;
use cryptyc_core::{Check, Driver, Report, SearchOptions};
use gen_lsp_types::Diagnostic;

use super::Event;
use super::diagnostics::DiagnosticConverter;
use super::documents::Snapshot;
use super::location::DocumentKey;

/// The report after one stage of a check.
pub struct StageResult {
    pub key: DocumentKey,
    /// Identifies the version that was checked.
    pub analysis: Arc<Analysis>,
    pub report: Arc<Report>,
    /// `None` if they equal those of the previous stage.
    pub diagnostics: Option<Vec<Diagnostic>>,
}

/// Dropping it ends the thread.
pub struct Checker {
    jobs: Sender<(Snapshot, CancellationToken)>,
    current_token: CancellationToken,
}

#[derive(Clone, Default)]
struct CancellationToken(Arc<AtomicBool>);

impl Driver for CancellationToken {
    fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Checker {
    pub fn new(key: DocumentKey, events: Sender<Event>) -> Self {
        let (jobs, queue) = mpsc::channel::<(Snapshot, CancellationToken)>();
        super::spawn_thread(move || {
            for (snapshot, token) in queue {
                run_stages(&key, &snapshot, &token, &events);
            }
        });
        Self { jobs, current_token: CancellationToken::default() }
    }

    pub fn start(&mut self, snapshot: Snapshot) {
        self.cancel();
        self.current_token = CancellationToken::default();
        _ = self.jobs.send((snapshot, self.current_token.clone()));
    }

    pub fn cancel(&self) {
        self.current_token.0.store(true, Ordering::Relaxed);
    }
}

impl Drop for Checker {
    fn drop(&mut self) {
        self.cancel();
    }
}

fn run_stages(key: &DocumentKey, snapshot: &Snapshot, token: &CancellationToken, events: &Sender<Event>) {
    let options = SearchOptions { runs: None, driver: Some(token) };
    let stages: [&dyn Fn(&mut Check); 2] =
        [&|check| _ = check.prove_with_driver(token), &|check| _ = check.search(options).reach_with_driver(token)];
    let (mut check, mut previous) = (None, None::<Arc<Report>>);
    for stage in stages.iter().take_while(|_| !token.is_cancelled()) {
        let check = check.get_or_insert_with(|| snapshot.analysis.check());
        stage(check);
        let report = Arc::new(check.report());
        let has_changed = previous.replace(report.clone()).is_none_or(|it| it.diagnostics != report.diagnostics);
        let diagnostics = has_changed.then(|| DiagnosticConverter::new(snapshot, &report).convert_all());
        let (key, analysis) = (key.clone(), snapshot.analysis.clone());
        _ = events.send(Event::StageFinished(StageResult { key, analysis, report, diagnostics }));
    }
}
