use std::path::PathBuf;

use nutcracker_arena::ladder::{self, Ladder, Results};
use nutcracker_arena::players::Entrant;
use nutcracker_arena::players::spec::{Source, Spec};
use nutcracker_arena::{Estimate, Pairs, ratings};
use nutcracker_cli::options;
use nutcracker_cli::output::{self, Progress, say};
use nutcracker_engine::game::Game;
use nutcracker_engine::{Error, GameList, Games, Result, Task, ensure, limits};
use nutcracker_store::run_folder::{CHECKPOINTS, RunFolder};
use nutcracker_store::{files, text};
use serde_json::json;

use super::match_flags::MatchFlags;

/// Rate many players in one table. Results are kept, so only missing games are played.
#[derive(clap::Args)]
pub struct Args {
    /// Players as for arena. A run folder stands for a spread of its checkpoints
    #[arg(required = true, value_name = "PLAYER")]
    players: Vec<String>,
    /// Games between two players that meet
    #[arg(long, value_name = "N", default_value = "100", value_parser = options::whole::<u64>(1, 1_000_000))]
    games: u64,
    /// Only the first player meets the others. If it is a run folder, each of its checkpoints does
    #[arg(long)]
    gauntlet: bool,
    /// The player whose rating is 0 [default: the first]
    #[arg(long, value_name = "PLAYER")]
    anchor: Option<String>,
    /// How many checkpoints a run folder stands for
    #[arg(long, value_name = "N", default_value = "6", value_parser = options::whole::<usize>(1, 64))]
    checkpoints: usize,
    /// Where results are kept [default: ladder.jsonl in the user's cache folder]
    #[arg(long, value_name = "FILE", value_parser = options::output())]
    results: Option<PathBuf>,
    #[command(flatten)]
    flags: MatchFlags,
}

fn default_results() -> Result<PathBuf> {
    let folder = files::cache_folder();
    Ok(folder
        .ok_or_else(|| {
            Error::input("there is no cache folder to keep results in; give --results FILE")
        })?
        .join("ladder.jsonl"))
}

