"""The packed npm package, in a new project outside the checkout."""

import json
import os
import re
import shutil
import subprocess
from types import SimpleNamespace

import pytest
from file_server import STRICT_HEADERS, WEB, FileServer

DONE = "Done: Total 9.50|Thank you"
MAIN = """
import { type Models, MortarError, Reader } from 'mortar-ocr';

async function main(): Promise<string> {
  const models = (await (await fetch('/models.json')).json()) as Models;
  const reader = await Reader.load({ models, threads: crossOriginIsolated ? 2 : 1 });
  const page = await reader.recognise(await (await fetch('/files/note.png')).blob());
  reader.dispose();
  return page.lines.map((line) => line.text).join('|');
}

// @ts-expect-error: the types must know the providers
export const wrong = () => Reader.load({ models: {}, providers: ['cuda'] });

main().then(
  (text) => (document.body.innerText = `Done: ${text}`),
  (error: MortarError) => (document.body.innerText = `Done: ${error.code} ${error.message}`),
);
"""


def run(folder, *command):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    run(folder, "npm", "pack", WEB)
    (packed,) = folder.glob("*.tgz")
    (folder / "package.json").write_text('{"private": true, "type": "module"}')
    (folder / "index.html").write_text('<body><script type="module" src="main.ts"></script>')
    (folder / "main.ts").write_text(MAIN)
    packages = [f"./{packed.name}", "vite@8.3.4"]
    run(folder, "npm", "install", "--no-audit", "--no-fund", *packages)
    return folder


def outcome(page):
    return page.locator("body", has_text="Done").inner_text()


def test_the_docs_code_type_checks(project):
    blocks = re.findall(r"^```[jt]s\n(.*?)^```", (WEB / "../docs/web.md").read_text(), re.M | re.S)
    assert blocks
    (project / "docs").mkdir()
    for number, code in enumerate(blocks):
        (project / f"docs/{number}.ts").write_text(f"{code}declare const file: File;")
    settings = ["--strict", "--noEmit", "--target", "es2022", "--module", "preserve"]
    run(project, WEB / "node_modules/.bin/tsc", *settings, *project.glob("docs/*.ts"))


def test_is_not_packed_unbuilt(tmp_path):
    shutil.copy(WEB / "package.json", tmp_path)
    shutil.copytree(WEB / "tools", tmp_path / "tools")
    result = subprocess.run(["npm", "pack"], cwd=tmp_path, capture_output=True, text=True)
    assert "run ./dev web --build first" in result.stderr
    assert list(tmp_path.glob("*.tgz")) == []


def test_has_the_licences_of_what_it_holds(project):
    folder = project / "node_modules/mortar-ocr/dist/licences"
    for name in ("onnxruntime", "yaml-cpp", "libhwy", "libprotozero", "emscripten"):
        assert "Copyright" in (folder / f"{name}.txt").read_text()


def test_has_types(project):
    flags = ["--noEmit", "--strict", "--target", "es2022", "--module", "nodenext"]
    run(project, WEB / "node_modules/.bin/tsc", *flags, "main.ts")


def test_works_without_a_bundler(visit, routes, project):
    installed = {**routes, "/mortar/": project / "node_modules/mortar-ocr/dist"}
    with FileServer(installed, {}).running() as site:
        page = visit("", site=site)
        page.click("#sample")
        page.locator("#lines li", has_text="Sourdough toast").wait_for()


@pytest.mark.parametrize("headers", [{}, STRICT_HEADERS], ids=["plain", "isolated"])
def test_works_when_built_by_vite(visit, routes, project, headers):
    run(project, "node_modules/.bin/vite", "build")
    only_built = {**routes, "/": project / "dist", "/mortar/": project / "absent"}
    del only_built["/assets/"]  # Vite's own folder
    with FileServer(only_built, headers).running() as site:
        assert outcome(visit("", site=site)) == DONE


def test_works_on_the_development_server_of_vite(visit, server, project):
    proxy = dict.fromkeys(["/models", "/files"], server.url)
    settings = {"server": {"host": "127.0.0.1", "proxy": proxy}}
    (project / "vite.config.js").write_text(f"export default {json.dumps(settings)}")
    command = ["node_modules/.bin/vite"]
    env = {**os.environ, "NO_COLOR": "1"}
    with subprocess.Popen(command, cwd=project, env=env, stdout=subprocess.PIPE, text=True) as vite:
        try:
            url = next(line.split()[-1] for line in vite.stdout if "Local:" in line)
            assert outcome(visit("", site=SimpleNamespace(url=url))) == DONE
        finally:
            vite.terminate()
