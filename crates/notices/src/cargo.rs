//! What Cargo knows of a workspace and its lock file.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Package {
    id: String,
    pub name: String,
    pub version: String,
    pub authors: Vec<String>,
    pub license: Option<String>,
    pub license_file: Option<PathBuf>,
    pub manifest_path: PathBuf,
    targets: Vec<Product>,
}

/// A library, program, example or test of a package.
#[derive(Deserialize)]
struct Product {
    name: String,
    kind: Vec<String>,
}

#[derive(Deserialize)]
pub struct Workspace {
    packages: Vec<Package>,
    workspace_members: Vec<String>,
    workspace_root: PathBuf,
    /// The systems that it was read for.
    #[serde(skip)]
    targets: Vec<String>,
}

impl Workspace {
    /// The workspace that `folder` is in, as it is built for any of `targets`.
    pub fn around(folder: &Path, targets: &[&str]) -> io::Result<Workspace> {
        let mut arguments = vec!["metadata", "--format-version", "1"];
        for target in targets {
            arguments.extend(["--filter-platform", target]);
        }
        let workspace: Workspace = serde_json::from_str(&cargo(folder, &arguments)?)?;
        Ok(Workspace {
            targets: targets.iter().map(|&target| target.to_owned()).collect(),
            ..workspace
        })
    }

    fn is_member(&self, package: &Package) -> bool {
        self.workspace_members.contains(&package.id)
    }

    /// The member that builds the program `name`, and whether as an example.
    pub fn builder_of(&self, name: &str) -> io::Result<(&str, bool)> {
        for kind in ["bin", "example"] {
            let is_wanted = |product: &Product| product.name == name && product.kind == [kind];
            let mut members = self
                .packages
                .iter()
                .filter(|package| self.is_member(package));
            if let Some(package) = members.find(|package| package.targets.iter().any(is_wanted)) {
                return Ok((&package.name, kind == "example"));
            }
        }
        Err(io::Error::other(format!(
            "no package in {} builds `{name}`",
            self.workspace_root.display()
        )))
    }

    /// The packages from elsewhere that end up in the binaries of these members, in the order of
    /// their names.
    ///
    /// The graph of `cargo metadata` merges the features of the whole workspace, so this asks
    /// `cargo tree`.
    pub fn linked_by(
        &self,
        members: &[&str],
        with_dev_dependencies: bool,
    ) -> io::Result<Vec<&Package>> {
        let edges = if with_dev_dependencies {
            "normal,dev,no-proc-macro"
        } else {
            "normal,no-proc-macro"
        };
        let mut arguments = vec![
            "tree", "--edges", edges, "--prefix", "none", "--format", "{p}",
        ];
        for member in members {
            arguments.extend(["--package", member]);
        }
        for target in &self.targets {
            arguments.extend(["--target", target]);
        }
        let tree = cargo(&self.workspace_root, &arguments)?;

        // A line is as in `zstd v0.13.3 (*)`.
        let mut linked = BTreeSet::new();
        for line in tree.lines() {
            let mut words = line.split(' ');
            if let (Some(name), Some(version)) = (words.next(), words.next())
                && let Some(version) = version.strip_prefix('v')
            {
                linked.insert((name, version));
            }
        }
        let mut packages = Vec::new();
        for (name, version) in linked {
            let package = self
                .packages
                .iter()
                .find(|package| package.name == name && package.version == version);
            let package = package.ok_or_else(|| {
                io::Error::other(format!("Cargo does not describe {name} {version}"))
            })?;
            if !self.is_member(package) {
                packages.push(package);
            }
        }
        Ok(packages)
    }
}

/// What Cargo prints. It leaves the lock file as it is.
fn cargo(folder: &Path, arguments: &[&str]) -> io::Result<String> {
    let program = std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
    let mut command = Command::new(program);
    command
        .args(arguments)
        .args(["--locked", "--all-features", "--quiet", "--color", "never"])
        .current_dir(folder);
    let output = command
        .output()
        .map_err(|cause| io::Error::other(format!("cannot run cargo: {cause}")))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        let cause = complaint
            .lines()
            .find_map(|line| line.strip_prefix("error: "))
            .unwrap_or(complaint.trim());
        return Err(io::Error::other(format!("cargo {}: {cause}", arguments[0])));
    }
    String::from_utf8(output.stdout).map_err(io::Error::other)
}
