// The report: the verdict at the end of its period, and what led up to it.

const EPISODES_AT_ONCE = 12;
const MOST_CARDS = 12;
const MOST_REMARKS = 300;

const history = JSON.parse(byId("data").textContent);
const { period, run, healthy, sensors, alarms, episodes, warnings, silences, remarks } = history;
const whole = [period[0], Math.max(period[1], period[0] + 1)];
const zoomer = { view: whole, show };
const inView = (from, to) => from <= zoomer.view[1] + 1e-3 && to >= zoomer.view[0];
let chosen = sensors.find((sensor) => sensor.verdict === history.verdict) ?? sensors[0];

const [healthyColour, faultColour, sensorColour] = [HEALTHY_COLOURS, FAULT_COLOURS, SENSOR_COLOURS].map(palette);
const labelColour = (label) => (healthy.includes(label) ? healthyColour(label) : faultColour(label));
const statusColour = (status) => STATUS_COLOURS.get(status) ?? sensorColour(status);
const ofKind = (sensor, ...kinds) => sensor.trends.series.filter((one) => kinds.includes(one.kind));
run?.labels.forEach(labelColour);
for (const one of sensors.flatMap((sensor) => sensor.trends.series)) {
  one.colour = ({ figure: () => "#27548a", status: statusColour, healthy: healthyColour }[one.kind] ?? labelColour)(
    one.name,
  );
  one.healthy = one.kind === "healthy" || (one.kind === "label" && healthy.includes(one.name));
}

function timeline(sensor) {
  const { name, trends } = sensor;
  const states = [
    ...ofKind(sensor, "healthy", "label").sort((a, b) => b.healthy - a.healthy),
    ...ofKind(sensor, "status"),
  ];
  const hushed = silences.filter((silence) => [null, name].includes(silence.sensor));
  const colour = (alarm) => (alarm.kind === "fault" ? labelColour(alarm.label) : statusColour(alarm.status));
  const marks = [
    ...hushed.map(({ began, ended }) => [began, ended ?? whole[1], SILENCE.colour]),
    ...alarms.filter((alarm) => alarm.sensor === name).map((alarm) => [alarm.raised, alarm.ended, colour(alarm)]),
  ];
  const draw = (area) =>
    drawTimeline(
      area,
      trends.spans,
      states,
      marks.filter(([from, to]) => inView(from, to)),
    );
  const named = hushed.length ? [...states, SILENCE] : states;
  return timedChart(zoomer, { title: name ?? "Timeline", wide: true, named }, trends.spans, states, draw);
}

function reportedAlarm(alarm) {
  const margin = Math.max(600, alarm.ended - alarm.raised);
  const zoom = () => {
    show(alarm.raised - margin, alarm.ended + margin);
    byId("timelines").scrollIntoView({ block: "center" });
  };
  const isMissing = (alarm.picture && !alarm.image) || (alarm.audio && !alarm.sound);
  const why = alarm.left_out
    ? "No room for its evidence: report a shorter period."
    : "Its evidence is no longer on the disk.";
  return alarmCard(alarm, element("button", { onclick: zoom }, "Zoom"), isMissing && quiet(why));
}

function episodeRow({ kind, titles, began, ended, alarms: indices }, place) {
  const own = indices.map((index) => alarms[index]);
  const names = [...new Set(own.map((alarm) => alarm.sensor))].filter(Boolean);
  const title = `${asHeading(titles.join("; "), own[0])}${onSensor({ sensor: names.join(", ") })} `;
  const extent = `${when(began)}, for ${duration(Math.max(0, ended - began))}. ${counted(own.length, "alarm")}.`;
  const isActive = own.some((alarm) => alarm.is_active);
  const summary = element(
    "summary",
    {},
    title,
    isActive && badge(kind, "active"),
    element("span", { className: "quiet" }, extent),
  );
  const row = element("details", { className: `episode ${kind}` }, summary);
  const fill = () => {
    const shown = own.length > MOST_CARDS ? [own[0], ...own.slice(1 - MOST_CARDS)] : own;
    row.append(element("div", { className: "cards" }, ...shown.map(reportedAlarm)));
    if (shown !== own) row.append(quiet(`These are the first and the last ${MOST_CARDS - 1}. Zoom in to see others.`));
  };
  row.addEventListener("toggle", fill, { once: true });
  row.open = place === 0;
  return row;
}

