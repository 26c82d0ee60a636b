"""Holds molrecall's fingerprints and scaffolds against RDKit's, on the open data or on the given CSV files."""

import csv
import sys
from pathlib import Path

from rdkit import Chem, RDLogger
from rdkit.Chem import rdFingerprintGenerator
from rdkit.Chem.Scaffolds import MurckoScaffold

from measuring import ROOT, measure


def main() -> None:
    RDLogger.DisableLog("rdApp.*")
    files = [Path(name) for name in sys.argv[1:]] or sorted((ROOT / "cases/data/open").glob("*.csv"))
    cells = {row["smiles"].strip() for file in files for row in csv.DictReader(file.read_text().splitlines())}
    spellings = sorted(smiles for smiles in cells if smiles and Chem.MolFromSmiles(smiles))
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    faults = []
    for smiles, ours in zip(spellings, measure("structures", data=spellings), strict=True):
        molecule = Chem.MolFromSmiles(smiles)
        if ours["bits"] != list(morgan.GetFingerprint(molecule).GetOnBits()):
            faults.append(f"{smiles} has another fingerprint")
        Chem.RemoveStereochemistry(molecule)
        scaffold = MurckoScaffold.MurckoScaffoldSmiles(mol=molecule)
        if ours["scaffold"] != scaffold:
            faults.append(f"{smiles} has the scaffold {scaffold}, and not {ours['scaffold']}")
    print(f"{len(spellings)} SMILES, {len(faults)} faults", *faults, sep="\n")
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
