//! What positions and turns are worth, and to whom.

use super::math;

/// V: a position's worth to the player to move.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Value {
    /// The chance of a win less that of a loss.
    pub score: f32,
    pub draw: f32,
}

impl Value {
    pub const DRAW: Value = Value {
        score: 0.0,
        draw: 1.0,
    };

    #[inline(always)]
    pub fn of_sign(sign: i32) -> Value {
        Value {
            score: sign as f32,
            draw: f32::from(sign == 0),
        }
    }

    /// From the logits of a win, a draw and a loss.
    #[inline(always)]
    pub fn from_logits(mut logits: [f32; 3]) -> Value {
        math::softmax(&mut logits, 1.0);
        Value {
            score: logits[0] - logits[2],
            draw: logits[1],
        }
    }

    /// `share` of the way from this value to `other`.
    #[inline(always)]
    pub fn towards(self, other: Value, share: f32) -> Value {
        Value {
            score: self.score + (other.score - self.score) * share,
            draw: self.draw + (other.draw - self.draw) * share,
        }
    }

    /// The weight of the position after this one: 1 while the result varies much, and down to
    /// `least` as it settles.
    pub fn importance(self, least: f64) -> f64 {
        const OPEN_VARIANCE: f32 = 0.25;
        let variance = 1.0 - self.draw - self.score * self.score;
        f64::from(variance / OPEN_VARIANCE).clamp(least, 1.0)
    }

    /// The chances of a win, a draw and a loss.
    pub fn wdl(self) -> [f32; 3] {
        let decisive = 1.0 - self.draw;
        [
            (decisive + self.score) / 2.0,
            self.draw,
            (decisive - self.score) / 2.0,
        ]
        .map(|chance| chance.clamp(0.0, 1.0))
    }
}

/// Q: a turn's worth to the player who makes it. A value can pass up the tree only as this, so its
/// sign changes exactly once a turn.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ActionValue(Value);

impl ActionValue {
    /// Of a turn after which the opponent's position is worth `next`.
    #[inline(always)]
    pub fn leading_to(next: Value) -> ActionValue {
        ActionValue(Value {
            score: -next.score,
            draw: next.draw,
        })
    }

    /// The reverse of [`ActionValue::for_mover`], for an edge that has kept the numbers.
    #[inline(always)]
    pub(super) fn of_mover(value: Value) -> ActionValue {
        ActionValue(value)
    }

    /// What the position before the turn is worth if the turn is made.
    #[inline(always)]
    pub fn for_mover(self) -> Value {
        self.0
    }

    #[inline(always)]
    pub fn score(self) -> f32 {
        self.0.score
    }

    #[inline(always)]
    pub(super) fn towards_draw(self, share: f32) -> ActionValue {
        ActionValue(self.0.towards(Value::DRAW, share))
    }
}
