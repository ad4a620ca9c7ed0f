// A spectrum beside the healthy one.

const SPECTRUM_PARTS = {
  healthy: { name: "healthy", colour: "#a8d8bf" },
  now: { name: "measured", colour: "#27548a" },
  moved: { name: "moved by 3 dB or more", colour: "#d1392f" },
  noise: { name: "noise", colour: "#aeb6c2" },
};
const SPECTRUM_RANGE_DB = 60;
/** A harmonic that stands less far above the noise says nothing. */
const HEARD_DB = 8;

/** How far each harmonic or band is from healthy, or 0 if it is too faint or too deep in the noise to tell. */
function changes({ level_db, healthy_db = [], noise_db = [] }) {
  const loudest = Math.max(...healthy_db);
  return healthy_db.map((healthy, index) => {
    const [level, noise] = [level_db[index], noise_db[index] ?? -Infinity];
    const isHeard = Math.max(level, healthy) > Math.max(noise + HEARD_DB, loudest - (level > healthy ? 45 : 30));
    return isHeard ? level - healthy : 0;
  });
}

function drawSpectrum(canvas, spectrum) {
  const { hz, level_db, healthy_db = [], noise_db = [] } = spectrum;
  const area = clearedArea(canvas);
  const { pen, width, height } = area;
  const levels = [...level_db, ...healthy_db];
  const top = Math.max(...levels);
  const y = drawScale(area, Math.max(Math.min(...levels) - 3, top - SPECTRUM_RANGE_DB), top + 1, " dB");
  const slot = width / hz.length;
  const bar = (index, level, share, { colour }) => {
    pen.fillStyle = colour;
    pen.fillRect((index + (1 - share) / 2) * slot, y(level), share * slot, Math.max(0, height - y(level)));
  };
  const moved = changes(spectrum).map((change) => Math.abs(change) >= 3);
  healthy_db.forEach((level, index) => bar(index, level, 0.86, SPECTRUM_PARTS.healthy));
  const part = (level, index) => (moved[index] ? "moved" : level < noise_db[index] + HEARD_DB ? "noise" : "now");
  level_db.forEach((level, index) => bar(index, level, 0.36, SPECTRUM_PARTS[part(level, index)]));
  pen.strokeStyle = SPECTRUM_PARTS.noise.colour;
  pen.beginPath();
  noise_db.forEach((level, index) => pen.lineTo((index + 0.5) * slot, Math.max(0, Math.min(height, y(level)))));
  pen.stroke();

  const every = 2 * Math.ceil(22 / slot);
  pen.fillStyle = INK;
  pen.fillText("Hz", -6, height + 16);
  pen.textAlign = "center";
  hz.forEach((hertz, index) => {
    const x = (index + 0.5) * slot;
    if (index % every === 1 && x < width - 8) pen.fillText(Math.round(hertz), x, height + 16);
  });
}

/** A figure that draws itself whenever its size changes. */
function spectrumFigure(spectrum, title) {
  const { channel, hz, healthy_db, noise_db } = spectrum;
  const heading = [title, channel && `channel ${channel}`].filter(Boolean).join(", ");
  const { healthy, now, moved, noise } = SPECTRUM_PARTS;
  const largest = changes(spectrum)
    .map((change, index) => [change, hz[index]])
    .filter(([change]) => Math.abs(change) >= 3);
  largest.sort(([a], [b]) => Math.abs(b) - Math.abs(a));
  const parts = [healthy_db?.length && healthy, now, largest.length && moved, noise_db?.length && noise].filter(
    Boolean,
  );
  const words = largest
    .slice(0, 4)
    .map(([change, hertz]) => `${Math.round(hertz)} Hz ${signed(change)} dB`)
    .join(", ");
  const canvas = element("canvas", {
    role: "img",
    ariaLabel: `${heading || "Spectrum"}: ${words || "nothing has moved"}`,
  });
  const sizes = new ResizeObserver(() => (canvas.isConnected ? drawSpectrum(canvas, spectrum) : sizes.disconnect()));
  sizes.observe(canvas);
  const caption = element("figcaption", {}, heading && element("h3", {}, capitalised(heading)), ...parts.map(legend));
  return element("figure", { className: "spectrum" }, caption, canvas, words && quiet(words));
}
