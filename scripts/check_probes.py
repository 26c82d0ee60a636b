"""Checks with RDKit that every respelling of the open data is the same molecule, and every twin's value right."""

import csv

from rdkit import Chem
from rdkit.Chem import Crippen, Descriptors, rdMolDescriptors

from measuring import ROOT, measure, read_snapshot

CHANGES = {
    Descriptors.MolWt: 15.999,
    rdMolDescriptors.CalcNumHBD: 1,
    rdMolDescriptors.CalcTPSA: 20.23,
}
CALCULATORS = {
    "computed_log_p": Crippen.MolLogP,
    "h_bond_acceptors": rdMolDescriptors.CalcNumHBA,
    "rotatable_bonds": rdMolDescriptors.CalcNumRotatableBonds,
    "stereocentres": rdMolDescriptors.CalcNumAtomStereoCenters,
}


def faults_of_calculators() -> list[str]:
    """Among the twins that the snapshots of `full` hold."""
    faults = []
    for name, calculate in CALCULATORS.items():
        queries = read_snapshot(ROOT / f"snapshots/smollm2-135m/full/{name}/few_shot.snap")["queries"]
        twins = [query["twin"] for query in queries if "twin" in query]
        print(f"{name}: {len(twins)} calculated twins")
        if not twins:
            faults.append(f"{name} has no twins")
        for twin in twins:
            if abs(calculate(Chem.MolFromSmiles(twin["smiles"])) - twin["truth"]) > 1e-4:
                faults.append(f"{name} of {twin['smiles']} is not {twin['truth']}")
    return faults


def main() -> None:
    files = sorted((ROOT / "cases/data/open").glob("*.csv"))
    spellings = sorted({row["smiles"] for file in files for row in csv.DictReader(file.read_text().splitlines())})
    probes, faults = measure("probes", data=spellings), faults_of_calculators()
    for smiles, probe in zip(spellings, probes, strict=True):
        identity = Chem.CanonSmiles(smiles)
        faults += [f"{one} is not {smiles}" for one in probe["respelled"] if Chem.CanonSmiles(one) != identity]
        if probe["twin"]:
            before, after = Chem.MolFromSmiles(smiles), Chem.MolFromSmiles(probe["twin"])
            if any(round(value(after) - value(before), 3) != change for value, change in CHANGES.items()):
                faults.append(f"{probe['twin']} is no twin of {smiles}")
    respelled = [one for probe in probes for one in probe["respelled"]]
    stereo = sum(any(mark in one for mark in "@/\\") for one in respelled)
    twins = sum(bool(probe["twin"]) for probe in probes)
    print(f"{len(spellings)} SMILES, {len(respelled)} respellings ({stereo} with stereochemistry), {twins} twins")
    print(f"{len(faults)} faults", *faults, sep="\n")
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
