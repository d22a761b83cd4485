import { fileURLToPath } from 'node:url';

import js from '@eslint/js';
import globals from 'globals';
import typescript from 'typescript-eslint';

export default [
  js.configs.recommended,
  ...typescript.configs.strictTypeChecked.map((config) => ({ ...config, files: ['**/*.ts'] })),
  {
    files: ['**/*.ts'],
    languageOptions: {
      parserOptions: {
        projectService: true,
        tsconfigRootDir: fileURLToPath(new URL('.', import.meta.url)),
      },
    },
    rules: { '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }] },
  },
  { files: ['**/*.js'], languageOptions: { globals: globals.browser } },
  {
    // Emscripten pastes these files into its own code.
    files: ['**/runtime/*.js'],
    languageOptions: {
      globals: Object.fromEntries(
        `addToLibrary Asyncify exitJS handleException HEAPU8 Module UTF8ToString _free _malloc
         mortarHeap stringToNewUTF8`
          .split(/\s+/)
          .map((name) => [name, 'readonly']),
      ),
    },
  },
];
