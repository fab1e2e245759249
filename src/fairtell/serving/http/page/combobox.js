import { make, styled } from "./elements.js";
import { search } from "./requests.js";

const PAUSE_MS = 120;

// Offers the model's names under an input, by the ARIA combobox pattern. `label` shows one, and `chosen` gets it.
export function suggestNames(input, kind, label, chosen) {
  const list = make("ul", { id: `${input.id}-options`, className: "options", hidden: true, tabIndex: -1 });
  let turn = 0, active = -1, timer;
  list.setAttribute("role", "listbox");
  list.setAttribute("aria-label", `Known ${kind}s`);
  input.after(list);
  const attributes = { role: "combobox", "aria-autocomplete": "list", "aria-controls": list.id };
  for (const [name, value] of Object.entries(attributes)) input.setAttribute(name, value);
  input.classList.add("searches");

  const options = () => [...list.querySelectorAll("[data-name]")];

  function highlight(position) {
    active = position;
    options().forEach((option, at) => option.setAttribute("aria-selected", at === active));
    input.setAttribute("aria-activedescendant", options()[active]?.id ?? "");
    options()[active]?.scrollIntoView({ block: "nearest" });
  }

  function show(rows) {
    list.replaceChildren(...rows);
    list.hidden = !rows.length;
    input.setAttribute("aria-expanded", !list.hidden);
    highlight(-1);
  }

  function close() {
    turn++;
    clearTimeout(timer);
    show([]);
  }

  async function open(text) {
    const mine = ++turn;
    const found = await search(kind, text).catch(() => null);
    if (mine !== turn) return;
    if (!found) return close();
    const rows = (found.matches.length ? found.matches : found.nearest).map((name, at) => {
      const option = make("li", { id: `${list.id}-${at}` }, label(name, found));
      option.dataset.name = name;
      return option;
    });
    if (!found.matches.length && !found.known) {
      rows.unshift(styled("li", "hint", rows.length ? "No match. The nearest:" : "No match."));
      rows[0].setAttribute("aria-disabled", true);
    }
    for (const row of rows) row.setAttribute("role", "option");
    show(rows);
  }

  function choose(option) {
    input.value = option.dataset.name;
    close();
    chosen(option.dataset.name);
  }

  input.addEventListener("click", () => open(""));
  input.addEventListener("input", () => {
    turn++;
    highlight(-1);
    clearTimeout(timer);
    timer = setTimeout(() => open(input.value), PAUSE_MS);
  });
  input.addEventListener("blur", close);
  input.form.addEventListener("submit", close);
  input.addEventListener("keydown", (event) => {
    const count = options().length;
    if (event.key === "Escape") return close();
    if (event.key === "Enter" && active >= 0) choose(options()[active]);
    else if (event.key === "ArrowDown") count ? highlight((active + 1) % count) : open("");
    else if (event.key === "ArrowUp" && count) highlight((active > 0 ? active : count) - 1);
    else return;
    event.preventDefault();
  });
  list.addEventListener("mousedown", (event) => event.preventDefault()); // the input keeps the focus
  list.addEventListener("click", ({ target }) => target.closest("[data-name]") && choose(target.closest("[data-name]")));
  close();
}
