//! The notices of the third parties whose code a binary holds: the crates of its lock file, the C
//! code that those bundle, and what the tool chain links in.
//!
//! `scripts/notices.sh` writes those of this project's own binaries. `export` gathers those of a
//! program for a game of one's own. The crate uses no other of nutcracker's, so that the script is
//! quick.

mod cargo;
mod texts;
mod tool_chain;

use std::io;
use std::path::Path;

use cargo::Workspace;

/// The name of the file, wherever it goes.
pub const FILE: &str = "THIRD-PARTY-NOTICES.txt";

const PREFACE: &str = "\
Third-party notices

This software may hold code of the components that are listed here, depending on the \
system that it was built for.
Their licences and copyright notices follow the list. Pass this file on with every copy.
";

/// Somebody else's code in a binary.
pub struct Component {
    /// With its version, where it has one.
    pub name: String,
    /// As its authors state it, usually as an SPDX expression.
    pub licence: String,
    pub texts: Vec<Text>,
}

/// A licence or a notice.
pub struct Text {
    /// The component's file that holds it, if any does.
    pub file: Option<String>,
    pub content: String,
}

/// What these packages of the workspace around `folder` link, with any of their features, on any of
/// `targets`.
pub fn of_packages(
    folder: &Path,
    packages: &[&str],
    targets: &[&str],
) -> io::Result<Vec<Component>> {
    let workspace = Workspace::around(folder, targets)?;
    components(&workspace, packages, false, targets)
}

/// The same for the program or example `name`. Fails if the workspace around `folder` does not
/// build one.
pub fn of_program(folder: &Path, name: &str, target: &str) -> io::Result<Vec<Component>> {
    let workspace = Workspace::around(folder, &[target])?;
    let (package, is_example) = workspace.builder_of(name)?;
    components(&workspace, &[package], is_example, &[target])
}

fn components(
    workspace: &Workspace,
    packages: &[&str],
    with_dev_dependencies: bool,
    targets: &[&str],
) -> io::Result<Vec<Component>> {
    let mut components = tool_chain::components(targets);
    for package in workspace.linked_by(packages, with_dev_dependencies)? {
        components.push(Component {
            name: format!("{} {}", package.name, package.version),
            licence: package
                .license
                .clone()
                .unwrap_or_else(|| "no licence is named".to_owned()),
            texts: texts::of_package(package)?,
        });
    }
    Ok(components)
}

/// The content of [`FILE`]. A text that several components share stands in it once.
pub fn render(components: &[Component]) -> String {
    let mut notices = format!("{PREFACE}\n");
    let mut sections: Vec<Section> = Vec::new();
    for component in components {
        notices += &format!("- {}: {}\n", component.name, component.licence);
        for text in &component.texts {
            let owner = match &text.file {
                Some(file) => format!("{} ({file})", component.name),
                None => component.name.clone(),
            };
            let wording = texts::wording(&text.content);
            match sections
                .iter_mut()
                .find(|section| section.wording == wording)
            {
                Some(section) => section.owners.push(owner),
                None => sections.push(Section {
                    wording,
                    content: &text.content,
                    owners: vec![owner],
                }),
            }
        }
    }

    let rule = "=".repeat(100);
    for Section {
        owners, content, ..
    } in sections
    {
        let lines: Vec<&str> = content.lines().map(str::trim_end).collect();
        notices += &format!(
            "\n{rule}\n{}\n{rule}\n\n{}\n",
            owners.join("\n"),
            lines.join("\n").trim_matches('\n')
        );
    }
    notices
}

/// One text, with all the components that have it.
struct Section<'a> {
    wording: String,
    content: &'a str,
    owners: Vec<String>,
}
