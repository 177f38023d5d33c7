use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use nutcracker_engine::game::{Game, History};
use nutcracker_engine::players::{Analysis, Bot, Clock, Limit, Player};
use nutcracker_engine::{Model, Stop};
use nutcracker_games::Nutcrackers;
use nutcracker_testing::{builtin, noisy_model, setup};
use rand::Rng;
use rand::seq::IndexedRandom;

use super::Entrant;

type Turn = <Nutcrackers as Game>::Turn;
type Position = <Nutcrackers as Game>::Position;

/// Small enough to be solved, with wins that take several quiet turns.
const TINY: &str = "rules.columns=4 rules.rows=3 rules.pieces=4 rules.captures_to_win=1 rules.quiet_limit=14";

fn ask(player: &mut dyn Player<Nutcrackers>, history: &History<Nutcrackers>, simulations: u64) -> Analysis<Turn> {
    player.think(history, Limit::simulations(simulations), &Stop::new(), &mut |_| {}).unwrap()
}

fn searchers(model: &Model) -> [Entrant; 2] {
    [Entrant::model(model, Limit::NONE), Entrant::alphabeta(Limit::NONE)]
}

#[test]
fn a_draw_by_repetition_in_one_game_proves_nothing_in_another() {
    let game = Nutcrackers::preset("base").unwrap();
    let shuffle = "f5f4 a1a2 f4f5 a2a1 f5f4 a1a2 f4f5";
    let repeated = History::parse(&game, Some("nn1n1n/2n3/nn1n1n/6/N1NN1N b m 0"), shuffle).unwrap();
    let mut bot = Bot::new(&game, &builtin(&game)).unwrap();
    assert_eq!(ask(&mut bot, &repeated, 5000).chances, [0.0, 1.0, 0.0]);
    assert_eq!(ask(&mut bot, &History::from_position(&game, *repeated.position()), 5000).value, -1.0);
}

/// A game in which both sides often go back to where they were, and seldom take a win.
fn shuffling_game(game: &Nutcrackers, seed: u64) -> Vec<History<Nutcrackers>> {
    let mut random = nutcracker_engine::random::stream("shuffle", &[seed]);
    let mut history = History::new(game);
    history.play_random(8, &mut random);
    let mut stages = Vec::new();
    loop {
        stages.push(history.clone());
        let after = |turn| {
            let mut next = history.clone();
            next.play(turn);
            next
        };
        let open: Vec<_> =
            history.legal_turns().into_iter().map(after).filter(|next| next.ending().is_none()).collect();
        let goes_back = |next: &&History<Nutcrackers>| {
            let earlier = &history.positions()[history.turns().len() - 2];
            let own = |position| game.letters(position).unwrap();
            let is_own = |letter: char| letter != '.' && letter.is_uppercase() == (history.mover() as usize == 0);
            own(earlier).into_iter().map(is_own).eq(own(next.position()).into_iter().map(is_own))
        };
        let back = open.iter().find(goes_back).filter(|_| random.random_bool(0.7));
        match back.or_else(|| open.choose(&mut random)) {
            Some(next) => history = next.clone(),
            None => return stages,
        }
    }
}

/// The result of best play for the mover. A win never needs a position twice, so only the game's own repetitions count.
fn solve(history: &History<Nutcrackers>, position: &Position, known: &mut HashMap<Position, i32>) -> i32 {
    let game = history.game();
    if let Some(ending) = game.ending(position) {
        return ending.outcome.sign_for(game.mover(position));
    }
    if let Some(&sign) = known.get(position) {
        return sign;
    }
    let mut best = -1;
    for turn in nutcracker_engine::game::list_turns(game, position) {
        best = best.max(solve_turn(history, position, turn, known));
        if best == 1 {
            break;
        }
    }
    known.insert(*position, best);
    best
}

fn solve_turn(history: &History<Nutcrackers>, from: &Position, turn: Turn, known: &mut HashMap<Position, i32>) -> i32 {
    let game = history.game();
    let next = game.play(from, turn);
    let earlier = history.repeatable().iter().filter(|earlier| game.key(earlier) == game.key(&next)).count();
    if earlier as u32 + 1 >= game.repetitions() { 0 } else { -solve(history, &next, known) }
}

/// The sign that an analysis claims to be certain of.
fn proof(analysis: &Analysis<Turn>) -> Option<i32> {
    (analysis.value.abs() == 1.0).then_some(analysis.value as i32)
}

#[test]
fn an_answer_about_another_game_is_that_of_a_fresh_player() {
    let (game, config) = setup(TINY);
    for entrant in searchers(&noisy_model(&game, &config.network)) {
        let mut used = entrant.seat(&game).unwrap();
        let mut random = nutcracker_engine::random::stream("questions", &[]);
        for stages in (0..30).map(|seed| shuffling_game(&game, seed)) {
            let asked = random.random_range(0..stages.len());
            // The game as it was earlier, and the same position without its past and then with it again.
            let bare = History::from_position(&game, *stages[asked].position());
            let earlier = stages[..asked].iter().rev().take(2).map(|earlier| (&stages[asked], earlier));
            for (before, other) in earlier.chain([(&stages[asked], &bare), (&bare, &stages[asked])]) {
                used.new_game(0, &Stop::new()).unwrap();
                ask(&mut *used, before, 1000);
                let fresh = ask(&mut *entrant.seat(&game).unwrap(), other, 1000);
                assert_eq!(format!("{:?}", ask(&mut *used, other, 1000)), format!("{fresh:?}"));
            }
        }
    }
}

