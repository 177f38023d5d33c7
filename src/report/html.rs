//! What all pages share.

use std::path::Path;

use nutcracker_engine::Result;
use nutcracker_store::output::Kind;

const HEAD: &str = "<!doctype html>\n<html lang='en'><meta charset='utf-8'>\
    <meta name='viewport' content='width=device-width,initial-scale=1'>";

pub const BALANCE_PAGE: Kind = Kind {
    name: "report on rules",
};
pub const COMPARISON_PAGE: Kind = Kind {
    name: "report on a comparison",
};

/// Writes a whole page around `body`, which is HTML.
pub fn write_page(kind: Kind, path: &Path, title: &str, body: &str) -> Result<()> {
    let title = escape(title);
    let style = include_str!("style.css");
    let stamp = kind.blank_stamp();
    let page = format!(
        "{HEAD}<title>{title} - nutcracker</title><style>{style}</style>\n\
         <h1>{title}</h1>{body}<!-- {stamp} --></html>\n"
    );
    kind.write(path, page.into())
}

pub fn paragraphs(texts: &[String]) -> String {
    texts
        .iter()
        .map(|text| format!("<p>{}</p>\n", escape(text)))
        .collect()
}

/// Lays figures out in as many columns as fit.
pub fn grid(figures: &str) -> String {
    format!("<main>{figures}</main>\n")
}

/// Makes any text safe inside an element or a quoted attribute.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\'', "&#39;")
}
