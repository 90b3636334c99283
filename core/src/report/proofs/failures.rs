//! Renders the obligations that have no proof as diagnostics.
//!
//! An open case has not been replayed, so what it says of the attacker is phrased as a condition and never as a fact.

use cryptyc_ir::{self as ir, Case, Head, RoleKind, Sort};
use cryptyc_solver::limits::MAX_UNROLLINGS;
use cryptyc_solver::proof::{OpenCase, StopReason};
use rustc_hash::FxHashSet;

use super::ProofRenderer;
use super::case::{CasePrinter, list_items};
use crate::diagnostic::{Code, Diagnostic, all_are, counted};
use crate::lower::{Lowered, Obligation};
use crate::model::{Action, Condition, Fact, GoalId, Protocol, StepId, Subject, TypeKind};
use crate::prove::{Cause, Failure};
use crate::report::terms::TermPrinter;
use crate::source::Span;
use crate::terms::Op;
use crate::typecheck::{ContractFailure, ContractFailureKind};

/// The most runs of an open case that are described.
const MAX_DESCRIBED_RUNS: usize = 6;

const INVARIANT_HELP: &str = "`assert` an invariant where the state is written: once proved, it serves as a lemma";

/// Renders those of `failures` that repeat no other. `lowered` is present if the solver has run.
pub(crate) fn render_failures(model: &Protocol, lowered: Option<&Lowered>, failures: &[&Failure]) -> Vec<Diagnostic> {
    if failures.is_empty() {
        return vec![];
    }
    let renderer = lowered.map(|lowered| ProofRenderer::new(model, lowered));
    let obligations = failures.iter().filter_map(|failure| failure.obligation);
    let get_goal_span =
        |obligation| if let Obligation::Goal(goal) = obligation { Some(model.goals[goal].span) } else { None };
    let goal_spans: FxHashSet<_> = obligations.clone().filter_map(get_goal_span).collect();
    let is_output = |step: StepId| matches!(model.steps[step].action, Action::Output { .. });
    let has_failed_sender = obligations.clone().any(|it| matches!(it, Obligation::Contracts(step) if is_output(step)));
    let is_repetition = |failure: &Failure| match failure.obligation {
        Some(Obligation::Annotation(step)) => goal_spans.contains(&model.steps[step].span),
        // A receiver cannot rely on a contract that a sender breaks.
        Some(Obligation::Contracts(step)) => has_failed_sender && !is_output(step),
        _ => false,
    };
    let render = |failure: &&Failure| {
        let diagnostic = render_failure(model, renderer.as_ref(), failure);
        let subject =
            if matches!(failure.obligation, Some(Obligation::Contracts(_))) { "contract" } else { "annotation" };
        match goal_spans.is_empty() && !model.goals.is_empty() && failure.obligation.is_some() {
            true => diagnostic.note(format!("every goal is proved: only the {subject} is not")),
            false => diagnostic,
        }
    };
    failures.iter().filter(|failure| !is_repetition(failure)).map(render).collect()
}

pub(super) fn render_failure(model: &Protocol, renderer: Option<&ProofRenderer>, failure: &Failure) -> Diagnostic {
    let span = match failure.obligation {
        Some(Obligation::Goal(goal)) => model.goals[goal].span,
        Some(Obligation::Annotation(step) | Obligation::Contracts(step) | Obligation::Challenge(step)) => {
            model.steps[step].span
        }
        None => model.roles.first().map_or(Span::START, |role| role.span),
    };
    let mut diagnostic = match (failure.cause, failure.obligation) {
        (Cause::Stopped(StopReason::NotInjective), Some(Obligation::Goal(_))) => Diagnostic::error(
            Code::EndMayReplay,
            span,
            "injective agreement is not proved: two `end`s may match one `begin`",
        )
        .help("have each `begin` answer a nonce that this role generates, remember what is accepted in a `table` or a counter, or write `begin!` if a replay is harmless"),
        (
            Cause::Stopped(StopReason::Satisfiable | StopReason::NotInjective) | Cause::ReservationConflict,
            Some(obligation),
        ) => render_obligation(model, obligation, failure, span),
        (cause @ Cause::Stopped(StopReason::UnrollingLimit(_) | StopReason::OutOfFuel), _)
            if renderer.is_some_and(|renderer| !renderer.lowered.source_map.records.is_empty()) =>
        {
            render_limit(renderer, cause, span).help(INVARIANT_HELP)
        }
        (cause, _) => render_limit(renderer, cause, span),
    };
    match (failure.cause, failure.obligation) {
        (Cause::ReservationConflict, _) => diagnostic
            .notes
            .push("a `begun` reserves a `begin` for one nonce, and the file needs one `begin` for two".into()),
        (Cause::Stopped(StopReason::NotInjective), Some(Obligation::Annotation(_))) => diagnostic
            .notes
            .push("a `begin` precedes it, but nothing shows that no other run relies on the same one".into()),
        _ => {}
    }
    if let (Some(renderer), Some(open_case @ OpenCase { case: Some(case), .. })) = (renderer, &failure.open_case) {
        describe_open_case(renderer, open_case, case, &mut diagnostic);
    }
    diagnostic
}

