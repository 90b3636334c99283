//! Labels: their words and values, the speaker of each signature, and the checks for words that were meant as values.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::names::{Local, Namespace, Resolution};
use super::near_miss::NearMissIndex;
use super::{Context, Resolver};
use crate::diagnostic::{MIN_NEAR_MISS_LENGTH, find_closest_name, is_near_miss};
use crate::limits;
use crate::model::error::{DestructorBan, NameUsage, ResolveError, ResolveWarning};
use crate::model::{Action, EventSignature, EventSignatureId, Label, LabelPattern};
use crate::source::Span;
use crate::syntax::{self, Name, Symbol};
use crate::terms::TermId;

const WILDCARD: &str = "_";

/// The words of a label, with `None` for each value.
type Signature = SmallVec<Option<Symbol>, 8>;

/// The span and the printed signature of a label, and those of a statement with similar words.
type UnmatchedLabel = (Span, String, Option<(String, Span)>);

#[derive(Default)]
pub(super) struct LabelTable {
    /// By the words, and by whether they are those of a `reveal`.
    event_signatures: FxHashMap<(Signature, bool), EventSignatureId>,
    /// The label of each atom of a formula.
    atoms: Vec<(EventSignatureId, Span)>,
    /// Each occurrence of an undeclared word, with a binding of the same name in its role.
    pub undeclared_words: Vec<(Name, Option<Span>)>,
    /// For each name that is a variable in some label, the first such occurrence.
    variable_uses: FxHashMap<Symbol, Span>,
    /// Built on first use.
    near_miss_index: Option<NearMissIndex>,
    near_miss_cache: FxHashMap<Symbol, Vec<Symbol>>,
}

