//! What a bot does next, and the actors that see it done. No platform or provider is named here.

pub mod ports;
