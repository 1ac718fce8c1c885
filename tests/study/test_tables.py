import numpy as np
import pytest

from skgenenet.study.tables import mean_by_row

VALUES = np.array([[1, 2], [np.nan, 6], [50, 70]])


def test_weights_count_as_repeated_rows_and_gaps_not_at_all():
    assert mean_by_row(VALUES, None) == pytest.approx(np.nanmean(VALUES))
    assert mean_by_row(VALUES, [1, 2, 0]) == pytest.approx((1 + 2 + 6 + 6) / 4)
    assert mean_by_row(VALUES[:, 1], [1, 2, 0]) == pytest.approx((2 + 6 + 6) / 3)


@pytest.mark.parametrize("weights", [[1, 1], [1, -1, 1], [1, np.nan, 1], [1, np.inf, 1], [0, 0, 0]])
def test_unusable_weights_are_refused(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        mean_by_row(VALUES, weights)
