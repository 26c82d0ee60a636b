//! PubChem's kinds of free text. The values here are made up.

use crate::support::BUNDLED;
use molrecall::internals::StatementReader;

/// Each row is a text, and its value or the start of the reason to leave it out.
#[track_caller]
fn check(property: &str, rows: &[(&str, &str)]) {
    let reader = StatementReader::new(&BUNDLED.properties[property]).unwrap();
    let read = |text| {
        reader.read("", text, Some(100.0)).map_or_else(
            |reason| format!("none: {reason}"),
            |value| value.to_string(),
        )
    };
    let is_right = |wanted: &str, found: &str| {
        found == wanted || (wanted.starts_with("none") && found.starts_with(wanted))
    };
    let wrong: Vec<_> = rows
        .iter()
        .map(|&(text, wanted)| (text, wanted, read(text)))
        .filter(|row| !is_right(row.1, &row.2))
        .collect();
    assert!(wrong.is_empty(), "text, wanted, read: {wrong:#?}");
}

#[test]
fn temperatures() {
    check(
        "boiling_point",
        &[
            ("300.5 °F at 760 mmHg (NTP, 1992)", "149.17"),
            ("150.00 to 151.00 °C. @ 760.00 mm Hg", "150.5"),
            ("81 °C at 15 mm Hg", "none: not at standard pressure"),
            ("81 °C, 2 kPa", "none: not at standard pressure"),
            ("81 °C (0.1 torr)", "none: not at standard pressure"),
            ("81 °C at 15", "none"),
            ("210 °C at 760 mm Hg; 81 °C at 15 mm Hg", "210"),
            ("777Â °C", "777"),
        ],
    );
    check(
        "melting_point",
        &[
            ("MP: 148-51 °C", "149.5"),
            ("-21 - -19 °C", "-20"),
            ("350 K", "76.85"),
            ("120 °C (from ethanol)", "120"),
            (">280 °C", "none: a bound"),
            ("greater than 400 °F (NTP, 1992)", "none: a bound"),
            ("205 °C (dec)", "none: decomposes"),
            ("205 °C; decomposes", "none: decomposes"),
            ("205 °C (sublimes)", "none: qualified by `sublimes`"),
            ("99 °C /hydrochloride/", "none: qualified"),
            (
                "99 °C; density 1.2 /hydrochloride/",
                "none: qualified by `hydrochloride`",
            ),
            ("40 °C; 70 °C", "none: several"),
            ("40-90 °C", "none: too wide"),
            ("- 40 °C", "none"),
            ("140", "none: no unit"),
        ],
    );
    check(
        "flash_point",
        &[
            ("214 °F (101 °C) (closed cup)", "101"),
            ("90.5 °C c.c., 96 °C o.c.", "90.5"),
            ("90 °C (open cup)", "none"),
            ("90 °C", "none"),
            ("50 °F (10 °F) (closed cup)", "none: several"),
        ],
    );
}

#[test]
fn units_and_conditions() {
    check(
        "density",
        &[
            ("Relative density (water = 1): 0.91", "0.91"),
            (
                "0.912 at 68 °F (USCG, 1999) - Less dense than water; will float",
                "0.912",
            ),
            ("1.021 g/cu cm at 20 °C/4 °C", "1.021"),
            ("0.95 at 20/4 °C", "0.95"),
            ("0.61 at -50 °C", "none: not at room temperature"),
            ("Bulk density: 8.2 lb/gal", "none"),
            ("2.1 (Air = 1)", "none"),
        ],
    );
    check(
        "henrys_law_constant",
        &[(
            "Henry's Law constant = 3.00X10-7 atm-cu m/mol at 25 °C",
            "3e-7",
        )],
    );
    check(
        "measured_log_p",
        &[
            ("log Kow = -0.77", "-0.77"),
            ("log Kow = 3.3 (est)", "none: estimated"),
            ("log Kow = 1.2 at pH 9", "none"),
        ],
    );
    check(
        "pka",
        &[
            ("pKa = 4.4 at 25 °C", "4.4"),
            ("pKb = 4.4", "none"),
            ("pKa1 = 2.1; pKa2 = 9.3", "none"),
        ],
    );
    check(
        "vapor_pressure",
        &[
            ("Vapor pressure, kPa at 20 °C: 4", "30.0025"),
            ("8.5 [mmHg]", "8.5"),
            ("5 mmHg at 59 °F ; 7 mmHg at 68 °F (NTP, 1992)", "7"),
        ],
    );
    check(
        "solubility",
        &[
            ("In water, 2.50X10+3 mg/L at 25 °C", "2500"),
            ("Solubility in water, g/100ml at 25 °C: 0.3", "3000"),
            ("0.01 M", "1000"),
            ("In ethanol, 50 g/L", "none"),
            ("less than 1 mg/mL at 70 °F", "none: a bound"),
        ],
    );
    check(
        "heat_of_combustion",
        &[
            ("9,000 cal/g", "3765.6"),
            ("-2100.5 kJ/mol (liquid)", "2100.5"),
        ],
    );
    check(
        "viscosity",
        &[
            ("3.3 mPa-sec at 25 °C; 1.5 mPa-sec at 50 °C", "3.3"),
            ("11 mm²/s", "none"),
        ],
    );
    check(
        "surface_tension",
        &[
            ("31 dynes/cm at 20 °C", "31"),
            ("31 N/m at 25 °C", "none: implausible"),
        ],
    );
    check(
        "refractive_index",
        &[("Index of refraction: 1.4444 at 20 °C/D", "1.4444")],
    );
    check(
        "vapor_density",
        &[("Relative vapor density (air = 1): 3.1", "3.1")],
    );
    check(
        "odor_threshold",
        &[
            ("Odor Threshold Low: 2.0 [ppm]", "2"),
            ("in water: 2.0 ppm", "none"),
        ],
    );
    check(
        "optical_rotation",
        &[(
            "Specific optical rotation: +52.5 deg at 20 °C/D (c = 10 in water)",
            "52.5",
        )],
    );
    check(
        "collision_cross_section",
        &[
            (
                "150.1 Ų [M+H]+ [CCS Type: DT; Method: single field]",
                "150.1",
            ),
            ("150 Ų [M-H]-", "none"),
        ],
    );
}

