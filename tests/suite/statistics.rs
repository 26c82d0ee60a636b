//! Each statistic against SciPy, on the inputs that scripts/reference_statistics.py wrote.

use molrecall::internals::stats::{self, Tail, TestResult};
use serde_json::Value;

/// Some inputs, and what SciPy makes of them.
struct Case(Value);

impl Case {
    fn numbers(&self, name: &str) -> Vec<f64> {
        match &self.0[name] {
            Value::Array(items) => items.iter().map(|item| item.as_f64().unwrap()).collect(),
            single => vec![single.as_f64().unwrap()],
        }
    }

    #[track_caller]
    fn assert_within(&self, name: &str, ours: &[f64], tolerance: f64) {
        let theirs = self.numbers(name);
        assert_eq!(ours.len(), theirs.len());
        for (ours, theirs) in ours.iter().zip(theirs) {
            assert!(
                (ours / theirs - 1.0).abs() < tolerance,
                "{name}: {ours} against {theirs}"
            );
        }
    }
}

#[test]
fn statistics_agree_with_scipy() {
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../fixtures/statistics.json")).unwrap();
    for case in cases.into_iter().map(Case) {
        let check = |name, ours: Option<f64>| case.assert_within(name, &[ours.unwrap()], 1e-8);
        let check_test = |name, ours: Option<TestResult>| {
            let TestResult { statistic, p } = ours.unwrap();
            case.assert_within(name, &[statistic, p], 1e-8);
        };
        let xs = case.numbers("xs");
        let ys = case.numbers("ys");
        let errors = case.numbers("errors");
        let positive = errors.iter().filter(|&&error| error > 0.0).count();
        let negative = errors.iter().filter(|&&error| error < 0.0).count();

        check("rmse", stats::root_mean_square(&errors));
        check("standard_deviation", stats::standard_deviation(&xs));
        check("quartile", stats::quantile(&xs, 0.25));
        check("slope", stats::slope(&xs, &ys));
        check("correlation", stats::correlation(&xs, &ys));
        check("spearman", stats::spearman_positive(&xs, &errors));
        check("sign_test", Some(stats::sign_test(positive, negative)));
        check(
            "at_least_12",
            Some(stats::poisson_binomial_tail(12, &case.numbers("chances"))),
        );
        check_test("chi_squared", stats::chi_squared(&case.numbers("counts")));
        check_test("mann_whitney", stats::mann_whitney(&xs, &ys[2..]));
        // statrs's own two tests lose these small p-values.
        let many = Vec::from_iter(case.numbers("counts").iter().map(|count| count * 20.0));
        let far_above = Vec::from_iter(ys.iter().map(|y| y + 100.0));
        check_test("far_chi_squared", stats::chi_squared(&many));
        check_test("far_mann_whitney", stats::mann_whitney(&far_above, &xs));
        let both_tails =
            [Tail::Greater, Tail::Both].map(|tail| stats::wilcoxon(&errors, tail).unwrap());
        case.assert_within("wilcoxon", &both_tails, 1e-8);

        // The two resample with different generators, and a dozen whole numbers give coarse steps.
        let tolerance = if errors.len() == 12 { 0.1 } else { 0.02 };
        let interval = stats::bootstrap(&errors, stats::root_mean_square).unwrap();
        case.assert_within("rmse_interval", &[interval.low, interval.high], tolerance);
    }
}

#[test]
fn the_tests_for_ties_agree_with_scipy() {
    let corrected = stats::benjamini_hochberg(&[0.25, 0.0625, 0.3125, 0.75]);
    assert_eq!(corrected, [1.25 / 3.0, 0.25, 1.25 / 3.0, 0.75]);
    let p = stats::paired_t(&[1.0, 2.0, -0.5, 3.0, 0.25]);
    assert!((p - 0.068_724_065_746).abs() < 1e-9);
}

#[test]
fn simes_corrects_less_where_several_tests_agree() {
    assert_eq!(stats::simes(vec![0.5, 0.125, 1.0]), Some(0.375));
    assert_eq!(stats::simes(vec![0.125, 0.125, 1.0]), Some(0.1875));
}

#[test]
fn too_little_data_gives_no_number() {
    assert_eq!(stats::root_mean_square(&[]), None);
    assert_eq!(stats::correlation(&[1.0, 2.0, 3.0], &[0.1, 0.1, 0.1]), None);
    assert_eq!(stats::slope(&[1.0, 2.0], &[1.0, 2.0]), None);
    assert_eq!(stats::bootstrap(&[1.0, 2.0], stats::mean), None);
    assert_eq!(stats::chi_squared(&[1.0, 0.0, 0.0, 0.0, 8.0]), None);
    assert_eq!(stats::mann_whitney(&[1.0; 3], &[2.0; 30]), None);
    assert_eq!(stats::wilcoxon(&[], Tail::Both), None);
}

#[test]
fn a_perfect_rank_correlation_is_significant() {
    let values = Vec::from_iter((0..20).map(f64::from));
    assert!(stats::spearman_positive(&values, &values).unwrap() < 1e-20);
}
