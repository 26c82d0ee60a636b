//! Tells the program its optimisation level, so that it can warn of a build that is too slow to
//! use.

fn main() {
    let level = std::env::var("OPT_LEVEL").unwrap_or_default();
    println!("cargo::rustc-env=MOLRECALL_OPT_LEVEL={level}");
    println!("cargo::rerun-if-changed=build.rs");
}
