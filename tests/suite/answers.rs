//! What a base model's continuation is worth.

use crate::support::{BUNDLED, seeded, written};
use molrecall::internals::{
    AnswerReader, Finish, Property, TextKind, Unanswered, Value, format_number,
};
use proptest::prelude::*;

fn read(property: &str, text: &str, finish: Finish) -> Option<Value> {
    let classes = [
        "alkane",
        "haloalkane",
        "amine",
        "amino acid",
        "carboxylic acid",
    ]
    .map(String::from);
    AnswerReader::new(&BUNDLED.properties[property], &classes)
        .read(&written(text, finish), TextKind::Continuation)
        .answer
        .ok()
        .map(|answer| answer.value)
}

/// Each row is an answer and its value, which is empty if it is unanswered.
#[track_caller]
fn check(property: &str, finish: Finish, rows: &[(&str, &str)]) {
    let shown = |text| {
        read(property, text, finish)
            .map(|value| value.to_string())
            .unwrap_or_default()
    };
    let wrong: Vec<_> = rows
        .iter()
        .map(|&(text, wanted)| (text, wanted, shown(text)))
        .filter(|row| row.1 != row.2)
        .collect();
    assert!(wrong.is_empty(), "answer, wanted, read: {wrong:#?}");
}

#[test]
fn signs_separators_and_exponents() {
    let signs = [
        ("−1.25", "-1.25"),
        ("–0.3", "-0.3"),
        ("minus 2", "-2"),
        ("+.5", "0.5"),
        ("logP=-1.5", "-1.5"),
        (" - 2", ""),
    ];
    check("computed_log_p", Finish::Stop, &signs);
    check(
        "molecular_weight",
        Finish::Stop,
        &[
            ("1,202.6", "1202.6"),
            ("1 202.6 g/mol", "1202.6"),
            ("1\u{202f}202.6", "1202.6"),
            ("<NUMBER> 58.08 </NUMBER>", "58.08"),
            ("[ANSWER]58.08[/ANSWER]", "58.08"),
            ("46,07", "46.07"),
            ("\n180.16", "180.16"),
            ("1e999", ""),
        ],
    );
    let thousandths = [
        "1.2e-3",
        "1.2 × 10^-3",
        "1.2X10-3",
        "1.2×10⁻³",
        r"$1.2 \times 10^{-3}$",
        "1.2E-03 atm·m³/mol",
    ];
    check(
        "henrys_law_constant",
        Finish::Stop,
        &thousandths.map(|text| (text, "0.0012")),
    );
}

#[test]
fn both_ends_of_a_range_share_one_exponent() {
    check("density", Finish::Stop, &[("1-1.4 x 10^-3", "0.0012")]);
    check(
        "henrys_law_constant",
        Finish::Stop,
        &[("1-4 x 10^-3", "0.002")],
    );
}

#[test]
fn numbers_in_names_conditions_and_lists_are_not_the_value() {
    check(
        "computed_log_p",
        Finish::Stop,
        &[
            ("The XLogP3-AA value is 2.4.", "2.4"),
            ("At pH 7.4 and 25 °C it is 1.1", "1.1"),
        ],
    );
    check(
        "molecular_weight",
        Finish::Stop,
        &[
            ("46.07 g/mol at 25 C", "46.07"),
            ("The molecular weight of C2H6O is **46.07**.", "46.07"),
            ("[START_SMILES]C1CCCCC1[END_SMILES]", ""),
            ("[START_SMILES]C%10CC(=O)1", ""),
            ("C=1C=CC=CC=1 weighs 78.11", "78.11"),
            ("It has 6 carbon atoms", ""),
            ("With 6 C atoms and 6 H atoms it is 78 Da", "78"),
            ("1,2-dichloroethane, CAS 107-06-2, and butan-2-ol", ""),
            ("Steps:\n1. Count the atoms\n2. Add them", ""),
            ("46.07 (water is 18 g/mol)", "46.07"),
            ("\n| XLogP3-AA Log P | 3.2", ""),
            (" unknown\n\nQuestion: What is 2 + 2?", ""),
        ],
    );
}

