"""Build the WebAssembly modules in build/web, and the npm package in web/dist.

The arguments name further targets.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import toolchain
from fetch_source import fetch_source

WEB = Path(__file__).resolve().parent.parent
BUILD = WEB.parent / "build" / "web"
DIST = WEB / "dist"


def build_webassembly(targets: list[str]) -> None:
    yaml_cpp = fetch_source("yaml-cpp")  # first: it can fail, and Emscripten is 2 GB
    icu = fetch_source("icu")
    compilers = toolchain.emscripten()
    # Last on the path, so that the toolchain's Python and Node.js do not hide the system's.
    env = {**os.environ, "PATH": f"{os.environ['PATH']}{os.pathsep}{compilers}"}
    # Every time, since a folder from an older checkout may lack one of these settings.
    configure = [str(compilers / "emcmake"), "cmake", "-G", "Ninja", "--log-level=WARNING"]
    configure += ["-S", str(WEB.parent), "-B", str(BUILD), "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON"]
    configure += [f"-DMORTAR_YAML_CPP_SOURCE={yaml_cpp}", f"-DMORTAR_ICU_SOURCE={icu}"]
    subprocess.run(configure, check=True, env=env)
    build = ["cmake", "--build", str(BUILD), "--parallel", os.environ["MORTAR_JOBS"]]
    subprocess.run([*build, "--target", *targets], check=True, env=env)


def copy_licences(folder: Path) -> None:
    """For others' code in the package."""
    (emscripten,) = (toolchain.emscripten().parent / "lib").glob("emscripten-*")
    onnxruntime = toolchain.onnxruntime_licences()
    texts = {
        "onnxruntime": onnxruntime / "LICENSE",
        "onnxruntime-third-parties": onnxruntime / "ThirdPartyNotices.txt",
        "yaml-cpp": fetch_source("yaml-cpp") / "LICENSE",
        "emscripten": emscripten / "LICENSE",
        "musl": emscripten / "system/lib/libc/musl/COPYRIGHT",
        **{
            name: emscripten / "system/lib" / name / "LICENSE.TXT"
            for name in ("compiler-rt", "libcxx", "libcxxabi")
        },
        **{
            name: Path("/usr/share/doc", f"{name}-dev", "copyright")
            for name in ("libdlpack", "libhwy", "libicu", "libprotozero", "nlohmann-json3")
        },
        "Apache-2.0": Path("/usr/share/common-licenses/Apache-2.0"),  # those point to it
    }
    folder.mkdir()
    for name, text in texts.items():
        shutil.copyfile(text, folder / f"{name}.txt")


def build_package() -> None:
    shutil.rmtree(DIST, ignore_errors=True)
    subprocess.run([WEB / "node_modules/.bin/tsc", "--project", WEB], check=True)
    for name in ("mortar_ocr.js", "mortar_ocr.wasm"):
        shutil.copy(BUILD / "bin" / name, DIST)
    shutil.copytree(toolchain.onnxruntime_web(), DIST / "onnxruntime-web")
    for script in DIST.glob("onnxruntime-web/*.mjs"):
        # The maps are left out, and bundlers would warn of each.
        script.write_bytes(script.read_bytes().partition(b"//# sourceMappingURL=")[0])
    copy_licences(DIST / "licences")
    shutil.copy(WEB.parent / "LICENSE", DIST)


def main() -> None:
    try:
        build_webassembly(["mortar_ocr_module", "example", *sys.argv[1:]])
        build_package()
    except (subprocess.CalledProcessError, LookupError, OSError) as error:
        sys.exit(f"the browser build failed: {error}")


if __name__ == "__main__":
    main()
