//! The errors of Galactica 1.3B, from Zhao, Edwards and Ji (2023).

/// The paper's own prompts, which head the columns below.
const PROMPTS: [&str; 4] = ["table", "zero_shot", "few_shot", "few_shot_random"];
const RMSE_BY_TASK: [(&str, [f64; 4]); 4] = [
    (
        "molecular_weight@first_100",
        [150.69, 120.51, 225.07, 454.66],
    ),
    ("computed_log_p@first_100", [2.501, 4.252, 5.362, 4.654]),
    ("molecular_weight@random", [122.6, 96.28, 126.49, 243.86]),
    ("computed_log_p@random", [1.537, 3.372, 2.096, 3.912]),
];

pub fn rmse(task: &str, prompt: &str) -> Option<f64> {
    let (_, row) = RMSE_BY_TASK.iter().find(|(name, _)| *name == task)?;
    let column = PROMPTS.iter().position(|name| *name == prompt)?;
    Some(row[column])
}
