//! How games use the Generals and the Ice Fortress.

use nutcracker_engine::game::{Game, ModuleUse, Modules, Rematch, Share, Side, Studied};

use super::bitboard::Bitboard;
use super::{Nutcrackers, Position, Settings, Source, Turn};

type Studies<'a> = &'a [Studied<'a, Nutcrackers>];

impl Modules<Nutcrackers> for Nutcrackers {
    fn uses(&self, games: &[Studied<Nutcrackers>]) -> Vec<ModuleUse<Nutcrackers>> {
        vec![self.use_of_generals(games), self.use_of_fortresses(games)]
    }
}

fn score(game: &Studied<Nutcrackers>, side: Side) -> f64 {
    game.history
        .ending()
        .expect("the game was played to its end")
        .outcome
        .score_for(side)
}

fn share(name: &'static str, label: &'static str, cases: impl Iterator<Item: Into<f64>>) -> Share {
    Share {
        name,
        label,
        cases: cases.map(Into::into).collect(),
    }
}

fn is_jump(turn: Turn) -> bool {
    matches!(turn.from, Source::Board(from) if !Bitboard::of(from).neighbours().has(turn.to))
}

fn moves_general((position, turn): (&Position, Turn)) -> bool {
    matches!(turn.from, Source::Board(from) if position.generals.has(from))
}

fn captures_general((position, turn): &(&Position, Turn)) -> bool {
    turn.victim
        .is_some_and(|victim| position.generals.has(victim))
}

fn builds_fortress((_, turn): &(&Position, Turn)) -> bool {
    turn.from == Source::Fortress
}

impl Nutcrackers {
    /// A General is held against a plain piece in its place, once placement is over.
    fn use_of_generals(&self, games: Studies) -> ModuleUse<Nutcrackers> {
        let jumps = games
            .iter()
            .map(|game| game.history.turns().iter().copied().any(is_jump));
        let steps = games.iter().flat_map(|game| game.history.steps());
        let captures = steps.filter(|(position, turn)| {
            turn.victim.is_some() && (position.own & position.generals).any()
        });
        let first_loss = |game: &Studied<Nutcrackers>| {
            let (position, _) = game.history.steps().find(captures_general)?;
            Some(score(game, position.mover.other()))
        };
        let demote = |(game, side): (&Studied<Nutcrackers>, Side)| {
            let (position, _) = game
                .history
                .steps()
                .skip(game.opening_turns)
                .find(|step| !step.0.placing)?;
            let generals = position.generals
                & if position.mover == side {
                    position.other
                } else {
                    position.own
                };
            Some(Rematch {
                position: Position {
                    generals,
                    ..*position
                },
                side,
                score: score(game, side),
            })
        };
        ModuleUse {
            name: "generals",
            is_on: self.settings.generals,
            shares: vec![
                share("used_share", "games with a General's jump", jumps),
                share(
                    "capture_share",
                    "a General's share of captures",
                    captures.map(moves_general),
                ),
                share(
                    "lost_score",
                    "score of the first to lose it",
                    games.iter().filter_map(first_loss),
                ),
            ],
            worth_label: "a General's worth, in points",
            without: *self,
            rematches: games
                .iter()
                .zip([Side::White, Side::Black].into_iter().cycle())
                .filter_map(demote)
                .collect(),
        }
    }

    /// The first Fortress of a game is held against a game in which from then on nobody may build
    /// one.
    fn use_of_fortresses(&self, games: Studies) -> ModuleUse<Nutcrackers> {
        let first_built = |game: &Studied<Nutcrackers>| {
            let (&position, _) = game.history.steps().find(builds_fortress)?;
            Some(Rematch {
                position,
                side: position.mover,
                score: score(game, position.mover),
            })
        };
        let built = games
            .iter()
            .flat_map(|game| game.history.steps())
            .filter(builds_fortress);
        let never_earned = Settings {
            fortress_after: self.settings.captures_to_win,
            ..self.settings
        };
        ModuleUse {
            name: "fortress",
            is_on: self.settings.fortress,
            shares: vec![
                share(
                    "used_share",
                    "games with a Fortress",
                    games.iter().map(|game| first_built(game).is_some()),
                ),
                share(
                    "capture_share",
                    "Fortresses that capture at once",
                    built.map(|step| self.is_capture(step.1)),
                ),
            ],
            worth_label: "a Fortress's worth, in points",
            without: Nutcrackers {
                settings: never_earned,
                ..*self
            },
            rematches: games.iter().filter_map(first_built).collect(),
        }
    }
}
