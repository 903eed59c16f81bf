//! Connects the core to the real folders, models, channels and tools.

use std::sync::Arc;

use stead_actors::ports::{Adapters, Channel, Folder, Model, Tools};
use stead_events::log::Store;
use stead_events::{ChannelSettings, ModelSettings};

use super::folder::BotFolder;
use crate::channels;
use crate::error::{Context, Result};
use crate::home::Home;
use crate::models::ChatCompletions;
use crate::tools::{ShellToken, Toolbox};

pub struct Plugs {
    home: Home,
    model: Arc<ChatCompletions>,
    tools: Arc<Toolbox>,
}

impl Plugs {
    pub fn new(home: &Home, shell_token: ShellToken) -> Result<Plugs> {
        let program = std::env::current_exe().context("cannot find the stead program")?;
        Ok(Plugs {
            home: home.clone(),
            model: Arc::new(ChatCompletions::new(home.clone())),
            tools: Arc::new(Toolbox::new(home.clone(), program, shell_token)),
        })
    }

    pub fn recall_from(&self, store: Arc<Store>) {
        self.tools.recall_from(store);
    }
}

impl Adapters for Plugs {
    fn bots(&self) -> std::result::Result<Vec<String>, String> {
        self.home.bot_names().map_err(|error| error.to_string())
    }

    fn folder(&self, bot: &str) -> Box<dyn Folder> {
        Box::new(BotFolder::new(&self.home, bot, self.tools.clone()))
    }

    fn model(&self, _: &ModelSettings) -> Arc<dyn Model> {
        self.model.clone()
    }

    fn channel(
        &self,
        name: &str,
        settings: &ChannelSettings,
    ) -> std::result::Result<Arc<dyn Channel>, String> {
        channels::connect(&self.home, name, settings)
    }

    fn tools(&self) -> Arc<dyn Tools> {
        self.tools.clone()
    }
}
