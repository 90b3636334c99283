//! Queries on the whole file: document symbols, semantic highlighting and inlay hints.

use super::classify::Resolution;
use super::{Analysis, Class, MAIN};
use crate::model::{Definition, DefinitionKind};
use crate::report::wording::listed;
use crate::source::Span;
use crate::syntax::DeclarationKind;

/// A name that the file declares.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// In Unicode's normal form C.
    pub name: String,
    /// Its category.
    pub class: Class,
    /// Its parameters and type, if it has them.
    pub detail: String,
    /// The span of the name.
    pub span: Span,
    /// The span of the declaration.
    pub extent: Span,
    /// For a role, the names that it binds.
    pub children: Vec<Symbol>,
}

/// A token to highlight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Highlight {
    /// Always within one line.
    pub span: Span,
    /// Its category.
    pub class: Class,
    /// Whether the name is declared or bound here.
    pub is_definition: bool,
    /// Whether it is a built-in type or function.
    pub is_built_in: bool,
}

/// An inlay hint: text that is displayed within a line and is not part of the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hint {
    /// The offset at which it is displayed.
    pub offset: u32,
    /// Such as `held by b`.
    pub text: String,
}

impl Analysis {
    /// The declarations, in source order.
    pub fn symbols(&self) -> Vec<Symbol> {
        let mut symbols: Vec<Symbol> = vec![];
        for definition in self.outline.index.definitions.iter().take_while(|definition| definition.span.file == MAIN) {
            let symbol = make_symbol(definition);
            match symbols.last_mut() {
                Some(role) if role.class == Class::Role && role.extent.contains(symbol.span) => {
                    role.children.push(symbol);
                }
                _ if definition.scope.is_none() => symbols.push(symbol),
                _ => {}
            }
        }
        symbols
    }

    /// Each keyword and resolved name, in source order.
    pub fn highlights(&self) -> Vec<Highlight> {
        let definitions = &self.outline.index.definitions;
        let highlights = self.iter_resolved_tokens(MAIN).filter_map(|(token, resolution)| {
            Some(Highlight {
                span: token.span,
                class: resolution.to_class(definitions)?,
                is_definition: matches!(resolution, Resolution::Name(index) if definitions[index].span == token.span),
                is_built_in: matches!(resolution, Resolution::BuiltInType | Resolution::BuiltInFunction),
            })
        });
        highlights.collect()
    }

    /// The default holders of each bare type, in source order.
    pub fn hints(&self) -> Vec<Hint> {
        let bare_types = self.outline.index.bare_types.iter().take_while(|(span, _)| span.file == MAIN);
        let mut hints: Vec<_> =
            bare_types.map(|(span, owners)| Hint { offset: span.end, text: describe_held_by(owners) }).collect();
        hints.sort_by_key(|hint| hint.offset);
        hints
    }

    /// Finds the last declaration of the main file that starts at or before `offset`.
    pub(super) fn find_declaration(&self, offset: u32) -> Option<(&DeclarationKind, Span)> {
        let declarations = &self.outline.files[MAIN].declarations;
        let preceding = &declarations[..declarations.partition_point(|declaration| declaration.span.start <= offset)];
        preceding.last().map(|declaration| (&declaration.kind, declaration.span))
    }
}

pub(super) fn describe_held_by(owners: &[String]) -> String {
    if owners.is_empty() { "held by nobody".into() } else { format!("held by {}", listed(owners, "and")) }
}

/// Prints the parameters and the type, as in `(h : Host) : SharedKey(h)`.
pub(super) fn print_detail(definition: &Definition) -> String {
    let parameters = definition.parameters.as_deref().filter(|&parameters| parameters != "()");
    let ty = definition.ty.as_deref().or((definition.kind == DefinitionKind::Socket).then_some("Socket"));
    let separator = if definition.kind == DefinitionKind::Alias { " = " } else { " : " };
    parameters.into_iter().chain(ty).collect::<Vec<_>>().join(separator)
}

fn make_symbol(definition: &Definition) -> Symbol {
    Symbol {
        name: definition.name.clone(),
        class: Class::from_kind(definition.kind),
        detail: print_detail(definition),
        span: definition.span,
        extent: if definition.kind == DefinitionKind::Host { definition.span } else { definition.extent },
        children: vec![],
    }
}
