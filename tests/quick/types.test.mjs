// The published declarations, as users' compilers and editors see them.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import ts from 'typescript';
import { ROOT } from '../../scripts/shell.mjs';
import { readManifest } from '../support/installed.mjs';

const ENTRIES = Object.values(readManifest().exports).flatMap(({ types }) => (types ? [path.join(ROOT, types)] : []));

function compile(file, settings) {
  const { options } = ts.convertCompilerOptionsFromJson({ strict: true, target: 'es2022', skipLibCheck: false, noEmit: true, types: [], ...settings }, ROOT);
  return ts.createProgram([path.join(ROOT, 'tests/types', file), ...ENTRIES], options);
}

/** The compiler's own libraries and Node's take most of the time to check, and are not ours. */
function errorsIn(program) {
  const ours = program.getSourceFiles().filter(({ fileName }) => !fileName.includes('/node_modules/'));
  const found = [...program.getOptionsDiagnostics(), ...program.getGlobalDiagnostics(), ...ours.flatMap((file) => program.getSemanticDiagnostics(file))];
  return ts.formatDiagnostics(found, ts.createCompilerHost({}));
}

const page = compile('inference.ts', { module: 'preserve', moduleResolution: 'bundler', lib: ['es2022', 'dom'], exactOptionalPropertyTypes: true });

test('in a page, the types infer each field and catch mistakes', () => assert.equal(errorsIn(page), ''));

test('the types need no DOM in Node', () => assert.equal(errorsIn(compile('node.ts', { module: 'node16', lib: ['es2022'], types: ['node'] })), ''));

test('the types need no DOM in a worker', () => assert.equal(errorsIn(compile('worker.ts', { module: 'nodenext', lib: ['es2022', 'webworker'] })), ''));

test('every export, and every method of an exported class, has a doc comment', () => {
  const checker = page.getTypeChecker(), missing = [];
  const check = (name, symbol) => {
    const file = path.relative(path.join(ROOT, 'dist'), symbol.declarations[0].getSourceFile().fileName);
    if (!file.startsWith('..') && symbol.getDocumentationComment(checker).length === 0) missing.push(`${file.replace('.d.ts', '')}: ${name}`);
  };
  for (const exported of ENTRIES.flatMap((entry) => checker.getExportsOfModule(checker.getSymbolAtLocation(page.getSourceFile(entry))))) {
    const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
    check(exported.name, symbol);
    if (!(symbol.flags & ts.SymbolFlags.Class)) continue;
    for (const member of [...symbol.members.values(), ...symbol.exports.values()]) {
      if (member.flags & (ts.SymbolFlags.Method | ts.SymbolFlags.Accessor) && !member.name.startsWith('__')) check(`${exported.name}.${member.name}`, member);
    }
  }
  assert.ok(missing.length === 0, `these have none:\n${missing.sort().join('\n')}`);
});
