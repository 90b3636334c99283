//! The handlers of the `textDocument/*` requests.

use std::path::Path;

use cryptyc_core::ide::{self, Analysis, Class, MAIN, Positions, Refusal, Symbol};
use cryptyc_core::{Source, Span};
use gen_lsp_types::*;
use lsp_server::{ErrorCode, ResponseError};
use serde_json::Value;

use super::capabilities::{ClientSupport, TOKEN_TYPES, get_kinds};
use super::diagnostics::DiagnosticConverter;
use super::documents::{Documents, Snapshot};
use super::transport::{build_error, parse_params, to_json};
use super::usages::Usages;
use super::{convert, markdown};

pub enum Reply {
    Immediate(Value),
    /// Computed on another thread, because it may run the prover.
    Deferred(Box<dyn FnOnce() -> Value + Send>),
}

type HandlerResult = Result<Reply, ResponseError>;

pub fn dispatch(
    documents: &mut Documents,
    client: ClientSupport,
    method: LspRequestMethod,
    params: Value,
) -> HandlerResult {
    use LspRequestMethod::*;
    let handler: fn(&Context, Value) -> HandlerResult = match method {
        TextDocumentHover => |context, params| handle_hover(context, parse_params(params)?),
        TextDocumentDefinition => |context, params| handle_definition(context, parse_params(params)?),
        TextDocumentReferences => |context, params| handle_references(context, parse_params(params)?),
        TextDocumentDocumentHighlight => |context, params| handle_highlight(context, parse_params(params)?),
        TextDocumentPrepareRename => |context, params| handle_prepare_rename(context, parse_params(params)?),
        TextDocumentRename => |context, params| handle_rename(context, parse_params(params)?),
        TextDocumentCompletion => |context, params| handle_completion(context, parse_params(params)?),
        TextDocumentDocumentSymbol => |context, _| handle_symbols(context),
        TextDocumentSemanticTokensFull => |context, _| handle_semantic_tokens(context, (0, u32::MAX)),
        TextDocumentSemanticTokensRange => |context, params| {
            handle_semantic_tokens(
                context,
                context.to_offsets(parse_params::<SemanticTokensRangeParams>(params)?.range),
            )
        },
        TextDocumentFormatting => |context, _| handle_formatting(context),
        TextDocumentInlayHint => |context, params| handle_inlay_hints(context, parse_params(params)?),
        TextDocumentCodeAction => |context, params| handle_code_actions(context, parse_params(params)?),
        _ => return Err(build_error(ErrorCode::MethodNotFound, format!("there is no method `{method}`"))),
    };
    let document: TextDocumentIdentifier = parse_params(params["textDocument"].clone())?;
    let snapshot = &documents.get_snapshot(&document.uri)?;
    let (analysis, source) = (&*snapshot.analysis, &snapshot.analysis.sources()[MAIN]);
    handler(&Context { documents, client, snapshot, analysis, source, positions: Positions::new(source) }, params)
}

/// The document that a request is about.
struct Context<'a> {
    documents: &'a Documents,
    client: ClientSupport,
    snapshot: &'a Snapshot,
    analysis: &'a Analysis,
    source: &'a Source,
    positions: Positions<'a>,
}

impl Context<'_> {
    fn to_offset(&self, params: &TextDocumentPositionParams) -> u32 {
        convert::to_offset(&self.positions, params.position)
    }

    fn to_offsets(&self, range: Range) -> (u32, u32) {
        convert::to_offsets(&self.positions, range)
    }

    fn to_range(&self, span: Span) -> Range {
        convert::to_range(&self.positions, span)
    }
}

fn reply<R: Request>(result: R::Result) -> HandlerResult {
    Ok(Reply::Immediate(to_json(result)))
}

fn defer<R: Request>(compute: impl FnOnce() -> R::Result + Send + 'static) -> HandlerResult {
    Ok(Reply::Deferred(Box::new(|| to_json(compute()))))
}

fn convert_refusal(refusal: Refusal) -> ResponseError {
    build_error(ErrorCode::RequestFailed, refusal)
}

fn handle_hover(context: &Context, params: HoverParams) -> HandlerResult {
    let (snapshot, client) = (context.snapshot.clone(), context.client);
    let offset = context.to_offset(&params.text_document_position_params);
    defer::<HoverRequest>(move || {
        let hover = snapshot.analysis.hover(offset, &snapshot.get_or_compute_report().goals)?;
        let range = convert::to_range(&Positions::new(&snapshot.analysis.sources()[MAIN]), hover.span);
        let (kind, value) = match client.markdown_hover {
            true => (MarkupKind::Markdown, markdown::render_hover(&hover)),
            false => (MarkupKind::PlainText, [vec![hover.signature], hover.notes].concat().join("\n\n")),
        };
        Some(Hover { contents: MarkupContent { kind, value }.into(), range: Some(range) })
    })
}