impl Args {
    /// The latest checkpoint, and of the others those with the roundest numbers, which stay as a
    /// run grows.
    fn spread(&self, spec: Spec) -> Vec<Spec> {
        let Source::Stored(run) = &spec.source else {
            return vec![spec];
        };
        let mut kept = RunFolder(run.clone()).iterations(CHECKPOINTS);
        let Some(latest) = kept.pop().filter(|_| spec.pick.is_none()) else {
            return vec![spec];
        };
        kept.sort_by_key(|&iteration| {
            (
                iteration == 0,
                iteration.count_ones(),
                std::cmp::Reverse(iteration),
            )
        });
        kept.truncate(self.checkpoints - 1);
        kept.sort_unstable();
        kept.into_iter()
            .chain([latest])
            .map(|iteration| spec.at_iteration(iteration))
            .collect()
    }

    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        let mut specs: Vec<Spec> = Vec::new();
        let mut challengers = None;
        for player in &self.players {
            for spec in self.spread(Spec::parse(player, games)?) {
                ensure!(
                    specs.iter().all(|known| known.text != spec.text),
                    "{} is listed twice",
                    spec.text
                );
                specs.push(spec);
            }
            challengers.get_or_insert(specs.len());
        }
        ensure!(
            !self.gauntlet || self.players.len() > 1,
            "--gauntlet needs players for the first to meet"
        );
        ensure!(
            (2..=limits::LADDER_PLAYERS).contains(&specs.len()),
            "a ladder takes from 2 to {} players",
            limits::LADDER_PLAYERS
        );
        let mut pairings = ladder::round_robin(specs.len());
        if let Some(challengers) = challengers.filter(|_| self.gauntlet) {
            pairings.retain(|&[first, second]| first < challengers && second >= challengers);
        }
        let names: Vec<&str> = specs.iter().map(|spec| spec.text.as_str()).collect();
        let anchor = self.anchor.as_ref().map_or(Ok(0), |anchor| {
            let exact = names.iter().position(|name| name == anchor);
            let found = exact.or_else(|| {
                names
                    .iter()
                    .rposition(|name| name.starts_with(&format!("{anchor}@")))
            });
            found.ok_or_else(|| {
                Error::input(format!(
                    "--anchor {anchor} is not among the players{}",
                    text::suggestion(anchor, &names)
                ))
            })
        })?;
        let (rules, entrants) = self.flags.entrants(&specs, games)?;
        let mut results = Results::open(&self.results.clone().map_or_else(default_results, Ok)?)?;
        let ladder = games.run(&rules, &self, (&entrants[..], &pairings[..], &mut results))?;
        ladder.left_out.iter().for_each(|reason| {
            output::note(format!("warning: {reason}; `nutcracker arena` shows more"))
        });
        if ladder.forfeits > 0 {
            output::note(format!(
                "warning: {} games were forfeited; `nutcracker arena` shows why",
                ladder.forfeits
            ));
        }
        if ladder.copies > 0 {
            output::note(format!(
                "warning: {} pairs of games could only repeat others, and do not count",
                ladder.copies
            ));
        }
        self.print(&names, anchor, &ladder);
        ladder.failure.map_or(Ok(()), Err)
    }

    fn print(&self, names: &[&str], anchor: usize, ladder: &Ladder) {
        let ratings: Vec<Estimate> = ratings::fit(names.len(), &ladder.meetings, anchor);
        let mut order: Vec<usize> = (0..names.len()).collect();
        order.sort_by(|&left, &right| {
            ratings[right]
                .elo
                .unwrap_or(f64::MIN)
                .total_cmp(&ratings[left].elo.unwrap_or(f64::MIN))
        });
        let mut cross = vec![vec![Pairs::default(); names.len()]; names.len()];
        for meeting in &ladder.meetings {
            let [first, second] = meeting.players;
            cross[first][second] = meeting.pairs;
            cross[second][first] = meeting.pairs.reversed();
        }
        let games = |player: usize| {
            cross[player]
                .iter()
                .map(|pairs| 2 * pairs.count())
                .sum::<u64>()
        };
        let scores = |player: usize| -> Vec<Option<f64>> {
            order
                .iter()
                .map(|&other| {
                    Some(cross[player][other])
                        .filter(|pairs| pairs.count() > 0)
                        .map(|pairs| pairs.score())
                })
                .collect()
        };
        if self.flags.json {
            let player = |&player: &usize| {
                let Estimate { elo, low, high } = ratings[player];
                json!({ "name": names[player], "elo": elo, "elo_low": low, "elo_high": high, "games": games(player), "scores": scores(player) })
            };
            let players: Vec<_> = order.iter().map(player).collect();
            return say(
                json!({ "players": players, "anchor": names[anchor], "new_games": ladder.new_games }),
            );
        }
        let names: Vec<String> = names.iter().map(text::printable).collect();
        let width = names
            .iter()
            .map(|name| name.chars().count())
            .max()
            .unwrap_or(0)
            .max(6);
        let columns: String = (1..=names.len()).map(|rank| format!("{rank:>5}")).collect();
        say(format!(
            "    {:<width$}  {:<24}{:>6}  score % against\n{:>indent$}{columns}",
            "player",
            "Elo [95%]",
            "games",
            "",
            indent = width + 36
        ));
        for (rank, &player) in order.iter().enumerate() {
            let cell = |score: &Option<f64>| {
                score.map_or("    -".to_owned(), |score| {
                    format!("{:>5.0}", 100.0 * score)
                })
            };
            let cells: String = scores(player).iter().map(cell).collect();
            say(format!(
                "{:>2}  {:<width$}  {:<24}{:>6}{cells}",
                rank + 1,
                names[player],
                ratings[player].to_string(),
                games(player)
            ));
        }
        say(format!(
            "Ratings are relative to {}. {} games were new.",
            names[anchor], ladder.new_games
        ));
    }
}

impl Task<(&[Entrant], &[[usize; 2]], &mut Results)> for &Args {
    type Output = Ladder;

    fn run_on<G: Game>(
        self,
        game: &G,
        (entrants, pairings, results): (&[Entrant], &[[usize; 2]], &mut Results),
    ) -> Result<Ladder> {
        let plan = self.flags.plan(game, entrants, self.games)?;
        let progress = Progress::new(2 * plan.pairs * pairings.len() as u64, "games");
        Ok(ladder::play(&plan, entrants, pairings, results, |games| {
            progress.advance(games, "")
        }))
    }
}
