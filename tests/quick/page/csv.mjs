import { csv, inferColumns } from '../../../dist/index.js';
import { join, zipFile } from '../../support/fixtures.mjs';
import { assert, column, fails, range, rows, serve, streamOf, untilError, utf8 } from '../../support/page.mjs';

const file = (text) => new File([text], 'people.csv');
const read = (text, options) => rows(csv(file(text), options));
const numbers = (text, options, x = 'float64') => column(csv(file(text), { columns: { x }, ...options }), 'x');

const columns = { name: 'string', age: 'int32', score: 'float64' };
const PEOPLE = [{ name: 'Zoë', age: 34, score: 1.5 }, { name: 'Bo', age: 7, score: -0.25 }];
const CLEAN = 'name,age,score\nZoë,34,1.5\nBo,7,-0.25\n';
const SAVED_AS = {
  clean: CLEAN,
  semicolons: CLEAN.replaceAll(',', ';'),
  tabs: CLEAN.replaceAll(',', '\t'),
  bars: CLEAN.replaceAll(',', '|'),
  'decimal commas': CLEAN.replaceAll(',', ';').replaceAll('.', ','),
  'decimal commas and tabs': CLEAN.replaceAll(',', '\t').replaceAll('.', ','),
  'quoted decimal commas': 'name,age,score\nZoë,34,"1,5"\nBo,7,"-0,25"\n',
  'BOM and CRLF': `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`,
  CR: CLEAN.replaceAll('\n', '\r'),
  'no last line end': CLEAN.trimEnd(),
  'empty rows': CLEAN.replaceAll('\n', '\n\n  \n,,\n'),
  title: `Report,,\n,,\n${CLEAN}`,
  'title that names a column': `Score\n${CLEAN}`,
  'notes on top': `# Exported: 2020-01-01\n# Source: a survey\n${CLEAN}`,
  'padded notes on top': `Exported,2020-01-01,\nBy,Cy,\n${CLEAN}`,
  'separator line': `sep=;\n${CLEAN.replaceAll(',', ';')}`,
  'all quoted': CLEAN.replace(/[^,\n]+/g, '"$&"'),
  'unnamed columns': CLEAN.replaceAll('\n', ',,\n'),
  'spaces after commas': CLEAN.replaceAll(',', ', '),
  'loose names': CLEAN.replace('name,age,score', ' Name,AGE ,Score'),
  'other spellings of numbers': 'name,age,score\nZoë, 34.0 ,15E-1\nBo,+7,-.25\n',
  'other order and more columns': 'score,note,age,name\n1.5,a,34,Zoë\n-0.25,b,7,Bo\n',
};

