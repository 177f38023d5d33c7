//! Self-play gets out of a policy that is sharp and wrong.

use std::sync::Arc;

use nutcracker::game::{
    Board, Ending, FeatureGroup, FeatureKind, Game, History, RuleTable, Side, TurnFeatures,
};
use nutcracker::players::{Bot, Limit};
use nutcracker::training::Trainer;
use nutcracker::{Config, Error, Model, Result};

const DOORS: usize = 24;
const WINNING_DOOR: usize = 17;

/// White picks a door, and Black has to open it. One door wins, and the others draw.
#[derive(Clone)]
struct Doors;

impl Game for Doors {
    /// The door that is picked, and whether it is open.
    type Position = (Option<usize>, bool);
    type Turn = usize;

    fn rules(&self) -> RuleTable {
        RuleTable::named("doors")
    }

    fn start(&self) -> Self::Position {
        (None, false)
    }

    fn mover(&self, &(door, is_open): &Self::Position) -> Side {
        [Side::White, Side::Black][usize::from(door.is_some() && !is_open)]
    }

    fn turns(&self, position: &Self::Position, turns: &mut Vec<usize>) {
        match position {
            (None, _) => turns.extend(0..DOORS),
            (Some(_), false) => turns.push(DOORS),
            (Some(_), true) => {}
        }
    }

    fn play(&self, &(door, _): &Self::Position, turn: usize) -> Self::Position {
        (door.or(Some(turn)), door.is_some())
    }

    fn ending(&self, position: &Self::Position) -> Option<Ending> {
        match position {
            (Some(WINNING_DOOR), true) => Some(Ending::win(Side::White, "prize")),
            (_, is_open) => is_open.then(|| Ending::draw("empty")),
        }
    }

    fn format_position(&self, position: &Self::Position) -> String {
        serde_json::json!(position).to_string()
    }

    fn parse_position(&self, text: &str) -> Result<Self::Position> {
        serde_json::from_str(text).map_err(Error::input)
    }

    fn board(&self) -> Board {
        Board::new(DOORS, 1, 2)
    }

    fn cells(&self, &(door, is_open): &Self::Position, mut mark: impl FnMut(usize, usize)) {
        door.inspect(|&door| mark(is_open.into(), door));
    }

    /// The last group gives each turn a number of its own, with which a test can ruin its prior.
    fn feature_groups(&self) -> Vec<FeatureGroup> {
        vec![
            FeatureGroup::new("cells", 1, FeatureKind::State, 2 * DOORS, 1),
            FeatureGroup::new("turns", 1, FeatureKind::TurnRow, DOORS + 1, 1),
            FeatureGroup::new("biases", 1, FeatureKind::TurnScalar, DOORS + 1, 1),
        ]
    }

    fn turn_features(&self, _: &Self::Position, turns: &[usize], features: &mut impl TurnFeatures) {
        for &turn in turns {
            features.row(1, turn);
            features.scalar(2, turn);
            features.end_turn();
        }
    }
}

fn prior_of_the_winning_door(model: &Model) -> f32 {
    let mut bot = Bot::new(&Doors, model).unwrap();
    let analysis = bot.analyze(&History::new(&Doors), Limit::simulations(0));
    let candidate = analysis.unwrap().candidate(WINNING_DOOR).cloned();
    candidate.unwrap().prior.unwrap()
}

/// That prior after a run from a model in which it is almost zero.
fn prior_after_training(floor: Option<&str>) -> f32 {
    let mut config = Config::new(&Doors);
    for (key, value) in [
        ("network.cells", "off"),
        ("self_play.opening_turns", "0"),
        ("training.batch_size", "32"),
        ("training.learning_rate", "0.02"),
        ("evaluation.share", "0"),
    ] {
        config.set(key, value).unwrap();
    }
    if let Some(floor) = floor {
        config.set("search.prior_floor", floor).unwrap();
    }
    let mut wrong = nutcracker_engine::Model::untrained(&Doors, &config.network, 0).unwrap();
    Arc::make_mut(&mut wrong.tensors).policy_scalars[WINNING_DOOR] = -18.0;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("wrong.safetensors");
    std::fs::write(&path, wrong.to_bytes(wrong.precision).unwrap()).unwrap();
    let wrong = Model::load(path).unwrap();
    assert!(prior_of_the_winning_door(&wrong) < 1e-8);

    let trainer = Trainer::new(&Doors, &config, folder.path().join("run")).init(&wrong);
    prior_of_the_winning_door(&trainer.iterations(40).run().unwrap().model)
}

#[test]
fn a_run_recovers_from_a_wrong_sharp_policy_by_the_floor_on_its_priors() {
    let [with_floor, without] = [None, Some("0")].map(prior_after_training);
    assert!(with_floor > 0.9 && without < 1e-4, "{with_floor} {without}");
}
