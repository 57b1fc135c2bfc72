"""Metric learning for person re-identification on plain arrays, with scikit-learn's conventions.

These are the classes that passerby trains and ranks with. docs/papers.md describes them.

Example:
    from passerby.reid import KLFDA, OLMANS, cmc

    metric = KLFDA().fit(features, persons)
    olmans = OLMANS().fit(metric.transform(features))
    distances = olmans.distances(metric.transform(probes), metric.transform(gallery))
    print(cmc(distances, probe_ids, gallery_ids)[0])
"""

from passerby_hub.reid.cmc import cmc, mean_average_precision
from passerby_hub.reid.metrics import KISSME, KLFDA, XQDA, Whitening
from passerby_hub.reid.olmans import OLMANS
from passerby_hub.reid.weights import MetricEnsemble

__all__ = [
    "KISSME",
    "KLFDA",
    "OLMANS",
    "XQDA",
    "MetricEnsemble",
    "Whitening",
    "cmc",
    "mean_average_precision",
]
