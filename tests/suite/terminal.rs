//! Text from models and file names stays text on a terminal, and in a CI runner's log.

use crate::support::server::{Server, completion, reply};
use crate::support::{Run, Sandbox, finish};
use serde_json::{Value, json};

const HOSTILE: &str = " 1\u{1b}[2J\u{9b}0m\r\u{202e} ##[error]a\n::error::b\n  ::warning::c";

#[track_caller]
fn assert_harmless(run: &Run) {
    for line in run.out.split('\n').chain(run.err.split('\n')) {
        let has_control = line.contains(['\u{1b}', '\u{9b}', '\r', '\u{202e}']);
        let has_command = line.trim_start().starts_with("::") || line.contains("##[");
        assert!(!has_control && !has_command, "{line:?}");
    }
}

#[test]
fn no_command_prints_an_answer_raw() {
    let sandbox = Sandbox::new();
    let plain = Server::start(|_| completion("2"));
    plain.serve(&sandbox, "");
    sandbox.run("run --accept").exits(0);
    sandbox.commit_snapshots();
    let hostile = Server::start(|_| completion(HOSTILE));
    hostile.serve(&sandbox, "");

    assert_harmless(&sandbox.run("run zero_shot").says("[2J"));
    sandbox.run("run --accept").exits(0);
    for command in ["export", "report --out -", "diff HEAD"] {
        assert_harmless(&sandbox.run(command).says("[2J"));
    }
    sandbox.run("report").exits(0);
    assert!(
        !sandbox
            .read("report.html")
            .contains(['\u{1b}', '\u{9b}', '\u{202e}'])
    );
    sandbox.run("export").says("\n\\u003a:error::b\n");
}

#[test]
fn escaped_json_still_reads_back_as_the_answer() {
    let sandbox = Sandbox::new();
    let server = Server::start(|_| completion(HOSTILE));
    server.serve(&sandbox, "");
    let request = json!({ "prompt": "Hi", "max_new_tokens": 5 }).to_string();
    let run = finish(&mut sandbox.command("complete --model tiny"), &request).exits(0);
    assert_harmless(&run);
    assert_eq!(
        serde_json::from_str::<Value>(&run.out).unwrap()["text"],
        HOSTILE
    );
}

#[test]
fn no_error_prints_a_servers_text_raw() {
    let sandbox = Sandbox::new();
    let server = Server::start(|_| reply(400, HOSTILE));
    server.serve(&sandbox, "");
    assert_harmless(&sandbox.run("run").exits(2).says("[2J"));
}

#[cfg(unix)]
#[test]
fn no_error_prints_a_file_name_raw() {
    let in_snapshots = format!("snapshots/tiny/small/{HOSTILE}/few_shot.snap");
    let in_cases = format!("cases/models/{HOSTILE}.yaml");
    for (path, command) in [
        (&in_snapshots, "export"),
        (&in_snapshots, "run --list"),
        (&in_cases, "run"),
    ] {
        let sandbox = Sandbox::new();
        assert_harmless(&sandbox.write(path, "x").run(command).says("[2J"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_an_error_and_no_panic() {
    let sandbox = Sandbox::new();
    let full_disk = || std::fs::File::create("/dev/full").unwrap();
    for arguments in [
        "run --list",
        "run --accept",
        "export",
        "diff snapshots",
        "report",
        "report --out -",
    ] {
        let run = finish(sandbox.command(arguments).stdout(full_disk()), "");
        run.exits(2)
            .says("cannot write")
            .says("No space left on device");
    }
    finish(sandbox.command("diff nothing").stderr(full_disk()), "").exits(2);
    sandbox
        .run("run --logfile missing/log")
        .exits(2)
        .says("cannot write the results");
}
