//! Capability negotiation, and the protocol's kinds for each class of name.

use cryptyc_core::ide::Class;
use gen_lsp_types::*;

use super::transport::to_json;

/// All are standard token types, for which every theme has colours.
pub const TOKEN_TYPES: [SemanticTokenTypes; 9] = {
    use SemanticTokenTypes::*;
    [Keyword, Type, Function, EnumMember, Class, Variable, Parameter, String, Namespace]
};

/// In the order of their bits.
const TOKEN_MODIFIERS: [SemanticTokenModifiers; 3] =
    [SemanticTokenModifiers::Declaration, SemanticTokenModifiers::DefaultLibrary, SemanticTokenModifiers::Readonly];

/// The optional features that the client supports.
#[derive(Clone, Copy)]
pub struct ClientSupport {
    pub markdown_hover: bool,
    pub hierarchical_symbols: bool,
    pub code_action_literals: bool,
    prepare_rename: bool,
    file_watching: bool,
}

impl ClientSupport {
    pub fn new(capabilities: &ClientCapabilities) -> Self {
        let text = capabilities.text_document.clone().unwrap_or_default();
        let watched_files = capabilities.workspace.as_ref().and_then(|it| it.did_change_watched_files.as_ref());
        let hover_formats = text.hover.and_then(|hover| hover.content_format).unwrap_or_default();
        Self {
            markdown_hover: hover_formats.contains(&MarkupKind::Markdown),
            hierarchical_symbols: text.document_symbol.and_then(|it| it.hierarchical_document_symbol_support)
                == Some(true),
            code_action_literals: text.code_action.is_some_and(|it| it.code_action_literal_support.is_some()),
            prepare_rename: text.rename.and_then(|it| it.prepare_support) == Some(true),
            file_watching: watched_files.and_then(|it| it.dynamic_registration) == Some(true),
        }
    }

    pub fn build_initialize_result(self) -> InitializeResult {
        let legend = SemanticTokensLegend {
            token_types: TOKEN_TYPES.map(String::from).into(),
            token_modifiers: TOKEN_MODIFIERS.map(String::from).into(),
        };
        let tokens =
            SemanticTokensOptions { legend, full: Some(true.into()), range: Some(true.into()), ..Default::default() };
        // Full synchronization: parsing a text costs more than sending it, and the next change repairs a lost one.
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::Full),
            ..Default::default()
        };
        let rename = RenameOptions { prepare_provider: Some(true), ..Default::default() };
        let actions =
            CodeActionOptions { code_action_kinds: Some(vec![CodeActionKind::QuickFix]), ..Default::default() };
        let capabilities = ServerCapabilities {
            position_encoding: Some(PositionEncodingKind::UTF16),
            text_document_sync: Some(sync.into()),
            hover_provider: Some(true.into()),
            definition_provider: Some(true.into()),
            references_provider: Some(true.into()),
            document_highlight_provider: Some(true.into()),
            rename_provider: Some(if self.prepare_rename { rename.into() } else { true.into() }),
            completion_provider: Some(CompletionOptions::default()),
            document_symbol_provider: Some(true.into()),
            semantic_tokens_provider: Some(tokens.into()),
            document_formatting_provider: Some(true.into()),
            inlay_hint_provider: Some(true.into()),
            code_action_provider: Some(if self.code_action_literals { actions.into() } else { true.into() }),
            ..Default::default()
        };
        let server_info = ServerInfo { name: "cryptyc".into(), version: Some(env!("CARGO_PKG_VERSION").into()) };
        InitializeResult { capabilities, server_info: Some(server_info) }
    }

    /// Subscribes to changes on disk, so that a changed import is checked before the next poll.
    pub fn build_watch_request(self) -> Option<lsp_server::Request> {
        let watcher = FileSystemWatcher { glob_pattern: GlobPattern::Pattern("**/*.cry".into()), kind: None };
        let registration = Registration {
            id: "imports".into(),
            method: DidChangeWatchedFilesNotification::METHOD.to_string(),
            register_options: Some(to_json(DidChangeWatchedFilesRegistrationOptions { watchers: vec![watcher] })),
        };
        let params = RegistrationParams { registrations: vec![registration] };
        self.file_watching.then(|| lsp_server::Request::new(1.into(), RegistrationRequest::METHOD.to_string(), params))
    }
}

pub struct Kinds {
    /// One of `TOKEN_TYPES`.
    pub token: SemanticTokenTypes,
    pub completion: CompletionItemKind,
    pub symbol: SymbolKind,
}

pub fn get_kinds(class: Class) -> Kinds {
    use {CompletionItemKind as Item, SemanticTokenTypes as Token, SymbolKind as Symbol};
    let (token, completion, symbol) = match class {
        Class::Keyword => (Token::Keyword, Item::Keyword, Symbol::Key),
        Class::Type => (Token::Type, Item::Struct, Symbol::Struct),
        Class::Function => (Token::Function, Item::Function, Symbol::Function),
        Class::Tag => (Token::EnumMember, Item::EnumMember, Symbol::EnumMember),
        Class::Role => (Token::Class, Item::Class, Symbol::Class),
        Class::Constant => (Token::Variable, Item::Constant, Symbol::Constant),
        Class::Parameter => (Token::Parameter, Item::Variable, Symbol::Variable),
        Class::Variable | Class::Socket => (Token::Variable, Item::Variable, Symbol::Variable),
        Class::Word => (Token::String, Item::Text, Symbol::String),
        Class::Import => (Token::Namespace, Item::Module, Symbol::Module),
    };
    Kinds { token, completion, symbol }
}
