//! Why a member gets no guard.

/// Why a member can take no guard. A help line names the first of those on a cycle.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    StackCannotGrow,
    /// It has one, which does not end the cycle.
    Guarded,
    ConstFunction,
    TracksCaller,
    /// It is `extern`, has such a function inside, or runs between frames of foreign code.
    Foreign,
    OwnDestructor,
    MovedOutOf,
    Pinned,
    /// The program could tell that the type has `deep::Drop`, for this reason.
    Noticeable(String),
    OtherDerive,
    /// The import at this place, which is not in this build, could change what the derive is.
    Rebound(String),
    /// A macro that the workspace cannot edit, or a build script, writes it.
    Generated,
    Closure,
    NotSelected,
}