export default {
  async 'a file gives the same rows however it was saved or is cut'() {
    for (const [how, text] of Object.entries(SAVED_AS)) {
      assert.deepEqual(await read(text, { columns }), PEOPLE, how);
      assert.deepEqual(await rows(csv(streamOf(utf8(text), () => 1), { columns })), PEOPLE, how);
    }
  },

  async 'each file has its own header and dialect'() {
    const texts = Object.values(SAVED_AS);
    assert.deepEqual(await rows(csv([...texts, '', 'name,age,score'].map(file), { columns })), texts.flatMap(() => PEOPLE));
  },

  async 'without columns, every named column is text'() {
    const expected = [{ name: 'Zoë', age: '34', score: '1.5' }, { name: 'Bo', age: '7', score: '-0.25' }];
    for (const how of ['clean', 'semicolons', 'tabs', 'BOM and CRLF', 'title', 'notes on top', 'padded notes on top', 'separator line', 'unnamed columns']) {
      assert.deepEqual(await read(SAVED_AS[how]), expected, how);
    }
    assert.deepEqual(await rows(csv(await serve('zip,note\n007,NA\n,x\n'))), [{ zip: '007', note: 'NA' }, { zip: '', note: 'x' }]);
    assert.deepEqual(await rows(csv(streamOf(utf8(CLEAN), () => 3))), expected);
  },

  async 'a record is not mistaken for the header'() {
    await fails(read('a,b\nx,1,2\ny,3,4\n'), { line: 2, message: /expected 2 cells, found 3/ });
    assert.deepEqual(await numbers('x\n1,5\n2,5\n'), [1.5, 2.5]);
    await fails(read('Zoë,34,1.5\n', { columns }), { field: 'name', line: 1, message: /no such column.*header: false/ });
  },

  async 'a last row of totals is not read as data unasked'() {
    const text = `${CLEAN}Total,41,1.25\n,,\n`;
    for (const source of [file(text), streamOf(utf8(text), () => 1)]) await fails(rows(csv(source, { columns })), { line: 4, message: /totals.*`keepTotals/ });
    assert.lengthOf(await read(text, { columns, keepTotals: true }), 3);
    assert.lengthOf(await read(`${text}Cy,5,1\n`, { columns }), 4);
    assert.lengthOf(await read('word,tag\ntotal,noun\n'), 1);
  },

  async 'a workbook is named as such'() {
    for (const options of [{}, { columns }]) await fails(read(await zipFile({ 'xl/workbook.xml': utf8('<workbook/>') }), options), { message: /Excel workbook/ });
  },

  async 'quotes hold delimiters, line breaks and quotes'() {
    const text = 'a,b\n"x, y","one\r\ntwo"\n"say ""hi""",5" disk\n" kept ",""\n';
    assert.deepEqual(await read(text), [{ a: 'x, y', b: 'one\r\ntwo' }, { a: 'say "hi"', b: '5" disk' }, { a: ' kept ', b: '' }]);
    await fails(read('a\tb\n"So" he said\t1\n'), { line: 2, message: /quote: null/ });
    assert.deepEqual(await read('a\tb\n"So" he said\t1\n', { quote: null }), [{ a: '"So" he said', b: '1' }]);
    await fails(read('a,b\n1,2\n3,"open\n4,5\n'), { code: 'DATA_LOSS', line: 3, message: /never closed/ });
  },

  async 'options override what the head suggests'() {
    assert.deepEqual(await read("a b\n'x y' 2\n", { delimiter: ' ', quote: "'" }), [{ a: 'x y', b: '2' }]);
    assert.deepEqual(await read('from,to\na,b\n1,2\n', { skipLines: 1 }), [{ a: '1', b: '2' }]);
    assert.deepEqual(await read('a,b\n x , y\n', { trim: false }), [{ a: ' x ', b: ' y' }]);
    const renamed = { first: { dtype: 'string', from: 'Full Name' }, last: { dtype: 'int32', from: 2 } };
    assert.deepEqual(await read('Full Name,n,n\nBo,1,2\n', { columns: renamed }), [{ first: 'Bo', last: 2 }]);
    await fails(numbers('x,x\n1,2\n'), { field: 'x', message: /twice/ });
  },

  async 'without a header, columns go by position'() {
    for (const how of ['clean', 'tabs', 'decimal commas']) assert.deepEqual(await read(SAVED_AS[how].replace(/.*\n/, ''), { columns, header: false }), PEOPLE, how);
    const pair = (dtype) => ({ header: false, columns: { a: dtype, b: dtype } });
    assert.deepEqual(await read('1,5;2,5\n3,5;4,5\n', pair('float32')), [{ a: 1.5, b: 2.5 }, { a: 3.5, b: 4.5 }]);
    assert.deepEqual(await read('yes, no\tx\n', pair('string')), [{ a: 'yes, no', b: 'x' }]);
    assert.lengthOf((await read(`1\t${'x'.repeat(2 << 20)}`, pair('string')))[0].b, 2 << 20);
  },

  async 'an ambiguous number names the options that settle it'() {
    const text = 'x;y\n1,234;a\n';
    await fails(numbers(text), { code: 'INVALID_ARGUMENT', line: 2, field: 'x', message: /ambiguous.*decimal: ','.*thousands: ','/ });
    assert.deepEqual(await numbers(text, { decimal: ',' }), [1.234]);
    assert.deepEqual(await numbers(text, { thousands: ',' }), [1234]);
    assert.deepEqual(await numbers(`${text}0,5;b\n`), [1.234, 0.5]);
    await fails(numbers('x;y\n0,5;a\n2.500;b\n'), { line: 3, message: /`thousands`/ });
    assert.deepEqual(await numbers('x;y\n1.234,5;a\n2.500;b\n', { thousands: '.' }), [1234.5, 2500]);
    assert.deepEqual(await numbers('x;y\n1\u00a0234,5;a\n', { thousands: ' ' }), [1234.5]);
    assert.deepEqual(await numbers('x;y\n2.500;b\n1.234,5;a\n'), [2500, 1234.5]);
    assert.deepEqual(await numbers('x,y\n"-1,234.5",a\n"2,500",b\n"1,000,000",c\n'), [-1234.5, 2500, 1e6]);
    assert.deepEqual(await numbers('x;y\n1\u202f234;a\n\u22121 234,5;b\n\u22122;c\n'), [1234, -1234.5, -2]);
    assert.deepEqual(await numbers("x;y\n1'234.5;a\n"), [1234.5]);
    for (const doubtful of ['100,200,300', '1 234', '1,23.5', '1,234.5.6', '1234,567.5']) await fails(numbers(`x\ty\n0.5\ta\n${doubtful}\tb\n`), { line: 3 });
    await fails(numbers('x;y\n1.234,5;a\n2.25;b\n2.500;c\n'), { line: 4, message: /ambiguous/ });
    for (const stray of ['0.125', '1234.567']) await fails(numbers(`x;y\n${'1.234,5;a\n'.repeat(300)}${stray};b\n`), { line: 302 });
    await fails(numbers('x;y\n1,234.5;a\n', { decimal: ',' }), { line: 2 });
    await fails(numbers('x,y\n"12,34",a\n', { thousands: ',' }), { line: 2, field: 'x' });
  },

  async 'a value is missing only where the column says so'() {
    await fails(numbers('x,y\n1,a\n,b\n'), { line: 3, field: 'x', message: /`default`/ });
    await fails(numbers('x,y\nNA,a\n'), { line: 2, field: 'x', message: /"NA".*`nullValues`/ });
    const x = { dtype: 'float32', default: NaN, nullValues: ['NA', '-200'] };
    assert.deepEqual(await numbers('x;y\n;a\nNA;b\n-200;c\n-200,0;d\n2,5;e\n', {}, x), [NaN, NaN, NaN, NaN, 2.5]);
    assert.deepEqual(await numbers('x,y\n,a\n"",b\n', {}, { dtype: 'string', default: '?' }), ['?', '']);
  },

  async 'numbers must fit their dtype'() {
    assert.deepEqual(await numbers('x\n9007199254740993\n', {}, 'int64'), [9007199254740993n]);
    assert.deepEqual(await numbers('x\nTRUE\nfalse\n1\n', {}, 'bool'), [1, 0, 1]);
    for (const [text, dtype] of [['256', 'uint8'], ['1.5', 'int32'], ['1e39', 'float32'], ['2', 'bool'], ['12 kg', 'float64']]) {
      await fails(numbers(`x\n${text}\n`, {}, dtype), { code: 'INVALID_ARGUMENT', line: 2, field: 'x' });
    }
    for (const text of ['(1)', '1-', '１']) await fails(numbers(`x\n${text}\n`), { message: /ASCII digits/ });
  },

  async 'a bad record gives source, line and field, after the rows before it'() {
    const good = range(30_000).map((i) => `"two\nlines",${i},0.5\r\n`).join('');
    const { elements, error } = await untilError(csv(file(`Title\n\nname,age,score\n${good}Bo,seven,1\n`), { columns }).batch(1000));
    assert.lengthOf(elements, 30);
    assert.include(error, { code: 'INVALID_ARGUMENT', source: 'people.csv', line: 60_004, field: 'age' });
    assert.match(error.message, /people.csv, line 60004.*age.*"seven"/);
    await fails(read(`${CLEAN}Cy,5`, { columns }), { line: 4, message: /expected 3 cells, found 2 in "Cy,5"/ });
    await fails(read(`${CLEAN}Lee, Cy,5,1`, { columns }), { line: 4, message: /expected 3 cells, found 4/ });
  },

  async 'other encodings need the option'() {
    const latin = join('name,n\nZo', [0xeb], ',1\n');
    await fails(read(latin), { line: 2, message: /`encoding`/ });
    assert.deepEqual(await read(latin, { encoding: 'windows-1252' }), [{ name: 'Zoë', n: '1' }]);
    const utf16 = Uint16Array.from(`\ufeff${SAVED_AS.tabs}`, (letter) => letter.charCodeAt(0));
    await fails(read(utf16, { columns }), { message: /`encoding`/ });
    await fails(read(utf16), { message: /`encoding`/ });
    assert.deepEqual(await read(utf16, { columns, encoding: 'utf-16le' }), PEOPLE);
  },

  async 'inferred columns read their file'() {
    const text = 'id;big;price;zip;ok;gap;name;\n1;5000000000;1,5;01234;true;NA;a;\n2;1;2;99999;false;3;b;\n';
    const inferred = await inferColumns(file(text));
    assert.deepEqual(Object.values(inferred).map((spec) => spec.dtype ?? spec), ['int32', 'int64', 'float32', 'string', 'bool', 'float32', 'string']);
    assert.deepEqual((await read(text, { columns: inferred }))[0], { id: 1, big: 5000000000n, price: 1.5, zip: '01234', ok: 1, gap: NaN, name: 'a' });
    const long = `a;b\n${'1;x\n'.repeat(1000)}2,5;y\n`;
    assert.deepEqual(await inferColumns(file(long)), { a: 'float32', b: 'string' });
    assert.lengthOf(await read(long), 1001);
  },
};