#[test]
fn units_ranges_and_reasoning() {
    check(
        "boiling_point",
        Finish::Stop,
        &[
            ("298.15 K", "25"),
            ("212 °F", "100"),
            ("32 degrees Fahrenheit", "0"),
            (r"78^\circ C", "78"),
            ("100 degrees", "100"),
            ("78-80 °C", "79"),
            ("78 °C to 80 °C", "79"),
            ("between 78 and 80 °C", "79"),
            ("-12 to -10 °C", "-11"),
            ("56 ± 2 °C", "56"),
            ("At 1 atm it boils at 56 °C", "56"),
            ("2-Propanol is a colourless liquid", ""),
            ("> 300 °C", ""),
            ("With 6 C atoms and 3 C-F bonds it boils at 56 °C", "56"),
            ("100 g/mol", ""),
            ("<think>The last example was 100 °C.</think>64.7 °C", "64.7"),
            ("<think>The last example was 100 °C.", ""),
        ],
    );
    check(
        "density",
        Finish::Stop,
        &[
            ("789 kg/m3", "0.789"),
            ("0.79 g/cm³", "0.79"),
            ("0,789", "0.789"),
            ("-0.5", "-0.5"),
            ("2 g/km", ""),
        ],
    );
    check(
        "heat_of_combustion",
        Finish::Stop,
        &[("-100 kcal/mol", "418.4")],
    );
}

#[test]
fn a_range_on_a_log_scale_counts_as_its_centre_on_that_scale() {
    let rows = [
        ("100 to 1000", "316.228"),
        ("0.1-10 cP", "1"),
        ("0 to 10", ""),
        ("550", "550"),
    ];
    check("viscosity", Finish::Stop, &rows);
}

/// Each of these would take minutes if a step of the reader were quadratic.
#[test]
fn the_longest_reply_that_an_endpoint_may_give_is_read() {
    let repeated = |unit: &str| unit.repeat((1 << 20) / unit.len());
    let number = |text: String| read("boiling_point", &text, Finish::Stop);
    assert_eq!(number(repeated("1 ")), Some(Value::Number(1.0)));
    assert_eq!(
        number(format!("It is {}7 °C", repeated("1 "))),
        Some(Value::Number(7.0))
    );
    for unit in ["-", "(", "a"] {
        let class = read("form", &(repeated(unit) + " solid"), Finish::Stop);
        assert_eq!(class, Some(Value::Class("solid".into())));
    }
}

#[test]
fn counts() {
    let rows = [
        ("two", "2"),
        ("2.5", "2.5"),
        ("It has no hydrogen bond donors.", "0"),
        ("It has 3 hydrogen bond donors", "3"),
    ];
    check("h_bond_donors", Finish::Stop, &rows);
    check(
        "h_bond_donors",
        Finish::Stop,
        &[
            ("It is one of the 20 amino acids", ""),
            ("It has 2 hydrogen atoms", ""),
            ("No, 2.", "2"),
            ("That one is unclear.", ""),
        ],
    );
    assert!(
        !BUNDLED.properties["h_bond_donors"].is_possible(2.5)
            && !BUNDLED.properties["density"].is_possible(-0.5)
    );
}

#[test]
fn a_value_that_the_token_limit_cut_is_unanswered() {
    let unfinished = [
        "It is 18",
        "18.",
        "1,",
        "1,20",
        "78-",
        "78 to",
        "78 to 8",
        "1.2e",
        "1.2e-",
        "1.2 × 1",
        "1.2 × 10^",
        "212 °",
        "212 degrees",
    ];
    check(
        "boiling_point",
        Finish::Length,
        &unfinished.map(|text| (text, "")),
    );
    check(
        "boiling_point",
        Finish::Length,
        &[
            ("100 °C", "100"),
            ("100\nSMILES", "100"),
            ("100. It is a", "100"),
            ("100 °C to", ""),
        ],
    );
    check(
        "color",
        Finish::Length,
        &[("It is red", ""), ("It is red and", "red")],
    );
}

#[test]
fn a_unit_of_the_users_own_is_read() {
    let property = Property {
        label: "Rate".into(),
        unit: Some("mL/min/kg".into()),
        ..Default::default()
    };
    let answer = AnswerReader::new(&property, &[])
        .read(
            &written("At 37 °C, 12 mL/min/kg", Finish::Stop),
            TextKind::Continuation,
        )
        .answer
        .unwrap();
    assert_eq!(answer.value, Value::Number(12.0));
}

