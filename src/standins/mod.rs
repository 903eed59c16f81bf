//! Loopback servers that play a model and a chat platform, written from those services' documents.
//! `stead drill`, the tests and the benchmarks all use them.

pub mod model;
pub mod telegram;

use std::io;
use std::net::Ipv4Addr;

use tokio::net::{TcpListener, TcpSocket};

/// A load test connects all its bots at once.
const BACKLOG: u32 = 4096;

fn listen() -> io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    socket.listen(BACKLOG)
}
