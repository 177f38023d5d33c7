//! Which turns are legal, and what they do.

use nutcracker_engine::game::{Ending, Side};

use super::bitboard::{Bitboard, OFFSETS, RunLengths};
use super::cell::Cell;
use super::settings::{Permission, StepBack};
use super::{Nutcrackers, Position, Source, Turn};

/// Where pieces can arrive by one kind of turn, and on which of those cells they make a line.
#[derive(Clone, Copy, Default)]
pub struct Arrivals {
    pub cells: Bitboard,
    pub lines: Bitboard,
}

impl Arrivals {
    /// Lets no arrival on `cells` capture, or with `is_forbidden` happen at all.
    #[inline(always)]
    pub fn restrict(&mut self, cells: Bitboard, is_forbidden: bool) {
        self.lines &= !cells;
        self.cells &= !cells.only_if(is_forbidden);
    }
}

/// Every step and jump of one side.
pub struct Moves {
    pub steps: [Arrivals; 4],
    pub jumps: Arrivals,
}

impl Moves {
    #[inline(always)]
    pub fn total(&self) -> usize {
        let [right, left, up, down] = self.steps;
        right.cells.count()
            + left.cells.count()
            + up.cells.count()
            + down.cells.count()
            + self.jumps.cells.count()
    }

    #[inline(always)]
    pub fn total_lines(&self) -> usize {
        let [right, left, up, down] = self.steps;
        right.lines.count()
            + left.lines.count()
            + up.lines.count()
            + down.lines.count()
            + self.jumps.lines.count()
    }

    /// The cells where some move makes a line.
    #[inline(always)]
    pub fn threats(&self) -> Bitboard {
        let [right, left, up, down] = self.steps;
        right.lines | left.lines | up.lines | down.lines | self.jumps.lines
    }
}

/// The cells, empty or not, that lie beyond a piece which the General could jump over.
#[inline(always)]
pub fn landings(position: &Position, general: Bitboard) -> Bitboard {
    let hurdles = (position.own | position.other) & !position.fortresses;
    let mut landings = Bitboard::EMPTY;
    for direction in 0..4 {
        landings |= (general.shift(direction) & hurdles).shift(direction);
    }
    landings
}

impl Nutcrackers {
    /// All cells if a move may not make a long run, else none.
    #[inline(always)]
    pub(super) fn banned_if_long(&self) -> Bitboard {
        (!Bitboard::EMPTY).only_if(self.settings.long_lines == Permission::Forbidden)
    }

    #[inline(always)]
    pub(super) fn empty(&self, position: &Position) -> Bitboard {
        self.cells & !(position.own | position.other)
    }

    /// How many of its pieces the side that has `pieces` has lost.
    #[inline(always)]
    pub(super) fn lost(&self, position: &Position, pieces: Bitboard) -> u32 {
        if position.placing {
            0
        } else {
            self.settings.pieces - (pieces & !position.fortresses).count() as u32
        }
    }

    #[inline(always)]
    fn is_beaten(&self, position: &Position) -> bool {
        self.lost(position, position.own) >= self.settings.captures_to_win
    }

    /// The moves of the side that has `pieces`, as if it were to move and placement were over.
    #[inline(always)]
    pub(super) fn moves(&self, position: &Position, pieces: Bitboard) -> Moves {
        let empty = self.empty(position);
        let reach = RunLengths::of(pieces);
        let movers = pieces & !position.fortresses;
        let banned = self.banned_if_long();
        let mut moves = Moves {
            steps: [Arrivals::default(); 4],
            jumps: Arrivals::default(),
        };
        for direction in 0..4 {
            let runs = reach.stepped(direction);
            let cells = movers.shift(direction) & empty & !(runs.long & banned);
            moves.steps[direction] = Arrivals {
                cells,
                lines: cells & runs.three,
            };
        }
        let general = pieces & position.generals;
        if general.any() {
            let landings = landings(position, general) & empty;
            if landings.any() {
                let runs = RunLengths::of(pieces ^ general).placed();
                let cells = landings & !(runs.long & banned);
                moves.jumps = Arrivals {
                    cells,
                    lines: cells & runs.three,
                };
            }
        }
        if self.restricts_step_back() {
            self.restrict_step_back(position, pieces, &mut moves);
        }
        moves
    }

    #[inline(always)]
    pub(super) fn may_build(&self, position: &Position, pieces: Bitboard) -> bool {
        self.settings.fortress
            && !position.placing
            && !(pieces & position.fortresses).any()
            && self.lost(position, pieces) >= self.settings.fortress_after
    }

    /// Where a new piece or the Fortress may go.
    #[inline(always)]
    pub(super) fn drops(&self, position: &Position, pieces: Bitboard) -> Arrivals {
        let runs = RunLengths::of(pieces).placed();
        let cells = self.empty(position) & !runs.long;
        Arrivals {
            cells,
            lines: cells & runs.three,
        }
    }

    /// Where the mover may put a piece from the hand.
    #[inline(always)]
    fn placements(&self, position: &Position) -> Bitboard {
        let Arrivals { cells, lines } = self.drops(position, position.own);
        cells & !lines.only_if(self.settings.placement_lines == Permission::Forbidden)
    }

    #[inline(always)]
    pub(super) fn fortress_sites(&self, position: &Position, pieces: Bitboard) -> Arrivals {
        if self.may_build(position, pieces) {
            self.drops(position, pieces)
        } else {
            Arrivals::default()
        }
    }

