//! Maps document URIs to paths, and decides whether two paths are the same file.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

/// Identifies an open document. A file is keyed by its path, since one path has many spellings as a URI.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DocumentKey {
    File(PathBuf),
    /// Any other scheme, such as `untitled:` or `git:`. Such a document is never imported.
    Virtual(String),
}

impl DocumentKey {
    pub fn from_uri(uri: &str) -> Self {
        match uri.split_once(':') {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file") => Self::File(decode_path(rest)),
            _ => Self::Virtual(uri.into()),
        }
    }

    /// Returns the path beside which the document's imports are found. For `git:/a/b.cry?revision` that is `/a/b.cry`.
    /// A URI with no absolute path, such as `untitled:1`, lies in the working directory, as standard input does.
    pub fn resolve_path(&self) -> PathBuf {
        match self {
            Self::File(path) => path.clone(),
            Self::Virtual(uri) => {
                let rest = uri.split_once(':').map_or(uri.as_str(), |(_, rest)| rest);
                let path = decode_path(rest.split(['?', '#']).next().unwrap_or_default());
                let name = if path.is_absolute() { path } else { uri.replace(['/', '\\'], "_").into() };
                std::env::current_dir().unwrap_or_default().join(name)
            }
        }
    }
}

/// Decodes the part of a URI after its scheme, and drops an empty or local authority.
fn decode_path(encoded: &str) -> PathBuf {
    let decoded = percent_decode_str(encoded).decode_utf8_lossy();
    let without_authority = |authority| decoded.strip_prefix(authority).filter(|path: &&str| path.starts_with('/'));
    let path = without_authority("//localhost").or(without_authority("//")).unwrap_or(&decoded);
    // On Windows, `/c:/directory` stands for `c:/directory`.
    path.strip_prefix('/').filter(|path| cfg!(windows) && !path.starts_with('/')).unwrap_or(path).into()
}

/// Equal for two paths that reach one file through symbolic or hard links.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileIdentity {
    #[cfg(unix)]
    Inode {
        device: u64,
        inode: u64,
    },
    Key(DocumentKey),
}

impl FileIdentity {
    pub fn of_key(key: DocumentKey) -> Self {
        if let DocumentKey::File(path) = &key { Self::of_path(path) } else { Self::Key(key) }
    }

    pub fn of_path(path: &Path) -> Self {
        #[cfg(unix)]
        if let Ok(metadata) = path.metadata() {
            use std::os::unix::fs::MetadataExt;
            return Self::Inode { device: metadata.dev(), inode: metadata.ino() };
        }
        Self::Key(DocumentKey::File(path.canonicalize().unwrap_or_else(|_| path.into())))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_file_uri_has_the_same_key() {
        for uri in ["file:///a/%C3%A9.cry", "file:/a/%c3%a9.cry", "FILE://localhost/a/é.cry"] {
            assert_eq!(DocumentKey::from_uri(uri), DocumentKey::File("/a/é.cry".into()), "{uri}");
        }
    }

    #[test]
    fn a_virtual_document_imports_from_its_path_or_else_the_working_directory() {
        let get_directory = |uri| DocumentKey::from_uri(uri).resolve_path().parent().unwrap().to_owned();
        for uri in ["git:/a%20b/c.cry?%7B%22path%22%3A%22/x/y%22%7D", "review:///a%20b/c.cry#/x"] {
            assert_eq!(get_directory(uri), Path::new("/a b"), "{uri}");
        }
        for uri in ["untitled:Untitled-1", "scratch:a/b", "no-scheme"] {
            assert_eq!(get_directory(uri), std::env::current_dir().unwrap(), "{uri}");
        }
    }
}
