//! `cryptyc check --watch`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use anyhow::{Context, ensure};
use notify::event::ModifyKind;
use notify::{ErrorKind, Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use crate::terminal::Terminal;
use crate::{Status, inputs};

/// One save can cause several events. A check starts after this long without any.
const DEBOUNCE_DELAY: Duration = Duration::from_millis(40);

const CLEAR_SCREEN: &str = "\x1b[2J\x1b[3J\x1b[H";

/// Calls `check` now and after each change under `paths`, until the process is terminated.
pub fn run_on_change(
    paths: &[PathBuf],
    terminal: &Terminal,
    check: impl Fn() -> anyhow::Result<Status>,
) -> anyhow::Result<Status> {
    ensure!(!paths.iter().any(|path| inputs::is_stdin(path)), "standard input cannot be watched");
    let working_directory = std::env::current_dir().context("cannot determine the working directory")?;
    loop {
        // A watch follows an inode and not a path, so each check gets new watches. They start before it reads a file.
        let (sender, changes) = mpsc::channel();
        let _watchers = WatchSet::new(paths, &working_directory).start_watchers(sender)?;
        // The working directory may itself have been replaced. If it is missing, the check reports that.
        _ = std::env::set_current_dir(&working_directory);
        if std::io::stdout().is_terminal() {
            terminal.print(CLEAR_SCREEN)?;
        }
        check()?;
        terminal.eprint("\nWatching for changes. Press Ctrl-C to stop.\n");
        changes.recv()?;
        while changes.recv_timeout(DEBOUNCE_DELAY).is_ok() {}
    }
}

/// The absolute paths that a check depends on, both as given and with links resolved.
#[derive(Clone, Default)]
struct WatchSet {
    /// The directories of the checked files, and so of their imports. An editor saves by renaming a new file over
    /// the old one, which only a watch on the directory reports.
    directories: BTreeMap<PathBuf, RecursiveMode>,
    /// The checked files and the directories that were named.
    targets: BTreeSet<PathBuf>,
}

impl WatchSet {
    fn new(paths: &[PathBuf], working_directory: &Path) -> Self {
        let paths: Vec<PathBuf> =
            paths.iter().map(|path| working_directory.join(path).components().collect()).collect();
        let (mut set, files) = (Self::default(), inputs::expand_paths(&paths));
        for path in paths.into_iter().chain(files.into_iter().map(|input| input.path)) {
            set.targets.extend(path.canonicalize());
            set.targets.insert(path);
        }
        for target in &set.targets {
            if target.is_dir() {
                set.directories.insert(target.clone(), RecursiveMode::Recursive);
            } else if let Some(parent) = target.parent() {
                set.directories.entry(parent.into()).or_insert(RecursiveMode::NonRecursive);
            }
        }
        set
    }

    /// Returns watchers that send a message for each relevant event until they are dropped.
    fn start_watchers(self, sender: Sender<()>) -> anyhow::Result<[RecommendedWatcher; 2]> {
        // One watcher keeps one mode for each directory, so the ancestors get a watcher of their own.
        let create_watcher = || {
            let (set, sender) = (self.clone(), sender.clone());
            notify::recommended_watcher(move |event: notify::Result<Event>| {
                if event.is_ok_and(|event| set.is_affected_by(&event)) {
                    _ = sender.send(());
                }
            })
        };
        let (mut ancestor_watcher, mut directory_watcher) = (create_watcher()?, create_watcher()?);
        // Sorted order puts a parent first, so a directory that is missing here is reported when it is created.
        let ancestors: BTreeSet<_> = self.directories.keys().flat_map(|path| path.ancestors().skip(1)).collect();
        for ancestor in ancestors {
            _ = ancestor_watcher.watch(ancestor, RecursiveMode::NonRecursive);
        }
        for (directory, &mode) in &self.directories {
            let is_covered = |ancestor| self.directories.get(ancestor) == Some(&RecursiveMode::Recursive);
            if !directory.ancestors().skip(1).any(is_covered)
                && let Err(error) = directory_watcher.watch(directory, mode)
                && !matches!(error.kind, ErrorKind::PathNotFound)
                && directory.exists()
            {
                return Err(error).context(format!("cannot watch `{}`", directory.display()));
            }
        }
        Ok([ancestor_watcher, directory_watcher])
    }

    fn is_affected_by(&self, event: &Event) -> bool {
        let changes_entry =
            matches!(event.kind, EventKind::Create(_) | EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
        let is_relevant = |path: &PathBuf| {
            let is_ancestor_of_target =
                self.targets.range(path.clone()..).next().is_some_and(|it| it.starts_with(path));
            let is_in_tree = path.ancestors().any(|it| self.directories.get(it) == Some(&RecursiveMode::Recursive));
            let is_sibling = path.parent().is_some_and(|parent| self.directories.contains_key(parent));
            self.targets.contains(path)
                || (inputs::has_protocol_extension(path) && (is_in_tree || is_sibling))
                || (changes_entry && (is_ancestor_of_target || (is_in_tree && path.is_dir())))
        };
        event.need_rescan() || (!event.kind.is_access() && event.paths.iter().any(is_relevant))
    }
}

#[cfg(test)]
mod tests {
    use notify::event::{AccessKind, CreateKind, DataChange};

    use super::*;

    #[test]
    fn only_inputs_their_siblings_and_their_ancestors_trigger_a_check() {
        let set = WatchSet::new(&["b/c.cry".into()], Path::new("/missing/a"));
        let (create, write) =
            (EventKind::Create(CreateKind::Any), EventKind::Modify(ModifyKind::Data(DataChange::Any)));
        for (kind, path, expected) in [
            (write, "/missing/a/b/c.cry", true),
            (write, "/missing/a/b/import.cry", true),
            (create, "/missing/a", true),
            (write, "/missing/a", false),
            (create, "/missing/a/other.cry", false),
            (create, "/missing/a/b/notes.txt", false),
            (EventKind::Access(AccessKind::Any), "/missing/a/b/c.cry", false),
        ] {
            assert_eq!(set.is_affected_by(&Event::new(kind).add_path(path.into())), expected, "{kind:?} {path}");
        }
    }
}
