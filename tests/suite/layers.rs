//! Each top-level module uses only those before it, so there is no cycle among them.

use crate::support::repository;
use std::fs;

const LAYERS: [&str; 14] = [
    "support",
    "chemistry",
    "completion",
    "engine",
    "cases",
    "data",
    "plan",
    "model",
    "score",
    "snapshot",
    "review",
    "harness",
    "tune",
    "cli",
];

/// Earlier layers that a layer must still not use.
const KEPT_APART: [(&str, &[&str]); 4] = [
    ("engine", &["chemistry"]),
    ("model", &["chemistry", "data", "plan"]),
    ("score", &["engine", "model"]),
    ("review", &["engine", "data", "plan", "model"]),
];

#[test]
fn no_module_uses_a_later_one() {
    let source = repository().join("src");
    let mut folders: Vec<_> = fs::read_dir(&source)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    folders.retain(|path| path.is_dir());
    assert_eq!(folders.len(), LAYERS.len());

    // An import that groups several layers, `crate::{…}`, is caught too: it names no layer.
    let used_layer = regex::Regex::new(r"\bcrate::(\w*)").unwrap();
    for (index, layer) in LAYERS.into_iter().enumerate() {
        let mut allowed = LAYERS[..=index].to_vec();
        for (_, forbidden) in KEPT_APART.iter().filter(|(name, _)| *name == layer) {
            allowed.retain(|other| !forbidden.contains(other));
        }
        for file in walkdir::WalkDir::new(source.join(layer)) {
            let path = file.unwrap().into_path();
            if !path.is_file() {
                continue;
            }
            for found in used_layer.captures_iter(&fs::read_to_string(&path).unwrap()) {
                assert!(
                    allowed.contains(&&found[1]),
                    "{} uses {}",
                    path.display(),
                    &found[0]
                );
            }
        }
    }
}
