"""Makes tests/fixtures/statistics.json: fixed inputs, with ties, and SciPy's results on them."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

OUT = Path(__file__).resolve().parent.parent / "tests/fixtures/statistics.json"


def rmse(values: Any, axis: int = -1) -> Any:
    return np.sqrt(np.mean(values**2, axis=axis))


def case(random: np.random.Generator, size: int, decimals: int, method: Any) -> dict[str, Any]:
    xs = random.normal(10, 3, size).round(decimals)
    ys = (xs * 0.6 + random.normal(4.5, 2, size)).round(decimals)
    errors = (ys - xs).round(decimals)
    counts = random.integers(4, 30, 5) / 2
    chances = random.uniform(0, 0.6, 30).round(2)
    line = stats.linregress(xs, ys)
    wins, losses = int((errors > 0).sum()), int((errors < 0).sum())
    return {
        "xs": xs.tolist(),
        "ys": ys.tolist(),
        "errors": errors.tolist(),
        "counts": counts.tolist(),
        "chances": chances.tolist(),
        "rmse": rmse(errors),
        "rmse_interval": list(
            stats.bootstrap((errors,), rmse, n_resamples=50_000, method="percentile", rng=random).confidence_interval
        ),
        "standard_deviation": stats.tstd(xs),
        "quartile": np.quantile(xs, 0.25),
        "slope": line.slope,
        "correlation": line.rvalue,
        "spearman": stats.spearmanr(xs, errors, alternative="greater").pvalue,
        "chi_squared": list(stats.chisquare(counts)),
        "mann_whitney": list(stats.mannwhitneyu(xs, ys[2:], method="asymptotic")),
        "far_chi_squared": list(stats.chisquare(counts * 20)),
        "far_mann_whitney": list(stats.mannwhitneyu(ys + 100, xs, method="asymptotic")),
        "wilcoxon": [
            stats.wilcoxon(errors, alternative=tail, method=method).pvalue for tail in ("greater", "two-sided")
        ],
        "sign_test": stats.binomtest(wins, wins + losses, alternative="greater").pvalue,
        "at_least_12": stats.poisson_binom(chances).sf(11),
    }


def main() -> None:
    random = np.random.default_rng(1)
    # With ties, only SciPy's exhaustive permutation method is exact.
    plans = [(12, 0, stats.PermutationMethod(n_resamples=2**12)), (40, 6, "exact"), (300, 0, "asymptotic")]
    cases = [json.dumps(case(random, *plan)) for plan in plans]
    OUT.write_text("[\n" + ",\n".join(cases) + "\n]\n")


if __name__ == "__main__":
    main()