fn render_limit(renderer: Option<&ProofRenderer>, cause: Cause, span: Span) -> Diagnostic {
    let build_error = |message: &str| Diagnostic::error(Code::ProofGivenUp, span, message);
    match cause {
        Cause::Stopped(StopReason::UnrollingLimit(step)) => {
            let mut diagnostic = build_error("the proof stopped at the limit on unrolling")
                .note(format!(
                    "a case may repeat a step {MAX_UNROLLINGS} times, and no lemma was found that ends the sequence"
                ))
                .help("give each kind of message its own tag, or write a contract for a message that is forwarded");
            let span = renderer.and_then(|renderer| renderer.get_span(step));
            diagnostic
                .related
                .extend(span.map(|span| (span, "each run that executes this may depend on another".into())));
            diagnostic
        }
        Cause::Stopped(StopReason::DepthLimit) => build_error("the proof stopped at the limit on the depth of terms")
            .note(format!("a case has a term that is more than {} levels deep", ir::MAX_TERM_DEPTH)),
        Cause::Stopped(StopReason::Cancelled) => build_error("the proof was cancelled"),
        Cause::TooLarge => build_error("the proof stopped at the limit on the size of a protocol")
            .note("the roles have too many subterms, or an `if` has too many keys that are variables"),
        Cause::Rejected => build_error("the kernel rejected the solver's proof")
            .note("this is a fault in Cryptyc, and says nothing about the protocol")
            .help("report it, with this file"),
        Cause::Stopped(_) | Cause::ReservationConflict => build_error("the proof stopped at the limit on fuel")
            .note("it has too many cases")
            .help("give each kind of message its own tag, or write contracts so that each role is checked alone"),
    }
}

/// The error for an obligation that has a case which no rule refutes.
fn render_obligation(model: &Protocol, obligation: Obligation, failure: &Failure, span: Span) -> Diagnostic {
    match obligation {
        Obligation::Goal(goal) => render_goal(model, goal),
        Obligation::Annotation(step) => {
            let mut diagnostic = Diagnostic::error(Code::AnnotationNotProved, span, "this annotation is not proved");
            if let Action::Claim(fact) = &model.steps[step].action {
                diagnostic.help = Some(suggest_annotation(fact).into());
            }
            diagnostic
        }
        Obligation::Contracts(_) => render_contract(model, failure.contract, span),
        Obligation::Challenge(_) => {
            Diagnostic::error(Code::SecretMayLeak, span, "the secrecy of this challenge is not proved")
                .note("a `SoshChall` must stay secret, and a `SophChall` must until its facts are discharged")
                .help("encrypt it for its holders, or declare it `PoshChall()`")
        }
    }
}

