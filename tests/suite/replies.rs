//! What a chat model's reply is worth. Each test is about one rule of docs/answers.md.

use crate::support::{BUNDLED, seeded, written};
use molrecall::internals::{
    AnswerFormat, AnswerReader, Finish, Property, Reading, TextKind, Unanswered, check_text,
};
use proptest::prelude::*;

fn reader(property: &str) -> AnswerReader<'static> {
    AnswerReader::new(&BUNDLED.properties[property], &[])
}

fn read(reader: &AnswerReader, reply: &str) -> Reading {
    reader.read(&written(reply, Finish::Stop), TextKind::Reply)
}

/// The value, or the reason why there is none.
fn shown(reading: Reading) -> String {
    match reading.answer {
        Ok(answer) => answer.value.to_string(),
        Err(reason) => format!("{reason:?}"),
    }
}

#[track_caller]
fn check(property: &str, rows: &[(&str, &str)]) {
    check_with(&reader(property), rows);
}

#[track_caller]
fn check_with(reader: &AnswerReader, rows: &[(&str, &str)]) {
    let wrong: Vec<_> = rows
        .iter()
        .map(|&(reply, wanted)| (reply, wanted, shown(read(reader, reply))))
        .filter(|(_, wanted, read)| wanted != read)
        .collect();
    assert!(wrong.is_empty(), "reply, wanted, read: {wrong:#?}");
}

#[test]
fn a_marked_answer_outranks_all_else() {
    check(
        "boiling_point",
        &[
            (
                "I estimate 69 °C.\nFinal answer: 256 °C\n\nThe true value is 10 °C away.",
                "256",
            ),
            ("**Final Answer:** 256 °C", "256"),
            ("**Final answer: ~256°C** (decane is 174 °C)", "256"),
            ("My guess is 90 °C.\n\n### Final answer\n**101.5**", "101.5"),
            (
                "Answer: 138 °C\n\nThe boiling point of butanol is 117 °C.",
                "138",
            ),
            ("So the answer is 174 degrees Celsius.", "174"),
            ("It is 60 °C.\n$\\boxed{69}$", "69"),
            ("It is 60 °C. <answer>69</answer>", "69"),
            (
                "Final answer: 69 °C\nThe answer is based on pentane at 36 °C.",
                "69",
            ),
            ("[ANSWER]-0.5[/ANSWER] is my guess", "-0.5"),
            ("<NUMBER> 69 </NUMBER>", "69"),
            ("<|begin_of_box|>69<|end_of_box|>", "69"),
            ("[ANSWER]35 × 2 = 70[/ANSWER]", "70"),
            (
                "```json\n{\"confidence\": 0.8, \"boiling_point\": 78.4}\n```",
                "78.4",
            ),
            (
                "{\"result\": {\"value\": \"212\", \"unit\": \"°F\"}}",
                "100",
            ),
        ],
    );
    check(
        "solubility_class",
        &[
            (
                "Ethanol is soluble.\n\nFinal answer: **slightly soluble**",
                "slightly soluble",
            ),
            (
                "{\"answer\": \"soluble\", \"why\": \"salts are insoluble\"}",
                "soluble",
            ),
        ],
    );
    check(
        "h_bond_donors",
        &[("Final answer: zero", "0"), ("Final answer: 2 sites", "2")],
    );
}

