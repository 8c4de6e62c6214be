"""Each way to get the library, tried outside the checkout. These need Go, git and a C compiler."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import melspec
import pytest
from melspec._library import PATH

ROOT = Path(__file__).resolve().parents[2]
OFFLINE = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation"]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A commit of the working tree, so that what git ignores cannot help a build."""
    directory = tmp_path_factory.mktemp("repository")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    run(*git, "init", cwd=directory)
    run(*git, "--work-tree", ROOT, "add", ".", cwd=directory)
    run(*git, "commit", "--message", "Everything", cwd=directory)
    run(*git, "checkout", ".", cwd=directory)
    return directory


def run_example(site, corpus, tmp_path):
    """Run the example on the package in site, with nothing on PATH."""
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site), "PATH": ""}}
    assert str(site) in run(sys.executable, "-c", "import melspec; print(melspec.__file__)", **options)
    example = shutil.copy(ROOT / "python/examples/dataloader.py", tmp_path)
    assert run(sys.executable, example, corpus, **options).count("batches agree") == 2
    return options


def test_a_wheel_from_the_sdist(repository, corpus, tmp_path):
    # build makes the sdist, and then the wheel from that alone.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, repository / "python")
    (wheel,) = tmp_path.glob("melspec-*-py3-none-*.whl")
    assert not wheel.name.endswith("-any.whl")
    assert {"melspec/py.typed", "melspec/LICENSES"} <= set(zipfile.ZipFile(wheel).namelist())
    install = [sys.executable, "-m", "pip", "install", *OFFLINE, "--target", tmp_path / "site", wheel]
    run(*install, env=os.environ | {"PATH": ""})
    options = run_example(tmp_path / "site", corpus, tmp_path)
    assert f"melspec-{melspec.__version__}-" in wheel.name
    report = run(sys.executable, shutil.copy(ROOT / "python/examples/keywords.py", tmp_path), **options)
    assert float(report.split()[-1]) >= 0.95, report


def test_a_git_url(repository, corpus, tmp_path):
    url = f"git+{repository.as_uri()}#subdirectory=python"
    run(sys.executable, "-m", "pip", "install", *OFFLINE, "--target", tmp_path / "site", url)
    run_example(tmp_path / "site", corpus, tmp_path)


def test_a_c_program(tmp_path):
    source, program = ROOT / "cmd/libmelspec", tmp_path / "caller"
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-I", source]
    run("cc", *flags, "-o", program, source / "testdata/caller.c", PATH)
    run(program, cwd=tmp_path)


def test_the_version_is_the_commands():
    assert f'"{melspec.__version__}"' in (ROOT / "internal/version/version.go").read_text()
