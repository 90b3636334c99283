//! Each request about one document.

use gen_lsp_types::*;
use serde_json::{Value, json};

use super::client::{Client, line_range, position_params, select_field, with_field};
use crate::sandbox::SAFE;

/// `text` is bound at 4:16 and used at 5:21, and `key` is declared at 1:8.
fn open_example() -> (Client, String) {
    let mut client = Client::new();
    let uri = client.open("a.cry", &SAFE.replace("new (text : Private(Alice, Bob))", "/* 🔑 */ new (text : Private)"));
    (client, uri)
}

#[test]
fn a_name_has_a_hover_a_definition_and_references() {
    let (mut client, uri) = open_example();
    let hover = client.request::<HoverRequest>(position_params(&uri, 4, 17));
    let text = hover["contents"]["value"].as_str().unwrap();
    assert!(text.starts_with("```cryptyc\ntext : Private\n```") && text.contains("is proved"), "{text}");
    assert_eq!(hover["range"], line_range(4, 16, 20));

    assert_eq!(
        client.request::<DefinitionRequest>(position_params(&uri, 5, 25)),
        json!({ "uri": uri, "range": line_range(4, 16, 20) })
    );
    for (has_declaration, lines) in [(true, json!([1, 5, 8])), (false, json!([5, 8]))] {
        let params =
            with_field(position_params(&uri, 1, 8), "context", json!({ "includeDeclaration": has_declaration }));
        assert_eq!(select_field(&client.request::<ReferencesRequest>(params), "/range/start/line"), lines);
    }
    assert_eq!(
        select_field(&client.request::<DocumentHighlightRequest>(position_params(&uri, 5, 21)), "/range/start/line"),
        json!([4, 5])
    );
}

#[test]
fn a_comment_in_a_hover_is_escaped() {
    let mut client = Client::new();
    let uri = client.open("a.cry", "tag a;\n// ![x](y) <b> `k*`\npublic b /* ``` */ : Un;");
    let hover = client.request::<HoverRequest>(position_params(&uri, 2, 7));
    assert_eq!(
        hover["contents"]["value"],
        "``````cryptyc\npublic b /* ``` */ : Un\n``````\n\n!\\[x\\](y) \\<b\\> \\`k\\*\\`"
    );
}

#[test]
fn a_rename_is_prepared_and_then_applied_or_rejected() {
    let (mut client, uri) = open_example();
    assert_eq!(client.request::<PrepareRenameRequest>(position_params(&uri, 5, 22)), line_range(5, 21, 25));
    let edits = client.request::<RenameRequest>(with_field(position_params(&uri, 5, 22), "newName", "memo"))["changes"]
        [&uri]
        .clone();
    assert_eq!(
        edits,
        json!([{ "range": line_range(4, 16, 20), "newText": "memo" }, { "range": line_range(5, 21, 25), "newText": "memo" }])
    );
    let error =
        client.request_raw("textDocument/rename", with_field(position_params(&uri, 5, 22), "newName", "key"))["error"]
            .clone();
    assert_eq!(error, json!({ "code": -32803, "message": "the name `key` is taken (line 2)" }));
    assert_eq!(
        client.request_raw("textDocument/prepareRename", position_params(&uri, 5, 3))["error"]["message"],
        "`output` is a keyword"
    );
}

#[test]
fn an_incomplete_statement_is_completed() {
    let mut client = Client::new();
    let uri = client.open("a.cry", &SAFE.replace("{ text }key;", "{ te"));
    let first = client.request::<CompletionRequest>(position_params(&uri, 5, 23))[0].clone();
    assert_eq!(first["textEdit"], json!({ "range": line_range(5, 21, 23), "newText": "text" }));
    assert_eq!(
        (&first["kind"], &first["detail"]),
        (&json!(CompletionItemKind::Variable), &json!("Private(Alice, Bob)"))
    );
}

