//! A view of a file in which writes go to memory. A log that was left by a crash must be repaired
//! before it can be read, and this lets it be read without changing a byte.

use std::fs::File;
use std::ops::Bound;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

type Done<T = ()> = Result<T, BackendError>;

#[derive(Debug)]
pub struct Overlay {
    file: FileBackend,
    changes: Mutex<Changes>,
}

#[derive(Debug, Default)]
struct Changes {
    len: Option<u64>,
    /// Oldest first. A repair makes few.
    writes: Vec<(u64, Vec<u8>)>,
}

impl Overlay {
    pub fn on(path: &Path) -> std::io::Result<Overlay> {
        // A writer's lock needs a file that is open to write.
        let file = FileBackend::new(File::options().read(true).write(true).open(path)?);
        Ok(Overlay { file, changes: Mutex::default() })
    }

    fn changes(&self) -> MutexGuard<'_, Changes> {
        self.changes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Locks go to the real file, so that no writer changes it meanwhile.
macro_rules! pass_on {
    ($($method:ident -> $answer:ty),*) => {$(
        fn $method(&self, start: Bound<u64>, end: Bound<u64>) -> Done<$answer> {
            self.file.$method(start, end)
        }
    )*};
}

impl StorageBackend for Overlay {
    fn len(&self) -> Done<u64> {
        self.changes().len.map_or_else(|| self.file.len(), Ok)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Done {
        let on_disk = self.file.len()?.saturating_sub(offset).min(out.len() as u64);
        let (stored, beyond) = out.split_at_mut(on_disk as usize);
        self.file.read(offset, stored)?;
        beyond.fill(0);
        for (at, bytes) in &self.changes().writes {
            let (start, end) =
                (offset.max(*at), (offset + out.len() as u64).min(at + bytes.len() as u64));
            if start < end {
                let within = |base: u64| (start - base) as usize..(end - base) as usize;
                out[within(offset)].copy_from_slice(&bytes[within(*at)]);
            }
        }
        Ok(())
    }

    fn set_len(&self, len: u64) -> Done {
        self.changes().len = Some(len);
        Ok(())
    }

    fn sync_data(&self) -> Done {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Done {
        self.changes().writes.push((offset, data.to_vec()));
        Ok(())
    }

    fn close(&self) -> Done {
        self.file.close()
    }

    pass_on!(
        try_lock_range -> bool, try_lock_shared_range -> bool, query_lock_range -> bool,
        lock_range -> (), lock_shared_range -> (), unlock_range -> ()
    );
}
