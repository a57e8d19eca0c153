"""Find the clusters that rows come in, when no column names them. The target plays no part."""

from typing import Any

import numpy as np
import pandas as pd

from tabtrial.core.store import Array

FEWEST_CLUSTERS = 15
_LARGEST = 0.15  # Of the rows. Rows without clusters chain into one that is far larger.
_REPEAT = r"[-_./:# ]+[^-_./:# ]+$|(\d)[A-Za-z]\d*$"  # After the stem of 309_1, 309a or S309R1.
_DIMENSIONS = 64
_NEIGHBOURS = 8
_SURVEYED_ROWS = 1500  # The radius is chosen on at most this many.

# Tight clusters: most rows have a mate, and a wider radius joins hardly any more of them.
_TIGHT_SHARE = 0.6
_GAP = 1.5  # The wider radius, as a multiple. Less in many dimensions, where distances vary less.
_LASTING = 0.9

# Loose clusters: nearly all rows are mutual neighbours of a few, and still form no long chain.
_LOOSE_SHARE = 0.95
_LOOSE_NEIGHBOURS = (8, 7, 6, 5)
_LOOSE_DIMENSIONS = 8  # Along a curve or a surface, chains break by chance.
_LOOSE_ROWS = 5000  # Neighbours at any distance take quadratic time.


def find_clusters(frame: pd.DataFrame) -> Array:
    """(rows,): a number that the rows of one cluster share, in order of first appearance.

    One column of text is an id, and its stems are the clusters. Otherwise equal rows share a
    cluster, and so do rows whose numbers are plainly near-duplicates.
    """
    if frame.shape[1] == 1 and frame.dtypes.iloc[0] == "category":
        return number_groups(stems(frame.iloc[:, 0]))
    equal = pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0]
    numbers = frame.select_dtypes("number").iloc[np.unique(equal, return_index=True)[1]]
    if numbers.shape[1] < 2 or len(numbers) < 2 * FEWEST_CLUSTERS:
        return equal
    points = _points(numbers)
    if (near := _tight(points)) is None and (near := _loose(points)) is None:
        return equal
    return pd.factorize(near[equal])[0]


def stems(ids: pd.Series[Any]) -> pd.Series[Any]:
    return ids.astype("str").str.replace(_REPEAT, r"\1", regex=True)


def number_groups(column: pd.Series[Any]) -> Array:
    """Number the values by first appearance. A row without one is a group of its own."""
    codes = pd.factorize(column)[0]
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def central_rows(points: Array, most: int) -> Array:
    """The positions of a box in the middle. Unlike a random sample, it holds whole clusters."""
    rows, axis = np.arange(len(points)), 0
    while len(rows) > most:
        kept = max(most, len(rows) // 2)
        order = np.argsort(points[rows, axis % points.shape[1]], kind="stable")
        rows, axis = rows[order[(len(rows) - kept) // 2 :][:kept]], axis + 1
    return np.sort(rows)


def _points(numbers: pd.DataFrame) -> Array:
    """(rows, dimensions): z-scores that no outlier rules, along their principal axes."""
    survey = numbers.iloc[:: 1 + len(numbers) // 20_000]
    low, middle, high = survey.quantile([0.05, 0.5, 0.95]).to_numpy()
    points = numbers.to_numpy(float, copy=True)
    points -= middle
    points /= np.where(high > low, high - low, np.inf)
    np.nan_to_num(points, copy=False).clip(-3, 3, out=points)
    axes = np.linalg.eigh(np.cov(points[:: 1 + len(numbers) // 20_000].T))[1]
    return points @ axes[:, ::-1][:, :_DIMENSIONS]


def _dimensions(points: Array) -> int:
    """How many axes the points really spread along."""
    variances = points.var(axis=0)
    return int((variances >= variances.max() / 100).sum())


def _tight(points: Array) -> Array | None:
    radius = _radius(points[central_rows(points, _SURVEYED_ROWS)])
    if radius is None:
        return None
    distances, neighbours = _nearest(points, radius)
    clusters = _linked(neighbours, np.isfinite(distances))
    return clusters if _are_plain(clusters, _TIGHT_SHARE) else None


def _radius(points: Array) -> float | None:
    """The distance that parts a row's mates from all other rows, if there is one."""
    from scipy.cluster.hierarchy import fcluster, linkage

    tree = linkage(points, "single")
    heights, gap = tree[:, 2], min(_GAP, 1 + _GAP / np.sqrt(_dimensions(points)))
    clusters_left = len(points) - np.arange(1, len(points))
    clusters_left_wider = len(points) - heights.searchsorted(gap * heights, side="right")
    lasting = np.where(clusters_left >= FEWEST_CLUSTERS, clusters_left_wider / clusters_left, 0)
    lasting[: int(len(points) * _TIGHT_SHARE / 2)] = 0  # Too few rows have been joined yet.
    if lasting.max() < _LASTING:
        return None
    radius = float(heights[lasting.argmax()] * gap)
    return radius if _are_plain(fcluster(tree, radius, "distance"), _TIGHT_SHARE) else None


def _loose(points: Array) -> Array | None:
    if len(points) > _LOOSE_ROWS or _dimensions(points) < _LOOSE_DIMENSIONS:
        return None
    distances, neighbours = _nearest(points, np.inf)
    for count in _LOOSE_NEIGHBOURS:
        reach = distances[:, count]
        clusters = _linked(neighbours, distances <= np.minimum(reach[:, None], reach[neighbours]))
        if _are_plain(clusters, _LOOSE_SHARE):
            return clusters
    return None


def _nearest(points: Array, radius: float) -> tuple[Array, Array]:
    """Distances and positions, both (rows, 1 + neighbours): a row is its own nearest."""
    from scipy.spatial import KDTree

    # Mates differ by little along any one axis, so a large search skips the cells further off.
    slack = 0 if len(points) <= _LOOSE_ROWS else np.sqrt(points.shape[1]) / 1.5
    tree = KDTree(points)
    # In the tree's own order, one query finds the memory that the last one used.
    found = tree.query(
        points[tree.indices], 1 + _NEIGHBOURS, eps=slack, distance_upper_bound=radius
    )
    back = np.argsort(tree.indices)
    return found[0][back], found[1][back]


def _linked(neighbours: Array, is_link: Array) -> Array:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.nonzero(is_link)[0], neighbours[is_link]
    links = coo_array((np.ones(len(ends[0]), bool), ends), shape=(len(neighbours),) * 2)
    return connected_components(links, directed=False)[1]


def _are_plain(clusters: Array, share_with_mates: float) -> bool:
    sizes = np.bincount(clusters)
    return bool(
        (sizes > 1).sum() >= FEWEST_CLUSTERS
        and sizes.max() <= _LARGEST * len(clusters)
        and sizes[sizes > 1].sum() >= share_with_mates * len(clusters)
    )
