//! Data files that are not plain CSV.

use crate::support::{DATA, Sandbox, load_table};
use flate2::Compression;
use flate2::write::GzEncoder;
use std::io::{Cursor, Write};

fn gzip(contents: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(contents).unwrap();
    packer.finish().unwrap()
}

/// Each sheet is its name and its cells, as `A1=text` or `B2=5`.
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
            (at, number) if number.parse::<f64>().is_ok() => {
                format!(r#"<c r="{at}"><v>{number}</v></c>"#)
            }
            (at, text) => format!(r#"<c r="{at}" t="inlineStr"><is><t>{text}</t></is></c>"#),
        };
        let cells: String = cells.split(' ').map(as_xml).collect();
        let xml = format!("<worksheet><sheetData><row>{cells}</row></sheetData></worksheet>");
        add(&format!("xl/worksheets/{name}.xml"), xml);
    }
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
