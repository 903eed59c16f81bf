//! Watches one bot's files by looking at them when asked. It holds no file open.

use std::sync::Arc;
use std::time::{Duration, Instant};

use stead_actors::ports::{Folder, Profile};
use stead_events::Settings;

use crate::config::{self, Loaded, Stamp};
use crate::error::Result;
use crate::home::Home;
use crate::secrets;
use crate::tools::Toolbox;

/// A file that is being saved is broken for a moment, which is not worth a word to the owner.
const SAVE_TAKES: Duration = Duration::from_millis(250);

pub struct BotFolder {
    home: Home,
    bot: String,
    tools: Arc<Toolbox>,
    /// How the files last looked, since when, and whether they were good.
    seen: Option<(Stamp, Instant, bool)>,
}

impl BotFolder {
    pub fn new(home: &Home, bot: &str, tools: Arc<Toolbox>) -> Self {
        BotFolder { home: home.clone(), bot: bot.to_owned(), tools, seen: None }
    }

    /// A change may not name a key that is missing. A key that the bot already lacks, or that a new
    /// bot lacks, is no reason to refuse the rest: the bot listens, and says what it needs.
    fn load(&self, in_force: Option<&Settings>) -> Result<Profile> {
        let Loaded { settings, brief } = config::load(&self.home, &self.bot)?;
        self.tools.hide(&settings);
        if let Some(old) = in_force {
            for new in settings.credentials().filter(|new| old.credentials().all(|old| old != *new))
            {
                secrets::reveal(&self.home, new).map_err(|mut error| {
                    error.what =
                        format!("{}: {}", self.home.bot_config(&self.bot).display(), error.what);
                    error
                })?;
            }
        }
        Ok(Profile { settings: Arc::new(settings), brief: brief.into() })
    }
}

impl Folder for BotFolder {
    fn read(
        &mut self,
        in_force: Option<&Settings>,
    ) -> Option<std::result::Result<Profile, String>> {
        let stamp = config::stamp(&self.home, &self.bot);
        let (since, settled) = match &self.seen {
            Some((seen, _, true)) if *seen == stamp => return None,
            // Bad files are read again, as a missing secret may have been saved since.
            Some((seen, since, _)) if *seen == stamp => (*since, since.elapsed() > SAVE_TAKES),
            Some(_) => (Instant::now(), false),
            None => {
                in_force.into_iter().for_each(|settings| self.tools.hide(settings));
                (Instant::now(), true)
            }
        };
        let profile = self.load(in_force).map_err(|error| error.to_string());
        self.seen = Some((stamp, since, profile.is_ok()));
        Some(profile).filter(|profile| profile.is_ok() || settled)
    }
}
