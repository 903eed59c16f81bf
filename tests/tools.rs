//! The tools, on real files and processes, with the real binary as the reaper.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::{Value, json};
use stead::home::Home;
use stead::tools::Toolbox;
use stead_actors::ports::{Job, Tools};
use stead_events::limits::*;
use stead_events::{
    Address, CallId, ChildId, Circle, Credential, Digest, ModelSettings, Output, Plan, Pos,
    Settings, Task, Thinking, ToolCall,
};
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_stead");
const KEY: &str = "sk-0123456789abcdefghij";
/// Set in a copy of this process that runs one test. It holds the home to use.
const OUTPUTS: &str = "../.output/owner";
const COPY: &str = "TOOLS_TEST_HOME";

struct Bench {
    home: Home,
    tools: Toolbox,
    settings: Settings,
    circle: Circle,
    calls: AtomicU64,
    _scratch: Option<TempDir>,
}

impl Bench {
    fn new() -> Self {
        Bench::with_program(Path::new(PROGRAM))
    }

    fn with_program(program: &Path) -> Self {
        let scratch = TempDir::new().unwrap();
        let path = scratch.path().canonicalize().unwrap();
        Bench { _scratch: Some(scratch), ..Bench::at(&path, program) }
    }

    fn at(home: &Path, program: &Path) -> Self {
        let home = Home::locate(Some(home)).unwrap();
        let token = Arc::new(|bot: &str, circle: &Circle| format!("{bot}/{circle}"));
        Bench {
            tools: Toolbox::new(home.clone(), program.to_owned(), token),
            home,
            settings: Settings::new("ada", ModelSettings::new("p", "m", "http://unused")),
            circle: Circle::owner(),
            calls: AtomicU64::new(0),
            _scratch: None,
        }
    }

    /// The bench of a test that [`Bench::copy`] started.
    fn of_copy() -> Option<Self> {
        std::env::var_os(COPY).map(|home| Bench::at(Path::new(&home), Path::new(PROGRAM)))
    }

    /// The running test, in a process of its own on this bench's home.
    fn copy(&self) -> Command {
        let mut copy = Command::new(std::env::current_exe().unwrap());
        copy.args(["--exact", std::thread::current().name().unwrap()]).env(COPY, self.home.path());
        copy
    }

    fn for_member(self) -> Self {
        Bench { circle: Circle::person(&Address::new("chat", 7)), ..self }
    }

