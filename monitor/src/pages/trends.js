// The report's charts over time, all of which show the same period and zoom together.

const HEALTHY_COLOURS = ["#3a9d6e", "#7cc4a0", "#1f6f4a"];
const FAULT_COLOURS = [
  "#d1392f",
  "#ee8a1c",
  "#2f6fd1",
  "#b5368f",
  "#8a5a2b",
  "#d4b106",
  "#17a2b8",
  "#f08fa6",
  "#70201a",
];
const STATUS_COLOURS = new Map([
  ["unfamiliar", "#8a6fd1"],
  ["masked", "#a9cbe8"],
]);
const SENSOR_COLOURS = ["#5d6775", "#98a2b0", "#2d3540", "#c3cad4", "#7a8494"];
const SILENCE = { name: "silenced", colour: "#e3d5a3" };
const FIGURES = new Map([
  ["score", { title: "Score: abnormal above 1", includes: [0, 1.2], limit: 1 }],
  ["background", { title: "Other sound: unlike what was learnt above 1", includes: [0, 1.2], limit: 1 }],
  ["novelty", { title: "Novelty: unfamiliar above 1", includes: [0, 1.2], limit: 1 }],
  ["level_db", { title: "Level, dB" }],
  ["twice_mains_share", { title: "Share of energy at twice the mains frequency", includes: [0] }],
  ["odd_even_ratio", { title: "Odd to even harmonics", includes: [0] }],
  ["peak_hz", { title: "Peak frequency, Hz", includes: [0] }],
]);
/** The harmonics or bands whose trends are in sight before the others are asked for. */
const TRENDS_AT_ONCE = 6;

/** Gives each name the next colour when it is first asked for. */
function palette(colours) {
  const given = new Map();
  return (name) => given.get(name) ?? given.set(name, colours[given.size % colours.length]).get(name);
}

/**
 * A figure of `lines` over `spans`. Its canvas has `redraw`, and asks `zoomer` for the `view` and to `show` another.
 */
function timedChart(zoomer, { title, wide, named = [], ...scale }, spans, lines, draw) {
  const canvas = element("canvas", { className: "timed", role: "img", ariaLabel: title });
  let area, anchor;
  canvas.redraw = () => {
    area = timedArea(canvas, zoomer.view);
    draw ? draw(area) : drawLines(area, spans, lines, scale);
  };
  new ResizeObserver(() => canvas.clientWidth && canvas.redraw()).observe(canvas);
  canvas.onpointerdown = (event) => {
    anchor = event.offsetX;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    showReadout(event, area.time(event.offsetX), spans, lines);
    if (anchor === undefined) return;
    canvas.redraw();
    area.pen.fillStyle = "#27548a30";
    area.pen.fillRect(anchor - MARGIN.left, 0, event.offsetX - anchor, area.height);
  };
  canvas.onpointerup = ({ offsetX }) => {
    const dragged = Math.abs(offsetX - anchor) > 4;
    const [left, right] = [Math.min(anchor, offsetX), Math.max(anchor, offsetX)];
    anchor = undefined;
    dragged ? zoomer.show(area.time(left), area.time(right)) : canvas.redraw();
  };
  canvas.onpointerleave = canvas.onpointercancel = () => ([anchor, byId("readout").hidden] = [undefined, true]);
  const caption = element("figcaption", {}, element("h3", {}, title), ...named.map(legend));
  return element("figure", { className: wide ? "wide" : "" }, caption, canvas);
}

function showReadout({ clientX, clientY }, time, spans, lines) {
  const row = spans.findIndex(([start, end]) => start <= time && time <= end);
  const isTime = ({ kind }) => ["label", "healthy", "status"].includes(kind);
  const describe = (line) => {
    const value = (isTime(line) ? duration : figure)(line.values[row]);
    return line.kind === "figure" ? paragraph(value) : paragraph(swatch(line.colour), `${line.name}: ${value}`);
  };
  const known =
    row < 0 ? [] : lines.filter((line) => (isTime(line) ? line.values[row] > 0 : line.values[row] !== null));
  const readout = byId("readout");
  readout.replaceChildren(paragraph(when(time), row < 0 && ": not watched"), ...known.map(describe));
  readout.hidden = false;
  readout.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - 320))}px`;
  readout.style.top = `${clientY + 14}px`;
}

/** A chart for each harmonic or band of one channel. Those that moved most come first, and then the loudest. */
function harmonicTrends(zoomer, { channel, harmonics, hz, rows }) {
  const [spans, allChanges] = [rows.map((row) => row.span), rows.map(changes)];
  const moved = hz.map((_, index) => allChanges.reduce((most, row) => Math.max(most, Math.abs(row[index] ?? 0)), 0));
  const rank = (index) => (moved[index] >= 3 ? 1000 + moved[index] : rows.at(-1).level_db[index]);
  const order = [...hz.keys()].sort((a, b) => rank(b) - rank(a));
  const { noise, healthy, now } = SPECTRUM_PARTS;
  const parts = [
    [noise, "noise_db"],
    [{ ...healthy, colour: HEALTHY_COLOURS[0] }, "healthy_db"],
    [now, "level_db"],
  ];
  const known = parts.filter(([, key]) => rows.some((row) => row[key].length));
  const chart = (index) => {
    const lines = known.map(([part, key]) => ({ ...part, values: rows.map((row) => row[key][index] ?? null) }));
    const title = `${harmonics ? `Harmonic ${index + 1}, ` : ""}${Math.round(hz[index])} Hz`;
    return timedChart(zoomer, { title, leastSpan: 6 }, spans, lines);
  };
  const grid = (indices) => element("div", { className: "charts small" }, ...indices.sort((a, b) => a - b).map(chart));
  const [noun, rest] = [harmonics ? "harmonic" : "band", order.slice(TRENDS_AT_ONCE)];
  const others = element("details", {}, element("summary", {}, counted(rest.length, `other ${noun}`)));
  others.addEventListener("toggle", () => others.append(grid(rest)), { once: true });
  const heading = element("h3", {}, `Each ${noun}${channel ? ` of channel ${channel}` : ""}, dB`);
  const caption = element(
    "figcaption",
    { style: "margin: 12px 0 6px" },
    heading,
    ...known.map(([part]) => legend(part)),
  );
  return element(
    "section",
    { className: "harmonics" },
    caption,
    grid(order.slice(0, TRENDS_AT_ONCE)),
    rest.length && others,
  );
}