fn handle_definition(context: &Context, params: DefinitionParams) -> HandlerResult {
    let definition = context.analysis.definition(context.to_offset(&params.text_document_position_params));
    reply::<DefinitionRequest>(definition.map(|span| {
        let range = convert::to_range(&Positions::new(&context.analysis.sources()[span.file]), span);
        Definition::Location(Location { uri: context.snapshot.uris[span.file.index()].clone(), range }).into()
    }))
}

fn handle_references(context: &Context, params: ReferenceParams) -> HandlerResult {
    let offset = context.to_offset(&params.text_document_position_params);
    let find = |analysis: &Analysis, file, offset| Ok(analysis.references(file, offset));
    let mut usages = Usages::collect(context.documents, context.snapshot, offset, find).map_err(convert_refusal)?;
    if let Some(span) = context.analysis.definition(offset).filter(|_| !params.context.include_declaration) {
        usages.remove(&context.snapshot.uris[span.file.index()], span.start);
    }
    let files = usages.into_ranges().into_iter();
    let locations =
        files.flat_map(|(uri, ranges)| ranges.into_iter().map(move |range| Location { uri: uri.clone(), range }));
    reply::<ReferencesRequest>(Some(locations.collect()))
}

fn handle_highlight(context: &Context, params: DocumentHighlightParams) -> HandlerResult {
    let spans = context.analysis.references(MAIN, context.to_offset(&params.text_document_position_params));
    let ranges = spans.into_iter().filter(|span| span.file == MAIN).map(|span| context.to_range(span));
    reply::<DocumentHighlightRequest>(Some(ranges.map(|range| DocumentHighlight { range, kind: None }).collect()))
}

fn handle_prepare_rename(context: &Context, params: PrepareRenameParams) -> HandlerResult {
    let offset = context.to_offset(&params.text_document_position_params);
    let span = context.analysis.renamable(MAIN, offset).map_err(convert_refusal)?;
    reply::<PrepareRenameRequest>(Some(context.to_range(span).into()))
}

fn handle_rename(context: &Context, params: RenameParams) -> HandlerResult {
    let (offset, name) = (context.to_offset(&params.text_document_position_params), &params.new_name);
    let find = |analysis: &Analysis, file, offset| analysis.rename(file, offset, name);
    let usages = Usages::collect(context.documents, context.snapshot, offset, find).map_err(convert_refusal)?;
    let to_edit = |range| TextEdit { range, new_text: name.clone() };
    let changes =
        usages.into_ranges().into_iter().map(|(uri, ranges)| (uri, ranges.into_iter().map(to_edit).collect()));
    reply::<RenameRequest>(Some(WorkspaceEdit { changes: Some(changes.collect()), ..Default::default() }))
}

fn handle_completion(context: &Context, params: CompletionParams) -> HandlerResult {
    let list_importable = || {
        let siblings = context.documents.list_siblings(Path::new(&context.source.name));
        siblings.iter().filter_map(|path| Some(path.file_name()?.to_str()?.strip_suffix(".cry")?.to_owned())).collect()
    };
    let completions =
        context.analysis.completions(context.to_offset(&params.text_document_position_params), list_importable);
    let range = context.to_range(completions.span);
    let items = completions.items.into_iter().enumerate().map(|(rank, item)| CompletionItem {
        kind: Some(get_kinds(item.class).completion),
        detail: Some(item.detail),
        documentation: item.note.map(|note| Documentation::String(note.into())),
        sort_text: Some(format!("{rank:07}")),
        text_edit: Some(TextEdit { range, new_text: item.label.clone() }.into()),
        label: item.label,
        ..Default::default()
    });
    reply::<CompletionRequest>(Some(CompletionResponse::CompletionItemList(items.collect())))
}

#[expect(deprecated, reason = "the generated structs have a deprecated field and no `Default`")]
fn handle_symbols(context: &Context) -> HandlerResult {
    fn build_tree(context: &Context, symbol: &Symbol) -> DocumentSymbol {
        DocumentSymbol {
            name: symbol.name.clone(),
            detail: Some(symbol.detail.clone()),
            kind: get_kinds(symbol.class).symbol,
            tags: None,
            deprecated: None,
            range: context.to_range(symbol.extent),
            selection_range: context.to_range(symbol.span),
            children: Some(symbol.children.iter().map(|child| build_tree(context, child)).collect()),
        }
    }
    let build_flat = |symbol: &Symbol, container: Option<&Symbol>| SymbolInformation {
        deprecated: None,
        location: Location { uri: context.snapshot.uris[0].clone(), range: context.to_range(symbol.extent) },
        base_symbol_information: BaseSymbolInformation {
            name: symbol.name.clone(),
            kind: get_kinds(symbol.class).symbol,
            tags: None,
            container_name: container.map(|container| container.name.clone()),
        },
    };
    let symbols = context.analysis.symbols();
    reply::<DocumentSymbolRequest>(Some(if context.client.hierarchical_symbols {
        DocumentSymbolResponse::DocumentSymbolList(symbols.iter().map(|symbol| build_tree(context, symbol)).collect())
    } else {
        let flattened = symbols.iter().flat_map(|parent| {
            [build_flat(parent, None)]
                .into_iter()
                .chain(parent.children.iter().map(|child| build_flat(child, Some(parent))))
        });
        DocumentSymbolResponse::SymbolInformationList(flattened.collect())
    }))
}

