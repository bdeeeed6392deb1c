import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

const folders = [
  'model',
  'workflows',
  'activities',
  'source',
  'store',
  'network',
  'worker',
  'client',
  'server',
  'web',
  'cli',
  'embedded',
  'sandbox',
  'bench',
];

/** The layering of docs/architecture.md: which other folders, and which packages, a folder may import. */
function layer(
  folder,
  { imports, typesOf = [], packages, refuses = [], files = [`${folder}/**/*.{ts,tsx}`] },
) {
  const patterns = folders
    .filter((other) => other !== folder && !imports.includes(other))
    .map((other) => {
      const parts = imports
        .filter((path) => path.startsWith(`${other}/`))
        .map((path) => path.slice(other.length + 1));
      return {
        regex: `^(\\.\\./)+${other}/${parts.map((part) => `(?!${part})`).join('')}`,
        allowTypeImports: typesOf.includes(other),
        message: `${folder}/ may import only from ${imports.join(', ') || 'itself'}.`,
      };
    });
  if (packages) {
    const message = `${folder}/ runs inside workflows, and may import only ${packages.join(', ')}.`;
    patterns.push({ regex: `^(?!\\.|(${packages.join('|')})(/|$))`, message });
  }
  patterns.push(...refuses.map((name) => ({ regex: `^${name}`, message: `${folder}/ must stay light.` })));
  return restrict(files, patterns);
}

function restrict(files, patterns) {
  return { files, rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] } };
}

const pure = ['zod', '@noble/hashes', '@noble/curves', 'fastest-levenshtein', 'diff', '@marcbachmann/cel-js'];
const heavy = ['@temporalio/worker'];

export default defineConfig(
  { ignores: ['dist', 'test/**/fixtures'] },
  js.configs.recommended,
  typescript.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: {
      eqeqeq: 'error',
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  {
    files: folders.map((folder) => `${folder}/**/*.{ts,tsx}`),
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/await-thenable': 'error',
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  { files: ['test/**'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
  layer('model', { imports: [], packages: pure }),
  layer('model', {
    files: ['model/project/source.ts'],
    imports: ['activities/sources/types.js'],
    packages: pure,
  }),
  layer('workflows', {
    imports: ['model'],
    typesOf: ['activities'],
    packages: [...pure, '@temporalio/workflow', '@temporalio/common'],
  }),
  layer('activities', { imports: ['model', 'source', 'store', 'network'] }),
  restrict(
    ['activities/sources/types.ts', 'activities/sources/*/definition.ts'],
    [
      {
        regex: `^(?!(\\.\\./)+model/|\\.\\.?/[\\w-]+/definition\\.js$|(${pure.join('|')})(/|$))`,
        message:
          'The model loads the definitions of source types, so they may import only it and each other.',
      },
    ],
  ),
  {
    files: ['activities/{apply,release,wait}/*.ts'],
    ignores: ['activities/release/{fence,record,shards,tombstone}.ts'],
    rules: {
      'no-restricted-properties': [
        'error',
        ...['apply', 'create', 'replace', 'patch', 'delete'].map((property) => ({
          object: 'cluster',
          property,
          message: 'Every change to a cluster goes through the Fence.',
        })),
      ],
    },
  },
  layer('source', { imports: ['model'] }),
  layer('network', { imports: ['model'] }),
  layer('store', { imports: ['model', 'network', 'source/text.js'] }),
  layer('worker', {
    imports: ['model', 'workflows', 'activities', 'source', 'store', 'client/addresses.js'],
  }),
  layer('client', { imports: ['model', 'source', 'store', 'network'], refuses: heavy }),
  layer('server', { imports: ['client', 'model', 'source', 'store', 'network'], refuses: heavy }),
  // The rule sees static imports only, which leaves the CLI free to load the worker and the sandbox lazily.
  layer('cli', {
    imports: ['client', 'embedded', 'model', 'source'],
    typesOf: ['activities', 'worker', 'server', 'sandbox'],
    refuses: heavy,
  }),
  layer('embedded', {
    imports: ['client', 'model', 'store', 'network'],
    typesOf: ['worker'],
    refuses: heavy,
  }),
  layer('sandbox', { imports: ['model', 'embedded', 'activities/kubernetes/', 'server/local.js'] }),
  layer('web', { imports: ['model'] }),
  {
    files: ['web/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector:
            ':matches(JSXIdentifier, Identifier)[name=/^(dangerouslySetInnerHTML|(inner|outer|insertAdjacent)HTML)$/]',
          message: 'The page draws text only as text.',
        },
      ],
    },
  },
);
