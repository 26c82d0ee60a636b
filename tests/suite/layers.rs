//! Each top-level module uses only those before it, and no files use one another in a circle.

use crate::support::repository;
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;

const LAYERS: [&str; 16] = [
    "support",
    "chemistry",
    "completion",
    "engine",
    "cases",
    "data",
    "baselines",
    "plan",
    "model",
    "score",
    "snapshot",
    "review",
    "harness",
    "audit",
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
    let used_layer = Regex::new(r"\bcrate::(\w*)").unwrap();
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

/// The paths that each module imports, from the crate's root. Those that it only hands on are apart.
#[derive(Default)]
struct Imports {
    used: Vec<String>,
    handed_on: Vec<String>,
}

/// `a::{b, c::{d, e}}` becomes `a::b,a::c::d,a::c::e`.
fn without_groups(import: &str) -> String {
    let innermost = Regex::new(r"([\w:]*)\{([^{}]*)\}").unwrap();
    let mut text: String = import.split_whitespace().collect();
    while text.contains('{') {
        let spelled_out = innermost.replace_all(&text, |group: &regex::Captures| {
            let items = group[2].split_terminator(',');
            Vec::from_iter(items.map(|item| format!("{}{item}", &group[1]))).join(",")
        });
        text = spelled_out.into_owned();
    }
    text
}

fn imports_by_module() -> BTreeMap<String, Imports> {
    let source = repository().join("src");
    let import = Regex::new(r"(?m)^(pub\S* )?use ([^;]+);").unwrap();
    let mut modules = BTreeMap::<_, Imports>::new();
    for file in walkdir::WalkDir::new(&source).min_depth(2) {
        let path = file.unwrap().into_path();
        if path.extension().is_none_or(|ending| ending != "rs") {
            continue;
        }
        let relative = path.strip_prefix(&source).unwrap().with_extension("");
        let parts = relative.iter().map(|part| part.to_str().unwrap());
        let module = Vec::from_iter(parts.filter(|&part| part != "mod")).join("::");
        let (parent, _) = module.rsplit_once("::").unwrap_or_default();
        let imports = modules.entry(module.clone()).or_default();
        for found in import.captures_iter(&fs::read_to_string(&path).unwrap()) {
            for item in without_groups(&found[2]).split(',') {
                let absolute = match item.split_once("::") {
                    Some(("crate", rest)) => rest.into(),
                    Some(("super", rest)) => format!("{parent}::{rest}"),
                    _ => format!("{module}::{item}"),
                };
                match found.get(1) {
                    Some(_) => imports.handed_on.push(absolute),
                    None => imports.used.push(absolute),
                }
            }
        }
    }
    modules
}

/// The module that defines what a path names.
fn home_of<'a>(path: &str, modules: &'a BTreeMap<String, Imports>) -> Option<&'a str> {
    let Some((outer, name)) = path
        .rsplit_once("::")
        .filter(|_| !modules.contains_key(path))
    else {
        return modules
            .get_key_value(path)
            .map(|(module, _)| module.as_str());
    };
    let mut handed_on = modules
        .get(outer)
        .into_iter()
        .flat_map(|imports| &imports.handed_on);
    let origin = handed_on.find(|&origin| origin != path && origin.ends_with(&format!("::{name}")));
    home_of(origin.map_or(outer, String::as_str), modules)
}

/// The completion cache is keyed on these folders' code, so no arithmetic may hide elsewhere.
#[test]
fn the_code_that_computes_a_completion_takes_no_arithmetic_from_outside() {
    let keyed = [
        "completion",
        "engine::decoding",
        "engine::loading",
        "engine::exact",
        "engine::fallback",
    ];
    let harmless = [
        "support::digest",
        "support::parallel",
        "support::static_regex",
        "support::template",
        "support::text",
    ];
    let is_in =
        |folders: &[&str], path: &str| folders.iter().any(|folder| path.starts_with(folder));
    for (module, imports) in imports_by_module() {
        for path in imports.used.iter().filter(|_| is_in(&keyed, &module)) {
            assert!(
                is_in(&keyed, path) || is_in(&harmless, path),
                "{module} uses {path}"
            );
        }
    }
}

#[test]
fn no_files_use_one_another_in_a_circle() {
    let modules = imports_by_module();
    let mut uses = BTreeMap::new();
    for (module, imports) in &modules {
        let homes = imports
            .used
            .iter()
            .filter_map(|path| home_of(path, &modules));
        let others: BTreeSet<_> = homes.filter(|home| home != module).collect();
        uses.insert(module.as_str(), others);
    }
    assert!(uses["engine::exact::cpu::tile"].contains("engine::exact::cpu::instructions"));

    // A module that uses none of those that are left is in no circle, and nor is one that none uses.
    loop {
        let before = uses.clone();
        uses.retain(|module, used| {
            used.iter().any(|other| before.contains_key(other))
                && before.values().any(|used| used.contains(module))
        });
        if uses.len() == before.len() {
            break;
        }
    }
    assert!(uses.is_empty(), "{:#?}", uses.keys());
}
