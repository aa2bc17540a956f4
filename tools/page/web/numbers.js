// Numbers for people, as the Markdown report gives them.

const TIME_UNITS = ["ns", "µs", "ms", "s"];
const SIZE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const GROUPED = new Intl.NumberFormat("en-US");
const PRECISE = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 6 });
const SCIENTIFIC = new Intl.NumberFormat("en-US", {
  maximumSignificantDigits: 6,
  notation: "scientific",
});

/**
 * Three digits, in the largest unit that leaves a whole part.
 * @param {number} value @param {number} step @param {string[]} units
 */
function scaled(value, step, units) {
  let unit = 0;
  for (; unit + 1 < units.length && Math.abs(value) >= 999.5; unit++) value /= step;
  const size = Math.abs(value);
  return `${value.toFixed(unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

/** @param {number} count */
export const countText = (count) => GROUPED.format(count);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} bytes */
export const bytesText = (bytes) => scaled(bytes, 1024, SIZE_UNITS);

/** @param {number} ns */
export const timeText = (ns) => scaled(ns, 1000, TIME_UNITS);

/** @param {number} percent */
export const percentText = (percent) => `${percent.toFixed(1)}%`;

/** @param {number} ns @param {number} digits the unit is 10^digits ns @param {number} decimals */
const timeIn = (ns, digits, decimals) =>
  `${(ns / 10 ** digits).toFixed(decimals)} ${TIME_UNITS[digits / 3]}`;

/**
 * A moment, with enough digits to tell it from one `stepNs` later.
 * @param {number} ns @param {number} stepNs @param {number} [sizeNs] what chooses the unit
 */
export function momentText(ns, stepNs, sizeNs = ns) {
  const digits = Math.min(Math.floor(Math.log10(Math.max(Math.abs(sizeNs), 1)) / 3) * 3, 9);
  return timeIn(ns, digits, Math.max(digits - Math.floor(Math.log10(Math.max(stepNs, 1))), 0));
}

/**
 * The least of 1, 2, 5, 10, 20… that is at least `value`.
 * @param {number} value
 */
export function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

/** @param {number} value @param {import("./model.js").Column} column */
function withUnit(value, { type, unitDigits }) {
  switch (type) {
    case "count":
      return countText(value);
    case "bytes":
      return value ? bytesText(value) : "";
    case "time":
      if (unitDigits === undefined) return timeText(value);
      return timeIn(value, unitDigits, unitDigits === 9 ? 6 : Math.min(unitDigits, 3));
    case "percent":
      return percentText(value);
    case "ratio":
      return value.toFixed(2);
    case "number":
      return (
        Math.abs(value) >= 1e12 || (value && Math.abs(value) < 1e-4) ? SCIENTIFIC : PRECISE
      ).format(value);
    default:
      return `${value}`;
  }
}

/** @param {import("./model.js").Row} row @param {import("./model.js").Column} column */
export function cellText(row, column) {
  const value = row.cells[column.name] ?? "";
  if (typeof value === "string") return row.briefs?.[column.name] ?? value;
  return (column.isSigned && value > 0 ? "+" : "") + withUnit(value, column);
}
