import { pageTests } from '../support/browser.mjs';

pageTests('tests/quick/page');
