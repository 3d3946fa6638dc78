import { pageTests } from '../support/browser.mjs';

pageTests('tests/long/page', { timeout: 600_000 });
