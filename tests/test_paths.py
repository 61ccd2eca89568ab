from pathlib import Path

import pytest

from arcade_jax import InputError, paths


@pytest.mark.parametrize("given", ["gs://bucket/run", Path("s3://bucket/run"), "any://where", ""])
def test_what_is_no_local_path_is_refused(given):
    with pytest.raises(InputError, match=r"URL|not a path"):
        paths.as_path(given)


@pytest.mark.parametrize("given", ["./~", "./~/a", "~nobody-at-all", "./gs:/a", "exp:/a", "a[1]*"])
def test_an_odd_name_stays_itself_however_often_it_is_read(given):
    assert paths.as_path(paths.as_path(given)).absolute() == Path.cwd() / given


def test_a_file_is_replaced_only_once_the_new_one_is_whole(tmp_path):
    target, link = tmp_path / ("n" * 255), tmp_path / "link"
    target.write_text("old")
    link.symlink_to(target)

    def write(fails):
        with paths.replacing(link) as draft:
            draft.write_text("new")
            if fails:
                raise OSError("full")

    with pytest.raises(OSError, match="full"):
        write(fails=True)
    assert target.read_text() == "old"
    write(fails=False)
    assert (target.read_text(), link.is_symlink()) == ("new", True)
    assert set(tmp_path.iterdir()) == {link, target}
