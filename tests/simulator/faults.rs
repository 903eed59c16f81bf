//! What can go wrong with the machine, and when it does.

use fastrand::Rng;

/// A point at which a mishap can strike.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Boundary {
    BeforeCommit,
    AfterCommit,
    BeforeAcknowledgement,
    BeforeEffect,
    AfterEffect,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    /// One bot or child dies. After a commit, this is a commit that fails though it landed.
    ActorDies,
    ProcessDies,
    PowerCut,
    /// Inside a commit, after this many syncs.
    PowerCutAtSync(u32),
    SyncFails(u32),
    DiskFills,
    /// The actor dies, and its commit reaches the writer after its successor has started.
    CommitStrays,
}

impl Boundary {
    pub const ALL: [Boundary; 5] = [
        Boundary::BeforeCommit,
        Boundary::AfterCommit,
        Boundary::BeforeAcknowledgement,
        Boundary::BeforeEffect,
        Boundary::AfterEffect,
    ];

    pub fn mishaps(self) -> &'static [Mishap] {
        use Mishap::*;
        match self {
            Boundary::BeforeCommit => &[
                ActorDies,
                ProcessDies,
                PowerCutAtSync(0),
                PowerCutAtSync(1),
                SyncFails(0),
                SyncFails(1),
                DiskFills,
                CommitStrays,
            ],
            Boundary::AfterCommit => &[ActorDies, ProcessDies, PowerCut],
            _ => &[ActorDies, PowerCut],
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Mishaps {
    /// Each boundary has one chance in `odds`, until `left` are used up.
    Random { odds: u32, left: u32 },
    /// At the boundary with this number alone.
    Once(usize, Mishap),
}

impl Mishaps {
    pub const NONE: Mishaps = Mishaps::Random { odds: 1, left: 0 };

    pub fn at(&mut self, number: usize, boundary: Boundary, rng: &mut Rng) -> Option<Mishap> {
        match self {
            Mishaps::Random { odds, left } if *left > 0 && rng.u32(..*odds) == 0 => {
                *left -= 1;
                rng.choice(boundary.mishaps()).copied()
            }
            Mishaps::Once(at, mishap) if *at == number => Some(*mishap),
            _ => None,
        }
    }
}
