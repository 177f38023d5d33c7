//! A heat map of the cells on which self-play has placed its first piece.

use nutcracker_engine::game::{Game, list_turns};

use super::html::escape;
use crate::train::Metrics;

/// The opacity of the colour in the most frequent cell.
const HIGHEST_OPACITY: f64 = 0.7;

/// The board, and the cell of each first turn.
pub struct FirstPlacements {
    column_labels: Vec<char>,
    cells: usize,
    /// The text of each first turn, with the cell that it changes.
    turns: Vec<(String, usize)>,
}

impl FirstPlacements {
    /// `None` for a game that has no letters, or in which a first turn changes no cell.
    pub fn of<G: Game>(game: &G) -> Option<FirstPlacements> {
        let start = game.start();
        let before = game.letters(&start)?;
        let mut turns = Vec::new();
        for turn in list_turns(game, &start) {
            let after = game.letters(&game.play(&start, turn))?;
            let cell = after
                .iter()
                .zip(&before)
                .position(|(new, old)| new != old)?;
            turns.push((game.format_turn(turn), cell));
        }
        let columns = 0..game.board().columns;
        Some(FirstPlacements {
            column_labels: columns.map(|column| game.column_label(column)).collect(),
            cells: before.len(),
            turns,
        })
    }

    /// The figure for the games of these iterations.
    pub fn heat_map(&self, iterations: &[Metrics]) -> String {
        let mut counts = vec![0.0; self.cells];
        for metrics in iterations {
            for (turn, cell) in &self.turns {
                counts[*cell] += *metrics.first_turns.get(turn).unwrap_or(&0) as f64;
            }
        }
        let total = counts.iter().sum::<f64>();
        let most = counts.iter().copied().fold(1.0, f64::max);

        let mut table = String::new();
        for (row, counts) in counts.chunks(self.column_labels.len()).enumerate().rev() {
            table += &format!("<tr><th>{}</th>", row + 1);
            for count in counts {
                let opacity = HIGHEST_OPACITY * count / most;
                let percent = 100.0 * count / total.max(1.0);
                table += &format!(
                    "<td style='background:rgba(47,127,193,{opacity:.2})'>{percent:.0}</td>"
                );
            }
            table += "</tr>";
        }
        table += "<tr><th></th>";
        for label in &self.column_labels {
            table += &format!("<th>{}</th>", escape(&label.to_string()));
        }
        table += "</tr>";
        format!(
            "<figure><h2>First placements, %</h2><table>{table}</table>\
             <figcaption>The search's choice in {total} recent games</figcaption></figure>"
        )
    }
}