    fn with_key(mut self) -> Self {
        fs::create_dir_all(self.home.secrets()).unwrap();
        fs::write(self.home.secrets().join("KEY"), KEY).unwrap();
        self.settings.model.key = Some(Credential::Secret("KEY".into()));
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.workspace("ada", &self.circle).join(name)
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn get(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    fn list(&self, name: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path(name)).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    fn has_spooled(&self, text: &str) -> bool {
        self.list(OUTPUTS).iter().any(|file| fs::read(file).is_ok_and(|b| b == text.as_bytes()))
    }

    fn job(&self, tool: &str, arguments: impl ToString) -> Job {
        Job {
            settings: Arc::new(self.settings.clone()),
            circle: self.circle.clone(),
            child: None,
            id: CallId { answer: Pos(self.calls.fetch_add(1, Ordering::Relaxed)), index: 0 },
            call: ToolCall { id: "a".into(), name: tool.into(), arguments: arguments.to_string() },
        }
    }

    async fn planned(&self, tool: &str, arguments: Value) -> (Job, Plan) {
        let job = self.job(tool, arguments);
        let plan = self.tools.plan(&job).await.unwrap();
        (job, plan)
    }

    async fn finish(&self, job: Job) -> Output {
        let output = match self.tools.plan(&job).await {
            Ok(plan) => self.tools.run(&job, &plan).await,
            Err(problem) => Output::error(problem),
        };
        assert!(output.text.len() <= OUTPUT_SHOWN_BYTES_MAX, "{} bytes", output.text.len());
        output
    }

    async fn call(&self, tool: &str, arguments: Value) -> Output {
        self.finish(self.job(tool, arguments)).await
    }

    async fn read(&self, path: &str) -> Output {
        self.call("read", json!({"path": path})).await
    }

    async fn write(&self, path: &str, content: &str) -> Output {
        self.call("write", json!({"path": path, "content": content})).await
    }

    async fn edit(&self, path: &str, old: &str, new: &str) -> Output {
        self.call("edit", json!({"path": path, "old": old, "new": new})).await
    }

    async fn bash(&self, command: &str) -> Output {
        self.call("bash", json!({"command": command})).await
    }
}

#[track_caller]
fn says(output: &Output, words: &str) {
    assert!(!output.failed && output.text.contains(words), "wanted {words:?} in {output:?}");
}

#[track_caller]
fn fails(output: &Output, words: &str) {
    assert!(output.failed && output.text.contains(words), "wanted {words:?} in {output:?}");
}

#[track_caller]
fn passes(copy: &mut Command) {
    let output = copy.output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(text.contains("ok. 1 passed"), "{text}");
}

async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited in vain until {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

// Calls

#[tokio::test]
async fn the_specs_are_short_and_a_child_has_neither_send_nor_task() {
    let bench = Bench::new();
    let names = |child| bench.tools.specs(child).iter().map(|spec| spec.name).collect::<Vec<_>>();
    assert_eq!(
        names(false),
        ["read", "write", "edit", "bash", "recall", "send", "task", "schedule"]
    );
    assert_eq!(names(true), ["read", "write", "edit", "bash", "recall"]);
    let specs = bench.tools.specs(false).iter();
    let bytes: usize = specs.map(|s| s.name.len() + s.description.len() + s.parameters.len()).sum();
    assert!(bytes <= 2525, "{bytes}");
    for (tool, arguments) in [("send", json!({"text": "hi"})), ("task", json!({"action": "list"}))]
    {
        let job = Job { child: Some(ChildId(1)), ..bench.job(tool, arguments) };
        fails(&bench.finish(job).await, "Use one of: read, write, edit, bash, recall.");
    }
}

#[tokio::test]
async fn a_wrong_call_is_told_how_to_mend_it() {
    let bench = Bench::new();
    let long = "x".repeat(MESSAGE_BYTES_MAX + 1);
    let buttons = vec!["b"; BUTTONS_MAX + 1];
    for (tool, arguments, words) in [
        ("shell", json!({}), "read, write, edit, bash, recall, send, task"),
        ("recall", json!({"sql": "select 1", "search": "x"}), "either `search` or `sql`"),
        (&long, json!({}), "no tool"),
        ("bash", json!(["ls"]), "not an object"),
        ("bash", json!({"cmd": "ls"}), "`cmd`. `bash` takes a JSON object with: command, timeout"),
        ("bash", json!({"command": null}), "`command` is missing"),
        ("bash", json!({"command": " \n"}), "`command` is blank"),
        ("bash", json!({"command": ["ls"]}), "must be a string"),
        ("bash", json!({"command": "a\0b"}), "NUL"),
        ("bash", json!({"command": long}), "Write it to a file"),
        ("bash", json!({"command": "ls", "timeout": "soon"}), "whole number"),
        ("bash", json!({"command": "ls", "timeout": 0}), "1 or more"),
        ("bash", json!({"command": "ls", "timeout": 1e30}), "at most 86400"),
        ("read", json!({"path": "a", "offset": -1}), "1 or more"),
        ("read", json!({"path": "a\0"}), "NUL"),
        ("read", json!({"path": long}), "4096 bytes"),
        ("write", json!({"path": "a"}), "`content` is missing"),
        ("write", json!({"path": "a/", "content": ""}), "names a folder"),
        ("send", json!({"text": ""}), "`text` is blank"),
        ("send", json!({"text": long}), "Shorten"),
        ("send", json!({"text": "a", "to": "bob"}), "CHANNEL:ID"),
        ("send", json!({"text": "a", "buttons": buttons}), "too many buttons"),
        ("send", json!({"text": "a", "buttons": [" "]}), "label"),
        ("send", json!({"text": "a", "buttons": "Yes"}), "list of strings"),
        ("task", json!({"action": "go"}), "start, message, stop or list"),
        ("task", json!({"action": "start"}), "`brief` is missing"),
        ("task", json!({"action": "start", "brief": "b", "thinking": "low"}), "high, xhigh or max"),
        ("task", json!({"action": "stop", "id": "first"}), "such as c1"),
        ("task", json!({"action": "message", "id": "c1"}), "`text` is missing"),
    ] {
        fails(&bench.call(tool, arguments).await, words);
    }
    fails(&bench.finish(bench.job("bash", r#"{"command": "ls"#)).await, "not valid JSON");
    fails(&bench.finish(bench.job("bash", "")).await, "`command` is missing");
}

#[tokio::test]
async fn planning_reads_loose_arguments_and_changes_nothing() {
    let bench = Bench::new();
    let command = |timeout_seconds| Plan::Command { command: "ls".into(), timeout_seconds };
    let (child, path) = (ChildId(2), bench.path("a/b").to_str().unwrap().to_owned());
    let to = "chat:1/9".parse().ok();
    for (tool, arguments, plan) in [
        ("bash", json!({"command": "ls", "timeout": "5"}), command(5)),
        ("bash", json!({"command": "ls", "timeout": null, "cwd": null}), command(120)),
        (
            "write",
            json!({"path": "a/./c/../b", "content": "x"}),
            Plan::Change { path, before: None, after: Digest::of(b"x") },
        ),
        (
            "send",
            json!({"text": "hi", "to": "chat:1/9", "buttons": ["Yes", 2]}),
            Plan::Send { to, text: "hi".into(), buttons: vec!["Yes".into(), "2".into()] },
        ),
        (
            "task",
            json!({"action": "start", "brief": "b", "thinking": "max", "id": ""}),
            Plan::Task(Task::Start { brief: "b".into(), thinking: Some(Thinking::Max) }),
        ),
        (
            "task",
            json!({"action": "message", "id": "c2", "text": "t"}),
            Plan::Task(Task::Message { child, text: "t".into() }),
        ),
        ("task", json!({"action": "stop", "id": 2}), Plan::Task(Task::Stop { child })),
        ("task", json!({"action": "list"}), Plan::Task(Task::List)),
    ] {
        assert_eq!(bench.planned(tool, arguments).await.1, plan);
    }
    assert!(!bench.home.bots().exists());
}

// Paths

#[tokio::test]
async fn only_the_owners_tools_start_in_the_project() {
    let mut bench = Bench::new();
    let project = bench.home.path().join("project");
    bench.settings.project = Some(project.to_str().unwrap().into());
    fails(&bench.bash("pwd").await, "mend `project`");
    fs::create_dir(&project).unwrap();
    says(&bench.write("a", "one").await, "project/a");
    says(&bench.bash("cat a; ls -A").await, "onea\n[exit");
    let bench = bench.for_member();
    says(&bench.bash("pwd").await, "workspace/person-chat-7\n");
}

#[tokio::test]
async fn another_circle_reaches_only_its_own_folder_and_the_shared_one() {
    let bench = Bench::new().for_member();
    bench.put("own", "");
    bench.put("../owner/diary", "private");
    bench.put("../shared-not/a", "private");
    symlink("../owner", bench.path("door")).unwrap();
    symlink("../owner/new", bench.path("dangling")).unwrap();
    let absolute = bench.path("../owner/diary");
    for path in [
        "../owner/diary",
        "../shared-not/a",
        "door/diary",
        "nowhere/../door/diary",
        "dangling",
        absolute.to_str().unwrap(),
    ] {
        fails(&bench.read(path).await, "outside");
        fails(&bench.write(path, "x").await, "outside");
        fails(&bench.edit(path, "private", "x").await, "outside");
    }
    says(&bench.write("../shared/note", "for all").await, "Saved");
    says(&bench.read("../shared/note").await, "for all");

    let read = bench.planned("read", json!({"path": "later/diary"})).await;
    let write = bench.planned("write", json!({"path": "later/new", "content": "x"})).await;
    symlink("../owner", bench.path("later")).unwrap();
    for (job, plan) in [read, write] {
        fails(&bench.tools.run(&job, &plan).await, "outside");
    }
}

// read

#[tokio::test]
async fn following_the_offsets_reads_a_long_file_exactly() {
    let bench = Bench::new();
    let text: String = (1..=9000).map(|n| format!("línea {n}\n")).collect();
    bench.put("long", &text);
    let some = bench.call("read", json!({"path": "long", "offset": 2, "limit": "2"})).await;
    assert_eq!(some, Output::ok("línea 2\nlínea 3\n[Continue with offset 4.]"));

    let (mut seen, mut offset) = (String::new(), Some("1".to_owned()));
    while offset.is_some() {
        let page = bench.call("read", json!({"path": "long", "offset": offset})).await.text;
        let mut halves = page.split("[Continue with offset ");
        seen += halves.next().unwrap();
        offset = halves.next().map(|rest| rest.replace(".]", ""));
    }
    assert_eq!(seen, text);
    fails(&bench.call("read", json!({"path": "long", "offset": 1e19})).await, "ends at line 9000");
}

#[tokio::test]
async fn any_kind_of_file_gets_a_clear_answer() {
    let bench = Bench::new();
    bench.put("empty", "");
    bench.put("binary", b"\x7fELF\0\0");
    bench.put("latin", [0xe9; 10_000]);
    bench.put("huge", "é".repeat(40_000));
    File::options().write(true).open(bench.path("huge")).unwrap().set_len(1 << 36).unwrap();
    symlink("loop", bench.path("loop")).unwrap();
    says(&bench.bash("mkfifo fifo").await, "exit code 0");

    says(&bench.read("empty").await, "is empty");
    says(&bench.read("latin").await, "\u{fffd}\n[Line 1 is cut");
    says(&bench.read("huge").await, "é\n[Line 1 is cut");
    fails(&bench.call("read", json!({"path": "huge", "offset": 2})).await, "too far in");
    fails(&bench.read("binary").await, "binary");
    fails(&bench.read("missing").await, "No such file");
    fails(&bench.read("/dev/zero").await, "not a file");
    for (path, words) in [("fifo", "not a file"), (".", "a folder"), ("loop", "form a loop")] {
        fails(&bench.read(path).await, words);
        fails(&bench.write(path, "x").await, words);
    }
    fails(&bench.edit("huge", "a", "b").await, "needs bash");
    fails(&bench.write("big", &"x".repeat(EDIT_BYTES_MAX + 1)).await, "needs bash");
    fails(&bench.edit("latin", "a", "b").await, "not UTF-8");
}

#[tokio::test]
async fn no_part_of_a_key_is_shown_wherever_the_text_is_cut() {
    let bench = Bench::new().with_key();
    for shift in [0, 7, 15] {
        bench.put("keys", " ".repeat(shift) + &KEY.repeat(3000) + &" ".repeat(shift));
        for output in [bench.read("keys").await, bench.bash("cat keys").await] {
            says(&output, "[secret]");
            assert!(!output.text.contains("sk-0") && !output.text.contains("ghij"));
        }
    }
}

// write and edit

#[tokio::test]
async fn a_change_keeps_links_and_permissions_and_a_new_file_follows_the_umask() {
    let bench = Bench::new();
    let mode = |name| fs::metadata(bench.path(name)).unwrap().permissions().mode() & 0o777;
    bench.put("script", "old");
    says(&bench.write("deep/new", "").await, "Saved");
    assert_eq!(mode("deep/new"), mode("script"));

    fs::set_permissions(bench.path("script"), Permissions::from_mode(0o750)).unwrap();
    symlink("script", bench.path("link")).unwrap();
    says(&bench.edit("link", "old", "new").await, "Saved");
    assert!(bench.path("link").is_symlink());
    assert_eq!((bench.get("script").as_str(), mode("script")), ("new", 0o750));

    fs::set_permissions(bench.path("script"), Permissions::from_mode(0o444)).unwrap();
    fails(&bench.write("script", "x").await, "read-only");
}

#[tokio::test]
async fn an_edit_needs_one_match_and_keeps_the_files_form() {
    let bench = Bench::new();
    fails(&bench.edit("f", "a", "b").await, "no such file");
    bench.put("f", "aaa");
    fails(&bench.edit("f", "aa", "b").await, "more than once");
    fails(&bench.edit("f", "c", "b").await, "not in the file");
    fails(&bench.edit("f", "", "b").await, "`old` is empty");
    fails(&bench.edit("f", "aaa", "aaa").await, "the same");
    for (before, old, new, after) in [
        ("a\nb\n", "b\n", "", "a\n"),
        ("\u{feff}a\r\nb\r\nc\r\n", "a\nb", "é\ny\nz", "\u{feff}é\r\ny\r\nz\r\nc\r\n"),
        ("\u{feff}a\r\nb", "\u{feff}a\r\n", "x\r\n", "\u{feff}x\r\nb"),
        ("a\r\nb\r\nc", "\nc", "\nd\ne", "a\r\nb\r\nd\r\ne"),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
        ("a\r\nb\nc\r\n", "b", "x\ny", "a\r\nx\ny\nc\r\n"),
    ] {
        bench.put("f", before);
        says(&bench.edit("f", old, new).await, "Saved");
        assert_eq!(bench.get("f"), after);
    }
}

#[tokio::test]
async fn recovery_applies_a_change_once_and_clears_what_a_kill_left() {
    let bench = Bench::new();
    bench.put("f", "a");
    let (job, plan) = bench.planned("edit", json!({"path": "f", "old": "a", "new": "ab"})).await;
    let Plan::Change { path, after, .. } = &plan else { panic!("{plan:?}") };
    let draft = format!(".stead-{:.16}.tmp", Digest::of(format!("{path}{}", after.0).as_bytes()).0);
    for _ in 0..2 {
        bench.put(&draft, "half");
        says(&bench.tools.recover(&job, &plan).await, "Saved");
        assert_eq!((bench.get("f").as_str(), bench.list("").len()), ("ab", 1));
    }
    bench.put(&draft, "half");
    bench.put("f", "a person's work");
    fails(&bench.tools.recover(&job, &plan).await, "changed meanwhile");
    assert_eq!((bench.get("f").as_str(), bench.list("").len()), ("a person's work", 1));
}

#[tokio::test]
async fn of_changes_to_one_file_at_once_one_lands_and_the_others_are_told() {
    let bench = Bench::new();
    bench.put("f", "start");
    let edit = |n: u32| json!({"path": "f", "old": "start", "new": n});
    let plans = join_all((0..16).map(|n| bench.planned("edit", edit(n)))).await;
    let mut outputs = join_all(plans.iter().map(|(job, plan)| bench.tools.run(job, plan))).await;
    says(&outputs.remove(bench.get("f").parse().unwrap()), "Saved");
    outputs.iter().for_each(|output| fails(output, "changed meanwhile"));
}

// bash

#[tokio::test]
async fn a_command_gives_its_output_in_order_and_how_it_ended() {
    let bench = Bench::new();
    let output = bench.bash("echo a; echo b >&2; cat; printf c").await;
    assert_eq!(output, Output::ok("a\nb\nc\n[exit code 0]"));
    assert_eq!(bench.bash("exit 3").await, Output::error("[exit code 3]"));
    assert_eq!(bench.bash("kill -TERM $$").await, Output::error("[killed by signal 15]"));
    says(&bench.bash("exec >&- 2>&-; touch late").await, "exit code 0");
    says(&bench.bash(&format!("echo long #{}", "x".repeat(COMMAND_BYTES_MAX - 11))).await, "long");
    assert_eq!(bench.list(OUTPUTS), [] as [PathBuf; 0]);
}

#[tokio::test]
async fn long_output_shows_both_ends_and_is_kept_in_a_file() {
    let bench = Bench::new();
    let output = bench.bash("seq 50000").await;
    assert!(output.text.starts_with("1\n2\n") && output.text.ends_with("\n50000\n[exit code 0]"));
    let whole: String = (1..=50_000).map(|n| format!("{n}\n")).collect();
    let file = bench
        .home
        .bot("ada")
        .join("workspace/.output/owner")
        .join(bench.list(OUTPUTS)[0].file_name().unwrap());
    says(&output, &format!("{} bytes. All are in {}]", whole.len(), file.display()));
    assert!(bench.has_spooled(&whole));
    says(&bench.bash("head -c 9000 /dev/zero").await, "9000 bytes. All are in");
}

#[tokio::test]
async fn a_command_runs_even_if_its_output_cannot_be_kept() {
    let bench = Bench::new();
    bench.put(OUTPUTS, "in the way");
    says(&bench.bash("seq 50000").await, "could not be kept");
}

#[tokio::test]
async fn old_output_is_pruned_but_never_a_running_commands() {
    let bench = Bench::new();
    let others = async {
        until("it has spoken", || bench.has_spooled("slow\n")).await;
        bench.bash("seq 7000").await;
        let oldest = bench.list(OUTPUTS).into_iter().max_by_key(|f| f.metadata().unwrap().len());
        for _ in 0..OUTPUT_FILES_MAX {
            bench.bash("seq 5000").await;
        }
        assert!(bench.has_spooled("slow\n") && !oldest.unwrap().exists());
        bench.put("go", "");
    };
    tokio::join!(bench.bash("echo slow; until [ -e go ]; do sleep 0.05; done"), others);
    assert_eq!(bench.list(OUTPUTS).len(), OUTPUT_FILES_MAX);
}

#[tokio::test]
async fn recovery_never_runs_a_command_or_claims_that_it_was_silent() {
    let bench = Bench::new();
    let (job, plan) = bench.planned("bash", json!({"command": "echo once | tee -a ran"})).await;
    says(&bench.tools.run(&job, &plan).await, "once");
    let output = bench.tools.recover(&job, &plan).await;
    fails(&output, "output is unknown");
    fails(&output, "Stead restarted. The command was cut off and was not run again.");
    assert_eq!(bench.get("ran"), "once\n");
}

#[tokio::test]
async fn a_command_inherits_no_bots_key_and_for_others_next_to_nothing() {
    let Some(mut bench) = Bench::of_copy() else {
        let bench = Bench::new();
        let variables = [("OWN_KEY", KEY), ("OTHER_KEY", "other"), ("PLAIN", "plain")];
        return passes(bench.copy().envs(variables).env("HOME", bench.home.path()));
    };
    let mut other = bench.settings.clone();
    other.model.key = Some(Credential::Env("OTHER_KEY".into()));
    bench.tools.hide(&other);
    bench.settings.model.key = Some(Credential::Env("OWN_KEY".into()));
    let home = bench.home.path().display().to_string();

    let command =
        "echo $OWN_KEY,$OTHER_KEY,$PLAIN,$STEAD_BOT,$STEAD_TOKEN,$STEAD_HOME; type -p stead";
    says(&bench.bash(command).await, &format!(",,plain,ada,ada/owner,{home}\n{PROGRAM}\n"));
    says(&bench.write("~/key", KEY).await, &format!("Saved {home}/key"));
    says(&bench.bash("cat ~/key").await, "[secret]");
    let expected = format!(",,,ada,ada/person-chat-7,{home}\n{PROGRAM}\n");
    says(&bench.for_member().bash(command).await, &expected);
}

#[tokio::test]
async fn commands_wait_for_a_turn_off_the_clock_and_children_leave_some_to_bots() {
    for (child, turns) in [(Some(ChildId(1)), CHILD_COMMANDS_MAX), (None, COMMANDS_MAX)] {
        let bench = Bench::new();
        bench.bash("mkdir up; mkfifo gate").await;
        let gate = File::options().read(true).write(true).open(bench.path("gate")).unwrap();
        let run = |command: &str, timeout: u32| {
            let job = bench.job("bash", json!({"command": command, "timeout": timeout}));
            bench.finish(Job { child, ..job })
        };
        let holders = join_all((0..turns).map(|_| run("exec <gate; : >up/$$; read; :", 120)));
        let open = async {
            // A bot's command, which outlasts the late one's timeout.
            let other = Bench::new();
            let bots = if child.is_some() { &bench } else { &other };
            fails(
                &bots.call("bash", json!({"command": "sleep 300", "timeout": 3})).await,
                "timed out",
            );
            bench.put("open", "");
            drop(gate);
        };
        let late = async {
            until("all turns are taken", || bench.list("up").len() == turns).await;
            says(&tokio::join!(run("ls open", 2), open).0, "open");
        };
        tokio::join!(holders, late).0.iter().for_each(|output| says(output, "exit code 0"));
    }
}

/// These look at processes through /proc, and at what only Linux can promise.
#[cfg(target_os = "linux")]
mod processes {
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;

    use rustix::process::{Pid, Signal, kill_process_group};

    use super::*;

    /// Leaves a child, an orphan and an orphan in a new session, and lists them in `pids`.
    const FAMILY: &str = "sleep 300 & echo $! >pids
        (sleep 300 & echo $! >>pids)
        (setsid sh -c 'echo $$ >>pids; exec sleep 300' &)
        until [ $(wc -l <pids) = 3 ]; do sleep 0.01; done
        echo ready";

    fn alive(bench: &Bench) -> usize {
        let pids = bench.get("pids");
        assert!(!pids.is_empty());
        let stats =
            pids.lines().filter_map(|pid| fs::read_to_string(format!("/proc/{pid}/stat")).ok());
        stats.filter(|stat| !stat.contains(") Z ")).count()
    }

    #[tokio::test]
    async fn nothing_outlives_a_command_however_it_ends() {
        let bench = Bench::new();
        for (last, timeout, end) in [
            ("exit", 60, "exit code 0"),
            ("kill -9 0", 60, "killed by signal 9"),
            ("wait", 3, "timed out after 3 s"),
        ] {
            let arguments = json!({"command": format!("{FAMILY}; {last}"), "timeout": timeout});
            let output = bench.call("bash", arguments).await;
            assert!(output.text.starts_with(&format!("ready\n[{end}")), "{output:?}");
            assert_eq!(alive(&bench), 0, "{last}");
        }
    }

    #[tokio::test]
    async fn nothing_outlives_a_dropped_call() {
        let bench = Bench::new();
        let command = format!("{FAMILY}; echo $PPID >>pids; touch up; wait");
        tokio::select! {
            output = bench.bash(&command) => panic!("{output:?}"),
            () = until("it is up", || bench.path("up").exists()) => {}
        }
        until("all are dead", || alive(&bench) == 0).await;
    }

    #[tokio::test]
    async fn nothing_outlives_the_daemons_group_and_recovery_gives_the_output_so_far() {
        let arguments = json!({"command": format!("{FAMILY}; wait")});
        if let Some(bench) = Bench::of_copy() {
            panic!("{:?}", bench.call("bash", arguments).await);
        }
        let bench = Bench::new();
        let mut daemon = bench.copy().process_group(0).stdout(Stdio::null()).spawn().unwrap();
        until("it has spoken", || bench.has_spooled("ready\n")).await;
        assert_eq!(alive(&bench), 3);
        kill_process_group(Pid::from_child(&daemon), Signal::KILL).unwrap();
        daemon.wait().unwrap();
        until("all are dead", || alive(&bench) == 0).await;

        let (job, plan) = bench.planned("bash", arguments).await;
        for _ in 0..2 {
            fails(&bench.tools.recover(&job, &plan).await, "ready\n[Stead restarted.");
        }
    }

    #[tokio::test]
    async fn the_daemon_cleans_up_after_a_reaper_that_is_killed_or_stuck() {
        let bench = Bench::new();
        let family =
            "echo $$ >pids; setsid sleep 300 & echo $! >>pids; set -m; sleep 300 & echo $! >>pids";
        for (signal, timeout, end) in [("KILL", 60, "watched it died"), ("STOP", 2, "timed out")] {
            let command = format!("{family}; kill -{signal} $PPID; wait");
            fails(&bench.call("bash", json!({"command": command, "timeout": timeout})).await, end);
            assert_eq!(alive(&bench), 0, "{signal}");
        }
    }

    #[tokio::test]
    async fn the_reaper_starts_after_an_upgrade_and_does_not_bear_the_daemons_name() {
        let folder = TempDir::new().unwrap();
        let program = folder.path().join("stead");
        symlink(PROGRAM, &program).unwrap();
        let bench = Bench::with_program(&program);
        fs::remove_file(&program).unwrap();
        fs::write(&program, "another version").unwrap();
        let output = bench.bash(r"cat /proc/$PPID/{comm,cmdline} | tr '\0' ' ' # stead").await;
        assert_eq!(output, Output::ok("reaper\nreaper --reap null bash -c \n[exit code 0]"));
    }

    #[tokio::test]
    async fn endless_output_takes_flat_memory_and_bounded_disk() {
        let Some(bench) = Bench::of_copy() else { return passes(&mut Bench::new().copy()) };
        let output = bench.bash("yes | head -c 400000000; echo last").await;
        says(&output, &format!("400000005 bytes. The first {OUTPUT_KEPT_BYTES_MAX} are in"));
        says(&output, "y\nlast\n");
        let kept = bench.list(OUTPUTS)[0].metadata().unwrap().len();
        assert_eq!(kept, OUTPUT_KEPT_BYTES_MAX as u64);
        fails(&bench.call("bash", json!({"command": "yes", "timeout": 1})).await, "timed out");

        let status = fs::read_to_string("/proc/self/status").unwrap();
        let peak = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
        assert!(peak.parse::<u64>().unwrap() < 40_000, "{peak} kB");
    }
}
