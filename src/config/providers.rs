//! What `provider = "…"` fills in. Every one of these speaks OpenAI's chat completions.

use stead_events::Thinking;

#[derive(Debug, PartialEq, Eq)]
pub struct Preset {
    pub name: &'static str,
    /// The first is the default. `init` looks for a local server at the others too.
    pub base_urls: &'static [&'static str],
    /// The variable that usually holds the key. It is sent to this preset's own address alone.
    pub key_env: Option<&'static str>,
    pub model: Option<&'static str>,
    /// In tokens.
    pub context: u64,
    pub thinking: Option<Thinking>,
}

pub const COMPATIBLE: Preset = local("openai-compatible", &[]);

pub const PRESETS: &[Preset] = &[
    // Its chat completions refuse tools at any other level.
    Preset {
        thinking: Some(Thinking::None),
        ..hosted("openai", &["https://api.openai.com/v1"], "OPENAI_API_KEY", "gpt-6.2-sol")
    },
    Preset {
        context: 200_000,
        ..hosted(
            "anthropic",
            &["https://api.anthropic.com/v1"],
            "ANTHROPIC_API_KEY",
            "claude-opus-5-5",
        )
    },
    hosted(
        "openrouter",
        &["https://openrouter.ai/api/v1"],
        "OPENROUTER_API_KEY",
        "moonshotai/kimi-k2.7-code",
    ),
    hosted("deepseek", &["https://api.deepseek.com"], "DEEPSEEK_API_KEY", "deepseek-v4-pro"),
    hosted("groq", &["https://api.groq.com/openai/v1"], "GROQ_API_KEY", "openai/gpt-oss-120b"),
    hosted("xai", &["https://api.x.ai/v1"], "XAI_API_KEY", "grok-4.7"),
    hosted("moonshot", &["https://api.moonshot.ai/v1"], "MOONSHOT_API_KEY", "kimi-k2.7-code"),
    hosted("mistral", &["https://api.mistral.ai/v1"], "MISTRAL_API_KEY", "mistral-medium-latest"),
    // It may cut a longer request without a word, where the others say that it is too long.
    Preset { context: 4096, ..local("ollama", &["http://127.0.0.1:11434/v1"]) },
    local("lmstudio", &["http://127.0.0.1:1234/v1"]),
    local("llama.cpp", &["http://127.0.0.1:9931/v1", "http://127.0.0.1:8080/v1"]),
    local("vllm", &["http://127.0.0.1:8000/v1"]),
    COMPATIBLE,
];

const fn local(name: &'static str, base_urls: &'static [&'static str]) -> Preset {
    Preset { name, base_urls, key_env: None, model: None, context: 128_000, thinking: None }
}

const fn hosted(
    name: &'static str,
    base_urls: &'static [&'static str],
    key_env: &'static str,
    model: &'static str,
) -> Preset {
    Preset { key_env: Some(key_env), model: Some(model), ..local(name, base_urls) }
}

/// Letter case and punctuation do not count, so `LM Studio` and `llama-cpp` are found.
pub fn find(name: &str) -> Option<&'static Preset> {
    let plain = |name: &str| name.to_lowercase().replace([' ', '-', '_', '.'], "");
    PRESETS.iter().find(|preset| plain(preset.name) == plain(name))
}
