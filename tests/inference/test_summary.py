import numpy as np

from epident.inference.summary import prior_verdict


def test_a_probability_pinned_near_zero_is_mostly_data():
    rng = np.random.default_rng(1)
    flat = rng.random(4000)
    assert prior_verdict(rng.beta(2, 300, 4000), flat, "logit") == "mostly data"
    assert prior_verdict(rng.beta(1.2, 1.2, 4000), flat, "logit") == "mostly prior"
