//! Draws a position in a terminal.

use console::style;
use nutcracker_engine::game::drawing::{Drawing, EMPTY, Picture};
use nutcracker_engine::game::{Game, History};
use nutcracker_store::text;

/// The board with its letters and counts, then the scores, and the position as text.
pub fn draw<G: Game>(history: &History<G>, drawing: &Drawing<G>) -> String {
    let game = history.game();
    let picture = drawing.picture(history.position());
    let columns = game.board().columns;
    let cells = Vec::from_iter((0..picture.letters.len()).map(|cell| cell_text(&picture, cell)));
    let widest = cells.iter().map(|cell| cell.chars().count()).max();
    let mut width = 2 + widest.unwrap_or(1);
    // Each row of hexagons lies half a cell to the right of the one below.
    let mut shift = 0;
    if game.look().has_hexagons() {
        width = width.next_multiple_of(2);
        shift = width / 2;
    }

    let mut lines = "\n".to_owned();
    for (row, cells) in cells.chunks(columns).enumerate().rev() {
        lines += &format!("{:>indent$}", row + 1, indent = 2 + shift * row);
        for (column, cell) in cells.iter().enumerate() {
            let plain = style(format!("{cell:>width$}"));
            let styled = match picture.letters[row * columns + column] {
                letter if letter.is_uppercase() => plain.cyan().bold(),
                letter if letter.is_lowercase() => plain.red().bold(),
                _ if cell.starts_with(EMPTY) => plain.dim(),
                _ => plain,
            };
            lines += &styled.to_string();
        }
        lines += "\n";
    }
    lines += "  ";
    for column in 0..columns {
        lines += &format!("{:>width$}", text::printable(game.column_label(column)));
    }
    let position = text::printable(game.format_position(history.position()));
    format!("{lines}\n\n{}{}", standing(&picture), style(position).dim())
}

fn cell_text(picture: &Picture, cell: usize) -> String {
    let letter = picture.letters[cell];
    match picture.counts.as_ref().map_or(0, |counts| counts[cell]) {
        0 => text::printable(letter),
        count if letter == EMPTY => count.to_string(),
        count => format!("{}{count}", text::printable(letter)),
    }
}

/// The scores, or else the number of pieces, as a sentence for other text to follow.
fn standing(picture: &Picture) -> String {
    if let Some([white, black]) = picture.scores {
        return format!("White's score is {white}, Black's {black}. ");
    }
    let count = |is_own: fn(char) -> bool| {
        let letters = picture.letters.iter();
        letters.filter(|&&letter| is_own(letter)).count()
    };
    match [count(char::is_uppercase), count(char::is_lowercase)] {
        [0, 0] if picture.counts.is_some() => String::new(),
        [white, black] => format!("White (capitals) has {white} on the board, Black {black}. "),
    }
}
