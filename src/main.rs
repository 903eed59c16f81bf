use std::process::ExitCode;

use stead::{cli, tools};

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_some_and(|first| first == tools::REAPER_ARGUMENT) {
        return tools::reap(arguments);
    }
    cli::main()
}
