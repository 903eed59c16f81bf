//! The log on a real file.

use std::sync::Arc;

use stead_events::log::{Batch, FORMAT, LogError, Store, Writer};
use stead_events::{Event, Input, Pos, Record, Seq, StreamId, Time};
use tempfile::TempDir;

const ADA: StreamId = StreamId(1);
const BOB: StreamId = StreamId(2);

fn note(stream: StreamId, pos: u64) -> Batch {
    let event = Event::NoteReceived { text: format!("note {pos}") };
    let record =
        Record { pos: Pos(pos), at: Time(5), circle: None, cause: None, seed: Some(9), event };
    Batch { records: vec![record], ..Batch::new(stream) }
}

#[test]
fn a_stale_batch_is_refused_whole_and_spoils_no_other_in_its_commit() {
    let store = Store::empty().unwrap();
    let stale = Batch { keys: vec![("key".to_owned(), Pos(0))], ..note(ADA, 0) };
    let receipts = store.commit([&note(ADA, 0), &stale, &note(ADA, 5), &note(BOB, 0)]).unwrap();
    assert_eq!(receipts, [Ok(Seq(1)), Err(LogError::Fenced), Err(LogError::Fenced), Ok(Seq(2))]);
    assert_eq!(store.read(|log| log.keyed(ADA, "key")), Ok(None));
    assert_eq!(store.read(|log| log.record(BOB, Pos(0))), Ok(note(BOB, 0).records.remove(0)));
}

#[test]
fn a_sealed_stream_loses_its_mail_and_takes_nothing_more() {
    let store = Store::empty().unwrap();
    let letter = Batch::mail(BOB, Input::from(Event::TimerFired {}).into());
    let seal = Batch { sealed: vec![BOB], ..note(ADA, 0) };
    let receipts = store.commit([&letter, &seal, &note(BOB, 0)]).unwrap();
    assert_eq!(receipts[2], Err(LogError::Sealed));
    assert_eq!(store.read(|log| Ok::<_, LogError>(log.mail(BOB)?.count())), Ok(0));
}

#[tokio::test]
async fn many_writers_get_one_order_with_no_gap() {
    let store = Arc::new(Store::empty().unwrap());
    let writer = Writer::start(store.clone()).unwrap();
    let mut tasks = tokio::task::JoinSet::new();
    for stream in 0..50 {
        let writer = writer.clone();
        tasks.spawn(async move { writer.commit(note(StreamId(stream), 0)).await.unwrap() });
    }
    let mut seqs = tasks.join_all().await;
    seqs.sort();
    assert_eq!(seqs, (1..=50).map(Seq).collect::<Vec<_>>());
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("log.redb");
    drop(Store::open(&path).unwrap());
    let database = redb::Database::open(&path).unwrap();
    let write = database.begin_write().unwrap();
    write
        .open_table(redb::TableDefinition::<&str, u64>::new("meta"))
        .unwrap()
        .insert("format", FORMAT + 1)
        .unwrap();
    write.commit().unwrap();
    // A copy of an open file is what a kill leaves behind.
    let killed = folder.path().join("killed.redb");
    std::fs::copy(&path, &killed).unwrap();
    drop(database);

    for path in [path, killed] {
        let before = std::fs::read(&path).unwrap();
        assert_eq!(Store::open(&path).err(), Some(LogError::Newer(FORMAT + 1)));
        assert_eq!(Store::peek(&path, |log| log.last_seq()), Err(LogError::Newer(FORMAT + 1)));
        assert!(std::fs::read(&path).unwrap() == before, "{} has changed", path.display());
    }
}
