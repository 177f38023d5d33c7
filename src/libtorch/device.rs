//! Chooses the device and the threads that LibTorch computes on, and turns its panics into errors.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use nutcracker_engine::network::Architecture;
use nutcracker_engine::{Error, Result, ensure};
use nutcracker_store::Config;
use tch::{Device, Kind, Tensor};

use super::affinity;

/// The device that a setting names. `auto` takes a GPU only for the residual network: the sparse
/// one is faster without.
pub fn device(name: &str, architecture: Architecture) -> Result<Device> {
    match name {
        "cuda" => {
            ensure!(
                tch::Cuda::is_available(),
                "device cuda is absent, {}; or use --device cpu",
                why_no_cuda(is_cuda_build())
            );
            Ok(Device::Cuda(0))
        }
        "mps" => {
            ensure!(
                has_mps(),
                "device mps is absent: LibTorch finds no Apple GPU here; use --device cpu"
            );
            Ok(Device::Mps)
        }
        "auto" if architecture == Architecture::Residual => Ok(best_device()),
        _ => Ok(Device::Cpu),
    }
}

fn best_device() -> Device {
    if tch::Cuda::is_available() {
        Device::Cuda(0)
    } else if has_mps() {
        Device::Mps
    } else {
        Device::Cpu
    }
}

fn has_mps() -> bool {
    cfg!(target_os = "macos") && Tensor::f_zeros([1], (Kind::Float, Device::Mps)).is_ok()
}

/// `has_cuda` would not tell, because it is also false when the driver does not work.
fn is_cuda_build() -> bool {
    tch::utils::has_cudart()
}

pub fn why_no_cuda(is_cuda_build: bool) -> &'static str {
    if is_cuda_build {
        "as LibTorch has CUDA, but the NVIDIA driver is too old for it or shows no GPU; \
         nvidia-smi tells which"
    } else {
        "as this LibTorch was built without CUDA; NUTCRACKER_TORCH=cuda sets up one with it"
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

/// Keeps LibTorch on the calling thread. The other cores have their own work, and one thread
/// always sums in the same order, which keeps results repeatable.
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
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|panic| Err(Error::failure(cause_of(message_of(&*panic)))))
}

fn message_of(panic: &(dyn Any + Send)) -> &str {
    if let Some(message) = panic.downcast_ref::<String>() {
        message
    } else if let Some(message) = panic.downcast_ref::<&str>() {
        message
    } else {
        "a panic with no message"
    }
}

fn cause_of(panic: &str) -> String {
    // `tch` unwraps its error, so the panic holds that as `Debug` writes it, with a C++ backtrace
    // after the first line.
    let Some((_, error)) = panic.split_once("Torch(\"") else {
        return format!("internal error, which is a bug worth reporting: {panic}");
    };
    let first_line = error.split("\\n").next().unwrap_or(error);
    let cause = first_line.trim_end_matches("\")");
    let advice = if cause.contains("memory") {
        "; lower training.batch_size or self_play.batch_size"
    } else {
        ""
    };
    format!("LibTorch failed: {cause}{advice}")
}
