import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { ROOT } from '../../scripts/shell.mjs';
import { checkInstalled } from '../support/installed.mjs';

test("installing the last commit from a git URL builds it, and it runs the README's example", () => checkInstalled(() => `git+${pathToFileURL(ROOT)}`));
