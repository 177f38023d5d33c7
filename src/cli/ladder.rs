//! The command `ladder`.

use std::cmp::Reverse;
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
use serde_json::{Value, json};

use super::match_flags::MatchFlags;

/// Rate many players in one table. Results are kept, so only missing games are played.
#[derive(clap::Args)]
pub struct Args {
    /// Players as for arena. A run folder stands for a spread of its checkpoints
    #[arg(required = true, value_name = "PLAYER")]
    players: Vec<String>,
    /// Games between two players that meet
    #[arg(
        long,
        value_name = "N",
        default_value = "100",
        value_parser = options::whole::<u64>(1, 1_000_000)
    )]
    games: u64,
    /// Only the first player meets the others. If it is a run folder, each of its checkpoints does
    #[arg(long)]
    gauntlet: bool,
    /// The player whose rating is 0 [default: the first]
    #[arg(long, value_name = "PLAYER")]
    anchor: Option<String>,
    /// How many checkpoints a run folder stands for
    #[arg(
        long,
        value_name = "N",
        default_value = "6",
        value_parser = options::whole::<usize>(1, 64)
    )]
    checkpoints: usize,
    /// Where results are kept [default: ladder.jsonl in the user's cache folder]
    #[arg(long, value_name = "FILE", value_parser = options::output())]
    results: Option<PathBuf>,
    #[command(flatten)]
    flags: MatchFlags,
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        let mut specs: Vec<Spec> = Vec::new();
        // The checkpoints of the first player, or that player alone.
        let mut challengers = 0;
        for (index, player) in self.players.iter().enumerate() {
            for spec in self.spread(Spec::parse(player, games)?) {
                ensure!(
                    specs.iter().all(|known| known.text != spec.text),
                    "{} is listed twice",
                    spec.text
                );
                specs.push(spec);
            }
            if index == 0 {
                challengers = specs.len();
            }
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
        if self.gauntlet {
            pairings.retain(|&[first, second]| first < challengers && second >= challengers);
        }
        let names: Vec<&str> = specs.iter().map(|spec| spec.text.as_str()).collect();
        let anchor = self.find_anchor(&names)?;

        let (rules, entrants) = self.flags.entrants(&specs, games)?;
        let mut results = Results::open(&self.results_file()?)?;
        let ladder = games.run(&rules, &self, (&entrants[..], &pairings[..], &mut results))?;
        warn_of_uncounted_games(&ladder);
        let table = CrossTable::new(&names, anchor, &ladder);
        if self.flags.json {
            say(table.to_json());
        } else {
            say(table.to_text());
        }
        match ladder.failure {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    /// The checkpoints that a run folder stands for, or else the player itself.
    ///
    /// They are the latest, and of the others those with the roundest numbers in binary. Those stay
    /// the same as a run grows, so their games need not be played again.
    fn spread(&self, spec: Spec) -> Vec<Spec> {
        let (Source::Stored(run), None) = (&spec.source, spec.pick) else {
            return vec![spec];
        };
        let mut iterations = RunFolder(run.clone()).iterations(CHECKPOINTS);
        let Some(latest) = iterations.pop() else {
            return vec![spec];
        };
        iterations.sort_by_key(|&iteration| {
            let is_untrained = iteration == 0;
            (is_untrained, iteration.count_ones(), Reverse(iteration))
        });
        iterations.truncate(self.checkpoints - 1);
        iterations.sort_unstable();
        iterations.push(latest);
        iterations
            .iter()
            .map(|&iteration| spec.at_iteration(iteration))
            .collect()
    }

    /// The index of the player whose rating is 0. A run folder stands for its latest checkpoint.
    fn find_anchor(&self, names: &[&str]) -> Result<usize> {
        let Some(anchor) = &self.anchor else {
            return Ok(0);
        };
        let with_suffix = format!("{anchor}@");
        let exact = names.iter().position(|name| name == anchor);
        let latest = names
            .iter()
            .rposition(|name| name.starts_with(&with_suffix));
        exact.or(latest).ok_or_else(|| {
            let suggestion = text::suggestion(anchor, names);
            Error::input(format!(
                "--anchor {anchor} is not among the players{suggestion}"
            ))
        })
    }

    fn results_file(&self) -> Result<PathBuf> {
        if let Some(path) = &self.results {
            return Ok(path.clone());
        }
        match files::cache_folder() {
            Some(folder) => Ok(folder.join("ladder.jsonl")),
            None => Err(Error::input(
                "there is no cache folder to keep results in; give --results FILE",
            )),
        }
    }
}

fn warn_of_uncounted_games(ladder: &Ladder) {
    for reason in &ladder.left_out {
        output::warn(format!("{reason}; `nutcracker arena` shows more"));
    }
    let Ladder {
        forfeits, copies, ..
    } = *ladder;
    if forfeits > 0 {
        output::warn(format!(
            "{forfeits} games were forfeited; `nutcracker arena` shows why"
        ));
    }
    if copies > 0 {
        output::warn(format!(
            "{copies} pairs of games could only repeat others, and do not count"
        ));
    }
}

/// Each player's rating, and its score against each other player.
struct CrossTable<'a> {
    /// The strongest first.
    rows: Vec<Row<'a>>,
    anchor: &'a str,
    new_games: u64,
}