impl Resolver<'_> {
    pub(super) fn resolve_label(&mut self, label: &syntax::Label) -> Option<Label> {
        let (signature, values) = self.resolve_label_names(label, false)?;
        Some(Label { signature, values })
    }

    pub(super) fn resolve_reveal_label(&mut self, label: &syntax::Label) -> Option<Label> {
        let (signature, values) = self.resolve_label_names(label, true)?;
        Some(Label { signature, values })
    }

    /// Resolves the label of an atom. `finish_labels` checks that some statement has its words.
    pub(super) fn resolve_label_pattern(&mut self, label: &syntax::Label, is_reveal: bool) -> Option<LabelPattern> {
        let (signature, values) = self.resolve_label_names(label, is_reveal)?;
        self.labels.atoms.push((signature, label.span));
        let (words, mut values) = (&self.protocol.event_signatures[signature].words, values.into_iter());
        let value_names = label.names.iter().zip(words).filter(|(_, word)| word.is_none());
        let values = value_names.map(|(&name, _)| if self.get_text(name) == WILDCARD { None } else { values.next() });
        Some(LabelPattern { signature, values: values.collect() })
    }

    /// Returns the signature, and the values other than wildcards.
    fn resolve_label_names(
        &mut self,
        label: &syntax::Label,
        is_reveal: bool,
    ) -> Option<(EventSignatureId, Vec<TermId>)> {
        self.check_list_length(label.names.len(), label.span)?;
        if self.expansion_site.is_some() {
            self.consume_fuel(limits::COST_OF_ENTRY + label.names.len(), label.span)?;
        }
        let (mut signature, mut values) = (Signature::new(), Some(Vec::with_capacity(label.names.len())));
        for &name in &label.names {
            let is_wildcard = self.get_text(name) == WILDCARD;
            let is_numeral = self.get_text(name).starts_with(|c: char| c.is_ascii_digit());
            if self.check_no_cell_in_label(name).is_none() {
                values = None;
                continue;
            }
            let is_word = !is_wildcard && !is_numeral && self.classify_label_name(name, label);
            signature.push(is_word.then_some(name.symbol));
            if !is_word && !is_wildcard {
                let value = match is_numeral {
                    true => self.resolve_numeral(name),
                    false => {
                        self.with_destructor_ban(DestructorBan::Label, |this| this.resolve_name(name, NameUsage::Term))
                    }
                };
                match (value, &mut values) {
                    (Some(value), Some(values)) => values.push(value),
                    _ => values = None,
                }
            }
        }
        let values = values.filter(|_| self.context != Context::Definition)?;
        let signature =
            *self.labels.event_signatures.entry((signature, is_reveal)).or_insert_with_key(|(signature, _)| {
                let words = signature.iter().map(|word| word.map(|word| self.symbols[word].to_owned())).collect();
                self.protocol.event_signatures.push(EventSignature { words, originator_indices: vec![], is_reveal })
            });
        Some((signature, values))
    }

    /// Records the occurrence of `name` in `label`, and returns whether it is a word.
    fn classify_label_name(&mut self, name: Name, label: &syntax::Label) -> bool {
        match (self.scope.get(&name.symbol), self.get_resolution(Namespace::Value, name)) {
            (Some((Local::Value(_), _)), _) => {
                self.labels.variable_uses.entry(name.symbol).or_insert(name.span);
                false
            }
            (None, Some(Resolution::Word(_))) => self.lookup_global(Namespace::Value, name).is_some(),
            (None, Some(_)) => false,
            (Some((Local::Socket(_), _)), _) | (None, None) => {
                if self.expansion_site.is_none() {
                    self.labels.undeclared_words.push((name, None));
                    self.check_near_miss(name, label);
                }
                true
            }
        }
    }

    /// Reports `word` if it is a near miss of a variable or constant that is in scope and is not in `label`.
    fn check_near_miss(&mut self, word: Name, label: &syntax::Label) {
        let (symbols, text) = (self.symbols, self.get_text(word));
        if text.len() < MIN_NEAR_MISS_LENGTH {
            return;
        }
        let LabelTable { near_miss_index, near_miss_cache, .. } = &mut self.labels;
        near_miss_cache.entry(word.symbol).or_insert_with(|| {
            near_miss_index.get_or_insert_with(|| NearMissIndex::new(symbols)).find_candidates(symbols, text)
        });
        let intended = self.labels.near_miss_cache[&word.symbol].iter().find_map(|&symbol| {
            let declaration = match self.scope.get(&symbol) {
                Some(&(local, span)) => matches!(local, Local::Value(_)).then_some(span)?,
                // An imported file cannot know the constants of the main file.
                None => (self.global_names.get(&(Namespace::Value, symbol)))
                    .filter(|entry| !matches!(entry.resolution, Resolution::Cell(_)))
                    .map(|entry| entry.span)
                    .filter(|span| span.file != 0 || word.span.file == 0)?,
            };
            (label.names.iter().all(|name| name.symbol != symbol) && is_near_miss(text, &symbols[symbol]))
                .then_some((symbol, declaration))
        });
        if let Some((intended, declaration)) = intended {
            let error =
                ResolveError::NearMissWord { word: text.into(), intended: symbols[intended].into(), declaration };
            self.emit_error(word.span, error);
        }
    }

    /// Compares the undeclared words of the current role, from `first_word` on, with the names that it binds.
    pub(super) fn check_role_words(&mut self, first_word: usize) {
        self.role.bindings.sort_by_key(|name| name.symbol);
        for index in first_word..self.labels.undeclared_words.len() {
            let word = self.labels.undeclared_words[index].0;
            self.labels.undeclared_words[index].1 = self.role.find_binding(word.symbol);
            if let Some(binder) = self.role.pattern_binders.get(&word.symbol) {
                let inlining = self.role.inlinable_patterns.get(&binder.site).and_then(|&body| {
                    // The inlined binders must not collide with the role's variables, or with those of another use.
                    let mut siblings = self.role.pattern_binders.iter().filter(|(_, other)| other.site == binder.site);
                    let is_allowed = binder.site.start < word.span.start
                        && self.error_count <= limits::DIAGNOSTICS
                        && siblings.all(|(&symbol, other)| other.is_unique && self.role.find_binding(symbol).is_none());
                    is_allowed.then_some((binder.site, body))
                });
                let (text, binder) = (self.get_text(word).into(), binder.span);
                self.emit_error(word.span, ResolveError::WordBoundInPattern { word: text, binder, inlining });
            }
        }
    }

    /// Computes the speakers of each phrase, adds them to the excuses of each `end`, and reports unmatched labels.
    pub(super) fn finish_labels(&mut self) {
        let protocol = &mut self.protocol;
        // For each signature, a `begin` or a `reveal` that has it.
        let mut statement_spans = vec![None; protocol.event_signatures.len()];
        for step in &protocol.steps {
            if let Action::Reveal { label, .. } = &step.action {
                statement_spans[label.signature.index()] = Some(step.span);
            }
            if let Action::Begin { label, .. } = &step.action {
                let originator_indices = &mut protocol.event_signatures[label.signature].originator_indices;
                if statement_spans[label.signature.index()].replace(step.span).is_none() {
                    originator_indices.extend(0..label.values.len());
                }
                originator_indices.retain(|&index| label.values[index] == protocol.roles[step.role].actor);
            }
        }
        let mut unmatched_ends = vec![];
        for step in &mut protocol.steps {
            if let Action::End { label, honesty_assumptions, .. } = &mut step.action {
                honesty_assumptions.splice(
                    0..0,
                    protocol.event_signatures[label.signature]
                        .originator_indices
                        .iter()
                        .map(|&index| label.values[index]),
                );
                unmatched_ends
                    .extend(statement_spans[label.signature.index()].is_none().then_some((label.signature, step.span)));
            }
        }
        self.warn_about_unbound_variables();
        for (span, signature, similar_begin) in self.describe_unmatched_labels(&unmatched_ends, &statement_spans, false)
        {
            self.emit_warning(span, ResolveWarning::EndWithoutBegin { signature, similar_begin });
        }
        let atoms = std::mem::take(&mut self.labels.atoms);
        for is_reveal in [false, true] {
            for (span, signature, similar) in self.describe_unmatched_labels(&atoms, &statement_spans, is_reveal) {
                self.emit_error(span, ResolveError::UnknownLabel { signature, is_reveal, similar });
            }
        }
    }

    fn warn_about_unbound_variables(&mut self) {
        for (word, binding) in std::mem::take(&mut self.labels.undeclared_words) {
            if let Some(variable) = binding.or(self.labels.variable_uses.get(&word.symbol).copied()) {
                let (text, is_same_role) = (self.get_text(word).into(), binding.is_some());
                self.emit_warning(word.span, ResolveWarning::WordIsVariable { word: text, variable, is_same_role });
            }
        }
    }

    /// Returns those of `labels` that have the given `is_reveal` and that no statement has.
    fn describe_unmatched_labels(
        &self,
        labels: &[(EventSignatureId, Span)],
        statement_spans: &[Option<Span>],
        is_reveal: bool,
    ) -> Vec<UnmatchedLabel> {
        let signatures = &self.protocol.event_signatures;
        let mut unmatched = (labels.iter())
            .filter(|&&(id, _)| signatures[id].is_reveal == is_reveal && statement_spans[id.index()].is_none())
            .peekable();
        if unmatched.peek().is_none() {
            return vec![];
        }
        let statements =
            signatures.iter().zip(statement_spans).filter(|(signature, _)| signature.is_reveal == is_reveal);
        let statements: FxHashMap<_, _> =
            statements.filter_map(|(signature, &span)| Some((signature.print(), span?))).collect();
        let describe = |&(id, span): &(EventSignatureId, Span)| {
            let signature = signatures[id].print();
            let similar = find_closest_name(&signature, statements.keys().map(String::as_str))
                .map(|similar| (similar.to_owned(), statements[similar]));
            (span, signature, similar)
        };
        unmatched.take(limits::DIAGNOSTICS + 1).map(describe).collect()
    }
}
