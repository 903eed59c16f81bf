//! A disk that keeps only what was synced, and can fill up, fail or lose power.

use std::io::{Error, ErrorKind};
use std::sync::{Arc, Mutex, MutexGuard};

use fastrand::Rng;
use redb::{BackendError, StorageBackend};

type Result<T> = std::result::Result<T, BackendError>;

/// A write is torn only between sectors.
const SECTOR: usize = 512;

#[derive(Debug, Default)]
pub struct Platter {
    /// What a read sees.
    cached: Vec<u8>,
    durable: Vec<u8>,
    unsynced: Vec<(usize, Vec<u8>)>,
    /// Handles of earlier processes no longer work.
    process: u64,
    /// Only the file's first sector can still be written.
    pub full: bool,
    /// A sync fails after this many more have worked. If `true`, the process dies there.
    pub trap: Option<(u32, bool)>,
}

#[derive(Clone, Debug, Default)]
pub struct Disk(Arc<Mutex<Platter>>);

#[derive(Debug)]
pub struct Handle {
    disk: Disk,
    process: u64,
}

impl Disk {
    pub fn holding(bytes: &[u8]) -> Disk {
        let platter =
            Platter { cached: bytes.to_vec(), durable: bytes.to_vec(), ..Platter::default() };
        Disk(Arc::new(Mutex::new(platter)))
    }

    pub fn platter(&self) -> MutexGuard<'_, Platter> {
        self.0.lock().unwrap()
    }

    pub fn open(&self) -> Handle {
        Handle { disk: self.clone(), process: self.platter().process }
    }
}

impl Platter {
    pub fn bytes(&self) -> Vec<u8> {
        self.cached.clone()
    }

    pub fn end_process(&mut self) {
        (self.process, self.trap) = (self.process + 1, None);
    }

    /// Each unsynced write is kept, lost or torn. Returns how many were not kept whole.
    pub fn cut_power(&mut self, rng: &mut Rng) -> usize {
        if rng.bool() {
            resize(&mut self.durable, self.cached.len());
        }
        let mut harmed = 0;
        for (offset, data) in self.unsynced.drain(..) {
            let kept_of_four = [0, 2, 4, 4][rng.usize(..4)];
            harmed += usize::from(kept_of_four < 4);
            for (index, sector) in data.chunks(SECTOR).enumerate() {
                if rng.u8(..4) < kept_of_four {
                    put(&mut self.durable, offset + index * SECTOR, sector);
                }
            }
        }
        self.cached.clone_from(&self.durable);
        harmed
    }
}

fn put(file: &mut [u8], offset: usize, data: &[u8]) {
    if let Some(span) = file.get_mut(offset..offset + data.len()) {
        span.copy_from_slice(data);
    }
}

impl Handle {
    fn platter(&self) -> Result<MutexGuard<'_, Platter>> {
        let platter = self.disk.platter();
        let alive = platter.process == self.process;
        alive.then_some(platter).ok_or_else(|| Error::other("the process has died").into())
    }
}

impl StorageBackend for Handle {
    fn len(&self) -> Result<u64> {
        Ok(self.platter()?.cached.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        let (platter, offset) = (self.platter()?, offset as usize);
        let span = platter.cached.get(offset..offset + out.len());
        out.copy_from_slice(span.ok_or(Error::from(ErrorKind::UnexpectedEof))?);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<()> {
        let (mut platter, len) = (self.platter()?, len as usize);
        if platter.full && len > platter.cached.len() {
            return Err(Error::from(ErrorKind::StorageFull).into());
        }
        resize(&mut platter.cached, len);
        Ok(())
    }

    fn sync_data(&self) -> Result<()> {
        let platter = &mut *self.platter()?;
        match platter.trap.take() {
            Some((0, dies)) => {
                platter.process += u64::from(dies);
                return Err(Error::other("the sync failed").into());
            }
            trap => platter.trap = trap.map(|(syncs, dies)| (syncs - 1, dies)),
        }
        resize(&mut platter.durable, platter.cached.len());
        for (offset, data) in platter.unsynced.drain(..) {
            put(&mut platter.durable, offset, &data);
        }
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<()> {
        let (mut platter, offset) = (self.platter()?, offset as usize);
        if platter.full && offset >= SECTOR {
            return Err(Error::from(ErrorKind::StorageFull).into());
        }
        put(&mut platter.cached, offset, data);
        platter.unsynced.push((offset, data.to_vec()));
        Ok(())
    }
}

/// `Vec::resize` goes byte by byte in an unoptimised build.
fn resize(file: &mut Vec<u8>, len: usize) {
    file.truncate(len);
    file.extend_from_slice(&vec![0; len - file.len()]);
}
