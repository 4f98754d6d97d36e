import pytest

from bide.space import Job, Limits, Sandbox, Space


@pytest.fixture(scope="session")
def sandbox():
    sandbox = Sandbox()
    assert sandbox.fault() is None, f"{sandbox.fault()} `make test` installs bubblewrap."
    return sandbox


@pytest.fixture
def root(home):
    return home / "spaces" / "ada"


@pytest.fixture
def space(root):
    return Space(root)


@pytest.fixture
def run(space, sandbox):
    def run(source, *, limits=None, **job):
        return space.run(sandbox, Job(source=source, limits=Limits(**limits or {}), **job))

    return run


@pytest.fixture
def outside(tmp_path):
    """A dummy of the owner's files, which anyone may read."""
    folder = tmp_path / "outside"
    folder.mkdir(0o755)
    (folder / "diary.txt").write_text("dummy diary")
    return folder