#[test]
fn what_is_proven_as_a_game_goes_on_is_true_of_that_game() {
    let mut proofs = 0;
    for repetitions in [2, 3] {
        let (game, config) = setup(&format!("{TINY} rules.repetitions={repetitions}"));
        let mut players = searchers(&noisy_model(&game, &config.network)).map(|entrant| entrant.seat(&game).unwrap());
        for history in (0..150).flat_map(|seed| shuffling_game(&game, seed)) {
            let mut known = HashMap::new();
            for player in &mut players {
                let analysis = ask(&mut **player, &history, 2000);
                let Some(sign) = proof(&analysis) else { continue };
                let truth = solve(&history, history.position(), &mut known);
                assert_eq!(sign, truth, "{}", history.turns_text());
                assert_eq!(sign, solve_turn(&history, history.position(), analysis.best, &mut known));
                proofs += 1;
            }
        }
    }
    assert!(proofs > 1000, "{proofs}");
}

#[test]
fn a_limit_by_time_follows_the_clock_that_is_given() {
    static HOURS: AtomicU64 = AtomicU64::new(0);
    let stop = Stop::with_clock(|| Duration::from_secs(3600 * HOURS.fetch_add(1, Ordering::Relaxed)));
    let (game, config) = setup("");
    let mut bot = Bot::new(&game, &noisy_model(&game, &config.network)).unwrap();
    let limit = Limit { simulations: Some(100_000), ..Limit::time(Duration::from_secs(100 * 3600)) };
    let made = bot.analyze_until(&History::new(&game), limit, &stop).unwrap().simulations;
    assert!((1..100 * 32).contains(&made), "{made}");
}

#[test]
fn a_search_by_simulations_gives_the_same_answer_however_slow_the_machine() {
    static SECONDS: AtomicU64 = AtomicU64::new(0);
    let slow = Stop::with_clock(|| Duration::from_secs(SECONDS.fetch_add(1, Ordering::Relaxed)));
    let (game, config) = setup("");
    let [(hurried, reports), (calm, _)] = [slow, Stop::with_clock(|| Duration::ZERO)].map(|stop| {
        let mut bot = Bot::new(&game, &noisy_model(&game, &config.network)).unwrap();
        let mut reports = 0;
        let analysis = bot.think(&History::new(&game), Limit::simulations(20_000), &stop, &mut |_| reports += 1);
        (format!("{analysis:?}"), reports)
    });
    assert!(hurried == calm && reports > 100);
}

/// The milliseconds that a turn takes of a clock with so many left, if each look at the time takes one.
fn time_taken<G: Game>(history: &History<G>, left: u64) -> u64 {
    thread_local!(static NOW: std::cell::Cell<u64> = const { std::cell::Cell::new(0) });
    let stop = Stop::with_clock(|| Duration::from_millis(NOW.replace(NOW.get() + 1)));
    let clock = Clock { left: Duration::from_millis(left), increment: Duration::ZERO };
    let mut bot = Bot::new(history.game(), &builtin(history.game())).unwrap();
    NOW.set(0);
    bot.think(history, Limit { clocks: Some([clock; 2]), ..Limit::NONE }, &stop, &mut |_| {}).unwrap();
    NOW.get()
}

#[test]
fn a_clock_goes_to_placement_and_not_to_an_obvious_turn_and_never_runs_out() {
    let game = setup("").0;
    let placing = History::parse(&game, None, "b3 b2 c3 c4 e2 a3 d1 b5 d4 d3 c2 c1").unwrap();
    let moving = History::parse(&game, Some("n2n1n/6/1n2n1/5N/NN3N w m 0"), "").unwrap();
    let forced = History::parse(&game, Some("nn1N2/2n3/6/6/N4N w m 0"), "").unwrap();
    let [placed, moved, parried] = [&placing, &moving, &forced].map(|history| time_taken(history, 8000));
    let clocks = Some([Clock { left: Duration::from_secs(8), increment: Duration::ZERO }; 2]);
    let pace = |history| Limit { clocks, ..Limit::NONE }.pace(history).unwrap();
    assert!(pace(&placing).usual > 3 * pace(&moving).usual && parried < 50, "{parried}");
    for (history, taken) in [(&placing, placed), (&moving, moved)] {
        let allowed = pace(history).usual / 6..pace(history).most + Duration::from_millis(20);
        assert!(allowed.contains(&Duration::from_millis(taken)), "{taken} ms, not {allowed:?}");
    }
    for left in [40, 60, 200] {
        assert!(time_taken(&placing, left) < left / 2, "{left}");
    }
}