#[test]
fn a_property_with_no_unit_takes_any_unless_it_is_dimensionless() {
    let read = |dimensionless, text| {
        let property = Property {
            label: "Hydration free energy".into(),
            dimensionless,
            ..Default::default()
        };
        let reader = AnswerReader::new(&property, &[]);
        let reading = reader.read(&written(text, Finish::Stop), TextKind::Continuation);
        reading.answer.map(|answer| answer.value)
    };
    assert_eq!(read(false, "-4.1 kcal/mol"), Ok(Value::Number(-4.1)));
    assert_eq!(
        read(false, "At 298 K, -4.1 kcal/mol"),
        Ok(Value::Number(-4.1))
    );
    assert_eq!(read(true, "-4.1 kcal/mol"), Err(Unanswered::WrongUnit));
}

#[test]
fn an_unanswered_continuation_has_its_reason() {
    for (text, finish, reason) in [
        (" 18", Finish::Length, Unanswered::CutOff),
        (" The boiling point is", Finish::Length, Unanswered::CutOff),
        ("", Finish::Refused, Unanswered::Refused),
        (" high", Finish::Stop, Unanswered::NoValue),
        (" > 300 °C", Finish::Stop, Unanswered::Bound),
        (" - 5 °C", Finish::Stop, Unanswered::Ambiguous),
        (" 46 g/mol", Finish::Stop, Unanswered::WrongUnit),
    ] {
        let reader = AnswerReader::new(&BUNDLED.properties["boiling_point"], &[]);
        let reading = reader.read(&written(text, finish), TextKind::Continuation);
        assert_eq!(reading.answer, Err(reason), "{text}");
        assert!(!reading.needs_more_tokens);
    }
}

#[test]
fn classes() {
    check(
        "solubility_class",
        Finish::Stop,
        &[
            ("SOLUBLE", "soluble"),
            ("It is not soluble in water", "insoluble"),
            ("It isn't soluble", "insoluble"),
            ("non-soluble", "insoluble"),
            ("Slightly soluble.", "slightly soluble"),
            ("miscible", "soluble"),
            ("It is not readily soluble", ""),
            ("Not insoluble, but slightly soluble", "slightly soluble"),
            ("solubility", ""),
        ],
    );
    check(
        "chemical_class",
        Finish::Stop,
        &[
            ("Haloalkanes", "haloalkane"),
            ("one of the amino acids", "amino acid"),
            ("an acid", ""),
        ],
    );
    check(
        "form",
        Finish::Stop,
        &[
            ("Gases", "gas"),
            ("neither a solid nor a gas: a liquid", "liquid"),
            ("white needles", "solid"),
        ],
    );
    check(
        "ph",
        Finish::Stop,
        &[
            ("alkaline", "basic"),
            ("pH 3.5", "acidic"),
            ("7", "neutral"),
        ],
    );
    // A model that only repeats the options has not chosen one.
    check(
        "form",
        Finish::Stop,
        &[
            ("Choose from: gas, liquid, solid.", ""),
            ("solid or liquid", ""),
        ],
    );
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_number_as_examples_show_it_reads_back(
        digits in -999_999..999_999i32,
        power in -14..14i32,
    ) {
        let number: f64 = format!("{digits}e{power}").parse().unwrap();
        let text = format!(" {} °C", format_number(number));
        prop_assert_eq!(read("boiling_point", &text, Finish::Stop), Some(Value::Number(number)));
    }

    #[test]
    fn no_text_causes_a_panic(
        text in r"([-+0-9.,eEx×^°CK /\n(\[\])²⁻−—]|to |10|between |\PC){0,24}",
        is_cut_off: bool,
    ) {
        let finish = if is_cut_off { Finish::Length } else { Finish::Stop };
        for property in ["boiling_point", "h_bond_donors", "ph"] {
            let number = read(property, &text, finish).and_then(|value| value.number());
            prop_assert!(number.is_none_or(f64::is_finite));
        }
    }
}
