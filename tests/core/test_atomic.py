import os
import stat

import pytest

from multifair import InputError
from multifair.core.atomic import replacing, write_text


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failure_leaves_the_earlier_file_and_nothing_else(tmp_path, failure):
    write_text(tmp_path / "out", "earlier")
    with pytest.raises(failure), replacing(tmp_path / "out") as temporary:
        temporary.write_text("half")
        raise failure
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out": "earlier"}


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and modes")
def test_a_link_and_a_private_mode_are_kept(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    write_text(link, "new")
    assert link.is_symlink() and target.read_text() == "new"
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


@pytest.mark.parametrize(("path", "cause"), [("", "is a folder"), ("no/out", "does not exist")])
def test_a_place_that_cannot_hold_a_file_is_named(tmp_path, path, cause):
    with pytest.raises(InputError, match=cause):
        write_text(tmp_path / path, "text")


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_a_log_behind_a_descriptor_is_added_to(tmp_path):
    with (tmp_path / "log").open("a") as log:
        print("earlier", file=log, flush=True)
        write_text(f"/dev/fd/{log.fileno()}", "later")
    assert (tmp_path / "log").read_text() == "earlier\nlater"


def test_a_name_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_text("~out.json", "text")
    assert (tmp_path / "~out.json").read_text() == "text"
