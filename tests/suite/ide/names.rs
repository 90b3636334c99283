//! Definitions, references and renaming.

use cryptyc_core::ide::{Analysis, MAIN};
use cryptyc_core::{Span, Verdict};
use cryptyc_tests::corpus;

use super::{MAIN_TEXT, analyze, analyze_at_cursor, place_cursor};

/// Returns the file index and the line of each span.
fn get_lines(analysis: &Analysis, spans: impl IntoIterator<Item = Span>) -> Vec<(usize, u32)> {
    spans.into_iter().map(|span| (span.file.index(), analysis.sources()[span.file].line(span.start))).collect()
}

fn rename_at_cursor(text: &str, name: &str) -> Result<Vec<(usize, u32)>, String> {
    let (analysis, offset) = analyze_at_cursor(text);
    analysis.rename(MAIN, offset, name).map(|spans| get_lines(&analysis, spans)).map_err(|error| error.to_string())
}

#[test]
fn a_definition_is_found_in_its_own_role_or_in_an_import() {
    for (marked_text, expected) in [
        ("end (a sends te$xt", vec![(0, 10)]),
        ("note(text$)", vec![(0, 4)]),
        ("}$key(a", vec![(1, 4)]),
        ("establish $Receiver", vec![(0, 9)]),
        ("import k$eys", vec![(1, 1)]),
        ("a s$ends", vec![]),
    ] {
        let (analysis, offset) = analyze_at_cursor(&place_cursor(marked_text));
        assert_eq!(get_lines(&analysis, analysis.definition(offset)), expected, "{marked_text}");
    }
}

#[test]
fn a_rename_updates_labels_and_imports_and_no_other_definition() {
    assert_eq!(rename_at_cursor(&place_cursor("new ($text"), "body").unwrap(), [(0, 4), (0, 5), (0, 6)]);
    assert_eq!(rename_at_cursor(&place_cursor("$note"), "mémo'").unwrap(), [(0, 6), (0, 10), (1, 1)]);
    assert_eq!(rename_at_cursor(&place_cursor("$sends"), "posts").unwrap(), [(0, 5), (0, 11)]);
    assert_eq!(
        rename_at_cursor(&place_cursor("new ($text"), "note").unwrap().len(),
        3,
        "a tag and a variable may share a name"
    );
    assert_eq!(rename_at_cursor(&place_cursor("new ($text"), "text").unwrap().len(), 3);
    assert_eq!(rename_at_cursor("public $é : Un; term t = e\u{301};", "e").unwrap().len(), 2);
}

#[test]
fn a_rename_that_could_change_the_meaning_is_rejected() {
    for (marked_text, name, reason) in [
        ("new ($text", "b", "the name `b` is taken (line 2"),
        ("new ($text", "sealed", "the name `sealed` is taken"),
        ("$note", "reply", "the name `reply` is taken (line 1 of keys.cry)"),
        ("establish $Receiver", "Sender", "is taken"),
        ("new ($text", "sends", "`sends` would change its meaning (line 5"),
        ("$sends", "text", "would change its meaning"),
        ("$sends", "to", "would change its meaning"),
        ("$note", "xor", "`xor` is built in"),
        ("$note", "Xor", "would cause the error `declared-xor`"),
        ("new ($text", "end", "`end` is a keyword"),
        ("$note", "pk", "`pk` is built in"),
        ("$note", "Private", "is built in"),
        ("$note", "two words", "is not a valid name"),
        ("$note", "", "is not a valid name"),
        ("$note", "_", "is not a valid name"),
        ("$note", "1st", "is not a valid name"),
        ("$Private", "Hidden", "`Private` is built in"),
        ("$output", "send", "`output` is a keyword"),
        ("import $keys", "other", "the name of a file"),
    ] {
        let error = rename_at_cursor(&place_cursor(marked_text), name).expect_err(name);
        assert!(error.contains(reason), "{marked_text} to {name}: {error}");
    }
    assert!(rename_at_cursor("client C at $Alice is { new (x : Un); }", "x").is_err());
    let error = rename_at_cursor("client C at A is { new ($x : Un); begin (A sends); }", "sands").unwrap_err();
    assert!(error.contains("would cause the error `near-miss-word`"), "{error}");
}

#[test]
fn a_syntax_error_blocks_only_the_renames_that_it_affects() {
    let broken =
        |marked_text| place_cursor(marked_text).replace("begin! (a sends text to b);", "begin! (a sends text to;");
    assert!(rename_at_cursor(&broken("new ($text"), "body").unwrap_err().contains("fix that first (line 5"));
    assert_eq!(rename_at_cursor(&broken("let $sealed"), "box").unwrap(), [(0, 6), (0, 7)]);
    assert!(rename_at_cursor(&broken("let $sealed"), "a").unwrap_err().contains("is taken"));
    assert!(analyze(MAIN_TEXT).rename(MAIN, u32::MAX, "x").is_err());
}

#[test]
fn renaming_every_name_of_a_case_keeps_its_verdicts() {
    let verdicts = |text: &str| {
        let report = analyze(text).check().prove().report();
        assert_ne!(report.verdict, Verdict::Invalid, "{text}");
        (report.goals.iter().map(|goal| goal.verdict).collect::<Vec<_>>(), report.diagnostics.len())
    };
    for file in corpus::list_group("annotated").into_iter().chain(corpus::list_group("studies")) {
        let mut text = file.text.clone();
        for number in 0..analyze(&text).highlights().len() {
            let (analysis, name) = (analyze(&text), format!("name_{number}"));
            let word = analysis.highlights()[number];
            if word.is_definition {
                for span in analysis.rename(MAIN, word.span.start, &name).expect(&file.name).iter().rev() {
                    text.replace_range(span.start as usize..span.end as usize, &name);
                }
            }
        }
        assert_eq!(verdicts(&text), verdicts(&file.text), "{text}");
    }
}