function listEpisodes(count) {
  const cut = (episode) => ({
    ...episode,
    alarms: episode.alarms.filter((index) => inView(alarms[index].raised, alarms[index].ended)),
  });
  const listed = episodes
    .map(cut)
    .filter((episode) => episode.alarms.length)
    .reverse();
  // What is still active comes first, and a fault before a sensor's trouble.
  const urgency = (episode) =>
    episode.alarms.some((index) => alarms[index].is_active) * (1 + (episode.kind === "fault"));
  listed.sort((a, b) => urgency(b) - urgency(a));
  byId("episodes").replaceChildren(
    ...(listed.length ? listed.slice(0, count).map(episodeRow) : ["None in this period."]),
  );
  const more = { hidden: listed.length <= count, textContent: `Show more (${listed.length - count} left)` };
  Object.assign(byId("more"), more, { onclick: () => listEpisodes(count * 2) });
}

function showTotals() {
  const [{ spans }, [from, to]] = [chosen.trends, zoomer.view];
  const lengths = spans.map(([start, end]) => Math.max(0, Math.min(end, to) - Math.max(start, from)));
  const shares = spans.map(([start, end], row) => lengths[row] / (end - start) || 0);
  const seconds = (series) =>
    series.reduce((sum, { values }) => values.reduce((sum, value, row) => sum + value * shares[row], sum), 0);
  const [labels, statuses] = [ofKind(chosen, "healthy", "label"), ofKind(chosen, "status")];
  // A gap leaves a row with less than its length, and labels that hold at once give it more.
  const known = (row) => [...labels, ...statuses].reduce((sum, { values }) => sum + values[row], 0) * shares[row];
  const watched = lengths.reduce((sum, length, row) => sum + Math.min(length, known(row)), 0);
  const well = seconds(labels.filter((one) => one.healthy));
  // A rare state must not round away.
  const percent = (share) =>
    share > 0 && share < 0.001
      ? "< 0.1%"
      : share > 0.999 && share < 1 - 1e-7
        ? "> 99.9%"
        : `${(100 * share).toFixed(1)}%`;
  const share = (part) => (watched ? percent(Math.max(0, part) / watched) : "–");
  const named = (name) => seconds(statuses.filter((one) => one.name === name));
  const totals = {
    Watched: duration(watched),
    Healthy: share(well),
    // Several labels may hold at once.
    Faulty: share(Math.min(seconds(labels.filter((one) => !one.healthy)), watched - well - seconds(statuses))),
    Masked: share(named("masked")),
    Unfamiliar: share(named("unfamiliar")),
    "Sensor fault": share(seconds(statuses.filter((one) => !STATUS_COLOURS.has(one.name)))),
  };
  byId("totals").replaceChildren(...Object.entries(totals).map(tile));
}

/** The last spectrum of each channel in the view. */
function showSpectra() {
  const found = chosen.spectra.map((series) => ({ ...series, ...series.rows.findLast((row) => inView(...row.span)) }));
  const latest = Math.max(...found.map(({ span }) => span?.[0] ?? -Infinity));
  const shown = found.filter(({ span }) => span?.[1] > latest);
  byId("spectra").replaceChildren(
    ...shown.map((spectrum) => spectrumFigure(spectrum, `Spectrum at ${when(spectrum.span[0])}`)),
  );
}