    /// Those of one side's `pieces` that can be captured.
    #[inline(always)]
    pub(super) fn victims(&self, position: &Position, pieces: Bitboard) -> Bitboard {
        let mut open = pieces & !position.fortresses;
        if self.settings.protect_lines {
            open &= !RunLengths::of(pieces).placed().three;
        }
        let general = open & position.generals;
        let shielded = general.any() && ((open ^ general) & Bitboard::cross(general.first())).any();
        if shielded { open ^ general } else { open }
    }

    /// Whether the mover has a plain piece in hand, and whether the General.
    #[inline(always)]
    pub(super) fn in_hand(&self, position: &Position) -> (bool, bool) {
        let plain = (position.own & !position.generals).count() as u32;
        let generals = self.settings.generals;
        (
            plain + u32::from(generals) < self.settings.pieces,
            generals && !(position.own & position.generals).any(),
        )
    }

    #[inline(always)]
    pub(super) fn generate_turns(&self, position: &Position, turns: &mut Vec<Turn>) {
        if position.placing {
            let cells = self.placements(position);
            let (plain, general) = self.in_hand(position);
            for (from, held) in [(Source::Piece, plain), (Source::General, general)] {
                for to in cells.only_if(held).cells() {
                    turns.push(Turn {
                        from,
                        to,
                        victim: None,
                    });
                }
            }
            return;
        }
        if self.is_beaten(position) {
            return;
        }
        let moves = self.moves(position, position.own);
        let victims = self.victims(position, position.other);
        for (arrivals, offset) in moves.steps.into_iter().zip(OFFSETS) {
            self.push_arrivals(arrivals, victims, turns, |to| {
                Source::Board(Cell::at((to as usize).wrapping_add_signed(-offset)))
            });
        }
        let general = Source::Board((position.own & position.generals).first());
        self.push_arrivals(moves.jumps, victims, turns, |_| general);
        self.push_arrivals(
            self.fortress_sites(position, position.own),
            victims,
            turns,
            |_| Source::Fortress,
        );
    }

    #[inline(always)]
    fn push_arrivals(
        &self,
        arrivals: Arrivals,
        victims: Bitboard,
        turns: &mut Vec<Turn>,
        from: impl Fn(Cell) -> Source,
    ) {
        let forced = arrivals
            .lines
            .only_if(self.settings.must_capture && victims.any());
        for to in (arrivals.cells & !forced).cells() {
            turns.push(Turn {
                from: from(to),
                to,
                victim: None,
            });
        }
        for to in arrivals.lines.cells() {
            for victim in victims.cells() {
                turns.push(Turn {
                    from: from(to),
                    to,
                    victim: Some(victim),
                });
            }
        }
    }

    #[inline(always)]
    pub(super) fn count_legal_turns(&self, position: &Position) -> usize {
        if position.placing {
            let (plain, general) = self.in_hand(position);
            return self.placements(position).count() * (usize::from(plain) + usize::from(general));
        }
        if self.is_beaten(position) {
            return 0;
        }
        let moves = self.moves(position, position.own);
        let sites = self.fortress_sites(position, position.own);
        let victims = self.victims(position, position.other).count();
        let more_for_a_line = victims.saturating_sub(self.settings.must_capture.into());
        moves.total()
            + sites.cells.count()
            + (moves.total_lines() + sites.lines.count()) * more_for_a_line
    }

    #[inline(always)]
    pub(super) fn apply(&self, position: &Position, turn: Turn) -> Position {
        let Position {
            mut own,
            mut other,
            mut generals,
            mut fortresses,
            ..
        } = *position;
        let to = Bitboard::of(turn.to);
        let mut quiet = 0;
        own |= to;
        if let Source::Board(from) = turn.from {
            let from = Bitboard::of(from);
            own ^= from;
            generals ^= (from | to).only_if((generals & from).any());
            quiet = position.quiet.saturating_add(1);
        } else {
            generals |= to.only_if(turn.from == Source::General);
            fortresses |= to.only_if(turn.from == Source::Fortress);
        }
        if let Some(victim) = turn.victim {
            other &= !Bitboard::of(victim);
            generals &= !Bitboard::of(victim);
            quiet = 0;
        }
        let placing = position.placing && (own | other).count() < 2 * self.settings.pieces as usize;
        let mover = position.mover.other();
        let last_moves = self.last_moves_after(position, turn);
        Position {
            own: other,
            other: own,
            generals,
            fortresses,
            quiet,
            mover,
            placing,
            last_moves,
        }
    }

    #[inline(always)]
    fn has_turn(&self, position: &Position) -> bool {
        let steps_freely = !position.placing
            && self.settings.long_lines == Permission::Allowed
            && self.settings.step_back != StepBack::Forbidden;
        steps_freely
            && ((position.own & !position.fortresses).neighbours() & self.empty(position)).any()
            || self.count_legal_turns(position) > 0
    }

    #[inline(always)]
    pub(super) fn find_ending(&self, position: &Position) -> Option<Ending> {
        let waiter: Side = position.mover.other();
        if self.is_beaten(position) {
            Some(Ending::win(waiter, "captures"))
        } else if !self.has_turn(position) {
            Some(Ending::win(waiter, "blocked"))
        } else if u32::from(position.quiet) >= self.settings.quiet_limit {
            Some(Ending::draw("quiet"))
        } else {
            None
        }
    }

    #[inline(always)]
    pub(super) fn can_make_last_capture(&self, position: &Position) -> bool {
        !position.placing
            && self.lost(position, position.other) + 1 >= self.settings.captures_to_win
            && (self.moves(position, position.own).threats()
                | self.fortress_sites(position, position.own).lines)
                .any()
            && self.victims(position, position.other).any()
    }
}
