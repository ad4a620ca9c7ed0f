// The verdict and the alarms, as both pages show them. Times are seconds since 1970.

const VERDICTS = {
  healthy: ["Healthy", "No alarm is active."],
  unknown: ["Cannot tell", "No alarm is active, but a sensor has not heard the machine to be healthy lately."],
  silenced: ["Silenced", "No alarm is active, and none would be raised."],
  warning: ["Drifting", "No alarm is active, but a score is creeping towards one."],
  unfamiliar: ["Unfamiliar input", "A model hears something that it was not trained on, so it cannot judge."],
  sensor: ["Sensor fault", "A sensor needs attention. It says nothing about the machine meanwhile."],
  fault: ["Fault", "The machine's sound or vibration has changed, and the change has lasted."],
};
const ENDINGS = {
  cleared: (lasted) => `Cleared after ${lasted}`,
  plan_changed: (lasted) => `Ended by a change of plan after ${lasted}, so it may still be there`,
  marked_normal: (lasted) => `Ended after ${lasted}, when it was marked as normal`,
  stopped: (lasted) => `Active when the monitor stopped, ${lasted} later`,
  active: (lasted) => `Still active after ${lasted}`,
};

const badge = (verdict, text = VERDICTS[verdict][0]) => element("span", { className: `badge ${verdict}` }, text);
const onSensor = ({ sensor }) => (sensor ? ` on ${sensor}` : "");
/** A model's label stays as its owner spelt it. */
const asHeading = (text, { label }) => (label && text.startsWith(label) ? text : capitalised(text));
const alarmName = (alarm) => `${asHeading(alarm.title, alarm)}${onSensor(alarm)}${alarm.critical ? " (critical)" : ""}`;

/** Shows the verdict, and a line for each of the `alarms`, `warnings` and `silences` that are active. */
function showVerdict(verdict, remark, { alarms, warnings, silences }) {
  const item = (name, time, more) => element("li", {}, element("b", {}, name), time, more && `. ${capitalised(more)}`);
  const items = [
    ...alarms.map((alarm) =>
      item(
        alarmName(alarm),
        `, since ${alarm.raised ? when(alarm.raised) : "before the log begins"}`,
        alarm.actions.at(-1)?.[1],
      ),
    ),
    ...warnings.map((it) => item(`A slow drift${onSensor(it)}`, `, since ${when(it.began)}`, it.observed)),
    ...silences.map((it) => item(`Silenced${onSensor(it)}`, ` until ${when(Date.parse(it.until) / 1000)}`, it.note)),
  ];
  const [name, meaning] = VERDICTS[verdict];
  showBanner(verdict, name, paragraph(`${meaning} ${remark}`), items.length && element("ul", {}, ...items));
}

/** Leaves an unchanged banner alone, so that a screen reader says it once. */
function showBanner(className, heading, ...details) {
  const banner = element("div", {}, element("h2", {}, heading), ...details);
  byId("verdict").className = className;
  if (!banner.isEqualNode(byId("verdict").firstChild)) byId("verdict").replaceChildren(banner);
}

/** The picture of the window that raised an alarm. Those of the first release have no figures for their axes. */
function pictureFigure({ image, axes }) {
  const axis = (className, labels) =>
    element("div", { className }, ...labels.map((label) => element("span", {}, label)));
  const steps = (low, high, write) => [0, 0.5, 1].map((share) => write(low + share * (high - low)));
  const hertz = (value) => (value >= 1000 ? `${figure(value / 1000)} kHz` : `${figure(value)} Hz`);
  return element(
    "div",
    { className: "picture" },
    axis("up", axes ? steps(0, axes.top_hz, hertz) : ["low", "pitch", "high"]),
    element("img", { src: image, alt: "The spectrogram of the window that raised the alarm" }),
    element("div", { className: "colours" }),
    axis("up", axes ? steps(...axes.range_db, (value) => `${Math.round(value)} dB`) : ["quiet", "loud"]),
    axis("across", axes ? steps(0, axes.seconds, (value) => `${figure(value)} s`) : ["", "time →", ""]),
  );
}

function describeIndicators({ level_db, twice_mains_share, mains_hz, odd_even_ratio, peak_hz }) {
  const share = `${(100 * twice_mains_share).toFixed(1)}% at ${2 * mains_hz} Hz`;
  return `${figure(level_db)} dB, ${share}, odd/even ${figure(odd_even_ratio)}, peak ${figure(peak_hz)} Hz`;
}

/** `corner` goes beside the heading, and `rest` at the end. */
function alarmCard(alarm, corner, ...rest) {
  const band = ({ low_hz, high_hz, change_db }) => `${figure(low_hz)}–${figure(high_hz)} Hz ${signed(change_db)} dB`;
  const bands = (alarm.moved_bands ?? []).toSorted((a, b) => Math.abs(b.change_db) - Math.abs(a.change_db)).slice(0, 4);
  const probability = alarm.probability && `Probability ${(100 * alarm.probability).toFixed(1)}%`;
  const figures = [
    alarm.score ? `Score ${figure(alarm.score)}` : probability,
    alarm.indicators && describeIndicators(alarm.indicators),
  ];
  return element(
    "article",
    { className: alarm.kind },
    element("header", {}, element("h3", {}, alarmName(alarm)), corner),
    quiet(when(alarm.raised), alarm.clock_unset && " by a clock that was not set"),
    quiet(ENDINGS[alarm.ending](duration(Math.max(0, alarm.ended - alarm.raised)))),
    paragraph(alarm.observed ? capitalised(alarm.observed) : bands.map(band).join(", ")),
    ...alarm.actions.map(([time, words]) => paragraph(element("b", {}, words), `, at ${when(time)}`)),
    ...(alarm.spectra ?? []).map((spectrum) => spectrumFigure(spectrum)),
    alarm.image && pictureFigure(alarm),
    alarm.sound && element("audio", { src: alarm.sound, controls: true, loop: true }),
    quiet(figures.filter(Boolean).join(". ")),
    quiet(`Id ${alarm.id}`),
    ...rest,
  );
}
