//! The process under test: this same program, as `stead run`.

use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::Signal;
use tokio::process::{Child, Command};

use crate::error::{Context, Error, Result};
use crate::home::Home;

/// In the home. It holds the stderr of every run.
const OUTPUT: &str = "daemon.log";

pub struct Daemon {
    command: Command,
    running: Option<Child>,
}

impl Daemon {
    pub fn new(home: &Home) -> Result<Daemon> {
        let output = File::create(home.path().join(OUTPUT)).context("cannot write in the home")?;
        let mut command = Command::new(std::env::current_exe().context("cannot find `stead`")?);
        command.arg("--home").arg(home.path()).arg("run").current_dir(home.path());
        command.env_remove("STEAD_HOME").env_remove("STEAD_BOT").env_remove("STEAD_TOKEN");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(output).kill_on_drop(true);
        Ok(Daemon { command, running: None })
    }

    pub fn start(&mut self) -> Result<()> {
        self.running = Some(self.command.spawn().context("cannot start the daemon")?);
        Ok(())
    }

    /// Sends SIGKILL and waits for the end. Fails if anything else ended it.
    pub async fn kill(&mut self) -> Result<()> {
        let Some(child) = &mut self.running else { return Ok(()) };
        child.kill().await.context("cannot kill the daemon")?;
        let status = child.wait().await.context("cannot watch the daemon")?;
        self.running = None;
        if status.signal() == Some(Signal::KILL.as_raw()) {
            return Ok(());
        }
        Err(Error::failed("the daemon ended by itself")
            .cause(status)
            .hint(format!("its output is in {OUTPUT}, in the drill's home")))
    }

    pub fn has_ended(&mut self) -> Result<bool> {
        let Some(child) = &mut self.running else { return Ok(true) };
        Ok(child.try_wait().context("cannot watch the daemon")?.is_some())
    }
}
