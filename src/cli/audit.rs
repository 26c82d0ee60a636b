//! `molrecall audit`: prints the ranking, and writes what is asked for.

use super::{init, results};
use crate::audit::{self, Arguments, Audit, Format};
use crate::support::{atomic, terminal};
use anstream::ColorChoice;
use anyhow::Result;

pub fn run(arguments: &Arguments) -> Result<()> {
    let Audit {
        ranking,
        snapshots,
        cases,
    } = audit::run(arguments)?;
    if let Some(root) = &arguments.save {
        init::check_nothing_in_the_way(root, &cases)?;
        init::ignore_in_git(&root.join(".gitignore"))?;
        for (path, contents) in &cases {
            atomic::write(&root.join(path), contents)?;
        }
        terminal::note(&format!(
            "Wrote {} files in {}. There, `molrecall run --accept ::{}::` writes their snapshots.",
            cases.len(),
            std::path::absolute(root)?.display(),
            arguments.name()
        ));
    }
    let rankings = [ranking];
    if let Some(out) = &arguments.out {
        atomic::write(
            out,
            results::page_or_figure(&snapshots, &rankings, out)?.as_bytes(),
        )?;
        terminal::note(&format!("Wrote {}", out.display()));
    }
    let [ranking] = rankings;
    match arguments.format {
        Format::Text => terminal::print_styled(&ranking.spans(), ColorChoice::Auto)?,
        Format::Csv => terminal::print(&ranking.csv()?)?,
        Format::Markdown => terminal::print(&ranking.markdown())?,
        Format::Json => terminal::print(&ranking.json())?,
    }
    Ok(())
}
