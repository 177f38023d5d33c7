//! Measures how games use the Generals and the Ice Fortress, for the `balance` command.

use nutcracker_engine::game::{ModuleUse, Modules, Rematch, Share, Side, Studied};

use super::{Nutcrackers, Position, Source, Turn};

type PlayedGame<'a> = Studied<'a, Nutcrackers>;

impl Modules<Nutcrackers> for Nutcrackers {
    fn uses(&self, games: &[PlayedGame]) -> Vec<ModuleUse<Nutcrackers>> {
        vec![self.use_of_generals(games), self.use_of_fortresses(games)]
    }
}

impl Nutcrackers {
    /// A General's worth is measured by playing a game again from the end of placement, with a
    /// plain piece in its place.
    fn use_of_generals(&self, games: &[PlayedGame]) -> ModuleUse<Nutcrackers> {
        let mut jumped = share("used_share", "games with a General's jump");
        let mut by_general = share("capture_share", "a General's share of captures");
        let mut after_loss = share("lost_score", "score of the first to lose it");
        let mut rematches = Vec::new();
        for (number, game) in games.iter().enumerate() {
            let has_jump = game.history.turns().iter().copied().any(is_jump);
            jumped.cases.push(has_jump.into());
            for (position, turn) in game.history.steps() {
                let has_general = (position.own & position.generals).any();
                if has_general && turn.victim.is_some() {
                    by_general.cases.push(moves_general(position, turn).into());
                }
            }
            if let Some(side) = first_to_lose_general(game) {
                after_loss.cases.push(score(game, side));
            }
            let side = [Side::White, Side::Black][number % 2];
            rematches.extend(rematch_without_general(game, side));
        }
        ModuleUse {
            name: "generals",
            is_on: self.settings.generals,
            shares: vec![jumped, by_general, after_loss],
            worth_label: "a General's worth, in points",
            without: *self,
            rematches,
        }
    }

    /// A Fortress's worth is measured by playing a game again from just before its first Fortress,
    /// under rules in which nobody can earn one.
    fn use_of_fortresses(&self, games: &[PlayedGame]) -> ModuleUse<Nutcrackers> {
        let mut built = share("used_share", "games with a Fortress");
        let mut captured = share("capture_share", "Fortresses that capture at once");
        let mut rematches = Vec::new();
        for game in games {
            let mut first_built_in = None;
            for (&position, turn) in game.history.steps() {
                if turn.from == Source::Fortress {
                    first_built_in.get_or_insert(position);
                    captured.cases.push(turn.victim.is_some().into());
                }
            }
            built.cases.push(first_built_in.is_some().into());
            if let Some(position) = first_built_in {
                rematches.push(Rematch {
                    position,
                    side: position.mover,
                    score: score(game, position.mover),
                });
            }
        }
        let mut without = *self;
        without.settings.fortress_after = self.settings.captures_to_win;
        ModuleUse {
            name: "fortress",
            is_on: self.settings.fortress,
            shares: vec![built, captured],
            worth_label: "a Fortress's worth, in points",
            without,
            rematches,
        }
    }
}

fn share(name: &'static str, label: &'static str) -> Share {
    Share {
        name,
        label,
        cases: Vec::new(),
    }
}

fn score(game: &PlayedGame, side: Side) -> f64 {
    let ending = game.history.ending().expect("it was played to its end");
    ending.outcome.score_for(side)
}

fn is_jump(turn: Turn) -> bool {
    turn.origin()
        .is_some_and(|from| from.straight_distance(turn.to) == Some(2))
}

fn moves_general(position: &Position, turn: Turn) -> bool {
    turn.origin()
        .is_some_and(|from| position.generals.has(from))
}

fn first_to_lose_general(game: &PlayedGame) -> Option<Side> {
    for (position, turn) in game.history.steps() {
        if turn.victim.is_some_and(|cell| position.generals.has(cell)) {
            return Some(position.mover.other());
        }
    }
    None
}

/// `None` if the game ended before a player chose a turn in the movement phase.
fn rematch_without_general(game: &PlayedGame, side: Side) -> Option<Rematch<Nutcrackers>> {
    let mut chosen = game.history.steps().skip(game.opening_turns);
    let (first_in_movement, _) = chosen.find(|(position, _)| !position.placing)?;
    let mut position = *first_in_movement;
    let opponents_pieces = position.by_colour()[side.other() as usize];
    position.generals &= opponents_pieces;
    Some(Rematch {
        position,
        side,
        score: score(game, side),
    })
}
