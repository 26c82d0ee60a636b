//! Data files that are not plain CSV.

use crate::support::{DATA, Sandbox, alcohols, load_table, repository};
use flate2::Compression;
use flate2::write::GzEncoder;
use std::fs;
use std::io::{Cursor, Write};

fn gzip(contents: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(contents).unwrap();
    packer.finish().unwrap()
}

/// Each sheet is its name and its cells, as `A1=text`, `B2=5` or `B3==1+1`. `0.2%` is shown as 20%,
/// and `C2:C4` merges cells.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, xml: String| {
        archive
            .start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    };
    let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |id: &str, kind, target: &str| {
        format!(r#"<Relationship Id="{id}" Type="{kinds}/{kind}" Target="{target}"/>"#)
    };
    let mut tabs = String::new();
    let mut links = String::new();
    for (name, cells) in sheets {
        tabs += &format!(r#"<sheet name="{name}" r:id="{name}"/>"#);
        links += &link(name, "worksheet", &format!("worksheets/{name}.xml"));
        let as_xml = |cell: &str| match cell.split_once('=').unwrap() {
            (at, share) if share.ends_with('%') => {
                format!(
                    r#"<c r="{at}" s="1"><v>{}</v></c>"#,
                    share.trim_end_matches('%')
                )
            }
            (at, formula) if formula.starts_with('=') => {
                format!(r#"<c r="{at}"><f>{}</f><v/></c>"#, &formula[1..])
            }
            (at, number) if number.parse::<f64>().is_ok() => {
                format!(r#"<c r="{at}"><v>{number}</v></c>"#)
            }
            (at, text) => format!(r#"<c r="{at}" t="inlineStr"><is><t>{text}</t></is></c>"#),
        };
        let (cells, merged): (Vec<_>, Vec<_>) =
            cells.split(' ').partition(|cell| cell.contains('='));
        let cells: String = cells.into_iter().map(as_xml).collect();
        let merged: String = merged
            .iter()
            .map(|at| format!(r#"<mergeCell ref="{at}"/>"#))
            .collect();
        let xml = format!(
            "<worksheet><sheetData><row>{cells}</row></sheetData>\
             <mergeCells>{merged}</mergeCells></worksheet>"
        );
        add(&format!("xl/worksheets/{name}.xml"), xml);
    }
    let formats = r#"<cellXfs><xf numFmtId="0"/><xf numFmtId="9"/></cellXfs>"#;
    add(
        "xl/styles.xml",
        format!("<styleSheet>{formats}</styleSheet>"),
    );
    let root = link("root", "officeDocument", "xl/workbook.xml");
    add(
        "_rels/.rels",
        format!("<Relationships>{root}</Relationships>"),
    );
    add(
        "xl/workbook.xml",
        format!(r#"<workbook xmlns:r="{kinds}"><sheets>{tabs}</sheets></workbook>"#),
    );
    add(
        "xl/_rels/workbook.xml.rels",
        format!("<Relationships>{links}</Relationships>"),
    );
    archive.finish().unwrap().into_inner()
}

#[test]
fn tabs_and_gzip() {
    let expected = Ok("CO 1.5;".to_string());
    assert_eq!(
        load_table("x.tsv", "", "smiles\tvalue\nCO\t1.5\n"),
        expected
    );
    let packed = gzip(b"smiles,value\nCO,1.5\n");
    assert_eq!(load_table("x.csv.gz", "", &packed), expected);
    assert_eq!(
        load_table("Any Name.CSV.GZ", "file: Any Name.CSV.GZ", &packed),
        expected
    );
    let cut_short = load_table("x.csv.gz", "", &packed[..packed.len() - 9]);
    assert!(cut_short.unwrap_err().starts_with("x.csv.gz: cannot read"));

    let sandbox = Sandbox::new();
    sandbox
        .write(&format!("{DATA}.gz"), packed)
        .run("run")
        .exits(2)
        .says("both exist");
}

#[test]
fn a_file_that_unpacks_past_the_limit_is_refused() {
    let bomb = gzip(&vec![b'C'; 1 << 20]).repeat(1025);
    let error = load_table("x.csv.gz", "", bomb).unwrap_err();
    assert!(error.contains("larger than the limit of 1 GiB"), "{error}");

    // The size that the first entry of the archive's directory states.
    let mut bomb = workbook(&[("data", "A1=smiles")]);
    let directory = bomb
        .windows(4)
        .position(|bytes| bytes == b"PK\x01\x02")
        .unwrap();
    bomb[directory + 24..directory + 28].copy_from_slice(&(2u32 << 30).to_le_bytes());
    let error = load_table("x.xlsx", "", bomb).unwrap_err();
    assert!(error.contains("larger than the limit of 1 GiB"), "{error}");
}

#[test]
fn a_workbook_is_read_from_the_sheet_that_has_the_columns() {
    let data =
        "A1=Title B3=SMILES D3=value B4=CO D4=0.30000000000000004 B6=CN B7=C D7=1.234 XFD1048576=x";
    let rows = "C 1.234;CO 0.3;6 not_measured;1048576 not_measured;".to_string();
    let one = workbook(&[("about", "A1=Notes"), ("data", data)]);
    assert_eq!(load_table("x.xlsx", "", &one), Ok(rows.clone()));
    assert_eq!(
        load_table("x.xlsx", "columns: { decimal: comma }", &one),
        Ok(rows.clone())
    );

    let two = workbook(&[("old", "A1=smiles B1=value A2=C B2=9"), ("data", data)]);
    assert!(
        load_table("x.xlsx", "", &two)
            .unwrap_err()
            .contains("`old` and `data` both have")
    );
    assert_eq!(
        load_table("x.xlsx", "columns: { sheet: data }", &two),
        Ok(rows)
    );
    assert!(
        load_table("x.xlsx", "", "smiles,value")
            .unwrap_err()
            .contains("not a readable workbook")
    );
}

#[test]
fn a_workbook_is_read_as_it_is_shown() {
    let load = |settings, cells: &str| {
        let cells = format!("A1=smiles B1=value C1=unit A2=C A3=CO {cells}");
        load_table("x.xlsx", settings, workbook(&[("data", &cells)]))
    };
    let shares = "B2=0.2% B3=0.07%";
    let rows = Ok("C 20;CO 7;".to_string());
    assert_eq!(load("unit: '%'", shares), rows);
    assert_eq!(
        load_table("x.csv", "unit: '%'", "smiles,value\nC,20%\nCO,7 %\n"),
        rows
    );
    assert!(
        load("", shares)
            .unwrap_err()
            .contains("\"20%\" is a percentage")
    );

    let merged = "B2=1 B3=2 C2=uM C2:C3";
    assert_eq!(load("unit: nM", merged), Ok("C 1000;CO 2000;".into()));
    assert_eq!(load("where: { unit: uM }", merged), Ok("C 1;CO 2;".into()));

    let error = load("", "B2=1 B3==B2+1").unwrap_err();
    assert!(error.starts_with("x.xlsx:3: the formula in the column `value` has no stored value"));
    assert_eq!(load("", "B2=1 B3=2 D3==B2+1"), Ok("C 1;CO 2;".into()));
}

#[test]
fn stray_quotes_swallow_no_row() {
    let text = "name|smiles|value\n\"a|C|1\nb|CO|2\nc|CN|3\n5\" d|CF|4\n\"two\nlines\"|CS|5\n";
    let rows = "C 1;CF 4;CN 3;CO 2;CS 5;";
    assert_eq!(
        load_table("x.tsv", "", text.replace('|', "\t")),
        Ok(rows.into())
    );
    let error = load_table("x.csv", "", text.replace('|', ",")).unwrap_err();
    assert!(
        error.starts_with("x.csv:2: a quote opens a cell that takes in 4 rows"),
        "{error}"
    );
}

#[test]
fn row_names_and_extra_cells_shift_no_value() {
    let from_r = "\"value\" \"smiles\"\n\"1\" 1.5 \"C\"\n\"7\" 2 \"CO\"\n";
    for separator in [" ", "\t", ","] {
        let table = load_table("x.txt", "", from_r.replace(' ', separator));
        assert_eq!(table, Ok("C 1.5;CO 2;".into()));
    }
    assert!(load_table("x.csv", "", "value,smiles\n78,4,C\n64,7,CO\n").is_err());

    let one_bad = alcohols(30).replace("\nCO,15.5", "\nCO,15,5");
    let table = load_table("x.csv", "", one_bad).unwrap();
    assert!(table.ends_with("CCO 20.5;2 extra_cells;"), "{table}");
}

#[test]
fn json_and_parquet() {
    let rows = Ok("C 1.1;CO 2;3 not_measured;".to_string());
    let lines = r#"{"smiles": "C", "value": 1.1, "note": "NaN"}
{"other": [1], "value": "2", "smiles": "CO"}
{"smiles": "CN", "value": NaN}"#;
    assert_eq!(load_table("x.jsonl", "", lines), rows);
    assert_eq!(
        load_table("x.json", "", format!("[{}]", lines.replace('\n', ",\n"))),
        rows
    );
    let error = load_table("x.jsonl", "", format!("{lines}\n{{\"smiles\": ")).unwrap_err();
    assert!(
        error.starts_with("x.jsonl:4: each row must be a JSON object"),
        "{error}"
    );

    // Written by pyarrow, with the values as 32-bit floats.
    for codec in ["snappy", "zstd"] {
        let file = fs::read(repository().join(format!("tests/fixtures/{codec}.parquet"))).unwrap();
        assert_eq!(load_table("x.parquet", "", &file), rows);
        assert!(
            load_table("x.parquet", "", &file[..99])
                .unwrap_err()
                .contains("not a readable")
        );
    }
}

#[test]
fn a_file_is_found_in_any_case_and_one_that_is_not_read_is_named() {
    assert_eq!(
        load_table("X.CSV", "", "smiles,value\nC,1\n"),
        Ok("C 1;".into())
    );
    for (file, contents, message) in [
        (
            "x.xls",
            &b"\xd0\xcf\x11\xe0"[..],
            "save it as .xlsx or .csv",
        ),
        ("x.zip", b"PK\x03\x04", "a zip archive"),
        ("x.smi", b"CCO 1\nCCN 2\n", "has no header"),
        (
            "x.csv",
            b"inchi,value\nInChI=1S/CH4/h1H4,1\n",
            "given as InChI",
        ),
    ] {
        let error = load_table(file, "", contents).unwrap_err();
        assert!(
            error.starts_with(file) && error.contains(message),
            "{error}"
        );
    }
}

#[test]
fn a_misspelt_column_falls_back_on_no_other() {
    let settings = "columns: { value: pIC5O }";
    let error = load_table("x.csv", settings, "smiles,Value,pIC50\nC,100,7\n").unwrap_err();
    assert!(error.contains("`pIC5O`"), "{error}");
}

/// Atoms are `SYMBOL X Y`, and bonds `FROM TO ORDER WEDGE`, with commas between.
fn sd_record(atoms: &str, bonds: &str, extra_lines: &str, value: &str) -> String {
    let mut lines = String::new();
    for atom in atoms.split(',') {
        let [symbol, x, y] = Vec::from_iter(atom.split(' '))[..] else {
            panic!("{atom}")
        };
        lines += &format!("{x:>5}.0000{y:>5}.0000    0.0000 {symbol:<3} 0  0  0  0  0  0\n");
    }
    for bond in bonds.split(',') {
        lines.extend(bond.split(' ').map(|number| format!("{number:>3}")));
        lines += "\n";
    }
    let counts = format!(
        "{:>3}{:>3}",
        atoms.split(',').count(),
        bonds.split(',').count()
    );
    format!(
        "\n\n\n{counts}  0  0  0  0  0  0  0  0999 V2000\n{lines}{extra_lines}M  END\n\
         >  <Value>  (1) \n{value}\n\n$$$$\n"
    )
}

#[test]
fn an_sd_file_gives_each_structure_with_its_stereochemistry_and_no_drawn_hydrogens() {
    let marvin =
        "M  STY  1   1 DAT\nM  SAL   1  1   1\nM  SDT   1 MRV_IMPLICIT_H\nM  SED   1 IMPL_H1\n";
    let records = [
        sd_record("C 0 0,O 1 0,H 2 0", "1 2 1 0,2 3 1 0", "", "1"),
        sd_record(
            "C 0 0,F 0 2,Cl 2 -1,Br -2 -1",
            "1 2 1 1,1 3 1 0,1 4 1 0",
            "",
            "2",
        ),
        sd_record(
            "N 0 0,C 1 1,C 1 2,C -1 2,C -1 1",
            "1 2 4 0,2 3 4 0,3 4 4 0,4 5 4 0,5 1 4 0",
            marvin,
            "3",
        ),
        sd_record("C 0 0,N 1 0", "1 2 1 0", "M  CHG  1   2   1\n", ">4"),
    ];
    let expected = Ok("CO 1;F[C@@H](Cl)Br 2;c1cc[nH]c1 3;54 bound;".to_string());
    assert_eq!(load_table("x.sdf", "", records.concat()), expected);
    assert_eq!(
        load_table(
            "x.sdf.gz",
            "",
            gzip(records.concat().replace('\n', "\r\n").as_bytes())
        ),
        expected
    );

    let damaged = format!("{}broken\n$$$$\n", records[0]);
    assert!(
        load_table("x.sdf", "", damaged)
            .unwrap_err()
            .contains("x.sdf:15: invalid_smiles")
    );
}
