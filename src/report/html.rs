//! What all pages share.

use std::path::Path;

use crate::Result;
use crate::error::ensure;
use crate::io::files::{self, HTML};

pub fn expect_writable(path: &Path) -> Result<()> {
    let name = path.display();
    ensure!(files::is_vacant_or_begins(path, HTML), "{name} is no report; move it away, or write to another file");
    Ok(())
}

pub fn write_page(path: &Path, title: &str, body: &str) -> Result<()> {
    expect_writable(path)?;
    let title = escape(title);
    let page = format!(
        "{HTML}<meta name='viewport' content='width=device-width,initial-scale=1'>\
         <title>{title} - nutcracker</title><style>{}</style>\n<h1>{title}</h1>{body}</html>\n",
        include_str!("style.css")
    );
    files::write(path, page.as_bytes())
}

pub fn paragraphs(texts: &[String]) -> String {
    texts.iter().map(|text| format!("<p>{}</p>\n", escape(text))).collect()
}

/// Lays figures out in as many columns as fit.
pub fn grid(figures: &str) -> String {
    format!("<main>{figures}</main>\n")
}

/// Makes any text safe inside an element or a quoted attribute.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;").replace('\'', "&#39;")
}
