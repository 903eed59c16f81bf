use ratatui::Terminal;
use ratatui::backend::TestBackend;
use stead_events::{Address, Post};

use super::*;
use crate::api::{Act, Deed};
use crate::home::write_atomically;
use crate::inspect::Filter;

/// Presses the keys, and gives the event at the cursor and the screen.
async fn press(cursor: &mut Cursor, keys: &str) -> (u64, String) {
    let mut panes = Panes::new(Zone::utc());
    for key in keys.chars().map(|c| if c == '\n' { KeyCode::Enter } else { KeyCode::Char(c) }) {
        if let Some(movement) = interpret(key.into(), &mut panes) {
            cursor.go(movement).await.unwrap();
        }
    }
    let mut terminal = Terminal::new(TestBackend::new(120, 40)).unwrap();
    terminal.draw(|frame| panes.draw(frame, cursor)).unwrap();
    (cursor.row().seq.0, terminal.backend().to_string())
}

#[tokio::test]
async fn the_cursor_walks_jumps_and_finds_through_more_events_than_it_holds() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::locate(Some(folder.path())).unwrap();
    let settings = "[model]\nname = 'm'\nbase_url = 'http://127.0.0.1:9/v1'";
    write_atomically(&home.bot_config("ada"), settings.as_bytes()).unwrap();
    let mut client = Client::new(&home);
    // After the halt and the settings, each send is three events: asked for, queued and confirmed.
    for number in 0..70 {
        let post = Post::new(Address::terminal().into(), format!("note {number}.\x1b[2J"));
        client.act(&Act::new("ada", None, Deed::Send(post)).unwrap()).await.unwrap();
    }
    let cursor = &mut Cursor::open(client, Filter::default(), None).await.unwrap();

    assert_eq!(press(cursor, "").await.0, 212);
    let (seq, screen) = press(cursor, "cc").await;
    assert_eq!(seq, 210);
    for shown in ["210 send_requested, from outside", "text: note 69.\\u{1b}[2J", "next: 210"] {
        assert!(screen.contains(shown), "`{shown}` is not in {screen}");
    }
    assert_eq!(press(cursor, "b").await.0, 211);
    assert_eq!(press(cursor, "/NOTE 1.\n").await.0, 7);
    assert_eq!(press(cursor, &"j".repeat(180)).await.0, 187);
    assert_eq!(press(cursor, ":30\nk").await.0, 29);
    assert_eq!(press(cursor, "gk").await.0, 1);
}
