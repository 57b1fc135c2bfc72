import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby import PasserbyError, score
from passerby.datasets.box_matching import iou
from passerby.datasets.mot import read_boxes


def write(folder, cameras):
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in cameras.items():
        lines = (",".join(map(str, row)) + "\n" for row in rows)
        (folder / f"{name}.txt").write_text("".join(lines))
    return folder


def stay(person, frames=range(1, 31), left=0):
    return [(frame, person, left, 0, 10, 20) for frame in frames]


def messy_scene(folder, seed):
    """A crowd in two cameras, and a tracker that jitters, misses, invents and swaps ids."""
    random, truth, results = np.random.default_rng(seed), {}, {}
    for camera in "ab":
        truth[camera], results[camera], ids = [], [], random.permutation(8)
        places = random.uniform(0, 60, (5, 2))
        for frame in range(1, 41):
            places += random.normal(0, 1.5, places.shape)
            ids = random.permutation(8) if random.random() < 0.05 else ids
            for person, place in enumerate([*places, random.uniform(0, 60, 2)]):
                if person < 5 and random.random() < 0.9:
                    truth[camera].append((frame, person, *place, 20, 40))
                if random.random() < 0.8:
                    box = np.append(place, (20, 40)) + random.normal(0, 2, 4)
                    results[camera].append((frame, ids[person], *box))
    return write(folder / "gt", truth), write(folder / "found", results)


def by_trackeval(truth, results):
    metrics = pytest.importorskip("trackeval.metrics")
    pairs = []
    for file in sorted(truth.iterdir()):
        both = read_boxes(file), read_boxes(results / file.name)
        pairs += [[boxes[boxes.frame == frame] for boxes in both] for frame in range(1, 41)]
    sequence = {
        "num_timesteps": len(pairs),
        "similarity_scores": [iou(ours.xyxy[:, None], theirs.xyxy) for ours, theirs in pairs],
    }
    for side, frames in zip(("gt", "tracker"), zip(*pairs, strict=True), strict=True):
        sequence[f"{side}_ids"] = [boxes.person for boxes in frames]
        sequence[f"num_{side}_ids"], sequence[f"num_{side}_dets"] = 8, sum(map(len, frames))
    found = metrics.HOTA().eval_sequence(sequence)
    found |= metrics.Identity({"PRINT_CONFIG": False}).eval_sequence(sequence)
    return {name.lower(): 100 * np.mean(found[name]) for name in ("IDF1", "HOTA", "DetA", "AssA")}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # of TrackEval, for an id with no box
@given(st.integers(0, 10**6))
def test_idf1_and_hota_equal_trackevals(tmp_path_factory, seed):
    scene = messy_scene(tmp_path_factory.mktemp("scene"), seed)
    expected, found = by_trackeval(*scene), score(*scene)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=0.0501)


def test_a_scene_keeps_the_figures_that_trackeval_gave_it(tmp_path):
    expected = {"idf1": 46.6, "hota": 31.9, "deta": 47.8, "assa": 21.3}  # by TrackEval 1.3.0
    assert score(*messy_scene(tmp_path, 0)).items() >= expected.items()


def test_links_are_pairs_of_visits_in_different_cameras(tmp_path):
    later = range(101, 131)
    truth = {"a": stay(1) + stay(2, left=50) + stay(1, later), "b": stay(1) + stay(2, left=50)}
    found = {"a": stay(7) + stay(8, left=50) + stay(8, later), "b": stay(7) + stay(8, left=50)}
    figures = score(write(tmp_path / "gt", truth), write(tmp_path / "found", found))
    assert (figures["link_precision"], figures["link_recall"]) == (66.7, 66.7)
    assert (figures["box_f1"], figures["idf1"]) == (100, 80)


def test_boxes_to_ignore_count_neither_way(tmp_path):
    flagged = [(*row, 1) for row in stay(1)] + [(*row, 0) for row in stay(2, left=50)]
    write(tmp_path / "gt", {"a": flagged})
    write(tmp_path / "ignore", {"a": stay(0, left=100)})
    write(tmp_path / "out/tracks", {"a": stay(1) + stay(2, left=50) + stay(3, left=100)})
    assert score(tmp_path, tmp_path / "out")["hota"] == 100


@pytest.mark.parametrize(
    ("truth", "found", "idf1"), [(stay(1), [], 0), ([], stay(1), 0), ([], [], None)]
)
def test_empty_files_are_scored(tmp_path, truth, found, idf1):
    figures = score(write(tmp_path / "gt", {"a": truth}), write(tmp_path / "found", {"a": found}))
    assert (figures["idf1"], figures["hota"], figures["link_f1"]) == (idf1, idf1, None)


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfframe,id,x,y,w,h\r\n2,1,0,0,10,20\r\n\r\n1,1,0,0,10,20\r\n",
        b"1.0 1.0 0 0 10 20 1 -1 -1 -1\n2.0 1.0 0 0 10 20 1 -1 -1 -1",
        b"1;1;0,1;0,1;10,0;20,0\n;;;;;\n2; 1; 0; 0; 10; 20;\n",
        b'"frame"\t"id"\t"bb_left"\t"bb_top"\t"bb_width"\t"bb_height"\n'
        b'"1"\t"1"\t"0"\t"0"\t"10"\t"20"\n2\t1\t0,1\t0\t10\t20',
    ],
)
def test_files_are_read_as_other_programs_save_them(tmp_path, content):
    (tmp_path / "theirs.txt").write_bytes(content)
    truth = write(tmp_path, {"ours": stay(5, (1, 2))}) / "ours.txt"
    assert score(truth, tmp_path / "theirs.txt")["idf1"] == 100


@pytest.mark.parametrize(
    "line", ["2,1,0,0,10", "2,ann,0,0,10,20", "2,1,nan,0,10,20", "2,1,,0,10,20,1,-1"]
)
def test_a_bad_line_is_named(tmp_path, line):
    (tmp_path / "a.txt").write_text(f"1,1,0,0,10,20\n{line}\n")
    with pytest.raises(PasserbyError, match=r"a\.txt, line 2"):
        score(tmp_path, tmp_path)


def test_a_header_of_other_columns_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text("frame,id,x1,y1,x2,y2\n1,1,5,5,15,25\n")
    with pytest.raises(PasserbyError, match=r"line 1, .*x2,y2"):
        score(tmp_path, tmp_path)


def test_the_command_prints_a_table_or_json_and_names_a_missing_camera(run, tmp_path):
    truth = write(tmp_path / "gt", {"a": stay(1), "b": stay(1)})
    assert json.loads(run("score", truth, truth, "--json")[1])["link_recall"] == 100
    assert "HOTA" in run("score", truth, truth)[1]
    code, _, error = run("score", truth, write(tmp_path / "found", {"a": stay(1)}))
    assert code == 1
    assert "has no b.txt" in error
