//! `molrecall init`: a working project with the bundled cases.

use super::bundled::{self, Files};
use super::init_endpoint::EndpointArguments;
use crate::support::names::is_repository_name;
use crate::support::{atomic, terminal};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};

const IGNORED_BY_GIT: [&str; 2] = ["*.snap.new", "/report.html"];
/// Stands in a project until all of it has been written.
const UNFINISHED: &str = "cases/.unfinished";
const WORKFLOW_PATH: &str = ".github/workflows/molrecall.yml";
const WORKFLOW: &str = include_str!("workflow.yml");
const WORKFLOW_OFFER: &str = "To review each pull request on GitHub, `molrecall init --workflow \
                              OWNER/molrecall` adds a workflow.";
const RUST_STEPS: &str = r#"This is a Rust package. For `cargo test` to run the same tests:
1. Run `cargo add --dev molrecall --git URL`, with the address of molrecall's repository.
2. Put the line `molrecall::main!();` in tests/benchmark.rs.
3. Add this to Cargo.toml. In a workspace, the profile goes in the root's Cargo.toml.

[[test]]
name = "benchmark"
harness = false

# Unoptimised inference takes hours.
[profile.dev.package."*"]
opt-level = 3
debug-assertions = false"#;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(default_value = ".")]
    dir: PathBuf,
    #[command(flatten)]
    endpoint: Option<EndpointArguments>,
    /// Add the review workflow, with the action from this GitHub repository of molrecall
    #[arg(long, value_name = "OWNER/NAME")]
    workflow: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let root = &arguments.dir;
    let adds_something = arguments.endpoint.is_some() || arguments.workflow.is_some();
    // A project's own cases may differ from the bundled ones by now.
    let has_project = root.join("cases/suites").is_dir() && !root.join(UNFINISHED).exists();
    let writes_project = !(adds_something && has_project);

    let mut files = Files::new();
    let mut next_steps = Vec::new();
    if writes_project {
        files = bundled::project();
    }
    match &arguments.endpoint {
        Some(endpoint) => next_steps.push(endpoint.add_to(&mut files)?),
        None if writes_project => {
            next_steps.push("There, `molrecall run` runs the quick suite.".into())
        }
        None => {}
    }
    match &arguments.workflow {
        Some(repository) => _ = files.insert(WORKFLOW_PATH.into(), workflow(repository)?.into()),
        None if !root.join(WORKFLOW_PATH).exists() => next_steps.push(WORKFLOW_OFFER.into()),
        None => {}
    }
    if writes_project && root.join("Cargo.toml").exists() {
        next_steps.push(RUST_STEPS.into());
    }

    check_nothing_in_the_way(root, &files)?;
    ignore_in_git(&root.join(".gitignore"))?;
    if !has_project {
        atomic::write(&root.join(UNFINISHED), b"")?;
    }
    for (path, contents) in &files {
        atomic::write(&root.join(path), contents)?;
    }
    atomic::remove(&root.join(UNFINISHED))?;
    let written = match files.first_key_value() {
        Some((only, _)) if files.len() == 1 => only.display().to_string(),
        _ => format!("{} files", files.len()),
    };
    terminal::note(&format!(
        "Wrote {written} in {}",
        std::path::absolute(root)?.display()
    ));
    for step in next_steps {
        terminal::note(&step);
    }
    Ok(())
}

fn workflow(repository: &str) -> Result<String> {
    ensure!(
        is_repository_name(repository),
        "`--workflow` takes the OWNER/NAME of molrecall's repository on GitHub"
    );
    Ok(WORKFLOW.replace("OWNER/molrecall", repository))
}

pub fn check_nothing_in_the_way(root: &Path, files: &Files) -> Result<()> {
    for (path, contents) in files {
        let path = root.join(path);
        ensure!(
            !path.exists() || fs::read(&path).is_ok_and(|existing| existing == *contents),
            "{} exists with other contents, so nothing was written. Move it away, or give \
             an empty folder",
            path.display()
        );
    }
    Ok(())
}

/// Adds the patterns that the file lacks, and keeps every byte that it has.
pub fn ignore_in_git(path: &Path) -> Result<()> {
    let mut contents = Vec::new();
    if path.exists() {
        contents = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    }
    let existing = String::from_utf8_lossy(&contents).into_owned();
    let is_missing = |pattern: &&str| !existing.lines().any(|line| line.trim() == *pattern);
    let missing: Vec<_> = IGNORED_BY_GIT.into_iter().filter(is_missing).collect();
    if missing.is_empty() {
        return Ok(());
    }
    if !existing.is_empty() && !existing.ends_with('\n') {
        contents.push(b'\n');
    }
    contents.extend(format!("{}\n", missing.join("\n")).bytes());
    atomic::write(path, &contents)
}
