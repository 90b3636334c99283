//! The library of protocols has the structure that its index, the page and `cryptyc example` rely on.

use std::collections::BTreeSet;

use cryptyc_tests::corpus::{self, File};
use cryptyc_tests::markdown::extract_cry_blocks;

fn read_page(path: &str) -> String {
    std::fs::read_to_string(corpus::get_root().join(path)).unwrap()
}

fn get_name(file: &File) -> &str {
    file.path.file_stem().unwrap().to_str().unwrap()
}

/// The first sentence of the comment under the verdict.
fn extract_summary(file: &File) -> String {
    let comment: String =
        file.text.lines().skip(1).map_while(|line| line.strip_prefix("// ")).flat_map(|line| [line, " "]).collect();
    format!("{}.", comment.split_once(". ").unwrap_or_else(|| panic!("{} has no summary", file.name)).0)
}

#[test]
fn the_index_has_a_row_for_each_protocol_and_no_other() {
    let row = |file: &File| {
        let path = file.name.strip_prefix("protocols/").unwrap();
        Some(format!("| [{}]({path}) | {} | {} |", get_name(file), file.get_expected_verdict()?, extract_summary(file)))
    };
    let expected: BTreeSet<_> = corpus::list_files("protocols").iter().filter_map(row).collect();
    let listed: BTreeSet<_> =
        read_page("protocols/README.md").lines().filter(|line| line.starts_with("| [")).map(str::to_owned).collect();
    assert!(expected.len() > 50);
    assert_eq!(expected.difference(&listed).collect::<Vec<_>>(), [""; 0], "missing from protocols/README.md");
    assert_eq!(listed.difference(&expected).collect::<Vec<_>>(), [""; 0], "stale in protocols/README.md");
}

#[test]
fn no_two_files_share_a_name() {
    let (files, mut seen) = (corpus::list_files("protocols"), BTreeSet::new());
    assert_eq!(files.iter().map(get_name).find(|name| !seen.insert(*name)), None);
}

