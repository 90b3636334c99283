//! Encodings, line endings and invisible characters.

use cryptyc_core::diagnostic::Code;
use cryptyc_core::source::decode;

use cryptyc_tests::corpus::expand_variants;

use super::{apply_first_fix, build_role, expect_valid, get_codes, load};

const BASELINE: &str = "// Zoë's key.
private clé : SharedKey(Zoë);
server Coffre at Zoë is (prise : Socket) { /* two
  lines */
  new (秘密 : Private); // a note
  begin (Zoë écrit 秘密);
  end (Zoë écrit 秘密);
  output prise is { 秘密 }clé;
}
";

/// Returns each goal with its line, and the number of steps.
fn summarize_model(bytes: &[u8]) -> (Vec<(String, u32)>, usize) {
    let loaded = load(&decode(bytes));
    assert_eq!(loaded.diagnostics, []);
    let protocol = &loaded.protocol;
    (
        protocol.goals.iter().map(|goal| (goal.text.clone(), protocol.get_line(goal.span))).collect(),
        protocol.steps.len(),
    )
}

#[test]
fn each_encoding_gives_the_same_model() {
    let encode_as_utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{BASELINE}").encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let texts = [
        format!("\u{feff}{BASELINE}"),
        format!("{BASELINE}\u{1a}"),
        BASELINE.trim_end().to_owned(),
        BASELINE.replace('\n', "\r\n"),
        BASELINE.replace('\n', "\r"),
        BASELINE.replacen('\n', "\r\n", 3),
        BASELINE.replacen('\n', "\r", 8),
        BASELINE.replace('\n', " \u{c}\n"),
        BASELINE.replace(' ', "\t"),
        BASELINE.replace(' ', "\u{a0}"),
        BASELINE.replace(' ', "\u{202f}\u{3000}"),
        BASELINE.replace(' ', "\u{200b} \u{feff}"),
        BASELINE.replacen('é', "e\u{301}", 2).replacen('ë', "e\u{308}", 2),
    ];
    let latin_comment = [b"/* caf\xe9 \xff\xfe\x85\x92\x93\x94\x95\x96\x97 */", BASELINE.as_bytes()].concat();
    for bytes in texts.map(String::into_bytes).into_iter().chain([
        encode_as_utf16(u16::to_le_bytes),
        encode_as_utf16(u16::to_be_bytes),
        latin_comment,
    ]) {
        assert_eq!(summarize_model(&bytes), summarize_model(BASELINE.as_bytes()), "{:?}", decode(&bytes));
    }
}

#[test]
fn every_line_break_character_ends_a_comment() {
    for line_break in ['\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'] {
        let text = build_role("", &format!("// a note{line_break}new (n : Private);"));
        assert_eq!(expect_valid(&text).goals.len(), 1, "{text:?}");
        assert_eq!(get_codes(&load(&text)), [Code::HiddenCharacter]);
    }
}

#[test]
fn a_carriage_return_that_can_hide_text_is_an_error_with_a_fix() {
    for statements in [
        "new (n : Private);«\n¦\r»// what a terminal shows",
        "new (n : Private); match n is a;«\n¦\r»                ",
        "// a note«\n¦\r»new (n : Private);",
        "new (n : Private); /* a«\n¦\r»note */",
    ] {
        for line_ending in ["\n", "\r\n"] {
            let [accepted, rejected] = expand_variants(&build_role("", statements).replace('\n', line_ending));
            let loaded = load(&rejected);
            assert_eq!((loaded.is_valid, get_codes(&loaded)), (false, vec![Code::HiddenCharacter]), "{rejected:?}");
            assert_eq!(load(&accepted).diagnostics, []);
            assert_eq!(apply_first_fix(&rejected), accepted);
        }
    }
}

#[test]
fn control_and_invisible_characters_are_errors() {
    for statements in [
        "begin (go); // \u{1b}[2K",
        "begin (go); /* \u{8}\u{8}\u{8} */",
        "begin (go); // \u{9b}2K",
        "/* \u{202e} */ begin (go);",
        "// \u{2067} begin (go);",
        "\u{202e}begin (go);",
        "\u{1b}begin (go);",
        "\u{1b}[1;32mbegin (go);",
        "/* note *\u{200b}/ output s is a; /* note */",
        "begin (a\u{200d}a);",
        "begin (go\u{3164}go);",
    ] {
        let loaded = load(&build_role("", statements));
        assert!(!loaded.is_valid && get_codes(&loaded) == [Code::HiddenCharacter], "{statements:?}");
        assert!(loaded.diagnostics[0].message.is_ascii() && !loaded.diagnostics[0].message.contains('\u{1b}'));
    }
    assert!(load(&build_role("// שלום\u{200f} 👩\u{200d}💻", "")).is_valid);
}

#[test]
fn binary_content_gets_one_error() {
    assert_eq!(get_codes(&load(&decode(b"tag caf\xe9;"))), [Code::UnexpectedCharacter]);
    assert_eq!(get_codes(&load(&decode(b"t\0a\0g\0 \0t\0;\0"))), [Code::NotText]);
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..50 {
        let bytes: Vec<_> = (0..4_000).map(|_| rng.u8(1..)).collect();
        assert_eq!(get_codes(&load(&decode(&bytes))), [Code::NotText]);
    }
}
