//! Measures the language server's latency from a change to its diagnostics.

use std::io::{self, BufReader};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use super::measure::{sample_median, time_call};
use super::{Bench, commands};

struct Client {
    server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// The version of the last text sent, across all files.
    version: u32,
}

pub fn measure_all(bench: &mut Bench) -> Result<(), String> {
    let measure = || {
        let mut client = Client::start(bench)?;
        let [small, large] = commands::build_inputs().map(|text| client.measure(bench, &text));
        io::Result::Ok([small?, large?])
    };
    let [small, large] = measure().map_err(|error| format!("`cryptyc lsp`: {error}"))?;
    commands::add_row(bench, "Language server, from opening a file to its diagnostics", [small[0], large[0]]);
    commands::add_row(bench, "Language server, from an edit to its diagnostics", [small[1], large[1]]);
    Ok(())
}

impl Client {
    fn start(bench: &Bench) -> io::Result<Self> {
        let mut server =
            bench.build_invocation("lsp").to_command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = server.stdin.take().zip(server.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let mut client = Self { server, input, output: BufReader::new(output), version: 0 };
        Message::from(Request::new(1.into(), "initialize".into(), json!({"capabilities": {}})))
            .write(&mut client.input)?;
        client.wait_for(|message| matches!(message, Message::Response(_)))?;
        client.notify("initialized", json!({}))?;
        Ok(client)
    }

    /// Each text differs from all before it.
    fn measure(&mut self, bench: &Bench, text: &str) -> io::Result<[f64; 2]> {
        let uri = format!("file://{}", bench.write_file("edited.cry", text).display());
        let mut failure = None;
        let mut measure_once = |client: &mut Self, is_open_event: bool| {
            let closed = if is_open_event {
                client.notify("textDocument/didClose", json!({"textDocument": {"uri": uri}}))
            } else {
                Ok(())
            };
            let (sent, seconds) = time_call(|| client.send(&uri, text, is_open_event));
            failure = failure.take().or(closed.and(sent).err());
            seconds
        };
        self.send(&uri, text, true)?;
        let times = [true, false].map(|is_open_event| sample_median(|| measure_once(self, is_open_event)));
        self.notify("textDocument/didClose", json!({"textDocument": {"uri": uri}}))?;
        failure.map_or(Ok(times), Err)
    }

    fn send(&mut self, uri: &str, text: &str, is_open_event: bool) -> io::Result<()> {
        self.version += 1;
        let (version, text) = (self.version, format!("public edit{} : Public;\n{text}", self.version));
        if is_open_event {
            let document = json!({"uri": uri, "languageId": "cryptyc", "version": version, "text": text});
            self.notify("textDocument/didOpen", json!({"textDocument": document}))?;
        } else {
            let change = json!({"textDocument": {"uri": uri, "version": version}, "contentChanges": [{"text": text}]});
            self.notify("textDocument/didChange", change)?;
        }
        self.wait_for(|message| {
            matches!(message, Message::Notification(Notification { method, params })
                if method == "textDocument/publishDiagnostics" && params["version"] == version)
        })
    }

    fn notify(&mut self, method: &str, params: Value) -> io::Result<()> {
        Message::from(Notification::new(method.into(), params)).write(&mut self.input)
    }

    fn wait_for(&mut self, predicate: impl Fn(&Message) -> bool) -> io::Result<()> {
        while !predicate(&Message::read(&mut self.output)?.ok_or(io::ErrorKind::UnexpectedEof)?) {}
        Ok(())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).ok();
    }
}
