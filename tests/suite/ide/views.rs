//! Hovers, document symbols, highlights, inlay hints and fixes.

use cryptyc_core::ide::{self, Class};
use cryptyc_core::{SearchOptions, Verdict};
use cryptyc_tests::corpus;

use super::{MAIN_TEXT, analyze, analyze_at_cursor, get_text, place_cursor};

fn get_hover_text(text: &str) -> String {
    let (analysis, offset) = analyze_at_cursor(text);
    let report = analysis.check().prove().search(SearchOptions::default()).reach().report();
    analysis
        .hover(offset, &report.goals)
        .map(|it| [vec![it.signature], it.notes].concat().join("\n"))
        .unwrap_or_default()
}

#[test]
fn a_hover_shows_the_type_the_owners_and_the_verdict() {
    for (marked_text, expected) in [
        ("note($text)", "text : Private\n"),
        ("note($text)", "so here it is held by `b`"),
        ("note($text)", "secret while `b` is honest"),
        ("(a, $sealed)", "It stands for `{ note(text) }key(a, b)`"),
        ("end (a sends $text", "text : Any\n"),
        ("$Private", "the attacker never knows"),
        ("$Private", "held by `b`"),
        ("}$key", "fun key (a : Host, b : Host) : SharedKey(a, b)\nThe key of two hosts, in this order."),
        ("$note", "tag note"),
        ("establish $Receiver", "server Receiver (b : Host)"),
        ("output $socket", "socket : Socket"),
        ("$end (a", "end (a sends text to b)\nThe goal `end (a sends text to b)` is proved"),
        ("$end (a", "excused if `a` is compromised"),
        ("$output", "Sends a message"),
    ] {
        let hover = get_hover_text(&place_cursor(marked_text));
        assert!(hover.contains(expected), "{marked_text}: {hover}");
    }
    assert_eq!(get_hover_text(&place_cursor("{\n $ establish")), "");
    assert!(get_hover_text(&place_cursor("$end (a").replace("begin!", "begin")).contains("is broken by an attack"));
    assert!(
        get_hover_text(&place_cursor("note($text)").replace("output socket is", "output"))
            .starts_with("text : Private\n")
    );
}

#[test]
fn hover_shows_what_the_role_states_of_a_value() {
    let text = "fun k (a : Host) : SharedKey(a);
        server S (a : Host) at a is (s : Socket) {
          input s is { x : Any, y : Un }k(a);
          assert x : Private(a);
          output s is (y, hash(x));
        }";
    let (secret, public) =
        (get_hover_text(&text.replace("hash(x", "hash($x")), get_hover_text(&text.replace("is (y", "is ($y")));
    assert!(secret.contains("The goal on line 4 states that it is secret while `a` is honest."), "{secret}");
    assert!(public.contains("Line 3 states that it is `Un`.") && !public.contains("secret"), "{public}");
}

#[test]
fn symbols_nest_the_names_of_a_role() {
    let symbols = analyze(&format!("{MAIN_TEXT}tag one, two; fun f (h : Host) : Un;")).symbols();
    let actual = symbols.iter().map(|it| (it.name.as_str(), it.class, it.detail.as_str(), it.children.len()));
    let expected = [
        ("Sender", Class::Role, "(a : Host, b : Host)", 5),
        ("Receiver", Class::Role, "(b : Host)", 4),
        ("one", Class::Tag, "", 0),
        ("two", Class::Tag, "", 0),
        ("f", Class::Function, "(h : Host) : Un", 0),
    ];
    assert_eq!(actual.collect::<Vec<_>>(), expected);
}

#[test]
fn a_keyword_used_as_a_name_is_highlighted_as_a_name() {
    let analysis = analyze("tag end; client C at A is { new (is : Un); begin (A is at end); let x = end(hash(is)); }");
    let actual = analysis.highlights().into_iter().map(|it| format!("{}:{:?}", get_text(&analysis, it.span), it.class));
    let expected = "tag:Keyword end:Tag client:Keyword C:Role at:Keyword A:Constant is:Keyword new:Keyword is:Variable \
        Un:Type begin:Keyword A:Constant is:Variable at:Word end:Word let:Keyword x:Variable end:Tag hash:Function is:Variable";
    assert_eq!(actual.collect::<Vec<_>>().join(" "), expected);
}

#[test]
fn every_identifier_of_a_valid_file_is_classified() {
    for file in corpus::list_valid_protocols().iter().filter(|file| !file.text.contains("import")) {
        let analysis = analyze(&file.text);
        let mut rest = file.text.clone();
        for word in analysis.highlights().iter().rev() {
            rest.replace_range(word.span.start as usize..word.span.end as usize, "");
        }
        let code = rest.lines().map(|line| line.split("//").next().unwrap());
        assert!(code.clone().all(|line| !line.contains(char::is_alphabetic)), "{}: {rest}", file.name);
    }
}

#[test]
fn hints_name_the_owners_of_bare_types() {
    let text = format!("{MAIN_TEXT}client Alone at A is {{ new (x : Private, y : Private(A)); }}");
    let hints = analyze(&text).hints();
    let actual: Vec<_> =
        hints.iter().map(|hint| (&text[hint.offset as usize - 10..hint.offset as usize], hint.text.as_str())).collect();
    assert_eq!(actual, [(" : Private", "held by b"), (" : Private", "held by nobody")]);
}

#[test]
fn a_fix_repairs_the_file() {
    for marked_text in
        [place_cursor("note($text)").replace("$text", "$txet"), place_cursor("(a, sealed)$;").replace("$;", "$")]
    {
        let (analysis, offset) = analyze_at_cursor(&marked_text);
        let diagnostics = analysis.check().report().diagnostics;
        assert_eq!(ide::fixes(&diagnostics, 0, 5).count(), 0);
        let (_, fix) = ide::fixes(&diagnostics, offset, offset).next().expect(&marked_text);
        let mut text = marked_text.replace('$', "");
        text.replace_range(fix.span.start as usize..fix.span.end as usize, &fix.replacement);
        assert_eq!(analyze(&text).check().prove().report().verdict, Verdict::Proved);
    }
}
