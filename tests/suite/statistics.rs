//! Each statistic against SciPy, on the inputs that scripts/reference_statistics.py wrote.

use molrecall::support::stats::{self, Tail};
use serde_json::Value;

#[test]
fn statistics_agree_with_scipy() {
    for case in
        serde_json::from_str::<Vec<Value>>(include_str!("../fixtures/statistics.json")).unwrap()
    {
        let list = |name: &str| -> Vec<f64> {
            serde_json::from_value(case[name].clone())
                .unwrap_or_else(|_| vec![case[name].as_f64().unwrap()])
        };
        let check = |name: &str, ours: &[f64], tolerance: f64| {
            assert_eq!(ours.len(), list(name).len());
            for (ours, theirs) in ours.iter().zip(list(name)) {
                assert!(
                    (ours / theirs - 1.0).abs() < tolerance,
                    "{name}: {ours} against {theirs}"
                );
            }
        };
        let [xs, ys, errors] = ["xs", "ys", "errors"].map(list);
        let signs = |sign: f64| errors.iter().filter(|&&error| error * sign > 0.0).count();
        for (name, ours) in [
            ("rmse", vec![stats::root_mean_square(&errors).unwrap()]),
            (
                "standard_deviation",
                vec![stats::standard_deviation(&xs).unwrap()],
            ),
            ("quartile", vec![stats::quantile(&xs, 0.25).unwrap()]),
            ("slope", vec![stats::slope(&xs, &ys).unwrap()]),
            ("correlation", vec![stats::correlation(&xs, &ys).unwrap()]),
            (
                "spearman",
                vec![stats::spearman_positive(&xs, &errors).unwrap()],
            ),
            (
                "chi_squared",
                <[f64; 2]>::from(stats::chi_squared(&list("counts")).unwrap()).into(),
            ),
            (
                "mann_whitney",
                <[f64; 2]>::from(stats::mann_whitney(&xs, &ys[2..]).unwrap()).into(),
            ),
            (
                "wilcoxon",
                [Tail::Greater, Tail::Both]
                    .map(|tail| stats::wilcoxon(&errors, tail).unwrap())
                    .into(),
            ),
            ("sign_test", vec![stats::sign_test(signs(1.0), signs(-1.0))]),
            ("at_least_12", vec![stats::at_least(12, &list("chances"))]),
        ] {
            check(name, &ours, 1e-8);
        }
        // The two resample with different generators, and a dozen whole numbers give coarse steps.
        let tolerance = if errors.len() == 12 { 0.1 } else { 0.02 };
        check(
            "rmse_interval",
            &stats::interval(&errors, stats::root_mean_square).unwrap(),
            tolerance,
        );
    }
}

#[test]
fn holm_steps_down_and_never_falls() {
    assert_eq!(
        stats::holm(&[0.25, 0.0625, 0.3125, 0.75]),
        [0.75, 0.25, 0.75, 0.75]
    );
}

#[test]
fn too_little_data_gives_no_number() {
    assert_eq!(stats::root_mean_square(&[]), None);
    assert_eq!(stats::correlation(&[1.0, 2.0, 3.0], &[0.1, 0.1, 0.1]), None);
    assert_eq!(stats::slope(&[1.0, 2.0], &[1.0, 2.0]), None);
    assert_eq!(stats::interval(&[1.0, 2.0], stats::mean), None);
    assert_eq!(stats::chi_squared(&[1.0, 0.0, 0.0, 0.0, 8.0]), None);
    assert_eq!(stats::mann_whitney(&[1.0; 3], &[2.0; 30]), None);
    assert_eq!(stats::wilcoxon(&[], Tail::Both), None);
}

#[test]
fn a_perfect_rank_correlation_is_significant() {
    let values = Vec::from_iter((0..20).map(f64::from));
    assert!(stats::spearman_positive(&values, &values).unwrap() < 1e-20);
}
