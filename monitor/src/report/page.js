// The page around the charts. Text from the log only ever becomes text nodes.

const HEALTHY_COLOURS = ["#3a9d6e", "#7cc4a0", "#1f6f4a"];
const FAULT_COLOURS = ["#d1392f", "#ee8a1c", "#2f6fd1", "#b5368f", "#8a5a2b", "#d4b106", "#17a2b8", "#f08fa6", "#70201a"];
const STATUS_COLOURS = new Map([["unfamiliar", "#8a6fd1"], ["masked", "#a9cbe8"]]);
const SENSOR_COLOURS = ["#5d6775", "#98a2b0", "#2d3540", "#c3cad4", "#7a8494"];
const FIGURES = new Map([
  ["score", { title: "Score: abnormal above 1", includes: [0, 1.2], limit: 1, wide: true }],
  ["background", { title: "Other sound: unlike what was learnt above 1", includes: [0, 1.2], limit: 1, wide: true }],
  ["novelty", { title: "Novelty: unfamiliar above 1", includes: [0, 1.2], limit: 1, wide: true }],
  ["level_db", { title: "Level, dB" }],
  ["twice_mains_share", { title: "Share of energy at twice the mains frequency", includes: [0] }],
  ["odd_even_ratio", { title: "Odd to even harmonics", includes: [0] }],
  ["peak_hz", { title: "Peak frequency, Hz", includes: [0] }],
]);
const ALARMS_AT_ONCE = 24;
const MOST_REMARKS = 300;

const byId = (id) => document.getElementById(id);
const { period, run, healthy, trends, alarms, warnings, remarks, unread_lines } = JSON.parse(byId("data").textContent);
const { spans, series } = trends;
const whole = [period[0], Math.max(period[1], period[0] + 1)];
let view = whole;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function swatch(colour) {
  return element("span", { className: "swatch", style: `background: ${colour}` });
}

function duration(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${figure(seconds / size)} ${unit}`;
}

/** Gives each name the next colour when it is first asked for. */
function palette(colours) {
  const given = new Map();
  return (name) => given.get(name) ?? given.set(name, colours[given.size % colours.length]).get(name);
}

const [healthyColour, faultColour, sensorColour] = [HEALTHY_COLOURS, FAULT_COLOURS, SENSOR_COLOURS].map(palette);
const labelColour = (label) => (healthy.includes(label) ? healthyColour(label) : faultColour(label));
const statusColour = (status) => STATUS_COLOURS.get(status) ?? sensorColour(status);
run?.labels.forEach(labelColour);
for (const one of series) {
  one.colour = one.kind === "figure" ? "#27548a" : one.kind === "status" ? statusColour(one.name) : labelColour(one.name);
  one.healthy = one.kind === "label" && healthy.includes(one.name);
}
for (const alarm of alarms) {
  alarm.colour = alarm.kind === "fault" ? labelColour(alarm.label) : statusColour(alarm.status);
  alarm.title = alarm.label ?? (alarm.kind === "sensor" ? `Sensor ${alarm.status}` : "Unfamiliar input");
}

const ofKind = (kind) => series.filter((one) => one.kind === kind);
const states = [...ofKind("label").sort((a, b) => b.healthy - a.healthy), ...ofKind("status")];
const alarmsInView = () => alarms.filter((alarm) => alarm.raised <= view[1] && alarm.ended >= view[0]);

function addChart({ title, wide, ...scale }, lines, draw = (area) => drawLines(area, spans, lines, scale)) {
  const named = lines.filter((line) => line.kind !== "figure");
  const legend = named.map((line) => element("span", { className: "legend" }, swatch(line.colour), line.name));
  const canvas = element("canvas", { role: "img", ariaLabel: title });
  const caption = element("figcaption", {}, element("h3", {}, title), ...legend);
  byId("charts").append(element("figure", { className: wide ? "wide" : "" }, caption, canvas));

  let area, anchor;
  const redraw = () => draw((area = plotArea(canvas, view)));
  canvas.onpointerdown = (event) => {
    anchor = event.offsetX;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    showReadout(event, area.time(event.offsetX), lines);
    if (anchor === undefined) return;
    redraw();
    area.pen.fillStyle = "#27548a30";
    area.pen.fillRect(anchor - MARGIN.left, 0, event.offsetX - anchor, area.height);
  };
  canvas.onpointerup = ({ offsetX }) => {
    const dragged = Math.abs(offsetX - anchor) > 4;
    const [left, right] = [Math.min(anchor, offsetX), Math.max(anchor, offsetX)];
    anchor = undefined;
    dragged ? show(area.time(left), area.time(right)) : redraw();
  };
  canvas.onpointerleave = canvas.onpointercancel = () => ([anchor, byId("readout").hidden] = [undefined, true]);
  return redraw;
}

function showReadout({ clientX, clientY }, time, lines) {
  const row = spans.findIndex(([start, end]) => start <= time && time <= end);
  const describe = ({ kind, name, colour, values }) => {
    if (kind === "figure") return element("p", {}, figure(values[row]));
    return element("p", {}, swatch(colour), `${name}: ${kind === "probability" ? figure(values[row]) : duration(values[row])}`);
  };
  const known = row < 0 ? [] : lines.filter(({ kind, values }) => (kind === "figure" ? values[row] !== null : values[row] > 0));
  const readout = byId("readout");
  readout.replaceChildren(element("p", {}, row < 0 ? `${stamp(time)}: not watched` : stamp(time)), ...known.map(describe));
  readout.hidden = false;
  readout.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - 320))}px`;
  readout.style.top = `${clientY + 14}px`;
}