#[test]
fn a_rival_value_in_another_clause_drops_the_text() {
    check(
        "melting_point",
        &[
            ("88 °C; another source gives 102 °C", "none: several"),
            ("88 °C (from ether); 95 °C (from ligroin)", "none: several"),
            ("88 °C; 88.5 °C (recrystallized)", "88"),
            ("88 °C; decomposes at 240 °C", "88"),
        ],
    );
    check(
        "solubility",
        &[
            (
                "In water, 70 mg/L; also reported in the literature as 900 mg/L",
                "none: several",
            ),
            ("In water, 70 mg/L at 25 °C; in ethanol, 50 g/L", "70"),
        ],
    );
    check(
        "pka",
        &[
            ("pKa = 3.1; pK2 = 8.7", "none: several"),
            ("pKa = 3.1; Ka = 8X10-4 at 0 °C", "none: several"),
            ("pKa = 3.1 at 25 °C; pKa = 2.9 at 60 °C", "3.1"),
        ],
    );
}

#[test]
fn a_qualifier_is_not_lost_when_a_text_is_split() {
    check(
        "density",
        &[
            (
                "1.3 at 20 °C; 1.2 at 60 °C /50% aqueous solution/",
                "none: qualified",
            ),
            (
                "1.3 at 20 °C; 1.2 at 60 °C (50% solution)",
                "none: qualified",
            ),
            (
                "1.3 at 20 °C, 1.2 at 60 °C (gas)",
                "none: qualified by `gas`",
            ),
        ],
    );
    check(
        "solubility",
        &[
            ("In ethanol, 40 g/L at 10 °C, 50 g/L at 25 °C", "none"),
            ("In acetone, 9 g/L; 50 g/L at 25 °C", "none"),
        ],
    );
    check(
        "flash_point",
        &[("31 °C closed cup, 40 °C open cup /70% solution/", "none")],
    );
}

#[test]
fn series_and_harmless_notes_are_kept() {
    check(
        "viscosity",
        &[(
            "1.2 cP at 0 °C, 0.8 cP at 25 °C, and 0.5 cP at 50 °C",
            "0.8",
        )],
    );
    check(
        "solubility",
        &[("In water, 40 mg/L at 10 °C, 50 mg/L at 25 °C", "50")],
    );
    check(
        "boiling_point",
        &[("180 °C at 760 mm Hg, 70 °C at 12 mm Hg", "180")],
    );
    check(
        "pka",
        &[
            ("pKa = 9.1 (amine)", "9.1"),
            ("Dissociation constant: pKa = 4.7 (weak acid)", "4.7"),
        ],
    );
    check(
        "solubility_class",
        &[
            ("Insol in water; sol in alcohol", "insoluble"),
            ("Sl sol in water", "slightly soluble"),
        ],
    );
}

#[test]
fn classes() {
    check(
        "color",
        &[
            ("Clear, colourless oil", "colorless"),
            ("White to yellow powder", "none: names several"),
        ],
    );
    check(
        "form",
        &[
            ("Needles from ether", "solid"),
            (
                "Colorless liquid [Note: A solid below 50 degrees F]",
                "liquid",
            ),
        ],
    );
    check(
        "solubility_class",
        &[
            ("Soluble in ether, not soluble in water", "insoluble"),
            ("Soluble in ether", "none"),
            ("Miscible", "soluble"),
        ],
    );
    check(
        "corrosivity",
        &[
            ("Not corrosive to metals", "noncorrosive"),
            ("Will attack some plastics", "corrosive"),
        ],
    );
    check(
        "ph",
        &[
            ("pH = 2.4 (1% aqueous solution)", "acidic"),
            ("Strongly alkaline", "basic"),
        ],
    );
}
