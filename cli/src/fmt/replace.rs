//! Replaces a file atomically, without changing who can access it.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::ensure;
use tempfile::NamedTempFile;

/// Renames a new file over `path`, or over its target if it is a symbolic link. On any error the file is unchanged.
pub fn replace_contents(path: &Path, contents: &[u8]) -> anyhow::Result<()> {
    let path = fs::canonicalize(path)?;
    let metadata = fs::metadata(&path)?;
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(!metadata.permissions().readonly(), "it is read-only");
    // Only the owner can read the temporary file until `set_permissions`.
    let mut replacement = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    replacement.write_all(contents)?;
    #[cfg(unix)]
    {
        unix::copy_ownership(&metadata, replacement.as_file())?;
        unix::copy_extended_attributes(&path, replacement.path())?;
    }
    replacement.as_file().set_permissions(metadata.permissions())?;
    replacement.as_file().sync_all()?;
    replacement.persist(&path)?;
    Ok(())
}

#[cfg(unix)]
mod unix {
    use std::ffi::OsString;
    use std::fs::{File, Metadata};
    use std::io::ErrorKind;
    use std::os::unix::fs::{MetadataExt, fchown};
    use std::path::Path;

    use anyhow::Context;

    pub fn copy_ownership(original: &Metadata, replacement: &File) -> anyhow::Result<()> {
        // With another group, the group permissions would apply to other users.
        if replacement.metadata()?.gid() != original.gid() {
            fchown(replacement, None, Some(original.gid())).context("cannot keep its group")?;
        }
        // Only root can change the owner. Any other user who formats the file becomes its owner.
        _ = fchown(replacement, Some(original.uid()), None);
        Ok(())
    }

    /// Gives `replacement` exactly the extended attributes of `original`. On Linux these include the POSIX ACL.
    pub fn copy_extended_attributes(original: &Path, replacement: &Path) -> anyhow::Result<()> {
        // `replacement` may have inherited the default ACL of its directory, so its own attributes are visited too.
        for name in [list_attributes(original)?, list_attributes(replacement)?].concat() {
            let value = xattr::get(original, &name)?;
            if value != xattr::get(replacement, &name)? {
                value
                    .map_or_else(|| xattr::remove(replacement, &name), |value| xattr::set(replacement, &name, &value))
                    .with_context(|| format!("cannot keep its extended attribute `{}`", name.display()))?;
            }
        }
        Ok(())
    }

    fn list_attributes(path: &Path) -> anyhow::Result<Vec<OsString>> {
        match xattr::list(path) {
            Err(error) if error.kind() == ErrorKind::Unsupported => Ok(vec![]),
            names => Ok(names.context("cannot list its extended attributes")?.collect()),
        }
    }
}