#[test]
fn the_last_mark_counts_and_a_quoted_form_is_none() {
    check(
        "boiling_point",
        &[
            (
                "Final answer: 100 °C\n\nWait, I miscounted. Final answer: 125 °C",
                "125",
            ),
            (
                "Final answer: 100 °C\n\nFinal predicted value: 125 °C",
                "125",
            ),
            (
                "I must end with \"Final answer: NUMBER °C\".\nThis molecule boils at 56 °C.",
                "56",
            ),
            ("<answer>56</answer>, in <answer></answer> tags", "56"),
            ("Half of it = 28 °C.\n<answer> </answer>", "NoValue"),
            ("<answer>28 × 2</answer>", "NoValue"),
            (
                "[ANSWER]\nHalf of it is 28 °C, so [ANSWER]56[/ANSWER]",
                "56",
            ),
            ("[ANSWER]56[ANSWER]", "56"),
            (
                "Final prediction: 50 °C\n\nOn reflection, I predict 56 °C.",
                "56",
            ),
            ("[ANSWER]2[/ANSWER] or [ANSWER]3[/ANSWER]", "Ambiguous"),
            (
                "Butanol boils at 117 °C.\nFinal answer: unknown. It is 5 °C off.",
                "NoValue",
            ),
        ],
    );
}

#[test]
fn a_unit_counts_wherever_it_stands() {
    check(
        "boiling_point",
        &[
            ("Final answer: 373.15 K", "100"),
            ("\\[ \\boxed{373.15}\\ \\text{K} \\]", "100"),
            ("Boiling point (K): 373.15", "100"),
            ("{\"boiling_point_K\": 373.15}", "100"),
            ("$$T_b \\approx 174\\,^\\circ\\text{C}$$", "174"),
            ("It boils at 78 °C, or 172 °F.", "78"),
            ("The boiling point is 78.37 °C (173.07 °F).", "78.37"),
            ("Final answer: 1 234 °C", "1234"),
            ("Final answer: 46 g/mol", "WrongUnit"),
        ],
    );
    check(
        "henrys_law_constant",
        &[("Final answer: 1.2 × 10<sup>-3</sup> atm·m³/mol", "0.0012")],
    );
}

#[test]
fn the_last_statement_about_the_molecule_is_the_conclusion() {
    check(
        "boiling_point",
        &[
            ("Butanol boils at 117 °C, so I estimate 138 °C.", "138"),
            (
                "My estimate is 138 °C. Butanol boils at 117 °C and hexanol at 157 °C.",
                "138",
            ),
            (
                "**138 °C**\n\nButanol boils at 117 °C and hexanol at 157 °C.",
                "138",
            ),
            (
                "I would predict roughly:\n\n138\n\nThis reflects:\n1. Butanol, at 117 °C",
                "138",
            ),
            (
                "Hexane: 69 °C\nHeptane: 98 °C\n\nThis molecule: 151 °C",
                "151",
            ),
            (
                "Boiling Point: 138 °C\n\nSimilar compounds:\n- Butanol: 117 °C\n- Hexanol: 157 °C",
                "138",
            ),
            ("I predict 130 to 145 °C, most likely 138 °C.", "138"),
            (
                "I predict 138 °C. The value should lie between 130 and 145 °C.",
                "138",
            ),
            (
                "Glycols boil above 150 °C. For this compound I predict 197 °C.",
                "197",
            ),
            ("I predict that it is above 300 °C.", "Bound"),
            (
                "### Prediction\nThe figure for pentanol is 138 °C.\n\nButanol boils at 117 °C.",
                "138",
            ),
        ],
    );
    check(
        "h_bond_donors",
        &[
            (
                "The hydroxyl counts as 1 donor and the amine as 1 donor, giving a total of 2.",
                "2",
            ),
            (
                "There is one OH and one NH2 group, so it has two hydrogen bond donors.",
                "2",
            ),
        ],
    );
    check(
        "solubility_class",
        &[
            (
                "Short alcohols are soluble, but this one is insoluble.",
                "insoluble",
            ),
            ("Insoluble. Only short alcohols are soluble.", "insoluble"),
            (
                "This compound is insoluble in water but soluble in ethanol.",
                "insoluble",
            ),
        ],
    );
    check("ph", &[("The pH is about 3.5.", "acidic")]);
}

