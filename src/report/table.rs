//! A table that reads the same in a terminal and on a page.

use std::fmt::{self, Display};

use nutcracker_store::text;

use super::html::escape;

/// The first row is the head.
pub struct Table(Vec<Vec<String>>);

impl Table {
    pub fn new<S: Display>(head: impl IntoIterator<Item = S>) -> Table {
        let mut table = Table(Vec::new());
        table.add(head);
        table
    }

    pub fn add<S: Display>(&mut self, row: impl IntoIterator<Item = S>) {
        self.0.push(row.into_iter().map(text::printable).collect());
    }

    /// Adds a row whose first cell is its label.
    pub fn add_labelled(&mut self, label: &str, cells: impl IntoIterator<Item = String>) {
        self.add(std::iter::once(label.to_owned()).chain(cells));
    }

    /// A table whose rows will have labels, with these names for the other columns.
    pub fn with_columns(names: impl IntoIterator<Item = String>) -> Table {
        Table::new(std::iter::once(String::new()).chain(names))
    }

    pub fn to_html(&self) -> String {
        let mut rows = String::new();
        for (index, row) in self.0.iter().enumerate() {
            let tag = if index == 0 { "th" } else { "td" };
            rows += "<tr>";
            for cell in row {
                rows += &format!("<{tag}>{}</{tag}>", escape(cell));
            }
            rows += "</tr>";
        }
        format!("<figure class='results'><table>{rows}</table></figure>\n")
    }

    fn width_of(&self, column: usize) -> usize {
        let lengths = self.0.iter().map(|row| row[column].chars().count());
        lengths.max().unwrap_or(0)
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for row in &self.0 {
            let mut line = String::new();
            for (column, cell) in row.iter().enumerate() {
                let width = self.width_of(column);
                line += &format!("{cell:<width$}  ");
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
