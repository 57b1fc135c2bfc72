import json
import re
from pathlib import Path

from passerby_shared.config.site_file import load_site
from passerby_shared.protocol.events import EVENT

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert found
    return found


def test_the_published_schema_is_that_of_the_events():
    published = json.loads((DOCS / "event.schema.json").read_text())
    del published["$schema"]
    assert published == EVENT.json_schema(mode="serialization")


def test_the_manuals_event_is_a_real_one():
    [text] = examples("subscribing.md", "json")
    assert json.loads(EVENT.validate_json(text).model_dump_json()) == json.loads(text)


def test_the_manuals_settings_load(tmp_path):
    for text in examples("cameras.md", "toml") + examples("deployment.md", "toml"):
        (tmp_path / "site.toml").write_text(text)
        assert load_site(tmp_path / "site.toml").camera
