//! The network in LibTorch, tested against the native evaluator.

use std::collections::BTreeSet;

use nutcracker_engine::game::Game;
use nutcracker_engine::network::layers::{self, Operations};
use nutcracker_engine::network::{Architecture, Native, padded};
use nutcracker_engine::search::Evaluator;
use nutcracker_engine::simd::Level;
use nutcracker_testing::{CELLS, RESIDUAL, histories, noisy_model, setup};
use tch::{Device, Tensor};

use super::batch::InputBatch;
use super::device::{device, guarded, why_no_cuda};
use super::network::Network;
use super::pass::Pass;

#[test]
fn native_and_libtorch_agree_at_every_simd_level() {
    let odd_sizes = "rules.columns=8 rules.rows=7 network.width=112 network.head_width=48 \
                     network.features_off=ring,counts";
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
        for history in &histories {
            batch.push(&game, history.position(), &history.legal_turns());
        }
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
        for history in histories(&game, 11) {
            batch.push(&game, history.position(), &history.legal_turns());
        }
        let network = Network::new(&model, Device::Cpu);
        let mut pass = Pass::new(&batch, Device::Cpu);
        let plain = layers::forward(&pass, &network.tensors);
        pass.pads_sizes = true;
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
