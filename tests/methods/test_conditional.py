"""Conditional z, against least squares on people."""

import numpy as np
import pytest

from twasflow.methods.conditional import given_the_called


def study(seed):
    rng = np.random.default_rng(seed)
    predicted = rng.normal(size=(300, 6)) @ (np.eye(6) + 0.5 * rng.normal(size=(6, 6)))
    predicted /= np.linalg.norm(predicted, axis=0)
    return predicted, predicted @ [9, 0, -6, 0, 0, 0] + rng.normal(size=300)


@pytest.mark.parametrize("called", [[], [0], [0, 2], [0, 2, 5]])
def test_least_squares_agrees(called):
    predicted, trait = study(1)
    mask = np.isin(np.arange(6), called)
    found = given_the_called(trait @ predicted, predicted.T @ predicted, mask)
    for model in range(6):
        design = predicted[:, [model, *(other for other in called if other != model)]]
        slope = np.linalg.lstsq(design, trait)[0][0]
        assert found[model] == pytest.approx(
            slope / np.sqrt(np.linalg.inv(design.T @ design)[0, 0])
        )


def test_copies_of_a_called_model_have_nothing_left():
    predicted, trait = study(2)
    plain = given_the_called(trait @ predicted, predicted.T @ predicted, np.arange(6) == 0)
    predicted[:, 1] = predicted[:, 0]
    predicted[:, 2] = -predicted[:, 0]
    found = given_the_called(trait @ predicted, predicted.T @ predicted, np.arange(6) < 2)
    np.testing.assert_allclose(found, [0, 0, 0, *plain[3:]])
