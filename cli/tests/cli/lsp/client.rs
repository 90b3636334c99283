//! A language client. It validates each message from the server against the types generated from the protocol's model.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use gen_lsp_types::{InitializeRequest, PublishDiagnosticsParams, RegistrationParams, Request};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// Only a server that hangs takes this long.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Client {
    pub sandbox: Sandbox,
    server: Child,
    incoming: Receiver<Value>,
    /// Received messages that no `wait_for` has matched.
    pending: VecDeque<Value>,
    last_id: u32,
}

impl Client {
    /// Before `initialize`.
    pub fn start() -> Self {
        let sandbox = Sandbox::new();
        let mut server = sandbox.build_command(&["lsp"]).spawn().unwrap();
        let (mut output, (sender, incoming)) = (BufReader::new(server.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            while let Some(Ok(header)) = output.by_ref().lines().next() {
                let length: usize = header.strip_prefix("Content-Length: ").expect(&header).parse().unwrap();
                let mut body = vec![0; "\r\n".len() + length];
                output.read_exact(&mut body).unwrap();
                _ = sender.send(serde_json::from_slice(&body).unwrap());
            }
        });
        Self { sandbox, server, incoming, pending: VecDeque::new(), last_id: 0 }
    }

    /// With the capabilities of today's editors.
    pub fn new() -> Self {
        let mut client = Self::start();
        client.initialize(json!({
            "workspace": { "didChangeWatchedFiles": { "dynamicRegistration": true } },
            "textDocument": {
                "hover": { "contentFormat": ["markdown", "plaintext"] },
                "documentSymbol": { "hierarchicalDocumentSymbolSupport": true },
                "codeAction": { "codeActionLiteralSupport": { "codeActionKind": { "valueSet": [] } } },
                "rename": { "prepareSupport": true },
            },
        }));
        let registration = client.wait_for(|message| message["method"] == "client/registerCapability");
        assert_conforms::<RegistrationParams>(&registration["params"]);
        client.send(&json!({ "jsonrpc": "2.0", "id": registration["id"], "result": null }).to_string());
        client
    }

    pub fn initialize(&mut self, capabilities: Value) -> Value {
        let result = self
            .request::<InitializeRequest>(json!({ "processId": null, "rootUri": null, "capabilities": capabilities }));
        self.notify("initialized", json!({}));
        result["capabilities"].clone()
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.server.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn send(&mut self, body: &str) {
        self.write(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(&json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
    }

    /// Returns the whole response, which may be an error.
    pub fn request_raw(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let id = self.last_id;
        self.send(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string());
        self.wait_for(|message| message["id"] == id && message["method"].is_null())
    }

    /// Returns the result, and panics on an error response.
    #[track_caller]
    pub fn request<R: Request>(&mut self, params: Value) -> Value {
        let response = self.request_raw(&R::METHOD.to_string(), params);
        let result = response.get("result").unwrap_or_else(|| panic!("{response}"));
        assert_conforms::<R::Result>(result);
        result.clone()
    }

    #[track_caller]
    pub fn wait_for(&mut self, predicate: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.pending.iter().position(&predicate) {
                return self.pending.remove(index).unwrap();
            }
            let message =
                self.incoming.recv_timeout(RESPONSE_TIMEOUT).unwrap_or_else(|_| panic!("only {:#?}", self.pending));
            assert_eq!(message["jsonrpc"], "2.0");
            self.pending.push_back(message);
        }
    }

    /// Removes and returns the received messages that no `wait_for` has matched.
    pub fn take_pending(&mut self) -> Vec<Value> {
        self.pending.drain(..).collect()
    }

    /// Waits for diagnostics with these codes.
    #[track_caller]
    pub fn wait_for_diagnostics(&mut self, uri: &str, codes: &[&str]) -> Value {
        let published = self.wait_for(|message| {
            let found = message["params"]["diagnostics"].as_array();
            message["params"]["uri"] == uri && found.is_some_and(|found| found.iter().map(|it| &it["code"]).eq(codes))
        });
        assert_conforms::<PublishDiagnosticsParams>(&published["params"]);
        published["params"].clone()
    }

    pub fn resolve_uri(&self, name: &str) -> String {
        format!("file://{}", self.sandbox.resolve_path(name).display())
    }

    /// Opens an unsaved document and returns its URI.
    pub fn open(&mut self, name: &str, text: &str) -> String {
        let uri = if name.contains(':') { name.to_owned() } else { self.resolve_uri(name) };
        let document = json!({ "uri": uri, "languageId": "cryptyc", "version": 1, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
        uri
    }

    pub fn change(&mut self, uri: &str, version: u32, text: &str) {
        let params =
            json!({ "textDocument": { "uri": uri, "version": version }, "contentChanges": [{ "text": text }] });
        self.notify("textDocument/didChange", params);
    }

    pub fn close_input(&mut self) {
        self.server.stdin = None;
    }

    /// Waits for the server to end by itself.
    pub fn wait_for_exit(mut self) -> i32 {
        let _still_open = self.server.stdin.take();
        self.server.wait().unwrap().code().unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

/// Asserts that `value` survives a round trip through `T`, which would drop any unknown field.
#[track_caller]
fn assert_conforms<T: Serialize + DeserializeOwned>(value: &Value) {
    let typed: T = serde_json::from_value(value.clone()).unwrap_or_else(|error| panic!("{error}: {value}"));
    assert_eq!(&serde_json::to_value(typed).unwrap(), value);
}

pub fn position_params(uri: &str, line: u32, character: u32) -> Value {
    json!({ "textDocument": { "uri": uri }, "position": { "line": line, "character": character } })
}

pub fn with_field(mut params: Value, name: &str, value: impl Into<Value>) -> Value {
    params[name] = value.into();
    params
}

pub fn line_range(line: u32, start: u32, end: u32) -> Value {
    json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } })
}

/// Returns the value at the JSON `pointer` in each item of `list`.
pub fn select_field(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).unwrap().clone()).collect()
}
