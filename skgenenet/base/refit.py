"""A fit that either completes or changes nothing."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate


def atomic_fit[Estimator, **Arguments](
    fit: Callable[Concatenate[Estimator, Arguments], Estimator],
) -> Callable[Concatenate[Estimator, Arguments], Estimator]:
    """Leave the estimator as it was if `fit` raises or is interrupted.

    `fit` may rebind attributes, but must not change their earlier values in place.
    """

    @wraps(fit)
    def guarded(self: Estimator, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Estimator:
        before = dict(vars(self))
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return guarded