function alarmCard(alarm) {
  const lasted = duration(Math.max(0, alarm.ended - alarm.raised));
  const ending = { cleared: `Cleared after ${lasted}`, plan_changed: `Ended by a change of plan after ${lasted}, so it may still be there`, stopped: `Active when the monitor stopped, ${lasted} later`, active: `Still active after ${lasted}` };
  const change = (band) => `${figure(band.low_hz)}–${figure(band.high_hz)} Hz ${band.change_db > 0 ? "+" : ""}${band.change_db.toFixed(0)} dB`;
  const bands = (alarm.moved_bands ?? []).toSorted((a, b) => Math.abs(b.change_db) - Math.abs(a.change_db)).slice(0, 4);
  const { level_db, twice_mains_share, mains_hz, odd_even_ratio, peak_hz } = alarm.indicators ?? {};
  const noPicture = alarm.left_out ? "No room for its picture: report a shorter period." : "Its picture is no longer on the disk.";
  const margin = Math.max(600, alarm.ended - alarm.raised);
  const zoom = () => {
    show(alarm.raised - margin, alarm.ended + margin);
    scrollTo(0, 0);
  };
  return element(
    "article",
    { style: `border-top-color: ${alarm.colour}` },
    element("header", {}, element("h3", {}, alarm.title, alarm.critical && " (critical)"), element("button", { onclick: zoom }, "Zoom")),
    element("p", {}, stamp(alarm.raised), alarm.clock_unset && " by a clock that was not set"),
    element("p", {}, ending[alarm.ending]),
    alarm.observed && element("p", { className: "observed" }, alarm.observed),
    alarm.image && element("img", { src: alarm.image, alt: "The window that raised the alarm", title: "Time across, frequency up" }),
    !alarm.image && alarm.picture && element("p", {}, noPicture),
    alarm.probability && element("p", {}, alarm.score ? `Score ${figure(alarm.score)}` : `Probability ${(100 * alarm.probability).toFixed(1)}%`),
    !alarm.observed && bands.length && element("p", {}, bands.map(change).join(", ")),
    alarm.indicators &&
      element("p", {}, `${figure(level_db)} dB, ${(100 * twice_mains_share).toFixed(1)}% at ${2 * mains_hz} Hz, odd/even ${figure(odd_even_ratio)}, peak ${figure(peak_hz)} Hz`),
    alarm.audio && element("p", {}, `Audio: ${alarm.audio}`),
  );
}

