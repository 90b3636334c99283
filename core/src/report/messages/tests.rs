//! Snapshots of rendered diagnostics. Run with `UPDATE_EXPECT=1` to update them.

use std::fmt::Write;

use expect_test::expect_file;

use crate::diagnostic::Code;
use crate::model;
use crate::source::Source;

/// Prints every field of every front-end diagnostic of `text`.
fn print_diagnostics(text: &str) -> String {
    let loaded = model::load(Source::new("test.cry", text), None, &mut |_, _| Err("no such file".into()));
    let mut output = String::new();
    for diagnostic in loaded.render_diagnostics() {
        let (severity, code) = (diagnostic.severity, diagnostic.code.name());
        _ = writeln!(output, "{severity:?}[{code}] at {:?}: {}", &text[diagnostic.span.range()], diagnostic.message);
        diagnostic
            .related
            .iter()
            .for_each(|(span, label)| _ = writeln!(output, "  at {:?}: {label}", &text[span.range()]));
        diagnostic.notes.iter().for_each(|note| _ = writeln!(output, "  note: {note}"));
        diagnostic.help.iter().for_each(|help| _ = writeln!(output, "  help: {help}"));
        if let Some(fix) = diagnostic.fix {
            _ = writeln!(output, "  fix: {}: {:?} -> {:?}", fix.title, &text[fix.span.range()], fix.replacement);
        }
    }
    output
}

#[test]
fn renders_the_example_of_each_explain_page() {
    let examples = Code::ALL.iter().filter_map(|code| code.page().split("```cry\n").nth(1)?.split("```").next());
    let output: String = examples.map(print_diagnostics).collect();
    expect_file!["snapshots/explain_pages.txt"].assert_eq(&output);
}

#[test]
fn renders_help_for_common_mistakes() {
    let in_role = |declarations: &str, statements: &str| {
        format!("{declarations} server B (a : Host, b : Host) at b is (s : Socket) {{ {statements} }}")
    };
    let key_pair = "fun sk (h : Host) : PrivateKey(h); fun pub (h : Host) : PublicKey(h);";
    let texts = [
        "A -> B : {Na, A}pk(B)".into(),
        in_role("", "input s is (a, Nb); output s is Nb;"),
        in_role("", "new (nonceA : Un); input s is nonceB;"),
        in_role("", "new (challenge : Un); input s is chalenge;"),
        in_role("", "output s is Na;"),
        in_role("", "establish B at Sam is (t : Socket);"),
        in_role("", "output s is ({| a |}sk(b), { a }longTerm(a, b), {| a |}pk(a), XOR(a, b));"),
        in_role("", "output s is (a ^ b, a XOR hash(a, b) XOR b);"),
        in_role(key_pair, "new (M : Private); output s is {M}pub(a); input s is { x : Any }sk(b);"),
        "private k : SharedKey(Alice); client C at Alcie is { }".into(),
        "private k : SharedKey(Vendor); client C at Vendro is { }".into(),
        "private k : SharedKey(Alice); client C at Alice is { } client D at Alcie is { let x = k; }".into(),
        in_role("", "assert a : Private(a, b);"),
        "private Alice : Host; client C (a : Private) at a is { }".into(),
        in_role("", "new (word : Password);"),
        in_role("", "match a is b;\r   \noutput s is (a;\n"),
    ];
    let output: String = texts.iter().map(|text| format!("# {text:?}\n{}\n", print_diagnostics(text))).collect();
    expect_file!["snapshots/common_mistakes.txt"].assert_eq(&output);
}
