//! Which rows of a data file are kept, and that none goes quietly.

use crate::support::server::off_by;
use crate::support::{DATA, SNAPSHOT, Sandbox, alcohols, load_table};

#[track_caller]
fn check(settings: &str, contents: impl AsRef<[u8]>, expected: &str) {
    assert_eq!(
        load_table("x.csv", settings, contents).as_deref(),
        Ok(expected)
    );
}

#[track_caller]
fn fails(settings: &str, contents: impl AsRef<[u8]>, message: &str) {
    let error = load_table("x.csv", settings, contents).unwrap_err();
    assert!(error.contains(message), "{error}");
}

#[test]
fn blanks_and_bounds_are_left_out() {
    check(
        "",
        "smiles,value\nC,1\nCC,\nCCC,NaN\nCO,>10\nCN,≤ 2\n,5\n",
        "C 1;3 not_measured;4 not_measured;5 bound;6 bound;7 no_structure;",
    );
    let export =
        "Smiles;Standard Relation;Standard Value;pChEMBL Value\nC;'=';1;9\nCC;'>';2;8\nCO;;3;7\n";
    check(
        "columns: { value: Standard Value }",
        export,
        "C 1;CO 3;3 bound;",
    );
    check(
        "columns: { value: pChEMBL Value }",
        export,
        "C 9;CO 7;3 bound;",
    );
    check(
        "columns: { value: Standard Value, relation: '' }",
        export,
        "C 1;CC 2;CO 3;",
    );

    let two_assays = "smiles,Ki qualifier,Ki,logD,sign\nC,<,1,2,\nCO,,3,4,GT\n";
    check("columns: { value: Ki }", two_assays, "CO 3;2 bound;");
    check("columns: { value: logD }", two_assays, "C 2;CO 4;");
    check(
        "columns: { value: logD, relation: sign }",
        two_assays,
        "C 2;3 bound;",
    );
}

#[test]
fn repeats_that_agree_give_one_value_and_others_none() {
    let spread = "C,-100\nCC,0\nCCC,100\nCCCC,200\n";
    let kept = "C -100;CC 0;CCC 100;CCCC 200;";
    let with = |rows: &str| format!("smiles,value\n{spread}{rows}");
    check(
        "",
        with("CO,50\nOC,90\n"),
        &format!("{kept}6 conflicting;7 conflicting;"),
    );

    let agreeing = load_table("x.csv", "", with("CO,50\nOC,51\n")).unwrap();
    let swapped = load_table("x.csv", "", with("OC,51\nCO,50\n")).unwrap();
    let without_line = |text: &str| text[..text.len() - "6 repeated;".len()].to_string();
    assert!(agreeing.ends_with(" repeated;") && agreeing.matches(';').count() == 6);
    assert_eq!(without_line(&agreeing), without_line(&swapped));

    // A thousandfold, though tiny beside the other values.
    let potencies = "smiles,value\nC,9000\nCC,20000\nCO,0.1\nCO,100\n";
    for scale in ["", "scale: log10"] {
        check(
            scale,
            potencies,
            "C 9000;CC 20000;4 conflicting;5 conflicting;",
        );
    }
    check(
        "kind: classification",
        "smiles,value\nC,a\nCO,a\nOC,b\n",
        "C a;3 conflicting;4 conflicting;",
    );
    let enantiomers = "smiles,value\nC[C@@H](N)O,1\nC[C@H](N)O,9\n";
    check("", enantiomers, "C[C@@H](N)O 1;C[C@H](N)O 9;");
}

#[test]
fn a_few_unreadable_rows_are_left_out_and_more_are_an_error() {
    let kept = load_table("x.csv", "", alcohols(38) + "C1CC,1\nCN,high\n").unwrap();
    assert!(kept.ends_with("40 invalid_smiles;41 unreadable_value;"));
    let blanks = "N,\n".repeat(100);
    fails(
        "",
        alcohols(37) + "C1CC,1\nCN,high\n" + &blanks,
        "2 of 39 rows cannot be read",
    );
}

#[test]
fn where_keeps_the_rows_that_it_names_and_labels_get_words() {
    let export = "smiles,value,type,ph\nC,1,IC50,7.0\nCC,x,Ki,7\nCO,0.0,ic50,7\nCN,1,EC50,5\n";
    check(
        "where: { type: IC50, ph: 7 }",
        export,
        "C 1;CO 0;3 filtered;5 filtered;",
    );
    let labelled = "where: { type: [IC50, EC50] }\nlabels: { 0: inactive, 1: active }";
    check(
        labelled,
        export,
        "C active;CN active;CO inactive;3 filtered;",
    );
    fails(
        "where: { type: Kd }",
        export,
        "x.csv:2: filtered: `type` is \"IC50\"",
    );
    fails(
        "where: { kind: Ki }",
        export,
        "x.csv:1: there is no column `kind`",
    );
    check(
        "kind: classification",
        "smiles,value\nC,+\nCC,-\nCO,\n",
        "C +;CC -;4 not_measured;",
    );
}

