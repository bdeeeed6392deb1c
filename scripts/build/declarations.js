import { readFileSync } from 'node:fs';

/** Writes the type declarations of what the package exports, beside the modules in dist/. */
export async function buildDeclarations() {
  const { default: ts } = await import('typescript');
  const { exports } = JSON.parse(readFileSync('package.json', 'utf8'));
  const files = Object.values(exports)
    .filter((entry) => entry.types)
    .map(({ types }) => types.replace('./dist/', '').replace(/\.d\.ts$/, '.ts'));
  const { compilerOptions } = JSON.parse(readFileSync('tsconfig.json', 'utf8'));
  // Checking is the job of `npm run typecheck`.
  const only = { declaration: true, emitDeclarationOnly: true, noCheck: true };
  const config = ts.parseJsonConfigFileContent(
    { compilerOptions: { ...compilerOptions, ...only }, files },
    ts.sys,
    process.cwd(),
  );
  const { diagnostics } = ts.createProgram(config.fileNames, config.options).emit();
  if (diagnostics.length > 0)
    throw new Error(ts.formatDiagnostics(diagnostics, ts.createCompilerHost(config.options)));
}
