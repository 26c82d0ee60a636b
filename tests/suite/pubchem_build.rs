//! `molrecall data build`, against a server that speaks PubChem's protocol.

use crate::support::server::{Response, Seen, Server, reply, with_header};
use crate::support::{Run, SUITE_FILE, Sandbox};
use serde_json::{Value, json};
use std::time::Duration;

const BUILT: &str = "cases/data/pubchem/boiling_point.csv";

fn record(cids: Value, texts: &[&str]) -> Value {
    let data = texts
        .iter()
        .map(|text| json!({ "Value": { "StringWithMarkup": [{ "String": text }] } }));
    json!({ "SourceName": "Mock", "Data": Vec::from_iter(data), "LinkedRecords": { "CID": cids } })
}

fn pages(heading: &str) -> Vec<Value> {
    let kovats = |name, numbers: Value| json!({ "Name": name, "Value": { "Number": numbers } });
    match heading {
        "Boiling%20Point" => vec![
            json!([
                record(json!([1]), &["212 °F", "=SUM(A1)"]),
                record(json!([2]), &["-5 °C", "-6 °C"]),
                record(json!([3, 4]), &["1 °C"])
            ]),
            json!([
                record(json!([13]), &["9 °C"]),
                { "Data": [{ "Value": { "ExternalTableName": "t" } }] },
                record(json!([5]), &["7 °C"]),
            ]),
        ],
        "Chemical%20Classes" => vec![
            (20..98)
                .map(|cid: i32| {
                    record(
                        json!([cid]),
                        &[&format!("Kind {}", (cid - 20).isqrt() + (cid - 20) / 20)],
                    )
                })
                .collect(),
        ],
        _ => vec![json!([{
            "LinkedRecords": { "CID": [7] },
            "Data": [
                kovats("Standard polar", json!([1900])),
                kovats("Standard non-polar", json!([812.5])),
            ],
        }])],
    }
}

/// Every thirteenth CID is unknown, and every seventh has no XLogP.
fn compound(cid: u64) -> Value {
    let smiles: String = format!("{cid:b}")
        .chars()
        .map(|bit| if bit == '0' { "C" } else { "N" })
        .collect();
    let mut row = json!({
        "CID": cid,
        "SMILES": format!("O{smiles}"),
        "MolecularWeight": "46.07",
        "XLogP": -0.1,
    });
    row.as_object_mut().unwrap().retain(|key, _| {
        key == "CID" || !(cid.is_multiple_of(13) || (cid.is_multiple_of(7) && key == "XLogP"))
    });
    row
}

fn pubchem(seen: &Seen) -> Response {
    if let Some(rest) = seen.url.strip_prefix("/rest/pug/compound/cid/") {
        let cids = rest
            .split('/')
            .next()
            .unwrap()
            .split(',')
            .map(|cid| cid.parse().unwrap());
        return reply(
            200,
            json!({ "PropertyTable": { "Properties": Vec::from_iter(cids.map(compound)) } }),
        );
    }
    let query = seen
        .url
        .strip_prefix("/rest/pug_view/annotations/heading/JSON?heading=")
        .unwrap();
    let (heading, page) = query.split_once("&heading_type=Compound&page=").unwrap();
    let pages = pages(heading);
    let page = page.parse::<usize>().unwrap();
    pages
        .get(page - 1)
        .map_or(reply(500, "past the end"), |records| {
            let page = json!({ "Annotation": records, "Page": page, "TotalPages": pages.len() });
            reply(200, json!({ "Annotations": page }))
        })
}

fn build(sandbox: &Sandbox, server: &Server, arguments: &str) -> Run {
    sandbox.run(&format!(
        "data build {arguments} --base-url {}/rest",
        server.url
    ))
}

