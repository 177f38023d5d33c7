//! How a game other than Nutcrackers is drawn: in a terminal, and on the page in a real browser.

use std::net::{TcpListener, TcpStream};

use clap::{Args, FromArgMatches};
use nutcracker::game::{Bits, Board, Ending, Game, History, Look, RuleTable, Side, notation};
use nutcracker::{Error, Result};
use nutcracker_cli::commands::serve;
use nutcracker_engine::Games;
use nutcracker_engine::game::drawing::Drawing;
use nutcracker_testing::Towers;
use serde_json::json;

use crate::games::go::Go;
use crate::games::othello::Othello;
use crate::games::template::MyGame;
use crate::site::run_with_node;
use crate::support::{PROGRAM, Running, Sandbox, assert_contains, example, wait_until};
use crate::turns::kalah::Kalah;

const MARKUP: &str = "<img/src=x/onerror=alert(1)>";

/// Each side has a pawn on a board of 3 by 4. It steps one row on, straight or to a side, and wins
/// on the last row or by a capture. Its turns are numbers that name no cell, a straight step has
/// two of them, and all its texts are markup.
#[derive(Clone)]
struct Pawns;

impl Game for Pawns {
    /// The cell of each side's pawn, and the mover.
    type Position = ([usize; 2], Side);
    /// The column to step to, or 3 for the other way of stepping straight.
    type Turn = usize;

    fn rules(&self) -> RuleTable {
        RuleTable::named(MARKUP)
    }

    fn start(&self) -> Self::Position {
        ([0, 11], Side::White)
    }

    fn mover(&self, position: &Self::Position) -> Side {
        position.1
    }

    fn turns(&self, position @ (cells, mover): &Self::Position, turns: &mut Vec<usize>) {
        let column = cells[*mover as usize] % 3;
        if self.ending(position).is_none() {
            turns.extend(Bits(0b1111).filter(|&to| to == 3 || to.abs_diff(column) < 2));
        }
    }

    fn play(&self, &(mut cells, mover): &Self::Position, turn: usize) -> Self::Position {
        let cell = &mut cells[mover as usize];
        let row = [*cell / 3 + 1, (*cell / 3).wrapping_sub(1)][mover as usize];
        *cell = 3 * row + if turn == 3 { *cell % 3 } else { turn };
        (cells, mover.other())
    }

    fn ending(&self, &([white, black], mover): &Self::Position) -> Option<Ending> {
        (white == black || white > 8 || black < 3).then(|| Ending::win(mover.other(), MARKUP))
    }

    fn turn_codes(&self) -> usize {
        4
    }

    fn format_turn(&self, turn: usize) -> String {
        format!("<i>{turn}?")
    }

    fn format_position(&self, (cells, mover): &Self::Position) -> String {
        notation::format_numbers(&[&cells.map(|cell| cell as u8)[..]], *mover)
    }

    fn parse_position(&self, text: &str) -> Result<Self::Position> {
        let (rows, mover) =
            notation::parse_numbers(text, 2, 1, 11u8).map_err(|_| Error::input(MARKUP))?;
        Ok(([rows[0][0].into(), rows[0][1].into()], mover))
    }

    fn board(&self) -> Board {
        Board::new(3, 4, 2)
    }

    /// Black sees the board upside down. A captured pawn is gone.
    fn cells(&self, &(cells, mover): &Self::Position, mut mark: impl FnMut(usize, usize)) {
        let seen = |side: Side| [cells[side as usize], 11 - cells[side as usize]][mover as usize];
        mark(1, seen(mover.other()));
        if cells[0] != cells[1] {
            mark(0, seen(mover));
        }
    }

    fn look(&self) -> Look {
        Look::squares().with_rule(MARKUP)
    }
}

/// The cells of each legal turn, by name.
fn clicks<G: Game>(game: &G, turns: &str) -> Vec<String> {
    let history = History::parse(game, None, turns).unwrap();
    let drawing = Drawing::new(game);
    let name_all = |cells: Vec<usize>| {
        Vec::from_iter(cells.into_iter().map(|cell| drawing.names[cell].as_str())).join(" ")
    };
    let of_turns = drawing.turn_cells(history.position(), &history.legal_turns());
    of_turns.into_iter().map(name_all).collect()
}

