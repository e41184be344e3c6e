// Every string becomes a text node or an attribute's value, so a user's text is never markup.

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const score = (number) => number.toFixed(2).replace("-", "−");
const present = (value) => value !== null && value !== undefined && value !== false;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (present(value)) element.setAttribute(name, value);
  }
  return show(element, ...children);
}

function show(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(present));
  return element;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function mark(element, attribute, on) {
  if (on) element.setAttribute(attribute, "true");
  else element.removeAttribute(attribute);
}

const badge = (tone, text) => html("span", { class: `badge ${tone}` }, text);
const note = (...text) => html("span", { class: "note" }, text);
const words = (name) => name.replaceAll("_", " ");

// The address after # says what is shown, so that Back, a reload and a shared link all work.
const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

// The present address with some parts changed. A null part is left out.
function link(changes) {
  const parts = Object.entries({ ...here(), ...changes }).filter(([, value]) => present(value));
  return `#${new URLSearchParams(parts)}`;
}

const FLAGS = {
  right: ["good", "Right"],
  wrong: ["bad", "Wrong"],
  abstained: ["warn", "Abstained"],
  failed: ["bad", "Failed"],
  weak: ["warn", "Weakly supported"],
  follow_up: ["plain", "Had a follow-up"],
};

const REASONS = {
  nothing_found: ["Nothing found", "The search found no passage on this."],
  not_stated: ["Not stated", "The nearest passages do not give the answer."],
  unsupported: ["Unsupported", "An answer was written, but the passages do not bear it out."],
};

function flagBadges(row) {
  // An abstention or a failure counts as wrong, and says more.
  const flags = row.flags.filter((flag) => flag !== "wrong" || row.status === "answered");
  return [
    flags.map((flag) => badge(...FLAGS[flag])),
    row.reason && badge("plain", REASONS[row.reason]?.[0] ?? words(row.reason)),
    present(row.confidence) && badge("plain", `Confidence ${score(row.confidence)}`),
  ].flat().filter(Boolean);
}
