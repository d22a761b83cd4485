"""The tarball and the .deb, unpacked outside the checkout."""

import os
import re
import shlex
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from bundles import SYSTEM_LIBRARY, check_licences
from text_images import paragraph

USER = Path(__file__).parent / "mortar_user"


@pytest.fixture(scope="module")
def pack(build_dir, tmp_path_factory):
    def make(generator, pattern):
        folder = tmp_path_factory.mktemp(generator)
        settings = build_dir / "CPackConfig.cmake"
        subprocess.run(["cpack", "--config", settings, "-G", generator, "-B", folder], check=True)
        shutil.rmtree(folder / "_CPack_Packages")
        (package,) = folder.glob(pattern)
        return package

    return make


@pytest.fixture(scope="module")
def tarball(pack):
    package = pack("TGZ", "mortar-*.tar.gz")
    subprocess.run(["tar", "xf", package], cwd=package.parent, check=True)
    return Path(shutil.move(str(package).removesuffix(".tar.gz"), package.with_name("解包 é")))


@pytest.fixture(scope="module")
def deb(pack):
    return pack("DEB", "mortar_*.deb")


@pytest.fixture(scope="module")
def root(deb):
    subprocess.run(["dpkg", "--extract", deb, deb.parent / "root"], check=True)
    return deb.parent / "root"


def test_tarball_runs_a_model_and_ocr(tarball, check_command):
    check_command(tarball / "bin/mortar", tarball)


def test_tarball_needs_only_the_c_and_cpp_libraries(tarball):
    for binary in [tarball / "bin/mortar", *tarball.glob("lib/**/*.so*")]:
        listing = subprocess.check_output(["ldd", binary], text=True)
        assert "not found" not in listing
        for name, path in re.findall(r"(\S+) => (.*) \(0x", listing):
            assert path.startswith(str(tarball)) or SYSTEM_LIBRARY.fullmatch(name), binary


def test_tarball_holds_only_accepted_licences(tarball):
    assert any((tarball / "lib/mortar").glob("libcurl*"))
    check_licences(tarball, tarball / "share/doc/mortar")


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("", "libjbig.so.0 has no terms"),
        ("libjbig.so.0\tlibtiff6.txt\tjbigkit\t2.1\tGPL-2.0-or-later\n", "is GPL-2.0-or-later"),
    ],
)
def test_the_licence_check_refuses_libjbig(tarball, tmp_path, row, complaint):
    documents = shutil.copytree(tarball / "share/doc/mortar", tmp_path / "doc")
    check_licences(tmp_path, documents)
    shutil.copy(next(Path("/usr/lib").glob("*/libjbig.so.0")), tmp_path)
    with (documents / "third-party/index.tsv").open("a") as index:
        index.write(row)
    with pytest.raises(AssertionError, match=complaint):
        check_licences(tmp_path, documents)


def test_packaging_stops_at_a_library_whose_terms_it_lacks(source_dir, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib").mkdir()
    link = ["cc", "-xc", "-", "-Wl,--no-as-needed", "-ljbig", "-o", tmp_path / "bin/mortar"]
    subprocess.run(link, input=b"int main(void) {}", check=True)
    stage = [sys.executable, source_dir / "tools/release/stage.py", "TGZ", tmp_path]
    result = subprocess.run(stage, capture_output=True, text=True)
    assert result.returncode == 1 and "would hold libjbig" in result.stderr


def test_tarball_reads_every_kind_of_tiff_but_jbig(tarball, assets, tmp_path):
    page = paragraph(["Corner Bakery"])
    kinds = ["raw", "tiff_lzw", "tiff_adobe_deflate", "jpeg", "packbits", "group4"]
    for kind in kinds:
        page.convert("1" if kind == "group4" else "L").save(
            tmp_path / f"{kind}.tif", compression=kind
        )
    tag = struct.pack("<HHI", 259, 3, 1)  # Compression, which is one short
    fax = (tmp_path / "group4.tif").read_bytes()
    jbig = fax.replace(tag + struct.pack("<H", 4), tag + struct.pack("<H", 34661))
    (tmp_path / "jbig.tif").write_bytes(jbig)

    command = [tarball / "bin/mortar", "ocr", tmp_path, "--models", assets / "ocr-v4"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout.count("Corner Bakery")) == (1, len(kinds))
    assert re.search("jbig.tif.*JBIG.*not implemented", result.stderr), result.stderr


def test_project_builds_against_the_tarball(cmake, tarball, check_user_program, tmp_path):
    cmake.build(USER, tmp_path, CMAKE_PREFIX_PATH=tarball, COMPONENTS="ocr")
    check_user_program(tmp_path / "user", tarball / "lib")


def test_deb_runs_a_model_and_ocr(root, check_command):
    check_command(root / "usr/bin/mortar", root / "opt/mortar")


def test_deb_depends_on_each_library_that_it_links(deb, root):
    field = subprocess.check_output(["dpkg", "--field", deb, "Depends"], text=True)
    declared = {entry.split()[0] for entry in re.split("[,|]", field)}
    prefix = root / "opt/mortar"
    binaries = [prefix / "bin/mortar", *prefix.glob("lib/*.so*")]
    headers = subprocess.check_output(["readelf", "--dynamic", *binaries], text=True)
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", headers)) - {path.name for path in binaries}
    assert any(name.startswith("libtiff") for name in needed)
    owners = subprocess.check_output(["dpkg", "-S", *(f"/*/{name}" for name in needed)], text=True)
    for name in needed:
        assert declared & set(re.findall(rf"^([^:]+):.*/{re.escape(name)}$", owners, re.M)), name
    assert not [name for name in declared if "onnxruntime" in name or name.endswith("-dev")]


def test_deb_keeps_its_runtime_to_itself(root):
    assert sorted(path.name for path in root.iterdir()) == ["opt", "usr"]
    shared = [path for path in (root / "usr").rglob("*") if not path.is_dir()]
    assert all("mortar" in str(path.relative_to(root)) and path.exists() for path in shared)
    assert not (root / "usr/lib").exists() and not (root / "usr/include").exists()
    assert len([path for path in shared if "completions" in path.parent.name]) == 3


def test_deb_has_its_licences(root):
    check_licences(root, root / "opt/mortar/share/doc/mortar")
    assert "MIT License" in (root / "usr/share/doc/mortar/copyright").read_text()


def test_cmake_finds_the_deb_unasked(cmake, root, tmp_path):
    only_there = {"CMAKE_FIND_ROOT_PATH": root, "CMAKE_FIND_ROOT_PATH_MODE_PACKAGE": "ONLY"}
    cmake.configure(USER, tmp_path, **only_there)
    assert f"mortar_DIR:PATH={root}/opt/mortar/" in (tmp_path / "CMakeCache.txt").read_text()


def test_pkg_config_gives_a_program_that_finds_the_deb(root, check_user_program, tmp_path):
    env = {**os.environ, "PKG_CONFIG_LIBDIR": str(root / "usr/share/pkgconfig")}
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "mortar-ocr"], env=env)
    command = ["g++", "-std=c++20", USER / "main.cpp", "-o", tmp_path / "user"]
    subprocess.run([*command, *shlex.split(flags.decode())], check=True)
    check_user_program(tmp_path / "user", root / "opt/mortar/lib")
