//! SD files. Each record is a row, whose columns are its fields, its structure and its title.

use super::{IsHeader, RawRow, Sheet};
use crate::chemistry::molecule::smiles_of;
use crate::data::left_out::Reason;
use crate::support::parallel;
use crate::support::static_regex;
use anyhow::{Context, Result};
use chematic_core::{AtomIdx, Molecule};
use chematic_mol::SdfRecordReader;
use csv::StringRecord;
use std::collections::{BTreeMap, BTreeSet};

/// The columns that a record has, unless one of its fields has the same name.
const STRUCTURE: &str = "smiles";
const TITLE: &str = "name";

/// A record's fields, by their names in lower case.
type Fields = BTreeMap<String, String>;

pub fn sheet<'a>(text: &str, is_header: IsHeader) -> Option<Sheet<'a>> {
    let mut blocks = Vec::new();
    let mut line = 1;
    for block in static_regex!(r"(?m)^\$\$\$\$.*\n?").split(text) {
        if !block.trim().is_empty() {
            blocks.push((line, block));
        }
        line += block.matches('\n').count() as u64 + 1;
    }
    let records = parallel::map(blocks, |(line, block)| (line, fields_of(block)));

    let readable = records.iter().flat_map(|(_, fields)| fields);
    let names: BTreeSet<_> = readable.flat_map(Fields::keys).cloned().collect();
    let header = StringRecord::from_iter(&names);
    let row = move |(line, fields): (u64, Result<Fields>)| {
        Ok(match fields {
            Ok(fields) => {
                let cell = |name| fields.get(name).map_or("", String::as_str);
                RawRow::new(line, names.iter().map(cell).collect())
            }
            Err(cause) => RawRow {
                fault: Some(Reason::InvalidSmiles.because(format!("{cause:#}"))),
                ..RawRow::new(line, StringRecord::new())
            },
        })
    };
    is_header(&header).then(|| Sheet {
        header: RawRow::new(1, header),
        rows: Box::new(records.into_iter().map(row)),
    })
}

fn fields_of(block: &str) -> Result<Fields> {
    let record = SdfRecordReader::new(block)
        .next()
        .context("the record is empty")??;
    let mut fields: Fields = BTreeMap::from_iter(record.properties)
        .into_iter()
        .filter(|(_, text)| !text.trim().is_empty())
        .map(|(name, text)| (name.to_lowercase(), text))
        .collect();
    if !fields.contains_key(STRUCTURE) {
        fields.insert(
            STRUCTURE.into(),
            smiles_of(&with_marvin_hydrogens(record.mol, block)?),
        );
    }
    fields.entry(TITLE.into()).or_insert(record.meta.name);
    Ok(fields)
}

/// Aromatic bonds leave open which nitrogen has a hydrogen. Marvin, and so BindingDB, says that in
/// a data group, which the library does not read.
fn with_marvin_hydrogens(mut molecule: Molecule, block: &str) -> Result<Molecule> {
    let data_group = static_regex!(
        r"(?x)
        M\ +SAL\ +[0-9]+\ +1\ +(?<atom>[0-9]+)\ *\n
        M\ +SDT\ +[0-9]+\ +MRV_IMPLICIT_H.*\n
        (?:M\ +SDD.*\n)?
        M\ +SED\ +[0-9]+\ +IMPL_H(?<count>[0-9])"
    );
    for found in data_group.captures_iter(block) {
        let number: u32 = found["atom"].parse()?;
        let (index, atom) = (molecule.atoms())
            .find(|&(AtomIdx(index), _)| index + 1 == number)
            .with_context(|| format!("there is no atom {number}"))?;
        let mut atom = atom.clone();
        atom.hydrogen_count = Some(found["count"].parse()?);
        molecule = molecule.with_atom_replaced(index, atom)?;
    }
    Ok(molecule)
}
