//! The whole check, with every output and every query of an editor. No goal is both proved and attacked.

#![no_main]

use cryptyc_core::ide::{Analysis, MAIN};
use cryptyc_core::{Check, Driver, Report, Sarif, SearchOptions, Source, Story, Style, Verdict, decode};
use cryptyc_solver::attack::{Options, find_attacks};

/// Small enough for many inputs in a second, and enough for the classic attacks.
const MAX_RUNS: Option<u32> = Some(3);
const FUEL: Option<u64> = Some(100_000);

/// Cancels a search at its first poll.
struct CancellingDriver;

impl Driver for CancellingDriver {
    fn is_cancelled(&self) -> bool {
        true
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let source = Source::new("fuzz.cry", decode(bytes));
    // Choices come from a sum of the bytes, so that an input stays a plain file that the command can read.
    let choice = bytes.iter().map(|&byte| usize::from(byte)).sum::<usize>();
    let style = Style { color: false, width: choice % 200 };
    let mut imports = |_: &str, name: &str| match name {
        "fuzz" => Ok(source.clone()),
        _ => Err("there is no such file".to_owned()),
    };
    let analysis = Analysis::new(source.clone(), None, &mut imports);
    let mut check = analysis.check();
    let options = SearchOptions { runs: MAX_RUNS, driver: Some(&CancellingDriver) };
    let report = check.prove_and_search(options).reach().report();
    assert_proofs_have_no_attack(&check, &report);
    render_report(&report, &style);
    query_editor_features(&analysis, &report, (choice % (source.text.len() + 2)) as u32);

    let goal = choice % report.goals.len().max(1);
    check.why(goal).inspect(|explanation| assert_printable(&report.why_text(goal, explanation, &style)));
    check.to_proverif().inspect(|model| assert_printable(model));
    check.export(cryptyc_core::export::Target::Tamarin).and_then(Result::ok).inspect(|model| assert_printable(model));
    check.honest_run().inspect(|(story, _)| render_story(story, &style));
});

// A changed byte seldom leaves a valid file, so most changes copy or drop a whole line or word.
libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let is_identifier = |byte: &u8| byte.is_ascii_alphanumeric();
    let (mut pieces, by_words): (Vec<_>, _) = match random.u8(..5) {
        0 | 1 => (bytes[..size].split_inclusive(|&byte| byte == b'\n').collect(), false),
        2 | 3 => (bytes[..size].chunk_by(|left, right| is_identifier(left) == is_identifier(right)).collect(), true),
        _ => (vec![], false),
    };
    let indices: Vec<_> = (0..pieces.len()).filter(|&index| !by_words || is_identifier(&pieces[index][0])).collect();
    let (Some(&from), Some(&to)) = (random.choice(&indices), random.choice(&indices)) else {
        return libfuzzer_sys::fuzzer_mutate(bytes, size, max_size);
    };
    match random.u8(..3) {
        _ if by_words => pieces[to] = pieces[from],
        0 => pieces.insert(to, pieces[from]),
        1 => pieces.swap(from, to),
        _ => _ = pieces.remove(to),
    }
    let changed = pieces.concat();
    let size = changed.len().min(max_size);
    bytes[..size].copy_from_slice(&changed[..size]);
    size
});

fn assert_proofs_have_no_attack(check: &Check, report: &Report) {
    let Some(lowered) = check.get_lowered() else { return };
    let goals: Vec<_> = lowered.protocol.goals.indices().take(report.goals.len()).collect();
    let options = Options { max_runs: MAX_RUNS, fuel: FUEL, ..Options::default() };
    for (goal, outcome) in report.goals.iter().zip(find_attacks(&lowered.protocol, &lowered.flow, &goals, options)) {
        let is_attacked = outcome.as_attack().is_some();
        assert!(!is_attacked || goal.verdict != Verdict::Proved, "proved and attacked: {goal:?} by {outcome:?}");
    }
}

fn render_report(report: &Report, style: &Style) {
    assert_printable(&report.to_text(style));
    let mut sarif = Sarif::new(&str::to_owned);
    sarif.add(report);
    for json in [report.to_json(), sarif.finish()] {
        assert_printable(&json);
        serde_json::from_str::<serde_json::Value>(&json).expect("it is JSON");
    }
    report.attacks.iter().for_each(|story| render_story(story, style));
}

fn render_story(story: &Story, style: &Style) {
    [story.to_text(style), story.to_svg(), story.to_mermaid()].iter().for_each(|drawing| assert_printable(drawing));
}

fn query_editor_features(analysis: &Analysis, report: &Report, offset: u32) {
    analysis.definition(offset);
    analysis.references(MAIN, offset);
    analysis.hover(offset, &report.goals);
    analysis.completions(offset, Vec::new);
    _ = analysis.rename(MAIN, offset, "renamed");
    _ = (analysis.symbols(), analysis.highlights(), analysis.hints());
}

/// Nothing in it can move a terminal's cursor, or reorder a line.
#[track_caller]
fn assert_printable(output: &str) {
    let is_unsafe =
        |c: char| (c.is_control() && c != '\n') || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    assert!(!output.contains(is_unsafe), "{output:?}");
}
