import { fetchModelList } from '../listing.js';
import { runProgram } from '../mortar/program.js';

function print(line) {
  document.getElementById('output').append(`${line}\n`);
}

try {
  const models = await fetchModelList();
  const model = new URL(`../${(models.classifier ?? models.detector).model}`, location.href);
  const args = [model.pathname, ...new URLSearchParams(location.search).getAll('provider')];
  print(`exit status ${await runProgram('../bin/example.js', { args, onOutput: print })}`);
} catch (error) {
  print(`error: ${error.message}\nReload the page to try again.`);
}
