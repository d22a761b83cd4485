import { runProgram } from '../mortar/program.js';

const query = new URLSearchParams(location.search);
const models = await (await fetch('../models.json')).json();
const model = new URL(`../${(models.classifier ?? models.detector).model}`, location.href);

function print(line) {
  document.getElementById('output').append(`${line}\n`);
}

try {
  const args = [model.pathname, ...query.getAll('provider')];
  print(`exit status ${await runProgram('../bin/example.js', { args, onOutput: print })}`);
} catch (error) {
  print(`error: ${error.message}`);
}
