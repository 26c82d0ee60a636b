//! Links, full disks and kills, none of which may cost the user a file.
#![cfg(unix)]

use crate::support::server::off_by;
use crate::support::{Sandbox, copy_folder};
use std::fs;
use std::os::unix::fs::symlink;

#[test]
fn pruning_deletes_nothing_that_a_link_shares() {
    let sandbox = Sandbox::new();
    let server = off_by(2.0);
    server.serve(&sandbox, "");
    sandbox.run("run --accept").exits(0);
    copy_folder(&sandbox.path("snapshots/tiny"), &sandbox.path("elsewhere"));
    let snapshots = sandbox.files("elsewhere");

    fs::rename(sandbox.path("snapshots/tiny"), sandbox.path("snapshots/v2")).unwrap();
    for (target, link) in [("v2", "tiny"), ("v2", "latest"), ("../elsewhere", "old")] {
        symlink(target, sandbox.path("snapshots").join(link)).unwrap();
    }
    sandbox
        .run("run --prune")
        .exits(0)
        .says("deleted 0 snapshots");
    assert_eq!(sandbox.files("snapshots/v2"), snapshots);
    assert_eq!(sandbox.files("elsewhere"), snapshots);

    sandbox
        .run("run --prune nothing")
        .exits(2)
        .says("no test matches");
}

#[test]
fn an_init_that_stopped_is_completed_by_the_next() {
    let arguments = "init --endpoint http://127.0.0.1:9/v1 --model mock";
    let whole = Sandbox::empty();
    whole.run(arguments).exits(0);

    // A link to nowhere stands in for a full disk, just before the suites are written.
    let sandbox = Sandbox::empty();
    fs::create_dir(sandbox.path("cases")).unwrap();
    symlink("nowhere/x", sandbox.path("cases/schemas")).unwrap();
    sandbox.run(arguments).exits(2);
    fs::remove_file(sandbox.path("cases/schemas")).unwrap();
    fs::create_dir(sandbox.path("cases/suites")).unwrap();
    sandbox.run(arguments).exits(0);
    assert!(sandbox.files("") == whole.files(""));
}
