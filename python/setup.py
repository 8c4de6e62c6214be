"""Builds libmelspec into the package, and puts its Go sources into the sdist."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext
from setuptools.command.sdist import sdist

HERE = Path(__file__).resolve().parent
# An sdist has the module in go/. In a checkout this directory is inside it.
MODULE = HERE / "go" if (HERE / "go" / "go.mod").exists() else HERE.parent
PACKAGE = "./cmd/libmelspec"
SUFFIX = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")


def go(*arguments: str) -> str:
    if not (MODULE / PACKAGE).is_dir():
        sys.exit(f"melspec's Go sources are not in {MODULE}; build from a whole checkout or an sdist")
    if not shutil.which("go"):
        sys.exit("building melspec needs Go 1.26 (https://go.dev/dl) and a C compiler; a wheel needs neither")
    environment = os.environ | {"CGO_ENABLED": "1", "GOWORK": "off"}
    return subprocess.check_output(["go", *arguments], cwd=MODULE, env=environment, encoding="utf-8")


def dependencies(template: str) -> list[str]:
    """Fill in a template for each package in the library, apart from Go's own."""
    lines = go("list", "-deps", "-f", "{{if .Module}}" + template + "{{end}}", PACKAGE)
    return sorted(set(lines.splitlines()) - {""})


def licenses() -> str:
    """Gather the notices of all that is linked in, which their licences require."""
    modules = [line.split(" ", 1) for line in dependencies("{{.Module.Path}} {{.Module.Dir}}")]
    return "\n".join(
        f"== {name} ==\n\n{notice.read_text(encoding='utf-8')}"
        for name, directory in [*modules, ["Go", go("env", "GOROOT").strip()]]
        for notice in sorted(Path(directory).glob("LICENSE*"))
        if notice.is_file()
    )


class BuildLibrary(build_ext):
    def get_ext_filename(self, fullname: str) -> str:
        return os.path.join(*fullname.split(".")) + SUFFIX

    def build_extension(self, ext: Extension) -> None:
        library = Path(self.get_ext_fullpath(ext.name)).resolve()
        # Stripped, because each forked worker holds a copy.
        flags = ["-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-ldflags=-s -w"]
        go("build", *flags, "-o", str(library), PACKAGE)
        library.with_suffix(".h").unlink(missing_ok=True)
        library.with_name("LICENSES").write_text(licenses(), encoding="utf-8")


class AnyPythonWheel(bdist_wheel):
    """The library is loaded by ctypes, so one wheel serves every version of Python."""

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


class SourcesWithGo(sdist):
    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        super().make_release_tree(base_dir, files)
        sources = [MODULE / name for name in ("go.mod", "go.sum", "LICENSE")]
        # Whole directories, since Go lists only the files for this platform.
        for directory in dependencies("{{if .Module.Main}}{{.Dir}}{{end}}"):
            sources += (p for p in Path(directory).glob("*") if p.suffix in (".go", ".s", ".h"))
        embedded = "{{if .Module.Main}}{{range .EmbedFiles}}{{$.Dir}}/{{.}}\n{{end}}{{end}}"
        sources += map(Path, dependencies(embedded))
        for source in sources:
            if not source.name.endswith("_test.go"):
                target = Path(base_dir, "go", source.resolve().relative_to(MODULE))
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)


setup(
    ext_modules=[Extension("melspec.libmelspec", sources=[])],
    cmdclass={"build_ext": BuildLibrary, "bdist_wheel": AnyPythonWheel, "sdist": SourcesWithGo},
)
