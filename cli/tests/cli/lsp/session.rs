//! The session lifecycle, malformed messages, and checking while typing.

use gen_lsp_types::{DocumentFormattingRequest, DocumentSymbolRequest, HoverRequest, ShutdownRequest};
use serde_json::{Value, json};

use super::client::{Client, line_range, position_params, select_field};
use crate::sandbox::{REPLAYED, SAFE};

/// The search spends its whole budget on it.
const LONG_SEARCH: &str = include_str!("../../../../tests/bench/safe-but-unproved.cry");

#[test]
fn a_session_goes_from_initialize_to_exit() {
    let mut client = Client::start();
    assert_eq!(
        client.request_raw("textDocument/hover", position_params("file:///a.cry", 0, 0))["error"]["code"],
        -32002
    );
    let early = client.open("early.cry", SAFE);
    assert_eq!(client.initialize(json!({}))["renameProvider"], true);
    assert_eq!(client.request_raw("textDocument/hover", position_params(&early, 0, 0))["error"]["code"], -32602);
    assert_eq!(client.request_raw("initialize", json!({ "capabilities": {} }))["error"]["code"], -32600);
    client.request::<ShutdownRequest>(Value::Null);
    assert_eq!(client.request_raw("textDocument/hover", position_params(&early, 0, 0))["error"]["code"], -32600);
    assert_eq!(client.take_pending(), [Value::Null; 0]);
    client.notify("exit", Value::Null);
    assert_eq!(client.wait_for_exit(), 0);
}

#[test]
fn an_exit_without_shutdown_is_a_failure() {
    let (mut exiting, mut disconnecting) = (Client::start(), Client::new());
    exiting.notify("exit", Value::Null);
    disconnecting.write(b"Content-Length: 99999999999999999\r\n\r\n{");
    disconnecting.close_input();
    assert_eq!((exiting.wait_for_exit(), disconnecting.wait_for_exit()), (1, 1));
}

