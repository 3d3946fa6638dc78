// Cuts tsc's declarations down to what the entries' exports reach, and makes those compile whatever `lib` a user has.
import fs from 'node:fs';
import path from 'node:path';
import ts from 'typescript';

/** Classes that Node or a worker lacks. Each stands for the real one where there is one, and otherwise for nothing. */
const BROWSER_CLASSES = ['FileList', 'FileSystemDirectoryHandle', 'FileSystemFileHandle'];

/**
 * The statements, and the names in import and export lists, that the entries need.
 * @param {ts.Program} program
 */
function reachable(program) {
  const checker = program.getTypeChecker(), needed = new Set();
  const visit = (/** @type {ts.Node} */ node) => (ts.isIdentifier(node) ? need(checker.getSymbolAtLocation(node)) : ts.forEachChild(node, visit));
  function need(/** @type {ts.Symbol | undefined} */ symbol) {
    for (const declaration of symbol?.declarations ?? []) {
      const node = ts.findAncestor(declaration, (one) => ts.isImportOrExportSpecifier(one) || (one.parent && ts.isSourceFile(one.parent)));
      if (!node || needed.has(node)) continue;
      needed.add(node);
      if (symbol.flags & ts.SymbolFlags.Alias) need(checker.getImmediateAliasedSymbol(symbol));
      else visit(node);
    }
  }
  for (const entry of program.getRootFileNames()) checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry))).forEach(need);
  return needed;
}

/**
 * @param {ts.Statement} statement
 * @param {Set<ts.Node>} needed
 */
function textOf(statement, needed) {
  const isExport = ts.isExportDeclaration(statement), list = isExport ? statement.exportClause : statement.importClause?.namedBindings;
  if (!list?.elements) return needed.has(statement) || (isExport && !list) ? statement.getFullText() : '';
  const names = list.elements.filter((element) => needed.has(element)).map((element) => element.getText());
  return names.length > 0 ? `\n${statement.getText().replace(list.getText(), () => `{ ${names.join(', ')} }`)}` : '';
}

/**
 * @param {string} folder
 * @param {string[]} entries Declaration files in `folder`.
 */
export function pruneDeclarations(folder, entries) {
  const program = ts.createProgram(entries.map((entry) => path.join(folder, entry)), { module: ts.ModuleKind.NodeNext, noLib: true, types: [] });
  const needed = reachable(program);
  for (const file of fs.readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.d.ts')).map((name) => path.join(folder, name))) {
    const text = program.getSourceFile(file)?.statements.map((statement) => textOf(statement, needed)).join('').trim();
    const libs = text?.includes('Symbol.asyncDispose') ? ['/// <reference lib="esnext.disposable" />'] : [];
    const classes = BROWSER_CLASSES.filter((name) => text?.includes(name))
      .map((name) => `type ${name} = typeof globalThis extends { ${name}: { prototype: infer T } } ? T : never;`);
    if (text) fs.writeFileSync(file, [...libs, text, ...classes, 'export {};\n'].join('\n'));
    else fs.rmSync(file);
  }
}