fn render_goal(model: &Protocol, goal: GoalId) -> Diagnostic {
    let span = model.goals[goal].span;
    let (name, is_forward, is_own_secret) = match model.goals[goal].subject {
        Subject::Eventually(_) => (String::new(), false, false),
        Subject::Global(global) => {
            (model.globals[global].name.clone(), model.globals[global].ty.is_forward_secret(), true)
        }
        Subject::Step(step) => match &model.steps[step].action {
            &Action::Secret { value, is_forward, .. } => {
                let mut abbreviations = model.roles[model.steps[step].role].abbreviations.iter();
                let abbreviation = abbreviations.find(|it| it.term == value && it.arguments.is_empty());
                let name = abbreviation.map_or_else(|| model.print_term(value), |it| it.name.clone());
                (name, is_forward, matches!(model.terms.get_op(value), Op::Fresh(..) | Op::Global(_)))
            }
            Action::Assert { .. } => {
                return Diagnostic::error(Code::AnnotationNotProved, span, "this assertion is not proved")
                    .help(INVARIANT_HELP);
            }
            _ => {
                let message = "the correspondence is not proved: this `end` may have no earlier `begin`";
                return Diagnostic::error(Code::EndNotBegun, span, message).help(
                    "first read a message that only a run past the `begin` can send, and that contains every value of the label",
                );
            }
        },
    };
    let (code, property, help) = match (is_forward, is_own_secret) {
        (true, _) if matches!(model.goals[goal].subject, Subject::Global(_)) => (
            Code::NotForwardSecret,
            "forward secrecy",
            "a long-term secret leaks with the others, so declare it `Private`",
        ),
        (true, _) => {
            (Code::NotForwardSecret, "forward secrecy", "protect it with a `dh` of two fresh, authenticated shares")
        }
        (false, true) => {
            (Code::SecretMayLeak, "secrecy", "send it only under keys that stay secret while its holders are honest")
        }
        (false, false) => {
            (Code::SecretNotProved, "secrecy", "take it from messages that the attacker can neither construct nor open")
        }
    };
    Diagnostic::error(code, span, format!("the {property} of `{name}` is not proved")).help(help)
}

fn suggest_annotation(fact: &Fact) -> &'static str {
    let Condition::Has { ty, .. } = &fact.condition else {
        return "restate only what a message that this role has checked guarantees";
    };
    match &ty.kind {
        TypeKind::Un => "write `Any` for a value that may be secret",
        TypeKind::Public { .. } => {
            "write `Un` for a value that may come from the attacker, and `Any` for one that may be secret"
        }
        TypeKind::Server => "write `Host` for a host that may be compromised",
        TypeKind::Response { facts, .. } if !facts.is_empty() => {
            "`begin` the facts, once for each nonce, before the response is sent"
        }
        TypeKind::Key { .. } if ty.is_secret() => {
            "write the type that the key was generated with, or `Private` if only its secrecy matters"
        }
        _ => "write the type that the value was generated with, or `Any`",
    }
}

fn render_contract(model: &Protocol, failure: Option<ContractFailure>, span: Span) -> Diagnostic {
    let Some(ContractFailure::Tagged { tag, kind }) = failure else {
        let diagnostic =
            Diagnostic::error(Code::ContractNotKept, span, "this message is not proved to keep the contracts");
        return match failure {
            None => diagnostic,
            Some(_) => diagnostic
                .note("a variable is the whole body under a key, and its value may have a tag with a contract")
                .help("put the variable under a tag of its own"),
        };
    };
    let (name, tag_span) = (&model.tags[tag].name, model.tags[tag].span);
    let message = format!("this message is not proved to keep the contract of `{name}`");
    let diagnostic = Diagnostic::error(Code::ContractNotKept, span, message);
    let key_help = "make the contract agree with the key's type, or omit the contract";
    match kind {
        ContractFailureKind::UntypedKey => diagnostic
            .related(tag_span, "the contract is declared here")
            .note("the key is not known to have a key type, so it authorizes for nobody")
            .help("generate the key with a type such as `SharedKey(a, b)`, or omit the contract"),
        ContractFailureKind::ParameterCount { expected, actual } => diagnostic
            .related(tag_span, format!("the contract has {}", counted(expected, "`Auth` parameter")))
            .note(format!("the key authorizes for {}", counted(actual, "term")))
            .help(key_help),
        ContractFailureKind::FieldMismatch => {
            diagnostic.related(tag_span, "the fields are not known to match these patterns").help(key_help)
        }
        ContractFailureKind::Fact(fact_span) => diagnostic
            .related(fact_span.unwrap_or(tag_span), "this is not proved at the sender")
            .help(format!("state only what holds for every sender, or write `tag {name};` with no contract")),
    }
}