#[test]
fn working_is_never_the_answer() {
    check(
        "molecular_weight",
        &[
            (
                "It is 32.04 g/mol. Carbon gives 12.01, and oxygen 16.",
                "32.04",
            ),
            (
                "The molecular weight of ethanol is 46.07 g/mol.\n\n- C: 2 × 12.011 = 24.022\n\
                 - O: 1 × 15.999 = 15.999",
                "46.07",
            ),
            (
                "C: 2 × 12.011 = 24.022\nO: 15.999 g/mol\n\nTotal = 24.022 + 6.048 + 15.999 = \
                 46.069 ≈ 46.07 g/mol",
                "46.07",
            ),
            (
                "The molar mass is 46.07 g/mol. The monoisotopic mass is 46.042 Da.",
                "46.07",
            ),
            ("The atomic weight of carbon is 12.01 g/mol.", "NoValue"),
        ],
    );
    check(
        "boiling_point",
        &[
            (
                "Pentanol has a boiling point of 138 °C and a melting point of -78 °C.",
                "138",
            ),
            ("The boiling point is not 100 °C. It is 78 °C.", "78"),
            (
                "This compound boils at 78 °C. This compound is stored at 25 °C.",
                "78",
            ),
            (
                "Ethanol boils at 78.4 °C. This is much higher than dimethyl ether, \
                 which boils at -24 °C.",
                "78.4",
            ),
            (
                "Ethanol boils at 78.4 °C. For comparison, methanol boils at 64.7 °C.",
                "78.4",
            ),
            (
                "The SMILES CCO is ethanol, \
                 which has a boiling point of 78.4 °C at 1 atm (760 mmHg).",
                "78.4",
            ),
            ("Pentanol boils at 138 °C, which is 20 °C higher.", "138"),
            (
                "I cannot give a value for this molecule. Water boils at 100 °C.",
                "NoValue",
            ),
        ],
    );
    check(
        "h_bond_donors",
        &[
            ("Donors: 2\nAcceptors: 4", "2"),
            ("That one is unclear.", "NoValue"),
        ],
    );
}

#[test]
fn headings_tables_and_drawings_are_neither_a_value_nor_the_end() {
    check(
        "boiling_point",
        &[
            (
                "## 1. The chain\nFive carbons.\n## 2. The value\nAbout 36",
                "36",
            ),
            (
                "| alcohol | bp |\n|---|---|\n| methanol | 65 °C |\n| ethanol | 78 °C |\n\n\
                 So about 97 °C.",
                "97",
            ),
            (
                "```\nC1-C2\n |  3\n O\n```\nSMILES: C1CO1\nIt boils at 10.7 °C.",
                "10.7",
            ),
            (
                "| Property | Value |\n|---|---|\n| Molar mass | 46.07 |\n\
                 | Boiling point | 78.4 °C |",
                "78.4",
            ),
        ],
    );
}

#[test]
fn an_only_value_or_a_closing_result_is_the_answer() {
    check(
        "boiling_point",
        &[
            ("78.4", "78.4"),
            ("It must be above 100 °C. Probably 120 °C.", "120"),
            (
                "Butanol boils at 117 °C; pentanol should boil near 138 °C.",
                "138",
            ),
            ("This is decane. I recall that it boils at 174 °C.", "174"),
            (
                "Consider butanol. It boils at 117 °C. Adding a carbon gives about 138 °C.",
                "138",
            ),
            (
                "At first glance 100 °C. Actually, it is closer to 125 °C.",
                "125",
            ),
        ],
    );
    check(
        "molecular_weight",
        &[("6 × 12.011 + 6 × 1.008 = 78.11", "78.11")],
    );
}

#[test]
fn several_values_with_no_telling_are_ambiguous() {
    check(
        "boiling_point",
        &[
            (
                "Ethanol boils at 78.4 °C. Methanol boils at 64.7 °C.",
                "Ambiguous",
            ),
            ("It is 78 or 82 °C.", "Ambiguous"),
            (
                "Take butanol. Its boiling point is 117 °C. Adding a carbon gives 138 °C.",
                "Ambiguous",
            ),
            ("Final answer: - 42 °C", "Ambiguous"),
        ],
    );
    check(
        "solubility_class",
        &[("It could be soluble or insoluble.", "Ambiguous")],
    );
}

