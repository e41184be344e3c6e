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
const link = (place) => `#${new URLSearchParams(place)}`;

const FLAGS = {
  right: ["good", "Right"],
  wrong: ["bad", "Wrong"],
  abstained: ["warn", "Abstained"],
  failed: ["bad", "Failed"],
  weak: ["warn", "Weakly supported"],
  follow_up: ["plain", "Had a follow-up"],
};

function flagBadges(row) {
  // An abstention or a failure counts as wrong, and says more.
  const flags = row.flags.filter((flag) => flag !== "wrong" || row.status === "answered");
  return flags.map((flag) => badge(...FLAGS[flag]));
}
