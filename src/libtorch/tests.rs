use std::collections::BTreeSet;

use nutcracker_engine::game::Game;
use nutcracker_engine::network::layers::{self, Operations};
use nutcracker_engine::network::{Architecture, Native, padded};
use nutcracker_engine::search::Evaluator;
use nutcracker_engine::simd::Level;
use nutcracker_testing::{CELLS, RESIDUAL, SMALL_BOARD, histories, noisy_model, setup};
use tch::{Device, Tensor};

use super::batch::InputBatch;
use super::device::{device, guarded, why_no_cuda};
use super::network::Network;
use super::optimiser::optimiser_on;
use super::pass::Pass;
use crate::learn::learner::Batch;
use crate::train::tests::played_replay_buffer;

#[test]
fn native_and_libtorch_agree_at_every_simd_level() {
    let odd_sizes = "rules.columns=8 rules.rows=7 network.width=112 network.head_width=48 network.features_off=ring,counts";
    for settings in [
        "",
        "rules.preset=full",
        "rules.preset=dara",
        odd_sizes,
        CELLS,
        &format!(
            "{odd_sizes} {CELLS} rules.preset=full network.cell_width=48 network.diagonals=true"
        ),
        RESIDUAL,
        &format!("{odd_sizes} {RESIDUAL} network.channels=3"),
    ] {
        let (game, config) = setup(settings);
        let model = noisy_model(&game, &config.network);
        let histories = histories(&game, 24);
        let mut batch = InputBatch::new(&game, &model).unwrap();
        histories
            .iter()
            .for_each(|history| batch.push(&game, history.position(), &history.legal_turns()));
        let found = Network::new(&model, Device::Cpu).evaluate(&batch);
        for level in Level::available() {
            let mut native = Native::exact(&game, &model).unwrap();
            native.level = level;
            for (index, history) in histories.iter().enumerate() {
                let (legal, padding) = found.policy(index).split_at(batch.turn_counts[index]);
                let expected = [&found.value(index).wdl()[..], legal].concat();
                let mut own = native.value(history.position(), 3).wdl().to_vec();
                native.policy(history.position(), 3, &history.legal_turns(), &mut own);
                let is_close = own
                    .iter()
                    .zip(&expected)
                    .all(|(own, expected)| (own - expected).abs() < 1e-4);
                assert!(
                    is_close && own.len() == expected.len(),
                    "{settings} at {}",
                    level.name
                );
                assert!(padding.iter().all(|&logit| logit == padded::NO_TURN));
            }
        }
    }
}

#[test]
fn a_panic_keeps_its_own_cause() {
    fn cause<T: std::fmt::Debug>(work: impl FnOnce() -> T) -> String {
        guarded(|| Ok(work())).unwrap_err().to_string()
    }
    let floats = |count: i64| Tensor::empty([count], tch::kind::FLOAT_CPU);
    let too_large = cause(|| floats(1 << 58));
    assert!(
        too_large.starts_with("LibTorch failed") && too_large.contains("training.batch_size"),
        "{too_large}"
    );
    let unfit = cause(|| floats(2) + floats(3));
    assert!(
        unfit.starts_with("LibTorch failed: The size of tensor") && !unfit.contains("batch_size"),
        "{unfit}"
    );
    for own in [
        cause(|| panic!("no turn")),
        cause(|| panic!("no turn {}", floats(1).numel())),
    ] {
        assert!(
            own.contains("no turn") && !own.contains("LibTorch"),
            "{own}"
        );
    }
}