#[test]
fn where_and_labels_do_not_guess_what_a_comma_means() {
    let export = "smiles;value;dose\nC;1;1,0\nCC;2;1,000\nCO;3;1000\n";
    for dose in [1, 1000] {
        let settings = format!("where: {{ dose: {dose} }}");
        fails(&settings, export, "x.csv:3: \"1,000\" may be a fraction");
    }
    for (dose, decimal, expected) in [
        (1, "point", "C 1;3 filtered;4 filtered;"),
        (1, "comma", "C 1;CC 2;4 filtered;"),
        (1000, "point", "CC 2;CO 3;2 filtered;"),
        (1000, "comma", "CO 3;2 filtered;3 filtered;"),
    ] {
        let settings = format!("where: {{ dose: {dose} }}\ncolumns: {{ decimal: {decimal} }}");
        check(&settings, export, expected);
    }
    check(
        "where: { value: [1, 2], dose: '1,000' }",
        export,
        "CC 2;2 filtered;4 filtered;",
    );
    fails(
        "labels: { 1: low, 1000: high }\ncolumns: { value: dose }",
        export,
        "x.csv:3: \"1,000\" may be a fraction",
    );
}

#[test]
fn a_unit_column_is_converted_or_is_an_error() {
    let export = "smiles,value,units\nC,5,nM\nCC,2,µM\nCO,7,\n";
    check("unit: nM", export, "C 5;CC 2000;CO 7;");
    fails(
        "",
        export,
        "x.csv:3: the unit is \"µM\" here and \"nM\" above",
    );
    fails(
        "unit: mg/L",
        export,
        "x.csv:2: the unit \"nM\" cannot be converted to mg/L",
    );
    check("dimensionless: true", export, "C 5;CC 2;CO 7;");
    check(
        "unit: °C",
        "smiles,value,unit\nC,273.15,K\nCC,5,degC\n",
        "C 0;CC 5;",
    );
    check("", "smiles,value,unit\nC,5,mL/min/kg\n", "C 5;");
}

#[test]
fn a_byte_that_is_not_utf8_matters_only_in_a_column_in_use() {
    let contents = b"smiles,value,note \xb0C,BP \xb0C\nC m\xe9thane,1,25 \xb0C,2\n";
    check("", contents, "C 1;");
    fails(
        "where: { assay: patch clamp }",
        b"smiles,value,assay\nC,1,patch\xa0clamp\n",
        "x.csv:2: this is not UTF-8 text, in the column `assay`",
    );
    fails(
        "",
        b"smiles,value\nC,1\xa0000\n",
        "x.csv:2: this is not UTF-8 text, in the column `value`",
    );
    fails(
        "columns: { value: BP °C }",
        b"smiles,BP \xb0C\nC,1\n",
        "Some of the file is not UTF-8",
    );
}

#[test]
fn the_run_and_the_snapshot_count_the_rows_left_out_and_data_check_lists_them() {
    let sandbox = Sandbox::new();
    let server = off_by(1.0);
    server.serve(&sandbox, "");
    sandbox.write(DATA, alcohols(30) + "CN,>5\nCCN,\nCO,10.5\n");
    let counts = "(not_measured 1, bound 1, repeated 1)";
    let run = sandbox.run("run --accept").exits(0);
    assert_eq!(run.err.matches(counts).count(), 1);
    assert!(
        sandbox
            .read(SNAPSHOT)
            .contains("\nleft_out: {bound: 1, not_measured: 1, repeated: 1}\n")
    );
    sandbox.run("run").exits(0);

    sandbox
        .run("data check")
        .exits(0)
        .says("kept: 30 molecules of 33 rows")
        .says("values: 10.5 to 300.5 °C")
        .says("boiling_point.csv:32: bound: the value is \">5\"")
        .says("boiling_point.csv:33: not_measured");
    sandbox.write("cases/data/own/density.csv", "smiles,value\nx,1\n");
    sandbox
        .run("data check")
        .exits(2)
        .says("kept: 30")
        .says("density.csv:2: ");
    sandbox.run("data check boiling_point").exits(0);
    sandbox
        .run("data check boiling")
        .exits(2)
        .says("is no property or folder");
}
