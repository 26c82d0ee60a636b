//! Throwaway projects, models and servers.

pub mod chemist;
pub mod digit_retention;
pub mod models;
pub mod server;
pub mod simulation;

use molrecall::internals::{Completion, Finish, Project, Source, Table};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use tempfile::TempDir;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub static BUNDLED: LazyLock<Project> = LazyLock::new(|| Project::load(repository()).unwrap());

pub fn copy_folder(from: &Path, to: &Path) {
    for entry in walkdir::WalkDir::new(from) {
        let entry = entry.unwrap();
        let target = to.join(entry.path().strip_prefix(from).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(target).unwrap();
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

pub fn written(text: &str, finish: Finish) -> Completion {
    Completion {
        text: text.into(),
        finish,
        ..Completion::default()
    }
}

pub const SUITE: &str = "\
data: own
queries: 12
seed: 1
models: [tiny]
properties: [boiling_point]
prompts: [zero_shot, few_shot]
";
pub const SUITE_FILE: &str = "cases/suites/small.yaml";
pub const MODEL_FILE: &str = "cases/models/tiny.yaml";
pub const DATA: &str = "cases/data/own/boiling_point.csv";
pub const FEW_SHOT: &str = "tiny::small::boiling_point::few_shot";
pub const SNAPSHOT: &str = "snapshots/tiny/small/boiling_point/few_shot.snap";

/// It zigzags, so that counting atoms errs by 2.5.
pub fn alcohol_value(carbons: usize) -> f64 {
    (carbons * 10 + carbons % 2 * 5) as f64 + 0.5
}

/// Straight-chain alcohols.
pub fn alcohols(count: usize) -> String {
    let rows =
        (1..=count).map(|carbons| format!("{}O,{}\n", "C".repeat(carbons), alcohol_value(carbons)));
    format!("smiles,value\n{}", rows.collect::<String>())
}

/// Loads a data file of a property that has these settings. Gives `SMILES VALUE;` for each row, and
/// then `LINE REASON;` for each that is left out.
pub fn load_table(
    file: &str,
    settings: &str,
    contents: impl AsRef<[u8]>,
) -> Result<String, String> {
    let sandbox = Sandbox::empty();
    sandbox.write("cases/properties/x.yaml", format!("label: Own\n{settings}"));
    sandbox.write(&format!("cases/data/own/{file}"), contents);
    let load = || {
        let project = Project::load(&sandbox.path(""))?;
        let source = Source {
            data_set: "own",
            property: &project.properties["x"],
            query_set: None,
            variables: &Default::default(),
        };
        Table::load(&project.root, source)
    };
    let table = load().map_err(|error| format!("{error:#}").replace("cases/data/own/", ""))?;
    let rows = table
        .rows
        .iter()
        .map(|row| format!("{} {};", row.smiles, row.value));
    let left_out = table.left_out.iter();
    let reasons = left_out.map(|row| format!("{} {};", row.line, row.exclusion.reason.key()));
    Ok(rows.chain(reasons).collect())
}

pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.out, self.err);
        assert!(
            !self.err.contains("panicked") && !self.out.contains("panicked"),
            "{}\n{}",
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.out.contains(text) || self.err.contains(text),
            "no {text:?} in:\n{}\n{}",
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.out.contains(text) && !self.err.contains(text),
            "{text:?} in:\n{}\n{}",
            self.out,
            self.err
        );
        self
    }
}

impl Sandbox {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// The bundled properties and prompts, one small suite, and a tiny random model.
    pub fn new() -> Self {
        let sandbox = Self::empty();
        for folder in ["cases/properties", "cases/prompts"] {
            copy_folder(&repository().join(folder), &sandbox.path(folder));
        }
        models::install("llama", &sandbox.path("model"));
        sandbox.write(MODEL_FILE, "folder: model\n");
        sandbox.write(SUITE_FILE, SUITE).write(DATA, alcohols(30));
        sandbox
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), contents).unwrap();
        self
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    #[track_caller]
    pub fn replace(&self, relative: &str, old: &str, new: &str) -> &Self {
        assert!(self.read(relative).contains(old));
        self.write(relative, self.read(relative).replace(old, new))
    }

    /// Scores the boiling points on a log10 scale, which changes no prompt.
    pub fn use_log_scale(&self) {
        let path = "cases/properties/boiling_point.yaml";
        self.write(path, self.read(path) + "scale: log10\n");
    }

    /// The path and contents of every file under a folder.
    pub fn files(&self, folder: &str) -> Vec<(PathBuf, Vec<u8>)> {
        let entries = walkdir::WalkDir::new(self.path(folder))
            .sort_by_file_name()
            .into_iter()
            .flatten();
        let paths = entries
            .filter(|entry| entry.file_type().is_file())
            .map(|entry| entry.into_path());
        paths
            .map(|path| {
                (
                    path.strip_prefix(self.path(folder)).unwrap().into(),
                    fs::read(path).unwrap(),
                )
            })
            .collect()
    }

    /// molrecall, with these arguments.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.isolated(env!("CARGO_BIN_EXE_molrecall"));
        command.args(arguments.split_whitespace());
        command
    }

    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.isolated("sh");
        command.args(["-c", script]);
        command
    }

    fn isolated(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("INSTA_")) {
            command.env_remove(name);
        }
        command
            .current_dir(self.path(""))
            .env("MOLRECALL_CACHE", self.path("cache"))
            .env("NO_PROXY", "127.0.0.1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        finish(&mut self.command(arguments), "")
    }

    /// Commits the snapshots, in a new git repository if there is none.
    pub fn commit_snapshots(&self) {
        self.commit_snapshots_as("first");
    }

    pub fn commit_snapshots_as(&self, subject: &str) {
        let commands: [&[&str]; 3] = [
            &["init", "-q"],
            &["add", "snapshots"],
            &["commit", "-q", "-m", subject],
        ];
        for arguments in commands {
            let mut git = Command::new("git");
            git.args(["-c", "user.name=test", "-c", "user.email=test@example.org"]);
            git.args(["-c", "commit.gpgsign=false"]);
            git.args(arguments).current_dir(self.path(""));
            assert!(git.output().unwrap().status.success());
        }
    }
}

/// Runs a command to its end, with `input` on its standard input.
pub fn finish(command: &mut Command, input: &str) -> Run {
    let mut child = command.spawn().unwrap();
    // A command that refuses its input need not read all of it.
    _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    Run {
        code: output
            .status
            .code()
            .expect("the command was killed by a signal"),
        out: String::from_utf8(output.stdout).unwrap(),
        err: String::from_utf8(output.stderr).unwrap(),
    }
}
