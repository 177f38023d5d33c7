//! What the cells' part derives from a game, and how it is carried to other networks and boards.

use nutcracker_engine::Result;
use nutcracker_engine::game::{
    Board, BoardView, Ending, FeatureKind, Game, History, MIRRORS, RuleTable, Side, list_turns,
};
use nutcracker_engine::network::cells::{Reader, WINDOW};
use nutcracker_engine::network::{Model, NetworkConfig, Switch, padded};
use nutcracker_games::{ConnectFour, Nutcrackers};
use nutcracker_testing::{CELLS, histories, noisy_model, nutcrackers};
use serde_json::json;

use crate::network::{exact_outputs, largest_gap};
use crate::support::setup;

/// The default of `network.cell_width`.
const CELL_WIDTH: usize = 32;

/// Nutcrackers with only the required methods, which reports its marks in one of the ways that
/// games use.
#[derive(Clone)]
struct Plain {
    game: Nutcrackers,
    /// Whether the planes belong to White and Black, and not to the mover and the opponent.
    is_by_colour: bool,
    /// Whether Black sees the board upside down.
    turns_over: bool,
}

type Position = <Nutcrackers as Game>::Position;
type Turn = <Nutcrackers as Game>::Turn;

impl Plain {
    fn cell(&self, position: &Position, cell: usize) -> usize {
        let [column, row] = self.board().point(cell);
        let is_turned = self.turns_over && self.mover(position) == Side::Black;
        if is_turned {
            (self.board().rows - 1 - row) * self.board().columns + column
        } else {
            cell
        }
    }
}

macro_rules! same_as_nutcrackers {
    ($($method:ident($($name:ident: $type:ty),*) -> $result:ty;)*) => {
        $(fn $method(&self, $($name: $type),*) -> $result { self.game.$method($($name),*) })*
    };
}

impl Game for Plain {
    type Position = Position;
    type Turn = Turn;

    same_as_nutcrackers! {
        rules() -> RuleTable;
        start() -> Position;
        mover(position: &Position) -> Side;
        turns(position: &Position, turns: &mut Vec<Turn>) -> ();
        play(position: &Position, turn: Turn) -> Position;
        ending(position: &Position) -> Option<Ending>;
        key(position: &Position) -> u64;
        encode_turn(turn: Turn) -> u32;
        turn_codes() -> usize;
        format_turn(turn: Turn) -> String;
        format_position(position: &Position) -> String;
        parse_position(text: &str) -> Result<Position>;
        board() -> Board;
    }

    fn cells(&self, position: &Position, mut mark: impl FnMut(usize, usize)) {
        let swaps = usize::from(self.is_by_colour && self.mover(position) == Side::Black);
        self.game.cells(position, |plane, cell| {
            let plane = if plane < 2 { plane ^ swaps } else { plane };
            mark(plane, self.cell(position, cell));
        });
    }
}

#[test]
fn layers_and_symmetries_are_the_games_own() {
    let seen = |view: BoardView| {
        json!([
            view.layers,
            view.symmetries,
            view.earlier_planes[0],
            view.names_cells
        ])
    };
    assert_eq!(
        seen(BoardView::of(&nutcrackers(""))),
        json!([[[0, 1]], [0, 1, 2, 3], 1, true])
    );
    let square = nutcrackers("rules.preset=full rules.rows=6");
    assert_eq!(
        seen(BoardView::of(&square)),
        json!([[[0, 1], [2, 3]], [0, 1, 2, 3, 4, 5, 6, 7], 1, true])
    );
    assert_eq!(
        seen(BoardView::of(&ConnectFour)),
        json!([[[0, 1]], [0, 1], 1, true])
    );
    let plain = Plain {
        game: nutcrackers(""),
        is_by_colour: true,
        turns_over: false,
    };
    assert_eq!(
        seen(BoardView::of(&plain)),
        json!([[[0, 1]], [0], 0, false])
    );
}

#[test]
fn the_cells_of_a_turn_are_found_however_a_game_tells_its_marks() {
    for (is_by_colour, turns_over) in [(false, false), (true, false), (false, true)] {
        let plain = Plain {
            game: nutcrackers("rules.preset=full"),
            is_by_colour,
            turns_over,
        };
        let config = NetworkConfig {
            features_off: vec!["turns".to_owned()],
            ..NetworkConfig::default()
        };
        let model = Model::untrained(&plain, &config, 0).unwrap();
        let part = model.shape.cell_part().unwrap();
        assert_eq!(part.view.is_by_colour(), is_by_colour);
        let mut reader = Reader::new(part);
        let mut captures = 0;
        for history in histories(&plain.game, 20) {
            let position = history.position();
            for turn in list_turns(&plain, position) {
                let named = plain.game.turn_cells(position, turn).unwrap();
                // A captured piece leaves its cell as the one that moves does.
                let cells = [(0, named.from), (0, named.victim), (1, named.to)];
                let mut expected: Vec<_> = cells
                    .into_iter()
                    .filter_map(|(role, cell)| Some((role, plain.cell(position, cell?))))
                    .collect();
                let mut found = Vec::new();
                reader.turn_cells(&plain, position, &[turn], |_, role, cell| {
                    found.push((role, cell))
                });
                expected.sort_unstable();
                found.sort_unstable();
                assert_eq!(found, expected);
                captures += usize::from(named.victim.is_some());
            }
        }
        assert!(captures > 10);
    }
}

