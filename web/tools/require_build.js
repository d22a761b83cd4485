// npm would pack an unbuilt folder without a word.

import { existsSync } from 'node:fs';

// The last file that build_web.py writes.
if (!existsSync(new URL('../dist/LICENSE', import.meta.url))) {
  throw new Error('the package is not built; run ./dev web --build first');
}
