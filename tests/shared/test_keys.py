import pytest
from typer.testing import CliRunner

from passerby.cli import app
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.keys import Keyring, read_client_key


@pytest.fixture
def keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (
        CliRunner()
        .invoke(app, ["keys", *arguments, "--data", "data"], catch_exceptions=False)
        .output
    )


def test_enrolling_and_revoking_are_one_command_each(keys, tmp_path):
    output = keys("add", "box", "--camera", "door", "--camera", "hall")
    keys("add", "app", "--subscriber")
    key = read_client_key(tmp_path / "box.key")
    assert key.hub == Keyring(tmp_path / "data" / "keys").hub_key().public
    assert key.secret not in output + repr(key) + (tmp_path / "data/keys/allowed.json").read_text()
    assert keys("list") == "box\tworker\tdoor, hall\napp\tsubscriber\n"
    keys("revoke", "box")
    assert keys("list") == "app\tsubscriber\n"
    assert not any(path.stat().st_mode & 0o077 for path in tmp_path.rglob("*"))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("add", "new"), "either --camera NAME or --subscriber"),
        (("add", "app", "--subscriber", "--out", "new.key"), "revoke it first"),
        (("add", "new", "--subscriber", "--out", "app.key"), "app.key exists"),
        (("revoke", "new"), "no key is named 'new'"),
    ],
)
def test_a_mistake_changes_nothing(keys, arguments, complaint):
    keys("add", "app", "--subscriber")
    with pytest.raises(PasserbyError, match=complaint):
        keys(*arguments)
    assert keys("list") == "app\tsubscriber\n"


def test_a_key_that_is_exposed_or_damaged_is_not_used(keys, tmp_path):
    keys("add", "app", "--subscriber")
    path = tmp_path / "app.key"
    path.chmod(0o644)
    with pytest.raises(PasserbyError, match="chmod 600"):
        read_client_key(path)
    path.write_text(path.read_text()[:-20])
    with pytest.raises(PasserbyError, match="make it anew"):
        read_client_key(path)
