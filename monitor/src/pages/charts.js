// Drawing on canvases. Every chart reduces its rows to one value for each pixel, so a year draws as fast as an hour.

const MARGIN = { left: 54, right: 8, top: 6, bottom: 20 };
const ALARM_STRIP = 12;
const TIME_STEPS = [
  1, 5, 15, 30, 60, 300, 900, 1800, 3600, 10800, 21600, 43200, 86400, 172800, 604800, 2419200, 7862400, 31449600,
];

const INK = "#566170";
const GRID = "#e6eaef";

/** A cleared canvas, with its origin at the top left of what the axes enclose. */
function clearedArea(canvas) {
  const { clientWidth, clientHeight } = canvas;
  [canvas.width, canvas.height] = [clientWidth * devicePixelRatio, clientHeight * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.translate(MARGIN.left, MARGIN.top);
  pen.font = "11px system-ui, sans-serif";
  pen.textAlign = "right";
  const width = Math.max(1, clientWidth - MARGIN.left - MARGIN.right);
  return { pen, width, height: clientHeight - MARGIN.top - MARGIN.bottom };
}

/** The same with an axis of local time, and the ways from times and pixels to each other. */
function timedArea(canvas, [from, to]) {
  const { pen, width, height } = clearedArea(canvas);
  const x = (time) => ((time - from) / (to - from)) * width;
  const step = TIME_STEPS.find((step) => x(from + step) > 80) ?? to - from;
  pen.textAlign = "center";
  for (let local = Math.ceil((from + zoneOffset(from)) / step) * step; ; local += step) {
    const [place, stamp] = [x(local - zoneOffset(local - zoneOffset(from))), utcStamp(local)];
    if (!(place <= width)) break;
    pen.fillStyle = GRID;
    pen.fillRect(Math.floor(place), 0, 1, height + 3);
    pen.fillStyle = INK;
    const text = local % 86400 === 0 ? stamp.slice(0, 10) : stamp.slice(11, step < 60 ? 19 : 16);
    if (place + pen.measureText(text).width / 2 < width + MARGIN.right) pen.fillText(text, place, height + 16);
  }
  pen.textAlign = "right";
  return { pen, width, height, x, time: (offset) => from + ((offset - MARGIN.left) / width) * (to - from) };
}

/** Draws an upright axis with round ticks that takes in `low` and `high`, and returns the way from values to pixels. */
function drawScale({ pen, width, height }, low, high, unit = "") {
  const steps = Math.max(3, Math.floor(height / 30));
  const decade = 10 ** Math.floor(Math.log10((high - low) / steps));
  const step = decade * [1, 2, 5, 10, 20].find((multiple) => steps * multiple * decade >= high - low);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  const y = (value) => height * (1 - (value / step - first) / (last - first));
  for (let tick = first; tick <= last; tick++) {
    pen.fillStyle = GRID;
    pen.fillRect(0, Math.floor(y(tick * step)), width, 1);
    pen.fillStyle = INK;
    pen.fillText(Number((tick * step).toPrecision(6)) + unit, -6, y(tick * step) + 4);
  }
  return y;
}

/** Calls `visit(row, pixel, share)` for each pixel that a row touches, with the share of the row that falls in it. */
function eachPixel({ x, width }, spans, visit) {
  spans.forEach(([start, end], row) => {
    const [left, right] = [x(start), Math.max(x(end), x(start) + 1e-6)];
    for (let pixel = Math.max(0, Math.floor(left)); pixel < Math.min(width, right); pixel++) {
      visit(row, pixel, (Math.min(right, pixel + 1) - Math.max(left, pixel)) / (right - left));
    }
  });
}

/** Stacks the share of time that each state held for, under a strip of `marks`. Time not watched stays blank. */
function drawTimeline(area, spans, states, marks) {
  const { pen, width, height, x } = area;
  const seconds = states.map(() => new Float64Array(width));
  eachPixel(area, spans, (row, pixel, share) => {
    states.forEach((state, index) => (seconds[index][pixel] += (state.values[row] ?? 0) * share));
  });
  const tall = height - ALARM_STRIP - 4;
  for (let pixel = 0; pixel < width; pixel++) {
    const whole = Math.max(
      1 / (x(1) - x(0)),
      seconds.reduce((sum, state) => sum + state[pixel], 0),
    );
    let top = height;
    states.forEach((state, index) => {
      const size = (seconds[index][pixel] / whole) * tall;
      pen.fillStyle = state.colour;
      if (size > 0) pen.fillRect(pixel, (top -= size), 1, size);
    });
  }
  for (const [from, to, colour] of marks) {
    const left = Math.max(0, x(from));
    pen.fillStyle = colour;
    pen.fillRect(left, 0, Math.max(2, Math.min(width, x(to)) - left), ALARM_STRIP);
  }
  pen.fillStyle = INK;
  pen.fillText("alarms", -6, ALARM_STRIP - 2);
  pen.fillText("state", -6, height - tall / 2 + 4);
}

/** Draws each series' mean as a line, in a band from its lowest to its highest value, so that no spike is hidden. */
function drawLines(area, spans, lines, { includes = [], limit, leastSpan }) {
  const { pen, width } = area;
  const reduced = lines.map(({ values }) => {
    const pixels = [];
    eachPixel(area, spans, (row, pixel) => {
      const value = values[row];
      if (value === null) return;
      const seen = (pixels[pixel] ??= { low: value, high: value, sum: 0, count: 0 });
      [seen.low, seen.high] = [Math.min(seen.low, value), Math.max(seen.high, value)];
      [seen.sum, seen.count] = [seen.sum + value, seen.count + 1];
    });
    return pixels;
  });
  const extremes = [...includes, ...reduced.flat().flatMap((seen) => [seen.low, seen.high])];
  if (extremes.length === 0) return;
  let [low, high] = [extremes.reduce((a, b) => Math.min(a, b)), extremes.reduce((a, b) => Math.max(a, b))];
  const least = leastSpan ?? (Math.abs(high) / 50 || 1);
  if (high - low < least) [low, high] = [low - (low === 0 ? 0 : least / 2), high + least / 2];
  const y = drawScale(area, low, high);
  if (limit !== undefined) {
    pen.fillStyle = "#c62f2f";
    for (let pixel = 0; pixel < width; pixel += 8) pen.fillRect(pixel, Math.floor(y(limit)), 4, 1);
  }
  reduced.forEach((pixels, index) => {
    pen.fillStyle = `${lines[index].colour}40`;
    pen.strokeStyle = lines[index].colour;
    pen.lineWidth = 1.5;
    pen.beginPath();
    pixels.forEach((seen, pixel) => {
      pen.fillRect(pixel, y(seen.high), 1, y(seen.low) - y(seen.high));
      const mean = y(seen.sum / seen.count);
      if (!pixels[pixel - 1]) pen.moveTo(pixel, mean);
      pen.lineTo(pixel + 1, mean);
    });
    pen.stroke();
  });
}
