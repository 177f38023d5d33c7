//! The system's clock, where there is one. The engine reads the time only through a
//! [`Stop`](crate::Stop).

/// Gives the time since some fixed moment.
pub type Now = fn() -> std::time::Duration;

#[cfg(not(target_family = "wasm"))]
pub const SYSTEM: Option<Now> = {
    use std::sync::LazyLock;
    use std::time::Instant;

    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    Some(|| START.elapsed())
};

#[cfg(target_family = "wasm")]
pub const SYSTEM: Option<Now> = None;