function listAlarms(count) {
  const inView = alarmsInView().reverse();
  byId("alarms").replaceChildren(...(inView.length ? inView.slice(0, count).map(alarmCard) : ["None in this period."]));
  const more = { hidden: inView.length <= count, textContent: `Show more (${inView.length - count} left)` };
  Object.assign(byId("more"), more, { onclick: () => listAlarms(count * 2) });
}

function showTotals() {
  const inView = ([start, end]) => Math.max(0, Math.min(end, view[1]) - Math.max(start, view[0])) / (end - start) || 0;
  const shares = spans.map(inView);
  const seconds = (chosen) => chosen.reduce((sum, { values }) => values.reduce((sum, value, row) => sum + value * shares[row], sum), 0);
  const watched = seconds(states);
  // A rare state must not round away.
  const percent = (share) => (share > 0 && share < 0.001 ? "< 0.1%" : share > 0.999 && share < 1 ? "> 99.9%" : `${(100 * share).toFixed(1)}%`);
  const share = (chosen) => (watched ? percent(seconds(chosen) / watched) : "–");
  const totals = {
    Watched: duration(watched),
    Alarms: String(alarmsInView().length),
    Healthy: share(states.filter((state) => state.healthy)),
    Faulty: share(ofKind("label").filter((state) => !state.healthy)),
    "Could not tell": share(ofKind("status")),
  };
  const tile = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  byId("totals").replaceChildren(...Object.entries(totals).map(tile));
}

const timedRow = ([time, text]) => element("tr", {}, element("td", {}, stamp(time)), element("td", {}, text));

function show(from, to) {
  const length = Math.min(Math.max(to - from, 10), whole[1] - whole[0]);
  const start = Math.min(Math.max(from, whole[0]), whole[1] - length);
  view = [start, start + length];
  byId("range").textContent = `${stamp(view[0])} to ${stamp(view[1])} UTC`;
  showTotals();
  listAlarms(ALARMS_AT_ONCE);
  const warned = warnings.filter(([time]) => view[0] <= time && time <= view[1] + 1e-3).reverse();
  byId("warnings").hidden = warned.length === 0;
  byId("warnings").lastElementChild.replaceChildren(...warned.map(timedRow));
  const latest = remarks.filter(([time]) => view[0] <= time && time <= view[1] + 1e-3).slice(-MOST_REMARKS).reverse();
  byId("remarks").replaceChildren(...latest.map(timedRow));
  charts.forEach((redraw) => redraw());
}

const charts = [
  addChart({ title: "Timeline", wide: true }, states, (area) => drawTimeline(area, spans, states, alarmsInView())),
  addChart({ title: "Class probabilities", includes: [0, 1], wide: true }, ofKind("probability")),
  ...[...FIGURES].flatMap(([name, scale]) => ofKind("figure").filter((one) => one.name === name).map((one) => addChart(scale, [one]))),
];

const move = (before, after) => () => show(view[0] + before * (view[1] - view[0]), view[1] + after * (view[1] - view[0]));
byId("earlier").onclick = move(-0.5, -0.5);
byId("later").onclick = move(0.5, 0.5);
byId("wider").onclick = move(-1, 1);
byId("all").onclick = () => show(...whole);
addEventListener("resize", () => charts.forEach((redraw) => redraw()));

document.title = byId("name").textContent = run?.name ?? "corehum report";
byId("about").textContent = [run && `${run.input}, diagnosed with ${run.plan}`, unread_lines && `Unreadable lines in the log: ${unread_lines}`].filter(Boolean).join(". ");
show(...whole);
