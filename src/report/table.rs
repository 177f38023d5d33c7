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

    pub fn to_html(&self) -> String {
        let row = |(index, cells): (usize, &Vec<String>)| {
            let tag = if index == 0 { "th" } else { "td" };
            let cells: String = cells
                .iter()
                .map(|cell| format!("<{tag}>{}</{tag}>", escape(cell)))
                .collect();
            format!("<tr>{cells}</tr>")
        };
        format!(
            "<figure class='results'><table>{}</table></figure>\n",
            self.0.iter().enumerate().map(row).collect::<String>()
        )
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let width = |column: usize| {
            self.0
                .iter()
                .map(|row| row[column].chars().count())
                .max()
                .unwrap_or(0)
        };
        for row in &self.0 {
            let cells = row
                .iter()
                .enumerate()
                .map(|(column, cell)| format!("{cell:<0$}  ", width(column)));
            writeln!(f, "{}", cells.collect::<String>().trim_end())?;
        }
        Ok(())
    }
}