fn describe_open_case(renderer: &ProofRenderer, open_case: &OpenCase, case: &Case, diagnostic: &mut Diagnostic) {
    let (printer, protocol, notes) =
        (CasePrinter::new(renderer, case), &renderer.lowered.protocol, &mut diagnostic.notes);
    let is_participant = |&run: &ir::RunId| protocol.roles[case.trace.runs[run].role].kind.is_honest();
    let runs: Vec<_> = case.trace.runs.indices().filter(is_participant).collect();
    for &run in runs.iter().take(MAX_DESCRIBED_RUNS) {
        let line = printer.find_last_step(run).map(|step| renderer.describe_step(step)).unwrap_or_default();
        let prefix = if run == runs[0] { "in the open case, " } else { "" };
        notes.push(format!("{prefix}{} reaches {line}{}", printer.describe_run(run), printer.describe_bindings(run)));
    }
    if runs.len() > MAX_DESCRIBED_RUNS {
        notes.push(format!("the case has {}", counted(runs.len() - MAX_DESCRIBED_RUNS, "more run")));
    }
    let calls = case.trace.runs.indices().filter_map(|run| printer.describe_oracle_call(run));
    notes.extend(calls.take(MAX_DESCRIBED_RUNS).map(|call| format!("in it the attacker {call}")));
    if renderer.presentation.is_visible(open_case.goal) {
        if case.trace.runs.iter().any(|run| protocol.roles[run.role].kind == RoleKind::Reveal) {
            diagnostic.help =
                Some("if the goal need not survive one of these reveals, name it in `unless revealed (...)`".into());
        }
        let premises = protocol.goals[open_case.goal].clauses[open_case.clause].premises.iter();
        let evaluate = |term| printer.get_value(ir::RunId::new(0), term);
        let premises: Vec<_> = premises.filter_map(|it| printer.describe_event_premise(it, evaluate)).collect();
        if !premises.is_empty() {
            notes.push(format!("nothing excuses the case, since {}", list_items(&premises, String::clone)));
        }
    }
    let hosts: Vec<_> = printer.list_compromised_hosts().into_iter().map(|host| printer.quote_term(host)).collect();
    if !hosts.is_empty() {
        notes.push(format!("the case assumes that {}", all_are(&hosts, "compromised")));
    }
    let (terms, mut visited) = (&case.trace.terms, FxHashSet::default());
    let is_nontrivial = |term| {
        !terms.is_variable(term)
            && printer.split_handle(term).is_none()
            && !terms.get_sort(term).is_subset_of(Sort::PUBLIC | Sort::PUBLIC_KEY)
    };
    let known: Vec<_> =
        case.known.iter().copied().filter(|&term| is_nontrivial(term) && visited.insert(term)).collect();
    if !known.is_empty() {
        notes.push(format!("the attacker would have to know {}", list_items(&known, |&term| printer.quote_term(term))));
    }
    let is_constructed = |&&(term, creation): &&(ir::TermId, Option<ir::Event>)| {
        let is_public = |symbol: ir::SymbolId| protocol.signature.symbols[symbol].access == ir::Access::Public;
        creation.is_none()
            && matches!(terms.get_head(term), Head::Symbol(symbol) if is_public(symbol))
            && printer.get_private_key(term).is_none()
    };
    let constructed: Vec<_> = open_case.origins.iter().filter(is_constructed).collect();
    if !constructed.is_empty() {
        notes.push(format!(
            "of these it would construct {}",
            list_items(&constructed, |origin| printer.quote_term(origin.0))
        ));
    }
    diagnostic.related.extend(list_candidate_begins(renderer, &printer, open_case.goal, case));
}

/// If the case is that of an agreement goal, its first events that have the goal's label or one with the same words.
fn list_candidate_begins(
    renderer: &ProofRenderer,
    printer: &CasePrinter,
    goal: ir::GoalId,
    case: &Case,
) -> Vec<(Span, String)> {
    let protocol = &renderer.lowered.protocol;
    let Some(agreement) = &protocol.goals[goal].agreement else { return vec![] };
    let describe_event = |event: &ir::Event| {
        let ir::Action::Event { label, .. } = &protocol.steps[event.step].action else { return None };
        let arguments = label.arguments.iter().map(|&argument| printer.get_value(event.run, argument));
        let arguments: Vec<_> = (label.name == agreement.label.name).then(|| arguments.collect::<Option<_>>())??;
        let text =
            format!("{} begins `{}`", printer.describe_run(event.run), printer.print_label(label.name, &arguments));
        Some((renderer.get_span(event.step)?, text))
    };
    case.trace.events.iter().filter_map(describe_event).take(MAX_DESCRIBED_RUNS).collect()
}