#[test]
fn no_case_duplicates_a_library_file() {
    let strip_layout = |file: &File| -> String {
        file.text.lines().flat_map(|line| line.split("//").next().unwrap().split_whitespace()).collect()
    };
    let library: BTreeSet<_> = corpus::list_files("protocols").iter().map(strip_layout).collect();
    let duplicates = corpus::list_files("tests/cases").into_iter().filter(|case| library.contains(&strip_layout(case)));
    assert_eq!(duplicates.map(|case| case.name).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn each_goal_of_the_showcase_states_its_verdict_and_is_reached() {
    for file in corpus::list_files("protocols/showcase").iter().filter(|file| file.get_expected_verdict().is_some()) {
        assert!(file.text.contains("// Left out: "), "{}", file.name);
        let report = file.load_check().prove().reach().report();
        for goal in &report.goals {
            let line = file.text.lines().nth(report.line(goal.span) as usize - 1).unwrap();
            assert!(line.contains("// expect: ") && goal.reached == Some(true), "{}: {line}", file.name);
        }
    }
}

#[test]
fn each_section_of_the_tutorial_has_one_whole_file() {
    let tutorial = read_page("docs/tutorial.md");
    let sections: Vec<_> = tutorial.split("\n## ").skip(1).collect();
    assert!(sections.len() >= 6);
    assert_eq!(sections.iter().find(|section| extract_cry_blocks(section).len() != 1), None);
}

#[test]
fn the_edits_that_the_tutorial_suggests_have_the_stated_verdicts() {
    let tutorial = read_page("docs/tutorial.md");
    let check_edited = |title: &str, edits: &[(&str, &str)]| {
        let (_, text) = extract_cry_blocks(tutorial.split_once(&format!("\n## {title}\n")).unwrap().1).remove(0);
        let text = edits.iter().fold(text, |text, (old, new)| {
            assert!(text.contains(old), "{title} has no `{old}`");
            text.replace(old, new)
        });
        cryptyc_core::check("tutorial.cry", &text)
    };
    let end = "end (Alice sends order to Bob);";
    let nonce_outside = [
        ("{ order, challenge }key", "({ order }key, challenge)"),
        ("{ order : Any, challenge }key", "({ order : Any }key, challenge)"),
    ];
    let verdicts = [
        check_edited("A shared key", &[(end, &format!("{end} output socket is order;"))]),
        check_edited("A nonce", &nonce_outside),
        check_edited("Lowe's repair", &[("nb : Any, b)", "nb : Any, someone : Host)")]),
        check_edited("Forward secrecy", &[("early : ForwardSecret(a, b)", "early : Private(a, b)")]),
    ];
    assert_eq!(verdicts.map(|report| report.verdict.name()), ["attack", "attack", "attack", "proved"]);

    let check = "require number > lastAccepted;\n    lastAccepted = number;";
    let replay_cache = [
        ("cell lastAccepted = 0;", "table seen (number);"),
        (check, "if lookup seen(number) { stop; } insert seen(number);"),
    ];
    let verdicts = [
        check_edited("A counter", &[("number > lastAccepted", "number >= lastAccepted")]),
        check_edited("A counter", &[(&format!("atomic {{\n    {check}\n  }}"), check)]),
        check_edited("A counter", &replay_cache),
    ];
    assert_eq!(verdicts.map(|report| report.verdict.name()), ["attack", "attack", "proved"]);

    let report = check_edited("Written contracts", &[("new (order : Private(Alice, Bob))", "new (order : Public)")]);
    assert!(report.diagnostics.iter().any(|error| error.code == cryptyc_core::Code::ContractNotKept), "{report:?}");
}

/// Asserts that each edit turns the proved file at `path` into one with an attack.
fn assert_edits_have_attacks(path: &str, edits: &[(&str, &str)]) {
    let text = read_page(path);
    for (old, new) in edits {
        assert!(text.contains(old), "{path} has no `{old}`");
        assert_eq!(cryptyc_core::check(path, &text.replacen(old, new, 1)).verdict.name(), "attack", "{path}: `{old}`");
    }
}

#[test]
fn naxos_needs_each_excuse_and_the_static_key_in_its_exponent() {
    assert_edits_have_attacks(
        "protocols/compromise/naxos.cry",
        &[
            ("unless revealed (session a b gx gy)\n    or", "unless"),
            ("or (revealed (static a) and revealed (ephemeral gx))", ""),
            ("revealed (ephemeral gy) or not begun (responder", "not begun (responder"),
            (" or not begun (responder a b gx gy)", ""),
            (" or not begun (initiator a b gx gy)", ""),
            ("(revealed (static b) and (revealed", "(earlier revealed (static b) and (revealed"),
            ("hash(eskA, staticKey(a))", "hash(eskA)"),
        ],
    );
}

#[test]
fn the_ratchet_recovers_only_from_an_attacker_that_was_passive() {
    assert_edits_have_attacks(
        "protocols/compromise/double-ratchet.cry",
        &[
            ("or ((earlier revealed (state g0) or earlier revealed (state g1)) and not begun (g2 follows g1))", ""),
            ("or (revealed (state g1) and revealed (state g3))", ""),
            ("or (revealed (state g0) and revealed (state g2))", ""),
            ("ChainKey (root, shared) = kdf(root, shared,", "ChainKey (root, shared) = kdf(root,"),
            ("(x1, rk1, NextChainKey(ck1))", "(x1, rk1, ck1)"),
        ],
    );
}

#[test]
fn treekem_recovers_only_if_the_commit_avoids_the_old_path() {
    assert_edits_have_attacks(
        "protocols/compromise/treekem.cry",
        &[
            ("leftSecret) |}pk(leafKey(Bob))", "leftSecret) |}pk(leftKey)"),
            (" or earlier revealed (signature of Alice))", ")"),
            ("(revealed (leaf of Bob) or revealed (right node));", "revealed (leaf of Bob);"),
        ],
    );
}

#[test]
fn pqxdh_needs_no_repair_with_a_kem_that_binds_its_public_key() {
    let text = read_page("protocols/post-quantum/pqxdh-reencapsulation.cry");
    let report = cryptyc_core::check("pqxdh.cry", &text.replace("import kem_reencapsulation;", "import kem;"));
    assert_eq!(report.verdict.name(), "proved");
}