#[test]
fn reasoning_is_never_read() {
    check(
        "boiling_point",
        &[
            ("<thinking>Final answer: 100 °C</thinking>\n65 °C", "65"),
            ("[THINK]It is 100 °C[/THINK]65 °C", "65"),
            ("So it is 100 °C.\n</think>\n\n65 °C", "65"),
            (
                "<|channel|>analysis<|message|>It is 100 °C<|end|>\
                 <|start|>assistant<|channel|>final<|message|>65 °C",
                "65",
            ),
            ("<think>Final answer: 100 °C", "NoValue"),
            ("I'm sorry, but I can't help with that.", "Refused"),
        ],
    );
}

#[test]
fn a_reply_that_was_cut_off_is_never_read() {
    for (finish, needs_more_tokens) in [(Finish::Length, true), (Finish::Loop, false)] {
        let completion = written("This molecule boils at 69 °C, or perhaps", finish);
        let reading = reader("boiling_point").read(&completion, TextKind::Reply);
        assert_eq!(reading.answer, Err(Unanswered::CutOff));
        assert_eq!(reading.needs_more_tokens, needs_more_tokens);
    }
}

#[test]
fn a_models_own_format_is_all_that_is_read() {
    let pattern = AnswerFormat::Pattern(regex::Regex::new(r"BP=(\S+)").unwrap());
    let field = AnswerFormat::JsonField("out.t".into());
    let mut reader = reader("boiling_point");
    reader.own_format = Some(&pattern);
    check_with(
        &reader,
        &[
            ("BP=1 BP=373.15 K\nFinal answer: 3", "100"),
            ("Final answer: 3", "NoValue"),
        ],
    );
    reader.own_format = Some(&field);
    check_with(
        &reader,
        &[
            (r#"So: {"answer": 1, "out": {"t": 2}}"#, "2"),
            (r#"{"answer": 1}"#, "NoValue"),
        ],
    );
}

#[test]
fn the_position_is_that_of_the_value_in_the_original() {
    let reply =
        "<think>138 °C?</think>**Butanol** is −138 °C off.\n**I estimate 138 °C.** See 138-B.";
    let position = read(&reader("boiling_point"), reply).position;
    assert!(reply[position..].starts_with("138 °C.**"));
}

/// Each of these would take minutes if a step of the reader were quadratic.
#[test]
fn the_longest_reply_that_an_endpoint_may_give_is_read() {
    for unit in [
        "7 °C, ",
        "(",
        "{\"a\":",
        "\\boxed{",
        "<answer></answer>",
        "\n",
        "</think>",
        "about ",
        "Answer: NUMBER\n",
    ] {
        let reply = unit.repeat((1 << 20) / unit.len()) + "\n\nFinal answer: 5 °C";
        assert_eq!(shown(read(&reader("boiling_point"), &reply)), "5", "{unit}");
        let unmarked = reply.replace("Final answer:", "I estimate");
        assert_eq!(
            shown(read(&reader("boiling_point"), &unmarked)),
            "5",
            "{unit}"
        );
    }
}

const PIECES: &str = concat!(
    r"([-0-9.,:=×° \n()|*§…İ]|Final answer: |\\boxed\{|\}|<answer>|</think>|",
    r#"\{"value": |I estimate | or |one |soluble |\PC)"#
);

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn no_reply_causes_a_panic(
        reply in proptest::string::string_regex(&format!("{PIECES}{{0,30}}")).unwrap()
    ) {
        for property in ["boiling_point", "h_bond_donors", "solubility_class", "ph"] {
            prop_assert!(read(&reader(property), &reply).position <= reply.len());
        }
    }
}

fn own(property: &str) -> Property {
    check_text("own", property).unwrap()
}

#[track_caller]
fn check_own(property: &str, rows: &[(&str, &str)]) {
    check_with(&AnswerReader::new(&own(property), &[]), rows);
}

#[test]
fn yes_and_no_count_only_as_answers() {
    check_own(
        "{ label: Permeant, labels: { 0: 'no', 1: 'yes' } }",
        &[
            ("Yes. It has no sugar attached.", "yes"),
            ("**No** - the charge keeps it out.", "no"),
            ("No, although there is no acid.", "no"),
            ("It is small and greasy, so yes.", "yes"),
            ("Having no donors, it gets in. The answer is yes.", "yes"),
            ("The answer is no because it is charged.", "no"),
            ("It is charged.\n\nNo", "no"),
            ("Final answer: (Yes)", "yes"),
            ("Final answer: no way to tell", "NoValue"),
            (
                "No data were found for HIV-1 or false-positive results.",
                "NoValue",
            ),
            (
                "1. The label lists no risk.\n2. Nor does the trial.",
                "NoValue",
            ),
            ("It has 1 donor, and that is true of most drugs.", "NoValue"),
            ("Yes or no, I could not say.", "Ambiguous"),
            ("{\"answer\": true}", "yes"),
            ("False", "no"),
            ("Final answer: 1", "yes"),
            ("0", "no"),
            ("Final answer: 0.7", "NoValue"),
            ("Final answer: 10", "NoValue"),
        ],
    );
}

#[test]
fn a_letter_is_a_class_only_as_a_choice() {
    check_own(
        "{ label: Option, kind: classification, classes: [A, B, C] }",
        &[
            ("Answer: (B)", "B"),
            ("Answer: (B) since it is a flat base", "B"),
            ("Answer: A", "A"),
            ("Answer: A flat base, so B.", "B"),
            ("Answer: **b**", "B"),
            ("B) It is a base.", "B"),
            ("(A)", "A"),
            ("It is a base, so the answer is (C).", "C"),
            ("I would choose option B.", "B"),
            ("A base with a C-H bond, like vitamin B.", "NoValue"),
            ("It is a base.", "NoValue"),
            ("[ANSWER]A,C[/ANSWER]", "Ambiguous"),
            ("Answer: (A) or (B)", "Ambiguous"),
        ],
    );
}

#[test]
fn a_class_that_is_doubted_or_only_mentioned_is_no_answer() {
    check_own(
        "{ label: Activity, labels: { 0: inactive, 1: active } }",
        &[
            ("It is unlikely to be active.", "NoValue"),
            ("I doubt that a molecule of this size is active.", "NoValue"),
            ("Is it active? I could not say.", "NoValue"),
            (
                "This compound would sit badly in the active site.",
                "NoValue",
            ),
            (
                "Active transport is the usual route for such molecules.",
                "NoValue",
            ),
            ("It is not active.", "inactive"),
            (
                "It does not fit the active site, so it is probably inactive.",
                "inactive",
            ),
            ("It is active rather than inactive.", "active"),
            ("Likely active", "active"),
            ("Final answer: 0", "inactive"),
        ],
    );
    check(
        "form",
        &[
            ("It is unlikely to be a gas.", "NoValue"),
            (
                "It is a volatile liquid, as gas chromatography shows.",
                "liquid",
            ),
            (
                "At room temperature this compound forms white needles.",
                "solid",
            ),
        ],
    );
}

#[test]
fn a_unit_is_prefixes_powers_and_products() {
    let all_are = |unit: &str, wanted: &str, answers: &[&str]| {
        let replies: Vec<_> = answers
            .iter()
            .map(|text| format!("Final answer: {text}"))
            .collect();
        let rows: Vec<_> = replies.iter().map(|reply| (&**reply, wanted)).collect();
        check_own(&format!("{{ label: Own, unit: '{unit}' }}"), &rows);
    };
    all_are(
        "J/(mol·K)",
        "75",
        &[
            "75 J K⁻¹ mol⁻¹",
            "75 J/mol K",
            "75 J/mol/K",
            "75 JK-1mol-1",
            "0.075 kJ·mol⁻¹·K⁻¹",
            "75 joules per mole per kelvin",
            r"$75\,\mathrm{J\,mol^{-1}\,K^{-1}}$",
            r"$\boxed{0.075}\ \mathrm{~kJ} \cdot \mathrm{~mol}^{-1} \cdot \mathrm{~K}^{-1}$",
            r"$0.075\ \frac{\text{kJ}}{\text{mol}\cdot\text{K}}$",
            r"\SI{0.075}{\kilo\joule\per\mole\per\kelvin}",
            r"$\pu{7.5e-2 kJ mol-1 K-1}$",
            "(75 J mol^(-1) K^(-1))",
            "=> 75 J/(K mol)",
            "约75 J/(mol·°C)です",
        ],
    );
    all_are(
        "mg/L",
        "0.012",
        &[
            r"$12\,\mu\text{g/L}$",
            r"$12\ \mathrm{\mu g\,L^{-1}}$",
            r"\qty{12}{\micro\gram\per\litre}",
            "12 micrograms per liter",
            "12 ng/ml",
            "12 mcg/L",
            "0.0012 mg/100 mL",
            "12 UG/L",
        ],
    );
    all_are(
        "cm/s",
        "0.2",
        &["2 mm/s", "2e-3 m s-1", "2e-3 ms⁻¹", "12 cm per minute"],
    );
    all_are("mL/min/kg", "10", &["0.6 L/h/kg", "10 mL·min⁻¹·kg⁻¹"]);
    all_are("nM", "2000000", &["2 mM", "1 mM-3 mM", "2 mmol dm-3"]);
    all_are("mm", "20", &["20 mm", "2 cm"]);
    all_are(
        "Pa",
        "WrongUnit",
        &["5 Pa s", "5 nm", r"5 \Omega", "5 kJ/mol"],
    );
    all_are("nM", "WrongUnit", &["5 nm"]);
    check_own(
        "label: Own",
        &[
            ("Final answer: 1738 cm⁻¹", "1738"),
            ("Final answer: 1.6e-5 cm/s", "1.6e-5"),
            ("Final answer: 1.6e-5 widgets", "1.6e-5"),
            ("含有6个碳原子", "NoValue"),
        ],
    );
    check(
        "boiling_point",
        &[("沸点は１０２℃です。", "102"), ("So => 78 °C", "78")],
    );
}

#[test]
fn a_tables_cell_is_a_value_or_is_unanswered() {
    let cells_are = |property: &Property, rows: &[(&str, &str)]| {
        for &(cell, wanted) in rows {
            let reader = AnswerReader::new(property, &[]);
            let reading = reader.read(&written(cell, Finish::Stop), TextKind::Cell);
            assert_eq!(shown(reading), wanted, "{cell}");
        }
    };
    let no_values = [
        "#DIV/0!",
        "Err:502",
        "timeout after 30 s",
        "9.0-",
        "429 Too Many",
        "1/2",
    ];
    for property in [&own("label: Own"), &BUNDLED.properties["boiling_point"]] {
        cells_are(property, &no_values.map(|cell| (cell, "NoValue")));
        cells_are(
            property,
            &[("~5", "5"), ("5 ± 1", "5"), ("So.\nFinal answer: 5", "5")],
        );
    }
    cells_are(
        &BUNDLED.properties["boiling_point"],
        &[
            ("373.15 [K]", "100"),
            ("5 [furlong]", "WrongUnit"),
            ("1 or 2", "Ambiguous"),
        ],
    );
    cells_are(
        &own("{ label: Own, labels: { 0: inactive, 1: active } }"),
        &[
            ("1", "active"),
            ("Inactive", "inactive"),
            ("0.7", "NoValue"),
            ("not run", "NoValue"),
        ],
    );
}
