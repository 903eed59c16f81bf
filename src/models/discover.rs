//! Asks a server what it offers.

use bytes::Bytes;
use reqwest::Method;
use serde_json::Value;
use stead_events::limits::{MODEL_LIST_WAIT, MODEL_STREAM_BYTES_MAX};
use stead_events::{ModelSettings, roughly};

use super::exchange::{Exchange, server};
use crate::home::Home;
use crate::http;

/// The names of the server's models, in its own order.
pub async fn list(home: &Home, model: &ModelSettings) -> Result<Vec<String>, String> {
    let no_list = |cause: String| {
        let fix = "Check `base_url`, which usually ends in /v1.";
        format!("{} did not list its models: {cause}. {fix}", server(model))
    };
    let fetch = async {
        let exchange = Exchange::new(home, model, Bytes::new()).map_err(|f| f.problem)?;
        let response = exchange.send(Method::GET, "/models").await.map_err(|f| f.problem)?;
        http::body(response, MODEL_STREAM_BYTES_MAX).await.map_err(no_list)
    };
    let body = tokio::time::timeout(MODEL_LIST_WAIT, fetch)
        .await
        .map_err(|_| no_list(format!("nothing came for {}", roughly(MODEL_LIST_WAIT))))??;
    let json = serde_json::from_slice(&body).unwrap_or_default();
    let entries = entries(&json).ok_or_else(|| no_list("its answer is not a list".to_owned()))?;
    let names = entries.iter().filter_map(|entry| entry["id"].as_str());
    // A name is shown on a terminal.
    Ok(names.filter(|name| !name.contains(char::is_control)).map(str::to_owned).collect())
}

/// The context, in tokens, that llama.cpp or vLLM was started with. No key is sent.
pub async fn local_context(model: &ModelSettings) -> Option<u64> {
    let llama = async {
        let root = model.base_url.trim_end_matches("/v1");
        get(&format!("{root}/props")).await?["default_generation_settings"]["n_ctx"].as_u64()
    };
    let vllm = async {
        let json = get(&format!("{}/models", model.base_url)).await?;
        entries(&json)?.iter().find(|entry| entry["id"] == model.name)?["max_model_len"].as_u64()
    };
    let (llama, vllm) = tokio::join!(llama, vllm);
    [llama, vllm].into_iter().flatten().find(|context| *context > 0)
}

/// Any failure only means that this is some other server.
async fn get(url: &str) -> Option<Value> {
    let request = http::request(Method::GET, url).ok()?.timeout(MODEL_LIST_WAIT);
    let body = http::body(request.send().await.ok()?, MODEL_STREAM_BYTES_MAX).await.ok()?;
    serde_json::from_slice(&body).ok()
}

fn entries(json: &Value) -> Option<&[Value]> {
    match json.get("data").unwrap_or(json) {
        Value::Array(entries) => Some(entries),
        // Ollama, before its first download.
        Value::Null if json["object"] == "list" => Some(&[]),
        _ => None,
    }
}
