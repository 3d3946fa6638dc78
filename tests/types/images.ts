// Compiled against the built package, never run. Each line states a type, or that a mistake is caught.
import { type Expr, random } from 'millrace';
import { centerCrop, channelsFirst, decodeImage, flipLeftRight, normalize, randomCrop, randomResizedCrop, resize } from 'millrace/image';

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function is<DType, Form>(): <E extends Expr>(
  value: E, ...mismatch: Same<E['typed']['dtype'], DType> | Same<E['typed']['form'], Form> extends true ? [] : [found: E]) => void;
declare const file: Expr<'bytes', 'scalar'>, path: Expr<'string', 'scalar'>;

const image = decodeImage(file), deep = decodeImage(file, { dtype: 'uint16' });
is<'uint8', 'varying'>()(image);
is<'float32', 'fixed'>()(resize(decodeImage(file), [224, 224]));
is<'uint8', 'fixed'>()(resize(image, [224, 224], { dtype: 'uint8' }));
is<'uint16', 'varying'>()(resize(deep, { shorterSide: 256 }, { method: 'nearest' }));
is<'uint8', 'varying'>()(centerCrop(image, { fraction: 0.875 }));
is<'uint16', 'fixed'>()(randomCrop(deep, [8, 8], { draw: random.uniform() }));
is<'float32', 'fixed'>()(channelsFirst(normalize(flipLeftRight(randomResizedCrop(image, [224, 224], { dtype: 'uint8' })))));

// @ts-expect-error A path must be read first.
decodeImage(path);
// @ts-expect-error A file must be decoded first.
resize(file, [224, 224]);
// @ts-expect-error A number is not a condition.
flipLeftRight(image, { when: random.uniform() });
