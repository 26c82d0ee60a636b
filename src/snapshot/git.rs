//! The snapshots of the current folder, as they were at earlier commits.

use super::store::FOLDER;
use super::{Snapshot, Snapshots, TestName};
use anyhow::{Context, Result, ensure};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

#[derive(Default)]
pub struct Commit {
    pub id: String,
    pub date: String,
    pub subject: String,
    /// The snapshots that it wrote. The oldest commit of a log has all that it holds.
    pub written: Vec<Blob>,
    pub deleted: Vec<TestName>,
}

/// A snapshot file in a commit.
pub struct Blob {
    pub name: TestName,
    /// Git's id of its contents.
    id: String,
}

impl Blob {
    fn new(path: &str, id: &str) -> Option<Self> {
        Some(Self {
            name: TestName::from_path(path.strip_prefix(FOLDER)?.strip_prefix('/')?)?,
            id: id.into(),
        })
    }

    /// As git names it, for messages.
    pub fn path_in(&self, commit: &str) -> String {
        format!("{commit}:{FOLDER}/{}", self.name.path())
    }
}

/// The commit that a revision names, if it names one.
pub fn resolve(revision: &str) -> Option<String> {
    let commit = git(&[
        "rev-parse",
        "--verify",
        "--end-of-options",
        &format!("{revision}^{{commit}}"),
    ]);
    Some(commit.ok()?.trim().into())
}

/// The last commits of this branch that changed a snapshot of these models, oldest first.
pub fn log(models: &[&str], max_count: usize) -> Result<Vec<Commit>> {
    let max_count = format!("--max-count={max_count}");
    let folders: Vec<_> = models
        .iter()
        .map(|model| format!(":(literal){FOLDER}/{model}"))
        .collect();
    let mut arguments = vec!["log", "--first-parent", "--reverse", &max_count];
    arguments.extend([
        "--format=%h %cs %s",
        "--raw",
        "--diff-merges=first-parent",
        "--relative",
        "-z",
    ]);
    // A user's settings could turn these on.
    arguments.extend([
        "--no-show-signature",
        "--no-renames",
        "--no-follow",
        "--no-color",
    ]);
    arguments.extend(["--encoding=UTF-8", "--"]);
    arguments.extend(folders.iter().map(String::as_str));

    let mut commits = parse_log(&git(&arguments)?);
    if let Some(oldest) = commits.first_mut() {
        oldest.written = blobs_at(&oldest.id)?;
    }
    Ok(commits)
}

/// After a commit's field come two for each file: ":MODE MODE OLD_ID NEW_ID STATUS", and a path.
fn parse_log(log: &str) -> Vec<Commit> {
    let mut commits: Vec<Commit> = Vec::new();
    let mut fields = log.split('\0').map(str::trim_start);
    while let Some(field) = fields.next() {
        if let (Some(change), Some(commit)) = (field.strip_prefix(':'), commits.last_mut()) {
            let path = fields.next().unwrap_or_default();
            match change.split(' ').collect::<Vec<_>>()[..] {
                [.., id, "D"] => commit
                    .deleted
                    .extend(Blob::new(path, id).map(|blob| blob.name)),
                [.., id, _] => commit.written.extend(Blob::new(path, id)),
                _ => {}
            }
        } else if let [id, date, subject] = field.splitn(3, ' ').collect::<Vec<_>>()[..] {
            commits.push(Commit {
                id: id.into(),
                date: date.into(),
                subject: subject.into(),
                written: Vec::new(),
                deleted: Vec::new(),
            });
        }
    }
    commits
}

fn blobs_at(commit: &str) -> Result<Vec<Blob>> {
    let listing = git(&["ls-tree", "-r", "-z", commit, "--", FOLDER])?;
    // An entry reads "MODE blob ID<tab>PATH".
    let blob = |entry: &str| {
        let (details, path) = entry.split_once('\t')?;
        let (_, id) = details.rsplit_once(' ')?;
        Blob::new(path, id)
    };
    Ok(listing.split('\0').filter_map(blob).collect())
}

pub fn snapshots_at(commit: &str) -> Result<Snapshots> {
    let mut reader = BlobReader::start()?;
    let mut snapshots = Snapshots::new();
    for blob in blobs_at(commit)? {
        let snapshot = Snapshot::parse(&blob.path_in(commit), &reader.read(&blob)?)?;
        snapshots.insert(blob.name, snapshot);
    }
    Ok(snapshots)
}

/// One git process that gives any number of files.
pub struct BlobReader {
    git: Child,
    output: BufReader<ChildStdout>,
}

impl BlobReader {
    pub fn start() -> Result<Self> {
        let mut git = Command::new("git")
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot run git")?;
        let output = BufReader::new(git.stdout.take().expect("it is piped"));
        Ok(Self { git, output })
    }

    pub fn read(&mut self, blob: &Blob) -> Result<String> {
        let unreadable = || format!("git cannot read {} ({})", blob.name.path(), blob.id);
        let input = self.git.stdin.as_mut().expect("it is piped");
        let request = format!("{}\n", blob.id);
        input
            .write_all(request.as_bytes())
            .with_context(unreadable)?;

        // The reply is "ID blob SIZE", the contents, and a line break.
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let size = header
            .split_whitespace()
            .nth(2)
            .and_then(|size| size.parse().ok());
        let size: usize = size.with_context(unreadable)?;
        let mut contents = vec![0; size + 1];
        self.output
            .read_exact(&mut contents)
            .with_context(unreadable)?;
        contents.pop();
        String::from_utf8(contents).with_context(unreadable)
    }
}

impl Drop for BlobReader {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        _ = self.git.wait();
    }
}

fn git(arguments: &[&str]) -> Result<String> {
    let output = Command::new("git")
        .args(arguments)
        .output()
        .context("cannot run git")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "git {}: {}",
        arguments[0],
        complaint.trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
