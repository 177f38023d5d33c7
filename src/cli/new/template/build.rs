//! Records in the program where LibTorch is, so that it runs from any folder.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Windows has no rpath, and finds LibTorch through PATH.
    if let Ok(libraries) = std::env::var("DEP_NUTCRACKER_LIBRARIES")
        && std::env::var_os("CARGO_CFG_WINDOWS").is_none()
    {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{libraries}");
    }
}
