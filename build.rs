//! Records where LibTorch is, so that the program runs with no environment variable set.

use std::env;
use std::path::Path;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let Ok(libraries) = env::var("DEP_TCH_LIBTORCH_LIB") else { return };
    println!("cargo::rustc-link-arg=-Wl,-rpath,{libraries}");

    // No symbol refers to the CUDA half, so the linker would drop it. The bot must stay free of it.
    if Path::new(&libraries).join("libtorch_cuda.so").exists() {
        println!("cargo::rustc-link-arg-bin=nutcracker=-Wl,--no-as-needed,-ltorch,--as-needed");
    }
}
