"""The packed npm package, in a new project outside the checkout."""

import json
import subprocess

import pytest
from file_server import WEB, FileServer

pytestmark = pytest.mark.slow

MAIN = """
import { type Models, MortarError, Reader } from 'mortar-ocr';

async function main(): Promise<string> {
  const models = (await (await fetch('/models.json')).json()) as Models;
  const reader = await Reader.load({ models });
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


def test_builds_with_vite_and_reads(visit, routes, tmp_path):
    def run(*command):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    (packed,) = json.loads(run("npm", "pack", "--json", WEB))
    (tmp_path / "package.json").write_text('{"private": true, "type": "module"}')
    (tmp_path / "index.html").write_text('<body><script type="module" src="main.ts"></script>')
    (tmp_path / "main.ts").write_text(MAIN)
    run("npm", "install", "--no-audit", "--no-fund", f"./{packed['filename']}", "vite@6.4.1")
    types = ["--noEmit", "--strict", "--target", "es2022", "--module", "nodenext"]
    run(WEB / "node_modules/.bin/tsc", *types, "main.ts")
    run("node_modules/.bin/vite", "build")

    only_built = {**routes, "/": tmp_path / "dist", "/mortar/": tmp_path / "absent"}
    with FileServer(only_built, {}).running() as site:
        result = visit("", site=site).locator("body", has_text="Done").inner_text()
    assert result == "Done: Total 9.50|Thank you"
