// Keys, and regions that refresh themselves. Every page works without this.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const isShown = (element) => element.checkVisibility() && !element.disabled;
const currentRow = () => document.activeElement.closest("[data-row]");
const help = document.getElementById("help");
const keysOn = document.getElementById("keys-on");
let goingUntil = 0;

function focusRow(row) {
  if (!row) return;
  const target = row.querySelector("[data-open]") ?? Object.assign(row, { tabIndex: -1 });
  target.focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
}

function step(by) {
  const rows = all("[data-row]").filter(isShown);
  const at = rows.indexOf(currentRow());
  focusRow(at < 0 ? rows[0] : rows[at + by]);
}

// A key inside a row acts only while that row is the chosen one.
function press(key) {
  const keyed = all("[data-key]").filter((each) => each.dataset.key === key && isShown(each));
  const inRow = (row) => keyed.find((each) => each.closest("[data-row]") === row);
  const target = inRow(currentRow()) ?? inRow(null);
  if (!target) return false;
  if (target.matches("textarea, select, input:not([type=checkbox], [type=radio])")) target.focus();
  else target.click();
  if (target.matches("summary")) target.parentElement.querySelector("textarea, select, input:not([type=hidden])")?.focus();
  return true;
}

function showHelp() {
  const words = (element) => {
    const copy = (element.labels?.[0] ?? element).cloneNode(true);
    all("kbd, textarea, select", copy).forEach((each) => each.remove());
    return element.ariaLabel ?? copy.textContent.trim();
  };
  const keys = new Map([
    ...(document.querySelector("[data-row]") ? [["j", "Next row"], ["k", "Previous row"], ["Enter", "Open the row"]] : []),
    ...all("[data-key]").map((each) => [each.dataset.key, words(each)]),
    ...(document.querySelector("textarea") ? [["Ctrl Enter", "Send the text"], ["Esc", "Leave the text"]] : []),
    ...all("[data-go]").map((each) => [`g ${each.dataset.go}`, `Go to ${words(each)}`]),
  ]);
  const make = (tag, ...content) => {
    const element = document.createElement(tag);
    element.append(...content);
    return element;
  };
  const lines = [...keys].map(([key, does]) => [make("dt", does), make("dd", ...key.split(" ").map((each) => make("kbd", each)))]);
  help.querySelector("dl").replaceChildren(...lines.flat());
  help.showModal();
}

function onKey(event) {
  const { key, target } = event;
  if (!help || help.open || event.isComposing) return false;
  if (target.matches("textarea, select, input:not([type=checkbox], [type=radio])")) {
    if (key === "Escape") target.closest("[data-row]") ? focusRow(target.closest("[data-row]")) : target.blur();
    if (key === "Enter" && (event.ctrlKey || event.metaKey)) target.form?.querySelector("button:not([type=button])")?.click();
    return key === "Escape" || (key === "Enter" && (event.ctrlKey || event.metaKey));
  }
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (isShortcut || !keysOn.checked) return false;
  if (Date.now() < goingUntil) {
    goingUntil = 0;
    all("[data-go]").find((each) => each.dataset.go === key)?.click();
  } else if (key === "g") goingUntil = Date.now() + 1500;
  else if (key === "?") showHelp();
  else if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
  else if (key === "Enter" && target.matches("[data-row]")) target.querySelector("a[href]")?.click();
  else return !event.repeat && press(key); // a key that is held down must not approve one draft after another
  return true;
}

// A region is left alone while someone works in it.
async function refresh(region) {
  const isInUse = region.matches(":focus-within") && document.activeElement.matches("input, select, textarea, [data-row], [data-open]");
  if (document.hidden || isInUse || (!getSelection().isCollapsed && getSelection().containsNode(region, true))) return watch(region);
  try {
    const answer = await fetch(region.dataset.live || location.href, { headers: { "X-Desk-Live": "1" } });
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById(region.id);
    if (answer.ok && !fresh && !region.dataset.live) return location.reload(); // the page has become another
    if (!answer.ok || !fresh) throw new Error(answer.statusText);
    all("noscript", fresh).forEach((each) => each.remove());
    // A click is lost if its button is replaced between the press and the release.
    if (region.isEqualNode(fresh) || region.matches(":active")) return watch(region);
    replace(region, fresh);
    if ("live" in fresh.dataset) watch(fresh);
  } catch {
    region.dataset.stale = "";
    watch(region);
  }
}

function replace(region, fresh) {
  const pairs = (selector) => all(selector, region).map((old, at) => [old, all(selector, fresh)[at]]).filter(([, next]) => next);
  const focused = pairs("a, button, summary, pre").find(([old, next]) => old === document.activeElement && (old.matches("pre") || old.outerHTML === next.outerHTML));
  const isAtEnd = (log) => log.scrollTop > 0 && log.scrollHeight - log.scrollTop - log.clientHeight < 4;
  const scrolled = pairs("pre").map(([old, next]) => [next, isAtEnd(old) ? 1e9 : old.scrollTop]);
  pairs("details").forEach(([old, next]) => (next.open = old.open));
  region.replaceWith(fresh);
  scrolled.forEach(([log, top]) => (log.scrollTop = top));
  focused?.[1].focus({ preventScroll: true });
}

const watch = (region) => setTimeout(refresh, 1000 * region.dataset.seconds, region);

const onKeyDown = (event) => onKey(event) && event.preventDefault();
const takeKeys = (from) => from?.addEventListener("keydown", onKeyDown);

takeKeys(document);
// Or the keys would go dead after a click into the weekly report.
all("iframe").forEach((frame) => takeKeys(frame.contentDocument));
document.addEventListener("load", ({ target }) => takeKeys(target.contentDocument), true);
document.addEventListener("click", ({ target }) => target.closest("[data-help]") && showHelp());
document.addEventListener("change", ({ target }) => {
  if (target === keysOn) localStorage.keysOff = keysOn.checked ? "" : "1";
  if (target.matches("[data-submit]")) target.form.requestSubmit();
});
// A form is sent once, and the list is entered again at the row that it was sent from.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), 5000);
  sessionStorage.row = JSON.stringify([location.pathname, all("[data-row]").indexOf(form.closest("[data-row]"))]);
});

if (keysOn) keysOn.checked = !localStorage.keysOff;
const [leftPath, leftRow] = JSON.parse(sessionStorage.row ?? "[]");
sessionStorage.removeItem("row");
if (leftPath === location.pathname && leftRow >= 0 && !document.querySelector("#notice.bad")) {
  focusRow(all("[data-row]").slice(0, leftRow + 1).at(-1));
}
all("[data-live]").forEach(watch);