function choose(sensor) {
  chosen = sensor;
  const tab = (one) =>
    element("button", { onclick: () => choose(one), ariaPressed: String(one === chosen) }, one.name ?? "Unnamed");
  byId("tabs").replaceChildren(...(sensors.length > 1 ? sensors.map(tab) : []));
  const chart = (scale, lines) => timedChart(zoomer, scale, sensor.trends.spans, lines);
  const figures = [...FIGURES].flatMap(([name, scale]) => {
    return ofKind(sensor, "figure")
      .filter((one) => one.name === name)
      .map((one) => chart(scale, [one]));
  });
  // A baseline's probabilities only repeat its score.
  const named = ofKind(sensor, "figure").some((one) => one.name === "score") ? [] : ofKind(sensor, "probability");
  const probabilities =
    named.length && chart({ title: "Class probabilities", includes: [0, 1], wide: true, named }, named);
  byId("measurements").replaceChildren(
    element("div", { id: "spectra", className: "charts" }),
    element("div", { className: "charts small" }, probabilities, ...figures),
    ...sensor.spectra.map((series) => harmonicTrends(zoomer, series)),
  );
  showTotals();
  showSpectra();
}

const timedRow = ([time, text]) => element("tr", {}, element("td", {}, when(time)), element("td", {}, text));

function describeWarning({ began, ended, score, observed, sensor }) {
  const end = ended === null ? "It has not ended." : `It ended after ${duration(ended - began)}.`;
  return [
    began,
    `A slow drift${onSensor({ sensor })}, at a score of ${score.toFixed(2)}${observed ? `: ${observed}` : ""}. ${end}`,
  ];
}

function show(from, to) {
  const length = Math.min(Math.max(to - from, 10), whole[1] - whole[0]);
  const start = Math.min(Math.max(from, whole[0]), whole[1] - length);
  zoomer.view = [start, start + length];
  const [local, utc] = [localStamp, utcStamp].map((stamp) => zoomer.view.map(stamp).join(" to "));
  const inZone = local !== utc && element("b", {}, `${local} ${zoneName(start)}`);
  byId("range").replaceChildren(...[inZone, element(inZone ? "span" : "b", {}, `${utc} UTC`)].filter(Boolean));
  listEpisodes(EPISODES_AT_ONCE);
  showTotals();
  showSpectra();
  const warned = warnings.filter(({ began, ended }) => inView(began, ended ?? Infinity)).reverse();
  byId("warnings").hidden = warned.length === 0;
  byId("warnings").lastElementChild.replaceChildren(...warned.map(describeWarning).map(timedRow));
  byId("remarks").replaceChildren(
    ...remarks
      .filter(([time]) => inView(time, time))
      .slice(-MOST_REMARKS)
      .reverse()
      .map(timedRow),
  );
  document.querySelectorAll("canvas.timed").forEach((canvas) => canvas.redraw());
}

const move = (before, after) => () => {
  const [from, to] = zoomer.view;
  show(from + before * (to - from), to + after * (to - from));
};
byId("earlier").onclick = move(-0.5, -0.5);
byId("later").onclick = move(0.5, 0.5);
byId("wider").onclick = move(-1, 1);
byId("all").onclick = () => show(...whole);

document.title = byId("name").textContent = run?.name ?? "corehum report";
const unread = history.unread_lines && `Unreadable lines in the log: ${history.unread_lines}`;
byId("about").textContent = [run && `${run.input}, diagnosed with ${run.plan}`, unread].filter(Boolean).join(". ");
const faults = counted(episodes.filter((episode) => episode.kind === "fault").length, "fault episode");
const asOf = `As of ${when(period[1])}${history.has_stopped ? ", when the monitor stopped" : ""}.`;
const unlisted = sensors.flatMap(({ name, unlisted }) =>
  unlisted.map(({ kind, label }) => ({ title: label ?? VERDICTS[kind][0], sensor: name, actions: [] })),
);
const hasNotEnded = ({ ended }) => ended === null;
showVerdict(history.verdict, `${asOf} This report holds ${faults} in ${duration(period[1] - period[0])}.`, {
  alarms: [...alarms.filter((alarm) => alarm.is_active).reverse(), ...unlisted],
  warnings: warnings.filter(hasNotEnded),
  silences: silences.filter(hasNotEnded),
});
byId("timelines").append(...sensors.map(timeline));
choose(chosen);
show(...whole);
