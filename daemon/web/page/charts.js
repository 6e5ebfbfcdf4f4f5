// What is drawn on canvases. The colours come from the style sheet.

const WHOLE = 255;

function prepare(canvas, height) {
  const scale = window.devicePixelRatio;
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * scale);
  canvas.height = Math.round(height * scale);
  const context = canvas.getContext("2d");
  context.scale(scale, scale);
  return context;
}

const colour = (canvas, name) => getComputedStyle(canvas).getPropertyValue(`--${name}`);

// Each cell fills from the bottom as its rank rises, and changes colour when it is whole.
export function drawMap(canvas, cells) {
  const width = canvas.clientWidth;
  if (width === 0) return;
  const isWhole = cells.every((cell) => cell === WHOLE);
  const [largest, wantedHeight] = isWhole ? [10, 20] : [26, 80];
  const pitch = Math.max(4, Math.min(largest, Math.floor(Math.sqrt((width * wantedHeight) / cells.length))));
  const side = pitch - (pitch > 10 ? 2 : 1);
  const columns = Math.max(1, Math.floor(width / pitch));
  const context = prepare(canvas, pitch * Math.ceil(cells.length / columns));
  const [empty, filling, whole] = ["track", "filling", isWhole ? "good" : "accent"].map((name) => colour(canvas, name));
  cells.forEach((cell, index) => {
    const x = (index % columns) * pitch;
    const y = Math.floor(index / columns) * pitch;
    const filled = Math.ceil((side * cell) / WHOLE);
    context.fillStyle = empty;
    context.fillRect(x, y, side, side);
    context.fillStyle = cell === WHOLE ? whole : filling;
    context.fillRect(x, y + side - filled, side, filled);
  });
}

export const countWhole = (cells) => cells.filter((cell) => cell === WHOLE).length;

// The latest values of a rate, the newest on the right.
export class Sparkline {
  static LENGTH = 60;
  static HEIGHT = 40;
  #values = [];

  constructor(canvas) {
    this.canvas = canvas;
  }

  add(value) {
    this.#values = [...this.#values, value].slice(-Sparkline.LENGTH);
  }

  draw() {
    const context = prepare(this.canvas, Sparkline.HEIGHT);
    const step = this.canvas.clientWidth / Sparkline.LENGTH;
    const highest = Math.max(1, ...this.#values);
    context.fillStyle = colour(this.canvas, "accent");
    this.#values.forEach((value, index) => {
      const height = Math.max(1, (Sparkline.HEIGHT * value) / highest);
      const x = (Sparkline.LENGTH - this.#values.length + index) * step;
      context.fillRect(x, Sparkline.HEIGHT - height, step, height);
    });
  }
}
