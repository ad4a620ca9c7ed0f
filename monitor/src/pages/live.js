// The live page: status.json, read again and again.

const POLL_MILLISECONDS = 2000;
/** An older status than this is not shown as the machine's. */
const STALE_MILLISECONDS = 10000;

const seconds = (stamp) => Date.parse(stamp) / 1000;
/** The last status that differed in its uptime from the one before, and when it came. */
let latest = { status: null, came: performance.now() };
let shownAlarms;

/** An alarm of the status, as the cards take it. */
function asEntry(alarm, now) {
  const acts = [
    [alarm.acknowledged, "Acknowledged"],
    [alarm.marked_normal, "Marked as normal"],
  ].filter(([time]) => time);
  const actions = acts.map(([time, words], index) => {
    return [seconds(time), alarm.note && index === acts.length - 1 ? `${words}: ${alarm.note}` : words];
  });
  const ending = alarm.ended ? (alarm.reason ?? "cleared") : "active";
  const [raised, ended] = [alarm.raised, alarm.ended ?? now].map(seconds);
  return { ...alarm, actions, ending, raised, ended, image: alarm.picture, sound: alarm.audio };
}

function sensorCard({ name, verdict, status, label, score, novelty, indicators, spectra }) {
  const figures = [
    ["Now", label ?? (status === "ok" ? "no fault" : (status ?? "starting"))],
    ["Level", indicators ? `${indicators.level_db.toFixed(1)} dB` : "–"],
    score !== null && ["Score", score.toFixed(2)],
    novelty !== null && ["Novelty", novelty.toFixed(2)],
    ["Peak", indicators ? `${Math.round(indicators.peak_hz)} Hz` : "–"],
  ];
  return element(
    "article",
    { className: verdict },
    element("header", {}, element("h3", {}, name ?? "Sensor"), badge(verdict)),
    element("dl", { className: "tiles" }, ...figures.filter(Boolean).map(tile)),
    ...spectra.map((spectrum) => spectrumFigure(spectrum)),
  );
}

function show({ name, time, replay, verdict, sensors, alarms, recent, warnings, silences }) {
  byId("name").textContent = name ?? "corehum";
  document.title = `${VERDICTS[verdict][0]} · ${name ?? "corehum"}`;
  byId("about").textContent = `${replay ? "A replay of a recording, at" : "Live, at"} ${when(seconds(time))}`;
  const [active, ended] = [alarms, recent].map((list) => list.map((alarm) => asEntry(alarm, time)));
  showVerdict(verdict, "", {
    alarms: active,
    warnings: warnings.map((it) => ({ ...it, began: seconds(it.raised) })),
    silences,
  });
  byId("sensors").replaceChildren(...sensors.map(sensorCard));

  // New cards would stop their audio, so they come only with news, or to keep their ages right while all is quiet.
  const listed = JSON.stringify([alarms, recent]);
  const isPlaying = [...document.querySelectorAll("audio")].some((audio) => !audio.paused);
  const hasEvidence = [...active, ...ended].some((alarm) => alarm.image || alarm.sound);
  const key = listed + (isPlaying ? "" : Math.floor(seconds(time) / (hasEvidence ? 60 : 1)));
  if (isPlaying ? shownAlarms.startsWith(listed) : key === shownAlarms) return;
  shownAlarms = key;
  const cards = [...active, ...ended].map((alarm) =>
    alarmCard(alarm, badge(alarm.state === "new" ? alarm.kind : "ended", alarm.state)),
  );
  byId("alarms").replaceChildren(...(cards.length ? cards : ["None."]));
}

async function poll() {
  const answer = fetch("status.json", { signal: AbortSignal.timeout(STALE_MILLISECONDS / 2) });
  const status = await answer.then((response) => response.json()).catch(() => null);
  setTimeout(poll, POLL_MILLISECONDS);
  if (status && status.uptime_seconds !== latest.status?.uptime_seconds) {
    latest = { status, came: performance.now() };
    show(status);
  } else if (performance.now() - latest.came > STALE_MILLISECONDS) {
    const since = latest.status && ` What follows is from ${when(seconds(latest.status.time))}.`;
    document.title = "No answer";
    showBanner("stale", "No answer", paragraph("The monitor has stopped, or cannot be reached.", since));
  }
}

poll();