fn handle_semantic_tokens(context: &Context, (start, end): (u32, u32)) -> HandlerResult {
    let (mut data, mut previous) = (vec![], Position::default());
    for token in context.analysis.highlights().iter().filter(|it| start < it.span.end && it.span.start < end) {
        let (position, token_type) =
            (convert::to_position(&context.positions, token.span.start), get_kinds(token.class).token);
        let modifiers = [token.is_definition, token.is_built_in, token.class == Class::Constant];
        data.push(SemanticToken {
            delta_line: position.line - previous.line,
            delta_start: position.character - if position.line == previous.line { previous.character } else { 0 },
            length: context.positions.to_utf16(token.span.end) - context.positions.to_utf16(token.span.start),
            token_type: TOKEN_TYPES.iter().position(|it| *it == token_type).unwrap_or_default() as u32,
            token_modifiers_bitset: modifiers.into_iter().rev().fold(0, |bits, is_set| bits << 1 | u32::from(is_set)),
        });
        previous = position;
    }
    reply::<SemanticTokensRequest>(Some(SemanticTokens { result_id: None, data }))
}

/// A text that does not parse gets no edits and no error, so that format-on-save still saves it.
fn handle_formatting(context: &Context) -> HandlerResult {
    let (mut edits, mut start) = (vec![], 0);
    if let Ok(formatted) = cryptyc_core::format(context.source) {
        // A U+FFFD may stand for a lone surrogate or an invalid byte in the editor, so no edit covers one.
        // The formatter keeps comments in order, so both texts have the same number of segments.
        const SEPARATOR: char = char::REPLACEMENT_CHARACTER;
        for (old, new) in context.source.text.split(SEPARATOR).zip(formatted.split(SEPARATOR)) {
            let span = Span { file: MAIN, start, end: start + old.len() as u32 };
            edits.extend((old != new).then(|| TextEdit { range: context.to_range(span), new_text: new.into() }));
            start = span.end + SEPARATOR.len_utf8() as u32;
        }
    }
    reply::<DocumentFormattingRequest>(Some(edits))
}

fn handle_inlay_hints(context: &Context, params: InlayHintParams) -> HandlerResult {
    let (start, end) = context.to_offsets(params.range);
    let hints = context.analysis.hints().into_iter().filter(|hint| (start..=end).contains(&hint.offset));
    let hints = hints.map(|hint| InlayHint {
        position: convert::to_position(&context.positions, hint.offset),
        label: Label::String(hint.text),
        kind: Some(InlayHintKind::Type),
        text_edits: None,
        tooltip: None,
        padding_left: Some(true),
        padding_right: None,
        data: None,
    });
    reply::<InlayHintRequest>(Some(hints.collect()))
}

fn handle_code_actions(context: &Context, params: CodeActionParams) -> HandlerResult {
    let (snapshot, (start, end)) = (context.snapshot.clone(), context.to_offsets(params.range));
    let includes_quick_fix = |kind: &CodeActionKind| matches!(kind, CodeActionKind::QuickFix | CodeActionKind::Empty);
    if !context.client.code_action_literals
        || params.context.only.is_some_and(|kinds| !kinds.iter().any(includes_quick_fix))
    {
        return reply::<CodeActionRequest>(Some(vec![]));
    }
    defer::<CodeActionRequest>(move || {
        let report = snapshot.get_or_compute_report();
        let converter = DiagnosticConverter::new(&snapshot, &report);
        let actions = ide::fixes(&report.diagnostics, start, end).map(|(diagnostic, fix)| {
            let edit = TextEdit { range: converter.convert_span(fix.span), new_text: fix.replacement.clone() };
            let changes = [(snapshot.uris[fix.span.file.index()].clone(), vec![edit])];
            CodeActionResponse::CodeAction(CodeAction {
                title: fix.title.clone(),
                kind: Some(CodeActionKind::QuickFix),
                diagnostics: Some(vec![converter.convert_diagnostic(diagnostic)]),
                is_preferred: Some(true),
                edit: Some(WorkspaceEdit { changes: Some(changes.into()), ..Default::default() }),
                ..Default::default()
            })
        });
        Some(actions.collect())
    })
}
