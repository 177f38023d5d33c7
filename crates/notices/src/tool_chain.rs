//! What the tool chain links into a binary. No lock file names it.

use crate::{Component, Text, texts};

const UNICODE: &str = include_str!("../texts/unicode.txt");
const MINGW: &str = include_str!("../texts/mingw-w64.txt");

pub fn components(targets: &[&str]) -> Vec<Component> {
    let mit = texts::mit("The Rust Project Developers");
    let mut components = vec![
        // Those crates, such as hashbrown, gimli and dlmalloc, can all be had under one of the same
        // two licences.
        component(
            "The Rust standard library, with the crates in it",
            "MIT OR Apache-2.0",
            &[&mit, texts::APACHE],
        ),
        component(
            "The Unicode tables of the Rust standard library",
            "Unicode-3.0",
            &[UNICODE],
        ),
    ];
    if targets.iter().any(|target| target.contains("windows-gnu")) {
        components.push(component(
            "The MinGW-w64 runtime, on Windows",
            "ZPL-2.1",
            &[MINGW],
        ));
    }
    components
}

fn component(name: &str, licence: &str, contents: &[&str]) -> Component {
    let texts = contents
        .iter()
        .map(|&content| Text {
            file: None,
            content: content.to_owned(),
        })
        .collect();
    Component {
        name: name.to_owned(),
        licence: licence.to_owned(),
        texts,
    }
}
