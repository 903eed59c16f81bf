//! The state of a stream: a pure fold of its events, and snapshots that save folding them all.
//!
//! Invariant: a snapshot plus the events after it equals the full fold. State holds open work and
//! positions in the log, never history, so its size does not grow with the log.

mod snapshot;
mod state;

pub use snapshot::{Loaded, Unusable, decode, encode, load};
pub use state::*;
