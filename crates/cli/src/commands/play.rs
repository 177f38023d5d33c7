use std::path::{Path, PathBuf};

use console::style;
use nutcracker_arena::players::Entrant;
use nutcracker_engine::game::record::Record;
use nutcracker_engine::game::{Ending, Game, History, Side};
use nutcracker_engine::players::{Analysis, Level, Player};
use nutcracker_engine::{GameList, Games, Result, Stop, Task, ensure, limits};
use nutcracker_store::records::RecordFile;
use nutcracker_store::run_folder::RunFolder;
use nutcracker_store::text;

use super::game_file;
use crate::options::SoloFlags;
use crate::output::{self, say};

const HELP: &str = "Type a turn, or: moves, hint, undo, save [FILE], resign, quit.";

/// Play in the terminal.
#[derive(clap::Args)]
pub struct Args {
    /// A model file, a run folder, builtin, random, uct, alphabeta, perfect or ugi:COMMAND
    #[arg(default_value = "builtin")]
    player: String,
    /// Your side
    #[arg(long, alias = "color", default_value = "white", value_parser = |side: &str| text::choice(side, &["white", "black"]).map(str::to_owned))]
    colour: String,
    /// From 1, for a child, to 5 [default: 5]
    #[arg(long, value_name = "N", value_parser = Level::parse)]
    level: Option<Level>,
    /// The position to begin from [default: the start]
    #[arg(long, value_name = "P")]
    position: Option<String>,
    /// Turns already played
    #[arg(long, value_name = "TURNS")]
    turns: Option<String>,
    /// Go on with the last game of a file of records, or of lists of turns
    #[arg(long, value_name = "FILE", conflicts_with_all = ["position", "turns"])]
    load: Option<PathBuf>,
    #[command(flatten)]
    flags: SoloFlags,
}

struct Sitting<'a, G: Game> {
    history: History<G>,
    human: Side,
    has_resigned: bool,
    entrant: &'a Entrant,
    player: Box<dyn Player<G>>,
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        let mut saved = None;
        if let Some(path) = &self.load {
            let typed_rules = || self.flags.rules_of(&self.player, games);
            game_file::read(path, games, typed_rules, |(record, _)| saved = Some(record))?;
        }
        let recorded = saved.as_ref().map_or(Ok(games.rules.clone()), |record| {
            games.of_record(&record.rules)
        })?;
        let (rules, entrant) =
            self.flags
                .entrant(&self.player, limits::cores(), &games.with_default(recorded))?;
        ensure!(
            self.level.is_none() || entrant.level.is_none(),
            "give --level or @level, not both"
        );
        let level = self.level.or(entrant.level).or(Some(Level::STRONGEST));
        // A record names the level, so that the page can go on with the game.
        let suffix = self.level.map(|level| format!("@level={level}"));
        let entrant = Entrant {
            name: entrant.name + &suffix.unwrap_or_default(),
            level,
            ..entrant
        };
        games.run(&rules, &self, (&entrant, saved))
    }
}

impl Task<(&Entrant, Option<Record>)> for &Args {
    type Output = ();

    fn run_on<G: Game>(self, game: &G, (entrant, saved): (&Entrant, Option<Record>)) -> Result<()> {
        let history = match saved {
            Some(record) => record.history(game)?,
            None => History::parse(
                game,
                self.position.as_deref(),
                self.turns.as_deref().unwrap_or(""),
            )?,
        };
        let human = if self.colour == "white" {
            Side::White
        } else {
            Side::Black
        };
        let mut sitting = Sitting {
            history,
            human,
            has_resigned: false,
            entrant,
            player: entrant.new_player(game)?,
        };
        let seed = self.flags.seed_or_new();
        sitting.player.new_game(seed, &Stop::new())?;
        say(format!("You play {}. {HELP}", human.name()));
        if self.flags.seed.is_none() {
            output::note(format!(
                "The seed of this game is {seed}; --seed repeats it."
            ));
        }
        sitting.answer()?;
        loop {
            output::write("> ");
            let Some(line) = text::next_line(&mut std::io::stdin().lock()) else {
                break say("");
            };
            match line.and_then(|line| sitting.obey(&line)) {
                Ok(true) => {}
                Ok(false) => break,
                Err(error) => paint(style(text::printable(error)).red()),
            }
        }
        Ok(())
    }
}

