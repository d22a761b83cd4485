// onnxruntime-web tells where a model's nodes run only in its verbose log, on the console.

/** The operator of each node, by provider. */
export type Placement = Record<string, string[]>;

let captured: string[] | undefined;

// The runtime keeps the function that it finds when it starts. This console is only the worker's.
const print = console.error.bind(console);
console.error = (...parts: unknown[]) => {
  if (captured) captured.push(parts.join(' '));
  else print(...parts);
};

const heading = /^ (?:(All nodes)|Node\(s\)) placed on \[(\w+)\]\. Number of nodes: (\d+)/;

function parse(log: string[]): Placement {
  const placement: Placement = {};
  let operators: string[] = [];
  for (const line of log) {
    const text = /VerifyEachNodeIsAssignedToAnEp\] (.*)/.exec(line)?.[1] ?? '';
    const [, isUnlisted, provider, count] = heading.exec(text) ?? [];
    if (provider) {
      operators = isUnlisted ? Array<string>(Number(count)).fill('in all') : [];
      placement[provider] = operators;
    }
    const type = /^ {2}(\S+) \(/.exec(text)?.[1];
    // Copies between devices are the runtime's own addition.
    if (type && !type.startsWith('Memcpy')) operators.push(type);
  }
  return placement;
}

/** Where `load`, which makes a session with a verbose log, puts the nodes. Nothing is printed. */
export async function watchPlacement(load: () => Promise<void>): Promise<Placement> {
  const log: string[] = [];
  captured = log;
  try {
    await load();
  } finally {
    captured = undefined;
  }
  return parse(log);
}
