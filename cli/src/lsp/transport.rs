//! JSON-RPC on standard input and output.
//!
//! The reader is not that of `lsp-server`, which stops at the first malformed message and trusts any length.

use std::io::{self, BufRead, Read, Write};

use cryptyc_core::limits;
use gen_lsp_types::{LogMessageNotification, LogMessageParams, MessageType};
use lsp_server::{ErrorCode, Message, Notification, ResponseError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Fits the largest file even if each of its bytes is escaped with a backslash.
const MAX_MESSAGE_BYTES: u64 = 2 * limits::TEXT_BYTES as u64;
const MAX_HEADER_BYTES: u64 = 4096;

/// Calls `handle` with each message until the input ends. Malformed input gets an error response.
pub fn read_messages(mut handle: impl FnMut(Message)) {
    let mut input = io::stdin().lock();
    while let Some(length) = read_content_length(&mut input) {
        let (mut body, mut reader) = (vec![], input.by_ref().take(length));
        if length > MAX_MESSAGE_BYTES {
            send_error(
                &Value::Null,
                ErrorCode::InvalidRequest,
                &format!("the message exceeds {MAX_MESSAGE_BYTES} bytes"),
            );
            _ = io::copy(&mut reader, &mut io::sink());
        } else if reader.read_to_end(&mut body).is_ok_and(|byte_count| byte_count as u64 == length) {
            decode_message(&body).map(&mut handle);
        }
    }
}

/// Reads the headers. It accepts `Content-Length` anywhere in a line, to resynchronize after a wrong length.
fn read_content_length(input: &mut impl BufRead) -> Option<u64> {
    let mut length = None;
    loop {
        let mut line = vec![];
        input.take(MAX_HEADER_BYTES).read_until(b'\n', &mut line).ok().filter(|&byte_count| byte_count > 0)?;
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        match line.rsplit_once("content-length:") {
            Some((_, number)) => length = number.trim().parse().ok(),
            None if !line.trim().is_empty() => {}
            None if length.is_some() => return length,
            None => send_error(&Value::Null, ErrorCode::ParseError, "the message has no `Content-Length`"),
        }
    }
}

fn decode_message(body: &[u8]) -> Option<Message> {
    // An editor's buffer can hold lone surrogates and invalid UTF-8, and its `didChange` must not be dropped for that.
    let value: Value = serde_json::from_slice(body)
        .or_else(|_| serde_json::from_str(&replace_lone_surrogates(&String::from_utf8_lossy(body))))
        .inspect_err(|error| {
            send_error(&Value::Null, ErrorCode::ParseError, &format!("the message is not JSON: {error}"))
        })
        .ok()?;
    let (id, is_response) = (value["id"].clone(), value.get("result").or(value.get("error")).is_some());
    match serde_json::from_value(value) {
        // A request with an invalid id deserializes as a notification, and would get no response.
        Ok(Message::Notification(_)) if !id.is_null() => {}
        Ok(message) => return Some(message),
        Err(_) if is_response => return None,
        Err(_) => {}
    }
    let id = if id.is_string() || id.is_number() { id } else { Value::Null };
    send_error(
        &id,
        ErrorCode::InvalidRequest,
        "a request is an object with a `method`, and a string or an integer as `id`",
    );
    None
}

/// Replaces each `\u` escape of an unpaired surrogate in `json` with U+FFFD, which has the same length in UTF-16.
fn replace_lone_surrogates(json: &str) -> String {
    const ESCAPE_LENGTH: usize = r"\u0000".len();
    let parse_escape = |text: &str| u16::from_str_radix(text.strip_prefix(r"\u")?.get(..4)?, 16).ok();
    let (mut output, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(index) = rest.find('\\') {
        output.push_str(&rest[..index]);
        rest = &rest[index..];
        let length = match (parse_escape(rest), rest.get(ESCAPE_LENGTH..).and_then(parse_escape)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 2 * ESCAPE_LENGTH,
            (Some(0xd800..0xe000), _) => {
                output.push(char::REPLACEMENT_CHARACTER);
                rest = &rest[ESCAPE_LENGTH..];
                continue;
            }
            _ if rest.starts_with(r"\\") => 2,
            _ => 1,
        };
        output.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    output + rest
}

pub fn parse_params<T: DeserializeOwned>(params: Value) -> Result<T, ResponseError> {
    serde_json::from_value(params).map_err(|error| build_error(ErrorCode::InvalidParams, error))
}

pub fn to_json(value: impl Serialize) -> Value {
    serde_json::to_value(value).expect("the protocol's types have only string keys")
}

pub fn build_error(code: ErrorCode, message: impl ToString) -> ResponseError {
    ResponseError { code: code as i32, message: message.to_string(), data: None }
}

/// Ignores a write error: it means that the client has exited, so the input is about to end.
pub fn send_message(message: impl Into<Message>) {
    _ = message.into().write(&mut io::stdout().lock());
}

pub fn send_notification<N: gen_lsp_types::Notification>(params: N::Params) {
    send_message(Notification::new(N::METHOD.to_string(), params));
}

pub fn log_warning(message: String) {
    send_notification::<LogMessageNotification>(LogMessageParams { kind: MessageType::Warning, message });
}

/// Writes the response directly, because `lsp_server::Response` cannot have the null id that JSON-RPC requires here.
fn send_error(id: &Value, code: ErrorCode, message: &str) {
    let body = json!({ "jsonrpc": "2.0", "id": id, "error": build_error(code, message) }).to_string();
    let mut output = io::stdout().lock();
    _ = write!(output, "Content-Length: {}\r\n\r\n{body}", body.len()).and_then(|()| output.flush());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unpaired_surrogates_are_replaced() {
        for (json, expected) in [
            (r"a\ud83db", "a\u{fffd}b"),
            (r"\uDD11\uD83D", "\u{fffd}\u{fffd}"),
            (r"\ud83d\ud83d\udd11", "\u{fffd}\\ud83d\\udd11"),
            (r"\\\ud83d", "\\\\\u{fffd}"),
        ] {
            assert_eq!(replace_lone_surrogates(json), expected);
        }
        for json in [r"\ud83d\udd11", r"\\ud83d", r"\u00e9\n", r"\ud8é", r"\é", "\\"] {
            assert_eq!(replace_lone_surrogates(json), json);
        }
    }
}
