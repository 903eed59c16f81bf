//! Keeps a command that works for anyone but the owner away from the owner's files, Stead's own
//! and other circles' (P8). It does not restrict the network.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Programs and what they need in order to run. Other processes' secrets in `/proc` stay closed.
const SYSTEM: &[&str] = &[
    "/bin",
    "/etc",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix",
    "/opt",
    "/proc",
    "/run/systemd/resolve",
    "/sbin",
    "/sys",
    "/usr",
];
const DEVICES: &[&str] = &["/dev/full", "/dev/null", "/dev/random", "/dev/urandom", "/dev/zero"];

#[derive(Serialize, Deserialize)]
pub struct Fence {
    read: Vec<PathBuf>,
    write: Vec<PathBuf>,
}

impl Fence {
    /// Opens `folders`, and for reading `read` too. `home` stays closed even if it lies in one of the system's folders.
    pub fn around(folders: Vec<PathBuf>, mut read: Vec<PathBuf>, home: &Path) -> io::Result<Fence> {
        let home = home.canonicalize()?;
        for folder in SYSTEM.iter().filter_map(|folder| Path::new(folder).canonicalize().ok()) {
            all_but(folder, &home, &mut read)?;
        }
        Ok(Fence { read, write: DEVICES.iter().map(PathBuf::from).chain(folders).collect() })
    }

    /// Binds this thread, and all that it starts from now on.
    #[cfg(target_os = "linux")]
    pub fn enter(&self) -> io::Result<()> {
        use landlock::{ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr};
        use landlock::{RulesetError, RulesetStatus, Scope, path_beneath_rules};
        use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

        // Root's powers would let a command read the daemon's environment all the same.
        let none = CapabilitySet::empty();
        set_capabilities(
            None,
            CapabilitySets { effective: none, permitted: none, inheritable: none },
        )?;
        // An older kernel enforces as much of this as it knows.
        let abi = ABI::V6;
        let enter = || -> Result<_, RulesetError> {
            Ruleset::default()
                .handle_access(AccessFs::from_all(abi))?
                .scope(Scope::from_all(abi))?
                .create()?
                .add_rules(path_beneath_rules(&self.read, AccessFs::from_read(abi)))?
                .add_rules(path_beneath_rules(
                    &self.write,
                    AccessFs::from_all(abi) & !(AccessFs::MakeBlock | AccessFs::MakeChar),
                ))?
                .restrict_self()
        };
        match enter().map_err(io::Error::other)?.ruleset {
            RulesetStatus::NotEnforced => Err(unavailable()),
            _ => Ok(()),
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub fn enter(&self) -> io::Result<()> {
        Err(unavailable())
    }
}

fn unavailable() -> io::Error {
    io::Error::other(
        "only the owner may run commands here, as this system has no Landlock to keep them in their \
         folder. The owner can lift that with mode = \"full\"",
    )
}

fn all_but(folder: PathBuf, closed: &Path, open: &mut Vec<PathBuf>) -> io::Result<()> {
    if !closed.starts_with(&folder) {
        open.push(folder);
    } else if folder != closed {
        for entry in folder.read_dir()? {
            let entry = entry?;
            if !entry.file_type()?.is_symlink() {
                all_but(entry.path(), closed, open)?;
            }
        }
    }
    Ok(())
}
