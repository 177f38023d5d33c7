//! Where Cargo finds nutcracker's crates, for a package that depends on them.

use std::path::{Path, PathBuf};

use nutcracker_engine::{Error, Result, ensure};
use nutcracker_store::text;
use percent_encoding::percent_decode_str;

/// Every checkout has this file, which a crate from a registry lacks.
const SIGN_OF_CHECKOUT: &str = "bindings/core/Cargo.toml";

/// Cargo takes a crate from two sources for two crates, so a build must name the same source for
/// all of them.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Checkout(PathBuf),
    /// `reference` is `branch`, `tag` or `rev`, with its value.
    Git {
        url: String,
        reference: Option<(String, String)>,
    },
}

impl Source {
    /// Reads a path or a URL, as a user gives it.
    pub fn parse(written: &str) -> Result<Source> {
        if written.contains("://") {
            return Ok(Source::Git {
                url: written.to_owned(),
                reference: None,
            });
        }
        ensure!(
            !written.starts_with("git@"),
            "Cargo needs {} as a URL, as in ssh://git@HOST/PATH",
            text::quoted(written)
        );
        Source::checkout(written.as_ref()).map(Source::Checkout)
    }

    /// The full path of a checkout.
    pub fn checkout(folder: &Path) -> Result<PathBuf> {
        ensure!(
            folder.join(SIGN_OF_CHECKOUT).is_file(),
            "{} is no checkout of nutcracker",
            folder.display()
        );
        std::path::absolute(folder).map_err(|cause| Error::reading(folder, cause))
    }

    /// Reads the `source` of a package in `cargo metadata`, such as `git+URL?tag=v1#COMMIT`.
    pub(super) fn of_git_id(id: &str) -> Option<Source> {
        let (address, _) = id.strip_prefix("git+")?.rsplit_once('#')?;
        let (url, query) = address.split_once('?').unwrap_or((address, ""));
        let reference = query.split_once('=').map(|(key, value)| {
            let value = percent_decode_str(value).decode_utf8_lossy();
            (key.to_owned(), value.into_owned())
        });
        let url = url.to_owned();
        Some(Source::Git { url, reference })
    }

    /// The keys of a dependency on the crate in this folder of a checkout.
    pub(super) fn keys(&self, folder: &str) -> toml::Table {
        let mut keys = toml::Table::new();
        match self {
            Source::Checkout(root) => {
                let path = PathBuf::from_iter(root.join(folder).components());
                keys.insert("path".into(), path.to_string_lossy().as_ref().into());
            }
            Source::Git { url, reference } => {
                keys.insert("git".into(), url.as_str().into());
                keys.extend(reference.clone().map(|(key, value)| (key, value.into())));
            }
        }
        keys
    }

    /// The same as text, for an inline table.
    pub fn inline_keys(&self, folder: &str) -> String {
        let keys = self.keys(folder).into_iter();
        Vec::from_iter(keys.map(|(key, value)| format!("{key} = {value}"))).join(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_git_source_is_named_as_the_package_named_it() {
        let keys = |id| Source::of_git_id(id).map(|source| source.inline_keys("crates/api"));
        assert_eq!(keys("git+file:///a#01ab").unwrap(), r#"git = "file:///a""#);
        assert_eq!(
            keys("git+file:///a?branch=fix%2Fb#01ab").unwrap(),
            r#"branch = "fix/b", git = "file:///a""#
        );
        assert_eq!(keys("registry+file:///index"), None);
    }
}
