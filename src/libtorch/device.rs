//! Where LibTorch computes, on which threads, and what becomes of its failures.

use nutcracker_engine::network::Architecture;
use nutcracker_engine::{Error, Result, ensure};
use nutcracker_store::Config;
use tch::{Device, Kind, Tensor};

use super::affinity;

/// The device that a setting names. `auto` takes a GPU only for the residual network: the sparse
/// one is faster without.
pub fn device(name: &str, architecture: Architecture) -> Result<Device> {
    let has_mps =
        || cfg!(target_os = "macos") && Tensor::f_zeros([1], (Kind::Float, Device::Mps)).is_ok();
    match name {
        "cuda" => ensure!(
            tch::Cuda::is_available(),
            "device cuda is absent, {}; or use --device cpu",
            why_no_cuda(is_cuda_build())
        ),
        "mps" => ensure!(
            has_mps(),
            "device mps is absent: LibTorch finds no Apple GPU here; use --device cpu"
        ),
        _ => {}
    }
    let wants_gpu = name == "auto" && architecture == Architecture::Residual;
    Ok(
        if name == "cuda" || wants_gpu && tch::Cuda::is_available() {
            Device::Cuda(0)
        } else if name == "mps" || wants_gpu && has_mps() {
            Device::Mps
        } else {
            Device::Cpu
        },
    )
}

/// `has_cuda` would not tell, as it is also false where the driver does not work.
fn is_cuda_build() -> bool {
    tch::utils::has_cudart()
}

pub fn why_no_cuda(is_cuda_build: bool) -> &'static str {
    match is_cuda_build {
        true => {
            "as LibTorch has CUDA, but the NVIDIA driver is too old for it or shows no GPU; nvidia-smi tells which"
        }
        false => {
            "as this LibTorch was built without CUDA; NUTCRACKER_TORCH=cuda sets up one with it"
        }
    }
}

/// Which device a run learns on, and why. Fails if that is absent.
pub fn describe_device(config: &Config) -> Result<String> {
    let name = &*config.training.device;
    let architecture = config.network.architecture;
    let chosen = match device(name, architecture)? {
        Device::Cuda(_) => "cuda",
        Device::Mps => "mps",
        _ => "cpu",
    };
    let reason = match (name, architecture, chosen) {
        ("auto", Architecture::Sparse, _) => {
            "as the sparse network is too small to gain from a GPU"
        }
        ("auto", _, "cpu") => why_no_cuda(is_cuda_build()),
        ("auto", ..) => "as the residual network gains from a GPU",
        _ => "as training.device says",
    };
    Ok(format!("learning on {chosen}, {reason}"))
}

/// Keeps LibTorch on the calling thread. The other cores have their own work, and sums then have
/// one order.
pub fn use_one_thread() {
    thread_local! {
        // OpenMP binds a thread to one core at its first call, if a variable such as OMP_PROC_BIND
        // asks for that.
        static ONCE: () = affinity::unchanged_by(|| {
            tch::set_num_threads(1);
            tch::get_num_threads();
        });
    }
    ONCE.with(|()| {});
}

/// Runs work that uses LibTorch, whose failures, such as a GPU out of memory, arrive as panics.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    use_one_thread();
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref().copied());
        Err(Error::failure(cause_of(
            message.unwrap_or("a panic with no message"),
        )))
    })
}

fn cause_of(panic: &str) -> String {
    // `tch` unwraps its error, so the panic holds that as `Debug` writes it, with a C++ backtrace
    // after the first line.
    let Some((_, error)) = panic.split_once("Torch(\"") else {
        return format!("internal error, which is a bug worth reporting: {panic}");
    };
    let cause = error
        .split("\\n")
        .next()
        .unwrap_or(error)
        .trim_end_matches("\")");
    let advice = if cause.contains("memory") {
        "; lower training.batch_size or self_play.batch_size"
    } else {
        ""
    };
    format!("LibTorch failed: {cause}{advice}")
}
