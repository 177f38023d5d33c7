//! A player and an evaluator of one's own, through the library's public paths alone.

use std::sync::{Arc, Mutex};

use nutcracker::arena::{Match, Tally};
use nutcracker::game::{ConnectFour, Game, History, Nutcrackers};
use nutcracker::players::{
    Analysis, Bot, Entrant, Evaluator, Forfeit, Limit, Listener, Native, Player, Value,
};
use nutcracker::{Error, Model, Result, Stop};

use crate::support::assert_contains;

type Position = <ConnectFour as Game>::Position;
type Turn = <ConnectFour as Game>::Turn;

/// Plays the turn that a function picks, and notes the seeds of its games.
#[derive(Clone)]
struct Scripted {
    pick: fn(&History<ConnectFour>) -> Result<Turn>,
    seeds: Arc<Mutex<Vec<u64>>>,
}

impl Scripted {
    fn new(pick: fn(&History<ConnectFour>) -> Result<Turn>) -> Scripted {
        let seeds = Arc::default();
        Scripted { pick, seeds }
    }

    fn entrant(&self) -> Entrant {
        let player = self.clone();
        Entrant::custom(Limit::NONE, move |_| Ok(player.clone()))
    }
}

impl Player<ConnectFour> for Scripted {
    fn think(
        &mut self,
        history: &History<ConnectFour>,
        _: Limit,
        _: &Stop,
        _: Listener<ConnectFour>,
    ) -> Result<Analysis<Turn>, Forfeit> {
        Ok(Analysis::of_turn((self.pick)(history)?))
    }

    fn new_game(&mut self, seed: u64, _: &Stop) -> Result<()> {
        self.seeds.lock().unwrap().push(seed);
        Ok(())
    }
}

fn against(entrant: Entrant, opponent: Entrant) -> Result<Tally> {
    let games = Match::new(&ConnectFour, entrant, opponent);
    games.games(20).threads(2).play()
}

#[test]
fn an_own_player_plays_a_match_and_gets_a_seed_for_each_game() {
    let leftmost = Scripted::new(|history| Ok(history.legal_turns()[0]));
    let tally = against(leftmost.entrant(), Entrant::random()).unwrap();
    assert_eq!(tally.games(), 20);
    assert_eq!(tally.forfeits, [0, 0]);
    let mut seeds = leftmost.seeds.lock().unwrap().clone();
    seeds.sort_unstable();
    seeds.dedup();
    assert_eq!(seeds.len(), 20);
}

#[test]
fn an_own_player_forfeits_by_an_illegal_turn_or_an_error() {
    // The two fill the first column together, and one of them then plays into it once more.
    let stubborn = Scripted::new(|_| History::new(&ConnectFour).parse_turn("1"));
    let tally = against(stubborn.entrant(), stubborn.entrant()).unwrap();
    assert_eq!(Vec::from_iter(tally.by_ending.keys()), [&"illegal"]);

    let failing = Scripted::new(|_| Err(Error::input("no idea")));
    let tally = against(failing.entrant(), Entrant::random()).unwrap();
    assert_eq!(tally.by_ending["crashed"], [0, 0, 20]);
}

#[test]
fn a_player_for_another_game_or_one_that_cannot_be_made_is_an_error() {
    let entrant = Scripted::new(|history| Ok(history.legal_turns()[0])).entrant();
    let other_game = Match::new(&Nutcrackers::default(), entrant, Entrant::random());
    let error = other_game.play().unwrap_err().to_string();
    assert_contains(&error, "ConnectFour`, and cannot play");

    let missing = |_: &ConnectFour| Err::<Scripted, _>(Error::input("no weights"));
    let error = against(Entrant::custom(Limit::NONE, missing), Entrant::random()).unwrap_err();
    assert_eq!(error.to_string(), "no weights");
}

/// Knows nothing, and leaves the policy to the default.
struct Ignorant;

impl Evaluator<ConnectFour> for Ignorant {
    fn value(&mut self, _: &Position, _: usize) -> Value {
        Value::default()
    }
}

