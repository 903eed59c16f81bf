pub mod bot;
pub mod init;
pub mod output;
pub mod secret;
