"""Runs a learned metric and OL-MANS on your own features, and prints rank-1 for each step.

    python examples/own_features.py VIPER_FOLDER

Any folder of <person>/<camera>/<image> with two cameras will do.
"""

import sys

import cv2
import numpy as np
from scipy.spatial.distance import cdist

import passerby
from passerby.reid import KLFDA, OLMANS, cmc


def features_of(image: np.ndarray) -> np.ndarray:
    """Colour histograms of eight stripes. Put your own features here."""
    stripes = np.array_split(cv2.cvtColor(cv2.resize(image, (48, 128)), cv2.COLOR_BGR2HSV), 8)
    counts = [
        cv2.calcHist([s], [0, 1, 2], None, [8, 4, 4], [0, 180, 0, 256, 0, 256]) for s in stripes
    ]
    return np.sqrt(np.ravel(counts))


def main(folder: str) -> None:
    stills = passerby.load_stills(folder).images
    features = np.array([features_of(cv2.imread(str(still.path))) for still in stills])
    persons = np.array([still.person for still in stills])
    first_camera = np.array([still.camera == stills[0].camera for still in stills])
    train = np.isin(persons, np.unique(persons)[::2])
    probes, gallery = ~train & first_camera, ~train & ~first_camera

    projected = KLFDA().fit(features[train], persons[train]).transform(features)
    olmans = OLMANS().fit(projected[train])  # negatives: anyone who is not a probe, unlabelled
    methods = {
        "Euclidean": cdist(features[probes], features[gallery]),
        "kLFDA": cdist(projected[probes], projected[gallery]),
        "kLFDA and OL-MANS": olmans.distances(projected[probes], projected[gallery]),
    }
    for name, distances in methods.items():
        print(f"{name}: rank 1 is {cmc(distances, persons[probes], persons[gallery])[0]:.1%}")


if __name__ == "__main__":
    main(sys.argv[1])
