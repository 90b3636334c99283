//! The top-level modules of `cryptyc-core` have no import cycle.

use std::collections::{BTreeMap, BTreeSet};

use cryptyc_tests::corpus;
use proc_macro2::{TokenStream, TokenTree};

type ImportGraph = BTreeMap<String, BTreeSet<String>>;

/// Adds the first segment of each path in `stream` that starts at the crate root, by `crate::` or by `super::`.
/// `depth` is the number of modules between the root and the code.
fn collect_imports(stream: TokenStream, depth: usize, imports: &mut BTreeSet<String>) {
    let tokens: Vec<_> = stream.into_iter().collect();
    let is_token = |index: usize, text: &str| match tokens.get(index) {
        Some(TokenTree::Ident(name)) => name == text,
        Some(TokenTree::Punct(punctuation)) => punctuation.to_string() == text,
        _ => false,
    };
    let is_segment = |index: usize, name: &str| is_token(index, name) && is_token(index + 1, ":");
    for (index, token) in tokens.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            let is_module = index >= 2 && is_token(index - 2, "mod");
            collect_imports(group.stream(), depth + usize::from(is_module), imports);
        }
        // A segment and its `::` are three tokens.
        let prefix_length = match () {
            _ if is_segment(index, "crate") => 3,
            _ if (0..depth).all(|level| is_segment(index + 3 * level, "super")) => 3 * depth,
            _ => continue,
        };
        match &tokens[index + prefix_length] {
            TokenTree::Group(list) => {
                let items: Vec<_> = list.stream().into_iter().map(|token| token.to_string()).collect();
                imports.extend(items.split(|token| token == ",").filter_map(|item| item.first().cloned()));
            }
            name => _ = imports.insert(name.to_string()),
        }
    }
}

fn build_import_graph() -> ImportGraph {
    let (root, mut graph) = (corpus::get_root().join("core/src"), ImportGraph::new());
    for path in walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path()) {
        if path.extension().is_none_or(|extension| extension != "rs") || path == root.join("lib.rs") {
            continue;
        }
        let module_path = path.strip_prefix(&root).unwrap().with_extension("");
        let segments: Vec<_> =
            module_path.iter().map(|name| name.to_str().unwrap()).filter(|&name| name != "mod").collect();
        let imports = graph.entry(segments[0].into()).or_default();
        collect_imports(std::fs::read_to_string(&path).unwrap().parse().unwrap(), segments.len(), imports);
        imports.remove(segments[0]);
    }
    graph
}

/// Repeatedly removes the modules that import no remaining module. What remains is on a cycle or imports one.
fn remove_acyclic_modules(mut graph: ImportGraph) -> ImportGraph {
    while let Some(leaf) = graph.iter().find(|(_, imports)| imports.is_empty()).map(|(name, _)| name.clone()) {
        graph.remove(&leaf);
        graph.values_mut().for_each(|imports| _ = imports.remove(&leaf));
    }
    graph
}

#[test]
fn top_level_modules_have_no_import_cycle() {
    let graph = build_import_graph();
    assert!(graph["model"].contains("syntax") && graph["check"].contains("limits"), "{graph:#?}");
    for (module, imports) in &graph {
        // A re-export of `lib.rs` would hide the module that it comes from.
        let re_exports: Vec<_> = imports.iter().filter(|&name| !graph.contains_key(name)).collect();
        assert!(re_exports.is_empty(), "`{module}` must import {re_exports:?} from the defining module");
    }
    assert_eq!(remove_acyclic_modules(graph), ImportGraph::new());
}

#[test]
fn every_form_of_import_is_found() {
    let source =
        "use crate::{a, b::{x, y}}; use super::sibling; use super::super::c; pub(crate) fn f() { m!(crate::d::X); }
        /// crate::comment
        mod tests { use super::super::inner; use super::super::super::e; }";
    let mut imports = BTreeSet::new();
    collect_imports(source.parse().unwrap(), 2, &mut imports);
    assert_eq!(Vec::from_iter(imports), ["a", "b", "c", "d", "e"]);
}

#[test]
fn a_cycle_is_found() {
    let graph = [("a", &["b", "c"][..]), ("b", &["a"]), ("c", &[])];
    let graph = graph.map(|(name, imports)| (name.into(), imports.iter().map(|&name| name.into()).collect()));
    assert_eq!(Vec::from_iter(remove_acyclic_modules(graph.into()).into_keys()), ["a", "b"]);
}
