use std::fmt::{self, Display};

use crate::search::{Proof, Value};

/// A result that is certain, for the player to move. A win or a loss comes within so many turns of
/// both players.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proven {
    /// Whatever the opponent does.
    Win(u32),
    /// Neither can force a win.
    Draw,
    /// Unless the opponent errs.
    Loss(u32),
}

impl Proven {
    /// From 1, 0 or -1.
    pub fn new(sign: i32, turns: u32) -> Proven {
        [Proven::Loss(turns), Proven::Draw, Proven::Win(turns)][(sign.signum() + 1) as usize]
    }

    /// The search counts only so far, and a longer proof is left unsaid.
    pub(super) fn of_search(proof: Proof) -> Option<Proven> {
        match proof {
            Proof::Open | Proof::Win(u8::MAX) | Proof::Loss(u8::MAX) => None,
            Proof::Win(turns) => Some(Proven::Win(turns.into())),
            Proof::Loss(turns) => Some(Proven::Loss(turns.into())),
            Proof::Draw => Some(Proven::Draw),
        }
    }

    /// 1, 0 or -1.
    pub fn sign(self) -> i32 {
        self.rank().signum() as i32
    }

    /// `None` for a draw.
    pub fn turns(self) -> Option<u32> {
        match self {
            Proven::Win(turns) | Proven::Loss(turns) => Some(turns),
            Proven::Draw => None,
        }
    }

    /// The result of a turn after which the opponent has this one.
    pub fn for_parent(self) -> Proven {
        Proven::new(
            -self.sign(),
            self.turns().map_or(0, |turns| turns.saturating_add(1)),
        )
    }

    /// Higher is better: quick wins, draws, slow losses.
    pub fn rank(self) -> i64 {
        const LONGEST: i64 = 1 << 32;
        match self {
            Proven::Win(turns) => LONGEST - i64::from(turns),
            Proven::Draw => 0,
            Proven::Loss(turns) => i64::from(turns) - LONGEST,
        }
    }

    pub fn value(self) -> Value {
        Value::of_sign(self.sign())
    }

    /// The usual keys for [`Proven::write_json`].
    #[doc(hidden)]
    pub const JSON_KEYS: [&str; 2] = ["proven", "proven_turns"];

    /// Adds the sign and the number of turns to a JSON object. Both are `null` without a proof.
    #[doc(hidden)]
    pub fn write_json(
        proven: Option<Proven>,
        [sign_key, turns_key]: [&str; 2],
        object: &mut serde_json::Value,
    ) {
        object[sign_key] = proven.map(Proven::sign).into();
        object[turns_key] = proven.and_then(Proven::turns).into();
    }
}

impl Display for Proven {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(["a loss", "a draw", "a win"][(self.sign() + 1) as usize])?;
        self.turns().map_or(Ok(()), |turns| {
            write!(f, " in {}", crate::text::count(turns.into(), "turn"))
        })
    }
}