#[test]
fn the_whole_document_has_symbols_and_hints() {
    let (mut client, uri) = open_example();
    let symbols = client.request::<DocumentSymbolRequest>(position_params(&uri, 0, 0));
    assert_eq!(select_field(&symbols, "/name"), json!(["key", "Sender", "Receiver"]));
    assert_eq!(select_field(&symbols, "/kind"), json!([SymbolKind::Constant, SymbolKind::Class, SymbolKind::Class]));
    assert_eq!(select_field(&symbols[1]["children"], "/name"), json!(["Alice", "socket", "text"]));

    let hints =
        client.request::<InlayHintRequest>(with_field(position_params(&uri, 0, 0), "range", line_range(4, 0, 99)));
    assert_eq!(
        (select_field(&hints, "/label"), select_field(&hints, "/position/character")),
        (json!(["held by nobody"]), json!([30]))
    );
    assert_eq!(
        client.request::<InlayHintRequest>(with_field(position_params(&uri, 0, 0), "range", line_range(5, 0, 99))),
        json!([])
    );
}

#[test]
fn semantic_tokens_are_relative_and_count_utf16_units() {
    let mut client = Client::start();
    let legend = client.initialize(json!({}))["semanticTokensProvider"]["legend"].clone();
    let kind = |name: &str| legend["tokenTypes"].as_array().unwrap().iter().position(|it| it == name).unwrap();
    assert_eq!(legend["tokenModifiers"], json!(["declaration", "defaultLibrary", "readonly"]));
    let uri = client.open("a.cry", "/* 🔑 */ tag 𝒕;\n\n public c : Un;");
    let second = [2, 1, 6, kind("keyword"), 0, 0, 7, 1, kind("variable"), 0b101, 0, 4, 2, kind("type"), 0b010];
    let all = [&[0, 9, 3, kind("keyword"), 0, 0, 4, 2, kind("enumMember"), 0b001], &second[..]].concat();
    assert_eq!(client.request::<SemanticTokensRequest>(position_params(&uri, 0, 0))["data"], json!(all));
    assert_eq!(
        client.request::<SemanticTokensRangeRequest>(with_field(
            position_params(&uri, 0, 0),
            "range",
            line_range(2, 0, 99)
        ))["data"],
        json!(second)
    );
}

#[test]
fn formatting_replaces_a_text_that_parses() {
    let mut client = Client::new();
    let uri = client.open("a.cry", "tag  é ; // 🔑");
    let params = json!({ "textDocument": { "uri": uri }, "options": { "tabSize": 8, "insertSpaces": false } });
    let edits = client.request::<DocumentFormattingRequest>(params.clone());
    assert_eq!(edits, json!([{ "range": line_range(0, 0, 14), "newText": "tag é; // 🔑\n" }]));
    client.change(&uri, 2, "tag  ;");
    assert_eq!(client.request::<DocumentFormattingRequest>(params), json!([]));
}

#[test]
fn a_fix_is_a_code_action() {
    let mut client = Client::new();
    let uri = client.open("a.cry", &SAFE.replace("{ text }key", "{ text }kye"));
    let mut actions = |range: Value, only: Value| {
        let context = json!({ "diagnostics": [], "only": only });
        client
            .request::<CodeActionRequest>(json!({ "textDocument": { "uri": uri }, "range": range, "context": context }))
    };
    let found = actions(line_range(5, 28, 28), Value::Null);
    assert_eq!(select_field(&found, "/title"), json!(["Change to `key`"]));
    assert_eq!(found[0]["edit"]["changes"][&uri], json!([{ "range": line_range(5, 27, 30), "newText": "key" }]));
    assert_eq!(actions(line_range(5, 28, 28), json!(["refactor"])), json!([]));
    assert_eq!(actions(line_range(1, 0, 5), json!(["quickfix"])), json!([]));
}

#[test]
fn a_client_without_capabilities_gets_plain_text_and_flat_symbols() {
    let mut client = Client::start();
    client.initialize(json!({}));
    let uri = client.open("a.cry", SAFE);
    assert_eq!(client.request::<HoverRequest>(position_params(&uri, 1, 8))["contents"]["kind"], "plaintext");
    let symbols = client.request::<DocumentSymbolRequest>(position_params(&uri, 0, 0));
    assert_eq!((&symbols[4]["containerName"], &symbols[4]["location"]["uri"]), (&json!("Sender"), &json!(uri)));
}
