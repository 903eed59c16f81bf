use super::*;

const CHANGED: StreamId = StreamId(1);
const OTHER: StreamId = StreamId(2);

fn note(text: &str) -> Event {
    Event::NoteReceived { text: text.to_owned() }
}

/// With a dedupe key and a letter.
fn batch(stream: StreamId, pos: u64) -> Batch {
    let (pos, at, event) = (Pos(pos), Time(0), note("old"));
    Batch {
        records: vec![Record { pos, at, circle: None, cause: None, seed: None, event }],
        keys: vec![(pos.to_string(), pos)],
        ..Batch::mail(stream, crate::Input::from(note("old")).into())
    }
}

/// Changes every text, and calls its closure at the first event.
struct Renew<F>(Option<F>);

impl<F: FnOnce() -> Done> Edit for Renew<F> {
    fn event(&mut self, _: &Reader, _: StreamId, record: &mut Record) -> Done<bool> {
        record.event = note("new");
        self.0.take().map_or(Ok(()), |meanwhile| meanwhile()).map(|()| true)
    }

    fn letter(&mut self, _: &Reader, _: StreamId, letter: &mut Letter) -> Done {
        letter.input.event = note("new");
        Ok(())
    }

    fn keeps_snapshot(&self, _: StreamId, _: Pos) -> bool {
        false
    }

    fn notes(&self) -> Vec<(StreamId, Event)> {
        vec![(CHANGED, Event::Redacted { events: 1 })]
    }
}

#[test]
fn what_is_committed_during_a_rewrite_is_kept_and_only_changed_streams_are_fenced() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    let store = Store::open(&path).unwrap();
    store.commit([&batch(CHANGED, 0)]).unwrap();
    let meanwhile = || store.commit([&batch(OTHER, 0)]).map(drop);
    store.rewrite(&mut Renew(Some(meanwhile))).unwrap();

    let snapshots = vec![(Pos(1), b"stale".to_vec())];
    let only_a_snapshot = Batch { snapshots, end: Some(Pos(1)), ..Batch::new(CHANGED) };
    let receipts = store.commit([&batch(CHANGED, 1), &only_a_snapshot, &batch(OTHER, 1)]);
    assert_eq!(receipts.unwrap(), [Err(LogError::Fenced), Err(LogError::Fenced), Ok(Seq(4))]);
    drop(store);
    let read = Store::peek(&path, |log| {
        let mail = log.mail(OTHER)?.map(|letter| Ok(letter?.1.input.event));
        let mail = mail.collect::<Done<Vec<_>>>()?;
        Done::Ok((log.record(OTHER, Pos(0))?.event, log.keyed(OTHER, "0")?, mail))
    });
    assert_eq!(read.unwrap(), (note("new"), Some(Pos(0)), vec![note("new"), note("old")]));
}

#[test]
fn a_rewrite_that_fails_or_is_killed_leaves_the_old_log_and_no_draft() {
    let folder = tempfile::tempdir().unwrap();
    let (path, killed) = (folder.path().join("log"), folder.path().join("killed"));
    let store = Store::open(&path).unwrap();
    store.commit([&batch(CHANGED, 0)]).unwrap();
    let fail = || {
        fs::copy(&path, &killed)?;
        fs::copy(draft(&path), draft(&killed))?;
        Err(LogError::DiskFull)
    };
    assert_eq!(store.rewrite(&mut Renew(Some(fail))), Err(LogError::DiskFull));
    for store in [store, Store::open(&killed).unwrap()] {
        assert_eq!(store.read(|log| log.record(CHANGED, Pos(0))).unwrap().event, note("old"));
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}
