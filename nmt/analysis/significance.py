"""Does a difference hold up when the sentences are drawn again?"""

import numpy as np

RESAMPLES = 1000
PAIRED_TEST = f"sacreBLEU's paired bootstrap with {RESAMPLES:,} resamples"


def paired_p_values(baseline: list[str], systems: list[list[str]], references: list[str]) -> list[float]:
    from sacrebleu.significance import PairedTest, Result

    from nmt.translation.scoring import bleu_metric

    named = [(str(number), lines) for number, lines in enumerate([baseline, *systems])]
    metrics = {"BLEU": bleu_metric([references])}
    _, table = PairedTest(list(named), metrics, [references], test_type="bs", n_samples=RESAMPLES)()
    first, *results = (result for result in table["BLEU"] if isinstance(result, Result))
    # sacreBLEU counts the resamples that differ by more than the systems do, so equal systems would get its least p.
    return [1.0 if result.score == first.score else result.p_value or 1.0 for result in results]


def bootstrap_p_value(differences: np.ndarray) -> float:
    """Two-sided, for a score that is a sum over items. `differences` holds two systems' difference on each."""
    random = np.random.default_rng(0)
    means = np.array([random.choice(differences, len(differences)).mean() for _ in range(RESAMPLES)])
    return float(1 + (abs(means - differences.mean()) >= abs(differences.mean())).sum()) / (RESAMPLES + 1)