#[test]
fn padding_to_few_shapes_changes_no_output() {
    for settings in ["rules.preset=full", CELLS, RESIDUAL] {
        let (game, config) = setup(settings);
        let model = noisy_model(&game, &config.network);
        let mut batch = InputBatch::new(&game, &model).unwrap();
        histories(&game, 11)
            .iter()
            .for_each(|history| batch.push(&game, history.position(), &history.legal_turns()));
        let network = Network::new(&model, Device::Cpu);
        let mut pass = Pass::new(&batch, Device::Cpu);
        let plain = layers::forward(&pass, &network.tensors);
        pass.has_few_shapes = true;
        let padded = layers::forward(&pass, &network.tensors);
        for (plain, padded) in [(plain.value, padded.value), (plain.policy, padded.policy)] {
            assert_eq!(padded.size()[0], 16);
            assert!(
                padded
                    .narrow(0, 0, 11)
                    .narrow(1, 0, plain.size()[1])
                    .allclose(&plain, 0.0, 1e-5, false)
            );
        }
    }
}

#[test]
fn a_gpu_meets_few_shapes() {
    let (game, config) = setup(RESIDUAL);
    let mut batch = InputBatch::new(&game, &noisy_model(&game, &config.network)).unwrap();
    let mut shapes = BTreeSet::new();
    for _ in 0..256 {
        batch.push(&game, &game.start(), &[]);
        for device in [Device::Cuda(0), Device::Mps] {
            let mut pass = Pass::new(&batch, device);
            pass.device = Device::Cpu;
            shapes.insert(pass.planes().size());
        }
    }
    assert_eq!(shapes.len(), 9);
}

#[test]
fn a_build_with_cuda_blames_the_driver() {
    assert!(why_no_cuda(true).contains("driver") && !why_no_cuda(true).contains("built without"));
    if let Err(error) = device("cuda", Architecture::Residual) {
        let has_library = std::fs::read_to_string("/proc/self/maps")
            .is_ok_and(|maps| maps.contains("libtorch_cuda"));
        assert_eq!(error.to_string().contains("driver"), has_library, "{error}");
    }
}

#[test]
fn a_step_on_any_number_of_threads_is_that_of_libtorchs_autograd() {
    let odd_cells =
        "network.cells=on network.cell_width=48 network.diagonals=true rules.preset=full";
    for network in [
        CELLS,
        odd_cells,
        "network.width=64",
        "network.width=48",
        "network.width=192 rules.preset=full",
        RESIDUAL,
    ] {
        let (game, config) = setup(&format!(
            "{network} {SMALL_BOARD} search.simulations=8 training.batch_size=800"
        ));
        let model = noisy_model(&game, &config.network);
        let replay_buffer = played_replay_buffer(&game, &config, &model, 6);
        let step = |device: Option<Device>, threads: usize| {
            let mut optimiser =
                optimiser_on(device, &game, &config.training, &model, &Vec::new()).unwrap();
            let batch = Batch::drawn_from(&replay_buffer);
            let step = || optimiser.step(batch, 0, config.training.learning_rate);
            let pool = nutcracker_parallel::pool(threads).unwrap();
            let losses = pool.install(step).unwrap();
            ([losses.policy, losses.value], optimiser.state())
        };
        let (losses, state) = step(None, 1);
        assert!(step(None, 3) == (losses, state.clone()), "{network}");
        let (expected_losses, expected) = step(Some(Device::Cpu), 1);
        assert!(
            losses
                .iter()
                .zip(expected_losses)
                .all(|(loss, expected)| (loss - expected).abs() < 1e-4)
        );
        for (index, (numbers, expected)) in state.iter().zip(&expected).enumerate() {
            let largest = expected
                .iter()
                .fold(0.0f32, |largest, number| largest.max(number.abs()));
            let gap = numbers
                .iter()
                .zip(expected)
                .fold(0.0f32, |gap, (own, other)| gap.max((own - other).abs()));
            // Adam magnifies the rounding of a gradient near zero, so the weights have more room
            // than the moments.
            let tolerance = if index % 3 == 0 { 1e-3 } else { 1e-3 * largest };
            assert!(
                largest > 0.0 && gap <= tolerance,
                "{network}: {gap} of {largest} in part {index}"
            );
        }
    }
}
