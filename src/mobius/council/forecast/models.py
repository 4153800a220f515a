"""The statistics, on statsmodels: a seasonal pattern, anomalies, exponential smoothing and the naive forecast."""

import warnings
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.seasonal import seasonal_decompose
from statsmodels.tsa.stattools import acf

Values = np.ndarray[Any, np.dtype[np.float64]]
Bands = tuple[Values, Values, Values]

Z80 = 1.2816
"""Low and high are the 10th and 90th percentiles."""
ANOMALY = 5
"""Robust standard deviations."""


def repeats(values: Values, season: int) -> bool:
    """Whether the changes correlate with those one season earlier, beyond chance."""
    changes = np.diff(values - _spikes(values))
    if season < 2 or len(values) < 2 * season + 2 or not changes.std() > 1e-9 * np.abs(values).max():
        return False
    return bool(acf(changes, nlags=season, fft=True)[season] > max(0.2, 1.645 / np.sqrt(len(changes))))


def expected(values: Values, season: int) -> Values:
    """The series, with each anomaly replaced by what its neighbours and the season suggest."""
    logged = _is_proportional(values, season)
    plain = np.log(values) if logged else values
    spikes = _spikes(plain - _pattern(plain, season, len(plain), np.median))
    return np.where(spikes == 0, values, np.exp(plain - spikes) if logged else plain - spikes)


def smooth(values: Values, season: int, horizon: int) -> Bands:
    """Exponential smoothing of the seasonally adjusted series, with the trend that AICc prefers."""
    # The last point stays as it is: nothing shows yet whether it is a spike or a new level.
    values = np.append(expected(values, season)[:-1], values[-1])
    logged = _is_proportional(values, season)
    plain = np.log(values) if logged else values
    pattern = _pattern(plain, season, len(plain) + horizon, np.mean)
    adjusted = plain - pattern[: len(plain)]
    centre, scale = adjusted.mean(), adjusted.std() or 1
    low, middle, high = (
        band * scale + centre + pattern[len(plain) :] for band in _ets((adjusted - centre) / scale, horizon)
    )
    return (np.exp(low), np.exp(middle), np.exp(high)) if logged else (low, middle, high)


def naive(values: Values, season: int, horizon: int) -> Bands:
    """The last value, or the last season, again."""
    middle = np.resize(values[-season:], horizon)
    spread = np.sqrt(np.mean((values[season:] - values[:-season]) ** 2) * (np.arange(horizon) // season + 1))
    return middle - Z80 * spread, middle, middle + Z80 * spread


def _ets(values: Values, horizon: int) -> Bands:
    import pandas

    changes = np.diff(values)
    if changes.std() < 1e-9:  # a straight line, which has no likelihood to maximise
        line = values[-1] + changes.mean() * np.arange(1, horizon + 1)
        return line, line, line
    trends = [(None, False), ("add", False), ("add", True)][: 3 if len(values) >= 12 else 2]
    start = "heuristic" if len(values) > 200 else "estimated"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        series = pandas.Series(values)
        fits = [
            ETSModel(series, trend=t, damped_trend=d, initialization_method=start).fit(disp=False) for t, d in trends
        ]
        best = min(fits, key=lambda fit: np.nan_to_num(fit.aicc, nan=np.inf))
        frame = best.get_prediction(len(values), len(values) + horizon - 1).summary_frame(alpha=0.2)
    return frame["pi_lower"].to_numpy(), frame["mean"].to_numpy(), frame["pi_upper"].to_numpy()


def _is_proportional(values: Values, season: int) -> bool:
    """Whether the swings grow with the level, so that the series is steadier in logarithms."""
    if values.min() <= 0 or len(values) < 2 * season + 8:
        return False

    def unevenness(series: Values) -> float:
        swings = [np.abs(np.diff(half, 2)).mean() + 1e-9 * np.abs(series).max() for half in np.array_split(series, 2)]
        return float(abs(np.log(swings[1] / swings[0])))

    return values.max() > 2 * values.min() and unevenness(np.log(values)) < unevenness(values) / 2


def _pattern(values: Values, season: int, length: int, average: Any) -> Values:
    if season < 2 or len(values) < 2 * season:
        return np.zeros(length)
    detrended = values - seasonal_decompose(values, period=season, extrapolate_trend=season).trend
    # The latest seasons only, so that a pattern may change over the years.
    return np.resize([average(detrended[phase::season][-12:]) for phase in range(season)], length)


def _spikes(values: Values) -> Values:
    """How far each anomaly lies from the median of its neighbours; 0 for every other point."""
    level = values - np.median(np.diff(values)) * np.arange(len(values))
    residual = level - np.median(sliding_window_view(np.pad(level, 2, mode="reflect"), 5), axis=1)
    changes = np.abs(np.diff(level))
    # Where most steps repeat the last value the median change is 0, and a high quantile stands in for it.
    noise = max(np.median(changes) / 0.954, np.quantile(changes, 0.8) / 1.81, 1e-6 * np.abs(values).max())
    return np.where(np.abs(residual) > ANOMALY * noise, residual, 0)