struct Row<'a> {
    name: &'a str,
    rating: Estimate,
    games: u64,
    /// Against the player of each row, where the two have met.
    scores: Vec<Option<f64>>,
}

impl<'a> CrossTable<'a> {
    fn new(names: &[&'a str], anchor: usize, ladder: &Ladder) -> CrossTable<'a> {
        let players = names.len();
        let ratings = ratings::fit(players, &ladder.meetings, anchor);
        let elo = |player: usize| ratings[player].elo.unwrap_or(f64::MIN);
        let mut ranking: Vec<usize> = (0..players).collect();
        ranking.sort_by(|&left, &right| elo(right).total_cmp(&elo(left)));

        let mut results = vec![vec![Pairs::default(); players]; players];
        for meeting in &ladder.meetings {
            let [first, second] = meeting.players;
            results[first][second] = meeting.pairs;
            results[second][first] = meeting.pairs.reversed();
        }
        let mut rows = Vec::new();
        for &player in &ranking {
            let mut games = 0;
            let mut scores = Vec::new();
            for &opponent in &ranking {
                let pairs = results[player][opponent];
                games += 2 * pairs.count();
                scores.push((pairs.count() > 0).then(|| pairs.score()));
            }
            rows.push(Row {
                name: names[player],
                rating: ratings[player],
                games,
                scores,
            });
        }
        CrossTable {
            rows,
            anchor: names[anchor],
            new_games: ladder.new_games,
        }
    }

    fn to_json(&self) -> Value {
        let mut players = Vec::new();
        for row in &self.rows {
            players.push(json!({
                "name": row.name,
                "elo": row.rating.elo,
                "elo_low": row.rating.low,
                "elo_high": row.rating.high,
                "games": row.games,
                "scores": row.scores,
            }));
        }
        json!({ "players": players, "anchor": self.anchor, "new_games": self.new_games })
    }

    fn to_text(&self) -> String {
        let names: Vec<String> = self
            .rows
            .iter()
            .map(|row| text::printable(row.name))
            .collect();
        let lengths = names.iter().map(|name| name.chars().count());
        let width = lengths.fold("player".len(), usize::max);
        let first_columns = |rank: &str, name: &str, rating: &str, games: &str| {
            format!("{rank:>2}  {name:<width$}  {rating:<24}{games:>6}")
        };

        let mut table = first_columns("", "player", "Elo [95%]", "games") + "  score % against\n";
        table += &first_columns("", "", "", "");
        for rank in 1..=self.rows.len() {
            table += &format!("{rank:>5}");
        }
        for (rank, (row, name)) in (1..).zip(self.rows.iter().zip(&names)) {
            let (rating, games) = (row.rating.to_string(), row.games.to_string());
            table += "\n";
            table += &first_columns(&format!("{rank}"), name, &rating, &games);
            for score in &row.scores {
                table += &match score {
                    Some(score) => format!("{:>5.0}", 100.0 * score),
                    None => format!("{:>5}", "-"),
                };
            }
        }
        let anchor = text::printable(self.anchor);
        format!(
            "{table}\nRatings are relative to {anchor}. {} games were new.",
            self.new_games
        )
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
        let advance = |games| progress.advance(games, "");
        Ok(ladder::play(&plan, entrants, pairings, results, advance))
    }
}
