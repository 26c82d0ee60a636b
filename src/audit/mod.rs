//! `molrecall audit`: ranks the models of a table of predictions. It makes a property and a suite in
//! memory, and scores each model as a test of them would.

mod arguments;
mod input;
mod saved;
mod scores;

pub use arguments::{Arguments, Format};

use crate::baselines::Guesses;
use crate::cases::{Api, ModelCase, Probes, Prompt, Property, Suite, Task, check_text};
use crate::chemistry::value::Value;
use crate::completion::Completion;
use crate::data::MoleculeRows;
use crate::harness::{record, scoring};
use crate::plan::{Draw, Phrasing, QuestionSet, QuestionWriter};
use crate::review::ranking::{Entry, Ranking, SIZE_BASELINE, STRUCTURE_BASELINE};
use crate::score::analysis::TaskVerdict;
use crate::score::metrics::Metrics;
use crate::score::recital::Recital;
use crate::score::verdict::{PromptAnswers, judge_alone};
use crate::snapshot::{
    AnalysisSnapshot, LineValues, Provenance, Snapshot, Snapshots, Subject, TestName, TestSnapshot,
    VerdictLine,
};
use crate::support::number::round_metric;
use crate::support::parallel;
use crate::support::terminal;
use anyhow::{Result, anyhow};
use input::Input;
use scores::Cells;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

const PROMPT_NAME: &str = "zero_shot";
const PROMPT: &str = include_str!("../../cases/prompts/zero_shot.yaml");

pub struct Audit {
    pub ranking: Ranking,
    /// They have all their metrics only if a report is wanted.
    pub snapshots: Snapshots,
    /// The files that make it a test, by their paths in a project. Only if they are wanted.
    pub cases: BTreeMap<PathBuf, Vec<u8>>,
}

/// One model of the table.
struct Contestant {
    name: String,
    cells: Cells,
    roc_auc: Option<f64>,
}

pub fn run(arguments: &Arguments) -> Result<Audit> {
    let Input {
        property,
        classes,
        truths,
        predictions,
    } = Input::read(arguments)?;
    let name = arguments.name();
    let task = Task::from(&*name);
    let molecules = truths.rows.len();
    let saved_truths = arguments.save.is_some().then(|| truths.rows.clone());
    let suite_case = arguments.suite_case(&["any".into()], molecules, 1);
    let suite: Suite = check_text(&name, &suite_case.to_string())?;
    let draw = Draw::of_tables(truths, None, &property, &suite, &task)?;
    if draw.queries.len() < molecules {
        terminal::note(&format!(
            "this scores {} of the {molecules} molecules, drawn at random",
            draw.queries.len()
        ));
    }

    let rows: Vec<_> = draw
        .queries
        .iter()
        .map(|row| predictions.rows_of(&row.smiles))
        .collect();
    let contestant = |(model, name): (usize, &String)| {
        let repeats = 0..predictions.repeat_counts[model];
        let of_query = |rows: &Option<MoleculeRows>| {
            let answer = |repeat| rows.as_ref().map(|rows| rows.answer(model, repeat));
            repeats
                .clone()
                .map(|repeat| answer(repeat).unwrap_or_default())
                .collect()
        };
        let mut cells = rows.iter().map(of_query).collect();
        let roc_auc = match &classes {
            Some(classes) => scores::into_classes(
                &mut cells,
                &draw.queries,
                classes,
                arguments.positive.as_deref(),
            )?,
            None => None,
        };
        anyhow::Ok(Contestant {
            name: name.clone(),
            cells,
            roc_auc,
        })
    };
    let contestants = parallel::try_map(predictions.models.iter().enumerate(), contestant)?;

    let results = score_all(&contestants, &property, &draw, arguments.out.is_some())?;
    let entry =
        |(contestant, (test, verdict)): (&Contestant, &(TestSnapshot, VerdictLine))| Entry {
            roc_auc: contestant.roc_auc.map(round_metric),
            ..Entry::of_test(contestant.name.clone(), test, Some(verdict))
        };
    let mut entries = parallel::map(contestants.iter().zip(&results), entry);
    entries.extend(baselines(&draw, &property));

    let cases = saved_truths.map(|truths| {
        saved::cases(
            arguments,
            classes.as_ref(),
            &truths,
            &draw.queries,
            &contestants,
        )
    });
    Ok(Audit {
        ranking: Ranking::new(
            property.label.clone(),
            (&property).into(),
            draw.queries.len(),
            entries,
        ),
        snapshots: as_snapshots(&contestants, results, &task),
        cases: cases.transpose()?.unwrap_or_default(),
    })
}

