//! A fixed action space, for libraries of reinforcement learning that need one.

use nutcracker_engine::game::Game;

use super::Nutcrackers;

impl Nutcrackers {
    /// Every turn that could be legal in some position, and some that never are, in a fixed order.
    pub(super) fn action_space(&self) -> Vec<String> {
        let board = self.board();
        let cells =
            || (0..board.rows).flat_map(|row| (0..board.columns).map(move |column| (column, row)));
        let name =
            |(column, row): (usize, usize)| format!("{}{}", self.column_label(column), row + 1);
        let mut turns: Vec<String> = cells().map(name).collect();
        let mut may_capture = Vec::new();
        if self.settings.generals {
            turns.extend(cells().map(|cell| format!("G@{}", name(cell))));
        }
        if self.settings.fortress {
            may_capture.extend(cells().map(|cell| format!("F@{}", name(cell))));
        }
        let reach = 1..=if self.settings.generals { 2 } else { 1 };
        for from in cells() {
            let in_line = cells().filter(|to| to.0 == from.0 || to.1 == from.1);
            let targets = in_line
                .filter(|to| reach.contains(&(to.0.abs_diff(from.0) + to.1.abs_diff(from.1))));
            may_capture.extend(targets.map(|to| name(from) + &name(to)));
        }
        for turn in may_capture {
            turns.push(turn.clone());
            turns.extend(cells().map(|victim| format!("{turn}x{}", name(victim))));
        }
        turns
    }
}
