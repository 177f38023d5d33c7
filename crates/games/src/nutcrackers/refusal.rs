//! What can be wrong with a turn or a position.

nutcracker_engine::refusals! {
    // Turns.
    MisspeltTurn =>
        "write a placement as c3, G@c3 or F@c3, a move as c3d3, and a capture as c3d3xe4",
    OffBoard => "that cell is not on the board",
    NoGenerals => "these rules have no Generals",
    AllPlaced => "every piece is placed; move one, as in c3d3",
    OnlyGeneralLeft => "only the General is left to place, as in G@c3",
    GeneralPlaced => "the General is already placed",
    NoFortress => "these rules have no Fortress",
    FortressPlaced => "the Fortress is already placed",
    FortressTooEarly => "too few pieces are lost for the Fortress",
    StillPlacing => "nothing moves until every piece is placed",
    NoOwnPiece => "the player to move has no piece on the first cell",
    FortressFixed => "a Fortress never moves",
    CellTaken => "that cell is taken",
    RunTooLong => "it would make a run of four or more",
    LineInPlacement => "these rules let no placement make a run of three",
    StepBackForbidden => "these rules forbid taking the last step or jump straight back",
    StepBackCaptures =>
        "under these rules, taking the last step or jump straight back captures nothing",
    NotAStep => "a piece moves one cell up, down, left or right",
    NotAJump => "a General steps one cell, or jumps straight over one piece",
    JumpsFortress => "no General jumps a Fortress",
    MustCapture => "this turn makes a line and must capture, as in c3d3xe4",
    CaptureInPlacement => "nothing is captured during placement",
    NoLine => "only a line of exactly three captures",
    NoEnemy => "no enemy piece stands on the cell to capture",
    FortressSafe => "a Fortress cannot be captured",
    LineProtected => "a piece that stands in a line is protected",
    GeneralShielded => "the General is shielded by a piece in its row or column",

    // Positions. The first is the code for any fault that has no code of its own.
    BadPosition => "the position cannot be read",
    FourWords => "it needs four words: the rows, w or b, p or m, and the count of quiet turns",
    LastMoves => "its fifth word is White's and Black's last step or jump, as in c3d3,-",
    ImpossibleLastMove { side: &'static str } =>
        "{side}'s last step or jump does not fit the board",
    HasGeneral => "it has a General, and these rules have none",
    HasFortress => "it has a Fortress, and these rules have none",
    TwoGenerals { side: &'static str } => "{side} has more than one General",
    TwoFortresses { side: &'static str } => "{side} has more than one Fortress",
    TooManyPieces { side: &'static str, count: u32, most: u32 } =>
        "{side} has too many pieces: {count}, of at most {most}",
    GeneralMissing { side: &'static str } =>
        "{side} has every piece on the board, so one of them must be the General",
    TooFewPieces { side: &'static str } =>
        "{side} has too few pieces: the game would have ended a turn earlier",
    UnearnedFortress { side: &'static str, lost: u32 } =>
        "{side} has a Fortress, which comes only in the movement phase, \
         once the losses reach {lost}",
    PlacementCounts { side: &'static str, white: u32, black: u32 } =>
        "in the placement phase, {side} cannot be to move \
         when White has placed {white} and Black {black}",
    LostTooMany { side: &'static str, lost: u32, most: u32 } =>
        "{side} has lost {lost} pieces, but the game ends with {most}",
    RunInPlacement { side: &'static str, length: u32 } =>
        "{side} has a run of {length} or more, which no placement may make",
    PlacementOver => "every piece is placed, so the phase must be m",
    PlacementQuiet => "in the placement phase, the count of quiet turns is 0",
}