#[test]
fn an_own_evaluator_guides_a_search_and_plays_a_match() {
    let mut bot = Bot::with_evaluator(&ConnectFour, Ignorant);
    let start = History::new(&ConnectFour);
    let analysis = bot.analyze(&start, Limit::simulations(100)).unwrap();
    for candidate in analysis.candidates {
        // Each column but the middle one stands for its mirror image too.
        let columns = if ConnectFour.format_turn(candidate.turn) == "4" {
            1.0
        } else {
            2.0
        };
        assert!((candidate.prior.unwrap() - columns / 7.0).abs() < 1e-6);
    }

    let new_bot = |game: &ConnectFour| Ok(Bot::with_evaluator(game, Ignorant));
    let entrant = Entrant::custom(Limit::simulations(200), new_bot);
    assert!(against(entrant, Entrant::random()).unwrap().score() > 0.9);
}

#[test]
fn a_models_evaluator_searches_as_the_model_does() {
    let game = Nutcrackers::preset("base").unwrap();
    let model = Model::builtin(&game.rules()).unwrap();
    let history = History::parse(&game, None, "c3 d3").unwrap();
    let limit = Limit::simulations(300);
    let evaluator = Native::new(&game, &model).unwrap();
    let plugged = Bot::with_evaluator(&game, evaluator).analyze(&history, limit);
    let usual = Bot::new(&game, &model).unwrap().analyze(&history, limit);
    assert_eq!(
        format!("{:?}", plugged.unwrap()),
        format!("{:?}", usual.unwrap())
    );
}

/// Gives one odd answer, after so many sound ones.
#[derive(Clone, Copy)]
struct Faulty {
    sound_answers: i32,
    odd: Odd,
}

#[derive(Clone, Copy)]
enum Odd {
    Value(f32, f32),
    Logits { count: usize, logit: f32 },
}

impl Faulty {
    fn is_due(&mut self) -> bool {
        self.sound_answers -= 1;
        self.sound_answers == -1
    }
}

impl Evaluator<ConnectFour> for Faulty {
    fn value(&mut self, _: &Position, _: usize) -> Value {
        let odd = self.odd;
        match odd {
            Odd::Value(score, draw) if self.is_due() => Value { score, draw },
            _ => Value::default(),
        }
    }

    fn policy(&mut self, _: &Position, _: usize, turns: &[Turn], logits: &mut Vec<f32>) {
        let odd = self.odd;
        match odd {
            Odd::Logits { count, logit } if self.is_due() => logits.resize(count, logit),
            _ => logits.resize(turns.len(), 0.0),
        }
    }
}

#[test]
fn an_invalid_evaluation_is_a_clear_error_and_leaves_no_trace() {
    let start = History::new(&ConnectFour);
    let limit = Limit::simulations(500);
    let expected = Bot::with_evaluator(&ConnectFour, Ignorant).analyze(&start, limit);
    let logits = |count| Odd::Logits { count, logit: 0.0 };
    for (odd, words) in [
        (Odd::Value(f32::NAN, 0.0), "the score NaN"),
        (Odd::Value(-300.0, 0.0), "the score -300"),
        (Odd::Value(0.0, f32::INFINITY), "the draw probability inf"),
        (logits(0), "0 logits for 7 turns"),
        (logits(100), "100 logits for 7 turns"),
    ] {
        for sound_answers in [0, 1, 20] {
            let mut bot = Bot::with_evaluator(&ConnectFour, Faulty { sound_answers, odd });
            let error = bot.analyze(&start, limit).unwrap_err().to_string();
            assert_contains(&error, words);
            let again = bot.analyze(&start, limit);
            assert_eq!(format!("{again:?}"), format!("{expected:?}"));
        }
    }
}

#[test]
fn logits_that_are_not_finite_are_harmless() {
    for logit in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        for sound_answers in [0, 1, 20] {
            let odd = Odd::Logits { count: 7, logit };
            let analysis = Bot::with_evaluator(&ConnectFour, Faulty { sound_answers, odd })
                .analyze(&History::new(&ConnectFour), Limit::simulations(500))
                .unwrap();
            let priors = analysis.candidates.iter().map(|turn| turn.prior.unwrap());
            assert!((priors.sum::<f32>() - 1.0).abs() < 1e-5);
            assert!(analysis.value.is_finite());
            assert_eq!(analysis.simulations, 500);
        }
    }
}