impl<G: Game> Sitting<'_, G> {
    fn ending(&self) -> Option<Ending> {
        self.history.ending().or(self
            .has_resigned
            .then(|| Ending::win(self.human.other(), "resigned")))
    }

    /// From a player of its own, so that a hint is not weak, and does not change the game that a
    /// seed gives.
    fn hint(&self) -> Result<Analysis<G::Turn>> {
        self.history.expect_unfinished()?;
        let mut adviser = self
            .entrant
            .new_player_at_full_strength(self.history.game())?;
        adviser.new_game(0, &Stop::new())?;
        Ok(adviser.think(&self.history, self.entrant.limit, &Stop::new(), &mut |_| {})?)
    }

    /// Lets the program move if it is its turn, and shows the position.
    fn answer(&mut self) -> Result<()> {
        if self.ending().is_none() && self.history.mover() != self.human {
            let turn = self
                .player
                .think(&self.history, self.entrant.limit, &Stop::new(), &mut |_| {})?
                .best;
            paint(format!(
                "{} plays {}.",
                self.history.mover().name(),
                style(self.history.game().format_turn(turn)).bold()
            ));
            self.history.play(turn);
        }
        paint(draw(&self.history));
        if let Some(Ending { outcome, reason }) = self.ending() {
            let verdict =
                ["You lose", "A draw", "You win"][(outcome.sign_for(self.human) + 1) as usize];
            say(format!(
                "{verdict}: {} ({reason}). You can undo, save or quit.",
                outcome.text()
            ));
        }
        Ok(())
    }

    /// Gives false when the user wants to leave.
    fn obey(&mut self, line: &str) -> Result<bool> {
        let (command, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match command.to_lowercase().as_str() {
            "quit" | "exit" | "q" => return Ok(false),
            "" | "help" | "?" => say(HELP),
            "moves" => say(nutcracker_engine::game::notation::format_turns(
                self.history.game(),
                &self.history.legal_turns(),
            )),
            "hint" => {
                let analysis = self.hint()?;
                let turn = self.history.game().format_turn(analysis.best);
                say(format!(
                    "Hint: {turn}{}",
                    super::analyze::chances(&analysis)
                ));
            }
            "undo" => {
                let turns = if std::mem::take(&mut self.has_resigned) {
                    0
                } else {
                    1 + usize::from(self.history.mover() == self.human)
                };
                ensure!(
                    turns <= self.history.turns().len(),
                    "there is no turn of yours to undo"
                );
                for _ in 0..turns {
                    self.history.undo();
                }
                self.answer()?;
            }
            "save" => {
                let path = Path::new(
                    Some(rest.trim().trim_matches(['"', '\'']))
                        .filter(|path| !path.is_empty())
                        .unwrap_or("games.jsonl"),
                );
                RunFolder::expect_unclaimed(path)?;
                let names = [Side::White, Side::Black].map(|side| {
                    if side == self.human {
                        "human"
                    } else {
                        &self.entrant.name
                    }
                });
                let mut file = RecordFile::open(path)?;
                file.add(&[Record::new(&self.history, names, self.ending())])?;
                output::note_repeats(&file);
                say(format!(
                    "Saved in {}; `play --load` goes on with it.",
                    path.display()
                ));
            }
            "resign" => {
                self.history.expect_unfinished()?;
                self.has_resigned = true;
                self.answer()?;
            }
            _ => {
                ensure!(
                    !self.has_resigned,
                    "you have resigned; `undo` takes that back"
                );
                self.history.play(self.history.parse_turn(line)?);
                self.answer()?;
            }
        }
        Ok(true)
    }
}

/// Says a line that has colours.
fn paint(line: impl std::fmt::Display) {
    output::write_raw(format!("{line}\n"));
}

fn draw<G: Game>(history: &History<G>) -> String {
    let game = history.game();
    let position = history.position();
    let Some(letters) = game.letters(position) else {
        return game.format_position(position);
    };
    let columns = game.board().columns;
    let mut picture = "\n".to_owned();
    for (row, letters) in letters.chunks(columns).enumerate().rev() {
        let piece = |&letter: &char| match letter {
            '.' => format!("  {}", style('.').dim()),
            _ if letter.is_uppercase() => format!("  {}", style(letter).cyan().bold()),
            _ => format!("  {}", style(letter).red().bold()),
        };
        picture += &format!(
            "{:>2}{}\n",
            row + 1,
            letters.iter().map(piece).collect::<String>()
        );
    }
    let labels: String = (0..columns)
        .map(|column| format!("  {}", game.column_label(column)))
        .collect();
    let count = |is_own: fn(&char) -> bool| letters.iter().filter(|letter| is_own(letter)).count();
    let white = count(char::is_ascii_uppercase);
    let black = count(char::is_ascii_lowercase);
    format!(
        "{picture}  {labels}\n\nWhite (capitals) has {white} on the board, Black {black}. {}",
        style(game.format_position(position)).dim()
    )
}
