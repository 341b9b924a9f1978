"""Groups of like days: principal components, then k-means against a self-organising map."""

from dataclasses import dataclass

import numpy as np

from foreload.arrays import Floats, Ints
from foreload.learners.distances import nearest, squared_distances
from foreload.learners.som import train_som
from foreload.threads import one_thread

MOST_TYPES = 8
KEPT_VARIANCE, MOST_COMPONENTS = 0.95, 8
# One more type must remove these shares of the variance still within types, and of all of it.
# Lower values cut noise into types; higher ones leave little but workdays and weekends.
GAIN_WITHIN, GAIN_OVERALL = 0.1, 0.01
# A type needs this share of the days, within these bounds, for anything to be learned about it.
LEAST_SHARE, LEAST_DAYS = 0.04, (4, 20)


@dataclass(frozen=True, eq=False)
class Clustering:
    """Each day's group, numbered from 0, and the method that found the groups."""

    groups: Ints
    method: str
    silhouettes: dict[str, float]


def principal_axes(vectors: Floats) -> Floats:
    """Components × parts: the directions that hold nearly all the variance."""
    _, sizes, axes = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    variance = np.cumsum(sizes**2)
    count = int(np.searchsorted(variance, KEPT_VARIANCE * variance[-1])) + 1
    return axes[: min(count, MOST_COMPONENTS)]


def cluster_days(vectors: Floats, rng: np.random.Generator) -> Clustering:
    """Each method chooses its number of groups, and the better separated grouping serves."""
    from sklearn.metrics import silhouette_score

    points = vectors @ principal_axes(vectors).T
    most = min(MOST_TYPES, len(np.unique(points.round(6), axis=0)))
    found, silhouettes = {}, {}
    if most > 1:
        for method, path in (("k-means", _k_means(points, most, rng)), ("som", _som(points, most))):
            groups = _at_elbow(vectors, [_without_rare(points, groups) for groups in path])
            if groups.any():
                found[method] = groups
    if not found:
        return Clustering(np.zeros(len(vectors), int), "none", {})
    distances = np.sqrt(squared_distances(points, points))
    np.fill_diagonal(distances, 0)
    for method, groups in found.items():
        silhouettes[method] = float(silhouette_score(distances, groups, metric="precomputed"))
    # Silhouettes favour few groups, so the more detailed grouping wins unless it is much vaguer.
    best = max(found, key=lambda method: silhouettes[method] * np.sqrt(found[method].max() + 1))
    return Clustering(found[best], best, silhouettes)


def group_means(values: Floats, groups: Ints) -> Floats:
    return np.array([values[groups == group].mean(axis=0) for group in range(groups.max() + 1)])


def _k_means(points: Floats, most: int, rng: np.random.Generator) -> list[Ints]:
    from sklearn.cluster import KMeans

    seed = int(rng.integers(2**31))
    with one_thread():  # The import may have loaded OpenMP just now.
        counts = range(2, most + 1)
        return [KMeans(k, n_init=3, random_state=seed).fit_predict(points) for k in counts]


def _som(points: Floats, most: int) -> list[Ints]:
    """The map's cells are joined by Ward's criterion, each weighing as much as its days."""
    from scipy.cluster.hierarchy import fcluster, ward

    prototypes = train_som(points)
    tree = ward(prototypes[nearest(points, prototypes)])
    return [fcluster(tree, k, "maxclust") - 1 for k in range(2, most + 1)]


def _without_rare(points: Floats, groups: Ints) -> Ints:
    """The days of a group that is too small go to the nearest of the others."""
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    least = min(np.clip(LEAST_SHARE * len(points), *LEAST_DAYS), sizes.max())
    kept = np.flatnonzero(sizes >= least)
    closest = kept[nearest(points, group_means(points, groups)[kept])]
    return np.unique(np.where(sizes[groups] >= least, groups, closest), return_inverse=True)[1]


def _at_elbow(vectors: Floats, path: list[Ints]) -> Ints:
    """The finest grouping of the path whose every added group has earned its place."""

    def within(groups: Ints) -> float:
        return float(np.square(vectors - group_means(vectors, groups)[groups]).sum())

    chosen = np.zeros(len(vectors), int)
    total = left = within(chosen)
    for groups in path:
        added, remaining = int(groups.max() - chosen.max()), within(groups)
        needed = max(left * (1 - (1 - GAIN_WITHIN) ** added), added * GAIN_OVERALL * total)
        if added > 0 and left - remaining > needed:
            chosen, left = groups, remaining
    return chosen
