//! Every protocol in the manual meets the expectations in its comments.

use cryptyc_tests::corpus;
use cryptyc_tests::markdown::extract_cry_blocks;

#[test]
fn every_cry_block_meets_its_expectations() {
    let pages =
        walkdir::WalkDir::new(corpus::get_root().join("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    let indexes = ["README.md", "protocols/README.md"].map(|name| corpus::get_root().join(name));
    let (mut block_count, mut failures) = (0, vec![]);
    for page in pages.chain(indexes).filter(|path| path.extension().is_some_and(|it| it == "md")) {
        for (line, text) in extract_cry_blocks(&std::fs::read_to_string(&page).unwrap()) {
            let check = corpus::load_check(&text);
            failures.extend(
                corpus::find_disagreements(check).iter().map(|failure| format!("{}:{line}: {failure}", page.display())),
            );
            block_count += 1;
        }
    }
    assert!(block_count > 0, "the manual shows no protocol");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
