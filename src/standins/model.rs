//! A chat-completions server whose answers come from a script.
//! Like the real service, it refuses a request whose history is not valid.

mod reply;
mod request;
#[cfg(test)]
mod tests;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use bytes::Bytes;
use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};

pub use reply::{Gate, Reply};
pub use request::Request;

const REQUEST_BYTES_MAX: usize = 128 << 20;
/// A client that is refused once is refused every time. The first reasons say enough.
const REFUSALS_MAX: usize = 100;

/// The server stops when the last clone is dropped.
#[derive(Clone)]
pub struct ScriptedModel {
    url: Arc<str>,
    shared: Arc<Shared>,
    _running: Arc<oneshot::Sender<()>>,
}

struct Shared {
    script: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    requests: watch::Sender<Vec<Arc<Request>>>,
    refused: watch::Sender<Vec<String>>,
    recording: AtomicBool,
    answered: AtomicU64,
}

impl ScriptedModel {
    pub async fn start(
        script: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> io::Result<ScriptedModel> {
        let listener = super::listen()?;
        let url = format!("http://{}/v1", listener.local_addr()?).into();
        let listener = listener.tap_io(|stream| {
            if let Err(error) = stream.set_nodelay(true) {
                tracing::warn!(%error, "the stand-in model cannot set TCP_NODELAY");
            }
        });
        let shared = Arc::new(Shared {
            script: Box::new(script),
            requests: watch::Sender::default(),
            refused: watch::Sender::default(),
            recording: AtomicBool::new(true),
            answered: AtomicU64::new(0),
        });
        let routes = Router::new()
            .route("/v1/chat/completions", post(complete))
            .route("/v1/models", get(models))
            .layer(DefaultBodyLimit::max(REQUEST_BYTES_MAX))
            .with_state(shared.clone());
        let (running, dropped) = oneshot::channel();
        let stop = async { dropped.await.unwrap_or_default() };
        tokio::spawn(axum::serve(listener, routes).with_graceful_shutdown(stop).into_future());
        Ok(ScriptedModel { url, shared, _running: Arc::new(running) })
    }

    /// The base URL, which ends in `/v1`. It lists one model, `scripted`, and answers as any.
    pub fn url(&self) -> String {
        self.url.to_string()
    }

    /// The valid requests so far, answered or not, oldest first.
    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.shared.requests.borrow().clone()
    }

    /// For long runs: later requests are not kept, so `requests` and `wait_for` miss them.
    pub fn stop_recording(&self) {
        self.shared.recording.store(false, Ordering::Relaxed);
    }

    /// The first request, past or future, that `matches`.
    pub async fn wait_for(&self, mut matches: impl FnMut(&Request) -> bool) -> Arc<Request> {
        let mut requests = self.shared.requests.subscribe();
        let mut seen = 0;
        loop {
            let next = requests.borrow_and_update().get(seen).cloned();
            match next {
                Some(request) if matches(&request) => return request,
                Some(_) => seen += 1,
                None => requests.changed().await.expect("`self` holds the sender"),
            }
        }
    }

    /// Why each invalid request was refused. The script never sees those.
    pub fn refused(&self) -> Vec<String> {
        self.shared.refused.borrow().clone()
    }
}

async fn models() -> Json<Value> {
    let model = json!({"id": "scripted", "object": "model", "created": 0, "owned_by": "stead"});
    Json(json!({"object": "list", "data": [model]}))
}

async fn complete(State(shared): State<Arc<Shared>>, headers: HeaderMap, raw: Bytes) -> Response {
    let authorization = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let request = match Request::check(raw, authorization.map(str::to_owned)) {
        Ok(request) => Arc::new(request),
        Err(reason) => {
            let error = json!({"error": {"message": reason, "type": "invalid_request_error"}});
            shared.refused.send_modify(|refused| {
                refused.push(reason);
                refused.truncate(REFUSALS_MAX);
            });
            return (StatusCode::BAD_REQUEST, Json(error)).into_response();
        }
    };
    if shared.recording.load(Ordering::Relaxed) {
        shared.requests.send_modify(|requests| requests.push(request.clone()));
    }
    let number = shared.answered.fetch_add(1, Ordering::Relaxed) + 1;
    (shared.script)(&request).respond(&request, number).await
}