#[test]
fn every_text_ends_as_a_row_or_a_reason() {
    let sandbox = Sandbox::new();
    let server = Server::start(pubchem);
    build(&sandbox, &server, "boiling_point kovats_index")
        .exits(0)
        .says("boiling_point.csv: 3 rows")
        .says("5 texts left out");
    let built = sandbox.read(BUILT);
    assert!(
        built.starts_with("cid,smiles,value,source,text\n1,ON,100,Mock,212 °F\n2,ONC,-")
            && built.ends_with("5,ONCN,7,Mock,7 °C\n"),
        "{built}"
    );
    let left_out = sandbox.read("cases/data/pubchem/left_out/boiling_point.csv");
    for line in [
        "1,Mock,'=SUM(A1),no value",
        "3 4,Mock,1 °C,linked to several",
        ",,,linked to no",
        "13,Mock,9 °C,PubChem has no SMILES",
        "another value was drawn",
    ] {
        assert!(left_out.contains(line), "{line} is not in {left_out}");
    }
    assert!(
        sandbox
            .read("cases/data/pubchem/kovats_index.csv")
            .ends_with("7,ONNN,812.5,,812.5\n")
    );
    build(&sandbox, &server, "boiling_point").exits(0);
    assert_eq!(sandbox.read(BUILT), built);
}

#[test]
fn the_most_frequent_values_become_the_classes() {
    let sandbox = Sandbox::new();
    build(&sandbox, &Server::start(pubchem), "chemical_class").exits(0);
    let built = sandbox.read("cases/data/pubchem/chemical_class.csv");
    let classes: std::collections::HashSet<_> = built
        .lines()
        .skip(1)
        .map(|line| line.split(',').nth(2))
        .collect();
    assert!(
        classes.len() == 10 && !classes.contains(&Some("kind 0")),
        "{classes:?}"
    );
}

#[test]
fn computed_properties_get_a_pool_and_two_named_sets_within_the_rate_limit() {
    let sandbox = Sandbox::new();
    let server = Server::start(pubchem);
    build(&sandbox, &server, "computed_log_p --rows 150")
        .exits(0)
        .says("@first_100.csv: 80 rows")
        .says("@random.csv: 100 rows")
        .says("p.csv: 150 rows");
    let seen = server.seen();
    assert!(
        seen.len() > 6
            && seen
                .windows(7)
                .all(|run| run[6].at - run[0].at > Duration::from_secs(1))
    );
    sandbox
        .replace(SUITE_FILE, "data: own", "data: pubchem")
        .replace(SUITE_FILE, "boiling_point", "computed_log_p@first_100");
    sandbox.run("run --accept zero_shot").exits(0);
}

#[test]
fn a_busy_server_is_waited_for() {
    let server = Server::start(|seen| match seen.index {
        0 => reply(503, json!({ "Fault": { "Code": "PUGVIEW.ServerBusy" } })),
        2 => reply(200, "<html>Busy</html>"),
        3 => with_header(
            pubchem(seen),
            "X-Throttling-Control",
            "Request Count status: Yellow (60%)",
        ),
        _ => pubchem(seen),
    });
    build(&Sandbox::new(), &server, "boiling_point")
        .exits(0)
        .says("3 rows");
    assert!(server.seen()[4].at - server.seen()[3].at >= Duration::from_secs(1));
}

#[test]
fn a_failed_page_never_makes_a_shorter_file_and_the_build_resumes() {
    let faults: [(usize, fn() -> Response); 4] = [
        (1, || reply(503, "<html>")),
        (1, || {
            reply(200, json!({ "Fault": { "Code": "PUGVIEW.ServerBusy" } }))
        }),
        (1, || {
            reply(
                200,
                json!({ "Annotations": { "Annotation": [], "Page": 2, "TotalPages": 2 } }),
            )
        }),
        (2, || {
            reply(
                200,
                json!({ "PropertyTable": { "Properties": [compound(1)] } }),
            )
        }),
    ];
    for (index, fault) in faults {
        let sandbox = Sandbox::new();
        let server = Server::start(move |seen| {
            if seen.index == index {
                fault()
            } else {
                pubchem(seen)
            }
        });
        sandbox.write(BUILT, "earlier");
        build(&sandbox, &server, "boiling_point --retries 0")
            .exits(2)
            .says("`molrecall data build boiling_point` resumes");
        assert_eq!(sandbox.read(BUILT), "earlier");
        build(&sandbox, &server, "boiling_point")
            .exits(0)
            .says("3 rows");
        assert_eq!(server.seen().len(), 4);
    }
}
