//! The command `play`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use console::style;
use nutcracker_arena::players::Entrant;
use nutcracker_engine::game::drawing::Drawing;
use nutcracker_engine::game::record::Record;
use nutcracker_engine::game::{Ending, Game, History, Side, notation};
use nutcracker_engine::players::{Analysis, Forfeit, Level, Player};
use nutcracker_engine::{Catalog, Error, GameList, Games, Result, Stop, Task, ensure, limits};
use nutcracker_store::records::RecordFile;
use nutcracker_store::run_folder::RunFolder;
use nutcracker_store::text;

use super::{analyze, board, game_file};
use crate::options::{self, SoloFlags};
use crate::output::{self, say};

const HELP: &str = "Type a turn, or: moves, hint, undo, save [FILE], resign, quit.";
const DEFAULT_FILE: &str = "games.jsonl";

/// Play in the terminal.
#[derive(clap::Args)]
pub struct Args {
    /// A model file, a run folder, builtin, random, uct, alphabeta, perfect or
    /// {ugi,uci,gtp}:COMMAND
    #[arg(default_value = "builtin")]
    player: String,
    /// Your side
    #[arg(
        long,
        alias = "color",
        default_value = "white",
        value_parser = options::one_of(&["white", "black"])
    )]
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

/// A game between the user and the program.
struct TerminalGame<'a, G: Game> {
    history: History<G>,
    drawing: Drawing<G>,
    human: Side,
    /// The side that has resigned, if one has.
    resigned: Option<Side>,
    entrant: &'a Entrant,
    player: Box<dyn Player<G>>,
}

impl Args {
    pub fn run(self, games: &Games<impl GameList>) -> Result<()> {
        let mut saved = None;
        if let Some(path) = &self.load {
            let typed_rules = || self.flags.rules_of(&self.player, games);
            game_file::read(path, games, typed_rules, |game| saved = Some(game.item))?;
        }
        let default_rules = match &saved {
            Some(record) => games.of_record(&record.rules)?,
            None => games.rules.clone(),
        };
        let catalog = games.with_default(default_rules);
        let (rules, mut entrant) = self
            .flags
            .entrant(&self.player, limits::cores(), &catalog)?;
        if let Some(level) = self.level {
            ensure!(entrant.level.is_none(), "give --level or @level, not both");
            entrant.level = Some(level);
            // A record names the level, so that the page can go on with the game.
            entrant.name += &format!("@level={level}");
        }
        entrant.level.get_or_insert(Level::STRONGEST);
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
        let mut session = TerminalGame {
            history,
            drawing: Drawing::new(game),
            human,
            resigned: None,
            entrant,
            player: entrant.new_player(game)?,
        };
        let seed = self.flags.seed_or_new();
        session.player.new_game(seed, &Stop::new())?;
        say(format!("You play {}. {HELP}", human.name()));
        if self.flags.seed.is_none() {
            output::note(format!(
                "The seed of this game is {seed}; --seed repeats it."
            ));
        }
        session.reply_and_show()?;
        loop {
            output::write("> ");
            let Some(line) = text::next_line(&mut std::io::stdin().lock()) else {
                say("");
                return Ok(());
            };
            match line.and_then(|line| session.obey(&line)) {
                Ok(ControlFlow::Continue(())) => {}
                Ok(ControlFlow::Break(())) => return Ok(()),
                Err(error) => say_styled(style(text::printable(error)).red()),
            }
        }
    }
}

impl<G: Game> TerminalGame<'_, G> {
    fn ending(&self) -> Option<Ending> {
        if let Some(loser) = self.resigned {
            return Some(Ending::win(loser.other(), "resigned"));
        }
        self.history.ending()
    }

    /// A hint comes from a second player. So it is at full strength, and does not change the game
    /// that a seed gives.
    fn hint(&self) -> Result<Analysis<G::Turn>> {
        self.history.expect_unfinished()?;
        let mut adviser = self
            .entrant
            .new_player_at_full_strength(self.history.game())?;
        adviser.new_game(0, &Stop::new())?;
        Ok(adviser.think(&self.history, self.entrant.limit, &Stop::new(), &mut |_| {})?)
    }

    /// Lets the program move for as long as it is its turn, and shows the position.
    fn reply_and_show(&mut self) -> Result<()> {
        let mover = self.human.other();
        while self.ending().is_none() && self.history.mover() == mover {
            let limit = self.entrant.limit;
            let thought = self
                .player
                .think(&self.history, limit, &Stop::new(), &mut |_| {});
            if thought.as_ref().is_err_and(Forfeit::is_resignation) {
                self.resigned = Some(mover);
                break;
            }
            let analysis = thought?;
            let turn = self.history.game().format_turn(analysis.best);
            say_styled(format!("{} plays {}.", mover.name(), style(turn).bold()));
            self.history.play(analysis.best);
        }
        say_styled(board::draw(&self.history, &self.drawing));
        if let Some(ending) = self.ending() {
            let verdict = match ending.outcome.sign_for(self.human) {
                1 => "You win",
                0 => "A draw",
                _ => "You lose",
            };
            let result = analyze::result_text(&self.history, ending);
            say(format!("{verdict}: {result}. You can undo, save or quit."));
        }
        Ok(())
    }

    /// Does what a typed line asks for. It breaks when the user wants to leave.
    fn obey(&mut self, line: &str) -> Result<ControlFlow<()>> {
        let (command, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match command.to_lowercase().as_str() {
            "quit" | "exit" | "q" => return Ok(ControlFlow::Break(())),
            "" | "help" | "?" => say(HELP),
            "moves" => {
                let turns = self.history.legal_turns();
                say(notation::format_turns(self.history.game(), &turns));
            }
            "hint" => {
                let analysis = self.hint()?;
                let turn = self.history.game().format_turn(analysis.best);
                say(format!("Hint: {turn}{}", analyze::prospects(&analysis)));
            }
            "undo" => {
                self.undo()?;
                self.reply_and_show()?;
            }
            "save" => self.save(rest.trim().trim_matches(['"', '\'']))?,
            "resign" => {
                self.history.expect_unfinished()?;
                self.resigned.get_or_insert(self.human);
                self.reply_and_show()?;
            }
            _ => {
                ensure!(
                    self.resigned.is_none(),
                    "the game was resigned; `undo` takes that back"
                );
                self.history.play(self.history.parse_turn(line)?);
                self.reply_and_show()?;
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Takes back the user's resignation, or else their last turn and any replies to it.
    fn undo(&mut self) -> Result<()> {
        if self.resigned.take() == Some(self.human) {
            return Ok(());
        }
        let Some(last_own) = self.history.movers().rposition(|mover| mover == self.human) else {
            return Err(Error::input("there is no turn of yours to undo"));
        };
        while self.history.turns().len() > last_own {
            self.history.undo();
        }
        Ok(())
    }

    fn save(&self, name: &str) -> Result<()> {
        let path = Path::new(if name.is_empty() { DEFAULT_FILE } else { name });
        RunFolder::expect_unclaimed(path)?;
        let names = match self.human {
            Side::White => ["human", &self.entrant.name],
            Side::Black => [&self.entrant.name, "human"],
        };
        let mut file = RecordFile::open(path)?;
        let catalog = Catalog::of(self.history.game());
        file.add(&[Record::new(&self.history, names, self.ending(), &catalog)])?;
        output::note_repeats(&file);
        say(format!(
            "Saved in {}; `play --load` goes on with it.",
            path.display()
        ));
        Ok(())
    }
}

/// Says a line that has colours.
fn say_styled(line: impl std::fmt::Display) {
    output::write_raw(format!("{line}\n"));
}
