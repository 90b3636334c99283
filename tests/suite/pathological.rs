//! Pathological inputs. Each goes through every stage and every output format.

use cryptyc_core::{Check, Report, Sarif, SearchOptions, Source, Style, Verdict, decode, format};

const HUGE_COUNT: usize = 200_000;

/// The maximum total size of all outputs. Printing a shared term as a tree would far exceed it.
const MAX_OUTPUT_BYTES: usize = 4 << 20;

fn build_role(declarations: &str, statements: &str) -> String {
    format!(
        "fun k (a : Host, b : Host) : SharedKey(a, b); {declarations}
        server R (a : Host, b : Host) at a is (s : Socket) {{ new (x : Private);\n{statements}\n}}"
    )
}

/// Repeats `template` for lines 1 to `count`, with `#` replaced by the line number and `@` by its predecessor.
fn repeat_lines(count: usize, template: &str) -> String {
    (1..=count).map(|n| template.replace('#', &n.to_string()).replace('@', &(n - 1).to_string()) + "\n").collect()
}

/// Returns the report and the concatenation of every output. Every `import` reads the file itself.
fn render_all_outputs(text: &str) -> (Report, String) {
    let (source, style) = (Source::new("pathological.cry", text), Style::default());
    let mut check = Check::load(source.clone(), None, &mut |_, _| Ok(source.clone()));
    let report = check.prove_and_search(SearchOptions::default()).reach().report();
    let mut sarif = Sarif::new(&str::to_owned);
    sarif.add(&report);
    let mut outputs = vec![report.to_text(&style), report.to_json(), sarif.finish()];
    let last = report.goals.len().saturating_sub(1);
    outputs.extend(check.why(last).map(|explanation| report.why_text(last, &explanation, &style)));
    outputs.extend(check.to_proverif());
    outputs.extend(check.export(cryptyc_core::export::Target::Tamarin).and_then(Result::ok));
    for trace in report.attacks.first().into_iter().chain(check.honest_run().as_ref().map(|run| &run.0)) {
        outputs.extend([trace.to_text(&style), trace.to_svg(), trace.to_mermaid()]);
    }
    assert!(format(&source).is_ok() || report.verdict == Verdict::Invalid);
    (report, outputs.concat())
}

#[track_caller]
fn check_verdict(text: &str) -> Verdict {
    let (report, printed) = render_all_outputs(text);
    assert!(printed.len() < MAX_OUTPUT_BYTES, "{} bytes were printed", printed.len());
    report.verdict
}

#[test]
fn input_that_is_too_deep_too_long_or_binary_is_invalid() {
    let mut random = fastrand::Rng::with_seed(8);
    for statements in [
        format!("output s is {}x{};", "(".repeat(HUGE_COUNT), ")".repeat(HUGE_COUNT)),
        format!("output s is {}x;", "{x}".repeat(HUGE_COUNT)),
        format!("output s is ({}x);", "x, ".repeat(HUGE_COUNT)),
        "if a is b {\n".repeat(50_000) + &"}\n".repeat(50_000),
        "output is ;\n".repeat(HUGE_COUNT),
        decode(&(0..HUGE_COUNT).map(|_| random.u8(1..)).collect::<Vec<_>>()),
    ] {
        assert_eq!(check_verdict(&build_role("", &statements)), Verdict::Invalid);
    }
    let patterns = format!("pattern P0 = (y : Un); {}", repeat_lines(80, "pattern P# = (P@, P@);"));
    assert_eq!(check_verdict(&build_role(&patterns, "input s is P80;")), Verdict::Invalid);
}

#[test]
fn exponentially_shared_terms_are_checked_and_rendered() {
    let pairs = repeat_lines(80, "let y# = (y@, y@);");
    let named = format!("term t0 (y) = y; {}", repeat_lines(80, "term t# (y) = (t@(y), t@(y));"));
    assert_eq!(check_verdict(&build_role("", &format!("let y0 = x; {pairs} output s is hash(y80);"))), Verdict::Proved);
    for statements in [
        format!("let y0 = x; {pairs} output s is y80; input s is y80; end (b says y80);"),
        format!("input s is (y0 : Un); {pairs} begin (a says y80); end (a says y80); end (b says y80);"),
        format!("input s is (y0 : Un); {} output s is {{ x }}y80;", repeat_lines(80, "let y# = { y@ }y@;")),
        format!("input s is (y0 : Un); {} end (b says y0);", repeat_lines(80, "match y@ is (y# : Un, y#);")),
        format!("input s is (y0 : Un, z : Un); {pairs} match y80 is t80(z); end (b says y80);"),
        "output s is t80(x); input s is t80(x); end (b says x);".to_owned(),
    ] {
        assert_eq!(check_verdict(&build_role(&named, &statements)), Verdict::Attack, "{statements}");
    }
}

#[test]
fn a_role_may_have_64_hosts() {
    let shared = format!(
        "input s is (a {}); new (n : Private(a {})); {}",
        repeat_lines(64, ", h# : Host"),
        repeat_lines(64, ", h#"),
        repeat_lines(64, "output s is { n }k(a, h#);")
    );
    assert_eq!(check_verdict(&build_role("", &shared)), Verdict::Proved);
    assert_eq!(check_verdict(&build_role("", &format!("{shared} output s is n;"))), Verdict::Attack);
}

#[test]
fn only_the_end_without_a_matching_begin_violates_injectivity() {
    let matched_events = "begin (a pays x);\n".repeat(300) + &"end (a pays x);\n".repeat(300);
    assert_eq!(check_verdict(&build_role("", &matched_events)), Verdict::Proved);
    let (report, _) = render_all_outputs(&build_role("", &format!("{matched_events} end (a pays x);")));
    let violated: Vec<_> = (0..report.goals.len()).filter(|&goal| report.goals[goal].attack.is_some()).collect();
    assert_eq!(violated, [report.goals.len() - 1]);
}

#[test]
fn a_file_with_no_role_is_drawn() {
    assert!(render_all_outputs("").1.contains("sequenceDiagram"));
}

#[test]
fn a_file_that_imports_itself_is_read_once() {
    assert_eq!(check_verdict(&build_role("import pathological;", "")), Verdict::Proved);
}

#[test]
fn no_output_contains_a_terminal_control_character() {
    for character in ['\r', '\u{8}', '\u{1b}', '\u{85}', '\u{9b}', '\u{200f}', '\u{2028}', '\u{202e}', '\u{2067}'] {
        for statements in ["end (a /*?*/ pays x);", "end (a pays ? x);", "output s is (a, /*?*/ x); // ?"] {
            let (_, printed) = render_all_outputs(&build_role("", &statements.replace('?', &character.to_string())));
            assert!(!printed.contains(character), "{character:?} in {statements}");
        }
    }
}

#[test]
fn one_trace_breaks_thousands_of_goals_in_one_role() {
    for template in ["new (n# : Private); output s is n#;", "input s is (m# : Un); end (b says m#);"] {
        let (report, _) = render_all_outputs(&build_role("", &repeat_lines(2_000, template)));
        assert_eq!((report.attacks.len(), report.attacks[0].conclusions.len()), (1, 2_000), "{template}");
    }
}
