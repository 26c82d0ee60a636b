//! Users' data, as spreadsheets save it.

use crate::support::{BUNDLED, Sandbox, load_table};
use molrecall::internals::{Draw, Property, Source, Table};

fn load(settings: &str, contents: impl AsRef<[u8]>) -> Result<String, String> {
    load_table("x.csv", settings, contents)
}

const CLEAN: &str = "CCO 78.2;CO -1234.5;";

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    for contents in [
        "smiles,value\nCCO,78.2\nCO,-1234.5",
        "id,flag,mol,value\n1,N,CCO ethanol,78.2\n2,N,CO |r|,=-1234.5",
        "\u{feff}SMILES;Value\r\nCO;-1234,5\r\nCCO;78,2\r\n;\r\n",
        "sep=;\nsmiles;value\nCCO;78,2\nCO;-1.234,5\n",
        "My table, 2024\n\nname\t Smiles \tVALUE\tnote\n\
         ethanol\t CCO\t78.20 \t\"a\nb\"\n\t\t\nx\tCO\t−1 234.5\n",
        "value|smiles\r7.82E+01|CCO\r-1234.5|CO\r",
        "\"smiles\",\"value\",,\n\"CCO\",\"78.2\",,\nsmiles,value,,\nCO,\"-1,234.5\"\n",
    ] {
        assert_eq!(load("", contents).as_deref(), Ok(CLEAN), "{contents:?}");
    }
    let utf16: Vec<u8> = "\u{feff}smiles\tvalue\nCCO\t78.2\nCO\t-1234.5"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(load("", utf16).as_deref(), Ok(CLEAN));
    let named = "columns: { smiles: Structure, value: BP (°C) }";
    assert_eq!(
        load(named, "value,structure,bp (°C)\n1,CCO,78.2\n2,CO,-1234.5").as_deref(),
        Ok(CLEAN)
    );
}

#[test]
fn an_open_decimal_mark_is_an_error_until_it_is_given() {
    let contents = "smiles;value\nCCO;1,234\nCO;5\n";
    assert!(
        load("", contents)
            .unwrap_err()
            .starts_with("x.csv:2: \"1,234\" may be a fraction or thousands")
    );
    assert_eq!(
        load("columns: { decimal: comma }", contents).as_deref(),
        Ok("CCO 1.234;CO 5;")
    );
    assert_eq!(
        load("columns: { decimal: point }", contents).as_deref(),
        Ok("CCO 1234;CO 5;")
    );
    assert_eq!(
        load("", "smiles;value\nCCO;1,234\nCO;0,789\n").as_deref(),
        Ok("CCO 1.234;CO 0.789;")
    );
}

#[test]
fn a_formatted_cid_is_its_digits() {
    let sandbox = Sandbox::empty();
    sandbox.write(
        "cases/data/own/x.csv",
        "cid;smiles;value\n27,914;C;1\n1.000;CC;1\n702.0;CCC;1\n007;CO;1\n64-17-5;N;1\n",
    );
    let property = Property {
        name: "x".into(),
        ..Property::default()
    };
    let source = Source {
        data_set: "own",
        property: &property,
        query_set: None,
        variables: &Default::default(),
    };
    let table = Table::load(&sandbox.path(""), source).unwrap();
    assert_eq!(
        Vec::from_iter(table.rows.into_iter().flat_map(|row| row.cid)),
        ["27914", "1000", "702", "007", "64-17-5"]
    );
}

#[test]
fn faults_name_the_file_line_and_cause() {
    for (contents, message) in [
        (
            "smiles,value\r\n\r\nCCO,1\r\n\r\nC1CC,2\r\nC(,3",
            "x.csv:5: invalid_smiles: invalid SMILES \"C1CC\"",
        ),
        (
            "smiles,value\nCCO,high\nCO,1",
            "x.csv:2: unreadable_value: the value \"high\" is not a number",
        ),
        ("smiles,value\nC C O,1", "holds a space"),
        (
            "smiles,value\nCCO,\nCO,>3",
            "every row is left out (not_measured 1, bound 1)",
        ),
        ("name,value\nethanol,1", "x.csv:1: no column holds SMILES"),
        (
            "a,b,value\nCCO,CCN,1",
            "x.csv:1: `a` and `b` both hold SMILES",
        ),
        (
            "smiles,value\nCCO,78,2",
            "x.csv:2: extra_cells: the row has more cells than the header",
        ),
        (
            "smiles,value,note\nCCO,78.2,\"open\nCO,1,x\n",
            "x.csv:2: a quote is never closed",
        ),
        (
            "smiles;value\nCCO;78.2\nCO;64,7",
            "x.csv:3: \"64,7\" has a decimal comma, but line 2 has a decimal point",
        ),
        (
            "title\nsmiles,value,Value\nCCO,1,2",
            "x.csv:2: two columns are named",
        ),
        (
            "smiles,result\nCCO,1",
            "x.csv:1: no header row has the columns `smiles` and `value`",
        ),
        (
            &format!("smiles,value\n{},1", "C".repeat(2001)),
            "limit of 2000 characters",
        ),
        (
            &format!("smiles,value\n{}", "C,1\n".repeat(5_000_200)),
            "limit of 5000000 rows",
        ),
    ] {
        let error = load("", contents).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
    assert!(
        load("", b"smiles,value,unit\nCCO,1,\xb0C")
            .unwrap_err()
            .contains("x.csv:2: this is not UTF-8")
    );
    assert!(
        load("scale: log10", "smiles,value\nCCO,0")
            .unwrap_err()
            .contains("x.csv:2: unreadable_value: 0 is not a possible")
    );
}

#[test]
fn classes_are_folded_checked_and_never_merged() {
    let listed = "kind: classification\nclasses: [solid, gas]";
    assert_eq!(
        load(listed, "smiles,value\nC,Gases\nCO,SOLID").as_deref(),
        Ok("C gas;CO solid;")
    );
    let error = load(listed, "smiles,value\nC,soild").unwrap_err();
    assert!(error.ends_with("unknown class \"soild\"; did you mean `solid`?"));
    let free = load(
        "kind: classification",
        "smiles,value\nC,BBB+\nCC,bbb-\nCCC,-1\nCO,1\nN,base\nO,bas",
    );
    assert_eq!(
        free.as_deref(),
        Ok("C bbb+;CC bbb-;CCC -1;CO 1;N base;O bas;")
    );
}

#[test]
fn all_bundled_data_loads() {
    for suite in BUNDLED.suites.values().filter(|suite| suite.data == "open") {
        for combination in suite.combinations(&BUNDLED) {
            let draw = Draw::new(&BUNDLED, suite, combination.task).unwrap();
            assert!(draw.pool.len() >= 20, "{}", combination.task);
        }
    }
}
