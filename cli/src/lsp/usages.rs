//! Finds the occurrences of a name in a whole directory, since the files that import a document use its names too.

use std::collections::BTreeMap;
use std::path::Path;

use cryptyc_core::ide::{Analysis, MAIN, Positions, Refusal};
use cryptyc_core::{FileId, Span};
use gen_lsp_types::{Range, Uri};

use super::convert;
use super::documents::{Documents, Snapshot};
use super::location::{DocumentKey, FileIdentity};

/// The occurrences in each file. A file with several paths has one entry, so that a rename edits it once.
#[derive(Default)]
pub struct Usages(BTreeMap<FileIdentity, FileUsages>);

struct FileUsages {
    uri: Uri,
    /// The text that the offsets refer to.
    text: String,
    /// Keyed by start offset.
    ranges: BTreeMap<u32, Range>,
}

impl Usages {
    /// `find` returns the occurrences in one protocol with its imports. It is called for `snapshot`, and then for each
    /// sibling that includes an occurrence found so far.
    pub fn collect(
        documents: &Documents,
        snapshot: &Snapshot,
        offset: u32,
        find: impl Fn(&Analysis, FileId, u32) -> Result<Vec<Span>, Refusal>,
    ) -> Result<Self, Refusal> {
        let mut usages = Self::default();
        usages.insert(snapshot, &find(&snapshot.analysis, MAIN, offset)?);
        let mut importers = if usages.0.is_empty() { vec![] } else { load_importers(documents, snapshot) };
        loop {
            let next = importers.iter().enumerate().find_map(|(index, it)| Some((index, usages.find_shared(it)?)));
            let Some((index, (file, offset))) = next else { return Ok(usages) };
            let importer = importers.remove(index);
            usages.insert(&importer, &find(&importer.analysis, file, offset)?);
        }
    }

    pub fn remove(&mut self, uri: &Uri, offset: u32) {
        self.0.get_mut(&identify_file(uri)).and_then(|file| file.ranges.remove(&offset));
    }

    /// Returns the ranges in each file, sorted by URI.
    pub fn into_ranges(self) -> Vec<(Uri, Vec<Range>)> {
        let mut files: Vec<_> =
            self.0.into_values().map(|file| (file.uri, file.ranges.into_values().collect())).collect();
        files.sort_by_cached_key(|(uri, _): &(Uri, _)| uri.to_string());
        files
    }

    /// Returns the file and offset in `snapshot` of some occurrence that is already known.
    fn find_shared(&self, snapshot: &Snapshot) -> Option<(FileId, u32)> {
        snapshot.analysis.sources().iter_enumerated().zip(snapshot.uris.iter()).find_map(|((file, source), uri)| {
            let known = self.0.get(&identify_file(uri)).filter(|known| known.text == source.text)?;
            let offset = *known.ranges.keys().next()?;
            snapshot.analysis.renamable(file, offset).is_ok().then_some((file, offset))
        })
    }

    fn insert(&mut self, snapshot: &Snapshot, spans: &[Span]) {
        for spans in spans.chunk_by(|left, right| left.file == right.file) {
            let (source, uri) = (&snapshot.analysis.sources()[spans[0].file], &snapshot.uris[spans[0].file.index()]);
            let create = || FileUsages { uri: uri.clone(), text: source.text.clone(), ranges: BTreeMap::new() };
            let file = self.0.entry(identify_file(uri)).or_insert_with(create);
            // Two paths of one file can be open with different unsaved texts. Only the first is edited.
            if file.text == source.text {
                let positions = Positions::new(source);
                file.ranges.extend(spans.iter().map(|&span| (span.start, convert::to_range(&positions, span))));
            }
        }
    }
}

fn identify_file(uri: &Uri) -> FileIdentity {
    FileIdentity::of_key(DocumentKey::from_uri(uri.as_ref()))
}

/// Loads the siblings of `snapshot` that import some file. Symbolic links come last, so that edits name their targets.
fn load_importers(documents: &Documents, snapshot: &Snapshot) -> Vec<Snapshot> {
    let mut siblings = documents.list_siblings(Path::new(&snapshot.analysis.sources()[MAIN].name));
    siblings.sort_by_cached_key(|path| path.is_symlink());
    let sources = siblings.iter().filter_map(|path| documents.read_file(path).ok());
    let snapshots =
        sources.filter(|source| source.text.contains("import")).map(|source| documents.analyze(source, None));
    snapshots.filter(|snapshot| snapshot.uris.len() > 1).collect()
}
