//! Loads a model and asks it for a turn. It needs no LibTorch:
//! `cargo run --release --no-default-features --example best_turn models/base.safetensors`

use nutcracker::Model;
use nutcracker::game::{Game, History, Nutcrackers};
use nutcracker::players::{Bot, Limit};

pub fn best_turn(path: &str) -> nutcracker::Result<String> {
    let model = Model::load(path)?;
    let game = Nutcrackers::from_rules(model.rules())?;
    let mut history = History::new(&game);
    history.play_text("c3 b2")?;
    let analysis = Bot::new(&game, &model)?.analyze(&history, Limit::simulations(10_000))?;
    let turn = game.format_turn(analysis.best);
    Ok(format!("{turn} ({:+.2})", analysis.value))
}

fn main() -> nutcracker::Result<()> {
    let path = std::env::args().nth(1);
    println!(
        "{}",
        best_turn(path.as_deref().unwrap_or("models/base.safetensors"))?
    );
    Ok(())
}
