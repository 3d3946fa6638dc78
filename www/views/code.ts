/** Shows source files, coloured and ready to copy. */

import { byId, element } from '../dom.js';

/** Its groups are the classes in `KINDS`. */
const TOKEN = /(\/\/.*|\/\*[^]*?\*\/)|('(?:[^'\\\n]|\\.)*')|\b(import|from|export|const|let|async|await|function|return|for|of|yield|type|typeof|new|switch|case|as|if|while)\b|\b(\d[\d_.]*)\b/g;
const KINDS = ['comment', 'literal', 'keyword', 'literal'];

function coloured(source: string): HTMLElement {
  const code = element('code');
  let end = 0;
  for (const match of source.matchAll(TOKEN)) {
    code.append(source.slice(end, match.index), element('span', KINDS[match.slice(1).findIndex(Boolean)], match[0]));
    end = match.index + match[0].length;
  }
  code.append(source.slice(end));
  return code;
}

/** Fills the element `id` with a button for each file, and the first file's text. */
export function showCode(id: string, files: Record<string, string>): void {
  const pre = Object.assign(element('pre'), { tabIndex: 0, role: 'region' }), copy = Object.assign(element('button', 'copy', 'Copy'), { ariaLive: 'polite' });
  const tabs = Object.entries(files).map(([name, source]) => {
    const tab = element('button', 'tab', name);
    tab.onclick = () => {
      for (const other of tabs) other.ariaPressed = String(other === tab);
      pre.replaceChildren(coloured(source));
      pre.ariaLabel = name;
      copy.textContent = 'Copy';
    };
    return tab;
  });
  copy.onclick = async () => {
    try {
      await navigator.clipboard.writeText(pre.textContent);
      copy.textContent = 'Copied';
    } catch {
      // A page that is not a secure context has no clipboard.
      getSelection()?.selectAllChildren(pre);
      copy.textContent = 'Selected';
    }
  };
  byId(id).replaceChildren(element('div', 'tabs', ...tabs, copy), pre);
  tabs[0]?.click();
}
