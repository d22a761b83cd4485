"""ONNX's backend suite, through the same runner as on every other backend."""

import re

from backend_suite import all_cases

# One download holds every file, and the program gets a slice of it for each.
RUN = """async ([places, cases]) => {
  const all = await blob('/files/cases.bin');
  const files = Object.fromEntries(places.map(([path, from, to]) => [path, all.slice(from, to)]));
  return run('conformance_runner', { args: ['', 'cpu'], files, input: cases.join('\\n') });
}"""


def test_passes_as_many_cases_as_the_manual_says(visit, files, source_dir):
    cases, places = all_cases(), []
    with (files / "cases.bin").open("wb") as packed:
        for file in (each for case in cases for each in case.rglob("*.*")):
            start = packed.tell()
            places.append([str(file), start, start + packed.write(file.read_bytes())])

    status, output = visit().evaluate(RUN, [places, list(map(str, cases))])
    results = [line for line in output.split("\n") if line.startswith(("pass\t", "fail\t"))]
    assert (status, len(results)) == (0, len(cases)), output[-2000:]
    (files / "results.txt").write_text("\n".join(map("{0.name} {1}".format, cases, results)))

    passed = sum(result.startswith("pass") for result in results)
    print(f"{passed} of {len(cases)} pass; {files / 'results.txt'} has each")
    manual = (source_dir / "docs/backends.md").read_text(encoding="utf-8")
    stated = re.search(r"backend suite, passed .*\| ([\d,]+) \|\n", manual)[1]
    assert passed == int(stated.replace(",", ""))
