//! The examples of the page on exporting. Those in JavaScript, Python and C are run with their bindings.

#[allow(dead_code)]
#[path = "../../examples/best_turn.rs"]
mod best_turn;
#[cfg(feature = "torch")]
#[allow(dead_code)]
#[path = "../../examples/torchscript_turn.rs"]
mod torchscript_turn;

use crate::export::provided;
use crate::support::{Sandbox, repository};

#[test]
fn the_manuals_commands_export_each_format_and_its_examples_play_them() {
    let sandbox = Sandbox::new();
    let program = provided("NUTCRACKER_TEST_RELEASE").join("nutcracker");
    sandbox.copy(repository("tests/fixtures/v1/run"), "run");
    let manual = std::fs::read_to_string(repository("docs/exporting.md")).unwrap();
    for command in manual.split("```").nth(1).unwrap().lines().filter_map(|line| line.strip_prefix("nutcracker ")) {
        let output = sandbox.command_of(&program, &command.replace("runs/base", "run")).output().unwrap();
        assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    }
    assert!(sandbox.path("my-site/index.html").is_file() && sandbox.path("my-bot/bot").is_file());

    let picked = best_turn::best_turn(sandbox.path("best.safetensors").to_str().unwrap()).unwrap();
    let expected = sandbox.json("analyze best.safetensors --turns 'c3 b2' --sims 10000");
    assert_eq!(picked.split(' ').next(), expected["best"].as_str());

    #[cfg(feature = "torch")]
    {
        let position = sandbox.json("analyze run --turns 'c3 b2' --sims 0 --tensors");
        let network = tch::CModule::load(sandbox.path("network.pt")).unwrap();
        assert_eq!(torchscript_turn::pick_turn(&network, &position).unwrap(), position["best"]);
    }
}
