import os
import sys
from pathlib import Path

import pytest

from passerby_shared.private import atomic_folder, atomic_write, private_folder, write_private


def test_a_file_is_replaced_only_when_whole_and_is_its_owners_alone(tmp_path):
    path = tmp_path / "file"
    write_private(path, b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as draft:
        draft.write_bytes(b"half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"
    write_private(path, b"new")
    assert path.read_bytes() == b"new" and path.stat().st_mode & 0o777 == 0o600


def test_a_folder_appears_only_when_whole(tmp_path):
    with pytest.raises(KeyboardInterrupt), atomic_folder(tmp_path / "part") as draft:
        (draft / "half").touch()
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    with atomic_folder(tmp_path / "part") as draft:
        (draft / "whole").touch()
    assert [path.name for path in tmp_path.rglob("*")] == ["part", "whole"]


def test_writing_needs_no_user_id_and_opens_no_folder_on_windows(tmp_path, monkeypatch):
    def open_files_only(path, *more, real=os.open):
        assert not Path(path).is_dir()
        return real(path, *more)

    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        windows.setattr(os, "open", open_files_only)
        windows.delattr(os, "getuid")
        write_private(private_folder(tmp_path / "ours") / "file", b"whole")
    assert (tmp_path / "ours" / "file").read_bytes() == b"whole"