/// A network that has nothing but the cells' part.
fn only_cells<G: Game>(game: &G, diagonals: bool) -> NetworkConfig {
    let features_off = game
        .feature_groups()
        .into_iter()
        .map(|group| group.name)
        .collect();
    NetworkConfig {
        features_off,
        diagonals,
        ..NetworkConfig::default()
    }
}

#[test]
fn a_window_and_its_mirror_images_use_one_block() {
    for settings in ["", "rules.columns=7 rules.rows=7"] {
        let game = nutcrackers(settings);
        let mut model = noisy_model(&game, &only_cells(&game, true));
        // A pattern that is its own mirror image has separate rows for two cells that mirror each
        // other. Making all rows of each block equal removes that difference.
        let windows = &mut std::sync::Arc::make_mut(&mut model.tensors)
            .cells
            .as_mut()
            .unwrap()
            .windows;
        for block in windows.chunks_mut(WINDOW * CELL_WIDTH) {
            for row in 1..WINDOW {
                block.copy_within(..CELL_WIDTH, row * CELL_WIDTH);
            }
        }
        for history in histories(&game, 12) {
            let turns = history.legal_turns();
            let plain = exact_outputs(&game, &model, history.position(), &turns);
            for symmetry in 1..game.symmetries() {
                let turns: Vec<_> = turns
                    .iter()
                    .map(|&turn| game.map_turn(turn, symmetry))
                    .collect();
                let image = exact_outputs(
                    &game,
                    &model,
                    &game.map_position(history.position(), symmetry),
                    &turns,
                );
                assert!(
                    largest_gap(&plain, &image) < 1e-4,
                    "{settings}, symmetry {symmetry}"
                );
            }
        }
    }
}

#[test]
fn the_part_is_there_by_itself_unless_features_do_as_well() {
    let has_part = |settings: &str| {
        let (game, config) = setup(settings);
        Model::untrained(&game, &config.network, 0)
            .unwrap()
            .shape
            .cell_part()
            .is_some()
    };
    assert!(!has_part(""));
    assert!(has_part(CELLS));
    assert!(has_part("network.features_off=lines"));
    assert!(!has_part("network.features_off=lines network.cells=off"));
}

/// The weights that a position selects.
struct Selected {
    /// The row of each active feature, with its quarters in the order in which they are added.
    state: Vec<Vec<f32>>,
    /// The rows that the windows add to the first cell, which is a corner.
    corner: Vec<Vec<f32>>,
}

fn selected(game: &Nutcrackers, model: &Model, turns: &str) -> Selected {
    let history = History::parse(game, None, turns).unwrap();
    let [input, ..] = padded::inputs(game, model, history.position()).unwrap();
    let (entries, of_cells) = input
        .numbers
        .split_at(model.shape.most_active(FeatureKind::State));
    let without_padding = |numbers: &[i64]| -> Vec<usize> {
        numbers
            .iter()
            .filter_map(|&number| number.try_into().ok())
            .collect()
    };

    let length = model.shape.width / MIRRORS;
    let mut state = Vec::new();
    for entry in without_padding(entries) {
        let mut row = Vec::new();
        for quarter in 0..MIRRORS {
            row.extend(&model.tensors.trunk[(entry ^ quarter) * length..][..length]);
        }
        state.push(row);
    }

    let most_rows = model.shape.cell_part().unwrap().most_rows();
    let windows = &model.tensors.cells.as_ref().unwrap().windows;
    let mut corner = Vec::new();
    for row in without_padding(&of_cells[model.shape.cells()..][..most_rows]) {
        corner.push(windows[row * CELL_WIDTH..][..CELL_WIDTH].to_vec());
    }
    Selected { state, corner }
}

#[test]
fn another_board_begins_with_what_is_known_near_a_corner() {
    let (old, config) = setup("rules.columns=7 rules.rows=6");
    let config = NetworkConfig {
        cells: Switch::On,
        diagonals: false,
        ..config.network
    };
    let parent = noisy_model(&old, &config);
    let new = nutcrackers("rules.columns=8 rules.rows=8");
    let child = parent.carried(&new, &config, 0).unwrap();
    let turns = "a1 b1 b2 c1 a2 a3";
    let before = selected(&old, &parent, turns);
    let after = selected(&new, &child, turns);
    let empty_board = selected(&old, &parent, "");
    let mut of_pieces = before.state.clone();
    of_pieces.retain(|row| !empty_board.state.contains(row));
    let kept = of_pieces
        .iter()
        .filter(|row| after.state.contains(row))
        .count();
    assert!(
        of_pieces.len() > 20 && kept + 4 >= of_pieces.len(),
        "{kept} of {}",
        of_pieces.len()
    );
    // On a square board the tall patch and the column share the tables of the wide one and of the
    // row.
    assert_eq!(
        [&after.corner[0], &after.corner[2]],
        [&before.corner[0], &before.corner[2]]
    );
}
