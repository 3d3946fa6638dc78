/** A pad to draw a digit on. */

const SIDE = 28;
/** MNIST's digits fit a box of this side, and have their centre of mass in the middle. */
const BOX = 20;

function contextOf(canvas: HTMLCanvasElement): CanvasRenderingContext2D {
  return canvas.getContext('2d', { willReadFrequently: true }) as CanvasRenderingContext2D;
}

const small = (): CanvasRenderingContext2D => contextOf(Object.assign(document.createElement('canvas'), { width: SIDE, height: SIDE }));

/** Scales and centres a drawing as MNIST's were. */
function normalize(canvas: HTMLCanvasElement): Float32Array | undefined {
  const { width, height } = canvas, { data } = contextOf(canvas).getImageData(0, 0, width, height);
  let mass = 0, sumX = 0, sumY = 0, left = width, right = 0, top = height, bottom = 0;
  for (let at = 0; at < width * height; at++) {
    const ink = data[4 * at + 3], x = at % width, y = Math.floor(at / width);
    if (!ink) continue;
    [mass, sumX, sumY] = [mass + ink, sumX + ink * x, sumY + ink * y];
    [left, right, top, bottom] = [Math.min(left, x), Math.max(right, x), Math.min(top, y), Math.max(bottom, y)];
  }
  if (mass === 0) return undefined;
  const scale = BOX / (Math.max(right - left, bottom - top) + 1), target = small();
  target.imageSmoothingQuality = 'high';
  target.drawImage(canvas, SIDE / 2 - scale * sumX / mass, SIDE / 2 - scale * sumY / mass, scale * width, scale * height);
  const scaled = target.getImageData(0, 0, SIDE, SIDE).data;
  return Float32Array.from({ length: SIDE * SIDE }, (_, at) => (scaled[4 * at + 3] ?? 0) / 255);
}

export class Sketch {
  /** What the model should see, or `undefined` if the pad is empty. */
  pixels: Float32Array | undefined;
  readonly #pen: CanvasRenderingContext2D;
  readonly #onChange: () => void;
  /** Whether the pad holds the visitor's strokes. The first of them replaces an example. */
  #isOwn = false;

  constructor(canvas: HTMLCanvasElement, onChange: () => void) {
    const pen = this.#pen = Object.assign(contextOf(canvas), { lineWidth: canvas.width / 12, lineCap: 'round', lineJoin: 'round' } as const);
    this.#onChange = onChange;
    const draw = ({ offsetX, offsetY }: PointerEvent): void => {
      const scale = canvas.width / canvas.clientWidth, point = [offsetX * scale, offsetY * scale] as const;
      pen.lineTo(...point);
      pen.stroke();
      pen.beginPath();
      pen.moveTo(...point);
      this.pixels = normalize(canvas);
      onChange();
    };
    canvas.onpointerdown = (event) => {
      if (!this.#isOwn) this.show(undefined);
      this.#isOwn = true;
      canvas.setPointerCapture(event.pointerId);
      pen.beginPath();
      draw(event);
    };
    canvas.onpointermove = (event) => {
      if (canvas.hasPointerCapture(event.pointerId)) draw(event);
    };
  }

  /** Puts an example on the pad, or empties it. */
  show(pixels: Float32Array | undefined): void {
    const { canvas } = this.#pen, image = new ImageData(SIDE, SIDE), source = small();
    pixels?.forEach((value, at) => { image.data[4 * at + 3] = 255 * value; });
    source.putImageData(image, 0, 0);
    this.#pen.clearRect(0, 0, canvas.width, canvas.height);
    this.#pen.drawImage(source.canvas, 0, 0, canvas.width, canvas.height);
    [this.pixels, this.#isOwn] = [pixels, false];
    this.#onChange();
  }
}
