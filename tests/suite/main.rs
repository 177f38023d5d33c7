//! The program and the library, as their users meet them. One executable, as each costs a link with
//! LibTorch.

mod analysis;
mod ancestry;
mod any_game;
mod arena;
mod balance;
#[cfg(feature = "torch")]
mod cluster;
mod commands;
#[cfg(feature = "torch")]
mod compare;
#[cfg(feature = "torch")]
mod data;
mod engines;
mod examples;
#[cfg(feature = "torch")]
mod exploration;
mod export;
mod formats;
mod fuzzing;
mod games;
#[cfg(feature = "torch")]
mod gpu;
mod input;
mod levels;
#[cfg(unix)]
mod machine;
mod mirrors;
mod new;
mod outputs;
#[cfg(feature = "torch")]
mod own_commands;
mod own_game;
mod plugins;
#[cfg(feature = "torch")]
mod progress;
mod protocols;
mod records;
mod requests;
#[cfg(feature = "torch")]
mod resume;
mod rules;
mod serve;
mod site;
mod solving;
mod stopping;
mod support;
#[cfg(all(target_os = "linux", feature = "torch"))]
mod systems;
mod turns;
mod ugi;
