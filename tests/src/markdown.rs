//! Extracts the protocols from Markdown pages.

/// Returns the starting line number and the text of each fenced `cry` block in `page`.
pub fn extract_cry_blocks(page: &str) -> Vec<(usize, String)> {
    let mut lines = page.lines().zip(1..);
    let mut blocks = vec![];
    while let Some((_, line_number)) = lines.find(|(line, _)| line.trim() == "```cry") {
        let body = lines.by_ref().map(|(line, _)| line).take_while(|line| line.trim() != "```");
        blocks.push((line_number, body.flat_map(|line| [line, "\n"]).collect()));
    }
    blocks
}

#[test]
fn only_cry_blocks_are_extracted() {
    assert_eq!(extract_cry_blocks("```sh\nls\n```\n```cry\ntag a;\n```"), [(4, "tag a;\n".to_owned())]);
}