#[test]
fn malformed_messages_get_errors_and_the_server_continues() {
    let mut client = Client::new();
    let uri = client.open("a.cry", SAFE);
    for (body, id, code) in [
        ("{ not json", Value::Null, -32700),
        (&"[".repeat(100_000), Value::Null, -32700),
        ("[1, 2]", Value::Null, -32600),
        (r#"{ "id": "x" }"#, json!("x"), -32600),
        (r#"{ "id": 0.5, "method": "shutdown" }"#, json!(0.5), -32600),
        (r#"{ "id": "y", "method": "$/unknown" }"#, json!("y"), -32601),
        (r#"{ "id": "z", "method": "textDocument/rename", "params": 3 }"#, json!("z"), -32602),
    ] {
        client.send(body);
        let error = client.wait_for(|message| message["error"].is_object());
        assert_eq!((error.get("id"), &error["error"]["code"]), (Some(&id), &json!(code)), "{body}");
    }
    let negative = json!({ "textDocument": { "uri": uri }, "position": { "line": -1, "character": 0 } });
    assert_eq!(client.request_raw("textDocument/definition", negative)["error"]["code"], -32602);
    client.notify("textDocument/didChange", json!({}));
    client.wait_for(|message| message["method"] == "window/logMessage");
    client.notify("$/cancelRequest", json!({ "id": 1 }));
    client.write(b"Content-Length: 2\r\n\r\n\xff\xfe and the rest of a body that was too long");
    assert_eq!(client.request::<HoverRequest>(position_params(&uri, 9999, 9999)), Value::Null);
}

#[test]
fn an_error_is_published_at_its_range_until_it_is_fixed() {
    let mut client = Client::new();
    let uri = client.open("untitled:Untitled-1", SAFE);
    client.wait_for_diagnostics(&uri, &[]);
    client.change(&uri, 2, &SAFE.replace("{ text }key", "/* 🔑 */ { text }kye").replace('\n', "\r\n"));
    let published = client.wait_for_diagnostics(&uri, &["unknown-name"]);
    assert_eq!((&published["version"], &published["diagnostics"][0]["range"]), (&json!(2), &line_range(5, 36, 39)));

    let changes = [
        json!({ "range": line_range(5, 37, 39), "text": "" }),
        json!({ "range": line_range(5, 37, 37), "text": "ey" }),
    ];
    client.notify(
        "textDocument/didChange",
        json!({ "textDocument": { "uri": uri, "version": 3 }, "contentChanges": changes }),
    );
    assert_eq!(client.wait_for_diagnostics(&uri, &[])["version"], 3);
    client.notify("textDocument/didClose", json!({ "textDocument": { "uri": uri } }));
    assert_eq!(client.wait_for_diagnostics(&uri, &[])["version"], Value::Null);
}

#[test]
fn the_prover_result_is_published_before_the_attack() {
    let mut client = Client::new();
    let uri = client.open("a.cry", REPLAYED);
    let attack = client.wait_for_diagnostics(&uri, &["attack-found"])["diagnostics"][0].clone();
    assert_eq!(attack["range"], line_range(10, 2, 27));
    let message = attack["message"].as_str().unwrap();
    assert!(message.starts_with("an attack with 3 honest runs") && message.contains("{ order#1 }key"), "{message}");
    assert_eq!(client.take_pending()[0]["params"]["diagnostics"][0]["range"]["start"]["line"], 10);
}

#[test]
fn a_long_search_blocks_neither_requests_nor_edits() {
    let mut client = Client::new();
    let uri = client.open("a.cry", LONG_SEARCH);
    client.wait_for(|message| message["params"]["version"] == 1);
    assert_ne!(client.request::<DocumentSymbolRequest>(position_params(&uri, 0, 0)), json!([]));
    for version in 2..50 {
        client.change(&uri, version, &format!("{LONG_SEARCH}// {version}"));
    }
    client.change(&uri, 50, SAFE);
    assert_eq!(client.wait_for_diagnostics(&uri, &[])["version"], 50);
    client.take_pending();
    client.request::<ShutdownRequest>(Value::Null);
    assert_eq!(client.take_pending(), [Value::Null; 0], "nothing of an older text comes later");
}

#[test]
fn a_vacuous_proof_is_an_error_and_hover_states_the_assumptions() {
    let mut client = Client::new();
    let uri = client.open("a.cry", &REPLAYED.replace("order : Any }", "order : Any, Bob }"));
    let error = client.wait_for_diagnostics(&uri, &["stuck-run", "vacuous-proof"])["diagnostics"][1].clone();
    assert_eq!((&error["severity"], &error["range"]), (&json!(1), &line_range(10, 2, 27)));
    let hover = client.request::<HoverRequest>(position_params(&uri, 10, 3))["contents"]["value"].to_string();
    for expected in
        ["No honest execution reaches it", "values of `Alice` and `order`", "Alice and Bob are assumed honest"]
    {
        assert!(hover.contains(expected), "{hover}");
    }
}

#[test]
fn a_change_with_a_lone_surrogate_or_invalid_utf8_is_applied_and_formatting_spares_it() {
    let mut client = Client::new();
    let uri = client.open("a.cry", "tag  old ;");
    for undecodable in [&br"\ud83d"[..], br"\udd11", b"\xff"] {
        let params = json!({ "textDocument": { "uri": uri, "version": 2 }, "contentChanges": [{ "text": "tag  a; // ?\ntag  b;" }] });
        let body = json!({ "jsonrpc": "2.0", "method": "textDocument/didChange", "params": params }).to_string();
        let body = body.split('?').map(str::as_bytes).collect::<Vec<_>>().join(undecodable);
        client.write(&[format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), &body].concat());

        let edits = client.request::<DocumentFormattingRequest>(position_params(&uri, 0, 0));
        assert_eq!(select_field(&edits, "/newText"), json!(["tag a; // ", "\ntag b;\n"]));
        assert_eq!([&edits[0]["range"]["end"]["character"], &edits[1]["range"]["start"]["character"]], [11, 12]);
        client.change(&uri, 3, "tag  old ;");
    }
}

#[test]
fn after_a_malformed_change_no_edit_is_computed_from_the_old_text() {
    let mut client = Client::new();
    let uri = client.open("a.cry", "tag  old ;");
    for change in [json!({ "text": 1 }), json!({ "range": { "start": 0 }, "text": "x" })] {
        let params = json!({ "textDocument": { "uri": uri, "version": 2 }, "contentChanges": [change] });
        client.notify("textDocument/didChange", params);
        assert_eq!(client.request_raw("textDocument/formatting", position_params(&uri, 0, 0))["error"]["code"], -32801);
        client.change(&uri, 3, "tag  new ;");
        assert_eq!(
            client.request::<DocumentFormattingRequest>(position_params(&uri, 0, 0))[0]["newText"],
            "tag new;\n"
        );
    }
}
