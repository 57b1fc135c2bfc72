import json

import av
import cv2
import pytest


@pytest.fixture(scope="session")
def drawn_sets(demo_footage, demo_truth, tmp_path_factory):
    """The demo's footage as stills/drawn, photos/drawn (COCO) and scene (MOT)."""
    root = tmp_path_factory.mktemp("drawn_sets")
    photos, images, labels = root / "photos/drawn", [], []
    for folder in (photos, root / "scene/gt"):
        folder.mkdir(parents=True)
    for path in sorted(demo_footage.glob("*.mp4")):
        visits = [visit for visit in demo_truth if visit.camera == path.stem]
        with av.open(path) as video:
            frames = {
                number: frame.to_ndarray(format="bgr24")
                for number, frame in enumerate(video.decode(video=0), 1)
                if number % 30 == 0
            }
        for number, image in frames.items():
            name = f"{path.stem}{number}.jpg"
            cv2.imwrite(photos / name, image)
            images.append({"id": name, "file_name": name, "width": 640, "height": 360})
            for visit in (visit for visit in visits if number in visit.boxes):
                x, y, x2, y2 = visit.boxes[number]
                labels.append({"image_id": name, "category_id": 1, "bbox": [x, y, x2 - x, y2 - y]})
                folder = root / "stills/drawn" / visit.person / visit.camera
                folder.mkdir(parents=True, exist_ok=True)
                cv2.imwrite(folder / name, image[y:y2, x:x2])
        if path.stem == "yard":
            (root / "scene/yard.mp4").write_bytes(path.read_bytes())
            rows = [
                f"{number},{person},{x},{y},{x2 - x},{y2 - y}\n"
                for person, visit in enumerate(visits)
                for number, (x, y, x2, y2) in visit.boxes.items()
            ]
            (root / "scene/gt/yard.txt").write_text("".join(rows))
    coco = {"images": images, "annotations": labels, "categories": [{"id": 1, "name": "person"}]}
    (photos / "annotations.json").write_text(json.dumps(coco))
    return root