#[test]
fn a_turn_has_the_cells_that_a_person_would_click() {
    let history = History::new(&Othello);
    let names = history
        .legal_turns()
        .into_iter()
        .map(|turn| Othello.format_turn(turn));
    assert_eq!(clicks(&Othello, ""), Vec::from_iter(names));
    assert_eq!(clicks(&Go::<9>, "").last().unwrap(), "");
    let four = nutcracker::game::ConnectFour;
    assert_eq!(clicks(&four, "1 1")[..2], ["1:3", "2:1"]);
    assert_eq!(clicks(&Pawns, "<i>1?"), ["c4 b3", "c4 c3", "c4 c3"]);

    // Black's pits run from the right, and a capture empties more pits than the one that is sown.
    let kalah = Kalah { pits: 6, seeds: 4 };
    assert_eq!(clicks(&kalah, "1"), ["f2", "e2", "d2", "c2", "b2", "a2"]);
    let drawing = Drawing::new(&kalah);
    for history in nutcracker_testing::histories(&kalah, 20) {
        for (position, pit) in history.steps() {
            let cell = [pit, 11 - pit][kalah.mover(position) as usize];
            assert_eq!(drawing.turn_cells(position, &[pit]), [[cell]]);
        }
    }
}

#[test]
fn a_board_without_letters_is_drawn_from_whites_side_whoever_moves() {
    let towers = Towers::USUAL;
    let drawing = Drawing::new(&towers);
    for history in nutcracker_testing::histories(&towers, 10) {
        for skyline in history.positions() {
            let picture = drawing.picture(skyline);
            let letter = |&piece: &u8| char::from(b".AaBbCc"[usize::from(piece)]);
            let heights = skyline.heights[..12].iter().map(|&height| height.into());
            assert_eq!(
                picture.letters,
                Vec::from_iter(skyline.pieces[..12].iter().map(letter))
            );
            assert_eq!(picture.counts, Some(heights.collect()));
        }
    }
    let history = History::parse(&MyGame, None, "a1 b1 c1").unwrap();
    let letters = Drawing::new(&MyGame).picture(history.position()).letters;
    assert_eq!(String::from_iter(&letters[..4]), "XoX.");
}

#[test]
fn the_terminal_draws_counts_and_shifts_rows_of_hexagons() {
    let kalah = Sandbox::of(example("kalah")).answer("play random", "3\nquit\n");
    assert_contains(&kalah, " 2  4  4  4  4  4  4\n 1  4  4  .  5  5  5\n");
    assert_contains(&kalah, "White's score is 1, Black's 0.");
    let hex = Sandbox::of(example("hex")).answer("play random", "quit\n");
    assert_contains(&hex, "\n   2   .   .   .   .   .\n 1   .   .   .   .   .\n");
}

/// Runs `serve` on a thread of this process, for a game that has no program among the tests'.
fn serve_here<G: Game>(game: G) -> String {
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let command = format!("serve uct --movetime 3 --port {}", address.port());
    let matches =
        serve::Args::augment_args(clap::Command::new("serve")).get_matches_from(command.split(' '));
    let arguments = serve::Args::from_arg_matches(&matches).unwrap();
    std::thread::spawn(move || arguments.run(&Games::new((game,))).unwrap());
    wait_until("it listens", || TcpStream::connect(address).is_ok());
    address.to_string()
}

#[test]
fn whole_games_are_played_on_the_page() {
    let sandbox = Sandbox::new();
    let start = |program, player: &str| {
        let arguments = format!("serve {player} --movetime 3 --port 0");
        Running::start(sandbox.command_of(program, &arguments))
    };
    let servers = [
        start(PROGRAM.into(), "builtin:connect-four"),
        start(example("hex"), "uct"),
        start(example("kalah"), "uct"),
    ];
    let [four, hex, kalah] = servers.each_ref().map(|server| server.read_address());
    let addresses = json!({
        "connect-four": four,
        "hex": hex,
        "kalah": kalah,
        "othello": serve_here(Othello),
        "go": serve_here(Go::<9>),
        "pawns": serve_here(Pawns),
    });
    sandbox.ok("export builtin:connect-four --format web --out site");
    let variables = [
        ("ADDRESSES", addresses.to_string().into()),
        ("SITE", sandbox.path("site").into()),
    ];
    run_with_node(&sandbox, "any-game.test.js", &variables);
}