/// Only a report needs all the metrics, whose intervals take most of the time.
fn score_all(
    contestants: &[Contestant],
    property: &Property,
    draw: &Draw,
    has_all_metrics: bool,
) -> Result<Vec<(TestSnapshot, VerdictLine)>> {
    let prompt: Prompt = check_text(PROMPT_NAME, PROMPT)?;
    let table: ModelCase = check_text("table", "recorded: table.csv")?;
    let writer = QuestionWriter {
        property,
        prompt: &prompt,
        draw,
        api: Api::Completions,
    };
    let mut by_repeats: HashMap<usize, QuestionSet> = HashMap::new();
    for repeats in BTreeSet::from_iter(contestants.iter().map(Contestant::repeats)) {
        let probes = Probes {
            more_repeats: repeats - 1,
            ..Probes::default()
        };
        by_repeats.insert(repeats, writer.question_set(probes)?);
    }
    let positions: HashMap<_, _> = (draw.queries.iter().map(|row| &row.smiles))
        .zip(0..)
        .collect();
    // They run a parallel loop of their own.
    draw.baselines.guesses();

    let score = |contestant: &Contestant| {
        let as_completion = |text: &String| Completion {
            text: text.clone(),
            ..Completion::default()
        };
        let of_query = |cells: &Vec<String>| Vec::from_iter(cells.iter().map(as_completion));
        let completions: Vec<_> = contestant.cells.iter().map(of_query).collect();
        let completion_of = |phrasing: &Phrasing| {
            let position: usize = positions[&phrasing.smiles];
            Ok(&completions[position][phrasing.request.repeat])
        };
        let scored = scoring::score(&by_repeats[&contestant.repeats()], completion_of, &table);
        let scored = scored.map_err(|error| anyhow!("{error}"))?;
        let recital = Recital::of(&scored.answers);
        let metrics = match has_all_metrics {
            true => Metrics::of(&scored.answers, &recital),
            false => Metrics::for_ranking(&scored.answers, &recital),
        };
        let test = record::test_snapshot(&scored, Provenance::default(), &recital, metrics);
        let asked = PromptAnswers {
            prompt: PROMPT_NAME,
            is_probed: true,
            answers: &scored.answers,
            control: None,
        };
        let verdict = TaskVerdict {
            task: Task::from(&*property.name),
            judgement: judge_alone(&asked, recital),
        };
        Ok((test, verdict.into()))
    };
    parallel::try_map(contestants, score)
}

impl Contestant {
    fn repeats(&self) -> usize {
        self.cells[0].len()
    }
}

fn baselines(draw: &Draw, property: &Property) -> [Entry; 2] {
    let entry = |name, guess: fn(&Guesses) -> &Value| {
        let pairs = draw.queries.iter().zip(draw.baselines.guesses());
        let lines = pairs.map(|(row, guesses)| LineValues {
            truth: row.value.clone(),
            value: Some(guess(guesses).clone()),
            repeats: Vec::new(),
        });
        Entry::of_baseline(name, &Vec::from_iter(lines), &property.into())
    };
    [
        entry(SIZE_BASELINE, |guesses| &guesses.by_heavy_atoms),
        entry(STRUCTURE_BASELINE, |guesses| &guesses.by_structure),
    ]
}

fn as_snapshots(
    contestants: &[Contestant],
    results: Vec<(TestSnapshot, VerdictLine)>,
    task: &Task,
) -> Snapshots {
    let mut snapshots = Snapshots::new();
    for (contestant, (test, verdict)) in contestants.iter().zip(results) {
        let name_of = |subject| TestName {
            model: contestant.name.clone(),
            suite: task.to_string(),
            subject,
        };
        let verdicts = AnalysisSnapshot {
            provenance: Provenance::default(),
            measures: String::new(),
            published: None,
            metrics: Default::default(),
            verdicts: vec![verdict],
        };
        let of_test = Subject::Task {
            task: task.clone(),
            prompt: PROMPT_NAME.into(),
        };
        snapshots.insert(name_of(of_test), Snapshot::Test(test));
        snapshots.insert(
            name_of(Subject::Analysis {
                name: "verdicts".into(),
            }),
            Snapshot::Analysis(verdicts),
        );
    }
    snapshots
}
