// Elements, numbers and times. Text from a log or a watch only ever becomes text nodes.

const byId = (id) => document.getElementById(id);
const figure = (value) => String(Number(value.toPrecision(3)));
const signed = (value) => `${value > 0 ? "+" : ""}${value.toFixed(1)}`;
const capitalised = (text) => text.replace(/^./, (letter) => letter.toUpperCase());
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Children that are not there, such as `false` and `null`, are left out. */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

const paragraph = (...children) => element("p", {}, ...children);
const quiet = (...children) => element("p", { className: "quiet" }, ...children);
const swatch = (colour) => element("span", { className: "swatch", style: `background: ${colour}` });
const legend = ({ colour, name }) => element("span", { className: "legend" }, swatch(colour), name);
const tile = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));

function duration(seconds) {
  const [size, unit] = [
    [86400, "d"],
    [3600, "h"],
    [60, "min"],
  ].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${figure(size > 1 ? seconds / size : Math.round(seconds))} ${unit}`;
}

/** The seconds that the reader's time zone is ahead of UTC at `time`, which counts from 1970. */
const zoneOffset = (time) => -60 * new Date(time * 1000).getTimezoneOffset();
const utcStamp = (time) => new Date(time * 1000).toISOString().slice(0, 19).replace("T", " ");
const localStamp = (time) => utcStamp(time + zoneOffset(time));
const ZONE_NAMES = new Intl.DateTimeFormat(undefined, { timeZoneName: "short" });
const zoneName = (time) => ZONE_NAMES.formatToParts(time * 1000).find(({ type }) => type === "timeZoneName").value;

/** The reader's local time, and UTC if that differs. */
function when(time) {
  const [local, utc] = [localStamp(time), utcStamp(time)];
  if (local === utc) return `${utc} UTC`;
  return `${local} ${zoneName(time)} (${utc.replace(local.slice(0, 11), "")} UTC)`;
}
